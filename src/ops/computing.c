#include "ops/computing.h"

#include "ops/exchange.h"

typedef struct tw_call_memo {
    const tw_expr *call;
    struct tw_call_memo *next;
    tw_memo results;
    bool never_forgets; /* In a live loop, a later commit can revise the round in which a row came or went. */
    bool needs_index;
} memo;

static tw_status add_memos(tw_computing_op *self, const tw_expr *expr) {
    for (uint32_t index = 0; expr->calls_nondeterministic_udf && index < expr->argument_count; index++) {
        TW_TRY(add_memos(self, expr->arguments[index]));
    }
    if (expr->form != TW_EXPR_UDF || expr->udf.is_deterministic) {
        return TW_OK;
    }
    tw_arena *arena = self->op.circuit->arena;
    memo *fresh = TW_ZEROS(arena, memo, 1);
    TW_TRY_ALLOC(fresh);
    *fresh = (memo){.call = expr, .next = self->memos, .never_forgets = tw_node_is_in_live_loop(self->op.node)};
    tw_memo_init(&fresh->results, expr->type.kind, tw_workers_chunk_rows(self->op.circuit->workers) < TW_CHUNK_ROWS,
                 arena->memory);
    self->memos = fresh;
    return tw_op_keeps_unkeyed(&self->op, &fresh->results.table, tw_sift_entries);
}

static tw_computing_op *owner_of(tw_udf_runner *runner) {
    return (tw_computing_op *)((char *)runner - offsetof(tw_computing_op, udfs));
}

/* `keys` are by row, and may be NULL if there is no memo. */
static tw_status call_function(tw_call *call, const tw_row *rows, uint32_t count, const tw_call_key *keys) {
    tw_call_log *log = owner_of(call->scope->udfs)->op.circuit->call_log;
    if (!log || !count || call->expr->udf.is_deterministic) {
        return tw_call_udf(call, rows, count);
    }
    TW_TRY(keys ? TW_OK : tw_call_keys(call, &keys));
    return log->call(log, call, rows, count, keys);
}

static tw_status keys_of(const memo *self, const tw_call *call, const tw_row *rows, uint32_t count, tw_keys *keys) {
    const tw_call_key *records = NULL;
    TW_TRY(tw_call_keys(call, &records));
    TW_TRY(tw_keys_of_records(&self->results.table.key, (const char *)records, call->row_count,
                              &call->scope->worker->scratch, keys));
    keys->rows = rows;
    keys->count = count;
    return TW_OK;
}

static tw_status keep_results(memo *self, const tw_call *call, const tw_row *rows, uint32_t count,
                              tw_entry *const *entries) {
    tw_arena *scratch = &call->scope->worker->scratch;
    tw_column results = tw_writer_column(&call->out);
    TW_TRY(tw_column_gather(&results, rows, count, scratch, &results));
    return tw_memo_keep(&self->results, entries, count, &results, scratch);
}

static void count_uses(const tw_scope *scope, const tw_row *rows, uint32_t count, tw_entry *const *entries) {
    for (uint32_t at = 0; at < count; at++) {
        tw_memo_add_uses(entries[at], tw_weight_at(scope->chunk, scope->rows ? scope->rows[rows[at]] : rows[at]));
    }
}

/* Calls the function once for each entry that has no result. */
static tw_status compute_missing(memo *self, tw_call *call, const tw_keys *keys, tw_entry *const *entries) {
    tw_arena *scratch = &call->scope->worker->scratch;
    uint32_t count = keys->count;
    tw_row *asked_rows = TW_ARRAY(scratch, tw_row, count);
    tw_entry **asked = TW_ARRAY(scratch, tw_entry *, count);
    TW_TRY_ALLOC(asked_rows && asked);
    uint32_t asked_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        asked_rows[asked_count] = keys->rows[at];
        asked[asked_count] = entries[at];
        asked_count += tw_memo_claim(entries[at]);
    }
    TW_TRY(call_function(call, asked_rows, asked_count, (const tw_call_key *)keys->records));
    return keep_results(self, call, asked_rows, asked_count, asked);
}

static tw_status recall(memo *self, tw_call *call, const tw_row *rows, uint32_t count) {
    const tw_scope *scope = call->scope;
    tw_entry **entries = TW_ARRAY(&scope->worker->scratch, tw_entry *, count);
    TW_TRY_ALLOC(entries);
    tw_keys keys;
    TW_TRY(keys_of(self, call, rows, count, &keys));
    TW_TRY(self->needs_index ? tw_key_table_index(&self->results.table, NULL) : TW_OK);
    self->needs_index = false;
    TW_TRY(tw_key_table_add(&self->results.table, &keys, entries));
    TW_TRY(compute_missing(self, call, &keys, entries));
    count_uses(scope, rows, count, entries);
    tw_column results;
    TW_TRY(tw_memo_recall(&self->results, entries, count, scope->worker, &results));
    for (uint32_t at = 0; at < count && !self->never_forgets; at++) {
        tw_memo_drop_if_unused(&self->results, entries[at]);
    }
    return tw_writer_scatter(&call->out, &results, rows, count);
}

/* The first commit, which is usually the largest, has no row that the memo knows. So the function need not wait for
 * the memo, nor other workers for the function. */
static bool has_only_new_rows(const tw_op *op) {
    return op->circuit->is_first && !op->node->loop && op->node->inputs[0]->has_unique_ids;
}

