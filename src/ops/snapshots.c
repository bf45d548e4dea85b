/* Inserts the whole of its consolidated input in each commit that changes it: Δout(t) = in(t), if Δin(t) ≠ 0.
 * Or only in the commit that follows a run's resuming. */
#include "ops/exchange.h"
#include "state/group_table.h"

typedef struct {
    tw_op op;
    tw_group_table rows; /* The key is the whole row. */
    tw_accumulator count;
} snapshots;

static tw_status init(tw_op *op) {
    snapshots *self = (snapshots *)op;
    tw_layout row;
    TW_TRY(tw_op_layout(op, op->node, op->observed, false, &row));
    self->count.kind = TW_ACCUMULATE_COUNT;
    op->meets = op->circuit->post;
    TW_TRY(tw_op_keeps_unkeyed(op, &self->rows.keys, tw_sift_entries));
    return tw_group_table_init(&self->rows, row, &self->count, 1, (tw_layout){0}, 0, op->circuit->arena);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    if (op->node->snapshots.only_on_resume && !op->node->plan->is_persistent) {
        return TW_OK;
    }
    tw_op_schedule(op);
    return tw_group_table_add(&((snapshots *)op)->rows, chunk, worker);
}

static bool emits(const tw_op *op) { return !op->node->snapshots.only_on_resume || op->circuit->is_resuming; }

static tw_status emit_present(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    snapshots *self = context;
    void **present = TW_ARRAY(&worker->scratch, void *, count);
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, count);
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, self->op.node->column_count);
    TW_TRY_ALLOC(present && weights && columns);
    tw_chunk out = {0, self->op.node->column_count, columns, weights};
    for (uint32_t at = 0; at < count; at++) {
        int64_t weight = weights[out.row_count] = *(int64_t *)tw_accumulator_in(&self->count, entries[at]);
        present[out.row_count] = entries[at];
        out.row_count += weight > 0 && emits(&self->op);
        entries[at]->flags = 0;
        if (weight == 0) {
            tw_key_table_remove(&self->rows.keys, entries[at]);
        }
    }
    TW_TRY(tw_unpack_all(&self->rows.keys.key, present, sizeof(tw_entry), out.row_count, &worker->scratch, columns));
    return out.row_count ? tw_emit(&self->op, &out, worker) : TW_OK;
}

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    return tw_post_swap_some(op->circuit->post, &(bool){false}, is_due, lead);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    snapshots *self = (snapshots *)op;
    TW_TRY(emits(op) ? tw_key_table_each(&self->rows.keys, emit_present, self, lead)
                     : tw_key_table_each_touched(&self->rows.keys, emit_present, self, lead));
    return tw_key_table_tidy(&self->rows.keys, lead);
}

static void destroy(tw_op *op) { tw_group_table_free(&((snapshots *)op)->rows); }

const tw_op_class *tw_snapshots_class(void) {
    static const tw_op_class class = {
        .size = sizeof(snapshots), .init = init, .push = push, .finish = finish, .destroy = destroy, .meet = meet};
    return &class;
}
