/* Sides of a join that match once. At the end of a commit, every row under a key that both sides have has matched. So
 * such a side drops the key, and emits nothing for that. */
#include "ops/join.h"

static tw_status report(const tw_join_side *side, const char *fault, tw_worker *worker) {
    return tw_op_report(&side->owner->op, NULL, 0, worker, TW_BAD_VALUE, "in a join whose rows match exactly once, %s",
                        fault);
}

tw_status tw_join_note_arrival(tw_join_side *side, const tw_chunk *chunk, tw_entry *const *entries, tw_worker *worker) {
    for (uint32_t row = 0; side->matches_once && row < chunk->row_count; row++) {
        if (entries[row] && tw_weight_at(chunk, row) < 0) {
            TW_TRY(report(side, "a row that has a match was retracted", worker));
        }
    }
    return tw_totals_add(&side->new_keys, chunk, TW_AS_ONE, worker);
}

/* Keys come a partition at a time, and it is the same partition in the stores, so no other worker is there. */
static tw_status drop_keys(void *context, const tw_chunk *chunk, tw_worker *worker) {
    tw_join_side *sides[2] = {context, tw_facing(context)};
    tw_entry **entries[2];
    tw_keys keys;
    TW_TRY(tw_keys_of(&sides[0]->store.keys.key, chunk, &worker->scratch, &keys));
    for (int which = 0; which < 2; which++) {
        entries[which] = TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count);
        TW_TRY_ALLOC(entries[which]);
        TW_TRY(tw_row_store_find(&sides[which]->store, &keys, entries[which], worker));
    }
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        for (int which = 0; which < 2 && entries[0][row] && entries[1][row]; which++) {
            if (!sides[which]->matches_once) {
                continue;
            }
            if (tw_next_row(tw_first_row(&sides[!which]->store, entries[!which][row]))) {
                TW_TRY(report(sides[which], "a row met several matches at once", worker));
            }
            tw_row_store_drop(&sides[which]->store, entries[which][row]);
        }
    }
    return TW_OK;
}

tw_status tw_join_drop_matched(tw_join_op *join, tw_worker *lead) {
    TW_TRY(tw_totals_drain(&join->build->new_keys, (tw_receiver){drop_keys, join->build}, lead));
    return tw_totals_drain(&join->probe->new_keys, (tw_receiver){drop_keys, join->probe}, lead);
}
