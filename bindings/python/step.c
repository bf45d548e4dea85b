/* step.c: inputs that steps change, and the steps. Rows are a list of dicts, or Arrow data. */
#include "arrow.h"
#include "errors.h"
#include "handle.h"
#include "lists.h"
#include "values.h"

static const char input_name[] = "stepped input";

/* Borrows from the declaration. */
typedef struct field {
    PyObject *name, *fallback;
    tw_type type;
} field;

/* It lasts as long as the run. */
typedef struct stepped {
    tw_stepped *input;
    uint32_t field_count, key_count;
    field fields[]; /* Those of the key follow, again. */
} stepped;

/* (name, type), and then the default if there is one. */
static int parse_field(PyObject *item, field *out) {
    out->fallback = NULL;
    return PyArg_ParseTuple(item, "UO&|O", &out->name, twpy_parse_type, &out->type, &out->fallback);
}

static PyObject *build(twpy_plan *plan, PyObject *declaration, const twpy_array *fields, const twpy_array *key,
                       bool is_append_only) {
    stepped *self = twpy_plan_keep(plan, sizeof *self + ((fields->count + key->count) * sizeof(field)), declaration);
    tw_field *named = self ? twpy_plan_keep(plan, (fields->count + 1) * sizeof *named, Py_None) : NULL;
    if (!named) {
        return NULL;
    }
    *self = (stepped){NULL, fields->count, key->count};
    for (uint32_t index = 0; index < fields->count; index++) {
        self->fields[index] = ((const field *)fields->items)[index];
        named[index] = (tw_field){PyUnicode_AsUTF8AndSize(self->fields[index].name, NULL), self->fields[index].type};
        if (!named[index].name) {
            return NULL;
        }
    }
    tw_stepped_options options = {named, fields->count, key->items, key->count, is_append_only};
    PyObject *table = twpy_wrap_table(plan, tw_read_steps(plan->plan, &options, &self->input));
    for (uint32_t index = 0; table && index < key->count; index++) {
        self->fields[fields->count + index] = self->fields[options.key[index]];
    }
    return table ? Py_BuildValue("NN", table, twpy_wrap(plan, self, input_name)) : NULL;
}

PyObject *twpy_read_steps(twpy_plan *self, PyObject *args) {
    twpy_array fields = TWPY_ARRAY(field, parse_field);
    twpy_array key = TWPY_ARRAY(uint32_t, twpy_parse_position);
    int is_append_only;
    if (!PyArg_ParseTuple(args, "O&O&p", twpy_parse_list, &fields, twpy_parse_list, &key, &is_append_only)) {
        return NULL;
    }
    PyObject *result = build(self, args, &fields, &key, is_append_only);
    twpy_array_reset(&fields);
    twpy_array_reset(&key);
    return result;
}

/* Rows */

typedef struct adding {
    tw_step *step;
    const stepped *to;
    bool is_deletion;
    Py_ssize_t row_number;
} adding;

/* Puts the row and the column before the message of the exception that has been raised. */
static bool blame(const adding *job, PyObject *name) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_ValueError) ||
        PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyObject *type = twpy_exception_type(twpy_status_of_exception());
        PyObject *cause = twpy_catch();
        PyErr_Format(type, "row %zd of those to %s, column %R: %S", job->row_number,
                     job->is_deletion ? "delete" : "insert", name, cause);
        Py_DECREF(cause);
    }
    return false;
}

/* A misspelt column that has a default would otherwise pass unseen. */
static bool check_names(const adding *job, PyObject *row) {
    PyObject *name;
    for (Py_ssize_t cursor = 0; PyDict_Next(row, &cursor, &name, NULL);) {
        bool is_known = false;
        for (uint32_t index = 0; !is_known && PyUnicode_Check(name) && index < job->to->field_count; index++) {
            is_known = PyUnicode_Compare(name, job->to->fields[index].name) == 0;
        }
        if (!is_known) {
            PyErr_SetString(PyExc_ValueError, "the input has no such column");
            return blame(job, name);
        }
    }
    return true;
}

static bool add_dict(const adding *job, PyObject *row, tw_value *values, twpy_room *room) {
    if (!PyDict_Check(row)) {
        PyErr_Format(PyExc_TypeError, "a row is a dict of its columns, not %.200R", row);
        return false;
    }
    bool is_by_key = job->is_deletion && job->to->key_count;
    const field *fields = job->to->fields + (is_by_key ? job->to->field_count : 0);
    uint32_t count = is_by_key ? job->to->key_count : job->to->field_count;
    Py_ssize_t given_count = 0;
    for (uint32_t index = 0; index < count; index++) {
        PyObject *given = PyDict_GetItem(row, fields[index].name);
        PyObject *object = given ? given : fields[index].fallback;
        given_count += given != NULL;
        if (!object) {
            if (!check_names(job, row)) {
                return false;
            }
            PyErr_SetString(PyExc_ValueError, "it has no value, and no default");
        }
        if (!object || !twpy_value_from_python(object, fields[index].type, room, &values[index])) {
            return blame(job, fields[index].name);
        }
    }
    if (given_count < PyDict_Size(row) && !check_names(job, row)) {
        return false;
    }
    tw_error error;
    return tw_step_add(job->step, job->to->input, values, job->is_deletion, &error) == TW_OK || twpy_raise(&error);
}

