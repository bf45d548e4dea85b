/* A run's life, and which thread commits.
 *
 * One thread at a time owns the engine. Usually that is the driver, the thread in tw_run_wait(), which sleeps until a
 * source has news. A thread that ends an input's unit may take the engine instead (thalweg/run.h says when). */
#include "thalweg/run.h"

#include "base/os_wait.h"
#include "plan/explain.h"
#include "plan/passes.h"
#include "runtime/crew.h"
#include "runtime/desk.h"
#include "runtime/memory_report.h"

/* The first entries of `awaited`. Each source's descriptor follows. */
enum { BELL, INTERRUPT, FIRST_SOURCE };

struct tw_run {
    tw_host host;
    tw_plan *plan;
    tw_scheduler scheduler;
    tw_persistor persistor;
    tw_crew crew;
    tw_desk desk;
    tw_bell bell;
    tw_awaited *awaited;
    bool has_one_live_input; /* Which the program alone commits. */
    _Atomic(const void *) owner;

    tw_mutex mutex; /* Guards the rest, and changes of `owner`. */
    tw_condition has_changed;
    bool has_started; /* The first commit is done. */
    bool driver_has_called_back;
    bool driver_wants_engine;
    uint64_t driver_wakes_at_ms;
    bool has_ended;
    tw_error outcome;
};

static tw_worker *lead_of(const tw_run *run) { return tw_workers_lead(run->host.workers); }

tw_desk *tw_run_desk(tw_run *run) { return &run->desk; }

/* Called with the lock held. */
static void end_run(tw_run *run, const tw_error *outcome) {
    if (!run->has_ended) {
        run->has_ended = true;
        run->outcome = *outcome;
        tw_explain_memory_limit(run->host.memory, run->owner == tw_thread_identity() ? &run->scheduler.flow : NULL,
                                &run->outcome);
        tw_desk_end(&run->desk, &run->outcome);
        tw_condition_wake_all(&run->has_changed);
        tw_bell_ring(&run->bell);
    }
}

static void fail(tw_host *host, const tw_error *error) {
    tw_run *run = (tw_run *)host;
    tw_mutex_lock(&run->mutex);
    end_run(run, error);
    tw_mutex_unlock(&run->mutex);
    tw_workers_cancel(host->workers);
}

static tw_status poll_and_note(tw_run *run, bool is_driver, tw_outlook *outlook) {
    tw_dataflow *flow = &run->scheduler.flow;
    TW_TRY(tw_desk_poll(&run->desk, is_driver, lead_of(run), outlook));
    return outlook->has_ended || atomic_load_explicit(&flow->monitor.is_wanted, memory_order_relaxed)
               ? tw_monitor_note(flow, outlook->has_ended, lead_of(run))
               : TW_OK;
}

/* Makes a commit, and more until tw_steady_ms() reaches `until_ms`, for the thread that owns the engine. Then gives the
 * engine up. */
static void commit_and_leave(tw_run *run, uint64_t until_ms, bool is_driver) {
    tw_worker *lead = lead_of(run);
    tw_outlook outlook = {0};
    tw_status status = tw_check_cancelled(lead);
    for (bool is_first = true; status == TW_OK && (status = poll_and_note(run, is_driver, &outlook)) == TW_OK &&
                               outlook.can_commit && (is_first || (until_ms && tw_steady_ms() < until_ms));
         is_first = false) {
        status = tw_scheduler_commit(&run->scheduler, lead);
    }
    if (status != TW_OK) {
        tw_monitor_stop(&run->scheduler.flow.monitor, lead);
    }
    uint64_t poll_at_ms = outlook.can_commit ? 0 : outlook.poll_at_ms;
    bool has_called_back =
        atomic_exchange_explicit(&run->scheduler.flow.circuit.has_called_back, false, memory_order_relaxed);

    tw_mutex_lock(&run->mutex);
    if (status != TW_OK || outlook.has_ended) {
        lead->error.status = status == TW_OK ? TW_OK : tw_error_complete(&lead->error, status);
        end_run(run, &lead->error);
    }
    if (is_driver) {
        run->driver_has_called_back |= has_called_back;
        run->driver_wakes_at_ms = poll_at_ms;
    } else if (run->driver_wants_engine || poll_at_ms < run->driver_wakes_at_ms) {
        run->driver_wants_engine = false;
        tw_bell_ring(&run->bell);
    }
    run->has_started = true;
    atomic_store_explicit(&run->owner, NULL, memory_order_relaxed);
    tw_condition_wake_all(&run->has_changed);
    tw_mutex_unlock(&run->mutex);
}

