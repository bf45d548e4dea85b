/* The identity, later in the same commit: a hold keeps its input, and each of its replays emits that in turn.
 *
 * Rows that will probe a large join are kept by stripe of their keys' partitions. They then meet one part of its table
 * at a time, which stays in the cache. */
#include "ops/op.h"
#include "state/backlog.h"

enum { STRIPE_BITS = 4 };

typedef struct {
    tw_op op;
    tw_layout key;
    tw_backlog stripes[1 << STRIPE_BITS];
    uint32_t stripe_count;
    uint32_t replays_left;
} hold;

static tw_status init(tw_op *op) {
    hold *self = (hold *)op;
    self->stripe_count = op->node->holding.keys.count ? 1 << STRIPE_BITS : 1;
    for (uint32_t index = 0; index < self->stripe_count; index++) {
        TW_TRY(tw_backlog_init(&self->stripes[index], tw_op_shape(op, op->node, op->observed),
                               tw_workers_count(op->circuit->workers), op->circuit->arena));
    }
    return tw_op_layout(op, op->node, op->node->holding.keys, true, &self->key);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    hold *self = (hold *)op;
    tw_op_schedule(op);
    tw_op_count_rows(op, chunk, worker);
    if (self->stripe_count == 1 || chunk->row_count < TW_CHUNK_ROWS / 8) {
        return tw_backlog_add(&self->stripes[0], chunk, worker);
    }
    tw_keys keys;
    tw_keys parts[1 << STRIPE_BITS];
    TW_TRY(tw_keys_of(&self->key, chunk, &worker->scratch, &keys));
    TW_TRY(tw_keys_split(&keys, STRIPE_BITS, &worker->scratch, parts));
    for (uint32_t index = 0; index < self->stripe_count; index++) {
        TW_TRY(tw_backlog_add_rows(&self->stripes[index], chunk, parts[index].rows, parts[index].count, worker));
    }
    return TW_OK;
}

static tw_status schedule_replays(tw_op *op, tw_worker *lead) {
    (void)lead;
    ((hold *)op)->replays_left = op->output_count;
    for (uint32_t index = 0; index < op->output_count; index++) {
        tw_op_schedule(op->outputs[index].op);
    }
    return TW_OK;
}

static void destroy(tw_op *op) {
    for (uint32_t index = 0; index < ((hold *)op)->stripe_count; index++) {
        tw_backlog_free(&((hold *)op)->stripes[index]);
    }
}

const tw_op_class *tw_hold_class(void) {
    static const tw_op_class class = {
        .size = sizeof(hold), .init = init, .push = push, .finish = schedule_replays, .destroy = destroy};
    return &class;
}

static tw_status replay(tw_op *op, tw_worker *lead) {
    hold *source = (hold *)tw_op_of(op, op->node->inputs[0]);
    source->replays_left--;
    for (tw_backlog *stripe = source->stripes; stripe < source->stripes + source->stripe_count; stripe++) {
        TW_TRY(tw_backlog_replay(stripe, TW_RETRACTIONS, true, tw_emitter(op), lead));
        TW_TRY(tw_backlog_replay(stripe, TW_INSERTIONS, true, tw_emitter(op), lead));
        if (source->replays_left == 0) {
            tw_backlog_clear(stripe);
        }
    }
    return TW_OK;
}

const tw_op_class *tw_replay_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_op), .finish = replay};
    return &class;
}
