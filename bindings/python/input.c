#include "input.h"

#include "errors.h"
#include "lists.h"
#include "plan.h"
#include "pointer.h"
#include "source_fields.h"

enum { FEW_FIELDS = 32 };

/* Borrows from the input's `declaration`. */
typedef struct field {
    PyObject *name, *fallback;
    tw_type type;
} field;

struct twpy_input {
    PyObject ob_base;
    tw_input *input;
    bool is_scripted;
    twpy_array fields;
    PyObject *declaration;
    PyObject *positions; /* Of the fields, by name. */
};

PyTypeObject *twpy_input_type;

/* Its address stands for the value of a field that nothing will read. */
static PyObject blank;

/* A row on its way in. It belongs to one call, since other threads may push while this one waits. */
typedef struct row {
    PyObject **objects;
    tw_value *values;
    twpy_room room;
    bool is_checked; /* A bad value raises, and the run never hears of it. */
    PyObject *few_objects[FEW_FIELDS];
    tw_value few_values[FEW_FIELDS];
} row;

static bool row_init(row *self, const twpy_input *input) {
    uint32_t count = input->fields.count;
    self->room = (twpy_room){0};
    self->is_checked = input->is_scripted;
    self->values = self->few_values;
    self->objects = self->few_objects;
    if (count > FEW_FIELDS) {
        self->values = PyMem_Malloc(count * (sizeof(tw_value) + sizeof(PyObject *)));
        if (!self->values) {
            PyErr_NoMemory();
            return false;
        }
        self->objects = (PyObject **)(self->values + count);
    }
    const field *fields = input->fields.items;
    for (uint32_t index = 0; index < count; index++) {
        self->objects[index] = fields[index].fallback;
    }
    return true;
}

static void row_reset(row *self) {
    twpy_room_release(&self->room);
    if (self->values != self->few_values) {
        PyMem_Free(self->values);
    }
}

/* Keywords are interned and mostly come in the schema's order, so `guess` spares the look-up. */
static void row_set(row *self, const twpy_input *input, Py_ssize_t guess, PyObject *name, PyObject *value) {
    const field *fields = input->fields.items;
    if (guess < input->fields.count && fields[guess].name == name) {
        self->objects[guess] = value;
        return;
    }
    PyObject *position = PyDict_GetItem(input->positions, name);
    if (position) {
        self->objects[PyLong_AsSsize_t(position)] = value;
    }
}

static PyObject *none_or_raise(tw_status status) {
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise_status(status);
}

/* Returns whether the run goes on. */
static bool report(const twpy_input *self, const tw_input_fault *fault) {
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_input_report(self->input, fault);
    PyEval_RestoreThread(thread);
    if (status != TW_OK) {
        twpy_raise_status(TW_CLOSED);
    }
    return status == TW_OK;
}

/* The fields that were given, as a dict prints. NULL if that fails, which is not this row's fault to report. */
static PyObject *show_row(const twpy_input *self, const row *cells) {
    const field *fields = self->fields.items;
    PyObject *given = PyDict_New();
    for (uint32_t index = 0; given && index < self->fields.count; index++) {
        PyObject *object = cells->objects[index];
        if (object && object != &blank && PyDict_SetItem(given, fields[index].name, object)) {
            Py_CLEAR(given);
        }
    }
    PyObject *text = given ? PyObject_Repr(given) : NULL;
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "replace") : NULL;
    Py_XDECREF(given);
    Py_XDECREF(text);
    if (!bytes && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
    }
    return bytes;
}

static bool report_field(const twpy_input *self, const row *cells, const field *rejected, tw_input_fault fault) {
    PyObject *record = show_row(self, cells);
    fault.record = record ? (tw_bytes){PyBytes_AsString(record), (size_t)PyBytes_Size(record)} : fault.record;
    fault.field = PyErr_Occurred() ? NULL : PyUnicode_AsUTF8AndSize(rejected->name, NULL);
    bool goes_on = fault.field && report(self, &fault);
    Py_XDECREF(record);
    return goes_on;
}

/* Deals with a field that is absent, or whose conversion raised. Returns whether the row goes on, with an Error. */
static bool reject_field(const twpy_input *self, const row *cells, const field *rejected, tw_input_fault_kind kind) {
    tw_error error = {.status = TW_BAD_INPUT};
    PyObject *text;
    if (PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_Exception)) {
            return false;
        }
        error.status = twpy_status_of_exception();
        PyObject *exception = twpy_catch();
        text = PyUnicode_FromFormat("column %R: %S", rejected->name, exception);
        Py_DECREF(exception);
    } else {
        text = PyUnicode_FromFormat("a row has no value for column %R, which has no default", rejected->name);
    }
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    if (message) {
        PyOS_snprintf(error.message, sizeof error.message, "%s", message);
    }
    Py_XDECREF(text);
    if (message && cells->is_checked) {
        twpy_raise(&error);
    }
    return !PyErr_Occurred() &&
           report_field(self, cells, rejected, (tw_input_fault){error.status, error.message, .kind = kind});
}

