#include "formats/nnet/translate.h"

#include <string.h>

typedef struct translation {
    tl_nnet *network;
    json_t *model, *counts; /* of each type of layer so far */
    tl_nnet_result *results;
} translation;

/* Appends `layer`, which it takes over, after `result`'s. It is named as talus would name it. */
static talus_status add(translation *at, json_t *layer, tl_nnet_result *result) {
    if (json_array_append_new(json_object_get(at->model, "layers"), layer) != 0)
        return tl_out_of_memory();
    const char *type = json_string_value(json_object_get(layer, "type"));
    json_int_t number = json_integer_value(json_object_get(at->counts, type)) + 1;
    const char *name = tl_arena_format(&at->network->arena, "%s%lld", type, (long long)number);
    json_t *more = name ? json_pack("{ss ss*}", "name", name, "inputs", result->layer) : NULL;
    result->layer = name;
    if (json_object_update_missing_new(layer, more) != 0 ||
        json_object_set_new(at->counts, type, json_integer(number)) != 0)
        return tl_out_of_memory();
    return TALUS_OK;
}

static json_t *activated(json_t *layer, int activation) {
    static const char *const names[TL_NNET_ACTIVATIONS] = {"sigmoid", "tanh",    "lecun_tanh", "relu", "leaky_relu",
                                                           "abs",     "softmax", "softplus",   "elu",  NULL};
    if (!names[activation] || json_object_set_new(layer, "activation", json_string(names[activation])) == 0)
        return layer;
    json_decref(layer);
    return NULL;
}

static json_t *shape_json(const tl_shape *shape) {
    const int64_t *dims = shape->dims;
    if (shape->rank == 1)
        return json_pack("[I]", (json_int_t)dims[0]);
    return json_pack("[III]", (json_int_t)dims[0], (json_int_t)dims[1], (json_int_t)dims[2]);
}

static tl_shape plain(const tl_shape *stated) {
    return stated->dims[1] * stated->dims[2] == 1 ? TL_SHAPE(stated->dims[0]) : *stated;
}

static talus_status bring_to(translation *at, tl_shape shape, tl_nnet_result *result) {
    if (tl_shape_equal(&shape, &result->shape))
        return TALUS_OK;
    result->shape = shape;
    return add(at, json_pack("{ss so}", "type", "reshape", "shape", shape_json(&shape)), result);
}

static json_t *pooling_json(int mode, json_t *keys) {
    json_t *layer = mode == 0 ? json_pack("{ss}", "type", "max_pool")
                              : json_pack("{ss sb}", "type", "avg_pool", "count_padding", mode == 1);
    if (json_object_update_new(layer, keys) == 0)
        return layer;
    json_decref(layer);
    return NULL;
}

/* On the CPU an odd extent is rounded up, and on a GPU down. The stated output tells which. */
static json_t *sliding_pool_json(const tl_nnet_node *node) {
    bool rounds_up = false;
    for (int axis = 0; axis < 2; axis++) {
        int64_t room = node->input.dims[axis + 1] + 2 * (int64_t)node->padding[axis] - node->window[axis];
        rounds_up |= node->output.dims[axis + 1] > room / node->stride[axis] + 1;
    }
    return pooling_json(node->mode, json_pack("{s[ii] s[ii] s[ii] ss}", "window", node->window[0], node->window[1],
                                              "padding", node->padding[0], node->padding[1], "stride", node->stride[0],
                                              node->stride[1], "rounding", rounds_up ? "ceil_all" : "floor"));
}

static json_t *layer_json(const tl_nnet_node *node) {
    switch (node->type) {
    case TL_NNET_CONVOLUTION:
        return json_pack("{ss sI s[ii] s[ii] s[ii]}", "type", "conv", "filters", (json_int_t)node->output.dims[0],
                         "window", node->window[0], node->window[1], "padding", node->padding[0], node->padding[1],
                         "stride", node->stride[0], node->stride[1]);
    case TL_NNET_POOLING: return sliding_pool_json(node);
    case TL_NNET_BATCH_NORM:
        return json_pack("{ss ss ss}", "type", "batch_norm", "momentum", "cumulative", "per",
                         node->mode == 0 ? "element" : "channel");
    default: return json_pack("{ss sI}", "type", "dense", "units", (json_int_t)tl_shape_count(&node->output));
    }
}

