#include "core/numbers.h"
#include "topopt/solver/multigrid.h"

#include <math.h>

/* The roots of Chebyshev's polynomial of the fourth kind. The weights' bound is not sharp, so the interval ends short
 * of 1, by as much as leaves the polynomial below 1 in size there. */
double tl_level_damping(const tl_grid_level *level, int sweep) {
    const double shortfall = 0.3, root = sin((sweep + 1) * M_PI / (2 * level->sweeps + 1));
    return 1 / (root * root * (1 - shortfall / level->sweeps));
}

/* A vector that the blend does not use is given as `x`, which is in the cache anyway. */
static void apply(tl_multigrid *multigrid, const tl_grid_level *level, tl_blend blend, const talus_buffer *x) {
    tl_engine *engine = &multigrid->engine;
    talus_argument weights = talus_whole(blend.damping ? level->weights : x),
                   b = talus_whole(blend.take ? level->b : x);
    /* Whole vectors are faster on a CPU, and the margin has room. */
    tl_extent entries = {(int)tl_round_up(level->grid.count, 16), level->grid.dimensions, 1};
    if (level->moduli)
        TL_RUN(engine, elasticity, "multiply_elements", tl_product_groups(&level->grid), TL_VALUE(level->grid),
               tl_stiffness_argument(multigrid->stiffness, engine->type), talus_whole(level->moduli), TL_VALUE(blend),
               talus_whole(x), weights, b, talus_whole(level->spare), talus_whole(engine->parts));
    else
        TL_RUN(engine, elasticity, "multiply_stencil", entries, TL_VALUE(level->grid), talus_whole(level->stencil),
               TL_VALUE(blend), talus_whole(x), weights, b, talus_whole(level->spare));
}

void tl_level_hold(tl_engine *engine, const tl_grid_level *level, talus_buffer *vector) {
    TL_RUN(engine, vectors, "clear_entries", tl_items(level->held_count), talus_whole(level->held),
           talus_whole(vector));
}

void tl_level_multiply(tl_multigrid *multigrid, const tl_grid_level *level, const talus_buffer *x) {
    apply(multigrid, level, (tl_blend){.plain = -1}, x);
    tl_level_hold(&multigrid->engine, level, level->spare);
}

void tl_level_restrict(tl_multigrid *multigrid, const tl_grid_level *level) {
    const tl_grid_level *next = level + 1;
    TL_RUN(&multigrid->engine, elasticity, "restrict_to", tl_extent_of(next->grid.nodes), TL_VALUE(level->grid),
           TL_VALUE(next->grid), talus_whole(level->spare), talus_number(tl_level_damping(next, 0)),
           talus_whole(next->weights), talus_whole(next->b), talus_whole(next->x));
}

void tl_level_prolong(tl_multigrid *multigrid, const tl_grid_level *level, bool adds) {
    const int *nodes = level->grid.nodes;
    tl_extent ranges[] = {{nodes[0] / 2, nodes[1], nodes[2]}, {nodes[1], nodes[2], 1}};
    for (int i = 0; i <= nodes[0] % 2; i++)
        TL_RUN(&multigrid->engine, elasticity, i ? "prolong_ends" : "prolong", ranges[i], TL_VALUE(level->grid),
               TL_VALUE(level[1].grid), talus_whole(level[1].x), talus_number(adds), talus_whole(level->x));
    tl_level_hold(&multigrid->engine, level, level->x);
}

static void swap_vectors(tl_grid_level *level) {
    talus_buffer *x = level->x;
    level->x = level->spare;
    level->spare = x;
}

static void smooth(tl_multigrid *multigrid, tl_grid_level *level, int first_sweep) {
    for (int sweep = first_sweep; sweep < level->sweeps; sweep++) {
        apply(multigrid, level, (tl_blend){.keep = 1, .damping = (float)tl_level_damping(level, sweep), .take = 1},
              level->x);
        swap_vectors(level);
    }
}

static void visit(tl_multigrid *multigrid, tl_grid_level *level, bool is_first) {
    tl_engine *engine = &multigrid->engine;
    if (level == &multigrid->levels[multigrid->level_count - 1]) {
        TL_RUN(engine, vectors, "solve_dense", ((tl_extent){level->grid.count, level->grid.dimensions, 1}),
               TL_VALUE(level->grid), talus_whole(multigrid->dense[level->grid.count * level->grid.dimensions % 2]),
               talus_whole(level->b), talus_whole(level->x));
        return;
    }
    smooth(multigrid, level, is_first);
    apply(multigrid, level, (tl_blend){.plain = 1, .take = 1}, level->x);
    tl_level_hold(engine, level, level->spare);
    tl_level_restrict(multigrid, level);
    for (int i = 0; i < level[1].visits; i++)
        visit(multigrid, level + 1, i == 0);
    tl_level_prolong(multigrid, level, true);
    smooth(multigrid, level, 0);
}

const talus_buffer *tl_multigrid_cycle(tl_multigrid *multigrid) {
    tl_grid_level *first = multigrid->levels;
    visit(multigrid, first, true);
    /* There was an odd number of sweeps; a recorded cycle must find its first one in the same buffer each time. */
    swap_vectors(first);
    return first->spare;
}
