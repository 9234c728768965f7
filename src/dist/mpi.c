/* Ranks that are processes. MPI's two binary interfaces, Open MPI's and MPICH's, differ in their handles: addresses in
 * the one and ints in the other. Either fits an intptr_t, in a register or, little-endian and zeroed first, in memory.
 */
#include "core/csv/cells.h"
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/on_demand.h"
#include "core/os/clock.h"
#include "core/os/file.h"
#include "core/os/library.h"
#include "core/os/machine.h"
#include "dist/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef intptr_t handle;

#define CALLS(X)                                                                                                       \
    X(MPI_Initialized, int *)                                                                                          \
    X(MPI_Finalized, int *)                                                                                            \
    X(MPI_Init_thread, int *, char ***, int, int *)                                                                    \
    X(MPI_Query_thread, int *)                                                                                         \
    X(MPI_Finalize, void)                                                                                              \
    X(MPI_Comm_dup, handle, handle *)                                                                                  \
    X(MPI_Comm_free, handle *)                                                                                         \
    X(MPI_Comm_set_errhandler, handle, handle)                                                                         \
    X(MPI_Comm_rank, handle, int *)                                                                                    \
    X(MPI_Comm_size, handle, int *)                                                                                    \
    X(MPI_Iallreduce, const void *, void *, int, handle, handle, handle, handle *)                                     \
    X(MPI_Test, handle *, int *, handle)                                                                               \
    X(MPI_Error_string, int, char *, int *)

enum { WORLD, F32, F64, SUM, ERRORS_RETURN, HANDLE_COUNT };
enum { THREAD_SERIALIZED = 2, LONGEST_ERROR = 1024, MOST_AT_ONCE = 1 << 26 };

typedef struct mpi {
#define AS_MEMBER(name, ...) int (*name)(__VA_ARGS__);
    CALLS(AS_MEMBER)
    handle handles[HANDLE_COUNT], in_place, ignore_status;
} mpi;

typedef struct process {
    talus_ranks ranks;
    mpi api;
    handle communicator;
    bool has_started_mpi;
    double patience; /* seconds */
} process;

static bool bind_calls(void *library, mpi *api) {
    bool has_all = true;
#define BIND(name, ...) has_all &= tl_library_bind(library, #name, (void *)&api->name);
    CALLS(BIND)
    return has_all;
}

static bool bind_open_mpi(void *library, void *table) {
    static const char *const names[HANDLE_COUNT] = {"ompi_mpi_comm_world", "ompi_mpi_float", "ompi_mpi_double",
                                                    "ompi_mpi_op_sum", "ompi_mpi_errors_return"};
    mpi *api = table;
    *api = (mpi){.in_place = 1};
    for (int i = 0; i < HANDLE_COUNT; i++)
        if (!tl_library_bind(library, names[i], &api->handles[i]))
            return false;
    return bind_calls(library, api);
}

static bool bind_mpich(void *library, void *table) {
    mpi *api = table;
    if (bind_open_mpi(library, table))
        return false;
    *api = (mpi){
        .handles = {0x44000000, 0x4c00040a, 0x4c00080b, 0x58000003, 0x54000001}, .in_place = -1, .ignore_status = 1};
    return bind_calls(library, api);
}

static const struct launcher {
    const char *size_variable;
    tl_on_demand library;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE",
     {"TALUS_MPI_LIBRARY", (const char *const[]){"libmpi.so.40", "libmpi.so", NULL}, "lib/libmpi.so.40", bind_open_mpi,
      "install the libmpi that belongs to this mpirun (Debian: openmpi-bin)"}},
    {"PMI_SIZE",
     {"TALUS_MPI_LIBRARY", (const char *const[]){"libmpi.so.12", "libmpich.so.12", NULL}, "lib/libmpi.so.12",
      bind_mpich, "install the libmpi that belongs to this mpirun (Debian: mpich)"}},
};

static talus_status check(const process *self, int code) {
    char words[LONGEST_ERROR + 1] = "";
    int length = 0;
    if (code == 0)
        return TALUS_OK;
    (void)self->api.MPI_Error_string(code, words, &length);
    return tl_fail(TALUS_DEVICE_FAILED, "MPI failed (%s); if another rank has died, start the job again with --resume",
                   words);
}

/* MPI's own waits spin for ever, on a processor that a slower rank may need. */
static talus_status await(const process *self, handle *request) {
    const double eager_seconds = 2e-3, pause = 5e-5;
    for (double started = tl_seconds();;) {
        int is_done = 0;
        TL_TRY(check(self, self->api.MPI_Test(request, &is_done, self->api.ignore_status)));
        if (is_done)
            return TALUS_OK;
        double waited = tl_seconds() - started;
        if (waited > self->patience)
            return tl_fail(TALUS_DEVICE_FAILED,
                           "another rank has not answered for %g s; start the job again with --resume, or raise "
                           "TALUS_MPI_TIMEOUT",
                           self->patience);
        if (waited > eager_seconds)
            tl_sleep(pause);
    }
}

