#include "core/os/machine.h"
#include "sparse/solver.h"

#include <math.h>

double *tl_system_staging(talus_linear_solver *solver) {
    if (!solver->staging && !(solver->staging = tl_block_allocate(2 * (size_t)solver->rows * sizeof(double))))
        tl_work_note(&solver->work, tl_out_of_memory());
    return solver->staging;
}

static talus_status load_narrow(talus_linear_solver *solver) {
    tl_workspace *work = &solver->work;
    const talus_matrix *matrix = solver->matrix;
    int64_t entries = tl_matrix_entries(matrix);
    float *values = tl_block_allocate((size_t)entries * sizeof *values);
    if (!values)
        return tl_out_of_memory();
    for (int64_t i = 0; i < entries; i++)
        values[i] = (float)(matrix->values[i] / solver->unit);
    tl_blocks *a = &solver->narrow_a;
    *a = (tl_blocks){matrix->rows, matrix->rows, 1, 1, tl_share(work, TALUS_I32, matrix->rows + 1, matrix->starts)};
    a->indices = tl_share(work, TALUS_I32, entries, matrix->indices);
    a->values = tl_take(work, TALUS_F32, entries);
    tl_write(work, &a->values, values);
    tl_block_free(values);
    return work->status;
}

/* Halfway, by ratio, between the least and the largest of the diagonal, with the sign of most of it. */
static double middling_entry(const tl_matrix_traits *traits) {
    double size = traits->most_diagonal > 0 ? sqrt(traits->least_diagonal) * sqrt(traits->most_diagonal)
                                            : fmax(fabs(traits->least), fabs(traits->most));
    return !isnormal(size) ? 1 : traits->negative > traits->positive ? -size : size;
}

talus_status tl_system_load(talus_linear_solver *solver) {
    const tl_device *device = tl_context_device(solver->work.context);
    bool is_narrow = solver->precision == TL_ALL_F32 || !device->has_f64;
    if (!device->has_f64 && (!solver->matrix || solver->precision == TL_ALL_F64))
        return tl_fail(TALUS_NO_DEVICE, "%s has no f64, which %s needs; use another device", device->name,
                       solver->matrix ? "that precision" : "an operator");
    if (is_narrow && !solver->matrix)
        return tl_fail(TALUS_BAD_INPUT, "an operator works in f64; leave out the precision");
    solver->exact = is_narrow ? &solver->host : &solver->work;
    if (!solver->matrix)
        return TALUS_OK;
    solver->unit = middling_entry(&solver->traits);
    talus_context_options on_cpu = {sizeof on_cpu, "cpu", solver->options.threads};
    if (is_narrow && !solver->host.context)
        TL_TRY(talus_context_open(&on_cpu, &solver->host.context));
    solver->a = tl_blocks_share(solver->exact, solver->matrix);
    return is_narrow ? load_narrow(solver) : solver->exact->status;
}

void tl_system_unload(talus_linear_solver *solver) {
    tl_system_tear_down(solver);
    tl_workspace_release(&solver->work);
    tl_workspace_release(&solver->host);
    tl_block_free(solver->staging);
    solver->staging = NULL;
    solver->is_loaded = false;
}

static const tl_blocks *iterated_matrix(const talus_linear_solver *solver) {
    return solver->exact == &solver->work ? &solver->a : &solver->narrow_a;
}

static talus_status invert_given_diagonal(talus_linear_solver *solver, bool as_magnitudes) {
    double *inverses = tl_system_staging(solver);
    for (int64_t i = 0; inverses && i < solver->rows; i++) {
        double entry = solver->op.diagonal[i];
        inverses[i] = entry == 0 ? 1 : 1 / (as_magnitudes ? fabs(entry) : entry);
    }
    solver->inverse_diagonal = tl_take(&solver->work, TALUS_F64, solver->rows);
    tl_write(&solver->work, &solver->inverse_diagonal, inverses);
    return solver->work.status;
}

