/* A depthwise convolution's weight gradient, in SPLITS parts for parts.cu. A group's threads form rows of LANES runs of
 * V channels, and each sums every tap of its channels over its share of the positions. */
#include "ops/cuda/vectors.kernel.h"
#include "ops/product/params.h"
#include "ops/window.kernel.h"

TALUS_SIZES(tl_product_params);
constexpr int TAPS = p.geometry.window[0] * p.geometry.window[1] * p.geometry.window[2];
constexpr int ROWS = TALUS_GROUP_SIZE / LANES, WIDTH = LANES * V;
constexpr talus_index TILES = (p.groups + WIDTH - 1) / WIDTH;

TALUS_KERNEL(depthwise, (TALUS_IN(void, dy), TALUS_IN(void, x), TALUS_OUT(real, parts), TALUS_IN(void, tickets))) {
    const talus_index split = tl_quotient(talus_group(), TILES), side = tl_remainder(talus_group(), TILES) * WIDTH;
    const talus_index channel = side + threadIdx.x % LANES * V, positions = tl_output_positions(p.geometry);
    real sums[TAPS][V] = {}, *rows = (real *)tl_shared;
    for (talus_index at = split * ROWS + threadIdx.x / LANES; at < positions && channel < p.groups;
         at += SPLITS * ROWS) {
        real slope[V];
        tl_read_run<p.type>(dy, at * p.groups + channel, slope);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            tl_packed<p.type, V> run = {};
            if (const talus_index input = tl_input_at(p.geometry, at, tap); input >= 0)
                run.load(x, input * p.groups + channel);
#pragma unroll
            for (int v = 0; v < V; v++)
                sums[tap][v] += slope[v] * run[v];
        }
    }
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        __syncthreads();
        tl_write_run<TALUS_REAL>(rows, threadIdx.x * V, sums[tap]);
        __syncthreads();
        if (threadIdx.x < WIDTH && side + threadIdx.x < p.groups) {
            real total = 0;
#pragma unroll 8
            for (int row = 0; row < ROWS; row++)
                total += rows[row * WIDTH + threadIdx.x];
            parts[(split * p.groups + side + threadIdx.x) * TAPS + tap] = total;
        }
    }
}
