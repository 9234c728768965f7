/* A convolution with one channel and one filter in each group, forwards or for its data gradient. There is no matrix in
 * it: a thread holds the weights of its V channels, which are adjacent, and reads a run at each tap. */
#include "ops/cuda/walk.cuh"
#include "ops/product/params.h"

TALUS_SIZES(tl_product_params);
constexpr int TAPS = p.geometry.window[0] * p.geometry.window[1] * p.geometry.window[2];

TALUS_KERNEL(depthwise, (TALUS_IN(void, source), TALUS_IN(void, weights))) {
    const auto make = [&](talus_index position, talus_index channel, int, real(&results)[V]) {
        tl_packed<p.type, V> held[TAPS];
#pragma unroll
        for (int run = 0; run < TAPS; run++)
            held[run].load(weights, channel * TAPS + run * V);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const talus_index at = p.form == TL_PRODUCT_FORWARD ? tl_input_at(p.geometry, position, tap)
                                                                : tl_output_at(p.geometry, position, tap);
            tl_packed<p.type, V> run = {};
            if (at >= 0)
                run.load(source, at * p.groups + channel);
#pragma unroll
            for (int v = 0; v < V; v++)
                results[v] += run[v] * held[(v * TAPS + tap) / V][(v * TAPS + tap) % V];
        }
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
