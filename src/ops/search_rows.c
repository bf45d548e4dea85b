#include "index/vector.h"
#include "ops/search.h"
#include "value/json.h"

/* Where few of many slots are in use, all is derived anew, which gives memory back. */
enum { SLOTS_WORTH_RENUMBERING = 4096, SLOTS_PER_LIVE_ROW = 4 };

/* Chunks that are packed have these after the data's own columns. */
enum { SLOT_COLUMN, VECTOR_COLUMN, ADDED_COLUMNS };

static const tw_planned_search *plan_of(const tw_searched_rows *self) { return self->op->node->search; }

static bool has_vectors(const tw_searched_rows *self) { return tw_measures_vectors(plan_of(self)->measure); }

static tw_bytes bytes_in(const char *record, const tw_cell *cell) {
    return tw_view_bytes((const tw_view *)(record + cell->offset));
}

const char *tw_searched_record(const tw_searched_rows *self, uint32_t slot) {
    const tw_entry *entry = tw_key_table_find_record(&self->by_id.keys, self->slots.ids.data + (slot * sizeof(tw_id)));
    return tw_group_shown(&self->by_id, entry);
}

static tw_bytes item_of(const void *context, uint32_t slot) {
    const tw_searched_rows *self = context;
    return bytes_in(tw_searched_record(self, slot), self->item);
}

static uint32_t slot_of(const void *context, tw_id id) {
    const tw_searched_rows *self = context;
    const tw_entry *entry = tw_key_table_find_record(&self->by_id.keys, (const char *)&id);
    return entry ? (uint32_t)tw_load_word(tw_group_shown(&self->by_id, entry) + self->slot->offset) : TW_NO_SLOT;
}

/* Setting up */

static tw_status lay_out(tw_searched_rows *self) {
    const tw_op *op = self->op;
    const tw_node *data = op->node->inputs[TW_SEARCHED];
    const tw_planned_search *planned = plan_of(self);
    const bool *is_listed = op->node->is_observed + op->node->inputs[TW_SOUGHT]->column_count;
    tw_cell *cells = TW_ARRAY(op->circuit->arena, tw_cell, data->column_count + ADDED_COLUMNS);
    tw_cell *listed = TW_ARRAY(op->circuit->arena, tw_cell, data->column_count);
    TW_TRY_ALLOC(cells && listed);
    uint32_t count = 0;
    for (uint32_t column = 0; column < data->column_count; column++) {
        self->item = !has_vectors(self) && column == planned->item ? &cells[count] : self->item;
        self->metadata = planned->sieve.sift && column == planned->metadata ? &cells[count] : self->metadata;
        if (is_listed[column] || self->item == &cells[count] || self->metadata == &cells[count]) {
            cells[count++] = tw_op_cell(op, column, data->columns[column].type);
        }
    }
    self->slot = &cells[count];
    cells[count++] = (tw_cell){.column = data->column_count + SLOT_COLUMN, .kind = TW_INT};
    if (has_vectors(self)) {
        self->item = &cells[count];
        cells[count++] = (tw_cell){.column = data->column_count + VECTOR_COLUMN, .kind = TW_BYTES};
    }
    tw_layout shown = tw_layout_make(cells, count, false);
    self->listed.cells = listed;
    for (const tw_cell *cell = cells; cell < self->slot; cell++) {
        listed[self->listed.cell_count] = *cell;
        self->listed.cell_count += is_listed[cell->column];
    }
    tw_cell *id = TW_COPY(op->circuit->arena, tw_cell, &((tw_cell){.column = TW_ID, .kind = TW_POINTER}), 1);
    TW_TRY_ALLOC(id);
    return tw_group_table_init(&self->by_id, tw_layout_make(id, 1, false), NULL, 0, shown, 0, op->circuit->arena);
}

tw_status tw_searched_rows_init(tw_searched_rows *self, tw_op *op) {
    tw_arena *arena = op->circuit->arena;
    const tw_planned_search *planned = op->node->search;
    self->op = op;
    tw_mutex_init(&self->mutex);
    self->removed = self->changes = self->free_slots = tw_buffer_make(arena->memory);
    self->slots =
        (tw_slots){tw_buffer_make(arena->memory), tw_buffer_make(arena->memory), 0, 0, item_of, slot_of, self};
    tw_labels_init(&self->labels, planned->sieve, arena->memory);
    TW_TRY(lay_out(self));
    if (has_vectors(self)) {
        self->finder = tw_vector_finder(&self->slots, planned->measure, planned->dimensions, arena);
    } else {
        self->finder = planned->measure == TW_MEASURE_BM25 ? tw_text_finder(&self->slots, op->circuit->post, arena)
                                                           : tw_listed_finder(&self->slots, arena);
    }
    self->is_guided = planned->guide.propose && !planned->revises && !op->node->plan->is_persistent;
    if (self->finder && self->is_guided) {
        self->finder = tw_guided_finder(self->finder, &planned->guide, planned->dimensions, arena);
    }
    TW_TRY_ALLOC(self->finder);
    return tw_op_keeps(op, &self->by_id.keys);
}

