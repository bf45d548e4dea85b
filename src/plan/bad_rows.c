/* Makes a plan leave out bad rows, and carry positions to where rows can be rejected.
 *
 * A position is one more column, after a table's own. So nothing is renumbered, and pruning drops it where no operator
 * that can reject a row lies ahead. An operator that appends columns is followed by a projection that restores this.
 *
 * A source that retracts may not know where the row once was. Such positions **shift**: no state holds them, so they
 * cannot keep a retraction from its row, and a row that comes out of state has None. */
#include "plan/passes.h"
#include "value/type.h"

static tw_field position_field(void) {
    return (tw_field){"source position", tw_type_with_none(tw_type_of(TW_BYTES), true)};
}

tw_status tw_settle_bad_rows(tw_plan *plan, tw_run_options *options) {
    TW_TRY(tw_plan_sort(plan));
    plan->rejected = plan->rejected && plan->rejected->visit == plan->visit ? plan->rejected : NULL;
    if (options->bad_rows == TW_BAD_ROWS_UNSAID && plan->rejected) {
        options->bad_rows = TW_BAD_ROWS_REJECT;
    }
    if (options->bad_rows != TW_BAD_ROWS_UNSAID) {
        options->continues_on_error = options->bad_rows == TW_BAD_ROWS_REJECT;
    }
    return TW_OK;
}

/* Columns */

static tw_status insert_position(tw_node *node, uint32_t at, bool shifts) {
    tw_field *columns = TW_ARRAY(&node->plan->arena, tw_field, node->column_count + 1);
    TW_TRY_ALLOC(columns);
    for (uint32_t column = 0; column < node->column_count; column++) {
        columns[column + (column >= at)] = node->columns[column];
    }
    columns[at] = position_field();
    node->columns = columns;
    node->column_count++;
    node->positions = (tw_planned_positions){true, shifts, at};
    return TW_OK;
}

static tw_status read_column(tw_node *projection, uint32_t column, uint32_t from) {
    const tw_node *input = projection->inputs[0];
    tw_expr_maker maker = {&projection->plan->arena, projection->origin, &projection->plan->error};
    return tw_make_column(&maker, input, from, input->columns[from].type, &projection->exprs[column]);
}

/* Makes `node` a projection of its input's columns, without the position. */
static tw_status select_own_columns(tw_node *node) {
    const tw_node *input = node->inputs[0];
    node->column_count = input->column_count - input->positions.are_carried;
    node->columns = TW_ARRAY(&node->plan->arena, tw_field, node->column_count);
    node->exprs = TW_ARRAY(&node->plan->arena, tw_expr *, node->column_count);
    node->positions = (tw_planned_positions){0};
    TW_TRY_ALLOC(node->columns && node->exprs);
    for (uint32_t column = 0; column < node->column_count; column++) {
        uint32_t from = column + (input->positions.are_carried && column >= input->positions.column);
        node->columns[column] = input->columns[from];
        TW_TRY(read_column(node, column, from));
    }
    return TW_OK;
}

/* It is None if the input has none. */
static tw_status project_position(tw_node *node) {
    tw_planned_positions from = node->inputs[0]->positions;
    uint32_t last = node->column_count;
    tw_expr **exprs = TW_ARRAY(&node->plan->arena, tw_expr *, last + 1);
    TW_TRY_ALLOC(exprs);
    memcpy((void *)exprs, (const void *)node->exprs, last * sizeof(tw_expr *));
    node->exprs = exprs;
    TW_TRY(insert_position(node, last, from.shift));
    if (from.are_carried) {
        return read_column(node, last, from.column);
    }
    tw_expr_maker maker = {&node->plan->arena, node->origin, &node->plan->error};
    TW_TRY(tw_make_constant(&maker, (tw_value){.kind = TW_NONE}, &exprs[last]));
    exprs[last]->type = position_field().type;
    return TW_OK;
}

static tw_status set_input(tw_node *node, uint32_t input, bool has_positions) {
    if (node->inputs[input]->positions.are_carried == has_positions) {
        return TW_OK;
    }
    tw_node *projection = node->inputs[input] = tw_node_insert(TW_NODE_PROJECT, node->inputs[input], node);
    TW_TRY_ALLOC(projection);
    TW_TRY(select_own_columns(projection));
    return has_positions ? project_position(projection) : TW_OK;
}

/* Operators */

