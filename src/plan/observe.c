/* Finds the columns, ids included, that some sink depends on. */
#include "plan/passes.h"

static void observe(tw_node *node, tw_column_list columns) {
    for (uint32_t index = 0; index < columns.count; index++) {
        node->is_observed[columns.at[index]] = true;
    }
}

static void pass_on(const bool *is_observed, tw_node *input) {
    for (uint32_t column = 0; column < input->column_count; column++) {
        input->is_observed[column] |= is_observed[column];
    }
}

static void observe_for_projection(const tw_node *node) {
    for (uint32_t column = 0; column < node->column_count; column++) {
        if (node->is_observed[column]) {
            tw_expr_mark_columns(node->exprs[column], node->inputs[0]->is_observed);
        }
    }
}

static void observe_for_group(const tw_node *node) {
    uint32_t key_count = node->group.keys.count;
    observe(node->inputs[0], node->group.keys);
    for (uint32_t column = key_count; column < node->column_count; column++) {
        /* A state decides whether its group has a row. */
        node->is_observed[column] |= node->group.reducers[column - key_count].kind == TW_REDUCE_STATEFUL;
        if (node->is_observed[column]) {
            observe(node->inputs[0], node->group.reducers[column - key_count].arguments);
        }
    }
}

static void observe_for_neighbours(const tw_node *node) {
    const bool *before = node->is_observed + node->inputs[0]->column_count;
    pass_on(node->is_observed, node->inputs[0]);
    pass_on(before, node->inputs[1]);
    pass_on(before + node->inputs[1]->column_count, node->inputs[1]);
    for (int side = 0; side < 2; side++) {
        node->inputs[side]->is_observed[TW_ID] = true;
        observe(node->inputs[side], node->neighbours.instance[side]);
        observe(node->inputs[side], node->neighbours.order[side]);
    }
}

static void observe_for_top_k(const tw_node *node) {
    tw_node *input = node->inputs[0];
    pass_on(node->is_observed, input);
    observe(input, node->top_k.instance);
    input->is_observed[TW_ID] = true;
    for (uint32_t index = 0; index < node->top_k.order_count; index++) {
        input->is_observed[node->top_k.order[index].column] = true;
    }
}

static void observe_for_search(const tw_node *node) {
    const tw_planned_search *search = node->search;
    tw_node *data = node->inputs[TW_SEARCHED];
    tw_node *queries = node->inputs[TW_SOUGHT];
    bool *own = node->is_observed;
    own[search->query] = own[search->count] = own[search->filter] = true;
    own[TW_ID] |= tw_search_remembers(node);
    own[node->column_count - 1] |= search->revises;
    /* A query that changes in any way is asked anew. */
    if (!search->revises && !queries->facts.is_append_only) {
        memset(own, true, queries->column_count);
    }
    pass_on(own, queries);
    pass_on(own + queries->column_count, data);
    data->is_observed[TW_ID] = data->is_observed[search->item] = data->is_observed[search->metadata] = true;
}

/* What a node needs of its own columns, whoever reads it. */
static void observe_own(tw_node *node) {
    if (node->kind == TW_NODE_SINK || node->kind == TW_NODE_CHANGES || node->kind == TW_NODE_SNAPSHOTS) {
        memset(node->is_observed, true, node->column_count);
    }
    if (node->kind == TW_NODE_SINK) {
        /* One row's going and an equal row's coming are two changes, and only their ids tell them apart. */
        node->is_observed[TW_ID] = node->sink.wants_ids || !(node->facts.is_append_only || node->sink.is_snapshot);
        observe(node, node->sink.sort_by);
    } else if (node->kind == TW_NODE_UNIQUE) {
        observe(node, node->unique.keys);
    } else if (node->kind == TW_NODE_UPSERTS) {
        node->is_observed[TW_ID] = node->is_observed[node->upserts.is_upsert] = true;
    } else if (node->kind == TW_NODE_HIDE && tw_hide_follows_ids(node)) {
        memset(node->is_observed, true, node->column_count);
    } else if (node->kind == TW_NODE_SESSIONS) {
        node->is_observed[TW_ID] |= tw_sessions_order_by_id(node);
    }
}

