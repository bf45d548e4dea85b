/* Where the first failure ends the run, no Error ever reaches a guard, so guards can go. One stays if its columns come
 * from something that can fail, for it is what keeps them observed: pruned, they would let a row through that should
 * have ended the run. */
#include "plan/passes.h"

/* By a node's position, then by column: whether pruning the column could hide a failure. */
typedef bool **risks;

static bool reads_risk(const tw_expr *expr, const bool *is_risky) {
    bool reads = expr->form == TW_EXPR_COLUMN && is_risky[expr->column];
    for (uint32_t index = 0; !reads && index < expr->argument_count; index++) {
        reads = reads_risk(expr->arguments[index], is_risky);
    }
    return reads;
}

static bool has_risk(tw_column_list columns, const bool *is_risky) {
    bool has = false;
    for (uint32_t index = 0; index < columns.count; index++) {
        has |= is_risky[columns.at[index]];
    }
    return has;
}

/* For columns that their node always observes. */
static void clear(tw_column_list columns, bool *is_risky) {
    for (uint32_t index = 0; index < columns.count; index++) {
        is_risky[columns.at[index]] = false;
    }
}

static void assess_group(const tw_node *node, const bool *input, bool *is_risky) {
    /* It observes its keys by itself. */
    node->inputs[0]->is_bypassed = node->inputs[0]->kind == TW_NODE_GUARD;
    uint32_t key_count = node->group.keys.count;
    for (uint32_t column = key_count; column < node->column_count; column++) {
        const tw_planned_reducer *reducer = &node->group.reducers[column - key_count];
        bool can_fail = (reducer->kind >= TW_REDUCE_UNIQUE && !tw_is_statistic(reducer->kind)) ||
                        (reducer->kind == TW_REDUCE_SUM && node->columns[column].type.kind != TW_FLOAT);
        is_risky[column] = can_fail || has_risk(reducer->arguments, input);
    }
}

static void inherit(const tw_node *node, risks all) {
    for (uint32_t index = 0; index < node->input_count; index++) {
        const tw_node *input = node->inputs[index];
        bool is_join = node->kind == TW_NODE_JOIN;
        bool *is_risky = all[node->position] + (is_join ? tw_join_offset(node, index) : 0);
        for (uint32_t column = 0; column < input->column_count; column++) {
            is_risky[column] |= all[input->position][column];
        }
        clear(is_join ? node->join.keys[index] : (tw_column_list){0}, is_risky);
    }
}

static void assess(tw_node *node, risks all) {
    bool *is_risky = all[node->position];
    if (node->kind == TW_NODE_PROJECT) {
        for (uint32_t column = 0; column < node->column_count; column++) {
            const tw_expr *expr = node->exprs[column];
            is_risky[column] = !expr->is_total || reads_risk(expr, all[node->inputs[0]->position]);
        }
    } else if (node->kind == TW_NODE_GROUP) {
        assess_group(node, all[node->inputs[0]->position], is_risky);
    } else if (node->kind == TW_NODE_NEIGHBOURS) {
        memset(is_risky, true, node->column_count);
    } else if (node->kind != TW_NODE_LOOP_END) {
        inherit(node, all);
    }
    if (node->kind == TW_NODE_GUARD) {
        node->is_bypassed = !has_risk(node->guard.columns, is_risky);
        clear(node->guard.columns, is_risky);
    }
}

/* Gives a loop's variables the risks of what they become. Returns whether that is news. */
static bool carry_round(const tw_node *end, risks all) {
    bool is_news = false;
    for (uint32_t index = 0, count = end->input_count / 2; index < count; index++) {
        bool *own = all[end->inputs[index]->position];
        const bool *next = all[end->inputs[count + index]->position];
        for (uint32_t column = 0; column < end->inputs[index]->column_count; column++) {
            is_news |= next[column] && !own[column];
            own[column] |= next[column];
        }
    }
    return is_news;
}

tw_status tw_remove_guards(tw_plan *plan) {
    risks all = TW_ARRAY(&plan->arena, bool *, tw_node_count(&plan->order));
    TW_TRY_ALLOC(all);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        all[index] = TW_ZEROS(&plan->arena, bool, tw_node_at(&plan->order, index)->column_count);
        TW_TRY_ALLOC(all[index]);
    }
    /* Risks only grow from one pass to the next. */
    for (bool has_news = true; has_news;) {
        has_news = false;
        for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
            tw_node *node = tw_node_at(&plan->order, index);
            assess(node, all);
            has_news |= node->kind == TW_NODE_LOOP_END && carry_round(node, all);
        }
    }
    return TW_OK;
}
