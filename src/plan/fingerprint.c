/* Hashes what each node computes: which rows it has, and where each column comes from. Steps that change neither, and
 * the order and names of columns between operators, make no difference.
 *
 * Stored state is found by these hashes, so all that goes into them is part of the stored format. */
#include "base/hash.h"
#include "expr/registry.h"
#include "plan/passes.h"

static uint64_t add_text(uint64_t hash, const char *text) {
    return tw_digest(hash, text ? tw_hash_bytes(text, strlen(text)) : 0);
}

uint64_t tw_digest_type(uint64_t hash, tw_type type) {
    hash = tw_digest(hash, type.kind | (type.is_optional << 8U) | (type.is_future << 9U) | (type.is_list << 10U) |
                               ((uint64_t)type.rank << 16));
    for (uint32_t index = 0; index < type.item_count; index++) {
        hash = tw_digest_type(hash, type.items[index]);
    }
    return hash;
}

static uint64_t add_value(uint64_t hash, const tw_value *value) {
    hash = tw_digest(hash, value->kind);
    if (tw_is_mark(value->kind)) {
        return hash;
    }
    if (tw_is_view(value->kind)) {
        return tw_digest(hash, tw_hash_bytes(value->as_bytes.data, value->as_bytes.size));
    }
    if (value->kind == TW_POINTER) {
        return tw_digest(tw_digest(hash, value->as_id.low), value->as_id.high);
    }
    return tw_digest(hash, value->kind == TW_BOOL ? value->as_bool : (uint64_t)value->as_int);
}

/* Makes a hash differ from its equals among those `seen`, by how many of them there are. */
static tw_status number(tw_buffer *seen, uint64_t *hash) {
    uint64_t count = 0;
    for (size_t at = 0; at < seen->size; at += sizeof *hash) {
        count += tw_load_word(seen->data + at) == *hash;
    }
    TW_TRY(tw_buffer_append(seen, hash, sizeof *hash));
    *hash = tw_digest(*hash, count);
    return TW_OK;
}

typedef struct {
    uint64_t rows;
    uint64_t *columns;
} meaning;

typedef struct {
    meaning *all; /* By position. */
    tw_buffer sites, states;
} hashing;

/* With no `columns`, they are the function's own parameters. */
static uint64_t of_expr(const tw_expr *expr, const uint64_t *columns) {
    if (expr->form == TW_EXPR_COLUMN) {
        return columns ? columns[expr->column] : expr->column;
    }
    uint64_t hash = tw_digest_type(0, expr->type);
    if (expr->form == TW_EXPR_CONSTANT) {
        return add_value(hash, &expr->constant);
    }
    hash = expr->form == TW_EXPR_UDF ? tw_digest(tw_digest(hash, expr->udf.fingerprint), expr->udf.is_deterministic)
                                     : add_text(hash, expr->function->name);
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        hash = tw_digest(hash, of_expr(expr->arguments[index], columns));
    }
    return hash;
}

static tw_status name_calls(hashing *self, tw_expr *expr) {
    for (uint32_t index = 0; expr->calls_nondeterministic_udf && index < expr->argument_count; index++) {
        TW_TRY(name_calls(self, expr->arguments[index]));
    }
    if (expr->form != TW_EXPR_UDF || expr->udf.is_deterministic) {
        return TW_OK;
    }
    expr->site = tw_digest_type(expr->udf.fingerprint, expr->type);
    return number(&self->sites, &expr->site);
}

static uint64_t add_columns(uint64_t hash, const meaning *of, tw_column_list columns) {
    for (uint32_t index = 0; index < columns.count; index++) {
        hash = tw_digest(hash, of->columns[columns.at[index]]);
    }
    return tw_digest(hash, columns.count);
}

static uint64_t add_observed(uint64_t hash, const tw_node *node, const meaning *of) {
    for (uint32_t column = 0; column < node->column_count; column++) {
        hash = node->is_observed[column] ? tw_digest(hash, of->columns[column]) : hash;
    }
    return hash;
}

