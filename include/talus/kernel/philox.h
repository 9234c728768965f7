/* The generator behind all of talus's random numbers. Part of talus/kernel.h. */
#ifndef TALUS_KERNEL_PHILOX_H
#define TALUS_KERNEL_PHILOX_H

#include <talus/kernel/language.h>

typedef struct talus_random_block {
    uint32_t word[4];
} talus_random_block;

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
TALUS_HELPER talus_random_block talus_philox(uint64_t key, uint32_t c0, uint32_t c1, uint32_t c2, uint32_t c3) {
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
#if defined(TALUS_ON_CPU) && defined(TALUS_KERNEL_H) /* a loop inside would keep the items' loop from vectorising */
#pragma GCC unroll 10
#endif
    for (int pass = 0; pass < 10; pass++) {
        uint64_t low = (uint64_t)0xD2511F53U * c0, high = (uint64_t)0xCD9E8D57U * c2;
        c0 = (uint32_t)(high >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)high;
        c2 = (uint32_t)(low >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)low;
        k0 += 0x9E3779B9U;
        k1 += 0xBB67AE85U;
    }
    talus_random_block block = {{c0, c1, c2, c3}};
    return block;
}

/* In [0, 1), with 24 bits, so that f32 and f64 hold the same number. */
TALUS_HELPER float talus_unit_interval(uint32_t word) {
    return (float)(int32_t)(word >> 8) * (1.0F / 16777216.0F);
}

#endif
