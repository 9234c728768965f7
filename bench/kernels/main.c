/* Times the kernel examples beside their peers, and the algorithms beside a copy.
 *     bench_kernels_openmp|bench_kernels_cuda [EXAMPLE|examples|algorithms]
 * On the CPU the examples also run on the first OpenCL device, if there is one; PoCL is meant. */
#include "peers.h"
#include "timing.h"

#include <string.h>
#include <time.h>

enum { ROUNDS = 9, MOST_CONTENDERS = 8, PIECE = 1 << 22 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_runs(const contender *one, int runs) {
    double start = now();
    for (int i = 0; i < runs; i++)
        one->run(one->state);
    check(talus_context_wait(one->context));
    return (now() - start) / runs;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(contender *contenders, int count) {
    const double round_seconds = strcmp(peer_device, "cpu") == 0 ? 0.02 : 0.004;
    double seconds[MOST_CONTENDERS][ROUNDS];
    int runs[MOST_CONTENDERS];
    for (int i = 0; i < count; i++) {
        time_runs(&contenders[i], 1);
        runs[i] = 1 + (int)(round_seconds / time_runs(&contenders[i], 1));
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++)
            seconds[i][round] = time_runs(&contenders[i], runs[i]);
    for (int i = 0; i < count; i++) {
        qsort(seconds[i], ROUNDS, sizeof(double), ascending);
        contenders[i].seconds = seconds[i][ROUNDS / 2];
    }
}

talus_context_info info_of(talus_context *context) {
    talus_context_info info = {sizeof info};
    check(talus_context_get_info(context, &info));
    return info;
}

/* A large buffer repeats its first piece. */
talus_buffer *random_buffer(talus_context *context, int32_t type, int64_t count, float low, float high, uint8_t mask) {
    static union {
        float numbers[PIECE];
        uint8_t bytes[4 * PIECE];
    } piece;
    uint32_t seed = 1 + (uint32_t)(1000 * high);
    int64_t first = count < PIECE ? count : PIECE;
    for (int64_t i = 0; type == TALUS_F32 && i < first; i++)
        piece.numbers[i] = low + (high - low) * next_random(&seed);
    for (int64_t i = 0; type != TALUS_F32 && i < 4 * first; i++)
        piece.bytes[i] = (uint8_t)(256 * next_random(&seed)) & mask;
    talus_buffer *buffer = NULL;
    check(talus_buffer_create(context, type, count, &buffer));
    check(talus_buffer_write(context, buffer, 0, first, &piece));
    for (int64_t at = first; at < count; at += first)
        check(talus_buffer_copy(context, buffer, at, buffer, 0, count - at < first ? count - at : first));
    return buffer;
}

int main(int count, char **words) {
    const char *only = count > 1 ? words[1] : NULL;
    talus_context *context = NULL, *opencl = NULL;
    check(talus_context_open(&(talus_context_options){sizeof(talus_context_options), peer_device}, &context));
    printf("%s, %lld processors\n", info_of(context).model, (long long)info_of(context).processors);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!only || strcmp(only, "algorithms") != 0) {
        if (strcmp(peer_device, "cpu") == 0 &&
            talus_context_open(&(talus_context_options){sizeof(talus_context_options), "opencl"}, &opencl) != TALUS_OK)
            printf("no OpenCL: %s\n", talus_error());
        time_examples(context, opencl, only && strcmp(only, "examples") != 0 ? only : NULL);
    }
    if (!only || strcmp(only, "algorithms") == 0)
        time_algorithms(context);
    talus_context_destroy(opencl);
    talus_context_destroy(context);
    return 0;
}
