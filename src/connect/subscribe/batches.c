#include "connect/subscribe/batches.h"

#include <stdlib.h>

enum { BATCH_ROWS = 1 << 16, BATCH_BYTES = 16 << 20, EXTRA_COLUMNS = 3 };

tw_status tw_batcher_create(const tw_arrow_receiver *receiver, void *context, const tw_field *fields,
                            uint32_t field_count, tw_arena *arena, tw_batcher **out, tw_error *err) {
    const tw_field extras[EXTRA_COLUMNS] = {{receiver->id_name, tw_type_of(TW_POINTER)},
                                            {receiver->time_name, tw_type_of(TW_INT)},
                                            {receiver->diff_name, tw_type_of(TW_INT)}};
    tw_batcher *self = TW_ZEROS(arena, tw_batcher, 1);
    tw_field *all = TW_ARRAY(arena, tw_field, field_count + EXTRA_COLUMNS);
    TW_TRY_ALLOC(self && all);
    memcpy(all, fields, field_count * sizeof *all);
    for (const tw_field *extra = extras; extra < extras + EXTRA_COLUMNS; extra++) {
        if (!extra->name) {
            continue;
        }
        for (uint32_t index = 0; index < field_count; index++) {
            if (strcmp(all[index].name, extra->name) == 0) {
                return tw_fail(err, TW_BAD_VALUE, "this output adds a column `%s`, so rename the table's", extra->name);
            }
        }
        all[field_count] = (tw_field){tw_arena_copy_text(arena, extra->name), extra->type};
        TW_TRY_ALLOC(all[field_count++].name);
    }
    *self = (tw_batcher){.to = *receiver, .context = context};
    *out = self;
    return tw_arrow_export_init(all, field_count, receiver->style, arena, &self->batch, err);
}

tw_status tw_batcher_flush(tw_batcher *batcher, uint64_t time) {
    if (batcher->batch.length == 0) {
        return TW_OK;
    }
    struct ArrowSchema schema;
    struct ArrowArray array;
    TW_TRY(tw_arrow_export_schema(&batcher->batch, &schema));
    if (tw_arrow_export_take(&batcher->batch, &array) != TW_OK) {
        schema.release(&schema);
        return TW_OUT_OF_MEMORY;
    }
    return batcher->to.on_batch(batcher->context, &schema, &array, time);
}

/* Adds one copy of each listed row, or with no list, of the first `count`. */
static tw_status add_rows(tw_batcher *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count, uint64_t time,
                          tw_worker *worker) {
    tw_arena *scratch = &worker->scratch;
    tw_arena_mark mark = tw_arena_here(scratch);
    tw_column *columns = TW_ARRAY(scratch, tw_column, chunk->column_count + EXTRA_COLUMNS);
    int64_t *times = TW_ARRAY(scratch, int64_t, count);
    int64_t *diffs = TW_ARRAY(scratch, int64_t, count);
    TW_TRY_ALLOC(columns && times && diffs);
    uint32_t taken = 0;
    for (; taken < chunk->column_count - !self->to.id_name; taken++) {
        columns[taken] = chunk->columns[(taken + 1) % chunk->column_count];
        TW_TRY(rows ? tw_column_gather(&columns[taken], rows, count, scratch, &columns[taken]) : TW_OK);
    }
    for (uint32_t row = 0; row < count; row++) {
        times[row] = (int64_t)TW_MIN(time, INT64_MAX); /* A run's final commit is later than that. */
        diffs[row] = tw_weight_at(chunk, rows ? rows[row] : row) < 0 ? -1 : 1;
    }
    columns[taken] = (tw_column){TW_INT, times, NULL};
    columns[taken + (self->to.time_name != NULL)] = (tw_column){TW_INT, diffs, NULL};
    tw_status status = tw_arrow_export_add(&self->batch, columns, count);
    TW_TRY(status == TW_OVER_LIMIT ? tw_fail(&worker->error, status, "a column has over 2 GiB in %u rows", count)
                                   : status);
    tw_arena_rewind(scratch, mark);
    bool is_full = self->batch.length >= BATCH_ROWS || tw_arrow_export_bytes(&self->batch) >= BATCH_BYTES;
    return is_full ? tw_batcher_flush(self, time) : TW_OK;
}

tw_status tw_batcher_add(tw_batcher *batcher, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    bool has_copies = false;
    for (uint32_t row = 0; chunk->weights && row < chunk->row_count; row++) {
        has_copies |= llabs(chunk->weights[row]) > 1;
    }
    if (!has_copies) {
        return add_rows(batcher, chunk, NULL, chunk->row_count, time, worker);
    }
    tw_row rows[TW_CHUNK_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        for (int64_t copies = llabs(tw_weight_at(chunk, row)); copies > 0; copies--) {
            if (count == TW_CHUNK_ROWS) {
                TW_TRY(add_rows(batcher, chunk, rows, count, time, worker));
                TW_TRY(tw_check_cancelled(worker));
                count = 0;
            }
            rows[count++] = (tw_row)row;
        }
    }
    return add_rows(batcher, chunk, rows, count, time, worker);
}
