/* Finds each loop's body, and prepares the body of a loop whose input can change after the first commit.
 *
 * Over finite input, rounds are plain commits of the body. Otherwise a change is a difference in two directions, from
 * the last commit and from the last round, and operators that keep state must keep it by round. Joins then do so
 * themselves, and groups between two operators that do it for them. Outer joins are rewritten in terms of those two. */
#include "plan/passes.h"

static tw_status refuse(const tw_node *node, const char *message) {
    tw_error *err = &node->plan->error;
    tw_fail(err, TW_BAD_VALUE, "%s", message);
    tw_error_set_origin(err, node->origin);
    return TW_BAD_VALUE;
}

static tw_status check_body_node(const tw_node *node) {
    if (node->kind == TW_NODE_SINK) {
        return refuse(node, "a table inside a loop cannot be an output; return it from the loop");
    }
    if (tw_node_depends_on_time(node) || tw_node_follows_event_time(node) || node->kind == TW_NODE_NEIGHBOURS ||
        node->kind == TW_NODE_TOP_K || node->kind == TW_NODE_SEARCH || node->kind == TW_NODE_SESSIONS ||
        node->kind == TW_NODE_HIDE || (node->kind == TW_NODE_JOIN && tw_join_is_timed(node))) {
        return refuse(node, "an operation that depends on the order of rows or of commits cannot be inside a loop");
    }
    return TW_OK;
}

tw_status tw_find_loops(tw_plan *plan) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        bool is_variable = node->kind == TW_NODE_VARIABLE;
        if (is_variable && !node->variable.end) {
            return refuse(node, "a loop's variable is used outside any loop");
        }
        node->loop = is_variable ? node->variable.end : NULL;
        for (uint32_t input = 0; input < node->input_count; input++) {
            TW_ASSERT(node->inputs[input]);
            tw_node *loop = node->inputs[input]->loop;
            tw_node *own = node->kind == TW_NODE_LOOP_RESULT ? node->inputs[1] : node->loop;
            if (loop && (is_variable || (own && loop != own) || (node->kind == TW_NODE_LOOP_END && loop != node))) {
                return refuse(node, "a loop cannot be inside another, or read the tables inside another");
            }
            node->loop = loop && node->kind != TW_NODE_LOOP_RESULT ? loop : node->loop;
        }
        TW_TRY(node->loop ? check_body_node(node) : TW_OK);
    }
    return TW_OK;
}

/* Outer joins */

/* `source` starts with the columns of one side of `join`. Gives them their places among the join's, and None for the
 * rest. */
static tw_node *padded(tw_node *source, const tw_node *join, tw_side side) {
    tw_plan *plan = join->plan;
    tw_node *node = source ? tw_node_insert(TW_NODE_PROJECT, source, join) : NULL;
    tw_expr **exprs = TW_ARRAY(&plan->arena, tw_expr *, join->column_count);
    tw_expr_maker maker = {&plan->arena, join->origin, &plan->error};
    tw_expr *none = NULL;
    bool is_made = node && exprs && tw_make_constant(&maker, (tw_value){.kind = TW_NONE}, &none) == TW_OK;
    for (uint32_t column = 0; is_made && column < join->column_count; column++) {
        uint32_t own = column - tw_join_offset(join, side);
        is_made = (own < join->inputs[side]->column_count
                       ? tw_make_column(&maker, source, own, source->columns[own].type, &exprs[column])
                       : tw_make_cast(&maker, none, join->columns[column].type, &exprs[column])) == TW_OK;
    }
    if (is_made) {
        node->exprs = exprs;
        node->columns = join->columns;
        node->column_count = join->column_count;
    }
    return is_made ? node : NULL;
}

/* A group of the keys of one side of `join`, which are its only columns. */
static tw_node *distinct_keys(const tw_node *join, tw_side side) {
    tw_plan *plan = join->plan;
    tw_node *input = join->inputs[side];
    tw_column_list keys = join->join.keys[side];
    tw_node *chosen = tw_node_insert(TW_NODE_PROJECT, input, join);
    tw_field *columns = TW_ARRAY(&plan->arena, tw_field, keys.count);
    tw_expr **exprs = TW_ARRAY(&plan->arena, tw_expr *, keys.count);
    uint32_t *positions = TW_ARRAY(&plan->arena, uint32_t, keys.count);
    tw_expr_maker maker = {&plan->arena, join->origin, &plan->error};
    bool is_made = chosen && columns && exprs && positions;
    for (uint32_t index = 0; is_made && index < keys.count; index++) {
        positions[index] = index;
        columns[index] = input->columns[keys.at[index]];
        is_made = tw_make_column(&maker, input, keys.at[index], columns[index].type, &exprs[index]) == TW_OK;
    }
    if (!is_made) {
        return NULL;
    }
    chosen->exprs = exprs;
    chosen->columns = columns;
    chosen->column_count = keys.count;
    tw_node *group = tw_node_insert(TW_NODE_GROUP, chosen, join);
    if (group) {
        group->group.keys = (tw_column_list){positions, keys.count};
    }
    return group;
}