static void free_derived(tw_searched_rows *self) {
    if (self->finder) {
        self->finder->class->clear(self->finder);
    }
    tw_labels_free(&self->labels);
    tw_buffer_free(&self->free_slots);
    tw_buffer_free(&self->slots.ids);
    tw_buffer_free(&self->slots.labels);
    self->slots.count = self->slots.live_count = 0;
    self->is_derived = false;
}

void tw_searched_rows_free(tw_searched_rows *self) {
    if (self->op) {
        free_derived(self);
        tw_buffer_free(&self->removed);
        tw_buffer_free(&self->changes);
        tw_group_table_free(&self->by_id);
        tw_mutex_destroy(&self->mutex);
    }
}

/* Changes */

/* Lists the rows that can be found, and sets the added columns of `columns`. */
static tw_status prepare(const tw_searched_rows *self, const tw_chunk *chunk, tw_column *columns, tw_row *rows,
                         uint32_t *count, tw_worker *worker) {
    const tw_column *items = &chunk->columns[plan_of(self)->item];
    tw_view *vectors = TW_ZEROS(&worker->scratch, tw_view, chunk->row_count);
    TW_TRY_ALLOC(vectors);
    columns[chunk->column_count + SLOT_COLUMN] = (tw_column){TW_INT, vectors, NULL}; /* Any words will do. */
    columns[chunk->column_count + VECTOR_COLUMN] = (tw_column){TW_BYTES, vectors, NULL};
    *count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_value item = tw_value_at(items, row);
        tw_bytes packed = {0};
        tw_error cause;
        tw_status status =
            item.kind != TW_NONE && has_vectors(self)
                ? tw_pack_vector(&item, plan_of(self)->dimensions, false, &worker->scratch, &packed, &cause)
                : TW_OK;
        TW_TRY(status == TW_BAD_VALUE ? tw_op_report(self->op, chunk, row, worker, status,
                                                     "a row cannot be indexed, since its vector %s", cause.message)
                                      : status);
        vectors[row] = tw_view_of(packed.data, packed.size);
        rows[*count] = (tw_row)row;
        *count += status == TW_OK && item.kind != TW_NONE;
    }
    return TW_OK;
}

typedef struct {
    tw_searched_rows *self;
    const tw_chunk *chunk;
    const char *records;
    tw_entry **entries;
} changing;

static tw_status note_removal(tw_searched_rows *self, const tw_entry *entry) {
    tw_mutex_lock(&self->mutex);
    tw_status status = tw_buffer_append(&self->removed, tw_group_shown(&self->by_id, entry), self->by_id.shown.width);
    tw_mutex_unlock(&self->mutex);
    return status;
}

