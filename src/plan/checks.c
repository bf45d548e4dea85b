/* Settles how each check for repeated ids is made, now that it is known whether a failure ends the run. */
#include "expr/registry.h"
#include "plan/passes.h"

static const uint32_t id_column = TW_ID;

/* By a node's position, then by column: whether no two rows are equal in it. */
typedef bool **uniqueness;

/* A side's rows appear at most once each if a key of the other side is unique, and they are never padding. */
static void assess_join(const tw_node *node, uniqueness all) {
    for (tw_side side = TW_LEFT; side <= TW_RIGHT; side++) {
        tw_side other = tw_other_side(side);
        bool has_one_match = false;
        for (uint32_t key = 0; key < node->join.keys[other].count; key++) {
            has_one_match |= all[node->inputs[other]->position][node->join.keys[other].at[key]];
        }
        bool keeps_pairs =
            node->join.matches_once[side] || node->join.matches_once[other] || node->join.timing == TW_AS_OF_NOW;
        if (has_one_match && !node->join.is_preserved[other] && !keeps_pairs) {
            const tw_node *input = node->inputs[side];
            memcpy(all[node->position] + tw_join_offset(node, side), all[input->position], input->column_count);
        }
    }
}

static void assess_projection(const tw_node *node, uniqueness all) {
    const tw_node *input = node->inputs[0];
    for (uint32_t column = 0; column < node->column_count; column++) {
        const tw_expr *expr = node->exprs[column];
        all[node->position][column] = expr->form == TW_EXPR_COLUMN && all[input->position][expr->column];
    }
    /* Only the projection that makes a group's ids reads a group. */
    all[node->position][TW_ID] |= input->kind == TW_NODE_GROUP;
}

static void assess(const tw_node *node, uniqueness all) {
    bool *is_unique = all[node->position];
    switch (node->kind) {
    case TW_NODE_SOURCE:
        is_unique[TW_ID] = node->source.facts.has_unique_ids;
        break;
    case TW_NODE_UNIQUE:
    case TW_NODE_UPSERTS:
        is_unique[TW_ID] = true;
        break;
    case TW_NODE_GROUP:
        is_unique[0] = node->group.keys.count == 1;
        break;
    case TW_NODE_FILTER:
    case TW_NODE_GUARD:
    case TW_NODE_PACER:
    case TW_NODE_TOP_K:
        memcpy(is_unique, all[node->inputs[0]->position], node->column_count);
        break;
    case TW_NODE_SEARCH:
        is_unique[TW_ID] = all[node->inputs[TW_SOUGHT]->position][TW_ID];
        break;
    case TW_NODE_PROJECT:
        assess_projection(node, all);
        break;
    case TW_NODE_JOIN:
        assess_join(node, all);
        break;
    default:
        break;
    }
}

/* Without the casts that only change a Pointer's key types. */
static const tw_expr *bare_id(const tw_expr *id) {
    while (id->form == TW_EXPR_CALL && id->function == tw_find_cast(id->type, id->type)) {
        id = id->arguments[0];
    }
    return id;
}

/* The column of `check` that holds a column of `maker`'s input, or 0 if that does not get there as it is. */
static uint32_t column_from(const tw_node *check, const tw_node *maker, uint32_t source) {
    for (uint32_t column = 1; column < check->column_count; column++) {
        uint32_t at = column;
        for (const tw_node *node = check; node != maker && at != UINT32_MAX;) {
            node = node->inputs[0];
            if (node->kind == TW_NODE_PROJECT) {
                at = node->exprs[at]->form == TW_EXPR_COLUMN ? node->exprs[at]->column : UINT32_MAX;
            }
        }
        if (at == source) {
            return column;
        }
    }
    return 0;
}

/* An id that is pointer_from() of columns that are still there need not be computed to be checked. */
static tw_status find_keys(tw_node *check) {
    check->unique.keys = (tw_column_list){&id_column, 1};
    const tw_node *maker = check->inputs[0];
    while (maker->kind == TW_NODE_FILTER || maker->kind == TW_NODE_GUARD ||
           (maker->kind == TW_NODE_PROJECT && maker->exprs[TW_ID]->form == TW_EXPR_COLUMN &&
            maker->exprs[TW_ID]->column == TW_ID)) {
        maker = maker->inputs[0];
    }
    const tw_expr *id = maker->kind == TW_NODE_PROJECT ? bare_id(maker->exprs[TW_ID]) : NULL;
    if (!id || id->form != TW_EXPR_CALL || !id->function->tells_keys_apart || id->argument_count == 0) {
        return TW_OK;
    }
    uint32_t *keys = TW_ARRAY(&check->plan->arena, uint32_t, id->argument_count);
    TW_TRY_ALLOC(keys);
    for (uint32_t index = 0; index < id->argument_count; index++) {
        const tw_expr *value = id->arguments[index];
        keys[index] = value->form == TW_EXPR_COLUMN ? column_from(check, maker, value->column) : 0;
        if (keys[index] == 0) {
            return TW_OK;
        }
    }
    check->unique.keys = (tw_column_list){keys, id->argument_count};
    return TW_OK;
}

tw_status tw_settle_unique_checks(tw_plan *plan, bool continues_on_error) {
    uniqueness all = TW_ARRAY(&plan->arena, bool *, tw_node_count(&plan->order));
    TW_TRY_ALLOC(all);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        all[index] = TW_ZEROS(&plan->arena, bool, TW_MAX(node->column_count, 1));
        TW_TRY_ALLOC(all[index]);
        assess(node, all);
        node->has_unique_ids = all[index][TW_ID];
        if (node->kind == TW_NODE_UNIQUE) {
            /* The operator only counts. Going on after a repeated id, or counting by round, takes the second input. */
            bool is_needless = all[node->inputs[0]->position][TW_ID];
            node->is_bypassed = is_needless || continues_on_error || node->loop;
            node->inputs[0] = node->inputs[node->is_bypassed && !is_needless];
            node->input_count = 1;
            TW_TRY(node->is_bypassed ? TW_OK : find_keys(node));
        }
    }
    return TW_OK;
}

tw_status tw_check_ids_of_memos(tw_plan *plan) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        if (tw_node_needs_memo(node) && !tw_node_is_in_live_loop(node) && !node->inputs[0]->has_unique_ids) {
            tw_node *check = node->inputs[0] = tw_node_insert(TW_NODE_UNIQUE, node->inputs[0], node);
            TW_TRY_ALLOC(check);
            check->unique.message = "a function's results are remembered by row id, but several rows have one id";
            check->unique.keys = (tw_column_list){&id_column, 1};
            check->has_unique_ids = true;
        }
    }
    return TW_OK;
}
