/* snapshot.c: readable tables, and `Snapshot`, which holds what was read of one. */
#include "errors.h"
#include "handle.h"
#include "lists.h"
#include "values.h"

static const char readable_name[] = "readable table", stream_name[] = "arrow_array_stream";

typedef struct snapshot {
    PyObject ob_base;
    tw_snapshot *rows;
} snapshot;

static PyTypeObject *snapshot_type;

PyObject *twpy_keep_readable(twpy_plan *self, PyObject *args) {
    tw_table *table;
    return PyArg_ParseTuple(args, "O&", twpy_parse_table, &table)
               ? twpy_wrap(self, tw_keep_readable(table), readable_name)
               : NULL;
}

static int parse_readable(PyObject *capsule, tw_readable **out) {
    *out = PyCapsule_GetPointer(capsule, readable_name);
    return *out != NULL;
}

/* Takes the snapshots. */
static PyObject *wrap_all(tw_snapshot *const *taken, uint32_t count) {
    PyObject *all = PyList_New(count);
    for (uint32_t index = 0; index < count; index++) {
        snapshot *each = all ? (snapshot *)PyType_GenericAlloc(snapshot_type, 0) : NULL;
        if (each) {
            each->rows = taken[index];
            PyList_SetItem(all, index, (PyObject *)each);
        } else {
            tw_snapshot_release(taken[index]);
            Py_CLEAR(all);
        }
    }
    return all;
}

static PyObject *read_tables(tw_run *run, const twpy_array *tables) {
    tw_snapshot **taken = (tw_snapshot **)PyMem_Calloc(tables->count, sizeof(tw_snapshot *));
    if (!taken) {
        return PyErr_NoMemory();
    }
    tw_waiting waiting = twpy_waiting(Py_None, 0);
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_run_read(run, (tw_readable *const *)tables->items, tables->count, &waiting, taken, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = status == TW_OK ? wrap_all(taken, tables->count) : twpy_raise_after_waiting(run, &error);
    PyMem_Free((void *)taken);
    return result;
}

PyObject *twpy_read(twpy_plan *self, PyObject *args) {
    twpy_array tables = TWPY_ARRAY(tw_readable *, parse_readable);
    if (!PyArg_ParseTuple(args, "O&", twpy_parse_list, &tables)) {
        return NULL;
    }
    tw_run *run = twpy_begin_visit(self);
    PyObject *result = run ? read_tables(run, &tables) : NULL;
    if (run) {
        twpy_end_visit(self);
    }
    twpy_array_reset(&tables);
    return result;
}

/* Cells */

typedef struct listing {
    PyObject *columns; /* A list for each, of the right length. */
    uint32_t first_column;
    Py_ssize_t row_count, listed_count;
} listing;

static tw_status list_cells(void *context, const tw_chunk *chunk) {
    listing *job = context;
    Py_ssize_t room = job->row_count - job->listed_count;
    uint32_t count = room < chunk->row_count ? (uint32_t)room : chunk->row_count;
    for (uint32_t column = job->first_column; column < chunk->column_count; column++) {
        PyObject *cells = PyList_GetItem(job->columns, column - job->first_column);
        for (uint32_t row = 0; row < count; row++) {
            PyObject *cell = cells ? twpy_cell_to_python(&chunk->columns[column], row) : NULL;
            if (!cell || PyList_SetItem(cells, job->listed_count + row, cell)) {
                return TW_CALLBACK_FAILED;
            }
        }
    }
    job->listed_count += count;
    return job->listed_count == job->row_count || PyErr_CheckSignals() ? TW_CANCELLED : TW_OK;
}

static PyObject *columns(snapshot *self, PyObject *args) {
    uint32_t field_count;
    int is_by_id;
    int has_ids;
    listing job = {0};
    if (!PyArg_ParseTuple(args, "Ippn", &field_count, &is_by_id, &has_ids, &job.row_count)) {
        return NULL;
    }
    job.first_column = !has_ids;
    job.columns = PyList_New(field_count + has_ids);
    for (uint32_t column = 0; job.columns && column < field_count + has_ids; column++) {
        PyObject *cells = PyList_New(job.row_count);
        if (!cells || PyList_SetItem(job.columns, column, cells)) {
            Py_CLEAR(job.columns);
        }
    }
    tw_status status = job.columns ? tw_snapshot_visit(self->rows, is_by_id ? TW_BY_ID : TW_BY_VALUE, list_cells, &job)
                                   : TW_OUT_OF_MEMORY;
    if (!PyErr_Occurred() && job.listed_count < job.row_count) {
        twpy_raise_status(status == TW_OK ? TW_BAD_INDEX : status);
    }
    if (PyErr_Occurred()) {
        Py_CLEAR(job.columns);
    }
    return job.columns;
}

/* Arrow */

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release) {
        stream->release(stream);
    }
    PyMem_Free(stream);
}

static void destroy_capsule(PyObject *capsule) { free_stream(PyCapsule_GetPointer(capsule, stream_name)); }

static PyObject *arrow_stream(snapshot *self, PyObject *Py_UNUSED(ignored)) {
    struct ArrowArrayStream *stream = PyMem_Calloc(1, sizeof *stream);
    if (!stream) {
        return PyErr_NoMemory();
    }
    tw_error error;
    PyObject *capsule = tw_snapshot_export(self->rows, stream, &error) == TW_OK
                            ? PyCapsule_New(stream, stream_name, destroy_capsule)
                            : twpy_raise(&error);
    if (!capsule) {
        free_stream(stream);
    }
    return capsule;
}

static PyObject *commit_time(snapshot *self, PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromUnsignedLongLong(tw_snapshot_time(self->rows));
}

static PyObject *row_count(snapshot *self, PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromUnsignedLongLong(tw_snapshot_row_count(self->rows));
}

static void destroy(snapshot *self) {
    tw_snapshot_release(self->rows);
    twpy_free_object((PyObject *)self);
}

static PyMethodDef methods[] = {
    {"time", TWPY_METHOD(commit_time), METH_NOARGS, NULL},
    {"row_count", TWPY_METHOD(row_count), METH_NOARGS, NULL},
    {"columns", TWPY_METHOD(columns), METH_VARARGS, NULL},
    {"arrow_stream", TWPY_METHOD(arrow_stream), METH_NOARGS, NULL},
    {0},
};

bool twpy_add_snapshot(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thalweg._engine.Snapshot", sizeof(snapshot), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    snapshot_type = twpy_add_type(module, &spec);
    return snapshot_type != NULL;
}
