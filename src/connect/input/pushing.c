/* The program's side of an input. */
#include <stdlib.h>

#include "connect/input/input.h"

static uint64_t bytes_of(const tw_unit *unit) { return unit->rows.arena.held_bytes; }

void tw_input_end_unit(tw_input *input, bool is_explicit) {
    tw_unit *unit = input->open;
    input->next_number += is_explicit;
    if (unit) {
        unit->is_explicit = is_explicit;
        unit->time = input->next_time;
        input->ended_units++;
        input->queued_rows += unit->rows.row_count;
        input->queued_bytes += bytes_of(unit);
        *input->queue_end = unit;
        input->queue_end = &unit->next;
        input->open = NULL;
    }
}

void tw_input_free_unit(tw_input *input, tw_unit *unit) {
    if (unit) {
        tw_batch_free(&unit->rows);
        tw_buffer_free(&unit->offset);
        tw_free(input->memory, unit, sizeof *unit);
    }
}

static void wake_engine(const tw_input *input) {
    if (input->host) {
        input->host->wake(input->host);
    }
}

static void announce(tw_input *input) {
    if (!input->is_announced && tw_input_is_ready(input)) {
        input->is_announced = true;
        wake_engine(input);
    }
}

/* Only a unit's first row can wait, since the engine could not take part of a unit to make room. */
bool tw_input_must_wait(const tw_input *input) {
    if (input->open || !input->host || input->is_closed || input->options.is_log) {
        return false;
    }
    uint64_t limit = input->options.max_backlog_rows;
    bool is_full = limit ? input->queued_rows >= limit
                         : input->queued_rows >= (uint64_t)TW_BACKLOG_UNITS * TW_UNIT_ROWS ||
                               input->queued_bytes >= (uint64_t)TW_BACKLOG_UNITS * TW_UNIT_BYTES;
    is_full |= input->queue && tw_memory_is_tight(input->memory);
    return is_full && !input->host->is_committing(input->host);
}

tw_status tw_input_check_change(const tw_input *input, bool is_retraction, tw_error *err) {
    if (input->is_closed || input->is_detached) {
        return TW_CLOSED;
    }
    if (is_retraction && input->options.is_append_only) {
        return tw_fail(err, TW_BAD_VALUE, "cannot retract a row from a source that is append-only");
    }
    return TW_OK;
}

static tw_status check(const tw_input *input, const tw_change *change, bool *has_errors, tw_error *err) {
    TW_TRY(tw_input_check_change(input, change->is_retraction, err));
    for (uint32_t index = 0; index < input->options.field_count; index++) {
        const tw_field *field = &input->shape.fields[index + 1];
        const tw_value *value = &change->values[index];
        *has_errors |= value->kind == TW_ERROR;
        if (!tw_value_can_be_stored(value, field->type)) {
            return tw_fail(err, TW_BAD_TYPE, "column `%s` is %s, but was given %s", field->name,
                           tw_type_name(field->type).text, tw_value_type_name(value).text);
        }
        if (value->kind == TW_ERROR && input->message_format.field_count && index + 1 == input->options.field_count) {
            return tw_fail(err, TW_BAD_TYPE, "a message must be bytes");
        }
        TW_TRY(tw_is_view(value->kind) && !tw_is_mark(value->kind) && value->as_bytes.size >= TW_MAX_VIEW_BYTES
                   ? TW_OVER_LIMIT
                   : TW_OK);
    }
    return TW_OK;
}

static void set_timer(tw_input *input) {
    if (!input->timer_is_set) {
        input->timer_is_set = true;
        wake_engine(input);
    }
}

tw_status tw_input_open_unit(tw_input *input) {
    tw_unit *unit = input->spare;
    input->spare = NULL;
    if (!unit) {
        unit = tw_alloc(input->memory, sizeof *unit);
        TW_TRY_ALLOC(unit);
        unit->rows = tw_batch_make(&input->shape, input->memory);
        unit->offset = tw_buffer_make(input->memory);
    }
    *unit = (tw_unit){.rows = unit->rows, .offset = unit->offset, .first_number = input->next_number};
    input->open = unit;
    if (input->options.autocommit_ms) {
        input->open_ends_at_ms = tw_steady_ms() + input->options.autocommit_ms;
        set_timer(input);
    }
    return TW_OK;
}

static bool is_unit_full(const tw_input *input) {
    const tw_unit *unit = input->open;
    uint64_t limit = input->options.max_backlog_rows;
    /* A unit that ended between rows and their offset would have them sent again after a crash. */
    uint64_t slack = input->awaits_offset ? 2 : 1;
    bool is_large = (input->options.autocommit_ms || input->options.is_prompt) &&
                    (unit->rows.row_count >= slack * TW_UNIT_ROWS || bytes_of(unit) >= slack * TW_UNIT_BYTES);
    return is_large || (limit && unit->rows.row_count >= slack * limit);
}

