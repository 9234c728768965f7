/* Where a plan's time goes, task by task, beside what the device can do at most. */
#pragma once

#include "train/target.h"

/* Sets `*json`, if that is not NULL, to what talus_bench_options describes, and writes a trace to `trace`, likewise. */
talus_status tl_profile_plan(const tl_target *target, const tl_plan *plan, tl_runner *runner, char **json,
                             const char *trace);
