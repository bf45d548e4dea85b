/* udf_vectors.c: `Batch`, through which Python code reads a vectorised function's arguments and sets its results, by
 * ranges of rows. _engine.pyi describes the methods. */
#include "arrow.h"
#include "errors.h"
#include "udf.h"
#include "values.h"

typedef struct batch {
    PyObject ob_base;
    const twpy_function *function;
    const tw_chunk *arguments; /* NULL once the call is over. */
    tw_results *results;
    tw_status status; /* Unless it is TW_OK, the run is to end. */
} batch;

static PyTypeObject *batch_type;

static bool has_rows(const batch *self, Py_ssize_t first, Py_ssize_t count) {
    bool has = self->arguments && first >= 0 && count >= 0 && first + count <= self->arguments->row_count;
    return has || PyErr_Format(PyExc_ValueError, "the batch has no such rows");
}

typedef struct range {
    uint32_t argument, first, count;
} range;

static const tw_column *parse_range(const batch *self, PyObject *args, range *out) {
    if (!PyArg_ParseTuple(args, "III", &out->argument, &out->first, &out->count) ||
        !has_rows(self, out->first, out->count)) {
        return NULL;
    }
    if (out->argument >= self->arguments->column_count) {
        return (const tw_column *)twpy_raise_status(TW_BAD_INDEX);
    }
    return &self->arguments->columns[out->argument];
}

/* Arguments */

static PyObject *as_objects(batch *self, PyObject *args) {
    range rows;
    const tw_column *column = parse_range(self, args, &rows);
    return column ? twpy_cells_to_python(column, rows.first, rows.count) : NULL;
}

static PyObject *as_bytes(batch *self, PyObject *args) {
    range rows;
    const tw_column *column = parse_range(self, args, &rows);
    Py_ssize_t width = column && column->kind > TW_BOOL ? sizeof(int64_t) : 1;
    return column ? PyBytes_FromStringAndSize((const char *)column->values + (rows.first * width), rows.count * width)
                  : NULL;
}

static PyObject *as_matrix(batch *self, PyObject *args) {
    range rows;
    const tw_column *column = parse_range(self, args, &rows);
    if (!column) {
        return NULL;
    }
    tw_array_parts first = {0};
    for (uint32_t row = 0; row < rows.count; row++) {
        tw_value value = tw_column_get(column, rows.first + row);
        tw_array_parts each;
        if (value.kind != TW_INT_ARRAY && value.kind != TW_FLOAT_ARRAY) {
            Py_RETURN_NONE;
        }
        tw_array_read(&value, row ? &each : &first);
        if (first.rank != 1 ||
            (row && (each.rank != 1 || each.kind != first.kind || each.extents[0] != first.extents[0]))) {
            Py_RETURN_NONE;
        }
    }
    PyObject *elements = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(rows.count * first.elements.size));
    for (uint32_t row = 0; elements && row < rows.count; row++) {
        tw_value value = tw_column_get(column, rows.first + row);
        tw_array_parts each;
        tw_array_read(&value, &each);
        memcpy(PyBytes_AsString(elements) + (row * each.elements.size), each.elements.data, each.elements.size);
    }
    return Py_BuildValue("NiK", elements, first.kind, (unsigned long long)first.extents[0]);
}

static PyObject *as_arrow(batch *self, PyObject *args) {
    range rows;
    if (!parse_range(self, args, &rows)) {
        return NULL;
    }
    struct ArrowSchema schema;
    struct ArrowArray array;
    tw_error error;
    tw_status status =
        tw_argument_to_arrow(self->results, rows.argument, rows.first, rows.count, &schema, &array, &error);
    return status == TW_OK ? twpy_arrow_wrap(&schema, &array) : twpy_raise(&error);
}

/* Results */

/* Unwinds the Python code if the run is to end. */
static PyObject *go_on(batch *self, tw_status status) {
    self->status = status;
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise_status(TW_CANCELLED);
}

static PyObject *set_arrays(batch *self, Py_ssize_t first, const tw_arrow_data *data) {
    tw_error error;
    tw_status status = TW_OK;
    /* Another thread may be reporting an error, and need the GIL to finish. */
    PyThreadState *thread = PyEval_SaveThread();
    for (size_t index = 0; status == TW_OK && index < data->batch_count; first += data->batches[index++].length) {
        status = tw_results_set_arrow(self->results, (uint32_t)first, data->schema, &data->batches[index], &error);
    }
    PyEval_RestoreThread(thread);
    if (status == TW_BAD_TYPE || status == TW_OK) {
        return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
    }
    twpy_raise(&error);
    return go_on(self, twpy_plan_catch(self->function->plan));
}

