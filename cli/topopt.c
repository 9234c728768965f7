/* talus topopt */
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OUTPUTS = 16, SECONDS_BETWEEN_CHECKPOINTS = 300 };

static const cli_flag flags[] = {
    {"--size", CLI_TEXT, "XxY[xZ]", "elements along each axis (default: the file's, or 60x20)"},
    {"--volume", CLI_POSITIVE, "V", "the share of the domain to fill (default: 0.5)"},
    {"--penalty", CLI_POSITIVE, "P", "the power of density that gives stiffness (default: 3)"},
    {"--radius", CLI_POSITIVE, "R", "of the filter, in elements (default: 2.4)"},
    {"--filter", CLI_TEXT, "F", "density (default), sensitivity or heaviside", "density|sensitivity|heaviside"},
    {"--iterations", CLI_WHOLE, "N", "stop after so many in all (default: 1000); 0 previews the set-up"},
    {"--tol", CLI_POSITIVE, "T", "the true relative residual of each solve (default: 1e-5)"},
    {"--out", CLI_PATHS, "F[,F...]", "write the design as .png, .vtk, .stl or .npy; may be repeated"},
    {"--checkpoint", CLI_PATHS, "F", "save the run there every five minutes, and when it ends or is interrupted"},
    {"--checkpoint-every", CLI_COUNT, "N", "save it every N iterations instead"},
    {"--resume", CLI_PATHS, "F", "go on from a checkpoint"},
    {"--set", CLI_TEXT, "KEY.PATH=VALUE", "change the problem; may be repeated"},
    {0},
};

typedef struct job {
    const cli_args *args;
    talus_topopt *topopt;
    const char *checkpoint;
    double saved_at;
    json_t *history;
    int output_count, setting_count;
    char *outputs[MOST_OUTPUTS], *settings[CLI_MOST_SETTINGS];
} job;

static talus_status add_size(job *run, const char *text) {
    char *setting = NULL;
    size_t length = strlen(text);
    if (text[strspn(text, "0123456789xX,")] || !strpbrk(text, "xX,") || !strchr("0123456789", text[length - 1]))
        return cli_fail(TALUS_BAD_INPUT, "--size takes two or three counts, as in 60x20 or 60x20x4, not \"%s\"", text);
    if (asprintf(&setting, "elements=[%s]", text) < 0)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    for (char *at = setting; (at = strpbrk(at, "xX"));)
        *at = ',';
    run->settings[run->setting_count++] = setting;
    return TALUS_OK;
}

/* A flag that stands for a key of the problem becomes a setting. */
static talus_status add_setting(job *run, const cli_setting *given) {
    const char *name = given->flag->name;
    char **setting = &run->settings[run->setting_count];
    int length = 0;
    if (run->setting_count == CLI_MOST_SETTINGS)
        return cli_fail(TALUS_BAD_INPUT, "there may be %d flags at most; edit the file", CLI_MOST_SETTINGS);
    if (strcmp(name, "--size") == 0)
        return add_size(run, given->value);
    if (given->flag->kind == CLI_POSITIVE)
        length =
            asprintf(setting, "%s=%.17g", strcmp(name, "--tol") ? name + 2 : "tolerance", strtod(given->value, NULL));
    else if (strcmp(name, "--iterations") == 0)
        length = asprintf(setting, "iterations=%lld", strtoll(given->value, NULL, 10));
    else if (strcmp(name, "--filter") == 0 || strcmp(name, "--set") == 0)
        length = asprintf(setting, "%s%s", strcmp(name, "--set") ? "filter=" : "", given->value);
    run->setting_count += length > 0;
    return length < 0 ? cli_fail(TALUS_OUT_OF_MEMORY, "out of memory") : TALUS_OK;
}

