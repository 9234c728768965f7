/* Training a step at a time, and evaluating. A trainer's calls each need its model alone. */
#include "native.h"

static PyObject *read_figure(const talus_figure *figure) {
    talus_array_info array = {.size = sizeof array};
    if (!figure->array)
        return PyFloat_FromDouble(figure->value);
    talus_array_get_info(figure->array, &array);
    return Py_BuildValue(
        "dsNN", figure->value, py_dtype_format(array.dtype), py_shape(array.shape, array.rank),
        PyByteArray_FromStringAndSize(array.values, array.count * (Py_ssize_t)py_dtype_size(array.dtype)));
}

/* A dict of numbers, and of (mean, format, shape, bytes) for arrays. It is empty for NULL. */
static PyObject *read_figures(const talus_figures *figures) {
    PyObject *dict = PyDict_New();
    for (int64_t i = 0; dict && i < talus_figures_count(figures); i++) {
        talus_figure figure = {.size = sizeof figure};
        talus_figures_at(figures, i, &figure);
        if (!py_put(dict, figure.name, read_figure(&figure)))
            Py_CLEAR(dict);
    }
    return dict;
}

static int tell(PyObject *callbacks, const char *name, const talus_figures *figures) {
    if (!py_enter())
        return 1;
    return py_leave(PyObject_CallFunction(PyDict_GetItemString(callbacks, name), "N", read_figures(figures)));
}

static int on_step(const talus_figures *figures, void *callbacks) {
    return tell(callbacks, "on_step", figures);
}

static int on_epoch(const talus_figures *figures, void *callbacks) {
    return tell(callbacks, "on_epoch", figures);
}

typedef struct run {
    talus_trainer *trainer;
    py_handle *model;
    talus_figures *test;
} run;

/* Closing waits for the threads that read the data, which may need the GIL. */
static void destroy_run(void *pointer) {
    run *self = pointer;
    PyThreadState *thread = PyEval_SaveThread();
    talus_trainer_close(self->trainer);
    PyEval_RestoreThread(thread);
    talus_figures_destroy(self->test);
    PyMem_Free(self);
}

static int to_run(PyObject *object, void *found) {
    py_handle *handle;
    return py_to_handle(object, &handle) && (*(run **)found = handle->pointer);
}

#define OPTION(name) PY_FIELD(talus_train_options, name)
static const py_field train_fields[] = {OPTION(epochs),
                                        OPTION(steps),
                                        OPTION(batch),
                                        OPTION(lr),
                                        OPTION(solver),
                                        OPTION(freeze),
                                        OPTION(unfreeze),
                                        OPTION(seed),
                                        OPTION(scale),
                                        OPTION(test),
                                        OPTION(resume),
                                        OPTION(out),
                                        OPTION(checkpoint_every),
                                        OPTION(validation),
                                        OPTION(validation_fraction),
                                        OPTION(validate_every),
                                        OPTION(monitor),
                                        OPTION(patience),
                                        OPTION(tolerance),
                                        OPTION(keep),
                                        OPTION(class_weights),
                                        OPTION(augment),
                                        OPTION(log),
                                        OPTION(report_every),
                                        OPTION(sync_batch_norm),
                                        OPTION(report),
                                        OPTION(tensorboard),
                                        {0}};

/* The caller keeps `callbacks` for as long as it calls the trainer. They may refer back to it, which a handle's own
 * reference would hide from the collector. */
static PyObject *trainer_open(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    PyObject *data_handle, *values, *callbacks;
    talus_data *data;
    talus_train_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&OO!O!", py_to_handle, &model, &data_handle, &PyDict_Type, &values, &PyDict_Type,
                          &callbacks) ||
        !py_to_data(data_handle, &data) || !py_fill(&options, train_fields, values))
        return NULL;
    run *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    self->model = model;
    options.user = callbacks;
    options.on_progress = py_progress_for(callbacks);
    options.on_step = PyDict_GetItemString(callbacks, "on_step") ? on_step : NULL;
    options.on_epoch = PyDict_GetItemString(callbacks, "on_epoch") ? on_epoch : NULL;
    options.figures = &self->test;
    PyObject *kept = PyTuple_Pack(3, model, data_handle, values);
    bool is_open = kept && PY_USE(model, PY_ALONE, talus_trainer_open(model->pointer, data, &options, &self->trainer));
    PyObject *handle = py_take(is_open, self, destroy_run, kept);
    Py_XDECREF(kept);
    return handle;
}

