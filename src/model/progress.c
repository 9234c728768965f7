#include "model/training.h"

#include <math.h>
#include <string.h>

double tl_progress_rate_factor(const tl_progress *progress) {
    return progress->rate_factor > 0 ? progress->rate_factor : 1;
}

void tl_progress_to_counters(const tl_progress *progress, int64_t counters[TL_COUNTER_COUNT]) {
    const int64_t values[TL_COUNTER_COUNT] = {
        [TL_COUNTER_SEED] = progress->seed,
        [TL_COUNTER_STEP] = progress->step,
        [TL_COUNTER_EPOCH] = progress->epoch,
        [TL_COUNTER_CURSOR] = progress->cursor,
        [TL_COUNTER_BATCH] = progress->step + progress->extra_batches,
        [TL_COUNTER_UPDATES] = progress->step - progress->skipped - progress->solver_start,
        [TL_COUNTER_RATE_FACTOR] = (int64_t)ldexp(tl_progress_rate_factor(progress), TL_RATE_FACTOR_BITS),
        [TL_COUNTER_SCALE_SHIFT] = progress->scale_shift,
        [TL_COUNTER_SCALE_AGE] = progress->scale_age,
    };
    memcpy(counters, values, sizeof values);
}

void tl_progress_from_counters(tl_progress *progress, const int64_t counters[TL_COUNTER_COUNT]) {
    progress->step = counters[TL_COUNTER_STEP];
    progress->epoch = counters[TL_COUNTER_EPOCH];
    progress->cursor = counters[TL_COUNTER_CURSOR];
    progress->extra_batches = counters[TL_COUNTER_BATCH] - progress->step;
    progress->skipped = progress->step - progress->solver_start - counters[TL_COUNTER_UPDATES];
    progress->scale_shift = counters[TL_COUNTER_SCALE_SHIFT];
    progress->scale_age = counters[TL_COUNTER_SCALE_AGE];
}

bool tl_progress_cut_rate(tl_progress *progress, const tl_training *training) {
    const tl_schedule *plateau = tl_training_plateau(training, progress->step);
    double factor = tl_progress_rate_factor(progress);
    if (!plateau || training->lr * plateau->factor * factor <= plateau->min_lr)
        return false;
    progress->rate_factor = fmax(factor * plateau->gamma, ldexp(1, -TL_RATE_FACTOR_BITS));
    return progress->rate_factor < factor;
}
