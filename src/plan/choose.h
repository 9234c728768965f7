/* Which kernel a node gets. Its options are numbered: every variant of every candidate that supports it, the likeliest
 * first, or else the reference kernel alone. */
#pragma once

#include "ops/op.h"
#include "plan/plan.h"

/* Prepares the option that `options` calls for, and keeps up `most_options` and `timed` in `facts`. */
talus_status tl_choose_kernel(const tl_site *site, tl_device *device, const tl_plan_options *options, tl_task *task,
                              tl_plan_facts *facts);

/* Whether any fast kernel supports the site's node. */
bool tl_has_candidate(const tl_site *site);
