/* Data sets, from files, from arrays and from Python's own objects. */
#include "native.h"

static void destroy_data(void *data) {
    talus_data_destroy(data);
}

static PyObject *data_open(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {PY_FIELD(talus_data_options, target),
                                      PY_FIELD(talus_data_options, features),
                                      PY_FIELD(talus_data_options, task),
                                      {0}};
    PyObject *names, *values;
    int has_labels;
    talus_data_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O!pO!", &PyTuple_Type, &names, &has_labels, &PyDict_Type, &values) ||
        !py_fill(&options, fields, values))
        return NULL;
    const char **paths = py_text_list(names);
    int64_t count = PyTuple_Size(names);
    talus_data *data = NULL;
    bool is_open = paths && PY_CALL(has_labels ? talus_data_open_with(paths[0], &options, &data)
                                               : talus_data_open_inputs(paths, count, &options, &data));
    PyMem_Free(paths);
    return py_take(is_open, data, destroy_data, NULL);
}

static PyObject *data_from_arrays(PyObject *Py_UNUSED(module), PyObject *list) {
    py_arrays given;
    talus_data *data = NULL;
    bool is_made = py_arrays_open(list, &given) &&
                   PY_CALL(talus_data_from_arrays((const talus_array *const *)given.arrays, given.count, &data));
    py_arrays_close(&given);
    return py_take(is_made, data, destroy_data, NULL);
}

/* Runs on a thread of the library's. `read` gives a tuple of bytes of the right lengths, or None if it has failed. */
static int read_item(int64_t item, void *const *columns, void *read) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *rows = PyObject_CallFunction(read, "L", (long long)item);
    bool has_failed = !rows || !PyTuple_Check(rows);
    for (Py_ssize_t i = 0; !has_failed && i < PyTuple_Size(rows); i++) {
        PyObject *row = PyTuple_GetItem(rows, i);
        memcpy(columns[i], PyBytes_AsString(row), (size_t)PyBytes_Size(row));
    }
    if (!rows)
        PyErr_WriteUnraisable(read);
    Py_XDECREF(rows);
    PyGILState_Release(state);
    return has_failed;
}

static PyObject *data_from_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *read, *list;
    long long items, classes;
    if (!PyArg_ParseTuple(args, "OLLO", &read, &items, &classes, &list))
        return NULL;
    talus_callback_options options = {.size = sizeof options, .items = items, .classes = classes, .user = read};
    py_arrays examples;
    talus_data *data = NULL;
    bool is_made = py_arrays_open(list, &examples) &&
                   PY_CALL(talus_data_from_callback(read_item, (const talus_array *const *)examples.arrays,
                                                    examples.count, &options, &data));
    py_arrays_close(&examples);
    return py_take(is_made, data, destroy_data, read);
}

int py_to_data(PyObject *object, void *data) {
    py_handle *handle = NULL;
    if (object != Py_None && !py_to_handle(object, &handle))
        return 0;
    *(talus_data **)data = handle ? handle->pointer : NULL;
    return 1;
}

PyMethodDef py_data_functions[] = {{"data_open", data_open, METH_VARARGS},
                                   {"data_from_arrays", data_from_arrays, METH_O},
                                   {"data_from_function", data_from_function, METH_VARARGS},
                                   {0}};
