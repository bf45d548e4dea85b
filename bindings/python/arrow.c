#include "arrow.h"

#include "connectors.h"
#include "errors.h"
#include "lists.h"
#include "source_fields.h"

PyObject *twpy_arrow_borrow(PyObject *batch, tw_arrow_changes *changes) {
    if (!PyObject_HasAttrString(batch, "__arrow_c_array__")) {
        return PyErr_Format(PyExc_TypeError, "expected an Arrow batch, got a %R", Py_TYPE(batch));
    }
    PyObject *pair = PyObject_CallMethod(batch, "__arrow_c_array__", NULL);
    PyObject *schema;
    PyObject *array;
    bool is_pair = pair && PyArg_ParseTuple(pair, "OO", &schema, &array);
    changes->schema = is_pair ? PyCapsule_GetPointer(schema, "arrow_schema") : NULL;
    changes->array = changes->schema ? PyCapsule_GetPointer(array, "arrow_array") : NULL;
    if (!changes->array) {
        Py_CLEAR(pair);
    }
    return pair;
}

static PyObject *arrow_schema(PyObject *Py_UNUSED(module), PyObject *args) {
    twpy_array fields = TWPY_ARRAY(tw_field, twpy_parse_field);
    int style;
    if (!PyArg_ParseTuple(args, "O&i", twpy_parse_list, &fields, &style)) {
        return NULL;
    }
    struct ArrowSchema schema;
    tw_error error;
    tw_status status = tw_arrow_describe(fields.items, fields.count, (tw_arrow_style)style, &schema, &error);
    twpy_array_reset(&fields);
    return status == TW_OK ? twpy_arrow_wrap(&schema, NULL) : twpy_raise(&error);
}

static PyMethodDef functions[] = {
    {"arrow_schema", arrow_schema, METH_VARARGS, NULL},
    {"push_arrow", twpy_push_arrow, METH_VARARGS, NULL},
    {"push_feed", twpy_push_feed, METH_VARARGS, NULL},
    {"subscribe_arrow", twpy_subscribe_arrow, METH_VARARGS, NULL},
    {"fail_run", twpy_fail_run, METH_VARARGS, NULL},
    {"take_arrow", twpy_take_arrow, METH_O, NULL},
    {0},
};

bool twpy_add_arrow(PyObject *module) {
    return twpy_add_arrow_data(module) && twpy_add_batch(module) && PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddIntConstant(module, "ARROW_NATIVE", TW_ARROW_NATIVE) == 0 &&
           PyModule_AddIntConstant(module, "ARROW_LAKE", TW_ARROW_LAKE) == 0;
}
