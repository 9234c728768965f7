/* L-BFGS. Python's functions receive addresses, which talus._vectors copies from and to. */
#include "native.h"

enum { X, LOWER, UPPER, GRADIENT, ARRAY_COUNT };

static int objective(talus_evaluation *at, void *values) {
    if (!py_enter())
        return 1;
    PyObject *f = PyObject_CallFunction(PyDict_GetItemString(values, "objective"), "NN",
                                        PyLong_FromVoidPtr((void *)at->x), PyLong_FromVoidPtr(at->gradient));
    if (f && PyFloat_Check(f))
        at->f = PyFloat_AsDouble(f);
    return py_leave(f);
}

static int poll_on_iteration(const talus_iterate *iterate, void *unused) {
    (void)iterate, (void)unused;
    return py_poll();
}

static int on_iteration(const talus_iterate *iterate, void *values) {
    static const py_field fields[] = {PY_FIELD(talus_iterate, iteration),
                                      PY_FIELD(talus_iterate, evaluations),
                                      PY_FIELD(talus_iterate, f),
                                      PY_FIELD(talus_iterate, gradient_norm),
                                      {0}};
    if (!py_enter())
        return 1;
    return py_leave(PyObject_CallFunction(PyDict_GetItemString(values, "on_iteration"), "NN",
                                          PyLong_FromVoidPtr((void *)iterate->x), py_read(iterate, fields)));
}

#define OPTION(name) PY_FIELD(talus_minimize_options, name)
static const py_field option_fields[] = {OPTION(device),
                                         OPTION(context),
                                         OPTION(threads),
                                         OPTION(gradient_source),
                                         OPTION(difference_step),
                                         OPTION(history),
                                         OPTION(l1),
                                         OPTION(l1_first),
                                         OPTION(l1_count),
                                         OPTION(gradient_tolerance),
                                         OPTION(relative_gradient_tolerance),
                                         OPTION(decrease_tolerance),
                                         OPTION(max_iterations),
                                         OPTION(max_evaluations),
                                         OPTION(max_seconds),
                                         OPTION(c1),
                                         OPTION(c2),
                                         OPTION(max_trials),
                                         {0}};

static bool read_options(PyObject *values, PyObject *arrays, py_view *of, talus_minimize_options *options) {
    *options = (talus_minimize_options){.size = sizeof *options, .on_notice = py_on_notice, .user = values};
    if (!py_views_open(arrays, of, ARRAY_COUNT) || !py_fill(options, option_fields, values))
        return false;
    options->objective_on_device = options->arrays_on_device = options->context != NULL;
    options->on_iteration = PyDict_GetItemString(values, "on_iteration") ? on_iteration : poll_on_iteration;
    options->lower = of[LOWER].address;
    options->upper = of[UPPER].address;
    options->gradient = of[GRADIENT].address;
    return true;
}

static talus_status search(const py_handle *model, py_view *x, const talus_minimize_options *options,
                           talus_minimize_result *result) {
    return model ? talus_minimize_model(model->pointer, x->address, x->count, options, result)
                 : talus_minimize(objective, x->address, x->count, x->dtype, options, result);
}

/* `values` holds the options and the functions; `objective_model` is None unless a model is the objective. */
static PyObject *minimize(PyObject *Py_UNUSED(module), PyObject *args) {
#define RESULT(name) PY_FIELD(talus_minimize_result, name)
    static const py_field fields[] = {RESULT(status),      RESULT(f),         RESULT(gradient_norm), RESULT(iterations),
                                      RESULT(evaluations), RESULT(gradients), RESULT(seconds),       {0}};
    PyObject *objective_model, *values, *arrays;
    py_handle *model = NULL;
    if (!PyArg_ParseTuple(args, "OO!O", &objective_model, &PyDict_Type, &values, &arrays) ||
        (objective_model != Py_None && !py_to_handle(objective_model, &model)))
        return NULL;
    py_view of[ARRAY_COUNT];
    talus_minimize_options options;
    talus_minimize_result result = {.size = sizeof result};
    talus_status status = TALUS_OK;
    bool is_done = read_options(values, arrays, of, &options) &&
                   PY_USE(model, PY_SHARED, py_allow_unfinished(search(model, &of[X], &options, &result), &status));
    py_views_close(of, ARRAY_COUNT);
    return is_done ? Py_BuildValue("NNss", py_outcome(status), py_read(&result, fields),
                                   talus_minimize_status_name(result.status), result.device)
                   : NULL;
}

static PyObject *check_gradient(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *values, *arrays;
    if (!PyArg_ParseTuple(args, "O!O", &PyDict_Type, &values, &arrays))
        return NULL;
    py_view of[ARRAY_COUNT];
    talus_minimize_options options;
    bool agrees = read_options(values, arrays, of, &options) &&
                  PY_CALL(talus_check_gradient(objective, of[X].address, of[X].count, of[X].dtype, &options, NULL));
    py_views_close(of, ARRAY_COUNT);
    return agrees ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef py_minimize_functions[] = {
    {"minimize", minimize, METH_VARARGS}, {"check_gradient", check_gradient, METH_VARARGS}, {0}};
