/* module.c: `thalweg._engine`, with the questions that need no plan. */
#include "connectors.h"
#include "errors.h"
#include "handle.h"
#include "input.h"
#include "plan.h"
#include "pointer.h"
#include "subject.h"
#include "team.h"
#include "values.h"

static bool read_key(PyObject *values, Py_ssize_t count, twpy_room *room, tw_value *key) {
    for (Py_ssize_t index = 0; index < count; index++) {
        if (!twpy_value_from_python(PyTuple_GetItem(values, index), (tw_type){.kind = TW_ANY}, room, &key[index])) {
            return false;
        }
        if (key[index].kind == TW_ERROR) {
            PyErr_SetString(PyExc_ValueError, "an Error cannot be part of a row id");
            return false;
        }
    }
    return true;
}

static PyObject *pointer_from(PyObject *Py_UNUSED(module), PyObject *list) {
    PyObject *values = PySequence_Tuple(list);
    Py_ssize_t count = values ? PyTuple_Size(values) : 0;
    twpy_room room = {0};
    tw_value *key = values ? twpy_room_alloc(&room, (size_t)count * sizeof *key) : NULL;
    PyObject *pointer = NULL;
    if (key && read_key(values, count, &room, key)) {
        tw_id id;
        tw_status status = tw_id_of(key, (size_t)count, &id);
        pointer = status == TW_OK ? twpy_pointer_create(id) : twpy_raise_status(status);
    }
    twpy_room_release(&room);
    Py_XDECREF(values);
    return pointer;
}

static PyObject *use_library(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    const char *path;
    if (!PyArg_ParseTuple(args, "sy", &name, &path)) {
        return NULL;
    }
    return tw_use_library(name, path) == TW_OK ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *retry_delay_ms(PyObject *Py_UNUSED(module), PyObject *args) {
    uint32_t failure_count;
    return PyArg_ParseTuple(args, "I", &failure_count) ? PyLong_FromUnsignedLong(tw_retry_delay_ms(failure_count))
                                                       : NULL;
}

static PyMethodDef functions[] = {
    {"pointer_from", pointer_from, METH_O, NULL},
    {"retry_delay_ms", retry_delay_ms, METH_VARARGS, NULL},
    {"use_library", use_library, METH_VARARGS, NULL},
    {0},
};

static bool add_constants(PyObject *module) {
#define ADD(name) (PyModule_AddIntConstant(module, #name, TW_##name) == 0)
    return ADD(JOIN_INNER) && ADD(JOIN_LEFT) && ADD(JOIN_RIGHT) && ADD(JOIN_OUTER) && ADD(FORMAT_CSV) &&
           ADD(FORMAT_JSON_LINES) && ADD(FORMAT_TEXT_LINES) && ADD(FORMAT_TEXT_FILE) && ADD(FORMAT_BINARY) &&
           ADD(FORMAT_PARQUET) && ADD(BACKWARD) && ADD(FORWARD) && ADD(NEAREST) && ADD(PASS_ALL) && ADD(RESUME) &&
           ADD(RESUME_POSITIONS) && ADD(RECORD) && ADD(REPLAY_AS_BATCH) && ADD(REPLAY_AS_RECORDED) &&
           ADD(NAME_GUESSED) && ADD(NAME_GIVEN) && ADD(NAME_INTERNAL) && ADD(SQL_MUST_EXIST) && ADD(SQL_CREATE) &&
           ADD(SQL_REPLACE) && ADD(DEFAULT_PATIENCE_MS) && ADD(PAYLOAD_JSON) && ADD(PAYLOAD_DSV) &&
           ADD(PAYLOAD_VALUE) && ADD(KAFKA_RAW) && ADD(KAFKA_TEXT) && ADD(KAFKA_JSON) && ADD(KAFKA_DEBEZIUM);
#undef ADD
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): Python finds it by name. */
PyMODINIT_FUNC PyInit__engine(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "thalweg._engine", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_constants(module) && twpy_add_errors(module) && twpy_add_pointer(module) &&
                    twpy_add_values(module) && twpy_add_plan(module) && twpy_add_input(module) &&
                    twpy_add_subject(module) && twpy_add_arrow(module) && twpy_add_objects(module) &&
                    twpy_add_postgres(module) && twpy_add_team(module) && twpy_add_snapshot(module))) {
        Py_CLEAR(module);
    }
    return module;
}
