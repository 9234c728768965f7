#include "sparse/solver.h"

#include "core/calls.h"
#include "core/numbers.h"
#include "core/suggest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_RESTART = 2000, USUAL_RESTART = 50, MOST_ROWS_WITHOUT_RESTART = 500, MOST_ARGUMENTS = 30 };

const char *const tl_method_names[] = {"auto", "cg", "bicgstab", "gmres", "minres", "direct", NULL};
const char *const tl_preconditioner_names[] = {"auto", "none", "jacobi", "ilu0", "multigrid", NULL};

static talus_status read_choices(talus_linear_solver *solver) {
    static const char *const precisions[] = {"mixed", "f64", "f32", NULL};
    const talus_solve_options *options = &solver->options;
    const char *given = options->preconditioner ? options->preconditioner : "auto";
    given = strcmp(given, "amg") == 0 ? "multigrid" : strcmp(given, "ilu") == 0 ? "ilu0" : given;
    int method, preconditioner, precision;
    TL_TRY(tl_choose("method", options->method ? options->method : "auto", tl_method_names, &method));
    TL_TRY(tl_choose("preconditioner", given, tl_preconditioner_names, &preconditioner));
    TL_TRY(tl_choose("precision", options->precision ? options->precision : "mixed", precisions, &precision));
    if (method == TL_DIRECT && preconditioner > TL_NONE)
        return tl_fail(TALUS_BAD_INPUT, "a direct solve takes no preconditioner; leave out %s", given);
    solver->asked = (tl_attempt){(tl_method)method, (tl_preconditioner)preconditioner, precision == TL_ALL_F64,
                                 options->max_iterations};
    solver->precision = (tl_precision)precision;
    return TALUS_OK;
}

static talus_status copy_finite(talus_linear_solver *solver, const char *name, const double **values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!isfinite((*values)[i]))
            return tl_fail(TALUS_BAD_INPUT, "element %lld of the %s is %g; give finite numbers", (long long)i + 1, name,
                           (*values)[i]);
    *values = tl_arena_copy(&solver->arena, *values, (size_t)count * sizeof **values);
    return *values ? TALUS_OK : tl_out_of_memory();
}

static talus_status read_nodes(talus_linear_solver *solver) {
    talus_solve_options *options = &solver->options;
    int64_t dimensions = options->dimensions = options->coordinates ? options->dimensions : 0;
    TL_TRY(tl_check_range("block", options->block, TL_LARGEST_BLOCK));
    if (options->coordinates && dimensions != 2 && dimensions != 3)
        return tl_fail(TALUS_BAD_INPUT, "the coordinates have %lld dimensions; give 2 or 3", (long long)dimensions);
    int64_t block = options->block = options->block ? options->block : tl_max(1, dimensions);
    if (dimensions && block != dimensions && block != dimensions * (dimensions + 1) / 2)
        return tl_fail(TALUS_BAD_INPUT,
                       "rigid-body modes in %lld dimensions need %lld unknowns at each node, or %lld with rotations, "
                       "not %lld; correct the block, or leave out the coordinates",
                       (long long)dimensions, (long long)dimensions, (long long)(dimensions * (dimensions + 1) / 2),
                       (long long)block);
    if (solver->rows % block)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its %lld rows are no whole number of blocks of %lld; keep each fixed unknown as a row of "
                       "the identity, or correct the block",
                       solver->name, (long long)solver->rows, (long long)block);
    return dimensions ? copy_finite(solver, "coordinates", &options->coordinates, solver->rows / block * dimensions)
                      : TALUS_OK;
}

static talus_status read_options(talus_linear_solver *solver, const talus_solve_options *given) {
    talus_solve_options *options = &solver->options;
    TL_TRY(tl_options_read("talus_solve_options", given, options, sizeof *options));
    if (!(options->tolerance >= 0 && options->tolerance < INFINITY))
        return tl_fail(TALUS_BAD_INPUT, "the tolerance is %g; give a number above 0", options->tolerance);
    TL_TRY(tl_check_range("max_iterations", options->max_iterations, INT64_MAX));
    TL_TRY(tl_check_range("restart", options->restart, LONGEST_RESTART));
    options->tolerance = options->tolerance > 0 ? options->tolerance : 1e-8;
    if (!options->restart)
        options->restart = solver->rows > MOST_ROWS_WITHOUT_RESTART ? USUAL_RESTART : tl_max(1, solver->rows);
    solver->notices = (tl_notices){options->on_notice, options->user};
    if (options->device && !(options->device = tl_arena_format(&solver->arena, "%s", options->device)))
        return tl_out_of_memory();
    TL_TRY(read_choices(solver));
    return read_nodes(solver);
}

