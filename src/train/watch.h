/* The rules that follow a monitored figure: which validation is the best, when to stop, and when to cut the rate. */
#pragma once

#include "model/training.h"

typedef struct tl_verdict {
    bool is_best, cuts_rate;
} tl_verdict;

/* Begins the names of a validation's figures in the log. */
extern const char tl_validation_prefix[];
/* The figure's name, without that. */
const char *tl_monitored(const tl_training *training);

/* Whether the patience is spent. */
bool tl_watch_stops(const tl_watch *watch, const tl_training *training);
/* Whether `score` would be a new best. One that is not finite never is. */
bool tl_watch_is_beaten(const tl_watch *watch, const tl_training *training, double score, bool higher_is_better);

/* Records the validation that follows `step` steps. */
tl_verdict tl_watch_record(tl_watch *watch, const tl_training *training, int64_t step, double score,
                           bool higher_is_better);
