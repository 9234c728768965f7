/* Importing talus._native. */
#include "native.h"

PyObject *py_error_class, *py_notify;
PyTypeObject *py_handle_type;

static bool find_objects(void) {
    PyObject *errors = PyImport_ImportModule("talus._errors");
    py_error_class = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    py_notify = py_error_class ? PyObject_GetAttrString(errors, "notify") : NULL;
    Py_XDECREF(errors);
    py_handle_type = py_notify ? py_make_handle_type() : NULL;
    return py_handle_type;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "talus._native", .m_size = -1};
    PyMethodDef *const lists[] = {py_device_functions,     py_model_functions,
                                  py_prediction_functions, py_training_functions,
                                  py_data_functions,       py_minimize_functions,
                                  py_solve_functions,      py_context_functions,
                                  py_kernel_functions,     py_export_functions,
                                  py_topopt_functions,     py_collective_functions,
                                  py_ranks_functions,      NULL};
    PyObject *module = find_objects() ? PyModule_Create(&definition) : NULL;
    for (PyMethodDef *const *list = lists; module && *list; list++)
        if (PyModule_AddFunctions(module, *list) < 0)
            Py_CLEAR(module);
    if (module && (PyModule_AddType(module, py_handle_type) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", talus_version()) < 0))
        Py_CLEAR(module);
    return module;
}
