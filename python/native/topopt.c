/* Topology optimisation. Only one Python function ever has a handle, and its callback may read the design. */
#include "native.h"

static void destroy_topopt(void *topopt) {
    talus_topopt_destroy(topopt);
}

static PyObject *topopt_make(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {PY_FIELD(talus_topopt_options, device),
                                      PY_FIELD(talus_topopt_options, threads),
                                      PY_FIELD(talus_topopt_options, f32),
                                      {0}};
    const char *source;
    int is_json;
    PyObject *values, *settings;
    talus_topopt_options options = {.size = sizeof options, .on_notice = py_on_notice};
    if (!PyArg_ParseTuple(args, "ypO!O!", &source, &is_json, &PyDict_Type, &values, &PyTuple_Type, &settings) ||
        !py_fill(&options, fields, values))
        return NULL;
    const char **texts = py_text_list(settings);
    options.settings = texts;
    options.setting_count = PyTuple_Size(settings);
    talus_topopt *topopt = NULL;
    bool is_made = texts && PY_CALL((is_json ? talus_topopt_create : talus_topopt_load)(source, &options, &topopt));
    PyMem_Free(texts);
    return py_take(is_made, topopt, destroy_topopt, NULL);
}

static PyObject *read_info(const talus_topopt_info *info) {
#define INFO(name) PY_FIELD(talus_topopt_info, name)
    static const py_field fields[] = {INFO(device), INFO(compliance), INFO(volume),   INFO(iterations), INFO(seconds),
                                      INFO(change), INFO(converged),  INFO(residual), INFO(load_cases), {0}};
    PyObject *facts = py_read(info, fields);
    if (facts && !py_put(facts, "size", py_shape(info->elements, (int32_t)info->dimensions)))
        Py_CLEAR(facts);
    return facts;
}

static int on_iteration(const talus_topopt_info *info, void *function) {
    return py_enter() ? py_leave(PyObject_CallFunction(function, "N", read_info(info))) : 1;
}

static PyObject *topopt_run(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *topopt;
    PyObject *function;
    talus_topopt_info info = {.size = sizeof info};
    talus_status status = TALUS_OK;
    if (!PyArg_ParseTuple(args, "O&O", py_to_handle, &topopt, &function) ||
        !PY_CALL((status = talus_topopt_run(topopt->pointer, on_iteration, function)) == TALUS_CANCELLED ? TALUS_OK
                                                                                                         : status))
        return NULL;
    talus_topopt_get_info(topopt->pointer, &info);
    return read_info(&info);
}

static PyObject *topopt_read(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *topopt;
    int field, load_case;
    Py_buffer values;
    if (!PyArg_ParseTuple(args, "O&iiw*", py_to_handle, &topopt, &field, &load_case, &values))
        return NULL;
    bool is_done = PY_CALL(talus_topopt_read(topopt->pointer, (talus_topopt_field)field, load_case, values.buf,
                                             values.len / (int64_t)sizeof(double)));
    PyBuffer_Release(&values);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *use_file(PyObject *args, talus_status (*call)(talus_topopt *, const char *)) {
    py_handle *topopt;
    const char *path;
    bool is_done = PyArg_ParseTuple(args, "O&y", py_to_handle, &topopt, &path) && PY_CALL(call(topopt->pointer, path));
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *topopt_write(PyObject *Py_UNUSED(module), PyObject *args) {
    return use_file(args, talus_topopt_write);
}

static PyObject *topopt_save(PyObject *Py_UNUSED(module), PyObject *args) {
    return use_file(args, talus_topopt_save);
}

static PyObject *topopt_resume(PyObject *Py_UNUSED(module), PyObject *args) {
    return use_file(args, talus_topopt_resume);
}

static PyObject *topopt_check_writable(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *path;
    return PyArg_Parse(name, "y", &path) && PY_CALL(talus_topopt_check_writable(path)) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef py_topopt_functions[] = {{"topopt_make", topopt_make, METH_VARARGS},
                                     {"topopt_run", topopt_run, METH_VARARGS},
                                     {"topopt_read", topopt_read, METH_VARARGS},
                                     {"topopt_write", topopt_write, METH_VARARGS},
                                     {"topopt_save", topopt_save, METH_VARARGS},
                                     {"topopt_resume", topopt_resume, METH_VARARGS},
                                     {"topopt_check_writable", topopt_check_writable, METH_O},
                                     {0}};
