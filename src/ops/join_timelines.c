/* Finding and storing rows, for the joins that keep them in order of time. */
#include "ops/join.h"

tw_status tw_join_find_timelines(tw_join_side *side, const tw_chunk *chunk, tw_worker *worker, tw_timed_arrival *out) {
    uint8_t *has_error = NULL;
    *out = (tw_timed_arrival){
        .side = side, .chunk = chunk, .lines = TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    TW_TRY_ALLOC(out->lines);
    TW_TRY(tw_join_keys(side, chunk, worker, &out->keys, &has_error));
    tw_key_table_find(&tw_facing(side)->table, &out->keys, out->lines);
    for (uint32_t row = 0; has_error && row < chunk->row_count; row++) {
        out->lines[row] = has_error[row] ? NULL : out->lines[row];
    }
    tw_join_count_unmatched(side, out->lines, chunk->row_count, worker);
    return tw_instants_of(&chunk->columns[side->timelines.shape.time], chunk->row_count, &worker->scratch, &out->times);
}

tw_status tw_join_add_to_timelines(const tw_timed_arrival *arrived, tw_timed_rows how, tw_worker *worker) {
    tw_join_side *side = arrived->side;
    if (!side->is_kept) {
        return TW_OK;
    }
    tw_op_schedule(&side->owner->op);
    how.weights = arrived->chunk->weights;
    TW_TRY(tw_timelines_pack(&side->timelines, arrived->chunk, &worker->scratch, &how.rows));
    return tw_timelines_add(&side->timelines, &arrived->keys, how, worker);
}

tw_status tw_join_keep_timed(void *side, const tw_chunk *chunk, tw_worker *worker) {
    tw_timed_arrival arrived = {.side = side, .chunk = chunk};
    uint8_t *has_error = NULL;
    TW_TRY(tw_join_keys(side, chunk, worker, &arrived.keys, &has_error));
    return tw_join_add_to_timelines(&arrived, (tw_timed_rows){0}, worker);
}
