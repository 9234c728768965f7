/* Descriptions of models, weights and arrays, as JSON. */
#include "core/archive.h"
#include "core/dtype.h"
#include "formats/formats.h"
#include "formats/graphviz.h"
#include "formats/weights.h"
#include "model/parameters.h"
#include "sparse/matrix.h"
#include "train/describe.h"
#include "train/handles.h"

#include <zlib.h>

static json_t *number_list(const double *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, tl_json_number(values[i]));
    return list;
}

static json_t *describe_layer(const tl_model *network, const tl_layer *layer) {
    json_int_t parameters = tl_layer_learnt_size(network, layer);
    const tl_field *field = &layer->field;
    return json_pack("{ss ss so* so sI so so so}", "name", layer->name, "type", layer->type->name, "rows",
                     layer->rows > 1 ? json_integer(layer->rows) : NULL, "shape", tl_json_shape(&layer->shape),
                     "parameters", parameters, "field", number_list(field->size, field->rank), "stride",
                     number_list(field->stride, field->rank), "offset", number_list(field->offset, field->rank));
}

static json_t *describe_columns(const tl_model *network, int first, int end) {
    json_t *list = json_array();
    for (const tl_model_column *column = network->columns + first; column < network->columns + end; column++)
        json_array_append_new(list,
                              json_pack("{ss so sI}", "name", column->name, "shape", tl_json_shape(&column->shape),
                                        "classes", (json_int_t)(column->has_classes ? column->classes : 0)));
    return list;
}

static json_t *describe_measures(const tl_model *network, int first, int end) {
    json_t *list = json_array();
    for (int i = first; i < end; i++) {
        const tl_measure *measure = &network->measures[i];
        json_array_append_new(
            list, json_pack("{ss ss ss so}", "name", measure->name, "type", tl_measure_type_name(measure), "input",
                            network->layers[measure->inputs[0].layer].name, "weight", tl_json_number(measure->weight)));
    }
    return list;
}

/* NULL if `held` has no values for it. */
static json_t *describe_checksum(const tl_model *held, int index) {
    const tl_parameter *parameter = index < held->parameter_count ? &held->parameters[index] : NULL;
    if (!parameter || !parameter->values)
        return NULL;
    return json_sprintf("%08lx", crc32_z(0, parameter->values, (size_t)parameter->count * tl_dtype_size(held->dtype)));
}

static json_t *describe_tensors(const tl_model *network, const tl_model *held) {
    json_t *list = json_array();
    for (int i = 0; i < network->parameter_count; i++) {
        const tl_parameter *parameter = &network->parameters[i];
        json_array_append_new(list, json_pack("{ss so sb so*}", "name", parameter->name, "shape",
                                              tl_json_shape(&parameter->shape), "trainable",
                                              tl_parameter_is_trainable(network, parameter), "crc32",
                                              describe_checksum(held, i)));
    }
    return list;
}

static json_t *describe_parts(const tl_model *network, const tl_model *held) {
    json_t *layers = json_array(), *outputs = json_array();
    for (int i = network->input_count; i < network->layer_count; i++)
        json_array_append_new(layers, describe_layer(network, &network->layers[i]));
    for (int i = 0; i < network->output_count; i++)
        json_array_append_new(outputs, json_string(network->layers[network->outputs[i].layer].name));
    return json_pack("{so so so so so so so}", "inputs", describe_columns(network, 0, network->input_count), "targets",
                     describe_columns(network, network->input_count, network->column_count), "outputs", outputs,
                     "losses", describe_measures(network, 0, network->loss_count), "metrics",
                     describe_measures(network, network->loss_count, network->measure_count), "layers", layers,
                     "tensors", describe_tensors(network, held));
}

static json_t *describe_numbers(tl_numbers numbers, double usual) {
    json_t *list = numbers.count > 1 ? json_array() : tl_json_number(numbers.count ? numbers.values[0] : usual);
    for (int64_t i = 0; numbers.count > 1 && i < numbers.count; i++)
        json_array_append_new(list, tl_json_number(numbers.values[i]));
    return list;
}

/* `shapes` is a resolved copy of `network`. */
static json_t *describe_network(const tl_model *network, const tl_model *shapes) {
    json_t *class_names = network->class_names ? json_array() : NULL;
    for (int64_t i = 0; class_names && i < shapes->classes; i++)
        json_array_append_new(class_names, json_string(network->class_names[i]));
    json_int_t parameters = 0;
    for (int i = 0; i < shapes->layer_count; i++)
        parameters += tl_layer_learnt_size(shapes, &shapes->layers[i]);
    const tl_preprocessing *preprocessing = &network->columns[0].preprocessing;
    json_t *description = json_pack(
        "{ss so? so sI ss? sI so? so so so sI}", "kind", "model", "name", json_string(network->name), "input",
        tl_json_shape(&shapes->columns[0].shape), "parameters", parameters, "loss",
        shapes->loss_count ? tl_measure_type_name(shapes->measures) : NULL, "classes", (json_int_t)shapes->classes,
        "class_names", class_names, "scale", describe_numbers(preprocessing->scale, 1), "mean",
        describe_numbers(preprocessing->mean, 0), "deviation", describe_numbers(preprocessing->deviation, 1), "steps",
        (json_int_t)network->progress.step);
    if (json_object_update_new(description, describe_parts(shapes, network)) == 0)
        return description;
    json_decref(description);
    return NULL;
}

