/* column.h: reading, making and rearranging columns. Whatever these functions make lies in the arena that they are
 * given, and long views go on pointing where they did. */
#ifndef TW_COLUMN_COLUMN_H
#define TW_COLUMN_COLUMN_H

#include "value/conform.h"
#include "value/value.h"

/* A row's place in a chunk. */
typedef uint16_t tw_row;

/* 0, 1, 2 and so on, for functions that take a list of rows. */
const tw_row *tw_all_rows(void);

TW_INLINE tw_mark tw_mark_at(const tw_column *column, uint32_t row) {
    return column->marks ? (tw_mark)column->marks[row] : TW_MARK_VALUE;
}

/* tw_column_get(), for the loops of kernels. */
TW_INLINE tw_value tw_value_at(const tw_column *column, uint32_t row) {
    tw_mark mark = tw_mark_at(column, row);
    if (mark != TW_MARK_VALUE) {
        return tw_value_of_mark(mark);
    }
    if (tw_storage_of(column->kind) == TW_STORE_WORD) {
        return (tw_value){.kind = column->kind, .as_int = ((const int64_t *)column->values)[row]};
    }
    return tw_cell_read(column->kind, (const char *)column->values + ((size_t)row * tw_width_of(column->kind)));
}

TW_INLINE int64_t tw_weight_at(const tw_chunk *chunk, uint32_t row) { return chunk->weights ? chunk->weights[row] : 1; }

/* A column being made. Write `values` directly, or through tw_writer_set(). */
typedef struct {
    tw_kind kind;
    uint32_t capacity;
    void *values;   /* Not cleared: every row must be written or marked. */
    uint8_t *marks; /* NULL until a row is marked. */
    tw_arena *arena;
} tw_writer;

TW_INLINE TW_MUST_CHECK tw_status tw_writer_open(tw_writer *writer, tw_kind kind, uint32_t capacity, tw_arena *arena) {
    *writer = (tw_writer){kind, capacity, tw_arena_alloc(arena, (size_t)capacity * tw_width_of(kind)), NULL, arena};
    return writer->values ? TW_OK : TW_OUT_OF_MEMORY;
}

/* Also clears the row's value. */
TW_MUST_CHECK tw_status tw_writer_mark(tw_writer *writer, uint32_t row, tw_mark mark);
/* Copies `value`, which the column's type accepts, into a row that is not marked. */
TW_MUST_CHECK tw_status tw_writer_set(tw_writer *writer, uint32_t row, const tw_value *value);

/* The same, for a value whose long bytes last as long as the column, and need no copy. */
TW_INLINE TW_MUST_CHECK tw_status tw_writer_borrow(tw_writer *writer, uint32_t row, const tw_value *value) {
    if (value->kind == writer->kind && tw_storage_of(value->kind) == TW_STORE_WORD) {
        ((int64_t *)writer->values)[row] = value->as_int;
        return TW_OK;
    }
    if (value->kind == writer->kind && tw_is_view(value->kind)) {
        ((tw_view *)writer->values)[row] = tw_view_of(value->as_bytes.data, value->as_bytes.size);
        return TW_OK;
    }
    return tw_writer_set(writer, row, value);
}

/* The same again, for a value whose type only widens to `type`, the column's. It may change `*value`. */
TW_INLINE TW_MUST_CHECK tw_status tw_writer_set_item(tw_writer *writer, uint32_t row, tw_value *value,
                                                     const tw_type *type) {
    TW_TRY(type->kind == TW_TUPLE || type->kind == TW_FLOAT_ARRAY ? tw_value_conform(value, *type, writer->arena)
                                                                  : TW_OK);
    return tw_writer_borrow(writer, row, value);
}

/* Writes row `i` of `from`, which has the same kind, to `rows[i]`. */
TW_MUST_CHECK tw_status tw_writer_scatter(tw_writer *writer, const tw_column *from, const tw_row *rows, uint32_t count);

TW_INLINE tw_column tw_writer_column(const tw_writer *writer) {
    return (tw_column){writer->kind, writer->values, writer->marks};
}

/* `count` copies of `value`. */
TW_MUST_CHECK tw_status tw_column_repeat(tw_kind kind, const tw_value *value, uint32_t count, tw_arena *arena,
                                         tw_column *out);
/* `out[i] = from[rows[i]]`, for elements of 1, 8 or 16 bytes. */
void tw_gather_values(void *out, const void *from, uint32_t width, const tw_row *rows, uint32_t count);
/* The listed rows, which may repeat. `out` may be `from`. */
TW_MUST_CHECK tw_status tw_column_gather(const tw_column *from, const tw_row *rows, uint32_t count, tw_arena *arena,
                                         tw_column *out);

/* Lists the rows whose byte equals `wanted`, and returns how many. `rows` has room for `count`. */
uint32_t tw_select_rows(const uint8_t *bytes, uint32_t count, uint8_t wanted, tw_row *rows);

#endif
