/* chunk.h: rows in bulk, column by column. A chunk is borrowed for one call: whoever keeps rows copies them. */
#ifndef THALWEG_CHUNK_H
#define THALWEG_CHUNK_H

#include "thalweg/value.h"

enum { TW_CHUNK_ROWS = 2048, TW_VIEW_INLINE_BYTES = 15, TW_VIEW_IS_LONG = 0xFF };

/* Bytes of any length in 16. Up to 15 lie inline, padded with zeros, so equal short views have equal words. */
typedef union tw_view {
    struct {
        char data[TW_VIEW_INLINE_BYTES];
        uint8_t size; /* TW_VIEW_IS_LONG if `far` is in use. */
    } near;
    struct {
        const char *data;
        uint32_t size;
        uint8_t zeros[3];
        uint8_t is_long;
    } far;
    uint64_t words[2];
} tw_view;

/* The result may point into `*view`. */
static inline tw_bytes tw_view_bytes(const tw_view *view) {
    tw_bytes bytes = {view->near.data, view->near.size};
    if (view->near.size == TW_VIEW_IS_LONG) {
        bytes.data = view->far.data;
        bytes.size = view->far.size;
    }
    return bytes;
}

typedef enum tw_mark { TW_MARK_VALUE, TW_MARK_NONE, TW_MARK_ERROR, TW_MARK_PENDING } tw_mark;

/* `values` is an array of uint8_t (None, bool), int64_t (int, times, durations), double, tw_id or, for every other
 * kind, tw_view. An Any, or an array of either kind, is the value's kind in one byte, then its bytes. A marked row's
 * value is safe to read and means nothing. */
typedef struct tw_column {
    tw_kind kind;
    const void *values;
    const uint8_t *marks; /* A tw_mark per row, or NULL if every row has a value. */
} tw_column;

typedef struct tw_chunk {
    uint32_t row_count; /* From 1 to TW_CHUNK_ROWS. */
    uint32_t column_count;
    const tw_column *columns; /* A column that nothing downstream observes has no `values`. */
    const int64_t *weights;   /* Copies inserted, or retracted if negative; never 0. NULL if all are +1. */
} tw_chunk;

/* The result borrows from the column. */
TW_API tw_value tw_column_get(const tw_column *column, uint32_t row);

#endif
