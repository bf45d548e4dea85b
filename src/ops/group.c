/* One row per key, made by reducers.
 *
 *     Δgroup(t) = Σ over the keys k in Δt of ( −shown(k) + reduce(t[k] + Δt[k]) ), where the two differ
 *
 * Changes go into accumulators as they arrive. At the end of the commit one pass over the touched groups retracts what
 * they showed, and a second inserts what they show now. Over finite input nothing was shown, and nothing needs to be
 * kept. */
#include "ops/group.h"

enum { HAS_NEW_RESULT = TW_GROUP_FREE_FLAG, IS_GONE = 2 * TW_GROUP_FREE_FLAG };
enum { BYTES_PER_ROW_OF_WORK = 256 };

typedef tw_group_op group;

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    tw_op_schedule(op);
    return tw_group_table_add(((group *)op)->intake, chunk, worker);
}

static tw_status emit_groups(group *self, tw_entry *const *groups, uint32_t count, tw_column *columns, bool retracts,
                             tw_worker *worker) {
    TW_TRY(
        tw_unpack_all(&self->output_keys, (void *const *)groups, sizeof(tw_entry), count, &worker->scratch, columns));
    return (retracts ? tw_retract : tw_emit)(&self->op, &(tw_chunk){count, self->op.node->column_count, columns, NULL},
                                             worker);
}

static tw_column *new_columns(const group *self, tw_worker *worker) {
    return TW_ZEROS(&worker->scratch, tw_column, self->op.node->column_count);
}

static tw_status emit_final(void *context, tw_entry *const *groups, uint32_t count, tw_worker *worker) {
    group *self = context;
    tw_column *columns = new_columns(self, worker);
    TW_TRY_ALLOC(columns);
    TW_TRY(tw_reducers_compute(&self->reducers, groups, count, columns, worker));
    return emit_groups(self, groups, count, columns, false, worker);
}

static tw_status emit_shown(group *self, tw_entry *const *groups, uint32_t count, bool retracts, tw_worker *worker) {
    if (count == 0) {
        return TW_OK;
    }
    tw_column *columns = new_columns(self, worker);
    TW_TRY_ALLOC(columns);
    TW_TRY(tw_unpack_all(&self->table.shown, (void *const *)groups, self->table.shown_offset, count, &worker->scratch,
                         columns));
    return emit_groups(self, groups, count, columns, retracts, worker);
}

/* Moves the groups that have rows or may have a state to the front of `sorted`, and the others to its end. */
static tw_status sort_out_emptied(const group *self, tw_entry *const *groups, uint32_t count, tw_entry **sorted,
                                  uint32_t *live_count, tw_worker *worker) {
    *live_count = 0;
    for (uint32_t at = 0, end = count; at < count; at++) {
        int64_t rows = tw_reducers_row_count(&self->reducers, groups[at]);
        if (rows < 0 || (groups[at]->flags & TW_ENTRY_TOOK_ABSENT_KEY)) {
            TW_TRY(tw_op_report(&self->op, NULL, 0, worker, TW_BAD_VALUE,
                                "a row was retracted from a group that does not have it"));
        }
        groups[at]->flags &= TW_GROUP_IS_SHOWN;
        sorted[rows > 0 || (rows == 0 && self->reducers.has_stateful) ? (*live_count)++ : --end] = groups[at];
    }
    return TW_OK;
}

static bool has_state(const group *self, const tw_column *columns, uint32_t row) {
    const tw_reducers *all = &self->reducers;
    for (uint32_t index = 0; index < all->columns.count; index++) {
        if (all->reductions[index].planned->kind == TW_REDUCE_STATEFUL &&
            tw_mark_at(&columns[all->columns.at[index]], row) != TW_MARK_NONE) {
            return true;
        }
    }
    return false;
}

/* Whether a group that was computed as row `at` of `columns` is to have no row. */
static bool is_hidden(const group *self, const tw_entry *entry, const tw_column *columns, uint32_t at) {
    return self->reducers.are_all_stateful ? !has_state(self, columns, at)
                                           : tw_reducers_row_count(&self->reducers, entry) == 0;
}

