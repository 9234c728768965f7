/* Each group warps part of one item, so the draw is group-level work. */
#include "ops/operation.kernel.h"
#include "ops/warp/params.h"

TALUS_OPERATION(warp, tl_warp_params, (TALUS_IN(void, x), TALUS_IN(int64_t, counters))) {
    const talus_index positions = p.size[0] * p.size[1] * p.size[2];
    const talus_index part = (talus_index)TL_WARPED_EACH * TALUS_GROUP_SIZE, parts = (positions + part - 1) / part;
    const talus_index row = talus_group() / parts, first = talus_group() % parts * part;
    const uint64_t seed = (uint64_t)counters[TL_COUNTER_SEED], batch = (uint64_t)counters[TL_COUNTER_BATCH];
    const tl_warp_axis deep = tl_draw_axis(p, seed, batch, row, 0), down = tl_draw_axis(p, seed, batch, row, 1),
                       across = tl_draw_axis(p, seed, batch, row, 2);
    talus_first_nosync(i, positions - first) {
        for (talus_index at = first + i; at < first + part && at < positions; at += TALUS_GROUP_SIZE) {
            const tl_warp_tap taps[TL_WARP_AXES] = {tl_warp_tap_at(p, 0, deep, at / (p.size[1] * p.size[2])),
                                                    tl_warp_tap_at(p, 1, down, at / p.size[2] % p.size[1]),
                                                    tl_warp_tap_at(p, 2, across, at % p.size[2])};
            const bool is_outside = taps[0].is_outside || taps[1].is_outside || taps[2].is_outside;
            for (talus_index channel = 0; channel < p.channels; channel++) {
                real sum = 0;
                TALUS_UNROLL
                for (int corner = 0; corner < 1 << TL_WARP_AXES; corner++) {
                    talus_index source = row;
                    real weight = 1;
                    TALUS_UNROLL
                    for (int axis = 0; axis < TL_WARP_AXES; axis++) {
                        const real fraction = (real)taps[axis].fraction / (real)(2 * p.size[axis]);
                        source = source * p.stored[axis] + (corner >> axis & 1 ? taps[axis].high : taps[axis].low);
                        weight *= corner >> axis & 1 ? fraction : 1 - fraction;
                    }
                    if (weight != 0)
                        sum += weight * talus_read(x, p.type, source * p.channels + channel);
                }
                talus_emit((row * positions + at) * p.channels + channel, is_outside ? (real)p.fill : sum);
            }
        }
    }
}
