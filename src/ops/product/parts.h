/* For a CUDA product that leaves its result in scratch memory, whole or as parts to add up. */
#pragma once

#include "ops/op.h"

/* Makes the task's piece its lead, and parts.cu its piece, and adds room for the parts to the scratch memory. The task
 * must have tickets. */
talus_status tl_follow_with_parts(const tl_site *site, int splits, talus_dtype type, tl_task *task);
