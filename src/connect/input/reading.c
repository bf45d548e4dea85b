/* The engine's side of an input. */
#include <stdlib.h>

#include "connect/input/input.h"
#include "value/id.h"

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    tw_input *self = (tw_input *)source;
    tw_mutex_lock(&self->mutex);
    bool has_retractions = false;
    uint64_t row_guess = self->queued_rows;
    for (const tw_unit *unit = self->queue; unit; unit = unit->next) {
        has_retractions |= unit->has_retractions;
        row_guess += unit->feed.row_guess;
    }
    /* The next run can bring more. */
    bool is_closed = self->is_closed && !source->keeper;
    bool is_append_only = self->options.is_append_only || (is_closed && !has_retractions);
    self->is_finite = is_closed && is_append_only && (!self->queue || (!self->queue->next && self->queue->time == 0));
    *facts = (tw_source_facts){
        .is_finite = self->is_finite,
        .is_append_only = is_append_only,
        .may_cancel = !is_append_only,
        .has_unique_ids = !self->options.has_own_ids,
        .is_log = self->options.is_log,
        .is_timeless = self->options.is_scripted,
        .can_be_adopted =
            !is_closed && !self->options.autocommit_ms && !self->options.max_backlog_rows && !self->options.is_prompt,
        .row_guess = row_guess,
    };
    tw_mutex_unlock(&self->mutex);
    if (self->options.is_scripted && !is_closed) {
        return tw_fail(err, TW_BAD_VALUE, "a scripted input must be closed before its run is created");
    }
    return TW_OK;
}

static tw_status open_input(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    (void)err;
    tw_input *self = (tw_input *)source;
    tw_mutex_lock(&self->mutex);
    self->host = host;
    self->makes_ids = (is_observed[TW_ID] || source->keeper) && !self->options.has_own_ids;
    tw_mutex_unlock(&self->mutex);
    uint32_t field_count = self->message_format.field_count;
    if (!field_count) {
        return TW_OK;
    }
    bool *is_used = TW_ARRAY(&self->decoder_arena, bool, field_count);
    TW_TRY_ALLOC(is_used);
    for (uint32_t field = 0; field < field_count; field++) {
        is_used[field] = source->keeper || is_observed[self->options.field_count + field];
    }
    return tw_decoder_create(&self->message_format, is_used, &self->decoder_arena, &self->decoder);
}

/* The timer stays set after an explicit commit, so that a stream of those does not wake the engine for each one. */
static void run_timer(tw_input *self, tw_offer *offer) {
    if (self->timer_is_set && tw_steady_ms() >= tw_input_unit_ends_ms(self)) {
        if (!self->is_held) {
            tw_input_end_unit(self, false);
        }
        self->timer_is_set = false;
    }
    offer->poll_at_ms = self->timer_is_set ? tw_input_unit_ends_ms(self) : TW_NEVER;
}

static tw_status poll_input(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled;
    tw_input *self = (tw_input *)source;
    tw_mutex_lock(&self->mutex);
    run_timer(self, offer);
    bool log_ends = self->options.is_log && offer->is_alone;
    self->keeps_timer = source->feeds_watermark;
    self->is_announced = false;
    if (log_ends || tw_input_is_ready(self)) {
        tw_input_end_unit(self, false);
    }
    /* Live rows stay out of the first commit, so that what it holds does not depend on a race. */
    bool is_snapshot = self->is_finite || (self->queue && self->queue->feed.next);
    tw_unit *unit = self->has_been_polled || is_snapshot || self->options.is_scripted ? self->queue : NULL;
    self->has_been_polled = true;
    self->last_offered = NULL;
    /* Units that the program did not cut may share a commit, unless it has bounded their size. */
    for (bool takes = true; unit && takes; unit = unit->next) {
        self->last_offered = unit;
        offer->may_retract |= unit->has_retractions;
        offer->is_explicit |= unit->is_explicit || unit->is_hurried;
        offer->time = unit->time;
        takes = !unit->is_explicit && !self->options.max_backlog_rows;
    }
    offer->has_unit = self->last_offered != NULL;
    offer->behind_since_ms = self->open ? TW_MAX(self->open_ends_at_ms - self->options.autocommit_ms, 1) : 0;
    offer->lags = self->read_units < self->noted_units;
    offer->is_scripted = self->options.is_scripted;
    offer->has_ended =
        self->is_closed && !self->is_aborted && (offer->has_unit ? !self->last_offered->next : !self->queue);
    offer->has_ended |= log_ends && !offer->has_unit;
    bool has_failed = self->is_closed && self->is_aborted && !self->queue;
    tw_mutex_unlock(&self->mutex);
    return has_failed ? tw_input_fail_as_aborted(err) : TW_OK;
}

