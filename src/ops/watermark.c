#include "ops/watermark.h"

#include "state/timelines.h"
#include "value/print.h"

enum { NANOSECONDS_PER_MS = 1000000, SHOWN_ROW_BYTES = 300 };

tw_status tw_watermark_init(tw_watermark *self, tw_op *op, uint32_t time, uint32_t first_shown, uint64_t idle_ms,
                            tw_alarm alarm) {
    const tw_node *input = op->node->inputs[0];
    uint32_t *shown = TW_ARRAY(op->circuit->arena, uint32_t, input->column_count);
    TW_TRY_ALLOC(shown);
    uint32_t count = 0;
    shown[count++] = time;
    for (uint32_t column = first_shown; column < input->column_count; column++) {
        bool is_position = input->positions.are_carried && column == input->positions.column;
        bool is_time = strcmp(input->columns[column].name, input->columns[time].name) == 0;
        if (!is_time && input->is_observed[column] && (input->columns[column].type.kind != TW_BYTES || is_position)) {
            shown[count++] = column;
        }
    }
    *self = (tw_watermark){.op = op,
                           .alarm = alarm,
                           .time = time,
                           .idle_ms = idle_ms,
                           .clock.wake_at_ms = TW_NEVER,
                           .kept = {TW_BEFORE_ALL, TW_BEFORE_ALL, 0},
                           .greatest = TW_BEFORE_ALL,
                           .shape = tw_op_shape(op, input, (tw_column_list){shown, count})};
    self->mover = self->next_mover = tw_batch_make(&self->shape, op->circuit->arena->memory);
    tw_mutex_init(&self->mutex);
    op->watermark = op->node->kind != TW_NODE_SESSIONS || op->node->sessions.closes ? self : NULL;
    op->idle_clock = idle_ms ? &self->clock : NULL;
    TW_TRY(tw_op_keeps_bytes(op, &self->clock, sizeof self->clock));
    return tw_op_keeps_bytes(op, &self->kept, sizeof self->kept);
}

void tw_watermark_free(tw_watermark *self) {
    if (self->op) {
        tw_batch_free(&self->mover);
        tw_batch_free(&self->next_mover);
        tw_mutex_destroy(&self->mutex);
    }
}

tw_instant tw_watermark_before(const tw_watermark *self) {
    uint64_t quiet_ms = self->clock.quiet_until_ms - TW_MIN(self->clock.quiet_until_ms, self->kept.last_input_ms);
    if (!self->idle_ms || quiet_ms < self->idle_ms || self->kept.mark == TW_BEFORE_ALL) {
        return self->kept.mark;
    }
    return TW_MAX(self->kept.mark, self->kept.at_last_input + ((tw_instant)quiet_ms * NANOSECONDS_PER_MS));
}

tw_instant tw_watermark_after(const tw_watermark *self) {
    tw_instant before = tw_watermark_before(self);
    return TW_MAX(before, self->greatest);
}

tw_value tw_watermark_value(const tw_watermark *self, tw_instant mark) {
    return mark == TW_BEFORE_ALL || mark == TW_AFTER_ALL
               ? (tw_value){.kind = TW_NONE}
               : tw_value_of_instant(self->shape.fields[self->time].type.kind, (int64_t)TW_MIN(mark, INT64_MAX));
}

tw_status tw_watermark_take(tw_watermark *self, const tw_chunk *chunk, tw_worker *worker, const int64_t **times) {
    tw_op_schedule(self->op);
    TW_TRY(tw_instants_of(&chunk->columns[self->time], chunk->row_count, &worker->scratch, times));
    int64_t greatest = INT64_MIN;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        greatest = TW_MAX(greatest, (*times)[row]);
    }
    tw_status status = TW_OK;
    tw_mutex_lock(&self->mutex);
    if (greatest > self->greatest && greatest > self->kept.mark) {
        tw_row row = (tw_row)(chunk->row_count - 1);
        while ((*times)[row] != greatest) {
            row--;
        }
        tw_batch_clear(&self->next_mover);
        status = tw_batch_append(&self->next_mover, chunk, &row, 1);
    }
    self->greatest = TW_MAX(self->greatest, greatest);
    tw_mutex_unlock(&self->mutex);
    return status;
}

/* Late rows */

static tw_status add_row(const tw_watermark *self, const tw_chunk *chunk, uint32_t row, tw_builder *text) {
    size_t start = tw_builder_bytes(text).size;
    const char *separator = "(";
    for (const uint32_t *column = self->shape.kept.at; column < self->shape.kept.at + self->shape.kept.count;
         column++) {
        if (chunk->columns[*column].values && chunk->columns[*column].kind != TW_BYTES) {
            tw_value value = tw_column_get(&chunk->columns[*column], row);
            TW_TRY(tw_builder_add_text(text, separator));
            TW_TRY(tw_builder_add_text(text, self->shape.fields[*column].name));
            TW_TRY(tw_builder_add_byte(text, '='));
            TW_TRY(value.kind == TW_STR ? tw_builder_add_quoted(text, value.as_bytes) : tw_print_value(text, &value));
            separator = ", ";
        }
    }
    bool is_cut = tw_builder_bytes(text).size > start + SHOWN_ROW_BYTES;
    text->at = is_cut ? text->data + start + SHOWN_ROW_BYTES : text->at;
    return tw_builder_add_text(text, is_cut ? "...)" : ")");
}

