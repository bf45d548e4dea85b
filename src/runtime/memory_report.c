#include "runtime/memory_report.h"

#include "plan/explain.h"

enum { LISTED_COUNT = 5 };

static const char *kind_of(const tw_node *node) {
    if (node->kind == TW_NODE_GROUP && node->group.windows) {
        return "windows";
    }
    return node->kind == TW_NODE_SINK ? "readable table" : tw_node_kind_name(node->kind);
}

static void append_size(tw_error *err, size_t size) {
    const char *unit = "KMGT";
    double amount = (double)size / 1024;
    for (; amount >= 1024 && unit[1]; unit++) {
        amount /= 1024;
    }
    tw_error_append(err, "%.1f %ciB", amount, *unit);
}

static void append_op(tw_error *err, const tw_op *op) {
    const tw_node *node = op->node;
    tw_error_append(err, "\n  ");
    append_size(err, tw_op_state_bytes(op));
    tw_error_append(err, " in the %s%s%s%s", kind_of(node), node->origin ? " at " : "",
                    node->origin ? node->origin : "", tw_node_lacks_cutoff(node) ? ", with no cutoff" : "");
}

static bool is_listed(const tw_op *op, const tw_op *const *listed) {
    bool is_found = false;
    for (uint32_t rank = 0; rank < LISTED_COUNT; rank++) {
        is_found |= listed[rank] == op;
    }
    return is_found;
}

static void list_operators(const tw_dataflow *flow, tw_error *err) {
    const tw_op *listed[LISTED_COUNT] = {0};
    for (uint32_t rank = 0; rank < LISTED_COUNT; rank++) {
        const tw_op *largest = NULL;
        size_t largest_bytes = 0;
        for (uint32_t index = 0; index < flow->op_count; index++) {
            const tw_op *op = flow->circuit.ops[index];
            size_t size = is_listed(op, listed) ? 0 : tw_op_state_bytes(op);
            largest = size > largest_bytes ? op : largest;
            largest_bytes = TW_MAX(size, largest_bytes);
        }
        if (largest) {
            tw_error_append(err, "%s", rank ? "" : " Beside the rows that were on their way, it held:");
            append_op(err, listed[rank] = largest);
        }
    }
    for (uint32_t index = 0; index < flow->op_count; index++) {
        const tw_op *op = flow->circuit.ops[index];
        if (tw_node_lacks_cutoff(op->node) && !is_listed(op, listed)) {
            append_op(err, op);
        }
    }
}

void tw_explain_memory_limit(tw_memory *memory, const tw_dataflow *flow, tw_error *err) {
    if (err->status == TW_OK || !tw_memory_take_refusal(memory)) {
        return;
    }
    tw_fail(err, TW_MEMORY_LIMIT, "the run needs more than its memory limit of ");
    append_size(err, tw_memory_limit(memory));
    tw_error_append(err, ".");
    if (flow) {
        list_operators(flow, err);
    }
}
