/* Predicts as a program that embeds talus would, and prints as JSON what that did to the process.
 *     embedder MODEL INPUT OUTPUT DEVICE THREADS */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <talus/talus.h>

enum { ROOM = 1 << 24 };

static atomic_long allocations;

/* Every library in the process, OpenMP's and C's own too, allocates through these. */
#define COUNTED(name, own, parameters, ...)                                                                            \
    void *own parameters;                                                                                              \
    TALUS_API void *name parameters {                                                                                  \
        allocations++;                                                                                                 \
        return own(__VA_ARGS__);                                                                                       \
    }
void *memalign(size_t alignment, size_t size);
COUNTED(malloc, __libc_malloc, (size_t size), size)
COUNTED(calloc, __libc_calloc, (size_t nmemb, size_t size), nmemb, size)
COUNTED(realloc, __libc_realloc, (void *ptr, size_t size), ptr, size)
COUNTED(memalign, __libc_memalign, (size_t alignment, size_t size), alignment, size)

TALUS_API void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

TALUS_API int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

static void check(talus_status status) {
    if (status == TALUS_OK)
        return;
    fprintf(stderr, "%s\n", talus_error());
    exit((int)status);
}

static void print_notice(const char *message, void *user) {
    (void)user;
    fprintf(stderr, "%s\n", message);
}

/* From an odd address, and from bytes that are then overwritten. */
static talus_model *load(const char *path, const talus_model_options *options) {
    static _Alignas(16) char bytes[ROOM];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes + 1, 1, ROOM - 1, file) : 0;
    if (file)
        fclose(file);
    talus_model *model = NULL;
    check(talus_model_load_memory(bytes + 1, size, options, &model));
    memset(bytes, 0xff, size + 1);
    return model;
}

static talus_predictor *open_with_zeros(const talus_model *model, const talus_array_info *like) {
    static double zeros[ROOM / sizeof(double)];
    talus_array *example = NULL;
    talus_predictor *predictor = NULL;
    check(talus_array_wrap(zeros, like->dtype, like->rank, like->shape, &example));
    check(talus_predictor_open(model, (const talus_array *[]){example}, 1, NULL, &predictor));
    talus_array_destroy(example);
    return predictor;
}

static int has_had_children(void) {
    struct rusage ended;
    getrusage(RUSAGE_CHILDREN, &ended);
    return ended.ru_maxrss > 0 || waitpid(-1, NULL, WNOHANG) != -1;
}

int main(int argc, char **argv) {
    static double results[ROOM / sizeof(double)];
    if (argc != 6)
        return EXIT_FAILURE;
    talus_model_options options = {sizeof options, argv[4], .tuning = TALUS_TUNE_ALWAYS,
                                   .threads = strtol(argv[5], NULL, 10), .on_notice = print_notice};
    talus_model *model = load(argv[1], &options);
    talus_array *input = NULL, *output = NULL;
    talus_array_info given = {sizeof given}, made = {sizeof made};
    check(talus_array_read(argv[2], &input));
    check(talus_array_get_info(input, &given));
    talus_predictor *predictor = open_with_zeros(model, &given);

    long opening = allocations;
    for (int run = 0; run < 3; run++)
        check(talus_predictor_run(predictor, &given.values, results, sizeof results));
    long running = allocations - opening;

    check(talus_predictor_get_output(predictor, &made));
    check(talus_array_wrap(results, made.dtype, made.rank, made.shape, &output));
    check(talus_array_write(output, argv[3]));
    printf("{\"opening\": %ld, \"running\": %ld, \"children\": %d}\n", opening, running, has_had_children());
    talus_array_destroy(input), talus_array_destroy(output);
    talus_predictor_close(predictor);
    talus_model_destroy(model);
    return 0;
}
