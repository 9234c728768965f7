/* Reduce, scan, sort and histogram. Python has checked that the arrays' lengths fit each other. */
#include "native.h"

enum { MOST_OPERANDS = 4 };

typedef struct operands {
    py_handle *context;
    long long count; /* of elements */
    py_operand of[MOST_OPERANDS];
} operands;

/* `arrays` is a tuple. Close them whatever the answer. */
static bool open_operands(operands *self, PyObject *arrays, bool as_bytes) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(arrays) && i < MOST_OPERANDS; i++)
        if (!py_operand_open(PyTuple_GetItem(arrays, i), self->context->pointer, as_bytes, &self->of[i]))
            return false;
    return true;
}

static PyObject *close_operands(operands *self, bool succeeded) {
    for (int i = 0; i < MOST_OPERANDS; i++)
        py_operand_close(&self->of[i]);
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* `kind` is 0 to reduce, 1 to scan and 2 to scan exclusively. */
static PyObject *combine(PyObject *Py_UNUSED(module), PyObject *args) {
    operands self = {0};
    PyObject *arrays, *program;
    const char *name;
    int kind, as_bytes;
    if (!PyArg_ParseTuple(args, "O&LO!pOsi", py_to_handle, &self.context, &self.count, &PyTuple_Type, &arrays,
                          &as_bytes, &program, &name, &kind))
        return NULL;
    const talus_program *operators = program == Py_None ? NULL : ((py_handle *)program)->pointer;
    return close_operands(
        &self, open_operands(&self, arrays, as_bytes) &&
                   PY_USE(self.context, PY_IN_TURN,
                          (kind == 0   ? talus_reduce
                           : kind == 1 ? talus_scan
                                       : talus_scan_exclusive)(self.context->pointer, operators, name, self.count,
                                                               self.of[0].argument, self.of[1].argument)));
}

static talus_status copy_operand(const operands *self, const py_operand *to, const py_operand *from) {
    if (to->buffer)
        return talus_buffer_copy(self->context->pointer, to->buffer, 0, from->buffer, 0, self->count);
    memcpy(to->view.address, from->view.address, to->view.bytes);
    return TALUS_OK;
}

static talus_status sort_copies(const operands *self, bool has_values, bool descending) {
    talus_sort_options options = {
        .size = sizeof options, .values = has_values ? &self->of[3].argument : NULL, .descending = descending};
    talus_status status = copy_operand(self, &self->of[1], &self->of[0]);
    if (status == TALUS_OK && has_values)
        status = copy_operand(self, &self->of[3], &self->of[2]);
    return status == TALUS_OK ? talus_sort(self->context->pointer, self->count, self->of[1].argument, &options)
                              : status;
}

/* The arrays are the keys and their result, and perhaps the values and theirs. */
static PyObject *sort(PyObject *Py_UNUSED(module), PyObject *args) {
    operands self = {0};
    PyObject *arrays;
    int descending;
    if (!PyArg_ParseTuple(args, "O&LO!p", py_to_handle, &self.context, &self.count, &PyTuple_Type, &arrays,
                          &descending))
        return NULL;
    bool has_values = PyTuple_Size(arrays) == MOST_OPERANDS;
    return close_operands(&self, open_operands(&self, arrays, false) &&
                                     PY_USE(self.context, PY_IN_TURN, sort_copies(&self, has_values, descending)));
}

static PyObject *histogram(PyObject *Py_UNUSED(module), PyObject *args) {
    operands self = {0};
    PyObject *arrays;
    long long bins;
    double low, high;
    if (!PyArg_ParseTuple(args, "O&LO!Ldd", py_to_handle, &self.context, &self.count, &PyTuple_Type, &arrays, &bins,
                          &low, &high))
        return NULL;
    return close_operands(&self, open_operands(&self, arrays, false) &&
                                     PY_USE(self.context, PY_IN_TURN,
                                            talus_histogram(self.context->pointer, self.count, self.of[0].argument,
                                                            bins, low, high, self.of[1].argument)));
}

PyMethodDef py_collective_functions[] = {
    {"combine", combine, METH_VARARGS}, {"sort", sort, METH_VARARGS}, {"histogram", histogram, METH_VARARGS}, {0}};
