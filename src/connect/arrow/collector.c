/* Gathers a table's final rows. Where nothing is retracted, each worker writes its rows straight into batches of its
 * own, which is their only copy. Otherwise the changes are added up first. */
#include <stdlib.h>

#include "column/arrow_export.h"
#include "connect/arrow/arrow.h"
#include "state/totals.h"

/* Batches double in size, so that most rows are written to buffers that need not grow. */
enum { FIRST_BATCH_ROWS = 1 << 15, MAX_BATCH_ROWS = 1 << 20, MAX_BATCH_BYTES = 128 << 20 };

typedef struct {
    tw_arrow_export batch;
    int64_t row_limit;
    tw_buffer done; /* Of struct ArrowArray. */
} lane;

typedef struct {
    tw_sink sink;
    const tw_field *fields;
    uint32_t field_count;
    const bool *is_append_only;
    tw_arrow_table *result;
    tw_arena *arena;
    tw_workers *workers;
    lane **lanes; /* By worker. */
    uint32_t lane_count;
    tw_totals totals;
} collector;

static tw_status end_batch(lane *self) {
    struct ArrowArray batch;
    TW_TRY(tw_buffer_reserve(&self->done, sizeof batch));
    TW_TRY(tw_arrow_export_take(&self->batch, &batch));
    return tw_buffer_append(&self->done, &batch, sizeof batch);
}

static tw_status refuse_errors(const collector *self, const tw_chunk *chunk, tw_error *err) {
    for (uint32_t field = 0; field < self->field_count; field++) {
        const uint8_t *marks = chunk->columns[field + 1].marks;
        if (marks && memchr(marks, TW_MARK_ERROR, chunk->row_count)) {
            return tw_fail(err, TW_BAD_VALUE,
                           "column `%s` holds an Error, which Arrow cannot. Use pw.fill_error or remove_errors()",
                           self->fields[field].name);
        }
    }
    return TW_OK;
}

static tw_status add_rows(const collector *self, const tw_chunk *chunk, tw_worker *worker) {
    lane *own = self->lanes[worker->index];
    bool is_full = own->batch.length + chunk->row_count > own->row_limit;
    if (is_full || tw_arrow_export_bytes(&own->batch) >= MAX_BATCH_BYTES) {
        size_t row_bytes = 1 + (tw_arrow_export_bytes(&own->batch) / (size_t)own->batch.length);
        own->row_limit = TW_MIN(2 * own->row_limit, MAX_BATCH_ROWS);
        TW_TRY(end_batch(own));
        tw_arrow_export_expect(&own->batch, TW_MIN((size_t)own->row_limit, MAX_BATCH_BYTES / row_bytes));
    }
    tw_status status = tw_arrow_export_add(&own->batch, chunk->columns + 1, chunk->row_count);
    return status == TW_OVER_LIMIT
               ? tw_fail(&worker->error, status, "a column has over 2 GiB in %u rows", chunk->row_count)
               : status;
}

static tw_status add_copies(const collector *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                            tw_worker *worker) {
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, chunk->column_count);
    TW_TRY_ALLOC(columns);
    for (uint32_t column = 1; column < chunk->column_count; column++) {
        TW_TRY(tw_column_gather(&chunk->columns[column], rows, count, &worker->scratch, &columns[column]));
    }
    TW_TRY(add_rows(self, &(tw_chunk){count, chunk->column_count, columns, NULL}, worker));
    tw_arena_rewind(&worker->scratch, mark);
    return tw_check_cancelled(worker);
}

static tw_status add_final_rows(void *context, const tw_chunk *chunk, tw_worker *worker) {
    const collector *self = context;
    TW_TRY(refuse_errors(self, chunk, &worker->error));
    if (!chunk->weights) {
        return add_rows(self, chunk, worker);
    }
    tw_row rows[TW_CHUNK_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        if (chunk->weights[row] < 0) {
            return tw_fail(&worker->error, TW_BAD_KEY, "a row is retracted, but was never added");
        }
        for (int64_t copies = chunk->weights[row]; copies > 0; copies--) {
            TW_TRY(count == TW_CHUNK_ROWS ? add_copies(self, chunk, rows, count, worker) : TW_OK);
            count %= TW_CHUNK_ROWS;
            rows[count++] = (tw_row)row;
        }
    }
    return add_copies(self, chunk, rows, count, worker);
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    (void)time;
    collector *self = (collector *)sink;
    return *self->is_append_only ? add_final_rows(self, chunk, worker)
                                 : tw_totals_add(&self->totals, chunk, TW_AS_GIVEN, worker);
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)sink, (void)time, (void)err;
    return TW_OK;
}

