#include "native.h"

PyObject *py_take(bool succeeded, void *pointer, void (*destroy)(void *), PyObject *kept) {
    py_handle *handle = succeeded ? PyObject_New(py_handle, py_handle_type) : NULL;
    if (!handle) {
        if (destroy)
            destroy(pointer);
        return NULL;
    }
    *handle = (py_handle){handle->base, pointer, destroy, Py_XNewRef(kept), 0};
    return &handle->base;
}

int py_to_handle(PyObject *object, void *handle) {
    *(py_handle **)handle = (py_handle *)object;
    if (Py_IS_TYPE(object, py_handle_type))
        return 1;
    PyErr_Format(PyExc_TypeError, "%R is not a handle of talus's", object);
    return 0;
}

static void destroy_handle(PyObject *object) {
    py_handle *handle = (py_handle *)object;
    if (handle->destroy)
        handle->destroy(handle->pointer);
    if (handle->lock)
        PyThread_free_lock(handle->lock);
    Py_XDECREF(handle->kept);
    PyObject_Free(object);
    Py_DECREF(py_handle_type);
}

static void destroy_array(void *array) {
    talus_array_destroy(array);
}

PyObject *py_take_array(bool succeeded, talus_array *array) {
    return py_take(succeeded, array, destroy_array, NULL);
}

static int lend_values(PyObject *object, Py_buffer *buffer, int flags) {
    _Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "the shape is lent as it is");
    const py_handle *handle = (py_handle *)object;
    talus_array_info info = {.size = sizeof info};
    if (handle->destroy != destroy_array || talus_array_get_info(handle->pointer, &info) != TALUS_OK) {
        PyErr_SetString(PyExc_BufferError, "this handle holds no array");
        return -1;
    }
    Py_ssize_t size = (Py_ssize_t)py_dtype_size(info.dtype);
    if (PyBuffer_FillInfo(buffer, object, (void *)info.values, info.count * size, 0, flags) < 0)
        return -1;
    if ((flags & PyBUF_ND) && (flags & PyBUF_FORMAT)) {
        buffer->format = (char *)py_dtype_format(info.dtype);
        buffer->itemsize = size;
        buffer->ndim = info.rank;
        buffer->shape = (Py_ssize_t *)info.shape;
        buffer->strides = NULL; /* which means row-major */
    }
    return 0;
}

PyTypeObject *py_make_handle_type(void) {
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy_handle}, {Py_bf_getbuffer, lend_values}, {0}};
    PyType_Spec spec = {"talus._native.Handle", sizeof(py_handle), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}
