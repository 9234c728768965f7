/* From the bytes of a .nnet file to its nodes. All numbers are little-endian. */
#include "formats/nnet/network.h"
#include "formats/nnet/nnet.h"

#include "core/arrays/source.h"

#include <stdlib.h>
#include <string.h>

enum { SEQUENTIAL, GRAPH, FILE_KINDS };
enum { COSTS = 3, POOLING_MODES = 3, GUID_BYTES = 16, LARGEST_EXTENT = 1 << 24 };

static const char part[] = "network";

static talus_status read_choice(tl_source *source, const char *what, int choices, int *choice) {
    unsigned char byte = 0;
    TL_TRY(tl_source_read(source, &byte, 1, part));
    *choice = byte;
    return byte < choices ? TALUS_OK : tl_damaged(source, "%d is no %s that NeuralNetwork.NET has", byte, what);
}

static talus_status read_numbers(tl_source *source, const char *what, int32_t least, int32_t most, int32_t *numbers,
                                 int count) {
    TL_TRY(tl_source_read(source, numbers, (size_t)count * sizeof *numbers, part));
    for (int i = 0; i < count; i++)
        if (numbers[i] < least || numbers[i] > most)
            return tl_damaged(source, "%s is %d, where %d to %d is allowed", what, numbers[i], least, most);
    return TALUS_OK;
}

static talus_status read_extents(tl_source *source, const char *what, int32_t least, int32_t *numbers, int count) {
    return read_numbers(source, what, least, LARGEST_EXTENT, numbers, count);
}

static talus_status read_shape(tl_source *source, tl_shape *shape) {
    int32_t extents[3];
    TL_TRY(read_extents(source, "an extent", 1, extents, 3));
    *shape = TL_SHAPE(extents[2], extents[0], extents[1]);
    int64_t count = tl_shape_count(shape);
    if (count < 0 || count > INT32_MAX)
        return tl_damaged(source, "the shape %s is too large", tl_shape_label(shape).text);
    return TALUS_OK;
}

/* The first bytes of all the values come first, then all the second bytes, and so on. */
static talus_status read_floats(tl_source *source, tl_array *array) {
    int32_t count = 0;
    TL_TRY(read_numbers(source, "an array's length", 1, INT32_MAX, &count, 1));
    void *planes = NULL;
    TL_TRY(tl_source_take(source, (size_t)count * sizeof(float), "array", &planes));
    tl_array bytes = {TALUS_U8, TL_SHAPE(sizeof(float), count), planes, true};
    talus_status status = tl_array_permute(&bytes, (const int[]){1, 0}, array);
    tl_array_release(&bytes);
    array->dtype = TALUS_F32;
    array->shape = TL_SHAPE(count);
    return status;
}

static talus_status read_pooling_mode(tl_source *source, tl_nnet_node *node) {
    unsigned char alignment[3];
    TL_TRY(read_choice(source, "pooling mode", POOLING_MODES, &node->mode));
    return tl_source_read(source, alignment, sizeof alignment, part);
}

static talus_status read_sliding(tl_source *source, tl_nnet_node *node) {
    TL_TRY(read_extents(source, "a padding", 0, node->padding, 2));
    return read_extents(source, "a stride", 1, node->stride, 2);
}

static talus_status read_convolution(tl_source *source, tl_nnet_node *node) {
    int32_t mode = 0;
    tl_shape kernel;
    TL_TRY(read_numbers(source, "a convolution's mode", 0, 1, &mode, 1));
    TL_TRY(read_sliding(source, node));
    TL_TRY(read_shape(source, &kernel));
    node->mode = mode;
    node->window[0] = (int32_t)kernel.dims[1];
    node->window[1] = (int32_t)kernel.dims[2];
    return TALUS_OK;
}

static talus_status read_pooling(tl_source *source, tl_nnet_node *node) {
    TL_TRY(read_pooling_mode(source, node));
    TL_TRY(read_extents(source, "a window", 1, node->window, 2));
    return read_sliding(source, node);
}

