/* connectors.h: each of these adds a connector's functions and types to the module. */
#ifndef TWPY_CONNECTORS_H
#define TWPY_CONNECTORS_H

#include "cpython.h"

bool twpy_add_arrow(PyObject *module);
bool twpy_add_objects(PyObject *module);
bool twpy_add_postgres(PyObject *module);

#endif