/* Four branches, joined along the channels: 1x1; 1x1 then 3x3; 1x1 then 5x5; a 3x3 pooling then 1x1. */
static talus_status add_inception(translation *at, const tl_nnet_node *node, tl_nnet_result *result) {
    static const struct {
        int window;
        bool goes_on; /* from the one before */
    } parts[TL_NNET_BRANCH_FILTERS] = {{1, false}, {1, false}, {3, true}, {1, false}, {5, true}, {1, false}};
    tl_nnet_result branch = *result;
    for (int i = 0; i < TL_NNET_BRANCH_FILTERS; i++) {
        if (!parts[i].goes_on)
            branch = *result;
        if (i == TL_NNET_BRANCH_FILTERS - 1)
            TL_TRY(add(at, pooling_json(node->mode, json_pack("{si si si}", "window", 3, "stride", 1, "padding", 1)),
                       &branch));
        json_t *layer = json_pack("{ss si si ss}", "type", "conv", "filters", node->filters[i], "window",
                                  parts[i].window, "padding", "same");
        TL_TRY(add(at, activated(layer, node->activation), &branch));
        result->weighted[i] = branch.layer;
    }
    const char *const *ends = result->weighted;
    return add(at, json_pack("{ss s[ssss]}", "type", "concat", "inputs", ends[0], ends[2], ends[4], ends[5]), result);
}

/* Each cost is summed within an item. NeuralNetwork.NET's solvers then divide by the batch. */
static talus_status add_loss(translation *at, const tl_nnet_node *node, const tl_nnet_result *result) {
    enum { QUADRATIC, CROSS_ENTROPY };
    json_t *loss = NULL;
    if (node->mode == QUADRATIC)
        loss = json_pack("{ss ss sf}", "type", "mse", "reduction", "item_mean", "weight", 0.5);
    else if (node->mode == CROSS_ENTROPY)
        loss =
            json_pack("{ss ss ss}", "type", "binary_cross_entropy", "reduction", "item_mean", "from", "probabilities");
    else
        loss = json_pack("{ss ss*}", "type", "cross_entropy", "from",
                         node->activation == TL_NNET_SOFTMAX_ACTIVATION ? NULL : "probabilities");
    json_t *place = json_pack("{ss ss ss ss*}", "labels", "classes", "name", result->layer, "input", result->layer,
                              "phase", result->trains_only ? "train" : NULL);
    bool failed = json_object_update_new(loss, place) != 0;
    json_t *losses = json_object_get(at->model, "loss");
    failed |= json_array_insert_new(losses, result->trains_only ? json_array_size(losses) : 0, loss) != 0;
    if (!result->trains_only)
        failed |= json_object_set_new(at->model, "output", json_string(result->layer)) != 0;
    return failed ? tl_out_of_memory() : TALUS_OK;
}

static talus_status add_layer(translation *at, const tl_nnet_node *node, tl_nnet_result *result) {
    if (tl_shape_count(&result->shape) != tl_shape_count(&node->input))
        return tl_fail(TALUS_BAD_INPUT, "it takes %s, but is given %s", tl_shape_label(&node->input).text,
                       tl_shape_label(&result->stated).text);
    bool is_output = node->type == TL_NNET_OUTPUT || node->type == TL_NNET_SOFTMAX;
    result->stated = node->output;
    if (is_output || node->type == TL_NNET_DENSE)
        result->shape = TL_SHAPE(tl_shape_count(&node->output));
    else
        TL_TRY(bring_to(at, node->type == TL_NNET_BATCH_NORM ? plain(&node->input) : node->input, result));
    if (node->type == TL_NNET_CONVOLUTION || node->type == TL_NNET_POOLING || node->type == TL_NNET_INCEPTION)
        result->shape = node->output;
    if (node->type == TL_NNET_INCEPTION)
        return add_inception(at, node, result);
    TL_TRY(add(at, activated(layer_json(node), node->activation), result));
    result->weighted[0] = node->type == TL_NNET_POOLING ? NULL : result->layer;
    return is_output ? add_loss(at, node, result) : TALUS_OK;
}

