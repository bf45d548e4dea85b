/* arrow.h: Arrow's PyCapsule interface, which needs no pyarrow. */
#ifndef TWPY_ARROW_H
#define TWPY_ARROW_H

#include "cpython.h"
#include "thalweg/arrow.h"

bool twpy_add_arrow_data(PyObject *module);
bool twpy_add_batch(PyObject *module);

/* An `ArrowData`, into which the structs are moved, even if this fails. With `is_array`, there is one batch, and the
 * object also has `__arrow_c_array__`. */
PyObject *twpy_arrow_wrap_all(struct ArrowSchema *schema, struct ArrowArray *batches, size_t count, bool is_array);

/* The same for one array, or with NULL for none. */
static inline PyObject *twpy_arrow_wrap(struct ArrowSchema *schema, struct ArrowArray *array) {
    return twpy_arrow_wrap_all(schema, array, array != NULL, array != NULL);
}

/* The result lasts as long as the `ArrowData`. */
int twpy_parse_arrow_data(PyObject *object, tw_arrow_data *out);

/* Points `changes` at the batch of anything with `__arrow_c_array__`. It lasts as long as the result. */
PyObject *twpy_arrow_borrow(PyObject *batch, tw_arrow_changes *changes);

/* The plan of a table's capsule, which twpy_parse_table() has accepted. */
static inline struct twpy_plan *twpy_plan_of(PyObject *table) { return PyCapsule_GetContext(table); }

/* The module's functions in the other arrow_*.c files. */
PyObject *twpy_take_arrow(PyObject *module, PyObject *given);
PyObject *twpy_push_arrow(PyObject *module, PyObject *args);
PyObject *twpy_push_feed(PyObject *module, PyObject *args);
PyObject *twpy_subscribe_arrow(PyObject *module, PyObject *args);
PyObject *twpy_fail_run(PyObject *module, PyObject *args);

#endif
