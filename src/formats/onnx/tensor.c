/* A tensor's elements: raw, in a list of their type, or in another file of the model's folder. */
#include "formats/onnx/file.h"

#include "core/os/beside.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

talus_status tl_onnx_dtype(int64_t code, talus_dtype *dtype) {
    static const struct {
        int code;
        talus_dtype dtype;
    } types[] = {{1, TALUS_F32},  {2, TALUS_U8},   {3, TALUS_I8},   {4, TALUS_U16},  {5, TALUS_I16},
                 {6, TALUS_I32},  {7, TALUS_I64},  {9, TALUS_I8},   {10, TALUS_F16}, {11, TALUS_F64},
                 {12, TALUS_U32}, {13, TALUS_U64}, {16, TALUS_BF16}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (types[i].code == code) {
            *dtype = types[i].dtype;
            return TALUS_OK;
        }
    return tl_fail(TALUS_BAD_INPUT,
                   "elements of ONNX's type %" PRId64 " are not supported; use floats of 16 bits or more, or integers",
                   code);
}

static talus_status refuse_size(const tl_array *array, double held) {
    return tl_fail(TALUS_BAD_INPUT,
                   "%s %s needs %zu bytes, but the file has %.0f for it; copy or export the model again",
                   tl_shape_label(&array->shape).text, tl_dtype_name(array->dtype), tl_array_bytes(array), held);
}

static talus_status read_place(const TlPb__Tensor *tensor, const char *key, int64_t *number) {
    const char *text = tl_onnx_find_pair(tensor->external, tensor->n_external, key);
    if (!text)
        return TALUS_OK;
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end)
        return tl_fail(TALUS_BAD_INPUT, "the %s of its external data is no number; export the model again", key);
    return TALUS_OK;
}

/* Once for each file, however many tensors name it and however they spell its name. */
static talus_status make_room(tl_onnx_file *file, const tl_file_beside *data) {
    if (json_object_get(file->counted_files, data->identity.text))
        return TALUS_OK;
    file->counted_files = file->counted_files ? file->counted_files : json_object();
    file->room += TL_ONNX_ROOM_PER_BYTE * (size_t)data->size;
    return json_object_set_new(file->counted_files, data->identity.text, json_true()) == 0 ? TALUS_OK
                                                                                           : tl_out_of_memory();
}

static talus_status read_range(tl_onnx_file *file, const TlPb__Tensor *tensor, tl_file_beside *data, tl_array *array) {
    int64_t offset = 0, needed = (int64_t)tl_array_bytes(array), length = needed;
    TL_TRY(read_place(tensor, "offset", &offset));
    TL_TRY(read_place(tensor, "length", &length));
    if (length != needed)
        return refuse_size(array, (double)length);
    if (offset > data->size || data->size - offset < needed)
        return tl_fail_at(refuse_size(array, offset > data->size ? 0 : (double)(data->size - offset)), "%s",
                          data->file.path);
    TL_TRY(make_room(file, data));
    TL_TRY(tl_onnx_allocate(file, array->dtype, &array->shape, array));
    return tl_file_beside_read(data, offset, array->data, (size_t)needed);
}

static talus_status read_external(tl_onnx_file *file, TlPb__Tensor *tensor, tl_array *array) {
    const char *location = tl_onnx_find_pair(tensor->external, tensor->n_external, "location");
    if (file->has_no_folder)
        return tl_fail(TALUS_BAD_INPUT,
                       "its weights are in another file; load the model by its path, or export it as one file");
    tl_file_beside data;
    TL_TRY(tl_file_beside_open(file->path, tl_onnx_text(location), &data));
    talus_status status = read_range(file, tensor, &data, array);
    tl_file_close(&data.file);
    if (status == TALUS_OK) { /* a graph may be translated more than once */
        tensor->is_external = 0;
        tensor->has_raw = true;
        tensor->raw = (ProtobufCBinaryData){tl_array_bytes(array), array->data};
    }
    return status;
}

static talus_status read_list(tl_onnx_file *file, const TlPb__Tensor *tensor, tl_array *array) {
    size_t count = tensor->n_narrow_integers, size = tl_dtype_size(array->dtype), stride = sizeof(int32_t);
    void *list = tensor->narrow_integers;
    switch (array->dtype) {
    case TALUS_F32: count = tensor->n_floats, list = tensor->floats; break;
    case TALUS_F64: count = tensor->n_doubles, list = tensor->doubles, stride = sizeof(double); break;
    case TALUS_I64: count = tensor->n_integers, list = tensor->integers, stride = sizeof(int64_t); break;
    case TALUS_U32:
    case TALUS_U64:
        count = tensor->n_unsigned_integers, list = tensor->unsigned_integers, stride = sizeof(uint64_t);
        break;
    default: break;
    }
    if (count * size != tl_array_bytes(array))
        return refuse_size(array, (double)(count * size));
    TL_TRY(tl_onnx_allocate(file, array->dtype, &array->shape, array));
    for (size_t i = 0; i < count; i++) /* the low bytes come first */
        memcpy((char *)array->data + i * size, (const char *)list + i * stride, size);
    return TALUS_OK;
}

talus_status tl_onnx_read_tensor(tl_onnx_file *file, TlPb__Tensor *tensor, tl_array *array) {
    *array = (tl_array){0};
    TL_TRY(tl_onnx_dtype(tensor->type, &array->dtype));
    if (tensor->n_dims > TL_MAX_RANK)
        return tl_fail(TALUS_BAD_INPUT, "it has %zu axes, and the limit is %d; use fewer", tensor->n_dims, TL_MAX_RANK);
    for (; array->shape.rank < (int)tensor->n_dims; array->shape.rank++)
        array->shape.dims[array->shape.rank] = tensor->dims[array->shape.rank];
    if (tl_shape_count(&array->shape) <= 0) /* refuses a shape that cannot be */
        return tl_onnx_allocate(file, array->dtype, &array->shape, array);
    if (tensor->is_external)
        return read_external(file, tensor, array);
    if (!tensor->has_raw)
        return read_list(file, tensor, array);
    if (tensor->raw.len != tl_array_bytes(array))
        return refuse_size(array, (double)tensor->raw.len);
    array->data = tensor->raw.data;
    return TALUS_OK;
}