static tw_status add_mover(const tw_watermark *self, tw_builder *text) {
    const tw_chunk *mover = tw_batch_chunk(&self->mover, 0);
    tw_planned_positions positions = self->op->node->inputs[0]->positions;
    tw_position position =
        positions.are_carried ? tw_position_at(&mover->columns[positions.column], 0) : (tw_position){0};
    TW_TRY(tw_builder_add_text(text, ", and the row that last moved it was "));
    if (position.form != TW_AT_NOWHERE) {
        TW_TRY(tw_position_print(text, &position));
        TW_TRY(tw_builder_add_byte(text, ' '));
    }
    return add_row(self, mover, 0, text);
}

static tw_status reject(const tw_watermark *self, const tw_chunk *chunk, uint32_t row, uint32_t others,
                        tw_worker *worker) {
    char room[TW_MESSAGE_BYTES];
    tw_builder text = tw_builder_make(room, sizeof room, &worker->scratch);
    TW_TRY(add_row(self, chunk, row, &text));
    tw_value shown = tw_watermark_value(self, tw_watermark_before(self));
    TW_TRY(tw_builder_add_text(&text, " came too late to be counted in full. The watermark was at "));
    TW_TRY(tw_print_value(&text, &shown));
    TW_TRY(self->mover.row_count ? add_mover(self, &text) : TW_OK);
    tw_rejection late = {.reason = TW_REASON_LATE, .column = self->shape.fields[self->time].name, .others = others};
    TW_TRY(tw_describe_row(&self->op->scene, chunk, row, worker, &late));
    tw_bytes written = tw_builder_bytes(&text);
    return tw_reject(worker, &late, self->op->node->origin, TW_BAD_VALUE, "the %s %.*s",
                     tw_weight_at(chunk, row) < 0 ? "retraction of" : "row", (int)written.size, written.data);
}

tw_status tw_watermark_reject(const tw_watermark *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                              tw_worker *worker) {
    if (count == 0 || tw_is_forgetting(self->op->circuit)) {
        return TW_OK;
    }
    if (!tw_workers_want_details(worker->all)) {
        return reject(self, chunk, *rows, count - 1, worker);
    }
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(reject(self, chunk, rows[at], 0, worker));
        tw_arena_rewind(&worker->scratch, mark);
    }
    return TW_OK;
}

tw_status tw_watermark_meet(tw_watermark *self, bool *is_due, bool *other_flag, tw_worker *lead) {
    enum { IS_DUE, OTHER_FLAG, HAS_INPUT, GREATEST, COUNT };
    bool has_input = tw_watermark_has_input(self);
    int64_t agreed[COUNT] = {*is_due, *other_flag, has_input, has_input ? (int64_t)self->greatest : INT64_MIN};
    TW_TRY(tw_post_agree_on_greatest(self->op->circuit->post, agreed, COUNT, lead));
    *is_due = agreed[IS_DUE];
    *other_flag = agreed[OTHER_FLAG];
    if (agreed[HAS_INPUT] && agreed[GREATEST] > self->greatest) {
        self->greatest = agreed[GREATEST];
        tw_batch_clear(&self->next_mover);
        if (self->greatest > self->kept.mark) {
            tw_batch_clear(&self->mover);
        }
    }
    return TW_OK;
}

tw_instant tw_watermark_next_due(const tw_watermark *self) {
    tw_instant due = tw_schedule_earliest(self->alarm.schedule);
    for (size_t index = 0; index < TW_COUNT_OF(self->alarm.spans) && due <= INT64_MAX; index++) {
        due = tw_after((int64_t)due, &self->alarm.spans[index]);
    }
    return due;
}

static uint64_t wake_time(const tw_watermark *self) {
    tw_instant next_due = tw_watermark_next_due(self);
    if (next_due > INT64_MAX || self->kept.mark == TW_BEFORE_ALL) {
        return TW_NEVER;
    }
    tw_instant wait_ms = (next_due - self->kept.at_last_input + NANOSECONDS_PER_MS - 1) / NANOSECONDS_PER_MS;
    return self->kept.last_input_ms + (uint64_t)TW_MAX(wait_ms, (tw_instant)self->idle_ms);
}

void tw_watermark_finish(tw_watermark *self) {
    self->moved_at_ms = self->greatest > self->kept.mark ? tw_steady_ms() : self->moved_at_ms;
    self->kept.mark = tw_watermark_after(self);
    if (tw_watermark_has_input(self)) {
        self->kept.at_last_input = self->kept.mark;
        self->kept.last_input_ms = self->op->circuit->uptime_ms;
        self->greatest = TW_BEFORE_ALL;
    }
    if (self->next_mover.row_count) {
        tw_batch former = self->mover;
        self->mover = self->next_mover;
        self->next_mover = former;
        tw_batch_clear(&self->next_mover);
    }
    self->clock.wake_at_ms = self->idle_ms ? wake_time(self) : TW_NEVER;
}
