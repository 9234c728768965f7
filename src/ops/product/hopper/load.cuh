/* One thread feeds the ring through the copy engine. Boxes that reach past a tensor bring zeros: padding, the channels
 * after the last, and the rows after the last are all had so. */

/* A box of the tensor under the window, from the `position`th of the walk on. */
TL_INLINE void copy_under_window(Copy copy, int channel, talus_index position, const int (&shift)[3]) {
    constexpr int lower[3] = TL_LOWER;
    constexpr tl_geometry g = p.geometry;
    if constexpr (MAP_RANK == 2) {
        copy_box(copy, channel, position);
    } else {
        const tl_point point = walked_point(position);
        int start[3];
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            start[axis] = lower[axis] + point.at[axis] * (OF_DATA ? 1 : g.stride[axis]);
        copy_positions<MAP_RANK>(copy, channel, point.item, start, shift);
    }
}

/* Gives the phase's `nth` tap, and how far it lies from the walk's position. */
TL_INLINE int find_tap(const Phase &phase, talus_index nth, int (&shift)[3]) {
    constexpr int lower[3] = TL_LOWER;
    constexpr tl_geometry g = p.geometry;
    int tap = 0, step = 1;
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) {
        const int at = phase.first_tap[axis] + tl_remainder(nth, phase.taps[axis]) * (OF_DATA ? g.stride[axis] : 1);
        const int reach = at * g.dilation[axis];
        nth = tl_quotient(nth, phase.taps[axis]);
        shift[axis] = OF_DATA ? (phase.at[axis] + g.pad[axis] - reach) / g.stride[axis] - lower[axis] : reach;
        tap += at * step;
        step *= g.window[axis];
    }
    return tap;
}

TL_INLINE void load_weights_step(const Unit &unit, const Phase &phase, talus_index step, Copy a, Copy b) {
    const talus_index position = (BACKWARDS ? phase.steps() - 1 - step : step) * 64;
    const tl_point point = walked_point(position);
#pragma unroll
    for (int block = 0; block < TILE_M / 64; block++, a.to += BLOCK_BYTES) {
        const int filter = unit.group * p.filters + unit.m + block * 64;
        if constexpr (SIDE_BY_SIDE)
            copy_positions<MAP_RANK>(a, filter, point.item, {(int)point.at[0], (int)point.at[1], (int)point.at[2]},
                                     {0, 0, 0});
        else
            copy_box(a, filter, position);
    }
#pragma unroll
    for (int box = 0; box < TILE_N / 64 / SLIDE; box++, b.to += SIDE_BY_SIDE ? B_SHARE_BYTES : BLOCK_BYTES) {
        const talus_index column = min(tl_quotient(unit.n, 64 * SLIDE) + box, TAPS / SLIDE * CHUNKS - 1);
        int shift[3];
        find_tap(phase, tl_quotient(column, CHUNKS) * SLIDE, shift);
        copy_under_window(b, unit.group * p.channels + tl_remainder(column, CHUNKS) * 64, position, shift);
    }
}

TL_INLINE void load_step(const Unit &unit, const Phase &phase, talus_index step, Copy a, Copy b) {
    const int depth = tl_remainder(step, CHUNKS) * 64;
#pragma unroll
    for (int slid = 0; slid < SLIDE; slid++) {
        int shift[3];
        const int tap = find_tap(phase, tl_quotient(step, CHUNKS) * SLIDE + (OF_DATA ? SLIDE - 1 - slid : slid), shift);
        if (slid == 0)
            copy_under_window(a, unit.group * DEPTH + depth, unit.m, shift);
        if constexpr (OF_DATA) {
#pragma unroll
            for (int block = 0; block < TILE_N / 64; block++, b.to += BLOCK_BYTES)
                copy_box(b, unit.n + block * 64, tap, depth, unit.group);
        } else {
            copy_box(b, depth, tap, unit.n, unit.group);
            b.to += B_BYTES;
        }
    }
}

TL_INLINE void load_all(talus_index group, const char *maps) {
    Ring ring;
    for (talus_index number = group; number < UNITS; number += GROUPS) {
        const Unit unit(number);
#pragma unroll 1
        for (int turn = 0; turn < PHASES; turn++) {
            const Phase phase(turn);
#pragma unroll 1
            for (talus_index step = unit.split; step < phase.steps(); step += SPLITS, ring.advance()) {
                await(ring.emptied(), ring.parity ^ 1);
                arrive_expecting(ring.filled(), COPIED_BYTES);
                const Copy a = {maps, ring.tile(), ring.filled()}, b = {maps + 128, a.to + A_BYTES, a.barrier};
                if constexpr (OF_WEIGHTS)
                    load_weights_step(unit, phase, step, a, b);
                else
                    load_step(unit, phase, step, a, b);
            }
        }
    }
}
