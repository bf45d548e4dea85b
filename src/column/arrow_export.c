#include "column/arrow_export.h"

#include <stdlib.h>

#include "base/os_memory.h"
#include "value/array.h"
#include "value/tuple.h"

enum { MIN_BUFFER_BYTES = 64 };

static tw_status grow(tw_arrow_buffer *buffer, size_t needed) {
    size_t capacity = TW_MAX(TW_MAX(needed, 2 * buffer->capacity), TW_MAX(buffer->expected_size, MIN_BUFFER_BYTES));
    /* Faults cost more than the copying does, unless the pages are huge. */
    bool is_huge = !buffer->data && buffer->expected_size >= TW_HUGE_PAGE_BYTES;
    capacity += is_huge ? -capacity % TW_HUGE_PAGE_BYTES : 0;
    char *data = is_huge ? aligned_alloc(TW_HUGE_PAGE_BYTES, capacity) : realloc(buffer->data, capacity);
    TW_TRY_ALLOC(data);
    if (is_huge) {
        tw_os_prefer_huge_pages(data, buffer->expected_size - (buffer->expected_size % TW_HUGE_PAGE_BYTES));
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return TW_OK;
}

/* Adds `size` bytes, which are still to be written, and leaves room for a whole view after them. */
static tw_status extend(tw_arrow_buffer *buffer, size_t size, char **added) {
    size_t needed = buffer->size + size + sizeof(tw_view);
    TW_TRY(needed > buffer->capacity ? grow(buffer, needed) : TW_OK);
    *added = buffer->data + buffer->size;
    buffer->size += size;
    return TW_OK;
}

static tw_status extend_validity(tw_arrow_export *self, int64_t length) {
    size_t missing = TW_MAX((size_t)((length + 7) / 8), self->validity.size) - self->validity.size;
    char *added;
    TW_TRY(extend(&self->validity, missing, &added));
    memset(added, 0xFF, missing);
    return TW_OK;
}

static tw_status set_null(tw_arrow_export *self, int64_t row) {
    TW_TRY(extend_validity(self, row + 1));
    ((uint8_t *)self->validity.data)[row / 8] ^= (uint8_t)(1U << (row % 8));
    self->null_count++;
    return TW_OK;
}

/* For the rows that come next, eight at a time. */
static tw_status set_nulls(tw_arrow_export *self, const uint8_t *marks, uint32_t count) {
    _Static_assert(TW_MARK_NONE == 1, "a mark is its row's bit");
    TW_TRY(extend_validity(self, self->length + count));
    uint8_t *validity = (uint8_t *)self->validity.data + (self->length / 8);
    uint32_t shift = (uint32_t)(self->length % 8);
    uint32_t row = 0;
    for (; row + 8 <= count; row += 8, validity++) {
        uint64_t eight = tw_load_word(marks + row);
        uint32_t bits = (uint32_t)((eight * UINT64_C(0x0102040810204080)) >> 56) << shift;
        validity[0] ^= (uint8_t)bits;
        validity[1] ^= (uint8_t)(bits >> 8); /* At worst this is in the room that a buffer has to spare. */
        self->null_count += (int64_t)((eight * UINT64_C(0x0101010101010101)) >> 56);
    }
    for (; row < count; row++) {
        TW_TRY(marks[row] ? set_null(self, self->length + row) : TW_OK);
    }
    return TW_OK;
}

/* Offsets start with a zero. */
static tw_status extend_ends(tw_arrow_export *self, size_t count, int32_t **added) {
    bool is_first = self->ends.size == 0;
    TW_TRY(extend(&self->ends, (count + is_first) * sizeof(int32_t), (char **)added));
    if (is_first) {
        *(*added)++ = 0;
    }
    return TW_OK;
}

static tw_status add_words(tw_arrow_export *self, const void *words, size_t count) {
    int64_t *added;
    TW_TRY(extend(&self->values, count * sizeof *added, (char **)&added));
    memcpy(added, words, count * sizeof *added);
    for (size_t row = 0; self->is_in_microseconds && row < count; row++) {
        added[row] = (added[row] / 1000) - (added[row] % 1000 < 0);
    }
    return TW_OK;
}

static tw_status add_views(tw_arrow_export *self, const tw_view *views, const uint8_t *marks, uint32_t count) {
    size_t total = 0;
    for (uint32_t row = 0; row < count; row++) {
        total += marks && marks[row] ? 0 : tw_view_bytes(&views[row]).size;
    }
    TW_TRY(self->values.size + total <= INT32_MAX ? TW_OK : TW_OVER_LIMIT);
    char *at;
    int32_t *ends;
    TW_TRY(extend(&self->values, total, &at));
    TW_TRY(extend_ends(self, count, &ends));
    const char *start = self->values.data;
    for (uint32_t row = 0; row < count; row++) {
        if (!marks || !marks[row]) {
            tw_bytes bytes = tw_view_bytes(&views[row]);
            if (tw_view_is_long(&views[row])) {
                memcpy(at, bytes.data, bytes.size);
            } else {
                memcpy(at, &views[row], sizeof(tw_view));
            }
            at += bytes.size;
        }
        ends[row] = (int32_t)(at - start);
    }
    return TW_OK;
}

static tw_status add_ids(tw_arrow_export *self, const tw_id *ids, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        char text[TW_ID_TEXT_BYTES];
        tw_id_print(ids[row], text);
        tw_view view = tw_long_view(text, sizeof text);
        TW_TRY(add_views(self, &view, NULL, 1));
    }
    return TW_OK;
}

