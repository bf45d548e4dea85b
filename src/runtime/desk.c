#include "runtime/desk.h"

#include "connect/readable/readable.h"
#include "runtime/flushing.h"
#include "runtime/sink_op.h"

void tw_desk_init(tw_desk *desk, tw_host *host, tw_scheduler *scheduler) {
    *desk = (tw_desk){.host = host, .scheduler = scheduler};
    tw_mutex_init(&desk->mutex);
    tw_condition_init(&desk->has_changed);
}

tw_status tw_desk_open(tw_desk *desk, const tw_plan *plan) {
    const tw_dataflow *flow = &desk->scheduler->flow;
    desk->shelf = plan->shelf;
    desk->sources = TW_ZEROS(flow->circuit.arena, tw_source_progress, flow->source_count);
    TW_TRY_ALLOC(desk->sources);
    for (uint32_t index = 0; index < flow->source_count; index++) {
        desk->internal_count += tw_is_internal(flow->sources[index]);
    }
    return TW_OK;
}

void tw_desk_end(tw_desk *desk, const tw_error *outcome) {
    tw_mutex_lock(&desk->mutex);
    desk->has_ended = true;
    desk->outcome = *outcome;
    tw_condition_wake_all(&desk->has_changed);
    tw_mutex_unlock(&desk->mutex);
}

/* A new wait takes over from those that were given up, or a program that polls a stuck run would pile them up. */
static void take_arrivals(tw_desk *desk) {
    tw_mutex_lock(&desk->mutex);
    bool has_new_wait = desk->arrivals && !desk->arrivals->is_step;
    tw_request **end = &desk->served;
    for (tw_request *request; (request = *end) != NULL;) {
        if (has_new_wait && request->is_abandoned && !request->is_step) {
            *end = request->next;
            tw_step_destroy(request);
        } else {
            end = &request->next;
        }
    }
    *end = desk->arrivals;
    desk->arrivals = NULL;
    atomic_store_explicit(&desk->has_arrivals, false, memory_order_relaxed);
    tw_mutex_unlock(&desk->mutex);
}

void tw_desk_destroy(tw_desk *desk) {
    take_arrivals(desk);
    for (tw_request *request; (request = desk->served) != NULL; tw_step_destroy(request)) {
        desk->served = request->next;
    }
    tw_condition_destroy(&desk->has_changed);
    tw_mutex_destroy(&desk->mutex);
}

/* Takes it out of the list. */
static void finish(tw_desk *desk, tw_request **link) {
    tw_request *request = *link;
    *link = request->next;
    tw_mutex_lock(&desk->mutex);
    bool is_abandoned = request->is_abandoned;
    request->is_done = true;
    tw_condition_wake_all(&desk->has_changed);
    tw_mutex_unlock(&desk->mutex);
    if (is_abandoned) {
        tw_step_destroy(request);
    }
}

static void note_publishing(tw_desk *desk) {
    const tw_scheduler *scheduler = desk->scheduler;
    if (!scheduler->has_started || (scheduler->persistor && scheduler->persistor->unsynced_since_ms)) {
        return;
    }
    uint64_t computed_time = scheduler->flow.computed_time;
    uint64_t time = TW_MAX(computed_time - (computed_time % 2), scheduler->last_time);
    atomic_store_explicit(&desk->time, time, memory_order_relaxed);
    if (desk->shelf) {
        atomic_store_explicit(&desk->shelf->time, time, memory_order_relaxed);
    }
    if (!desk->has_published) {
        tw_mutex_lock(&desk->mutex);
        desk->has_published = true;
        tw_condition_wake_all(&desk->has_changed);
        tw_mutex_unlock(&desk->mutex);
    }
}

static tw_status publish(tw_desk *desk, tw_worker *lead) {
    tw_persistor *persistor = desk->scheduler->persistor;
    TW_TRY(persistor ? tw_persistor_release(persistor, lead) : TW_OK);
    note_publishing(desk);
    return TW_OK;
}

/* Beginning */

static bool can_begin(const tw_desk *desk, const tw_request *request) {
    const tw_scheduler *scheduler = desk->scheduler;
    if (!scheduler->has_started || scheduler->has_step) {
        return false;
    }
    return !request->is_step || (!desk->must_stop && !tw_dataflow_has_script(&scheduler->flow));
}

