#include "dlpack.h"
#include "native.h"

static const struct {
    const char *format;
    uint8_t kind, bytes;
} types[] = {[TALUS_F32] = {"f", DLPACK_FLOAT, 4},    [TALUS_F64] = {"d", DLPACK_FLOAT, 8},
             [TALUS_BF16] = {"H", DLPACK_BFLOAT, 2},  [TALUS_F16] = {"e", DLPACK_FLOAT, 2},
             [TALUS_U8] = {"B", DLPACK_UNSIGNED, 1},  [TALUS_I8] = {"b", DLPACK_SIGNED, 1},
             [TALUS_U16] = {"H", DLPACK_UNSIGNED, 2}, [TALUS_I16] = {"h", DLPACK_SIGNED, 2},
             [TALUS_U32] = {"I", DLPACK_UNSIGNED, 4}, [TALUS_I32] = {"i", DLPACK_SIGNED, 4},
             [TALUS_U64] = {"L", DLPACK_UNSIGNED, 8}, [TALUS_I64] = {"l", DLPACK_SIGNED, 8}};

const char *py_dtype_format(talus_dtype dtype) {
    return types[dtype].format;
}

uint8_t py_dtype_kind(talus_dtype dtype) {
    return types[dtype].kind;
}

size_t py_dtype_size(talus_dtype dtype) {
    return types[dtype].bytes;
}

PyObject *py_shape(const int64_t *extents, int32_t rank) {
    PyObject *shape = PyTuple_New(rank);
    for (int32_t axis = 0; shape && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(extents[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) < 0)
            Py_CLEAR(shape);
    }
    return shape;
}

/* A buffer is described as DLPack would describe it. */
static bool describe(const dlpack_tensor *tensor, py_view *view) {
    for (view->dtype = TALUS_F32;
         types[view->dtype].kind != tensor->kind || types[view->dtype].bytes * 8 != tensor->bits || tensor->lanes != 1;
         view->dtype++)
        if (view->dtype == TALUS_I64)
            return py_fail(TALUS_BAD_INPUT, "an array's elements are neither integers nor real numbers; convert them");
    if (tensor->rank < 0 || tensor->rank > PY_MOST_AXES)
        return py_fail(TALUS_BAD_INPUT, "an array has %d axes; give at most %d", tensor->rank, PY_MOST_AXES);
    int64_t count = 1;
    bool is_dense = true;
    for (int axis = tensor->rank - 1; axis >= 0; count *= view->shape[axis--]) {
        view->shape[axis] = tensor->shape[axis];
        is_dense &= !tensor->strides || tensor->strides[axis] == count || tensor->shape[axis] == 1;
    }
    if (!is_dense && count > 0)
        return py_fail(TALUS_BAD_INPUT, "an array is not contiguous and row-major; give a copy that is");
    view->rank = tensor->rank;
    view->is_on_card = tensor->device_type == DLPACK_CUDA || tensor->device_type == DLPACK_MANAGED;
    view->count = count;
    view->bytes = (size_t)count * py_dtype_size(view->dtype);
    view->address = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return true;
}

/* The capsule is only looked into, so its own destructor releases the tensor. */
static bool open_capsule(PyObject *capsule, py_view *view) {
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        const dlpack_managed *managed = PyCapsule_GetPointer(capsule, "dltensor");
        return describe(&managed->tensor, view);
    }
    const dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!versioned)
        return false;
    if (versioned->major != 1)
        return py_fail(TALUS_BAD_INPUT, "an array has version %u of DLPack, and talus knows version 1",
                       versioned->major);
    view->is_read_only = versioned->flags & DLPACK_READ_ONLY;
    return describe(&versioned->tensor, view);
}

static uint8_t kind_of(const char *format) {
    format += *format == '@' || *format == '=' || *format == '<';
    if (strlen(format) != 1 || !strchr("efdbhilqBHILQ", *format))
        return UINT8_MAX;
    return strchr("efd", *format) ? DLPACK_FLOAT : *format >= 'a' ? DLPACK_SIGNED : DLPACK_UNSIGNED;
}

bool py_view_open(PyObject *object, py_view *view) {
    Py_buffer *buffer = &view->buffer;
    buffer->obj = NULL;
    view->is_read_only = false;
    if (PyCapsule_CheckExact(object))
        return open_capsule(object, view);
    if (PyObject_GetBuffer(object, buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0)
        return false;
    view->is_read_only = buffer->readonly;
    dlpack_tensor tensor = {.data = buffer->buf,
                            .rank = buffer->ndim,
                            .kind = kind_of(buffer->format),
                            .bits = (uint8_t)(buffer->itemsize * 8),
                            .lanes = 1,
                            .shape = (int64_t *)buffer->shape};
    if (describe(&tensor, view))
        return true;
    py_view_close(view);
    return false;
}

bool py_view_open_bytes(PyObject *object, py_view *view) {
    if (PyCapsule_CheckExact(object))
        return py_view_open(object, view);
    view->buffer.obj = NULL;
    if (PyObject_GetBuffer(object, &view->buffer, PyBUF_SIMPLE) < 0)
        return false;
    view->address = view->buffer.buf;
    view->bytes = (size_t)view->buffer.len;
    view->is_read_only = view->buffer.readonly;
    view->is_on_card = false;
    return true;
}

void py_view_close(py_view *view) {
    if (view->buffer.obj)
        PyBuffer_Release(&view->buffer);
}

bool py_views_open(PyObject *tuple, py_view *views, int count) {
    for (int i = 0; i < count; i++)
        views[i].address = views[i].buffer.obj = NULL;
    for (int i = 0; i < count; i++) {
        PyObject *array = PyTuple_GetItem(tuple, i);
        if (!array || (array != Py_None && !py_view_open(array, &views[i])))
            return false;
    }
    return true;
}

void py_views_close(py_view *views, int count) {
    for (int i = 0; i < count; i++)
        py_view_close(&views[i]);
}

bool py_arrays_open(PyObject *list, py_arrays *arrays) {
    arrays->count = 0;
    Py_ssize_t count = PyList_Size(list);
    if (count < 1 || count > PY_MOST_ARRAYS)
        return py_fail(TALUS_BAD_INPUT, "%zd arrays were given; give 1 to %d", count, PY_MOST_ARRAYS);
    for (Py_ssize_t i = 0; i < count; i++) {
        py_view *view = &arrays->views[i];
        if (!py_view_open(PyList_GetItem(list, i), view))
            return false;
        arrays->count++;
        talus_status status = talus_array_wrap(view->address, view->dtype, view->rank, view->shape, &arrays->arrays[i]);
        if (status != TALUS_OK)
            return py_fail(status, "%s", talus_error());
    }
    return true;
}

void py_arrays_close(py_arrays *arrays) {
    for (int32_t i = 0; i < arrays->count; i++) {
        talus_array_destroy(arrays->arrays[i]);
        py_view_close(&arrays->views[i]);
    }
}
