/* udf.c: calls a user's function for a chunk: on each row, or once with all of them. */
#include "udf.h"

#include "errors.h"
#include "lists.h"
#include "values.h"

enum { FEW_ARGUMENTS = 6 };

/* The stable ABI of 3.10 has no vectorcall, but a NULL-terminated call becomes one, with no tuple. */
static PyObject *call_with_few(PyObject *function, const tw_chunk *arguments, uint32_t row) {
    PyObject *values[FEW_ARGUMENTS] = {0};
    uint32_t count = 0;
    for (; count < arguments->column_count; count++) {
        values[count] = twpy_cell_to_python(&arguments->columns[count], row);
        if (!values[count]) {
            break;
        }
    }
    PyObject *result = NULL;
    if (count == arguments->column_count) {
        result = PyObject_CallFunctionObjArgs(function, values[0], values[1], values[2], values[3], values[4],
                                              values[5], NULL);
    }
    while (count) {
        Py_DECREF(values[--count]);
    }
    return result;
}

static PyObject *call_with_many(PyObject *function, const tw_chunk *arguments, uint32_t row) {
    PyObject *values = PyTuple_New(arguments->column_count);
    for (uint32_t column = 0; values && column < arguments->column_count; column++) {
        PyObject *value = twpy_cell_to_python(&arguments->columns[column], row);
        if (!value || PyTuple_SetItem(values, column, value)) {
            Py_CLEAR(values);
        }
    }
    PyObject *result = values ? PyObject_CallObject(function, values) : NULL;
    Py_XDECREF(values);
    return result;
}

/* KeyboardInterrupt and SystemExit end the run, whatever it does about errors. */
static tw_status fail_row(const twpy_function *self, tw_results *results, uint32_t row) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) {
        return twpy_plan_catch(self->plan);
    }
    PyObject *exception = twpy_catch();
    char message[TW_MESSAGE_BYTES];
    twpy_describe(exception, message);
    /* Another thread may be reporting an error, and need the GIL to finish. */
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_results_fail(results, row, TW_CALLBACK_FAILED, message);
    PyEval_RestoreThread(thread);
    if (status == TW_OK) {
        Py_DECREF(exception);
    } else {
        twpy_raise_again(exception);
        twpy_plan_catch(self->plan);
    }
    return status;
}

tw_status twpy_settle_row(const twpy_function *self, tw_results *results, uint32_t row, PyObject *result) {
    tw_value value;
    twpy_room room = {0};
    tw_status status = result && twpy_value_from_python(result, self->type, &room, &value)
                           ? tw_results_set(results, row, &value)
                           : fail_row(self, results, row);
    twpy_room_release(&room);
    Py_XDECREF(result);
    return status;
}

static tw_status call_row(const twpy_function *self, const tw_chunk *arguments, tw_results *results, uint32_t row) {
    if (self->plan->failure) {
        return TW_CANCELLED;
    }
    return twpy_settle_row(self, results, row,
                           arguments->column_count <= FEW_ARGUMENTS ? call_with_few(self->function, arguments, row)
                                                                    : call_with_many(self->function, arguments, row));
}

static tw_status call(void *context, const tw_chunk *arguments, tw_results *results) {
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = TW_OK;
    for (uint32_t row = 0; row < arguments->row_count && status == TW_OK; row++) {
        status = call_row(context, arguments, results, row);
    }
    PyGILState_Release(gil);
    return status;
}

/* Whole chunks */

/* The result, or NULL with its exception raised. */
static PyObject *take_outcome(PyObject *values, PyObject *failures, uint32_t index) {
    if (PyDict_Size(failures) > 0) {
        PyObject *position = PyLong_FromLong(index);
        PyObject *failure = position ? PyDict_GetItemWithError(failures, position) : NULL;
        Py_XDECREF(position);
        if (failure || PyErr_Occurred()) {
            return failure ? twpy_raise_again(Py_NewRef(failure)) : NULL;
        }
    }
    return Py_XNewRef(PyList_GetItem(values, index));
}

static tw_status call_for_rows(const twpy_function *self, const tw_chunk *arguments, tw_results *results) {
    PyObject *lists = twpy_chunk_to_python(arguments);
    PyObject *outcomes = lists ? PyObject_CallObject(self->function, lists) : NULL;
    PyObject *values = NULL;
    PyObject *failures = NULL;
    bool has_outcomes = outcomes && PyArg_ParseTuple(outcomes, "O!O!", &PyList_Type, &values, &PyDict_Type, &failures);
    tw_status status = has_outcomes ? TW_OK : twpy_plan_catch(self->plan);
    for (uint32_t index = 0; index < arguments->row_count && status == TW_OK; index++) {
        status = twpy_settle_row(self, results, index, take_outcome(values, failures, index));
    }
    Py_XDECREF(outcomes);
    Py_XDECREF(lists);
    return status;
}

static tw_status call_once(void *context, const tw_chunk *arguments, tw_results *results) {
    const twpy_function *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = self->plan->failure ? TW_CANCELLED : call_for_rows(self, arguments, results);
    PyGILState_Release(gil);
    return status;
}

/* Declaring */

PyObject *twpy_declare_udf(twpy_plan *self, PyObject *args, twpy_caller *how, uint32_t batch_rows) {
    PyObject *function;
    tw_type type;
    int is_deterministic;
    int propagates_none;
    unsigned long long fingerprint;
    const char *name = NULL;
    twpy_array arguments = TWPY_ARRAY(tw_expr *, twpy_parse_expr);
    if (!PyArg_ParseTuple(args, "OO&ppO&K|zI", &function, twpy_parse_type, &type, &is_deterministic, &propagates_none,
                          twpy_parse_list, &arguments, &fingerprint, &name, &batch_rows)) {
        return NULL;
    }
    PyObject *result = NULL;
    twpy_function *context = twpy_plan_keep(self, sizeof *context, function);
    if (context) {
        *context = (twpy_function){self, function, type};
        tw_udf definition = {.call = how,
                             .fingerprint = fingerprint,
                             .context = context,
                             .type = type,
                             .is_deterministic = is_deterministic,
                             .propagates_none = propagates_none,
                             .batch_rows = batch_rows,
                             .name = name};
        result = twpy_wrap_expr(self, tw_expr_udf(self->plan, &definition, arguments.items, arguments.count));
    }
    twpy_array_reset(&arguments);
    return result;
}

PyObject *twpy_udf(twpy_plan *self, PyObject *args) { return twpy_declare_udf(self, args, call, 0); }

PyObject *twpy_chunk_udf(twpy_plan *self, PyObject *args) {
    return twpy_declare_udf(self, args, call_once, TW_CHUNK_ROWS);
}

PyObject *twpy_reducer_udf(twpy_plan *self, PyObject *args) {
    PyObject *function;
    tw_type type;
    unsigned long long fingerprint;
    if (!PyArg_ParseTuple(args, "OO&K", &function, twpy_parse_type, &type, &fingerprint)) {
        return NULL;
    }
    twpy_function *context = twpy_plan_keep(self, sizeof *context, function);
    tw_udf *definition = context ? twpy_plan_keep(self, sizeof *definition, args) : NULL;
    if (!definition) {
        return NULL;
    }
    *context = (twpy_function){.plan = self, .function = function, .type = type};
    *definition = (tw_udf){.call = call, .context = context, .type = type, .fingerprint = fingerprint};
    return PyCapsule_New(definition, TWPY_UDF_CAPSULE, NULL);
}
