/* The calls with which other threads wait for, step, read and stop a run. */
#include "connect/readable/readable.h"
#include "runtime/desk.h"
#include "runtime/memory_report.h"

enum {
    CHECK_MS = 20,
    /* A larger step goes to the driver, so that its caller stays free to give up. */
    INLINE_ROWS = TW_CHUNK_ROWS,
};

/* Steps */

static tw_request *create_request(tw_desk *desk, bool is_step, tw_error *err) {
    tw_request *request = tw_alloc(desk->host->memory, sizeof *request);
    if (request) {
        memset(request, 0, offsetof(tw_request, outcome.message)); /* The texts are most of it. */
        request->desk = desk;
        request->is_step = is_step;
    } else {
        *err = (tw_error){0};
        tw_error_complete(err, TW_OUT_OF_MEMORY);
        tw_explain_memory_limit(desk->host->memory, NULL, err);
    }
    return request;
}

tw_step *tw_step_create(tw_run *run, tw_error *err) { return create_request(tw_run_desk(run), true, err); }

void tw_step_destroy(tw_step *step) {
    if (!step) {
        return;
    }
    tw_memory *memory = step->desk->host->memory;
    for (tw_step_rows *rows; (rows = step->rows) != NULL; tw_free(memory, rows, sizeof *rows)) {
        step->rows = rows->next;
        tw_step_rows_free(rows);
    }
    tw_free(memory, step, sizeof *step);
}

static tw_status find_rows(tw_step *step, tw_stepped *input, tw_step_rows **out, tw_error *err) {
    err->status = TW_OK;
    for (*out = step->rows; *out; *out = (*out)->next) {
        if ((*out)->input == input) {
            return TW_OK;
        }
    }
    if (input->host != step->desk->host) {
        return tw_fail(err, TW_BAD_VALUE, "no sink of this run depends on the input");
    }
    *out = tw_alloc(input->host->memory, sizeof **out);
    TW_TRY_ALLOC(*out);
    tw_step_rows_init(*out, input);
    (*out)->next = step->rows;
    step->rows = *out;
    return TW_OK;
}

static tw_status blame_input(const tw_step *step, const tw_stepped *input, tw_status status, tw_error *err) {
    if (status != TW_OK) {
        tw_error_complete(err, status);
        tw_error_set_origin(err, input->source.origin);
    }
    if (status == TW_OUT_OF_MEMORY) {
        tw_explain_memory_limit(step->desk->host->memory, NULL, err);
    }
    return err->status;
}

tw_status tw_step_add(tw_step *step, tw_stepped *input, const tw_value *values, bool is_deletion, tw_error *err) {
    tw_step_rows *rows = NULL;
    tw_status status = find_rows(step, input, &rows, err);
    return blame_input(step, input, status == TW_OK ? tw_step_rows_add(rows, values, is_deletion, err) : status, err);
}

tw_status tw_step_add_arrow(tw_step *step, tw_stepped *input, const tw_arrow_changes *changes, tw_error *err) {
    tw_step_rows *rows = NULL;
    tw_status status = find_rows(step, input, &rows, err);
    return blame_input(step, input, status == TW_OK ? tw_step_rows_add_arrow(rows, changes, err) : status, err);
}

tw_status tw_step_pass_time(tw_step *step, uint64_t elapsed_ms, tw_error *err) {
    if (!step->desk->scheduler->idleness.is_still) {
        return tw_fail(err, TW_BAD_VALUE, "time can be made to pass only in a run whose clock stands still");
    }
    step->elapsed_ms += elapsed_ms;
    return TW_OK;
}

/* Waiting */

static tw_status name_laggards(const tw_desk *desk, tw_error *err) {
    const tw_dataflow *flow = &desk->scheduler->flow;
    tw_fail(err, TW_WOULD_BLOCK, "the run has not caught up");
    const char *joint = ": it is waiting for ";
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_node *node = flow->sources[index]->op.node;
        if (desk->sources[index].is_behind && !node->source.facts.is_log) {
            bool is_internal = tw_is_internal(flow->sources[index]);
            tw_error_append(err, "%s%s", joint, is_internal ? "the results of the calls" : "the source");
            if (node->name && !is_internal) {
                tw_error_append(err, " '%s'", node->name);
            }
            tw_error_append(err, "%s%s", node->origin ? " at " : "", node->origin ? node->origin : "");
            joint = ", and for ";
        }
    }
    if (desk->is_committing || !desk->has_published) {
        tw_error_append(err, "%sa commit that is still passing through the functions and sinks", joint);
    }
    return TW_WOULD_BLOCK;
}

/* Called and left with the lock held. Gives TW_OK once `*is_done`, or the run has ended. */
static tw_status await(tw_desk *desk, const bool *is_done, const tw_waiting *waiting, tw_error *err) {
    uint64_t until_ms = 0;
    while (!*is_done && !desk->has_ended) {
        if (!waiting) {
            tw_condition_wait(&desk->has_changed, &desk->mutex);
            continue;
        }
        uint64_t now_ms = tw_steady_ms();
        until_ms = until_ms ? until_ms : now_ms + waiting->timeout_ms;
        if (waiting->timeout_ms && now_ms >= until_ms) {
            return name_laggards(desk, err);
        }
        tw_condition_wait_ms(&desk->has_changed, &desk->mutex,
                             waiting->timeout_ms ? (uint32_t)TW_MIN(until_ms - now_ms, CHECK_MS) : CHECK_MS);
        if (waiting->gives_up && !*is_done) {
            tw_mutex_unlock(&desk->mutex);
            bool gives_up = waiting->gives_up(waiting->context);
            tw_mutex_lock(&desk->mutex);
            TW_TRY(gives_up ? tw_fail(err, TW_WOULD_BLOCK, "the wait was given up") : TW_OK);
        }
    }
    return TW_OK;
}