/* Other threads' commits */

static void wake(tw_host *host) { tw_bell_ring(&((tw_run *)host)->bell); }

static bool is_committing(tw_host *host) {
    return atomic_load_explicit(&((tw_run *)host)->owner, memory_order_relaxed) == tw_thread_identity();
}

static bool enter(tw_host *host, bool is_adopted_thread) {
    tw_run *run = (tw_run *)host;
    bool can_adopt = is_adopted_thread && run->has_one_live_input;
    bool calls_back = run->scheduler.flow.calls_back;
    if ((calls_back && !can_adopt) || run->scheduler.persistor || is_committing(host)) {
        return false;
    }
    tw_mutex_lock(&run->mutex);
    /* If the driver took this unit, its thread would have to make every later callback too. */
    while (calls_back && !run->has_ended && !run->driver_has_called_back && (!run->has_started || run->owner)) {
        tw_condition_wait(&run->has_changed, &run->mutex);
    }
    bool enters = run->has_started && !run->has_ended && !run->driver_has_called_back && !run->owner;
    if (enters) {
        atomic_store_explicit(&run->owner, tw_thread_identity(), memory_order_relaxed);
    }
    tw_mutex_unlock(&run->mutex);
    return enters;
}

static void commit_for_source(tw_host *host) {
    tw_run *run = (tw_run *)host;
    /* What callbacks push must stay on their thread. Other sources' work need not hold this one up. */
    commit_and_leave(run, run->scheduler.flow.calls_back ? TW_NEVER : 0, false);
}

/* The driver */

typedef enum { DRIVER_ENTERED, DRIVER_MUST_WAIT, DRIVER_IS_DONE } driver_turn;

static driver_turn enter_as_driver(tw_run *run) {
    tw_mutex_lock(&run->mutex);
    driver_turn turn = run->owner ? DRIVER_MUST_WAIT : DRIVER_ENTERED;
    if (run->has_ended) {
        turn = DRIVER_IS_DONE;
    } else if (turn == DRIVER_ENTERED) {
        atomic_store_explicit(&run->owner, tw_thread_identity(), memory_order_relaxed);
    }
    run->driver_wants_engine = turn == DRIVER_MUST_WAIT;
    tw_mutex_unlock(&run->mutex);
    return turn;
}

/* Sources' descriptors are left out while another thread has the engine, since nobody would drain them. */
static void sleep_until_news(tw_run *run, bool has_polled) {
    uint32_t count = FIRST_SOURCE + (has_polled ? run->scheduler.flow.source_count : 0);
    tw_wait(run->awaited, count, has_polled ? run->driver_wakes_at_ms : TW_NEVER);
    if (tw_is_readable(&run->awaited[BELL])) {
        tw_bell_silence(&run->bell);
    }
    if (tw_is_readable(&run->awaited[INTERRUPT])) {
        tw_workers_interrupt(run->host.workers);
    }
}

static tw_status follow(tw_run *run, tw_error *err) {
    tw_worker *lead = lead_of(run);
    lead->error.status = tw_error_complete(&lead->error, tw_crew_follow(&run->crew, lead));
    *err = lead->error;
    tw_crew_close(&run->crew, err, lead);
    return err->status;
}