static talus_status sum(talus_ranks *ranks, const void *terms, void *sums, int64_t count, talus_dtype dtype) {
    const process *self = (process *)ranks;
    const mpi *api = &self->api;
    const void *in_place = NULL;
    memcpy((void *)&in_place, &api->in_place, sizeof in_place);
    for (int64_t first = 0; first < count; first += MOST_AT_ONCE) {
        size_t offset = (size_t)first * tl_dtype_size(dtype);
        handle request = 0;
        TL_TRY(check(self, api->MPI_Iallreduce(terms == sums ? in_place : (const char *)terms + offset,
                                               (char *)sums + offset, (int)tl_min(MOST_AT_ONCE, count - first),
                                               api->handles[dtype == TALUS_F64 ? F64 : F32], api->handles[SUM],
                                               self->communicator, &request)));
        TL_TRY(await(self, &request));
    }
    return TALUS_OK;
}

/* Ending MPI waits for every rank, so one that is cut off must not. */
static void destroy(talus_ranks *ranks) {
    process *self = (process *)ranks;
    int has_ended = 0;
    if (!ranks->is_cut_off && self->api.MPI_Finalized(&has_ended) == 0 && !has_ended) {
        (void)self->api.MPI_Comm_free(&self->communicator);
        if (self->has_started_mpi)
            (void)self->api.MPI_Finalize();
    }
    free(self);
}

static talus_status start(process *self, int expected) {
    const mpi *api = &self->api;
    int has_begun = 0, has_ended = 0, threading = 0;
    if (api->MPI_Finalized(&has_ended) != 0 || has_ended)
        return tl_fail(TALUS_BAD_INPUT, "MPI has ended in this process and cannot start again; keep one talus_ranks");
    TL_TRY(check(self, api->MPI_Initialized(&has_begun)));
    self->has_started_mpi = !has_begun;
    TL_TRY(check(self, has_begun ? api->MPI_Query_thread(&threading)
                                 : api->MPI_Init_thread(NULL, NULL, THREAD_SERIALIZED, &threading)));
    self->ranks.is_one_thread = threading < THREAD_SERIALIZED;
    TL_TRY(check(self, api->MPI_Comm_dup(api->handles[WORLD], &self->communicator)));
    TL_TRY(check(self, api->MPI_Comm_set_errhandler(self->communicator, api->handles[ERRORS_RETURN])));
    TL_TRY(check(self, api->MPI_Comm_rank(self->communicator, &self->ranks.rank)));
    TL_TRY(check(self, api->MPI_Comm_size(self->communicator, &self->ranks.count)));
    if (self->ranks.count != expected)
        return tl_fail(TALUS_BAD_INPUT,
                       "the launcher started %d ranks, but the MPI library sees %d; set TALUS_MPI_LIBRARY to the "
                       "launcher's own libmpi",
                       expected, self->ranks.count);
    return TALUS_OK;
}

static double hash(tl_label label) {
    return (double)crc32(0, (const unsigned char *)label.text, (unsigned)strlen(label.text));
}

static talus_status find_neighbours(talus_ranks *ranks) {
    double own[] = {hash(tl_boot_identity()), hash(tl_allowed_processors())}, *all = NULL;
    talus_status status = tl_ranks_gather(ranks, own, TL_LENGTH(own), &all);
    for (int rank = 0; rank < ranks->count && status == TALUS_OK; rank++) {
        const double *theirs = all + (size_t)rank * TL_LENGTH(own);
        ranks->place += theirs[0] == own[0] && rank < ranks->rank;
        ranks->sharers += theirs[0] == own[0] && theirs[1] == own[1];
    }
    free(all);
    return status;
}

static talus_status read_patience(double *seconds) {
    const double usual = 1800;
    const char *stated = tl_environment("TALUS_MPI_TIMEOUT");
    *seconds = stated ? tl_text_number(stated) : usual;
    return *seconds > 0 ? TALUS_OK
                        : tl_fail(TALUS_BAD_INPUT, "TALUS_MPI_TIMEOUT is \"%.40s\"; give seconds, above 0", stated);
}

static talus_status join(const struct launcher *launcher, int count, talus_ranks **ranks) {
    static const tl_transport transport = {"MPI", sum, .destroy = destroy};
    process joined = {.ranks.transport = &transport};
    talus_status status = tl_on_demand_open(&launcher->library, "MPI", &joined.api);
    if (status != TALUS_OK)
        return count == 1 ? TALUS_OK
                          : tl_fail(status, "%s (with TALUS_MPI=off each process trains alone)", talus_error());
    TL_TRY(read_patience(&joined.patience));
    TL_TRY(start(&joined, count));
    TL_TRY(find_neighbours(&joined.ranks));
    process *kept = malloc(sizeof *kept);
    if (!kept)
        return tl_out_of_memory();
    *kept = joined;
    *ranks = &kept->ranks;
    return TALUS_OK;
}

talus_status tl_ranks_join_mpi(talus_ranks **ranks) {
    const char *setting = tl_environment("TALUS_MPI");
    *ranks = NULL;
    if (setting)
        return strcmp(setting, "off") == 0
                   ? TALUS_OK
                   : tl_fail(TALUS_BAD_INPUT, "TALUS_MPI is \"%.40s\"; set it to off, or unset it", setting);
    for (int i = 0; i < TL_LENGTH(launchers); i++) {
        const char *size = tl_environment(launchers[i].size_variable);
        long count = size ? strtol(size, NULL, 10) : 0;
        /* Slurm sets PMI_SIZE for a plain job of one task too. */
        if (count > (i > 0) && count <= INT32_MAX)
            return join(&launchers[i], (int)count, ranks);
    }
    return TALUS_OK;
}
