#include "ops/lined_up.h"

/* A small commit should not claim the scratch memory of a whole chunk. */
enum { MIN_ROOM = 16, ROOM_PER_CHANGE = 4 };

tw_status tw_lined_up_push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    if (input > 0) {
        return TW_OK;
    }
    tw_op_schedule(op);
    return tw_lineups_add(&((tw_lined_up_op *)op)->lineups, chunk, worker);
}

/* Puts a record of zeros in the place of each missing row. Gives marks for those, or NULL if there is none. */
static tw_status fill_gaps(const tw_revision *job, const char **rows, uint8_t **marks) {
    tw_arena *scratch = &job->worker->scratch;
    const char *zeros = NULL;
    for (uint32_t at = 0; at < job->count; at++) {
        if (!rows[at]) {
            zeros = zeros ? zeros : tw_arena_zeros(scratch, job->self->lineups.form.layout.width);
            *marks = *marks ? *marks : tw_arena_zeros(scratch, job->count);
            TW_TRY_ALLOC(zeros && *marks);
            rows[at] = zeros;
            (*marks)[at] = TW_MARK_NONE;
        }
    }
    return TW_OK;
}

static tw_status unpack_part(const tw_revision *job, uint32_t part, tw_column *columns) {
    const tw_node *node = job->self->op.node;
    const tw_layout *layout = &job->self->lineups.form.layout;
    uint8_t *gaps = NULL;
    TW_TRY(fill_gaps(job, job->parts[part], &gaps));
    for (const tw_cell *cell = layout->cells; cell < layout->cells + layout->cell_count; cell++) {
        uint32_t column = (part * node->inputs[0]->column_count) + cell->column;
        if (node->is_observed[column]) {
            tw_column *out = &columns[column];
            TW_TRY(tw_unpack(cell, (void *const *)job->parts[part], 0, job->count, &job->worker->scratch, out));
            for (uint32_t at = 0; gaps && out->marks && at < job->count; at++) {
                ((uint8_t *)out->marks)[at] |= gaps[at];
            }
            out->marks = out->marks ? out->marks : gaps;
        }
    }
    return TW_OK;
}

tw_status tw_revision_flush(tw_revision *job) {
    tw_arena *scratch = &job->worker->scratch;
    tw_arena_mark mark = tw_arena_here(scratch);
    uint32_t column_count = job->self->op.node->column_count;
    tw_column *columns = TW_ZEROS(scratch, tw_column, column_count);
    TW_TRY_ALLOC(columns);
    for (uint32_t part = 0; part < job->self->part_count; part++) {
        TW_TRY(job->self->is_part_observed[part] ? unpack_part(job, part, columns) : TW_OK);
    }
    bool are_ones = true;
    for (uint32_t at = 0; at < job->count; at++) {
        are_ones &= job->weights[at] == 1;
    }
    tw_chunk out = {job->count, column_count, columns, are_ones ? NULL : job->weights};
    TW_TRY(tw_emit(&job->self->op, &out, job->worker));
    tw_arena_rewind(scratch, mark);
    job->count = 0;
    return TW_OK;
}

static tw_status revise_all(void *context, tw_entry *const *entries, size_t count, size_t row_count,
                            tw_worker *worker) {
    tw_lined_up_op *self = context;
    tw_arena *scratch = &worker->scratch;
    size_t room = TW_MIN(MIN_ROOM + (ROOM_PER_CHANGE * row_count), tw_workers_chunk_rows(worker->all));
    tw_revision job = {self, worker, .weights = TW_ARRAY(scratch, int64_t, room), .room = (uint32_t)room};
    TW_TRY_ALLOC(job.weights);
    for (uint32_t part = 0; part < self->part_count; part++) {
        job.parts[part] = TW_ARRAY(scratch, const char *, room);
        TW_TRY_ALLOC(job.parts[part]);
    }
    if (!self->op.node->facts.is_finite) {
        job.copies = tw_arena_alloc(scratch, room * self->part_count * self->lineups.form.time_offset);
        TW_TRY_ALLOC(job.copies);
    }
    for (size_t at = 0; at < count; at++) {
        tw_arena_mark mark = tw_arena_here(scratch);
        tw_sorted_rows changes;
        job.entry = entries[at];
        job.lineup = tw_lineup_of(&self->lineups, job.entry);
        TW_TRY(tw_lineup_take_changes(&self->lineups, job.entry, scratch, &changes));
        TW_TRY(self->revise(&job, changes));
        tw_arena_rewind(scratch, mark);
    }
    return job.count ? tw_revision_flush(&job) : TW_OK;
}

tw_status tw_lined_up_finish(tw_op *op, tw_worker *lead) {
    TW_TRY(tw_lineups_settle(&((tw_lined_up_op *)op)->lineups, revise_all, op, lead));
    if (op->node->facts.is_finite) {
        tw_lined_up_destroy(op);
    }
    return TW_OK;
}

void tw_lined_up_destroy(tw_op *op) { tw_key_table_free(&((tw_lined_up_op *)op)->lineups.keys); }

/* Lays out the columns that are observed in some part, or that order the rows. */
static tw_status lay_out_rows(tw_lined_up_op *self, const tw_sort_column *order, uint32_t order_count, tw_layout *out) {
    const tw_node *node = self->op.node;
    const tw_node *input = node->inputs[0];
    uint32_t *columns = TW_ARRAY(self->op.circuit->arena, uint32_t, input->column_count);
    TW_TRY_ALLOC(columns);
    uint32_t count = 0;
    for (uint32_t column = 0; column < input->column_count; column++) {
        bool is_needed = column == TW_ID;
        for (uint32_t index = 0; index < order_count; index++) {
            is_needed |= order[index].column == column;
        }
        for (uint32_t part = 0; part < self->part_count; part++) {
            bool is_observed = node->is_observed[(part * input->column_count) + column];
            self->is_part_observed[part] |= is_observed;
            is_needed |= is_observed;
        }
        columns[count] = column;
        count += is_needed;
    }
    return tw_op_layout(&self->op, input, (tw_column_list){columns, count}, false, out);
}

tw_status tw_lined_up_init(tw_op *op, tw_column_list instance, const tw_sort_column *order, uint32_t order_count,
                           uint64_t limit, tw_reviser *revise) {
    tw_lined_up_op *self = (tw_lined_up_op *)op;
    self->revise = revise;
    self->part_count = op->node->column_count / op->node->inputs[0]->column_count;
    tw_layout key;
    tw_layout cells;
    tw_order_cell *order_cells = TW_ARRAY(op->circuit->arena, tw_order_cell, order_count + 1);
    TW_TRY_ALLOC(order_cells);
    TW_TRY(tw_op_layout(op, op->node->inputs[0], instance, true, &key));
    TW_TRY(lay_out_rows(self, order, order_count, &cells));
    for (uint32_t index = 0; index <= order_count; index++) {
        tw_sort_column by = index < order_count ? order[index] : (tw_sort_column){.column = TW_ID};
        const tw_cell *cell = cells.cells;
        while (cell->column != by.column) {
            cell++;
        }
        order_cells[index] = (tw_order_cell){cell, by.is_descending, by.has_none_last};
    }
    tw_lineups_init(&self->lineups, key, cells, order_cells, order_count + 1, limit, op->circuit->arena->memory);
    return tw_op_keeps(op, &self->lineups.keys);
}