static tw_status begin_step(tw_desk *desk, tw_request *step, tw_worker *lead) {
    for (const tw_step_rows *rows = step->rows; rows; rows = rows->next) {
        TW_TRY(tw_step_rows_check(rows, lead));
    }
    for (const tw_step_rows *rows = step->rows; rows; rows = rows->next) {
        rows->input->pending = rows;
    }
    desk->scheduler->has_step = true;
    step->stage = TW_REQUEST_COMMITTING;
    return TW_OK;
}

/* In order, so that a wait covers the steps before it. */
static tw_status begin_requests(tw_desk *desk, tw_worker *lead) {
    for (tw_request **link = &desk->served, *request; (request = *link) != NULL;) {
        if (request->stage == TW_REQUEST_COMMITTING && !desk->scheduler->has_step) {
            request->stage = TW_REQUEST_PASSING;
            request->time = desk->scheduler->last_time;
        } else if (request->stage == TW_REQUEST_QUEUED) {
            if (!can_begin(desk, request)) {
                break;
            }
            request->passes_left = desk->internal_count;
            tw_status status = request->is_step ? begin_step(desk, request, lead) : TW_OK;
            if (status == TW_BAD_KEY) {
                request->outcome = lead->error;
                lead->error.status = TW_OK;
                finish(desk, link);
                continue;
            }
            TW_TRY(status);
            if (!request->is_step) {
                request->stage = TW_REQUEST_PASSING;
                request->covers_all = true;
                request->since = ++desk->stamp;
            }
        }
        link = &request->next;
    }
    return TW_OK;
}

/* Sources */

static bool awaits(const tw_desk *desk, const tw_request *request, uint32_t index) {
    const tw_source_op *each = desk->scheduler->flow.sources[index];
    return request->stage == TW_REQUEST_PASSING && desk->sources[index].reached_at < request->since &&
           !each->op.node->source.facts.is_stepped && request->covers_all != tw_is_internal(each);
}

static bool is_awaited(const tw_desk *desk, uint32_t index) {
    const tw_request *request = desk->served;
    while (request && !awaits(desk, request, index)) {
        request = request->next;
    }
    return request != NULL;
}

static tw_status note_source(tw_desk *desk, uint32_t index, tw_worker *lead) {
    tw_source_op *each = desk->scheduler->flow.sources[index];
    tw_source_progress *progress = &desk->sources[index];
    tw_question *question = each->op.has_ended ? NULL : each->source->question;
    if (progress->stage == TW_SOURCE_IDLE && is_awaited(desk, index)) {
        progress->stage = TW_SOURCE_ASKED;
        progress->noted_at = desk->stamp;
        progress->is_behind = each->is_awaited = true;
        if (question) {
            question->is_open = true;
            TW_TRY(question->ask(question->context));
        }
    }
    if (progress->stage != TW_SOURCE_ASKED || (question && question->is_open)) {
        return TW_OK;
    }
    progress->stage = TW_SOURCE_NOTED;
    return each->source->class->note && !each->op.has_ended ? each->source->class->note(each->source, &lead->error)
                                                            : TW_OK;
}

/* Returns whether a later request needs a note of its own. */
static bool follow_source(tw_desk *desk, uint32_t index) {
    tw_source_op *each = desk->scheduler->flow.sources[index];
    tw_source_progress *progress = &desk->sources[index];
    bool lags = each->source->class->note ? each->offer.lags : each->offer.has_unit;
    if (progress->stage == TW_SOURCE_IDLE || (!each->op.has_ended && (progress->stage == TW_SOURCE_ASKED || lags))) {
        return false;
    }
    progress->stage = TW_SOURCE_IDLE;
    progress->reached_at = progress->noted_at;
    progress->is_behind = each->is_awaited = false;
    return is_awaited(desk, index);
}

/* Passes */

static bool has_passed(const tw_desk *desk, const tw_request *request, const tw_outlook *outlook) {
    /* With a still clock, only a request causes commits, so those that are due are part of it. */
    bool has_passed =
        request->stage == TW_REQUEST_PASSING && !(desk->scheduler->idleness.is_still && outlook->can_commit);
    for (uint32_t index = 0; has_passed && request->since && index < desk->scheduler->flow.source_count; index++) {
        has_passed = !awaits(desk, request, index);
    }
    return has_passed;
}

