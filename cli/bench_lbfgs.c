/* talus bench lbfgs: 30 iterations on N / 2 Rosenbrock problems, each from its own start, with x on the device. */
#include "bench.h"
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const talus_kernel_file cli_lbfgs_kernels;

enum { ITERATIONS = 30, HISTORY = 8, ROUNDS = 3 };
enum { START, LOWER, UPPER, X, ARRAY_COUNT };

typedef struct bench {
    int64_t n;
    talus_dtype dtype;
    bool is_bounded;
    talus_context *context;
    talus_context_info info;
    talus_program *program;
    const talus_kernel *kernel;
    talus_buffer *buffers[ARRAY_COUNT]; /* unless the device has no addresses */
    void *host[ARRAY_COUNT], *arrays[ARRAY_COUNT];
    talus_minimizer *minimizer;
    talus_status status; /* of the objective */
    double iteration_seconds[ROUNDS * ITERATIONS], last_seconds;
    int timed;
} bench;

static int objective(talus_evaluation *at, void *user) {
    bench *job = user;
    job->status = TALUS_LAUNCH(at->context, job->kernel, (at->n / 2), talus_whole(at->x_buffer),
                               talus_whole(at->gradient_buffer), talus_whole(at->terms_buffer));
    return job->status != TALUS_OK;
}

static int note_time(const talus_iterate *iterate, void *user) {
    bench *job = user;
    if (iterate->iteration > 0)
        job->iteration_seconds[job->timed++] = iterate->seconds - job->last_seconds;
    job->last_seconds = iterate->seconds;
    return cli_interrupted();
}

static size_t bytes_of(const bench *job) {
    return (size_t)job->n * (job->dtype == TALUS_F64 ? sizeof(double) : sizeof(float));
}

/* Half of the variables start on the upper bound and leave it, and the others have their minimum beyond it. */
static talus_status make_array(bench *job, int which) {
    void *values = job->arrays[which] = job->host[which] = malloc(bytes_of(job));
    if (!values)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory for %lld variables; give fewer", (long long)job->n);
    for (int64_t i = 0; i < job->n; i++) {
        double value = which == START ? (i % 2 ? 1 : -1.2) + 0.1 * sin((double)i) : which == LOWER ? -2 : 0.8;
        if (job->dtype == TALUS_F64)
            ((double *)values)[i] = value;
        else
            ((float *)values)[i] = (float)value;
    }
    if (!job->info.cuda_stream)
        return TALUS_OK;
    talus_buffer_info info = {sizeof info};
    CLI_TRY(talus_buffer_create(job->context, job->dtype, job->n, &job->buffers[which]));
    CLI_TRY(talus_buffer_get_info(job->buffers[which], &info));
    job->arrays[which] = info.address;
    return talus_buffer_write(job->context, job->buffers[which], 0, job->n, values);
}

static talus_status prepare(const cli_args *args, bench *job) {
    CLI_TRY(cli_open_context(args, &job->context));
    CLI_TRY(talus_context_get_info(job->context, &job->info));
    if ((double)bytes_of(job) * 2 * HISTORY > (double)job->info.memory_bytes)
        return cli_fail(TALUS_OUT_OF_MEMORY, "%s has too little memory for %lld variables; give fewer",
                        job->info.device, (long long)job->n);
    for (int which = 0; which < ARRAY_COUNT; which++)
        if (job->is_bounded || which == START || which == X)
            CLI_TRY(make_array(job, which));
    talus_minimize_options options = {.size = sizeof options,
                                      .context = job->context,
                                      .objective_on_device = 1,
                                      .arrays_on_device = job->info.cuda_stream != NULL,
                                      .term_count = job->n / 2,
                                      .history = cli_has(args, "--history") ? cli_integer(args, "--history") : HISTORY,
                                      .lower = job->arrays[LOWER],
                                      .upper = job->arrays[UPPER],
                                      .gradient_tolerance = -1,
                                      .max_iterations = ITERATIONS,
                                      .on_iteration = note_time,
                                      .user = job};
    CLI_TRY(talus_minimizer_open(job->n, job->dtype, &options, &job->minimizer));
    CLI_TRY(talus_program_open(job->context, &cli_lbfgs_kernels, &job->program));
    return talus_program_find(job->program, job->dtype == TALUS_F64 ? "f64" : "f32", &job->kernel);
}

