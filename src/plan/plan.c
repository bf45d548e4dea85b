#include "plan/plan.h"

tw_node *tw_node_create(tw_plan *plan, tw_node_kind kind, tw_node *const *inputs, uint32_t input_count) {
    tw_node node = {.plan = plan,
                    .kind = kind,
                    .origin = plan->origin,
                    .name = plan->name,
                    .naming = plan->naming,
                    .serial = plan->node_count++,
                    .input_count = input_count};
    node.inputs = TW_COPY(&plan->arena, tw_node *, inputs, input_count);
    for (uint32_t index = 0; index < input_count; index++) {
        node.depth = TW_MAX(node.depth, inputs[index]->depth + 1);
    }
    if (input_count > 0) {
        node.columns = inputs[0]->columns;
        node.column_count = inputs[0]->column_count;
    }
    return node.inputs ? TW_COPY(&plan->arena, tw_node, &node, 1) : NULL;
}

tw_node *tw_node_insert(tw_node_kind kind, tw_node *input, const tw_node *cause) {
    tw_node *node = tw_node_create(input->plan, kind, &input, 1);
    if (node) {
        node->origin = cause->origin;
        node->is_observed = input->is_observed;
        node->facts = input->facts;
        node->positions = input->positions;
        node->loop = input->loop;
        node->has_unique_ids = input->has_unique_ids;
        node->consumer_count = 1;
    }
    return node;
}

tw_node *tw_node_wrap(tw_node *node, tw_node_kind kind) {
    tw_node *moved = TW_COPY(&node->plan->arena, tw_node, node, 1);
    tw_node *wrapper = moved ? tw_node_insert(kind, moved, moved) : NULL;
    if (!wrapper) {
        return NULL;
    }
    *node = *wrapper;
    return moved;
}

bool tw_join_keeps_probe_side(const tw_node *join) {
    tw_side build = join->join.build_side;
    if (join->join.timing == TW_AS_OF_NOW) {
        return false;
    }
    return !join->inputs[build]->facts.is_finite || join->join.matches_once[TW_LEFT] ||
           join->join.matches_once[TW_RIGHT] ||
           (join->join.is_preserved[build] && !join->inputs[tw_other_side(build)]->facts.is_finite);
}

void tw_join_mark_needed(const tw_node *join, tw_side side, bool *is_needed) {
    for (uint32_t column = 0; column < join->inputs[side]->column_count; column++) {
        is_needed[column] |= join->is_observed[tw_join_offset(join, side) + column];
    }
    for (uint32_t index = 0; index < join->join.keys[side].count; index++) {
        is_needed[join->join.keys[side].at[index]] = true;
    }
    /* A side of any other join may have no columns at all. */
    if (tw_join_is_timed(join)) {
        is_needed[join->join.times[side]] = true;
        is_needed[TW_ID] |= join->join.timing == TW_ASOF && side == join->join.build_side;
    }
}

bool tw_sessions_order_by_id(const tw_node *sessions) {
    return sessions->sessions.predicate || tw_after(0, &sessions->sessions.max_gap) <= 0;
}

bool tw_search_remembers(const tw_node *search) {
    return !search->inputs[TW_SOUGHT]->facts.is_append_only ||
           (search->search->revises && !search->inputs[TW_SEARCHED]->facts.is_finite);
}

bool tw_hide_follows_ids(const tw_node *hide) {
    const tw_facts *input = &hide->inputs[0]->facts;
    bool hides_revisions = !hide->hide.only_hides_retractions || input->forgetting_depth > 1;
    return hide->hide.remembers_ids ? !input->is_append_only : hides_revisions && !input->only_forgets;
}

bool tw_node_has_behavior(const tw_node *node) {
    const tw_planned_windows *windows = node->kind == TW_NODE_GROUP ? node->group.windows : NULL;
    return windows && (windows->delays || windows->closes);
}

bool tw_node_minds_every_change(const tw_node *node) {
    bool minds = (node->kind == TW_NODE_GATE && node->gate.kind >= TW_GATE_FORGET) ||
                 (node->kind == TW_NODE_JOIN && node->join.timing == TW_AS_OF_NOW) ||
                 (node->kind == TW_NODE_SESSIONS && node->sessions.closes && node->inputs[0]->facts.forgetting_depth) ||
                 (node->kind == TW_NODE_HIDE && tw_hide_follows_ids(node));
    return minds && !node->inputs[0]->facts.is_append_only;
}

static bool calls_udf(const tw_node *node, bool only_nondeterministic) {
    uint32_t count = node->kind == TW_NODE_PROJECT ? node->column_count : node->kind == TW_NODE_FILTER;
    for (uint32_t index = 0; index < count; index++) {
        const tw_expr *expr = node->kind == TW_NODE_FILTER ? node->condition : node->exprs[index];
        bool is_computed = node->kind == TW_NODE_FILTER || !node->is_observed || node->is_observed[index];
        if (is_computed && (only_nondeterministic ? expr->calls_nondeterministic_udf : expr->calls_udf)) {
            return true;
        }
    }
    return false;
}

