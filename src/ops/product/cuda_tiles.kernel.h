/* A product's operands in shared memory, and the two ways that a warp multiplies them. */
#pragma once

#include "ops/cuda/vectors.kernel.h"

/* Copies BYTES to shared memory, without waiting. If not `present`, it writes zeros and reads nothing. */
template <int BYTES>
TL_INLINE void tl_start_copy(void *to, const void *from, bool present) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = (unsigned)__cvta_generic_to_shared(to), size = present ? BYTES : 0;
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(size));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(BYTES), "r"(size));
#endif
}

TL_INLINE void tl_commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int PENDING>
TL_INLINE void tl_await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    __syncthreads();
}

/* What a row, or a column, adds to an element's offset and spatial coordinates. */
struct tl_part {
    talus_index offset, at[3];
};

/* OUTER rows or columns of the result, by DEPTH terms of the sum. It keeps the order that it has in memory, where runs
 * of RUN elements are adjacent along the depth (ALONG_DEPTH) or across it. Each row's 16-byte chunks are permuted so
 * that eight rows miss each other's banks; padding would do that too, but it slows the asynchronous copies. */
template <int TYPE_, int OUTER, int DEPTH, bool ALONG_DEPTH_, int RUN>
struct tl_tile {
    typedef typename tl_stored<TYPE_>::type T;
    static constexpr int TYPE = TYPE_;
    static constexpr bool ALONG_DEPTH = ALONG_DEPTH_;
    static constexpr int ROWS = ALONG_DEPTH ? OUTER : DEPTH, COLUMNS = ALONG_DEPTH ? DEPTH : OUTER;
    static constexpr int CHUNK = 16 / sizeof(T), PERIOD = tl_smaller(COLUMNS / CHUNK, 8), RUNS = ROWS * COLUMNS / RUN;
    static constexpr int TURNS = (RUNS + TALUS_GROUP_SIZE - 1) / TALUS_GROUP_SIZE;
    static constexpr bool ASYNCHRONOUS = __CUDA_ARCH__ >= 800 && RUN * sizeof(T) >= 4;
    alignas(128) T elements[ROWS * COLUMNS];

    static __device__ __forceinline__ unsigned place(unsigned row, unsigned column) {
        return row * COLUMNS + (column ^ row / (8 / PERIOD) % PERIOD * CHUNK);
    }

    __device__ __forceinline__ const T *at(int outer, int depth) const {
        return elements + (ALONG_DEPTH ? place(outer, depth) : place(depth, outer));
    }

    /* Loads from an operand (cuda_operands.cuh) of which `rows` and `columns` lie past the tile's corner.
     * A thread keeps to one column. Where a row's part is costly, the lanes that share a row each work out a different
     * one of their rows, and pass them round. */
    template <typename Operand>
    __device__ __forceinline__ void load(const void *tensor, talus_index group, talus_index top, talus_index side,
                                         talus_index rows, talus_index columns) {
        constexpr int PER_ROW = COLUMNS / RUN, ROW_STEP = TALUS_GROUP_SIZE / PER_ROW;
        constexpr int SHARERS = Operand::SHARES_ROWS && TURNS > 1 ? tl_smaller(PER_ROW, 32) : 1;
        const int column = threadIdx.x % PER_ROW * RUN, first_row = threadIdx.x / PER_ROW;
        if (RUNS < TALUS_GROUP_SIZE && threadIdx.x >= RUNS)
            return;
        const tl_part across = Operand::column(side + column, group);
        const talus_index rows_left = column < columns ? rows - first_row : 0;
        const auto target = [&](int turn) {
            return elements + place(first_row + turn * ROW_STEP % 8, column) + turn * ROW_STEP / 8 * 8 * COLUMNS;
        };
        tl_run<T, RUN> held[ASYNCHRONOUS ? 1 : TURNS];
        tl_part own;
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const auto passed = [&](talus_index number) {
                return SHARERS > 1 ? __shfl_sync(~0U, number, turn % SHARERS, SHARERS) : number;
            };
            if (turn % SHARERS == 0)
                own = Operand::row(top + first_row + (turn + (int)(threadIdx.x % SHARERS)) * ROW_STEP);
            bool present = turn * ROW_STEP < rows_left;
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                if (Operand::CHECKED_AXES >> axis & 1)
                    present &= Operand::holds(axis, passed(own.at[axis]) + across.at[axis]);
            const T *from = (const T *)tensor + across.offset + passed(own.offset);
            if constexpr (ASYNCHRONOUS)
                tl_start_copy<RUN * sizeof(T)>(target(turn), from, present);
            else
                held[turn] = present ? *(const tl_run<T, RUN> *)from : tl_run<T, RUN>{};
        }
#pragma unroll
        for (int turn = 0; !ASYNCHRONOUS && turn < TURNS; turn++)
            *(tl_run<T, RUN> *)target(turn) = held[turn];
    }
};

/* A warp's M by N part of the result, on tensor cores. Each `add` takes 16 terms of the sum. */
template <int M, int N, typename A, typename B>
struct tl_tensor_warp {
    float sums[M / 16][N / 8][4] = {};

    static constexpr bool TF32 = A::TYPE == TALUS_F32;
    static constexpr int TERMS = TF32 ? 4 : 8; /* in a row of a block, which is 16 bytes */

