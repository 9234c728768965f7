/* Descriptions of models, weights and arrays, as JSON. */
#include "core/safetensors.h"
#include "formats/formats.h"
#include "train/handles.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

/* Whole numbers are written as such. */
static json_t *number(double value) {
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *number_list(const double *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, number(values[i]));
    return list;
}

static json_t *shape_list(const tl_shape *shape) {
    json_t *list = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_append_new(list, json_integer(shape->dims[axis]));
    return list;
}

/* Takes over `description`, which is NULL if memory ran out. */
static talus_status give(json_t *description, char **json) {
    *json = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    return *json ? TALUS_OK : tl_out_of_memory();
}

static json_t *describe_layer(const tl_model *network, const tl_layer *layer) {
    json_int_t parameters = 0;
    for (int i = 0; i < layer->parameter_count; i++)
        parameters += network->parameters[layer->first_parameter + i].count;
    const tl_field *field = &layer->field;
    return json_pack("{ss ss so sI so so so}", "name", layer->name, "type", layer->type->name, "shape",
                     shape_list(&layer->shape), "parameters", parameters, "field",
                     number_list(field->size, field->rank), "stride", number_list(field->stride, field->rank), "offset",
                     number_list(field->offset, field->rank));
}

/* `shapes` is a resolved copy of `network`. */
static json_t *describe_network(const tl_model *network, const tl_model *shapes) {
    json_t *layers = json_array(), *class_names = network->class_names ? json_array() : NULL;
    for (int i = 1; i < shapes->layer_count; i++)
        json_array_append_new(layers, describe_layer(shapes, &shapes->layers[i]));
    for (int64_t i = 0; class_names && i < shapes->classes; i++)
        json_array_append_new(class_names, json_string(network->class_names[i]));
    const tl_preprocessing *preprocessing = &network->columns[0].preprocessing;
    return json_pack("{ss so? so sI ss? sI so? so so sI so}", "kind", "model", "name", json_string(network->name),
                     "input", shape_list(&shapes->columns[0].shape), "parameters", (json_int_t)tl_model_size(shapes),
                     "loss", shapes->loss_count ? tl_measure_type_name(shapes->measures) : NULL, "classes",
                     (json_int_t)shapes->classes, "class_names", class_names, "scale",
                     number(preprocessing->stated ? preprocessing->scale : 1), "mean",
                     number(preprocessing->stated ? preprocessing->mean : 0), "steps",
                     (json_int_t)network->progress.step, "layers", layers);
}

talus_status talus_model_describe(const talus_model *model, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(model);
    tl_model *shapes = NULL;
    TL_TRY(tl_model_copy_definition(model, &model->notices, &shapes));
    talus_status status = give(describe_network(model->network, shapes), json);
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

static talus_status inspect_weights(const char *path, char **json) {
    tl_safetensors file;
    TL_TRY(tl_safetensors_read(path, &file));
    json_t *tensors = json_array();
    json_int_t parameters = 0;
    for (int i = 0; i < file.tensor_count; i++) {
        const tl_array *array = &file.tensors[i].array;
        parameters += tl_shape_count(&array->shape);
        json_array_append_new(tensors, json_pack("{ss ss so}", "name", file.tensors[i].name, "dtype",
                                                 tl_dtype_name(array->dtype), "shape", shape_list(&array->shape)));
    }
    tl_safetensors_release(&file);
    return give(json_pack("{ss sI s[] so}", "kind", "weights", "parameters", parameters, "layers", "tensors", tensors),
                json);
}

static talus_status inspect_array(const char *path, char **json) {
    tl_array array;
    TL_TRY(tl_array_read(path, &array));
    int64_t count = tl_shape_count(&array.shape), finite = 0;
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = tl_element_get(array.data, array.dtype, i);
        if (!isfinite(value))
            continue;
        least = value < least ? value : least;
        most = value > most ? value : most;
        sum += value;
        finite++;
    }
    json_t *description = json_pack(
        "{ss si s[] ss so so so so sI}", "kind", "array", "parameters", 0, "layers", "dtype",
        tl_dtype_name(array.dtype), "shape", shape_list(&array.shape), "min", number(least), "max", number(most),
        "mean", number(finite ? sum / (double)finite : NAN), "not_finite", (json_int_t)(count - finite));
    tl_array_release(&array);
    return give(description, json);
}

talus_status talus_inspect(const char *source, const talus_model_options *options, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(source);
    tl_model_file kind = tl_model_file_kind(source);
    /* A name that is no file may be a bundled model's, mistyped. */
    if (kind == TL_MODEL_FILE || !tl_file_exists(source))
        return inspect_model(source, options, json);
    return kind == TL_WEIGHTS_FILE ? inspect_weights(source, json) : inspect_array(source, json);
}
