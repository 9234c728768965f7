/* Making the levels. */
#include "sparse/multigrid/steps.h"

enum { LARGEST_DENSE = 400 };

static const double strong_link = 0.2, damping = 1.5; /* the second is over the largest eigenvalue */

/* The level's vectors that its matrix nearly annuls. */
typedef struct modes {
    talus_buffer values;
    int count;
} modes;

static tl_blocks gather_blocks(tl_workspace *work, const tl_blocks *plain, int size) {
    tl_blocks made = {plain->rows / size, plain->rows / size, size, size};
    made.starts = tl_take(work, TALUS_I32, made.rows + 1);
    TL_RUN(work, TL_LEVEL_KERNELS(plain), "gather_blocks", made.rows, talus_integer(size), talus_integer(false),
           TL_BLOCKS(plain), talus_whole(&made.starts), talus_whole(&made.starts), talus_whole(&plain->values));
    made.indices = tl_take(work, TALUS_I32, tl_count_up(work, &made.starts));
    made.values = tl_take(work, plain->values.type, made.indices.count * size * size);
    TL_RUN(work, TL_LEVEL_KERNELS(plain), "gather_blocks", made.rows, talus_integer(size), talus_integer(true),
           TL_BLOCKS(plain), TL_BLOCKS(&made));
    return made;
}

static tl_blocks first_matrix(tl_workspace *work, const tl_blocks *a, const tl_multigrid_options *options) {
    tl_blocks plain = *a;
    plain.values = tl_take(work, options->type, a->values.count);
    tl_scale_vector(work, &plain.values, 1 / options->unit, NULL, &a->values);
    if (options->block == 1)
        return plain;
    tl_blocks gathered = gather_blocks(work, &plain, options->block);
    tl_give_back(work, &plain.values);
    return gathered;
}

static void open_level(tl_workspace *work, tl_level *level, const modes *near, bool is_coarse) {
    const tl_blocks *a = &level->a;
    talus_buffer *vectors[] = {&level->scales, &level->b, &level->x, &level->scratch};
    for (int i = 0; i < 4; i++)
        *vectors[i] = tl_take(work, a->values.type, a->rows * a->height);
    TL_RUN(work, TL_LEVEL_KERNELS(a), "find_scales", a->rows, talus_integer(a->height), talus_integer(is_coarse),
           TL_BLOCKS(a), talus_whole(&level->scales), talus_integer(near->count), talus_whole(&near->values));
    TL_RUN(work, TL_LEVEL_KERNELS(a), "apply_scales", a->rows, talus_integer(a->height), TL_BLOCKS(a),
           talus_whole(&level->scales));
}

static void give_back_matrix(tl_multigrid *multigrid, tl_level *level) {
    if (level == multigrid->levels && multigrid->borrows_pattern)
        level->a.starts = level->a.indices = (talus_buffer){0};
    tl_blocks_give_back(multigrid->work, &level->a);
}

static void invert(tl_multigrid *multigrid, tl_level *level) {
    tl_workspace *work = multigrid->work;
    int64_t n = level->x.count;
    tl_blocks dense = {n, n, 1, 1, tl_take(work, TALUS_I32, n + 1)};
    dense.indices = tl_take(work, TALUS_I32, n * n);
    dense.values = tl_take(work, level->x.type, n * n);
    talus_buffer next = tl_take(work, level->x.type, n * n);
    TL_RUN(work, TL_LEVEL_KERNELS(&dense), "make_dense", n, talus_integer(level->a.height), TL_BLOCKS(&level->a),
           TL_BLOCKS(&dense));
    for (int64_t pivot = 0; pivot < n; pivot++) {
        TL_RUN(work, TL_LEVEL_KERNELS(&dense), "eliminate", n, talus_integer(pivot), talus_whole(&dense.values),
               talus_whole(&next));
        tl_swap(&dense.values, &next);
    }
    tl_give_back(work, &next);
    give_back_matrix(multigrid, level);
    multigrid->borrows_pattern &= level != multigrid->levels;
    level->a = dense;
    level->is_inverse = true;
}

