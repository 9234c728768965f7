/* A pass of a stable radix sort. count_digits fills places[digit][tile], which the host has scanned before move_keys.
 */
#ifndef TALUS_ONE_VERSION
#define TALUS_ONE_VERSION /* nothing here vectorises */
#endif
#include <talus/kernel.h>

#include "algorithms/sort.kernel.h"

TALUS_KERNEL_FILE(tl_sort_kernels);

TALUS_HELPER int digit_of(tl_sort_pass p, uint64_t bits) {
    return ((int)(tl_key_of(p.type, bits) >> p.shift & 255) & p.mask) ^ p.flip;
}

TALUS_HELPER int digit_at(tl_sort_pass p, TALUS_GLOBAL const uint8_t *keys, int64_t i) {
    return digit_of(p, tl_bits_at(keys, p.type.bytes, i));
}

TALUS_HELPER void put_bits(TALUS_GLOBAL uint8_t *numbers, int64_t bytes, int64_t i, uint64_t bits) {
    if (bytes == 4)
        ((TALUS_GLOBAL uint32_t *)numbers)[i] = (uint32_t)bits;
    else if (bytes == 8)
        ((TALUS_GLOBAL uint64_t *)numbers)[i] = bits;
    else if (bytes == 2)
        ((TALUS_GLOBAL uint16_t *)numbers)[i] = (uint16_t)bits;
    else
        numbers[i] = (uint8_t)bits;
}

TALUS_HELPER void move_value(tl_sort_pass p, TALUS_GLOBAL uint8_t *moved, int64_t to,
                             TALUS_GLOBAL const uint8_t *values, int64_t from) {
    if (p.value_units == 1)
        put_bits(moved, p.unit_bytes, to, tl_bits_at(values, p.unit_bytes, from));
    else
        for (int k = 0; k < p.value_units; k++)
            put_bits(moved, p.unit_bytes, to * p.value_units + k,
                     tl_bits_at(values, p.unit_bytes, from * p.value_units + k));
}

TALUS_KERNEL(count_digits, TL_DIGITS,
             (TALUS_VAL(tl_sort_pass, p), TALUS_IN(uint8_t, keys), TALUS_OUT(uint64_t, places))) {
    TALUS_LOCAL uint32_t counts[TL_DIGITS];
    const int64_t first = talus_group(0) * p.tile, end = talus_min(first + p.tile, p.count);
    talus_each_item_nosync(i)
        counts[i] = 0;
#ifdef TALUS_ON_CPU
    talus_once {
        for (int64_t at = first; at < end; at++)
            counts[digit_at(p, keys, at)]++;
    }
#else
    talus_each_item(i) {
        for (int64_t at = first + i; at < end; at += TL_DIGITS)
            talus_local_add(&counts[digit_at(p, keys, at)], 1U);
    }
#endif
    talus_each_item_nosync(i)
        places[i * talus_groups(0) + talus_group(0)] = counts[i];
}

#define MOVE_ARGUMENTS                                                                                                 \
    (TALUS_VAL(tl_sort_pass, p), TALUS_IN(uint64_t, places), TALUS_IN(uint8_t, keys), TALUS_OUT(uint8_t, moved_keys),  \
     TALUS_IN(uint8_t, values), TALUS_OUT(uint8_t, moved_values))

#ifdef TALUS_ON_CPU
TALUS_KERNEL(move_keys, TL_DIGITS, MOVE_ARGUMENTS) {
    TALUS_LOCAL int64_t next[TL_DIGITS];
    const int64_t first = talus_group(0) * p.tile, end = talus_min(first + p.tile, p.count);
    talus_each_item(i)
        next[i] = (int64_t)places[i * talus_groups(0) + talus_group(0)];
    talus_once {
        for (int64_t from = first; from < end; from++) {
            const uint64_t bits = tl_bits_at(keys, p.type.bytes, from);
            const int64_t to = next[digit_of(p, bits)]++;
            put_bits(moved_keys, p.type.bytes, to, bits);
            move_value(p, moved_values, to, values, from);
        }
    }
}

