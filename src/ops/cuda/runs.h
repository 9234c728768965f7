/* The host's side of ops/cuda/runs.cuh. */
#pragma once

#include "ops/op.h"

/* A candidate's count_variants, for a kernel that takes any node. */
int tl_runs_apply(const tl_site *site);
/* Sets the task's piece. Stretches of `adjacent` elements of the result, aligned to that length, must come from such
 * stretches of the first input. */
talus_status tl_specialise_runs(const tl_site *site, const char *path, int64_t adjacent, tl_task *task);
