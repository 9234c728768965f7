/* Each example's own kernel, on large arrays that stay on the device. Its result is first held to the peer's. */
#include "peers.h"
#include "timing.h"

#include <math.h>
#include <string.h>

extern const talus_kernel_file saxpy_kernels, mandelbrot_kernels, life_kernels, nbody_kernels, black_scholes_kernels,
    convolution_kernels, matmul_kernels;

enum { MOST_ARRAYS = 5, MOST_VALUES = 5 };

typedef struct array {
    int32_t type;
    int64_t count;
    float low, high;
} array;

typedef struct job {
    const char *name;
    const talus_kernel_file *file;
    peer_fn *peer;
    int size;
    int64_t range[2];
    talus_argument values[MOST_VALUES];
    array arrays[MOST_ARRAYS]; /* the last is the result that is compared */

} job;

static bool describe(int index, bool on_gpu, job *found) {
    const int64_t n = on_gpu ? 1 << 27 : 1 << 24, options = n / 4, bodies = on_gpu ? 132 * 512 : 1 << 12;
    const int64_t side = on_gpu ? 8192 : 2048, board = 2 * side, matrix = side / 2;
    const talus_argument size = talus_integer(matrix);
    const array square = {TALUS_F32, matrix * matrix, -1, 1}, prices = {TALUS_F32, options, 50, 150};
    const job jobs[] = {
        {"saxpy",
         &saxpy_kernels,
         peer_saxpy,
         (int)n,
         {n, 1},
         {talus_number(SAXPY_FACTOR)},
         {{TALUS_F32, n, -1, 1}, {TALUS_F32, n, 1, 2}}},
        {"mandelbrot",
         &mandelbrot_kernels,
         peer_mandelbrot,
         (int)matrix,
         {matrix / 64, matrix},
         {size, talus_number(MANDELBROT_LEFT), talus_number(MANDELBROT_TOP),
          talus_number(MANDELBROT_SPAN / (float)matrix), talus_integer(MANDELBROT_LIMIT)},
         {{TALUS_I32, matrix * matrix}}},
        {"life",
         &life_kernels,
         peer_life,
         (int)board,
         {board, board},
         .arrays = {{TALUS_U8, 2 * (board + 2) * (board + 2)}}},
        {"nbody",
         &nbody_kernels,
         peer_nbody,
         (int)bodies,
         {bodies / 256, 1},
         {talus_integer(bodies), talus_number(NBODY_STEP), talus_number(NBODY_SOFTENING)},
         {{TALUS_F32, 4 * bodies, 0, 1}, {TALUS_F32, 4 * bodies}, {TALUS_F32, 4 * bodies, 0, 2}}},
        {"black_scholes",
         &black_scholes_kernels,
         peer_black_scholes,
         (int)options,
         {options, 1},
         {talus_number(OPTION_RATE), talus_number(OPTION_VOLATILITY)},
         {prices, {TALUS_F32, options, 60, 140}, {TALUS_F32, options, 0.25F, 5}, prices, prices}},
        {"convolution",
         &convolution_kernels,
         peer_convolution,
         (int)side,
         {side, side},
         .arrays = {{TALUS_F32, 25, -1, 1}, {TALUS_F32, (side + 4) * (side + 4), 0, 2}, {TALUS_F32, side * side}}},
        {"matmul",
         &matmul_kernels,
         peer_matmul,
         (int)matrix,
         {matrix / 32, matrix / 32},
         {size, size, size},
         {square, square, square}},
    };
    if (index < (int)(sizeof jobs / sizeof *jobs))
        *found = jobs[index];
    return index < (int)(sizeof jobs / sizeof *jobs);
}

typedef struct entry {
    const job *work;
    talus_context *context;
    talus_program *program;
    const talus_kernel *kernel;
    int argument_count, array_count;
    talus_argument arguments[MOST_VALUES + MOST_ARRAYS];
    talus_buffer *buffers[MOST_ARRAYS];
    peer_job for_peer;
} entry;

static int64_t bytes_of(const array *of) {
    return of->count * (of->type == TALUS_U8 ? 1 : 4);
}

