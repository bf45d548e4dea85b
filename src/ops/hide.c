/* Hides the commits at odd times, in which rows are forgotten.
 *
 * Forgetting can also revise a row, as when a join pads one whose partner is gone. The revised row is never shown, so
 * when it is retracted in turn, what goes is the row that is shown under its id. That one is kept for as long as the
 * two differ and the id has a row, or, if ids are remembered, until the id's next change. Rows may share an id, so
 * the hidden ones are counted by their whole contents. */
#include "ops/exchange.h"
#include "state/group_table.h"

enum { HAS_NO_ROW = TW_GROUP_FREE_FLAG };

typedef struct {
    tw_op op;
    tw_group_table ids;  /* Each shows a row that the output has, and the input no longer. */
    tw_key_table hidden; /* The rows that only the input has, each with its weight. */
} hiding;

typedef struct {
    hiding *self;
    const tw_chunk *chunk;
    const char *records;
    int64_t *visible; /* Each row's weight, less the part that is hidden. */
    tw_entry **found, **by_row;
} lookup;

static int64_t *weight_of(const tw_key_table *hidden, const tw_entry *entry) { return tw_entry_payload(hidden, entry); }

static tw_entry *find_one(const tw_key_table *table, const tw_keys *keys, uint32_t at) {
    tw_entry *entry = NULL;
    tw_key_table_find(table, &(tw_keys){keys->records, keys->hashes, keys->rows + at, 1}, &entry);
    return entry;
}

static tw_status count_hidden(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const lookup *job = context;
    tw_key_table *hidden = &job->self->hidden;
    for (uint32_t at = 0; at < keys->count; at++) {
        int64_t weight = tw_weight_at(job->chunk, keys->rows[at]);
        tw_entry *entry = weight < 0 ? find_one(hidden, keys, at) : NULL;
        if (weight > 0 && tw_is_forgetting(job->self->op.circuit)) {
            TW_TRY(tw_key_table_add(hidden, &(tw_keys){keys->records, keys->hashes, keys->rows + at, 1}, &entry));
        }
        job->visible[keys->rows[at]] = entry ? TW_MIN(*weight_of(hidden, entry) + weight, 0) : weight;
        if (entry) {
            *weight_of(hidden, entry) += weight;
        }
        if (entry && *weight_of(hidden, entry) <= 0) {
            tw_key_table_remove(hidden, entry);
        }
    }
    return TW_OK;
}

static tw_status note_hidden(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const lookup *job = context;
    tw_group_table *ids = &job->self->ids;
    TW_TRY(tw_key_table_add(&ids->keys, keys, job->found));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_entry *entry = job->found[at];
        tw_row row = keys->rows[at];
        if (job->visible[row] < 0 && !(entry->flags & TW_GROUP_IS_SHOWN)) {
            TW_TRY(tw_group_show(ids, entry, job->records + ((size_t)row * ids->shown.width)));
        }
        bool retracts = tw_weight_at(job->chunk, row) < 0;
        entry->flags = retracts ? entry->flags | HAS_NO_ROW : entry->flags & ~(uint32_t)HAS_NO_ROW;
        TW_TRY(tw_key_table_touch(&ids->keys, entry));
    }
    return TW_OK;
}

/* The entries stay readable until the commit ends. */
static tw_status take_entries(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const lookup *job = context;
    tw_group_table *ids = &job->self->ids;
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_row row = keys->rows[at];
        bool retracts_shown_row = job->visible[row] < 0 && job->visible[row] == tw_weight_at(job->chunk, row);
        job->by_row[row] = retracts_shown_row ? NULL : find_one(&ids->keys, keys, at);
        if (job->by_row[row]) {
            tw_group_drop(ids, job->by_row[row]);
        }
    }
    return TW_OK;
}