tw_status tw_group_retract_outdated(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker) {
    group *self = context;
    const tw_layout *shown = &self->table.shown;
    tw_entry **groups = TW_ARRAY(&worker->scratch, tw_entry *, count);
    tw_entry **outdated = TW_ARRAY(&worker->scratch, tw_entry *, count);
    tw_column *columns = new_columns(self, worker);
    TW_TRY_ALLOC(groups && outdated && columns);
    uint32_t live_count = 0;
    const char *results = NULL;
    TW_TRY(sort_out_emptied(self, touched, count, groups, &live_count, worker));
    TW_TRY(tw_reducers_compute(&self->reducers, groups, live_count, columns, worker));
    TW_TRY(tw_pack(shown, &(tw_chunk){.row_count = live_count, .columns = columns}, &worker->scratch, &results));

    uint32_t outdated_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        bool is_shown = groups[at]->flags & TW_GROUP_IS_SHOWN;
        bool is_gone = at >= live_count || (self->reducers.has_stateful && is_hidden(self, groups[at], columns, at));
        if (!is_shown || is_gone ||
            !tw_record_equal(shown, tw_group_shown(&self->table, groups[at]), results + ((size_t)at * shown->width))) {
            groups[at]->flags |= is_gone ? IS_GONE : HAS_NEW_RESULT;
            outdated[outdated_count] = groups[at];
            outdated_count += is_shown;
        }
    }
    TW_TRY(emit_shown(self, outdated, outdated_count, true, worker));
    for (uint32_t at = 0; at < count; at++) {
        if (groups[at]->flags & IS_GONE) {
            TW_TRY(tw_group_show(&self->table, groups[at], NULL));
            if (at >= live_count || !has_state(self, columns, at)) {
                tw_key_table_remove(&self->table.keys, groups[at]);
            }
        } else if (groups[at]->flags & HAS_NEW_RESULT) {
            TW_TRY(tw_group_show(&self->table, groups[at], results + ((size_t)at * shown->width)));
        }
    }
    return TW_OK;
}

tw_status tw_group_insert_new(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker) {
    tw_entry **renewed = TW_ARRAY(&worker->scratch, tw_entry *, count);
    TW_TRY_ALLOC(renewed);
    uint32_t renewed_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        renewed[renewed_count] = touched[at];
        renewed_count += (touched[at]->flags & HAS_NEW_RESULT) != 0;
        touched[at]->flags &= TW_GROUP_IS_SHOWN;
    }
    return emit_shown(context, renewed, renewed_count, false, worker);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    group *self = (group *)op;
    TW_TRY(tw_group_table_merge(&self->table, lead));
    if (op->node->facts.is_finite || op->node->group.is_transient) {
        /* A few large groups are worth sharing too. */
        uint64_t work = op->node->facts.is_finite ? tw_key_table_bytes(&self->table.keys) / BYTES_PER_ROW_OF_WORK : 0;
        TW_TRY(tw_key_table_share_touched(&self->table.keys, work, emit_final, self, lead));
        tw_group_table_free(&self->table);
        return TW_OK;
    }
    TW_TRY(tw_key_table_each_touched(&self->table.keys, tw_group_retract_outdated, self, lead));
    TW_TRY(tw_key_table_each_touched(&self->table.keys, tw_group_insert_new, self, lead));
    return tw_key_table_tidy(&self->table.keys, lead);
}

static tw_status init(tw_op *op) {
    group *self = (group *)op;
    const tw_node *node = op->node;
    tw_layout key;
    tw_layout shown = {0};
    TW_TRY(tw_reducers_init(&self->reducers, op, &self->table.keys));
    TW_TRY(tw_op_layout(op, node->inputs[0], node->group.keys, true, &key));
    if (!node->facts.is_finite && !node->group.is_transient) {
        TW_TRY(tw_op_layout(op, node, self->reducers.columns, false, &shown));
    }
    tw_cell *output_keys = TW_ARRAY(op->circuit->arena, tw_cell, key.cell_count);
    TW_TRY_ALLOC(output_keys);
    self->output_keys.cells = output_keys;
    for (uint32_t column = 0; column < key.cell_count; column++) {
        output_keys[self->output_keys.cell_count] = key.cells[column];
        output_keys[self->output_keys.cell_count].column = column;
        self->output_keys.cell_count += node->is_observed[column];
    }
    TW_TRY(tw_op_keeps(op, &self->table.keys));
    TW_TRY(tw_group_table_init(&self->table, key, self->reducers.accumulators, self->reducers.accumulator_count, shown,
                               tw_workers_count(op->circuit->workers), op->circuit->arena));
    self->intake = &self->table;
    return op->circuit->post ? tw_group_add_up_first(self) : TW_OK;
}

static void destroy(tw_op *op) {
    group *self = (group *)op;
    tw_group_table_free(&self->table);
    if (self->intake) {
        tw_group_table_free(self->intake);
    }
}

const tw_op_class *tw_group_class(void) {
    static const tw_op_class class = {.size = sizeof(group),
                                      .init = init,
                                      .push = push,
                                      .finish = finish,
                                      .destroy = destroy,
                                      .meet = tw_group_send_sums};
    return &class;
}
