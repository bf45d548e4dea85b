/* With seen(j) the greatest value that member j has had, and passed(j) the greatest that it has let through:
 *
 *     out(i) = in(i)[value ≤ seen(j) + bound for every other j, and ≤ passed(j) for those of a higher priority]
 *
 * Members that have ended or are idle do not count. The one that has seen the least passes all it has, so members of
 * one priority never all wait. One that waits only for lower ones, which wait for a higher one, goes on regardless,
 * and its equals may then keep up with it. */
#include "ops/pace.h"

#include "base/os_thread.h"
#include "ops/waiting_rows.h"

typedef struct {
    tw_op op;
    tw_idle_clock clock;
    struct {
        tw_instant seen, passed;
        tw_instant greatest_held;
        uint64_t last_input_ms;
        bool is_out;      /* Until its next row. */
        bool holds_whole; /* What is held goes through at once, or not at all. */
    } kept;
    tw_mutex mutex; /* Guards `kept` from other workers' pushes. */
} scout;

typedef struct {
    tw_op op;
    tw_waiting_rows waiting;
} pacer;

/* Scouts */

static void set_alarm(scout *self) {
    uint64_t idle_ms = self->op.node->pace.idle_ms;
    self->clock.wake_at_ms = idle_ms && !self->kept.is_out ? self->kept.last_input_ms + idle_ms : TW_NEVER;
}

static tw_status note_rows(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input, (void)worker;
    scout *self = (scout *)op;
    const int64_t *values = chunk->columns[op->node->pace.column].values;
    int64_t greatest = INT64_MIN;
    bool retracts = false;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        greatest = TW_MAX(greatest, values[row]);
        retracts |= tw_weight_at(chunk, row) < 0;
    }
    tw_mutex_lock(&self->mutex);
    self->kept.seen = TW_MAX(self->kept.seen, greatest);
    self->kept.greatest_held = TW_MAX(self->kept.greatest_held, greatest);
    self->kept.holds_whole |= retracts || op->node->pace.keeps_commits;
    self->kept.last_input_ms = op->circuit->uptime_ms;
    self->kept.is_out = false;
    tw_mutex_unlock(&self->mutex);
    tw_op_schedule(op);
    return TW_OK;
}

static tw_status tell_pacers(tw_op *op, tw_worker *lead) {
    (void)lead;
    scout *self = (scout *)op;
    set_alarm(self);
    self->kept.is_out |=
        op->has_ended || op->node->facts.is_finite || self->clock.wake_at_ms <= self->clock.quiet_until_ms;
    set_alarm(self);
    for (uint32_t index = 0; index < op->output_count; index++) {
        tw_op_schedule(op->outputs[index].op);
    }
    return TW_OK;
}

/* Its end always gets a commit, so that a journal has it. */
static bool end_scout(tw_op *op) { return !op->node->facts.is_finite; }

static tw_status init_scout(tw_op *op) {
    scout *self = (scout *)op;
    tw_mutex_init(&self->mutex);
    self->kept.seen = self->kept.passed = self->kept.greatest_held = TW_BEFORE_ALL;
    set_alarm(self);
    op->idle_clock = op->node->pace.idle_ms ? &self->clock : NULL;
    TW_TRY(tw_op_keeps_bytes(op, &self->clock, sizeof self->clock));
    return tw_op_keeps_bytes(op, &self->kept, sizeof self->kept);
}

static void destroy_scout(tw_op *op) { tw_mutex_destroy(&((scout *)op)->mutex); }

const tw_op_class *tw_scout_class(void) {
    static const tw_op_class class = {.size = sizeof(scout),
                                      .init = init_scout,
                                      .push = note_rows,
                                      .finish = tell_pacers,
                                      .destroy = destroy_scout,
                                      .end = end_scout};
    return &class;
}

/* Pacers */

static scout *scout_of(const pacer *self, uint32_t member) {
    return (scout *)tw_op_of(&self->op, self->op.node->inputs[1 + member]);
}

static int32_t priority_of(const scout *member) { return member->op.node->pace.priority; }

/* How far the members of a higher priority let this one go. */
static tw_instant ceiling_of(const pacer *self, const scout *member) {
    tw_instant ceiling = TW_AFTER_ALL;
    for (uint32_t index = 0; index < self->op.node->pace.member_count; index++) {
        const scout *other = scout_of(self, index);
        bool counts = !other->kept.is_out || other->kept.greatest_held != TW_BEFORE_ALL;
        ceiling = counts && priority_of(other) > priority_of(member) ? TW_MIN(ceiling, other->kept.passed) : ceiling;
    }
    return ceiling;
}

static tw_instant limit_of(const pacer *self, bool overtakes_the_stuck) {
    const tw_planned_pace *pace = &self->op.node->pace;
    const scout *own = scout_of(self, pace->member);
    tw_instant limit = TW_AFTER_ALL;
    tw_instant furthest = TW_BEFORE_ALL;
    for (uint32_t index = 0; index < pace->member_count; index++) {
        const scout *other = scout_of(self, index);
        bool is_stuck = priority_of(other) < priority_of(own) && other->kept.greatest_held > ceiling_of(self, other);
        if (other != own && !other->kept.is_out && !(is_stuck && overtakes_the_stuck)) {
            limit = TW_MIN(limit, other->kept.seen + pace->max_difference);
        }
        furthest = priority_of(other) == priority_of(own) ? TW_MAX(furthest, other->kept.passed - pace->max_difference)
                                                          : furthest;
    }
    return TW_MIN(TW_MAX(limit, furthest), ceiling_of(self, own));
}

static tw_status hold_rows(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    return input == 0
               ? tw_schedule_add(&((pacer *)op)->waiting.schedule, chunk, tw_all_rows(), chunk->row_count, worker)
               : TW_OK;
}

static tw_status release(tw_op *op, tw_worker *lead) {
    pacer *self = (pacer *)op;
    scout *own = scout_of(self, op->node->pace.member);
    TW_TRY(tw_schedule_settle(&self->waiting.schedule, lead));
    for (tw_instant next; (next = tw_schedule_earliest(&self->waiting.schedule)) != TW_AFTER_ALL;) {
        next = own->kept.holds_whole ? own->kept.greatest_held : next;
        if (next > limit_of(self, true)) {
            return TW_OK;
        }
        tw_instant last = TW_MAX(limit_of(self, false), next);
        TW_TRY(tw_waiting_rows_emit(&self->waiting, last, 1, lead));
        own->kept.passed = TW_MAX(own->kept.passed, self->waiting.last_emitted);
    }
    own->kept.greatest_held = TW_BEFORE_ALL;
    own->kept.holds_whole = false;
    return TW_OK;
}

bool tw_pacer_holds_rows(const tw_op *op) {
    return scout_of((const pacer *)op, op->node->pace.member)->kept.greatest_held != TW_BEFORE_ALL;
}

static tw_status init_pacer(tw_op *op) {
    pacer *self = (pacer *)op;
    return tw_waiting_rows_init(&self->waiting, op, op->node->pace.column);
}

static void destroy_pacer(tw_op *op) { tw_waiting_rows_free(&((pacer *)op)->waiting); }

const tw_op_class *tw_pacer_class(void) {
    static const tw_op_class class = {
        .size = sizeof(pacer), .init = init_pacer, .push = hold_rows, .finish = release, .destroy = destroy_pacer};
    return &class;
}
