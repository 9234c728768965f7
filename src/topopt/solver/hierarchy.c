#include "core/numbers.h"
#include "topopt/solver/multigrid.h"

#include <math.h>
#include <stdlib.h>

/* Coarse levels cannot resolve thin members, and visiting them twice makes up for much of that. Finer ones cost too
 * much for it, and the launches of coarser ones would outnumber all others. */
enum { FIRST_REVISITED = 2, LAST_REVISITED = 5 };

/* Above so many nodes a third level's stencils cost more time than the step or two that they save. */
enum { MOST_STENCIL_NODES = 200000 };

static int vector_size(const tl_grid *grid) {
    return grid->dimensions * grid->stride;
}

static tl_grid coarser_than(const tl_grid *grid) {
    return tl_grid_make(grid->dimensions,
                        (int[]){(grid->cells[0] + 1) / 2, (grid->cells[1] + 1) / 2, (grid->cells[2] + 1) / 2});
}

/* Inverting takes the cube of this, and should cost less than a few cycles. */
static int most_dense_unknowns(const tl_grid *finest) {
    return (int)fmin(fmax(cbrt(200.0 * vector_size(finest)), 100), 1200);
}

/* A coarse node is held wherever a fine node that it moves is, which keeps the coarse space within the fine one. */
static unsigned char *coarsen_flags(const tl_grid *fine, const unsigned char *flags, const tl_grid *coarse) {
    unsigned char *coarse_flags = calloc((size_t)coarse->stride, 1);
    if (!coarse_flags)
        return NULL;
    TL_EACH_UP_TO(at, fine->nodes) {
        unsigned char held = flags[TL_INDEX(*fine, at)] & TL_NODE_HELD;
        for (int corner = 0; held && corner < 8; corner++)
            coarse_flags[TL_AT(*coarse, (at[0] + (corner & 1)) / 2, (at[1] + (corner >> 1 & 1)) / 2,
                               (at[2] + (corner >> 2)) / 2)] |= held;
    }
    return coarse_flags;
}

static void list_held(tl_engine *engine, tl_grid_level *level, const unsigned char *flags) {
    tl_text entries = {0};
    for (int node = 0; node < level->grid.stride; node++)
        for (int axis = 0; (flags[node] & TL_NODE_HELD) >> axis; axis++)
            if (flags[node] >> axis & 1)
                tl_text_append(&entries, (const char *)&(int32_t){axis * level->grid.stride + node}, sizeof(int32_t));
    tl_engine_check(engine, entries.failed ? tl_out_of_memory() : TALUS_OK);
    level->held_count = (int)(entries.length / sizeof(int32_t));
    level->held = tl_engine_buffer(engine, TALUS_I32, level->held_count, entries.data);
    tl_text_release(&entries);
}

static void find_held(tl_multigrid *multigrid, const unsigned char *flags) {
    unsigned char *own_flags = NULL;
    for (tl_grid_level *level = multigrid->levels; level->moduli && flags; level++) {
        list_held(&multigrid->engine, level, flags);
        if (!level[1].moduli)
            break;
        unsigned char *next = coarsen_flags(&level->grid, flags, &level[1].grid);
        tl_engine_check(&multigrid->engine, next ? TALUS_OK : tl_out_of_memory());
        free(own_flags);
        flags = own_flags = next;
    }
    free(own_flags);
}

static void add_level(tl_multigrid *multigrid, tl_grid grid, bool has_moduli) {
    tl_engine *engine = &multigrid->engine;
    int depth = multigrid->level_count++, size = vector_size(&grid);
    tl_grid_level *level = &multigrid->levels[depth];
    *level = (tl_grid_level){grid, .sweeps = depth ? 2 : 1,
                             .visits = depth >= FIRST_REVISITED && depth <= LAST_REVISITED ? 2 : 1};
    if (has_moduli)
        level->moduli = tl_engine_reals(engine, grid.stride, NULL);
    else
        level->stencil = tl_engine_reals(engine, (int64_t)(grid.dimensions == 3 ? 81 : 18) * size, NULL);
    level->weights = tl_engine_reals(engine, size, NULL);
    level->b = tl_engine_reals(engine, size, NULL);
    level->x = tl_engine_reals(engine, size, NULL);
    level->spare = tl_engine_reals(engine, size, NULL);
}

