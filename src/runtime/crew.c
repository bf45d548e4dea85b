/* A commit is an order, the operators' own meetings, and an account from each follower. The leader publishes only once
 * it has all those, so a failure on any rank keeps the whole commit from the sinks. */
#include "runtime/crew.h"

#include "connect/rejected/rejected.h"
#include "runtime/meetings.h"

/* A follower's rejections and warnings. A warning travels as a rejection with no status. */

static tw_status keep_rejection(void *context, const tw_error *fault, const tw_rejection *rejection) {
    return tw_rejection_save(fault, rejection, &((tw_crew *)context)->reports);
}

static void keep_warning(void *context, const tw_error *warning) {
    tw_crew *self = context;
    tw_error kept = *warning;
    kept.status = TW_OK;
    self->has_lost_reports |= keep_rejection(self, &kept, &(tw_rejection){0}) != TW_OK;
}

void tw_crew_listen(tw_crew *self, bool wants_details) {
    tw_workers_listen(self->flow->circuit.workers, (tw_rejection_listener){keep_rejection, self, wants_details, true});
}

static bool pass_interrupt_on(void *context) {
    const tw_crew *self = context;
    return self->options.on_interrupt(self->options.context);
}

static tw_status hand_over(tw_buffer *kept, tw_buffer *out) {
    tw_status status = tw_save_bytes(out, (tw_bytes){kept->data, kept->size});
    tw_buffer_free(kept);
    return status;
}

static tw_status send_reports(tw_crew *self) {
    return self->has_lost_reports ? TW_OUT_OF_MEMORY : hand_over(&self->reports, &self->post.out[TW_LEADER]);
}

static tw_status repeat_reports(tw_saved *mail, tw_worker *lead) {
    tw_bytes bytes = tw_saved_bytes(mail);
    for (tw_saved rest = {(char *)bytes.data, bytes.size}; rest.size > 0;) {
        tw_error fault;
        tw_rejection rejection;
        tw_rejection_load(&rest, &fault, &rejection);
        if (fault.status == TW_OK) {
            tw_warn(lead->all, fault.origin, "%s", fault.message);
        } else {
            TW_TRY(tw_reject(lead, &rejection, fault.origin, fault.status, "%s", fault.message));
        }
    }
    return TW_OK;
}

/* Starting and ending */

tw_status tw_crew_open(tw_crew *self, tw_dataflow *flow, tw_plan *plan, tw_run_options *options, tw_error *err) {
    TW_TRY(tw_post_open(&self->post, options->team, &plan->arena, err));
    self->flow = flow;
    self->options = *options;
    self->reports = tw_buffer_make(plan->memory);
    tw_journal_init(&self->journal, NULL, plan->memory);
    tw_calls_init(&self->calls, &self->journal, plan->memory);
    flow->crew = self;
    if (tw_crew_follows(self)) {
        options->context = self;
        options->on_error = NULL;
        options->on_warning = keep_warning;
        options->on_interrupt = options->on_interrupt ? pass_interrupt_on : NULL;
        options->persistence = NULL;
    }
    return TW_OK;
}

tw_status tw_crew_begin_order(tw_crew *self, tw_order order, tw_buffer **out) {
    *out = &self->post.out[TW_LEADER];
    return tw_save_word(*out, order);
}

static tw_status dismiss(tw_crew *self, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_STOP, &out));
    return tw_post_tell_all(&self->post, lead);
}

void tw_crew_close(tw_crew *self, const tw_error *outcome, tw_worker *lead) {
    if (!self->flow) {
        return;
    }
    if (outcome->status != TW_OK) {
        tw_post_fail(&self->post, outcome, lead);
    } else if (!tw_crew_follows(self) && dismiss(self, lead) != TW_OK) {
        tw_post_fail(&self->post, &(tw_error){TW_OUT_OF_MEMORY, "out of memory", ""}, lead);
    }
    tw_post_close(&self->post);
    tw_buffer_free(&self->reports);
    tw_calls_clear(&self->calls);
    tw_journal_free(&self->journal);
    self->flow = NULL;
}

/* Commits. The order is a head, the operators that are due, those that have ended, and the idle clocks. */

typedef struct {
    uint64_t time, uptime_ms;
    uint8_t is_first, is_redone, is_resuming, may_retract;
    uint32_t watch;
} commit_head;

static tw_idle_clock *shared_clock_of(const tw_op *op) { return op->meets ? op->idle_clock : NULL; }

