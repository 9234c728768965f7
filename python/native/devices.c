/* talus.devices and talus.doctor. */
#include "native.h"

static PyObject *list_findings(const talus_survey *survey, const talus_finding *(*at)(const talus_survey *, int32_t)) {
    static const py_field fields[] = {PY_FIELD(talus_finding, name),
                                      PY_FIELD(talus_finding, description),
                                      PY_FIELD(talus_finding, path),
                                      PY_FIELD(talus_finding, version),
                                      PY_FIELD(talus_finding, usable),
                                      PY_FIELD(talus_finding, reason),
                                      {0}};
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && at(survey, i); i++) {
        PyObject *finding = py_read(at(survey, i), fields);
        if (!finding || PyList_Append(list, finding) < 0)
            Py_CLEAR(list);
        Py_XDECREF(finding);
    }
    return list;
}

static PyObject *survey(PyObject *Py_UNUSED(module), PyObject *is_deep) {
    talus_survey *taken = NULL;
    PyObject *found = NULL;
    if (PY_CALL(talus_survey_take(is_deep == Py_True ? TALUS_SURVEY_EVERYTHING : TALUS_SURVEY_DEVICES, &taken)))
        found = Py_BuildValue("NNs", list_findings(taken, talus_survey_device),
                              list_findings(taken, talus_survey_library), talus_survey_choice(taken));
    talus_survey_destroy(taken);
    return found;
}

PyMethodDef py_device_functions[] = {{"survey", survey, METH_O}, {0}};