tw_status tw_run_wait(tw_run *run, tw_error *err) {
    const tw_dataflow *flow = &run->scheduler.flow;
    tw_workers_serve_interrupts(run->host.workers);
    if (tw_crew_follows(&run->crew)) {
        return follow(run, err);
    }
    for (driver_turn turn; (turn = enter_as_driver(run)) != DRIVER_IS_DONE;) {
        if (turn == DRIVER_ENTERED) {
            for (uint32_t index = 0; index < flow->source_count; index++) {
                flow->sources[index]->was_signalled |= tw_is_readable(&run->awaited[FIRST_SOURCE + index]);
            }
            /* Asking the system for news costs more than a small commit. But a lone input may take the engine over. */
            commit_and_leave(run, run->has_one_live_input && !run->scheduler.persistor ? 0 : tw_steady_ms() + 1, true);
        }
        sleep_until_news(run, turn == DRIVER_ENTERED);
        if (tw_workers_are_cancelled(run->host.workers)) {
            tw_error_complete(memset(err, 0, sizeof *err), TW_CANCELLED);
            fail(&run->host, err);
        }
    }
    *err = run->outcome;
    return err->status;
}

void tw_run_cancel(tw_run *run) {
    tw_workers_cancel(run->host.workers);
    tw_bell_ring(&run->bell);
}

/* Starting and ending */

static tw_status describe_sources(const tw_plan *plan, bool *has_one_live_input, tw_error *err) {
    uint32_t live_count = 0;
    bool can_be_adopted = false;
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        if (node->kind != TW_NODE_SOURCE) {
            continue;
        }
        tw_status status = node->source.connector->class->describe(node->source.connector, &node->source.facts, err);
        if (status != TW_OK) {
            tw_error_complete(err, status);
            tw_error_set_origin(err, node->origin);
            return status;
        }
        live_count += !node->source.facts.is_finite;
        can_be_adopted |= node->source.facts.can_be_adopted;
    }
    *has_one_live_input = live_count == 1 && can_be_adopted;
    return TW_OK;
}

static tw_status open_dataflow(tw_run *run) {
    tw_dataflow *flow = &run->scheduler.flow;
    tw_persistor *persistor = run->scheduler.persistor;
    TW_TRY(tw_dataflow_open(flow, run->plan, &run->host));
    TW_TRY(flow->crew ? tw_crew_share_sources(flow->crew, run->plan, &run->host, lead_of(run)) : TW_OK);
    if (tw_crew_follows(&run->crew)) {
        return TW_OK;
    }
    TW_TRY(persistor ? tw_persistor_recover(persistor, flow, lead_of(run)) : TW_OK);
    TW_TRY(tw_dataflow_open_sinks(flow, lead_of(run)));
    return persistor ? tw_persistor_begin(persistor, lead_of(run)) : TW_OK;
}

static tw_status start(tw_run *run, tw_run_options *options, tw_error *err) {
    tw_plan *plan = run->plan;
    tw_memory_set_limit(plan->memory, options->memory_limit);
    run->scheduler.idleness.is_still = options->has_still_clock;
    tw_dataflow *flow = &run->scheduler.flow;
    TW_TRY(tw_settle_bad_rows(plan, options));
    TW_TRY(options->team ? tw_crew_open(&run->crew, flow, plan, options, err) : TW_OK);
    run->host.workers = tw_workers_create(plan->memory, options);
    TW_TRY_ALLOC(run->host.workers);
    tw_workers_serve_interrupts(run->host.workers); /* Opening a connector may wait for its server. */
    TW_TRY(tw_bell_open(&run->bell, err));
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(tw_crew_follows(&run->crew) ? TW_OK : describe_sources(plan, &run->has_one_live_input, err));
    tw_persistor *persistor = options->persistence ? &run->persistor : NULL;
    TW_TRY(persistor ? tw_persistor_prepare(persistor, plan, options->persistence, &run->host, err) : TW_OK);
    run->scheduler.persistor = persistor;
    run->crew.stored_journal = &run->persistor.journal;
    tw_status status = flow->crew ? tw_crew_share_facts(flow->crew, plan, persistor, lead_of(run)) : TW_OK;
    *err = lead_of(run)->error;
    TW_TRY(status);
    status = tw_optimise(plan, options);
    *err = plan->error;
    TW_TRY(status);
    status = open_dataflow(run);
    *err = lead_of(run)->error;
    if (status != TW_OK || tw_crew_follows(&run->crew)) {
        return status;
    }
    TW_TRY(tw_scheduler_init(&run->scheduler));
    TW_TRY(tw_desk_open(&run->desk, plan));
    run->awaited = TW_ARRAY(&plan->arena, tw_awaited, FIRST_SOURCE + flow->source_count);
    TW_TRY_ALLOC(run->awaited);
    run->awaited[BELL] = tw_await(run->bell.read_end);
    run->awaited[INTERRUPT] = tw_await(options->on_interrupt ? options->interrupt_descriptor : -1);
    for (uint32_t index = 0; index < flow->source_count; index++) {
        run->awaited[FIRST_SOURCE + index] = tw_await(flow->sources[index]->source->descriptor);
    }
    return TW_OK;
}

