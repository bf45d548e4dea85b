/* search.c: the method of `Plan` that searches, and its calls back to a sieve and a guide. */
#include "errors.h"
#include "plan.h"

typedef struct {
    twpy_plan *plan;
    PyObject *sieve, *guide;
    uint32_t dimensions;
} helpers;

/* Takes the reference to `result`, which should be bytes of that size. */
static bool take_bytes(PyObject *result, void *out, size_t size) {
    char *data = NULL;
    Py_ssize_t found = 0;
    bool is_read = result && PyBytes_AsStringAndSize(result, &data, &found) == 0;
    if (is_read && (size_t)found == size) {
        memcpy(out, data, size);
    } else if (is_read) {
        PyErr_Format(PyExc_RuntimeError, "an index's helper gave %zd bytes in place of %zu", found, size);
    }
    Py_XDECREF(result);
    return is_read && (size_t)found == size;
}

static PyObject *bytes_of(const void *data, size_t size) { return PyBytes_FromStringAndSize(data, (Py_ssize_t)size); }

static PyObject *list_of(const tw_bytes *values, uint32_t count) {
    PyObject *list = PyList_New(count);
    for (uint32_t index = 0; list && index < count; index++) {
        PyObject *item = bytes_of(values[index].data, values[index].size);
        if (!item || PyList_SetItem(list, index, item) != 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static tw_status sift(void *context, tw_bytes filter, const tw_bytes *metadata, uint32_t count, uint8_t *passes,
                      tw_error *err) {
    const helpers *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = TW_OK;
    PyObject *result =
        PyObject_CallFunction(self->sieve, "s#N", filter.data, (Py_ssize_t)filter.size, list_of(metadata, count));
    if (!result && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyObject *exception = twpy_catch();
        twpy_describe(exception, err->message);
        Py_DECREF(exception);
        status = TW_BAD_VALUE;
    } else if (!take_bytes(result, passes, count)) {
        status = twpy_plan_catch(self->plan);
    }
    PyGILState_Release(gil);
    return status;
}

static PyObject *vectors_of(const helpers *self, const float *vectors, uint32_t count) {
    return bytes_of(vectors, (size_t)count * self->dimensions * sizeof *vectors);
}

static tw_status add(void *context, const uint32_t *slots, const float *vectors, uint32_t count) {
    const helpers *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = twpy_plan_outcome(self->plan, PyObject_CallMethod(self->guide, "add", "NN",
                                                                         bytes_of(slots, count * sizeof *slots),
                                                                         vectors_of(self, vectors, count)));
    PyGILState_Release(gil);
    return status;
}

static tw_status remove_slots(void *context, const uint32_t *slots, uint32_t count) {
    const helpers *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    tw_status status = twpy_plan_outcome(
        self->plan, PyObject_CallMethod(self->guide, "remove", "N", bytes_of(slots, count * sizeof *slots)));
    PyGILState_Release(gil);
    return status;
}

static tw_status propose(void *context, const float *queries, uint32_t query_count, uint32_t count, uint32_t effort,
                         uint32_t *slots) {
    const helpers *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(self->guide, "propose", "NII", vectors_of(self, queries, query_count), count, effort);
    tw_status status =
        take_bytes(result, slots, (size_t)query_count * count * sizeof *slots) ? TW_OK : twpy_plan_catch(self->plan);
    PyGILState_Release(gil);
    return status;
}

static tw_status measure(void *context, size_t *size_bytes) {
    const helpers *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(self->guide, "size", NULL);
    *size_bytes = result ? PyLong_AsSize_t(result) : 0;
    Py_XDECREF(result);
    tw_status status = PyErr_Occurred() ? twpy_plan_catch(self->plan) : TW_OK;
    PyGILState_Release(gil);
    return status;
}

PyObject *twpy_search(twpy_plan *self, PyObject *args) {
    tw_search_options options = {0};
    helpers *context = twpy_plan_keep(self, sizeof *context, args);
    int revises = false;
    if (!context || !PyArg_ParseTuple(args, "II(O&II)(O&III)OOp", &options.measure, &options.dimensions,
                                      twpy_parse_table, &options.data, &options.item, &options.metadata,
                                      twpy_parse_table, &options.queries, &options.query, &options.count,
                                      &options.filter, &context->sieve, &context->guide, &revises)) {
        return NULL;
    }
    context->plan = self;
    context->dimensions = options.dimensions;
    tw_sieve sieve = {sift, context};
    tw_guide guide = {add, remove_slots, propose, measure, context};
    options.sieve = context->sieve == Py_None ? NULL : &sieve;
    options.guide = context->guide == Py_None ? NULL : &guide;
    options.revises = revises;
    return twpy_wrap_table(self, tw_search(&options));
}
