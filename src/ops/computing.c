#include "ops/computing.h"

#include "ops/exchange.h"
#include "state/key_table.h"
#include "value/id.h"

/* An entry's payload is how many rows use it, then the result. */
enum { IS_COMPUTED = 2, RESULT_OFFSET = sizeof(int64_t) };

typedef struct tw_memo {
    const tw_expr *call;
    struct tw_memo *next;
    tw_key_table table;
    tw_cell result_cell;
    tw_layout result;
    bool never_forgets; /* In a live loop, a later commit can revise the round in which a row came or went. */
} memo;

static int64_t *uses_of(const memo *self, const tw_entry *entry) { return tw_entry_payload(&self->table, entry); }

static char *result_of(const memo *self, const tw_entry *entry) { return (char *)uses_of(self, entry) + RESULT_OFFSET; }

static tw_status keep_result(memo *self, tw_entry *entry, const char *record) {
    entry->flags |= IS_COMPUTED;
    return tw_record_keep(&self->result, result_of(self, entry), record, &tw_partition_of(&self->table, entry)->arena);
}

static tw_status save_result(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const memo *self = table->owner;
    TW_TRY(tw_save_word(out, (uint64_t)*uses_of(self, entry)));
    return tw_record_save(&self->result, result_of(self, entry), out);
}

static tw_status load_result(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    memo *self = table->owner;
    *uses_of(self, entry) += (int64_t)tw_saved_word(saved);
    return keep_result(self, entry, tw_record_load(&self->result, saved));
}

static tw_status add_memos(tw_computing_op *self, const tw_expr *expr) {
    static const tw_payload_class results = {save_result, load_result};
    for (uint32_t index = 0; expr->calls_nondeterministic_udf && index < expr->argument_count; index++) {
        TW_TRY(add_memos(self, expr->arguments[index]));
    }
    if (expr->form != TW_EXPR_UDF || expr->udf.is_deterministic) {
        return TW_OK;
    }
    tw_arena *arena = self->op.circuit->arena;
    memo *fresh = TW_ZEROS(arena, memo, 1);
    tw_cell *cells = TW_ARRAY(arena, tw_cell, expr->argument_count + 1);
    TW_TRY_ALLOC(fresh && cells);
    for (uint32_t index = 0; index <= expr->argument_count; index++) {
        cells[index] = tw_op_cell(&self->op, index, index ? expr->arguments[index - 1]->type : tw_type_of(TW_POINTER));
        cells[index].kind = tw_is_view(cells[index].kind) ? TW_POINTER : cells[index].kind;
        cells[index].can_be_marked |= index > 0; /* Under fill_error an argument can be an Error in any run. */
    }
    fresh->call = expr;
    fresh->never_forgets = tw_node_is_in_live_loop(self->op.node);
    fresh->result_cell = (tw_cell){.kind = expr->type.kind, .can_be_marked = true};
    fresh->result = tw_layout_make(&fresh->result_cell, 1, false);
    tw_key_table_init(&fresh->table, tw_layout_make(cells, expr->argument_count + 1, false),
                      RESULT_OFFSET + fresh->result.width, &results, fresh, arena->memory);
    TW_TRY(tw_op_keeps_unkeyed(&self->op, &fresh->table, tw_sift_entries));
    fresh->next = self->memos;
    self->memos = fresh;
    return TW_OK;
}

/* A memo keeps only a hash of a long argument, since the row of a closed window is never retracted. */
static tw_status hash_views(tw_column *column, uint32_t row_count, tw_arena *scratch) {
    tw_id *hashes = TW_ZEROS(scratch, tw_id, row_count);
    TW_TRY_ALLOC(hashes);
    for (uint32_t row = 0; row < row_count; row++) {
        if (!tw_mark_at(column, row)) {
            tw_bytes bytes = tw_view_bytes((const tw_view *)column->values + row);
            hashes[row] = tw_id_hash(bytes.data, bytes.size);
        }
    }
    *column = (tw_column){TW_POINTER, hashes, column->marks};
    return TW_OK;
}

tw_status tw_call_with_ids(const tw_call *call, tw_chunk *out) {
    uint32_t argument_count = call->expr->argument_count;
    tw_column *columns = TW_ARRAY(&call->scope->worker->scratch, tw_column, argument_count + 1);
    TW_TRY_ALLOC(columns);
    memcpy(columns + 1, call->arguments, argument_count * sizeof *columns);
    for (uint32_t index = 1; index <= argument_count; index++) {
        TW_TRY(tw_is_view(columns[index].kind)
                   ? hash_views(&columns[index], call->row_count, &call->scope->worker->scratch)
                   : TW_OK);
    }
    *out = (tw_chunk){call->row_count, argument_count + 1, columns, NULL};
    return tw_evaluate(&(tw_expr){.form = TW_EXPR_COLUMN, .column = TW_ID}, call->scope, &columns[0]);
}

static tw_computing_op *owner_of(tw_udf_runner *runner) {
    return (tw_computing_op *)((char *)runner - offsetof(tw_computing_op, udfs));
}

