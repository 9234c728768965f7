#include "native.h"

#include <math.h>
#include <time.h>

/* Callbacks run on the thread that made the call. */
static _Thread_local py_call *current;

PyObject *py_fail(talus_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *error = message ? PyObject_CallFunction(py_error_class, "Ni", message, (int)status) : NULL;
    if (error)
        PyErr_SetObject(py_error_class, error);
    Py_XDECREF(error);
    return NULL;
}

/* Waiting for a call of this same thread would never end. */
static bool is_free(const py_handle *handle, py_access access) {
    for (const py_call *call = current; call && access != PY_SHARED; call = call->outer)
        if (call->handle == handle || call->also_shared == handle)
            return false;
    return !handle->is_changing;
}

static bool may_use(py_handle *handle, py_access access) {
    if (handle && !is_free(handle, access))
        return py_fail(TALUS_BAD_INPUT,
                       "another call is using this object, and one of the two changes it; wait for that "
                       "call to end. (To use a model between the steps of a run, see model.trainer.)");
    return !handle || handle->lock || (handle->lock = PyThread_allocate_lock()) || PyErr_NoMemory();
}

/* Those who share a handle hold its lock together. */
static void share(py_handle *handle) {
    if (handle && handle->sharers++ == 0)
        PyThread_acquire_lock(handle->lock, NOWAIT_LOCK);
}

static void stop_sharing(py_handle *handle) {
    if (handle && --handle->sharers == 0)
        PyThread_release_lock(handle->lock);
}

bool py_begin(py_call *call) {
    py_handle *handle = call->handle;
    if (!may_use(handle, call->access) || !may_use(call->also_shared, PY_SHARED))
        return false;
    share(call->also_shared);
    if (call->access == PY_SHARED)
        share(handle);
    else if (call->access == PY_ALONE)
        handle->is_changing = true;
    call->outer = current;
    current = call;
    call->thread = PyEval_SaveThread();
    if (call->access != PY_SHARED)
        PyThread_acquire_lock(handle->lock, WAIT_LOCK);
    return true;
}

static void let_go(py_call *call) {
    if (call->access != PY_SHARED)
        PyThread_release_lock(call->handle->lock);
    PyEval_RestoreThread(call->thread);
    current = call->outer;
    if (call->access == PY_SHARED)
        stop_sharing(call->handle);
    else
        call->handle->is_changing = false;
    stop_sharing(call->also_shared);
}

/* The library may hold a lock here, for which a thread that has the GIL may be waiting. So the notice waits. */
void py_on_notice(const char *message, void *unused) {
    (void)unused;
    size_t bytes = strlen(message) + 1;
    char *notices = current ? realloc(current->notices, current->notice_bytes + bytes) : NULL;
    if (!notices)
        return;
    memcpy(notices + current->notice_bytes, message, bytes);
    current->notices = notices;
    current->notice_bytes += bytes;
}

/* A handler may raise, and so may Ctrl-C meanwhile. */
static void show_notices(py_call *call) {
    char *notices = call->notices;
    size_t bytes = call->notice_bytes;
    call->notices = NULL;
    call->notice_bytes = 0;
    for (size_t at = 0; at < bytes && !call->has_raised; at += strlen(notices + at) + 1) {
        PyObject *shown = PyObject_CallFunction(py_notify, "N", py_text(notices + at));
        call->has_raised = !shown;
        Py_XDECREF(shown);
    }
    free(notices);
}

bool py_end(talus_status status) {
    py_call *call = current;
    let_go(call);
    /* Showing a notice runs Python, which could replace the message. */
    PyObject *message = status != TALUS_OK && !call->has_raised ? py_text(talus_error()) : NULL;
    call->has_raised |= status != TALUS_OK && !message;
    show_notices(call);
    if (message && !call->has_raised)
        py_fail(status, "%U", message);
    Py_XDECREF(message);
    return status == TALUS_OK && !call->has_raised;
}

bool py_enter(void) {
    if (current->has_raised)
        return false;
    PyEval_RestoreThread(current->thread);
    show_notices(current);
    if (!current->has_raised && PyErr_CheckSignals() == 0)
        return true;
    py_leave(NULL);
    return false;
}

int py_leave(PyObject *answer) {
    int stops = !answer || answer == Py_True;
    current->has_raised = !answer;
    Py_XDECREF(answer);
    current->thread = PyEval_SaveThread();
    return stops;
}

/* Taking the GIL from a busy thread costs milliseconds, so a short call never does, and a long one seldom. */
int py_poll(void) {
    const double seconds_between = 0.1;
    struct timespec time;
    (void)timespec_get(&time, TIME_UTC);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (current->last_poll == 0)
        current->last_poll = now;
    if (fabs(now - current->last_poll) < seconds_between)
        return current->has_raised;
    current->last_poll = now;
    return py_enter() ? py_leave(Py_NewRef(Py_None)) : 1;
}

static int poll_on_progress(const talus_progress *progress, void *unused) {
    (void)unused;
    return progress->done < progress->total && py_poll();
}

static int tell_progress(const talus_progress *progress, void *callbacks) {
    if (!py_enter())
        return 1;
    return py_leave(PyObject_CallFunction(PyDict_GetItemString(callbacks, "on_progress"), "LLddd",
                                          (long long)progress->done, (long long)progress->total, progress->epochs,
                                          progress->loss, progress->seconds));
}

talus_progress_fn py_progress_for(PyObject *callbacks) {
    return PyDict_Check(callbacks) && PyDict_GetItemString(callbacks, "on_progress") ? tell_progress : poll_on_progress;
}

talus_status py_allow_unfinished(talus_status status, talus_status *kept) {
    *kept = status;
    return status == TALUS_CANCELLED || status == TALUS_NOT_CONVERGED || status == TALUS_SINGULAR ? TALUS_OK : status;
}

PyObject *py_outcome(talus_status status) {
    return Py_BuildValue("iN", (int)status, py_text(status == TALUS_OK ? "" : talus_error()));
}
