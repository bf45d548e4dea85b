#include "plan/passes.h"

/* These words go into stored fingerprints. */
const char *tw_node_kind_name(tw_node_kind kind) {
    static const char *const names[] = {
        [TW_NODE_SOURCE] = "source",
        [TW_NODE_INTAKE] = "intake",
        [TW_NODE_PROJECT] = "project",
        [TW_NODE_FILTER] = "filter",
        [TW_NODE_GUARD] = "guard",
        [TW_NODE_CONCAT] = "concat",
        [TW_NODE_FLATTEN] = "flatten",
        [TW_NODE_JOIN] = "join",
        [TW_NODE_GROUP] = "group",
        [TW_NODE_HOLD] = "hold",
        [TW_NODE_CONSOLIDATE] = "consolidate",
        [TW_NODE_REPLAY] = "replay",
        [TW_NODE_GATHER] = "gather",
        [TW_NODE_SINK] = "sink",
        [TW_NODE_UNIQUE] = "unique",
        [TW_NODE_CHANGES] = "changes",
        [TW_NODE_UPSERTS] = "upserts",
        [TW_NODE_SNAPSHOTS] = "snapshots",
        [TW_NODE_NEIGHBOURS] = "neighbours",
        [TW_NODE_TOP_K] = "top k",
        [TW_NODE_NEGATE] = "negate",
        [TW_NODE_VARIABLE] = "variable",
        [TW_NODE_LOOP_END] = "loop end",
        [TW_NODE_LOOP_RESULT] = "loop result",
        [TW_NODE_DELAY] = "delay",
        [TW_NODE_RECALL] = "recall",
        [TW_NODE_REVISE] = "revise",
        [TW_NODE_WINDOWS] = "windows",
        [TW_NODE_SESSIONS] = "sessions",
        [TW_NODE_GATE] = "gate",
        [TW_NODE_SCOUT] = "scout",
        [TW_NODE_PACER] = "pacer",
        [TW_NODE_EXCHANGE] = "exchange",
        [TW_NODE_HIDE] = "hide forgetting",
    };
    return names[kind];
}

static const char *state_of(const tw_node *node) {
    if (node->kind == TW_NODE_WINDOWS && node->windows.makes_slices) {
        return ", by slices";
    }
    if (node->kind != TW_NODE_JOIN) {
        return tw_node_needs_memo(node) ? ", keeps results" : "";
    }
    if (tw_join_keeps_probe_side(node)) {
        return ", keeps both sides";
    }
    return node->join.build_side == TW_LEFT ? ", keeps the left side" : ", keeps the right side";
}

static const char *changes_of(const tw_facts *facts) {
    if (facts->is_finite) {
        return "finite";
    }
    return facts->is_append_only ? "append-only" : "retracts";
}

static tw_status explain_node(const tw_node *node, tw_buffer *out) {
    TW_TRY(tw_buffer_print(out, "#%u %s", node->position, tw_node_kind_name(node->kind)));
    for (uint32_t index = 0; index < node->input_count; index++) {
        TW_TRY(tw_buffer_print(out, " #%u", node->inputs[index]->position));
    }
    TW_TRY(tw_buffer_print(out, " ("));
    const char *separator = "";
    for (uint32_t column = 0; column < node->column_count; column++) {
        if (node->is_observed[column]) {
            TW_TRY(tw_buffer_print(out, "%s%s", separator, node->columns[column].name));
            separator = ", ";
        }
    }
    return tw_buffer_print(out, ") %s%s%s%s\n", changes_of(&node->facts), state_of(node), node->origin ? ", at " : "",
                           node->origin ? node->origin : "");
}

tw_status tw_explain(const tw_plan *plan, tw_buffer *out) {
    TW_TRY(tw_buffer_print(out, "%s", ""));
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        TW_TRY(explain_node(tw_node_at(&plan->order, index), out));
    }
    return TW_OK;
}
