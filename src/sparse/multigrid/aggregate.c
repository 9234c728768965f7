#include "sparse/multigrid/steps.h"

extern const talus_kernel_file tl_multigrid_aggregate, tl_multigrid_aggregate_f64;
#define KERNELS(matrix) TL_FOR_TYPE(tl_multigrid_aggregate, (matrix)->values.type)

/* Leaves a key of 0 at each node that is no root. */
static void find_roots(tl_workspace *work, const tl_blocks *a, const talus_buffer *weights, double threshold,
                       const talus_buffer *strong, const talus_buffer *keys) {
    talus_buffer heaviest = tl_take(work, a->values.type, a->rows), nearby = tl_take(work, TALUS_U32, a->rows);
    talus_buffer last_open = tl_take(work, TALUS_I32, 1);
    talus_argument starts = talus_whole(&a->starts);
    TL_RUN(work, KERNELS(a), "find_heaviest", a->rows, starts, talus_whole(&a->indices), talus_whole(weights),
           talus_whole(&heaviest));
    TL_RUN(work, KERNELS(a), "find_strong", a->rows, starts, talus_whole(&a->indices), talus_whole(weights),
           talus_whole(&heaviest), talus_number(threshold), talus_whole(strong), talus_whole(keys),
           talus_whole(&nearby));
    tl_zero(work, &last_open);
    for (int turn = 1; tl_works(work) && tl_read_integer(work, &last_open, 0) == turn - 1; turn++) {
        TL_RUN(work, KERNELS(a), "look_around", a->rows, starts, talus_whole(strong), talus_whole(keys),
               talus_whole(&nearby));
        TL_RUN(work, KERNELS(a), "decide", a->rows, starts, talus_whole(strong), talus_whole(keys),
               talus_whole(&nearby), talus_integer(turn), talus_whole(&last_open));
    }
    tl_give_back(work, &last_open);
    tl_give_back(work, &nearby);
    tl_give_back(work, &heaviest);
}

tl_aggregates tl_aggregate(tl_workspace *work, const tl_blocks *a, double threshold) {
    tl_aggregates made = {.of_node = tl_take(work, TALUS_I32, a->rows)};
    made.strong = tl_take(work, TALUS_I32, a->indices.count);
    talus_buffer keys = tl_take(work, TALUS_U32, a->rows), norms = {0};
    if (a->height > 1) {
        norms = tl_take(work, a->values.type, a->indices.count);
        TL_RUN(work, KERNELS(a), "weigh_blocks", norms.count, talus_integer((int64_t)a->height * a->width),
               talus_whole(&a->values), talus_whole(&norms));
    }
    const talus_buffer *weights = a->height > 1 ? &norms : &a->values;
    find_roots(work, a, weights, threshold, &made.strong, &keys);
    talus_buffer numbers = tl_take(work, TALUS_I32, a->rows + 1), cores = tl_take(work, TALUS_I32, a->rows);
    TL_RUN(work, KERNELS(a), "count_roots", a->rows, talus_whole(&keys), talus_whole(&numbers));
    made.count = tl_count_up(work, &numbers);
    TL_RUN(work, KERNELS(a), "join_roots", a->rows, talus_whole(&a->starts), talus_whole(&made.strong),
           talus_whole(&keys), talus_whole(&numbers), talus_whole(&cores));
    TL_RUN(work, KERNELS(a), "join_neighbours", a->rows, talus_whole(&a->starts), talus_whole(&made.strong),
           talus_whole(weights), talus_whole(&cores), talus_whole(&made.of_node));
    tl_give_back(work, &cores);
    tl_give_back(work, &numbers);
    tl_give_back(work, &norms);
    tl_give_back(work, &keys);
    return made;
}
