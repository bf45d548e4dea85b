/* errors.h: the engine's errors as exceptions, and exceptions as the engine's errors. */
#ifndef TWPY_ERRORS_H
#define TWPY_ERRORS_H

#include "cpython.h"

bool twpy_add_errors(PyObject *module);

/* A borrowed reference. */
PyObject *twpy_exception_type(tw_status status);

/* One of an error's texts, which need not be UTF-8. */
PyObject *twpy_text(const char *text);
/* These raise the exception that stands for the status, and return NULL. */
PyObject *twpy_raise(const tw_error *error);
PyObject *twpy_raise_status(tw_status status);

/* The status nearest to the raised exception, which is about a value. */
tw_status twpy_status_of_exception(void);
/* Clears the raised exception and returns it, with its traceback. */
PyObject *twpy_catch(void);
/* Takes the reference, and returns NULL. */
PyObject *twpy_raise_again(PyObject *exception);
/* Adds a note of the place in the user's program, unless that is empty. Never fails. */
void twpy_note_origin(PyObject *exception, const char *origin);
/* Writes the exception's type and message, as the last line of a traceback has them. Never fails. */
void twpy_describe(PyObject *exception, char text[TW_MESSAGE_BYTES]);

#endif
