/* best.h: the best few of the rows that are offered, in a heap whose top is the worst. */
#ifndef TW_INDEX_BEST_H
#define TW_INDEX_BEST_H

#include "base/arena.h"
#include "thalweg/value.h"

typedef struct {
    double score;
    tw_id id;
    union {
        uint32_t slot;
        const char *record; /* Once the search is over. */
    };
} tw_hit;

typedef struct {
    tw_hit *hits;
    uint32_t count, room;
    double bar; /* No lower score can get in. */
} tw_best;

TW_MUST_CHECK tw_status tw_best_open(tw_best *self, uint32_t room, tw_arena *arena);
/* It has some room. */
void tw_best_offer(tw_best *self, tw_hit hit);
/* Puts the best first. Nothing more may be offered. */
void tw_best_sort(tw_best *self);

#endif
