/* Spreads a plan over ranks, by putting an exchange wherever rows must meet, or are worth sharing out.
 *
 * It follows the fingerprints, so that what is stored means the same to any number of ranks. What was consolidated in
 * one process is so only rank by rank here. That is enough to cancel the passing rows of one key, but whatever needs
 * more gets a consolidation after its exchange. */
#include "plan/passes.h"
#include "value/type.h"

/* By position. */
typedef struct {
    bool *is_even;   /* Its rows have been through an exchange. */
    bool *is_stream; /* Their order may still decide which upsert is the latest. */
} spreading;

static const uint32_t ID_COLUMN = TW_ID;
static const tw_column_list ID = {&ID_COLUMN, 1};

/* `table` has the keys' types, but where `first` is given and holds None. */
static tw_status by_keys_like(const tw_node *first, tw_column_list first_keys, const tw_node *table,
                              tw_column_list keys, tw_planned_exchange *out) {
    tw_type *types = TW_ARRAY(&table->plan->arena, tw_type, keys.count);
    TW_TRY_ALLOC(types);
    for (uint32_t index = 0; index < keys.count; index++) {
        bool is_first = first && tw_holds_none(first->columns[first_keys.at[index]].type);
        types[index] = is_first ? first->columns[first_keys.at[index]].type : table->columns[keys.at[index]].type;
    }
    *out = (tw_planned_exchange){.route = TW_ROUTE_BY_KEY, .keys = keys, .key_types = types};
    return TW_OK;
}

static tw_status by_keys(const tw_node *node, tw_column_list keys, tw_planned_exchange *out) {
    return by_keys_like(NULL, keys, node->inputs[0], keys, out);
}

static tw_status by_shared_keys(const tw_node *node, const tw_column_list keys[2], uint32_t input,
                                tw_planned_exchange *out) {
    if (node->input_count == 1) {
        return by_keys(node, keys[0], out);
    }
    TW_TRY(by_keys_like(node->inputs[0], keys[0], node->inputs[1], keys[1], out));
    out->keys = keys[input];
    return TW_OK;
}

/* By the columns that are observed of `table`, which the input has too. */
static tw_status by_rows(const tw_node *table, tw_planned_exchange *out) {
    tw_column_list observed;
    TW_TRY(tw_node_identifying(table, &observed));
    return by_keys_like(NULL, observed, table, observed, out);
}

static tw_status route_to_computing(const spreading *self, const tw_node *node, tw_planned_exchange *out) {
    if (tw_node_needs_memo(node)) {
        return by_keys(node, ID, out);
    }
    uint32_t input = node->inputs[0]->position;
    bool is_worth_sharing = tw_node_calls_udf(node) && !self->is_stream[input] && !self->is_even[input];
    out->route = is_worth_sharing ? TW_ROUTE_EVENLY : TW_ROUTE_NONE;
    return TW_OK;
}

static bool follows_recall(const tw_node *group) {
    return group->inputs[0]->kind == TW_NODE_CONSOLIDATE && group->inputs[0]->inputs[0]->kind == TW_NODE_RECALL;
}

static tw_status route_to(const spreading *self, const tw_node *node, uint32_t input, tw_planned_exchange *out) {
    switch (node->kind) {
    case TW_NODE_PROJECT:
    case TW_NODE_FILTER:
        return route_to_computing(self, node, out);
    case TW_NODE_JOIN:
        return by_shared_keys(node, node->join.keys, input, out);
    case TW_NODE_NEIGHBOURS:
        return by_shared_keys(node, node->neighbours.instance, input, out);
    case TW_NODE_TOP_K:
        return by_keys(node, node->top_k.instance, out);
    case TW_NODE_SEARCH:
        return node->inputs[input]->is_observed[TW_ID] ? by_keys_like(NULL, ID, node->inputs[input], ID, out) : TW_OK;
    case TW_NODE_GROUP:
        return follows_recall(node) ? TW_OK : by_keys(node, node->group.keys, out);
    case TW_NODE_RECALL:
        return by_keys(node, node->history.keys, out);
    case TW_NODE_SESSIONS:
        return by_keys(node, node->sessions.instance, out);
    case TW_NODE_UNIQUE:
        return by_keys(node, node->unique.keys, out);
    case TW_NODE_HIDE:
        return tw_hide_follows_ids(node) ? by_keys(node, node->hide.key, out) : TW_OK;
    case TW_NODE_CHANGES:
        return node->inputs[0]->is_observed[TW_ID] ? by_keys(node, ID, out) : by_rows(node->inputs[0], out);
    case TW_NODE_UPSERTS:
        TW_TRY(by_keys(node, ID, out));
        out->keeps_order = true;
        return TW_OK;
    case TW_NODE_GATE:
        return node->gate.kind == TW_GATE_IGNORE_LATE ? TW_OK : by_rows(node, out);
    case TW_NODE_CONSOLIDATE:
        /* The terms of an outer join in a loop cancel each other, and come from different ranks. */
        return node->loop && node->consolidate.always_waits ? by_rows(node, out) : TW_OK;
    case TW_NODE_SNAPSHOTS:
    case TW_NODE_VARIABLE:
    case TW_NODE_LOOP_RESULT:
        return input == 0 ? by_rows(node, out) : TW_OK;
    case TW_NODE_LOOP_END:
        /* A row must meet itself as it was in the round before. */
        return input >= node->input_count / 2 ? by_rows(node->inputs[input - (node->input_count / 2)], out) : TW_OK;
    case TW_NODE_SCOUT:
    case TW_NODE_PACER:
    case TW_NODE_SINK:
        out->route = input == 0 && node->inputs[0]->is_spread ? TW_ROUTE_TO_LEADER : TW_ROUTE_NONE;
        return TW_OK;
    default:
        return TW_OK;
    }
}

