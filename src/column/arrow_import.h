/* arrow_import.h: an Arrow batch as chunks. thalweg/arrow.h has the types. */
#ifndef TW_COLUMN_ARROW_IMPORT_H
#define TW_COLUMN_ARROW_IMPORT_H

#include "column/positions.h"
#include "thalweg/arrow.h"

typedef struct {
    const tw_arrow_changes *changes;
    const tw_field *fields;
    uint32_t field_count;
    struct tw_arrow_reader *readers;
    /* A bad value fails the import, unless it is reported to `workers` or passed over. Then it becomes an Error. */
    tw_workers *workers;
    const char *origin;
    tw_position first; /* Of the batch's first row. */
    bool passes_over_faults;
    const bool *is_wanted; /* By field. NULL for all. */
} tw_arrow_import;

/* Checks the batch's types against the fields. The result borrows from all three, and lies in `arena`. */
TW_MUST_CHECK tw_status tw_arrow_import_begin(const tw_arrow_changes *changes, const tw_field *fields,
                                              uint32_t field_count, tw_arena *arena, tw_arrow_import *out,
                                              tw_error *err);

/* Fails if a field that holds no None has a null. That is quicker than reading its values. */
TW_MUST_CHECK tw_status tw_arrow_import_check_nulls(const tw_arrow_import *import, tw_error *err);

/* A chunk of `count` rows from `first` on, whose id column has no values. It shares the batch's buffers where it can.
 * Several threads may call this at once. */
TW_MUST_CHECK tw_status tw_arrow_import_rows(const tw_arrow_import *import, uint64_t first, uint32_t count,
                                             tw_arena *arena, tw_chunk *out, tw_error *err);

/* Is told of each bad value, with a phrase that follows "holds". The value becomes an Error if this gives TW_OK. */
typedef struct {
    tw_status (*report)(void *context, int64_t row, const char *fault);
    void *context;
} tw_arrow_faults;

/* The same for one array. Rows count from its offset. */
TW_MUST_CHECK tw_status tw_arrow_import_column(const struct tw_arrow_reader *from, int64_t first, uint32_t count,
                                               tw_arrow_faults faults, tw_arena *arena, tw_column *out);

#endif
