/* run.c: the methods of `Plan` that run it. The engine never runs with the GIL held: its callbacks take it. */
#include "errors.h"
#include "handle.h"

tw_status twpy_plan_catch(twpy_plan *self) {
    PyObject *exception = twpy_catch();
    if (self->failure || !self->kept) {
        Py_DECREF(exception);
    } else {
        self->failure = exception;
    }
    return TW_CALLBACK_FAILED;
}

static void tell(twpy_plan *self, PyObject *listener, const tw_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(listener, "NN", twpy_text(error->message), twpy_text(error->origin));
    if (!result) {
        twpy_plan_catch(self);
        if (self->run) {
            tw_run_cancel(self->run);
        }
    }
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static void on_error(void *context, const tw_error *error) {
    twpy_plan *self = context;
    tell(self, self->on_error, error);
}

static void on_warning(void *context, const tw_error *warning) {
    twpy_plan *self = context;
    tell(self, self->on_warning, warning);
}

static bool on_interrupt(void *context) {
    twpy_plan *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyErr_CheckSignals() ? NULL : PyObject_CallNoArgs(self->on_interrupt);
    if (!result) {
        twpy_plan_catch(self);
    }
    /* A listener may have been given the signal's exception when there was no run to cancel yet. */
    bool cancels = !result || (self->failure && !self->run);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return cancels;
}

static PyObject *raise_cause(const twpy_plan *self, const tw_error *error) {
    if (self->failure && (error->status == TW_CALLBACK_FAILED || error->status == TW_CANCELLED)) {
        twpy_note_origin(self->failure, error->origin);
        return twpy_raise_again(Py_NewRef(self->failure));
    }
    if (self->source_failure && error->status == TW_CALLBACK_FAILED) {
        return twpy_raise_again(Py_NewRef(self->source_failure));
    }
    return twpy_raise(error);
}

PyObject *twpy_start(twpy_plan *self, PyObject *args) {
    tw_run_options options = {.persistence = self->persistence, .team = self->team, .context = self};
    if (self->run || !twpy_plan_keep(self, 0, args)) {
        return twpy_raise_status(TW_CLOSED);
    }
    unsigned long long patience_ms = 0;
    unsigned long long memory_limit = 0;
    int has_still_clock = false;
    int bad_rows = TW_BAD_ROWS_UNSAID;
    int watch = TW_WATCH_COUNTS;
    if (!PyArg_ParseTuple(args, "IIIOiO|OKKpii", &options.thread_count, &options.chunk_rows, &options.disabled_passes,
                          &self->on_error, &options.interrupt_descriptor, &self->on_interrupt, &self->on_warning,
                          &patience_ms, &memory_limit, &has_still_clock, &bad_rows, &watch)) {
        return NULL;
    }
    options.patience_ms = patience_ms;
    options.bad_rows = (tw_bad_rows)bad_rows;
    options.watch = (tw_watch)watch;
    options.memory_limit = memory_limit;
    options.has_still_clock = has_still_clock;
    options.continues_on_error = self->on_error != Py_None;
    options.on_error = options.continues_on_error ? on_error : NULL;
    options.on_warning = self->on_warning ? on_warning : NULL;
    options.on_interrupt = options.interrupt_descriptor < 0 ? NULL : on_interrupt;

    tw_error error;
    tw_run *run = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_run_create(self->plan, &options, &run, &error);
    PyEval_RestoreThread(thread);
    if (status != TW_OK) {
        return raise_cause(self, &error);
    }
    self->run = run;
    if (self->failure) {
        tw_run_cancel(run);
    }
    Py_RETURN_NONE;
}

PyObject *twpy_wait(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    if (!self->run) {
        return twpy_raise_status(TW_CLOSED);
    }
    tw_error error = {0};
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_run_wait(self->run, &error);
    PyEval_RestoreThread(thread);
    if (status == TW_OK) {
        Py_RETURN_NONE;
    }
    return raise_cause(self, &error);
}

PyObject *twpy_blame_source(twpy_plan *self, PyObject *args) {
    PyObject *exception;
    const char *origin;
    if (!PyArg_ParseTuple(args, "O!s", PyExc_BaseException, &exception, &origin)) {
        return NULL;
    }
    twpy_note_origin(exception, origin);
    if (self->run && !self->source_failure) {
        self->source_failure = Py_NewRef(exception);
    }
    Py_RETURN_NONE;
}

PyObject *twpy_close(twpy_plan *self, PyObject *Py_UNUSED(args)) {
    tw_run *run = self->run;
    self->run = NULL;
    if (run) {
        twpy_await_visitors(self);
        PyThreadState *thread = PyEval_SaveThread();
        tw_run_destroy(run);
        PyEval_RestoreThread(thread);
    }
    Py_CLEAR(self->kept);
    Py_CLEAR(self->failure);
    Py_CLEAR(self->source_failure);
    Py_RETURN_NONE;
}