static talus_status read_batch_norm(tl_source *source, tl_nnet_node *node) {
    int32_t iteration = 0;
    TL_TRY(read_choice(source, "normalisation mode", 2, &node->mode));
    TL_TRY(read_numbers(source, "an iteration", 0, INT32_MAX, &iteration, 1));
    node->batches_seen = (float)iteration;
    TL_TRY(read_floats(source, &node->mean));
    return read_floats(source, &node->variance);
}

static talus_status read_inception(tl_source *source, tl_nnet_node *node) {
    const int last = TL_NNET_BRANCH_FILTERS - 1;
    TL_TRY(read_extents(source, "a number of kernels", 1, node->filters, last));
    TL_TRY(read_pooling_mode(source, node));
    return read_extents(source, "a number of kernels", 1, &node->filters[last], 1);
}

/* What follows the type. */
static talus_status read_layer(tl_source *source, int type, tl_nnet_node *node) {
    if (type > TL_NNET_INCEPTION)
        return tl_damaged(source, "%d is no type of layer that NeuralNetwork.NET has", type);
    node->kind = TL_NNET_LAYER;
    node->type = (tl_nnet_type)type;
    TL_TRY(read_shape(source, &node->input));
    TL_TRY(read_shape(source, &node->output));
    TL_TRY(read_choice(source, "activation", TL_NNET_ACTIVATIONS, &node->activation));
    if (node->type == TL_NNET_POOLING)
        return read_pooling(source, node);
    TL_TRY(read_floats(source, &node->weights));
    TL_TRY(read_floats(source, &node->biases));
    switch (node->type) {
    case TL_NNET_OUTPUT:
    case TL_NNET_SOFTMAX: return read_choice(source, "cost", COSTS, &node->mode);
    case TL_NNET_CONVOLUTION: return read_convolution(source, node);
    case TL_NNET_BATCH_NORM: return read_batch_norm(source, node);
    case TL_NNET_INCEPTION: return read_inception(source, node);
    default: return TALUS_OK;
    }
}

static talus_status add_node(const tl_source *source, tl_nnet *network) {
    if (network->count == TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "%s: the model has more than %d layers, which is the limit", source->name,
                       TL_MAX_LAYERS);
    tl_nnet_node *nodes = tl_arena_grow(&network->arena, network->nodes, (size_t)network->count, sizeof *nodes);
    if (!nodes)
        return tl_out_of_memory();
    network->nodes = nodes;
    nodes[network->count++] = (tl_nnet_node){0};
    return TALUS_OK;
}

static talus_status add_parent(const tl_source *source, tl_nnet *network, tl_nnet_node *node, int parent) {
    if (node->parent_count == TL_MAX_LAYER_INPUTS)
        return tl_fail(TALUS_BAD_INPUT, "%s: a node has more than %d parents, which is the limit", source->name,
                       TL_MAX_LAYER_INPUTS);
    node->parents = tl_arena_grow(&network->arena, node->parents, (size_t)node->parent_count, sizeof *node->parents);
    if (!node->parents)
        return tl_out_of_memory();
    node->parents[node->parent_count++] = parent;
    return TALUS_OK;
}

static talus_status read_chain(tl_source *source, tl_nnet *network) {
    TL_TRY(add_node(source, network));
    for (;;) {
        unsigned char type = 0;
        size_t got = 0;
        TL_TRY(tl_source_read_some(source, &type, 1, &got));
        if (got == 0)
            break;
        TL_TRY(add_node(source, network));
        tl_nnet_node *node = &network->nodes[network->count - 1];
        TL_TRY(add_parent(source, network, node, network->count - 2));
        TL_TRY(read_layer(source, type, node));
    }
    if (network->count < 2)
        return tl_damaged(source, "it has no layers");
    network->input = network->nodes[1].input;
    return TALUS_OK;
}

static talus_status read_node(tl_source *source, tl_nnet_node *node) {
    int kind = 0, type = 0;
    TL_TRY(read_choice(source, "type of node", TL_NNET_SUM + 1, &kind));
    node->kind = (tl_nnet_kind)kind;
    if (node->kind == TL_NNET_SUM)
        return read_choice(source, "activation", TL_NNET_ACTIVATIONS, &node->activation);
    if (node->kind != TL_NNET_LAYER)
        return TALUS_OK;
    TL_TRY(read_choice(source, "type of layer", TL_NNET_INCEPTION + 1, &type));
    return read_layer(source, type, node);
}

