#include "errors.h"

static PyObject *run_ended, *memory_limit_error;

bool twpy_add_errors(PyObject *module) {
    /* Not an Exception, so that it gets through a source's loop that retries on any of those. */
    run_ended = PyErr_NewExceptionWithDoc("thalweg._engine.RunEnded", "Unwinds a source whose run is over.",
                                          PyExc_BaseException, NULL);
    memory_limit_error =
        run_ended ? PyErr_NewExceptionWithDoc("thalweg.MemoryLimitError", "A run needed more than its `memory_limit`.",
                                              PyExc_MemoryError, NULL)
                  : NULL;
    return memory_limit_error && PyModule_AddObjectRef(module, "RunEnded", run_ended) == 0 &&
           PyModule_AddObjectRef(module, "MemoryLimitError", memory_limit_error) == 0;
}

PyObject *twpy_exception_type(tw_status status) {
    switch (status) {
    case TW_OUT_OF_MEMORY:
        return PyExc_MemoryError;
    case TW_MEMORY_LIMIT:
        return memory_limit_error;
    case TW_BAD_TYPE:
        return PyExc_TypeError;
    case TW_BAD_VALUE:
    case TW_BAD_INPUT:
    case TW_OVER_LIMIT:
        return PyExc_ValueError;
    case TW_BAD_KEY:
        return PyExc_KeyError;
    case TW_BAD_INDEX:
        return PyExc_IndexError;
    case TW_DIVISION_BY_ZERO:
        return PyExc_ZeroDivisionError;
    case TW_OVERFLOW:
        return PyExc_OverflowError;
    case TW_NOT_FOUND:
        return PyExc_FileNotFoundError;
    case TW_IO_FAILED:
        return PyExc_OSError;
    case TW_CANCELLED:
    case TW_CLOSED:
        return run_ended;
    default:
        return PyExc_RuntimeError;
    }
}

/* "%s" replaces whatever is not UTF-8. */
PyObject *twpy_text(const char *text) { return PyUnicode_FromFormat("%s", text); }

static PyObject *error_text(const tw_error *error) {
    return error->origin[0] ? PyUnicode_FromFormat("%s (declared at %s)", error->message, error->origin)
                            : twpy_text(error->message);
}

PyObject *twpy_raise(const tw_error *error) {
    PyObject *text = error_text(error);
    if (text) {
        PyErr_SetObject(twpy_exception_type(error->status), text);
        Py_DECREF(text);
    }
    return NULL;
}

PyObject *twpy_raise_status(tw_status status) {
    PyErr_SetNone(twpy_exception_type(status));
    return NULL;
}

tw_status twpy_status_of_exception(void) {
    if (PyErr_ExceptionMatches(PyExc_TypeError)) {
        return TW_BAD_TYPE;
    }
    return PyErr_ExceptionMatches(PyExc_OverflowError) ? TW_OVERFLOW : TW_BAD_VALUE;
}

PyObject *twpy_catch(void) {
    PyObject *type;
    PyObject *exception;
    PyObject *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) {
        PyException_SetTraceback(exception, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

void twpy_note_origin(PyObject *exception, const char *origin) {
    if (origin[0]) {
        Py_XDECREF(PyObject_CallMethod(exception, "add_note", "N", PyUnicode_FromFormat("Declared at %s", origin)));
        PyErr_Clear(); /* Python 3.10 has no notes. */
    }
}

PyObject *twpy_raise_again(PyObject *exception) {
    PyErr_Restore(PyObject_Type(exception), exception, PyException_GetTraceback(exception));
    return NULL;
}

void twpy_describe(PyObject *exception, char text[TW_MESSAGE_BYTES]) {
    PyObject *name = PyObject_GetAttrString((PyObject *)Py_TYPE(exception), "__name__");
    PyObject *line = name ? PyUnicode_FromFormat("%S: %S", name, exception) : NULL;
    const char *utf8 = line ? PyUnicode_AsUTF8AndSize(line, NULL) : NULL;
    PyErr_Clear();
    PyOS_snprintf(text, TW_MESSAGE_BYTES, "%s", utf8 ? utf8 : "an exception that cannot be printed");
    Py_XDECREF(name);
    Py_XDECREF(line);
}
