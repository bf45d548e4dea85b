/* Decides how a join's rows meet, and what each side stores. */
#include "ops/join.h"

static tw_status init_store(tw_join_side *self, tw_side which, tw_layout key) {
    const tw_op *op = &self->owner->op;
    const tw_node *node = op->node;
    const tw_node *input = node->inputs[which];
    tw_arena *arena = op->circuit->arena;
    bool is_timed = tw_join_is_timed(node);
    bool orders_by_id = node->join.timing == TW_ASOF && self == self->owner->build;
    bool *is_stored = TW_COPY(arena, bool, node->is_observed + self->first_output, input->column_count);
    TW_TRY_ALLOC(is_stored);
    if (orders_by_id) {
        is_stored[TW_ID] = true;
    }
    TW_TRY(tw_op_stored_columns(op, input, is_stored, &key, is_timed ? node->join.times[which] : TW_NO_COLUMN,
                                &self->stored));
    if (is_timed) {
        tw_timelines_shape shape = {.key = key,
                                    .cells = self->stored.cells,
                                    .time = node->join.times[which],
                                    .is_float = input->columns[node->join.times[which]].type.kind == TW_FLOAT,
                                    .orders_by_id = orders_by_id,
                                    .has_notes = self->is_preserved && node->join.timing == TW_INTERVAL};
        tw_timelines_init(&self->timelines, shape, arena->memory);
    } else {
        /* A side outside the loop changes only in round 0. */
        tw_row_store_init(&self->store, key, self->stored.cells,
                          node->join.has_rounds && input->loop ? &op->circuit->round : NULL, arena->memory);
    }
    return TW_OK;
}

static tw_status init_side(tw_join_op *owner, tw_side which) {
    tw_op *op = &owner->op;
    tw_arena *arena = op->circuit->arena;
    const tw_node *input = op->node->inputs[which];
    tw_join_side *self = &owner->sides[which];
    self->owner = owner;
    self->is_preserved = op->node->join.is_preserved[which];
    self->is_kept = self == owner->build ||
                    (op->node->join.shared ? owner->writes_shared_store : tw_join_keeps_probe_side(op->node));
    self->first_output = tw_join_offset(op->node, which);
    self->keys = op->node->join.keys[which];
    self->matches_once = op->node->join.matches_once[which];
    owner->matches_once |= self->matches_once;

    tw_layout key;
    TW_TRY(tw_op_shared_key(op, op->node->join.keys, which, &key));
    TW_TRY(init_store(self, which, key));
    uint32_t *outputs = TW_ARRAY(arena, uint32_t, input->column_count);
    uint32_t *needed = TW_ARRAY(arena, uint32_t, input->column_count);
    bool *is_needed = TW_ZEROS(arena, bool, input->column_count);
    TW_TRY_ALLOC(outputs && needed && is_needed);
    tw_join_mark_needed(op->node, which, is_needed);
    self->outputs.at = outputs;
    tw_column_list needed_list = {needed, 0};
    for (uint32_t column = 0; column < input->column_count; column++) {
        outputs[self->outputs.count] = needed[needed_list.count] = column;
        self->outputs.count += op->node->is_observed[self->first_output + column];
        needed_list.count += is_needed[column];
    }
    TW_TRY(tw_op_keeps(op, &self->table));
    tw_totals_init(&self->new_keys, key, input->column_count, arena->memory);
    return tw_backlog_init(&self->waiting, tw_op_shape(op, input, needed_list), tw_workers_count(op->circuit->workers),
                           arena);
}

tw_status tw_join_init(tw_op *op) {
    tw_join_op *self = (tw_join_op *)op;
    self->method = op->node->join.timing == TW_ASOF ? tw_asof_join_method() : tw_equality_join();
    self->method = op->node->join.timing == TW_INTERVAL ? tw_interval_join_method() : self->method;
    self->build = &self->sides[op->node->join.build_side];
    self->probe = &self->sides[tw_other_side(op->node->join.build_side)];
    self->writes_shared_store = op->node->join.shared && op->node->join.shared->writer == op->node;
    TW_TRY(init_side(self, TW_LEFT));
    return init_side(self, TW_RIGHT);
}

void tw_join_destroy(tw_op *op) {
    for (tw_side which = TW_LEFT; which <= TW_RIGHT; which++) {
        tw_key_table_free(&((tw_join_op *)op)->sides[which].table);
        tw_backlog_free(&((tw_join_op *)op)->sides[which].waiting);
        tw_totals_free(&((tw_join_op *)op)->sides[which].new_keys);
    }
}
