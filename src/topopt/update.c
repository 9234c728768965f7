/* The optimality criteria. The volume's multiplier is the one that Andreassen and others (2011) find by bisecting
 * [0, 1e9], so that their designs come out. Their first thirty or more halvings only find its power of two; that
 * `exponent` is found here by stepping from the last one. */
#include "topopt/optimiser.h"

#include <math.h>

enum { FIRST_EXPONENT = 32, LEAST_EXPONENT = -80, MOST_EXPONENT = 160 };

static const double largest_multiplier = 1e9, relative_width = 1e-3;

/* Near a threshold, a small step in a variable is a large one in density, and some never stop swinging. So the limit
 * falls as the projection sharpens, and goes on halving at the same pace after that. */
static double move_limit(const tl_optimiser *optimiser) {
    const tl_topopt_problem *problem = optimiser->structure->problem;
    const tl_design_stage *stage = &optimiser->stage;
    if (!problem->heaviside.threshold || !stage->next_sharpness)
        return problem->move;
    int64_t halvings = (stage->iterations - stage->sharpened_at - 1) / problem->heaviside.every;
    return fmin(problem->move, ldexp(0.5 / stage->next_sharpness, halvings > 0 ? -(int)halvings : 0));
}

/* Sets `next` for a multiplier, and gives whether that has too much material. */
static bool overfills(tl_optimiser *optimiser, double multiplier) {
    const tl_structure *structure = optimiser->structure;
    tl_engine *engine = &optimiser->engine;
    int count = structure->grid.stride;
    double sharpness = optimiser->stage.next_sharpness;

    TL_RUN(engine, design, "propose", tl_spans(count), talus_integer(count), talus_whole(optimiser->kinds),
           talus_whole(optimiser->design), talus_whole(optimiser->gains), talus_whole(optimiser->costs),
           talus_number(1 / sqrt(multiplier)), talus_number(move_limit(optimiser)), talus_whole(optimiser->next),
           talus_whole(engine->parts));
    double filled = sharpness ? tl_optimiser_project(optimiser, optimiser->next, sharpness, optimiser->spare)
                              : tl_engine_total(engine, tl_spans(count)) + (double)structure->solid_cells;
    return filled > structure->problem->volume * (double)(structure->design_cells + structure->solid_cells);
}

/* The least for which largest_multiplier / 2^exponent overfills. */
static int find_exponent(tl_optimiser *optimiser) {
    int exponent = optimiser->exponent ? optimiser->exponent : FIRST_EXPONENT;
    if (overfills(optimiser, ldexp(largest_multiplier, -exponent))) {
        while (exponent > LEAST_EXPONENT && overfills(optimiser, ldexp(largest_multiplier, 1 - exponent)))
            exponent--;
        return exponent;
    }
    while (exponent < MOST_EXPONENT && !overfills(optimiser, ldexp(largest_multiplier, -++exponent))) {
    }
    return exponent;
}

static void make_even(tl_optimiser *optimiser, int axis, talus_buffer *field) {
    const tl_grid *grid = &optimiser->structure->grid;
    int half[3] = {grid->cells[0], grid->cells[1], grid->cells[2]};
    half[axis] /= 2;
    TL_RUN(&optimiser->engine, design, "make_even", tl_extent_of(half), TL_VALUE(*grid), talus_integer(axis),
           talus_integer(grid->cells[axis]), talus_whole(field));
}

static double find_change(tl_optimiser *optimiser) {
    tl_engine *engine = &optimiser->engine;
    int count = optimiser->structure->grid.stride;
    talus_argument parts = talus_part(optimiser->largest, 1);
    double change = NAN;
    TL_RUN(engine, design, "find_largest", tl_spans(count), talus_integer(count), talus_whole(optimiser->next),
           talus_number(1), talus_whole(optimiser->design), parts);
    TL_RUN(engine, design, "find_largest", tl_items(1), talus_integer(tl_spans(count).x), parts, talus_number(0), parts,
           talus_whole(optimiser->largest));
    tl_engine_read(engine, optimiser->largest, 1, &change);
    return change;
}

void tl_optimiser_propose(tl_optimiser *optimiser) {
    for (int axis = 0; axis < 3; axis++)
        if (optimiser->structure->problem->even_axes >> axis & 1) {
            make_even(optimiser, axis, optimiser->gains);
            make_even(optimiser, axis, optimiser->costs);
        }
    TL_RUN(&optimiser->engine, design, "aim", tl_items(optimiser->structure->grid.stride),
           talus_whole(optimiser->design), talus_whole(optimiser->costs), talus_whole(optimiser->gains));
    optimiser->exponent = find_exponent(optimiser);
    double low = ldexp(largest_multiplier, -optimiser->exponent), high = 2 * low;
    while ((high - low) / (high + low) > relative_width) {
        double middle = (low + high) / 2;
        *(overfills(optimiser, middle) ? &low : &high) = middle;
    }
    optimiser->change = find_change(optimiser);
}
