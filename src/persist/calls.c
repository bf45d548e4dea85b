#include "persist/calls.h"

#include "state/saved_chunk.h"

typedef struct {
    const tw_column *results;
    uint64_t row;
} known_result;

static tw_status recall(const tw_calls *self, tw_call *call, const tw_row *rows, uint32_t count, const uint64_t *keys) {
    tw_row *unknown = TW_ARRAY(&call->scope->worker->scratch, tw_row, count);
    TW_TRY_ALLOC(unknown);
    uint32_t unknown_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        const tw_entry *entry = tw_key_table_find_record(&self->known, (const char *)&keys[at]);
        if (entry) {
            const known_result *known = tw_entry_payload(&self->known, entry);
            tw_value value = tw_column_get(known->results, (uint32_t)known->row);
            TW_TRY(tw_writer_set(&call->out, rows[at], &value));
        } else {
            unknown[unknown_count++] = rows[at];
        }
    }
    return tw_call_udf(call, unknown, unknown_count);
}

static tw_status call_function(tw_call_log *log, tw_call *call, const tw_row *rows, uint32_t count,
                               const tw_call_key *asked) {
    const tw_calls *self = (tw_calls *)log;
    tw_worker *worker = call->scope->worker;
    uint64_t *keys = TW_ARRAY(&worker->scratch, uint64_t, count);
    TW_TRY_ALLOC(keys);
    for (uint32_t at = 0; at < count; at++) {
        const tw_call_key *key = &asked[rows[at]];
        keys[at] = tw_digest(key->row.low ^ call->expr->site, key->row.high ^ key->arguments);
    }
    if (self->is_replaying) {
        return recall(self, call, rows, count, keys);
    }
    TW_TRY(tw_call_udf(call, rows, count));
    tw_column columns[] = {{TW_INT, keys, NULL}, tw_writer_column(&call->out)};
    TW_TRY(count < call->row_count ? tw_column_gather(&columns[1], rows, count, &worker->scratch, &columns[1]) : TW_OK);
    return tw_journal_add_chunk(self->journal, TW_PART_RESULTS, call->expr->site, &(tw_chunk){count, 2, columns, NULL},
                                &worker->error);
}

void tw_calls_init(tw_calls *calls, tw_journal *journal, tw_memory *memory) {
    *calls = (tw_calls){
        .log = {call_function}, .journal = journal, .key_cell = {.kind = TW_INT}, .arena = tw_arena_make(memory)};
    tw_key_table_init(&calls->known, tw_layout_make(&calls->key_cell, 1, false), sizeof(known_result), NULL, NULL,
                      memory);
}

void tw_calls_clear(tw_calls *calls) {
    if (calls->arena.held_bytes) {
        tw_key_table_free(&calls->known);
        tw_arena_free(&calls->arena);
    }
}

tw_status tw_calls_load(void *context, const tw_part *part) {
    tw_calls *self = context;
    if (part->kind != TW_PART_RESULTS) {
        return TW_OK;
    }
    tw_saved copy = {tw_arena_copy(&self->arena, part->bytes.next, part->bytes.size), part->bytes.size};
    TW_TRY_ALLOC(copy.next);
    tw_chunk chunk;
    TW_TRY(tw_chunk_load(&copy, &self->arena, &chunk));
    for (uint32_t row = 0; row < chunk.row_count; row++) {
        tw_entry *entry = NULL;
        TW_TRY(tw_key_table_add_record(&self->known, (const char *)((const uint64_t *)chunk.columns[0].values + row),
                                       &entry));
        *(known_result *)tw_entry_payload(&self->known, entry) = (known_result){&chunk.columns[1], row};
    }
    return TW_OK;
}
