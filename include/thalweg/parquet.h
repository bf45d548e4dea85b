/* parquet.h: what a program lends the engine, so that files.h and objects.h can take TW_FORMAT_PARQUET.
 *
 * The engine finds, follows, names and syncs the files. A Parquet library of the program's choice only turns their
 * bytes into Arrow batches, or back. It is called by one thread at a time, and `err` may describe a failure. */
#ifndef THALWEG_PARQUET_H
#define THALWEG_PARQUET_H

#include "thalweg/arrow.h"

/* One version of a file, which need not be on disk any more. */
typedef struct tw_file_bytes {
    uint64_t size;
    /* Gives exactly these bytes, or false. Safe in any thread. */
    bool (*read)(const struct tw_file_bytes *file, uint64_t offset, char *data, size_t size);
} tw_file_bytes;

/* TW_BAD_INPUT says that the file is malformed, which is reported as a bad record is. The same bytes must always give
 * the same rows in the same order, since that is how they are retracted. */
typedef struct tw_parquet_reader {
    /* `is_used` says for each of the format's fields whether the batches need it. Both last until close(). */
    tw_status (*open)(void *context, const tw_file_bytes *file, const bool *is_used, tw_error *err);
    /* Sets `schema` and `array` to a batch that lasts until the next call, or at the end leaves them NULL. */
    tw_status (*next)(void *context, tw_arrow_changes *batch, tw_error *err);
    /* Follows every open(), even a failed one. */
    void (*close)(void *context);
    void *context;
} tw_parquet_reader;

/* The callee owns the Arrow structs, whatever it returns. */
typedef struct tw_parquet_writer {
    /* `file` is the descriptor of an empty file, which the engine closes. */
    tw_status (*begin)(void *context, int file, struct ArrowSchema *schema, tw_error *err);
    tw_status (*add)(void *context, struct ArrowSchema *schema, struct ArrowArray *array, tw_error *err);
    /* Follows every begin(), even a failed one. Writes all that is left, unless the file will not be kept. */
    tw_status (*end)(void *context, bool is_kept, tw_error *err);
    void *context;
} tw_parquet_writer;

#endif
