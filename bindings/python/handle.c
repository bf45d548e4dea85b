#include "handle.h"

#include "errors.h"

static const char question_name[] = "question";

tw_run *twpy_begin_visit(twpy_plan *self) {
    if (!self->run) {
        twpy_raise_status(TW_CLOSED);
    }
    self->visitor_count += self->run != NULL;
    return self->run;
}

void twpy_end_visit(twpy_plan *self) {
    if (--self->visitor_count == 0 && self->is_visited) {
        PyThread_release_lock(self->is_visited);
    }
}

void twpy_await_visitors(twpy_plan *self) {
    if (self->visitor_count == 0) {
        return;
    }
    self->is_visited = PyThread_allocate_lock();
    if (!self->is_visited) {
        Py_FatalError("cannot allocate a lock");
    }
    PyThread_acquire_lock(self->is_visited, WAIT_LOCK);
    PyThreadState *thread = PyEval_SaveThread();
    PyThread_acquire_lock(self->is_visited, WAIT_LOCK);
    PyEval_RestoreThread(thread);
    PyThread_free_lock(self->is_visited);
    self->is_visited = NULL;
}

/* The exception stays with the thread, which is the one that waits. */
static bool gives_up(void *check) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && check != Py_None) {
        Py_XDECREF(PyObject_CallNoArgs(check));
    }
    bool has_raised = PyErr_Occurred() != NULL;
    PyGILState_Release(gil);
    return has_raised;
}

tw_waiting twpy_waiting(PyObject *check, uint64_t timeout_ms) { return (tw_waiting){timeout_ms, gives_up, check}; }

PyObject *twpy_raise_after_waiting(tw_run *run, const tw_error *error) {
    if (PyErr_Occurred()) {
        return NULL;
    }
    if (error->status == TW_WOULD_BLOCK) {
        return PyErr_Format(PyExc_TimeoutError, "%s", error->message);
    }
    /* The run's own failure is raised where it was run, which knows its cause. */
    tw_run_state state = tw_run_state_of(run);
    bool is_the_calls_own = state == TW_RUNNING || (state != TW_FAILED && error->status == TW_OUT_OF_MEMORY);
    return is_the_calls_own ? twpy_raise(error) : twpy_raise_status(TW_CLOSED);
}

PyObject *twpy_catch_up(twpy_plan *self, PyObject *args) {
    PyObject *check;
    unsigned long long timeout_ms;
    tw_run *run = PyArg_ParseTuple(args, "OK", &check, &timeout_ms) ? twpy_begin_visit(self) : NULL;
    if (!run) {
        return NULL;
    }
    tw_waiting waiting = twpy_waiting(check, timeout_ms);
    uint64_t time = 0;
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_run_catch_up(run, &waiting, &time, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = status == TW_OK ? PyLong_FromUnsignedLongLong(time) : twpy_raise_after_waiting(run, &error);
    twpy_end_visit(self);
    return result;
}

PyObject *twpy_stop(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    if (self->run) {
        tw_run_stop(self->run);
    }
    Py_RETURN_NONE;
}

PyObject *twpy_state(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    static const char *const names[] = {
        [TW_RUNNING] = "running", [TW_FINISHED] = "finished", [TW_STOPPED] = "stopped", [TW_FAILED] = "failed"};
    return PyUnicode_FromString(self->run ? names[tw_run_state_of(self->run)] : "closed");
}

/* Questions */

typedef struct asker {
    twpy_plan *plan;
    PyObject *ask;
} asker;

static tw_status ask(void *context) {
    const asker *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = twpy_plan_outcome(self->plan, PyObject_CallNoArgs(self->ask));
    PyGILState_Release(gil);
    return status;
}

PyObject *twpy_ask_when_awaited(twpy_plan *self, PyObject *args) {
    tw_table *source;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O&O", twpy_parse_table, &source, &function)) {
        return NULL;
    }
    asker *context = twpy_plan_keep(self, sizeof *context, function);
    if (!context) {
        return NULL;
    }
    *context = (asker){self, function};
    return twpy_wrap(self, tw_ask_when_awaited(source, ask, context), question_name);
}

PyObject *twpy_answer(twpy_plan *self, PyObject *args) {
    PyObject *capsule;
    tw_question *question = PyArg_ParseTuple(args, "O", &capsule) ? PyCapsule_GetPointer(capsule, question_name) : NULL;
    if (question && self->run) {
        tw_run_answer(self->run, question);
    }
    return question ? Py_NewRef(Py_None) : NULL;
}
