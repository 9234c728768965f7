/* talus bench triad and talus bench launch: a = b + 0.4 c, on long arrays and on short ones. */
#include "bench.h"
#include "job.h"

#include <math.h>

#include <string.h>

extern const talus_kernel_file cli_bench_kernels;

enum { ROUNDS = 5, SHORT_COUNT = 100, WIDE_BYTES = 16 };

typedef struct triad {
    const char *name, *dtype;
    bool is_long;
    int64_t count, element_bytes, launches; /* launches in a round */
    talus_context *context;
    talus_context_info info;
    talus_program *program;
    const talus_kernel *kernel;
    talus_buffer *arrays[3];
} triad;

static talus_status find(const triad *job, const char *name, const talus_kernel **kernel) {
    char typed[32];
    snprintf(typed, sizeof typed, "%s_%s", name, job->dtype);
    return talus_program_find(job->program, typed, kernel);
}

/* The long arrays are far larger than any cache: 1 GiB each on a card that has the room. */
static talus_status prepare(const cli_args *args, triad *job) {
    CLI_TRY(cli_open_context(args, &job->context));
    CLI_TRY(talus_context_get_info(job->context, &job->info));
    if (job->element_bytes == 8 && !job->info.has_f64)
        return cli_fail(TALUS_NO_DEVICE, "%s has no f64 arithmetic; use f32, or --device cpu", job->info.device);
    int64_t bytes = job->info.cuda_stream ? 1 << 30 : 1 << 27;
    while (bytes > job->info.memory_bytes / 8 && bytes > 1 << 20)
        bytes /= 2;
    job->count = job->is_long ? bytes / job->element_bytes : SHORT_COUNT;
    job->launches = !job->is_long ? 5000 : job->info.cuda_stream ? 20 : 2;
    const talus_kernel *fill = NULL;
    CLI_TRY(talus_program_open(job->context, &cli_bench_kernels, &job->program));
    CLI_TRY(find(job, "fill", &fill));
    for (int i = 0; i < 3; i++) {
        CLI_TRY(talus_buffer_create(job->context, TALUS_RAW, job->count * job->element_bytes, &job->arrays[i]));
        CLI_TRY(TALUS_LAUNCH(job->context, fill, (job->count), talus_integer(i), talus_whole(job->arrays[i])));
    }
    return find(job, job->name, &job->kernel);
}

/* By the host's clock, to the end of the last. */
static talus_status time_launches(const triad *job, int64_t launches, double *seconds) {
    int64_t range = job->is_long ? job->count * job->element_bytes / WIDE_BYTES : job->count;
    double start = cli_seconds();
    for (int64_t i = 0; i < launches; i++)
        CLI_TRY(TALUS_LAUNCH(job->context, job->kernel, (range), talus_whole(job->arrays[0]),
                             talus_whole(job->arrays[1]), talus_whole(job->arrays[2])));
    CLI_TRY(talus_context_wait(job->context));
    *seconds = (cli_seconds() - start) / (double)launches;
    return TALUS_OK;
}

static talus_status check_sample(const triad *job) {
    for (int64_t sample = 0; sample < SHORT_COUNT; sample++) {
        int64_t at = sample * (job->count - 1) / (SHORT_COUNT - 1);
        double values[3];
        for (int i = 0; i < 3; i++) {
            float narrow = 0;
            void *to = job->element_bytes == 4 ? (void *)&narrow : &values[i];
            CLI_TRY(talus_buffer_read(job->context, job->arrays[i], at * job->element_bytes, job->element_bytes, to));
            values[i] = job->element_bytes == 4 ? narrow : values[i];
        }
        if (!(fabs(values[0] - (values[1] + 0.4 * values[2])) < 1e-6))
            return cli_fail(TALUS_DEVICE_FAILED, "%s gives a wrong element %lld; use another device, and report this",
                            job->info.device, (long long)at);
    }
    return TALUS_OK;
}

static talus_status measure(const cli_args *args, triad *job, json_t *result) {
    double start = cli_seconds(), seconds[ROUNDS];
    CLI_TRY(prepare(args, job));
    CLI_TRY(time_launches(job, 1, seconds));
    double setup_seconds = cli_seconds() - start;
    CLI_TRY(check_sample(job));
    for (int round = 0; round < ROUNDS; round++)
        CLI_TRY(time_launches(job, job->launches, &seconds[round]));
    double median = cli_median(seconds, ROUNDS), bytes = 3 * (double)(job->count * job->element_bytes);
    json_object_set_new(result, "device", json_string(job->info.device));
    json_object_set_new(result, "ms", cli_json_number(1e3 * median));
    json_object_set_new(result, "setup_s", cli_json_number(setup_seconds));
    json_object_set_new(result, "peak_gib", cli_json_number(bytes / (1 << 30)));
    json_object_set_new(result, "elements", json_integer(job->count));
    if (job->is_long) {
        json_object_set_new(result, "gb_per_s", cli_json_number(bytes / median / 1e9));
        cli_print(args, "%.4g GB/s on %s: %.4g ms for %lld elements of %s\n", bytes / median / 1e9, job->info.device,
                  1e3 * median, (long long)job->count, job->dtype);
    } else {
        cli_print(args, "%.3g microseconds for each launch of %d items on %s\n", 1e6 * median, SHORT_COUNT,
                  job->info.device);
    }
    return TALUS_OK;
}

talus_status cli_bench_triad(const cli_args *args, json_t *result) {
    triad job = {args->operands[0], cli_has(args, "--dtype") ? cli_text(args, "--dtype") : "f32",
                 .info = {sizeof job.info}};
    if (strcmp(job.dtype, "f32") != 0 && strcmp(job.dtype, "f64") != 0)
        return cli_fail(TALUS_BAD_INPUT, "bench %s takes --dtype f32 or f64, not \"%s\"", job.name, job.dtype);
    job.is_long = strcmp(job.name, "triad") == 0;
    job.element_bytes = strcmp(job.dtype, "f64") == 0 ? 8 : 4;
    talus_status status = measure(args, &job, result);
    talus_context_destroy(job.context);
    for (int i = 0; i < 3; i++)
        talus_buffer_destroy(job.arrays[i]);
    talus_program_destroy(job.program);
    return status;
}