static tw_value blank_value(tw_type type) {
    tw_kind kind = type.kind == TW_ANY_ARRAY ? TW_INT_ARRAY : type.kind;
    return (tw_value){.kind = kind == TW_ANY ? TW_NONE : kind, .as_id = {0}};
}

static PyObject *push_row(const twpy_input *self, row *cells, tw_change change) {
    const field *fields = self->fields.items;
    tw_input_fault_kind fault_kind = TW_FAULT_OF_FIELD;
    for (uint32_t index = 0; index < self->fields.count; index++) {
        PyObject *object = cells->objects[index];
        if (object == &blank) {
            cells->values[index] = blank_value(fields[index].type);
        } else if (!object ||
                   !twpy_value_from_python(object, fields[index].type, &cells->room, &cells->values[index])) {
            if (!reject_field(self, cells, &fields[index], fault_kind)) {
                return NULL;
            }
            fault_kind = TW_FAULT_OF_FURTHER_FIELD;
            cells->values[index].kind = TW_ERROR;
        }
    }
    change.values = cells->values;
    tw_error error;
    tw_status status = tw_input_try_push(self->input, &change, &error);
    if (status == TW_WOULD_BLOCK) {
        PyThreadState *thread = PyEval_SaveThread();
        status = tw_input_push(self->input, &change, &error);
        PyEval_RestoreThread(thread);
    }
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
}

PyObject *twpy_input_insert(twpy_input *self, PyObject *names, PyObject *const *values) {
    row cells;
    if (!row_init(&cells, self)) {
        return NULL;
    }
    Py_ssize_t count = names ? PyTuple_Size(names) : 0;
    for (Py_ssize_t index = 0; index < count; index++) {
        row_set(&cells, self, index, PyTuple_GetItem(names, index), values[index]);
    }
    PyObject *result = push_row(self, &cells, (tw_change){0});
    row_reset(&cells);
    return result;
}

/* `blanks` is a tuple of names, or NULL. */
static PyObject *push_dict(const twpy_input *self, PyObject *given, PyObject *blanks, tw_change change,
                           bool is_checked) {
    PyObject *name;
    PyObject *value;
    row cells;
    if (!row_init(&cells, self)) {
        return NULL;
    }
    cells.is_checked |= is_checked;
    for (Py_ssize_t cursor = 0, index = 0; PyDict_Next(given, &cursor, &name, &value); index++) {
        row_set(&cells, self, index, name, value);
    }
    for (Py_ssize_t index = 0; blanks && index < PyTuple_Size(blanks); index++) {
        row_set(&cells, self, index, PyTuple_GetItem(blanks, index), &blank);
    }
    PyObject *result = push_row(self, &cells, change);
    row_reset(&cells);
    return result;
}

static PyObject *push(twpy_input *self, PyObject *args) {
    PyObject *given;
    int is_retraction;
    return PyArg_ParseTuple(args, "O!p", &PyDict_Type, &given, &is_retraction)
               ? push_dict(self, given, NULL, (tw_change){.is_retraction = is_retraction}, false)
               : NULL;
}