    /* Two blocks of 8 rows by two of terms. The left operand's second block is further out, the right's deeper. */
    template <bool LEFT, typename Tile>
    static __device__ __forceinline__ void fragment(const Tile &tile, int outer, int depth, unsigned (&r)[4]) {
        const auto at = [&](int block, int row, int term) {
            return tile.at(outer + (LEFT ? block % 2 : block / 2) * 8 + row,
                           depth + (LEFT ? block / 2 : block % 2) * TERMS + term);
        };
        const int lane = threadIdx.x % 32;
        if constexpr (Tile::ALONG_DEPTH)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                         : "r"((unsigned)__cvta_generic_to_shared(at(lane / 8, lane % 8, 0))));
        else if constexpr (!TF32)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                         : "r"((unsigned)__cvta_generic_to_shared(at(lane / 8, 0, lane % 8))));
#pragma unroll
        for (int block = 0; TF32 && block < 4; block++)
            asm("cvt.rna.tf32.f32 %0, %1;"
                : "=r"(r[block])
                : "f"(Tile::ALONG_DEPTH ? __uint_as_float(r[block]) : (float)*at(block, lane / 4, lane % 4)));
    }

    static __device__ __forceinline__ void multiply(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
        if constexpr (TF32)
            asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
        else if constexpr (A::TYPE == TALUS_F16)
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
        else
            asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
    }

    __device__ __forceinline__ void add(const A &a, const B &b, int m, int n, int k) {
        add_once(a, b, m, n, k);
        if constexpr (TF32)
            add_once(a, b, m, n, k + 8);
    }

    __device__ __forceinline__ void add_once(const A &a, const B &b, int m, int n, int k) {
        unsigned left[M / 16][4], right[N / 16][4];
#pragma unroll
        for (int i = 0; i < M / 16; i++)
            fragment<true>(a, m + i * 16, k, left[i]);
#pragma unroll
        for (int j = 0; j < N / 16; j++)
            fragment<false>(b, n + j * 16, k, right[j]);
#pragma unroll
        for (int i = 0; i < M / 16; i++)
#pragma unroll
            for (int j = 0; j < N / 8; j++)
                multiply(sums[i][j], left[i], right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]);
    }

    __device__ __forceinline__ void store(real *corner, int pitch) const {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < M / 8; i++)
#pragma unroll
            for (int j = 0; j < N / 8; j++)
                *(tl_run<real, 2> *)(corner + (i * 8 + lane / 4) * pitch + j * 8 +
                                     lane % 4 * 2) = {{sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]}};
    }
};

/* The same by ordinary multiply-adds, for f32, f64, and cards without bf16. The lanes form 8 rows of 4. */
template <int M, int N, typename A, typename B>
struct tl_plain_warp {
    static constexpr int ROWS = M / 8, COLUMNS = N / 4, STEP = 16 / sizeof(real);
    real sums[ROWS][COLUMNS] = {};

    /* A lane's `j`th row or column: interleaved or adjacent, whichever lets it read whole runs. */
    template <typename Tile, int COUNT, int LANES>
    static __device__ __forceinline__ int place(int lane, int j) {
        constexpr int RUN = Tile::ALONG_DEPTH ? 1 : tl_smaller(COUNT, STEP);
        return (j / RUN * LANES + lane) * RUN + j % RUN;
    }

    template <int LANES, typename Tile, int COUNT>
    static __device__ __forceinline__ void gather(const Tile &tile, int lane, int outer, int depth,
                                                  real (&values)[STEP][COUNT]) {
        constexpr int RUN = Tile::ALONG_DEPTH ? STEP : tl_smaller(COUNT, STEP);
#pragma unroll
        for (int first = 0; first < STEP * COUNT; first += RUN) {
            const int j = Tile::ALONG_DEPTH ? first / STEP : first % COUNT, k = Tile::ALONG_DEPTH ? 0 : first / COUNT;
            real run[RUN];
            tl_read_run<Tile::TYPE>(tile.at(outer + place<Tile, COUNT, LANES>(lane, j), depth + k), 0, run);
#pragma unroll
            for (int v = 0; v < RUN; v++)
                (Tile::ALONG_DEPTH ? values[v][j] : values[k][j + v]) = run[v];
        }
    }

    __device__ __forceinline__ void add(const A &a, const B &b, int m, int n, int k) {
        const int lane = threadIdx.x % 32;
#pragma unroll(ROWS *COLUMNS <= 16 ? 4 : 1)
        for (int depth = k; depth < k + 16; depth += STEP) {
            real left[STEP][ROWS], right[STEP][COLUMNS];
            gather<8>(a, lane / 4, m, depth, left);
            gather<4>(b, lane % 4, n, depth, right);
#pragma unroll
            for (int term = 0; term < STEP * ROWS * COLUMNS; term++) {
                const int s = term / (ROWS * COLUMNS), i = term / COLUMNS % ROWS, j = term % COLUMNS;
                sums[i][j] += left[s][i] * right[s][j];
            }
        }
    }

    __device__ __forceinline__ void store(real *corner, int pitch) const {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                corner[place<A, ROWS, 8>(lane / 4, i) * pitch + place<B, COLUMNS, 4>(lane % 4, j)] = sums[i][j];
    }
};
