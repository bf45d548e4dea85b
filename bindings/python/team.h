/* team.h: the process's part in a job of several. */
#ifndef TWPY_TEAM_H
#define TWPY_TEAM_H

#include "cpython.h"

bool twpy_add_team(PyObject *module);

#endif