static tw_status carry_through_concat(tw_node *node) {
    tw_planned_positions any = {0};
    for (uint32_t input = 0; input < node->input_count; input++) {
        any.are_carried |= node->inputs[input]->positions.are_carried;
        any.shift |= node->inputs[input]->positions.shift;
    }
    for (uint32_t input = 0; input < node->input_count; input++) {
        TW_TRY(set_input(node, input, any.are_carried));
    }
    return any.are_carried ? insert_position(node, node->column_count, any.shift) : TW_OK;
}

static bool can_carry(const tw_node *node) {
    switch (node->loop ? TW_NODE_LOOP_END : node->kind) {
    case TW_NODE_PROJECT:
    case TW_NODE_FILTER:
    case TW_NODE_GUARD:
    case TW_NODE_UNIQUE:
    case TW_NODE_FLATTEN:
    case TW_NODE_WINDOWS:
    case TW_NODE_JOIN:
    case TW_NODE_GATE:
        return true;
    case TW_NODE_SESSIONS: /* All its rows come out of state. */
        return !node->inputs[0]->positions.shift;
    default:
        return false;
    }
}

/* Equal rows can come from different places, and the going of one must still cancel the coming of the other. */
static tw_status let_positions_shift(tw_node *node) {
    const tw_node *input = node->inputs[0];
    if (!input->positions.are_carried || input->positions.shift || input->facts.is_append_only) {
        return TW_OK;
    }
    tw_node *projection = node->inputs[0] = tw_node_insert(TW_NODE_PROJECT, node->inputs[0], node);
    TW_TRY_ALLOC(projection);
    TW_TRY(select_own_columns(projection));
    TW_TRY(project_position(projection));
    projection->positions.shift = true;
    return TW_OK;
}

static tw_status carry(tw_node *node) {
    if (node->kind == TW_NODE_CONCAT && !node->loop) {
        return carry_through_concat(node);
    }
    bool has_behavior = tw_node_has_behavior(node) && !node->loop;
    TW_TRY((can_carry(node) || has_behavior) && tw_node_needs_consolidated_input(node) ? let_positions_shift(node)
                                                                                       : TW_OK);
    bool reads = can_carry(node) || has_behavior;
    for (uint32_t input = reads; input < node->input_count; input++) {
        TW_TRY(set_input(node, input, false));
    }
    if (node->kind == TW_NODE_NEIGHBOURS && node->neighbours.rows_are_candidates) {
        node->inputs[1] = node->inputs[0];
    }
    tw_planned_positions from = node->inputs[0]->positions;
    if (!from.are_carried || !can_carry(node)) {
        return TW_OK;
    }
    if (node->kind == TW_NODE_PROJECT) {
        return project_position(node);
    }
    TW_TRY(insert_position(node, from.column, from.shift));
    if (from.column + 1 == node->column_count) {
        return TW_OK;
    }
    TW_TRY_ALLOC(tw_node_wrap(node, TW_NODE_PROJECT));
    TW_TRY(select_own_columns(node));
    return project_position(node);
}

/* The plan's own sources, such as the results of calls, may hold Errors that are not theirs. */
static tw_status admit(tw_node *node, bool rejects) {
    if (node->source.facts.is_log || node->naming == TW_NAME_INTERNAL) {
        return TW_OK;
    }
    tw_node *source = tw_node_wrap(node, TW_NODE_INTAKE);
    TW_TRY_ALLOC(source);
    source->source.has_intake = true;
    node->intake.drops_errors = rejects;
    return node->plan->rejected ? insert_position(node, node->column_count, !source->source.facts.is_append_only)
                                : TW_OK;
}

/* A group reads only its keys and its reducers' arguments, through a guard. */
static tw_status guard_arguments(const tw_node *group) {
    tw_node *guard = group->inputs[0];
    if (guard->kind != TW_NODE_GUARD || group->group.counts_all_rows) {
        return TW_OK;
    }
    uint32_t count = guard->column_count - guard->positions.are_carried;
    uint32_t *columns = TW_ARRAY(&group->plan->arena, uint32_t, count);
    TW_TRY_ALLOC(columns);
    for (uint32_t column = 0; column < count; column++) {
        columns[column] = column;
    }
    guard->guard.columns = (tw_column_list){columns, count};
    guard->guard.subject = "a grouping column or a reducer's argument";
    return TW_OK;
}

tw_status tw_plan_for_bad_rows(tw_plan *plan, bool rejects) {
    if (!rejects && !plan->rejected) {
        return TW_OK;
    }
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        TW_TRY(rejects && node->kind == TW_NODE_GROUP ? guard_arguments(node) : TW_OK);
        TW_TRY(node->kind == TW_NODE_SOURCE ? admit(node, rejects) : carry(node));
    }
    return tw_plan_sort(plan);
}
