/* From flags to a loaded model. */
#include "job.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static talus_status read_dtype(const cli_args *args, talus_model_options *options) {
    talus_dtype *dtype = &options->dtype;
    static const char *const names[] = {
        [TALUS_F32] = "f32", [TALUS_F64] = "f64", [TALUS_BF16] = "bf16", [TALUS_F16] = "f16"};
    const char *name = cli_text(args, "--dtype");
    options->tf32 = name && strcmp(name, "tf32") == 0;
    for (*dtype = TALUS_F32; *dtype <= TALUS_F16; ++*dtype)
        if (!name || options->tf32 || strcmp(name, names[*dtype]) == 0)
            return TALUS_OK;
    return cli_fail(TALUS_BAD_INPUT, "--dtype takes f32, tf32, f64, bf16 or f16, not \"%s\"", name);
}

static talus_status read_shape(const char *text, cli_model_options *options) {
    options->library.input_shape = options->shape;
    const char *at = text;
    while (options->library.input_rank < CLI_MOST_AXES && isdigit((unsigned char)*at)) {
        char *end = NULL;
        options->shape[options->library.input_rank++] = strtoll(at, &end, 10);
        if (!*end)
            return TALUS_OK;
        at = end + (*end == 'x' || *end == ',');
    }
    return cli_fail(TALUS_BAD_INPUT, "--input-shape takes channels and up to 3 extents, as in 3x227x227, not \"%s\"",
                    text);
}

static talus_status read_settings(const cli_args *args, cli_model_options *options) {
    options->library.settings = options->settings;
    for (int i = 0; i < args->setting_count; i++) {
        if (strcmp(args->settings[i].flag->name, "--set") != 0)
            continue;
        if (options->library.setting_count == CLI_MOST_SETTINGS)
            return cli_fail(TALUS_BAD_INPUT, "--set may be given %d times at most; edit the file", CLI_MOST_SETTINGS);
        options->settings[options->library.setting_count++] = args->settings[i].value;
    }
    return TALUS_OK;
}

talus_status cli_read_model_options(const cli_args *args, cli_model_options *options) {
    options->library = (talus_model_options){.size = sizeof options->library,
                                             .device = cli_text(args, "--device"),
                                             .threads = cli_integer(args, "--threads"),
                                             .on_notice = cli_notice,
                                             .user = (void *)args,
                                             .ranks = args->ranks,
                                             .trust_kernels = cli_has(args, "--trust-kernels")};
    if (cli_has(args, "--deterministic") && cli_has(args, "--tune"))
        return cli_fail(TALUS_BAD_INPUT, "--tune chooses kernels by timing and --deterministic by rule; give one");
    if (cli_has(args, "--deterministic"))
        options->library.tuning = TALUS_TUNE_DETERMINISTIC;
    if (cli_has(args, "--tune"))
        options->library.tuning = TALUS_TUNE_ALWAYS;
    if (cli_has(args, "--input-shape"))
        CLI_TRY(read_shape(cli_text(args, "--input-shape"), options));
    CLI_TRY(read_dtype(args, &options->library));
    return read_settings(args, options);
}

/* A file whose own name has a comma is not a list. */
talus_status cli_load_weights(talus_model *model, const char *list) {
    if (cli_file_exists(list))
        return talus_model_load_weights(model, list);
    char *paths = strdup(list), *rest = paths;
    talus_status status = paths ? TALUS_OK : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    while (rest && status == TALUS_OK) {
        const char *path = strsep(&rest, ",");
        status = *path ? talus_model_load_weights(model, path)
                       : cli_fail(TALUS_BAD_INPUT, "--weights %s has an empty name; remove the stray comma", list);
    }
    free(paths);
    return status;
}

talus_status cli_apply_scale(const cli_args *args, talus_model *model) {
    return cli_has(args, "--scale") ? talus_model_set_scale(model, cli_number(args, "--scale")) : TALUS_OK;
}

talus_status cli_run_job(const cli_args *args, const char *source, cli_job job, json_t *result) {
    talus_model *model = NULL;
    cli_catch_signals();
    cli_model_options options;
    CLI_TRY(cli_read_model_options(args, &options));
    CLI_TRY(talus_model_load(source, &options.library, &model));
    talus_status status = cli_has(args, "--weights") ? cli_load_weights(model, cli_text(args, "--weights")) : TALUS_OK;
    if (status == TALUS_OK)
        status = job(args, model, result);
    const char *device = cli_model_info(model).device;
    if (device)
        json_object_set_new(result, "device", json_string(device));
    talus_model_destroy(model);
    return status;
}

static talus_status read_task(const cli_args *args, talus_task *task) {
    const char *name = cli_text(args, "--task");
    if (name && strcmp(name, "classify") != 0 && strcmp(name, "regress") != 0)
        return cli_fail(TALUS_BAD_INPUT, "--task takes classify or regress, not \"%s\"", name);
    if (name)
        *task = strcmp(name, "classify") == 0 ? TALUS_TASK_CLASSIFY : TALUS_TASK_REGRESS;
    return TALUS_OK;
}

talus_status cli_open_data(const cli_args *args, const char *flag, talus_data **data) {
    *data = NULL;
    talus_data_options options = {
        .size = sizeof options, .target = cli_text(args, "--target"), .features = cli_text(args, "--features")};
    CLI_TRY(read_task(args, &options.task));
    if ((options.target || options.features || options.task) && !cli_has(args, "--data"))
        return cli_fail(TALUS_BAD_INPUT, "--target, --features and --task say how to read --data; give that too");
    return cli_has(args, flag) ? talus_data_open_with(cli_text(args, flag), &options, data) : TALUS_OK;
}

bool cli_flag_names_file(const cli_args *args, const char *flag, const char *path) {
    return cli_list_names_file(cli_text(args, flag), path);
}

bool cli_list_names_file(const char *list, const char *path) {
    if (!list)
        return false;
    char *paths = strdup(list), *rest = paths;
    bool found = cli_same_file(path, list);
    while (rest && !found)
        found = cli_same_file(path, strsep(&rest, ","));
    free(paths);
    return found;
}

talus_model_info cli_model_info(const talus_model *model) {
    talus_model_info info = {.size = sizeof info};
    talus_model_get_info(model, &info);
    return info;
}
