#include "state/layout.h"

tw_layout tw_layout_make(tw_cell *cells, uint32_t count, bool is_canonical) {
    tw_layout layout = {.cells = cells, .cell_count = count, .is_canonical = is_canonical};
    for (int storage = TW_STORE_VIEW; storage >= TW_STORE_BYTE; storage--) {
        for (tw_cell *cell = cells; cell < cells + count; cell++) {
            if ((int)tw_storage_of(cell->kind) == storage) {
                cell->offset = layout.width;
                layout.width += tw_width_of(cell->kind);
                layout.view_count += storage == TW_STORE_VIEW;
            }
        }
    }
    for (tw_cell *cell = cells; cell < cells + count; cell++) {
        cell->mark_offset = layout.width;
        layout.width += cell->can_be_marked;
    }
    layout.width = (uint32_t)tw_whole_words(layout.width);
    return layout;
}

TW_INLINE void spread(char *restrict to, size_t stride, const char *restrict from, size_t width, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        memcpy(to + (row * stride), from + (row * width), width);
    }
}

TW_INLINE void make_canonical(char *cell, bool merges_zeros) {
    double value;
    memcpy(&value, cell, sizeof value);
    if (isnan(value) || merges_zeros) {
        value = tw_canonical_float(value);
        memcpy(cell, &value, sizeof value);
    }
}

static void pack_cell(const tw_layout *layout, const tw_cell *cell, const tw_column *column, uint32_t count,
                      char *records) {
    size_t stride = layout->width;
    uint32_t width = tw_width_of(cell->kind);
    char *first = records + cell->offset;
    if (width == 1) {
        spread(first, stride, column->values, 1, count);
    } else if (width == 8) {
        spread(first, stride, column->values, 8, count);
    } else {
        spread(first, stride, column->values, 16, count);
    }
    for (uint32_t row = 0; column->marks && row < count; row++) {
        if (column->marks[row]) {
            TW_ASSERT(cell->can_be_marked);
            memset(first + (row * stride), 0, width);
            records[(row * stride) + cell->mark_offset] = (char)column->marks[row];
        }
    }
    bool has_floats = cell->kind == TW_FLOAT || cell->kind == TW_ANY;
    for (uint32_t row = 0; has_floats && row < count; row++) {
        char *value = first + (row * stride);
        if (cell->kind == TW_FLOAT) {
            make_canonical(value, layout->is_canonical);
        } else if (!tw_view_is_long((tw_view *)value) && *value == TW_FLOAT) {
            make_canonical(value + 1, layout->is_canonical);
        }
    }
}

static bool is_packed_already(const tw_layout *layout) {
    const tw_cell *cell = layout->cells;
    return layout->cell_count == 1 && layout->width == tw_width_of(cell->kind) && cell->kind != TW_FLOAT &&
           cell->kind != TW_ANY;
}

tw_status tw_pack(const tw_layout *layout, const tw_chunk *chunk, tw_arena *arena, const char **records) {
    if (is_packed_already(layout)) {
        *records = chunk->columns[layout->cells->column].values;
        return TW_OK;
    }
    char *packed = tw_arena_zeros(arena, (size_t)chunk->row_count * layout->width);
    TW_TRY_ALLOC(packed);
    for (const tw_cell *cell = layout->cells; cell < layout->cells + layout->cell_count; cell++) {
        pack_cell(layout, cell, &chunk->columns[cell->column], chunk->row_count, packed);
    }
    *records = packed;
    return TW_OK;
}

TW_INLINE void collect(char *restrict to, void *const *bases, size_t offset, size_t width, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        memcpy(to + (row * width), (const char *)bases[row] + offset, width);
    }
}

tw_status tw_unpack(const tw_cell *cell, void *const *bases, uint32_t offset, uint32_t count, tw_arena *arena,
                    tw_column *out) {
    uint32_t width = tw_width_of(cell->kind);
    char *values = tw_arena_alloc(arena, (size_t)count * width);
    char *marks = tw_arena_alloc(arena, cell->can_be_marked ? count : 0);
    TW_TRY_ALLOC(values && marks);
    if (width == 1) {
        collect(values, bases, offset + cell->offset, 1, count);
    } else if (width == 8) {
        collect(values, bases, offset + cell->offset, 8, count);
    } else {
        collect(values, bases, offset + cell->offset, 16, count);
    }
    uint8_t any_mark = 0;
    if (cell->can_be_marked) {
        collect(marks, bases, offset + cell->mark_offset, 1, count);
        for (uint32_t row = 0; row < count; row++) {
            any_mark |= (uint8_t)marks[row];
        }
    }
    *out = (tw_column){cell->kind, values, any_mark ? (uint8_t *)marks : NULL};
    return TW_OK;
}

tw_status tw_unpack_all(const tw_layout *layout, void *const *bases, uint32_t offset, uint32_t count, tw_arena *arena,
                        tw_column *columns) {
    for (uint32_t index = 0; index < layout->cell_count; index++) {
        const tw_cell *cell = &layout->cells[index];
        TW_TRY(tw_unpack(cell, bases, offset, count, arena, &columns[cell->column]));
    }
    return TW_OK;
}

bool tw_record_has_error(const tw_layout *layout, const char *record) {
    bool has = false;
    for (const tw_cell *cell = layout->cells; cell < layout->cells + layout->cell_count; cell++) {
        has |= cell->can_be_marked && record[cell->mark_offset] == TW_MARK_ERROR;
    }
    return has;
}

size_t tw_record_long_bytes(const tw_layout *layout, const char *record) {
    size_t size = 0;
    for (const tw_view *view = (const tw_view *)record; view < (const tw_view *)record + layout->view_count; view++) {
        size += tw_view_is_long(view) ? view->far.size : 0;
    }
    return size;
}

tw_status tw_save_padded(tw_buffer *out, const char *data, size_t size) {
    static const char zeros[8];
    TW_TRY(tw_buffer_append(out, data, size));
    return tw_buffer_append(out, zeros, tw_whole_words(size) - size);
}

const char *tw_saved_padded(tw_saved *saved, size_t size) { return tw_saved_take(saved, tw_whole_words(size)); }

tw_status tw_save_bytes(tw_buffer *out, tw_bytes bytes) {
    TW_TRY(tw_save_word(out, bytes.size));
    return tw_save_padded(out, bytes.data, bytes.size);
}

tw_bytes tw_saved_bytes(tw_saved *saved) {
    size_t size = tw_saved_word(saved);
    return (tw_bytes){tw_saved_padded(saved, size), size};
}

tw_status tw_record_save_long_bytes(const tw_layout *layout, const char *record, tw_buffer *out) {
    size_t start = out->size - layout->width;
    for (uint32_t index = 0; index < layout->view_count; index++) {
        const tw_view *view = (const tw_view *)record + index;
        if (tw_view_is_long(view)) {
            ((tw_view *)(out->data + start))[index].far.data = NULL;
            TW_TRY(tw_save_padded(out, view->far.data, view->far.size));
        }
    }
    return TW_OK;
}

const char *tw_record_load(const tw_layout *layout, tw_saved *saved) {
    tw_view *record = tw_saved_take(saved, layout->width);
    for (tw_view *view = record; view < record + layout->view_count; view++) {
        if (tw_view_is_long(view)) {
            view->far.data = tw_saved_padded(saved, view->far.size);
        }
    }
    return (const char *)record;
}
