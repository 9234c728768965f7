/* talus._native: the C API as plain Python functions, for the package in python/talus, which alone calls them.
 * A function that gives NULL or false has set a Python exception. It uses only Python's stable ABI. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <talus/algorithms.h>
#include <talus/talus.h>

/* Set once, as the module is imported. */
extern PyObject *py_error_class, *py_notify;
extern PyTypeObject *py_handle_type;

/* Each file's functions. */
extern PyMethodDef py_device_functions[], py_model_functions[], py_prediction_functions[], py_training_functions[],
    py_data_functions[], py_minimize_functions[], py_solve_functions[], py_context_functions[], py_kernel_functions[],
    py_export_functions[], py_topopt_functions[], py_collective_functions[], py_ranks_functions[];

/* ---- handle.c: an object of the library's, which lives as long as Python refers to it ---- */

typedef struct py_handle {
    PyObject base;
    void *pointer;
    void (*destroy)(void *pointer); /* NULL if it is not to be destroyed */
    PyObject *kept;                 /* what must outlive it, or NULL */
    /* The calls in progress. The GIL guards all three, and the lock is made when it is first needed. */
    int sharers;
    bool is_changing;
    PyThread_type_lock lock;
} py_handle;

/* Takes over `pointer`, even on failure, and refers to `kept`. Gives NULL unless the call that made it `succeeded`. */
PyObject *py_take(bool succeeded, void *pointer, void (*destroy)(void *), PyObject *kept);
/* An "O&" converter to a py_handle *. */
int py_to_handle(PyObject *object, void *handle);
/* A handle that lends an array's values through the buffer protocol. */
PyObject *py_take_array(bool succeeded, talus_array *array);
PyTypeObject *py_make_handle_type(void);

/* ---- call.c: the library runs without the GIL, which its callbacks take back ---- */

typedef enum py_access {
    PY_SHARED,
    PY_ALONE,  /* waits for those who share the handle. Calls that come meanwhile fail: it may last for hours */
    PY_IN_TURN /* for a handle that is used in no other way: each call waits for the one before */
} py_access;

typedef struct py_call {
    py_handle *handle; /* may be NULL if it is shared */
    py_access access;
    py_handle *also_shared; /* or NULL */

    struct py_call *outer; /* whose callback made this call, or NULL */
    PyThreadState *thread;
    char *notices; /* not yet shown; each ends in NUL */
    size_t notice_bytes;
    double last_poll;
    bool has_raised; /* a callback has, and its exception waits */
} py_call;

/* Claims the call's handles, and releases the GIL. */
bool py_begin(py_call *call);
/* Takes it again, and raises what a callback raised, or else what `status` calls for. A call can therefore fail
 * although the library made its results, which the caller must still release. */
bool py_end(talus_status status);

#define PY_USE(handle, access, expression) (py_begin(&(py_call){handle, access}) && py_end(expression))
#define PY_CALL(expression) PY_USE(NULL, PY_SHARED, expression)

/* Around a callback's use of Python. py_enter gives false, without the GIL, if an earlier callback has raised.
 * py_leave takes over the answer of Python's function, and gives 1 to stop the call: for NULL or True. */
bool py_enter(void);
int py_leave(PyObject *answer);
/* For a callback with nothing to tell: shows notices, and runs signal handlers. Gives 1 to stop the call. */
int py_poll(void);
/* Raises talus.Error. Gives NULL. */
PyObject *py_fail(talus_status status, const char *format, ...);

void py_on_notice(const char *message, void *unused);
/* `callbacks`, which is to be the user's pointer, may be a dict that holds "on_progress". */
talus_progress_fn py_progress_for(PyObject *callbacks);

/* Gives TALUS_OK also for work that ended short of its goal but has results. py_outcome is then (status, message). */
talus_status py_allow_unfinished(talus_status status, talus_status *kept);
PyObject *py_outcome(talus_status status);

/* ---- fields.c: structs of options and results, as dicts ---- */

