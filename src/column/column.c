#include "column/column.h"

#define ROWS_4(first) (first), (first) + 1, (first) + 2, (first) + 3
#define ROWS_16(first) ROWS_4(first), ROWS_4((first) + 4), ROWS_4((first) + 8), ROWS_4((first) + 12)
#define ROWS_64(first) ROWS_16(first), ROWS_16((first) + 16), ROWS_16((first) + 32), ROWS_16((first) + 48)
#define ROWS_256(first) ROWS_64(first), ROWS_64((first) + 64), ROWS_64((first) + 128), ROWS_64((first) + 192)
#define ROWS_1024(first) ROWS_256(first), ROWS_256((first) + 256), ROWS_256((first) + 512), ROWS_256((first) + 768)

enum { ROWS_WORTH_A_CALL = 16 };

const tw_row *tw_all_rows(void) {
    static const tw_row rows[] = {ROWS_1024(0), ROWS_1024(1024)};
    _Static_assert(TW_COUNT_OF(rows) == TW_CHUNK_ROWS, "one entry per row");
    return rows;
}

tw_value tw_column_get(const tw_column *column, uint32_t row) { return tw_value_at(column, row); }

static tw_status need_marks(tw_writer *writer) {
    if (!writer->marks) {
        writer->marks = tw_arena_zeros(writer->arena, writer->capacity);
    }
    return writer->marks ? TW_OK : TW_OUT_OF_MEMORY;
}

static void *cell_at(const tw_writer *writer, uint32_t row) {
    return (char *)writer->values + ((size_t)row * tw_width_of(writer->kind));
}

tw_status tw_writer_mark(tw_writer *writer, uint32_t row, tw_mark mark) {
    TW_TRY(need_marks(writer));
    writer->marks[row] = (uint8_t)mark;
    memset(cell_at(writer, row), 0, tw_width_of(writer->kind));
    return TW_OK;
}

tw_status tw_writer_set(tw_writer *writer, uint32_t row, const tw_value *value) {
    if (tw_is_mark(value->kind)) {
        return tw_writer_mark(writer, row, tw_mark_of(value->kind));
    }
    return tw_cell_write(writer->kind, cell_at(writer, row), value, writer->arena);
}

/* Runs `statement` with `element` naming a type of `width` bytes, so that each width gets a loop of its own. */
#define WITH_ELEMENT_TYPE(width, statement)                                                                            \
    if ((width) == 1) {                                                                                                \
        typedef uint8_t element;                                                                                       \
        statement;                                                                                                     \
    } else if ((width) == 8) {                                                                                         \
        typedef uint64_t element;                                                                                      \
        statement;                                                                                                     \
    } else {                                                                                                           \
        typedef tw_id element;                                                                                         \
        statement;                                                                                                     \
    }

static void scatter_values(void *restrict out, const void *restrict from, uint32_t width, const tw_row *rows,
                           uint32_t count) {
    WITH_ELEMENT_TYPE(
        width, for (uint32_t i = 0; i < count; i++) { ((element *)out)[rows[i]] = ((const element *)from)[i]; })
}

void tw_gather_values(void *restrict out, const void *restrict from, uint32_t width, const tw_row *rows,
                      uint32_t count) {
    /* A part of the list of all rows is a range. */
    if (count >= ROWS_WORTH_A_CALL && (uintptr_t)rows - (uintptr_t)tw_all_rows() < TW_CHUNK_ROWS * sizeof *rows) {
        memcpy(out, (const char *)from + ((size_t)rows[0] * width), (size_t)count * width);
        return;
    }
    WITH_ELEMENT_TYPE(
        width, for (uint32_t i = 0; i < count; i++) { ((element *)out)[i] = ((const element *)from)[rows[i]]; })
}

static void repeat_first(void *values, uint32_t width, uint32_t count) {
    WITH_ELEMENT_TYPE(
        width, element first = *(element *)values;
        for (uint32_t i = 1; i < count; i++) { ((element *)values)[i] = first; })
}

tw_status tw_writer_scatter(tw_writer *writer, const tw_column *from, const tw_row *rows, uint32_t count) {
    scatter_values(writer->values, from->values, tw_width_of(writer->kind), rows, count);
    if (from->marks) {
        TW_TRY(need_marks(writer));
        scatter_values(writer->marks, from->marks, 1, rows, count);
    } else if (writer->marks) {
        for (uint32_t i = 0; i < count; i++) {
            writer->marks[rows[i]] = TW_MARK_VALUE;
        }
    }
    return TW_OK;
}

tw_status tw_column_repeat(tw_kind kind, const tw_value *value, uint32_t count, tw_arena *arena, tw_column *out) {
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, kind, count, arena));
    TW_TRY(tw_writer_set(&writer, 0, value));
    repeat_first(writer.values, tw_width_of(kind), count);
    if (writer.marks) {
        repeat_first(writer.marks, 1, count);
    }
    *out = tw_writer_column(&writer);
    return TW_OK;
}

tw_status tw_column_gather(const tw_column *from, const tw_row *rows, uint32_t count, tw_arena *arena, tw_column *out) {
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, from->kind, count, arena));
    tw_gather_values(writer.values, from->values, tw_width_of(from->kind), rows, count);
    if (from->marks) {
        TW_TRY(need_marks(&writer));
        tw_gather_values(writer.marks, from->marks, 1, rows, count);
    }
    *out = tw_writer_column(&writer);
    return TW_OK;
}

/* Always stores, and advances only on a match, so that an unpredictable column costs no branch misses. */
uint32_t tw_select_rows(const uint8_t *bytes, uint32_t count, uint8_t wanted, tw_row *rows) {
    uint32_t selected = 0;
    for (uint32_t row = 0; row < count; row++) {
        rows[selected] = (tw_row)row;
        selected += bytes[row] == wanted;
    }
    return selected;
}
