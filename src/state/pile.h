/* pile.h: items in the order of their coming. Each group of a table can afford one.
 *
 * They lie in a chain of blocks that grow, and never move. */
#ifndef TW_STATE_PILE_H
#define TW_STATE_PILE_H

#include "base/arena.h"

typedef struct tw_pile_block {
    struct tw_pile_block *earlier;
    size_t size; /* Of `items`, which are all used unless this is the last block. */
    char items[];
} tw_pile_block;

/* All zeros is the empty pile. */
typedef struct {
    char *next, *end;
    tw_pile_block *last;
} tw_pile;

/* Starts a block. The last one must be full. */
TW_MUST_CHECK tw_status tw_pile_grow(tw_pile *pile, size_t item_bytes, tw_arena *arena);

/* Gives the place for one more item, or NULL if memory ran out. All have one size. */
TW_INLINE TW_MUST_CHECK void *tw_pile_push(tw_pile *pile, size_t item_bytes, tw_arena *arena) {
    if (TW_UNLIKELY(pile->next == pile->end) && tw_pile_grow(pile, item_bytes, arena) != TW_OK) {
        return NULL;
    }
    pile->next += item_bytes;
    __builtin_prefetch(pile->next + 64, 1);
    return pile->next - item_bytes;
}

/* The same, for items that differ in size. */
TW_INLINE TW_MUST_CHECK void *tw_pile_push_any(tw_pile *pile, size_t item_bytes, tw_arena *arena) {
    if (TW_UNLIKELY(pile->last && (size_t)(pile->end - pile->next) < item_bytes)) {
        pile->last->size = (size_t)(pile->next - pile->last->items);
        pile->end = pile->next;
    }
    return tw_pile_push(pile, item_bytes, arena);
}

TW_INLINE size_t tw_pile_used_bytes(const tw_pile *pile, const tw_pile_block *block) {
    return block == pile->last ? (size_t)(pile->next - block->items) : block->size;
}

size_t tw_pile_bytes(const tw_pile *pile);
/* Copies the items end to end. */
void tw_pile_copy(const tw_pile *pile, char *to);

#endif
