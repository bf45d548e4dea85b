#include "runtime/kept_table.h"

#include "state/backlog.h"
#include "state/totals.h"

struct tw_kept_table {
    /* Rows that are never retracted, and go into no checkpoint, need no hash table. They stay in `rows`. */
    bool only_grows;
    tw_totals totals;
    tw_backlog rows;
    tw_column_list order;
};

tw_status tw_kept_table_create(tw_op *op, tw_kept_table **out) {
    const tw_node *node = op->node;
    tw_arena *arena = op->circuit->arena;
    tw_column_list sort_by = node->sink.sort_by;
    tw_kept_table *self = *out = TW_ZEROS(arena, tw_kept_table, 1);
    uint32_t *order = TW_ARRAY(arena, uint32_t, sort_by.count + node->column_count);
    TW_TRY_ALLOC(self && order);
    uint32_t count = sort_by.count + node->column_count - 1;
    for (uint32_t index = 0; index < count; index++) {
        order[index] = index < sort_by.count ? sort_by.at[index] : index - sort_by.count + 1;
    }
    self->order = (tw_column_list){order, count};
    self->only_grows = node->facts.is_append_only && !node->plan->is_persistent;
    TW_TRY(tw_backlog_init(&self->rows, tw_op_shape(op, node, op->observed), tw_workers_count(op->circuit->workers),
                           arena));
    if (self->only_grows) {
        return TW_OK;
    }
    TW_TRY(tw_op_totals(op, node, op->observed, false, &self->totals));
    return tw_op_keeps(op, &self->totals.rows);
}

void tw_kept_table_free(tw_kept_table *table) {
    if (table) {
        tw_totals_free(&table->totals);
        tw_backlog_free(&table->rows);
    }
}

tw_status tw_kept_table_add(tw_kept_table *table, const tw_chunk *chunk, tw_worker *worker) {
    return table->only_grows ? tw_backlog_add(&table->rows, chunk, worker)
                             : tw_totals_add(&table->totals, chunk, TW_AS_GIVEN, worker);
}

tw_status tw_kept_table_tidy(tw_kept_table *table, tw_worker *lead) {
    return table->only_grows ? TW_OK : tw_totals_keep(&table->totals, lead);
}

static tw_status list_rows(void *rows, const tw_chunk *chunk, tw_worker *worker) {
    return tw_backlog_add(rows, chunk, worker);
}

tw_status tw_kept_table_replay(tw_kept_table *table, tw_receiver to, tw_worker *lead) {
    TW_TRY(table->only_grows ? TW_OK : tw_totals_each(&table->totals, (tw_receiver){list_rows, &table->rows}, lead));
    TW_TRY(tw_backlog_replay_sorted(&table->rows, table->order, to, lead));
    if (!table->only_grows) {
        tw_backlog_clear(&table->rows);
    }
    tw_workers_trim(lead->all);
    return TW_OK;
}
