/* talus predict */
#include "classes.h"
#include "job.h"
#include "top.h"
#include "values.h"

#include <float.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

static const cli_flag flags[] = {
    CLI_WEIGHTS_FLAG,
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    CLI_SCALE_FLAG,
    {"--features", CLI_TEXT, "COLUMNS", "a table's inputs (default: those that the model was trained on, by name)"},
    {"--output", CLI_TEXT, "NAME", "give this layer's result, not the model's first output"},
    {"--probabilities", CLI_SWITCH, NULL, "pass that result through the softmax or sigmoid of a loss on it"},
    {"--before-activation", CLI_SWITCH, NULL, "give that layer's values before its activation"},
    {"--phase", CLI_TEXT, "train|test", "compute it as in training, or as in testing (the default)"},
    {"--out", CLI_PATHS, "F", "write the result to an array file, such as y.npy; with --top, a .csv gets the classes"},
    {"--top", CLI_COUNT, "K", "list each item's K highest scores, with their classes"},
    {"--classes", CLI_PATHS, "F", "class names for --top, one to a line"},
    {"--batch", CLI_COUNT, "N", "items computed at once"},
    {0},
};

static bool writes_csv(const cli_args *args) {
    const char *out = cli_text(args, "--out"), *dot = out ? strrchr(out, '.') : NULL;
    return dot && strcasecmp(dot, ".csv") == 0;
}

static void print_outputs(const cli_args *args, const talus_data *data, const talus_array_info *output) {
    int64_t width = output->count / output->shape[0];
    for (int64_t i = 0; i < output->count; i++) {
        if (i % width == 0 && talus_data_item_name(data, i / width))
            cli_print(args, "%s\t", talus_data_item_name(data, i / width));
        printf("%.7g%c", cli_element(output, i), (i + 1) % width ? ' ' : '\n');
    }
}

static void list_files(const talus_data *data, json_t *result) {
    json_t *files = json_array();
    for (int64_t item = 0; talus_data_item_name(data, item); item++)
        json_array_append_new(files, cli_json_text(talus_data_item_name(data, item)));
    json_object_set_new(result, "files", files);
}

static talus_status write_measurements(const char *path, const talus_model_info *model,
                                       const talus_array_info *output) {
    json_t *cells = json_array();
    for (int64_t i = 0; i < model->measurement_count; i++)
        json_array_append_new(cells, cli_json_text(model->measurement_names[i]));
    for (int64_t i = 0; i < output->count; i++)
        json_array_append_new(cells,
                              json_sprintf("%.*g", output->dtype == TALUS_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG,
                                           cli_element(output, i)));
    talus_status status = cli_write_table(path, cells, output->shape[0] + 1, model->measurement_count);
    json_decref(cells);
    return status;
}

static talus_status report(const cli_args *args, const talus_model *model, const talus_data *data,
                           const talus_array *array, const json_t *names, json_t *result) {
    talus_array_info output = cli_array_info(array);
    talus_model_info info = cli_model_info(model);
    const char *out = cli_text(args, "--out");
    if (args->json && talus_data_item_name(data, 0))
        list_files(data, result);
    if (cli_has(args, "--top"))
        CLI_TRY(cli_report_top(args, data, &output, names, writes_csv(args) ? out : NULL, result));
    else if (writes_csv(args) && !cli_has(args, "--output") && output.count == output.shape[0] * info.measurement_count)
        return write_measurements(out, &info, &output);
    if (out && !(writes_csv(args) && cli_has(args, "--top")))
        return talus_array_write(array, out);
    if (cli_has(args, "--top"))
        return TALUS_OK;
    if (args->json)
        json_object_set_new(result, "outputs", cli_json_array(&output));
    else
        print_outputs(args, data, &output);
    return TALUS_OK;
}

