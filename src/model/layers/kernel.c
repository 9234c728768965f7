/* A layer that the user's own kernels compute. Its source becomes part of the model, and nothing here compiles it. */
#include "model/layers/kernel.h"

#include "core/os/beside.h"
#include "model/layers/layers.h"

#include <jansson.h>
#include <string.h>

enum { MOST_SOURCE_BYTES = 1 << 20 };

typedef struct settings {
    const char *kernel, *file;
    tl_texts source;
    tl_shape shape;
    tl_integers parameter_shapes[2];
    tl_list values;
    bool channels_last;
} settings;

/* The text is saved with the model as JSON, which must not be found impossible only once it is trained. */
static talus_status check_text(const char *file, const char *text, size_t length) {
    json_t *as_json = memchr(text, 0, length) ? NULL : json_stringn(text, length);
    bool is_text = as_json;
    json_decref(as_json);
    return is_text ? TALUS_OK : tl_fail(TALUS_BAD_INPUT, "%s: is not UTF-8 text; save it as that", file);
}

static talus_status read_opened(tl_model *model, settings *own, tl_file_beside *opened) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (opened->size > MOST_SOURCE_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "%s: is larger than 1 MiB, the limit for a layer's kernels; shorten it",
                       own->file);
    size_t length = (size_t)opened->size;
    char *text = tl_arena_alloc(&model->arena, length + 1, 1);
    const char **list = tl_arena_alloc(&model->arena, 1, sizeof *list);
    if (!text || !list)
        return tl_out_of_memory();
    TL_TRY(tl_file_beside_read(opened, 0, text, length));
    TL_TRY(check_text(own->file, text, length));
    for (char *at = text; (at = strchr(at, '\r')); at++) /* alone, it ends a line */
        *at = at[1] == '\n' ? '\r' : '\n';
    *list = text + (strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0);
    own->source = (tl_texts){1, list};
    return TALUS_OK;
}

static talus_status find_source(tl_model *model, settings *own) {
    if (own->source.count)
        return TALUS_OK;
    if (!own->file)
        return tl_fail(TALUS_BAD_INPUT, "it has no kernels; name their \"file\", or give their \"source\"");
    tl_file_beside opened;
    TL_TRY(tl_file_beside_open(model->source, own->file, &opened));
    talus_status status = read_opened(model, own, &opened);
    tl_file_close(&opened.file);
    return status;
}

static tl_shape parameter_shape(const settings *own, int role) {
    tl_shape shape = {(int)own->parameter_shapes[role].count};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = own->parameter_shapes[role].values[axis];
    return shape;
}

static talus_status infer_kernel(tl_model *model, tl_layer *layer) {
    settings *own = TL_OWN(settings, layer);
    TL_TRY(find_source(model, own));
    int64_t channels = layer->shape.dims[0];
    if (own->shape.rank) {
        layer->shape = own->shape;
        layer->field = (tl_field){0};
    }
    for (int role = TL_WEIGHT; role <= TL_BIAS; role++) {
        if (own->parameter_shapes[role].count > TL_MAX_RANK)
            return tl_fail(TALUS_BAD_INPUT, "a parameter has at most %d axes; join some", TL_MAX_RANK);
        tl_parameter wanted = {.kind = TL_REAL_PARAMETER,
                               .is_bias = role == TL_BIAS,
                               .shape = parameter_shape(own, role),
                               .fan_in = channels,
                               .fan_out = layer->shape.dims[0]};
        if (wanted.shape.rank)
            TL_TRY(tl_declare_parameter(model, layer, role, tl_user_tensor_names[TL_USER_WEIGHT + role], wanted));
    }
    return TALUS_OK;
}

tl_shape tl_kernel_layer_shape(const tl_model *model, const tl_layer *layer, int operand, int64_t rows) {
    const settings *own = TL_OWN(const settings, layer);
    if (operand == TL_USER_WEIGHT || operand == TL_USER_BIAS)
        return parameter_shape(own, operand - TL_USER_WEIGHT);
    if (operand < TL_USER_INPUTS && operand >= layer->input_count)
        return TL_SCALAR;
    const tl_shape *item = operand == TL_USER_OPERANDS ? &layer->shape : &tl_input_of(model, layer, operand)->shape;
    return own->channels_last ? tl_held_shape(rows, item) : tl_batched(rows, item);
}

static const char *join_lines(tl_graph *graph, tl_texts lines) {
    tl_text text = {0};
    for (int64_t i = 0; i < lines.count; i++)
        tl_text_printf(&text, "%s\n", lines.values[i]);
    const char *joined = text.failed ? tl_graph_fail(graph, TALUS_OUT_OF_MEMORY, "out of memory")
                                     : tl_graph_copy(graph, text.data, text.length + 1, 1);
    tl_text_release(&text);
    return joined;
}