static uint64_t add_flags(uint64_t hash, const bool *flags, size_t count) {
    return tw_digest(hash, tw_hash_bytes(flags, count));
}

#define ADD_FLAGS(hash, ...) add_flags(hash, (bool[]){__VA_ARGS__}, sizeof((bool[]){__VA_ARGS__}))

static uint64_t add_grid(uint64_t hash, const tw_window_grid *grid) {
    hash = add_value(add_value(add_value(hash, &grid->hop), &grid->duration), &grid->phase);
    return tw_digest(tw_digest(hash, (uint64_t)grid->ratio), (uint64_t)grid->first_number);
}

static uint64_t add_join(uint64_t hash, const tw_node *node, const meaning *const inputs[2]) {
    for (tw_side side = TW_LEFT; side <= TW_RIGHT; side++) {
        hash = add_columns(hash, inputs[side], node->join.keys[side]);
        hash = ADD_FLAGS(hash, node->join.is_preserved[side], node->join.matches_once[side]);
        hash = tw_digest(hash, tw_join_is_timed(node) ? inputs[side]->columns[node->join.times[side]] : 0);
    }
    hash = add_value(add_value(hash, &node->join.lower), &node->join.upper);
    return tw_digest(tw_digest(ADD_FLAGS(hash, node->join.ties_come_before), node->join.timing), node->join.direction);
}

static uint64_t add_group(uint64_t hash, const tw_node *node, const meaning *input) {
    const tw_planned_windows *windows = node->group.windows;
    hash = ADD_FLAGS(add_columns(hash, input, node->group.keys), node->group.spreads_errors, node->group.is_transient);
    if (!tw_node_has_behavior(node)) {
        return hash;
    }
    hash = add_value(add_value(tw_digest(hash, input->columns[windows->time]), &windows->delay), &windows->cutoff);
    return tw_digest(ADD_FLAGS(hash, windows->is_exactly_once), windows->idle_ms);
}

static uint64_t add_top_k(uint64_t hash, const tw_node *node, const meaning *input) {
    for (const tw_sort_column *by = node->top_k.order; by < node->top_k.order + node->top_k.order_count; by++) {
        hash = ADD_FLAGS(tw_digest(hash, input->columns[by->column]), by->is_descending, by->has_none_last);
    }
    return tw_digest(add_columns(hash, input, node->top_k.instance), (uint64_t)node->top_k.count);
}

static uint64_t add_sessions(uint64_t hash, const tw_node *node, const meaning *input) {
    hash = tw_digest(add_columns(hash, input, node->sessions.instance), input->columns[node->sessions.time]);
    hash = add_value(add_value(hash, &node->sessions.max_gap), &node->sessions.cutoff);
    hash = tw_digest(hash, node->sessions.predicate ? of_expr(node->sessions.predicate, NULL) : 0);
    return tw_digest(ADD_FLAGS(hash, node->sessions.shows_closing, node->sessions.is_exactly_once),
                     node->sessions.idle_ms);
}

static uint64_t add_search(uint64_t hash, const tw_planned_search *search, const meaning *const inputs[2]) {
    hash = add_columns(hash, inputs[TW_SEARCHED], (tw_column_list){(uint32_t[]){search->item, search->metadata}, 2});
    hash = add_columns(hash, inputs[TW_SOUGHT],
                       (tw_column_list){(uint32_t[]){search->query, search->count, search->filter}, 3});
    return ADD_FLAGS(tw_digest(tw_digest(hash, search->measure), search->dimensions), search->revises);
}

