/* From a warp's sums to memory. Each 16 rows by 64 columns pass through the warp's tray, from which a lane takes four
 * runs of 8 columns, so that 8 lanes cover 128 adjacent bytes of a 16-bit result. */
#include "ops/cuda/epilogue.cuh"

constexpr int V = 8, BLOCKS_N = WIDTH / 64, SUMS = SPLITS == 1 ? TALUS_SUM_ROOM - 1 : 0;
constexpr talus_index ROW = OF_WEIGHTS ? TAPS * p.channels : p.groups * N;
typedef float Accumulators[BLOCKS_M][WIDTH / 2];
static_assert((TEAMS == 1 || WARPGROUPS_N == 1) && (!TURNED || WIDTH == 64), "the trays are laid out for these");

/* Where a row of the product starts in the result, or -1 if it has no place. */
TL_INLINE talus_index row_start(const Unit &unit, const Phase &phase, talus_index m) {
    constexpr tl_geometry g = p.geometry;
    bool inside = M % USED_M == 0 || m < M;
    if constexpr (STEP_TAPS > 1) {
        constexpr talus_index walked[3] = TL_WALKED;
        inside &= m - unit.m < USED_M && tl_remainder(m, walked[2]) < LINE;
        m -= tl_quotient(m, walked[2]) * (walked[2] - LINE);
    }
    if constexpr (PHASES > 1) {
        const tl_point point = walked_point(m);
        m = point.item;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const talus_index at = point.at[axis] * g.stride[axis] + phase.at[axis];
            inside &= g.input[axis] % g.stride[axis] == 0 || at < g.input[axis];
            m = m * g.input[axis] + at;
        }
    }
    return inside ? (OF_WEIGHTS ? unit.group * p.filters + m : m) * ROW : -1;
}

/* The same for a column. A weight gradient's are padded to whole blocks at each tap. */
TL_INLINE talus_index column_place(const Unit &unit, talus_index n) {
    const bool inside = N % TILE_N == 0 || n < N;
    if (!OF_WEIGHTS)
        return inside ? unit.group * N + n : -1;
    const talus_index box = tl_quotient(n, SLIDE * 64), channel = tl_remainder(box, CHUNKS) * 64 + tl_remainder(n, 64);
    const talus_index tap = tl_quotient(box, CHUNKS) * SLIDE + tl_remainder(tl_quotient(n, 64), SLIDE);
    return inside && (p.channels % 64 == 0 || channel < p.channels) ? tap * p.channels + channel : -1;
}

/* Runs are permuted within a row, and so are their halves, so that neither the writes nor the reads share a bank. */
TL_INLINE float *in_tray(int warp, int row, int run, int half) {
    return (float *)(hopper_shared + TRAYS + warp * TRAY_BYTES) + row * 64 + (run ^ (row >> TURNED & 3)) * 8 +
           (half ^ run >> 2) * 4;
}

/* Adds over the four lanes that have the same columns, each of which is left with two of the eight. */
TL_INLINE void add_across_rows(const real (&sums)[V], real (&totals)[2]) {
    const bool far = threadIdx.x & 16, near = threadIdx.x & 8;
    real half[4];
#pragma unroll
    for (int v = 0; v < 4; v++)
        half[v] = (far ? sums[v + 4] : sums[v]) + __shfl_xor_sync(~0U, far ? sums[v] : sums[v + 4], 16);
#pragma unroll
    for (int v = 0; v < 2; v++)
        totals[v] += (near ? half[v + 2] : half[v]) + __shfl_xor_sync(~0U, near ? half[v] : half[v + 2], 8);
}

/* A warp's part of one tile. A run's loads start as soon as the run that had its registers is done. */
struct Finisher {
    int warp, lane, top, side; /* the last two within a tile */
    talus_index rows[BLOCKS_M][4], columns[BLOCKS_N];
    Epilogue<V, ROW> fetched[4];
    real totals[SUMS + 1][BLOCKS_N][2] = {};

    __device__ __forceinline__ explicit Finisher(int warp_)
        : warp(warp_), lane(threadIdx.x % 32), top(warp / 4 % WARPGROUPS_M * BLOCKS_M * 64 + warp % 4 * 16),
          side(warp / 4 % TEAM / WARPGROUPS_M * WIDTH) {}

    /* A run with no place fetches another and ignores it, since a branch would keep the loads apart. */
    __device__ __forceinline__ void fetch(int piece, int turn TALUS_SPLICED_PARAMETERS) {
        const talus_index none = 0;
        if (SPLITS == 1 && piece < BLOCKS_M * BLOCKS_N)
            fetched[turn].fetch<TL_BY_ELEMENT>(max(rows[piece % BLOCKS_M][turn], none) +
                                               max(columns[piece / BLOCKS_M], none) TALUS_SPLICED_ARGUMENTS);
    }

