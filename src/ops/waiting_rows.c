#include "ops/waiting_rows.h"

#include "ops/exchange.h"

static tw_status find_own(void *context, void *const *rows, uint32_t count, uint8_t *is_own, tw_worker *worker) {
    const tw_waiting_rows *self = context;
    return tw_find_own_records(self->op, &self->output, rows, 0, count, is_own, worker);
}

static tw_status sift(const tw_kept *kept, tw_worker *lead) {
    tw_waiting_rows *self = (tw_waiting_rows *)((char *)kept->table - offsetof(tw_waiting_rows, schedule.keys));
    return tw_schedule_sift(&self->schedule, find_own, self, lead);
}

tw_status tw_waiting_rows_init(tw_waiting_rows *self, tw_op *op, uint32_t column) {
    tw_stored_columns stored;
    TW_TRY(tw_op_stored_columns(op, op->node, op->node->is_observed, &(tw_layout){0}, column, &stored));
    tw_schedule_init(&self->schedule, stored.cells, column, op->circuit->arena->memory);
    self->op = op;
    self->output = stored.from_rows;
    return tw_op_keeps_unkeyed(op, &self->schedule.keys, sift);
}

void tw_waiting_rows_free(tw_waiting_rows *self) { tw_key_table_free(&self->schedule.keys); }

static tw_status emit_some(void *context, void *const *rows, uint32_t count, tw_worker *worker) {
    tw_waiting_rows *self = context;
    uint32_t column_count = self->op->node->column_count;
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, column_count);
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, count);
    TW_TRY_ALLOC(columns && weights);
    tw_chunk out = {count, column_count, columns, NULL};
    int64_t greatest = INT64_MIN;
    for (uint32_t at = 0; at < count; at++) {
        weights[at] = tw_item_weight(&self->schedule.form, rows[at]) * self->sign;
        out.weights = weights[at] != 1 ? weights : out.weights;
        greatest = TW_MAX(greatest, (int64_t)tw_load_word((const char *)rows[at] + self->output.width));
    }
    for (int64_t known = self->last_emitted;
         known < greatest && !atomic_compare_exchange_weak(&self->last_emitted, &known, greatest);) {
    }
    TW_TRY(tw_unpack_all(&self->output, rows, 0, count, &worker->scratch, columns));
    TW_TRY(tw_op_blank_positions(self->op, columns, count, &worker->scratch));
    return tw_emit(self->op, &out, worker);
}

tw_status tw_waiting_rows_emit(tw_waiting_rows *self, tw_instant last, int64_t sign, tw_worker *lead) {
    self->sign = sign;
    self->last_emitted = INT64_MIN;
    return tw_schedule_take(&self->schedule, last, emit_some, self, lead);
}
