#include "connect/readable/readable.h"

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)memory, (void)err;
    tw_readable *self = (tw_readable *)sink;
    if (self->shelf->open_count++ == 0) {
        tw_mutex_init(&self->shelf->mutex);
    }
    self->shelf->lead = tw_workers_lead(workers);
    sink->history = NULL; /* Its rows are state, so it needs every commit that a resumed run makes again. */
    return tw_backlog_init(&self->changes, self->changes.shape, tw_workers_count(workers), self->arena);
}

static void close_sink(tw_sink *sink) {
    tw_readable *self = (tw_readable *)sink;
    tw_backlog_free(&self->changes);
    if (--self->shelf->open_count == 0) {
        tw_mutex_destroy(&self->shelf->mutex);
    }
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    (void)time;
    tw_readable *self = (tw_readable *)sink;
    atomic_store_explicit(&self->has_changes, true, memory_order_relaxed);
    return tw_backlog_add(&self->changes, chunk, worker);
}

static tw_status add_rows(void *rows, const tw_chunk *chunk, tw_worker *worker) {
    return tw_group_table_add(rows, chunk, worker);
}

static tw_status drop_absent(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    tw_readable *self = context;
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags = 0;
        if (*(int64_t *)tw_accumulator_in(&self->count, entries[at]) == 0) {
            tw_key_table_remove(&self->rows.keys, entries[at]);
        }
    }
    return TW_OK;
}

static tw_status take_changes(tw_readable *self, tw_worker *lead) {
    if (!atomic_exchange_explicit(&self->has_changes, false, memory_order_relaxed)) {
        return TW_OK;
    }
    tw_receiver to = {add_rows, &self->rows};
    TW_TRY(tw_backlog_replay(&self->changes, TW_RETRACTIONS, true, to, lead));
    TW_TRY(tw_backlog_replay(&self->changes, TW_INSERTIONS, true, to, lead));
    tw_backlog_clear(&self->changes);
    TW_TRY(tw_key_table_each_touched(&self->rows.keys, drop_absent, self, lead));
    return tw_key_table_tidy(&self->rows.keys, lead);
}

tw_status tw_shelf_update(tw_shelf *shelf, uint64_t time) {
    tw_status status = TW_OK;
    tw_mutex_lock(&shelf->mutex);
    for (tw_readable *table = shelf->first; table && status == TW_OK; table = table->next) {
        status = take_changes(table, shelf->lead);
    }
    shelf->is_torn |= status != TW_OK;
    atomic_store_explicit(&shelf->time, time - (time % 2), memory_order_relaxed);
    tw_mutex_unlock(&shelf->mutex);
    return status;
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)err;
    tw_readable *self = (tw_readable *)sink;
    return atomic_load_explicit(&self->has_changes, memory_order_relaxed) ? tw_shelf_update(self->shelf, time) : TW_OK;
}

tw_status tw_readable_create(tw_shelf *shelf, const tw_field *columns, uint32_t column_count, tw_arena *arena,
                             tw_readable **out) {
    static const tw_sink_class class = {
        .open = open_sink, .write = write_chunk, .publish = publish, .close = close_sink};
    tw_readable *self = TW_ZEROS(arena, tw_readable, 1);
    uint32_t *all = TW_ARRAY(arena, uint32_t, column_count);
    tw_cell *cells = TW_ARRAY(arena, tw_cell, column_count);
    TW_TRY_ALLOC(self && all && cells);
    for (uint32_t column = 0; column < column_count; column++) {
        all[column] = column;
        cells[column] = (tw_cell){.column = column, .kind = columns[column].type.kind, .can_be_marked = column > 0};
    }
    self->sink = (tw_sink){.class = &class, .writes_ahead = true, .wants_errors = true};
    self->shelf = shelf;
    self->arena = arena;
    self->changes.shape = (tw_batch_shape){columns, column_count, {all, column_count}, TW_CHUNK_ROWS};
    self->count.kind = TW_ACCUMULATE_COUNT;
    self->next = shelf->first;
    *out = shelf->first = self;
    return tw_group_table_init(&self->rows, tw_layout_make(cells, column_count, false), &self->count, 1, (tw_layout){0},
                               0, arena);
}
