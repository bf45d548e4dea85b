#include "arrow.h"

#include "connectors.h"
#include "errors.h"
#include "lists.h"
#include "source_fields.h"

static const char schema_name[] = "arrow_schema", array_name[] = "arrow_array";

/* Whoever takes its schema or its batch moves that out, so it can be taken once. */
typedef struct arrow_data {
    PyObject ob_base;
    struct ArrowSchema schema;
    struct ArrowArray array;
} arrow_data;

static PyTypeObject *arrow_data_type;

static void release(struct ArrowSchema *schema, struct ArrowArray *array) {
    if (schema && schema->release) {
        schema->release(schema);
    }
    if (array && array->release) {
        array->release(array);
    }
}

PyObject *twpy_arrow_wrap(struct ArrowSchema *schema, struct ArrowArray *array) {
    arrow_data *self = (arrow_data *)PyType_GenericAlloc(arrow_data_type, 0);
    if (!self) {
        release(schema, array);
        return NULL;
    }
    self->schema = *schema;
    self->array = array ? *array : (struct ArrowArray){0};
    return (PyObject *)self;
}

static void destroy(arrow_data *self) {
    release(&self->schema, &self->array);
    twpy_free_object((PyObject *)self);
}

static void destroy_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    void *held = PyCapsule_GetPointer(capsule, name);
    release(name == schema_name ? held : NULL, name == array_name ? held : NULL);
    PyMem_Free(held);
}

static PyObject *move_to_capsule(void *from, size_t size, bool is_there, const char *name) {
    if (!is_there) {
        PyErr_SetString(PyExc_ValueError, "this Arrow data has been taken already");
        return NULL;
    }
    void *held = PyMem_Malloc(size);
    if (!held) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(held, name, destroy_capsule);
    if (!capsule) {
        PyMem_Free(held);
        return NULL;
    }
    memcpy(held, from, size);
    memset(from, 0, size);
    return capsule;
}

static PyObject *give_schema(arrow_data *self, PyObject *Py_UNUSED(ignored)) {
    return move_to_capsule(&self->schema, sizeof self->schema, self->schema.release, schema_name);
}

/* The interface lets a producer ignore the schema that was asked for. */
static PyObject *give_batch(arrow_data *self, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    PyObject *schema = give_schema(self, NULL);
    PyObject *array =
        schema ? move_to_capsule(&self->array, sizeof self->array, self->array.release, array_name) : NULL;
    PyObject *pair = array ? PyTuple_Pack(2, schema, array) : NULL;
    Py_XDECREF(schema);
    Py_XDECREF(array);
    return pair;
}

PyObject *twpy_arrow_borrow(PyObject *batch, tw_arrow_changes *changes) {
    if (!PyObject_HasAttrString(batch, "__arrow_c_array__")) {
        return PyErr_Format(PyExc_TypeError, "expected an Arrow batch, got a %R", Py_TYPE(batch));
    }
    PyObject *pair = PyObject_CallMethod(batch, "__arrow_c_array__", NULL);
    PyObject *schema;
    PyObject *array;
    bool is_pair = pair && PyArg_ParseTuple(pair, "OO", &schema, &array);
    changes->schema = is_pair ? PyCapsule_GetPointer(schema, schema_name) : NULL;
    changes->array = changes->schema ? PyCapsule_GetPointer(array, array_name) : NULL;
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
    {"arrow_schema", arrow_schema, METH_VARARGS, NULL}, {"push_arrow", twpy_push_arrow, METH_VARARGS, NULL},
    {"push_feed", twpy_push_feed, METH_VARARGS, NULL},  {"subscribe_arrow", twpy_subscribe_arrow, METH_VARARGS, NULL},
    {"fail_run", twpy_fail_run, METH_VARARGS, NULL},    {0},
};

static PyMethodDef methods[] = {
    {"__arrow_c_schema__", TWPY_METHOD(give_schema), METH_NOARGS, NULL},
    {"__arrow_c_array__", TWPY_METHOD(give_batch), METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

bool twpy_add_arrow(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thalweg._engine.ArrowData", sizeof(arrow_data), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    arrow_data_type = twpy_add_type(module, &spec);
    return arrow_data_type && PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddIntConstant(module, "ARROW_NATIVE", TW_ARROW_NATIVE) == 0 &&
           PyModule_AddIntConstant(module, "ARROW_LAKE", TW_ARROW_LAKE) == 0;
}
