/* The first commit takes every source's initial snapshot. Scripted units come next, a commit for each of their times.
 * From then on a commit takes whatever is on offer, so an idle engine answers at once and a busy one makes larger
 * commits.
 *
 * A commit's time is even: the wall clock in milliseconds, or the last time plus 2 if that is later. The odd time after
 * it is for the rows that it left to forget. Rows that were held back until every source ended get the last even time.
 */
#include "runtime/scheduler.h"

#include "ops/pace.h"
#include "runtime/crew.h"
#include "runtime/flushing.h"

enum {
    TICK = 2,
    MAX_LEAD_MS = 1000,
    PACE_MS = 2 * TICK, /* Slower than the clock's own ticks, so that the wall catches up. */
};

static const uint64_t FINAL_TIME = UINT64_MAX - 1;

static uint64_t next_clock_time(tw_scheduler *scheduler) {
    /* What follows from a step shares its time, so that times do not depend on how that is cut into commits. */
    if (scheduler->idleness.is_still) {
        return scheduler->last_time += scheduler->has_step && !scheduler->must_flush ? TICK : 0;
    }
    uint64_t wall_ms = tw_wall_ms();
    uint64_t time = TW_MAX(scheduler->last_time + TICK, wall_ms - (wall_ms % TICK));
    scheduler->paced_until_ms = time + PACE_MS > wall_ms + MAX_LEAD_MS ? tw_steady_ms() + PACE_MS : 0;
    return scheduler->last_time = time;
}

/* Rows of one commit never make each other late, so a source that a watermark follows keeps its timer. */
static tw_status set_timers(tw_dataflow *flow) {
    bool *is_followed = TW_ZEROS(flow->circuit.arena, bool, flow->op_count);
    TW_TRY_ALLOC(is_followed);
    for (uint32_t index = flow->op_count; index-- > 0;) {
        const tw_node *node = flow->circuit.ops[index]->node;
        for (uint32_t input = 0; input < node->input_count; input++) {
            is_followed[node->inputs[input]->position] |= is_followed[index] || tw_node_follows_event_time(node);
        }
        if (node->kind == TW_NODE_SOURCE && is_followed[index]) {
            ((tw_source_op *)flow->circuit.ops[index])->timer_ms = node->source.facts.timer_ms;
            node->source.connector->feeds_watermark = true;
        }
    }
    return TW_OK;
}

static tw_status find_pacers(tw_scheduler *scheduler) {
    tw_dataflow *flow = &scheduler->flow;
    const tw_op **pacers = TW_ZEROS(flow->circuit.arena, const tw_op *, flow->op_count);
    TW_TRY_ALLOC(pacers);
    for (uint32_t index = flow->op_count; index-- > 0;) {
        tw_op *op = flow->circuit.ops[index];
        bool is_pacer = op->node->kind == TW_NODE_PACER;
        scheduler->has_pacers |= is_pacer;
        for (uint32_t input = 0; (is_pacer || pacers[index]) && input < (is_pacer ? 1 : op->node->input_count);
             input++) {
            pacers[op->node->inputs[input]->position] = is_pacer ? op : pacers[index];
        }
        if (op->node->kind == TW_NODE_SOURCE) {
            ((tw_source_op *)op)->pacer = pacers[index];
        }
    }
    return TW_OK;
}

/* Ranks do not keep abreast of each other, and would make each other's rows late. */
static void keep_timed_sources_whole(const tw_dataflow *flow) {
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_source_op *each = flow->sources[index];
        if (!each->is_read_by_all && (each->pacer || each->source->feeds_watermark)) {
            each->source->share = (tw_share){0};
        }
    }
}

tw_status tw_scheduler_init(tw_scheduler *scheduler) {
    TW_TRY(find_pacers(scheduler));
    TW_TRY(set_timers(&scheduler->flow));
    keep_timed_sources_whole(&scheduler->flow);
    return tw_idleness_init(&scheduler->idleness, &scheduler->flow);
}

static void run_timer(tw_source_op *each) {
    tw_offer *offer = &each->offer;
    uint64_t now_ms = tw_steady_ms();
    each->timer_ends_ms = each->timer_ends_ms ? each->timer_ends_ms : now_ms + each->timer_ms;
    if (now_ms < each->timer_ends_ms) {
        offer->has_unit = false;
        offer->behind_since_ms = each->timer_ends_ms - each->timer_ms;
        offer->poll_at_ms = TW_MIN(offer->poll_at_ms, each->timer_ends_ms);
    }
}