#else
enum { RUN = TL_GPU_SORT_TILE / TL_DIGITS };
/* A gap after every 32 words spreads the items' runs over the banks. */
#define AT(i) ((i) + (i) / 32)

/* Makes `count` words the sums of those before them, and gives the sum of all. */
TALUS_HELPER uint32_t scan_words(TALUS_IN_LOCAL uint32_t *words, int first, int count) {
    uint32_t total = 0;
    for (int k = first; k < first + count; k++) {
        const uint32_t word = words[AT(k)];
        words[AT(k)] = total;
        total += word;
    }
    return total;
}

/* The tile is first sorted in local memory, half a digit at a time, so that neighbouring items write to neighbouring
 * places. A tag is a key's digit and its place in the tile. Each item counts its own run, in a column of `counters`. */
TALUS_KERNEL(move_keys, TL_DIGITS, MOVE_ARGUMENTS) {
    TALUS_LOCAL uint32_t tags[AT(TL_GPU_SORT_TILE)], counters[AT(16 * TL_DIGITS)], sixteens[AT(TL_DIGITS)], rows[16];
    TALUS_LOCAL int64_t shifts[TL_DIGITS];
    uint32_t TALUS_PER_ITEM(held)[RUN], TALUS_PER_ITEM(ranks)[RUN];
    const int64_t first = talus_group(0) * TL_GPU_SORT_TILE;
    const int count = (int)talus_min(p.count - first, (int64_t)TL_GPU_SORT_TILE);
    talus_each_item_nosync(i) {
        shifts[i] = (int64_t)places[i * talus_groups(0) + talus_group(0)];
        TALUS_UNROLL
        for (int k = 0; k < RUN; k++) {
            const int at = k * TL_DIGITS + i;
            tags[AT(at)] = (at < count ? digit_at(p, keys, first + at) : TL_DIGITS - 1) << 16 | at;
        }
    }
    for (int shift = 16; shift < 24; shift += 4) {
        talus_each_item(i) {
            for (int half_digit = 0; half_digit < 16; half_digit++)
                counters[AT(half_digit * TL_DIGITS + i)] = 0;
            TALUS_UNROLL
            for (int k = 0; k < RUN; k++) {
                const uint32_t tag = talus_own(held, i)[k] = tags[AT(i * RUN + k)];
                const int counter = (tag >> shift & 15) * TL_DIGITS + i;
                talus_own(ranks, i)[k] = counters[AT(counter)]++;
            }
        }
        talus_each_item_nosync(i)
            sixteens[AT(i)] = scan_words(counters, 16 * i, 16);
        talus_first(i, 16)
            rows[i] = scan_words(sixteens, 16 * i, 16);
        talus_once_nosync scan_words(rows, 0, 16);
        talus_each_item(i) {
            TALUS_UNROLL
            for (int k = 0; k < RUN; k++) {
                const uint32_t tag = talus_own(held, i)[k];
                const int counter = (tag >> shift & 15) * TL_DIGITS + i;
                const int at =
                    rows[counter / 256] + sixteens[AT(counter / 16)] + counters[AT(counter)] + talus_own(ranks, i)[k];
                tags[AT(at)] = tag;
            }
        }
    }
    talus_each_item_nosync(i) {
        for (int at = i; at < count; at += TL_DIGITS)
            if (at == 0 || tags[AT(at)] >> 16 != tags[AT(at - 1)] >> 16)
                shifts[tags[AT(at)] >> 16] -= at;
    }
    talus_each_item(i) {
        for (int at = i; at < count; at += TL_DIGITS) {
            const int64_t from = first + (tags[AT(at)] & 0xFFFF), to = shifts[tags[AT(at)] >> 16] + at;
            put_bits(moved_keys, p.type.bytes, to, tl_bits_at(keys, p.type.bytes, from));
            move_value(p, moved_values, to, values, from);
        }
    }
}
#endif
