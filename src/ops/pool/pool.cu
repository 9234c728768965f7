/* Pooling and its gradient on CUDA. */
#include "ops/cuda/walk.cuh"
#include "ops/pool/divisor.kernel.h"

TALUS_SIZES(tl_pool_params);

constexpr talus_index TAPS = p.geometry.window[0] * p.geometry.window[1] * p.geometry.window[2];
constexpr int UNROLLED = TAPS <= 9 ? 9 : 4;
typedef tl_packed<p.tap_type, V> Winners;
constexpr bool IN_PAIRS =
    __CUDA_ARCH__ >= 900 && TL_MAX && V == 8 && p.tap_type == TALUS_U8 && (p.type == TALUS_BF16 || p.type == TALUS_F16);

/* A place in the padding reads element 0 and ignores it, since a branch would keep the loads apart. */
TL_INLINE talus_index element_at(talus_index position, talus_index channel) {
    return position < 0 ? 0 : position * p.channels + channel;
}

TL_INLINE void pool(const void *x, talus_index output, talus_index channel, real (&results)[V], Winners &winners) {
    bool started = false;
#pragma unroll(IN_PAIRS ? 1 : UNROLLED)
    for (int tap = 0; tap < TAPS; tap++) {
        const talus_index position = tl_input_at(p.geometry, output, tap);
        real run[V];
        tl_read_run<p.type>(x, element_at(position, channel), run);
#pragma unroll
        for (int v = 0; v < V; v++) {
            if (!TL_MAX && position >= 0)
                results[v] += run[v];
            if (TL_MAX && position >= 0 && (!started || (results[v] == results[v] && !(run[v] <= results[v])))) {
                results[v] = run[v];
                winners.words.at[v] = tap;
            }
        }
        started |= position >= 0;
    }
#pragma unroll
    for (int v = 0; !TL_MAX && v < V; v++)
        results[v] /= tl_pool_divisor(p, output);
}

/* Raises both halves of `best`, which a NaN never leaves, and gives ones in each half that rose. */
TL_INLINE unsigned raise_pair(unsigned &best, unsigned pair) {
    unsigned rose = 0;
    if constexpr (IN_PAIRS && p.type == TALUS_BF16)
        asm("set.gt.u32.bf16x2 %0, %2, %1;\nmax.NaN.bf16x2 %1, %1, %2;" : "=&r"(rose), "+r"(best) : "r"(pair));
    else if constexpr (IN_PAIRS)
        asm("set.gt.u32.f16x2 %0, %2, %1;\nmax.NaN.f16x2 %1, %1, %2;" : "=&r"(rose), "+r"(best) : "r"(pair));
    return rose;
}

/* The maximum of 16-bit elements in a quarter of the instructions. False, with nothing given, if some channel's is NaN
 * or minus infinity, whose winners this does not find. */
template <typename Run>
TL_INLINE bool pool_pairs(const void *x, talus_index output, talus_index channel, real (&results)[V],
                          Winners &winners) {
    constexpr unsigned LOWEST = p.type == TALUS_BF16 ? 0xFF80FF80U : 0xFC00FC00U;
    Run best = {{{LOWEST, LOWEST, LOWEST, LOWEST}}};
    unsigned taps[4] = {}, found = ~0U;
#pragma unroll UNROLLED
    for (int tap = 0; tap < TAPS; tap++) {
        const talus_index position = tl_input_at(p.geometry, output, tap);
        Run run = {{{LOWEST, LOWEST, LOWEST, LOWEST}}};
        if (position >= 0)
            run.load(x, position * p.channels + channel);
#pragma unroll
        for (int pair = 0; pair < 4; pair++) {
            const unsigned rose = raise_pair(best.words.at[pair], run.words.at[pair]);
            taps[pair] = (taps[pair] & ~rose) | (tap * 0x10001U & rose);
        }
    }
#pragma unroll
    for (int pair = 0; pair < 4; pair++) {
        unsigned lowest = LOWEST;
        found &= raise_pair(lowest, best.words.at[pair]);
    }
    if (found != ~0U)
        return false;
#pragma unroll
    for (int v = 0; v < V; v++)
        results[v] = best[v];
    (uint2 &)winners.words = {__byte_perm(taps[0], taps[1], 0x6420), __byte_perm(taps[2], taps[3], 0x6420)};
    return true;
}

