/* Finds the rows whose ids a query lists. It needs no index of its own. */
#include "index/finder.h"
#include "value/tuple.h"

static tw_status ignore_row(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    (void)finder, (void)slot, (void)item, (void)lead;
    return TW_OK;
}

static tw_status search(tw_finder *finder, tw_query *queries, uint32_t count, tw_worker *lead) {
    (void)lead;
    const tw_slots *slots = finder->slots;
    for (tw_query *query = queries; query < queries + count; query++) {
        tw_tuple_cursor ids = tw_tuple_open(query->best.room ? query->item : (tw_bytes){0});
        int64_t score = 0;
        for (tw_value id; tw_tuple_next(&ids, &id); score--) {
            uint32_t slot = id.kind == TW_POINTER ? slots->slot_of(slots->context, id.as_id) : TW_NO_SLOT;
            if (slot != TW_NO_SLOT && tw_query_admits(query, tw_label_at(slots, slot))) {
                tw_offer_slot(&query->best, slots, slot, (double)score);
            }
        }
    }
    return TW_OK;
}

static size_t bytes(const tw_finder *finder) {
    (void)finder;
    return 0;
}

static void clear(tw_finder *finder) { (void)finder; }

tw_finder *tw_listed_finder(const tw_slots *slots, tw_arena *arena) {
    static const tw_finder_class class = {ignore_row, ignore_row, NULL, search, NULL, bytes, clear};
    return TW_COPY(arena, tw_finder, &((tw_finder){&class, slots}), 1);
}
