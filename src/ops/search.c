/* The best rows of the data D for each of the queries Q.
 *
 *     Δsearch = − remembered(ΔQ⁻)  +  search(D', ΔQ⁺)  +  Σ over the q that ΔD can reach of ( search(D', q) −
 * remembered(q) )
 *
 * The last term is only for a search that revises. A change reaches a query if it scores as high as the last of its
 * answer. Answers are remembered, by the queries' ids, only if they can be taken back. */
#include "ops/search.h"

#include "state/backlog.h"
#include "value/tuple.h"

enum {
    QUERIES_PER_ROUND = 128,
    ROWS_PER_CHANGE = 16, /* Scoring a change costs about as much as scanning this many rows. */
};

typedef struct {
    tw_op op;
    tw_searched_rows rows;
    tw_column_list asked; /* The observed columns of the queries. */
    tw_totals changes;    /* Of queries that can be retracted, since those that cancel must not be asked again. */
    tw_backlog waiting;
    bool remembers;
    tw_group_table answers;
    bool has_changed_elsewhere;
} search;

static uint32_t first_list(const search *self) { return self->op.node->inputs[TW_SOUGHT]->column_count; }

static uint32_t scores_column(const search *self) { return self->op.node->column_count - 1; }

static tw_status init(tw_op *op) {
    static const uint32_t id = TW_ID;
    search *self = (search *)op;
    const tw_node *queries = op->node->inputs[TW_SOUGHT];
    op->meets = op->circuit->post != NULL;
    self->remembers = tw_search_remembers(op->node);
    TW_TRY(tw_searched_rows_init(&self->rows, op));
    for (self->asked.at = op->observed.at;
         self->asked.count < op->observed.count && self->asked.at[self->asked.count] < first_list(self);) {
        self->asked.count++;
    }
    TW_TRY(tw_op_totals(op, queries, self->asked, false, &self->changes));
    tw_layout key;
    tw_layout shown;
    TW_TRY(tw_op_layout(op, op->node, (tw_column_list){&id, 1}, false, &key));
    TW_TRY(tw_op_layout(op, op->node, op->observed, false, &shown));
    TW_TRY(tw_group_table_init(&self->answers, key, NULL, 0, shown, 0, op->circuit->arena));
    TW_TRY(tw_op_keeps(op, &self->answers.keys));
    return tw_backlog_init(&self->waiting, tw_op_shape(op, queries, self->asked),
                           tw_workers_count(op->circuit->workers), op->circuit->arena);
}

static tw_status hold(void *context, const tw_chunk *chunk, tw_worker *worker) {
    return tw_backlog_add(&((search *)context)->waiting, chunk, worker);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    search *self = (search *)op;
    tw_op_schedule(op);
    if (input == TW_SEARCHED) {
        return tw_searched_rows_apply(&self->rows, chunk, worker);
    }
    return op->node->inputs[TW_SOUGHT]->facts.is_append_only
               ? hold(self, chunk, worker)
               : tw_totals_add(&self->changes, chunk, TW_AS_GIVEN, worker);
}

/* Remembering */

static tw_status recall(const search *self, tw_entry *const *entries, uint32_t count, tw_arena *arena, tw_chunk *out) {
    tw_column *columns = TW_ZEROS(arena, tw_column, self->op.node->column_count);
    TW_TRY_ALLOC(columns);
    *out = (tw_chunk){count, self->op.node->column_count, columns, NULL};
    return tw_unpack_all(&self->answers.shown, (void *const *)entries, self->answers.shown_offset, count, arena,
                         columns);
}

static tw_status retract_answers(search *self, tw_entry *const *entries, uint32_t count, tw_worker *lead) {
    tw_chunk former;
    TW_TRY(recall(self, entries, count, &lead->scratch, &former));
    return count ? tw_retract(&self->op, &former, lead) : TW_OK;
}