static void enter(talus_context *context, const job *work, entry *made) {
    *made = (entry){work, context, .for_peer = {work->size, .stream = info_of(context).cuda_stream}};
    check(talus_program_open(context, work->file, &made->program));
    check(talus_program_find(made->program, work->name, &made->kernel));
    for (int i = 0; i < MOST_VALUES && work->values[i].kind; i++)
        made->arguments[made->argument_count++] = work->values[i];
    for (int i = 0; i < MOST_ARRAYS && work->arrays[i].count; i++) {
        talus_buffer_info info = {sizeof info};
        const array *wanted = &work->arrays[i];
        made->buffers[made->array_count++] =
            random_buffer(context, wanted->type, wanted->count, wanted->low, wanted->high, 1);
        made->arguments[made->argument_count++] = talus_whole(made->buffers[i]);
        check(talus_buffer_get_info(made->buffers[i], &info));
        made->for_peer.arrays[i] = info.address;
    }
}

static void leave(entry *done) {
    for (int i = 0; i < done->array_count; i++)
        talus_buffer_destroy(done->buffers[i]);
    talus_program_destroy(done->program);
}

static void run_talus(void *state) {
    const entry *it = state;
    check(talus_launch(it->context, it->kernel, it->work->range[1] > 1 ? 2 : 1, it->work->range, it->argument_count,
                       it->arguments));
}

static void run_peer(void *state) {
    const entry *it = state;
    it->work->peer(&it->for_peer);
}

/* Of a large result, only the end is compared. */
static void compare(const entry *ours, const entry *other) {
    enum { MOST_BYTES = 1 << 24 };
    static union {
        float numbers[MOST_BYTES / 4];
        uint8_t bytes[MOST_BYTES];
    } results[2];
    const array *result = &ours->work->arrays[ours->array_count - 1];
    int64_t bytes = bytes_of(result) < MOST_BYTES ? bytes_of(result) : MOST_BYTES;
    int64_t unit = bytes_of(result) / result->count;
    for (int i = 0; i < 2; i++) {
        const entry *it = i ? other : ours;
        check(talus_buffer_read(it->context, it->buffers[it->array_count - 1], (bytes_of(result) - bytes) / unit,
                                bytes / unit, &results[i]));
    }
    double squares = 0, errors = 0;
    for (int64_t i = 0; result->type == TALUS_F32 && i < bytes / 4; i++) {
        squares += pow(results[1].numbers[i], 2);
        errors += pow(results[0].numbers[i] - results[1].numbers[i], 2);
    }
    if (result->type == TALUS_F32 ? !(errors < 1e-10 * squares)
                                  : memcmp(&results[0], &results[1], (size_t)bytes) != 0) {
        fprintf(stderr, "%s: the results differ\n", ours->work->name);
        exit(1);
    }
}

static void time_example(talus_context *context, talus_context *opencl, const job *work) {
    entry entries[3];
    contender contenders[] = {
        {context, run_talus, &entries[0]}, {context, run_peer, &entries[1]}, {opencl, run_talus, &entries[2]}};
    int count = opencl ? 3 : 2;
    for (int i = 0; i < count; i++) {
        enter(contenders[i].context, work, &entries[i]);
        contenders[i].run(&entries[i]);
        if (i > 0)
            compare(&entries[0], &entries[i]);
    }
    contenders[1].state = &entries[0]; /* the very same memory */
    race(contenders, 2);
    printf("| %s | %d | %.4g | %.4g | %.2f |", work->name, work->size, 1e3 * contenders[0].seconds,
           1e3 * contenders[1].seconds, contenders[0].seconds / contenders[1].seconds);
    if (opencl) { /* by itself, as the others' threads spin for a while after their work */
        race(&contenders[2], 1);
        printf(" %.4g | %.2f |", 1e3 * contenders[2].seconds, contenders[0].seconds / contenders[2].seconds);
    }
    printf("\n");
    for (int i = 0; i < count; i++)
        leave(&entries[i]);
}

void time_examples(talus_context *context, talus_context *opencl, const char *only) {
    printf("\n| Example | Size | talus, ms | %s, ms | Ratio |%s\n|---|---|---|---|---|%s\n", peer_name,
           opencl ? " OpenCL, ms | Ratio |" : "", opencl ? "---|---|" : "");
    job work;
    for (int i = 0; describe(i, strcmp(peer_device, "cpu") != 0, &work); i++)
        if (!only || strcmp(only, work.name) == 0)
            time_example(context, opencl, &work);
}
