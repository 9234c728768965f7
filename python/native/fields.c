#include "native.h"

static bool fill_integer(void *place, const py_field *field, PyObject *value) {
    PyObject *whole = PyNumber_Index(value);
    if (!whole)
        return false;
    if (field->type == PY_U64) {
        *(uint64_t *)place = PyLong_AsUnsignedLongLong(whole);
    } else if (field->type == PY_I64) {
        *(int64_t *)place = PyLong_AsLongLong(whole);
    } else {
        PyArg_Parse(whole, "i", (int *)place);
    }
    Py_DECREF(whole);
    return !PyErr_Occurred();
}

static bool fill_field(void *place, const py_field *field, PyObject *value) {
    py_handle *handle = NULL;
    switch (field->type) {
    case PY_DOUBLE: return PyArg_Parse(value, "d", (double *)place);
    case PY_TEXT: return PyArg_Parse(value, PyBytes_Check(value) ? "y" : "s", (const char **)place);
    case PY_HANDLE: return py_to_handle(value, &handle) && (*(void **)place = handle->pointer);
    default: return fill_integer(place, field, value);
    }
}

bool py_fill(void *options, const py_field *fields, PyObject *values) {
    static const char *const kinds[] = {[PY_I32] = "a whole number below 2^31",
                                        [PY_I64] = "a whole number",
                                        [PY_U64] = "a whole number from 0",
                                        [PY_DOUBLE] = "a number",
                                        [PY_TEXT] = "text",
                                        [PY_HANDLE] = "data"};
    for (const py_field *field = fields; field->name && PyDict_Size(values) > 0; field++) {
        PyObject *value = PyDict_GetItemString(values, field->name);
        if (!value || value == Py_None || fill_field((char *)options + field->offset, field, value))
            continue;
        PyErr_Clear();
        return py_fail(TALUS_BAD_INPUT, "%s takes %s, not %.200R", field->name, kinds[field->type], value);
    }
    return true;
}

static PyObject *read_field(const void *place, py_field_type type) {
    switch (type) {
    case PY_I32: return PyLong_FromLong(*(const int32_t *)place);
    case PY_I64: return PyLong_FromLongLong(*(const int64_t *)place);
    case PY_U64: return PyLong_FromUnsignedLongLong(*(const uint64_t *)place);
    case PY_DOUBLE: return PyFloat_FromDouble(*(const double *)place);
    default: return py_text(*(const char *const *)place);
    }
}

PyObject *py_read(const void *result, const py_field *fields) {
    PyObject *dict = PyDict_New();
    for (; dict && fields->name; fields++)
        if (!py_put(dict, fields->name, read_field((const char *)result + fields->offset, fields->type)))
            Py_CLEAR(dict);
    return dict;
}

bool py_put(PyObject *dict, const char *key, PyObject *value) {
    bool is_put = value && PyDict_SetItemString(dict, key, value) == 0;
    Py_XDECREF(value);
    return is_put;
}

PyObject *py_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape") : Py_NewRef(Py_None);
}

PyObject *py_take_text(bool succeeded, char *text) {
    PyObject *copy = succeeded ? py_text(text) : NULL;
    talus_free(text);
    return copy;
}

PyObject *py_texts(const char *const *texts, int64_t count) {
    PyObject *list = PyList_New(count);
    for (int64_t i = 0; list && i < count; i++) {
        PyObject *text = py_text(texts[i]);
        if (!text || PyList_SetItem(list, i, text) < 0)
            Py_CLEAR(list);
    }
    return list;
}

const char **py_text_list(PyObject *tuple) {
    const char **texts = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *texts);
    if (!texts)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < PyTuple_Size(tuple); i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i])) {
            PyMem_Free(texts);
            texts = NULL;
        }
    return texts;
}
