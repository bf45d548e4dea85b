/* os_encoding.h: text in other encodings to UTF-8, by the system's iconv. */
#ifndef TW_BASE_OS_ENCODING_H
#define TW_BASE_OS_ENCODING_H

#include "thalweg/value.h"

typedef struct tw_converter tw_converter;

/* NULL if the system does not know the encoding. */
tw_converter *tw_converter_open(const char *encoding);
void tw_converter_close(tw_converter *converter);

/* Takes whole characters off `*text` for as long as they fit the `*room` at `out`, and lowers that by what it writes.
 * With no `text`, it writes what it has held back. False if it stopped at bytes that are no character. */
bool tw_convert(tw_converter *converter, tw_bytes *text, char *out, size_t *room);

#endif
