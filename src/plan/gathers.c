/* Puts a gather before each step that calls a function which wants batches. Filters, joins and small files all make
 * sparse ones. */
#include "plan/passes.h"

static uint32_t batch_rows(const tw_expr *expr) {
    uint32_t most = expr->form == TW_EXPR_UDF ? expr->udf.batch_rows : 0;
    for (uint32_t index = 0; expr->calls_udf && index < expr->argument_count; index++) {
        uint32_t rows = batch_rows(expr->arguments[index]);
        most = TW_MAX(most, rows);
    }
    return most;
}

static uint32_t rows_to_gather(const tw_node *node) {
    uint32_t most = node->kind == TW_NODE_FILTER ? batch_rows(node->condition) : 0;
    for (uint32_t column = 0; node->kind == TW_NODE_PROJECT && column < node->column_count; column++) {
        uint32_t rows = node->is_observed[column] ? batch_rows(node->exprs[column]) : 0;
        most = TW_MAX(most, rows);
    }
    return most;
}

tw_status tw_place_gathers(tw_plan *plan) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        uint32_t rows = rows_to_gather(node);
        if (rows) {
            node->inputs[0] = tw_node_insert(TW_NODE_GATHER, node->inputs[0], node);
            TW_TRY_ALLOC(node->inputs[0]);
            node->inputs[0]->loop = node->loop;
            node->inputs[0]->gathered_rows = rows;
        }
    }
    return TW_OK;
}
