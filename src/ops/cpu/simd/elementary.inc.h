/* Elementary functions in f32 without branches or calls, so that loops of them vectorise. Each is within a few units in
 * the last place, and treats infinities and NaN as the C library does. */
#pragma once

#include "core/portable.h"

#include <math.h>

#define ELEMENTARY static inline __attribute__((always_inline))

/* Splits x, which is at most 2^21 in size, into n ln 2 + r. Gives exp(r) - 1 by Taylor's series. */
ELEMENTARY float reduced_expm1(float x, int32_t *n) {
    const float rounder = 0x1.8p23F, shifted = x * 1.44269504F + rounder, whole = shifted - rounder;
    *n = (int32_t)(tl_float_bits(shifted) - tl_float_bits(rounder));
    const float r = (x - whole * 0x1.62e4p-1F) - whole * 0x1.7f7d1cp-20F;
    const float high = 1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040));
    return r + r * r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * high)));
}

ELEMENTARY float power_of_two(int32_t n) {
    return tl_bits_float(((uint32_t)n + 127U) << 23);
}

/* NaN passes through. */
ELEMENTARY float within(float x, float lowest, float highest) {
    const float raised = x < lowest ? lowest : x;
    return raised > highest ? highest : raised;
}

ELEMENTARY float vector_exp(float x) {
    int32_t n;
    const float fraction = 1 + reduced_expm1(within(x, -105, 89), &n);
    return fraction * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

ELEMENTARY float vector_expm1(float x) {
    int32_t n;
    const float rest = reduced_expm1(within(x, -20, 89), &n), half_power = power_of_two(n - 1);
    return 2 * (half_power * rest + (half_power - 0.5F));
}

ELEMENTARY float vector_tanh(float x) {
    const float grown = vector_expm1(2 * within(fabsf(x), 0, 10));
    return copysignf(grown / (grown + 2), x);
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s). */
ELEMENTARY float vector_log(float x) {
    const uint32_t root_of_half = 0x3F3504F3U;
    const uint32_t moved = tl_float_bits(x < 0x1p-126F ? x * 0x1p24F : x) - root_of_half;
    const float n = (float)((int32_t)moved >> 23) - (x < 0x1p-126F ? 24.0F : 0.0F);
    const float f = tl_bits_float((moved & 0x7FFFFFU) + root_of_half) - 1, s = f / (2 + f), z = s * s;
    const float series = z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
    const float finite = n * 0x1.62e4p-1F + (f - s * (f - series) + n * 0x1.7f7d1cp-20F);
    const float unless_positive = x == 0 ? -INFINITY : NAN, positive = x == INFINITY ? x : finite;
    return x > 0 ? positive : unless_positive;
}

/* The second term puts back what rounding took from 1 + x. */
ELEMENTARY float vector_log1p(float x) {
    const float sum = 1 + x, lost = (x - (sum - 1)) / sum;
    return vector_log(sum) + (fabsf(lost) < 1 ? lost : 0);
}

/* Below 1, Taylor's series. Above, formula 7.1.26 of Abramowitz and Stegun, whose error is under 1.5e-7. */
ELEMENTARY float vector_erf(float x) {
    const float z = x * x, t = 1 / (1 + 0.3275911F * fabsf(x));
    const float high =
        1.0F / 1320 - z * (1.0F / 9360 - z * (1.0F / 75600 - z * (1.0F / 685440 - z * (1.0F / 6894720))));
    const float near =
        1.12837917F * x * (1 - z * (1.0F / 3 - z * (1.0F / 10 - z * (1.0F / 42 - z * (1.0F / 216 - z * high)))));
    const float tail =
        t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    const float far = copysignf(1 - tail * vector_exp(-z), x);
    return z < 1 ? near : far;
}

ELEMENTARY double less_whole(double turns) {
    return turns - rint(turns);
}

/* The sine of x plus `turns`. Each 29 bits of 1 / 2pi make an exact product with x, from which whole turns can be
 * dropped, so that even the largest x keeps its angle. */
ELEMENTARY float turned_sine(float x, double turns) {
    turns += less_whole(x * 0x517CC1Bp-29) + less_whole(x * 0xE4E4415p-58) + less_whole(x * 0x53F84EAp-87) +
             less_whole(x * 0x1F47D4D3p-116) + less_whole(x * 0xEE06DB1p-145) + less_whole(x * 0x95993C4p-174) +
             less_whole(x * 0x72083FCp-203);
    const double near = less_whole(turns), folded = fabs(near) > 0.25 ? copysign(0.5, near) - near : near;
    const double r = 2 * M_PI * folded, z = r * r, high = 1.0 / 362880 - z * (1.0 / 39916800 - z * (1.0 / 6227020800));
    return (float)(r * (1 - z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * high)))));
}
