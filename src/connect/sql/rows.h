/* rows.h: a row as a database gave it, in one run of bytes.
 *
 * Each cell is its kind in a byte, and then a number's 8 bytes, or a size in 4 and that many bytes. The kinds are
 * TW_NONE, TW_INT, TW_FLOAT, TW_STR and TW_BYTES. Persisted sources store rows in this form. */
#ifndef TW_CONNECT_SQL_ROWS_H
#define TW_CONNECT_SQL_ROWS_H

#include "base/buffer.h"
#include "value/value.h"

enum { TW_SQL_CELL_HEADER_BYTES = 1 + sizeof(uint32_t) };

/* Writes what comes before a text's or a blob's bytes. */
TW_INLINE void tw_sql_put_cell_header(char *out, tw_kind kind, uint32_t size) {
    out[0] = (char)kind;
    memcpy(out + 1, &size, sizeof size);
}

TW_INLINE TW_MUST_CHECK tw_status tw_sql_add_cell(tw_buffer *row, const tw_value *cell) {
    bool has_bytes = cell->kind == TW_STR || cell->kind == TW_BYTES;
    TW_TRY(tw_buffer_reserve(row, 1 + sizeof cell->as_int));
    char *out = row->data + row->size;
    if (has_bytes) {
        tw_sql_put_cell_header(out, cell->kind, (uint32_t)cell->as_bytes.size);
        row->size += TW_SQL_CELL_HEADER_BYTES;
        return tw_buffer_append(row, cell->as_bytes.data, cell->as_bytes.size);
    }
    out[0] = (char)cell->kind;
    tw_store_word(out + 1, (uint64_t)cell->as_int);
    row->size += tw_is_number(cell->kind) ? 1 + sizeof cell->as_int : 1;
    return TW_OK;
}

/* Takes the first cell off a row. It borrows from the row. */
TW_INLINE tw_value tw_sql_take_cell(tw_bytes *row) {
    tw_value cell = {.kind = (tw_kind)row->data[0]};
    size_t used = 1;
    if (tw_is_number(cell.kind)) {
        cell.as_int = (int64_t)tw_load_word(row->data + used);
        used += sizeof cell.as_int;
    } else if (!tw_is_mark(cell.kind)) {
        uint32_t size = 0;
        memcpy(&size, row->data + used, sizeof size);
        cell.as_bytes = (tw_bytes){row->data + TW_SQL_CELL_HEADER_BYTES, size};
        used += sizeof size + size;
    }
    *row = (tw_bytes){row->data + used, row->size - used};
    return cell;
}

/* Takes `count` cells off rows that lie end to end. */
TW_INLINE tw_bytes tw_sql_take_cells(tw_bytes *rows, uint32_t count) {
    const char *start = rows->data;
    for (; count > 0; count--) {
        tw_sql_take_cell(rows);
    }
    return (tw_bytes){start, (size_t)(rows->data - start)};
}

/* Takes rows of `cell_count` cells, until there are `most` or none are left. Returns how many. */
static inline uint32_t tw_sql_take_rows(tw_bytes *rows, uint32_t cell_count, uint32_t most, tw_bytes *out) {
    uint32_t count = 0;
    for (; count < most && rows->size > 0; count++) {
        out[count] = tw_sql_take_cells(rows, cell_count);
    }
    return count;
}

/* Rows on their way out of a source, all with one sign, and at most a chunk's worth. */
typedef struct {
    const tw_bytes *rows;
    const uint64_t *copies; /* For each, a number that no equal row has. */
    uint32_t count;
    bool are_retracted;
} tw_sql_rows;

#endif
