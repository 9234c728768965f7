/* The product on Hopper, in all three forms (matrices.kernel.h), for 16-bit operands whose channels and filters come in
 * eights. tiling.c chooses its numbers.
 *
 * Groups stay on their multiprocessors and take tile after tile. The first warpgroup only starts copies, into a ring of
 * STAGES buffers of 64 terms, and gives its registers to the others. Those multiply straight from shared memory,
 * WARPGROUPS_M by WARPGROUPS_N to a tile, each BLOCKS_M times 64 rows by WIDTH columns, and then run the epilogue
 * while the ring fills for the next tile. Two TEAMS take tiles in turn, so that one multiplies while the other
 * finishes. If SPLITS groups share a tile's sum, parts.cu adds them up afterwards.
 *
 * An instruction of 64 rows by 64 columns would be bound by reading shared memory. So a TURNED tile makes its 64
 * columns the instruction's rows, and all its rows the instruction's columns. */
#include "ops/cuda/vectors.kernel.h"
#include "ops/product/hopper/instructions.cuh"
#include "ops/product/hopper/tiles.cuh"

#include "ops/product/hopper/finish.cuh"
#include "ops/product/hopper/load.cuh"

/* An operand whose terms are its rows moves on by 16 rows, and the other kind by 32 bytes. */
template <int SLICES>
TL_INLINE void start_step(Accumulators &sums, unsigned a, unsigned b) {
    constexpr unsigned A_SLICE = OF_WEIGHTS ? 2048 : 32, B_SLICE = p.form == TL_PRODUCT_FORWARD ? 32 : 2048;
    constexpr unsigned B_BLOCK = SIDE_BY_SIDE ? ROW_BYTES : BLOCK_BYTES;
    open_products();
#pragma unroll
    for (int i = 0; i < STEP_TAPS * SLICES; i++) {
        const unsigned rows = a + i / SLICES * ROW_BYTES + i % SLICES * A_SLICE;
        const uint64_t columns = describe_operand(b + i / SLICES * B_BYTES + i % SLICES * B_SLICE, B_BLOCK);
        if constexpr (TURNED) {
            start_product((float(&)[TL_WIDTH / 2]) sums, columns, describe_operand(rows, BLOCK_BYTES));
        } else {
#pragma unroll
            for (int block = 0; block < BLOCKS_M; block++)
                start_product((float(&)[TL_WIDTH / 2]) sums[block],
                              describe_operand(rows + block * BLOCK_BYTES, BLOCK_BYTES), columns);
        }
    }
    commit_products();
}

/* `followed` is whether the other team has a tile after this one. */
TL_INLINE void multiply(Accumulators &sums, Ring &ring, int warpgroup, talus_index first, talus_index steps,
                        bool followed) {
    /* Where there is one chunk of channels, slices that are all zeros are left out. */
    constexpr int SLICES = OF_WEIGHTS || CHUNKS > 1 ? 4 : (DEPTH + 15) / 16;
    const unsigned a = warpgroup % WARPGROUPS_M * BLOCKS_M * BLOCK_BYTES;
    const unsigned b = A_BYTES + warpgroup % TEAM / WARPGROUPS_M * B_SHARE_BYTES;
    unsigned in_use = 0; /* the barrier of the stage that the products under way read */
#pragma unroll
    for (int block = 0; block < BLOCKS_M; block++) {
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++)
            sums[block][i] = 0;
        pin(sums[block]);
    }
#pragma unroll 1
    for (talus_index step = first; step < steps; step += SPLITS, ring.advance()) {
        await(ring.filled(), ring.parity);
        start_step<SLICES>(sums, ring.tile() + a, ring.tile() + b);
        await_products<1>();
        if (in_use && threadIdx.x % 32 == 0)
            arrive(in_use);
        in_use = ring.emptied();
    }
    if (TEAMS > 1 && followed)
        pass(TEAMS_TURN + 1 - warpgroup / TEAM, CONSUMERS * 128);
    await_products<0>();
    if (in_use && threadIdx.x % 32 == 0)
        arrive(in_use);
#pragma unroll
    for (int block = 0; block < BLOCKS_M; block++)
        pin(sums[block]);
}

#define TL_STORE_PART(number, buffer, sum)                                                                             \
    if constexpr (SUMS > 0)                                                                                            \
        finisher.store_part(buffer, sum, talus_group());

/* The tickets hold the two operands' maps. */
TALUS_KERNEL(product, (TALUS_IN(void, a), TALUS_IN(void, b), TALUS_OUT(real, parts), TALUS_IN(char, maps))) {
    if (threadIdx.x == 0) {
        for (Ring ring; ring.parity == 0; ring.advance()) {
            start_barrier(ring.filled(), 1);
            start_barrier(ring.emptied(), TEAM * 4);
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        acquire_map(maps);
        acquire_map(maps + 128);
    }
    __syncthreads();
    talus_follow_previous_launch();
    /* The shuffle tells the compiler that the number is the same throughout a warp. */
    const int warp = __shfl_sync(~0U, (int)threadIdx.x / 32, 0) - 4;
    if (warp < 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(LOADER_REGISTERS));
        if (threadIdx.x == 0)
            load_all(talus_group(), maps);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        Ring ring;
        Finisher finisher(warp);
        unsigned tiles = 0;
#pragma unroll 1
        for (talus_index number = talus_group(); number < UNITS; number += GROUPS) {
            const Unit unit(number);
#pragma unroll 1
            for (int turn = 0; turn < PHASES; turn++, tiles++) {
                const Phase phase(turn);
                if (tiles % TEAMS != warp / 4 / TEAM && TEAMS > 1) {
                    ring.skip(tl_quotient(phase.steps() + SPLITS - 1 - unit.split, SPLITS));
                    continue;
                }
                Accumulators sums;
                finisher.begin(unit, phase TALUS_SPLICED_ARGUMENTS);
                if (TEAMS > 1 && tiles > 0)
                    meet(TEAMS_TURN + warp / 4 / TEAM, CONSUMERS * 128);
                multiply(sums, ring, warp / 4, unit.split, phase.steps(), turn + 1 < PHASES || number + GROUPS < UNITS);
                finisher.finish(sums, parts + (size_t)unit.split * COUNT TALUS_SPLICED_ARGUMENTS);
            }
        }
        TALUS_SUMS(TL_STORE_PART)
    }
}