/* `change` is a tuple of the id, 1 or -1, and a value for each field. */
static bool push_tuple(const twpy_input *self, PyObject *change, row *cells) {
    PyObject *key = PyTuple_Size(change) == 2 + (Py_ssize_t)self->fields.count ? PyTuple_GetItem(change, 0) : NULL;
    if (!key || !Py_IS_TYPE(key, twpy_pointer_type)) {
        PyErr_SetString(PyExc_TypeError, "expected a tuple of an id, a diff and the fields");
        return false;
    }
    for (uint32_t index = 0; index < self->fields.count; index++) {
        cells->objects[index] = PyTuple_GetItem(change, 2 + (Py_ssize_t)index);
    }
    long diff = PyLong_AsLong(PyTuple_GetItem(change, 1));
    PyObject *result =
        PyErr_Occurred() ? NULL : push_row(self, cells, (tw_change){NULL, diff < 0, ((twpy_pointer *)key)->id});
    twpy_room_release(&cells->room);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *push_scripted(twpy_input *self, PyObject *changes) {
    row cells;
    if (!row_init(&cells, self)) {
        return NULL;
    }
    PyObject *iterator = PyObject_GetIter(changes);
    for (bool goes_on = iterator != NULL; goes_on;) {
        PyObject *change = PyIter_Next(iterator);
        goes_on = change && push_tuple(self, change, &cells);
        Py_XDECREF(change);
    }
    Py_XDECREF(iterator);
    row_reset(&cells);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *push_or_raise(twpy_input *self, PyObject *args) {
    PyObject *given;
    return PyArg_ParseTuple(args, "O!", &PyDict_Type, &given) ? push_dict(self, given, NULL, (tw_change){0}, true)
                                                              : NULL;
}

static PyObject *push_with_blanks(twpy_input *self, PyObject *args) {
    PyObject *given;
    PyObject *blanks;
    if (!PyArg_ParseTuple(args, "O!O!", &PyDict_Type, &given, &PyTuple_Type, &blanks)) {
        return NULL;
    }
    return push_dict(self, given, blanks, (tw_change){0}, false);
}

static PyObject *hold(twpy_input *self, PyObject *is_held) {
    tw_input_hold(self->input, is_held == Py_True);
    Py_RETURN_NONE;
}

PyObject *twpy_input_commit(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_input_commit(self->input);
    PyEval_RestoreThread(thread);
    /* If the commit ran here and failed, the run raises the cause. */
    return none_or_raise(status == TW_OK || status == TW_OUT_OF_MEMORY ? status : TW_CLOSED);
}

static PyObject *commit_at(twpy_input *self, PyObject *number) {
    uint64_t time = PyLong_AsUnsignedLongLong(number);
    return PyErr_Occurred() ? NULL : none_or_raise(tw_input_commit_at(self->input, time));
}

static PyObject *call_without_gil(const twpy_input *self, void (*function)(tw_input *)) {
    PyThreadState *thread = PyEval_SaveThread();
    function(self->input);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *close_input(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    return call_without_gil(self, tw_input_close);
}

static PyObject *hurry(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    tw_input_hurry(self->input);
    Py_RETURN_NONE;
}

static PyObject *abort_input(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    return call_without_gil(self, tw_input_abort);
}

static PyObject *adopt_thread(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    return call_without_gil(self, tw_input_adopt_thread);
}

static PyObject *report_record(twpy_input *self, PyObject *args) {
    tw_input_fault fault = {TW_BAD_INPUT, .kind = TW_FAULT_OF_RECORD};
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(args, "sy#", &fault.message, &fault.record.data, &size)) {
        return NULL;
    }
    fault.record.size = (size_t)size;
    return report(self, &fault) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *report_call(twpy_input *self, PyObject *args) {
    tw_input_fault fault = {TW_CALLBACK_FAILED, .kind = TW_FAULT_OF_CALL};
    return PyArg_ParseTuple(args, "s", &fault.message) && report(self, &fault) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_offset(twpy_input *self, PyObject *args) {
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &data, &size)) {
        return NULL;
    }
    return none_or_raise(tw_input_set_offset(self->input, (tw_bytes){(const void *)data, (size_t)size}));
}

static PyObject *stored_offset(twpy_input *self, PyObject *Py_UNUSED(ignored)) {
    tw_bytes offset = tw_input_stored_offset(self->input);
    return Py_BuildValue("y#", offset.data, (Py_ssize_t)offset.size);
}

static PyObject *await_safe(twpy_input *self, PyObject *args) {
    unsigned long long known_count;
    uint32_t timeout_ms;
    if (!PyArg_ParseTuple(args, "KI", &known_count, &timeout_ms)) {
        return NULL;
    }
    uint64_t count = known_count;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_input_await_safe(self->input, timeout_ms, &count);
    PyEval_RestoreThread(thread);
    return status == TW_OK ? PyLong_FromUnsignedLongLong(count) : twpy_raise_status(status);
}

/* (name, type), and then the default if there is one. */
static int parse_field(PyObject *item, field *out) {
    return PyArg_ParseTuple(item, "UO&|O", &out->name, twpy_parse_type, &out->type, &out->fallback);
}

static int parse_engine_field(PyObject *item, tw_field *out) {
    field parsed = {0};
    if (!parse_field(item, &parsed)) {
        return false;
    }
    *out = (tw_field){PyUnicode_AsUTF8AndSize(parsed.name, NULL), parsed.type};
    return out->name != NULL;
}

int twpy_parse_input(PyObject *object, tw_input **out) {
    twpy_input *self;
    if (!PyArg_Parse(object, "O!", twpy_input_type, &self)) {
        return false;
    }
    *out = self->input;
    return true;
}

static bool declare_fields(twpy_input *self, PyObject *declaration) {
    self->fields = (twpy_array)TWPY_ARRAY(field, parse_field);
    self->declaration = PySequence_List(declaration);
    self->positions = self->declaration ? PyDict_New() : NULL;
    bool is_well = self->positions && twpy_parse_list(self->declaration, &self->fields);
    const field *fields = self->fields.items;
    for (uint32_t index = 0; is_well && index < self->fields.count; index++) {
        PyObject *position = PyLong_FromLong(index);
        is_well = position && PyDict_SetItem(self->positions, fields[index].name, position) == 0;
        Py_XDECREF(position);
    }
    return is_well;
}

PyObject *twpy_read_input(twpy_plan *self, PyObject *args) {
    PyObject *declaration;
    twpy_array fields = TWPY_ARRAY(tw_field, parse_engine_field);
    int is_append_only;
    int is_scripted;
    uint32_t autocommit_ms;
    unsigned long long max_backlog_rows;
    int is_log = false;
    int is_prompt = false;
    int has_text_messages = false;
    PyObject *message_list = NULL;
    twpy_array message_fields = TWPY_ARRAY(tw_source_field, twpy_parse_source_field);
    if (!PyArg_ParseTuple(args, "OppIK|pOpp", &declaration, &is_append_only, &is_scripted, &autocommit_ms,
                          &max_backlog_rows, &is_log, &message_list, &is_prompt, &has_text_messages) ||
        !twpy_parse_list(declaration, &fields)) {
        return NULL;
    }
    twpy_room room = {0};
    bool is_parsed = !message_list || (twpy_parse_list(message_list, &message_fields) &&
                                       twpy_read_defaults(message_list, &message_fields, &room));
    tw_input_options options = {
        .fields = fields.items,
        .field_count = fields.count,
        .is_append_only = is_append_only,
        .has_own_ids = is_scripted,
        .is_scripted = is_scripted,
        .autocommit_ms = autocommit_ms,
        .max_backlog_rows = max_backlog_rows,
        .is_prompt = is_prompt,
        .is_log = is_log,
        .message_fields = message_fields.items,
        .message_field_count = message_fields.count,
        .has_text_messages = has_text_messages,
    };
    PyObject *table = NULL;
    twpy_input *input = is_parsed ? (twpy_input *)PyType_GenericAlloc(twpy_input_type, 0) : NULL;
    if (input && declare_fields(input, declaration)) {
        input->is_scripted = is_scripted;
        table = twpy_wrap_table(self, tw_read_input(self->plan, &options, &input->input));
    }
    PyObject *result = table ? Py_BuildValue("NO", table, input) : NULL;
    Py_XDECREF((PyObject *)input);
    twpy_room_release(&room);
    twpy_array_reset(&message_fields);
    twpy_array_reset(&fields);
    return result;
}

static void destroy(twpy_input *self) {
    if (self->input) {
        tw_input_release(self->input);
    }
    twpy_array_reset(&self->fields);
    Py_XDECREF(self->declaration);
    Py_XDECREF(self->positions);
    twpy_free_object((PyObject *)self);
}

static PyMethodDef methods[] = {
    {"push", TWPY_METHOD(push), METH_VARARGS, NULL},
    {"push_scripted", TWPY_METHOD(push_scripted), METH_O, NULL},
    {"push_with_blanks", TWPY_METHOD(push_with_blanks), METH_VARARGS, NULL},
    {"push_or_raise", TWPY_METHOD(push_or_raise), METH_VARARGS, NULL},
    {"hurry", TWPY_METHOD(hurry), METH_NOARGS, NULL},
    {"hold", TWPY_METHOD(hold), METH_O, NULL},
    {"commit", TWPY_METHOD(twpy_input_commit), METH_NOARGS, NULL},
    {"commit_at", TWPY_METHOD(commit_at), METH_O, NULL},
    {"close", TWPY_METHOD(close_input), METH_NOARGS, NULL},
    {"abort", TWPY_METHOD(abort_input), METH_NOARGS, NULL},
    {"adopt_thread", TWPY_METHOD(adopt_thread), METH_NOARGS, NULL},
    {"set_offset", TWPY_METHOD(set_offset), METH_VARARGS, NULL},
    {"stored_offset", TWPY_METHOD(stored_offset), METH_NOARGS, NULL},
    {"await_safe", TWPY_METHOD(await_safe), METH_VARARGS, NULL},
    {"report", TWPY_METHOD(report_record), METH_VARARGS, NULL},
    {"report_call", TWPY_METHOD(report_call), METH_VARARGS, NULL},
    {0},
};

bool twpy_add_input(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thalweg._engine.Input", sizeof(twpy_input), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    twpy_input_type = twpy_add_type(module, &spec);
    return twpy_input_type != NULL;
}