static void observe_times(const tw_node *node) {
    bool *is_observed = node->inputs[0]->is_observed;
    if (tw_node_minds_every_change(node)) {
        memset(is_observed, true, node->inputs[0]->column_count);
    } else if (node->kind == TW_NODE_GATE) {
        is_observed[node->gate.time] = is_observed[node->gate.basis] = true;
    } else if (node->kind == TW_NODE_SCOUT || node->kind == TW_NODE_PACER) {
        is_observed[node->pace.column] = true;
    } else if (node->kind == TW_NODE_WINDOWS) {
        is_observed[node->windows.time] = true;
    } else if (node->kind == TW_NODE_SESSIONS) {
        is_observed[node->sessions.time] = true;
        observe(node->inputs[0], node->sessions.instance);
    } else if (tw_node_has_behavior(node)) {
        is_observed[node->group.windows->time] = true;
    }
}

static bool can_reject_rows(const tw_node *node) {
    bool can = node->kind == TW_NODE_FLATTEN || node->kind == TW_NODE_WINDOWS || tw_node_follows_event_time(node) ||
               (node->kind == TW_NODE_FILTER && !node->condition->is_total);
    for (uint32_t column = 0; node->kind == TW_NODE_PROJECT && column < node->column_count; column++) {
        can |= node->is_observed[column] && !node->exprs[column]->is_total;
    }
    return can;
}

static void observe_positions(tw_node *node) {
    tw_node *input = node->inputs[0];
    if (input->positions.are_carried && can_reject_rows(node)) {
        input->is_observed[input->positions.column] = true;
        if (node->kind == TW_NODE_SESSIONS) { /* It finds its late rows among those that it has stored. */
            node->is_observed[node->positions.column] = true;
        }
    }
}

static void observe_inputs(tw_node *node) {
    observe_own(node);
    if (node->kind == TW_NODE_PROJECT) {
        observe_for_projection(node);
    } else if (node->kind == TW_NODE_GROUP) {
        observe_for_group(node);
    } else if (node->kind == TW_NODE_NEIGHBOURS) {
        observe_for_neighbours(node);
    } else if (node->kind == TW_NODE_TOP_K) {
        observe_for_top_k(node);
    } else if (node->kind == TW_NODE_SEARCH) {
        observe_for_search(node);
    } else if (node->kind == TW_NODE_LOOP_END) {
        for (uint32_t index = 0, count = node->input_count / 2; index < count; index++) {
            pass_on(node->inputs[index]->is_observed, node->inputs[count + index]);
        }
    } else if (node->kind == TW_NODE_JOIN) {
        for (tw_side side = TW_LEFT; side <= TW_RIGHT; side++) {
            tw_join_mark_needed(node, side, node->inputs[side]->is_observed);
        }
    } else {
        for (uint32_t index = 0; index < (node->kind == TW_NODE_PACER ? 1 : node->input_count); index++) {
            pass_on(node->is_observed, node->inputs[index]);
        }
    }
    if (node->kind == TW_NODE_FILTER) {
        tw_expr_mark_columns(node->condition, node->inputs[0]->is_observed);
    } else if (node->kind == TW_NODE_FLATTEN) {
        node->inputs[0]->is_observed[node->flattened] = true;
    } else if (node->kind == TW_NODE_GUARD) {
        observe(node->inputs[0], node->guard.columns);
    }
    if (node->input_count > 0) {
        observe_times(node);
        observe_positions(node);
    }
    if (tw_node_calls_by_id(node)) {
        node->inputs[0]->is_observed[TW_ID] = true;
    }
}

static size_t count_observed_in_loops(const tw_plan *plan) {
    size_t count = 0;
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        const tw_node *node = tw_node_at(&plan->order, index);
        for (uint32_t column = 0; node->kind == TW_NODE_VARIABLE && column < node->column_count; column++) {
            count += node->is_observed[column];
        }
    }
    return count;
}

tw_status tw_observe_columns(tw_plan *plan, bool prunes) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        node->is_observed = TW_ARRAY(&plan->arena, bool, node->column_count);
        TW_TRY_ALLOC(node->is_observed);
        memset(node->is_observed, !prunes, node->column_count);
    }
    /* What a loop's variable needs, the round before must make. That can need more of the variables in turn. */
    for (size_t before = SIZE_MAX; prunes && before != count_observed_in_loops(plan);) {
        before = count_observed_in_loops(plan);
        for (uint32_t index = tw_node_count(&plan->order); index-- > 0;) {
            observe_inputs(tw_node_at(&plan->order, index));
        }
    }
    return TW_OK;
}
