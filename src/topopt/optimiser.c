#include "topopt/optimiser.h"

#include "core/numbers.h"

#include <math.h>

double tl_starting_density(const tl_structure *structure) {
    double solid = (double)structure->solid_cells, design = (double)structure->design_cells;
    return solid ? (structure->problem->volume * (solid + design) - solid) / design : structure->problem->volume;
}

static void blur(tl_optimiser *optimiser, const talus_buffer *from, talus_buffer *to) {
    const tl_grid *grid = &optimiser->structure->grid;
    tl_extent rows = {(int)tl_ceil_div(grid->cells[0], TL_ROW_ITEMS), grid->cells[1], grid->cells[2]};
    TL_RUN(&optimiser->engine, design, "blur", rows, TL_VALUE(*grid), talus_integer(optimiser->reach),
           talus_whole(optimiser->cone), talus_whole(from), talus_whole(to));
}

static void blur_in_place(tl_optimiser *optimiser, talus_buffer **field) {
    talus_buffer *blurred = optimiser->spare;
    blur(optimiser, *field, blurred);
    optimiser->spare = *field;
    *field = blurred;
}

static void make_cone(tl_optimiser *optimiser) {
    tl_engine *engine = &optimiser->engine;
    double radius = optimiser->structure->problem->radius;
    int reach = optimiser->reach = (int)ceil(radius) - 1, width = 2 * reach + 1;
    int sizes[3] = {width, width, optimiser->structure->grid.dimensions == 3 ? width : 1}, count = 0;
    double *cone = tl_arena_alloc(&engine->arena, (size_t)width * (size_t)width * (size_t)sizes[2], sizeof *cone);
    if (!cone) {
        tl_engine_check(engine, tl_out_of_memory());
        return;
    }
    TL_EACH_UP_TO(at, sizes) {
        int x = at[0] - reach, y = at[1] - reach, z = at[2] - sizes[2] / 2;
        cone[count++] = fmax(0, 1 - sqrt(x * x + y * y + z * z) / radius);
    }
    optimiser->cone = tl_engine_reals(engine, count, cone);
}

static tl_design_stage first_stage(const tl_topopt_problem *problem, const tl_design_stage *saved) {
    tl_design_stage stage = saved ? *saved : (tl_design_stage){0};
    double most = problem->filter == TL_FILTER_HEAVISIDE ? problem->heaviside.sharpness : 0;
    stage.sharpness = fmin(fmax(stage.sharpness, 1), most);
    stage.next_sharpness = fmin(fmax(stage.next_sharpness, 1), most);
    return stage;
}

talus_status tl_optimiser_open(tl_optimiser *optimiser, talus_context *context, talus_dtype type,
                               const tl_structure *structure, const double *design, const tl_design_stage *stage) {
    *optimiser = (tl_optimiser){.structure = structure, .stage = first_stage(structure->problem, stage)};
    tl_engine *engine = &optimiser->engine;
    int count = structure->grid.stride;
    tl_engine_open(engine, context, type, &structure->grid);
    optimiser->kinds = tl_engine_buffer(engine, TALUS_U8, count, structure->kinds);
    optimiser->largest = tl_engine_reals(engine, tl_spans(count).x + 1, NULL);
    optimiser->design = tl_engine_reals(engine, count, design);
    talus_buffer **fields[] = {&optimiser->next,  &optimiser->blurred, &optimiser->density, &optimiser->totals,
                               &optimiser->gains, &optimiser->costs,   &optimiser->spare};
    for (int i = 0; i < TL_LENGTH(fields); i++)
        *fields[i] = tl_engine_reals(engine, count, NULL);
    make_cone(optimiser);
    /* The totals stay 1 where there is no element, so that dividing by them is safe. */
    TL_RUN(engine, design, "start_design", tl_items(count), talus_whole(optimiser->kinds),
           talus_number(tl_starting_density(structure)), talus_integer(!design), talus_whole(optimiser->design),
           talus_whole(optimiser->totals));
    if (engine->status == TALUS_OK)
        engine->status = talus_buffer_copy(context, optimiser->next, 0, optimiser->totals, 0, count);
    blur(optimiser, optimiser->next, optimiser->totals);
    tl_elasticity_open(&optimiser->solver, engine, structure, optimiser->stage.is_wide ? type : TALUS_F32);
    return engine->status;
}

void tl_optimiser_close(tl_optimiser *optimiser) {
    tl_elasticity_close(&optimiser->solver);
    tl_engine_close(&optimiser->engine);
}

