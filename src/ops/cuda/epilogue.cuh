/* The node's epilogue on a run of V elements. Fetching is apart from finishing so that a kernel can start many loads,
 * or its main work, before it waits for any. */
#include "ops/cuda/vectors.kernel.h"

/* Loads are of two kinds by when they may start: before talus_follow_previous_launch, or only after. And they are of
 * two by where they read: the same place in each row of the result, or not. A fetch takes those that match in both. */
enum {
    TL_SETTLED = 1,
    TL_FRESH = 2,
    TL_BY_COLUMN = 4,
    TL_BY_ELEMENT = 8,
};

constexpr bool tl_is_chosen(int which, int kind, int pair) {
    return (which & pair) == 0 || (which & kind) != 0;
}

#define TL_PLACE(period) (ROW > 0 && ROW % period == 0 ? TL_BY_COLUMN : TL_BY_ELEMENT)
#define TL_HOLD(number, buffer, type, settled, run, period, offset)                                                    \
    tl_packed<run % V == 0 ? type : TALUS_REAL, V> held##number;
#define TL_FETCH(number, buffer, type, settled, run, period, offset)                                                   \
    if constexpr (!tl_is_chosen(WHICH, settled ? TL_SETTLED : TL_FRESH, TL_SETTLED | TL_FRESH) ||                      \
                  !tl_is_chosen(WHICH, TL_PLACE(period), TL_BY_COLUMN | TL_BY_ELEMENT)) {                              \
    } else if constexpr (run % V == 0) {                                                                               \
        const talus_index i = first;                                                                                   \
        held##number.load(buffer, offset);                                                                             \
    } else {                                                                                                           \
        TALUS_UNROLL for (int v = 0; v < V; v++) {                                                                     \
            const talus_index i = first + v;                                                                           \
            held##number.words.at[v] = talus_read(buffer, type, offset);                                               \
        }                                                                                                              \
    }
#define TL_PREFETCH(number, buffer, type, settled, run, period, offset)                                                \
    if constexpr (type != TALUS_BITS && run % V == 0 && TL_PLACE(period) == TL_BY_ELEMENT)                             \
        tl_prefetch<type, LENGTH>(buffer, offset);
#define TL_UNPACK(number, buffer, type, settled, run, period, offset)                                                  \
    from[number] = (TL_PLACE(period) == TL_BY_COLUMN ? columns : *this).held##number[v];
#define TL_STORE(number, buffer, type) tl_write_run<type>(buffer, first, stored[number]);
#define TL_ADD_TO_SUM(number, buffer, sum) sums[sum][v] += to[number];

/* ROW is the length of the result's rows, if the kernel keeps a thread to its columns and fetches by column apart. */
template <int V, talus_index ROW = 0>
struct Epilogue {
    typedef real Sums[TALUS_SUM_ROOM][V];
    TALUS_LOADS(TL_HOLD)

    template <int WHICH = 0>
    __device__ __forceinline__ void fetch(talus_index first TALUS_SPLICED_PARAMETERS) {
        TALUS_LOADS(TL_FETCH)
    }

    /* Has the second-level cache fetch LENGTH elements from `i` on. */
    template <int LENGTH>
    static __device__ __forceinline__ void prefetch(talus_index i TALUS_SPLICED_PARAMETERS){TALUS_LOADS(TL_PREFETCH)}

    __device__ __forceinline__ void finish(talus_index first, const real (&results)[V], const Epilogue &columns,
                                           Sums &sums TALUS_SPLICED_PARAMETERS) const {
        real stored[TALUS_STORE_ROOM][V];
#pragma unroll
        for (int v = 0; v < V; v++) {
            real from[TALUS_LOAD_ROOM], to[TALUS_STORE_ROOM];
            TALUS_LOADS(TL_UNPACK)
            /* Written so that the compiler sees that a run shares one block of random numbers. */
            talus_compute((first & -V) | v, results[v], from, to TALUS_SPLICED_ARGUMENTS);
#pragma unroll
            for (int j = 0; j < TALUS_STORE_ROOM - 1; j++)
                stored[j][v] = to[j];
            TALUS_SUMS(TL_ADD_TO_SUM)
        }
        TALUS_STORES(TL_STORE)
    }

    __device__ __forceinline__ void finish(talus_index first, const real (&results)[V] TALUS_SPLICED_PARAMETERS) const {
        Sums none;
        finish(first, results, *this, none TALUS_SPLICED_ARGUMENTS);
    }
};
