/* files.h: the options that readers of files and of objects share. */
#ifndef TWPY_FILES_H
#define TWPY_FILES_H

#include "plan.h"

/* Parses the arguments of `Plan.read_files`, and gives the table that `read` builds from them. */
PyObject *twpy_read_with_options(twpy_plan *plan, PyObject *args,
                                 tw_table *(*read)(tw_plan *plan, const tw_read_options *options, void *context),
                                 void *context);

#endif