static bool add_dicts(adding *job, PyObject *rows) {
    tw_value *values = PyMem_Malloc(job->to->field_count * sizeof *values);
    PyObject *iterator = values ? PyObject_GetIter(rows) : PyErr_NoMemory();
    bool is_well = iterator != NULL;
    for (PyObject *row; is_well && (row = PyIter_Next(iterator)) != NULL; Py_DECREF(row)) {
        twpy_room room = {0};
        job->row_number++;
        is_well = add_dict(job, row, values, &room);
        twpy_room_release(&room);
    }
    Py_XDECREF(iterator);
    PyMem_Free(values);
    return !PyErr_Occurred();
}

static bool add_batch(const adding *job, tw_arrow_changes *changes) {
    changes->is_retraction = job->is_deletion;
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_step_add_arrow(job->step, job->to->input, changes, &error);
    PyEval_RestoreThread(thread);
    changes->first_row += (uint64_t)changes->array->length;
    return status == TW_OK || twpy_raise(&error);
}

/* A stream's maker may need the GIL on threads of its own. */
static bool add_stream(const adding *job, struct ArrowArrayStream *stream) {
    struct ArrowSchema schema = {0};
    struct ArrowArray array = {0};
    tw_arrow_changes changes = {.schema = &schema, .array = &array};
    int code = stream->get_schema(stream, &schema);
    for (bool goes_on = code == 0; goes_on;) {
        PyThreadState *thread = PyEval_SaveThread();
        code = stream->get_next(stream, &array);
        PyEval_RestoreThread(thread);
        bool has_batch = code == 0 && array.release;
        goes_on = has_batch && add_batch(job, &changes);
        if (has_batch) {
            array.release(&array);
        }
    }
    if (code) {
        const char *cause = stream->get_last_error(stream);
        PyErr_Format(PyExc_ValueError, "cannot read the Arrow data: %s", cause ? cause : strerror(code));
    }
    if (schema.release) {
        schema.release(&schema);
    }
    return !PyErr_Occurred();
}

static bool add_rows(adding *job, PyObject *rows) {
    PyObject *held = NULL;
    bool is_well = false;
    if (!PyList_Check(rows) && PyObject_HasAttrString(rows, "__arrow_c_stream__")) {
        held = PyObject_CallMethod(rows, "__arrow_c_stream__", NULL);
        struct ArrowArrayStream *stream = held ? PyCapsule_GetPointer(held, "arrow_array_stream") : NULL;
        is_well = stream && add_stream(job, stream);
    } else if (!PyList_Check(rows) && PyObject_HasAttrString(rows, "__arrow_c_array__")) {
        tw_arrow_changes changes = {0};
        held = twpy_arrow_borrow(rows, &changes);
        is_well = held && add_batch(job, &changes);
    } else if (PyDict_Check(rows)) {
        PyErr_SetString(PyExc_TypeError, "rows are a list of dicts, or Arrow data. Put a single row in a list");
    } else {
        is_well = add_dicts(job, rows);
    }
    /* The maker's clean-up may run Python code, which must not see the exception. */
    PyObject *exception = is_well ? NULL : twpy_catch();
    Py_XDECREF(held);
    return is_well || twpy_raise_again(exception);
}

/* `changes` is a list of (input, rows, is_deletion). */
static bool fill(tw_step *step, PyObject *changes, PyObject *elapsed_ms) {
    for (Py_ssize_t index = 0; index < PyList_Size(changes); index++) {
        PyObject *capsule;
        PyObject *rows;
        int is_deletion;
        if (!PyArg_ParseTuple(PyList_GetItem(changes, index), "OOp", &capsule, &rows, &is_deletion)) {
            return false;
        }
        adding job = {step, PyCapsule_GetPointer(capsule, input_name), is_deletion, 0};
        if (!job.to || !add_rows(&job, rows)) {
            return false;
        }
    }
    if (elapsed_ms == Py_None) {
        return true;
    }
    uint64_t span_ms = PyLong_AsUnsignedLongLong(elapsed_ms);
    tw_error error;
    return !PyErr_Occurred() && (tw_step_pass_time(step, span_ms, &error) == TW_OK || twpy_raise(&error));
}

static PyObject *make_step(tw_run *run, PyObject *changes, PyObject *elapsed_ms, PyObject *check) {
    tw_error refusal;
    tw_step *step = tw_step_create(run, &refusal);
    if (!step || !fill(step, changes, elapsed_ms)) {
        tw_step_destroy(step);
        return step ? NULL : twpy_raise(&refusal);
    }
    tw_waiting waiting = twpy_waiting(check, 0);
    uint64_t time = 0;
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_run_step(step, &waiting, &time, &error);
    PyEval_RestoreThread(thread);
    return status == TW_OK ? PyLong_FromUnsignedLongLong(time) : twpy_raise_after_waiting(run, &error);
}

PyObject *twpy_step(twpy_plan *self, PyObject *args) {
    PyObject *changes;
    PyObject *elapsed_ms;
    PyObject *check;
    if (!PyArg_ParseTuple(args, "O!OO", &PyList_Type, &changes, &elapsed_ms, &check) || !twpy_begin_visit(self)) {
        return NULL;
    }
    PyObject *result = make_step(self->run, changes, elapsed_ms, check);
    twpy_end_visit(self);
    return result;
}
