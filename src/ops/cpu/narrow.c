#include "ops/cpu/narrow.h"

#include "core/numbers.h"
#include "core/os/machine.h"
#include "ops/cpu/blocking.h"
#include "ops/cpu/packed.h"

const tl_narrow_kernels *tl_narrow_kernels_of(const tl_device *device) {
#if defined(__x86_64__)
    /* Where there are tiles, the dot products are slower than f32. */
    if (device->has_bf16_tiles)
        return tl_allow_tile_registers() ? &tl_narrow_tiles : NULL;
    if (device->has_bf16)
        return &tl_narrow_dots;
#endif
    (void)device;
    return NULL;
}

int64_t tl_narrow_words(int64_t depth) {
    return tl_round_up(depth, TL_NARROW_STEP) / 2;
}

/* A few rows at a time, which stay in L1 on their way. */
void tl_pack_narrow(const tl_narrow_kernels *narrow, const tl_kernels *kernels, bool is_b, float *to,
                    const tl_matrix *matrix, tl_range rows, tl_range columns) {
    _Alignas(TL_CACHE_LINE) float wide[TL_NARROW_STEP / 2 * TL_LAYER_DEPTH];
    int64_t pitch = tl_round_up(columns.end - columns.begin, TL_MOST_LANES),
            step = is_b ? TL_NARROW_STEP : TL_NARROW_STEP / 2;
    for (int64_t row = rows.begin; row < rows.end; row += step) {
        int64_t count = tl_min(step, rows.end - row);
        tl_pack_block(kernels, wide, matrix, (tl_range){row, row + count}, columns);
        (is_b ? narrow->pair_rows : narrow->narrow_rows)(to, wide, pitch, count);
        to += TL_NARROW_STEP / 2 * (is_b ? pitch : tl_narrow_words(pitch));
    }
}
