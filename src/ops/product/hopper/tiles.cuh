/* How the work is cut up, which the loading warp and the multiplying ones follow alike. */
#include "ops/product/params.h"
#include "ops/window.kernel.h"

TALUS_SIZES(tl_product_params);

constexpr bool OF_DATA = p.form == TL_PRODUCT_DATA, OF_WEIGHTS = p.form == TL_PRODUCT_WEIGHTS;
constexpr int TEAM = WARPGROUPS_M * WARPGROUPS_N, CONSUMERS = TEAMS * TEAM, TILE_M = WARPGROUPS_M * BLOCKS_M * 64;
constexpr int TILE_N = WARPGROUPS_N * WIDTH, ROW_BYTES = 128, BLOCK_BYTES = 64 * ROW_BYTES;

/* Where SLIDE is over 1, the walk's lines are longer than the LINE positions that have a place, and take in the
 * padding. The next tap along a line then reads the same copy one row further on. A step of a forward or data product
 * multiplies SLIDE taps in turn, and a tile's last rows go unused. A warpgroup of a weight gradient has them side by
 * side. */
constexpr bool SIDE_BY_SIDE = OF_WEIGHTS && SLIDE > 1;
constexpr int STEP_TAPS = OF_WEIGHTS ? 1 : SLIDE, USED_M = TILE_M - STEP_TAPS + 1;
constexpr int A_BYTES = TILE_M * ROW_BYTES, B_SHARE_BYTES = (SIDE_BY_SIDE ? 72 : WIDTH) * ROW_BYTES;
constexpr int B_BYTES = WARPGROUPS_N * B_SHARE_BYTES, STAGE_BYTES = A_BYTES + STEP_TAPS * B_BYTES;
constexpr int COPIED_BYTES = SIDE_BY_SIDE ? A_BYTES + WARPGROUPS_N * (63 + SLIDE) * ROW_BYTES : STAGE_BYTES;

constexpr talus_index TAPS = p.geometry.window[0] * p.geometry.window[1] * p.geometry.window[2];
constexpr talus_index DEPTH = OF_DATA ? p.filters : p.channels, CHUNKS = (DEPTH + 63) / 64; /* at each tap */
constexpr talus_index TILES_M = (M + USED_M - 1) / USED_M, TILES_N = (N + TILE_N - 1) / TILE_N;
constexpr talus_index STRIPS = p.groups * TILES_N, UNITS = STRIPS * TILES_M * SPLITS;

/* Shared memory holds the stages, then each multiplying warp's own 16 rows of 64 results, then the barriers. */
constexpr int TRAY_BYTES = 16 * 64 * 4, TRAYS = STAGES * STAGE_BYTES, BARRIERS = TRAYS + CONSUMERS * 4 * TRAY_BYTES;
enum { ALL_CONSUMERS = 1, TEAMS_TURN, OWN_WARPGROUP = TEAMS_TURN + TEAMS }; /* numbered barriers */
extern __shared__ __align__(1024) unsigned char hopper_shared[];

TL_INLINE unsigned shared_at(unsigned offset) {
    return (unsigned)__cvta_generic_to_shared(hopper_shared) + offset;
}

/* A place in the ring of stages. */
struct Ring {
    unsigned stage = 0, parity = 0;

    __device__ __forceinline__ unsigned tile() const {
        return shared_at(stage * STAGE_BYTES);
    }
    __device__ __forceinline__ unsigned filled() const {
        return shared_at(BARRIERS + stage * 8);
    }
    __device__ __forceinline__ unsigned emptied() const {
        return filled() + STAGES * 8;
    }
    __device__ __forceinline__ void advance() {
        parity ^= ++stage == STAGES;
        stage = stage == STAGES ? 0 : stage;
    }
    __device__ __forceinline__ void skip(unsigned steps) {
        parity ^= (stage + steps) / STAGES % 2;
        stage = (stage + steps) % STAGES;
    }
};

/* A strided data gradient is several plain ones, each for the inputs at one remainder of the stride, which only every
 * stride-th tap reaches. Elsewhere there is one phase, with all the taps. */
struct Phase {
    talus_index at[3], first_tap[3], taps[3];

    __device__ __forceinline__ explicit Phase(talus_index number) {
        constexpr tl_geometry g = p.geometry;
#pragma unroll
        for (int axis = 2; axis >= 0; axis--) {
            const talus_index spacing = OF_DATA ? g.stride[axis] : 1;
            at[axis] = tl_remainder(number, spacing);
            number = tl_quotient(number, spacing);
            first_tap[axis] = tl_remainder(at[axis] + g.pad[axis], spacing);
            taps[axis] = tl_quotient(g.window[axis] - first_tap[axis] + spacing - 1, spacing);
        }
    }

    /* Each is 64 terms of the sum, at STEP_TAPS taps. Split s of a tile takes steps s, s + SPLITS, and so on. */
    __device__ __forceinline__ talus_index steps() const {
        return OF_WEIGHTS ? (POSITIONS + 63) / 64 : taps[0] * taps[1] * taps[2] / SLIDE * CHUNKS;
    }
};

/* A group takes every GROUPS-th unit. Where there are sums, that keeps it to one strip of columns. */
struct Unit {
    talus_index group, m, n, split;

    __device__ __forceinline__ explicit Unit(talus_index number) {
        const talus_index strip = tl_remainder(number, STRIPS),
                          row = tl_remainder(tl_quotient(number, STRIPS), TILES_M);
        group = p.groups == 1 ? 0 : tl_quotient(strip, TILES_N);
        m = (BACKWARDS ? TILES_M - 1 - row : row) * USED_M;
        n = tl_remainder(strip, TILES_N) * TILE_N;
        split = SPLITS == 1 ? 0 : tl_quotient(number, STRIPS * TILES_M);
    }
};

/* Of a row of a forward or data product, or a term of a weight gradient. */
TL_INLINE tl_point walked_point(talus_index position) {
    constexpr talus_index extents[3] = TL_WALKED;
    return tl_point_of(position, extents);
}