static tw_status hand_over(const collector *self, tw_arrow_table *out) {
    size_t bytes = 0;
    for (uint32_t index = 0; index < self->lane_count; index++) {
        lane *each = self->lanes[index];
        TW_TRY(each->batch.length ? end_batch(each) : TW_OK);
        bytes += each->done.size;
    }
    out->batches = malloc(bytes + 1);
    TW_TRY_ALLOC(out->batches);
    for (uint32_t index = 0; index < self->lane_count; index++) {
        tw_buffer *done = &self->lanes[index]->done;
        for (size_t at = 0; at < done->size; at += sizeof *out->batches) {
            out->batches[out->batch_count++] = *(const struct ArrowArray *)(done->data + at);
        }
        done->size = 0;
    }
    return tw_arrow_export_schema(&self->lanes[0]->batch, &out->schema);
}

static tw_status end(tw_sink *sink, tw_error *err) {
    collector *self = (collector *)sink;
    tw_worker *lead = tw_workers_lead(self->workers);
    tw_status status = tw_totals_drain(&self->totals, (tw_receiver){add_final_rows, self}, lead);
    if (status != TW_OK && err != &lead->error) {
        *err = lead->error;
    }
    return status == TW_OK ? hand_over(self, self->result) : status;
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    collector *self = (collector *)sink;
    if (sink->history) {
        return tw_fail(err, TW_BAD_VALUE, "a run that resumes gives only changes, so it cannot collect a table");
    }
    self->workers = workers;
    self->lanes = TW_ARRAY(self->arena, lane *, tw_workers_count(workers));
    tw_cell *cells = TW_ARRAY(self->arena, tw_cell, self->field_count);
    TW_TRY_ALLOC(self->lanes && cells);
    for (uint32_t field = 0; field < self->field_count; field++) {
        cells[field] = (tw_cell){.column = field + 1, .kind = self->fields[field].type.kind, .can_be_marked = true};
    }
    tw_totals_init(&self->totals, tw_layout_make(cells, self->field_count, false), self->field_count + 1, memory);
    while (self->lane_count < tw_workers_count(workers)) {
        lane *fresh = TW_ARRAY(self->arena, lane, 1);
        TW_TRY_ALLOC(fresh);
        *fresh = (lane){.row_limit = FIRST_BATCH_ROWS, .done = tw_buffer_make(memory)};
        TW_TRY(tw_arrow_export_init(self->fields, self->field_count, TW_ARROW_NATIVE, self->arena, &fresh->batch, err));
        self->lanes[self->lane_count++] = fresh;
    }
    return TW_OK;
}

static void close_sink(tw_sink *sink) {
    collector *self = (collector *)sink;
    for (uint32_t index = 0; index < self->lane_count; index++) {
        lane *each = self->lanes[index];
        for (size_t at = 0; at < each->done.size; at += sizeof(struct ArrowArray)) {
            struct ArrowArray *batch = (struct ArrowArray *)(each->done.data + at);
            batch->release(batch);
        }
        tw_buffer_free(&each->done);
        tw_arrow_export_clear(&each->batch);
    }
    tw_totals_free(&self->totals);
}

tw_status tw_arrow_collector_create(const tw_field *fields, uint32_t field_count, tw_arrow_table *result,
                                    tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {
        .open = open_sink, .write = write_chunk, .publish = publish, .end = end, .close = close_sink};
    tw_arrow_export checked;
    TW_TRY(tw_arrow_export_init(fields, field_count, TW_ARROW_NATIVE, arena, &checked, err));
    collector *self = TW_ARRAY(arena, collector, 1);
    TW_TRY_ALLOC(self);
    *self = (collector){.sink = {.class = &class, .writes_ahead = true, .wants_errors = true},
                        .fields = fields,
                        .field_count = field_count,
                        .result = result,
                        .arena = arena};
    *out = &self->sink;
    return TW_OK;
}

void tw_arrow_collector_trust(tw_sink *sink, const bool *is_append_only) {
    ((collector *)sink)->is_append_only = is_append_only;
}

void tw_arrow_table_release(tw_arrow_table *table) {
    for (size_t index = 0; index < table->batch_count; index++) {
        if (table->batches[index].release) {
            table->batches[index].release(&table->batches[index]);
        }
    }
    if (table->schema.release) {
        table->schema.release(&table->schema);
    }
    free(table->batches);
    *table = (tw_arrow_table){0};
}
