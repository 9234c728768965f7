/* Loops and sums that the files of kernels share. */
#ifndef TALUS_TOPOPT_COMMON_H
#define TALUS_TOPOPT_COMMON_H

#include "topopt/kernels/arguments.kernel.h"

#include <talus/kernel.h>

typedef talus_real real;
typedef TALUS_GLOBAL const real *input;
typedef TALUS_GLOBAL real *output;

// NOLINTBEGIN(bugprone-macro-parentheses): these take names
/* For at most four turns. */
#define each_unrolled(i, count) TALUS_UNROLL for (int i = 0; i < (count); i++)

/* Item `i` takes index `at + i`, over this group's even share of `count`. */
#define each_in_span(at, i, count)                                                                                     \
    for (int span = ((count)-1) / ((int)talus_groups(0) * TL_SPAN_ITEMS) * TL_SPAN_ITEMS + TL_SPAN_ITEMS,              \
             at = (int)talus_group(0) * span, end = talus_min(at + span, (count));                                     \
         at < end; at += TL_SPAN_ITEMS)                                                                                \
        talus_first_nosync(i, end - at)

/* These open and close a kernel whose items add to `sum[i]`, and whose groups each leave a total in `parts`. */
#define begin_sum(sum)                                                                                                 \
    TALUS_LOCAL talus_wide sum[TALUS_GROUP_SIZE];                                                                      \
    talus_each_item_nosync(i)                                                                                          \
    sum[i] = talus_wide_of(0)
#define add_product(sum, a, b) ((sum) = talus_wide_add(sum, talus_wide_product(a, b)))
#define end_sum(sum, parts)                                                                                            \
    do {                                                                                                               \
        const talus_wide total = talus_group_sum(sum);                                                                 \
        talus_once_nosync(                                                                                             \
            parts)[talus_group(0) + talus_groups(0) * (talus_group(1) + talus_groups(1) * talus_group(2))] = total;    \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

TALUS_HELPER real blended(const tl_blend blend, real x, real weight, real b, real product) {
    return blend.keep * x + (blend.plain + blend.damping * weight) * (blend.take * b - product);
}

#endif
