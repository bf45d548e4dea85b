#include "runtime/monitor.h"

#include "base/reports.h"
#include "ops/watermark.h"
#include "runtime/crew.h"
#include "runtime/sink_op.h"

enum {
    COMMITS_BEFORE_BURST = 16, /* In one tick of the coarse clock. */
    COMMITS_PER_SAMPLE = 61,   /* A prime, so that it does not keep step with a pattern in the commits. */
};

static tw_status attend_to_rejections(const tw_dataflow *flow) {
    tw_arena *arena = flow->circuit.arena;
    tw_reports *reports = tw_workers_reports(flow->circuit.workers);
    for (uint32_t position = 0; position < tw_node_count(&flow->plan->order); position++) {
        const tw_node *node = tw_node_at(&flow->plan->order, position);
        if (node->kind == TW_NODE_SOURCE) {
            tw_source_meter source = {node->origin ? node->origin : "",
                                      &tw_workers_lead(flow->circuit.workers)->metering.meters[position],
                                      reports->sources};
            reports->sources = TW_COPY(arena, tw_source_meter, &source, 1);
            TW_TRY_ALLOC(reports->sources);
        }
    }
    if (tw_workers_watch(flow->circuit.workers) >= TW_WATCH_TIMES) {
        reports->latest = TW_ARRAY(arena, tw_kept_rejection, TW_LATEST_COUNT);
        TW_TRY_ALLOC(reports->latest);
    }
    return TW_OK;
}

tw_status tw_monitor_open(tw_dataflow *flow) {
    uint32_t op_count = tw_node_count(&flow->plan->order);
    tw_monitor *self = &flow->monitor;
    tw_arena *arena = flow->circuit.arena;
    self->gauges = TW_ZEROS(arena, tw_gauges, op_count);
    TW_TRY_ALLOC(self->gauges);
    tw_mutex_init(&self->mutex);
    tw_condition_init(&self->has_noted);
    self->started_at_ms = tw_steady_ms();
    for (uint32_t position = 0; position < op_count; position++) {
        self->gauges[position].watermark.kind = self->gauges[position].awaited.kind = TW_NONE;
    }
    if (flow->crew) {
        self->elsewhere = TW_ZEROS(arena, tw_elsewhere, op_count);
        TW_TRY_ALLOC(self->elsewhere);
    }
    for (uint32_t index = 0; index < tw_workers_count(flow->circuit.workers); index++) {
        tw_metering *metering = &tw_workers_at(flow->circuit.workers, index)->metering;
        metering->meters = TW_ZEROS(arena, tw_meter, op_count + 1); /* The spare one keeps workers' apart. */
        TW_TRY_ALLOC(metering->meters);
    }
    return attend_to_rejections(flow);
}

void tw_monitor_close(tw_monitor *self) {
    if (self->gauges) {
        tw_condition_destroy(&self->has_noted);
        tw_mutex_destroy(&self->mutex);
    }
}

/* Commits */

static void raise_by(_Atomic uint64_t *count, uint64_t amount) {
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount, memory_order_relaxed);
}

void tw_monitor_begin_commit(tw_monitor *self, tw_worker *lead) {
    if (!lead->metering.may_time) {
        return;
    }
    uint64_t tick = tw_coarse_tick();
    self->commits_in_tick = tick == self->last_tick ? self->commits_in_tick + 1 : 0;
    uint32_t weight = self->commits_in_tick < COMMITS_BEFORE_BURST;
    self->last_tick = tick;
    if (!weight && self->commits_until_timed-- == 0) {
        self->commits_until_timed = COMMITS_PER_SAMPLE - 1;
        weight = COMMITS_PER_SAMPLE;
    }
    tw_metering_restart(&lead->metering, weight);
}

void tw_monitor_end_commit(tw_monitor *self, tw_worker *lead) {
    const tw_metering *metering = &lead->metering;
    raise_by(&self->commit_count, 1);
    if (!metering->weight) {
        return;
    }
    uint64_t duration_ns = tw_steady_ns() - metering->began_ns;
    uint32_t bucket = 0;
    for (uint64_t bound_ns = 1000; bucket < TW_DURATION_BUCKETS - 1 && duration_ns > bound_ns; bound_ns *= 4) {
        bucket++;
    }
    uint32_t weight = tw_weight_of_time(metering, duration_ns);
    raise_by(&self->commit_durations[bucket], weight);
    raise_by(&self->commit_ns, duration_ns * weight);
}