double tl_optimiser_project(tl_optimiser *optimiser, const talus_buffer *design, double sharpness,
                            talus_buffer *density) {
    const tl_topopt_problem *problem = optimiser->structure->problem;
    int count = optimiser->structure->grid.stride;
    bool blurs = problem->filter != TL_FILTER_SENSITIVITY;
    if (blurs)
        blur(optimiser, design, optimiser->blurred);
    TL_RUN(&optimiser->engine, design, "project", tl_spans(count), talus_integer(count), talus_whole(optimiser->kinds),
           talus_whole(blurs ? optimiser->blurred : design), talus_whole(optimiser->totals), talus_integer(blurs),
           talus_number(problem->heaviside.threshold), talus_number(sharpness), talus_whole(density),
           talus_whole(optimiser->engine.parts));
    return tl_engine_total(&optimiser->engine, tl_spans(count));
}

/* From the elements' energies in `gains` to the slopes for the design variables. */
static void find_slopes(tl_optimiser *optimiser) {
    const tl_topopt_problem *problem = optimiser->structure->problem;
    tl_engine *engine = &optimiser->engine;
    tl_extent all = tl_items(optimiser->structure->grid.stride);
    TL_RUN(engine, design, "find_gains", all, talus_whole(optimiser->density), talus_number(problem->penalty),
           talus_whole(optimiser->gains));
    if (problem->filter == TL_FILTER_SENSITIVITY) {
        TL_RUN(engine, design, "weigh_gains", all, talus_whole(optimiser->design), talus_whole(optimiser->gains));
        blur_in_place(optimiser, &optimiser->gains);
        TL_RUN(engine, design, "unweigh_gains", all, talus_whole(optimiser->kinds), talus_whole(optimiser->design),
               talus_whole(optimiser->totals), talus_whole(optimiser->gains), talus_whole(optimiser->costs));
        return;
    }
    TL_RUN(engine, design, "unproject", all, talus_whole(optimiser->kinds), talus_whole(optimiser->blurred),
           talus_whole(optimiser->totals), talus_number(problem->heaviside.threshold),
           talus_number(optimiser->stage.next_sharpness), talus_whole(optimiser->gains), talus_whole(optimiser->costs));
    blur_in_place(optimiser, &optimiser->gains);
    blur_in_place(optimiser, &optimiser->costs);
}

talus_status tl_optimiser_analyse(tl_optimiser *optimiser) {
    const tl_structure *structure = optimiser->structure;
    double filled = tl_optimiser_project(optimiser, optimiser->design, optimiser->stage.sharpness, optimiser->density);
    optimiser->volume = filled / (double)(structure->design_cells + structure->solid_cells);
    TL_RUN(&optimiser->engine, design, "stiffen", tl_items(structure->grid.stride), talus_whole(optimiser->kinds),
           talus_whole(optimiser->density), talus_number(structure->problem->penalty),
           talus_whole(optimiser->solver.moduli));
    optimiser->equilibrium = tl_elasticity_solve(&optimiser->solver, optimiser->gains);
    optimiser->stage.is_wide = optimiser->solver.multigrid.engine.type == TALUS_F64;
    find_slopes(optimiser);
    tl_optimiser_propose(optimiser);
    return optimiser->engine.status;
}

static bool can_sharpen(const tl_optimiser *optimiser) {
    double sharpness = optimiser->stage.next_sharpness;
    return sharpness > 0 && sharpness < optimiser->structure->problem->heaviside.sharpness;
}

bool tl_optimiser_has_converged(const tl_optimiser *optimiser) {
    return optimiser->change <= optimiser->structure->problem->least_change && !can_sharpen(optimiser);
}

void tl_optimiser_accept(tl_optimiser *optimiser) {
    const tl_topopt_problem *problem = optimiser->structure->problem;
    tl_design_stage *stage = &optimiser->stage;
    talus_buffer *accepted = optimiser->next;
    optimiser->next = optimiser->design;
    optimiser->design = accepted;
    stage->sharpness = stage->next_sharpness;
    if (can_sharpen(optimiser) && (stage->iterations - stage->sharpened_at >= problem->heaviside.every ||
                                   optimiser->change <= problem->least_change)) {
        stage->next_sharpness = fmin(2 * stage->sharpness, problem->heaviside.sharpness);
        stage->sharpened_at = stage->iterations;
    }
}
