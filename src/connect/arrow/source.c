/* Reads batches where they lie, and only the columns that are observed. */
#include "column/arrow_import.h"
#include "connect/arrow/arrow.h"
#include "state/saved_chunk.h"
#include "value/id.h"

enum { CHUNKS_PER_TASK = 16 };

typedef struct {
    tw_source source;
    tw_arrow_data data;
    const tw_field *fields;
    uint32_t field_count;
    uint64_t *starts; /* The rows before each batch, and then all of them. */
    tw_arena *arena;

    /* Of the run: */
    const bool *is_observed;
    tw_workers *workers;
    tw_receiver out;
    uint64_t task_rows;
} arrow_source;

static uint64_t row_count(const arrow_source *self) { return self->starts[self->data.batch_count]; }

static tw_status begin_batch(const arrow_source *self, size_t batch, tw_arena *arena, tw_arrow_import *out,
                             tw_error *err) {
    tw_arrow_changes *changes = TW_ARRAY(arena, tw_arrow_changes, 1);
    TW_TRY_ALLOC(changes);
    *changes = (tw_arrow_changes){self->data.schema, &self->data.batches[batch], .first_row = self->starts[batch]};
    return tw_arrow_import_begin(changes, self->fields, self->field_count, arena, out, err);
}

static size_t batch_of(const arrow_source *self, uint64_t row) {
    size_t low = 0;
    for (size_t high = self->data.batch_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(self->starts[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

static tw_status add_ids(tw_chunk *chunk, uint64_t position, tw_arena *arena) {
    tw_id *ids = TW_ARRAY(arena, tw_id, chunk->row_count);
    TW_TRY_ALLOC(ids);
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        char key[1 + sizeof position];
        tw_id_encode(key, &(tw_value){.kind = TW_INT, .as_int = (int64_t)(position + row)});
        ids[row] = tw_id_hash(key, sizeof key);
    }
    ((tw_column *)chunk->columns)[TW_ID] = (tw_column){TW_POINTER, ids, NULL};
    return TW_OK;
}

/* Emits rows from `*at` on, until `end` or the end of their batch. */
static tw_status emit_from_batch(arrow_source *self, uint64_t *at, uint64_t end, tw_worker *worker) {
    tw_arena *scratch = &worker->scratch;
    size_t batch = batch_of(self, *at);
    tw_arrow_import import;
    TW_TRY(begin_batch(self, batch, scratch, &import, &worker->error));
    import.is_wanted = self->is_observed + 1;
    import.workers = self->workers;
    import.origin = self->source.origin;
    import.first = (tw_position){TW_AT_ROW, .number = self->starts[batch] + 1, .source = self->source.label};
    tw_arena_mark mark = tw_arena_here(scratch);
    for (end = TW_MIN(end, self->starts[batch + 1]); *at < end; tw_arena_rewind(scratch, mark)) {
        uint32_t count = (uint32_t)TW_MIN(end - *at, tw_workers_chunk_rows(worker->all));
        tw_chunk chunk;
        TW_TRY(tw_arrow_import_rows(&import, *at - self->starts[batch], count, scratch, &chunk, &worker->error));
        TW_TRY(self->is_observed[TW_ID] ? add_ids(&chunk, *at, scratch) : TW_OK);
        tw_position first = {TW_AT_ROW, .number = *at + 1, .source = self->source.label};
        TW_TRY(self->source.wants_positions ? tw_add_row_numbers(&chunk, first, scratch) : TW_OK);
        TW_TRY(self->out.receive(self->out.context, &chunk, worker));
        tw_count_work(worker, TW_COUNT_WORK_DONE, count);
        *at += count;
    }
    return TW_OK;
}

static tw_status emit_part(void *context, size_t index, tw_worker *worker) {
    arrow_source *self = context;
    uint64_t end = TW_MIN((index + 1) * self->task_rows, row_count(self));
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    for (uint64_t at = index * self->task_rows; at < end; tw_arena_rewind(&worker->scratch, mark)) {
        TW_TRY(emit_from_batch(self, &at, end, worker));
    }
    return TW_OK;
}

static tw_status read_batches(tw_source *source, tw_receiver out, tw_worker *lead) {
    arrow_source *self = (arrow_source *)source;
    self->out = out;
    tw_count_work(lead, TW_COUNT_WORK_PLANNED, row_count(self));
    self->task_rows = (uint64_t)CHUNKS_PER_TASK * tw_workers_chunk_rows(lead->all);
    return tw_run_tasks(lead, (row_count(self) + self->task_rows - 1) / self->task_rows,
                        source->keeps_order ? 0 : row_count(self), emit_part, self);
}

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    *facts = (tw_source_facts){.is_finite = true,
                               .is_append_only = true,
                               .has_unique_ids = true,
                               .is_timeless = true,
                               .row_guess = row_count((arrow_source *)source)};
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    (void)err;
    arrow_source *self = (arrow_source *)source;
    self->is_observed = is_observed;
    self->workers = host->workers;
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    const arrow_source *self = (arrow_source *)source;
    offer->has_unit = offer->is_explicit = !self->out.receive && row_count(self) > 0;
    offer->is_scripted = offer->has_ended = true;
    offer->time = 0;
    return TW_OK;
}

static void close_source(tw_source *source) { (void)source; }

/* A hash for each chunk stands for its rows, so that signing takes little memory. */
static tw_status sign(tw_source *source, tw_buffer *out) {
    const arrow_source *self = (arrow_source *)source;
    tw_arena_mark start = tw_arena_here(self->arena);
    for (size_t batch = 0; batch < self->data.batch_count; batch++, tw_arena_rewind(self->arena, start)) {
        tw_arrow_import import;
        tw_error unseen;
        TW_TRY(begin_batch(self, batch, self->arena, &import, &unseen));
        import.passes_over_faults = true;
        tw_arena_mark mark = tw_arena_here(self->arena);
        uint64_t count = (uint64_t)self->data.batches[batch].length;
        for (uint64_t first = 0; first < count; first += TW_CHUNK_ROWS, tw_arena_rewind(self->arena, mark)) {
            tw_chunk chunk;
            size_t size = out->size;
            TW_TRY(tw_arrow_import_rows(&import, first, (uint32_t)TW_MIN(count - first, TW_CHUNK_ROWS), self->arena,
                                        &chunk, &unseen));
            TW_TRY(tw_chunk_save(&chunk, out));
            tw_id hash = tw_id_hash(out->data + size, out->size - size);
            out->size = size;
            TW_TRY(tw_buffer_append(out, &hash, sizeof hash));
        }
    }
    return TW_OK;
}

static tw_status check_batches(arrow_source *self, tw_error *err) {
    tw_arena_mark mark = tw_arena_here(self->arena);
    for (size_t batch = 0; batch < self->data.batch_count; batch++, tw_arena_rewind(self->arena, mark)) {
        tw_arrow_import import;
        TW_TRY(begin_batch(self, batch, self->arena, &import, err));
        TW_TRY(tw_arrow_import_check_nulls(&import, err));
        self->starts[batch + 1] = self->starts[batch] + (uint64_t)self->data.batches[batch].length;
    }
    return TW_OK;
}

tw_status tw_arrow_source_create(const tw_arrow_data *data, const tw_field *fields, uint32_t field_count,
                                 tw_arena *arena, tw_source **out, tw_error *err) {
    static const tw_source_keeping keeping = {.sign = sign};
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_batches,
                                          .close = close_source,
                                          .keeping = &keeping};
    arrow_source *self = TW_ARRAY(arena, arrow_source, 1);
    uint64_t *starts = TW_ZEROS(arena, uint64_t, data->batch_count + 1);
    TW_TRY_ALLOC(self && starts);
    *self = (arrow_source){{.class = &class, .descriptor = -1}, *data, fields, field_count, starts, .arena = arena};
    *out = &self->source;
    return check_batches(self, err);
}
