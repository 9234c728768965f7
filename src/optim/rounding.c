#include "optim/rounding.h"

#include <math.h>

double tl_noise(const tl_rounding *rounding, double f) {
    return fmax(4 * rounding->epsilon * fabs(f), rounding->learnt);
}

double tl_implied_change(const tl_change *change) {
    return change->linear + change->curvature / 2;
}

static double excess(const tl_change *change) {
    return change->measured - tl_implied_change(change);
}

static bool is_nearly_straight(const tl_change *change) {
    return fabs(change->curvature) <= fabs(change->linear) / 2;
}

bool tl_is_lost_in_rounding(const tl_rounding *rounding, double f, const tl_change *change) {
    return fabs(excess(change)) <= tl_noise(rounding, f) || (change->measured == 0 && is_nearly_straight(change));
}

static bool breaks_promise(const tl_change *change) {
    return tl_implied_change(change) < 0 && change->measured > 1e-4 * tl_implied_change(change);
}

static tl_evidence compare(const tl_rounding *rounding, const tl_change *shorter) {
    const tl_change *longer = &rounding->suspect;
    if (!(shorter->step <= longer->step / 2) || !is_nearly_straight(shorter))
        return TL_NO_EVIDENCE;
    if (shorter->measured == 0) /* f moves in stairs, or has a cliff */
        return fabs(excess(longer)) <= rounding->largest / 100 ? TL_OF_NOISE : TL_NO_EVIDENCE;
    double growth = (excess(shorter) / shorter->step) / (excess(longer) / longer->step);
    if (fabs(growth) > 2 && fabs(excess(shorter)) > 2 * fabs(shorter->linear))
        return TL_OF_NOISE;
    bool is_steady = fabs(growth - 1) < 0.05 && is_nearly_straight(longer);
    return is_steady && breaks_promise(shorter) ? TL_OF_WRONG_GRADIENT : TL_NO_EVIDENCE;
}

tl_evidence tl_rounding_learn(tl_rounding *rounding, const tl_change *change) {
    tl_evidence evidence = compare(rounding, change);
    if (evidence == TL_OF_NOISE) {
        double seen = fabs(excess(change)), suspected = fabs(excess(&rounding->suspect));
        /* The longer step may have crossed a real rise. */
        bool is_alike = change->measured == 0 || suspected < 100 * seen;
        rounding->learnt = 2 * fmax(rounding->learnt, is_alike ? fmax(seen, suspected) : seen);
    } else if (breaks_promise(change)) {
        rounding->suspect = *change;
    }
    return evidence;
}

void tl_rounding_follow(tl_rounding *rounding, double from, double to) {
    rounding->largest = fmax(rounding->largest, fabs(to));
    if (fabs(to) + 4 * rounding->learnt < fabs(from))
        rounding->learnt *= (fabs(to) + 4 * rounding->learnt) / fabs(from);
}
