/* source_fields.h: the fields that a source decodes. */
#ifndef TWPY_SOURCE_FIELDS_H
#define TWPY_SOURCE_FIELDS_H

#include "lists.h"
#include "values.h"

/* (name, type) */
int twpy_parse_field(PyObject *item, tw_field *out);
/* (name, type, JSON pointer or None, whether it is of the key), and then the default if there is one. */
int twpy_parse_source_field(PyObject *item, tw_source_field *out);
/* Completes the `fields` that were parsed from `list`. */
bool twpy_read_defaults(PyObject *list, const twpy_array *fields, twpy_room *room);

#endif