static tw_status emit_visible(const lookup *job, tw_worker *worker) {
    tw_op *op = &job->self->op;
    const tw_chunk *chunk = job->chunk;
    tw_row *passing = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, chunk->column_count);
    TW_TRY_ALLOC(passing && columns);
    uint32_t passing_count = 0;
    tw_chunk shown = {0, chunk->column_count, columns, NULL};
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        job->found[shown.row_count] = job->by_row[row];
        shown.row_count += job->by_row[row] != NULL;
        passing[passing_count] = (tw_row)row;
        passing_count += job->visible[row] != 0;
    }
    const tw_group_table *ids = &job->self->ids;
    TW_TRY(tw_unpack_all(&ids->shown, (void *const *)job->found, ids->shown_offset, shown.row_count, &worker->scratch,
                         columns));
    TW_TRY(shown.row_count ? tw_retract(op, &shown, worker) : TW_OK);
    tw_chunk visible = {chunk->row_count, chunk->column_count, chunk->columns, chunk->weights ? job->visible : NULL};
    return tw_emit_rows(op, &visible, passing, passing_count, worker);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    hiding *self = (hiding *)op;
    bool is_hidden = tw_is_forgetting(op->circuit);
    if (!tw_hide_follows_ids(op->node)) {
        return is_hidden ? TW_OK : tw_emit(op, chunk, worker);
    }
    tw_op_schedule(op);
    lookup job = {self,
                  chunk,
                  NULL,
                  TW_ARRAY(&worker->scratch, int64_t, chunk->row_count),
                  TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count),
                  TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    TW_TRY_ALLOC(job.visible && job.found && job.by_row);
    tw_keys keys;
    TW_TRY(tw_keys_of(&self->hidden.key, chunk, &worker->scratch, &keys));
    TW_TRY(tw_key_table_exclusively(&self->hidden, &keys, count_hidden, &job, worker));
    TW_TRY(tw_keys_of(&self->ids.keys.key, chunk, &worker->scratch, &keys));
    if (is_hidden) {
        TW_TRY(tw_pack(&self->ids.shown, chunk, &worker->scratch, &job.records));
        return tw_key_table_exclusively(&self->ids.keys, &keys, note_hidden, &job, worker);
    }
    TW_TRY(tw_key_table_exclusively(&self->ids.keys, &keys, take_entries, &job, worker));
    return emit_visible(&job, worker);
}

static tw_status drop_forgotten(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    hiding *self = context;
    for (uint32_t at = 0; at < count; at++) {
        bool is_forgotten = (entries[at]->flags & HAS_NO_ROW) && !self->op.node->hide.remembers_ids;
        if (is_forgotten || !(entries[at]->flags & TW_GROUP_IS_SHOWN)) {
            tw_group_drop(&self->ids, entries[at]);
        }
        entries[at]->flags &= TW_GROUP_IS_SHOWN;
    }
    return TW_OK;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    hiding *self = (hiding *)op;
    TW_TRY(tw_key_table_each_touched(&self->ids.keys, drop_forgotten, self, lead));
    TW_TRY(tw_key_table_tidy(&self->hidden, lead));
    return tw_key_table_tidy(&self->ids.keys, lead);
}

static tw_status save_weight(const tw_key_table *hidden, const tw_entry *entry, tw_buffer *out) {
    return tw_buffer_append(out, weight_of(hidden, entry), sizeof(int64_t));
}

static tw_status load_weight(tw_key_table *hidden, tw_entry *entry, tw_saved *saved) {
    *weight_of(hidden, entry) += (int64_t)tw_saved_word(saved);
    return TW_OK;
}

static tw_status init(tw_op *op) {
    static const tw_payload_class weights = {save_weight, load_weight};
    hiding *self = (hiding *)op;
    tw_layout id;
    tw_layout row;
    TW_TRY(tw_op_layout(op, op->node, op->node->hide.key, true, &id));
    TW_TRY(tw_op_layout(op, op->node, op->observed, false, &row));
    TW_TRY(tw_op_keeps(op, &self->ids.keys));
    TW_TRY(tw_op_keeps_unkeyed(op, &self->hidden, tw_sift_entries));
    tw_key_table_init(&self->hidden, row, sizeof(int64_t), &weights, self, op->circuit->arena->memory);
    return tw_group_table_init(&self->ids, id, NULL, 0, row, 0, op->circuit->arena);
}

static void destroy(tw_op *op) {
    tw_group_table_free(&((hiding *)op)->ids);
    tw_key_table_free(&((hiding *)op)->hidden);
}

const tw_op_class *tw_hide_class(void) {
    static const tw_op_class class = {
        .size = sizeof(hiding), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
