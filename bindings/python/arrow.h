/* arrow.h: Arrow's PyCapsule interface, which needs no pyarrow. */
#ifndef TWPY_ARROW_H
#define TWPY_ARROW_H

#include "cpython.h"
#include "thalweg/arrow.h"

/* An `ArrowData`, into which both structs are moved, even if this fails. `array` may be NULL. */
PyObject *twpy_arrow_wrap(struct ArrowSchema *schema, struct ArrowArray *array);

/* Points `changes` at the batch of anything with `__arrow_c_array__`. It lasts as long as the result. */
PyObject *twpy_arrow_borrow(PyObject *batch, tw_arrow_changes *changes);

/* The plan of a table's capsule, which twpy_parse_table() has accepted. */
static inline struct twpy_plan *twpy_plan_of(PyObject *table) { return PyCapsule_GetContext(table); }

/* The module's functions in arrow_input.c and arrow_subscribe.c. */
PyObject *twpy_push_arrow(PyObject *module, PyObject *args);
PyObject *twpy_push_feed(PyObject *module, PyObject *args);
PyObject *twpy_subscribe_arrow(PyObject *module, PyObject *args);
PyObject *twpy_fail_run(PyObject *module, PyObject *args);

#endif