/* Whether a group has a reducer of this kind, or a later one up to the stateful. */
static bool has_reducer_from(const tw_node *node, tw_reducer_kind kind) {
    bool has = false;
    for (uint32_t index = 0; node->kind == TW_NODE_GROUP && index < node->column_count - node->group.keys.count;
         index++) {
        has |= node->group.reducers[index].kind >= kind && node->group.reducers[index].kind <= TW_REDUCE_STATEFUL;
    }
    return has;
}

bool tw_node_calls_udf(const tw_node *node) {
    return calls_udf(node, false) || has_reducer_from(node, TW_REDUCE_STATEFUL) ||
           (node->kind == TW_NODE_SESSIONS && node->sessions.predicate);
}

bool tw_node_depends_on_time(const tw_node *node) {
    return node->kind == TW_NODE_CHANGES || node->kind == TW_NODE_UPSERTS || node->kind == TW_NODE_SNAPSHOTS ||
           (node->kind == TW_NODE_JOIN && (node->join.matches_once[TW_LEFT] || node->join.matches_once[TW_RIGHT] ||
                                           node->join.timing == TW_AS_OF_NOW)) ||
           has_reducer_from(node, TW_REDUCE_ESTIMATE);
}

bool tw_node_follows_event_time(const tw_node *node) {
    return node->kind == TW_NODE_GATE || tw_node_has_behavior(node) ||
           (node->kind == TW_NODE_SESSIONS && node->sessions.closes);
}

bool tw_node_is_in_live_loop(const tw_node *node) { return node->loop && !node->loop->facts.is_finite; }

bool tw_node_needs_memo(const tw_node *node) { return calls_udf(node, true) && !node->inputs[0]->facts.is_append_only; }

bool tw_node_calls_by_id(const tw_node *node) {
    return node->plan->is_persistent ? calls_udf(node, true) : tw_node_needs_memo(node);
}

bool tw_node_has_only_states(const tw_node *node) {
    bool has = has_reducer_from(node, TW_REDUCE_STATEFUL);
    for (uint32_t index = 0; has && index < node->column_count - node->group.keys.count; index++) {
        has = node->group.reducers[index].kind == TW_REDUCE_STATEFUL;
    }
    return has && !node->group.windows;
}

bool tw_node_streams(const tw_node *node, uint32_t input) {
    switch (node->kind) {
    case TW_NODE_INTAKE:
    case TW_NODE_PROJECT:
    case TW_NODE_FILTER:
    case TW_NODE_GUARD:
    case TW_NODE_CONCAT:
    case TW_NODE_FLATTEN:
    case TW_NODE_GATHER:
    case TW_NODE_UNIQUE:
    case TW_NODE_CHANGES:
    case TW_NODE_UPSERTS:
    case TW_NODE_WINDOWS:
    case TW_NODE_GATE:
    case TW_NODE_HIDE:
    case TW_NODE_NEGATE:
    case TW_NODE_VARIABLE:
        return true;
    case TW_NODE_CONSOLIDATE:
        return !node->consolidate.always_waits;
    case TW_NODE_JOIN:
        return input != node->join.build_side;
    default:
        return false;
    }
}

static tw_status list_observed(const tw_node *node, bool only_identifying, tw_column_list *out) {
    uint32_t *columns = TW_ARRAY(&node->plan->arena, uint32_t, node->column_count);
    TW_TRY_ALLOC(columns);
    *out = (tw_column_list){columns, 0};
    for (uint32_t column = 0; column < node->column_count; column++) {
        columns[out->count] = column;
        out->count += node->is_observed[column] && !(only_identifying && tw_column_shifts(node, column));
    }
    return TW_OK;
}

tw_status tw_node_observed(const tw_node *node, tw_column_list *out) { return list_observed(node, false, out); }

tw_status tw_node_identifying(const tw_node *node, tw_column_list *out) { return list_observed(node, true, out); }

tw_status tw_node_append(tw_buffer *nodes, tw_node *node) {
    return tw_buffer_append(nodes, (const void *)&node, sizeof(tw_node *));
}

static tw_status place(tw_node *node) {
    tw_plan *plan = node->plan;
    if (node->visit == plan->visit) {
        return TW_OK;
    }
    node->visit = plan->visit;
    node->consumer_count = 0;
    for (const tw_node_link *link = node->after; link; link = link->next) {
        TW_TRY(place(link->node));
    }
    for (tw_node **input = node->inputs; input < node->inputs + node->input_count; input++) {
        while ((*input)->is_bypassed) {
            *input = (*input)->inputs[0];
        }
        TW_TRY(place(*input));
        (*input)->consumer_count++;
    }
    node->position = tw_node_count(&plan->order);
    return tw_node_append(&plan->order, node);
}

tw_status tw_plan_sort(tw_plan *plan) {
    plan->visit++;
    plan->order.size = 0;
    for (uint32_t index = 0; index < tw_node_count(&plan->sinks); index++) {
        TW_TRY(place(tw_node_at(&plan->sinks, index)));
    }
    return TW_OK;
}
