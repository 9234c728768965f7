/* Contexts, their buffers, and copies. Threads take turns at a context. */
#include "native.h"

static void destroy_context(void *context) {
    talus_context_destroy(context);
}

/* One that is `kept` is never destroyed: that would wait for its stream, whose owner may have destroyed it by then. */
static PyObject *context_open(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {PY_FIELD(talus_context_options, device),
                                      PY_FIELD(talus_context_options, threads),
                                      PY_FIELD(talus_context_options, check),
                                      {0}};
    PyObject *values, *stream;
    int is_kept;
    talus_context_options options = {.size = sizeof options, .on_notice = py_on_notice};
    if (!PyArg_ParseTuple(args, "O!O!p", &PyDict_Type, &values, &PyLong_Type, &stream, &is_kept) ||
        !py_fill(&options, fields, values))
        return NULL;
    options.cuda_stream = PyLong_AsVoidPtr(stream);
    talus_context *context = NULL;
    talus_context_info info = {.size = sizeof info};
    if (PyErr_Occurred() || !PY_CALL(talus_context_open(&options, &context))) {
        talus_context_destroy(context);
        return NULL;
    }
    talus_context_get_info(context, &info);
    return Py_BuildValue("Ns", py_take(true, context, is_kept ? NULL : destroy_context, NULL), info.device);
}

static PyObject *context_wait(PyObject *Py_UNUSED(module), PyObject *object) {
    py_handle *context;
    bool is_done = py_to_handle(object, &context) && PY_USE(context, PY_IN_TURN, talus_context_wait(context->pointer));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *context_follow(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *later, *earlier;
    talus_event *event = NULL;
    bool is_done = PyArg_ParseTuple(args, "O&O&", py_to_handle, &later, py_to_handle, &earlier) &&
                   PY_USE(earlier, PY_IN_TURN, talus_event_record(earlier->pointer, &event)) &&
                   PY_USE(later, PY_IN_TURN, talus_context_follow(later->pointer, event));
    talus_event_destroy(event);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static void destroy_buffer(void *buffer) {
    talus_buffer_destroy(buffer);
}

static PyObject *buffer_create(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *context;
    int type;
    long long count;
    talus_buffer *buffer = NULL;
    bool is_made = PyArg_ParseTuple(args, "O&iL", py_to_handle, &context, &type, &count) &&
                   PY_USE(context, PY_IN_TURN, talus_buffer_create(context->pointer, type, count, &buffer));
    return py_take(is_made, buffer, destroy_buffer, NULL);
}

static talus_status transfer(talus_context *context, talus_buffer *buffer, void *values, bool reads) {
    talus_buffer_info info = {.size = sizeof info};
    talus_buffer_get_info(buffer, &info);
    if (!values)
        return talus_buffer_zero(context, buffer, 0, info.count);
    return reads ? talus_buffer_read(context, buffer, 0, info.count, values)
                 : talus_buffer_write(context, buffer, 0, info.count, values);
}

/* Reads all of a buffer into an array of its size, or writes it from one; or with None, zeroes it. */
static PyObject *buffer_transfer(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *context, *buffer;
    PyObject *array;
    int reads;
    Py_buffer values = {0};
    if (!PyArg_ParseTuple(args, "O&O&Op", py_to_handle, &context, py_to_handle, &buffer, &array, &reads) ||
        (array != Py_None && PyObject_GetBuffer(array, &values, PyBUF_SIMPLE) < 0))
        return NULL;
    bool is_done = PY_USE(context, PY_IN_TURN, transfer(context->pointer, buffer->pointer, values.buf, reads));
    PyBuffer_Release(&values);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

bool py_operand_open(PyObject *object, talus_context *context, bool as_bytes, py_operand *operand) {
    py_view *view = &operand->view;
    view->buffer.obj = NULL;
    operand->owns_buffer = view->is_read_only = false;
    operand->buffer = Py_IS_TYPE(object, py_handle_type) ? ((py_handle *)object)->pointer : NULL;
    operand->argument = talus_whole(operand->buffer);
    if (operand->buffer)
        return true;
    if (!(as_bytes ? py_view_open_bytes : py_view_open)(object, view))
        return false;
    int32_t type = as_bytes ? TALUS_RAW : (int32_t)view->dtype;
    int64_t count = as_bytes ? (int64_t)view->bytes : view->count;
    operand->argument = talus_host(type, count, view->address);
    if (!view->is_on_card)
        return true;
    talus_status status = talus_buffer_wrap(context, type, count, view->address, &operand->buffer);
    operand->owns_buffer = true;
    operand->argument = talus_whole(operand->buffer);
    return status == TALUS_OK || py_fail(status, "%s", talus_error());
}

void py_operand_close(py_operand *operand) {
    if (operand->owns_buffer)
        talus_buffer_destroy(operand->buffer);
    py_view_close(&operand->view);
}

static talus_status copy_on_card(talus_context *context, void *to, void *from, int64_t bytes) {
    talus_buffer *target = NULL, *source = NULL;
    talus_status status = talus_buffer_wrap(context, TALUS_RAW, bytes, to, &target);
    if (status == TALUS_OK)
        status = talus_buffer_wrap(context, TALUS_RAW, bytes, from, &source);
    if (status == TALUS_OK)
        status = talus_buffer_copy(context, target, 0, source, 0, bytes);
    talus_buffer_destroy(target);
    talus_buffer_destroy(source);
    return status;
}

/* Copies all of an array to an address, or fills it from there: on the card of a context that no other thread has, or
 * with None on the host. */
static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *context, *array, *number;
    int fills;
    py_view view;
    if (!PyArg_ParseTuple(args, "OOO!p", &context, &array, &PyLong_Type, &number, &fills) ||
        !py_view_open(array, &view))
        return NULL;
    void *address = PyLong_AsVoidPtr(number);
    void *to = fills ? view.address : address, *from = fills ? address : view.address;
    bool is_done = true;
    if (context != Py_None)
        is_done = PY_CALL(copy_on_card(((py_handle *)context)->pointer, to, from, (int64_t)view.bytes));
    else if (view.bytes > 0)
        memcpy(to, from, view.bytes);
    py_view_close(&view);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

/* An array's type, shape and address. */
static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *array) {
    py_view view;
    if (!py_view_open(array, &view))
        return NULL;
    py_view_close(&view);
    return Py_BuildValue("iNN", (int)view.dtype, py_shape(view.shape, view.rank), PyLong_FromVoidPtr(view.address));
}

PyMethodDef py_context_functions[] = {{"context_open", context_open, METH_VARARGS},
                                      {"context_wait", context_wait, METH_O},
                                      {"context_follow", context_follow, METH_VARARGS},
                                      {"buffer_create", buffer_create, METH_VARARGS},
                                      {"buffer_transfer", buffer_transfer, METH_VARARGS},
                                      {"copy", copy, METH_VARARGS},
                                      {"describe", describe, METH_O},
                                      {0}};
