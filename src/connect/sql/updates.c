#include "connect/sql/updates.h"

tw_status tw_sql_updates_init(tw_sql_updates *updates, const tw_sql_table *table, tw_arena *arena) {
    uint32_t count = 1 + table->field_count;
    uint32_t key_count = table->options.key_count;
    tw_field *fields = TW_ARRAY(arena, tw_field, count);
    uint32_t *id_and_key = TW_ZEROS(arena, uint32_t, 1 + key_count);
    uint32_t *all_fields = TW_ARRAY(arena, uint32_t, table->field_count);
    TW_TRY_ALLOC(fields && id_and_key && all_fields);
    fields[0] = (tw_field){"id", tw_type_of(TW_POINTER)};
    for (uint32_t column = 1; column < count; column++) {
        fields[column] = table->columns[column - 1];
        all_fields[column - 1] = column;
    }
    memcpy(id_and_key + 1, table->options.key, key_count * sizeof *id_and_key);
    updates->key_shape = (tw_batch_shape){fields, count, {id_and_key, 1 + key_count}, TW_CHUNK_ROWS};
    updates->row_shape = (tw_batch_shape){fields, count, {all_fields, table->field_count}, TW_CHUNK_ROWS};
    updates->retractions = tw_batch_make(&updates->key_shape, arena->memory);
    updates->insertions = tw_batch_make(&updates->row_shape, arena->memory);
    updates->id_cell = (tw_cell){.kind = TW_POINTER};
    tw_key_table_init(&updates->inserted_ids, tw_layout_make(&updates->id_cell, 1, true), 0, NULL, NULL, arena->memory);
    return TW_OK;
}

void tw_sql_updates_free(tw_sql_updates *updates) {
    tw_key_table_free(&updates->inserted_ids);
    tw_batch_free(&updates->retractions);
    tw_batch_free(&updates->insertions);
}

tw_status tw_sql_updates_add(tw_sql_updates *updates, const tw_chunk *chunk, tw_receiver out, tw_worker *lead) {
    bool is_retraction = tw_weight_at(chunk, 0) < 0;
    if (!updates->is_sorted && (updates->deletes_to_update || (!is_retraction && !updates->retractions.row_count))) {
        return out.receive(out.context, chunk, lead);
    }
    if (is_retraction) {
        return tw_batch_append(&updates->retractions, chunk, tw_all_rows(), chunk->row_count);
    }
    tw_entry *entries[TW_CHUNK_ROWS];
    tw_keys ids;
    TW_TRY(tw_keys_of(&updates->inserted_ids.key, chunk, &lead->scratch, &ids));
    TW_TRY(tw_key_table_add(&updates->inserted_ids, &ids, entries));
    TW_TRY(tw_touch_entries(&updates->inserted_ids, entries, ids.count, lead));
    return tw_batch_append(&updates->insertions, chunk, tw_all_rows(), chunk->row_count);
}

typedef struct {
    const tw_sql_updates *updates;
    tw_receiver out;
} draining;

static tw_status hand_on_deletions(void *context, size_t index, tw_worker *lead) {
    const draining *job = context;
    const tw_sql_updates *updates = job->updates;
    const tw_chunk *retractions = tw_batch_chunk(&updates->retractions, index);
    tw_entry *entries[TW_CHUNK_ROWS];
    tw_keys ids;
    TW_TRY(tw_keys_of(&updates->inserted_ids.key, retractions, &lead->scratch, &ids));
    tw_key_table_find(&updates->inserted_ids, &ids, entries);
    tw_row gone[TW_CHUNK_ROWS];
    uint32_t gone_count = 0;
    for (uint32_t row = 0; row < ids.count; row++) {
        gone[gone_count] = (tw_row)row;
        gone_count += !entries[row] || updates->deletes_to_update;
    }
    if (gone_count == 0) {
        return TW_OK;
    }
    tw_chunk deletions;
    TW_TRY(tw_chunk_gather(retractions, updates->key_shape.kept, gone, gone_count, &lead->scratch, &deletions));
    return job->out.receive(job->out.context, &deletions, lead);
}

static tw_status hand_on_insertions(void *context, size_t index, tw_worker *lead) {
    const draining *job = context;
    return job->out.receive(job->out.context, tw_batch_chunk(&job->updates->insertions, index), lead);
}

tw_status tw_sql_updates_drain(tw_sql_updates *updates, tw_receiver out, tw_worker *lead) {
    if (updates->retractions.row_count == 0 && updates->insertions.row_count == 0) {
        return TW_OK;
    }
    draining job = {updates, out};
    TW_TRY(tw_run_tasks(lead, tw_batch_chunk_count(&updates->retractions), 0, hand_on_deletions, &job));
    TW_TRY(tw_run_tasks(lead, tw_batch_chunk_count(&updates->insertions), 0, hand_on_insertions, &job));
    tw_key_table_clear_touched(&updates->inserted_ids);
    tw_batch_clear(&updates->retractions);
    tw_batch_clear(&updates->insertions);
    return TW_OK;
}
