/* Makes a row for each item of a sequence. Linear: flatten(a + b) = flatten(a) + flatten(b), so weights pass through
 * and no rows are stored. Items leave a chunk at a time, however many one row has. */
#include "ops/op.h"
#include "value/array.h"
#include "value/json.h"
#include "value/tuple.h"
#include "value/utf8.h"

/* The chunk that is being filled. */
typedef struct {
    tw_op *op;
    const tw_chunk *input;
    tw_worker *worker;
    tw_column_list carried;
    const tw_type *item_type; /* NULL if nothing observes the items. */
    uint32_t count, capacity;
    tw_row *origins;
    int64_t *positions;
    tw_writer items;
    tw_arena_mark start;
} flattening;

static tw_status open_items(flattening *self) {
    self->count = 0;
    tw_kind kind = self->item_type ? self->item_type->kind : TW_NONE;
    return tw_writer_open(&self->items, kind, self->capacity, &self->worker->scratch);
}

static tw_status flush(flattening *self) {
    tw_arena *scratch = &self->worker->scratch;
    uint32_t item_column = self->input->column_count;
    tw_chunk chunk;
    tw_column *columns = TW_ARRAY(scratch, tw_column, self->op->node->column_count);
    TW_TRY_ALLOC(columns);
    TW_TRY(tw_chunk_gather(self->input, self->carried, self->origins, self->count, scratch, &chunk));
    memcpy(columns, chunk.columns, item_column * sizeof *columns);
    columns[item_column] = self->item_type ? tw_writer_column(&self->items) : (tw_column){0};
    columns[item_column + 1] = (tw_column){TW_INT, self->positions, NULL};
    TW_TRY(tw_emit(self->op, &(tw_chunk){self->count, item_column + 2, columns, chunk.weights}, self->worker));
    tw_arena_rewind(scratch, self->start);
    return open_items(self);
}

TW_INLINE tw_status add(flattening *self, uint32_t row, uint64_t position, tw_value item) {
    TW_TRY(self->item_type ? tw_writer_set_item(&self->items, self->count, &item, self->item_type) : TW_OK);
    self->origins[self->count] = (tw_row)row;
    self->positions[self->count] = (int64_t)position;
    return ++self->count == self->capacity ? flush(self) : TW_OK;
}

static tw_status add_tuple(flattening *self, uint32_t row, tw_bytes tuple) {
    tw_tuple_cursor cursor = tw_tuple_open(tuple);
    tw_value item;
    for (uint64_t position = 0; tw_tuple_next(&cursor, &item); position++) {
        TW_TRY(add(self, row, position, item));
    }
    return TW_OK;
}

static tw_status add_characters(flattening *self, uint32_t row, tw_bytes text) {
    for (uint64_t position = 0; text.size > 0; position++) {
        size_t size = (uint8_t)text.data[0] < 0x80 ? 1 : TW_MAX(tw_utf8_character_size(text), 1);
        TW_TRY(add(self, row, position, (tw_value){.kind = TW_STR, .as_bytes = {text.data, size}}));
        text = (tw_bytes){text.data + size, text.size - size};
    }
    return TW_OK;
}

static tw_status add_array(flattening *self, uint32_t row, tw_array array) {
    for (uint64_t position = 0; position < tw_array_extent(&array, 0); position++) {
        tw_value item;
        TW_TRY(tw_array_row(&array, position, &self->worker->scratch, &item));
        TW_TRY(add(self, row, position, item));
    }
    return TW_OK;
}

static tw_status add_json(flattening *self, uint32_t row, tw_bytes array) {
    tw_json_cursor cursor = tw_json_members(array);
    tw_value item = {.kind = TW_JSON};
    for (uint64_t position = 0; tw_json_next_part(&cursor, &item.as_bytes); position++) {
        TW_TRY(add(self, row, position, item));
    }
    return TW_OK;
}

static tw_status report(const flattening *self, uint32_t row, tw_kind kind) {
    const tw_node *node = self->op->node;
    const char *column = node->columns[node->flattened].name;
    const char *lack = kind == TW_JSON ? " that is no array" : "";
    tw_error fault;
    tw_fail(&fault, TW_BAD_VALUE, "cannot flatten column `%s` where it holds %s%s", column, tw_kind_name(kind),
            tw_is_array(kind) ? " with no axes" : lack);
    tw_error_set_origin(&fault, node->origin);
    return kind == TW_ERROR ? tw_reject(self->worker, &(tw_rejection){.reason = TW_REASON_SEQUEL}, node->origin,
                                        fault.status, "%s", fault.message)
                            : tw_report_row(&self->op->scene, self->input, row, column, &fault, self->worker);
}

static tw_status add_row(flattening *self, uint32_t row) {
    tw_value value = tw_value_at(&self->input->columns[self->op->node->flattened], row);
    if (value.kind == TW_TUPLE) {
        return add_tuple(self, row, value.as_bytes);
    }
    if (value.kind == TW_STR) {
        return add_characters(self, row, value.as_bytes);
    }
    if (value.kind == TW_JSON && tw_json_is_array(value.as_bytes)) {
        return add_json(self, row, value.as_bytes);
    }
    return tw_is_array(value.kind) && tw_array_open(&value).rank > 0 ? add_array(self, row, tw_array_open(&value))
                                                                     : report(self, row, value.kind);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    uint32_t item_column = chunk->column_count;
    flattening self = {.op = op, .input = chunk, .worker = worker, .carried = op->observed};
    while (self.carried.count > 0 && self.carried.at[self.carried.count - 1] >= item_column) {
        self.carried.count--;
    }
    self.item_type = op->node->is_observed[item_column] ? &op->node->columns[item_column].type : NULL;
    self.capacity = tw_workers_chunk_rows(op->circuit->workers);
    self.origins = TW_ARRAY(&worker->scratch, tw_row, self.capacity);
    self.positions = TW_ARRAY(&worker->scratch, int64_t, self.capacity);
    TW_TRY_ALLOC(self.origins && self.positions);
    self.start = tw_arena_here(&worker->scratch);
    TW_TRY(open_items(&self));
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        TW_TRY(add_row(&self, row));
    }
    return self.count > 0 ? flush(&self) : TW_OK;
}

const tw_op_class *tw_flatten_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_op), .push = push};
    return &class;
}