static talus_status list_parents(translation *at, const tl_nnet_node *node, json_t *inputs, tl_nnet_result *result) {
    for (int i = 0; i < node->parent_count; i++) {
        tl_nnet_result parent = at->results[node->parents[i]];
        TL_TRY(bring_to(at, plain(&parent.stated), &parent));
        if (json_array_append_new(inputs, json_string(parent.layer)) != 0)
            return tl_out_of_memory();
        result->trains_only |= parent.trains_only;
        if (i > 0 && node->kind == TL_NNET_CONCATENATION)
            result->stated.dims[0] += parent.stated.dims[0];
        if (result->stated.dims[0] > TL_MAX_EXTENT)
            return tl_fail(TALUS_BAD_INPUT, "it has more than 2^30 channels");
    }
    result->shape = plain(&result->stated);
    return TALUS_OK;
}

static talus_status add_merge(translation *at, const tl_nnet_node *node, tl_nnet_result *result) {
    json_t *inputs = json_array();
    talus_status status = list_parents(at, node, inputs, result);
    if (status == TALUS_OK) {
        json_t *layer = json_pack("{ss sO}", "type", node->kind == TL_NNET_SUM ? "add" : "concat", "inputs", inputs);
        status = add(at, node->kind == TL_NNET_SUM ? activated(layer, node->activation) : layer, result);
    }
    json_decref(inputs);
    return status;
}

static talus_status add_node(translation *at, const tl_nnet_node *node, tl_nnet_result *result) {
    bool merges = node->kind == TL_NNET_CONCATENATION || node->kind == TL_NNET_SUM;
    if (merges ? node->parent_count == 0 : node->parent_count != (node->kind != TL_NNET_INPUT))
        return tl_fail(TALUS_BAD_INPUT, "it cannot have %d parents", node->parent_count);
    if (node->kind == TL_NNET_INPUT) {
        *result = (tl_nnet_result){.layer = "input", .shape = plain(&at->network->input), .stated = at->network->input};
        return json_object_set_new(at->model, "input", shape_json(&result->shape)) == 0 ? TALUS_OK : tl_out_of_memory();
    }
    *result = at->results[node->parents[0]];
    memset((void *)result->weighted, 0, sizeof result->weighted);
    result->trains_only |= node->kind == TL_NNET_TRAINING_BRANCH;
    if (merges)
        return add_merge(at, node, result);
    return node->kind == TL_NNET_LAYER ? add_layer(at, node, result) : TALUS_OK;
}

static int first_waiting_parent(const translation *at, const tl_nnet_node *node) {
    for (int i = 0; i < node->parent_count; i++)
        if (!at->results[node->parents[i]].layer)
            return node->parents[i];
    return -1;
}

/* Parents go first. The walk has its own stack, and a path longer than the network is a cycle. */
static talus_status add_with_parents(translation *at, int first, int *path) {
    path[0] = first;
    for (int depth = 0; depth >= 0 && !at->results[first].layer;) {
        const tl_nnet_node *node = &at->network->nodes[path[depth]];
        int parent = first_waiting_parent(at, node);
        if (parent >= 0 && depth == at->network->count)
            return tl_fail(TALUS_BAD_INPUT, "node %d is in a cycle", parent);
        if (parent >= 0) {
            path[++depth] = parent;
            continue;
        }
        talus_status status = add_node(at, node, &at->results[path[depth]]);
        if (status != TALUS_OK)
            return tl_fail_at(status, "node %d", path[depth]);
        depth--;
    }
    return TALUS_OK;
}

talus_status tl_nnet_translate(tl_nnet *network, json_t *model, tl_nnet_result *results) {
    translation at = {network, model, json_object(), results};
    int *path = tl_arena_alloc(&network->arena, (size_t)network->count + 1, sizeof *path);
    bool ready = path && json_object_update_new(model, json_pack("{s[] s[]}", "layers", "loss")) == 0;
    talus_status status = ready ? TALUS_OK : tl_out_of_memory();
    for (int i = 0; i < network->count && status == TALUS_OK; i++)
        status = add_with_parents(&at, i, path);
    json_decref(at.counts);
    return status;
}