void tl_multigrid_open(tl_multigrid *multigrid, talus_context *context, talus_dtype type, const tl_structure *structure,
                       const tl_stiffness *stiffness) {
    tl_grid grid = structure->grid;
    *multigrid = (tl_multigrid){.stiffness = stiffness};
    tl_engine_open(&multigrid->engine, context, type, &grid);
    int with_moduli = grid.dimensions == 2 ? 1 : grid.count / 64 > MOST_STENCIL_NODES ? 3 : 2;
    int most_unknowns = most_dense_unknowns(&grid);
    add_level(multigrid, grid, true);
    while (multigrid->level_count <= with_moduli || grid.count * grid.dimensions > most_unknowns) {
        grid = coarser_than(&grid);
        add_level(multigrid, grid, multigrid->level_count < with_moduli);
    }
    multigrid->levels[multigrid->level_count - 1].visits = 1;
    int64_t unknowns = (int64_t)grid.count * grid.dimensions;
    for (int i = 0; i < 2; i++)
        multigrid->dense[i] = tl_engine_reals(&multigrid->engine, unknowns * (unknowns + 1), NULL);
    find_held(multigrid, structure->flags);
}

static void weigh_elements(tl_multigrid *multigrid, const tl_grid_level *level) {
    for (int axis = 0; axis < level->grid.dimensions; axis++)
        TL_RUN(&multigrid->engine, elasticity, "weigh_elements", tl_items(level->grid.count), TL_VALUE(level->grid),
               talus_whole(level->moduli), talus_number(multigrid->stiffness->lone[axis]),
               talus_number(multigrid->stiffness->uniform[axis]),
               talus_part(level->weights, (int64_t)axis * level->grid.stride));
    tl_level_hold(&multigrid->engine, level, level->weights);
}

/* The Galerkin product, found with the cycle's own kernels, and so with the same supports and edges. */
static void probe_stencil(tl_multigrid *multigrid, const tl_grid_level *level) {
    tl_engine *engine = &multigrid->engine;
    const tl_grid_level *finer = level - 1;
    tl_extent nodes = tl_extent_of(level->grid.nodes), entries = {level->grid.count, level->grid.dimensions, 1};
    for (int colour = 0; colour < (level->grid.dimensions == 3 ? 27 : 9); colour++)
        for (int axis = 0; axis < level->grid.dimensions; axis++) {
            TL_RUN(engine, elasticity, "make_probe", nodes, TL_VALUE(level->grid), talus_integer(colour),
                   talus_integer(axis), talus_whole(level->x));
            tl_level_prolong(multigrid, finer, false);
            tl_level_multiply(multigrid, finer, finer->x);
            tl_level_restrict(multigrid, finer);
            TL_RUN(engine, elasticity, "keep_probe", nodes, TL_VALUE(level->grid), talus_integer(colour),
                   talus_integer(axis), talus_whole(level->b), talus_whole(level->stencil));
        }
    TL_RUN(engine, elasticity, "find_scales", entries, TL_VALUE(level->grid), talus_whole(level->stencil),
           talus_whole(level->spare));
    TL_RUN(engine, elasticity, "weigh_stencil", entries, TL_VALUE(level->grid), talus_whole(level->stencil),
           talus_whole(level->spare), talus_whole(level->weights));
}

static void invert(tl_multigrid *multigrid, const tl_grid_level *level) {
    tl_engine *engine = &multigrid->engine;
    int size = level->grid.count * level->grid.dimensions;
    TL_RUN(engine, elasticity, "make_dense", ((tl_extent){size, size + 1, 1}), TL_VALUE(level->grid),
           talus_whole(level->stencil), talus_whole(multigrid->dense[0]));
    for (int pivot = 0; pivot < size; pivot++)
        TL_RUN(engine, vectors, "sweep", ((tl_extent){size, size, 1}), talus_integer(pivot),
               talus_number(engine->type == TALUS_F32 ? 1e-6 : 1e-14),
               talus_part(multigrid->dense[0], (int64_t)size * size), talus_whole(multigrid->dense[pivot % 2]),
               talus_whole(multigrid->dense[1 - pivot % 2]));
}

void tl_multigrid_prepare(tl_multigrid *multigrid) {
    weigh_elements(multigrid, multigrid->levels);
    for (int depth = 1; depth < multigrid->level_count; depth++) {
        const tl_grid_level *level = &multigrid->levels[depth];
        if (!level->moduli) {
            probe_stencil(multigrid, level);
            continue;
        }
        TL_RUN(&multigrid->engine, elasticity, "average_moduli", tl_extent_of(level->grid.cells),
               TL_VALUE(level[-1].grid), TL_VALUE(level->grid), talus_whole(level[-1].moduli),
               talus_whole(level->moduli));
        weigh_elements(multigrid, level);
    }
    invert(multigrid, &multigrid->levels[multigrid->level_count - 1]);
}