static tw_status poll_source(tw_source_op *each, bool is_alone, bool keeps_timer, tw_worker *lead) {
    if (each->op.has_ended) {
        each->offer = (tw_offer){.has_ended = true, .poll_at_ms = TW_NEVER};
        return TW_OK;
    }
    each->offer = (tw_offer){.is_alone = is_alone, .poll_at_ms = TW_NEVER};
    tw_status status = each->source->class->poll(each->source, each->was_signalled, &each->offer, &lead->error);
    each->was_signalled = false;
    each->op.has_ended = each->offer.has_ended && !each->offer.has_unit;
    if (!each->offer.has_unit) {
        each->timer_ends_ms = 0;
    } else if (each->pacer && !each->op.node->facts.is_finite && !each->op.node->source.facts.is_stepped &&
               !each->offer.is_scripted && tw_pacer_holds_rows(each->pacer)) {
        /* A script goes on, since held rows are not flushed until it has ended. */
        each->offer =
            (tw_offer){.behind_since_ms = 1,
                       .poll_at_ms = each->offer.poll_at_ms > tw_steady_ms() ? each->offer.poll_at_ms : TW_NEVER};
    } else if (each->timer_ms && !each->offer.has_ended && keeps_timer && !each->is_awaited) {
        run_timer(each);
    }
    return tw_op_blame(&each->op, status, lead);
}

static tw_status poll_sources(tw_scheduler *scheduler, bool is_alone, tw_worker *lead, tw_outlook *outlook) {
    tw_dataflow *flow = &scheduler->flow;
    bool is_urgent = flow->circuit.is_first || scheduler->has_step;
    bool has_unit = false;
    *outlook = (tw_outlook){.has_ended = !is_urgent, .poll_at_ms = tw_dataflow_flush_at_ms(flow)};
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_offer *offer = &flow->sources[index]->offer;
        TW_TRY(poll_source(flow->sources[index], is_alone, scheduler->has_started, lead));
        bool is_shared = flow->sources[index]->source->share.count && !offer->has_ended &&
                         !flow->sources[index]->op.node->source.facts.is_finite;
        TW_TRY(is_shared ? tw_crew_poll(flow->crew, flow->sources[index], lead) : TW_OK);
        has_unit |= offer->has_unit;
        is_urgent |= offer->has_unit && (offer->is_explicit || offer->is_scripted);
        outlook->has_ended &= flow->sources[index]->op.has_ended;
        outlook->poll_at_ms = TW_MIN(outlook->poll_at_ms, offer->poll_at_ms);
    }
    uint64_t summary_at_ms = tw_workers_summarise(lead->all, outlook->has_ended);
    outlook->poll_at_ms = TW_MIN(outlook->poll_at_ms, summary_at_ms);
    uint64_t idle_at_ms = tw_idleness_update(&scheduler->idleness, flow);
    has_unit |= idle_at_ms == 0;
    outlook->poll_at_ms = idle_at_ms ? TW_MIN(outlook->poll_at_ms, idle_at_ms) : outlook->poll_at_ms;
    outlook->can_commit =
        is_urgent || (has_unit && (!scheduler->paced_until_ms || tw_steady_ms() >= scheduler->paced_until_ms));
    if (has_unit && !outlook->can_commit) {
        outlook->poll_at_ms = TW_MIN(outlook->poll_at_ms, scheduler->paced_until_ms);
    }
    return TW_OK;
}

static uint32_t count_ended(const tw_dataflow *flow, bool *only_logs_are_left) {
    uint32_t count = 0;
    *only_logs_are_left = true;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_op *op = &flow->sources[index]->op;
        count += op->has_ended;
        *only_logs_are_left &= op->has_ended || op->node->source.facts.is_log;
    }
    return count;
}

static tw_status poll_all(tw_scheduler *scheduler, tw_worker *lead, tw_outlook *outlook) {
    tw_dataflow *flow = &scheduler->flow;
    if (flow->circuit.is_first) {
        return poll_sources(scheduler, false, lead, outlook);
    }
    bool is_alone = false;
    uint32_t ended_count = count_ended(flow, &is_alone);
    /* A sink that ends may feed a source, or close one, so polling goes on until no more end. */
    do {
        if (ended_count > scheduler->ended_count) {
            TW_TRY(scheduler->persistor ? tw_persistor_release(scheduler->persistor, lead) : TW_OK);
            /* A flush would take a time that a script may still need. */
            TW_TRY(tw_dataflow_end_ops(flow, !tw_dataflow_has_script(flow), &scheduler->must_flush, lead));
            if (scheduler->must_flush) {
                *outlook = (tw_outlook){.can_commit = true};
                return TW_OK;
            }
            TW_TRY(tw_dataflow_end_sinks(flow, lead));
        }
        scheduler->ended_count = ended_count;
        TW_TRY(poll_sources(scheduler, is_alone, lead, outlook));
        ended_count = count_ended(flow, &is_alone);
    } while (ended_count > scheduler->ended_count);
    return TW_OK;
}

/* Operators that act when a run has resumed get a commit of their own. */
static tw_status resume(tw_scheduler *scheduler, tw_worker *lead) {
    tw_persistor *persistor = scheduler->persistor;
    tw_circuit *circuit = &scheduler->flow.circuit;
    TW_TRY(tw_persistor_replay(persistor, &scheduler->idleness, lead));
    scheduler->last_time = persistor->catalog.last_time;
    scheduler->idleness.started_at_ms = tw_steady_ms() - persistor->uptime_ms;
    for (uint32_t index = 0; persistor->resumes && !circuit->is_first && index < scheduler->flow.op_count; index++) {
        const tw_op *op = circuit->ops[index];
        if (op->node->kind == TW_NODE_SNAPSHOTS && op->node->snapshots.only_on_resume) {
            tw_op_schedule(op);
            circuit->is_resuming = true;
        }
    }
    if (!circuit->is_resuming) {
        return TW_OK;
    }
    circuit->time = next_clock_time(scheduler);
    circuit->may_retract = false;
    tw_idleness_schedule(&scheduler->idleness);
    TW_TRY(tw_persistor_commit(persistor, &scheduler->idleness, false, lead));
    circuit->is_resuming = false;
    return TW_OK;
}

