/* Counter-based random numbers: a draw depends on its key and counter alone, so it is the same on every device and
 * for every number of threads. Kernels include this file too, so it keeps to the C that OpenCL and NVRTC share. */
#pragma once

#include "core/portable.h"

#include <talus/kernel/philox.h>

/* The words of elements 4 * block to 4 * block + 3. A `stream` tells one use of the seed from another. */
TL_INLINE talus_random_block tl_random_words(uint64_t seed, uint32_t stream, uint64_t step, uint64_t block) {
    return talus_philox(seed, (uint32_t)block, (uint32_t)(block >> 32), (uint32_t)step, stream);
}

TL_INLINE float tl_random_uniform(uint64_t seed, uint32_t stream, uint64_t step, uint64_t index) {
    talus_random_block block = tl_random_words(seed, stream, step, index / 4);
    uint32_t even = index & 2 ? block.word[2] : block.word[0], odd = index & 2 ? block.word[3] : block.word[1];
    return talus_unit_interval(index & 1 ? odd : even);
}

TL_INLINE uint32_t tl_scramble(uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return bits ^ (bits >> 16);
}

/* The item at `position` in one epoch's shuffle of `count` items. A Feistel network permutes the next power of two,
 * and is applied again until the result is in range, so no table is stored and a run can resume anywhere. */
TL_INLINE uint64_t tl_shuffled(uint64_t seed, uint64_t epoch, uint64_t position, uint64_t count) {
    int bits = 2;
    while (((uint64_t)1 << bits) < count)
        bits++;
    int low_bits = bits / 2;
    uint32_t low_mask = ((uint32_t)1 << low_bits) - 1, high_mask = ((uint32_t)1 << (bits - low_bits)) - 1;
    uint32_t key = tl_scramble(tl_scramble(tl_scramble((uint32_t)seed) + (uint32_t)(seed >> 32)) + (uint32_t)epoch);
    do {
        uint32_t low = (uint32_t)position & low_mask, high = (uint32_t)(position >> low_bits);
        for (uint32_t pass = 1; pass < 8; pass += 2) {
            high = (high + tl_scramble(low + key + pass * 0x9E3779B9U)) & high_mask;
            low = (low + tl_scramble(high + key + (pass + 1) * 0x9E3779B9U)) & low_mask;
        }
        position = (uint64_t)high << low_bits | low;
    } while (position >= count);
    return position;
}