static talus_status find_names(const cli_args *args, const talus_model *model, json_t *names) {
    if (cli_has(args, "--classes"))
        return cli_read_classes(cli_text(args, "--classes"), names);
    talus_model_info info = cli_model_info(model);
    for (int64_t i = 0; i < info.class_name_count && !cli_has(args, "--output"); i++)
        json_array_append_new(names, cli_json_text(info.class_names[i]));
    return TALUS_OK;
}

static talus_form form_of(const cli_args *args) {
    if (cli_has(args, "--probabilities"))
        return TALUS_FORM_PROBABILITIES;
    return cli_has(args, "--before-activation") ? TALUS_FORM_BEFORE_ACTIVATION : TALUS_FORM_USUAL;
}

static bool phase_is(const cli_args *args, const char *name) {
    return cli_has(args, "--phase") && strcmp(cli_text(args, "--phase"), name) == 0;
}

static talus_status predict(const cli_args *args, talus_model *model, json_t *result) {
    CLI_TRY(cli_apply_scale(args, model));
    talus_model_info info = cli_model_info(model);
    if (info.measurement_count == 1 && cli_has(args, "--top") && !cli_has(args, "--output"))
        return cli_fail(TALUS_BAD_INPUT, "%s: predicts the measurement \"%s\", not classes; leave out --top",
                        args->operands[0], info.measurement_names[0]);
    talus_data *data = NULL;
    talus_array *output = NULL;
    cli_progress progress = {.args = args, .unit = "item"};
    talus_predict_options options = {.size = sizeof options,
                                     .output = cli_text(args, "--output"),
                                     .batch = cli_integer(args, "--batch"),
                                     .on_progress = cli_show_progress,
                                     .user = &progress,
                                     .phase = phase_is(args, "train") ? TALUS_PHASE_TRAIN : TALUS_PHASE_TEST,
                                     .form = form_of(args)};
    json_t *names = json_array();
    talus_status status = find_names(args, model, names);
    if (status == TALUS_OK)
        status = talus_data_open_inputs(
            args->operands + 1, args->operand_count - 1,
            &(talus_data_options){sizeof(talus_data_options), .features = cli_text(args, "--features")}, &data);
    if (status == TALUS_OK)
        status = talus_predict_data(model, data, &options, &output);
    if (status == TALUS_OK)
        status = report(args, model, data, output, names, result);
    talus_array_destroy(output);
    talus_data_destroy(data);
    json_decref(names);
    return status;
}

static bool reads(const cli_args *args, const char *path) {
    for (int i = 0; i < args->operand_count; i++)
        if (cli_same_file(path, args->operands[i]))
            return true;
    return cli_flag_names_file(args, "--weights", path) || cli_flag_names_file(args, "--classes", path);
}

static talus_status run(const cli_args *args, json_t *result) {
    if (cli_has(args, "--classes") && !cli_has(args, "--top"))
        return cli_fail(TALUS_BAD_INPUT, "--classes names the classes that --top lists; add --top 1");
    if (cli_has(args, "--probabilities") && cli_has(args, "--before-activation"))
        return cli_fail(TALUS_BAD_INPUT,
                        "probabilities come after the activation; give --probabilities or --before-activation");
    if (cli_has(args, "--phase") && !phase_is(args, "train") && !phase_is(args, "test"))
        return cli_fail(TALUS_BAD_INPUT, "--phase takes train or test, not \"%s\"", cli_text(args, "--phase"));
    const char *out = cli_text(args, "--out");
    if (out && reads(args, out))
        return cli_fail(TALUS_BAD_INPUT, "%s: the output would replace a file that this run reads; give another name",
                        out);
    if (out)
        CLI_TRY(talus_array_check_writable(out));
    return cli_run_job(args, args->operands[0], predict, result);
}

const cli_command cli_predict = {
    .name = "predict",
    .operands = "MODEL INPUT...",
    .min_operands = 2,
    .max_operands = INT_MAX,
    .summary = "Run a trained model on array files, a table or photos",
    .example = "talus predict lenet.talus images.npy --top 3",
    .flags = flags,
    .run = run,
};
