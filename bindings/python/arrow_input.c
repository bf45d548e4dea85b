/* arrow_input.c: gives an `Input` Arrow batches, each as the tuple (batch, is_retraction, place, first_row). */
#include "arrow.h"
#include "errors.h"
#include "input.h"
#include "plan.h"

/* The result keeps alive what `out` borrows. */
static PyObject *borrow_changes(PyObject *given, tw_arrow_style style, tw_arrow_changes *out) {
    PyObject *batch;
    int is_retraction;
    const char *place = NULL;
    unsigned long long first_row = 0;
    if (!PyArg_ParseTuple(given, "Op|zK", &batch, &is_retraction, &place, &first_row)) {
        return NULL;
    }
    *out = (tw_arrow_changes){.style = style, .is_retraction = is_retraction, .place = place, .first_row = first_row};
    return Py_BuildValue("NO", twpy_arrow_borrow(batch, out), given);
}

PyObject *twpy_push_arrow(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_input *input;
    PyObject *given;
    int style;
    if (!PyArg_ParseTuple(args, "O&O!i", twpy_parse_input, &input, &PyTuple_Type, &given, &style)) {
        return NULL;
    }
    tw_arrow_changes changes;
    PyObject *borrowed = borrow_changes(given, (tw_arrow_style)style, &changes);
    if (!borrowed) {
        return NULL;
    }
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_input_push_arrow(input, &changes, &error);
    PyEval_RestoreThread(thread);
    Py_DECREF(borrowed);
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
}

typedef struct feed {
    twpy_plan *plan; /* Which outlives its input's units. */
    PyObject *iterator, *borrowed;
    tw_arrow_style style;
} feed;

static tw_status next_changes(void *context, tw_arrow_changes *changes, tw_error *err) {
    (void)err;
    feed *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(self->borrowed);
    PyObject *given = PyIter_Next(self->iterator);
    self->borrowed = given ? borrow_changes(given, self->style, changes) : NULL;
    tw_status status = PyErr_Occurred() ? twpy_plan_catch(self->plan) : TW_OK;
    Py_XDECREF(given);
    PyGILState_Release(gil);
    return status;
}

static void release_feed(void *context) {
    feed *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(self->borrowed);
    Py_DECREF(self->iterator);
    PyMem_Free(self);
    PyGILState_Release(gil);
}

PyObject *twpy_push_feed(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *table;
    tw_input *input;
    PyObject *all_changes;
    int style;
    int may_retract;
    unsigned long long row_guess = 0;
    const char *offset = NULL;
    Py_ssize_t offset_size = 0;
    if (!PyArg_ParseTuple(args, "OO&Oip|Ky#", &table, twpy_parse_input, &input, &all_changes, &style, &may_retract,
                          &row_guess, &offset, &offset_size) ||
        !twpy_parse_table(table, &(tw_table *){NULL})) {
        return NULL;
    }
    PyObject *iterator = PyObject_GetIter(all_changes);
    feed *context = iterator ? PyMem_Malloc(sizeof *context) : NULL;
    if (!context) {
        Py_XDECREF(iterator);
        return iterator ? PyErr_NoMemory() : NULL;
    }
    *context = (feed){twpy_plan_of(table), iterator, NULL, (tw_arrow_style)style};
    tw_arrow_feed pulled = {next_changes, release_feed, context, may_retract, row_guess, {offset, (size_t)offset_size}};
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_input_push_feed(input, &pulled, &error);
    PyEval_RestoreThread(thread);
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
}
