/* A pass on the CPU: on the calling thread if the kernel has proved too brief to repay a team, and otherwise on all. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "kernel/launch/launch.h"

#include <stdatomic.h>

enum { MOST_SHARES = 256, MOST_CHUNKS_PER_SHARE = 64, ITEMS_PER_VECTOR = 64 };

static const double worth_a_team = 6e-6, seconds_per_chunk = 20e-6, least_telling_seconds = 1e-6;

/* Each thread starts on its own share, which its cache may hold from the last launch, and then helps with the others.
 */
typedef struct cpu_pass {
    talus_entry_ *entry;
    talus_span_ whole;
    void *arguments[TL_MOST_ARGUMENTS];
    int share_count;
    int64_t share, chunk;
    _Atomic int64_t nanoseconds;
    struct {
        _Alignas(64) _Atomic int64_t next;
    } cursors[MOST_SHARES];
} cpu_pass;

static void prepare(const tl_bound *bound, int64_t pass, cpu_pass *work) {
    const talus_kernel *kernel = bound->kernel;
    work->entry = bound->range[0] <= INT32_MAX ? kernel->vector : kernel->plain;
    work->whole = (talus_span_){{bound->range[0], bound->range[1], bound->range[2]}, pass, 0, bound->points};
    for (int i = 0; i < kernel->signature.parameter_count; i++)
        work->arguments[i] = kernel->parameters[i].mark == TALUS_MARK_VAL
                                 ? (char *)bound->values + kernel->value_offsets[i]
                                 : tl_place_address(&bound->places[i]);
}

static void run_span(const cpu_pass *work, int64_t begin, int64_t end) {
    talus_span_ span = work->whole;
    span.begin = begin, span.end = end;
    work->entry(&span, work->arguments);
}

static void run_shares(const tl_team *team, void *state) {
    cpu_pass *work = state;
    const double start = tl_seconds();
    bool worked = false;
    for (int turn = 0; turn < work->share_count; turn++) {
        const int owner = (team->rank + turn) % work->share_count;
        const int64_t end = tl_min(work->whole.begin + (owner + 1) * work->share, work->whole.end);
        _Atomic int64_t *next = &work->cursors[owner].next;
        /* Taking a share's only chunk would just move its data to another core, unless its owner is not in the team. */
        if (turn > 0 && work->chunk >= work->share && owner < team->size)
            continue;
        while (atomic_load_explicit(next, memory_order_relaxed) < end) {
            const int64_t begin = atomic_fetch_add_explicit(next, work->chunk, memory_order_relaxed);
            if (begin < end)
                run_span(work, begin, tl_min(begin + work->chunk, end));
            worked = true;
        }
    }
    if (worked)
        atomic_fetch_add_explicit(&work->nanoseconds, (int64_t)(1e9 * (tl_seconds() - start)), memory_order_relaxed);
}

static double run_on_team(cpu_pass *work, int threads, int64_t grain, double expected) {
    const int64_t points = work->whole.end - work->whole.begin;
    grain = points >= grain * threads ? grain : 1;
    work->share_count = (int)tl_min(threads, MOST_SHARES);
    work->share = tl_round_up(tl_ceil_div(points, work->share_count), grain);
    const double chunks = expected > 0 ? expected / work->share_count / seconds_per_chunk : MOST_CHUNKS_PER_SHARE;
    const int64_t chunk_count = chunks < 1                       ? 1
                                : chunks < MOST_CHUNKS_PER_SHARE ? (int64_t)chunks
                                                                 : MOST_CHUNKS_PER_SHARE;
    work->chunk = tl_round_up(tl_ceil_div(work->share, chunk_count), grain);
    atomic_init(&work->nanoseconds, 0);
    for (int i = 0; i < work->share_count; i++)
        atomic_init(&work->cursors[i].next, work->whole.begin + i * work->share);
    tl_team_run(threads, run_shares, work);
    return 1e-9 * (double)work->nanoseconds;
}

/* Other arguments may have made the kernel far slower than it was, so a small part is timed first. */
static double run_alone_if_brief(cpu_pass *work, int threads, int64_t grain) {
    const int64_t points = work->whole.end,
                  part = tl_min(tl_round_up(tl_ceil_div(points, MOST_CHUNKS_PER_SHARE), grain), points);
    const double start = tl_seconds();
    run_span(work, 0, part);
    const double first = tl_seconds() - start, rest = first * (double)(points - part) / (double)part;
    work->whole.begin = part;
    if (first > least_telling_seconds && rest > 2 * worth_a_team)
        return first + run_on_team(work, threads, grain, rest);
    work->entry(&work->whole, work->arguments);
    return tl_seconds() - start;
}

void tl_run_on_cpu(const tl_bound *bound, int64_t pass, int threads) {
    cpu_pass work;
    prepare(bound, pass, &work);
    if (threads == 1 || bound->points == 1) {
        work.entry(&work.whole, work.arguments);
        return;
    }
    talus_kernel *kernel = (talus_kernel *)bound->kernel;
    const double expected =
        atomic_load_explicit(&kernel->seconds_per_point, memory_order_relaxed) * (double)bound->points;
    const int64_t grain = kernel->signature.group_size ? 1 : ITEMS_PER_VECTOR;
    const double seconds = expected > 0 && expected < worth_a_team ? run_alone_if_brief(&work, threads, grain)
                                                                   : run_on_team(&work, threads, grain, expected);
    atomic_store_explicit(&kernel->seconds_per_point, (float)((seconds + 1e-9) / (double)bound->points),
                          memory_order_relaxed);
}

void tl_run_share(const tl_bound *bound, const tl_team *team) {
    cpu_pass work;
    prepare(bound, 0, &work);
    const tl_range share = tl_team_share(team, bound->points);
    run_span(&work, share.begin, share.end);
}
