#include "train/watch.h"

#include <math.h>
#include <string.h>

const char tl_validation_prefix[] = "validation.";

const char *tl_monitored(const tl_training *training) {
    const char *name = training->monitor ? training->monitor : "loss";
    size_t length = strlen(tl_validation_prefix);
    return strncmp(name, tl_validation_prefix, length) == 0 ? name + length : name;
}

static bool beats(double score, double other, double margin, bool higher_is_better) {
    return isfinite(score) && (higher_is_better ? score > other + margin : score < other - margin);
}

bool tl_watch_is_beaten(const tl_watch *watch, const tl_training *training, double score, bool higher_is_better) {
    double margin = training->stop_rule == TL_STOP_IF_NO_BETTER ? training->tolerance : 0;
    return watch->best_step == 0 ? isfinite(score) : beats(score, watch->best, margin, higher_is_better);
}

static bool has_settled(const tl_watch *watch, const tl_training *training) {
    if (watch->score_count < training->patience)
        return false;
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = watch->score_count - training->patience; i < watch->score_count; i++) {
        if (!isfinite(watch->scores[i]))
            return false;
        least = fmin(least, watch->scores[i]);
        most = fmax(most, watch->scores[i]);
    }
    return most - least < training->tolerance;
}

bool tl_watch_stops(const tl_watch *watch, const tl_training *training) {
    if (training->patience == 0)
        return false;
    return training->stop_rule == TL_STOP_IF_SETTLED ? has_settled(watch, training)
                                                     : watch->stale >= training->patience;
}

static bool is_on_plateau(tl_watch *watch, const tl_schedule *plateau, bool has_improved) {
    watch->plateau_stale = !plateau || has_improved ? 0 : watch->plateau_stale + 1;
    if (!plateau || watch->plateau_stale <= plateau->patience)
        return false;
    watch->plateau_stale = 0;
    return true;
}

tl_verdict tl_watch_record(tl_watch *watch, const tl_training *training, int64_t step, double score,
                           bool higher_is_better) {
    const tl_schedule *plateau = tl_training_plateau(training, step);
    tl_verdict verdict = {.is_best = tl_watch_is_beaten(watch, training, score, higher_is_better)};
    bool is_worse_than_last =
        watch->score_count > 0 && beats(watch->scores[watch->score_count - 1], score, 0, higher_is_better);
    verdict.cuts_rate =
        is_on_plateau(watch, plateau, plateau && plateau->against_last ? !is_worse_than_last : verdict.is_best);
    if (watch->score_count == TL_RECENT_SCORES)
        memmove(watch->scores, watch->scores + 1, (size_t)--watch->score_count * sizeof score);
    watch->scores[watch->score_count++] = score;
    watch->stale = verdict.is_best ? 0 : watch->stale + 1;
    if (verdict.is_best) {
        watch->best = score;
        watch->best_step = step;
    }
    return verdict;
}