static talus_status open_device(talus_linear_solver *solver) {
    const talus_solve_options *options = &solver->options;
    solver->work.context = options->context;
    talus_context_options own = {.size = sizeof own,
                                 .device = options->device,
                                 .threads = options->threads,
                                 .on_notice = options->on_notice,
                                 .user = options->user};
    return options->context ? TALUS_OK : talus_context_open(&own, &solver->work.context);
}

static talus_status read_operator(talus_linear_solver *solver, const talus_operator *given) {
    talus_operator *op = &solver->op;
    TL_TRY(tl_options_read("talus_operator", given, op, sizeof *op));
    TL_TRY(tl_check_range("the operator's rows", op->rows, INT64_MAX / 64));
    TL_TRY(tl_check_range("the operator's argument_count", op->argument_count, op->arguments ? MOST_ARGUMENTS : 0));
    if (!!op->apply + !!op->apply_on_device + !!op->kernel != 1)
        return tl_fail(TALUS_BAD_INPUT, "talus_operator: set exactly one of apply, apply_on_device and kernel");
    solver->rows = op->rows;
    solver->name = "the operator";
    solver->arguments = tl_arena_alloc(&solver->arena, (size_t)op->argument_count + 2, sizeof *solver->arguments);
    if (!solver->arguments)
        return tl_out_of_memory();
    for (int64_t i = 0; i < op->argument_count; i++)
        solver->arguments[i + 2] = op->arguments[i];
    return op->diagonal ? copy_finite(solver, "diagonal", &op->diagonal, op->rows) : TALUS_OK;
}

static talus_status read_matrix(talus_linear_solver *solver, const talus_matrix *matrix) {
    solver->matrix = matrix;
    solver->rows = matrix->rows;
    solver->name = tl_matrix_name(matrix);
    if (matrix->rows != matrix->columns)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is %lldx%lld, and talus solves square systems; for least squares, solve A'A x = A'b",
                       solver->name, (long long)matrix->rows, (long long)matrix->columns);
    return TALUS_OK;
}

static talus_status fill(talus_linear_solver *solver, const talus_matrix *matrix, const talus_operator *op,
                         const talus_solve_options *options) {
    TL_TRY(matrix ? read_matrix(solver, matrix) : read_operator(solver, op));
    TL_TRY(read_options(solver, options));
    if (solver->op.kernel && !solver->options.context)
        return tl_fail(TALUS_BAD_INPUT, "an operator's kernel needs its context; set that in the options");
    return open_device(solver);
}

static talus_status create(const talus_matrix *matrix, const talus_operator *op, const talus_solve_options *options,
                           talus_linear_solver **made) {
    talus_linear_solver *solver = calloc(1, sizeof *solver);
    talus_status status = solver ? fill(solver, matrix, op, options) : tl_out_of_memory();
    if (status == TALUS_OK)
        *made = solver;
    else
        talus_linear_solver_destroy(solver);
    return status;
}

talus_status talus_linear_solver_create(const talus_matrix *matrix, const talus_solve_options *options,
                                        talus_linear_solver **solver) {
    TL_REQUIRE(solver);
    *solver = NULL;
    TL_REQUIRE(matrix);
    return create(matrix, NULL, options, solver);
}

talus_status talus_linear_solver_from_operator(const talus_operator *a, const talus_solve_options *options,
                                               talus_linear_solver **solver) {
    TL_REQUIRE(solver);
    *solver = NULL;
    TL_REQUIRE(a);
    return create(NULL, a, options, solver);
}

void talus_linear_solver_destroy(talus_linear_solver *solver) {
    if (!solver)
        return;
    tl_system_unload(solver);
    talus_context_destroy(solver->host.context);
    if (solver->work.context != solver->options.context)
        talus_context_destroy(solver->work.context);
    tl_arena_release(&solver->arena);
    free(solver);
}
