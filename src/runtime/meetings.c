#include "runtime/meetings.h"

static uint64_t *next_meetings_of(const tw_dataflow *flow, uint32_t position) {
    return flow->next_meetings + (position * tw_op_words(flow));
}

static void include(uint64_t *set, const tw_node *node) {
    set[node->position / 64] |= (uint64_t)1 << (node->position % 64);
}

static void include_all(const tw_dataflow *flow, uint64_t *set, const uint64_t *others) {
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        set[word] |= others[word];
    }
}

/* What can follow when `op` is due. Rows that it keeps for a later round make its loop go on. */
static void include_op(const tw_dataflow *flow, uint64_t *set, const tw_op *op) {
    if (op->meets) {
        include(set, op->node);
    } else {
        include_all(flow, set, next_meetings_of(flow, op->node->position));
    }
    if (op->node->loop && op->node->position < op->node->loop->position) {
        include(set, op->node->loop);
    }
}

tw_status tw_plan_meetings(tw_dataflow *flow) {
    flow->next_meetings = TW_ZEROS(flow->circuit.arena, uint64_t, flow->op_count *tw_op_words(flow));
    TW_TRY_ALLOC(flow->next_meetings);
    for (uint32_t position = flow->op_count; position-- > 0;) {
        const tw_op *op = flow->circuit.ops[position];
        for (const tw_edge *edge = op->outputs; edge < op->outputs + op->output_count; edge++) {
            include_op(flow, next_meetings_of(flow, position), edge->op);
        }
    }
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_op *op = flow->circuit.ops[position];
        if (op->node->loop && (op->agenda || op->node->kind == TW_NODE_VARIABLE)) {
            include_op(flow, next_meetings_of(flow, op->node->loop->position), op);
        }
    }
    return TW_OK;
}

bool tw_expect_first_meetings(tw_dataflow *flow) {
    uint64_t any = 0;
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        for (uint64_t due = flow->circuit.due[word]; due; due &= due - 1) {
            include_op(flow, flow->expected, flow->circuit.ops[(64 * word) + (size_t)__builtin_ctzll(due)]);
        }
        any |= flow->expected[word];
    }
    return any;
}

void tw_expect_meetings_after(tw_dataflow *flow, const tw_op *op) {
    if (op->node->kind != TW_NODE_LOOP_END || flow->circuit.round > 0) {
        include_all(flow, flow->expected, next_meetings_of(flow, op->node->position));
    }
}
