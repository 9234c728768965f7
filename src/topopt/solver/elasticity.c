#include "topopt/solver/elasticity.h"

#include "core/numbers.h"

#include <math.h>

enum { MOST_NARROW_STEPS = 500, MOST_STEPS = 5000 };

/* The iteration's own residual drifts a little from the true one, so it aims lower. */
static const double aim_below_tolerance = 0.9;
/* A restart that leaves more of the residual than this has met the limit of its precision. */
static const double least_headway = 0.5;

static int vector_size(const tl_elasticity *solver) {
    return solver->structure->grid.dimensions * solver->structure->grid.stride;
}

static void close_iteration(tl_elasticity *solver) {
    tl_engine_close(&solver->multigrid.engine);
    talus_sequence_destroy(solver->preparation);
    solver->preparation = NULL;
    for (int i = 0; i < TL_MOST_LOAD_CASES; i++) {
        talus_sequence_destroy(solver->steps[i]);
        solver->steps[i] = NULL;
    }
}

static void advance(tl_elasticity *solver, int load_case) {
    tl_engine *inner = &solver->multigrid.engine;
    const tl_grid_level *level = solver->multigrid.levels;
    int size = vector_size(solver);
    TL_RUN(inner, vectors, inner->type == solver->engine->type ? "advance" : "advance_f64", tl_spans(size),
           talus_integer(size), talus_whole(inner->sums), talus_whole(solver->direction), talus_whole(level->spare),
           talus_number(tl_level_damping(level, 0)), talus_whole(level->weights),
           talus_whole(solver->displacements[load_case]), talus_whole(level->b), talus_whole(level->x),
           talus_whole(inner->parts));
    tl_engine_add_parts(inner, tl_spans(size), TL_SUM);
}

static void step(tl_elasticity *solver, int load_case) {
    tl_engine *inner = &solver->multigrid.engine;
    const tl_grid_level *level = solver->multigrid.levels;
    int size = vector_size(solver);
    const talus_buffer *preconditioned = tl_multigrid_cycle(&solver->multigrid);
    tl_engine_add_parts(inner, tl_product_groups(&level->grid), TL_DESCENT);
    TL_RUN(inner, vectors, "turn", tl_spans(size), talus_integer(size), talus_whole(inner->sums),
           talus_whole(preconditioned), talus_whole(solver->direction));
    tl_level_multiply(&solver->multigrid, level, solver->direction);
    tl_engine_add_parts(inner, tl_product_groups(&level->grid), TL_CURVATURE);
    advance(solver, load_case);
}

/* Records the preparation, and then a step for each load case. */
static void record(tl_elasticity *solver) {
    tl_engine *inner = &solver->multigrid.engine;
    const talus_kernel *built = NULL; /* a program cannot be loaded while a sequence is recorded */
    if (inner->status == TALUS_OK)
        inner->status = tl_context_kernel(inner->context, inner->elasticity, "prolong", &built);
    if (inner->status == TALUS_OK)
        inner->status = tl_context_kernel(inner->context, inner->vectors, "turn", &built);
    for (int i = -1; i < solver->structure->problem->load_cases.count && inner->status == TALUS_OK; i++) {
        inner->status = talus_sequence_begin(inner->context);
        if (inner->status != TALUS_OK)
            return;
        if (i < 0)
            tl_multigrid_prepare(&solver->multigrid);
        else
            step(solver, i);
        tl_engine_check(inner, talus_sequence_end(inner->context, i < 0 ? &solver->preparation : &solver->steps[i]));
    }
}

static void open_iteration(tl_elasticity *solver, talus_dtype type) {
    tl_engine *inner = &solver->multigrid.engine;
    if (solver->engine->status != TALUS_OK)
        return;
    tl_multigrid_open(&solver->multigrid, solver->engine->context, type, solver->structure, &solver->stiffness);
    solver->direction = tl_engine_reals(inner, vector_size(solver), NULL);
    record(solver);
    tl_engine_check(solver->engine, inner->status);
    solver->peak_bytes = inner->bytes;
}

