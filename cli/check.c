/* talus check */
#include "job.h"

#include <stdlib.h>

static const cli_flag flags[] = {
    {"--range", CLI_TEXT, "LOW,HIGH", "between which inputs and weights are drawn (default: -1,1)"},
    {"--seed", CLI_WHOLE, "N", "of those draws (default: 0)"},
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    {0},
};

static talus_status read_range(const char *text, talus_gradient_options *options) {
    char *comma = NULL, *end = NULL;
    options->low = strtod(text, &comma);
    options->high = comma > text && *comma == ',' ? strtod(comma + 1, &end) : 0;
    if (!end || end == comma + 1 || *end || !(options->low < options->high))
        return cli_fail(TALUS_BAD_INPUT, "--range takes two numbers, the lower first, as in 0.1,2, not \"%s\"", text);
    return TALUS_OK;
}

static talus_status check(const cli_args *args, talus_model *model, json_t *result) {
    talus_gradient_options options = {.size = sizeof options, .seed = (uint64_t)cli_integer(args, "--seed")};
    if (cli_has(args, "--range"))
        CLI_TRY(read_range(cli_text(args, "--range"), &options));
    char *text = NULL;
    CLI_TRY(talus_model_check_gradients(model, &options, &text));
    json_t *rows = json_loads(text, 0, NULL);
    talus_free(text);
    json_object_set_new(result, "gradients", rows);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *layer = NULL, *tensor = NULL, *dtype = NULL;
        double error = 0;
        json_unpack(json_array_get(rows, i), "{s:s, s:s, s:s, s:f}", "layer", &layer, "tensor", &tensor, "dtype",
                    &dtype, "error", &error);
        cli_print(args, "%s: %s agrees with finite differences to %.1e, in %s on %s\n", layer, tensor, error, dtype,
                  cli_model_info(model).device);
    }
    if (json_array_size(rows) == 0)
        cli_print(args, "the kernels run; no parameter comes before them, so training needs no gradient of theirs\n");
    return TALUS_OK;
}

static talus_status run(const cli_args *args, json_t *result) {
    return cli_run_job(args, args->operands[0], check, result);
}

const cli_command cli_check = {
    .name = "check",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check the gradient kernels of a model's own layers by finite differences",
    .example = "talus check snake.json --trust-kernels",
    .flags = flags,
    .run = run,
};
