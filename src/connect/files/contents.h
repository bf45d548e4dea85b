/* contents.h: where a file's bytes are read from: the file itself, or a copy of it in a spool. */
#ifndef TW_CONNECT_FILES_CONTENTS_H
#define TW_CONNECT_FILES_CONTENTS_H

#include "base/os_file.h"

typedef struct {
    int descriptor;                /* Of the open file, if there is no copy. */
    const struct tw_version *copy; /* May be NULL. */
    const struct tw_spool *spool;  /* Has the copy's pieces. */
} tw_contents;

/* As tw_file_read_at(). */
TW_MUST_CHECK bool tw_contents_read(const tw_contents *contents, uint64_t offset, char *data, size_t size,
                                    size_t *read_size);

#endif
