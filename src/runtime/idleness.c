#include "runtime/idleness.h"

static tw_status find_sources(tw_idle_op *idle, const tw_dataflow *flow) {
    bool *reaches = TW_ZEROS(flow->circuit.arena, bool, flow->op_count);
    idle->sources = TW_ARRAY(flow->circuit.arena, tw_source_op *, flow->source_count);
    TW_TRY_ALLOC(reaches && idle->sources);
    reaches[idle->op->node->position] = true;
    for (uint32_t index = flow->op_count; index-- > 0;) {
        const tw_node *node = flow->circuit.ops[index]->node;
        for (uint32_t input = 0; reaches[index] && input < node->input_count; input++) {
            reaches[node->inputs[input]->position] = true;
        }
        if (reaches[index] && node->kind == TW_NODE_SOURCE) {
            idle->sources[idle->source_count++] = (tw_source_op *)flow->circuit.ops[index];
        }
    }
    return TW_OK;
}

tw_status tw_idleness_init(tw_idleness *self, const tw_dataflow *flow) {
    *self =
        (tw_idleness){TW_ZEROS(flow->circuit.arena, tw_idle_op, flow->op_count), 0, tw_steady_ms(), self->is_still, 0};
    TW_TRY_ALLOC(self->ops);
    for (uint32_t index = 0; index < flow->op_count; index++) {
        if (flow->circuit.ops[index]->idle_clock) {
            self->ops[self->count].op = flow->circuit.ops[index];
            TW_TRY(find_sources(&self->ops[self->count++], flow));
        }
    }
    return TW_OK;
}

/* News wakes the engine at once. So a source that had none at the last poll was quiet until about now, unless a commit
 * has kept the engine busy since; then tw_idleness_schedule() has taken that credit away. */
static void follow_source(tw_source_op *each, uint64_t now_ms, uint64_t steady_ms) {
    const tw_offer *offer = &each->offer;
    bool is_caught_up = !offer->has_unit && !offer->behind_since_ms;
    if (is_caught_up || each->was_caught_up) {
        each->quiet_until_ms = now_ms;
    }
    if (!offer->has_unit && offer->behind_since_ms) {
        uint64_t behind_ms = steady_ms - TW_MIN(steady_ms, offer->behind_since_ms);
        each->quiet_until_ms = TW_MAX(each->quiet_until_ms, now_ms - TW_MIN(now_ms, behind_ms));
    }
    each->was_caught_up = is_caught_up;
}

uint64_t tw_idleness_update(tw_idleness *self, tw_dataflow *flow) {
    uint64_t wake_at_ms = TW_NEVER;
    if (self->count == 0) {
        return wake_at_ms;
    }
    uint64_t steady_ms = tw_steady_ms();
    uint64_t now_ms = flow->circuit.uptime_ms =
        self->is_still ? self->still_uptime_ms : steady_ms - self->started_at_ms;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        follow_source(flow->sources[index], now_ms, steady_ms);
    }
    for (const tw_idle_op *idle = self->ops; idle < self->ops + self->count; idle++) {
        tw_idle_clock *clock = idle->op->idle_clock;
        uint64_t quiet_until_ms = now_ms;
        bool is_caught_up = true;
        for (uint32_t index = 0; index < idle->source_count; index++) {
            quiet_until_ms = TW_MIN(quiet_until_ms, idle->sources[index]->quiet_until_ms);
            is_caught_up &= idle->sources[index]->was_caught_up;
        }
        clock->quiet_until_ms =
            idle->op->has_ended ? clock->quiet_until_ms : TW_MAX(clock->quiet_until_ms, quiet_until_ms);
        if (clock->wake_at_ms <= clock->quiet_until_ms) {
            wake_at_ms = 0;
        } else if (is_caught_up && !self->is_still && !idle->op->has_ended && clock->wake_at_ms != TW_NEVER) {
            wake_at_ms = TW_MIN(wake_at_ms, steady_ms + (clock->wake_at_ms - now_ms));
        }
    }
    return wake_at_ms;
}

void tw_idleness_schedule(const tw_idleness *self) {
    for (const tw_idle_op *idle = self->ops; idle < self->ops + self->count; idle++) {
        if (idle->op->idle_clock->wake_at_ms <= idle->op->idle_clock->quiet_until_ms) {
            tw_op_schedule(idle->op);
        }
        for (uint32_t index = 0; index < idle->source_count; index++) {
            idle->sources[index]->was_caught_up = false;
        }
    }
}
