/* For operations whose result can be made a stretch at a time: each thread fills small pieces of its share, and passes
 * each through the epilogue while it is in cache. */
#pragma once

#include "ops/cpu/routines.h"
#include "ops/op.h"

typedef struct tl_piece_job {
    const void *params, *state;
    const tl_routines *routines;
    void *const *buffers;
    void *scratch;
} tl_piece_job;

/* Puts elements `first` to `first + count - 1` of the result in `to`. */
typedef void tl_filler(const tl_piece_job *job, int64_t first, int64_t count, float *to);

/* A candidate's count_variants: pieces are f32, and inputs of any type. */
int tl_pieces_apply(const tl_site *site);
/* Sets the task's `run` and `state`. The jobs get `state`, which must live in the site's arena. */
talus_status tl_pieces_prepare(const tl_site *site, tl_filler *fill, const void *state, tl_task *task);
/* That `run`, for a task that wraps it. */
void tl_pieces_run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch);

/* Loads `count` elements of `tensor`, from `first` on and `stride` apart. */
void tl_piece_load(const tl_piece_job *job, float *to, const void *tensor, int64_t type, int64_t first, int64_t stride,
                   int64_t count);
