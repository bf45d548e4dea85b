/* Rows that meet by their keys alone. A row has a match exactly when the other side has its key. */
#include "ops/join.h"

typedef struct {
    const tw_join_side *side;
    const tw_chunk *chunk;
} arrival;

static tw_status emit_found(void *context, const tw_found_rows *found, tw_worker *worker) {
    const arrival *arrived = context;
    tw_pairs pairs = {found->rows,  (void **)found->entries, (void **)found->stored, NULL,
                      found->count, found->is_one_each};
    if (tw_row_store_has_had_retractions(tw_store_of(tw_facing(arrived->side)))) {
        pairs.weights = TW_ARRAY(&worker->scratch, int64_t, found->count);
        TW_TRY_ALLOC(pairs.weights);
        for (uint32_t at = 0; at < found->count; at++) {
            pairs.weights[at] = tw_is_retraction(found->stored[at]) ? -1 : 1;
        }
    }
    return tw_join_emit(arrived->side, arrived->chunk, &pairs, worker);
}

/* Pairs each row with those under `entries[row]`. */
static tw_status emit_matches(const tw_join_side *side, const tw_chunk *chunk, tw_entry *const *entries,
                              tw_worker *worker) {
    return tw_row_store_walk(tw_store_of(tw_facing(side)), entries, chunk->row_count, emit_found,
                             &(arrival){side, chunk}, worker);
}

/* Pads the other side's rows under the keys that lost their last row, and unpads those under keys that gained a first.
 */
static tw_status emit_turns(tw_join_side *arrived, const int8_t *turns, tw_entry **entries, uint32_t count,
                            tw_worker *worker) {
    int64_t *weights = TW_ARRAY(&worker->scratch, int64_t, count);
    TW_TRY_ALLOC(weights);
    for (uint32_t row = 0; row < count; row++) {
        weights[row] = -(int64_t)turns[row];
        entries[row] = turns[row] ? entries[row] : NULL;
    }
    return emit_matches(arrived, &(tw_chunk){.row_count = count, .weights = weights}, entries, worker);
}

static tw_status count_never_matched(void *context, const tw_found_rows *found, tw_worker *worker) {
    tw_count_work(worker, tw_unmatched_count_of(context), found->count);
    return TW_OK;
}

static tw_status pad_never_matched(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    tw_join_op *self = context;
    tw_entry **unmatched = TW_ARRAY(&worker->scratch, tw_entry *, count);
    TW_TRY_ALLOC(unmatched);
    for (uint32_t at = 0; at < count; at++) {
        unmatched[at] = tw_row_store_is_flagged(entries[at]) || tw_row_store_is_empty(entries[at]) ? NULL : entries[at];
    }
    TW_TRY(tw_row_store_walk(&self->build->store, unmatched, count, count_never_matched, self->build, worker));
    return self->build->is_preserved ? emit_matches(self->probe, &(tw_chunk){.row_count = count}, unmatched, worker)
                                     : TW_OK;
}

static tw_status apply(void *context, const tw_chunk *chunk, tw_worker *worker) {
    tw_join_side *self = context;
    tw_keys keys;
    uint8_t *has_error = NULL;
    tw_entry **entries = TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count);
    TW_TRY_ALLOC(entries);
    TW_TRY(tw_join_keys(self, chunk, worker, &keys, &has_error));
    TW_TRY(tw_row_store_find(tw_store_of(tw_facing(self)), &keys, entries, worker));
    bool flags_matches = self == self->owner->probe && tw_join_minds_never_matched(self->owner);
    for (uint32_t row = 0; (has_error || flags_matches) && row < chunk->row_count; row++) {
        entries[row] = has_error && has_error[row] ? NULL : entries[row];
        if (flags_matches && entries[row]) {
            tw_row_store_flag(entries[row]);
        }
    }
    tw_join_count_unmatched(self, entries, chunk->row_count, worker);
    TW_TRY(emit_matches(self, chunk, entries, worker));
    TW_TRY(self->is_preserved ? tw_join_emit_unmatched(self, chunk, (void **)entries, worker) : TW_OK);
    if (!self->is_kept) {
        return TW_OK;
    }
    tw_op_schedule(&self->owner->op);
    TW_TRY(self->owner->matches_once ? tw_join_note_arrival(self, chunk, entries, worker) : TW_OK);
    if (!tw_facing(self)->is_preserved || flags_matches) {
        return tw_row_store_apply(tw_store_of(self), chunk, &keys, NULL, worker);
    }
    int8_t *turns = TW_ARRAY(&worker->scratch, int8_t, chunk->row_count);
    TW_TRY_ALLOC(turns);
    TW_TRY(tw_row_store_apply(tw_store_of(self), chunk, &keys, turns, worker));
    return emit_turns(self, turns, entries, chunk->row_count, worker);
}

static tw_status keep(void *context, const tw_chunk *chunk, tw_worker *worker) {
    tw_join_side *self = context;
    tw_keys keys;
    uint8_t *has_error = NULL;
    TW_TRY(tw_join_keys(self, chunk, worker, &keys, &has_error));
    return tw_row_store_apply(tw_store_of(self), chunk, &keys, NULL, worker);
}

const tw_join_method *tw_equality_join(void) {
    static const tw_join_method method = {keep, apply, tw_join_apply_in_turn, pad_never_matched};
    return &method;
}
