/* talus eval */
#include "figures.h"
#include "job.h"

static const cli_flag flags[] = {
    {"--data", CLI_PATHS, "D", "array files, a table, a folder of photos, or a known name, whose test part is used"},
    CLI_TABLE_FLAGS,
    CLI_WEIGHTS_FLAG,
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    CLI_SCALE_FLAG,
    {"--batch", CLI_COUNT, "N", "items computed at once"},
    {0},
};

static talus_status evaluate(const cli_args *args, talus_model *model, json_t *result) {
    CLI_TRY(cli_apply_scale(args, model));
    talus_data *data = NULL;
    CLI_TRY(cli_open_data(args, "--data", &data));
    talus_figures *figures = NULL;
    cli_progress progress = {.args = args, .unit = "item"};
    talus_evaluate_options options = {.size = sizeof options,
                                      .batch = cli_integer(args, "--batch"),
                                      .figures = &figures,
                                      .on_progress = cli_show_progress,
                                      .user = &progress};
    talus_evaluate_result found = {.size = sizeof found};
    talus_status status = talus_evaluate(model, data, &options, &found);
    talus_data_destroy(data);
    CLI_TRY(status);

    if (args->json)
        json_object_update_new(result, cli_json_figures(figures, ""));
    json_object_set_new(result, "items", json_integer(found.items));
    json_object_set_new(result, "accuracy", cli_json_number(found.accuracy));
    talus_model_info info = cli_model_info(model);
    cli_print_figures(args, figures, "");
    cli_print(args, "; %lld items on %s\n", (long long)found.items, info.device);
    cli_print_classes(args, figures, &info);
    talus_figures_destroy(figures);
    return TALUS_OK;
}

static talus_status run(const cli_args *args, json_t *result) {
    return cli_run_job(args, args->operands[0], evaluate, result);
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Measure a trained model's losses and metrics",
    .example = "talus eval lenet.talus --data fashion-mnist",
    .flags = flags,
    .run = run,
};
