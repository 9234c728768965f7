/* The body of a kernel in which each run of V elements is made apart from all others; see tl_specialise_runs. A thread
 * makes TURNS runs, and starts all their loads before it stores any. */
#include "ops/cuda/epilogue.cuh"

/* `make` takes a run's first index and its zeroed results. */
template <typename Make>
TL_INLINE void emit_runs(talus_index group, Make make TALUS_SPLICED_PARAMETERS) {
    Epilogue<V> epilogues[TURNS];
    real results[TURNS][V] = {};
    const talus_index first = (group * TURNS * TALUS_GROUP_SIZE + threadIdx.x) * V;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const talus_index i = min(first + turn * TALUS_GROUP_SIZE * V, COUNT - V);
        epilogues[turn].fetch(i TALUS_SPLICED_ARGUMENTS);
        make(i, results[turn]);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const talus_index i = first + turn * TALUS_GROUP_SIZE * V;
        if (i < COUNT)
            epilogues[turn].finish(i, results[turn] TALUS_SPLICED_ARGUMENTS);
    }
}
