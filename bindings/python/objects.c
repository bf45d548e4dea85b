/* objects.c: `read_objects`, and the `Objects` and `Download` through which a program feeds its table. */
#include "thalweg/objects.h"

#include "connectors.h"
#include "errors.h"
#include "files.h"

typedef struct {
    PyObject ob_base;
    tw_objects *objects;
} twpy_objects;

typedef struct {
    PyObject ob_base;
    tw_download *download; /* NULL while a call has it, and once it has been put. */
} twpy_download;

static PyTypeObject *objects_type, *download_type;

static PyObject *none_or_raise(tw_status status) {
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise_status(status);
}

/* Download */

static tw_download *take(twpy_download *self) {
    tw_download *download = self->download;
    self->download = NULL;
    if (!download) {
        PyErr_SetString(PyExc_ValueError, "the download is in use, or has been put");
    }
    return download;
}

static PyObject *append(twpy_download *self, PyObject *block) {
    char *data;
    Py_ssize_t size;
    tw_download *download = PyBytes_AsStringAndSize(block, &data, &size) ? NULL : take(self);
    if (!download) {
        return NULL;
    }
    tw_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_download_append(download, (tw_bytes){data, (size_t)size}, &error);
    PyEval_RestoreThread(thread);
    self->download = download;
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
}

static void destroy_download(twpy_download *self) {
    tw_download_destroy(self->download);
    twpy_free_object((PyObject *)self);
}

/* Objects */

static tw_status add_version(void *versions, const tw_object *object) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *name = PyBytes_FromString(object->name);
    PyObject *version = name ? PyBytes_FromString(object->version) : NULL;
    bool is_added = version && PyDict_SetItem(versions, name, version) == 0;
    Py_XDECREF(name);
    Py_XDECREF(version);
    PyErr_Clear();
    PyGILState_Release(gil);
    return is_added ? TW_OK : TW_OUT_OF_MEMORY;
}

static PyObject *recall(twpy_objects *self, PyObject *Py_UNUSED(args)) {
    PyObject *versions = PyDict_New();
    if (!versions) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_objects_recall(self->objects, add_version, versions);
    PyEval_RestoreThread(thread);
    if (status != TW_OK) {
        Py_DECREF(versions);
        return twpy_raise_status(status);
    }
    return versions;
}

static PyObject *start_download(twpy_objects *self, PyObject *Py_UNUSED(args)) {
    twpy_download *made = (twpy_download *)PyType_GenericAlloc(download_type, 0);
    if (made) {
        made->download = tw_download_create(self->objects);
    }
    if (made && !made->download) {
        Py_DECREF(made);
        return PyErr_NoMemory();
    }
    return (PyObject *)made;
}

static PyObject *put(twpy_objects *self, PyObject *args) {
    tw_object object;
    twpy_download *given;
    if (!PyArg_ParseTuple(args, "yyzO!", &object.name, &object.version, &object.metadata, download_type, &given)) {
        return NULL;
    }
    tw_download *download = take(given);
    if (!download) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_objects_put(self->objects, &object, download);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *remove_object(twpy_objects *self, PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "y", &name)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tw_status status = tw_objects_remove(self->objects, name);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *commit(twpy_objects *self, PyObject *Py_UNUSED(args)) {
    return none_or_raise(tw_objects_commit(self->objects));
}

static PyObject *abort_objects(twpy_objects *self, PyObject *Py_UNUSED(args)) {
    tw_objects_abort(self->objects);
    Py_RETURN_NONE;
}

static void destroy_objects(twpy_objects *self) {
    tw_objects_release(self->objects);
    twpy_free_object((PyObject *)self);
}

/* The module */

typedef struct {
    int has_name_ids;
    twpy_objects *made;
} request;

static tw_table *build(tw_plan *plan, const tw_read_options *options, void *context) {
    const request *asked = context;
    return tw_read_objects(plan, &(tw_object_options){*options, asked->has_name_ids}, &asked->made->objects);
}

static PyObject *read_objects(PyObject *module, PyObject *args) {
    PyObject *plan_type = PyObject_GetAttrString(module, "Plan");
    twpy_plan *plan;
    PyObject *options;
    request asked = {0};
    if (plan_type && PyArg_ParseTuple(args, "O!O!p", plan_type, &plan, &PyTuple_Type, &options, &asked.has_name_ids)) {
        asked.made = (twpy_objects *)PyType_GenericAlloc(objects_type, 0);
    }
    PyObject *table = asked.made ? twpy_read_with_options(plan, options, build, &asked) : NULL;
    PyObject *result = table ? Py_BuildValue("NO", table, asked.made) : NULL;
    Py_XDECREF((PyObject *)asked.made);
    Py_XDECREF(plan_type);
    return result;
}

static PyTypeObject *add_type(PyObject *module, const char *name, int size, void *destroy, PyMethodDef *methods) {
    PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
    return twpy_add_type(module, &(PyType_Spec){name, size, 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots});
}

bool twpy_add_objects(PyObject *module) {
    static PyMethodDef functions[] = {{"read_objects", read_objects, METH_VARARGS, NULL}, {0}};
    static PyMethodDef download_methods[] = {{"append", TWPY_METHOD(append), METH_O, NULL}, {0}};
    static PyMethodDef objects_methods[] = {{"recall", TWPY_METHOD(recall), METH_NOARGS, NULL},
                                            {"start_download", TWPY_METHOD(start_download), METH_NOARGS, NULL},
                                            {"put", TWPY_METHOD(put), METH_VARARGS, NULL},
                                            {"remove", TWPY_METHOD(remove_object), METH_VARARGS, NULL},
                                            {"commit", TWPY_METHOD(commit), METH_NOARGS, NULL},
                                            {"abort", TWPY_METHOD(abort_objects), METH_NOARGS, NULL},
                                            {0}};
    objects_type = add_type(module, "thalweg._engine.Objects", sizeof(twpy_objects), destroy_objects, objects_methods);
    download_type = objects_type ? add_type(module, "thalweg._engine.Download", sizeof(twpy_download), destroy_download,
                                            download_methods)
                                 : NULL;
    return download_type && PyModule_AddFunctions(module, functions) == 0;
}
