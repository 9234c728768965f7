/* The small product of one recurrent step, on tensor cores: ITEMS rows of DEPTH, by UNITS rows of the weights from each
 * of GATES runs of ALL_UNITS. The warps divide the depth, so no element is read twice and operands go straight to
 * registers. A lane loads 16 adjacent bytes of a row. That is not the order of terms that the instruction names, but it
 * is the same for both operands, and a sum does not mind. */
#pragma once

#include "ops/cuda/vectors.kernel.h"

template <int TYPE, int ITEMS, int UNITS, int GATES, talus_index ALL_UNITS, talus_index DEPTH>
struct tl_step_product {
    typedef typename tl_stored<TYPE>::type T;
    static constexpr int WARPS = TALUS_GROUP_SIZE / 32, RUN = 16 / sizeof(T), ROUND = WARPS * 4 * RUN;
    static constexpr int COLUMNS = GATES * UNITS, PITCH = COLUMNS + 8, ROUNDS = (DEPTH + ROUND - 1) / ROUND;
    /* The rounds whose weights are loaded at once: 64 registers' worth. */
    static constexpr int HELD = tl_smaller(ROUNDS, 128 / COLUMNS);

    const T *weights;
    uint4 held[HELD][COLUMNS / 8];

    static __device__ __forceinline__ uint4 load(const T *row, int round) {
        const talus_index k = round * ROUND + (threadIdx.x / 32 * 4 + threadIdx.x % 4) * RUN;
        return DEPTH % ROUND == 0 && ROUNDS % HELD == 0 || k < DEPTH ? __ldcg((const uint4 *)(row + k)) : uint4{};
    }

    __device__ __forceinline__ void hold(int first_round) {
#pragma unroll
        for (int round = 0; round < HELD; round++)
#pragma unroll
            for (int j = 0; j < COLUMNS; j += 8)
                held[round][j / 8] = load(weights + (j / UNITS * ALL_UNITS + j % UNITS) * DEPTH, first_round + round);
    }

    __device__ __forceinline__ tl_step_product(const void *all, talus_index first_unit)
        : weights((const T *)all + (first_unit + threadIdx.x % 32 / 4) * DEPTH) {
        hold(0);
    }

#define TL_MMA(shape, type)                                                                                            \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type                                                        \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                         \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                               \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

    static __device__ __forceinline__ void add_once(float (&c)[4], uint4 a, uint2 b) {
        if constexpr (TYPE == TALUS_F32)
            TL_MMA("m16n8k8", "tf32");
        else if constexpr (TYPE == TALUS_F16)
            TL_MMA("m16n8k16", "f16");
        else
            TL_MMA("m16n8k16", "bf16");
    }
#undef TL_MMA

    /* What a tensor core drops of an f32. */
    static __device__ __forceinline__ unsigned low(unsigned bits) {
        return tl_float_bits(tl_bits_float(bits) - tl_bits_float(bits & 0xFFFFE000U));
    }

    /* f32 keeps its precision by taking three products. */
    static __device__ __forceinline__ void add(float (&c)[4], uint4 a, uint2 b) {
        if constexpr (TYPE == TALUS_F32) {
            add_once(c, {low(a.x), low(a.y), low(a.z), low(a.w)}, b);
            add_once(c, a, {low(b.x), low(b.y)});
        }
        add_once(c, a, b);
    }

    /* Of `step` of `tensor` [items, steps, DEPTH]. The whole group calls it. */
    __device__ __forceinline__ void multiply(const void *tensor, talus_index first_item, talus_index items,
                                             talus_index steps, talus_index step) {
        const int lane = threadIdx.x % 32;
        const auto row = [&](int i) {
            return (const T *)tensor + (min(first_item + i + lane / 4, items - 1) * steps + step) * DEPTH;
        };
        float sums[ITEMS / 16][COLUMNS / 8][4] = {};
#pragma unroll 1
        for (int first = 0; first < ROUNDS; first += HELD) {
            if (first > 0)
                hold(first);
#pragma unroll
            for (int round = 0; round < HELD; round++)
#pragma unroll
                for (int i = 0; i < ITEMS; i += 16) {
                    const uint4 upper = load(row(i), first + round), lower = load(row(i + 8), first + round);
#pragma unroll
                    for (int j = 0; j < COLUMNS / 8; j++) {
                        add(sums[i / 16][j], {upper.x, lower.x, upper.y, lower.y},
                            {held[round][j].x, held[round][j].y});
                        add(sums[i / 16][j], {upper.z, lower.z, upper.w, lower.w},
                            {held[round][j].z, held[round][j].w});
                    }
                }
        }
        float *corner = (float *)tl_shared + (threadIdx.x / 32 * ITEMS + lane / 4) * PITCH + lane % 4 * 2;
#pragma unroll
        for (int i = 0; i < ITEMS / 8; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++)
                *(float2 *)(corner + i * 8 * PITCH + j * 8) = {sums[i / 2][j][i % 2 * 2],
                                                               sums[i / 2][j][i % 2 * 2 + 1]};
        __syncthreads();
    }

    /* The sum for this thread's item and unit. */
    __device__ __forceinline__ float own(int gate) const {
        const float *parts =
            (const float *)tl_shared + threadIdx.x / UNITS * PITCH + gate * UNITS + threadIdx.x % UNITS;
        float sum = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            sum += parts[warp * ITEMS * PITCH];
        return sum;
    }
};