/* What a node does to its rows, beyond what its kind says. */
static uint64_t add_settings(uint64_t hash, const tw_node *node, const meaning *const inputs[2]) {
    const uint64_t *columns = inputs[0]->columns;
    switch (node->kind) {
    case TW_NODE_INTAKE:
        return ADD_FLAGS(hash, node->intake.drops_errors);
    case TW_NODE_FILTER:
        return tw_digest(hash, of_expr(node->condition, columns));
    case TW_NODE_FLATTEN:
        return tw_digest(hash, columns[node->flattened]);
    case TW_NODE_JOIN:
        return add_join(hash, node, inputs);
    case TW_NODE_GROUP:
        return add_group(hash, node, inputs[0]);
    case TW_NODE_CHANGES:
        return ADD_FLAGS(hash, node->changes.merges_updates, node->changes.refuses_retractions);
    case TW_NODE_UPSERTS:
        return tw_digest(tw_digest(hash, columns[TW_ID]), columns[node->upserts.is_upsert]);
    case TW_NODE_SNAPSHOTS:
        return ADD_FLAGS(hash, node->snapshots.only_on_resume);
    case TW_NODE_NEIGHBOURS:
        for (int side = 0; side < 2; side++) {
            hash = add_columns(add_columns(hash, inputs[side], node->neighbours.instance[side]), inputs[side],
                               node->neighbours.order[side]);
        }
        return tw_digest(hash, (uint64_t)node->neighbours.distance);
    case TW_NODE_TOP_K:
        return add_top_k(hash, node, inputs[0]);
    case TW_NODE_SEARCH:
        return add_search(hash, node->search, inputs);
    case TW_NODE_WINDOWS:
        return add_grid(tw_digest(hash, columns[node->windows.time]), &node->windows.grid);
    case TW_NODE_SESSIONS:
        return add_sessions(hash, node, inputs[0]);
    case TW_NODE_GATE:
        hash = tw_digest(tw_digest(hash, columns[node->gate.time]), columns[node->gate.basis]);
        return tw_digest(tw_digest(add_value(hash, &node->gate.span), node->gate.kind), node->gate.idle_ms);
    case TW_NODE_SCOUT:
    case TW_NODE_PACER:
        hash = tw_digest(tw_digest(hash, columns[node->pace.column]), (uint64_t)node->pace.max_difference);
        hash = tw_digest(tw_digest(hash, (uint64_t)node->pace.priority), node->pace.idle_ms);
        return ADD_FLAGS(hash, node->pace.keeps_commits);
    case TW_NODE_HIDE:
        return ADD_FLAGS(add_columns(hash, inputs[0], node->hide.key), node->hide.remembers_ids);
    case TW_NODE_LOOP_END:
        return tw_digest(hash, node->loop_end.round_limit);
    default:
        return hash;
    }
}

static uint64_t of_reducer(const tw_planned_reducer *reducer, const meaning *input) {
    uint64_t hash = tw_digest(add_columns(reducer->kind, input, reducer->arguments), reducer->limit);
    hash = tw_is_statistic(reducer->kind) ? tw_digest(hash, tw_load_word(&reducer->parameter)) : hash;
    return tw_digest(ADD_FLAGS(hash, reducer->skips_nones, reducer->outlives_failures),
                     reducer->udf ? of_expr(reducer->udf, NULL) : 0);
}

static uint64_t of_column(const hashing *self, const tw_node *node, uint32_t column) {
    const meaning *first = &self->all[node->inputs[0]->position];
    uint32_t first_count = node->inputs[0]->column_count;
    if (node->kind == TW_NODE_PROJECT) {
        return of_expr(node->exprs[column], first->columns);
    }
    if (node->kind == TW_NODE_GROUP && column >= node->group.keys.count) {
        return of_reducer(&node->group.reducers[column - node->group.keys.count], first);
    }
    if (node->kind == TW_NODE_SEARCH) {
        const tw_node *queries = node->inputs[TW_SOUGHT];
        uint32_t listed = column - queries->column_count;
        return column < queries->column_count
                   ? self->all[queries->position].columns[column]
                   : tw_digest(self->all[node->position].rows, listed < first_count ? first->columns[listed] : 0);
    }
    if (column < first_count) {
        uint64_t hash = first->columns[column];
        for (uint32_t index = 1; node->kind == TW_NODE_CONCAT && index < node->input_count; index++) {
            hash = tw_digest(hash, self->all[node->inputs[index]->position].columns[column]);
        }
        return hash;
    }
    if (node->input_count == 1) {
        return tw_digest(self->all[node->position].rows, column - first_count);
    }
    uint32_t second_count = node->inputs[1]->column_count;
    return tw_digest(self->all[node->inputs[1]->position].columns[(column - first_count) % second_count],
                     (column - first_count) / second_count);
}

