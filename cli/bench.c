/* talus bench */
#include "bench.h"
#include "job.h"
#include "solve.h"

#include <stdlib.h>
#include <string.h>

static const cli_flag flags[] = {
    {"--batch", CLI_COUNT, "N", "items in a step (default: the model's)"},
    {"--plan", CLI_SWITCH, NULL, "list the plan's tasks, with their launches and kernels"},
    {"--profile", CLI_SWITCH, NULL, "list the tasks by time, with their share of the bandwidth or arithmetic limit"},
    {"--trace", CLI_TEXT, "F", "write the tasks' times to a JSON file that Perfetto opens"},
    {"--history", CLI_COUNT, "N", "lbfgs: the pairs that it keeps (default: 8)"},
    {"--bounded", CLI_SWITCH, NULL, "lbfgs: keep each variable between -2 and 0.8"},
    CLI_SOLVE_FLAGS,
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    {0},
};

talus_status cli_open_context(const cli_args *args, talus_context **context) {
    talus_context_options options = {.size = sizeof options,
                                     .device = cli_text(args, "--device"),
                                     .threads = cli_integer(args, "--threads"),
                                     .on_notice = cli_notice,
                                     .user = (void *)args};
    return talus_context_open(&options, context);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double cli_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

static bool is_training(const cli_args *args) {
    return strcmp(args->operands[0], "train") == 0;
}

static double number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "-";
}

static int slower_first(const void *left, const void *right) {
    double a = number_of(*(json_t *const *)left, "ms"), b = number_of(*(json_t *const *)right, "ms");
    return (a < b) - (a > b);
}

static void print_profile(const cli_args *args, const json_t *profile) {
    const json_t *tasks = json_object_get(profile, "tasks");
    size_t count = json_array_size(tasks);
    json_t **sorted = calloc(count + 1, sizeof(json_t *));
    if (!sorted)
        return;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += number_of(sorted[i] = json_array_get(tasks, i), "ms");
    qsort(sorted, count, sizeof(json_t *), slower_first);
    cli_print(args, "%9s %6s  %-19s  %-24s %-20s %s\n", "ms", "step", "of the limit", "layer", "operation", "kernel");
    for (size_t i = 0; i < count; i++)
        cli_print(args, "%9.4f %5.1f%%  %4.0f%% of %-10s  %-24s %-20s %s\n", number_of(sorted[i], "ms"),
                  100 * number_of(sorted[i], "ms") / total, 100 * number_of(sorted[i], "share_of_limit"),
                  text_of(sorted[i], "bound"), text_of(sorted[i], "layer"), text_of(sorted[i], "operation"),
                  text_of(sorted[i], "kernel"));
    cli_print(args, "%.4g ms with each launch timed apart; the limits are %.0f GB/s and %.0f GFLOP/s\n\n", total,
              number_of(profile, "gb_per_s"), number_of(profile, "gflop_per_s"));
    free(sorted);
}

static talus_status bench(const cli_args *args, talus_model *model, json_t *result) {
    char *plan = NULL, *profile = NULL;
    cli_progress progress = {.args = args, .unit = "round"};
    talus_bench_options options = {.size = sizeof options,
                                   .batch = cli_integer(args, "--batch"),
                                   .plan = cli_has(args, "--plan") ? &plan : NULL,
                                   .on_progress = cli_show_progress,
                                   .user = &progress,
                                   .profile = cli_has(args, "--profile") ? &profile : NULL,
                                   .trace = cli_text(args, "--trace")};
    talus_bench_result timed = {.size = sizeof timed};
    CLI_TRY(talus_bench(model, is_training(args) ? TALUS_BENCH_TRAIN : TALUS_BENCH_INFER, &options, &timed));

    double ms = 1e3 * timed.step_seconds, peak_gib = (double)timed.peak_bytes / (1 << 30);
    json_object_set_new(result, "ms", cli_json_number(ms));
    json_object_set_new(result, "setup_s", cli_json_number(timed.setup_seconds));
    json_object_set_new(result, "peak_gib", cli_json_number(peak_gib));
    json_object_set_new(result, "batch", json_integer(timed.batch));
    json_object_set_new(result, "launches", json_integer(timed.launches));
    json_object_set_new(result, "relative_error", cli_json_number(timed.error));
    if (plan) {
        json_object_set_new(result, "plan", cli_json_text(plan));
        cli_print(args, "%s\n", plan);
    }
    if (profile) {
        json_object_set_new(result, "profile", json_loads(profile, 0, NULL));
        print_profile(args, json_object_get(result, "profile"));
    }
    cli_print(args, "%.4g ms for a batch of %lld on %s: %.0f items a second\n", ms, (long long)timed.batch,
              cli_model_info(model).device, (double)timed.batch / timed.step_seconds);
    cli_print(args, "%lld launches; set-up %.2f s; peak %.3f GiB; %.1e from the reference\n", (long long)timed.launches,
              timed.setup_seconds, peak_gib, timed.error);
    talus_free(plan);
    talus_free(profile);
    return TALUS_OK;
}

static talus_status bench_model(const cli_args *args, json_t *result) {
    return cli_run_job(args, args->operands[1], bench, result);
}

static const struct {
    const char *name, *operand; /* NULL if it takes none */
    talus_status (*run)(const cli_args *args, json_t *result);
} jobs[] = {
    {"train", "MODEL", bench_model},   {"infer", "MODEL", bench_model}, {"triad", NULL, cli_bench_triad},
    {"launch", NULL, cli_bench_triad}, {"lbfgs", "N", cli_bench_lbfgs}, {"solve", "SIDE", cli_bench_solve},
};

static talus_status run(const cli_args *args, json_t *result) {
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(args->operands[0], jobs[i].name) != 0)
            continue;
        if (args->operand_count != (jobs[i].operand ? 2 : 1))
            return cli_fail(TALUS_BAD_INPUT, "bench %s takes %s; see talus bench --help", jobs[i].name,
                            jobs[i].operand ? jobs[i].operand : "nothing after it");
        return jobs[i].run(args, result);
    }
    return cli_fail(TALUS_BAD_INPUT, "bench times %s, not \"%s\"; for example: %s", cli_bench.operands,
                    args->operands[0], cli_bench.example);
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "train|infer MODEL | lbfgs N | solve SIDE | triad | launch",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Time a training step, a prediction or a kernel, on generated data",
    .example = "talus bench train lenet --batch 64",
    .flags = flags,
    .run = run,
};
