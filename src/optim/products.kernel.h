/* The kernels that multiply the history's vectors by a few others, the probes. Axis 0 counts chunks of the history, and
 * axis 1 slices, so the groups that share a slice of the probes run together and find it in the cache. */
#pragma once

#include "optim/tiles.kernel.h"

#define HISTORY TALUS_VAL(int64_t, n), TALUS_VAL(int, vectors), TALUS_VAL(int64_t, stride), VECTOR_IN(history)
/* The last chunk repeats the last vector, which costs no memory traffic and keeps every loop's length a constant. */
#define ELEMENT(vector) history[talus_min((int)(vector), vectors - 1) * stride + at + i]
#define MULTIPLY(probe, value)                                                                                         \
    UNROLLED for (int k = 0; k < LENGTH; k++) ADD_PRODUCT((probe)*LENGTH + k, value, ELEMENT(chunk + k))
/* As [vector][probe]. */
#define STORE_PRODUCTS(probes)                                                                                         \
    UNROLLED for (int first = 0; first < (probes)*LENGTH; first += TL_CHUNK) STORE_FIGURES(                            \
        first, TL_CHUNK, TL_CHUNK, TL_FIRST_PRODUCT + (chunk + first % LENGTH) * (probes) + first / LENGTH, probes, 1)

/* The second pass over the history is queued before the host knows if the step will be kept, so that one wait serves
 * both. It is skipped, and gives zeros, if the step's totals show that it will not. The slopes are at these rows. */
TALUS_HELPER bool is_open(TALUS_GLOBAL const talus_wide *totals, talus_real highest, int first_slope, int slope,
                          talus_real c2) {
    if (c2 == 0)
        return true;
    const talus_real f = talus_wide_value(totals[TL_TERMS]);
    return f <= highest && talus_wide_value(totals[slope]) >= c2 * talus_wide_value(totals[first_slope]);
}

#define GATE                                                                                                           \
    TALUS_IN(talus_wide, totals), TALUS_VAL(talus_real, highest), TALUS_VAL(int, first_slope), TALUS_VAL(int, slope),  \
        TALUS_VAL(talus_real, c2)

TALUS_KERNEL(multiply, TILE, (HISTORY, VECTOR_IN(steepest), VECTOR_IN(newest), GATE, TALUS_OUT(talus_wide, parts))) {
    enum { LENGTH = TWO_PROBE_CHUNK };
    KEEP_FIGURES(2 * LENGTH, TL_CHUNK);
    const int chunk = (int)talus_group(0) * LENGTH;
    const int64_t count = is_open(totals, highest, first_slope, slope, c2) ? n : 0;
    EACH_TILE(at, count, 1) talus_each_item_nosync(i) {
        const talus_real g = steepest[at + i], y = newest[stride + at + i];
        MULTIPLY(0, g);
        MULTIPLY(1, y);
    }
    STORE_PRODUCTS(2);
}

TALUS_KERNEL(multiply_bounded, TILE,
             (HISTORY, VECTOR_IN(steepest), VECTOR_IN(newest), GATE, TALUS_OUT(talus_wide, parts),
              VECTOR_IN(breakpoints), TALUS_VAL(talus_real, time))) {
    enum { LENGTH = TL_CHUNK };
    KEEP_FIGURES(4 * TL_CHUNK, TL_CHUNK);
    const int chunk = (int)talus_group(0) * TL_CHUNK;
    const int64_t count = is_open(totals, highest, first_slope, slope, c2) ? n : 0;
    EACH_TILE(at, count, 1) talus_each_item_nosync(i) {
        const talus_real g = steepest[at + i], s = newest[at + i], y = newest[stride + at + i];
        const bool is_free = breakpoints[at + i] > time;
        const talus_real free_y = is_free ? y : 0, held_s = is_free ? 0 : s;
        MULTIPLY(0, g);
        MULTIPLY(1, free_y);
        MULTIPLY(2, held_s);
        MULTIPLY(3, s);
    }
    STORE_PRODUCTS(4);
}

