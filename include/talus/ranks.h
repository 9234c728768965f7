/* Training one model in several processes, which mpirun has started. docs/distributed.md is the guide.
 * Each process joins, gives the handle to its model as talus_model_options.ranks, and makes the same training calls
 * with the same data and options. Every rank ends with the same weights and figures; rank 0 alone writes files.
 * One thread at a time may use the handle. Several devices of one process need none of this: see `device`. */
#ifndef TALUS_RANKS_H
#define TALUS_RANKS_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_ranks_info {
    size_t size;
    int64_t rank, count;
    int64_t is_cut_off; /* 1 if the other ranks can no longer be told why this one failed */
} talus_ranks_info;

/* Opens the MPI library, and starts MPI unless the program has. Without mpirun it opens nothing and gives NULL, which
 * stands for rank 0 of 1 everywhere. */
TALUS_API talus_status talus_ranks_join(talus_ranks **ranks);
TALUS_API talus_status talus_ranks_get_info(const talus_ranks *ranks, talus_ranks_info *info);
/* Tells the others how this rank's work ended, and waits for them. Gives the status and message of the first rank that
 * failed. `message` may be NULL for talus_error(). Ranks that are still training fail with the same. */
TALUS_API talus_status talus_ranks_finish(talus_ranks *ranks, talus_status status, const char *message);
/* Call it once the models that use the handle are destroyed. It ends MPI if talus_ranks_join started it, which a
 * process can do only once. A rank that is cut off should then exit with a failure, so that mpirun ends the job. */
TALUS_API void talus_ranks_destroy(talus_ranks *ranks);

#ifdef __cplusplus
}
#endif
#endif
