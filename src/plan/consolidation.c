/* Puts in the consolidation that is needed, and no more.
 *
 * Every edge promises that a retraction is of a row that existed before the commit, and an insertion of one that will
 * exist after it; otherwise a function could fail on a row that never was. Some sources, and outer joins, cannot
 * promise that alone. Sinks and memos need more: no changes that cancel, and retractions first. */
#include "expr/registry.h"
#include "plan/passes.h"

/* Marks the columns whose values can be told from the value of `expr`. */
static void mark_preserved(const tw_expr *expr, bool *is_preserved) {
    if (expr->form == TW_EXPR_COLUMN) {
        is_preserved[expr->column] = true;
    } else if (expr->form == TW_EXPR_CALL && expr->function->tells_keys_apart) {
        for (uint32_t index = 0; index < expr->argument_count; index++) {
            /* An id does not tell the two zeros apart. */
            tw_kind kind = expr->arguments[index]->type.kind;
            if (kind != TW_FLOAT && kind != TW_ANY) {
                mark_preserved(expr->arguments[index], is_preserved);
            }
        }
    }
}

/* Whether rows that differ in the input's observed columns also differ in the node's. */
static tw_status keeps_rows_apart(const tw_node *node, bool *result) {
    const tw_node *input = node->inputs[0];
    const bool *is_preserved = node->is_observed;
    if (node->kind == TW_NODE_PROJECT) {
        bool *marks = TW_ZEROS(&node->plan->arena, bool, input->column_count);
        TW_TRY_ALLOC(marks);
        for (uint32_t column = 0; column < node->column_count; column++) {
            if (node->is_observed[column]) {
                mark_preserved(node->exprs[column], marks);
            }
        }
        is_preserved = marks;
    }
    *result = input->positions.shift || !node->positions.shift; /* Those that shift no longer tell rows apart. */
    for (uint32_t column = 0; column < input->column_count; column++) {
        *result &= is_preserved[column] || !input->is_observed[column];
    }
    return TW_OK;
}

static bool passes_rows_on(const tw_node *node) {
    return node->kind == TW_NODE_PROJECT || node->kind == TW_NODE_FILTER || node->kind == TW_NODE_GUARD ||
           node->kind == TW_NODE_UNIQUE || node->kind == TW_NODE_SINK;
}

static tw_status derive_is_consolidated(tw_node *node) {
    bool *result = &node->facts.is_consolidated;
    if (node->kind == TW_NODE_GROUP) {
        *result = !memchr(node->is_observed, false, node->group.keys.count);
    } else if (node->kind == TW_NODE_CONSOLIDATE || node->kind == TW_NODE_LOOP_RESULT) {
        *result = true;
    } else if (passes_rows_on(node) && node->inputs[0]->facts.is_consolidated) {
        TW_TRY(keeps_rows_apart(node, result));
    }
    *result |= node->facts.is_append_only;
    return TW_OK;
}

tw_status tw_consolidate_input(tw_node *node) {
    node->inputs[0] = tw_node_insert(TW_NODE_CONSOLIDATE, node->inputs[0], node);
    TW_TRY_ALLOC(node->inputs[0]);
    node->inputs[0]->facts.is_consolidated = true;
    if (node->kind == TW_NODE_SINK) {
        node->inputs[0]->is_observed = node->is_observed;
    }
    return TW_OK;
}

static bool emits_passing_rows(const tw_node *node) {
    switch (node->kind) {
    case TW_NODE_JOIN:
        return !node->facts.is_append_only && node->join.timing != TW_ASOF &&
               (node->join.is_preserved[TW_LEFT] || node->join.is_preserved[TW_RIGHT]);
    case TW_NODE_SOURCE:
        return node->source.facts.may_cancel && !node->source.has_intake;
    case TW_NODE_INTAKE:
        return node->inputs[0]->source.facts.may_cancel;
    case TW_NODE_NEIGHBOURS:
    case TW_NODE_SESSIONS:
        return !node->facts.is_append_only;
    default:
        return node->kind == TW_NODE_UPSERTS;
    }
}

bool tw_node_needs_consolidated_input(const tw_node *node) {
    /* It would lose the order that decides which upsert is the latest. */
    if (node->kind == TW_NODE_UPSERTS) {
        return false;
    }
    return node->kind == TW_NODE_SINK || node->kind == TW_NODE_SEARCH || tw_node_needs_memo(node) ||
           tw_node_minds_every_change(node) || (node->input_count == 1 && tw_node_depends_on_time(node));
}

tw_status tw_place_consolidation(tw_plan *plan, bool skips_needless) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        TW_TRY(derive_is_consolidated(node));
        if (tw_node_needs_consolidated_input(node)) {
            bool is_needless = (node->kind == TW_NODE_SINK ? node : node->inputs[0])->facts.is_consolidated;

            TW_TRY(is_needless && skips_needless ? TW_OK : tw_consolidate_input(node));
        }
        if (emits_passing_rows(node)) {
            const tw_node *moved = tw_node_wrap(node, TW_NODE_CONSOLIDATE);
            TW_TRY_ALLOC(moved);
            node->consolidate.always_waits = moved->kind == TW_NODE_UPSERTS;
            node->facts.is_consolidated = true;
        }
    }
    return TW_OK;
}
