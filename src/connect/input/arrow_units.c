/* Units that come as Arrow batches: copied when they are pushed, or pulled from a feed when they are read. */
#include "column/arrow_import.h"
#include "connect/input/input.h"

static tw_status check(const tw_input *input, bool retracts, tw_error *err) {
    TW_TRY(tw_input_check_change(input, retracts, err));
    return input->options.has_own_ids || input->message_format.field_count
               ? tw_fail(err, TW_BAD_VALUE, "an input that has its own ids, or takes messages, cannot take Arrow data")
               : TW_OK;
}

static tw_status begin_import(const tw_input *input, const tw_arrow_changes *changes, tw_arena *arena,
                              tw_arrow_import *out, tw_error *err) {
    return tw_arrow_import_begin(changes, input->shape.fields + 1, input->options.field_count, arena, out, err);
}

/* Batches that are copied */

/* Converts the rows, and unless `to` is NULL, keeps them. */
static tw_status convert(const tw_arrow_import *import, tw_arena *scratch, tw_batch *to, tw_error *err) {
    uint64_t row_count = (uint64_t)import->changes->array->length;
    for (uint64_t first = 0; first < row_count; first += TW_CHUNK_ROWS) {
        tw_arena_mark mark = tw_arena_here(scratch);
        uint32_t count = (uint32_t)TW_MIN(row_count - first, TW_CHUNK_ROWS);
        tw_chunk chunk;
        TW_TRY(tw_arrow_import_rows(import, first, count, scratch, &chunk, err));
        TW_TRY(to ? tw_batch_append(to, &chunk, tw_all_rows(), count) : TW_OK);
        tw_arena_rewind(scratch, mark);
    }
    return TW_OK;
}

/* A unit cannot give rows back, so all are checked before any is kept. */
static tw_status append(tw_input *input, const tw_arrow_changes *changes, tw_arena *scratch, tw_error *err) {
    tw_arrow_import import;
    TW_TRY(check(input, changes->is_retraction, err));
    TW_TRY(begin_import(input, changes, scratch, &import, err));
    TW_TRY(convert(&import, scratch, NULL, err));
    if (changes->array->length == 0) {
        return TW_OK;
    }
    TW_TRY(input->open ? TW_OK : tw_input_open_unit(input));
    uint64_t earlier_count = input->open->rows.row_count;
    tw_status status = convert(&import, scratch, &input->open->rows, err);
    tw_input_note_rows(input, input->open->rows.row_count - earlier_count, changes->is_retraction);
    return status;
}

tw_status tw_input_push_arrow(tw_input *input, const tw_arrow_changes *changes, tw_error *err) {
    tw_mutex_lock(&input->mutex);
    while (tw_input_must_wait(input)) {
        tw_condition_wait(&input->has_changed, &input->mutex);
    }
    err->status = TW_OK;
    tw_arena scratch = tw_arena_make(input->memory);
    tw_status status = append(input, changes, &scratch, err);
    tw_arena_free(&scratch);
    tw_mutex_unlock(&input->mutex);
    return tw_error_complete(err, status);
}

/* Feeds */

void tw_input_release_feed(tw_arrow_feed *feed) {
    if (feed->release) {
        feed->release(feed->context);
        feed->release = NULL;
    }
}

static bool has_feeds_waiting(const tw_input *input) {
    const tw_unit *first = input->queue;
    return input->host && input->has_been_polled && !input->is_closed && first && first->next && first->feed.next &&
           !input->host->is_committing(input->host);
}

static tw_status add_feed(tw_input *input, const tw_arrow_feed *feed, tw_error *err) {
    TW_TRY(check(input, feed->may_retract, err));
    tw_input_end_unit(input, input->open != NULL);
    TW_TRY(tw_input_open_unit(input));
    tw_unit *unit = input->open;
    unit->offset.size = 0;
    TW_TRY(tw_buffer_append(&unit->offset, feed->offset.data, feed->offset.size));
    unit->has_offset = feed->offset.data != NULL;
    unit->has_retractions = feed->may_retract;
    unit->feed = *feed;
    tw_input_end_unit(input, true);
    if (input->host) {
        input->host->wake(input->host);
    }
    return TW_OK;
}

tw_status tw_input_push_feed(tw_input *input, const tw_arrow_feed *feed, tw_error *err) {
    tw_mutex_lock(&input->mutex);
    while (has_feeds_waiting(input)) {
        tw_condition_wait(&input->has_changed, &input->mutex);
    }
    err->status = TW_OK;
    tw_status status = add_feed(input, feed, err);
    tw_mutex_unlock(&input->mutex);
    if (status != TW_OK && feed->release) {
        feed->release(feed->context);
    }
    return tw_error_complete(err, status);
}

typedef struct {
    const tw_input *input;
    tw_arrow_import import;
    uint64_t first_number;
    tw_receiver out;
} pulling;

static tw_status emit_rows(void *context, size_t index, tw_worker *worker) {
    const pulling *job = context;
    uint32_t step = tw_workers_chunk_rows(worker->all);
    uint64_t first = index * step;
    uint32_t count = (uint32_t)TW_MIN((uint64_t)job->import.changes->array->length - first, step);
    tw_chunk chunk;
    TW_TRY(tw_arrow_import_rows(&job->import, first, count, &worker->scratch, &chunk, &worker->error));
    return tw_input_emit(job->input, &chunk, job->first_number + first, tw_input_position(job->input, first), job->out,
                         worker);
}

static tw_status pull(tw_input *input, const tw_unit *unit, tw_receiver out, tw_worker *lead) {
    pulling job = {.input = input, .out = out};
    uint32_t step = tw_workers_chunk_rows(lead->all);
    for (;;) {
        tw_arrow_changes changes = {0};
        TW_TRY(tw_check_cancelled_now(lead));
        TW_TRY(unit->feed.next(unit->feed.context, &changes, &lead->error));
        if (!changes.array) {
            return TW_OK;
        }
        if (changes.is_retraction && !unit->feed.may_retract) {
            return tw_fail(&lead->error, TW_BAD_VALUE, "a feed retracts rows, though it said that it would not");
        }
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(begin_import(input, &changes, &lead->scratch, &job.import, &lead->error));
        job.import.workers = lead->all;
        job.import.origin = input->source.origin;
        job.import.first = tw_input_position(input, 0);
        job.import.passes_over_faults = changes.is_retraction && tw_workers_continue_on_error(lead->all);
        job.first_number = input->earlier_numbers + unit->first_number;
        uint64_t count = (uint64_t)changes.array->length;
        TW_TRY(
            tw_run_tasks(lead, (count + step - 1) / step, tw_input_shared_rows(input, count, lead), emit_rows, &job));
        tw_arena_rewind(&lead->scratch, mark);
        /* Later units were numbered before these rows could be counted, so their numbers move up. */
        input->earlier_numbers += count;
        input->fed_rows += count;
    }
}

tw_status tw_input_read_feed(tw_input *input, tw_unit *unit, tw_receiver out, tw_worker *lead) {
    tw_status status = pull(input, unit, out, lead);
    tw_input_release_feed(&unit->feed);
    return status;
}