static tw_status forget(void *context, const tw_chunk *chunk, tw_worker *lead) {
    search *self = context;
    tw_key_table *table = &self->answers.keys;
    tw_entry **entries = TW_ARRAY(&lead->scratch, tw_entry *, chunk->row_count);
    TW_TRY_ALLOC(entries);
    tw_keys ids;
    TW_TRY(tw_keys_of(&table->key, chunk, &lead->scratch, &ids));
    tw_key_table_find(table, &ids, entries);
    uint32_t count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_entry *entry = entries[row];
        if (entry && (entry->flags & TW_GROUP_IS_SHOWN)) {
            entries[count++] = entry;
            TW_TRY(tw_group_show(&self->answers, entry, NULL));
            tw_key_table_remove(table, entry);
        }
    }
    return retract_answers(self, entries, count, lead);
}

static tw_status remember(search *self, const tw_chunk *answered, tw_worker *lead) {
    tw_entry **entries = TW_ARRAY(&lead->scratch, tw_entry *, answered->row_count);
    TW_TRY_ALLOC(entries);
    tw_keys ids;
    const char *records = NULL;
    TW_TRY(tw_keys_of(&self->answers.keys.key, answered, &lead->scratch, &ids));
    TW_TRY(tw_pack(&self->answers.shown, answered, &lead->scratch, &records));
    TW_TRY(tw_key_table_add(&self->answers.keys, &ids, entries));
    for (uint32_t row = 0; row < answered->row_count; row++) {
        if ((entries[row]->flags & TW_GROUP_IS_SHOWN) || tw_weight_at(answered, row) > 1) {
            return tw_fail(&lead->error, TW_BAD_KEY, "two queries have the same id");
        }
        TW_TRY(tw_group_show(&self->answers, entries[row], records + ((size_t)row * self->answers.shown.width)));
    }
    return TW_OK;
}

