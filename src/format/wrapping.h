/* wrapping.h: takes off what lies between a file's bytes and the lines of UTF-8 that decoders read. */
#ifndef TW_FORMAT_WRAPPING_H
#define TW_FORMAT_WRAPPING_H

#include "format/decoder.h"

/* From the outside in. */
typedef enum {
    TW_WRAPPED_IN_GZIP,
    TW_WRAPPED_IN_ENCODING,
    /* A JSON array. Each item becomes a line, and the file's own line feeds become carriage returns, so that no byte
     * moves and messages can still count lines. */
    TW_WRAPPED_IN_ARRAY,
    TW_WRAPPED_IN_RETURNS, /* JSON Lines that end in lone carriage returns. */
    TW_WRAPPING_COUNT,
} tw_wrapping;

enum { TW_TELLING_BYTES = 4096 };

/* Whether the file could have it, which takes no reading. */
bool tw_may_be_wrapped(tw_wrapping wrapping, const tw_format *format, const char *path);
/* If so, whether it has. `start` is its first TW_TELLING_BYTES, or all, with the outer wrappings off. */
bool tw_is_wrapped(tw_wrapping wrapping, tw_bytes start);

typedef struct {
    const tw_format *format;
    /* Gives fewer than `*size` bytes only at the end. */
    tw_status (*read)(void *context, char *data, size_t *size);
    tw_status (*write)(void *context, tw_bytes bytes);
    void *context;
    bool may_be_unfinished; /* Half a character at the end is then left out. */

    bool is_cut_short; /* Set along with `bad`, if more bytes could put that right. */
    tw_bad_record bad;
} tw_unwrapping;

/* Gives TW_BAD_INPUT, and sets `bad`, if the file is at fault. Works in `worker->scratch`. */
TW_MUST_CHECK tw_status tw_unwrap(tw_wrapping wrapping, tw_unwrapping *job, tw_worker *worker);

#endif
