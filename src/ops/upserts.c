/* Keeps each id's latest row: Δout = −shown(id) + row, or only the first term for a deletion. Rows that replace each
 * other within a commit pass through the output, so the plan consolidates it. */
#include "ops/op.h"
#include "state/group_table.h"

typedef struct {
    tw_op op;
    tw_group_table rows; /* With no accumulators. What an id shows is its row. */
} upserts;

static tw_status init(tw_op *op) {
    static const uint32_t id = TW_ID;
    tw_layout key;
    tw_layout shown;
    TW_TRY(tw_op_layout(op, op->node, (tw_column_list){&id, 1}, false, &key));
    TW_TRY(tw_op_layout(op, op->node, op->observed, false, &shown));
    TW_TRY(tw_op_keeps(op, &((upserts *)op)->rows.keys));
    return tw_group_table_init(&((upserts *)op)->rows, key, NULL, 0, shown, 0, op->circuit->arena);
}

typedef struct {
    tw_group_table *table;
    const char *records;
    const uint8_t *is_upsert;
    tw_entry **entries;
    void **replaced; /* Copies of records. */
    uint32_t replaced_count;
} replacing;

static tw_status replace_rows(void *context, const tw_keys *keys, tw_worker *worker) {
    replacing *job = context;
    size_t width = job->table->shown.width;
    TW_TRY(tw_key_table_add(&job->table->keys, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_entry *entry = job->entries[at];
        if (entry->flags & TW_GROUP_IS_SHOWN) {
            job->replaced[job->replaced_count] =
                tw_arena_copy(&worker->scratch, tw_group_shown(job->table, entry), width);
            TW_TRY_ALLOC(job->replaced[job->replaced_count++]);
        }
        tw_row row = keys->rows[at];
        TW_TRY(tw_group_show(job->table, entry, job->is_upsert[row] ? job->records + (row * width) : NULL));
        TW_TRY(job->is_upsert[row] ? TW_OK : tw_key_table_touch(&job->table->keys, entry));
    }
    return TW_OK;
}

/* Lists the rows that count, and reports the others. */
static tw_status list_usable(const tw_op *op, const tw_chunk *chunk, tw_row *rows, uint32_t *count, tw_worker *worker) {
    *count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        if (tw_weight_at(chunk, row) < 0) {
            TW_TRY(
                tw_op_report(op, NULL, 0, worker, TW_BAD_VALUE, "a stream cannot retract a row, so that is skipped"));
        } else {
            rows[(*count)++] = (tw_row)row;
        }
    }
    return TW_OK;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    tw_arena *scratch = &worker->scratch;
    tw_op_schedule(op);
    replacing job = {.table = &((upserts *)op)->rows,
                     .is_upsert = chunk->columns[op->node->upserts.is_upsert].values,
                     .entries = TW_ARRAY(scratch, tw_entry *, chunk->row_count),
                     .replaced = TW_ARRAY(scratch, void *, chunk->row_count)};
    tw_row *rows = TW_ARRAY(scratch, tw_row, chunk->row_count);
    tw_column *columns = TW_ZEROS(scratch, tw_column, op->node->column_count);
    TW_TRY_ALLOC(job.entries && job.replaced && rows && columns);
    tw_keys ids;
    TW_TRY(tw_keys_of(&job.table->keys.key, chunk, scratch, &ids));
    TW_TRY(list_usable(op, chunk, rows, &ids.count, worker));
    ids.rows = rows;
    TW_TRY(tw_pack(&job.table->shown, chunk, scratch, &job.records));
    TW_TRY(tw_key_table_exclusively(&job.table->keys, &ids, replace_rows, &job, worker));
    if (job.replaced_count > 0) {
        tw_chunk replaced = {job.replaced_count, op->node->column_count, columns, NULL};
        TW_TRY(tw_unpack_all(&job.table->shown, job.replaced, 0, job.replaced_count, scratch, columns));
        TW_TRY(tw_retract(op, &replaced, worker));
    }
    uint32_t count = 0;
    for (uint32_t at = 0; at < ids.count; at++) {
        rows[count] = rows[at];
        count += job.is_upsert[rows[at]];
    }
    return tw_emit_rows(op, &(tw_chunk){chunk->row_count, chunk->column_count, chunk->columns, NULL}, rows, count,
                        worker);
}

static tw_status forget_deleted(void *table, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags &= TW_GROUP_IS_SHOWN;
        if (!entries[at]->flags) {
            tw_key_table_remove(table, entries[at]);
        }
    }
    return TW_OK;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    tw_key_table *table = &((upserts *)op)->rows.keys;
    TW_TRY(tw_key_table_each_touched(table, forget_deleted, table, lead));
    return tw_key_table_tidy(table, lead);
}

static void destroy(tw_op *op) { tw_group_table_free(&((upserts *)op)->rows); }

const tw_op_class *tw_upserts_class(void) {
    static const tw_op_class class = {
        .size = sizeof(upserts), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
