/* Response normalisation and its gradient on CUDA. A thread makes a run of V channels from that run and its two
 * neighbours, which other threads have just brought into the cache. */
#include "ops/cuda/epilogue.cuh"
#include "ops/lrn/base.kernel.h"

TALUS_SIZES(tl_lrn_params);

TL_INLINE void read_around(const void *tensor, talus_index i, real (&values)[3][V]) {
    const talus_index channel = (talus_unsigned)i % p.channels;
    const bool present[3] = {channel > 0, true, channel + V < p.channels};
#pragma unroll
    for (int run = 0; run < 3; run++) {
        tl_read_run<p.type>(tensor, present[run] ? i + (run - 1) * V : i, values[run]);
#pragma unroll
        for (int v = 0; v < V; v++)
            values[run][v] = present[run] ? values[run][v] : 0;
    }
}

/* `at` counts from the start of the first run. */
TL_INLINE real base_at(const real (&x)[3][V], int at) {
    real squares = 0;
#pragma unroll
    for (int c = at - p.before; c <= at + p.after; c++)
        squares += x[c / V][c % V] * x[c / V][c % V];
    return tl_lrn_real(p.shift) + tl_lrn_real(p.scale) * squares;
}

#if TL_GRADIENT
TALUS_KERNEL(lrn, (TALUS_IN(void, input), TALUS_IN(void, of_result))) {
#else
TALUS_KERNEL(lrn, (TALUS_IN(void, input))) {
#endif
    const talus_index i = (talus_group() * TALUS_GROUP_SIZE + threadIdx.x) * V;
    if (i >= p.rows * p.channels)
        return;
    const real power = tl_lrn_real(p.power);
    Epilogue<V> epilogue;
    epilogue.fetch(i TALUS_SPLICED_ARGUMENTS);
    real x[3][V], results[V];
    read_around(input, i, x);
#if TL_GRADIENT
    real dy[3][V], direct[3 * V], shares[3 * V];
    read_around(of_result, i, dy);
#pragma unroll
    for (int at = V - p.after; at < 2 * V + p.before; at++) {
        const real base = base_at(x, at), over_base = dy[at / V][at % V] * __powf(base, -power - 1);
        direct[at] = over_base * base;
        shares[at] = over_base * x[at / V][at % V];
    }
#pragma unroll
    for (int v = 0; v < V; v++) {
        real through_bases = 0;
#pragma unroll
        for (int at = V + v - p.after; at <= V + v + p.before; at++)
            through_bases += shares[at];
        results[v] = direct[V + v] - 2 * power * tl_lrn_real(p.scale) * x[1][v] * through_bases;
    }
#else
#pragma unroll
    for (int v = 0; v < V; v++)
        results[v] = x[1][v] * __powf(base_at(x, V + v), -power);
#endif
    epilogue.finish(i, results TALUS_SPLICED_ARGUMENTS);
}