static tw_status save_commit(const tw_dataflow *flow, tw_buffer *out) {
    const tw_circuit *circuit = &flow->circuit;
    commit_head head = {circuit->time,
                        circuit->uptime_ms,
                        circuit->is_first,
                        circuit->is_redone,
                        circuit->is_resuming,
                        circuit->may_retract,
                        tw_workers_watch(circuit->workers)};
    TW_TRY(tw_buffer_append(out, &head, sizeof head));
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        uint64_t ended = 0;
        for (size_t position = 64 * word; position < TW_MIN(64 * (word + 1), flow->op_count); position++) {
            ended |= (uint64_t)circuit->ops[position]->has_ended << (position % 64);
        }
        TW_TRY(tw_buffer_append(out, (uint64_t[]){circuit->due[word], ended}, 2 * sizeof(uint64_t)));
    }
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_idle_clock *clock = shared_clock_of(circuit->ops[position]);
        TW_TRY(clock ? tw_save_word(out, clock->quiet_until_ms) : TW_OK);
    }
    return TW_OK;
}

static void load_commit(tw_dataflow *flow, tw_saved order) {
    tw_circuit *circuit = &flow->circuit;
    const commit_head *head = tw_saved_take(&order, sizeof *head);
    circuit->time = head->time;
    circuit->uptime_ms = head->uptime_ms;
    circuit->is_first = head->is_first;
    circuit->is_redone = head->is_redone;
    circuit->is_resuming = head->is_resuming;
    circuit->may_retract = head->may_retract;
    tw_workers_set_watch(circuit->workers, (tw_watch)head->watch);
    const uint64_t *due_and_ended = tw_saved_take(&order, 2 * tw_op_words(flow) * sizeof(uint64_t));
    for (uint32_t position = 0; position < flow->op_count; position++) {
        tw_op *op = circuit->ops[position];
        const uint64_t *words = due_and_ended + ((size_t)2 * (position / 64));
        circuit->due[position / 64] = words[0];
        op->has_ended = (words[1] >> (position % 64)) & 1;
        if (shared_clock_of(op)) {
            op->idle_clock->quiet_until_ms = tw_saved_word(&order);
        }
    }
}

/* A follower's account: what it has to forget, when its clocks want to wake, its parts of the journal, its reports, and
 * its sources' positions. */

static tw_status send_account(tw_crew *self, tw_error *err) {
    const tw_dataflow *flow = self->flow;
    tw_buffer *out = &self->post.out[TW_LEADER];
    size_t size = tw_op_words(flow) * sizeof(uint64_t);
    TW_TRY(tw_buffer_append(out, flow->circuit.due_when_forgetting, size));
    memset(flow->circuit.due_when_forgetting, 0, size);
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_idle_clock *clock = shared_clock_of(flow->circuit.ops[position]);
        TW_TRY(clock ? tw_save_word(out, clock->wake_at_ms) : TW_OK);
    }
    TW_TRY(hand_over(&self->journal.bulk, out));
    TW_TRY(send_reports(self));
    return tw_crew_send_positions(self, out, err);
}

static tw_status take_account(const tw_crew *self, uint32_t rank, tw_worker *lead) {
    tw_dataflow *flow = self->flow;
    tw_saved mail = tw_crew_mail(self, rank);
    tw_circuit *circuit = &flow->circuit;
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        circuit->due_when_forgetting[word] |= tw_saved_word(&mail);
        circuit->has_forgetting |= circuit->due_when_forgetting[word] != 0;
    }
    for (uint32_t position = 0; position < flow->op_count; position++) {
        tw_idle_clock *clock = shared_clock_of(circuit->ops[position]);
        if (clock) {
            uint64_t wake_at_ms = tw_saved_word(&mail);
            clock->wake_at_ms = TW_MIN(clock->wake_at_ms, wake_at_ms);
        }
    }
    tw_bytes parts = tw_saved_bytes(&mail);
    TW_TRY(parts.size ? tw_journal_add_bulk(self->stored_journal, parts, &lead->error) : TW_OK);
    TW_TRY(repeat_reports(&mail, lead));
    tw_crew_take_positions(self, rank, mail);
    return TW_OK;
}

