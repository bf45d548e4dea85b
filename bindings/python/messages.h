/* messages.h: the options of a sink of messages. */
#ifndef TWPY_MESSAGES_H
#define TWPY_MESSAGES_H

#include "lists.h"

typedef struct twpy_message_output {
    tw_message_output output;
    twpy_array headers, sort_by;
} twpy_message_output;

/* Reads a `_MessageOutput` of _engine.pyi. On success the caller resets `out`. */
bool twpy_parse_message_output(PyObject *tuple, twpy_message_output *out);
void twpy_message_output_reset(twpy_message_output *output);

#endif