template <bool PAIRED>
TL_INLINE void pool_fastest(const void *x, talus_index output, talus_index channel, real (&results)[V],
                            Winners &winners) {
    if constexpr (PAIRED)
        if (pool_pairs<tl_packed<p.type, V>>(x, output, channel, results, winners))
            return;
    pool(x, output, channel, results, winners);
}

/* Only every stride-th tap of an axis can reach a given input. */
constexpr talus_index reaching(int axis) {
    return (p.geometry.window[axis] + p.geometry.stride[axis] - 1) / p.geometry.stride[axis];
}
constexpr talus_index REACHING[3] = {reaching(0), reaching(1), reaching(2)};

/* The output that reaches `input` by the `nth` of those taps, or -1 if there is none. */
TL_INLINE talus_index reaching_output(const tl_point &input, talus_index nth, talus_index &tap) {
    constexpr tl_geometry g = p.geometry;
    constexpr talus_index counts[3] = {REACHING[0], REACHING[1], REACHING[2]};
    const tl_point back = tl_point_of(nth, counts);
    talus_index output = input.item;
    bool inside = true;
    tap = 0;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const talus_index start = input.at[axis] + g.pad[axis], at = tl_quotient(start, g.stride[axis]) - back.at[axis];
        const talus_index reach = start - at * g.stride[axis];
        inside &= reach < g.window[axis] && (talus_unsigned)at < (talus_unsigned)g.output[axis];
        output = output * g.output[axis] + at;
        tap = tap * g.window[axis] + reach;
    }
    return inside ? output : -1;
}

/* Bytes are compared in place, four to a word. */
TL_INLINE bool has_won(const Winners &winners, int v, talus_index tap) {
    if constexpr (p.tap_type == TALUS_U8 && V % 4 == 0)
        return ((((const unsigned *)&winners.words)[v / 4] ^ (unsigned)tap * 0x1010101U) & 0xFFU << v % 4 * 8) == 0;
    return winners.words.at[v] == tap;
}

TL_INLINE void unpool(const void *dy, const void *taps, talus_index input, talus_index channel, real (&results)[V]) {
    constexpr tl_geometry g = p.geometry;
    const tl_point point = tl_point_of(input, g.input);
#pragma unroll UNROLLED
    for (int nth = 0; nth < REACHING[0] * REACHING[1] * REACHING[2]; nth++) {
        talus_index tap;
        const talus_index position = reaching_output(point, nth, tap);
        tl_packed<p.type, V> run;
        Winners winners;
        run.load(dy, element_at(position, channel));
        if (TL_MAX)
            winners.load(taps, element_at(position, channel));
        const real divisor = TL_MAX ? 1 : tl_pool_divisor(p, max(position, (talus_index)0));
#pragma unroll
        for (int v = 0; v < V; v++)
            if (position >= 0 && (!TL_MAX || has_won(winners, v, tap)))
                results[v] += run[v] / divisor;
    }
}

#if TL_MAX
TALUS_KERNEL(pool, (TALUS_IN(void, x), TALUS_OUT(void, taps))) {
#else
TALUS_KERNEL(pool, (TALUS_IN(void, x))) {
    void *const taps = nullptr;
#endif
    Winners winners[TURNS];
    const auto make = [&](talus_index position, talus_index channel, int turn, real(&results)[V]) {
        winners[turn] = {};
        if (GRADIENT)
            unpool(x, taps, position, channel, results);
        else
            pool_fastest<IN_PAIRS>(x, position, channel, results, winners[turn]);
    };
    const auto made = [&](talus_index i, int turn) {
        if (TL_MAX && !GRADIENT)
            *(Winners::Words *)((Winners::T *)taps + i) = winners[turn].words;
    };
    walk(talus_group(), make, made TALUS_SPLICED_ARGUMENTS);
}