tw_status tw_crew_compute(tw_crew *self, tw_worker *lead) {
    tw_dataflow *flow = self->flow;
    if (!tw_expect_first_meetings(flow)) {
        return tw_dataflow_compute(flow, lead);
    }
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_COMPUTE, &out));
    TW_TRY(save_commit(flow, out));
    TW_TRY(tw_post_tell_all(&self->post, lead));
    TW_TRY(tw_dataflow_compute(flow, lead));
    TW_TRY(tw_post_swap(&self->post, lead));
    for (uint32_t rank = TW_LEADER + 1; rank < self->post.size; rank++) {
        TW_TRY(take_account(self, rank, lead));
    }
    tw_post_trim(&self->post);
    return TW_OK;
}

static tw_status obey_compute(tw_crew *self, tw_saved order, tw_worker *lead) {
    tw_dataflow *flow = self->flow;
    load_commit(flow, order);
    self->calls.is_replaying = flow->circuit.is_redone;
    if (!flow->circuit.is_redone) {
        tw_calls_clear(&self->calls);
    }
    TW_TRY(tw_crew_poll_due_sources(self, lead));
    tw_expect_first_meetings(flow);
    tw_monitor_begin_commit(&flow->monitor, lead);
    TW_TRY(tw_dataflow_compute(flow, lead));
    TW_TRY(send_account(self, &lead->error));
    TW_TRY(tw_post_swap(&self->post, lead));
    tw_post_trim(&self->post);
    tw_workers_trim(lead->all);
    tw_memory_trim(flow->circuit.arena->memory);
    return TW_OK;
}

/* Results from the journal */

tw_status tw_crew_teach(tw_crew *self, const tw_part *results, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_LEARN, &out));
    TW_TRY(tw_buffer_append(out, results->bytes.next, results->bytes.size));
    return tw_post_tell_all(&self->post, lead);
}

static tw_status obey_learn(tw_crew *self, tw_saved order) {
    /* A commit has been made since the last lesson. */
    if (self->calls.is_replaying) {
        self->calls.is_replaying = false;
        tw_calls_clear(&self->calls);
    }
    return tw_calls_load(&self->calls, &(tw_part){TW_PART_RESULTS, 0, order});
}

/* Operators whose sources have ended */

tw_status tw_crew_end_op(tw_crew *self, const tw_op *op, bool *holds_rows, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_END_OP, &out));
    TW_TRY(tw_save_word(out, op->node->position));
    TW_TRY(tw_post_tell_all(&self->post, lead));
    TW_TRY(tw_post_swap_some(&self->post, &(bool){false}, holds_rows, lead));
    for (uint32_t rank = TW_LEADER + 1; rank < self->post.size; rank++) {
        tw_saved mail = tw_crew_mail(self, rank);
        TW_TRY(repeat_reports(&mail, lead));
    }
    return TW_OK;
}

static tw_status obey_end_op(tw_crew *self, tw_saved order, tw_worker *lead) {
    tw_op *op = self->flow->circuit.ops[tw_saved_word(&order)];
    bool holds_rows = op->class->end(op);
    TW_TRY(send_reports(self));
    return tw_post_swap_some(&self->post, &(bool){false}, &holds_rows, lead);
}

/* Following */

static tw_status obey(tw_crew *self, tw_order kind, tw_saved order, tw_worker *lead) {
    switch (kind) {
    case TW_ORDER_POLL:
        return tw_crew_obey_poll(self, order, lead);
    case TW_ORDER_COMPUTE:
        return obey_compute(self, order, lead);
    case TW_ORDER_END_OP:
        return obey_end_op(self, order, lead);
    case TW_ORDER_LEARN:
        return obey_learn(self, order);
    case TW_ORDER_SAVE:
        return tw_crew_obey_save(self, order, lead);
    case TW_ORDER_LOAD:
        return tw_crew_obey_load(self, order, lead);
    case TW_ORDER_END_LOADING:
        return tw_crew_obey_end_loading(self, order, lead);
    case TW_ORDER_REPORT:
        return tw_monitor_answer(self->flow, lead);
    default:
        return TW_OK;
    }
}

tw_status tw_crew_follow(tw_crew *self, tw_worker *lead) {
    for (tw_order kind = TW_ORDER_NOTHING; kind != TW_ORDER_STOP;) {
        TW_TRY(tw_post_swap(&self->post, lead));
        tw_saved order = tw_crew_mail(self, TW_LEADER);
        kind = order.size ? (tw_order)tw_saved_word(&order) : TW_ORDER_NOTHING;
        TW_TRY(obey(self, kind, order, lead));
    }
    return TW_OK;
}
