/* The identity, in its shortest form: adds up the weights of equal rows, and emits the negative totals and then the
 * positive ones. In a commit that has no retractions there is nothing to cancel, and rows stream through.
 *
 * A loop's result is the same operator. It finishes after the loop's end, so it adds up all the rounds.
 *
 * Positions that shift are left out of the totals. The insertions then wait too, and those that are left keep theirs.
 */
#include "ops/op.h"
#include "state/backlog.h"

typedef struct {
    tw_op op;
    tw_totals totals;
    bool has_shifting_positions;
    tw_backlog arrivals;
} consolidation;

static tw_status init(tw_op *op) {
    consolidation *self = (consolidation *)op;
    tw_column_list identifying;
    TW_TRY(tw_node_identifying(op->node, &identifying));
    TW_TRY(tw_op_totals(op, op->node, identifying, false, &self->totals));
    self->has_shifting_positions = identifying.count < op->observed.count;
    return self->has_shifting_positions ? tw_backlog_init(&self->arrivals, tw_op_shape(op, op->node, op->observed),
                                                          tw_workers_count(op->circuit->workers), op->circuit->arena)
                                        : TW_OK;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    const tw_circuit *circuit = op->circuit;
    if (tw_node_streams(op->node, input) && !circuit->may_retract &&
        (circuit->is_first || op->node->facts.is_monotone)) {
        return tw_emit(op, chunk, worker);
    }
    tw_op_schedule(op);
    consolidation *self = (consolidation *)op;
    TW_TRY(self->has_shifting_positions ? tw_backlog_add(&self->arrivals, chunk, worker) : TW_OK);
    return tw_totals_add(&self->totals, chunk, TW_AS_GIVEN, worker);
}

static tw_status emit_uncancelled(void *context, const tw_chunk *chunk, tw_worker *worker) {
    consolidation *self = context;
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, chunk->row_count);
    tw_row *rows = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(weights && rows);
    TW_TRY(tw_totals_claim(&self->totals, chunk, weights, worker));
    uint32_t count = 0;
    tw_chunk out = {chunk->row_count, chunk->column_count, chunk->columns, NULL};
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        rows[count] = (tw_row)row;
        count += weights[row] != 0;
        out.weights = weights[row] != 0 && weights[row] != 1 ? weights : out.weights;
    }
    return tw_emit_rows(&self->op, &out, rows, count, worker);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    consolidation *self = (consolidation *)op;
    if (!self->has_shifting_positions) {
        return tw_totals_drain(&self->totals, tw_emitter(op), lead);
    }
    for (tw_sign sign = TW_RETRACTIONS; sign <= TW_INSERTIONS; sign++) {
        TW_TRY(tw_backlog_replay(&self->arrivals, sign, true, (tw_receiver){emit_uncancelled, self}, lead));
    }
    tw_backlog_clear(&self->arrivals);
    tw_totals_clear(&self->totals);
    return TW_OK;
}

static void destroy(tw_op *op) {
    tw_totals_free(&((consolidation *)op)->totals);
    tw_backlog_free(&((consolidation *)op)->arrivals);
}

const tw_op_class *tw_consolidate_class(void) {
    static const tw_op_class class = {
        .size = sizeof(consolidation), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
