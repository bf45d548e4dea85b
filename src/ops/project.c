/* Computes columns. Linear: project(a + b) = project(a) + project(b), so weights pass through and no rows are stored.
 */
#include "ops/computing.h"

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, op->node->column_count);
    TW_TRY_ALLOC(columns);
    tw_scope scope = tw_computing_scope(op, chunk, worker);
    for (uint32_t index = 0; index < op->observed.count; index++) {
        uint32_t column = op->observed.at[index];
        scope.column = op->node->columns[column].name;
        TW_TRY(tw_evaluate(op->node->exprs[column], &scope, &columns[column]));
    }
    return tw_emit(op, &(tw_chunk){chunk->row_count, op->node->column_count, columns, chunk->weights}, worker);
}

const tw_op_class *tw_project_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_computing_op),
                                      .init = tw_computing_init,
                                      .push = push,
                                      .finish = tw_computing_finish,
                                      .destroy = tw_computing_destroy};
    return &class;
}
