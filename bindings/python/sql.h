/* sql.h: the arguments that the bindings of all SQL databases take. */
#ifndef TWPY_SQL_H
#define TWPY_SQL_H

#include "lists.h"

/* (name, type) */
int twpy_parse_sql_field(PyObject *item, tw_field *out);
/* The members of a tw_sql_output. The caller resets `key`, which is of uint32_t. */
bool twpy_parse_sql_output(PyObject *tuple, twpy_array *key, tw_sql_output *out);

typedef tw_status twpy_sql_check(const tw_sql_output *output, const tw_field *fields, uint32_t count, tw_error *err);
/* Raises what `check` finds in `args`, which are fields and an output. */
PyObject *twpy_check_sql_output(PyObject *args, twpy_sql_check *check);

#endif