typedef struct identity {
    unsigned char guid[GUID_BYTES];
    int node;
} identity;

static int compare_guids(const void *a, const void *b) {
    return memcmp(a, b, GUID_BYTES);
}

static talus_status read_reference(tl_source *source, const identity *sorted, int count, int *node) {
    identity wanted;
    TL_TRY(tl_source_read(source, wanted.guid, GUID_BYTES, part));
    const identity *found = bsearch(&wanted, sorted, (size_t)count, sizeof *sorted, compare_guids);
    if (!found)
        return tl_damaged(source, "its links name a node that it does not have");
    *node = found->node;
    return TALUS_OK;
}

static talus_status read_links(tl_source *source, tl_nnet *network, const identity *sorted) {
    for (int i = 0; i < network->count; i++) {
        int parent = 0, child = 0;
        int32_t children = 0;
        TL_TRY(read_reference(source, sorted, network->count, &parent));
        TL_TRY(read_numbers(source, "a number of children", 0, network->count, &children, 1));
        while (children-- > 0) {
            TL_TRY(read_reference(source, sorted, network->count, &child));
            TL_TRY(add_parent(source, network, &network->nodes[child], parent));
        }
    }
    return TALUS_OK;
}

static talus_status read_graph(tl_source *source, tl_nnet *network) {
    int32_t count = 0;
    TL_TRY(read_shape(source, &network->input));
    TL_TRY(read_numbers(source, "the number of nodes", 2, TL_MAX_LAYERS, &count, 1));
    identity *identities = tl_arena_alloc(&network->arena, (size_t)count, sizeof *identities);
    if (!identities)
        return tl_out_of_memory();
    for (int i = 0; i < count; i++) {
        identities[i].node = i;
        TL_TRY(tl_source_read(source, identities[i].guid, GUID_BYTES, part));
        TL_TRY(add_node(source, network));
        TL_TRY(read_node(source, &network->nodes[i]));
    }
    qsort(identities, (size_t)count, sizeof *identities, compare_guids);
    for (int i = 1; i < count; i++)
        if (compare_guids(&identities[i - 1], &identities[i]) == 0)
            return tl_damaged(source, "two of its nodes have one identifier");
    return read_links(source, network, identities);
}

static talus_status read_network(tl_source *source, tl_nnet *network) {
    int kind = 0;
    TL_TRY(read_choice(source, "kind of network", FILE_KINDS, &kind));
    TL_TRY(kind == SEQUENTIAL ? read_chain(source, network) : read_graph(source, network));
    return tl_source_finish(source);
}

talus_status tl_nnet_parse(const char *path, tl_bytes bytes, tl_nnet *network) {
    *network = (tl_nnet){0};
    tl_source source;
    talus_status status = tl_source_open(&source, path, &bytes);
    if (status == TALUS_OK)
        status = read_network(&source, network);
    tl_source_close(&source);
    return status;
}

void tl_nnet_release(tl_nnet *network) {
    for (tl_nnet_node *node = network->nodes; node && node < network->nodes + network->count; node++) {
        tl_array_release(&node->weights);
        tl_array_release(&node->biases);
        tl_array_release(&node->mean);
        tl_array_release(&node->variance);
    }
    tl_arena_release(&network->arena);
}

static talus_status read_start(tl_source *source) {
    int kind = 0, type = 0;
    int32_t nodes = 0;
    tl_shape shape;
    TL_TRY(read_choice(source, "kind of network", FILE_KINDS, &kind));
    if (kind == SEQUENTIAL)
        TL_TRY(read_choice(source, "type of layer", TL_NNET_INCEPTION + 1, &type));
    TL_TRY(read_shape(source, &shape));
    return kind == SEQUENTIAL ? read_shape(source, &shape)
                              : read_numbers(source, "nodes", 2, LARGEST_EXTENT, &nodes, 1);
}

bool tl_nnet_recognised(tl_bytes start) {
    tl_source source;
    bool recognised =
        tl_source_open(&source, "", &start) == TALUS_OK && source.gzipped && read_start(&source) == TALUS_OK;
    tl_source_close(&source);
    return recognised;
}
