/* Making, changing, describing and writing models. */
#include "native.h"

static void destroy_model(void *model) {
    talus_model_destroy(model);
}

/* `source` is a file's name or JSON, as `is_json` says; or the handle of a model to copy. */
static bool make(PyObject *source, bool is_json, const talus_model_options *options, talus_model **model) {
    py_handle *original = NULL;
    const char *text = NULL;
    if (!PyBytes_Check(source))
        return py_to_handle(source, &original) &&
               PY_USE(original, PY_SHARED, talus_model_clone(original->pointer, options, model));
    return PyArg_Parse(source, "y", &text) &&
           PY_CALL((is_json ? talus_model_create : talus_model_load)(text, options, model));
}

static PyObject *model_make(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {
        PY_FIELD(talus_model_options, device),        PY_FIELD(talus_model_options, dtype),
        PY_FIELD(talus_model_options, tuning),        PY_FIELD(talus_model_options, threads),
        PY_FIELD(talus_model_options, tf32),          PY_FIELD(talus_model_options, ranks),
        PY_FIELD(talus_model_options, trust_kernels), {0}};
    PyObject *source, *values, *settings, *extents;
    int is_json;
    py_view shape;
    talus_model_options options = {.size = sizeof options, .on_notice = py_on_notice};
    if (!PyArg_ParseTuple(args, "OpO!O!O", &source, &is_json, &PyDict_Type, &values, &PyTuple_Type, &settings,
                          &extents) ||
        !py_fill(&options, fields, values) || !py_view_open(extents, &shape))
        return NULL;
    const char **texts = py_text_list(settings);
    options.settings = texts;
    options.setting_count = PyTuple_Size(settings);
    options.input_shape = shape.address;
    options.input_rank = shape.count;
    talus_model *model = NULL;
    bool is_made = texts && make(source, is_json, &options, &model);
    PyMem_Free(texts);
    py_view_close(&shape);
    return py_take(is_made, model, destroy_model, NULL);
}

static PyObject *change(PyObject *args, talus_status (*call)(talus_model *, const char *)) {
    py_handle *model;
    const char *text;
    bool is_done = PyArg_ParseTuple(args, "O&y", py_to_handle, &model, &text) &&
                   PY_USE(model, PY_ALONE, call(model->pointer, text));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *model_load_weights(PyObject *Py_UNUSED(module), PyObject *args) {
    return change(args, talus_model_load_weights);
}

static PyObject *model_freeze(PyObject *Py_UNUSED(module), PyObject *args) {
    return change(args, talus_model_freeze);
}

static PyObject *model_unfreeze(PyObject *Py_UNUSED(module), PyObject *args) {
    return change(args, talus_model_unfreeze);
}

static PyObject *model_set_scale(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    double scale;
    bool is_done = PyArg_ParseTuple(args, "O&d", py_to_handle, &model, &scale) &&
                   PY_USE(model, PY_ALONE, talus_model_set_scale(model->pointer, scale));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *model_save(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    const char *path;
    bool is_done = PyArg_ParseTuple(args, "O&y", py_to_handle, &model, &path) &&
                   PY_USE(model, PY_SHARED, talus_model_save(model->pointer, path));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *model_export(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    const char *path;
    char *advice = NULL;
    bool is_done = PyArg_ParseTuple(args, "O&y", py_to_handle, &model, &path) &&
                   PY_USE(model, PY_SHARED, talus_model_export(model->pointer, path, &advice));
    return py_take_text(is_done, advice);
}

static PyObject *model_describe(PyObject *Py_UNUSED(module), PyObject *object) {
    py_handle *model;
    char *json = NULL;
    bool is_done =
        py_to_handle(object, &model) && PY_USE(model, PY_SHARED, talus_model_describe(model->pointer, &json));
    return py_take_text(is_done, json);
}

static PyObject *model_check_gradients(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    talus_gradient_options options = {.size = sizeof options};
    char *json = NULL;
    bool is_done = PyArg_ParseTuple(args, "O&ddK", py_to_handle, &model, &options.low, &options.high, &options.seed) &&
                   PY_USE(model, PY_SHARED, talus_model_check_gradients(model->pointer, &options, &json));
    return py_take_text(is_done, json);
}

/* The texts last only until the model is changed, so they are copied before the GIL is let go again. */
static PyObject *model_info(PyObject *Py_UNUSED(module), PyObject *object) {
    py_handle *model;
    talus_model_info info = {.size = sizeof info};
    if (!py_to_handle(object, &model) || !PY_USE(model, PY_SHARED, talus_model_get_info(model->pointer, &info)))
        return NULL;
    return Py_BuildValue("{sNsNsLsNsN}", "name", py_text(info.name), "device", py_text(info.device), "input_count",
                         (long long)info.input_count, "class_names", py_texts(info.class_names, info.class_name_count),
                         "measurement_names", py_texts(info.measurement_names, info.measurement_count));
}

static PyObject *model_get_parameter(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    const char *name;
    talus_array *values = NULL;
    bool is_done = PyArg_ParseTuple(args, "O&s", py_to_handle, &model, &name) &&
                   PY_USE(model, PY_SHARED, talus_model_get_parameter(model->pointer, name, &values));
    return py_take_array(is_done, values);
}

static PyObject *model_set_parameter(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    const char *name;
    PyObject *list;
    py_arrays values;
    if (!PyArg_ParseTuple(args, "O&sO!", py_to_handle, &model, &name, &PyList_Type, &list))
        return NULL;
    bool is_done = py_arrays_open(list, &values) &&
                   PY_USE(model, PY_ALONE, talus_model_set_parameter(model->pointer, name, values.arrays[0]));
    py_arrays_close(&values);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef py_model_functions[] = {{"model_make", model_make, METH_VARARGS},
                                    {"model_load_weights", model_load_weights, METH_VARARGS},
                                    {"model_freeze", model_freeze, METH_VARARGS},
                                    {"model_unfreeze", model_unfreeze, METH_VARARGS},
                                    {"model_set_scale", model_set_scale, METH_VARARGS},
                                    {"model_save", model_save, METH_VARARGS},
                                    {"model_export", model_export, METH_VARARGS},
                                    {"model_describe", model_describe, METH_O},
                                    {"model_check_gradients", model_check_gradients, METH_VARARGS},
                                    {"model_info", model_info, METH_O},
                                    {"model_get_parameter", model_get_parameter, METH_VARARGS},
                                    {"model_set_parameter", model_set_parameter, METH_VARARGS},
                                    {0}};
