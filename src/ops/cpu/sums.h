/* The summed outputs of an epilogue. Each piece of a task's work has a row of scratch memory for each sum, and the rows
 * are added in order at the end, so the bits do not depend on which thread took which piece. */
#pragma once

#include "ops/cpu/program.h"

/* Whether the node sums nothing, or down columns that are `pitch` elements apart. */
bool tl_sums_suit(const tl_node *node, int64_t pitch);
/* The floats of `room`: a multiple of 16. */
int64_t tl_sums_size(const tl_node *node, int64_t pieces);
/* For each piece, before the program runs on it; even if it is empty. */
void tl_sums_begin(tl_cpu_program *program, float *room, int64_t piece);
/* Waits for the team and fills the outputs, if there are any. */
void tl_sums_finish(const tl_cpu_program *program, const tl_team *team, const float *room, int64_t pieces);
