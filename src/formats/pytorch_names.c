#include "formats/pytorch_names.h"

#include "core/numbers.h"

#include <ctype.h>
#include <string.h>

static const char counter_role[] = "num_batches_tracked", first_layer[] = "_l0";

static const char *role_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool begins(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool has_layer_under(const tl_model *model, const char *prefix) {
    for (int i = 0; i < model->layer_count; i++)
        if (begins(model->layers[i].name, prefix))
            return true;
    return false;
}

/* DataParallel and torch.compile each put a module round the model. */
static const char *unwrapped(const tl_model *model, const char *name) {
    static const char *const wrappers[] = {"module.", "_orig_mod."};
    for (int i = 0; i < TL_LENGTH(wrappers); i++)
        if (begins(name, wrappers[i]) && !has_layer_under(model, wrappers[i])) {
            name += strlen(wrappers[i]);
            i = -1;
        }
    return name;
}

static bool has_parameter(const tl_model *model, const char *name) {
    for (int i = 0; i < model->parameter_count; i++)
        if (strcmp(model->parameters[i].name, name) == 0)
            return true;
    return false;
}

/* Both biases get one name. NULL when memory runs out. */
static const char *talus_name(tl_arena *arena, const char *name) {
    static const char *const roles[][2] = {
        {"weight_ih", "weight_ih"}, {"weight_hh", "weight_hh"}, {"bias_ih", "bias"}, {"bias_hh", "bias"}};
    const char *role = role_of(name);
    for (int i = 0; i < TL_LENGTH(roles) && role != name; i++)
        if (begins(role, roles[i][0])) {
            const char *suffix = role + strlen(roles[i][0]);
            return tl_arena_format(arena, "%.*s%s.%s", (int)(role - 1 - name), name,
                                   strcmp(suffix, first_layer) == 0 ? "" : suffix, roles[i][1]);
        }
    return name;
}

static talus_status add_to(tl_arena *arena, tl_array *sum, const tl_array *other) {
    int64_t count = tl_shape_count(&sum->shape);
    tl_array first = *sum;
    *sum = (tl_array){first.dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32, first.shape,
                      .data = tl_arena_alloc(arena, (size_t)count + 1, sizeof(double))};
    for (int64_t i = 0; sum->data && i < count; i++)
        tl_element_set(sum->data, sum->dtype, i,
                       tl_element_get(first.data, first.dtype, i) + tl_element_get(other->data, other->dtype, i));
    tl_array_release(&first);
    return sum->data ? TALUS_OK : tl_out_of_memory();
}

/* Lists the tensor in `file` under talus's name. What is left in it is the caller's to release. */
static talus_status adopt(const tl_model *model, tl_safetensors *file, tl_named_array *tensor) {
    const char *role = role_of(tensor->name), *name = talus_name(&file->arena, unwrapped(model, tensor->name));
    if (!name)
        return tl_out_of_memory();
    tl_array *other_bias = begins(role, "bias_") ? (tl_array *)tl_safetensors_find(file, name) : NULL;
    if (other_bias && tl_shape_equal(&other_bias->shape, &tensor->array.shape))
        return add_to(&file->arena, other_bias, &tensor->array);
    bool is_counter = strcmp(role, counter_role) == 0;
    if (is_counter && !has_parameter(model, name))
        return TALUS_OK;
    if (is_counter && tl_shape_count(&tensor->array.shape) == 1) { /* talus counts in floating point */
        float counted = (float)tl_element_get(tensor->array.data, tensor->array.dtype, 0);
        tl_array_release(&tensor->array);
        tensor->array = (tl_array){TALUS_F32, TL_SCALAR, .data = tl_arena_copy(&file->arena, &counted, sizeof counted)};
        TL_TRY(tensor->array.data ? TALUS_OK : tl_out_of_memory());
    }
    file->tensors[file->tensor_count++] = (tl_named_array){name, tensor->array};
    tensor->array = (tl_array){0};
    return TALUS_OK;
}

talus_status tl_from_pytorch_names(const tl_model *model, tl_safetensors *file) {
    talus_status status = TALUS_OK;
    int count = file->tensor_count;
    file->tensor_count = 0;
    for (int i = 0; i < count; i++) {
        tl_named_array tensor = file->tensors[i];
        if (status == TALUS_OK)
            status = adopt(model, file, &tensor);
        tl_array_release(&tensor.array);
    }
    return status;
}

/* Where a layer's name has PyTorch's number for it, as in lstm_l1_reverse; else its end. */
static const char *find_suffix(const char *layer) {
    for (const char *at = strstr(layer, "_l"); at; at = strstr(at + 1, "_l")) {
        const char *rest = at + 2 + strspn(at + 2, "0123456789");
        if (isdigit((unsigned char)at[2]) && strcmp(at, first_layer) != 0 && (!*rest || strcmp(rest, "_reverse") == 0))
            return at;
    }
    return layer + strlen(layer);
}

static bool list_tensor(tl_safetensors *file, const char *name, tl_array array) {
    file->tensors[file->tensor_count++] = (tl_named_array){name, array};
    return name && array.data;
}

static bool list_lstm_tensor(tl_safetensors *file, const char *layer, const char *role, tl_array array) {
    const char *suffix = find_suffix(layer);
    return list_tensor(
        file,
        tl_arena_format(&file->arena, "%.*s.%s%s", (int)(suffix - layer), layer, role, *suffix ? suffix : first_layer),
        array);
}

talus_status tl_to_pytorch_names(const tl_model *model, tl_safetensors *file) {
    file->tensors = tl_arena_alloc(&file->arena, 2 * (size_t)model->parameter_count + 1, sizeof *file->tensors);
    bool listed = file->tensors;
    for (int i = 0; listed && i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        const tl_layer *layer = &model->layers[parameter->layer];
        const char *role = role_of(parameter->name);
        tl_array array = {model->dtype, parameter->shape, .data = parameter->values};
        if (strcmp(layer->type->name, "lstm") != 0 || strcmp(role, "weight_static") == 0) {
            listed = list_tensor(file, parameter->name, array);
        } else if (!parameter->is_bias) {
            listed = list_lstm_tensor(file, layer->name, role, array);
        } else {
            listed = list_lstm_tensor(file, layer->name, "bias_ih", array);
            array.data = tl_arena_alloc(&file->arena, tl_array_bytes(&array), 1);
            listed = listed && list_lstm_tensor(file, layer->name, "bias_hh", array);
        }
    }
    return listed ? TALUS_OK : tl_out_of_memory();
}
