/* talus inspect */
#include "job.h"
#include "values.h"

#include <string.h>

enum { CELL_SIZE = 200 };

static const cli_flag flags[] = {
    {"--dot", CLI_SWITCH, NULL, "print a model as a graph for Graphviz: pipe it to dot -Tsvg"},
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    {0}};

typedef struct cell {
    char text[CELL_SIZE];
} cell;

static cell list_of(const json_t *object, const char *key, const char *separator) {
    cell joined = {"-"};
    const json_t *list = json_object_get(object, key);
    if (json_is_number(list))
        snprintf(joined.text, CELL_SIZE, "%.6g", json_number_value(list));
    size_t length = 0;
    for (size_t i = 0; i < json_array_size(list) && length < CELL_SIZE; i++)
        length += (size_t)snprintf(joined.text + length, CELL_SIZE - length, "%s%.9g", i ? separator : "",
                                   json_number_value(json_array_get(list, i)));
    return joined;
}

static void print_model(const cli_args *args, const json_t *model) {
    const json_t *layers = json_object_get(model, "layers");
    int width = cli_widest_name(layers);
    const json_t *inputs = json_object_get(model, "inputs");
    cli_print(args, "%s: ", cli_text_of(model, "name"));
    for (size_t i = 0; i < json_array_size(inputs); i++)
        cli_print(args, "%s %s, ", cli_text_of(json_array_get(inputs, i), "name"),
                  list_of(json_array_get(inputs, i), "shape", "x").text);
    const json_t *losses = json_object_get(model, "losses");
    cli_print(args, "loss %s", cli_text_of(model, "loss"));
    for (size_t i = 1; i < json_array_size(losses); i++)
        cli_print(args, " + %s", cli_text_of(json_array_get(losses, i), "type"));
    cli_print(args, ", %.0f parameters\n", cli_number_of(model, "parameters"));
    if (cli_number_of(model, "steps") > 0)
        cli_print(args, "trained for %.0f steps; inputs are multiplied by %s\n", cli_number_of(model, "steps"),
                  list_of(model, "scale", ",").text);
    cli_print(args, "\n%-*s  %-17s %-14s %11s  %-10s %-8s %s\n", width, "layer", "type", "shape", "parameters", "field",
              "stride", "offset");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        cli_print(args, "%-*s  %-17s %-14s %11.0f  %-10s %-8s %s\n", width, cli_text_of(layer, "name"),
                  cli_text_of(layer, "type"), list_of(layer, "shape", "x").text, cli_number_of(layer, "parameters"),
                  list_of(layer, "field", "x").text, list_of(layer, "stride", "x").text,
                  list_of(layer, "offset", ",").text);
    }
}

static void print_weights(const cli_args *args, const json_t *weights) {
    const json_t *tensors = json_object_get(weights, "tensors");
    int width = cli_widest_name(tensors);
    cli_print(args, "%zu tensors, %.0f parameters\n\n", json_array_size(tensors), cli_number_of(weights, "parameters"));
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        cli_print(args, "%-*s  %-5s %s\n", width, cli_text_of(tensor, "name"), cli_text_of(tensor, "dtype"),
                  list_of(tensor, "shape", "x").text);
    }
}

static void print_array(const cli_args *args, const json_t *array) {
    cli_print(args, "%s array, shape %s\n", cli_text_of(array, "dtype"), list_of(array, "shape", "x").text);
    if (json_is_number(json_object_get(array, "mean")))
        cli_print(args, "from %.7g to %.7g, mean %.7g\n", cli_number_of(array, "min"), cli_number_of(array, "max"),
                  cli_number_of(array, "mean"));
    if (cli_number_of(array, "not_finite") > 0)
        cli_print(args, "%.0f elements are not finite\n", cli_number_of(array, "not_finite"));
}

static talus_status print_dot(const cli_args *args, const talus_model_options *options, json_t *result) {
    talus_model *model = NULL;
    char *dot = NULL;
    talus_status status = talus_model_load(args->operands[0], options, &model);
    if (status == TALUS_OK)
        status = talus_model_describe_dot(model, &dot);
    if (status == TALUS_OK) {
        cli_print(args, "%s", dot);
        json_object_set_new(result, "dot", cli_json_text(dot));
    }
    talus_free(dot);
    talus_model_destroy(model);
    return status;
}

static void print_matrix(const cli_args *args, const json_t *matrix) {
    cli_print(args, "sparse matrix, shape %s, %s\n", list_of(matrix, "shape", "x").text,
              json_is_true(json_object_get(matrix, "symmetric")) ? "symmetric" : "not symmetric");
    cli_print(args, "%.0f entries from %s to %s, and at most %.0f in a row\n", cli_number_of(matrix, "entries"),
              list_of(matrix, "min", "").text, list_of(matrix, "max", "").text, cli_number_of(matrix, "longest_row"));
    cli_print(args, "the diagonal has %.0f positive and %.0f negative entries\n",
              cli_number_of(matrix, "positive_diagonal"), cli_number_of(matrix, "negative_diagonal"));
    if (cli_number_of(matrix, "not_finite") > 0)
        cli_print(args, "%.0f entries are not finite\n", cli_number_of(matrix, "not_finite"));
}

static talus_status run(const cli_args *args, json_t *result) {
    cli_model_options options;
    char *text = NULL;
    CLI_TRY(cli_read_model_options(args, &options));
    if (cli_has(args, "--dot"))
        return print_dot(args, &options.library, result);
    CLI_TRY(talus_inspect(args->operands[0], &options.library, &text));
    int failed = json_object_update_new(result, json_loads(text, 0, NULL));
    talus_free(text);
    if (failed)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    const char *kind = cli_text_of(result, "kind");
    if (strcmp(kind, "model") == 0)
        print_model(args, result);
    else if (strcmp(kind, "weights") == 0)
        print_weights(args, result);
    else if (strcmp(kind, "matrix") == 0)
        print_matrix(args, result);
    else
        print_array(args, result);
    return TALUS_OK;
}

const cli_command cli_inspect = {
    .name = "inspect",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Describe a model, a file of weights, an array or a sparse matrix",
    .example = "talus inspect lenet --input-shape 3x32x32",
    .flags = flags,
    .run = run,
};