void tw_input_note_rows(tw_input *input, uint64_t count, bool are_retractions) {
    input->next_number += count;
    input->awaits_offset = input->sets_offsets;
    input->open->has_retractions |= are_retractions;
    if (is_unit_full(input) && !input->is_held) {
        tw_input_end_unit(input, false);
        wake_engine(input);
    }
    announce(input);
}

static tw_status append(tw_input *input, const tw_change *change, tw_error *err) {
    bool has_errors = false;
    TW_TRY(check(input, change, &has_errors, err));
    TW_TRY(input->open ? TW_OK : tw_input_open_unit(input));
    tw_unit *unit = input->open;
    const tw_value *values = change->values;
    if (input->options.has_own_ids) {
        input->row[TW_ID] = (tw_value){.kind = TW_POINTER, .as_id = change->id};
        for (uint32_t index = 0; index < input->options.field_count; index++) {
            input->row[index + 1] = values[index];
        }
        values = input->row;
    }
    TW_TRY(tw_batch_append_row(&unit->rows, values, change->is_retraction ? -1 : 1));
    unit->has_errors |= has_errors;
    tw_input_note_rows(input, 1, change->is_retraction);
    return TW_OK;
}

static tw_status push(tw_input *input, const tw_change *change, bool may_wait, tw_error *err) {
    tw_mutex_lock(&input->mutex);
    bool is_behind = tw_input_must_wait(input);
    while (is_behind && may_wait) {
        tw_condition_wait(&input->has_changed, &input->mutex);
        is_behind = tw_input_must_wait(input);
    }
    err->status = TW_OK;
    tw_status status = is_behind ? TW_WOULD_BLOCK : append(input, change, err);
    tw_mutex_unlock(&input->mutex);
    return tw_error_complete(err, status);
}

tw_status tw_input_push(tw_input *input, const tw_change *change, tw_error *err) {
    return push(input, change, true, err);
}

tw_status tw_input_try_push(tw_input *input, const tw_change *change, tw_error *err) {
    return push(input, change, false, err);
}

static bool is_unit_due(const tw_input *input) {
    return is_unit_full(input) || tw_input_is_cut_short(input) ||
           (input->options.autocommit_ms && tw_steady_ms() >= tw_input_unit_ends_ms(input));
}

static tw_status set_offset(tw_input *input, tw_bytes offset) {
    if (input->is_closed || input->is_detached) {
        return TW_CLOSED;
    }
    TW_TRY(input->open ? TW_OK : tw_input_open_unit(input));
    input->open->offset.size = 0;
    input->open->has_offset = true;
    TW_TRY(tw_buffer_append(&input->open->offset, offset.data, offset.size));
    input->sets_offsets = true;
    input->awaits_offset = false;
    if (!input->is_held && is_unit_due(input)) {
        tw_input_end_unit(input, false);
        wake_engine(input);
    }
    announce(input);
    return TW_OK;
}

tw_status tw_input_set_offset(tw_input *input, tw_bytes offset) {
    tw_mutex_lock(&input->mutex);
    tw_status status = set_offset(input, offset);
    tw_mutex_unlock(&input->mutex);
    return status;
}

void tw_input_hurry(tw_input *input) {
    tw_mutex_lock(&input->mutex);
    if (input->open) {
        input->open->is_hurried = true;
        tw_input_end_unit(input, false);
        wake_engine(input);
    }
    tw_mutex_unlock(&input->mutex);
}

/* A unit that fell due meanwhile ends here, since the next hold might begin before the engine could end it. */
void tw_input_hold(tw_input *input, bool is_held) {
    tw_mutex_lock(&input->mutex);
    input->is_held = is_held;
    bool has_timer = input->options.autocommit_ms > 0;
    if (!is_held && input->open) {
        if (is_unit_due(input)) {
            tw_input_end_unit(input, false);
            wake_engine(input);
        } else if (has_timer) {
            set_timer(input);
        }
        announce(input);
    }
    tw_mutex_unlock(&input->mutex);
}

/* Between these two the lock is free, and the host stays alive. */
static tw_host *begin_visit(tw_input *input) {
    tw_host *host = input->host;
    input->visitor_count++;
    tw_mutex_unlock(&input->mutex);
    return host;
}

static void end_visit(tw_input *input) {
    tw_mutex_lock(&input->mutex);
    if (--input->visitor_count == 0 && !input->host) {
        tw_condition_wake_all(&input->has_changed);
    }
}

/* The engine is taken before the unit ends, or another thread could run its commit first. */
static tw_status commit(tw_input *input, bool closes) {
    tw_mutex_lock(&input->mutex);
    bool is_adopted = input->adopted_thread == tw_thread_identity();
    bool has_news = !input->is_closed && (input->open || closes);
    tw_host *host = begin_visit(input);
    bool has_entered = host && has_news && host->enter(host, is_adopted);
    tw_mutex_lock(&input->mutex);
    tw_status status = input->is_closed || input->is_detached ? TW_CLOSED : TW_OK;
    bool will_be_polled = input->queue != NULL; /* Once that unit has been read. */
    if (status == TW_OK) {
        has_news |= input->open != NULL;
        tw_input_end_unit(input, true);
        input->is_closed = closes;
    }
    if (has_news && !has_entered && !will_be_polled) {
        wake_engine(input);
    }
    tw_mutex_unlock(&input->mutex);
    if (has_entered) {
        host->commit_and_leave(host);
    }
    end_visit(input);
    tw_mutex_unlock(&input->mutex);
    return status;
}

