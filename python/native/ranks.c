/* The processes that mpirun has started. */
#include "native.h"

/* Gives the handle, which holds NULL without mpirun and lasts until ranks_leave, with this rank and their number. */
static PyObject *ranks_join(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    talus_ranks *ranks = NULL;
    talus_ranks_info info = {.size = sizeof info, .count = 1};
    if (!PY_CALL(talus_ranks_join(&ranks)) || (ranks && !PY_CALL(talus_ranks_get_info(ranks, &info))))
        return NULL;
    return Py_BuildValue("NLL", py_take(true, ranks, NULL, NULL), (long long)info.rank, (long long)info.count);
}

static PyObject *ranks_leave(PyObject *Py_UNUSED(module), PyObject *object) {
    py_handle *ranks;
    if (!py_to_handle(object, &ranks))
        return NULL;
    talus_ranks_destroy(ranks->pointer);
    ranks->pointer = NULL;
    return Py_NewRef(Py_None);
}

PyMethodDef py_ranks_functions[] = {{"ranks_join", ranks_join, METH_NOARGS}, {"ranks_leave", ranks_leave, METH_O}, {0}};