uint64_t tw_count_of(const tw_op *op, tw_count count) {
    uint64_t total = 0;
    for (uint32_t index = 0; index < tw_workers_count(op->circuit->workers); index++) {
        total += tw_meter_read(tw_op_meter(op, tw_workers_at(op->circuit->workers, index)), count);
    }
    return total;
}

/* Other ranks */

tw_status tw_monitor_answer(const tw_dataflow *flow, tw_worker *lead) {
    tw_buffer *out = &flow->crew->post.out[TW_LEADER];
    TW_TRY(tw_save_word(out, tw_memory_used_bytes(flow->plan->memory)));
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_op *op = flow->circuit.ops[position];
        for (tw_count count = 0; count < TW_COUNT_KINDS; count++) {
            TW_TRY(tw_save_word(out, tw_count_of(op, count)));
        }
        TW_TRY(tw_save_word(out, tw_op_state_bytes(op)));
    }
    return tw_post_swap(&flow->crew->post, lead);
}

static tw_status ask_followers(tw_crew *crew, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(crew, TW_ORDER_REPORT, &out));
    TW_TRY(tw_post_tell_all(&crew->post, lead));
    return tw_post_swap(&crew->post, lead);
}

static void add_up_answers(tw_dataflow *flow) {
    tw_monitor *self = &flow->monitor;
    self->memory_elsewhere = 0;
    memset(self->elsewhere, 0, flow->op_count * sizeof *self->elsewhere);
    for (uint32_t rank = TW_LEADER + 1; rank < flow->crew->post.size; rank++) {
        tw_saved mail = tw_crew_mail(flow->crew, rank);
        self->memory_elsewhere += tw_saved_word(&mail);
        for (tw_elsewhere *each = self->elsewhere; each < self->elsewhere + flow->op_count; each++) {
            for (tw_count count = 0; count < TW_COUNT_KINDS; count++) {
                each->counts[count] += tw_saved_word(&mail);
            }
            each->state_bytes += tw_saved_word(&mail);
        }
    }
}

/* Gauges */

static void note_op(const tw_op *op, tw_gauges *out) {
    out->state_bytes = tw_op_state_bytes(op);
    out->has_ended = op->has_ended;
    if (op->watermark) {
        out->watermark = tw_watermark_value(op->watermark, tw_watermark_before(op->watermark));
        out->awaited = tw_watermark_value(op->watermark, op->watermark->alarm.releases_results && !op->has_ended
                                                             ? tw_watermark_next_due(op->watermark)
                                                             : TW_AFTER_ALL);
        out->moved_at_ms = op->watermark->moved_at_ms;
    }
}

/* With the lock held. */
static void release_readers(tw_monitor *self, bool is_final) {
    self->is_final = is_final;
    atomic_store_explicit(&self->is_wanted, false, memory_order_relaxed);
    tw_condition_wake_all(&self->has_noted);
}

tw_status tw_monitor_note(tw_dataflow *flow, bool is_final, tw_worker *lead) {
    tw_monitor *self = &flow->monitor;
    TW_TRY(flow->crew ? ask_followers(flow->crew, lead) : TW_OK);
    tw_status status = TW_OK;
    tw_mutex_lock(&self->mutex);
    if (flow->crew) {
        add_up_answers(flow);
    }
    for (uint32_t position = 0; position < flow->op_count; position++) {
        note_op(flow->circuit.ops[position], &self->gauges[position]);
    }
    for (uint32_t index = 0; status == TW_OK && index < flow->sink_count; index++) {
        status = tw_sink_op_show_latest(flow->sinks[index], &self->gauges[flow->sinks[index]->node->position], lead);
    }
    release_readers(self, is_final);
    tw_mutex_unlock(&self->mutex);
    return status;
}

void tw_monitor_stop(tw_monitor *self, tw_worker *lead) {
    tw_switch_meter(&lead->metering, &lead->metering.idle);
    tw_mutex_lock(&self->mutex);
    release_readers(self, true);
    tw_mutex_unlock(&self->mutex);
}
