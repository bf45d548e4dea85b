/* values.h: values, to and from Python. The built-in classes are converted here, and all others with the help of the
 * module thalweg._values, which is imported when the first is met. */
#ifndef TWPY_VALUES_H
#define TWPY_VALUES_H

#include "types.h"

bool twpy_add_values(PyObject *module);

/* Holds the converted values that cannot borrow their bytes. It starts as zeros, and costs nothing until one needs it.
 */
typedef struct twpy_room {
    tw_store *store;
} twpy_room;

void *twpy_room_alloc(twpy_room *room, size_t size);
/* Ends the values in it. The room can be used again. */
void twpy_room_release(twpy_room *room);

/* Converts `object` to `type`, at every depth, or raises TypeError, ValueError or OverflowError. A bool passes for an
 * int, an int for a float, a list for a tuple, and whatever can be serialised for Json or an object. `*out` borrows
 * from `object` and from `room`. */
bool twpy_value_from_python(PyObject *object, tw_type type, twpy_room *room, tw_value *out);

PyObject *twpy_value_to_python(const tw_value *value);
PyObject *twpy_cell_to_python(const tw_column *column, uint32_t row);
/* A list of the cells, and a tuple with such a list for each column. */
PyObject *twpy_cells_to_python(const tw_column *column, uint32_t first, uint32_t count);
PyObject *twpy_chunk_to_python(const tw_chunk *chunk);

/* For this header's two files. */
extern PyObject *twpy_error_value, *twpy_pending_value;
/* A new reference to one of the module's functions. */
PyObject *twpy_value_helper(const char *name);

#endif