static tw_status call_function(tw_call *call, const tw_row *rows, uint32_t count) {
    tw_call_log *log = owner_of(call->scope->udfs)->op.circuit->call_log;
    return log && count && !call->expr->udf.is_deterministic ? log->call(log, call, rows, count)
                                                             : tw_call_udf(call, rows, count);
}

static tw_status keys_of(const memo *self, const tw_call *call, const tw_row *rows, uint32_t count, tw_keys *keys) {
    tw_chunk asked;
    TW_TRY(tw_call_with_ids(call, &asked));
    TW_TRY(tw_keys_of(&self->table.key, &asked, &call->scope->worker->scratch, keys));
    keys->rows = rows;
    keys->count = count;
    return TW_OK;
}

static tw_status keep_results(memo *self, const tw_call *call, const tw_row *rows, uint32_t count,
                              tw_entry *const *entries) {
    tw_arena *scratch = &call->scope->worker->scratch;
    tw_column results = tw_writer_column(&call->out);
    const char *records = NULL;
    TW_TRY(tw_column_gather(&results, rows, count, scratch, &results));
    TW_TRY(tw_pack(&self->result, &(tw_chunk){count, 1, &results, NULL}, scratch, &records));
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(keep_result(self, entries[at], records + ((size_t)at * self->result.width)));
    }
    return TW_OK;
}

static void count_uses(const memo *self, const tw_scope *scope, const tw_row *rows, uint32_t count,
                       tw_entry *const *entries) {
    for (uint32_t at = 0; at < count; at++) {
        *uses_of(self, entries[at]) += tw_weight_at(scope->chunk, scope->rows ? scope->rows[rows[at]] : rows[at]);
    }
}

/* Calls the function once for each entry that has no result. */
static tw_status compute_missing(memo *self, tw_call *call, const tw_row *rows, uint32_t count,
                                 tw_entry *const *entries) {
    tw_arena *scratch = &call->scope->worker->scratch;
    tw_row *asked_rows = TW_ARRAY(scratch, tw_row, count);
    tw_entry **asked = TW_ARRAY(scratch, tw_entry *, count);
    TW_TRY_ALLOC(asked_rows && asked);
    uint32_t asked_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        asked_rows[asked_count] = rows[at];
        asked[asked_count] = entries[at];
        asked_count += !(entries[at]->flags & IS_COMPUTED);
        entries[at]->flags |= IS_COMPUTED;
    }
    TW_TRY(call_function(call, asked_rows, asked_count));
    return keep_results(self, call, asked_rows, asked_count, asked);
}

static tw_status recall(memo *self, tw_call *call, const tw_row *rows, uint32_t count) {
    const tw_scope *scope = call->scope;
    tw_entry **entries = TW_ARRAY(&scope->worker->scratch, tw_entry *, count);
    TW_TRY_ALLOC(entries);
    tw_keys keys;
    TW_TRY(keys_of(self, call, rows, count, &keys));
    TW_TRY(tw_key_table_add(&self->table, &keys, entries));
    TW_TRY(compute_missing(self, call, rows, count, entries));
    count_uses(self, scope, rows, count, entries);
    for (uint32_t at = 0; at < count && !self->never_forgets; at++) {
        if (*uses_of(self, entries[at]) == 0 && entries[at]->flags) {
            entries[at]->flags = 0;
            tw_key_table_litter(&self->table, entries[at],
                                tw_record_long_bytes(&self->result, result_of(self, entries[at])));
            tw_key_table_remove(&self->table, entries[at]);
        }
    }
    tw_column results;
    TW_TRY(tw_unpack(&self->result_cell, (void *const *)entries, tw_payload_offset(&self->table) + RESULT_OFFSET, count,
                     &scope->worker->scratch, &results));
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
    TW_TRY(tw_key_table_append(&job->memo->table, keys, job->entries));
    count_uses(job->memo, job->call->scope, keys->rows, keys->count, job->entries);
    return keep_results(job->memo, job->call, keys->rows, keys->count, job->entries);
}

static tw_status call_and_record(memo *self, tw_call *call, const tw_row *rows, uint32_t count) {
    tw_worker *worker = call->scope->worker;
    recording job = {self, call, TW_ARRAY(&worker->scratch, tw_entry *, count)};
    TW_TRY_ALLOC(job.entries);
    tw_keys keys;
    TW_TRY(call_function(call, rows, count));
    TW_TRY(keys_of(self, call, rows, count, &keys));
    return tw_key_table_exclusively(&self->table, &keys, record_some, &job, worker);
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
        return call_function(call, rows, count);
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
        TW_TRY((has_only_new_rows(op) ? tw_key_table_index : tw_key_table_tidy)(&each->table, lead));
    }
    return TW_OK;
}

void tw_computing_destroy(tw_op *op) {
    tw_computing_op *self = (tw_computing_op *)op;
    for (memo *each = self->memos; each; each = each->next) {
        tw_key_table_free(&each->table);
    }
    tw_mutex_destroy(&self->memo_mutex);
}
