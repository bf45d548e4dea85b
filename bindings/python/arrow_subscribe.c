/* arrow_subscribe.c: a sink written in Python, which gets Arrow batches and takes part in the commit protocol. */
#include "arrow.h"
#include "errors.h"
#include "lists.h"
#include "plan.h"
#include "pointer.h"

/* The sink's methods are open(history), write(batch, time), publish(time), settle() and end(). */
typedef struct python_sink {
    twpy_plan *plan;
    PyObject *object;
    PyObject *position; /* A list, whose one item keeps the last position alive. */
} python_sink;

/* Takes the result of a call, and gives the GIL back. */
static tw_status leave(const python_sink *self, PyObject *result, PyGILState_STATE gil) {
    tw_status status = result ? TW_OK : twpy_plan_catch(self->plan);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static tw_status on_open(void *context, tw_history *history, tw_error *err) {
    (void)err;
    const python_sink *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!history) {
        return leave(self, PyObject_CallMethod(self->object, "open", "O", Py_None), gil);
    }
    PyObject *result = PyObject_CallMethod(self->object, "open", "((NKNy#K))", twpy_pointer_create(history->pipeline),
                                           (unsigned long long)history->serial, PyBool_FromLong(history->is_new),
                                           history->position.size ? history->position.data : "",
                                           (Py_ssize_t)history->position.size, (unsigned long long)history->next_time);
    history->next_time = result ? PyLong_AsUnsignedLongLong(result) : 0;
    if (PyErr_Occurred()) {
        Py_CLEAR(result);
    }
    return leave(self, result, gil);
}

static tw_status on_batch(void *context, struct ArrowSchema *schema, struct ArrowArray *array, uint64_t time) {
    const python_sink *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *batch = twpy_arrow_wrap(schema, array);
    return leave(self, batch ? PyObject_CallMethod(self->object, "write", "NK", batch, (unsigned long long)time) : NULL,
                 gil);
}

static tw_status on_commit(void *context, uint64_t time) {
    const python_sink *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    return leave(self, PyObject_CallMethod(self->object, "publish", "K", (unsigned long long)time), gil);
}

static tw_status on_settle(void *context, tw_bytes *position, tw_error *err) {
    (void)err;
    const python_sink *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(self->object, "settle", NULL);
    const char *data = result ? PyBytes_AsString(result) : NULL;
    if (data) {
        *position = (tw_bytes){data, (size_t)PyBytes_Size(result)};
        PyList_SetItem(self->position, 0, Py_NewRef(result));
    } else {
        Py_CLEAR(result);
    }
    return leave(self, result, gil);
}

static tw_status on_end(void *context) {
    const python_sink *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    return leave(self, PyObject_CallMethod(self->object, "end", NULL), gil);
}

PyObject *twpy_subscribe_arrow(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    PyObject *object;
    int style;
    tw_arrow_receiver receiver = {.on_batch = on_batch};
    tw_subscriber subscriber = {.on_open = on_open, .on_commit = on_commit, .on_settle = on_settle, .on_end = on_end};
    twpy_array sort_by = TWPY_ARRAY(uint32_t, twpy_parse_position);
    if (!PyArg_ParseTuple(args, "OOi(zzz)O&z", &capsule, &object, &style, &receiver.id_name, &receiver.time_name,
                          &receiver.diff_name, twpy_parse_list, &sort_by, &subscriber.destination)) {
        return NULL;
    }
    tw_table *table;
    PyObject *referents = twpy_parse_table(capsule, &table) ? Py_BuildValue("O[O]", object, Py_None) : NULL;
    python_sink *self = referents ? twpy_plan_keep(twpy_plan_of(capsule), sizeof *self, referents) : NULL;
    PyObject *result = NULL;
    if (self) {
        *self = (python_sink){twpy_plan_of(capsule), object, PyTuple_GetItem(referents, 1)};
        receiver.style = (tw_arrow_style)style;
        subscriber.context = self;
        subscriber.sort_by = sort_by.items;
        subscriber.sort_by_count = sort_by.count;
        result = twpy_wrap_sink(self->plan, tw_subscribe_arrow(table, &subscriber, &receiver));
    }
    Py_XDECREF(referents);
    twpy_array_reset(&sort_by);
    return result;
}

/* For a sink's own thread, whose failure no callback might come to report. */
PyObject *twpy_fail_run(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *table;
    PyObject *exception;
    if (!PyArg_ParseTuple(args, "OO!", &table, PyExc_BaseException, &exception) ||
        !twpy_parse_table(table, &(tw_table *){NULL})) {
        return NULL;
    }
    twpy_plan *plan = twpy_plan_of(table);
    if (plan->run) {
        twpy_raise_again(Py_NewRef(exception));
        twpy_plan_catch(plan);
        tw_run_cancel(plan->run);
    }
    Py_RETURN_NONE;
}
