/* Follows a source, in a run that rejects bad rows or lists them. Linear, like a filter.
 *
 * It drops the records in which the source has marked, and reported, a cell as an Error. It also numbers the rows of a
 * source that gives no positions. */
#include "ops/op.h"

typedef struct {
    tw_op op;
    _Atomic uint64_t row_count;
} intake;

typedef struct {
    const tw_chunk *chunk;
    tw_position last;
} numbering;

static tw_position number_insertion(void *context, uint32_t row) {
    numbering *job = context;
    job->last.number += tw_weight_at(job->chunk, row) > 0;
    return job->last;
}

static tw_status number_rows(intake *self, tw_chunk *chunk, tw_arena *scratch) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        count += tw_weight_at(chunk, row) > 0;
    }
    const char *source = self->op.node->inputs[0]->source.label;
    numbering job = {chunk, {TW_AT_ROW, 0, atomic_fetch_add(&self->row_count, count), source, NULL}};
    return tw_add_positions(chunk, number_insertion, &job, scratch);
}

/* Columns that are not observed count too, if the source has them. */
static tw_status find_errors(const tw_chunk *chunk, tw_arena *scratch, uint8_t **has_error) {
    uint32_t *marked = TW_ARRAY(scratch, uint32_t, chunk->column_count);
    TW_TRY_ALLOC(marked);
    uint32_t count = 0;
    for (uint32_t column = 0; column < chunk->column_count; column++) {
        marked[count] = column;
        count += chunk->columns[column].marks != NULL;
    }
    return tw_chunk_find_errors(chunk, (tw_column_list){marked, count}, scratch, has_error);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    const tw_node *node = op->node;
    tw_arena *scratch = &worker->scratch;
    tw_chunk out = *chunk;
    if (out.column_count < node->column_count) {
        TW_TRY(node->is_observed[node->positions.column] ? number_rows((intake *)op, &out, scratch)
                                                         : tw_add_positions(&out, NULL, NULL, scratch));
    }
    uint8_t *has_error = NULL;
    TW_TRY(node->intake.drops_errors ? find_errors(&out, scratch, &has_error) : TW_OK);
    if (!has_error) {
        return tw_emit(op, &out, worker);
    }
    tw_row *rows = TW_ARRAY(scratch, tw_row, out.row_count);
    TW_TRY_ALLOC(rows);
    return tw_emit_rows(op, &out, rows, tw_select_rows(has_error, out.row_count, false, rows), worker);
}

static tw_status init(tw_op *op) {
    intake *self = (intake *)op;
    return tw_op_keeps_bytes(op, (void *)&self->row_count, sizeof self->row_count);
}

const tw_op_class *tw_intake_class(void) {
    static const tw_op_class class = {.size = sizeof(intake), .init = init, .push = push};
    return &class;
}
