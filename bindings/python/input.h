/* input.h: `Input`, through which Python pushes rows, given as fields by name.
 *
 * Names that are not fields are ignored, and absent fields take their defaults. A field that is wrong is raised at once
 * by a scripted input; a live one reports it to the run. */
#ifndef TWPY_INPUT_H
#define TWPY_INPUT_H

#include "cpython.h"

typedef struct twpy_input twpy_input;

extern PyTypeObject *twpy_input_type;

bool twpy_add_input(PyObject *module);

int twpy_parse_input(PyObject *object, tw_input **out);

/* Inserts a row, given as a vectorcall gives keywords. `names` may be NULL. */
PyObject *twpy_input_insert(twpy_input *self, PyObject *names, PyObject *const *values);
PyObject *twpy_input_commit(twpy_input *self, PyObject *ignored);

#endif
