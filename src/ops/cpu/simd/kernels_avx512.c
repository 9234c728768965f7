/* 32 registers of 16 lanes: tiles of 6 x 4 or 8 x 3 vectors. */
#define LANES 16L
enum { ACCUMULATORS = 24, TILE_VECTORS = 4, PANEL_VECTORS = 8 };
#include "ops/cpu/simd/vector.inc.h"

#include <immintrin.h>

INLINE vec load_first(const float *from, int64_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_first(float *to, vec v, int64_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
}

INLINE uint32_t nonzero_bits(vec v) {
    return _mm512_cmpneq_ps_mask(v, _mm512_setzero_ps());
}

/* Interleaving the two halves of the rows, once for each bit of a lane's number, transposes them. */
INLINE void transpose(vec rows[LANES]) {
    const ivec low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + 8;
    each_unrolled(pass, 4) {
        vec mixed[LANES];
        each_unrolled(i, LANES)
            mixed[i] = _mm512_permutex2var_ps(rows[i / 2], (__m512i)(i % 2 ? high : low), rows[i / 2 + 8]);
        each_unrolled(i, LANES)
            rows[i] = mixed[i];
    }
}

INLINE ivec load_bytes(const uint8_t *from) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_bytes(uint8_t *to, ivec v) {
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

#include "ops/cpu/simd/kernels.inc.h"
#include "ops/cpu/simd/narrow.inc.h"

const tl_kernels tl_kernels_avx512 = KERNELS;
