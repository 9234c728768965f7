/* Ranks: processes under MPI, or threads of one process, that can add up arrays together. All else is built on that.
 * Every rank makes the same calls in the same order. A NULL talus_ranks is a rank alone, and each call accepts it. */
#pragma once

#include "core/error.h"

#include <stdbool.h>
#include <talus/talus.h>

typedef struct tl_transport {
    const char *name;
    /* `sums` may be `terms`. Every rank receives the same bits. */
    talus_status (*sum)(talus_ranks *ranks, const void *terms, void *sums, int64_t count, talus_dtype dtype);
    /* Frees the others from waiting for this rank, and gives the first failure of any. NULL where mpirun does that. */
    talus_status (*abandon)(talus_ranks *ranks, talus_status status);
    void (*destroy)(talus_ranks *ranks);
} tl_transport;

/* A transport's own struct begins with this. */
struct talus_ranks {
    const tl_transport *transport;
    int rank, count;
    int place;          /* among the ranks of its machine */
    int sharers;        /* of its processors, itself included */
    bool is_one_thread; /* only the thread that joined may call */
    /* Once the ranks can no longer meet: why, or TALUS_OK if all finished well. */
    bool is_over, is_cut_off;
    talus_status ending;
    char last_words[TL_MESSAGE_SIZE];
    /* Ends a wait that is not in the transport, such as a GPU's. Another rank's thread may call it, once. */
    void (*interrupt)(void *context);
    void *interrupted;
};

/* Of f32 or f64. */
talus_status tl_ranks_sum(talus_ranks *ranks, const void *terms, void *sums, int64_t count, talus_dtype dtype);
/* Gives every rank the `bytes` of rank `from`; there are at most TL_MESSAGE_SIZE. */
talus_status tl_ranks_tell(talus_ranks *ranks, int from, void *bytes, size_t size);
/* `*all`, which the caller frees, receives each rank's `count` numbers in turn. */
talus_status tl_ranks_gather(talus_ranks *ranks, const double *own, int count, double **all);

/* Gives every rank the status and message of the first that failed, and in `*least`, unless that is NULL, the least of
 * their numbers. Each stretch of work together begins with this, so that a rank that gives up between two finds the
 * others here. */
talus_status tl_ranks_agree(talus_ranks *ranks, talus_status status, int64_t *least);
/* For a failure in the midst of such a stretch, where the others cannot be told. Gives the failure to report. */
talus_status tl_ranks_abandon(talus_ranks *ranks, talus_status status);
/* The failure that cut this rank off, or TALUS_OK. */
talus_status tl_ranks_check(const talus_ranks *ranks);

static inline bool tl_is_first_rank(const talus_ranks *ranks) {
    return !ranks || ranks->rank == 0;
}

/* mpi.c. NULL unless a launcher started this process. */
talus_status tl_ranks_join_mpi(talus_ranks **ranks);
/* threads.c. Fills `ranks` with a handle for each of `count` threads. Destroy them together, after the threads end. */
talus_status tl_ranks_of_threads(int count, talus_ranks **ranks);