/* Takes `count` cells, as a column has them, of a kind that has no children. */
static tw_status add_cells(tw_arrow_export *self, const void *cells, const uint8_t *marks, uint32_t count) {
    self->length += count;
    switch (tw_storage_of(self->kind)) {
    case TW_STORE_BYTE: {
        char *added;
        TW_TRY(extend(&self->values, count, &added));
        memcpy(added, cells, count);
        return TW_OK;
    }
    case TW_STORE_WORD:
        return add_words(self, cells, count);
    case TW_STORE_ID:
        return add_ids(self, cells, count);
    default:
        return add_views(self, cells, marks, count);
    }
}

static tw_status end_list(tw_arrow_export *self) {
    int32_t *end;
    TW_TRY(self->children->length <= INT32_MAX ? extend_ends(self, 1, &end) : TW_OVER_LIMIT);
    *end = (int32_t)self->children->length;
    self->length++;
    return TW_OK;
}

static tw_status add_vector(tw_arrow_export *self, const char *words, uint64_t count) {
    TW_TRY(add_words(self->children, words, count));
    self->children->length += (int64_t)count;
    return end_list(self);
}

static tw_status add_array(tw_arrow_export *self, const tw_array *array) {
    if (self->child_count == 1) {
        return add_vector(self, array->elements, array->count);
    }
    self->length++;
    TW_TRY(add_vector(&self->children[0], array->extents, array->rank));
    return add_vector(&self->children[1], array->elements, array->count);
}

/* None also stands for the blank that a field needs under a null struct. */
static tw_status add_value(tw_arrow_export *self, const tw_value *value) {
    bool is_none = value->kind == TW_NONE;
    TW_TRY(is_none && self->is_nullable ? set_null(self, self->length) : TW_OK);
    if (tw_is_array(self->kind)) {
        tw_array array = is_none ? (tw_array){.extents = "", .elements = ""} : tw_array_open(value);
        return add_array(self, &array);
    }
    if (self->kind != TW_TUPLE) {
        tw_value cell = is_none ? (tw_value){.as_id = {0}} : *value;
        tw_view view = tw_is_view(self->kind) ? tw_view_of(cell.as_bytes.data, cell.as_bytes.size) : (tw_view){0};
        return add_cells(self, tw_is_view(self->kind) ? (const void *)&view : &cell.as_int, NULL, 1);
    }
    tw_tuple_cursor items = tw_tuple_open(is_none ? (tw_bytes){0} : value->as_bytes);
    tw_value item = {.kind = TW_NONE};
    if (self->format[1] == 'l') {
        while (tw_tuple_next(&items, &item)) {
            TW_TRY(add_value(self->children, &item));
        }
        return end_list(self);
    }
    for (uint32_t index = 0; index < self->child_count; index++) {
        (void)tw_tuple_next(&items, &item);
        TW_TRY(add_value(&self->children[index], &item));
    }
    self->length++;
    return TW_OK;
}

static tw_status add_column(tw_arrow_export *self, const tw_column *column, uint32_t count) {
    if (self->format[0] == '+') {
        for (uint32_t row = 0; row < count; row++) {
            tw_value value = tw_column_get(column, row);
            TW_TRY(add_value(self, &value));
        }
        return TW_OK;
    }
    TW_TRY(column->marks ? set_nulls(self, column->marks, count) : TW_OK);
    return add_cells(self, column->values, column->marks, count);
}