static double product_of(tl_elasticity *solver, const talus_buffer *a, const talus_buffer *b) {
    int size = vector_size(solver);
    TL_RUN(solver->engine, vectors, "multiply_vectors", tl_spans(size), talus_integer(size), talus_whole(a),
           talus_whole(b), talus_whole(solver->engine->parts));
    return tl_engine_total(solver->engine, tl_spans(size));
}

/* Sets `residual` to f - K u, and gives its norm. */
static double find_residual(tl_elasticity *solver, int load_case) {
    tl_engine *engine = solver->engine;
    const tl_structure *structure = solver->structure;
    talus_argument u = talus_whole(solver->displacements[load_case]);
    tl_blend negated = {.plain = 1};
    TL_RUN(engine, elasticity, "multiply_elements", tl_product_groups(&structure->grid), TL_VALUE(structure->grid),
           tl_stiffness_argument(&solver->stiffness, engine->type), talus_whole(solver->moduli), TL_VALUE(negated), u,
           u, u, talus_whole(solver->residual), talus_whole(engine->parts));
    tl_level_hold(engine, solver->multigrid.levels, solver->residual);
    for (int i = 0; i < structure->force_count && engine->status == TALUS_OK; i++)
        if (structure->forces[i].load_case == load_case)
            TL_RUN(engine, vectors, "add_to_entries", tl_items(structure->forces[i].count),
                   talus_whole(solver->forces[i].entries), talus_whole(solver->forces[i].values),
                   talus_whole(solver->residual));
    return sqrt(product_of(solver, solver->residual, solver->residual));
}

void tl_elasticity_open(tl_elasticity *solver, tl_engine *engine, const tl_structure *structure, talus_dtype type) {
    *solver = (tl_elasticity){engine, structure, tl_stiffness_of(structure)};
    int cases = structure->problem->load_cases.count;
    solver->moduli = tl_engine_reals(engine, structure->grid.stride, NULL);
    solver->residual = tl_engine_reals(engine, vector_size(solver), NULL);
    for (int i = 0; i < cases; i++)
        solver->displacements[i] = tl_engine_reals(engine, vector_size(solver), NULL);
    solver->forces = tl_arena_alloc(&engine->arena, (size_t)structure->force_count, sizeof *solver->forces);
    tl_engine_check(engine, solver->forces ? TALUS_OK : tl_out_of_memory());
    for (int i = 0; i < structure->force_count && solver->forces; i++) {
        const tl_forces *forces = &structure->forces[i];
        solver->forces[i].entries = tl_engine_buffer(engine, TALUS_I32, forces->count, forces->entries);
        solver->forces[i].values = tl_engine_reals(engine, forces->count, forces->values);
    }
    open_iteration(solver, type);
    for (int i = 0; i < cases && engine->status == TALUS_OK; i++) {
        solver->force_norms[i] = find_residual(solver, i);
        if (engine->status == TALUS_OK && solver->force_norms[i] == 0)
            engine->status = tl_fail(TALUS_BAD_INPUT, "%s: the loads of case %d cancel each other; change one",
                                     structure->problem->source, i + 1);
    }
}

void tl_elasticity_close(tl_elasticity *solver) {
    close_iteration(solver);
}

static void hand_down(tl_elasticity *solver, const talus_buffer *from, talus_buffer *to) {
    tl_engine *engine = solver->engine;
    if (engine->status != TALUS_OK)
        return;
    if (from->type == to->type)
        engine->status = talus_buffer_copy(engine->context, to, 0, from, 0, from->count);
    else
        TL_RUN(engine, vectors, "narrow", tl_items((int)from->count), talus_whole(from), talus_whole(to));
}