tw_status tw_input_commit(tw_input *input) { return commit(input, false); }

void tw_input_close(tw_input *input) { (void)commit(input, true); }

tw_status tw_input_fail_as_aborted(tw_error *err) { return tw_fail(err, TW_CALLBACK_FAILED, "an input was aborted"); }

void tw_input_abort(tw_input *input) {
    tw_mutex_lock(&input->mutex);
    bool was_closed = input->is_closed;
    input->is_aborted = true;
    if (!input->options.autocommit_ms || input->is_held) {
        tw_input_free_unit(input, input->open);
        input->open = NULL;
    }
    tw_host *host = begin_visit(input);
    if (host && was_closed) { /* The engine may have stopped polling it. */
        tw_error fault;
        tw_input_fail_as_aborted(&fault);
        host->fail(host, &fault);
    }
    end_visit(input);
    tw_mutex_unlock(&input->mutex);
    tw_input_close(input);
}

tw_status tw_input_commit_at(tw_input *input, uint64_t time) {
    tw_mutex_lock(&input->mutex);
    tw_status status = input->is_closed || input->is_detached ? TW_CLOSED : TW_OK;
    if (status == TW_OK && (!input->options.is_scripted || time % 2 != 0 || time < input->next_time)) {
        status = TW_BAD_VALUE;
    }
    if (status == TW_OK) {
        input->next_time = time;
        tw_input_end_unit(input, true);
        input->next_time += 2;
    }
    tw_mutex_unlock(&input->mutex);
    return status;
}

tw_status tw_input_await_safe(tw_input *input, uint32_t timeout_ms, uint64_t *count) {
    tw_mutex_lock(&input->mutex);
    uint64_t now_ms = tw_steady_ms();
    for (uint64_t until_ms = now_ms + timeout_ms;
         input->safe_rows <= *count && !input->is_detached && now_ms < until_ms; now_ms = tw_steady_ms()) {
        tw_condition_wait_ms(&input->has_changed, &input->mutex, (uint32_t)(until_ms - now_ms));
    }
    tw_status status = input->is_detached && input->safe_rows <= *count ? TW_CLOSED : TW_OK;
    *count = input->safe_rows;
    tw_mutex_unlock(&input->mutex);
    return status;
}

void tw_input_adopt_thread(tw_input *input) {
    tw_mutex_lock(&input->mutex);
    input->adopted_thread = tw_thread_identity();
    tw_mutex_unlock(&input->mutex);
}

/* A row that the run will drop, so that the record keeps its number. */
static tw_status push_stand_in(tw_input *input) {
    tw_value *values = calloc(input->options.field_count + 1, sizeof *values);
    TW_TRY_ALLOC(values);
    for (uint32_t field = 0; field < input->options.field_count; field++) {
        values[field].kind = TW_ERROR;
    }
    tw_status status = tw_input_push(input, &(tw_change){.values = values}, &(tw_error){0});
    free(values);
    return status;
}

tw_status tw_input_report(tw_input *input, const tw_input_fault *fault) {
    static const tw_reason reasons[] = {[TW_FAULT_OF_RECORD] = TW_REASON_MALFORMED,
                                        [TW_FAULT_OF_FIELD] = TW_REASON_MALFORMED,
                                        [TW_FAULT_OF_FURTHER_FIELD] = TW_REASON_SEQUEL,
                                        [TW_FAULT_OF_CALL] = TW_REASON_ERROR};
    tw_error error;
    tw_status status = tw_fail(&error, fault->status, "%s", fault->message);
    tw_rejection rejection = {reasons[fault->kind], .column = fault->field};
    bool needs_stand_in = false;
    tw_mutex_lock(&input->mutex);
    uint64_t earlier_rows = input->queued_rows + (input->open ? input->open->rows.row_count : 0);
    if (fault->kind != TW_FAULT_OF_CALL) {
        rejection.position = tw_input_position(input, earlier_rows);
        rejection.row = fault->record;
    }
    tw_host *host = begin_visit(input);
    if (host) {
        tw_error_set_origin(&error, input->source.origin);
        status = tw_workers_reject(host->workers, NULL, &error, &rejection);
        if (status != TW_OK) {
            host->fail(host, &error);
        }
        needs_stand_in = status == TW_OK && fault->kind == TW_FAULT_OF_RECORD && !input->message_format.field_count &&
                         tw_workers_bad_rows(host->workers) == TW_BAD_ROWS_REJECT;
    }
    end_visit(input);
    tw_mutex_unlock(&input->mutex);
    return needs_stand_in ? push_stand_in(input) : status;
}