talus_status talus_model_describe(const talus_model *model, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(model);
    tl_model *shapes = NULL;
    TL_TRY(tl_model_copy_definition(model, &model->notices, &shapes));
    talus_status status = tl_give_json(describe_network(model->network, shapes), json);
    tl_model_destroy(shapes);
    return status;
}

talus_status talus_model_describe_dot(const talus_model *model, char **dot) {
    TL_REQUIRE(dot);
    *dot = NULL;
    TL_REQUIRE(model);
    tl_model *shapes = NULL;
    TL_TRY(tl_model_copy_definition(model, &model->notices, &shapes));
    tl_text text = {0};
    tl_print_graphviz(shapes, &text);
    talus_status status = text.failed ? tl_out_of_memory() : tl_give_text(text.data, dot);
    tl_text_release(&text);
    tl_model_destroy(shapes);
    return status;
}

static talus_status inspect_model(const char *source, const talus_model_options *options, char **json) {
    talus_model *model = NULL;
    TL_TRY(talus_model_load(source, options, &model));
    talus_status status = talus_model_describe(model, json);
    talus_model_destroy(model);
    return status;
}

static talus_status describe_weights(const tl_safetensors *file, char **json) {
    json_t *tensors = json_array();
    json_int_t parameters = 0;
    for (int i = 0; i < file->tensor_count; i++) {
        const tl_array *array = &file->tensors[i].array;
        parameters += tl_shape_count(&array->shape);
        json_array_append_new(tensors, json_pack("{ss ss so}", "name", file->tensors[i].name, "dtype",
                                                 tl_dtype_name(array->dtype), "shape", tl_json_shape(&array->shape)));
    }
    return tl_give_json(
        json_pack("{ss sI s[] so}", "kind", "weights", "parameters", parameters, "layers", "tensors", tensors), json);
}

static talus_status inspect_weights(const char *path, char **json) {
    tl_weights file;
    talus_status status = tl_weights_open(path, &file);
    if (status == TALUS_OK)
        status = describe_weights(&file.contents, json);
    tl_weights_close(&file);
    return status;
}

static talus_status inspect_array(const char *path, char **json) {
    tl_array array;
    TL_TRY(tl_array_read(path, &array));
    tl_summary summary = tl_summarise(&array);
    json_t *description = json_pack("{ss si s[] ss so so so so sI}", "kind", "array", "parameters", 0, "layers",
                                    "dtype", tl_dtype_name(array.dtype), "shape", tl_json_shape(&array.shape), "min",
                                    tl_json_number(summary.least), "max", tl_json_number(summary.most), "mean",
                                    tl_json_number(summary.mean), "not_finite", (json_int_t)summary.not_finite);
    tl_array_release(&array);
    return tl_give_json(description, json);
}

static talus_status inspect_matrix(const char *path, char **json) {
    talus_matrix *matrix;
    TL_TRY(talus_matrix_read(path, &matrix));
    tl_matrix_traits traits = tl_matrix_examine(matrix, true);
    json_t *description = json_pack(
        "{ss si s[] s[II] sI sb sI sI sI so so sI}", "kind", "matrix", "parameters", 0, "layers", "shape",
        (json_int_t)matrix->rows, (json_int_t)matrix->columns, "entries", (json_int_t)tl_matrix_entries(matrix),
        "symmetric", traits.is_symmetric, "longest_row", (json_int_t)traits.longest_row, "positive_diagonal",
        (json_int_t)traits.positive, "negative_diagonal", (json_int_t)traits.negative, "min",
        tl_json_number(traits.least), "max", tl_json_number(traits.most), "not_finite", (json_int_t)traits.not_finite);
    talus_matrix_destroy(matrix);
    return tl_give_json(description, json);
}

talus_status talus_inspect(const char *source, const talus_model_options *options, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(source);
    if (tl_matrix_is_in_file(source))
        return inspect_matrix(source, json);
    tl_model_file kind = tl_model_file_kind(source);
    tl_arena arena = {0};
    const char *file, *member, **names;
    int count = 0;
    talus_status status = tl_archive_split(source, &arena, &file, &member);
    /* A name that is no file may be a bundled model's, mistyped. */
    bool is_model = kind == TL_MODEL_FILE || (status == TALUS_OK && !tl_file_exists(file));
    if (status == TALUS_OK && !is_model)
        status = tl_array_members(source, &arena, &names, &count);
    tl_arena_release(&arena);
    TL_TRY(status);
    if (is_model)
        return inspect_model(source, options, json);
    return kind == TL_WEIGHTS_FILE || count > 1 ? inspect_weights(source, json) : inspect_array(source, json);
}