static tw_status claim(tw_plan *plan, tw_error *err) {
    *err = plan->error;
    TW_TRY(err->status);
    if (plan->has_run) {
        return tw_fail(err, TW_BAD_VALUE, "a plan serves only one run");
    }
    TW_TRY(tw_plan_check_stack(plan, err));
    plan->has_run = true;
    return TW_OK;
}

tw_status tw_run_create(tw_plan *plan, const tw_run_options *options, tw_run **out, tw_error *err) {
    *out = NULL;
    TW_TRY(claim(plan, err));
    tw_run *run = TW_ZEROS(&plan->arena, tw_run, 1);
    if (!run) {
        return tw_error_complete(err, TW_OUT_OF_MEMORY);
    }
    run->host = (tw_host){plan->memory, NULL, false, false, wake, is_committing, enter, commit_for_source, fail};
    run->plan = plan;
    run->bell = TW_BELL_CLOSED;
    tw_mutex_init(&run->mutex);
    tw_condition_init(&run->has_changed);
    tw_desk_init(&run->desk, &run->host, &run->scheduler);
    tw_error_complete(&run->outcome, TW_CANCELLED);
    tw_run_options own = options ? *options : (tw_run_options){0};
    tw_status status = start(run, &own, err);
    if (status != TW_OK) {
        tw_error_complete(err, status);
        tw_explain_memory_limit(plan->memory, &run->scheduler.flow, err);
        run->outcome = *err;
        tw_run_destroy(run);
        return err->status;
    }
    *out = run;
    return TW_OK;
}

void tw_run_destroy(tw_run *run) {
    if (!run) {
        return;
    }
    tw_mutex_lock(&run->mutex);
    if (run->owner) {
        tw_workers_cancel(run->host.workers);
    }
    run->has_ended = true;
    tw_condition_wake_all(&run->has_changed);
    while (run->owner) {
        tw_condition_wait(&run->has_changed, &run->mutex);
    }
    tw_mutex_unlock(&run->mutex);
    tw_memory_set_limit(run->host.memory, 0);
    tw_desk_destroy(&run->desk);
    tw_crew_close(&run->crew, &run->outcome, run->host.workers ? lead_of(run) : NULL);
    if (run->host.workers) {
        tw_workers_cancel(run->host.workers);
    }
    tw_persistor_stop(&run->persistor);
    tw_dataflow_close(&run->scheduler.flow);
    tw_persistor_free(&run->persistor);
    if (run->host.workers) {
        tw_workers_destroy(run->host.workers);
    }
    tw_memory_trim(run->host.memory);
    tw_bell_close(&run->bell);
    tw_condition_destroy(&run->has_changed);
    tw_mutex_destroy(&run->mutex);
}

const char *tw_run_explain(tw_run *run) { return tw_explain(run->plan, &run->plan->arena); }

static tw_status explain_alone(tw_plan *plan, const char **out) {
    tw_run_options options = {0};
    TW_TRY(claim(plan, &plan->error));
    TW_TRY(tw_settle_bad_rows(plan, &options));
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(describe_sources(plan, &(bool){false}, &plan->error));
    TW_TRY(tw_optimise(plan, &options));
    *out = tw_explain(plan, &plan->arena);
    TW_TRY_ALLOC(*out);
    return TW_OK;
}

const char *tw_plan_explain(tw_plan *plan) {
    const char *text = NULL;
    plan->error.status = tw_error_complete(&plan->error, explain_alone(plan, &text));
    return text;
}

size_t tw_run_memory_bytes(const tw_run *run) { return tw_memory_used_bytes(run->plan->memory); }
