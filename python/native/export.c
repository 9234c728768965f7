/* Lending a buffer to another library, as a DLPack capsule. */
#include "dlpack.h"
#include "native.h"

typedef struct loan {
    dlpack_managed managed;
    dlpack_versioned versioned;
    PyObject *handle;
    int64_t shape[PY_MOST_AXES], strides[PY_MOST_AXES];
} loan;

/* The borrower may call this on any thread, and after Python has ended. */
static void end_loan(loan *self) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->handle);
        PyGILState_Release(state);
    }
    free(self);
}

static void release_managed(dlpack_managed *managed) {
    end_loan(managed->owner);
}

static void release_versioned(dlpack_versioned *versioned) {
    end_loan(versioned->owner);
}

/* A borrower renames the capsule, and releases the tensor itself. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        release_managed(PyCapsule_GetPointer(capsule, "dltensor"));
    else if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        release_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

static PyObject *buffer_export(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *buffer;
    PyObject *shape;
    int is_versioned;
    dlpack_tensor tensor = {.lanes = 1};
    if (!PyArg_ParseTuple(args, "O&O!(ii)p", py_to_handle, &buffer, &PyTuple_Type, &shape, &tensor.device_type,
                          &tensor.device_id, &is_versioned))
        return NULL;
    talus_buffer_info info = {.size = sizeof info};
    talus_buffer_get_info(buffer->pointer, &info);
    if (info.type == TALUS_RAW || PyTuple_Size(shape) > PY_MOST_AXES)
        return PyErr_Format(PyExc_BufferError, "DLPack cannot describe this array; use its numpy()");
    loan *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    tensor.data = info.address;
    tensor.rank = (int32_t)PyTuple_Size(shape);
    tensor.kind = py_dtype_kind((talus_dtype)info.type);
    tensor.bits = (uint8_t)(8 * py_dtype_size((talus_dtype)info.type));
    tensor.shape = self->shape;
    tensor.strides = self->strides;
    for (int64_t axis = tensor.rank - 1, stride = 1; axis >= 0; stride *= self->shape[axis--]) {
        self->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        self->strides[axis] = stride;
    }
    self->managed = (dlpack_managed){tensor, self, release_managed};
    self->versioned = (dlpack_versioned){.major = 1, .owner = self, .release = release_versioned, .tensor = tensor};
    self->handle = Py_NewRef(&buffer->base);
    PyObject *capsule = is_versioned ? PyCapsule_New(&self->versioned, "dltensor_versioned", destroy_capsule)
                                     : PyCapsule_New(&self->managed, "dltensor", destroy_capsule);
    if (!capsule)
        end_loan(self);
    return capsule;
}

PyMethodDef py_export_functions[] = {{"buffer_export", buffer_export, METH_VARARGS}, {0}};
