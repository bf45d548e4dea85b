/* unwrap.h: a wrapped file (format/wrapping.h) is read from a private copy that has its wrappings off. So its versions,
 * offsets and ids are those of that copy, and any change to it costs as much as all of it. */
#ifndef TW_CONNECT_FILES_UNWRAP_H
#define TW_CONNECT_FILES_UNWRAP_H

#include "connect/files/emit.h"
#include "format/wrapping.h"

typedef struct {
    /* Set by the caller, and then to the copy if one is made. That closes the descriptor that was there. */
    tw_contents contents;
    uint64_t size;

    uint8_t wrappings; /* A bit for each that was taken off. */
    bool is_bad;
    bool is_cut_short; /* More bytes could put that right. */
    tw_bad_record bad;
} tw_unwrapped;

/* Whatever it gives, the caller closes `file->contents.descriptor`. */
TW_MUST_CHECK tw_status tw_unwrap_file(const tw_emitter *emitter, const char *path, bool may_be_unfinished,
                                       tw_unwrapped *file, tw_worker *worker);

#endif
