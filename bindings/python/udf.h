/* udf.h: what the ways of calling a user's function share. */
#ifndef TWPY_UDF_H
#define TWPY_UDF_H

#include "plan.h"

/* The context of a tw_udf. */
typedef struct twpy_function {
    twpy_plan *plan;
    PyObject *function;
    tw_type type;
} twpy_function;

typedef tw_status twpy_caller(void *context, const tw_chunk *arguments, tw_results *results);

/* Takes the arguments of `Plan.udf`, and perhaps a number of rows that overrides `batch_rows`. */
PyObject *twpy_declare_udf(twpy_plan *self, PyObject *args, twpy_caller *how, uint32_t batch_rows);

/* Takes the reference to `result`, which is NULL if the call raised. Leaves no exception set. */
tw_status twpy_settle_row(const twpy_function *self, tw_results *results, uint32_t row, PyObject *result);

#endif
