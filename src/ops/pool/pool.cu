/* Pooling and its gradient on CUDA. */
#include "ops/cuda/walk.cuh"
#include "ops/pool/divisor.kernel.h"

TALUS_SIZES(tl_pool_params);

constexpr talus_index TAPS = p.geometry.window[0] * p.geometry.window[1] * p.geometry.window[2];
constexpr int UNROLLED = TAPS <= 9 ? 9 : 4;
typedef tl_packed<p.tap_type, V> Winners;

/* A place in the padding reads element 0 and ignores it, since a branch would keep the loads apart. */
TL_INLINE talus_index element_at(talus_index position, talus_index channel) {
    return position < 0 ? 0 : position * p.channels + channel;
}

TL_INLINE void pool(const void *x, talus_index output, talus_index channel, real (&results)[V], Winners &winners) {
    bool started = false;
#pragma unroll UNROLLED
    for (int tap = 0; tap < TAPS; tap++) {
        const talus_index position = tl_input_at(p.geometry, output, tap);
        real run[V];
        tl_read_run<p.type>(x, element_at(position, channel), run);
#pragma unroll
        for (int v = 0; v < V; v++) {
            if (!TL_MAX && position >= 0)
                results[v] += run[v];
            if (TL_MAX && position >= 0 && (!started || (results[v] == results[v] && !(run[v] <= results[v])))) {
                results[v] = run[v];
                winners.words.at[v] = tap;
            }
        }
        started |= position >= 0;
    }
#pragma unroll
    for (int v = 0; !TL_MAX && v < V; v++)
        results[v] /= tl_pool_divisor(p, output);
}

/* Only every stride-th tap of an axis can reach a given input. */
constexpr talus_index reaching(talus_index window, talus_index stride) {
    return (window + stride - 1) / stride;
}
constexpr talus_index REACHING = reaching(p.geometry.window[0], p.geometry.stride[0]) *
                                 reaching(p.geometry.window[1], p.geometry.stride[1]) *
                                 reaching(p.geometry.window[2], p.geometry.stride[2]);

/* The `nth` of those taps, or -1 past the window. */
TL_INLINE talus_index reaching_tap(tl_geometry g, talus_index input, talus_index nth) {
    talus_index tap = 0, step = 1;
    bool inside = true;
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) {
        const talus_index count = reaching(g.window[axis], g.stride[axis]);
        const talus_index at = tl_remainder(tl_remainder(input, g.input[axis]) + g.pad[axis], g.stride[axis]) +
                               tl_remainder(nth, count) * g.stride[axis];
        inside &= at < g.window[axis];
        tap += at * step;
        step *= g.window[axis];
        input = tl_quotient(input, g.input[axis]);
        nth = tl_quotient(nth, count);
    }
    return inside ? tap : -1;
}

TL_INLINE void unpool(const void *dy, const void *taps, talus_index input, talus_index channel, real (&results)[V]) {
#pragma unroll UNROLLED
    for (int nth = 0; nth < REACHING; nth++) {
        const talus_index tap = reaching_tap(p.geometry, input, nth);
        const talus_index position = tap < 0 ? -1 : tl_output_at(p.geometry, input, tap);
        real run[V];
        Winners winners;
        tl_read_run<p.type>(dy, element_at(position, channel), run);
        if (TL_MAX)
            winners.load(taps, element_at(position, channel));
        const real divisor = TL_MAX ? 1 : tl_pool_divisor(p, max(position, (talus_index)0));
#pragma unroll
        for (int v = 0; v < V; v++)
            if (position >= 0 && (!TL_MAX || winners.words.at[v] == tap))
                results[v] += run[v] / divisor;
    }
}

#if TL_MAX
TALUS_KERNEL(pool, (TALUS_IN(void, x), TALUS_OUT(void, taps))) {
#else
TALUS_KERNEL(pool, (TALUS_IN(void, x))) {
    void *const taps = nullptr;
#endif
    Winners winners[TURNS];
    const auto make = [&](talus_index position, talus_index channel, int turn, real(&results)[V]) {
        winners[turn] = {};
        if (GRADIENT)
            unpool(x, taps, position, channel, results);
        else
            pool(x, position, channel, results, winners[turn]);
    };
    const auto made = [&](talus_index i, int turn) {
        if (TL_MAX && !GRADIENT)
            *(Winners::Words *)((Winners::T *)taps + i) = winners[turn].words;
    };
    walk(talus_group(), make, made TALUS_SPLICED_ARGUMENTS);
}
