/* A .nnet file as a model with its weights. */
#include "formats/nnet/nnet.h"

#include "formats/nnet/translate.h"
#include "formats/readers.h"
#include "formats/weights.h"

#include <string.h>

typedef struct reading {
    tl_nnet network;
    tl_nnet_result *results;
    tl_model *model;
    tl_safetensors tensors; /* views of the network's arrays */
} reading;

static talus_status find_parameter(const tl_model *model, const char *layer, const char *kind,
                                   const tl_parameter **found) {
    int index = 0;
    TL_TRY(tl_model_find_layer(model, layer, &index));
    const tl_layer *owner = &model->layers[index];
    for (int i = 0; i < owner->parameter_count; i++) {
        *found = &model->parameters[owner->first_parameter + i];
        if (strcmp(strrchr((*found)->name, '.') + 1, kind) == 0)
            return TALUS_OK;
    }
    return tl_fail(TALUS_INTERNAL, "layer \"%s\" has no %s", layer, kind);
}

/* Deals an array out to the node's layers in turn. */
static talus_status share_out(reading *at, const tl_nnet_result *result, const char *kind, const tl_array *array) {
    int64_t used = 0, count = tl_shape_count(&array->shape);
    for (int i = 0; i < TL_NNET_BRANCH_FILTERS && result->weighted[i]; i++) {
        const tl_parameter *parameter = NULL;
        TL_TRY(find_parameter(at->model, result->weighted[i], kind, &parameter));
        if (used + parameter->count <= count)
            at->tensors.tensors[at->tensors.tensor_count++] =
                (tl_named_array){parameter->name, {TALUS_F32, parameter->shape, (float *)array->data + used, false}};
        used += parameter->count;
    }
    if (used == count)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "its %s has %lld values, where its shapes need %lld", kind, (long long)count,
                   (long long)used);
}

/* A true convolution is a correlation with each kernel turned half round. */
static void turn_kernels(const tl_nnet_node *node) {
    int64_t size = (int64_t)node->window[0] * node->window[1], count = tl_shape_count(&node->weights.shape);
    for (float *kernel = node->weights.data; count >= size; kernel += size, count -= size)
        for (int64_t low = 0, high = size - 1; low < high; low++, high--) {
            float kept = kernel[low];
            kernel[low] = kernel[high];
            kernel[high] = kept;
        }
}

/* The file has a dense layer's weights as [inputs, units]. */
static talus_status transpose_weights(tl_nnet_node *node) {
    tl_array stored = node->weights;
    stored.shape = TL_SHAPE(tl_shape_count(&node->input), tl_shape_count(&node->output));
    if (tl_shape_count(&stored.shape) != tl_shape_count(&node->weights.shape))
        return TALUS_OK; /* share_out reports it */
    talus_status status = tl_array_permute(&stored, (const int[]){1, 0}, &node->weights);
    tl_array_release(&stored);
    return status;
}

static talus_status take_arrays(reading *at, tl_nnet_node *node, const tl_nnet_result *result) {
    if (node->type == TL_NNET_CONVOLUTION && node->mode == 0)
        turn_kernels(node);
    if (node->type == TL_NNET_DENSE || node->type == TL_NNET_OUTPUT || node->type == TL_NNET_SOFTMAX)
        TL_TRY(transpose_weights(node));
    TL_TRY(share_out(at, result, "weight", &node->weights));
    TL_TRY(share_out(at, result, "bias", &node->biases));
    if (node->type != TL_NNET_BATCH_NORM)
        return TALUS_OK;
    TL_TRY(share_out(at, result, "running_mean", &node->mean));
    TL_TRY(share_out(at, result, "running_var", &node->variance));
    return share_out(at, result, "num_batches_tracked", &(tl_array){TALUS_F32, TL_SCALAR, &node->batches_seen, false});
}

static talus_status check_output(const tl_model *model, const tl_nnet_result *result) {
    int index = 0;
    TL_TRY(tl_model_find_layer(model, result->layer, &index));
    const tl_shape *shape = &model->layers[index].shape;
    if (tl_shape_equal(shape, &result->shape))
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "it gives %s, but the file says %s", tl_shape_label(shape).text,
                   tl_shape_label(&result->stated).text);
}

static talus_status take_weights(reading *at, const char *path, const tl_notices *notices) {
    at->tensors.tensors =
        tl_arena_alloc(&at->network.arena, (size_t)at->model->parameter_count + 1, sizeof(tl_named_array));
    if (!at->tensors.tensors)
        return tl_out_of_memory();
    for (int i = 0; i < at->network.count; i++) {
        const tl_nnet_result *result = &at->results[i];
        talus_status status = check_output(at->model, result);
        if (status == TALUS_OK && result->weighted[0])
            status = take_arrays(at, &at->network.nodes[i], result);
        if (status != TALUS_OK)
            return tl_fail(status, "%s: layer \"%s\": %s; save the network again", path, result->layer, talus_error());
    }
    return tl_model_take_tensors(at->model, path, &at->tensors, notices);
}

static talus_status build_model(reading *at, const char *path, const tl_read_options *options, json_t *definition) {
    at->results = tl_arena_alloc(&at->network.arena, (size_t)at->network.count, sizeof *at->results);
    if (!at->results || !definition)
        return tl_out_of_memory();
    talus_status status = tl_nnet_translate(&at->network, definition, at->results);
    if (status != TALUS_OK)
        return tl_fail(status, "%s: %s; save the network again", path, talus_error());
    TL_TRY(tl_model_from_json(path, definition, options, &at->model));
    TL_TRY(tl_model_resolve(at->model, NULL, 0, options->notices));
    at->model->origin.takes_one_hot = at->model->loss_count > 0;
    return take_weights(at, path, options->notices);
}

talus_status tl_read_nnet(const char *path, tl_bytes bytes, const tl_read_options *options, tl_model **model) {
    reading at = {0};
    json_t *definition = json_object();
    talus_status status = tl_nnet_parse(path, bytes, &at.network);
    if (status == TALUS_OK)
        status = build_model(&at, path, options, definition);
    json_decref(definition);
    tl_nnet_release(&at.network);
    if (status != TALUS_OK)
        tl_model_destroy(at.model);
    *model = status == TALUS_OK ? at.model : NULL;
    return status;
}