static talus_status close_trainer(run *self) {
    talus_trainer_close(self->trainer);
    self->trainer = NULL;
    return TALUS_OK;
}

static PyObject *trainer_close(PyObject *Py_UNUSED(module), PyObject *object) {
    run *self;
    return to_run(object, &self) && PY_USE(self->model, PY_ALONE, close_trainer(self)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *trainer_step(PyObject *Py_UNUSED(module), PyObject *args) {
    run *self;
    long long steps;
    talus_status status;
    bool is_done =
        PyArg_ParseTuple(args, "O&L", to_run, &self, &steps) &&
        PY_USE(self->model, PY_ALONE, py_allow_unfinished(talus_trainer_step(self->trainer, steps), &status));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *act(PyObject *object, talus_status (*call)(talus_trainer *)) {
    run *self;
    talus_status status;
    bool is_done =
        to_run(object, &self) && PY_USE(self->model, PY_ALONE, py_allow_unfinished(call(self->trainer), &status));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *trainer_sync(PyObject *Py_UNUSED(module), PyObject *object) {
    return act(object, talus_trainer_sync);
}

static PyObject *trainer_finish(PyObject *Py_UNUSED(module), PyObject *object) {
    return act(object, talus_trainer_finish);
}

static PyObject *trainer_debug(PyObject *Py_UNUSED(module), PyObject *object) {
    run *self;
    char *json = NULL;
    bool is_done = to_run(object, &self) && PY_USE(self->model, PY_ALONE, talus_trainer_debug(self->trainer, &json));
    return py_take_text(is_done, json);
}

static talus_status examine(const run *self, talus_train_result *result, talus_figures **latest) {
    talus_status status = talus_trainer_get_result(self->trainer, result);
    return status == TALUS_OK ? talus_trainer_get_figures(self->trainer, latest) : status;
}

/* Gives the result so far, the latest figures, and those of the test data. */
static PyObject *trainer_result(PyObject *Py_UNUSED(module), PyObject *object) {
#define RESULT(name) PY_FIELD(talus_train_result, name)
    static const py_field fields[] = {
        RESULT(steps),     RESULT(loss),       RESULT(seconds),     RESULT(steps_per_second),
        RESULT(out),       RESULT(best),       RESULT(best_step),   RESULT(accuracy),
        RESULT(test_loss), RESULT(final_step), RESULT(stop_reason), {0}};
    run *self;
    talus_train_result result = {.size = sizeof result};
    talus_figures *latest = NULL;
    PyObject *found = NULL;
    if (to_run(object, &self) && PY_USE(self->model, PY_ALONE, examine(self, &result, &latest)))
        found = Py_BuildValue("NNN", py_read(&result, fields), read_figures(latest), read_figures(self->test));
    talus_figures_destroy(latest);
    return found;
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {PY_FIELD(talus_evaluate_options, batch), {0}};
    py_handle *model;
    talus_data *data;
    PyObject *values, *found = NULL;
    talus_figures *figures = NULL;
    talus_evaluate_options options = {.size = sizeof options, .figures = &figures};
    talus_evaluate_result result = {.size = sizeof result};
    if (!PyArg_ParseTuple(args, "O&O&O!", py_to_handle, &model, py_to_data, &data, &PyDict_Type, &values) ||
        !py_fill(&options, fields, values))
        return NULL;
    options.user = values;
    options.on_progress = py_progress_for(values);
    if (PY_USE(model, PY_SHARED, talus_evaluate(model->pointer, data, &options, &result)))
        found = Py_BuildValue("LddN", (long long)result.items, result.loss, result.accuracy, read_figures(figures));
    talus_figures_destroy(figures);
    return found;
}

PyMethodDef py_training_functions[] = {{"trainer_open", trainer_open, METH_VARARGS},
                                       {"trainer_close", trainer_close, METH_O},
                                       {"trainer_step", trainer_step, METH_VARARGS},
                                       {"trainer_sync", trainer_sync, METH_O},
                                       {"trainer_finish", trainer_finish, METH_O},
                                       {"trainer_debug", trainer_debug, METH_O},
                                       {"trainer_result", trainer_result, METH_O},
                                       {"evaluate", evaluate, METH_VARARGS},
                                       {0}};