static tw_status check_caller(tw_desk *desk, tw_error *err) {
    err->status = TW_OK;
    return desk->host->is_committing(desk->host)
               ? tw_fail(err, TW_BAD_STATE, "a run's own callback cannot wait for it, since the run waits for that")
               : TW_OK;
}

/* With the lock held. */
static tw_status check_failure(const tw_desk *desk, tw_error *err) {
    if (desk->has_ended && desk->outcome.status != TW_OK) {
        *err = desk->outcome;
    }
    return err->status;
}

static tw_status outcome_of(const tw_desk *desk, const tw_request *request, uint64_t *time, tw_error *err) {
    if (request->is_done) {
        *time = request->time;
        return request->outcome.status == TW_OK ? TW_OK : (*err = request->outcome).status;
    }
    TW_TRY(check_failure(desk, err));
    *time = desk->time;
    if (desk->was_stopped || request->is_step) {
        return tw_fail(err, TW_CLOSED, "the run has %s", desk->was_stopped ? "been stopped" : "finished");
    }
    return TW_OK;
}

/* Returns whether the engine has it now. */
static bool hand_in(tw_desk *desk, tw_request *request) {
    tw_mutex_lock(&desk->mutex);
    bool is_taken = !desk->has_ended;
    tw_request **end = &desk->arrivals;
    while (*end) {
        end = &(*end)->next;
    }
    *end = is_taken ? request : NULL;
    atomic_store_explicit(&desk->has_arrivals, true, memory_order_relaxed);
    tw_mutex_unlock(&desk->mutex);
    return is_taken;
}

static bool is_small_step(const tw_request *request) {
    uint64_t row_count = 0;
    for (const tw_step_rows *rows = request->rows; rows; rows = rows->next) {
        row_count += rows->batches[TW_RETRACTIONS].row_count + rows->batches[TW_INSERTIONS].row_count;
    }
    return request->is_step && row_count <= INLINE_ROWS;
}

/* Takes the request. */
static tw_status submit(tw_request *request, const tw_waiting *waiting, uint64_t *time, tw_error *err) {
    tw_desk *desk = request->desk;
    tw_host *host = desk->host;
    if (check_caller(desk, err) != TW_OK) {
        tw_step_destroy(request);
        return err->status;
    }
    bool is_taken = hand_in(desk, request);
    if (is_small_step(request) && host->enter(host, false)) {
        host->commit_and_leave(host);
    } else {
        host->wake(host);
    }
    tw_mutex_lock(&desk->mutex);
    tw_status status = await(desk, &request->is_done, waiting, err);
    status = status == TW_OK ? outcome_of(desk, request, time, err) : status;
    bool is_abandoned = request->is_abandoned = is_taken && !request->is_done;
    tw_mutex_unlock(&desk->mutex);
    tw_step_destroy(is_abandoned ? NULL : request);
    return status;
}

tw_status tw_run_step(tw_step *step, const tw_waiting *waiting, uint64_t *time, tw_error *err) {
    return submit(step, waiting, time, err);
}

tw_status tw_run_catch_up(tw_run *run, const tw_waiting *waiting, uint64_t *time, tw_error *err) {
    err->status = TW_OK;
    tw_request *request = create_request(tw_run_desk(run), false, err);
    return request ? submit(request, waiting, time, err) : err->status;
}

void tw_run_answer(tw_run *run, tw_question *question) {
    tw_host *host = tw_run_desk(run)->host;
    question->is_open = false;
    host->wake(host);
}

static tw_status await_without_failure(tw_desk *desk, const bool *is_done, const tw_waiting *waiting, tw_error *err) {
    tw_mutex_lock(&desk->mutex);
    tw_status status = await(desk, is_done, waiting, err);
    status = status == TW_OK ? check_failure(desk, err) : status;
    tw_mutex_unlock(&desk->mutex);
    return status;
}

tw_status tw_run_read(tw_run *run, tw_readable *const *tables, uint32_t count, const tw_waiting *waiting,
                      tw_snapshot **snapshots, tw_error *err) {
    tw_desk *desk = tw_run_desk(run);
    TW_TRY(check_caller(desk, err));
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(tables[index]->shelf == desk->shelf ? TW_OK : tw_fail(err, TW_BAD_VALUE, "a table is of another run"));
    }
    TW_TRY(await_without_failure(desk, &desk->has_published, waiting, err));
    tw_status status = count ? tw_take_snapshots(tables, count, snapshots) : TW_OK;
    /* The tables are torn, and the failure that did it is on its way. */
    TW_TRY(status == TW_CANCELLED ? await_without_failure(desk, &desk->has_ended, waiting, err) : TW_OK);
    return tw_error_complete(err, status);
}

/* Stopping */

void tw_run_stop(tw_run *run) {
    tw_desk *desk = tw_run_desk(run);
    desk->must_stop = true;
    desk->host->wake(desk->host);
}

tw_run_state tw_run_state_of(tw_run *run) {
    tw_desk *desk = tw_run_desk(run);
    tw_mutex_lock(&desk->mutex);
    tw_run_state state = TW_RUNNING;
    if (desk->has_ended) {
        state = desk->was_stopped ? TW_STOPPED : TW_FINISHED;
        state = desk->outcome.status == TW_OK ? state : TW_FAILED;
    }
    tw_mutex_unlock(&desk->mutex);
    return state;
}