static uint64_t of_rows(const hashing *self, const tw_node *node) {
    const meaning *const inputs[] = {&self->all[node->inputs[0]->position],
                                     &self->all[node->inputs[node->input_count > 1]->position]};
    tw_node_kind kind = node->kind;
    if (kind == TW_NODE_PROJECT || kind == TW_NODE_GUARD || kind == TW_NODE_CONSOLIDATE || kind == TW_NODE_UNIQUE ||
        kind == TW_NODE_SINK) {
        return inputs[0]->rows;
    }
    uint64_t hash = add_text(0, tw_node_kind_name(kind));
    for (uint32_t index = 0; index < node->input_count; index++) {
        const meaning *input = &self->all[node->inputs[index]->position];
        hash = tw_digest(hash, input->rows);
        hash = kind == TW_NODE_LOOP_END ? add_observed(hash, node->inputs[index], input) : hash;
    }
    return add_settings(hash, node, inputs);
}

/* Nodes of one fingerprint keep the same things. */
static tw_status name_state(hashing *self, tw_node *node) {
    const meaning *own = &self->all[node->position];
    node->fingerprint = add_observed(add_text(own->rows, tw_node_kind_name(node->kind)), node, own);
    if (node->kind == TW_NODE_SINK && !node->sink.is_snapshot && !node->sink.kept) {
        return TW_OK;
    }
    for (uint32_t index = 0; index < node->input_count; index++) {
        const tw_facts *facts = &node->inputs[index]->facts;
        node->fingerprint = ADD_FLAGS(node->fingerprint, facts->is_finite, facts->is_append_only);
    }
    if (node->kind == TW_NODE_UNIQUE) {
        node->fingerprint = add_columns(node->fingerprint, own, node->unique.keys);
    }
    return node->kind == TW_NODE_PROJECT && !tw_node_needs_memo(node) ? TW_OK
                                                                      : number(&self->states, &node->fingerprint);
}

static tw_status hash_node(hashing *self, tw_node *node) {
    meaning *own = &self->all[node->position];
    own->columns = TW_ARRAY(&node->plan->arena, uint64_t, node->column_count);
    TW_TRY_ALLOC(own->columns);
    own->rows = node->kind == TW_NODE_SOURCE ? node->source.identity : of_rows(self, node);
    for (uint32_t column = 0; column < node->column_count; column++) {
        own->columns[column] =
            node->kind == TW_NODE_SOURCE ? tw_digest(own->rows, column) : of_column(self, node, column);
        TW_TRY(node->kind == TW_NODE_PROJECT && node->is_observed[column] ? name_calls(self, node->exprs[column])
                                                                          : TW_OK);
    }
    TW_TRY(node->kind == TW_NODE_FILTER ? name_calls(self, node->condition) : TW_OK);
    return name_state(self, node);
}

tw_status tw_take_fingerprints(tw_plan *plan) {
    hashing self = {TW_ARRAY(&plan->arena, meaning, tw_node_count(&plan->order)), tw_buffer_make(plan->memory),
                    tw_buffer_make(plan->memory)};
    tw_status status = self.all ? TW_OK : TW_OUT_OF_MEMORY;
    for (uint32_t index = 0; index < tw_node_count(&plan->order) && status == TW_OK; index++) {
        status = hash_node(&self, tw_node_at(&plan->order, index));
    }
    plan->has_calls_to_journal = self.sites.size > 0;
    tw_buffer_free(&self.sites);
    tw_buffer_free(&self.states);
    return status;
}