typedef struct {
    memo *memo;
    const tw_call *call;
    tw_entry **entries;
} recording;

static tw_status record_some(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const recording *job = context;
    TW_TRY(tw_key_table_append(&job->memo->results.table, keys, job->entries));
    count_uses(job->call->scope, keys->rows, keys->count, job->entries);
    return keep_results(job->memo, job->call, keys->rows, keys->count, job->entries);
}

static tw_status call_and_record(memo *self, tw_call *call, const tw_row *rows, uint32_t count) {
    tw_worker *worker = call->scope->worker;
    recording job = {self, call, TW_ARRAY(&worker->scratch, tw_entry *, count)};
    TW_TRY_ALLOC(job.entries);
    tw_keys keys;
    TW_TRY(keys_of(self, call, rows, count, &keys));
    TW_TRY(call_function(call, rows, count, (const tw_call_key *)keys.records));
    return tw_key_table_exclusively(&self->results.table, &keys, record_some, &job, worker);
}

static tw_status run_udf(tw_udf_runner *runner, tw_call *call) {
    tw_computing_op *self = owner_of(runner);
    atomic_store_explicit(&self->op.circuit->has_called_back, true, memory_order_relaxed);
    const tw_row *rows = NULL;
    uint32_t count = 0;
    TW_TRY(tw_rows_to_call(call, &rows, &count));
    memo *found = self->memos;
    while (found && found->call != call->expr) {
        found = found->next;
    }
    if (!found) {
        return call_function(call, rows, count, NULL);
    }
    tw_op_schedule(&self->op);
    if (has_only_new_rows(&self->op)) {
        return call_and_record(found, call, rows, count);
    }
    tw_mutex_lock(&self->memo_mutex);
    tw_status status = self->memo_failure != TW_OK ? self->memo_failure : recall(found, call, rows, count);
    self->memo_failure = status;
    tw_mutex_unlock(&self->memo_mutex);
    return status;
}

/* Whether a memo or the journal may have the result for some of these rows. */
static bool may_know_results(const tw_op *op, const tw_chunk *chunks, size_t count) {
    bool may = op->circuit->is_redone || tw_node_is_in_live_loop(op->node);
    for (const tw_chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        for (uint32_t row = 0; chunk->weights && row < chunk->row_count; row++) {
            may |= chunk->weights[row] < 0;
        }
    }
    return may;
}

tw_status tw_computing_push_all(tw_op *op, const tw_chunk *chunks, size_t count, tw_worker *worker) {
    tw_computing_op *self = (tw_computing_op *)op;
    tw_scope *scopes = TW_ARRAY(&worker->scratch, tw_scope, count);
    TW_TRY_ALLOC(scopes);
    for (size_t index = 0; index < count; index++) {
        scopes[index] = tw_computing_scope(op, &chunks[index], worker);
    }
    bool is_filter = op->node->kind == TW_NODE_FILTER;
    bool only_deterministic = may_know_results(op, chunks, count);
    for (uint32_t index = 0; index < (is_filter ? 1 : op->observed.count); index++) {
        const tw_expr *expr = is_filter ? op->node->condition : op->node->exprs[op->observed.at[index]];
        for (size_t chunk = 0; !is_filter && chunk < count; chunk++) {
            scopes[chunk].column = op->node->columns[op->observed.at[index]].name;
        }
        TW_TRY(tw_make_early_calls(expr, only_deterministic, scopes, count));
    }
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_status status = TW_OK;
    for (size_t index = 0; status == TW_OK && index < count; index++) {
        self->early[worker->index] = scopes[index].early;
        status = tw_check_cancelled(worker);
        status = status == TW_OK ? op->class->push(op, 0, scopes[index].chunk, worker) : status;
        tw_arena_rewind(&worker->scratch, mark);
    }
    self->early[worker->index] = NULL;
    return status;
}

tw_status tw_computing_init(tw_op *op) {
    tw_computing_op *self = (tw_computing_op *)op;
    self->udfs.run = run_udf;
    tw_mutex_init(&self->memo_mutex);
    if (op->node->inputs[0]->kind == TW_NODE_GATHER) {
        self->early = TW_ZEROS(op->circuit->arena, const tw_early_call *, tw_workers_count(op->circuit->workers));
        TW_TRY_ALLOC(self->early);
    }
    if (!tw_node_needs_memo(op->node)) {
        return TW_OK;
    }
    if (op->node->kind == TW_NODE_FILTER) {
        return add_memos(self, op->node->condition);
    }
    for (uint32_t index = 0; index < op->observed.count; index++) {
        TW_TRY(add_memos(self, op->node->exprs[op->observed.at[index]]));
    }
    return TW_OK;
}

tw_status tw_computing_finish(tw_op *op, tw_worker *lead) {
    for (memo *each = ((tw_computing_op *)op)->memos; each; each = each->next) {
        /* A run that ends here only saves its memo, and is unlikely to look anything up. */
        each->needs_index |= has_only_new_rows(op) && op->circuit->looks_last;
        TW_TRY((has_only_new_rows(op) && !each->needs_index ? tw_key_table_index
                                                            : tw_key_table_tidy)(&each->results.table, lead));
    }
    return TW_OK;
}

void tw_computing_destroy(tw_op *op) {
    tw_computing_op *self = (tw_computing_op *)op;
    for (memo *each = self->memos; each; each = each->next) {
        tw_memo_free(&each->results);
    }
    tw_mutex_destroy(&self->memo_mutex);
}
