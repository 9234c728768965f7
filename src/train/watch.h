/* The rules that follow a monitored figure: which validation is the best, when to stop, and when to cut the rate. */
#pragma once

#include "model/training.h"

typedef struct tl_verdict {
    bool is_best, stops, cuts_rate;
} tl_verdict;

/* Whether `score` would be a new best. One that is not finite never is. */
bool tl_watch_is_beaten(const tl_watch *watch, const tl_training *training, double score, bool higher_is_better);

/* Records the validation that follows `step` steps. */
tl_verdict tl_watch_record(tl_watch *watch, const tl_training *training, int64_t step, double score,
                           bool higher_is_better);