static tw_status flush_due_sinks(tw_scheduler *scheduler, tw_worker *lead) {
    uint64_t due_ms = tw_dataflow_flush_at_ms(&scheduler->flow);
    if (due_ms == TW_NEVER || !scheduler->has_started || due_ms > tw_steady_ms()) {
        return TW_OK;
    }
    TW_TRY(scheduler->persistor ? tw_persistor_release(scheduler->persistor, lead) : TW_OK);
    return tw_dataflow_flush_sinks(&scheduler->flow, tw_steady_ms(), lead);
}

tw_status tw_scheduler_poll(tw_scheduler *scheduler, tw_worker *lead, tw_outlook *outlook) {
    tw_persistor *persistor = scheduler->persistor;
    TW_TRY(flush_due_sinks(scheduler, lead));
    if (!persistor) {
        return poll_all(scheduler, lead, outlook);
    }
    bool is_start = !scheduler->was_polled;
    scheduler->was_polled = true;
    TW_TRY(is_start ? resume(scheduler, lead) : TW_OK);
    tw_status status = poll_all(scheduler, lead, outlook);
    if (status != TW_OK) {
        /* What a source gave before it failed is not lost. */
        tw_error cause = lead->error;
        (void)(!persistor->has_failed && tw_persistor_release(persistor, lead) == TW_OK);
        lead->error = cause;
        return status;
    }
    if (outlook->can_commit) {
        return TW_OK;
    }
    scheduler->has_started = true;
    TW_TRY(tw_persistor_release(persistor, lead));
    uint64_t due_ms = tw_persistor_due_ms(persistor);
    outlook->poll_at_ms = TW_MIN(outlook->poll_at_ms, due_ms);
    return outlook->has_ended ? tw_persistor_end(persistor, lead) : TW_OK;
}

/* The time of the next commit if a script decides it, and otherwise TW_NEVER. */
static uint64_t scripted_time(const tw_dataflow *flow) {
    bool is_first = flow->circuit.is_first;
    bool has_clock = false;
    bool has_later_units = false;
    uint64_t earliest = TW_NEVER;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_offer *offer = &flow->sources[index]->offer;
        const tw_source_facts *facts = &flow->sources[index]->op.node->source.facts;
        has_clock |= !facts->is_timeless && !facts->is_log;
        has_later_units |= facts->is_timeless && !facts->is_finite;
        earliest = offer->has_unit && offer->is_scripted ? TW_MIN(earliest, offer->time) : earliest;
    }
    if (is_first) {
        return has_clock && !has_later_units ? TW_NEVER : 0;
    }
    return earliest;
}

static void take_units(tw_scheduler *scheduler) {
    tw_dataflow *flow = &scheduler->flow;
    tw_circuit *circuit = &flow->circuit;
    uint64_t scripted = scripted_time(flow);
    scheduler->last_time = circuit->time = scripted == TW_NEVER ? next_clock_time(scheduler) : scripted;
    scheduler->has_step = false;
    circuit->looks_last = true;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        tw_source_op *each = flow->sources[index];
        tw_offer *offer = &each->offer;
        offer->has_unit &= offer->is_scripted ? offer->time == (circuit->is_first ? 0 : scripted)
                                              : circuit->is_first || scripted == TW_NEVER;
        if (offer->has_unit) {
            tw_op_schedule(&each->op);
            circuit->may_retract |= offer->may_retract;
            each->op.has_ended = offer->has_ended;
            each->timer_ends_ms = 0;
        }
        circuit->looks_last &= each->op.has_ended || offer->looks_last;
    }
    tw_idleness_schedule(&scheduler->idleness);
}

tw_status tw_scheduler_commit(tw_scheduler *scheduler, tw_worker *lead) {
    tw_dataflow *flow = &scheduler->flow;
    flow->circuit.may_retract = false;
    bool is_flush = scheduler->must_flush;
    if (is_flush) {
        bool is_final = false;
        count_ended(flow, &is_final);
        flow->circuit.time =
            is_final && !scheduler->has_pacers && !(scheduler->persistor && scheduler->persistor->resumes)
                ? FINAL_TIME
                : next_clock_time(scheduler);
        scheduler->must_flush = false;
    } else {
        take_units(scheduler);
    }
    scheduler->has_started = true;
    TW_TRY(scheduler->persistor ? tw_persistor_commit(scheduler->persistor, &scheduler->idleness, is_flush, lead)
                                : tw_dataflow_run(flow, lead));
    TW_TRY(scheduler->persistor ? TW_OK : tw_dataflow_settle_sources(flow, lead));
    tw_workers_trim(lead->all);
    tw_memory_trim(flow->circuit.arena->memory);
    return TW_OK;
}