static tw_status answer_new(void *context, const tw_chunk *chunk, tw_worker *lead) {
    search *self = context;
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    for (uint32_t first = 0; first < chunk->row_count; first += QUERIES_PER_ROUND) {
        tw_chunk some;
        tw_chunk answered;
        TW_TRY(
            tw_chunk_slice(chunk, first, TW_MIN(chunk->row_count - first, QUERIES_PER_ROUND), &lead->scratch, &some));
        TW_TRY(tw_search_answer(&self->rows, &some, lead, &answered));
        TW_TRY(self->remembers ? remember(self, &answered, lead) : TW_OK);
        TW_TRY(tw_emit(&self->op, &answered, lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

/* Revising */

static tw_status is_reached(const search *self, tw_entry *entry, tw_arena *arena, bool *result) {
    tw_chunk standing;
    tw_query query;
    TW_TRY(recall(self, &entry, 1, arena, &standing));
    TW_TRY(tw_search_read_query(self->op.node, &standing, 0, arena, &query));
    tw_value scores = tw_value_at(&standing.columns[scores_column(self)], 0);
    tw_tuple_cursor cursor = tw_tuple_open(scores.kind == TW_TUPLE ? scores.as_bytes : (tw_bytes){0});
    const tw_finder *finder = self->rows.finder;
    const tw_bytes *changes = (const tw_bytes *)self->rows.changes.data;
    size_t change_count = self->rows.changes.size / sizeof *changes;
    *result = query.limit && (cursor.remaining < query.limit || self->has_changed_elsewhere || !finder->class->score ||
                              change_count > 1 + (self->rows.slots.live_count / ROWS_PER_CHANGE));
    tw_value last = {0};
    while (tw_tuple_next(&cursor, &last)) {
    }
    for (size_t at = 0; query.limit && !*result && at < change_count; at++) {
        *result = finder->class->score(finder, query.item, changes[at]) >= last.as_float;
    }
    return TW_OK;
}

static tw_status revise_some(search *self, tw_entry **entries, uint32_t count, tw_worker *lead) {
    tw_group_table *answers = &self->answers;
    tw_chunk standing;
    tw_chunk answered;
    const char *records = NULL;
    tw_row *rows = TW_ARRAY(&lead->scratch, tw_row, count);
    TW_TRY_ALLOC(rows);
    TW_TRY(recall(self, entries, count, &lead->scratch, &standing));
    TW_TRY(tw_search_answer(&self->rows, &standing, lead, &answered));
    TW_TRY(tw_pack(&answers->shown, &answered, &lead->scratch, &records));
    uint32_t changed = 0;
    for (uint32_t row = 0; row < count; row++) {
        const char *record = records + ((size_t)row * answers->shown.width);
        entries[changed] = entries[row];
        rows[changed] = (tw_row)row;
        changed += !tw_record_equal(&answers->shown, tw_group_shown(answers, entries[row]), record);
    }
    TW_TRY(retract_answers(self, entries, changed, lead));
    for (uint32_t at = 0; at < changed; at++) {
        TW_TRY(tw_group_show(answers, entries[at], records + ((size_t)rows[at] * answers->shown.width)));
    }
    return tw_emit_rows(&self->op, &answered, rows, changed, lead);
}

static tw_status revise(search *self, tw_worker *lead) {
    tw_entry **entries = NULL;
    size_t count = 0;
    size_t reached_count = 0;
    TW_TRY(tw_key_table_list(&self->answers.keys, false, &lead->scratch, &entries, &count));
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    for (size_t at = 0; at < count; at++, tw_arena_rewind(&lead->scratch, mark)) {
        bool is = false;
        TW_TRY(tw_check_cancelled(lead));
        TW_TRY(is_reached(self, entries[at], &lead->scratch, &is));
        entries[reached_count] = entries[at];
        reached_count += is;
    }
    size_t step = TW_MIN(QUERIES_PER_ROUND, tw_workers_chunk_rows(lead->all));
    for (size_t first = 0; first < reached_count; first += step, tw_arena_rewind(&lead->scratch, mark)) {
        TW_TRY(revise_some(self, entries + first, (uint32_t)TW_MIN(reached_count - first, step), lead));
    }
    return TW_OK;
}

/* Commits */

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    search *self = (search *)op;
    int64_t counts[] = {*is_due, self->rows.has_changed};
    TW_TRY(tw_post_add_up(op->circuit->post, counts, TW_COUNT_OF(counts), lead));
    *is_due = counts[0] > 0;
    self->has_changed_elsewhere = counts[1] > self->rows.has_changed;
    return TW_OK;
}

static tw_status serve_other_ranks(search *self, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    for (bool has_more = self->op.meets; has_more; tw_arena_rewind(&lead->scratch, mark)) {
        has_more = false;
        TW_TRY(tw_search_round(&self->rows, NULL, 0, &has_more, lead));
    }
    return TW_OK;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    search *self = (search *)op;
    TW_TRY(tw_searched_rows_index(&self->rows, lead));
    TW_TRY(tw_totals_drain(&self->changes, (tw_receiver){hold, self}, lead));
    TW_TRY(tw_backlog_replay(&self->waiting, TW_RETRACTIONS, false, (tw_receiver){forget, self}, lead));
    bool has_changed = self->rows.has_changed || self->has_changed_elsewhere;
    TW_TRY(op->node->search->revises && has_changed ? revise(self, lead) : TW_OK);
    TW_TRY(tw_backlog_replay(&self->waiting, TW_INSERTIONS, false, (tw_receiver){answer_new, self}, lead));
    TW_TRY(serve_other_ranks(self, lead));
    tw_backlog_clear(&self->waiting);
    TW_TRY(tw_key_table_tidy(&self->answers.keys, lead));
    return tw_searched_rows_tidy(&self->rows, lead);
}

static void destroy(tw_op *op) {
    search *self = (search *)op;
    tw_searched_rows_free(&self->rows);
    tw_totals_free(&self->changes);
    tw_backlog_free(&self->waiting);
    tw_group_table_free(&self->answers);
}

const tw_op_class *tw_search_class(void) {
    static const tw_op_class class = {
        .size = sizeof(search), .init = init, .push = push, .finish = finish, .destroy = destroy, .meet = meet};
    return &class;
}
