#include "parquet.h"

#include "arrow.h"
#include "errors.h"

static const char file_name[] = "thalweg.file";

/* Takes the result of a call, and gives the GIL back. */
static tw_status leave(twpy_plan *plan, PyObject *result, PyGILState_STATE gil) {
    tw_status status = twpy_plan_outcome(plan, result);
    PyGILState_Release(gil);
    return status;
}

/* Reading */

typedef struct {
    tw_parquet_reader reader;
    twpy_plan *plan;
    PyObject *read;
    uint32_t field_count;
    PyObject *file; /* A capsule, whose context is the engine's file for as long as that is open. */
    PyObject *batches, *borrowed;
} python_reader;

/* It keeps the GIL, so the file cannot be closed meanwhile. */
static PyObject *read_at(PyObject *capsule, PyObject *args) {
    const tw_file_bytes *file = PyCapsule_GetContext(capsule);
    unsigned long long offset;
    Py_ssize_t size;
    PyObject *bytes = PyArg_ParseTuple(args, "Kn", &offset, &size) ? PyBytes_FromStringAndSize(NULL, size) : NULL;
    if (bytes && !(file && file->read(file, offset, PyBytes_AsString(bytes), (size_t)size))) {
        Py_DECREF(bytes);
        return PyErr_Format(PyExc_OSError, "it cannot be read to its end");
    }
    return bytes;
}

static tw_status open_file(void *context, const tw_file_bytes *file, const bool *is_used, tw_error *err) {
    static PyMethodDef method = {"read_at", read_at, METH_VARARGS, NULL};
    (void)err;
    python_reader *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    self->file = PyCapsule_New(self, file_name, NULL);
    if (self->file) {
        PyCapsule_SetContext(self->file, (void *)file);
        self->batches = PyObject_CallFunction(self->read, "NKy#", PyCFunction_New(&method, self->file),
                                              (unsigned long long)file->size, is_used, (Py_ssize_t)self->field_count);
    }
    return leave(self->plan, Py_XNewRef(self->batches), gil);
}

static tw_status next_batch(void *context, tw_arrow_changes *batch, tw_error *err) {
    python_reader *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(self->borrowed);
    PyObject *given = PyIter_Next(self->batches);
    bool is_malformed = given && PyUnicode_Check(given);
    const char *cause = is_malformed ? PyUnicode_AsUTF8AndSize(given, NULL) : NULL;
    if (cause) {
        *err = (tw_error){.status = TW_BAD_INPUT};
        PyOS_snprintf(err->message, sizeof err->message, "%s", cause);
    }
    self->borrowed = given && !is_malformed ? twpy_arrow_borrow(given, batch) : NULL;
    Py_XDECREF(given);
    tw_status status = leave(self->plan, PyErr_Occurred() ? NULL : Py_NewRef(Py_None), gil);
    return cause ? TW_BAD_INPUT : status;
}

static void close_file(void *context) {
    python_reader *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (self->file) {
        PyCapsule_SetContext(self->file, NULL);
    }
    Py_CLEAR(self->borrowed);
    Py_CLEAR(self->batches);
    Py_CLEAR(self->file);
    PyGILState_Release(gil);
}

const tw_parquet_reader *twpy_parquet_reader(twpy_plan *plan, PyObject *read, uint32_t field_count) {
    python_reader *self = twpy_plan_keep(plan, sizeof *self, read);
    if (!self) {
        return NULL;
    }
    *self = (python_reader){{open_file, next_batch, close_file, self}, plan, read, .field_count = field_count};
    return &self->reader;
}

/* Writing */

typedef struct {
    tw_parquet_writer writer;
    twpy_plan *plan;
    PyObject *object;
} python_writer;

static tw_status begin(void *context, int file, struct ArrowSchema *schema, tw_error *err) {
    (void)err;
    const python_writer *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    return leave(self->plan, PyObject_CallMethod(self->object, "begin", "iN", file, twpy_arrow_wrap(schema, NULL)),
                 gil);
}

static tw_status add(void *context, struct ArrowSchema *schema, struct ArrowArray *array, tw_error *err) {
    (void)err;
    const python_writer *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    return leave(self->plan, PyObject_CallMethod(self->object, "add", "N", twpy_arrow_wrap(schema, array)), gil);
}

static tw_status end(void *context, bool is_kept, tw_error *err) {
    (void)err;
    const python_writer *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    return leave(self->plan, PyObject_CallMethod(self->object, "end", "N", PyBool_FromLong(is_kept)), gil);
}

const tw_parquet_writer *twpy_parquet_writer(twpy_plan *plan, PyObject *writer) {
    python_writer *self = twpy_plan_keep(plan, sizeof *self, writer);
    if (!self) {
        return NULL;
    }
    *self = (python_writer){{begin, add, end, self}, plan, writer};
    return &self->writer;
}