static int describe_shape(const tl_shape *shape, const char *const *names, tl_user_value *values) {
    values[0] = (tl_user_value){names[0], (double)shape->dims[0]};
    values[1] = (tl_user_value){names[1], (double)tl_shape_count(shape) / (double)shape->dims[0]};
    for (int back = 1; back <= TL_MAX_SPATIAL; back++)
        values[1 + back] =
            (tl_user_value){names[1 + back], back < shape->rank ? (double)shape->dims[shape->rank - back] : 1};
    return 2 + TL_MAX_SPATIAL;
}

tl_value *tl_kernel_layer_apply(tl_graph *graph, const tl_model *model, const tl_layer *layer,
                                tl_value *const *operands) {
    static const char *const of_x[] = {"channels", "positions", "width", "height", "depth"};
    static const char *const of_y[] = {"y_channels", "y_positions", "y_width", "y_height", "y_depth"};
    const settings *own = TL_OWN(const settings, layer);
    int count = own->values.count;
    tl_user_value *values =
        tl_graph_alloc(graph, (size_t)count + 1 + TL_LENGTH(of_x) + TL_LENGTH(of_y), sizeof *values);
    const char *source = join_lines(graph, own->source);
    if (graph->status != TALUS_OK || !operands[0])
        return NULL;
    int64_t rows = operands[0]->shape.dims[0];
    for (int i = 0; i < count; i++)
        values[i] = ((const tl_user_value *)own->values.items)[i];
    values[count++] = (tl_user_value){"items", (double)rows};
    count += describe_shape(&tl_input_of(model, layer, 0)->shape, of_x, values + count);
    count += describe_shape(&layer->shape, of_y, values + count);
    tl_user_kernels kernels = {own->kernel, own->file ? own->file : "source", source, count, values};
    return tl_user_operation(graph, &kernels, operands, tl_kernel_layer_shape(model, layer, TL_USER_OPERANDS, rows));
}

static tl_value *lower_kernel(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const settings *own = TL_OWN(const settings, layer);
    tl_graph *graph = lowering->graph;
    tl_value *operands[TL_USER_OPERANDS] = {0};
    for (int i = 0; i < layer->input_count; i++) {
        operands[i] = tl_as_type(graph, inputs[i], graph->real);
        if (!own->channels_last)
            operands[i] = tl_channels_first(graph, &tl_input_of(lowering->model, layer, i)->shape, operands[i]);
    }
    for (int role = TL_WEIGHT; role <= TL_BIAS; role++)
        if (own->parameter_shapes[role].count)
            operands[TL_USER_WEIGHT + role] = tl_layer_operand(lowering, layer, role);
    tl_value *y = tl_kernel_layer_apply(graph, lowering->model, layer, operands);
    return tl_as_type(graph, own->channels_last ? y : tl_channels_last(graph, &layer->shape, y),
                      tl_result_type(lowering, layer));
}

static const tl_key value_keys[] = {
    {"name", TL_KEY_TEXT, offsetof(tl_user_value, name), .required = true},
    {"value", TL_KEY_NUMBER, offsetof(tl_user_value, value), TL_ANY_NUMBER, .required = true},
    {0},
};

static const tl_key kernel_keys[] = {
    {TL_OWN_KEY("kernel", TL_KEY_TEXT, settings, kernel), .required = true},
    {TL_OWN_KEY("file", TL_KEY_TEXT, settings, file)},
    {TL_OWN_KEY("source", TL_KEY_TEXTS, settings, source)},
    {TL_OWN_KEY("shape", TL_KEY_SHAPE, settings, shape), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("weight_shape", TL_KEY_INTEGERS, settings, parameter_shapes[TL_WEIGHT]), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("bias_shape", TL_KEY_INTEGERS, settings, parameter_shapes[TL_BIAS]), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("values", TL_KEY_LIST, settings, values), .members = value_keys, .item_size = sizeof(tl_user_value)},
    {TL_OWN_KEY("channels_last", TL_KEY_FLAG, settings, channels_last)},
    {TL_ACTIVATION_KEY},
    TL_WEIGHT_KEYS,
    {TL_LAYER_KEY("bias", TL_KEY_GROUP, bias), .members = tl_parameter_keys},
    {0},
};

const tl_layer_type tl_kernel_layer = {
    "kernel", kernel_keys, {1, TL_USER_INPUTS}, .infer = infer_kernel, .lower = lower_kernel};