    __device__ __forceinline__ void begin(const Unit &unit, const Phase &phase TALUS_SPLICED_PARAMETERS) {
#pragma unroll
        for (int j = 0; j < BLOCKS_N; j++)
            columns[j] = column_place(unit, unit.n + side + j * 64 + lane % 8 * V);
#pragma unroll
        for (int i = 0; i < BLOCKS_M * 4; i++)
            rows[i / 4][i % 4] = row_start(unit, phase, unit.m + top + i / 4 * 64 + i % 4 * 4 + lane / 8);
#pragma unroll
        for (int turn = 0; turn < 4; turn++)
            fetch(0, turn TALUS_SPLICED_ARGUMENTS);
#pragma unroll
        for (int piece = 1 + lane / 16; SPLITS == 1 && piece < BLOCKS_M * BLOCKS_N; piece += 2) {
            const talus_index row = row_start(unit, phase, unit.m + top + piece % BLOCKS_M * 64 + lane % 16);
            const talus_index column = column_place(unit, unit.n + side + piece / BLOCKS_M * 64);
            if (row >= 0 && column >= 0)
                Epilogue<V, ROW>::prefetch<64>(row + column TALUS_SPLICED_ARGUMENTS);
        }
    }

    __device__ __forceinline__ void fill_tray(const float *sums) const {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 16; i++)
            *(float2 *)(in_tray(warp, lane / 4 + i % 2 * 8, i / 2, lane / 2 % 2) + lane % 2 * 2) = {sums[2 * i],
                                                                                                    sums[2 * i + 1]};
        __syncwarp();
    }

    /* The warp has 16 columns of all its warpgroup's 64 rows. */
    __device__ __forceinline__ void fill_trays_turned(const float *sums) const {
        meet(OWN_WARPGROUP + warp / 4, 128);
#pragma unroll
        for (int i = 0; i < 32; i++)
            in_tray(warp / 4 * 4 + i / 8, i / 4 % 2 * 8 + lane % 4 * 2 + i % 2, warp % 4 * 2 + i / 2 % 2,
                    lane / 16)[lane / 4 % 4] = sums[i];
        meet(OWN_WARPGROUP + warp / 4, 128);
    }

    __device__ __forceinline__ void take_run(int turn, real (&run)[V]) const {
#pragma unroll
        for (int half = 0; half < 2; half++)
            tl_read_run<TALUS_F32>(in_tray(warp, turn * 4 + lane / 8, lane % 8, half), 0, (real(&)[4])run[half * 4]);
    }

    /* `part` is where this split's sums go, if there are several. */
    __device__ __forceinline__ void finish(const Accumulators &accumulators, real *part TALUS_SPLICED_PARAMETERS) {
#pragma unroll
        for (int j = 0; j < BLOCKS_N; j++) {
            Epilogue<V, ROW> by_column;
            typename Epilogue<V, ROW>::Sums sums = {};
            if (SPLITS == 1)
                by_column.fetch<TL_BY_COLUMN>(max(columns[j], (talus_index)0) TALUS_SPLICED_ARGUMENTS);
#pragma unroll
            for (int i = 0; i < BLOCKS_M * 4; i++) {
                const int block = i / 4, turn = i % 4;
                real run[V];
                if (turn == 0 && TURNED)
                    fill_trays_turned(accumulators[block]);
                else if (turn == 0)
                    fill_tray(accumulators[block] + j * 32);
                take_run(turn, run);
                if (const talus_index at = rows[block][turn] + columns[j];
                    EVEN || (rows[block][turn] | columns[j]) >= 0) {
                    if (SPLITS > 1)
                        tl_write_run<TALUS_F32>(part, at, run);
                    else
                        fetched[turn].finish(at, run, by_column, sums TALUS_SPLICED_ARGUMENTS);
                }
                fetch(j * BLOCKS_M + block + 1, turn TALUS_SPLICED_ARGUMENTS);
            }
#pragma unroll
            for (int sum = 0; sum < SUMS; sum++)
                add_across_rows(sums[sum], totals[sum][j]);
        }
    }

    /* The group's sums become one row of the parts, and it clears its share of the rows that no group has. */
    __device__ __forceinline__ void store_part(void *parts, int sum, talus_index group) const {
        const auto tray = [](int of_warp) { return (real *)(hopper_shared + TRAYS + of_warp * TRAY_BYTES); };
        meet(ALL_CONSUMERS, CONSUMERS * 128);
#pragma unroll
        for (int j = 0; j < BLOCKS_N; j++)
            tl_write_run<TALUS_F32>(tray(warp), j * 64 + lane % 8 * V + lane / 8 * 2, totals[sum][j]);
        meet(ALL_CONSUMERS, CONSUMERS * 128);
        const Unit unit(group);
        for (int n = warp * 32 + lane; n < TILE_N && unit.n + n < N; n += CONSUMERS * 128) {
            real total = 0;
#pragma unroll
            for (int other = 0; other < TEAMS * WARPGROUPS_M * 4; other++)
                total += tray(n / WIDTH * WARPGROUPS_M * 4 + other)[n % WIDTH];
            for (talus_index part = tl_quotient(group, STRIPS); part < PARTS; part += GROUPS / STRIPS, total = 0)
                ((real *)parts)[part * ROW + column_place(unit, unit.n + n)] = total;
        }
    }

    /* Whether every run of every tile has a place. */
    static constexpr bool EVEN =
        M % TILE_M == 0 && N % TILE_N == 0 && PHASES == 1 && STEP_TAPS == 1 && (!OF_WEIGHTS || p.channels % 64 == 0);
};
