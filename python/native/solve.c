/* Sparse matrices and their solvers. Python has checked each array's type and length. */
#include "native.h"

static void destroy_matrix(void *matrix) {
    talus_matrix_destroy(matrix);
}

/* Gives the handle, with the matrix's rows. */
static PyObject *take_matrix(bool succeeded, talus_matrix *matrix) {
    talus_matrix_info info = {.size = sizeof info};
    if (succeeded)
        talus_matrix_get_info(matrix, &info);
    return Py_BuildValue("NL", py_take(succeeded, matrix, destroy_matrix, NULL), (long long)info.rows);
}

static PyObject *matrix_read(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *path;
    talus_matrix *matrix = NULL;
    bool is_read = PyArg_Parse(name, "y", &path) && PY_CALL(talus_matrix_read(path, &matrix));
    return take_matrix(is_read, matrix);
}

static PyObject *matrix_make(PyObject *Py_UNUSED(module), PyObject *args) {
    enum { ROWS, COLUMNS, VALUES, COUNT };
    long long height, width;
    int is_csr;
    PyObject *arrays;
    py_view of[COUNT];
    talus_matrix *matrix = NULL;
    if (!PyArg_ParseTuple(args, "LLpO", &height, &width, &is_csr, &arrays))
        return NULL;
    bool is_made = py_views_open(arrays, of, COUNT) &&
                   PY_CALL(is_csr ? talus_matrix_from_csr(height, width, of[ROWS].dtype, of[ROWS].address,
                                                          of[COLUMNS].address, of[VALUES].address, &matrix)
                                  : talus_matrix_from_triplets(height, width, of[VALUES].shape[0], of[ROWS].dtype,
                                                               of[ROWS].address, of[COLUMNS].address,
                                                               of[VALUES].address, &matrix));
    py_views_close(of, COUNT);
    return take_matrix(is_made, matrix);
}

static int poll_on_iteration(int64_t iteration, double residual, void *unused) {
    (void)iteration, (void)residual, (void)unused;
    return py_poll();
}

static int on_iteration(int64_t iteration, double residual, void *callbacks) {
    if (!py_enter())
        return 1;
    return py_leave(
        PyObject_CallFunction(PyDict_GetItemString(callbacks, "on_iteration"), "Ld", (long long)iteration, residual));
}

static int apply(const double *x, double *y, void *callbacks) {
    if (!py_enter())
        return 1;
    return py_leave(PyObject_CallFunction(PyDict_GetItemString(callbacks, "apply"), "NN", PyLong_FromVoidPtr((void *)x),
                                          PyLong_FromVoidPtr(y)));
}

static void destroy_solver(void *solver) {
    talus_linear_solver_destroy(solver);
}

/* `a` is a matrix, or None for the operator that `values` describes. The caller keeps `values`, as it does a
 * trainer's callbacks. */
static bool make_solver(PyObject *a, PyObject *values, const talus_solve_options *options, const double *diagonal,
                        talus_linear_solver **solver) {
    static const py_field fields[] = {PY_FIELD(talus_operator, rows), PY_FIELD(talus_operator, is_symmetric), {0}};
    talus_operator product = {.size = sizeof product, .apply = apply, .user = values, .diagonal = diagonal};
    py_handle *matrix;
    if (a == Py_None)
        return py_fill(&product, fields, values) &&
               PY_CALL(talus_linear_solver_from_operator(&product, options, solver));
    return py_to_handle(a, &matrix) && PY_CALL(talus_linear_solver_create(matrix->pointer, options, solver));
}

static PyObject *solver_open(PyObject *Py_UNUSED(module), PyObject *args) {
#define OPTION(name) PY_FIELD(talus_solve_options, name)
    static const py_field fields[] = {OPTION(device),
                                      OPTION(threads),
                                      OPTION(method),
                                      OPTION(preconditioner),
                                      OPTION(precision),
                                      OPTION(tolerance),
                                      OPTION(max_iterations),
                                      OPTION(restart),
                                      OPTION(block),
                                      OPTION(dimensions),
                                      {0}};
    enum { COORDINATES, DIAGONAL, COUNT };
    PyObject *a, *values, *arrays;
    py_view of[COUNT];
    talus_solve_options options = {.size = sizeof options, .on_notice = py_on_notice};
    if (!PyArg_ParseTuple(args, "OO!O", &a, &PyDict_Type, &values, &arrays) || !py_fill(&options, fields, values))
        return NULL;
    options.user = values;
    options.on_iteration = PyDict_GetItemString(values, "on_iteration") ? on_iteration : poll_on_iteration;
    talus_linear_solver *solver = NULL;
    bool is_made = py_views_open(arrays, of, COUNT);
    options.coordinates = of[COORDINATES].address;
    is_made = is_made && make_solver(a, values, &options, of[DIAGONAL].address, &solver);
    py_views_close(of, COUNT);
    return py_take(is_made, solver, destroy_solver, a);
}

static PyObject *solver_solve(PyObject *Py_UNUSED(module), PyObject *args) {
#define RESULT(name) PY_FIELD(talus_solve_result, name)
    static const py_field fields[] = {RESULT(device),   RESULT(converged),      RESULT(iterations),
                                      RESULT(residual), RESULT(seconds),        RESULT(setup_seconds),
                                      RESULT(method),   RESULT(preconditioner), {0}};
    enum { B, START, X, COUNT };
    py_handle *solver;
    PyObject *arrays;
    py_view of[COUNT];
    if (!PyArg_ParseTuple(args, "O&O", py_to_handle, &solver, &arrays))
        return NULL;
    talus_solve_result result = {.size = sizeof result};
    talus_status status = TALUS_OK;
    bool is_done = py_views_open(arrays, of, COUNT) &&
                   PY_USE(solver, PY_IN_TURN,
                          py_allow_unfinished(talus_linear_solve(solver->pointer, of[B].address, of[START].address,
                                                                 of[X].address, &result),
                                              &status));
    py_views_close(of, COUNT);
    return is_done ? Py_BuildValue("NN", py_outcome(status), py_read(&result, fields)) : NULL;
}

PyMethodDef py_solve_functions[] = {{"matrix_read", matrix_read, METH_O},
                                    {"matrix_make", matrix_make, METH_VARARGS},
                                    {"solver_open", solver_open, METH_VARARGS},
                                    {"solver_solve", solver_solve, METH_VARARGS},
                                    {0}};
