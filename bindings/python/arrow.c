#include "connectors.h"

static PyMethodDef functions[] = {{0}};

bool twpy_add_arrow(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