/* A group's rows differ in their keys, so they are consolidated on whichever ranks they are. */
static bool is_consolidated_everywhere(const tw_node *table) {
    while (table->facts.is_consolidated && !table->facts.is_append_only &&
           (table->kind == TW_NODE_PROJECT || table->kind == TW_NODE_FILTER)) {
        table = table->inputs[0];
    }
    return table->facts.is_append_only || (table->kind == TW_NODE_GROUP && table->facts.is_consolidated);
}

static tw_status insert_exchange(tw_node *node, uint32_t input, tw_planned_exchange planned) {
    tw_node **edge = &node->inputs[input];
    bool has_own =
        (*edge)->kind == TW_NODE_CONSOLIDATE && (*edge)->consumer_count == 1 && !(*edge)->consolidate.always_waits;
    if (input == 0 && tw_node_needs_consolidated_input(node) && (has_own || !is_consolidated_everywhere(*edge))) {
        TW_TRY(has_own ? TW_OK : tw_consolidate_input(node));
        edge = &(*edge)->inputs[0];
    }
    *edge = tw_node_insert(TW_NODE_EXCHANGE, *edge, node);
    TW_TRY_ALLOC(*edge);
    (*edge)->exchange = planned;
    return TW_OK;
}

static tw_status spread_node(const spreading *self, tw_node *node) {
    bool *is_stream = &self->is_stream[node->position];
    bool *is_even = &self->is_even[node->position];
    if (node->kind == TW_NODE_SOURCE) {
        *is_stream = node->source.must_keep_order;
        node->is_spread = node->source.facts.can_be_shared && !*is_stream;
        return TW_OK;
    }
    tw_planned_exchange *planned = TW_ZEROS(&node->plan->arena, tw_planned_exchange, node->input_count);
    TW_TRY_ALLOC(planned);
    *is_even = true;
    for (uint32_t input = 0; input < node->input_count; input++) {
        const tw_node *from = node->inputs[input];
        TW_TRY(route_to(self, node, input, &planned[input]));
        tw_route route = planned[input].route;
        node->is_spread |= route == TW_ROUTE_NONE ? from->is_spread : route != TW_ROUTE_TO_LEADER;
        *is_even &= route == TW_ROUTE_NONE ? self->is_even[from->position] : route != TW_ROUTE_TO_LEADER;
        *is_stream |= route == TW_ROUTE_NONE && self->is_stream[from->position];
    }
    for (uint32_t input = 0; input < node->input_count; input++) {
        TW_TRY(planned[input].route == TW_ROUTE_NONE ? TW_OK : insert_exchange(node, input, planned[input]));
    }
    return TW_OK;
}

tw_status tw_spread_over_ranks(tw_plan *plan) {
    uint32_t count = tw_node_count(&plan->order);
    spreading self = {TW_ZEROS(&plan->arena, bool, count), TW_ZEROS(&plan->arena, bool, count)};
    TW_TRY_ALLOC(self.is_even && self.is_stream);
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(spread_node(&self, tw_node_at(&plan->order, index)));
    }
    return tw_plan_sort(plan);
}