static talus_status solve(bench *job, talus_minimize_result *found) {
    if (job->buffers[X])
        CLI_TRY(talus_buffer_copy(job->context, job->buffers[X], 0, job->buffers[START], 0, job->n));
    else
        memcpy(job->host[X], job->host[START], bytes_of(job));
    talus_status status = talus_minimizer_run(job->minimizer, objective, job->arrays[X], found);
    CLI_TRY(job->status);
    bool has_run =
        found->status == TALUS_MINIMIZE_ITERATION_LIMIT || found->status == TALUS_MINIMIZE_LIMITED_BY_PRECISION;
    return has_run ? TALUS_OK : status;
}

static talus_status measure(const cli_args *args, bench *job, json_t *result) {
    double start = cli_seconds();
    talus_minimize_result found = {sizeof found}, fastest = {.seconds = INFINITY};
    CLI_TRY(prepare(args, job));
    double setup_seconds = cli_seconds() - start;
    CLI_TRY(solve(job, &found));
    job->timed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        CLI_TRY(solve(job, &found));
        fastest = found.seconds < fastest.seconds ? found : fastest;
    }
    double ms = 1e3 * cli_median(job->iteration_seconds, job->timed);
    double mean_ms = 1e3 * fastest.seconds / (double)fastest.iterations;
    json_object_set_new(result, "device", json_string(job->info.device));
    json_object_set_new(result, "ms", cli_json_number(ms));
    json_object_set_new(result, "mean_ms", cli_json_number(mean_ms));
    json_object_set_new(result, "setup_s", cli_json_number(setup_seconds));
    json_object_set_new(result, "peak_gib", cli_json_number((double)fastest.device_bytes / (1 << 30)));
    json_object_set_new(result, "iterations", json_integer(fastest.iterations));
    json_object_set_new(result, "evaluations", json_integer(fastest.evaluations));
    json_object_set_new(result, "f", cli_json_number(fastest.f));
    cli_print(args, "%.4g ms for the median iteration on %s, and %.4g ms each over the whole search\n", ms,
              job->info.device, mean_ms);
    cli_print(args, "%lld iterations and %lld evaluations, to f = %.10g; set-up %.2f s\n",
              (long long)fastest.iterations, (long long)fastest.evaluations, fastest.f, setup_seconds);
    return TALUS_OK;
}

talus_status cli_bench_lbfgs(const cli_args *args, json_t *result) {
    const char *dtype = cli_has(args, "--dtype") ? cli_text(args, "--dtype") : "f64";
    char *end = NULL;
    bench job = {.n = strtoll(args->operands[1], &end, 10),
                 .dtype = strcmp(dtype, "f64") == 0 ? TALUS_F64 : TALUS_F32,
                 .is_bounded = cli_has(args, "--bounded"),
                 .info = {sizeof job.info}};
    if (*end || job.n < 2 || job.n % 2 || job.n > (int64_t)1 << 40)
        return cli_fail(TALUS_BAD_INPUT,
                        "bench lbfgs takes an even number of variables up to 2^40, such as 5000, not \"%s\"",
                        args->operands[1]);
    if (job.dtype == TALUS_F32 && strcmp(dtype, "f32") != 0)
        return cli_fail(TALUS_BAD_INPUT, "bench lbfgs takes --dtype f32 or f64, not \"%s\"", dtype);
    talus_status status = measure(args, &job, result);
    talus_minimizer_close(job.minimizer);
    talus_context_destroy(job.context);
    talus_program_destroy(job.program);
    for (int which = 0; which < ARRAY_COUNT; which++) {
        talus_buffer_destroy(job.buffers[which]);
        free(job.host[which]);
    }
    return status;
}