/* Returns whether there is another. */
static bool begin_next_pass(tw_desk *desk, tw_request *request) {
    request->covers_all = false;
    if (request->passes_left) {
        request->passes_left--;
        request->since = ++desk->stamp;
        return true;
    }
    if (!request->elapsed_ms) {
        return false;
    }
    desk->scheduler->idleness.still_uptime_ms += request->elapsed_ms;
    request->elapsed_ms = 0;
    request->passes_left = desk->internal_count;
    return true;
}

static tw_status end_passes(tw_desk *desk, const tw_outlook *outlook, bool *has_moved, tw_worker *lead) {
    for (uint32_t index = 0; desk->stamp && index < desk->scheduler->flow.source_count; index++) {
        *has_moved |= follow_source(desk, index);
    }
    for (tw_request **link = &desk->served, *request; (request = *link) != NULL;) {
        if (request->stage == TW_REQUEST_QUEUED) {
            *has_moved |= can_begin(desk, request);
            break;
        }
        if (has_passed(desk, request, outlook)) {
            TW_TRY(publish(desk, lead));
            if (!begin_next_pass(desk, request)) {
                TW_TRY(request->is_step ? TW_OK : tw_dataflow_flush_sinks(&desk->scheduler->flow, TW_NEVER, lead));
                request->time = request->is_step ? request->time : desk->time;
                finish(desk, link);
                continue;
            }
            *has_moved = true;
        }
        link = &request->next;
    }
    return TW_OK;
}

static tw_status serve(tw_desk *desk, tw_worker *lead, tw_outlook *outlook) {
    tw_scheduler *scheduler = desk->scheduler;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        TW_TRY(begin_requests(desk, lead));
        for (uint32_t index = 0; desk->stamp && index < scheduler->flow.source_count; index++) {
            TW_TRY(tw_op_blame(&scheduler->flow.sources[index]->op, note_source(desk, index, lead), lead));
        }
        TW_TRY(tw_scheduler_poll(scheduler, lead, outlook));
        /* At the end, waits return with the run's own outcome. */
        if (scheduler->has_started && !scheduler->must_flush && !outlook->has_ended) {
            TW_TRY(end_passes(desk, outlook, &has_moved, lead));
        }
    }
    return TW_OK;
}

/* Unlike the end of input, this ends no operator, so what they hold back stays in the checkpoint. */
static tw_status stop(tw_desk *desk, tw_worker *lead, tw_outlook *outlook) {
    tw_dataflow *flow = &desk->scheduler->flow;
    tw_persistor *persistor = desk->scheduler->persistor;
    TW_TRY(publish(desk, lead));
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        TW_TRY(tw_op_blame(flow->sinks[index], tw_sink_op_end(flow->sinks[index], lead), lead));
    }
    TW_TRY(persistor ? tw_persistor_end(persistor, lead) : TW_OK);
    *outlook = (tw_outlook){.has_ended = true};
    tw_mutex_lock(&desk->mutex);
    desk->was_stopped = true;
    tw_mutex_unlock(&desk->mutex);
    return TW_OK;
}

tw_status tw_desk_poll(tw_desk *desk, bool is_driver, tw_worker *lead, tw_outlook *outlook) {
    const tw_scheduler *scheduler = desk->scheduler;
    note_publishing(desk);
    if (atomic_load_explicit(&desk->has_arrivals, memory_order_relaxed)) {
        take_arrivals(desk);
    }
    TW_TRY(desk->served ? serve(desk, lead, outlook) : tw_scheduler_poll(desk->scheduler, lead, outlook));
    note_publishing(desk);
    atomic_store_explicit(&desk->is_committing, outlook->can_commit, memory_order_relaxed);
    bool is_between_commits = scheduler->has_started && !scheduler->has_step && !scheduler->must_flush;
    return desk->must_stop && is_driver && is_between_commits && !outlook->has_ended ? stop(desk, lead, outlook)
                                                                                     : TW_OK;
}
