/* A loop: its variables, and the operator at its end that starts each next round.
 *
 *     variable(0) = initial        variable(r + 1) = next(r)
 *     Δvariable(1) = Δnext(0) − Δinitial        Δvariable(r + 1) = Δnext(r)
 *
 * A round is a commit of the body: the end makes the variables due again, and they come before it in the plan's order.
 * The loop is over when no variable changes and no operator in the body has rows for a later round. */
#include "ops/op.h"

typedef struct {
    tw_op op;
    tw_totals buffers[2];
    tw_totals *coming; /* For the next round, while the other is emitted. */
    bool has_round_to_emit;
} variable;

static tw_status init_variable(tw_op *op) {
    variable *self = (variable *)op;
    self->coming = &self->buffers[0];
    TW_TRY(tw_op_totals(op, op->node, op->observed, false, &self->buffers[0]));
    return tw_op_totals(op, op->node, op->observed, false, &self->buffers[1]);
}

static tw_status emit_round(tw_op *op, tw_worker *lead) {
    variable *self = (variable *)op;
    if (!self->has_round_to_emit) {
        return TW_OK;
    }
    self->has_round_to_emit = false;
    tw_op_schedule(tw_op_of(op, op->node->loop));
    return tw_totals_drain(&self->buffers[self->coming == &self->buffers[0]], tw_emitter(op), lead);
}

static void destroy_variable(tw_op *op) {
    tw_totals_free(&((variable *)op)->buffers[0]);
    tw_totals_free(&((variable *)op)->buffers[1]);
}

const tw_op_class *tw_variable_class(void) {
    static const tw_op_class class = {.size = sizeof(variable),
                                      .init = init_variable,
                                      .push = tw_pass_on,
                                      .finish = emit_round,
                                      .destroy = destroy_variable};
    return &class;
}

/* The end's inputs are the variables, and then what each becomes. */
typedef struct {
    tw_op op;
    tw_op **waiting_ops; /* Those of the body that can keep rows for later rounds. */
    uint32_t waiting_count;
    int64_t agreed_round;          /* If it meets. */
    bool was_first, might_retract; /* The commit's, to be put back. */
} loop_end;

static uint32_t variable_count(const tw_op *end) { return end->node->input_count / 2; }

static variable *variable_at(const tw_op *end, uint32_t index) {
    return (variable *)tw_op_of(end, end->node->inputs[index]);
}

static tw_status init_end(tw_op *op) {
    loop_end *self = (loop_end *)op;
    op->meets = op->circuit->post;
    self->waiting_ops = TW_ARRAY(op->circuit->arena, tw_op *, op->node->position);
    TW_TRY_ALLOC(self->waiting_ops);
    for (uint32_t position = 0; position < op->node->position; position++) {
        tw_op *each = self->waiting_ops[self->waiting_count] = op->circuit->ops[position];
        self->waiting_count += each->agenda && each->node->loop == op->node;
    }
    return TW_OK;
}

static tw_status push_to_end(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    bool is_variable = input < variable_count(op);
    if (is_variable && op->circuit->round > 0) {
        return TW_OK;
    }
    tw_op_schedule(op);
    tw_totals *coming = variable_at(op, input % variable_count(op))->coming;
    return tw_totals_add(coming, chunk, is_variable ? TW_NEGATED : TW_AS_GIVEN, worker);
}

static int64_t next_round(const loop_end *self) {
    int64_t next = TW_NO_ROUND;
    for (uint32_t index = 0; index < self->waiting_count; index++) {
        next = TW_MIN(next, tw_agenda_next_round(self->waiting_ops[index]->agenda));
    }
    for (uint32_t index = 0; index < variable_count(&self->op); index++) {
        next = tw_totals_cancel(variable_at(&self->op, index)->coming) ? next : self->op.circuit->round + 1;
    }
    uint32_t limit = self->op.node->loop_end.round_limit;
    return limit && next >= limit ? TW_NO_ROUND : next;
}

static tw_status agree_on_round(tw_op *op, bool *is_due, tw_worker *lead) {
    loop_end *self = (loop_end *)op;
    int64_t negated = -next_round(self);
    TW_TRY(tw_post_agree_on_greatest(op->circuit->post, &negated, 1, lead));
    self->agreed_round = -negated;
    *is_due = true;
    return TW_OK;
}

static tw_status end_round(tw_op *op, tw_worker *lead) {
    (void)lead;
    loop_end *self = (loop_end *)op;
    tw_circuit *circuit = op->circuit;
    if (circuit->round == 0) {
        self->was_first = circuit->is_first;
        self->might_retract = circuit->may_retract;
    }
    int64_t next = op->meets ? self->agreed_round : next_round(self);
    bool goes_on = next != TW_NO_ROUND;
    for (uint32_t index = 0; index < variable_count(op); index++) {
        variable *each = variable_at(op, index);
        if (goes_on) {
            each->coming = &each->buffers[each->coming == &each->buffers[0]];
            each->has_round_to_emit = true;
            tw_op_schedule(&each->op);
        } else {
            tw_totals_clear(each->coming);
        }
    }
    for (uint32_t index = 0; goes_on && index < self->waiting_count; index++) {
        if (tw_agenda_next_round(self->waiting_ops[index]->agenda) == next) {
            tw_op_schedule(self->waiting_ops[index]);
        }
    }
    circuit->round = goes_on ? next : 0;
    circuit->is_first = !goes_on && self->was_first;
    circuit->may_retract = goes_on || self->might_retract;
    return TW_OK;
}

const tw_op_class *tw_loop_end_class(void) {
    static const tw_op_class class = {
        .size = sizeof(loop_end), .init = init_end, .push = push_to_end, .finish = end_round, .meet = agree_on_round};
    return &class;
}
