#include "formats/graphviz.h"

#include "core/os/file.h"

/* Names go in labels alone, where only these three characters mean anything. */
static void add_node(tl_text *text, char kind, int number, const char *name, const char *type, const tl_shape *shape) {
    tl_text_printf(text, "  %c%d [label=\"", kind, number);
    for (; *name; name++)
        if (*name == '&')
            tl_text_printf(text, "&amp;");
        else
            tl_text_printf(text, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
    tl_text_printf(text, "\\n%s%s%s\"];\n", type, shape ? " " : "", shape ? tl_shape_label(shape).text : "");
}

static void add_origin(tl_text *text, const tl_origin *origin, int loss) {
    if (origin->layer >= 0 || origin->column >= 0)
        tl_text_printf(text, "  %c%d -> m%d [style=dashed];\n", origin->layer >= 0 ? 'l' : 'c',
                       origin->layer >= 0 ? origin->layer : origin->column, loss);
}

static void add_losses(tl_text *text, const tl_model *model) {
    tl_text_printf(text, "  node [shape=ellipse];\n");
    for (int i = model->input_count; i < model->column_count; i++)
        add_node(text, 'c', i, model->columns[i].name, "target", NULL);
    for (int i = 0; i < model->loss_count; i++) {
        const tl_measure *loss = &model->measures[i];
        add_node(text, 'm', i, loss->name, tl_measure_type_name(loss), NULL);
        for (int input = 0; input < loss->input_count; input++)
            tl_text_printf(text, "  l%d -> m%d;\n", loss->inputs[input].layer, i);
        add_origin(text, &loss->target, i);
        add_origin(text, &loss->weights, i);
    }
}

void tl_print_graphviz(const tl_model *model, tl_text *text) {
    tl_text_printf(text,
                   "digraph {\n  ranksep=0.3;\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=11];\n");
    for (int i = 0; i < model->layer_count; i++) {
        const tl_layer *layer = &model->layers[i];
        add_node(text, 'l', i, layer->name, layer->type->name, model->resolved ? &layer->shape : NULL);
        for (int input = 0; input < layer->input_count; input++)
            tl_text_printf(text, "  l%d -> l%d;\n", layer->inputs[input], i);
    }
    add_losses(text, model);
    tl_text_printf(text, "}\n");
}

talus_status tl_write_graphviz(const tl_model *model, const char *path) {
    tl_text text = {0};
    tl_print_graphviz(model, &text);
    talus_status status =
        text.failed ? tl_out_of_memory() : tl_file_write(path, &(tl_bytes){text.data, text.length}, 1);
    tl_text_release(&text);
    return status;
}