/* Each aggregate's own part of the modes, made orthonormal in their place. Gives the next level's modes. */
static talus_buffer split_modes(tl_workspace *work, const tl_blocks *a, const tl_aggregates *aggregates,
                                const modes *near) {
    talus_buffer coarse = tl_take(work, a->values.type, aggregates->count * near->count * near->count), starts, nodes;
    tl_group_by_key(work, &aggregates->of_node, aggregates->count, &starts, &nodes);
    TL_RUN(work, TL_LEVEL_KERNELS(a), "orthonormalise", aggregates->count, talus_integer(a->height),
           talus_integer(near->count), talus_whole(&starts), talus_whole(&nodes), talus_whole(&near->values),
           talus_whole(&coarse));
    tl_give_back(work, &nodes);
    tl_give_back(work, &starts);
    return coarse;
}

/* One step of damped Jacobi on the split modes, which the next level's then replace. */
static tl_blocks make_prolongation(tl_workspace *work, const tl_level *level, const tl_aggregates *aggregates,
                                   modes *near) {
    const tl_blocks *a = &level->a;
    tl_blocks smoother = *a;
    smoother.indices = a->height == 1 ? aggregates->strong : a->indices;
    smoother.values = tl_take(work, a->values.type, a->values.count);
    TL_RUN(work, TL_LEVEL_KERNELS(a), "make_smoother", a->rows, talus_integer(a->height),
           talus_number(damping / level->radius), TL_BLOCKS(a), talus_whole(&aggregates->strong),
           talus_whole(&near->values), talus_whole(&smoother.values));
    talus_buffer coarse = split_modes(work, a, aggregates, near);
    tl_blocks split = {a->rows,
                       aggregates->count,
                       a->height,
                       near->count,
                       tl_take(work, TALUS_I32, a->rows + 1),
                       aggregates->of_node,
                       near->values};
    tl_number(work, &split.starts);
    tl_blocks prolong = tl_matrix_product(work, &smoother, &split);
    tl_give_back(work, &split.starts);
    tl_give_back(work, &smoother.values);
    tl_give_back(work, &near->values);
    near->values = coarse;
    return prolong;
}

/* False if the nodes do not come together, as when they are hardly linked: the smoother then does all. */
static bool coarsen(tl_workspace *work, tl_level *level, modes *near) {
    tl_aggregates aggregates = tl_aggregate(work, &level->a, strong_link);
    bool shrinks = aggregates.count > 0 && aggregates.count * near->count < level->x.count;
    if (shrinks)
        level->prolong = make_prolongation(work, level, &aggregates, near);
    tl_give_back(work, &aggregates.strong);
    tl_give_back(work, &aggregates.of_node);
    if (!shrinks || !tl_works(work))
        return false;
    level->reduce = tl_blocks_transpose(work, &level->prolong);
    tl_blocks half = tl_matrix_product(work, &level->a, &level->prolong);
    level[1].a = tl_matrix_product(work, &level->reduce, &half);
    tl_blocks_give_back(work, &half);
    return true;
}

talus_status tl_multigrid_set_up(tl_workspace *work, const tl_blocks *a, const tl_multigrid_options *options,
                                 tl_multigrid *multigrid) {
    *multigrid = (tl_multigrid){.work = work, .unit = options->unit, .borrows_pattern = options->block == 1};
    modes near;
    near.values = tl_multigrid_modes(work, a->rows, options, &near.count);
    multigrid->levels[0].a = first_matrix(work, a, options);
    for (bool goes_on = true; goes_on;) {
        tl_level *level = &multigrid->levels[multigrid->level_count++];
        open_level(work, level, &near, level != multigrid->levels);
        if (level->x.count <= LARGEST_DENSE) {
            invert(multigrid, level);
            break;
        }
        level->radius = tl_estimate_radius(work, level);
        goes_on = multigrid->level_count < TL_MOST_LEVELS && coarsen(work, level, &near);
    }
    tl_give_back(work, &near.values);
    return work->status;
}

void tl_multigrid_release(tl_multigrid *multigrid) {
    for (tl_level *level = multigrid->levels; level < multigrid->levels + multigrid->level_count; level++) {
        give_back_matrix(multigrid, level);
        tl_blocks_give_back(multigrid->work, &level->prolong);
        tl_blocks_give_back(multigrid->work, &level->reduce);
        talus_buffer *vectors[] = {&level->scales, &level->b, &level->x, &level->scratch};
        for (int i = 0; i < 4; i++)
            tl_give_back(multigrid->work, vectors[i]);
    }
    multigrid->level_count = 0;
}
