/* talus export */
#include "job.h"

#include <string.h>

static const cli_flag flags[] = {
    {"--out", CLI_PATHS, "F", "the file to write: .onnx, .safetensors, .marvin, .h5, .talus, .json or .dot"},
    CLI_WEIGHTS_FLAG,
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    {0},
};

static talus_status export(const cli_args *args, talus_model *model, json_t *result) {
    char *advice = NULL;
    CLI_TRY(talus_model_export(model, cli_text(args, "--out"), &advice));
    json_t *lines = json_array();
    cli_print(args, "wrote %s\n", cli_text(args, "--out"));
    for (char *line = advice, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        cli_print(args, "%s\n", line);
        json_array_append_new(lines, cli_json_text(line + strspn(line, " ")));
    }
    json_object_set_new(result, "out", cli_json_text(cli_text(args, "--out")));
    json_object_set_new(result, "advice", lines);
    talus_free(advice);
    return TALUS_OK;
}

static talus_status run(const cli_args *args, json_t *result) {
    const char *out = cli_text(args, "--out");
    if (!out)
        return cli_fail(TALUS_BAD_INPUT, "export needs --out, whose extension names the format; for example: %s",
                        cli_export.example);
    if (cli_same_file(out, args->operands[0]))
        return cli_fail(TALUS_BAD_INPUT, "%s: this is the model being read; give --out another name", out);
    return cli_run_job(args, args->operands[0], export, result);
}

const cli_command cli_export = {
    .name = "export",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a model or its weights for another program",
    .example = "talus export lenet.talus --out lenet.onnx",
    .flags = flags,
    .run = run,
};
