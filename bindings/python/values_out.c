/* values_out.c: the engine's values as Python's. */
#include "pointer.h"
#include "values.h"

PyObject *twpy_error_value, *twpy_pending_value;

static PyObject *name_error(PyObject *Py_UNUSED(self)) { return PyUnicode_FromString("Error"); }
static PyObject *name_pending(PyObject *Py_UNUSED(self)) { return PyUnicode_FromString("Pending"); }

/* Adds a class, and its one instance as `constant`. */
static PyObject *add_singleton(PyObject *module, const char *name, const char *constant, const char *doc,
                               reprfunc repr) {
    PyType_Slot slots[] = {{Py_tp_doc, (void *)doc}, {Py_tp_repr, repr}, {0}};
    PyType_Spec spec = {name, sizeof(PyObject), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyTypeObject *type = twpy_add_type(module, &spec);
    PyObject *instance = type ? PyType_GenericAlloc(type, 0) : NULL;
    return instance && PyModule_AddObjectRef(module, constant, instance) == 0 ? instance : NULL;
}

bool twpy_add_values(PyObject *module) {
    twpy_error_value =
        add_singleton(module, "thalweg._engine.Error", "ERROR", "The cell of a failed computation.", name_error);
    twpy_pending_value = twpy_error_value ? add_singleton(module, "thalweg._engine.Pending", "PENDING",
                                                          "The cell of a Future that has no result yet.", name_pending)
                                          : NULL;
    return twpy_pending_value && twpy_add_types(module);
}

PyObject *twpy_value_helper(const char *name) {
    PyObject *module = PyImport_ImportModule("thalweg._values");
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return function;
}

/* Calls the function that makes values of `kind`. Takes the references; `second` is NULL unless the kind needs it. */
static PyObject *make(tw_kind kind, PyObject *first, PyObject *second) {
    static PyObject *makers[TW_ANY];
    if (first && !makers[kind]) {
        PyObject *finder = twpy_value_helper("maker_of");
        makers[kind] = finder ? PyObject_CallFunction(finder, "i", kind) : NULL;
        Py_XDECREF(finder);
    }
    PyObject *made = first && makers[kind] ? PyObject_CallFunctionObjArgs(makers[kind], first, second, NULL) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return made;
}

static PyObject *make_tuple(const tw_value *value) {
    tw_tuple_cursor cursor = tw_tuple_items(value);
    PyObject *tuple = PyTuple_New((Py_ssize_t)cursor.remaining);
    tw_value item;
    for (Py_ssize_t index = 0; tuple && tw_tuple_read(&cursor, &item); index++) {
        PyObject *object = twpy_value_to_python(&item);
        if (!object || PyTuple_SetItem(tuple, index, object)) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *make_array(const tw_value *value) {
    tw_array_parts parts;
    tw_array_read(value, &parts);
    PyObject *shape = PyTuple_New(parts.rank);
    for (uint32_t axis = 0; shape && axis < parts.rank; axis++) {
        PyObject *extent = PyLong_FromUnsignedLongLong(parts.extents[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent)) {
            Py_CLEAR(shape);
        }
    }
    PyObject *elements =
        shape ? PyByteArray_FromStringAndSize(parts.elements.data, (Py_ssize_t)parts.elements.size) : NULL;
    return make(value->kind, elements, shape);
}

PyObject *twpy_value_to_python(const tw_value *value) {
    switch (value->kind) {
    case TW_NONE:
        Py_RETURN_NONE;
    case TW_BOOL:
        return PyBool_FromLong(value->as_bool);
    case TW_INT:
        return PyLong_FromLongLong(value->as_int);
    case TW_FLOAT:
        return PyFloat_FromDouble(value->as_float);
    case TW_POINTER:
        return twpy_pointer_create(value->as_id);
    case TW_STR:
        return PyUnicode_DecodeUTF8(value->as_bytes.data, (Py_ssize_t)value->as_bytes.size, NULL);
    case TW_BYTES:
        return PyBytes_FromStringAndSize(value->as_bytes.data, (Py_ssize_t)value->as_bytes.size);
    case TW_TUPLE:
        return make_tuple(value);
    case TW_INT_ARRAY:
    case TW_FLOAT_ARRAY:
        return make_array(value);
    case TW_JSON:
        return make(TW_JSON, PyUnicode_DecodeUTF8(value->as_bytes.data, (Py_ssize_t)value->as_bytes.size, NULL), NULL);
    case TW_OBJECT:
        return make(TW_OBJECT, PyBytes_FromStringAndSize(value->as_bytes.data, (Py_ssize_t)value->as_bytes.size), NULL);
    case TW_NAIVE_TIME:
    case TW_UTC_TIME:
    case TW_DURATION:
        return make(value->kind, PyLong_FromLongLong(value->as_int), NULL);
    default:
        return Py_NewRef(value->kind == TW_PENDING ? twpy_pending_value : twpy_error_value);
    }
}

PyObject *twpy_cell_to_python(const tw_column *column, uint32_t row) {
    /* For the commonest kinds, going through a tw_value would cost as much as making the object. */
    switch (column->marks && column->marks[row] ? TW_NONE : column->kind) {
    case TW_INT:
        return PyLong_FromLongLong(((const int64_t *)column->values)[row]);
    case TW_FLOAT:
        return PyFloat_FromDouble(((const double *)column->values)[row]);
    case TW_STR: {
        tw_bytes text = tw_view_bytes((const tw_view *)column->values + row);
        return PyUnicode_DecodeUTF8(text.data, (Py_ssize_t)text.size, NULL);
    }
    default:
        break;
    }
    tw_value value = tw_column_get(column, row);
    return twpy_value_to_python(&value);
}

PyObject *twpy_cells_to_python(const tw_column *column, uint32_t first, uint32_t count) {
    PyObject *cells = PyList_New(count);
    for (uint32_t index = 0; cells && index < count; index++) {
        PyObject *cell = twpy_cell_to_python(column, first + index);
        if (!cell || PyList_SetItem(cells, index, cell)) {
            Py_CLEAR(cells);
        }
    }
    return cells;
}

PyObject *twpy_chunk_to_python(const tw_chunk *chunk) {
    PyObject *lists = PyTuple_New(chunk->column_count);
    for (uint32_t column = 0; lists && column < chunk->column_count; column++) {
        PyObject *cells = twpy_cells_to_python(&chunk->columns[column], 0, chunk->row_count);
        if (!cells || PyTuple_SetItem(lists, column, cells)) {
            Py_CLEAR(lists);
        }
    }
    return lists;
}
