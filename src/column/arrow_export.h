/* arrow_export.h: gathers columns into an Arrow batch. thalweg/arrow.h has the types.
 *
 * A batch can outlive its run, so its buffers come from malloc(), and not from the run's allocator. */
#ifndef TW_COLUMN_ARROW_EXPORT_H
#define TW_COLUMN_ARROW_EXPORT_H

#include "column/column.h"
#include "thalweg/arrow.h"

typedef struct {
    char *data;
    size_t size, capacity;
    size_t last_size, expected_size; /* In the batch before, and so in this one. */
} tw_arrow_buffer;

/* One array in the making. A batch is the outermost. */
typedef struct tw_arrow_export tw_arrow_export;
struct tw_arrow_export {
    const char *name, *format;
    tw_kind kind;
    bool is_nullable, is_json, is_in_microseconds;
    tw_arrow_export *children;
    uint32_t child_count;

    int64_t length, last_length, null_count;
    tw_arrow_buffer validity; /* Rows after the last null may have no bit yet. */
    tw_arrow_buffer ends;     /* Arrow's offsets. */
    tw_arrow_buffer values;   /* A bool takes a byte until the end. */
};

/* Borrows the names. The result lies in `arena`, and holds nothing else until rows are added. */
TW_MUST_CHECK tw_status tw_arrow_export_init(const tw_field *fields, uint32_t field_count, tw_arrow_style style,
                                             tw_arena *arena, tw_arrow_export *out, tw_error *err);
/* Drops the rows. */
void tw_arrow_export_clear(tw_arrow_export *batch);

/* Takes a column per field, with no Error or Pending. TW_OVER_LIMIT if one would pass Arrow's 2 GiB. */
TW_MUST_CHECK tw_status tw_arrow_export_add(tw_arrow_export *batch, const tw_column *columns, uint32_t row_count);
/* After tw_arrow_export_take(): the next batch will have about this many rows like the last, so it can be sized once.
 */
void tw_arrow_export_expect(tw_arrow_export *batch, size_t row_count);
size_t tw_arrow_export_bytes(const tw_arrow_export *batch);

/* On success the caller releases `*out`. */
TW_MUST_CHECK tw_status tw_arrow_export_schema(const tw_arrow_export *batch, struct ArrowSchema *out);
/* The same. It moves the rows out, after which more can be added. */
TW_MUST_CHECK tw_status tw_arrow_export_take(tw_arrow_export *batch, struct ArrowArray *out);

#endif