static void prepare(tl_elasticity *solver) {
    hand_down(solver, solver->moduli, solver->multigrid.levels->moduli);
    if (solver->engine->status == TALUS_OK)
        solver->engine->status = talus_sequence_run(solver->engine->context, solver->preparation);
}

/* Conjugate gradients from the true residual. Gives whether their own residual came down to `goal`. */
static bool iterate(tl_elasticity *solver, int load_case, double goal, int64_t *steps) {
    tl_engine *inner = &solver->multigrid.engine;
    hand_down(solver, solver->residual, solver->multigrid.levels->b);
    tl_engine_zero(inner, inner->sums);
    advance(solver, load_case); /* by nothing, for its first sweep */
    bool is_done = false;
    for (int left = inner->type == solver->engine->type ? MOST_STEPS : MOST_NARROW_STEPS;
         left > 0 && !is_done && inner->status == TALUS_OK; left--) {
        double sums[TL_SUMS];
        inner->status = talus_sequence_run(inner->context, solver->steps[load_case]);
        tl_engine_read_sums(inner, sums);
        ++*steps;
        if (!(sums[TL_DESCENT] > 0 && sums[TL_CURVATURE] > 0))
            break;
        is_done = sqrt(sums[TL_SUM]) <= goal;
    }
    tl_engine_check(solver->engine, inner->status);
    return is_done;
}

static void widen(tl_elasticity *solver) {
    close_iteration(solver);
    open_iteration(solver, solver->engine->type);
    prepare(solver);
}

static void solve_case(tl_elasticity *solver, int load_case, bool *is_prepared, tl_equilibrium *result) {
    int64_t *steps = &result->steps;
    bool is_done = false;
    tl_engine *engine = solver->engine;
    double goal = solver->structure->problem->tolerance * solver->force_norms[load_case];
    double norm = find_residual(solver, load_case);
    for (bool is_first = true; !(norm <= goal) && engine->status == TALUS_OK; is_first = false) {
        if (!*is_prepared)
            prepare(solver);
        *is_prepared = true;
        is_done = iterate(solver, load_case, aim_below_tolerance * goal, steps);
        double before = norm;
        norm = find_residual(solver, load_case);
        if (norm <= goal || (is_done && engine->type == TALUS_F64 && (is_first || norm < least_headway * before)))
            continue;
        if (solver->multigrid.engine.type == engine->type)
            break;
        widen(solver);
        if (isfinite(norm))
            continue;
        tl_engine_zero(engine, solver->displacements[load_case]);
        norm = find_residual(solver, load_case);
    }
    result->is_reached &= norm <= goal || (is_done && engine->type == TALUS_F32);
    result->residual = fmax(result->residual, isnan(norm) ? INFINITY : norm / solver->force_norms[load_case]);
}

tl_equilibrium tl_elasticity_solve(tl_elasticity *solver, talus_buffer *energies) {
    tl_engine *engine = solver->engine;
    const tl_structure *structure = solver->structure;
    const tl_load_case *cases = structure->problem->load_cases.items;
    tl_equilibrium result = {.is_reached = true};
    bool is_prepared = false;
    tl_engine_zero(engine, energies);
    for (int i = 0; i < structure->problem->load_cases.count; i++) {
        solve_case(solver, i, &is_prepared, &result);
        /* 2 f'u - u'Ku is in error by only the square of u's. */
        double correction = 2 * product_of(solver, solver->residual, solver->displacements[i]);
        TL_RUN(engine, elasticity, "add_energies", tl_spans(structure->grid.count), TL_VALUE(structure->grid),
               tl_stiffness_argument(&solver->stiffness, engine->type), talus_whole(solver->moduli),
               talus_whole(solver->displacements[i]), talus_number(cases[i].weight), talus_whole(energies),
               talus_whole(engine->parts));
        result.compliance += cases[i].weight * (tl_engine_total(engine, tl_spans(structure->grid.count)) + correction);
    }
    return result;
}
