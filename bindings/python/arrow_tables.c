/* arrow_tables.c: whole tables from and to `ArrowData`. */
#include "arrow.h"
#include "lists.h"
#include "plan.h"
#include "source_fields.h"

static const char result_name[] = "collected table";

PyObject *twpy_read_arrow(twpy_plan *self, PyObject *args) {
    PyObject *object;
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_field);
    if (!PyArg_ParseTuple(args, "OO&", &object, twpy_parse_list, &fields)) {
        return NULL;
    }
    tw_arrow_data data;
    PyObject *table = twpy_parse_arrow_data(object, &data) && twpy_plan_keep(self, 1, object)
                          ? twpy_wrap_table(self, tw_read_arrow(self->plan, &data, fields.items, fields.count))
                          : NULL;
    twpy_array_reset(&fields);
    return table;
}

static void destroy_result(PyObject *capsule) {
    tw_arrow_table *result = PyCapsule_GetPointer(capsule, result_name);
    tw_arrow_table_release(result);
    PyMem_Free(result);
}

static PyObject *take_result(PyObject *capsule, PyObject *Py_UNUSED(ignored)) {
    tw_arrow_table *result = PyCapsule_GetPointer(capsule, result_name);
    if (!result->schema.release) {
        return PyErr_Format(PyExc_RuntimeError, "the run ended before the table was complete");
    }
    return twpy_arrow_wrap_all(&result->schema, result->batches, result->batch_count, false);
}

PyObject *twpy_collect_arrow(twpy_plan *self, PyObject *args) {
    static PyMethodDef taker = {"take", take_result, METH_NOARGS, NULL};
    tw_table *table;
    if (!PyArg_ParseTuple(args, "O&", twpy_parse_table, &table)) {
        return NULL;
    }
    tw_arrow_table *result = PyMem_Calloc(1, sizeof *result);
    PyObject *capsule = result ? PyCapsule_New(result, result_name, destroy_result) : NULL;
    if (!capsule) {
        PyMem_Free(result);
        return PyErr_NoMemory();
    }
    PyObject *built = twpy_plan_keep(self, 1, capsule) ? twpy_wrap_sink(self, tw_collect_arrow(table, result)) : NULL;
    PyObject *take = built ? PyCFunction_New(&taker, capsule) : NULL;
    Py_XDECREF(built);
    Py_DECREF(capsule);
    return take;
}
