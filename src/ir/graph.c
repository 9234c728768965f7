#include "ir/graph.h"

#include "core/dtype.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tl_graph *tl_graph_create(talus_dtype real) {
    tl_graph *graph = calloc(1, sizeof *graph);
    if (graph)
        graph->real = real;
    return graph;
}

void tl_graph_destroy(tl_graph *graph) {
    if (!graph)
        return;
    tl_arena_release(&graph->arena);
    free(graph);
}

void *tl_graph_fail(tl_graph *graph, talus_status status, const char *format, ...) {
    if (graph->status != TALUS_OK)
        return NULL;
    char text[TL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    graph->status = tl_fail(status, "%s", text);
    if (graph->origin)
        tl_prefix_message("layer \"%s\"", graph->origin);
    return NULL;
}

static void *checked(tl_graph *graph, void *allocation) {
    if (!allocation && graph->status == TALUS_OK)
        graph->status = tl_out_of_memory();
    return graph->status == TALUS_OK ? allocation : NULL;
}

void *tl_graph_alloc(tl_graph *graph, size_t count, size_t size) {
    return checked(graph, tl_arena_alloc(&graph->arena, count, size));
}

void *tl_graph_copy(tl_graph *graph, const void *items, size_t count, size_t size) {
    return checked(graph, tl_arena_copy(&graph->arena, items, count * size));
}

void tl_graph_set_origin(tl_graph *graph, const char *name) {
    graph->origin = name ? tl_graph_copy(graph, name, strlen(name) + 1, 1) : NULL;
}

static bool kernels_read(talus_dtype dtype) {
    return tl_dtype_is_float(dtype) || dtype == TALUS_U8 || dtype == TALUS_I32 || dtype == TALUS_I64;
}

tl_value *tl_graph_value(tl_graph *graph, talus_dtype dtype, tl_shape shape) {
    int64_t count = tl_shape_count(&shape);
    if (count <= 0)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s is empty or has over 2^46 elements",
                             tl_shape_label(&shape).text);
    if (!kernels_read(dtype))
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "kernels cannot use %s tensors; convert them to f32",
                             tl_dtype_name(dtype));
    tl_value *value = tl_graph_alloc(graph, 1, sizeof *value);
    tl_value **values =
        checked(graph, tl_arena_grow(&graph->arena, graph->values, (size_t)graph->value_count, sizeof(tl_value *)));
    if (!value || !values)
        return NULL;
    *value = (tl_value){.id = graph->value_count, .dtype = dtype, .shape = shape, .count = count, .slot = TL_NO_SLOT};
    graph->values = values;
    return values[graph->value_count++] = value;
}

tl_value *tl_graph_external(tl_graph *graph, talus_dtype dtype, tl_shape shape) {
    tl_value *value = tl_graph_value(graph, dtype, shape);
    if (value)
        value->slot = graph->slot_count++;
    return value;
}

tl_value *tl_graph_next_contents(tl_graph *graph, tl_value *external) {
    if (!external)
        return NULL;
    if (external->slot == TL_NO_SLOT || external->successor)
        return tl_graph_fail(graph, TALUS_INTERNAL, "only an external tensor can be assigned, and only once");
    external->successor = tl_graph_value(graph, external->dtype, external->shape);
    if (external->successor)
        external->successor->slot = external->slot;
    return external->successor;
}

bool tl_graph_place(tl_graph *graph, tl_node *place, const tl_node *node) {
    tl_node copy = *node;
    copy.id = place->id;
    copy.inputs = tl_graph_copy(graph, node->inputs, (size_t)node->input_count, sizeof(tl_input));
    copy.outputs = tl_graph_copy(graph, node->outputs, (size_t)node->output_count, sizeof(tl_output));
    copy.terms = tl_graph_copy(graph, node->terms, (size_t)node->term_count, sizeof(tl_term));
    if (!copy.inputs || !copy.outputs || !copy.terms)
        return false;
    *place = copy;
    for (int i = 0; i < place->output_count; i++)
        place->outputs[i].value->producer = place;
    return true;
}

tl_node *tl_graph_append(tl_graph *graph, const tl_node *node) {
    tl_node *place = tl_graph_alloc(graph, 1, sizeof *place);
    tl_node **nodes =
        checked(graph, tl_arena_grow(&graph->arena, graph->nodes, (size_t)graph->node_count, sizeof(tl_node *)));
    if (!place || !nodes || !tl_graph_place(graph, place, node))
        return NULL;
    place->id = graph->node_count;
    place->origin = graph->origin;
    graph->nodes = nodes;
    return nodes[graph->node_count++] = place;
}

size_t tl_value_bytes(const tl_value *value) {
    return value->is_bits ? (size_t)value->count / 8 : (size_t)value->count * tl_dtype_size(value->dtype);
}

bool tl_node_only_stores(const tl_node *node) {
    return node->term_count == 1 && node->terms[0].code == TL_RESULT &&
           node->output_count == node->op_output_count + 1 && !tl_node_sums(node);
}

const tl_value *tl_node_sums(const tl_node *node) {
    for (int i = node->op_output_count; i < node->output_count; i++)
        if (node->outputs[i].is_summed)
            return node->outputs[i].value;
    return NULL;
}

bool tl_node_stores_bits(const tl_node *node) {
    for (int i = node->op_output_count; i < node->output_count; i++)
        if (node->outputs[i].value->is_bits)
            return true;
    return false;
}
