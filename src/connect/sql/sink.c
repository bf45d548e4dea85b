#include "connect/sql/sink.h"

#include "connect/sql/statements.h"

static tw_status describe(const tw_sql_sink *self, const char *system, const char *database, tw_buffer *text) {
    TW_TRY(tw_buffer_print(text, "%s", system));
    TW_TRY(tw_sql_add_name(text, " table ", self->table.options.table_name));
    TW_TRY(tw_buffer_print(text, " of %s", database));
    return tw_sql_is_snapshot(&self->table) ? tw_sql_add_key(text, ", a snapshot by ", &self->table) : TW_OK;
}

tw_status tw_sql_sink_describe(tw_sql_sink *self, const char *system, const char *database) {
    tw_buffer text = tw_buffer_make(self->arena->memory);
    bool is_described = describe(self, system, database, &text) == TW_OK;
    self->sink.destination = is_described ? tw_arena_copy_text(self->arena, text.data) : NULL;
    tw_buffer_free(&text);
    return self->sink.destination ? TW_OK : TW_OUT_OF_MEMORY;
}

static bool needs_table_to_itself(const tw_sql_sink *self) {
    return tw_sql_is_snapshot(&self->table) || self->table.options.init == TW_SQL_REPLACE;
}

tw_status tw_sql_sink_check_sharing(const tw_sql_sink *self, const tw_sql_sink *other, tw_error *err) {
    if (needs_table_to_itself(self) || needs_table_to_itself(other)) {
        return tw_fail(err, TW_BAD_VALUE,
                       "an earlier output writes that table too, and one could delete the other's rows. Give each a "
                       "table of its own, or write one table made with concat_reindex");
    }
    return TW_OK;
}

tw_status tw_sql_sink_start(tw_sql_sink *self, const tw_sql_destination *found, tw_worker *lead) {
    tw_sink_history *history = self->sink.history;
    self->lead = lead;
    self->next_time = found->next_time;
    if (history) {
        history->next_time = TW_MAX(history->next_time, found->next_time);
    }
    self->updates.is_sorted = self->is_sorted;
    self->updates.deletes_to_update = found->deletes_to_update;
    return tw_sql_is_snapshot(&self->table) ? tw_sql_updates_init(&self->updates, &self->table, self->arena) : TW_OK;
}

static tw_status commit(tw_sql_sink *self, tw_error *err) {
    self->row_count = 0;
    return self->driver->commit(self, err);
}

static tw_status write_listed(tw_sql_sink *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                              tw_worker *lead) {
    uint64_t bound = self->table.options.max_transaction_rows;
    bound = bound && !self->sink.history ? bound : UINT64_MAX;
    for (uint32_t done = 0, taken = 0; done < count; done += taken) {
        TW_TRY(tw_check_cancelled(lead));
        taken = (uint32_t)TW_MIN(count - done, bound - self->row_count);
        TW_TRY(self->driver->write(self, chunk, rows + done, taken, lead));
        self->row_count += taken;
        TW_TRY(self->row_count < bound ? TW_OK : commit(self, &lead->error));
    }
    return TW_OK;
}

/* Lists each row as often as its weight says. */
static tw_status write_rows(void *context, const tw_chunk *chunk, tw_worker *lead) {
    tw_row rows[TW_CHUNK_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        int64_t weight = tw_weight_at(chunk, row);
        for (int64_t copies = weight < 0 ? -weight : weight; copies > 0; copies--) {
            rows[count++] = (tw_row)row;
            if (count == TW_CHUNK_ROWS) {
                TW_TRY(write_listed(context, chunk, rows, count, lead));
                count = 0;
            }
        }
    }
    return write_listed(context, chunk, rows, count, lead);
}

static tw_status write_range(tw_sql_sink *self, const tw_chunk *chunk, uint32_t first, uint32_t end, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_chunk part;
    TW_TRY(tw_chunk_slice(chunk, first, end - first, &lead->scratch, &part));
    TW_TRY(tw_sql_is_snapshot(&self->table)
               ? tw_sql_updates_add(&self->updates, &part, (tw_receiver){write_rows, self}, lead)
               : write_rows(self, &part, lead));
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

static tw_status write_each_sign(tw_sql_sink *self, const tw_chunk *chunk, tw_worker *lead) {
    for (uint32_t first = 0, end = 0; first < chunk->row_count; first = end) {
        while (end < chunk->row_count && (tw_weight_at(chunk, end) < 0) == (tw_weight_at(chunk, first) < 0)) {
            end++;
        }
        TW_TRY(write_range(self, chunk, first, end, lead));
    }
    return TW_OK;
}

tw_status tw_sql_sink_write(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *lead) {
    tw_sql_sink *self = (tw_sql_sink *)sink;
    self->time = time;
    return self->driver->blame(self, write_each_sign(self, chunk, lead), &lead->error);
}

tw_status tw_sql_sink_publish(tw_sink *sink, uint64_t time, tw_error *err) {
    tw_sql_sink *self = (tw_sql_sink *)sink;
    tw_status status = tw_sql_updates_drain(&self->updates, (tw_receiver){write_rows, self}, self->lead);
    if (status != TW_OK) {
        *err = self->lead->error;
    } else if (!sink->history) {
        status = commit(self, err);
    }
    self->next_time = time + 1;
    return self->driver->blame(self, status, err);
}

tw_status tw_sql_sink_settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    tw_sql_sink *self = (tw_sql_sink *)sink;
    TW_TRY(self->driver->blame(self, commit(self, err), err));
    return tw_buffer_append(position, &self->next_time, sizeof self->next_time);
}