typedef enum py_field_type { PY_I32, PY_I64, PY_U64, PY_DOUBLE, PY_TEXT, PY_HANDLE } py_field_type;

typedef struct py_field {
    const char *name; /* NULL ends a list */
    size_t offset;
    py_field_type type;
} py_field;

/* clang-format off */
#define PY_FIELD(type, name) {#name, offsetof(type, name), _Generic(((type *)0)->name,                                \
    int32_t: PY_I32, uint32_t: PY_I32, int64_t: PY_I64, uint64_t: PY_U64, double: PY_DOUBLE, const char *: PY_TEXT,    \
    talus_data *: PY_HANDLE, talus_context *: PY_HANDLE, talus_ranks *: PY_HANDLE)}
/* clang-format on */

/* Sets each field that `values` has and that is not None. Text, as str or bytes, and handles stay the dict's. */
bool py_fill(void *options, const py_field *fields, PyObject *values);
PyObject *py_read(const void *result, const py_field *fields);
/* None for NULL. Bytes that are not UTF-8 are escaped as in a file's name. */
PyObject *py_text(const char *text);
/* The same, for text that is released by talus_free; NULL unless the call that made it `succeeded`. */
PyObject *py_take_text(bool succeeded, char *text);
PyObject *py_texts(const char *const *texts, int64_t count);
/* The bytes objects of a tuple, which keeps them. Release the list with PyMem_Free. */
const char **py_text_list(PyObject *tuple);
/* Takes over `value`, which may be NULL. */
bool py_put(PyObject *dict, const char *key, PyObject *value);

/* ---- view.c: the memory of Python's arrays ---- */

enum { PY_MOST_AXES = 64, PY_MOST_ARRAYS = 16 };

typedef struct py_view {
    void *address;
    size_t bytes;
    int64_t count;
    talus_dtype dtype;
    int32_t rank;
    int64_t shape[PY_MOST_AXES];
    bool is_read_only, is_on_card;
    Py_buffer buffer; /* its `obj` is NULL for a DLPack capsule */
} py_view;

/* Of a dense, row-major array with the buffer protocol, or of such a DLPack capsule, which must outlive the view. */
bool py_view_open(PyObject *object, py_view *view);
/* The same for elements of any type, structs too. Only the address, the bytes and the flags are set. */
bool py_view_open_bytes(PyObject *object, py_view *view);
void py_view_close(py_view *view);

typedef struct py_arrays {
    int32_t count;
    py_view views[PY_MOST_ARRAYS];
    talus_array *arrays[PY_MOST_ARRAYS];
} py_arrays;

/* A view of each of a tuple's `count` arrays; None has a NULL address. Close them whatever the answer. */
bool py_views_open(PyObject *tuple, py_view *views, int count);
void py_views_close(py_view *views, int count);

/* Wraps a list of arrays in the host's memory. Close them whatever the answer. */
bool py_arrays_open(PyObject *list, py_arrays *arrays);
void py_arrays_close(py_arrays *arrays);
/* The buffer protocol's name for a type; bf16 has none, and is given as its bits. */
const char *py_dtype_format(talus_dtype dtype);
uint8_t py_dtype_kind(talus_dtype dtype); /* DLPack's */
size_t py_dtype_size(talus_dtype dtype);
PyObject *py_shape(const int64_t *extents, int32_t rank);

/* ---- context.c ---- */

/* An array as a context's work takes it. Zeroed, it may be closed. */
typedef struct py_operand {
    py_view view;         /* unless it was a buffer's handle */
    talus_buffer *buffer; /* NULL if it is in the host's memory */
    bool owns_buffer;
    talus_argument argument;
} py_operand;

/* From a buffer's handle, or what py_view_open takes. The latter may be taken `as_bytes`, whatever it holds. */
bool py_operand_open(PyObject *object, talus_context *context, bool as_bytes, py_operand *operand);
void py_operand_close(py_operand *operand);

/* ---- data.c ---- */

/* An "O&" converter from a handle, or None, to a talus_data *. */
int py_to_data(PyObject *object, void *data);
