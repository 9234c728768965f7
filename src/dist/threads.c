/* Ranks that are threads. Each adds up its own slice of everyone's terms, in the order of the ranks. */
#include "core/numbers.h"
#include "core/os/thread.h"
#include "dist/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 1024 };

typedef struct member {
    talus_ranks ranks;
    struct group *group;
    const void *terms;
    void *sums;
} member;

typedef struct group {
    tl_mutex lock;
    tl_condition changed;
    int count, arrived, alive;
    int64_t round;
    talus_status failure;
    char message[TL_MESSAGE_SIZE];
    member members[];
} group;

static talus_status meet(group *all) {
    tl_mutex_lock(&all->lock);
    int64_t round = all->round;
    if (all->failure == TALUS_OK && ++all->arrived == all->count) {
        all->arrived = 0;
        all->round++;
        tl_condition_wake_all(&all->changed);
    }
    while (all->round == round && all->failure == TALUS_OK)
        tl_condition_wait(&all->changed, &all->lock);
    talus_status status = all->round == round ? tl_fail(all->failure, "%s", all->message) : TALUS_OK;
    tl_mutex_unlock(&all->lock);
    return status;
}

#define DEFINE_ADD_PIECE(name, type)                                                                                   \
    static void name(const group *all, int64_t first, int64_t count) {                                                 \
        type piece[PIECE] = {0};                                                                                       \
        for (int rank = 0; rank < all->count; rank++) {                                                                \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) piece[i] +=                                        \
                ((const type *)all->members[rank].terms)[first + i];                                                   \
        }                                                                                                              \
        for (int rank = 0; rank < all->count; rank++)                                                                  \
            memcpy((char *)all->members[rank].sums + first * sizeof *piece, piece, count * sizeof *piece);             \
    }
DEFINE_ADD_PIECE(add_floats, float)
DEFINE_ADD_PIECE(add_doubles, double)

static talus_status sum(talus_ranks *ranks, const void *terms, void *sums, int64_t count, talus_dtype dtype) {
    member *self = (member *)ranks;
    self->terms = terms;
    self->sums = sums;
    TL_TRY(meet(self->group));
    int64_t end = count * (ranks->rank + 1) / ranks->count;
    for (int64_t first = count * ranks->rank / ranks->count; first < end; first += PIECE)
        (dtype == TALUS_F64 ? add_doubles : add_floats)(self->group, first, tl_min(PIECE, end - first));
    return meet(self->group);
}

static talus_status abandon(talus_ranks *ranks, talus_status status) {
    group *all = ((member *)ranks)->group;
    tl_mutex_lock(&all->lock);
    if (all->failure == TALUS_OK) {
        all->failure = status;
        (void)snprintf(all->message, sizeof all->message, "%s", talus_error());
        for (const member *each = all->members; each < all->members + all->count; each++)
            if (each->ranks.interrupt)
                each->ranks.interrupt(each->ranks.interrupted);
        tl_condition_wake_all(&all->changed);
    }
    status = tl_fail(all->failure, "%s", all->message);
    tl_mutex_unlock(&all->lock);
    return status;
}

static void destroy(talus_ranks *ranks) {
    group *all = ((member *)ranks)->group;
    if (--all->alive == 0)
        free(all);
}

talus_status tl_ranks_of_threads(int count, talus_ranks **ranks) {
    static const tl_transport transport = {"the host's memory", sum, abandon, destroy};
    group *all = calloc(1, sizeof *all + (size_t)count * sizeof(member));
    if (!all)
        return tl_out_of_memory();
    all->lock = (tl_mutex)TL_MUTEX_INIT;
    all->changed = (tl_condition)TL_CONDITION_INIT;
    all->count = all->alive = count;
    for (int rank = 0; rank == 0 || rank < count; rank++) {
        all->members[rank] = (member){{&transport, rank, count, .place = rank, .sharers = count}, all};
        ranks[rank] = &all->members[rank].ranks;
    }
    return TALUS_OK;
}
