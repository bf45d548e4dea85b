#include "runtime/latest.h"

#include <stdio.h>

/* A batch cannot drop its first rows, so two take turns. */
typedef struct {
    tw_batch rows;
    uint64_t times[2 * TW_LATEST_COUNT];
} half;

struct tw_latest {
    const tw_op *op;
    tw_batch_shape shape;
    tw_shown_change shown[TW_LATEST_COUNT];
    tw_mutex mutex; /* Guards the rest. */
    half halves[2];
    uint32_t newer;
};

tw_status tw_latest_create(const tw_op *op, tw_latest **out) {
    tw_latest *self = *out = TW_ZEROS(op->circuit->arena, tw_latest, 1);
    TW_TRY_ALLOC(self);
    self->op = op;
    self->shape = tw_op_shape(op, op->node, op->observed);
    self->halves[0].rows = self->halves[1].rows = tw_batch_make(&self->shape, op->circuit->arena->memory);
    tw_mutex_init(&self->mutex);
    return TW_OK;
}

void tw_latest_free(tw_latest *self) {
    if (self) {
        tw_batch_free(&self->halves[0].rows);
        tw_batch_free(&self->halves[1].rows);
        tw_mutex_destroy(&self->mutex);
    }
}

tw_status tw_latest_add(tw_latest *self, const tw_chunk *chunk) {
    uint32_t count = TW_MIN(chunk->row_count, TW_LATEST_COUNT);
    tw_mutex_lock(&self->mutex);
    if (self->halves[self->newer].rows.row_count >= TW_LATEST_COUNT) {
        self->newer ^= 1;
        tw_batch_clear(&self->halves[self->newer].rows);
    }
    half *into = &self->halves[self->newer];
    for (uint32_t at = 0; at < count; at++) {
        into->times[into->rows.row_count + at] = self->op->circuit->time;
    }
    tw_status status = tw_batch_append(&into->rows, chunk, tw_all_rows() + (chunk->row_count - count), count);
    tw_mutex_unlock(&self->mutex);
    return status;
}

static tw_status show_half(const tw_latest *self, const half *from, uint64_t first, tw_gauges *out, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    for (size_t index = 0, place = 0; index < tw_batch_chunk_count(&from->rows); index++) {
        const tw_chunk *chunk = tw_batch_chunk(&from->rows, index);
        for (uint32_t row = 0; row < chunk->row_count; row++, place++, tw_arena_rewind(&lead->scratch, mark)) {
            if (place >= first) {
                tw_bytes json;
                TW_TRY(tw_row_as_json(&self->op->scene, chunk, row, &lead->scratch, &json));
                tw_shown_change *change = &out->latest[out->latest_count++];
                change->time = from->times[place];
                change->weight = tw_weight_at(chunk, row);
                (void)snprintf(change->row, sizeof change->row, "%.*s", (int)TW_MIN(json.size, sizeof change->row),
                               json.data);
            }
        }
    }
    return TW_OK;
}

tw_status tw_latest_show(tw_latest *self, tw_gauges *out, tw_worker *lead) {
    const half *older = &self->halves[self->newer ^ 1];
    const half *newer = &self->halves[self->newer];
    uint64_t count = older->rows.row_count + newer->rows.row_count;
    uint64_t first = count - TW_MIN(count, TW_LATEST_COUNT);
    out->latest = self->shown;
    out->latest_count = 0;
    TW_TRY(show_half(self, older, first, out, lead));
    return show_half(self, newer, first - TW_MIN(first, older->rows.row_count), out, lead);
}
