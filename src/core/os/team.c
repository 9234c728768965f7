#include "core/os/team.h"

#include "core/os/machine.h"

#include "core/os/clock.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* GNU OpenMP keeps idle workers for each thread that has led a team. A forked child inherits the record of them but not
 * the workers, and would wait for them for ever. Only the forking thread exists in the child, so it is enough to
 * dismiss that thread's; the next team hires new ones. */
static void dismiss_workers(void) {
    (void)omp_pause_resource_all(omp_pause_soft);
}

/* At load time, not at the first team: the host may have led one of its own with the same OpenMP library. */
__attribute__((constructor)) static void prepare_for_forks(void) {
    (void)pthread_atfork(dismiss_workers, NULL, NULL);
}

/* GNU OpenMP's own barrier spins for milliseconds. When another program holds the core that a teammate needs, every
 * barrier then costs a time slice, and a step takes ten times as long. This one spins briefly, and then sleeps. */
struct tl_barrier {
    _Alignas(128) atomic_int arrived;
    _Alignas(128) atomic_uint round;
    atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t released;
};

/* Longer than most waits in a balanced step, and than waking a thread takes. */
static const double spin_seconds = 250e-6;

void tl_team_run(int threads, void (*work)(const tl_team *team, void *context), void *context) {
    if (threads <= 1) {
        work(&(tl_team){0, 1, NULL}, context);
        return;
    }
    struct tl_barrier barrier = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};
#pragma omp parallel num_threads(threads)
    work(&(tl_team){omp_get_thread_num(), omp_get_num_threads(), &barrier}, context);
    (void)pthread_cond_destroy(&barrier.released);
    (void)pthread_mutex_destroy(&barrier.lock);
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool ends_soon(struct tl_barrier *barrier, unsigned round) {
    for (double deadline = tl_seconds() + spin_seconds; tl_seconds() < deadline;) {
        for (int i = 0; i < 32; i++) {
            if (atomic_load(&barrier->round) != round)
                return true;
            relax();
        }
    }
    return false;
}

/* A sleeper counts itself and then looks at the round; the last to arrive moves the round and then looks at the count.
 * So at least one of them sees the other. */
void tl_team_barrier(const tl_team *team) {
    if (team->size == 1)
        return;
    struct tl_barrier *barrier = team->barrier;
    unsigned round = atomic_load(&barrier->round);
    if (atomic_fetch_add(&barrier->arrived, 1) == team->size - 1) {
        atomic_store(&barrier->arrived, 0);
        atomic_store(&barrier->round, round + 1);
        if (atomic_load(&barrier->sleepers) > 0) {
            (void)pthread_mutex_lock(&barrier->lock);
            (void)pthread_cond_broadcast(&barrier->released);
            (void)pthread_mutex_unlock(&barrier->lock);
        }
    } else if (!ends_soon(barrier, round)) {
        (void)pthread_mutex_lock(&barrier->lock);
        atomic_fetch_add(&barrier->sleepers, 1);
        while (atomic_load(&barrier->round) == round)
            (void)pthread_cond_wait(&barrier->released, &barrier->lock);
        atomic_fetch_sub(&barrier->sleepers, 1);
        (void)pthread_mutex_unlock(&barrier->lock);
    }
}

typedef struct sharing {
    int64_t count;
    void (*work)(tl_range part, void *context);
    void *context;
} sharing;

static void do_share(const tl_team *team, void *context) {
    const sharing *job = context;
    job->work(tl_team_share(team, job->count), job->context);
}

void tl_share_out(int64_t count, int64_t size, void (*work)(tl_range part, void *context), void *context) {
    const int64_t worth_a_team = 1 << 19;
    if (count * size < worth_a_team)
        work((tl_range){0, count}, context);
    else
        tl_team_run(tl_usable_processors(), do_share, &(sharing){count, work, context});
}
