/* Lets changes through by their event time. With due(W) for the rows whose threshold is at most W:
 *
 *     ignore late   Δout = Δin − Δin[due(W⁻)]
 *     delay         out = in[due(W⁺)]
 *     forget        out = in − in[due(W⁻)], as of the last commit that had input
 *
 * The last two keep the rows that are not yet due in a schedule, so a row costs O(log n) coming and O(1) going. */
#include "ops/waiting_rows.h"
#include "ops/watermark.h"

typedef struct {
    tw_op op;
    tw_watermark watermark;
    tw_waiting_rows waiting;
    tw_instant taken_until; /* Rows up to here have left the schedule. */
    bool owes_forgetting;   /* They are to leave it in the odd commit that comes next. */
} gate;

/* At an odd time there is nothing to put off. */
static tw_gate_kind kind_of(const gate *self) {
    tw_gate_kind kind = self->op.node->gate.kind;
    return kind == TW_GATE_FORGET_MARKED && tw_is_forgetting(self->op.circuit) ? TW_GATE_FORGET : kind;
}

static tw_instant due_by(const gate *self, tw_instant mark) { return tw_last_due(mark, &self->op.node->gate.span); }

/* The last basis for which a change of this sign takes the short way: a delay passes it, and the others drop it. */
static tw_instant short_way_until(const gate *self, bool retracts, tw_instant chunk_mark) {
    tw_instant before = tw_watermark_before(&self->watermark);
    switch (kind_of(self)) {
    case TW_GATE_DELAY:
        /* A retraction must meet its row, for as long as that waits. */
        return retracts ? self->taken_until : due_by(self, TW_MAX(before, chunk_mark));
    case TW_GATE_FORGET_MARKED:
        return retracts ? self->taken_until : TW_BEFORE_ALL;
    default:
        return due_by(self, before);
    }
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    gate *self = (gate *)op;
    const int64_t *times = NULL;
    const int64_t *bases = NULL;
    TW_TRY(tw_watermark_take(&self->watermark, chunk, worker, &times));
    TW_TRY(tw_instants_of(&chunk->columns[op->node->gate.basis], chunk->row_count, &worker->scratch, &bases));
    tw_row *due = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    tw_row *others = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(due && others);
    const tw_instant until[] = {short_way_until(self, false, times[chunk->row_count - 1]),
                                short_way_until(self, true, 0)};
    uint32_t due_count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        due[due_count] = others[row - due_count] = (tw_row)row;
        due_count += bases[row] <= until[tw_weight_at(chunk, row) < 0];
    }
    uint32_t other_count = chunk->row_count - due_count;
    TW_TRY(kind_of(self) == TW_GATE_IGNORE_LATE
               ? TW_OK
               : tw_schedule_add(&self->waiting.schedule, chunk, others, other_count, worker));
    if (kind_of(self) == TW_GATE_DELAY) {
        return tw_emit_rows(op, chunk, due, due_count, worker);
    }
    TW_TRY(op->node->gate.is_quiet ? TW_OK : tw_watermark_reject(&self->watermark, chunk, due, due_count, worker));
    return tw_emit_rows(op, chunk, others, other_count, worker);
}

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    gate *self = (gate *)op;
    return tw_watermark_meet(&self->watermark, is_due, &self->owes_forgetting, lead);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    gate *self = (gate *)op;
    bool delays = kind_of(self) == TW_GATE_DELAY;
    tw_instant mark = (delays ? tw_watermark_after : tw_watermark_before)(&self->watermark);
    TW_TRY(tw_schedule_settle(&self->waiting.schedule, lead));
    if (!self->owes_forgetting || tw_watermark_has_input(&self->watermark)) {
        self->taken_until = due_by(self, mark);
    }
    self->owes_forgetting =
        kind_of(self) == TW_GATE_FORGET_MARKED && tw_schedule_earliest(&self->waiting.schedule) <= self->taken_until;
    if (self->owes_forgetting) {
        tw_op_schedule_forgetting(op);
    } else {
        TW_TRY(tw_waiting_rows_emit(&self->waiting, delays && op->has_ended ? TW_AFTER_ALL : self->taken_until,
                                    delays ? 1 : -1, lead));
    }
    tw_watermark_finish(&self->watermark);
    return TW_OK;
}

static bool end(tw_op *op) {
    gate *self = (gate *)op;

    return kind_of(self) == TW_GATE_DELAY && tw_schedule_earliest(&self->waiting.schedule) != TW_AFTER_ALL;
}

static tw_status init(tw_op *op) {
    gate *self = (gate *)op;
    const tw_node *node = op->node;
    op->meets = op->circuit->post;
    self->taken_until = TW_BEFORE_ALL;
    TW_TRY(tw_waiting_rows_init(&self->waiting, op, node->gate.basis));
    TW_TRY(tw_op_keeps_bytes(op, &self->taken_until, sizeof self->taken_until));
    tw_alarm alarm = {&self->waiting.schedule, {node->gate.span}, node->gate.kind == TW_GATE_DELAY};
    return tw_watermark_init(&self->watermark, op, node->gate.time, 1, node->gate.idle_ms, alarm);
}

static void destroy(tw_op *op) {
    tw_watermark_free(&((gate *)op)->watermark);
    tw_waiting_rows_free(&((gate *)op)->waiting);
}

const tw_op_class *tw_gate_class(void) {
    static const tw_op_class class = {.size = sizeof(gate),
                                      .init = init,
                                      .push = push,
                                      .finish = finish,
                                      .destroy = destroy,
                                      .end = end,
                                      .meet = meet};
    return &class;
}