typedef struct {
    const tw_input *input;
    tw_unit *unit;
    tw_receiver out;
} reading;

tw_status tw_input_emit(const tw_input *input, const tw_chunk *chunk, uint64_t number, tw_position first,
                        tw_receiver out, tw_worker *worker) {
    uint32_t count = chunk->row_count;
    if (input->makes_ids) {
        tw_id *ids = TW_ARRAY(&worker->scratch, tw_id, count);
        TW_TRY_ALLOC(ids);
        for (uint32_t row = 0; row < count; row++, number++) {
            ids[row] = tw_id_hash(&number, sizeof number);
        }
        ((tw_column *)chunk->columns)[TW_ID] = (tw_column){TW_POINTER, ids, NULL};
    }
    tw_message_decoding how = {input->decoder, &input->message_format,       input->source.origin, out, NULL,
                               first,          input->source.wants_positions};
    if (input->decoder) {
        return tw_decode_messages(&how, chunk, worker);
    }
    tw_chunk rows = *chunk;
    TW_TRY(input->source.wants_positions ? tw_add_row_numbers(&rows, first, &worker->scratch) : TW_OK);
    return out.receive(out.context, &rows, worker);
}

static tw_status emit_chunk(void *context, size_t index, tw_worker *worker) {
    const reading *job = context;
    const tw_chunk *chunk = tw_batch_chunk(&job->unit->rows, index);
    uint64_t start = tw_batch_chunk_start(&job->unit->rows, index);
    uint64_t number = job->input->earlier_numbers + job->unit->first_number + start;
    uint32_t step = tw_workers_chunk_rows(worker->all);
    for (uint32_t first = 0; first < chunk->row_count; first += step) {
        tw_chunk slice;
        TW_TRY(tw_chunk_slice(chunk, first, TW_MIN(step, chunk->row_count - first), &worker->scratch, &slice));
        TW_TRY(tw_input_emit(job->input, &slice, number + first, tw_input_position(job->input, start + first), job->out,
                             worker));
    }
    return TW_OK;
}

/* Returns the next unit. */
static tw_unit *drop_first_unit(tw_input *self) {
    tw_mutex_lock(&self->mutex);
    tw_unit *unit = self->queue;
    tw_unit *next = unit->next;
    self->queue = next;
    self->queue_end = next ? self->queue_end : &self->queue;
    self->queued_rows -= unit->rows.row_count;
    self->queued_bytes -= unit->rows.arena.held_bytes;
    self->read_units++;
    self->read_rows += unit->rows.row_count;
    self->read_numbers = unit->first_number + unit->rows.row_count;
    if (unit->has_offset) {
        tw_buffer former = self->offset;
        self->offset = unit->offset;
        unit->offset = former;
        self->has_offset = true;
    }
    tw_input_free_unit(self, self->spare);
    tw_batch_clear(&unit->rows);
    self->spare = unit;
    /* A program that waits is woken for a full unit's room, and not for each row's. */
    if (self->options.max_backlog_rows || (self->queued_rows <= (uint64_t)(TW_BACKLOG_UNITS - 1) * TW_UNIT_ROWS &&
                                           self->queued_bytes <= (uint64_t)(TW_BACKLOG_UNITS - 1) * TW_UNIT_BYTES)) {
        tw_condition_wake_all(&self->has_changed);
    }
    tw_mutex_unlock(&self->mutex);
    return next;
}

static tw_status read_input(tw_source *source, tw_receiver out, tw_worker *lead) {
    tw_input *self = (tw_input *)source;
    reading job = {self, self->queue, out};
    for (bool is_last = false; !is_last; job.unit = drop_first_unit(self)) {
        const tw_batch *rows = &job.unit->rows;
        if (job.unit->has_errors && !tw_workers_continue_on_error(lead->all)) {
            return tw_fail(&lead->error, TW_BAD_VALUE, "an input was given an Error as a value");
        }
        uint64_t shared_rows = tw_input_shared_rows(self, rows->row_count, lead);
        TW_TRY(job.unit->feed.next ? tw_input_read_feed(self, job.unit, out, lead)
                                   : tw_run_tasks(lead, tw_batch_chunk_count(rows), shared_rows, emit_chunk, &job));
        is_last = job.unit == self->last_offered;
    }
    return TW_OK;
}

static tw_status settle(tw_source *source, tw_error *err) {
    (void)err;
    tw_input *self = (tw_input *)source;
    if (self->options.is_prompt) {
        tw_mutex_lock(&self->mutex);
        self->safe_rows = self->read_rows;
        tw_condition_wake_all(&self->has_changed);
        tw_mutex_unlock(&self->mutex);
    }
    return TW_OK;
}

