#include "plan.h"

#include "errors.h"

static const char table_name[] = "table", expr_name[] = "expression";

void *twpy_plan_keep(twpy_plan *self, size_t size_bytes, PyObject *referent) {
    if (!self->kept) {
        return twpy_raise_status(TW_CLOSED);
    }
    PyObject *memory = PyObject_CallFunction((PyObject *)&PyByteArray_Type, "n", (Py_ssize_t)size_bytes);
    bool is_kept = memory && PyList_Append(self->kept, memory) == 0 && PyList_Append(self->kept, referent) == 0;
    Py_XDECREF(memory);
    return is_kept ? PyByteArray_AsString(memory) : NULL;
}

static void release_plan(PyObject *capsule) { Py_DECREF((PyObject *)PyCapsule_GetContext(capsule)); }

PyObject *twpy_wrap(twpy_plan *self, void *built, const char *capsule_name) {
    if (!built) {
        return twpy_raise(tw_plan_error(self->plan));
    }
    PyObject *capsule = PyCapsule_New(built, capsule_name, release_plan);
    if (capsule) {
        PyCapsule_SetContext(capsule, Py_NewRef((PyObject *)self));
    }
    return capsule;
}

PyObject *twpy_wrap_table(twpy_plan *self, tw_table *table) { return twpy_wrap(self, table, table_name); }

PyObject *twpy_wrap_expr(twpy_plan *self, tw_expr *expr) { return twpy_wrap(self, expr, expr_name); }

PyObject *twpy_wrap_sink(twpy_plan *self, bool is_built) {
    return is_built ? Py_NewRef(Py_None) : twpy_raise(tw_plan_error(self->plan));
}

int twpy_parse_table(PyObject *capsule, tw_table **out) {
    *out = PyCapsule_GetPointer(capsule, table_name);
    return *out != NULL;
}

int twpy_parse_expr(PyObject *capsule, tw_expr **out) {
    *out = PyCapsule_GetPointer(capsule, expr_name);
    return *out != NULL;
}

int twpy_parse_udf(PyObject *capsule, const tw_udf **out) {
    *out = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, TWPY_UDF_CAPSULE);
    return *out || capsule == Py_None;
}

static PyObject *set_origin(twpy_plan *self, PyObject *args) {
    PyObject *origin;
    if (!PyArg_ParseTuple(args, "O&", PyUnicode_FSConverter, &origin)) {
        return NULL;
    }
    tw_plan_set_origin(self->plan, PyBytes_AsString(origin));
    Py_DECREF(origin);
    Py_RETURN_NONE;
}

static PyObject *construct(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    twpy_plan *self = (twpy_plan *)PyType_GenericAlloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->plan = tw_plan_create();
    self->kept = PyList_New(0);
    if (!self->plan || !self->kept) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void destroy(twpy_plan *self) {
    Py_DECREF(twpy_close(self, NULL));
    if (self->plan) {
        tw_plan_destroy(self->plan);
    }
    twpy_free_object((PyObject *)self);
}

#define METHOD(name) {#name, TWPY_METHOD(twpy_##name), METH_VARARGS, NULL}

static PyMethodDef methods[] = {
    {"set_origin", TWPY_METHOD(set_origin), METH_VARARGS, NULL},
    METHOD(column),
    METHOD(constant),
    METHOD(call),
    METHOD(cast),
    METHOD(declare),
    METHOD(udf),
    METHOD(chunk_udf),
    METHOD(vector_udf),
    METHOD(read_arrow),
    METHOD(collect_arrow),
    METHOD(subscribe_chunks),
    METHOD(select),
    METHOD(with_id),
    METHOD(filter),
    METHOD(unique_ids),
    METHOD(concat),
    METHOD(flatten),
    METHOD(join),
    METHOD(interval_join),
    METHOD(asof_join),
    METHOD(reducer_udf),
    METHOD(group),
    METHOD(reduce_windows),
    METHOD(windows),
    METHOD(sessions),
    METHOD(delay_rows),
    METHOD(ignore_late),
    METHOD(forget),
    METHOD(hide_forgetting),
    METHOD(synchronize),
    METHOD(neighbours),
    METHOD(top_k),
    METHOD(search),
    METHOD(loop_variable),
    METHOD(loop),
    METHOD(changes),
    METHOD(additions),
    METHOD(upserts),
    METHOD(snapshots),
    METHOD(read_files),
    METHOD(read_input),
    METHOD(rejected_rows),
    METHOD(write_file),
    METHOD(read_sqlite),
    METHOD(write_sqlite),
    METHOD(check_sqlite_output),
    METHOD(publish),
    METHOD(check_message_output),
    METHOD(read_kafka),
    METHOD(write_kafka),
    METHOD(subscribe),
    METHOD(persist),
    METHOD(share_with_team),
    METHOD(set_name),
    METHOD(rows_on_resume),
    METHOD(start),
    METHOD(wait),
    METHOD(blame_source),
    METHOD(explain),
    METHOD(report),
    METHOD(close),
    METHOD(catch_up),
    METHOD(stop),
    METHOD(state),
    METHOD(ask_when_awaited),
    METHOD(answer),
    METHOD(read_steps),
    METHOD(step),
    METHOD(keep_readable),
    METHOD(read),
    {0},
};

bool twpy_add_plan(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_new, construct}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thalweg._engine.Plan", sizeof(twpy_plan), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    return twpy_add_type(module, &spec) != NULL;
}