static PyObject *set_arrow(batch *self, PyObject *args) {
    Py_ssize_t first;
    tw_arrow_data data;
    return PyArg_ParseTuple(args, "nO&", &first, twpy_parse_arrow_data, &data) && has_rows(self, first, 0)
               ? set_arrays(self, first, &data)
               : NULL;
}

static PyObject *set_memory(batch *self, PyObject *args) {
    Py_ssize_t first;
    Py_ssize_t count;
    const char *format;
    PyObject *address;
    const char *validity;
    Py_ssize_t validity_size;
    Py_ssize_t width = -1;
    if (!PyArg_ParseTuple(args, "nnsOz#|n", &first, &count, &format, &address, &validity, &validity_size, &width) ||
        !has_rows(self, first, count)) {
        return NULL;
    }
    const void *buffers[] = {validity, PyLong_AsVoidPtr(address)};
    if (PyErr_Occurred()) {
        return NULL;
    }
    struct ArrowSchema schema = {.format = format};
    struct ArrowArray array = {.length = count, .null_count = validity ? -1 : 0, .n_buffers = 2, .buffers = buffers};
    if (width < 0) {
        return set_arrays(self, first, &(tw_arrow_data){&schema, &array, 1});
    }
    char list_format[32];
    PyOS_snprintf(list_format, sizeof list_format, "+w:%zd", width);
    array.length = count * width;
    struct ArrowSchema list_schema = {
        .format = list_format, .n_children = 1, .children = &(struct ArrowSchema *){&schema}};
    struct ArrowArray lists = {.length = count,
                               .n_buffers = 1,
                               .buffers = buffers,
                               .n_children = 1,
                               .children = &(struct ArrowArray *){&array}};
    return set_arrays(self, first, &(tw_arrow_data){&list_schema, &lists, 1});
}

static PyObject *set_objects(batch *self, PyObject *args) {
    Py_ssize_t first;
    PyObject *values;
    if (!PyArg_ParseTuple(args, "nO!", &first, &PyTuple_Type, &values) ||
        !has_rows(self, first, PyTuple_Size(values))) {
        return NULL;
    }
    tw_status status = TW_OK;
    for (Py_ssize_t index = 0, count = PyTuple_Size(values); status == TW_OK && index < count; index++) {
        status = twpy_settle_row(self->function, self->results, (uint32_t)(first + index),
                                 Py_NewRef(PyTuple_GetItem(values, index)));
    }
    return go_on(self, status);
}

static PyObject *fail(batch *self, PyObject *args) {
    Py_ssize_t row;
    PyObject *exception;
    if (!PyArg_ParseTuple(args, "nO!", &row, PyExc_BaseException, &exception) || !has_rows(self, row, 1)) {
        return NULL;
    }
    return go_on(self,
                 twpy_settle_row(self->function, self->results, (uint32_t)row, twpy_raise_again(Py_NewRef(exception))));
}

/* Calling */

static tw_status call(void *context, const tw_chunk *arguments, tw_results *results) {
    const twpy_function *function = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = TW_CANCELLED;
    batch *rows = function->plan->failure ? NULL : (batch *)PyType_GenericAlloc(batch_type, 0);
    if (rows) {
        *rows = (batch){rows->ob_base, function, arguments, results, TW_OK};
        Py_XDECREF(PyObject_CallFunction(function->function, "OI", rows, arguments->row_count));
        rows->arguments = NULL;
        status = rows->status;
        Py_DECREF(rows);
    }
    if (rows && status != TW_OK) {
        PyErr_Clear();
    } else if (PyErr_Occurred()) {
        status = twpy_plan_catch(function->plan);
    }
    PyGILState_Release(gil);
    return status;
}

PyObject *twpy_vector_udf(twpy_plan *self, PyObject *args) { return twpy_declare_udf(self, args, call, TW_CHUNK_ROWS); }

#define METHOD(name) {#name, TWPY_METHOD(name), METH_VARARGS, NULL}

bool twpy_add_batch(PyObject *module) {
    static PyMethodDef methods[] = {METHOD(as_objects),  METHOD(as_bytes),  METHOD(as_matrix),
                                    METHOD(as_arrow),    METHOD(set_arrow), METHOD(set_memory),
                                    METHOD(set_objects), METHOD(fail),      {0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, twpy_free_object}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thalweg._engine.Batch", sizeof(batch), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    batch_type = twpy_add_type(module, &spec);
    return batch_type != NULL;
}
