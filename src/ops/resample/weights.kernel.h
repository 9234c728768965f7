/* Which positions resampling mixes along one axis, and in what shares. */
#pragma once

#include "ops/operation.kernel.h"
#include "ops/resample/params.h"
#include "ops/window.kernel.h"

TL_INLINE talus_index tl_clamped(talus_index value, talus_index highest) {
    return value < 0 ? 0 : value > highest ? highest : value;
}

TL_INLINE talus_index tl_numerator(tl_resample_axis a, talus_index output) {
    return tl_clamped(output * a.slope + a.offset, (a.input - 1) * a.unit);
}

/* The first output whose numerator is at least `numerator`. */
TL_INLINE talus_index tl_first_reaching(tl_resample_axis a, talus_index numerator) {
    if (numerator > (a.input - 1) * a.unit)
        return a.output;
    if (numerator <= 0 || numerator <= a.offset)
        return 0;
    return a.slope == 0 ? a.output : tl_clamped(tl_quotient(numerator - a.offset + a.slope - 1, a.slope), a.output);
}

/* The parts, of `parts` equal ones, that overlap part `at` of `others`: the first, or one past the last. */
TL_INLINE talus_index tl_overlap(talus_index at, talus_index others, talus_index parts, bool is_end) {
    return tl_quotient(is_end ? (at + 1) * parts + others - 1 : at * parts, others);
}

/* The same of the source's positions for position `at` of the result. */
TL_INLINE talus_index tl_source_bound(const tl_resample_params *s, int axis, talus_index at, bool is_end) {
    const tl_resample_axis a = s->axes[axis];
    const bool is_linear = s->mode == TL_RESAMPLE_LINEAR;
    if (a.input == 1 && a.output == 1)
        return is_end;
    if (s->mode == TL_RESAMPLE_AREA)
        return s->is_gradient ? tl_overlap(at, a.input, a.output, is_end) : tl_overlap(at, a.output, a.input, is_end);
    if (s->is_gradient)
        return tl_first_reaching(a, is_end ? (at + 1) * a.unit : is_linear ? (at - 1) * a.unit + 1 : at * a.unit);
    return tl_quotient(tl_numerator(a, at) + (is_end && is_linear ? a.unit - 1 : 0), a.unit) + is_end;
}

TL_INLINE real tl_share_of(const tl_resample_params *s, int axis, talus_index at, talus_index source) {
    const tl_resample_axis a = s->axes[axis];
    const talus_index input = s->is_gradient ? at : source, output = s->is_gradient ? source : at;
    if (s->mode == TL_RESAMPLE_NEAREST || a.input == 1)
        return 1;
    if (s->mode == TL_RESAMPLE_AREA)
        return 1 / (real)(tl_overlap(output, a.output, a.input, true) - tl_overlap(output, a.output, a.input, false));
    const talus_index distance = tl_numerator(a, output) - input * a.unit;
    return 1 - fabs((real)distance) * (1 / (real)a.unit);
}

TL_INLINE talus_index tl_source_extent(const tl_resample_params *s, int axis) {
    return s->is_gradient ? s->axes[axis].output : s->axes[axis].input;
}

TL_INLINE talus_index tl_result_extent(const tl_resample_params *s, int axis) {
    return s->is_gradient ? s->axes[axis].input : s->axes[axis].output;
}

/* The point of the result that element `i` belongs to. */
TL_INLINE tl_point tl_resampled_point(const tl_resample_params *s, talus_index i) {
    const talus_index extents[3] = {tl_result_extent(s, 0), tl_result_extent(s, 1), tl_result_extent(s, 2)};
    return tl_point_of(tl_quotient(i, s->channels), extents);
}

/* A loop over the source's positions for `point` along one axis. */
// NOLINTBEGIN(bugprone-macro-parentheses): `source` is being declared
#define tl_each_source(source, s, axis, point)                                                                         \
    for (talus_index source = tl_source_bound(s, axis, point.at[axis], false),                                         \
                     source##_end = tl_source_bound(s, axis, point.at[axis], true);                                    \
         source < source##_end; source++)
// NOLINTEND(bugprone-macro-parentheses)

TL_INLINE talus_index tl_source_offset(const tl_resample_params *s, talus_index item, talus_index d, talus_index h,
                                       talus_index w) {
    return (((item * tl_source_extent(s, 0) + d) * tl_source_extent(s, 1) + h) * tl_source_extent(s, 2) + w) *
           s->channels;
}

TL_INLINE real tl_source_share(const tl_resample_params *s, tl_point point, talus_index d, talus_index h,
                               talus_index w) {
    return tl_share_of(s, 0, point.at[0], d) * tl_share_of(s, 1, point.at[1], h) * tl_share_of(s, 2, point.at[2], w);
}
