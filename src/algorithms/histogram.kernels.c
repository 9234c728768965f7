#ifndef TALUS_ONE_VERSION
#define TALUS_ONE_VERSION /* nothing here vectorises */
#endif
#include <talus/kernel.h>

#include "algorithms/histogram.kernel.h"

TALUS_KERNEL_FILE(tl_histogram_kernels);

enum { GROUP = 256, LOCAL_BINS = 4096 };

/* Nothing but speed depends on this, so the types that are awkward to read give 0. */
TALUS_HELPER float roughly(tl_key_type type, uint64_t bits) {
    if (!type.infinity)
        return (float)(int64_t)((bits ^ type.sign) - type.sign);
#ifdef TALUS_HAS_F64
    if (type.bytes == 8)
        return (float)talus_bits_double(bits);
#endif
    return type.bytes == 4 ? talus_bits_float((uint32_t)bits) : 0;
}

/* -1 for none. `edges` has the lowest key of each bin. */
TALUS_HELPER int bin_of(tl_binning p, TALUS_GLOBAL const uint64_t *edges, uint64_t bits) {
    const uint64_t key = tl_key_of(p.type, bits);
    if (key < p.lowest || key > p.highest)
        return -1;
    const float place = (roughly(p.type, bits) - p.low) * p.scale;
    const int guess = place > 0 ? (int)talus_min(place, (float)(p.bins - 1)) : 0;
    if (edges[guess] <= key && (guess + 1 == p.bins || key < edges[guess + 1]))
        return guess;
    int bin = 0;
    for (int end = p.bins; end - bin > 1;) {
        const int middle = (bin + end) / 2;
        if (edges[middle] <= key)
            bin = middle;
        else
            end = middle;
    }
    return bin;
}

/* A count is two words, the low one first, since OpenCL may lack 64-bit atomics. */
TALUS_HELPER void add_to_count(TALUS_GLOBAL uint32_t *counts, int64_t bin, uint32_t more) {
    if (talus_atomic_add(&counts[2 * bin], more) > ~more)
        talus_atomic_add(&counts[2 * bin + 1], 1U);
}

TALUS_HELPER void count_one(TALUS_IN_LOCAL uint32_t *near, TALUS_GLOBAL uint32_t *counts, int bin) {
    if (bin >= LOCAL_BINS)
        add_to_count(counts, bin, 1);
    else if (bin >= 0)
        talus_local_add(&near[bin], 1U); // NOLINT(clang-analyzer-core.uninitialized.Assign): every bin was cleared
}

TALUS_KERNEL(count_bins, GROUP,
             (TALUS_VAL(tl_binning, p), TALUS_IN(uint64_t, edges), TALUS_IN(uint8_t, x),
              TALUS_INOUT(uint32_t, counts))) {
    TALUS_LOCAL uint32_t near[LOCAL_BINS];
    const int64_t first = talus_group(0) * p.tile, end = talus_min(first + p.tile, p.count);
    const int local_bins = talus_min(p.bins, (int)LOCAL_BINS);
    for (int bin = 0; bin < local_bins; bin += GROUP)
        talus_first_nosync(i, local_bins - bin)
            near[bin + i] = 0;
    talus_barrier();
    for (int64_t at = first; at < end; at += GROUP)
        talus_first_nosync(i, end - at)
            count_one(near, counts, bin_of(p, edges, tl_bits_at(x, p.type.bytes, at + i)));
    talus_barrier();
    for (int bin = 0; bin < local_bins; bin += GROUP)
        talus_first_nosync(i, local_bins - bin) {
            if (near[bin + i])
                add_to_count(counts, bin + i, near[bin + i]);
        }
}
