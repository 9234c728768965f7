/* How the minimiser's kernels walk their vectors and sum what they find. The order of a sum depends on the length of
 * the vectors and on whether the device is the CPU, and on nothing else. */
#pragma once

#include "optim/figures.kernel.h"

// NOLINTBEGIN(bugprone-macro-parentheses): these take names
#ifdef TALUS_ON_CPU
#define TILE TL_CPU_TILE
#define TWO_PROBE_CHUNK TL_CHUNK
#define UNROLLED _Pragma("GCC unroll 16")
/* A core streams a stretch of its own, where a GPU's groups do best to sweep the memory together. */
#define EACH_TILE(at, count, axis)                                                                                     \
    for (int64_t span = ((count) + talus_groups(axis) * TILE - 1) / (talus_groups(axis) * TILE) * TILE,                \
                 at = talus_group(axis) * span, end = talus_min(at + span, count);                                     \
         at < end; at += TILE)
#else
#define TILE TL_GPU_TILE
#define TWO_PROBE_CHUNK (2 * TL_CHUNK)
#define UNROLLED TALUS_UNROLL
#define EACH_TILE(at, count, axis)                                                                                     \
    for (int64_t at = talus_group(axis) * TILE; at < (count); at += talus_groups(axis) * TILE)
#endif

#define VECTOR_IN(name) TALUS_IN(talus_real, name)
#define VECTOR_OUT(name) TALUS_OUT(talus_real, name)

/* Each item keeps `count` figures, of which `rows` at a time are joined in `part`. */
#define KEEP_FIGURES(count, rows)                                                                                      \
    TALUS_LOCAL talus_wide part[(rows)*TILE];                                                                          \
    talus_wide TALUS_PER_ITEM(figures[count]);                                                                         \
    UNROLLED for (int row = 0; row < (count); row++) talus_each_item_nosync(i) FIGURE(row) = talus_wide_of(0)
#define FIGURE(row) talus_own(figures[row], i)
#define ADD(row, value) FIGURE(row) = talus_wide_add(FIGURE(row), talus_wide_of(value))
#define ADD_PRODUCT(row, a, b) FIGURE(row) = talus_wide_add(FIGURE(row), talus_wide_product(a, b))
#define RAISE(row, value) FIGURE(row) = larger(FIGURE(row), talus_wide_of(value))

/* Joins `rows` figures from `first`, of which the first `sums` are sums and the rest maxima, and writes them to every
 * `spacing`th row of `parts` from `to`. */
#define STORE_FIGURES(first, rows, sums, to, spacing, axis)                                                            \
    do {                                                                                                               \
        UNROLLED for (int row = 0; row < (rows); row++) talus_each_item_nosync(i) part[row * TILE + i] =               \
            FIGURE((first) + row);                                                                                     \
        talus_barrier();                                                                                               \
        for (int gap = TILE / 2; gap > 0; gap /= 2) {                                                                  \
            talus_first_nosync(i, gap)                                                                                 \
                join_rows(part + i, gap, rows, sums);                                                                  \
            talus_barrier();                                                                                           \
        }                                                                                                              \
        talus_first_nosync(row, rows)                                                                                  \
            parts[((to) + row * (spacing)) * talus_groups(axis) + talus_group(axis)] = part[row * TILE];               \
        talus_barrier();                                                                                               \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

TALUS_HELPER talus_wide larger(talus_wide a, talus_wide b) {
    return talus_wide_value(b) > talus_wide_value(a) ? b : a;
}

TALUS_HELPER void join_rows(TALUS_IN_LOCAL talus_wide *part, int gap, int rows, int sums) {
    for (int row = 0; row < rows; row++, part += TILE)
        *part = row < sums ? talus_wide_add(*part, part[gap]) : larger(*part, part[gap]);
}
