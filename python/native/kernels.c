/* Building kernels and launching them. */
#include "native.h"

enum { MOST_ARGUMENTS = 32, MOST_RANK = 3 };

static void destroy_program(void *program) {
    talus_program_destroy(program);
}

static PyObject *list_parameters(const talus_kernel *kernel) {
    PyObject *list = PyList_New(talus_kernel_get_signature(kernel)->parameter_count);
    for (int32_t i = 0; list && i < PyList_Size(list); i++) {
        const talus_kernel_parameter *parameter = talus_kernel_get_parameter(kernel, i);
        PyObject *facts =
            Py_BuildValue("ssii", parameter->name, parameter->type_name, (int)parameter->mark, (int)parameter->type);
        if (!facts || PyList_SetItem(list, i, facts) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Gives the program, and a dict of each kernel's handle and its parameters' (name, type name, mark, type). */
static PyObject *program_compile(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *context;
    const char *source, *name;
    talus_program *program = NULL;
    bool is_built = PyArg_ParseTuple(args, "O&yy", py_to_handle, &context, &source, &name) &&
                    PY_USE(context, PY_IN_TURN, talus_program_compile(context->pointer, source, name, &program));
    PyObject *owner = py_take(is_built, program, destroy_program, NULL), *kernels = owner ? PyDict_New() : NULL;
    for (int32_t i = 0; kernels && talus_program_kernel(program, i); i++) {
        const talus_kernel *kernel = talus_program_kernel(program, i);
        if (!py_put(kernels, talus_kernel_get_signature(kernel)->name,
                    Py_BuildValue("NN", py_take(true, (void *)kernel, NULL, owner), list_parameters(kernel))))
            Py_CLEAR(kernels);
    }
    return Py_BuildValue("NN", owner, kernels);
}

typedef struct launch {
    talus_context *context;
    const talus_kernel *kernel;
    int32_t rank, count;
    int64_t range[MOST_RANK];
    talus_argument arguments[MOST_ARGUMENTS];
    py_operand operands[MOST_ARGUMENTS];
} launch;

static bool read_range(launch *self, PyObject *range) {
    bool is_list = PyTuple_Check(range) || PyList_Check(range);
    Py_ssize_t rank = is_list ? PySequence_Size(range) : 1;
    for (self->rank = 0; self->rank < rank && rank <= MOST_RANK && !PyErr_Occurred(); self->rank++) {
        PyObject *size = is_list ? PySequence_GetItem(range, self->rank) : Py_NewRef(range);
        self->range[self->rank] = size ? PyLong_AsLongLong(size) : -1;
        Py_XDECREF(size);
    }
    if (self->rank > 0 && !PyErr_Occurred())
        return true;
    PyErr_Clear();
    return py_fail(TALUS_BAD_INPUT, "%s: the range comes first, as a whole number or a tuple of up to 3; not %.80R",
                   talus_kernel_get_signature(self->kernel)->name, range);
}

static bool read_number(const talus_kernel_parameter *parameter, PyObject *value, talus_argument *argument) {
    if (parameter->type <= TALUS_F16 || !PyIndex_Check(value)) {
        *argument = talus_number(PyFloat_AsDouble(value));
        return !PyErr_Occurred();
    }
    int overflow = 0;
    *argument = talus_integer(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (overflow)
        *argument = talus_unsigned64(PyLong_AsUnsignedLongLong(value));
    return !PyErr_Occurred();
}

static bool read_argument(launch *self, int32_t index, PyObject *value) {
    const talus_kernel_parameter *parameter = talus_kernel_get_parameter(self->kernel, index);
    talus_argument *argument = &self->arguments[index];
    py_operand *operand = &self->operands[index];
    operand->view.buffer.obj = NULL;
    operand->owns_buffer = false;
    if (parameter->mark == TALUS_MARK_VAL && parameter->type != TALUS_RAW)
        return read_number(parameter, value, argument);
    if (!py_operand_open(value, self->context, parameter->type == TALUS_RAW, operand))
        return false;
    *argument = operand->argument;
    if (parameter->mark == TALUS_MARK_VAL && !operand->buffer)
        argument->kind = TALUS_GIVEN_STRUCT;
    bool is_written = parameter->mark == TALUS_MARK_OUT || parameter->mark == TALUS_MARK_INOUT;
    return !is_written || !operand->view.is_read_only || py_fail(TALUS_BAD_INPUT, "it is read-only");
}

/* Replaces the exception by an Error that names the argument. */
static void blame(const launch *self, int32_t index) {
    PyObject *kind, *reason, *traceback;
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return;
    PyErr_Fetch(&kind, &reason, &traceback);
    const talus_kernel_parameter *parameter = talus_kernel_get_parameter(self->kernel, index);
    py_fail(TALUS_BAD_INPUT, "%s: argument %s (%s%s): %S", talus_kernel_get_signature(self->kernel)->name,
            parameter->name, parameter->mark == TALUS_MARK_VAL ? "" : "an array of ", parameter->type_name,
            reason ? reason : kind);
    Py_XDECREF(kind);
    Py_XDECREF(reason);
    Py_XDECREF(traceback);
}

static int on_pass(int64_t done, int64_t passes, void *function) {
    if (function == Py_None)
        return done < passes && py_poll();
    return py_enter() ? py_leave(PyObject_CallFunction(function, "LL", (long long)done, (long long)passes)) : 1;
}

static talus_status run(const launch *self, int64_t passes, PyObject *on_progress) {
    if (passes == 1 && on_progress == Py_None)
        return talus_launch(self->context, self->kernel, self->rank, self->range, self->count, self->arguments);
    talus_status status = talus_launch_passes(self->context, self->kernel, self->rank, self->range, self->count,
                                              self->arguments, passes, on_pass, on_progress);
    return status == TALUS_CANCELLED ? TALUS_OK : status;
}

static PyObject *kernel_launch(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *context, *kernel;
    PyObject *range, *values, *on_progress;
    long long passes;
    if (!PyArg_ParseTuple(args, "O&O&OO!LO", py_to_handle, &context, py_to_handle, &kernel, &range, &PyList_Type,
                          &values, &passes, &on_progress))
        return NULL;
    launch self; /* too large to zero for each launch */
    self.context = context->pointer;
    self.kernel = kernel->pointer;
    Py_ssize_t count = PyList_Size(values);
    if (count != talus_kernel_get_signature(self.kernel)->parameter_count || count > MOST_ARGUMENTS)
        return py_fail(TALUS_BAD_INPUT, "the kernel does not take %zd arguments", count);
    bool is_ready = read_range(&self, range);
    for (self.count = 0; is_ready && self.count < count; self.count++)
        if (!(is_ready = read_argument(&self, self.count, PyList_GetItem(values, self.count))))
            blame(&self, self.count);
    bool is_done = is_ready && PY_USE(context, PY_IN_TURN, run(&self, passes, on_progress));
    for (int32_t i = 0; i < self.count; i++)
        py_operand_close(&self.operands[i]);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef py_kernel_functions[] = {
    {"program_compile", program_compile, METH_VARARGS}, {"kernel_launch", kernel_launch, METH_VARARGS}, {0}};