/* The next three read the history only where a variable meets a bound or leaves one, which is seldom. */

TALUS_KERNEL(measure_met, TILE,
             (TALUS_VAL(int64_t, n), VECTOR_IN(steepest), VECTOR_IN(breakpoints), TALUS_VAL(talus_real, time),
              TALUS_OUT(talus_wide, parts))) {
    KEEP_FIGURES(TL_MET_FIGURES, TL_MET_FIGURES);
    talus_each_item_nosync(i)
        FIGURE(TL_MINUS_NEXT_BREAKPOINT) = talus_wide_of(-INFINITY);
    EACH_TILE(at, n, 0) talus_each_item_nosync(i) {
        const talus_real breakpoint = breakpoints[at + i], g = steepest[at + i];
        const talus_real met = breakpoint <= time ? breakpoint : 0, met_g = breakpoint <= time ? g : 0, z = -met * g;
        ADD_PRODUCT(TL_MET_G_SQUARES, met_g, met_g);
        ADD_PRODUCT(TL_MET_LINEAR, g, z);
        ADD_PRODUCT(TL_MET_Z_SQUARES, z, z);
        RAISE(TL_LAST_BREAKPOINT, met);
        RAISE(TL_MINUS_NEXT_BREAKPOINT, breakpoint <= time ? -INFINITY : -breakpoint);
    }
    STORE_FIGURES(0, TL_MET_FIGURES, TL_LAST_BREAKPOINT, 0, 1, 0);
}

TALUS_KERNEL(multiply_met, TILE,
             (HISTORY, VECTOR_IN(steepest), VECTOR_IN(breakpoints), TALUS_VAL(talus_real, time),
              TALUS_OUT(talus_wide, parts))) {
    enum { LENGTH = TWO_PROBE_CHUNK };
    KEEP_FIGURES(2 * LENGTH, TL_CHUNK);
    const int chunk = (int)talus_group(0) * LENGTH;
    EACH_TILE(at, n, 1) talus_each_item_nosync(i) {
        const talus_real breakpoint = breakpoints[at + i];
        if (breakpoint > time || breakpoint == 0)
            continue;
        const talus_real g = steepest[at + i], z = -breakpoint * g;
        MULTIPLY(0, g);
        MULTIPLY(1, z);
    }
    STORE_PRODUCTS(2);
}

/* The history's products with itself, as [row][`width`], over the variables that become held less those that become
 * free. Axis 0 counts chunks of columns within bands of rows. Those above the diagonal are left as zeros. */
TALUS_KERNEL(multiply_changed, TILE,
             (HISTORY, TALUS_VAL(int, width), VECTOR_IN(old_breakpoints), TALUS_VAL(talus_real, old_time),
              VECTOR_IN(breakpoints), TALUS_VAL(talus_real, time), TALUS_OUT(talus_wide, parts))) {
    enum { LENGTH = TL_CHUNK };
    KEEP_FIGURES(TL_MOST_PROBES * TL_CHUNK, TL_CHUNK);
    const int chunk = (int)(talus_group(0) * TL_CHUNK % width);
    const int band = (int)(talus_group(0) * TL_CHUNK / width) * TL_MOST_PROBES;
    const int64_t count = chunk <= band ? n : 0;
    EACH_TILE(at, count, 1) talus_each_item_nosync(i) {
        const int sign = (old_breakpoints[at + i] > old_time) - (breakpoints[at + i] > time);
        if (sign == 0)
            continue;
        UNROLLED for (int probe = 0; probe < TL_MOST_PROBES; probe++) {
            const talus_real value = (talus_real)sign * ELEMENT(band + probe);
            MULTIPLY(probe, value);
        }
    }
    UNROLLED for (int probe = 0; probe < TL_MOST_PROBES; probe++)
        STORE_FIGURES(probe * TL_CHUNK, TL_CHUNK, TL_CHUNK, TL_FIRST_PRODUCT + (band + probe) * width + chunk, 1, 1);
}
