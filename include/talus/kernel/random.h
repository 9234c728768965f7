/* Counter-based random numbers. Part of talus/kernel.h.
 *
 * A draw depends on its seed, its index (usually the item's) and its turn alone, so the bits are the same on every
 * device and for every number of threads. */
#ifndef TALUS_KERNEL_RANDOM_H
#define TALUS_KERNEL_RANDOM_H

#include <talus/kernel/math.h>
#include <talus/kernel/philox.h>

TALUS_HELPER uint32_t talus_random_bits(uint64_t seed, uint64_t index, uint32_t turn) {
    return talus_philox(seed, (uint32_t)index, (uint32_t)(index >> 32), turn, 0).word[0];
}

/* In [0, 1). */
TALUS_HELPER float talus_random_uniform(uint64_t seed, uint64_t index, uint32_t turn) {
    return talus_unit_interval(talus_random_bits(seed, index, turn));
}

/* With mean 0 and variance 1, by Box and Muller's transform. */
TALUS_HELPER float talus_random_normal(uint64_t seed, uint64_t index, uint32_t turn) {
    const talus_random_block block = talus_philox(seed, (uint32_t)index, (uint32_t)(index >> 32), turn, 0);
    const float radius = sqrt(-2 * log(1 - talus_unit_interval(block.word[0])));
    return radius * cos(6.2831853F * talus_unit_interval(block.word[1]));
}

#endif