/* A comma parts two names only after an extension, so a name may hold one too. */
static talus_status add_outputs(job *run, const char *list) {
    for (const char *start = list, *end = list; *end;) {
        end += strcspn(end + 1, ",") + 1;
        if (*end && (end - start < 4 || end[-4] != '.'))
            continue;
        if (run->output_count == MOST_OUTPUTS)
            return cli_fail(TALUS_BAD_INPUT, "--out takes %d files at most", MOST_OUTPUTS);
        char *path = run->outputs[run->output_count++] = strndup(start, (size_t)(end - start));
        CLI_TRY(path ? talus_topopt_check_writable(path) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory"));
        start = end + 1;
    }
    return TALUS_OK;
}

static talus_status read_flags(job *run) {
    const cli_args *args = run->args;
    for (int i = 0; i < args->setting_count; i++)
        CLI_TRY(strcmp(args->settings[i].flag->name, "--out") == 0 ? add_outputs(run, args->settings[i].value)
                                                                   : add_setting(run, &args->settings[i]));
    run->checkpoint = cli_text(args, "--checkpoint");
    if (!run->checkpoint && cli_has(args, "--checkpoint-every") && !(run->checkpoint = cli_text(args, "--resume")))
        return cli_fail(TALUS_BAD_INPUT, "--checkpoint-every needs a file; add --checkpoint F");
    if (run->checkpoint && cli_same_file(run->checkpoint, args->operands[0]))
        return cli_fail(TALUS_BAD_INPUT, "the checkpoint would replace the problem file; choose another name");
    return run->checkpoint ? talus_file_check_writable(run->checkpoint) : TALUS_OK;
}

static talus_status load(job *run) {
    const char *dtype = cli_text(run->args, "--dtype");
    if (dtype && strcmp(dtype, "f32") != 0 && strcmp(dtype, "f64") != 0)
        return cli_fail(TALUS_BAD_INPUT, "topopt's --dtype takes f64 or f32, not \"%s\"", dtype);
    talus_topopt_options options = {.size = sizeof options,
                                    .device = cli_text(run->args, "--device"),
                                    .threads = cli_integer(run->args, "--threads"),
                                    .f32 = dtype && strcmp(dtype, "f32") == 0,
                                    .settings = (const char *const *)run->settings,
                                    .setting_count = run->setting_count,
                                    .on_notice = cli_notice,
                                    .user = (void *)run->args};
    CLI_TRY(talus_topopt_load(run->args->operands[0], &options, &run->topopt));
    return cli_has(run->args, "--resume") ? talus_topopt_resume(run->topopt, cli_text(run->args, "--resume"))
                                          : TALUS_OK;
}

static void put_figures(const talus_topopt_info *info, json_t *object) {
    json_object_set_new(object, "compliance", cli_json_number(info->compliance));
    json_object_set_new(object, "volume", cli_json_number(info->volume));
    json_object_set_new(object, "change", cli_json_number(info->change));
    json_object_set_new(object, "residual", cli_json_number(info->residual));
    json_object_set_new(object, "solver_steps", json_integer(info->solver_steps));
    json_object_set_new(object, "seconds", cli_json_number(info->seconds));
}

static int on_iteration(const talus_topopt_info *info, void *user) {
    job *run = user;
    json_t *figures = json_pack("{s:I}", "iteration", (json_int_t)info->iterations);
    put_figures(info, figures);
    json_array_append_new(run->history, figures);
    cli_note(run->args, "iteration %4lld  compliance %-11.7g volume %.3f  change %.3f  %3lld solver steps  %.2f s",
             (long long)info->iterations, info->compliance, info->volume, info->change, (long long)info->solver_steps,
             info->seconds);
    int64_t every = cli_integer(run->args, "--checkpoint-every");
    if (run->checkpoint &&
        (every ? info->iterations % every == 0 : info->seconds > run->saved_at + SECONDS_BETWEEN_CHECKPOINTS)) {
        run->saved_at = info->seconds;
        if (talus_topopt_save(run->topopt, run->checkpoint) != TALUS_OK)
            cli_note(run->args, "warning: the run goes on without this checkpoint: %s", talus_error());
    }
    return cli_interrupted();
}

/* Keeps the first failure, so that one bad file does not cost the others. */
static void keep_first(talus_status *first, talus_status status) {
    if (status != TALUS_OK && (*first == TALUS_OK || *first == TALUS_CANCELLED))
        *first = cli_fail(status, "%s", talus_error());
}

static void describe(const job *run, const talus_topopt_info *info, json_t *result) {
    json_object_set_new(result, "device", cli_json_text(info->device));
    json_object_set_new(result, "iterations", json_integer(info->iterations));
    json_object_set_new(result, "converged", json_boolean(info->converged));
    put_figures(info, result);
    json_object_set_new(result, "peak_gib", cli_json_number((double)info->peak_bytes / (1 << 30)));
    json_object_set(result, "history", run->history);
    if (isnan(info->compliance))
        return;
    cli_print(run->args, "compliance %.7g at volume %.4g ", info->compliance, info->volume);
    if (info->iterations)
        cli_print(run->args, "after %lld iteration%s%s", (long long)info->iterations, info->iterations > 1 ? "s" : "",
                  info->converged ? ", converged" : "");
    else
        cli_print(run->args, "for the starting design");
    cli_print(run->args, "; %.3g s on %s\n", info->seconds, info->device);
    if (!run->output_count && !run->checkpoint)
        cli_note(run->args, "to keep the design, add --out with a .png, .vtk, .stl or .npy file");
}

static talus_status optimise(job *run, json_t *result) {
    CLI_TRY(read_flags(run));
    CLI_TRY(load(run));
    cli_catch_signals();
    cli_outlive_readers();
    talus_status status = TALUS_OK;
    keep_first(&status, talus_topopt_run(run->topopt, on_iteration, run));
    talus_topopt_info info = {.size = sizeof info};
    talus_topopt_get_info(run->topopt, &info);
    describe(run, &info, result);
    bool has_design = !isnan(info.compliance);
    if (run->checkpoint && has_design)
        keep_first(&status, talus_topopt_save(run->topopt, run->checkpoint));
    /* A preview's picture is most wanted when the supports are wrong. */
    for (int i = 0; i < run->output_count && (has_design || !info.most_iterations); i++)
        keep_first(&status, talus_topopt_write(run->topopt, run->outputs[i]));
    return status;
}

static talus_status run_command(const cli_args *args, json_t *result) {
    job run = {.args = args, .history = json_array()};
    talus_status status = optimise(&run, result);
    talus_topopt_destroy(run.topopt);
    json_decref(run.history);
    for (int i = 0; i < run.output_count; i++)
        free(run.outputs[i]);
    for (int i = 0; i < run.setting_count; i++)
        free(run.settings[i]);
    return status;
}

const cli_command cli_topopt = {
    .name = "topopt",
    .operands = "mbb|cantilever|FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find the stiffest layout of a given amount of material",
    .example = "talus topopt mbb --size 150x50 --radius 6 --out beam.png",
    .flags = flags,
    .run = run_command,
};