/* The rows of one side that have a match, each once, followed by the keys. */
static tw_node *matched_rows(const tw_node *join, tw_side side) {
    tw_node *rows = join->inputs[side];
    tw_node *keys = distinct_keys(join, tw_other_side(side));
    tw_node *node = keys ? tw_node_create(join->plan, TW_NODE_JOIN, (tw_node *[]){rows, keys}, 2) : NULL;
    tw_field *columns = node ? TW_ARRAY(&join->plan->arena, tw_field, rows->column_count + keys->column_count) : NULL;
    if (!columns) {
        return NULL;
    }
    memcpy(columns, rows->columns, rows->column_count * sizeof *columns);
    memcpy(columns + rows->column_count, keys->columns, keys->column_count * sizeof *columns);
    node->origin = join->origin;
    node->columns = columns;
    node->column_count += keys->column_count;
    node->join.keys[TW_LEFT] = join->join.keys[side];
    node->join.keys[TW_RIGHT] = keys->group.keys;
    node->join.build_side = TW_RIGHT;
    return node;
}

/* outer = inner + Σ over the preserved sides of ( padded rows − padded matched rows ) */
static tw_status expand_outer_join(tw_node *node) {
    tw_node *inner = TW_COPY(&node->plan->arena, tw_node, node, 1);
    TW_TRY_ALLOC(inner);
    tw_node *terms[5] = {inner};
    uint32_t count = 1;
    for (tw_side side = TW_LEFT; side <= TW_RIGHT; side++) {
        if (node->join.is_preserved[side]) {
            inner->join.is_preserved[side] = false;
            tw_node *matched = padded(matched_rows(node, side), node, side);
            terms[count++] = padded(node->inputs[side], node, side);
            terms[count++] = matched ? tw_node_insert(TW_NODE_NEGATE, matched, node) : NULL;
            TW_TRY_ALLOC(terms[count - 2] && terms[count - 1]);
        }
    }
    tw_node *sum = tw_node_create(node->plan, TW_NODE_CONCAT, terms, count);
    tw_node *net = sum ? tw_node_insert(TW_NODE_CONSOLIDATE, sum, node) : NULL;
    TW_TRY_ALLOC(net);
    net->consolidate.always_waits = true;
    *node = *net;
    return TW_OK;
}

tw_status tw_expand_outer_joins_in_loops(tw_plan *plan) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        if (node->kind == TW_NODE_JOIN && tw_node_is_in_live_loop(node) && tw_join_keeps_probe_side(node) &&
            (node->join.is_preserved[TW_LEFT] || node->join.is_preserved[TW_RIGHT])) {
            TW_TRY(expand_outer_join(node));
        }
    }
    return TW_OK;
}

/* Rounds */

static tw_status keep_group_by_round(tw_node *node) {
    /* The keys are the first columns both before the group and after it. */
    tw_column_list keys = node->group.keys;
    memset(node->is_observed, true, keys.count);
    tw_node *recall = tw_node_insert(TW_NODE_RECALL, node->inputs[0], node);
    tw_node *rows = recall ? tw_node_insert(TW_NODE_CONSOLIDATE, recall, node) : NULL;
    tw_node *group = rows ? tw_node_wrap(node, TW_NODE_REVISE) : NULL;
    TW_TRY_ALLOC(group);
    recall->history.keys = node->history.keys = keys;
    recall->history.revise = node;
    /* In each round the group sees whole keys, and starts from nothing. */
    group->inputs[0] = rows;
    rows->facts.is_append_only = group->facts.is_finite = true;
    return TW_OK;
}

tw_status tw_keep_state_by_round(tw_plan *plan) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        if (!tw_node_is_in_live_loop(node)) {
            continue;
        }
        /* Its results would be kept for rows that are long gone. */
        if (tw_node_needs_memo(node) && !node->loop->facts.is_append_only) {
            return refuse(node, "a function inside a loop whose input can lose rows must be declared deterministic");
        }
        if (node->kind == TW_NODE_GROUP) {
            TW_TRY(keep_group_by_round(node));
        } else if (node->kind == TW_NODE_JOIN && tw_join_keeps_probe_side(node)) {
            node->join.has_rounds = true;
            TW_TRY_ALLOC(tw_node_wrap(node, TW_NODE_DELAY));
        }
    }
    return TW_OK;
}
