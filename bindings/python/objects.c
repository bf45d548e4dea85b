#include "connectors.h"

static PyMethodDef functions[] = {{0}};

bool twpy_add_objects(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
