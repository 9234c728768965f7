/* The walk over a graph's nodes, and the list of the operations that talus has. */
#include "formats/onnx/import/import.h"

#include <stdio.h>
#include <string.h>

enum { OPERATIONS_SHOWN = 40 };

static const tl_onnx_operation *find_operation(const TlPb__Node *node) {
    static const tl_onnx_operation *const families[] = {
        tl_onnx_sources, tl_onnx_shapes,         tl_onnx_selections, tl_onnx_elementwise, tl_onnx_products,
        tl_onnx_windows, tl_onnx_normalisations, tl_onnx_reductions, tl_onnx_resizings,   tl_onnx_sequences};
    for (int i = 0; i < TL_LENGTH(families) && tl_onnx_is_standard(node->domain); i++)
        for (const tl_onnx_operation *operation = families[i]; operation->name; operation++)
            if (strcmp(operation->name, tl_onnx_text(node->operation)) == 0)
                return operation;
    return NULL;
}

/* Sets of names are objects of counts. Names need not be UTF-8. */
static bool count_name(json_t *names, const char *name) {
    return json_object_set_new_nocheck(names, name,
                                       json_integer(json_integer_value(json_object_get(names, name)) + 1)) == 0;
}

static bool has_any(const json_t *names, char *const *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (*list[i] && json_object_get(names, list[i]))
            return true;
    return false;
}

static bool count_uses(const TlPb__Graph *graph, json_t *uses) {
    bool counted = true;
    for (size_t i = 0; i < graph->n_outputs; i++)
        counted &= count_name(uses, tl_onnx_text(graph->outputs[i]->name));
    for (size_t i = graph->n_nodes; i-- > 0;) {
        const TlPb__Node *node = graph->nodes[i];
        bool is_needed = has_any(uses, node->outputs, node->n_outputs);
        for (size_t input = 0; is_needed && input < node->n_inputs; input++)
            counted &= count_name(uses, node->inputs[input]);
    }
    return counted;
}

static bool list_unsupported(const TlPb__Graph *graph, const json_t *uses, json_t *unsupported) {
    json_t *data = json_object(); /* the tensors that depend on the inputs' values */
    bool counted = data;
    for (size_t i = 0; i < graph->n_inputs; i++)
        counted &= count_name(data, tl_onnx_text(graph->inputs[i]->name));
    for (size_t i = 0; i < graph->n_initialisers; i++)
        json_object_del(data, tl_onnx_text(graph->initialisers[i]->name));
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const TlPb__Node *node = graph->nodes[i];
        const char *name = tl_onnx_text(node->operation);
        bool takes_data =
            has_any(data, node->inputs, node->n_inputs) && strcmp(name, "Shape") != 0 && strcmp(name, "Size") != 0;
        for (size_t output = 0; takes_data && output < node->n_outputs; output++)
            counted &= count_name(data, node->outputs[output]);
        bool is_standard = tl_onnx_is_standard(node->domain);
        if (find_operation(node) || (is_standard && !takes_data && tl_onnx_can_fold(name)) ||
            !has_any(uses, node->outputs, node->n_outputs))
            continue;
        tl_label label;
        snprintf(label.text, sizeof label.text, "%.40s%s%.40s", is_standard ? "" : node->domain, is_standard ? "" : ".",
                 name);
        counted &= count_name(unsupported, label.text);
    }
    json_decref(data);
    return counted;
}

static talus_status refuse_operations(json_t *unsupported) {
    tl_set_message("it uses operations that talus lacks:");
    int count = 0;
    for (void *at = json_object_iter(unsupported); at && count <= OPERATIONS_SHOWN;
         at = json_object_iter_next(unsupported, at), count++)
        tl_set_message("%s%s %s", talus_error(), count > 0 ? "," : "",
                       count < OPERATIONS_SHOWN ? json_object_iter_key(at) : "and more");
    return tl_fail(TALUS_BAD_INPUT, "%s; export the model without them", talus_error());
}

talus_status tl_onnx_check_operations(const TlPb__Graph *graph, json_t *uses) {
    json_t *unsupported = json_object();
    talus_status status =
        count_uses(graph, uses) && list_unsupported(graph, uses, unsupported) ? TALUS_OK : tl_out_of_memory();
    if (status == TALUS_OK && json_object_size(unsupported) > 0)
        status = refuse_operations(unsupported);
    json_decref(unsupported);
    return status;
}

static tl_onnx_value translate(tl_onnx_import *in) {
    tl_onnx_value result;
    if (in->node == in->absorbed) {
        result = tl_onnx_input(in, 0);
        return result.elements ? tl_onnx_input(in, 1) : result;
    }
    if (tl_onnx_fold(in, &result))
        return result;
    const tl_onnx_operation *operation = find_operation(in->node);
    return operation ? operation->import(in, operation->detail)
                     : tl_onnx_lacks(in, "this operation on what the model computes as it runs");
}

static const TlPb__Node *sole_reader(const TlPb__Graph *graph, size_t place, const json_t *uses) {
    const char *name = graph->nodes[place]->outputs[0];
    const TlPb__Node *next = place + 1 < graph->n_nodes ? graph->nodes[place + 1] : NULL;
    if (!next || !next->operation || json_integer_value(json_object_get(uses, name)) != 1 ||
        !has_any(uses, next->outputs, next->n_outputs))
        return NULL;
    for (size_t i = 0; i < next->n_inputs; i++)
        if (strcmp(next->inputs[i], name) == 0)
            return next;
    return NULL;
}

static void import_node(tl_onnx_import *in, const json_t *uses) {
    const TlPb__Node *node = in->node;
    int first_new = in->layer_count;
    tl_onnx_value result = translate(in);
    if (tl_onnx_count(&result) < 0 || tl_onnx_count(&result) > TL_ONNX_MOST_ELEMENTS)
        tl_onnx_invalid(in, "its result is too large");
    tl_onnx_set_output(in, 0, result);
    if (in->status == TALUS_OK && !result.elements && result.layer >= first_new)
        in->layers[result.layer].is_result = true;
    for (size_t i = 1; i < node->n_outputs; i++)
        if (has_any(uses, node->outputs + i, 1) && !tl_onnx_find(in, node->outputs[i]))
            tl_onnx_refuse(in, "talus does not give its output \"%.200s\"; export the model without that",
                           node->outputs[i]);
}

talus_status tl_onnx_walk(tl_onnx_import *in, const json_t *uses) {
    const TlPb__Graph *graph = in->file->model->graph;
    for (size_t i = 0; i < graph->n_nodes && in->status == TALUS_OK; i++) {
        const TlPb__Node *node = in->node = graph->nodes[i];
        if (!has_any(uses, node->outputs, node->n_outputs))
            continue;
        in->next = sole_reader(graph, i, uses);
        if (node->operation)
            import_node(in, uses);
        if (in->status != TALUS_OK)
            tl_prefix_message("%.40s \"%.200s\"", node->operation,
                              *tl_onnx_text(node->name) ? node->name : tl_onnx_first_output(node));
    }
    in->node = NULL;
    return in->status;
}
