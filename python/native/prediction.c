/* Running a model. */
#include "native.h"

/* `values` is None, or a dict that must outlive the call. */
static bool read_options(PyObject *values, talus_predict_options *options) {
    static const py_field fields[] = {PY_FIELD(talus_predict_options, output),
                                      PY_FIELD(talus_predict_options, batch),
                                      PY_FIELD(talus_predict_options, phase),
                                      PY_FIELD(talus_predict_options, form),
                                      {0}};
    *options = (talus_predict_options){.size = sizeof *options, .on_progress = py_progress_for(values), .user = values};
    return !PyDict_Check(values) || py_fill(options, fields, values);
}

static PyObject *predict(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    PyObject *list, *values;
    talus_predict_options options;
    if (!PyArg_ParseTuple(args, "O&O!O", py_to_handle, &model, &PyList_Type, &list, &values) ||
        !read_options(values, &options))
        return NULL;
    py_arrays inputs;
    talus_array *output = NULL;
    bool is_done =
        py_arrays_open(list, &inputs) && PY_USE(model, PY_SHARED,
                                                talus_predict(model->pointer, (const talus_array *const *)inputs.arrays,
                                                              inputs.count, &options, &output));
    py_arrays_close(&inputs);
    return py_take_array(is_done, output);
}

static PyObject *predict_data(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model;
    talus_data *data;
    PyObject *values;
    talus_predict_options options;
    talus_array *output = NULL;
    bool is_done = PyArg_ParseTuple(args, "O&O&O", py_to_handle, &model, py_to_data, &data, &values) &&
                   read_options(values, &options) &&
                   PY_USE(model, PY_SHARED, talus_predict_data(model->pointer, data, &options, &output));
    return py_take_array(is_done, output);
}

static bool open_tensors(PyObject *list, talus_context *context, py_operand *operands, talus_tensor *tensors) {
    const int32_t most_axes = sizeof tensors->shape / sizeof *tensors->shape;
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        const py_view *view = &operands[i].view;
        if (!py_operand_open(PyList_GetItem(list, i), context, false, &operands[i]))
            return false;
        if (view->rank > most_axes)
            return py_fail(TALUS_BAD_INPUT, "an input has %d axes; give at most %d", view->rank, most_axes);
        tensors[i] = (talus_tensor){operands[i].buffer, view->dtype, view->rank};
        memcpy(tensors[i].shape, view->shape, (size_t)view->rank * sizeof *view->shape);
    }
    return true;
}

static bool run_on_card(py_handle *model, py_handle *context, const talus_tensor *inputs, int32_t count,
                        const talus_predict_options *options, PyObject *output) {
    py_operand room = {0};
    bool is_done = py_operand_open(output, context->pointer, false, &room) &&
                   py_begin(&(py_call){context, PY_IN_TURN, .also_shared = model}) &&
                   py_end(talus_predict_buffers(model->pointer, context->pointer, inputs, count, options, room.buffer));
    py_operand_close(&room);
    return is_done;
}

/* `allocate(shape, dtype)` gives the output's capsule. */
static PyObject *predict_on_card(PyObject *Py_UNUSED(module), PyObject *args) {
    py_handle *model, *context;
    PyObject *list, *values, *allocate, *output = NULL;
    talus_predict_options options;
    if (!PyArg_ParseTuple(args, "O&O&O!OO", py_to_handle, &model, py_to_handle, &context, &PyList_Type, &list, &values,
                          &allocate) ||
        !read_options(values, &options))
        return NULL;
    if (PyList_Size(list) > PY_MOST_ARRAYS)
        return py_fail(TALUS_BAD_INPUT, "%zd inputs were given; give at most %d", PyList_Size(list), PY_MOST_ARRAYS);
    int32_t count = (int32_t)PyList_Size(list);
    py_operand operands[PY_MOST_ARRAYS] = {0};
    talus_tensor inputs[PY_MOST_ARRAYS], result = {0};
    if (open_tensors(list, context->pointer, operands, inputs) &&
        PY_USE(model, PY_SHARED, talus_predict_shape(model->pointer, inputs, count, &options, &result)))
        output = PyObject_CallFunction(allocate, "Ni", py_shape(result.shape, result.rank), (int)result.dtype);
    bool is_done = output && run_on_card(model, context, inputs, count, &options, output);
    Py_XDECREF(output);
    for (int32_t i = 0; i < count; i++)
        py_operand_close(&operands[i]);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *generate(PyObject *Py_UNUSED(module), PyObject *args) {
    static const py_field fields[] = {PY_FIELD(talus_generate_options, temperature),
                                      PY_FIELD(talus_generate_options, seed),
                                      PY_FIELD(talus_generate_options, output),
                                      {0}};
    py_handle *model;
    Py_buffer prompt, symbols;
    PyObject *values;
    talus_generate_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&y*w*O!", py_to_handle, &model, &prompt, &symbols, &PyDict_Type, &values))
        return NULL;
    bool is_done = py_fill(&options, fields, values) &&
                   PY_USE(model, PY_SHARED,
                          talus_generate(model->pointer, prompt.buf, prompt.len / (int64_t)sizeof(int32_t), &options,
                                         symbols.buf, symbols.len / (int64_t)sizeof(int32_t)));
    PyBuffer_Release(&prompt);
    PyBuffer_Release(&symbols);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef py_prediction_functions[] = {{"predict", predict, METH_VARARGS},
                                         {"predict_data", predict_data, METH_VARARGS},
                                         {"predict_on_card", predict_on_card, METH_VARARGS},
                                         {"generate", generate, METH_VARARGS},
                                         {0}};