talus_status tl_system_set_up(talus_linear_solver *solver) {
    const tl_attempt *attempt = &solver->attempts[solver->current];
    const talus_solve_options *options = &solver->options;
    const tl_blocks *a = iterated_matrix(solver);
    tl_workspace *work = &solver->work;
    bool is_narrow = solver->exact != work, is_minres = attempt->method == TL_MINRES;
    tl_multigrid_options levels = {attempt->has_f64_levels && !is_narrow ? TALUS_F64 : TALUS_F32,
                                   is_narrow ? 1 : solver->unit, (int)options->block, (int)options->dimensions,
                                   options->coordinates};
    if (attempt->method == TL_DIRECT)
        return tl_direct_create(solver->matrix, &solver->direct);
    if (attempt->preconditioner == TL_MULTIGRID)
        return tl_multigrid_set_up(work, a, &levels, &solver->multigrid);
    if (attempt->preconditioner == TL_ILU)
        return tl_ilu_set_up(work, solver->matrix, a, is_minres || attempt->method == TL_CG, &solver->ilu);
    if (attempt->preconditioner == TL_JACOBI && !solver->matrix)
        return invert_given_diagonal(solver, is_minres);
    if (attempt->preconditioner == TL_JACOBI)
        solver->inverse_diagonal = tl_invert_diagonal(work, a, is_minres);
    return work->status;
}

void tl_system_tear_down(talus_linear_solver *solver) {
    tl_give_back(&solver->work, &solver->inverse_diagonal);
    tl_ilu_release(&solver->ilu);
    tl_multigrid_release(&solver->multigrid);
    tl_direct_destroy(solver->direct);
    solver->direct = NULL;
    solver->is_set_up = false;
}

static talus_status heed(int answer) {
    return answer ? tl_fail(TALUS_CANCELLED, "the operator asked to stop") : TALUS_OK;
}

static talus_status apply_on_host(talus_linear_solver *solver, const talus_buffer *x, const talus_buffer *y) {
    tl_workspace *work = &solver->work;
    if (tl_is_on_cpu(work))
        return heed(solver->op.apply((double *)((char *)x->memory.handle + x->offset),
                                     (double *)((char *)y->memory.handle + y->offset), solver->op.user));
    double *host = tl_system_staging(solver);
    tl_read(work, x, host);
    TL_TRY(work->status);
    TL_TRY(heed(solver->op.apply(host, host + solver->rows, solver->op.user)));
    tl_write(work, y, host + solver->rows);
    return work->status;
}

static talus_status apply_operator(void *state, const talus_buffer *x, const talus_buffer *y) {
    talus_linear_solver *solver = state;
    const talus_operator *op = &solver->op;
    if (op->apply)
        return apply_on_host(solver, x, y);
    if (op->apply_on_device)
        return heed(op->apply_on_device(solver->work.context, x, (talus_buffer *)y, op->user));
    solver->arguments[0] = talus_whole(x);
    solver->arguments[1] = talus_whole(y);
    return talus_launch(solver->work.context, op->kernel, 1, &solver->rows, (int32_t)op->argument_count + 2,
                        solver->arguments);
}

static talus_status apply_matrix(void *state, const talus_buffer *x, const talus_buffer *y) {
    talus_linear_solver *solver = state;
    tl_blocks_multiply(&solver->work, iterated_matrix(solver), y, (tl_product){1, x});
    return solver->work.status;
}

static talus_status apply_jacobi(void *state, const talus_buffer *r, const talus_buffer *z) {
    talus_linear_solver *solver = state;
    tl_scale_vector(&solver->work, z, 1, &solver->inverse_diagonal, r);
    return solver->work.status;
}

tl_linear_map tl_system_operator(talus_linear_solver *solver) {
    return (tl_linear_map){solver->matrix ? apply_matrix : apply_operator, solver};
}

tl_linear_map tl_system_preconditioner(talus_linear_solver *solver) {
    switch (solver->attempts[solver->current].preconditioner) {
    case TL_JACOBI: return (tl_linear_map){apply_jacobi, solver};
    case TL_ILU: return (tl_linear_map){tl_ilu_apply, &solver->ilu};
    case TL_MULTIGRID: return (tl_linear_map){tl_multigrid_apply, &solver->multigrid};
    default: return (tl_linear_map){0};
    }
}

double tl_system_residual(talus_linear_solver *solver, const talus_buffer *b, const talus_buffer *x,
                          const talus_buffer *r) {
    tl_workspace *exact = solver->exact;
    if (solver->matrix) {
        tl_blocks_multiply(exact, &solver->a, r, (tl_product){-1, x, 1, b});
    } else if (tl_works(exact)) {
        tl_work_note(exact, apply_operator(solver, x, r));
        tl_combine(exact, r, 1, b, -1, r, 0, NULL);
    }
    return sqrt(tl_dot(exact, r, r));
}