static tw_status change_rows(void *context, const tw_keys *keys, tw_worker *worker) {
    const changing *job = context;
    tw_group_table *table = &job->self->by_id;
    TW_TRY(tw_key_table_add(&table->keys, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_entry *entry = job->entries[at];
        int64_t weight = tw_weight_at(job->chunk, keys->rows[at]);
        bool is_there = entry->flags & TW_GROUP_IS_SHOWN;
        if (weight > !is_there) {
            return tw_fail(&worker->error, TW_BAD_KEY, "two rows of the table that is searched have the same id");
        }
        TW_TRY(is_there ? note_removal(job->self, entry) : TW_OK);
        TW_TRY(tw_key_table_touch(&table->keys, entry));
        TW_TRY(tw_group_show(table, entry,
                             weight > 0 ? job->records + ((size_t)keys->rows[at] * table->shown.width) : NULL));
    }
    return TW_OK;
}

tw_status tw_searched_rows_apply(tw_searched_rows *self, const tw_chunk *chunk, tw_worker *worker) {
    tw_arena *scratch = &worker->scratch;
    atomic_store_explicit(&self->has_changed, true, memory_order_relaxed);
    changing job = {self, chunk, NULL, TW_ARRAY(scratch, tw_entry *, chunk->row_count)};
    tw_column *columns = TW_ARRAY(scratch, tw_column, chunk->column_count + ADDED_COLUMNS);
    tw_row *rows = TW_ARRAY(scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(job.entries && columns && rows);
    memcpy(columns, chunk->columns, chunk->column_count * sizeof *columns);
    tw_keys ids;
    TW_TRY(tw_keys_of(&self->by_id.keys.key, chunk, scratch, &ids));
    TW_TRY(prepare(self, chunk, columns, rows, &ids.count, worker));
    ids.rows = rows;
    tw_chunk whole = {chunk->row_count, chunk->column_count + ADDED_COLUMNS, columns, NULL};
    TW_TRY(tw_pack(&self->by_id.shown, &whole, scratch, &job.records));
    tw_status status = tw_key_table_exclusively(&self->by_id.keys, &ids, change_rows, &job, worker);
    if (status == TW_BAD_KEY) {
        tw_error_set_origin(&worker->error, self->op->node->origin);
    }
    return status;
}

/* The index */

static tw_status note_change(tw_searched_rows *self, tw_bytes item) {
    return plan_of(self)->revises ? tw_buffer_append(&self->changes, &item, sizeof item) : TW_OK;
}

static tw_status unindex_row(tw_searched_rows *self, const char *record, tw_worker *lead) {
    uint32_t slot = (uint32_t)tw_load_word(record + self->slot->offset);
    uint32_t *label = (uint32_t *)self->slots.labels.data + slot;
    TW_TRY(self->metadata ? tw_labels_release(&self->labels, *label) : TW_OK);
    *label = TW_NO_LABEL;
    self->slots.live_count--;
    TW_TRY(tw_buffer_append(&self->free_slots, &slot, sizeof slot));
    return self->finder->class->remove(self->finder, slot, bytes_in(record, self->item), lead);
}

static tw_status take_slot(tw_searched_rows *self, uint32_t *slot) {
    self->slots.live_count++;
    if (self->free_slots.size) {
        self->free_slots.size -= sizeof *slot;
        memcpy(slot, self->free_slots.data + self->free_slots.size, sizeof *slot);
        return TW_OK;
    }
    TW_TRY(self->slots.count < TW_NO_SLOT ? tw_buffer_append(&self->slots.ids, &(tw_id){0}, sizeof(tw_id))
                                          : TW_OVER_LIMIT);
    *slot = self->slots.count++;
    return tw_buffer_append(&self->slots.labels, slot, sizeof *slot);
}

static tw_status index_row(tw_searched_rows *self, const tw_entry *entry, tw_worker *lead) {
    char *record = (char *)tw_group_shown(&self->by_id, entry);
    uint32_t slot = 0;
    TW_TRY(take_slot(self, &slot));
    tw_store_word(record + self->slot->offset, slot);
    memcpy(self->slots.ids.data + (slot * sizeof(tw_id)), tw_entry_key(entry), sizeof(tw_id));
    uint32_t *label = (uint32_t *)self->slots.labels.data + slot;
    *label = TW_NO_LABEL + 1;
    if (self->metadata) {
        tw_bytes json = bytes_in(record, self->metadata);
        TW_TRY(tw_labels_take(&self->labels, json.size ? json : TW_JSON_NULL.as_bytes, label));
    }
    return self->finder->class->add(self->finder, slot, bytes_in(record, self->item), lead);
}

static tw_status settle(const tw_searched_rows *self, tw_worker *lead) {
    return self->finder->class->settle ? self->finder->class->settle(self->finder, lead) : TW_OK;
}

static tw_status take_removals(tw_searched_rows *self, tw_worker *lead) {
    size_t width = self->by_id.shown.width;
    size_t left_count = self->is_derived ? self->slots.live_count - (self->removed.size / width) : 0;
    if (!self->is_guided && self->slots.count >= SLOTS_WORTH_RENUMBERING &&
        left_count < self->slots.count / SLOTS_PER_LIVE_ROW) {
        free_derived(self);
    }
    for (size_t at = 0; at < self->removed.size; at += width) {
        TW_TRY(tw_check_cancelled(lead));
        TW_TRY(note_change(self, bytes_in(self->removed.data + at, self->item)));
        TW_TRY(self->is_derived ? unindex_row(self, self->removed.data + at, lead) : TW_OK);
    }
    return settle(self, lead);
}

tw_status tw_searched_rows_index(tw_searched_rows *self, tw_worker *lead) {
    if (self->is_derived && !self->has_changed) {
        return TW_OK;
    }
    TW_TRY(take_removals(self, lead));
    tw_entry **entries = NULL;
    size_t count = 0;
    TW_TRY(tw_key_table_list(&self->by_id.keys, self->is_derived, &lead->scratch, &entries, &count));
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    for (size_t at = 0; at < count; at++, tw_arena_rewind(&lead->scratch, mark)) {
        tw_entry *entry = entries[at];
        TW_TRY(tw_check_cancelled(lead));
        if (!(entry->flags & TW_GROUP_IS_SHOWN)) {
            tw_key_table_remove(&self->by_id.keys, entry);
            continue;
        }
        TW_TRY(entry->flags & TW_ENTRY_TOUCHED
                   ? note_change(self, bytes_in(tw_group_shown(&self->by_id, entry), self->item))
                   : TW_OK);
        entry->flags = TW_GROUP_IS_SHOWN;
        TW_TRY(index_row(self, entry, lead));
    }
    self->is_derived = true;
    TW_TRY(tw_labels_tidy(&self->labels, lead));
    TW_TRY(settle(self, lead));
    self->op->derived_bytes = self->finder->class->bytes(self->finder) + tw_labels_bytes(&self->labels) +
                              self->slots.ids.capacity + self->slots.labels.capacity;
    return TW_OK;
}

tw_status tw_searched_rows_tidy(tw_searched_rows *self, tw_worker *lead) {
    self->has_changed = false;
    tw_buffer_free(&self->removed);
    tw_buffer_free(&self->changes);
    return tw_key_table_tidy(&self->by_id.keys, lead);
}