tw_status tw_arrow_export_add(tw_arrow_export *batch, const tw_column *columns, uint32_t row_count) {
    for (uint32_t index = 0; index < batch->child_count; index++) {
        TW_TRY(add_column(&batch->children[index], &columns[index], row_count));
    }
    batch->length += row_count;
    return TW_OK;
}

size_t tw_arrow_export_bytes(const tw_arrow_export *batch) {
    size_t total = batch->ends.size + batch->values.size;
    for (uint32_t index = 0; index < batch->child_count; index++) {
        total += tw_arrow_export_bytes(&batch->children[index]);
    }
    return total;
}

static void forget_rows(tw_arrow_export *self) {
    self->validity = (tw_arrow_buffer){0};
    self->ends = (tw_arrow_buffer){.last_size = self->ends.size};
    self->values = (tw_arrow_buffer){.last_size = self->values.size};
    self->last_length = self->length;
    self->length = self->null_count = 0;
}

/* With a little to spare, since rows differ. */
static void expect_times(tw_arrow_export *self, double growth) {
    self->ends.expected_size = (size_t)((double)self->ends.last_size * growth * 1.1);
    self->values.expected_size = (size_t)((double)self->values.last_size * growth * 1.1);
    for (uint32_t index = 0; index < self->child_count; index++) {
        expect_times(&self->children[index], growth);
    }
}

void tw_arrow_export_expect(tw_arrow_export *batch, size_t row_count) {
    expect_times(batch, (double)row_count / (double)TW_MAX(batch->last_length, 1));
}

void tw_arrow_export_clear(tw_arrow_export *batch) {
    free(batch->validity.data);
    free(batch->ends.data);
    free(batch->values.data);
    forget_rows(batch);
    for (uint32_t index = 0; index < batch->child_count; index++) {
        tw_arrow_export_clear(&batch->children[index]);
    }
}

/* Handing over */

typedef struct {
    const void *buffers[3];
    char *owned[3];
    struct ArrowArray children[]; /* Then a pointer to each. */
} holding;

static void release_array(struct ArrowArray *array) {
    holding *held = array->private_data;
    for (int64_t index = 0; index < array->n_children; index++) {
        if (array->children[index]->release) {
            array->children[index]->release(array->children[index]);
        }
    }
    for (size_t index = 0; index < TW_COUNT_OF(held->owned); index++) {
        free(held->owned[index]);
    }
    free(held);
    array->release = NULL;
}

static void pack_bits(uint8_t *bytes, int64_t count) {
    for (int64_t row = 0; row < count; row++) {
        uint8_t bit = (uint8_t)((bytes[row] != 0) << (row % 8));
        bytes[row / 8] = row % 8 ? bytes[row / 8] | bit : bit;
    }
}

tw_status tw_arrow_export_take(tw_arrow_export *batch, struct ArrowArray *out) {
    bool has_values = batch->format[0] != '+' && batch->kind != TW_NONE;
    bool has_ends = strcmp(batch->format, "+l") == 0 || (has_values && tw_width_of(batch->kind) > sizeof(int64_t));
    /* Even an empty array has its buffers. */
    TW_TRY(batch->validity.data ? extend_validity(batch, batch->length) : TW_OK);
    TW_TRY(has_ends ? extend_ends(batch, 0, &(int32_t *){NULL}) : TW_OK);
    TW_TRY(has_values ? extend(&batch->values, 0, &(char *){NULL}) : TW_OK);
    uint32_t count = batch->child_count;
    holding *held = calloc(1, sizeof *held + (count * (sizeof(struct ArrowArray) + sizeof(void *))));
    TW_TRY_ALLOC(held);
    if (batch->kind == TW_BOOL) {
        pack_bits((uint8_t *)batch->values.data, batch->length);
    }
    *held = (holding){{batch->validity.data, has_ends ? batch->ends.data : batch->values.data, batch->values.data},
                      {batch->validity.data, batch->ends.data, batch->values.data}};
    *out = (struct ArrowArray){.length = batch->length,
                               .null_count = batch->kind == TW_NONE ? batch->length : batch->null_count,
                               .n_buffers = batch->kind == TW_NONE ? 0 : 1 + has_ends + has_values,
                               .buffers = held->buffers,
                               .children = (struct ArrowArray **)(held->children + count),
                               .release = release_array,
                               .private_data = held};
    forget_rows(batch);
    for (uint32_t index = 0; index < count; index++) {
        out->children[out->n_children++] = &held->children[index];
        if (tw_arrow_export_take(&batch->children[index], &held->children[index]) != TW_OK) {
            release_array(out);
            return TW_OUT_OF_MEMORY;
        }
    }
    return TW_OK;
}
