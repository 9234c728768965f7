/* The body of ops/cpu/kernels.h. The includer has vector.inc.h and its primitives, and initialises a table with
 * KERNELS. */
#include "ops/cpu/simd/multiply.inc.h"
#include "ops/cpu/simd/pack.inc.h"
#include "ops/cpu/simd/reduce.inc.h"
#include "ops/cpu/simd/winograd.inc.h"
/* These use the ones above. */
#include "ops/cpu/simd/depthwise.inc.h"
#include "ops/cpu/simd/doubles.inc.h"

#define LIST_WIDTH(kernel, vectors) kernel##_##vectors,
#define KERNELS                                                                                                        \
    {                                                                                                                  \
        .lanes = LANES, .tile_vectors = TILE_VECTORS, .panel_vectors = PANEL_VECTORS,                                  \
        .multiply = {TILE_WIDTHS(LIST_WIDTH, multiply)},                                                               \
        .multiply_nonzeros = {PANEL_WIDTHS(LIST_WIDTH, multiply_nonzeros)}, .pack = pack,                              \
        .pack_transposed = pack_transposed, .mark_nonzeros = mark_nonzeros, .are_finite = are_finite,                  \
        .sum_rows = sum_rows, .pool_max = pool_max, .pool_max_gradient = pool_max_gradient,                            \
        .pool_weighted = pool_weighted, .weigh_taps = weigh_taps, .correlate_taps = correlate_taps,                    \
        .multiply_doubles = multiply_doubles, .transforms = TRANSFORMS                                                 \
    }
