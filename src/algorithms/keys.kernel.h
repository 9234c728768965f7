/* Numbers of any type as unsigned keys in the same order, for the host and for kernels. */
#pragma once

#include <talus/kernel/language.h>

typedef struct tl_key_type {
    uint64_t sign;     /* the top bit, or 0 for an unsigned type */
    uint64_t infinity; /* its bits, or 0 for whole numbers */
    int64_t bytes;
} tl_key_type;

TALUS_HELPER uint64_t tl_bits_at(TALUS_GLOBAL const uint8_t *numbers, int64_t bytes, int64_t i) {
    if (bytes == 4)
        return ((TALUS_GLOBAL const uint32_t *)numbers)[i];
    if (bytes == 8)
        return ((TALUS_GLOBAL const uint64_t *)numbers)[i];
    return bytes == 2 ? ((TALUS_GLOBAL const uint16_t *)numbers)[i] : numbers[i];
}

/* Both zeros have one key, and every NaN has the highest. */
TALUS_HELPER uint64_t tl_key_of(tl_key_type type, uint64_t bits) {
    if (!type.infinity)
        return bits ^ type.sign;
    const uint64_t magnitude = bits & (type.sign - 1);
    const uint64_t minus =
        (uint64_t)0 - (uint64_t)((bits & type.sign) != 0); /* a branch on the sign would mispredict */
    const uint64_t key = type.sign + ((magnitude ^ minus) - minus);
    return magnitude > type.infinity ? type.sign + (type.sign - 1) : key;
}
