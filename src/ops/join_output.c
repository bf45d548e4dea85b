/* Makes a join's output chunks, from rows that have arrived at one side and rows in the other side's store. Either half
 * can be padding. */
#include "ops/join.h"

static tw_status pad(const tw_join_side *side, uint32_t count, tw_arena *scratch, tw_column *columns) {
    for (uint32_t index = 0; index < side->outputs.count; index++) {
        uint32_t column = side->first_output + side->outputs.at[index];
        tw_kind kind = side->owner->op.node->columns[column].type.kind;
        TW_TRY(tw_column_repeat(kind, &(tw_value){.kind = TW_NONE}, count, scratch, &columns[column]));
    }
    return TW_OK;
}

static tw_status take_arrived(const tw_join_side *side, const tw_chunk *chunk, const tw_pairs *pairs, tw_arena *scratch,
                              tw_column *columns) {
    if (!chunk->columns) {
        return pad(side, pairs->count, scratch, columns);
    }
    for (uint32_t index = 0; index < side->outputs.count; index++) {
        tw_column *out = &columns[side->first_output + side->outputs.at[index]];
        *out = chunk->columns[side->outputs.at[index]];
        TW_TRY(pairs->is_one_each || !out->values ? TW_OK
                                                  : tw_column_gather(out, pairs->rows, pairs->count, scratch, out));
    }
    return TW_OK;
}

static tw_status take_stored(const tw_join_side *side, const tw_pairs *pairs, tw_arena *scratch, tw_column *columns) {
    const tw_node *node = side->owner->op.node;
    if (!pairs->entries) {
        return pad(side, pairs->count, scratch, columns);
    }
    uint32_t offset = tw_join_is_timed(node) ? 0 : TW_STORED_CELLS_OFFSET;
    if (node->join.has_rounds && side->store.round) {
        tw_cell round = {.kind = TW_INT, .offset = side->store.cells.width - (uint32_t)sizeof(int64_t)};
        TW_TRY(tw_unpack(&round, pairs->records, offset, pairs->count, scratch, &columns[node->column_count]));
    }
    columns += side->first_output;
    TW_TRY(tw_unpack_all(&side->stored.from_keys, pairs->entries, sizeof(tw_entry), pairs->count, scratch, columns));
    return tw_unpack_all(&side->stored.from_rows, pairs->records, offset, pairs->count, scratch, columns);
}

tw_status tw_join_emit(const tw_join_side *side, const tw_chunk *chunk, const tw_pairs *pairs, tw_worker *worker) {
    tw_op *op = &side->owner->op;
    tw_arena *scratch = &worker->scratch;
    uint32_t column_count = op->node->column_count + op->node->join.has_rounds;
    tw_column *columns = TW_ZEROS(scratch, tw_column, column_count);
    int64_t *weights = TW_ARRAY(scratch, int64_t, pairs->count);
    TW_TRY_ALLOC(columns && weights);
    tw_chunk out = {pairs->count, column_count, columns, NULL};
    for (uint32_t at = 0; (chunk->weights || pairs->weights) && at < pairs->count; at++) {
        weights[at] = tw_weight_at(chunk, pairs->rows[at]) * (pairs->weights ? pairs->weights[at] : 1);
        out.weights = weights[at] != 1 ? weights : out.weights;
    }
    tw_count_work(worker, TW_COUNT_PAIRS, chunk->columns && pairs->entries ? pairs->count : 0);
    TW_TRY(take_arrived(side, chunk, pairs, scratch, columns));
    TW_TRY(take_stored(tw_facing(side), pairs, scratch, columns));
    TW_TRY(tw_op_blank_positions(op, columns, pairs->count, scratch));
    return tw_emit(op, &out, worker);
}

tw_status tw_join_emit_unmatched(const tw_join_side *side, const tw_chunk *chunk, void *const *matches,
                                 tw_worker *worker) {
    tw_pairs pairs = {.rows = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count)};
    TW_TRY_ALLOC(pairs.rows);
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        pairs.rows[pairs.count] = (tw_row)row;
        pairs.count += matches[row] == NULL;
    }
    return pairs.count ? tw_join_emit(side, chunk, &pairs, worker) : TW_OK;
}
