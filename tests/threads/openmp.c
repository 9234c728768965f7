/* The calls of GNU OpenMP that talus makes, on plain threads, for the build with ThreadSanitizer. That cannot see the
 * real library's hand-overs, so it would call every one a race. With these it needs no suppression, and a parallel
 * region is ordered by its start and its end alone, as OpenMP promises. Any other construct fails to link. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void GOMP_parallel(void (*work)(void *), void *context, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_num_procs(void);
int omp_pause_resource_all(int kind);

typedef struct member {
    void (*work)(void *);
    void *context;
    int rank, size;
    pthread_t thread;
} member;

static _Thread_local const member *self;

static void *take_part(void *given) {
    const member *outer = self;
    self = given;
    self->work(self->context);
    self = outer;
    return NULL;
}

void GOMP_parallel(void (*work)(void *), void *context, unsigned threads, unsigned flags) {
    (void)flags;
    int size = self ? 1 : threads ? (int)threads : omp_get_num_procs();
    member *team = calloc((size_t)size, sizeof *team);
    if (!team)
        abort();
    team[0] = (member){work, context, 0, size};
    for (int rank = 1; rank < size; rank++) {
        team[rank] = (member){work, context, rank, size};
        if (pthread_create(&team[rank].thread, NULL, take_part, &team[rank]) != 0)
            abort();
    }
    take_part(&team[0]);
    for (int rank = 1; rank < size; rank++)
        pthread_join(team[rank].thread, NULL);
    free(team);
}

int omp_get_thread_num(void) {
    return self ? self->rank : 0;
}

int omp_get_num_threads(void) {
    return self ? self->size : 1;
}

int omp_get_num_procs(void) {
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int omp_pause_resource_all(int kind) {
    (void)kind;
    return 0;
}
