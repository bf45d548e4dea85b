/* finder.h: the indexes behind a search. Each is derived from rows that an operator keeps, and is never stored.
 *
 * A row has a slot, a small number by which arrays can be indexed, and a label, which rows with equal metadata share.
 * A commit is: remove() for some rows, settle(), add() for others, settle(), and then any number of search(). */
#ifndef TW_INDEX_FINDER_H
#define TW_INDEX_FINDER_H

#include "index/best.h"
#include "index/labels.h"
#include "team/team.h"

typedef struct {
    tw_buffer ids;    /* Of tw_id, by slot. */
    tw_buffer labels; /* Of uint32_t, by slot. TW_NO_LABEL where it is free. */
    uint32_t count, live_count;
    /* Safe in several workers at once. */
    tw_bytes (*item_of)(const void *context, uint32_t slot);
    uint32_t (*slot_of)(const void *context, tw_id id); /* TW_NO_SLOT if no row has it. */
    const void *context;
} tw_slots;

typedef struct {
    tw_bytes item;   /* A text, a tuple of ids, or a vector from tw_pack_vector() that is wide. */
    tw_bytes filter; /* With no data, if there is none. */
    uint32_t limit;
    const char *failure;     /* Once this is set, the rest means nothing. */
    const uint8_t *verdicts; /* By label. NULL if there is no filter. */
    tw_best best;
} tw_query;

typedef struct tw_finder tw_finder;

typedef struct {
    tw_status (*add)(tw_finder *self, uint32_t slot, tw_bytes item, tw_worker *lead);
    /* The slot is free already, and is not used again before settle(). */
    tw_status (*remove)(tw_finder *self, uint32_t slot, tw_bytes item, tw_worker *lead);
    /* May be NULL. */
    tw_status (*settle)(tw_finder *self, tw_worker *lead);
    /* Offers rows to the `best` of each query that has room. All ranks call it together, with the same queries. */
    tw_status (*search)(tw_finder *self, tw_query *queries, uint32_t count, tw_worker *lead);
    /* NULL if a row's score depends on the other rows. */
    double (*score)(const tw_finder *self, tw_bytes query, tw_bytes item);
    size_t (*bytes)(const tw_finder *self);
    /* Frees all that it holds. Unless it is guided, it can be used again. */
    void (*clear)(tw_finder *self);
} tw_finder_class;

struct tw_finder {
    const tw_finder_class *class;
    const tw_slots *slots;
};

/* These lie in `arena`, and are NULL if memory ran out. `post` may be NULL. */
tw_finder *tw_vector_finder(const tw_slots *slots, tw_measure measure, uint32_t dimensions, tw_arena *arena);
tw_finder *tw_guided_finder(tw_finder *exact, const tw_guide *guide, uint32_t dimensions, tw_arena *arena);
tw_finder *tw_listed_finder(const tw_slots *slots, tw_arena *arena);
tw_finder *tw_text_finder(const tw_slots *slots, tw_post *post, tw_arena *arena);

TW_INLINE uint32_t tw_label_at(const tw_slots *slots, uint32_t slot) {
    return ((const uint32_t *)slots->labels.data)[slot];
}

TW_INLINE bool tw_query_admits(const tw_query *query, uint32_t label) {
    return query->verdicts ? query->verdicts[label] == TW_PASSES : label != TW_NO_LABEL;
}

TW_INLINE void tw_offer_slot(tw_best *best, const tw_slots *slots, uint32_t slot, double score) {
    if (score >= best->bar) {
        tw_best_offer(best, (tw_hit){score, ((const tw_id *)slots->ids.data)[slot], .slot = slot});
    }
}

#endif
