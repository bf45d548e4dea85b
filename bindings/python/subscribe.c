/* subscribe.c: calls a user's functions with a table's changes. */
#include "lists.h"
#include "plan.h"
#include "pointer.h"
#include "values.h"

typedef struct subscriber {
    twpy_plan *plan;
    PyObject *on_change, *on_time_end, *on_end;
    bool has_enough;     /* One that takes whole chunks says so by returning True. */
    PyObject *blank_row; /* Copying a dict is quicker than growing one. */
    PyObject *names[];
} subscriber;

static PyObject *make_row(const subscriber *self, const tw_chunk *chunk, uint32_t row) {
    PyObject *cells = PyDict_Copy(self->blank_row);
    for (uint32_t column = 1; cells && column < chunk->column_count; column++) {
        PyObject *cell = twpy_cell_to_python(&chunk->columns[column], row);
        if (!cell || PyDict_SetItem(cells, self->names[column - 1], cell)) {
            Py_CLEAR(cells);
        }
        Py_XDECREF(cell);
    }
    return cells;
}

static tw_status report_change(subscriber *self, const tw_chunk *chunk, uint32_t row, PyObject *time, bool is_added) {
    if (self->plan->failure) {
        return TW_CANCELLED;
    }
    PyObject *key = twpy_pointer_create(((const tw_id *)chunk->columns[TW_ID].values)[row]);
    PyObject *cells = key ? make_row(self, chunk, row) : NULL;
    PyObject *flag = is_added ? Py_True : Py_False;
    PyObject *result = cells ? PyObject_CallFunctionObjArgs(self->on_change, key, cells, time, flag, NULL) : NULL;
    tw_status status = result ? TW_OK : twpy_plan_catch(self->plan);
    Py_XDECREF(key);
    Py_XDECREF(cells);
    Py_XDECREF(result);
    return status;
}

static tw_status on_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    subscriber *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *stamp = PyLong_FromUnsignedLongLong(time);
    tw_status status = stamp ? TW_OK : twpy_plan_catch(self->plan);
    for (uint32_t row = 0; status == TW_OK && row < chunk->row_count; row++) {
        int64_t weight = chunk->weights ? chunk->weights[row] : 1;
        for (int64_t copies = weight < 0 ? -weight : weight; status == TW_OK && copies; copies--) {
            status = report_change(self, chunk, row, stamp, weight > 0);
        }
    }
    Py_XDECREF(stamp);
    PyGILState_Release(gil);
    return status;
}

/* Calls `function` with the time, or with nothing if `format` is empty. */
static tw_status notify(twpy_plan *plan, PyObject *function, const char *format, unsigned long long time) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(function, format, time);
    tw_status status = result ? TW_OK : twpy_plan_catch(plan);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static tw_status on_commit(void *context, uint64_t time) {
    const subscriber *self = context;
    return notify(self->plan, self->on_time_end, "K", time);
}

static tw_status on_end(void *context) {
    const subscriber *self = context;
    return notify(self->plan, self->on_end, "", 0);
}

static subscriber *create_subscriber(twpy_plan *plan, const tw_table *table, PyObject *callbacks,
                                     const char *message_name) {
    uint32_t column_count = tw_table_column_count(table);
    uint32_t field_count = column_count - !message_name;
    PyObject *blank_row = PyDict_New();
    PyObject *referents = blank_row ? Py_BuildValue("ON", callbacks, blank_row) : NULL;
    subscriber *self =
        referents ? twpy_plan_keep(plan, sizeof *self + (field_count * sizeof(PyObject *)), referents) : NULL;
    Py_XDECREF(referents);
    if (!self || !PyArg_ParseTuple(callbacks, "OOO", &self->on_change, &self->on_time_end, &self->on_end)) {
        return NULL;
    }
    self->plan = plan;
    self->blank_row = blank_row;
    for (uint32_t field = 0; field < field_count; field++) {
        /* Interned, so the dict owns this very object, and the user's look-ups match it by identity. */
        PyObject *name = PyUnicode_InternFromString(field + 1 < column_count ? tw_table_column(table, field + 1).name
                                                                             : message_name);
        bool is_added = name && PyDict_SetItem(blank_row, name, Py_None) == 0;
        Py_XDECREF(name);
        if (!is_added) {
            return NULL;
        }
        self->names[field] = name;
    }
    return self;
}

PyObject *twpy_subscribe(twpy_plan *self, PyObject *args) {
    tw_table *table;
    PyObject *callbacks;
    int wants_errors;
    const char *message_name = NULL;
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&O!pO&|z", twpy_parse_table, &table, &PyTuple_Type, &callbacks, &wants_errors,
                          twpy_parse_list, &sort_by, &message_name)) {
        return NULL;
    }
    PyObject *result = NULL;
    subscriber *context = create_subscriber(self, table, callbacks, message_name);
    if (context) {
        tw_subscriber definition = {
            .on_chunk = context->on_change == Py_None ? NULL : on_chunk,
            .on_commit = context->on_time_end == Py_None ? NULL : on_commit,
            .on_end = context->on_end == Py_None ? NULL : on_end,
            .context = context,
            .wants_ids = context->on_change != Py_None,
            .wants_errors = wants_errors,
            .wants_messages = message_name != NULL,
            .sort_by = sort_by.items,
            .sort_by_count = sort_by.count,
        };
        result = twpy_wrap_sink(self, tw_subscribe(table, &definition));
    }
    twpy_array_reset(&sort_by);
    return result;
}

/* Whole chunks */

static PyObject *describe_chunk(const tw_chunk *chunk, unsigned long long time) {
    PyObject *columns = twpy_chunk_to_python(chunk);
    Py_ssize_t weight_bytes = chunk->row_count * (Py_ssize_t)sizeof *chunk->weights;
    return columns ? Py_BuildValue("Ny#K", columns, (const char *)chunk->weights, weight_bytes, time) : NULL;
}

static tw_status pass_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    subscriber *self = context;
    if (self->has_enough) {
        return TW_OK;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *arguments = describe_chunk(chunk, time);
    PyObject *result = arguments ? PyObject_CallObject(self->on_change, arguments) : NULL;
    self->has_enough = result == Py_True;
    tw_status status = twpy_plan_outcome(self->plan, result);
    Py_XDECREF(arguments);
    PyGILState_Release(gil);
    return status;
}

PyObject *twpy_subscribe_chunks(twpy_plan *self, PyObject *args) {
    tw_table *table;
    PyObject *function;
    int waits_for_end;
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "O&OO&p", twpy_parse_table, &table, &function, twpy_parse_list, &sort_by,
                          &waits_for_end)) {
        return NULL;
    }
    PyObject *result = NULL;
    subscriber *context = twpy_plan_keep(self, sizeof *context, function);
    if (context) {
        *context = (subscriber){.plan = self, .on_change = function};
        tw_subscriber definition = {
            .on_chunk = pass_chunk,
            .context = context,
            .wants_ids = true,
            .wants_errors = true,
            .waits_for_end = waits_for_end,
            .sort_by = sort_by.items,
            .sort_by_count = sort_by.count,
        };
        result = twpy_wrap_sink(self, tw_subscribe(table, &definition));
    }
    twpy_array_reset(&sort_by);
    return result;
}
