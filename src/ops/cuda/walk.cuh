/* The loop of a kernel that makes each run of V elements apart, for any epilogue; walk.c chooses its numbers.
 *
 * The result is HEIGHT rows of COLUMNS. A group's threads form rows of LANES runs, and each keeps to its columns, so
 * that it loads a bias once and holds its own sums. It starts the loads of TURNS runs before it stores any. BANDS
 * groups work on the same columns, taking turns down the rows. */
#include "ops/cuda/epilogue.cuh"
#include "ops/window.kernel.h"

constexpr int WALK_ROWS = TALUS_GROUP_SIZE / LANES, WALK_WIDTH = LANES * V;
constexpr talus_index WALK_TILES = (COLUMNS + WALK_WIDTH - 1) / WALK_WIDTH, BAND = WALK_ROWS * TURNS;
constexpr talus_index WALK_STEPS = (HEIGHT + BAND - 1) / BAND;

TL_INLINE void store_part(void *parts, talus_index band, talus_index side, const real (&sums)[V]) {
    real *rows = (real *)tl_shared;
    __syncthreads();
    tl_write_run<TALUS_REAL>(rows, threadIdx.x * V, sums);
    __syncthreads();
    for (int column = threadIdx.x; column < WALK_WIDTH && side + column < COLUMNS; column += TALUS_GROUP_SIZE) {
        real total = 0;
        /* NVRTC 13.0 crashes on some counts if this is partly unrolled. */
        for (int row = 0; row < WALK_ROWS; row++)
            total += rows[row * WALK_WIDTH + column];
        ((real *)parts)[band * COLUMNS + side + column] = total;
    }
}

#define TL_STORE_PART(number, buffer, sum) store_part(buffer, band, side, sums[sum]);

/* `make(row, column, turn, results)` gives a run's results, and `made(i, turn)` stores any output of the operation's
 * own. */
template <typename Make, typename Made>
TL_INLINE void walk(talus_index group, Make make, Made made TALUS_SPLICED_PARAMETERS) {
    const talus_index band = tl_quotient(group, WALK_TILES), side = tl_remainder(group, WALK_TILES) * WALK_WIDTH;
    const talus_index column = side + threadIdx.x % LANES * V;
    Epilogue<V, COLUMNS> columns, epilogues[TURNS];
    typename Epilogue<V, COLUMNS>::Sums sums = {};
    if (threadIdx.x < WALK_ROWS * LANES && (COLUMNS % WALK_WIDTH == 0 || column < COLUMNS)) {
        columns.fetch<TL_BY_COLUMN>(column TALUS_SPLICED_ARGUMENTS);
#pragma unroll 1
        for (talus_index step = band; step < WALK_STEPS; step += BANDS) {
            const talus_index top = (BACKWARDS ? WALK_STEPS - 1 - step : step) * BAND + threadIdx.x / LANES;
            real results[TURNS][V] = {};
#pragma unroll
            for (int turn = 0; turn < TURNS; turn++) {
                /* Past the end a thread loads the last row again, since a branch would keep the loads apart. */
                const talus_index row = min(top + turn * WALK_ROWS, HEIGHT - 1);
                epilogues[turn].fetch<TL_BY_ELEMENT>(row * COLUMNS + column TALUS_SPLICED_ARGUMENTS);
                make(row, column, turn, results[turn]);
            }
#pragma unroll
            for (int turn = 0; turn < TURNS; turn++)
                if (const talus_index row = top + turn * WALK_ROWS; HEIGHT % BAND == 0 || row < HEIGHT) {
                    made(row * COLUMNS + column, turn);
                    epilogues[turn].finish(row * COLUMNS + column, results[turn], columns,
                                           sums TALUS_SPLICED_ARGUMENTS);
                }
            if (BANDS == WALK_STEPS)
                break;
        }
    }
    TALUS_SUMS(TL_STORE_PART)
}

template <typename Make>
TL_INLINE void walk(talus_index group, Make make TALUS_SPLICED_PARAMETERS) {
    walk(group, make, [](talus_index, int) {} TALUS_SPLICED_ARGUMENTS);
}
