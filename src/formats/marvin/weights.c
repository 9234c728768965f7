#include "formats/marvin/weights.h"

#include "core/arrays/source.h"
#include "core/numbers.h"
#include "core/records.h"

#include <string.h>

enum { NAME_START = 9, GATES = 4 };

static bool ends_in(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

bool tl_marvin_weights_recognised(tl_bytes start) {
    if (!tl_records_named(start))
        return false;
    const char *name = (const char *)start.data + NAME_START;
    size_t length = tl_little_endian((const unsigned char *)name - 4, 4);
    return NAME_START + length <= start.size && (ends_in(name, length, ".weight") || ends_in(name, length, ".bias"));
}

talus_status tl_marvin_weights_read(const char *path, tl_safetensors *file) {
    return tl_records_read(path, NULL, file);
}

static bool is_of_type(const tl_model *model, const tl_parameter *parameter, const char *type) {
    return strcmp(model->layers[parameter->layer].type->name, type) == 0;
}

/* Marvin's name for a parameter of an LSTM, which does not say whose it is; NULL for any other. */
static const char *lstm_name(const tl_model *model, const tl_parameter *parameter) {
    static const char *const names[][2] = {{".weight_ih", "x_transform.weight"},
                                           {".bias", "x_transform.bias"},
                                           {".weight_static", "W_xc_x_static.weight"},
                                           {".weight_hh", "transform.weight"}};
    for (int i = 0; i < TL_LENGTH(names) && is_of_type(model, parameter, "lstm"); i++)
        if (ends_in(parameter->name, strlen(parameter->name), names[i][0]))
            return names[i][1];
    return NULL;
}

/* Between Marvin's order of gates (i, f, o, g) and PyTorch's (i, f, g, o), either way. */
static void swap_last_gates(tl_array *array) {
    size_t gate = tl_array_bytes(array) / GATES;
    unsigned char *third = (unsigned char *)array->data + 2 * gate;
    for (size_t i = 0; i < gate; i++) {
        unsigned char kept = third[i];
        third[i] = third[gate + i];
        third[gate + i] = kept;
    }
}

char *tl_marvin_without_spaces(tl_arena *arena, const char *text) {
    char *copy = tl_arena_alloc(arena, strlen(text) + 1, 1);
    for (char *end = copy; copy && *text; text++)
        if (!strchr(" \t\n\v\f\r", *text))
            *end++ = *text;
    return copy;
}

static tl_named_array *first_named(tl_safetensors *file, const char *name) {
    for (int i = 0; i < file->tensor_count; i++)
        if (file->tensors[i].name && strcmp(file->tensors[i].name, name) == 0)
            return &file->tensors[i];
    return NULL;
}

/* Takes the names from all the others of that name. */
static tl_named_array *last_named(tl_safetensors *file, const char *name) {
    tl_named_array *last = NULL;
    for (int i = 0; i < file->tensor_count; i++)
        if (file->tensors[i].name && strcmp(file->tensors[i].name, name) == 0) {
            if (last)
                last->name = NULL;
            last = &file->tensors[i];
        }
    return last;
}

static bool fits(const tl_model *model, const tl_parameter *parameter, const char *path, const tl_named_array *record,
                 const tl_notices *notices) {
    const tl_shape *shape = &record->array.shape;
    tl_shape given = tl_shape_squeezed(shape), wanted = tl_shape_squeezed(&parameter->shape);
    bool has_count = tl_shape_count(shape) == parameter->count;
    bool is_flattened = shape->rank == 2 && shape->dims[0] == parameter->shape.dims[0];
    if (!has_count || !(is_flattened || tl_shape_equal(&given, &wanted)))
        tl_notify(notices, "%s: layer \"%s\" needs \"%s\" to be %s, but it is %s; as in Marvin, it is %s", path,
                  model->layers[parameter->layer].name, record->name, tl_shape_label(&parameter->shape).text,
                  tl_shape_label(shape).text, has_count ? "reshaped" : "skipped");
    return has_count;
}

static void drop_unnamed(tl_safetensors *file) {
    int kept = 0;
    for (int i = 0; i < file->tensor_count; i++)
        if (file->tensors[i].name)
            file->tensors[kept++] = file->tensors[i];
        else
            tl_array_release(&file->tensors[i].array);
    file->tensor_count = kept;
}

/* Several LSTMs take the records of one name in turn, which is how Marvin wrote them. */
talus_status tl_marvin_weights_adapt(const tl_model *model, const char *path, tl_safetensors *file,
                                     const tl_notices *notices) {
    talus_status status = TALUS_OK;
    for (int i = 0; i < model->parameter_count && status == TALUS_OK; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        const char *gated = lstm_name(model, parameter);
        const char *name = first_named(file, parameter->name) ? parameter->name
                                                              : tl_marvin_without_spaces(&file->arena, parameter->name);
        const char *own = tl_arena_format(&file->arena, "%s", parameter->name);
        status = name && own ? TALUS_OK : tl_out_of_memory();
        tl_named_array *record = status != TALUS_OK ? NULL : gated ? first_named(file, gated) : last_named(file, name);
        if (!record)
            continue;
        if (!fits(model, parameter, path, record, notices)) {
            record->name = NULL;
            continue;
        }
        record->array.shape = parameter->shape;
        record->name = own;
        if (gated)
            swap_last_gates(&record->array);
    }
    drop_unnamed(file);
    return status;
}

/* Marvin gives a convolution's bias, and batch normalisation's tensors, the rank of a batch of the layer's results. */
static tl_shape marvins_shape(const tl_model *model, const tl_parameter *parameter) {
    bool convolves = is_of_type(model, parameter, "conv") || is_of_type(model, parameter, "deconv");
    if (!is_of_type(model, parameter, "batch_norm") && !(convolves && parameter->shape.rank == 1))
        return parameter->shape;
    tl_shape shape = {.rank = 1 + model->layers[parameter->layer].shape.rank, .dims = {1}};
    for (int axis = 0; axis + 1 < shape.rank; axis++)
        shape.dims[axis + 1] = axis < parameter->shape.rank ? parameter->shape.dims[axis] : 1;
    return tl_shape_count(&shape) == parameter->count ? shape : parameter->shape;
}

static talus_status make_record(const tl_model *model, const tl_parameter *parameter, tl_arena *arena,
                                tl_named_array *record) {
    tl_array view = {.dtype = model->dtype, .shape = marvins_shape(model, parameter), .data = parameter->values};
    const char *gated = lstm_name(model, parameter);
    *record = (tl_named_array){gated ? gated : tl_marvin_without_spaces(arena, parameter->name), view};
    if (!record->name)
        return tl_out_of_memory();
    if (gated) {
        TL_TRY(tl_array_copy(&view, view.dtype, &record->array));
        swap_last_gates(&record->array);
    }
    return TALUS_OK;
}

talus_status tl_marvin_weights_write(const tl_model *model, const char *path) {
    tl_arena arena = {0};
    tl_named_array *records = tl_arena_alloc(&arena, (size_t)model->parameter_count + 1, sizeof *records);
    talus_status status = records ? TALUS_OK : tl_out_of_memory();
    int count = 0;
    for (int i = 0; i < model->parameter_count && status == TALUS_OK; i++)
        if (model->parameters[i].layer >= model->input_count && !model->parameters[i].start)
            status = make_record(model, &model->parameters[i], &arena, &records[count++]);
    if (status == TALUS_OK)
        status = tl_records_write(path, records, count);
    for (int i = 0; i < count; i++)
        tl_array_release(&records[i].array);
    tl_arena_release(&arena);
    return status;
}