/* With no timer, the open unit is half of one that the program will end. */
static tw_status note(tw_source *source, tw_error *err) {
    (void)err;
    tw_input *self = (tw_input *)source;
    tw_mutex_lock(&self->mutex);
    self->noted_units = self->ended_units + (self->open && (self->options.autocommit_ms || self->options.is_prompt));
    tw_mutex_unlock(&self->mutex);
    return TW_OK;
}

static void detach(tw_source *source) {
    tw_input *self = (tw_input *)source;
    tw_mutex_lock(&self->mutex);
    self->host = NULL;
    self->is_detached = true;
    tw_condition_wake_all(&self->has_changed);
    while (self->visitor_count > 0) {
        tw_condition_wait(&self->has_changed, &self->mutex);
    }
    tw_input_end_unit(self, false);
    tw_mutex_unlock(&self->mutex);
    for (tw_unit *unit = self->queue; unit; unit = unit->next) {
        tw_input_release_feed(&unit->feed);
    }
    tw_mutex_lock(&self->mutex);
    for (tw_unit *unit; (unit = self->queue) != NULL; tw_input_free_unit(self, unit)) {
        self->queue = unit->next;
    }
    tw_input_free_unit(self, self->spare);
    self->spare = NULL;
    self->has_offset = false;
    tw_buffer_free(&self->offset);
    tw_arena_free(&self->decoder_arena);
    tw_mutex_unlock(&self->mutex);
}

void tw_input_release(tw_input *input) {
    if (!input) {
        return;
    }
    tw_mutex_lock(&input->mutex);
    bool is_last = --input->reference_count == 0;
    tw_mutex_unlock(&input->mutex);
    if (is_last) {
        tw_condition_destroy(&input->has_changed);
        tw_mutex_destroy(&input->mutex);
        free(input);
    }
}

static void destroy(tw_source *source) {
    detach(source);
    tw_input_release((tw_input *)source);
}

/* Makes `*columns` describe what is pushed, which ends with the message. */
static tw_status take_messages(const tw_input_options *options, tw_format *format, const tw_field **columns,
                               tw_arena *arena, tw_error *err) {
    uint32_t count = options->field_count;
    if (!count || options->fields[count - 1].type.kind != TW_BYTES || options->fields[count - 1].type.is_optional) {
        return tw_fail(err, TW_BAD_TYPE, "the last field of an input of messages must be bytes");
    }
    tw_field *pushed = TW_COPY(arena, tw_field, *columns, count + 1);
    TW_TRY_ALLOC(pushed);
    pushed[count] = (tw_field){"message", tw_type_of(TW_BYTES)};
    *columns = pushed;
    return tw_format_keep(format, arena, err);
}

tw_status tw_input_create(const tw_input_options *options, const tw_field *columns, tw_arena *arena, tw_input **out,
                          tw_error *err) {
    static const tw_source_class class = {.describe = describe,
                                          .open = open_input,
                                          .poll = poll_input,
                                          .read = read_input,
                                          .settle = settle,
                                          .note = note,
                                          .close = detach,
                                          .destroy = destroy,
                                          .keeping = &tw_input_keeping};
    tw_format format = {.kind = options->has_text_messages ? TW_FORMAT_TEXT_FILE : TW_FORMAT_JSON_LINES,
                        .fields = options->message_fields,
                        .field_count = options->message_field_count};
    TW_TRY(format.field_count ? take_messages(options, &format, &columns, arena, err) : TW_OK);
    uint32_t column_count = options->field_count + 1;
    uint32_t *kept = TW_ARRAY(arena, uint32_t, column_count);
    tw_value *row = TW_ARRAY(arena, tw_value, column_count);
    /* It can outlive the run's allocator. */
    tw_input *self = kept && row ? calloc(1, sizeof *self) : NULL;
    TW_TRY_ALLOC(self);
    for (uint32_t column = 0; column < column_count; column++) {
        kept[column] = column;
    }
    uint32_t skipped = !options->has_own_ids;
    self->source = (tw_source){.class = &class, .descriptor = -1};
    self->options = *options;
    self->options.fields = NULL;
    self->options.message_fields = NULL;
    self->message_format = format;
    self->decoder_arena = tw_arena_make(arena->memory);
    self->shape = (tw_batch_shape){columns, column_count, {kept + skipped, column_count - skipped}, TW_CHUNK_ROWS};
    self->memory = arena->memory;
    self->offset = tw_buffer_make(arena->memory);
    self->reference_count = 2;
    self->row = row;
    self->queue_end = &self->queue;
    self->next_number = 1;
    tw_mutex_init(&self->mutex);
    tw_condition_init(&self->has_changed);
    *out = self;
    return TW_OK;
}
