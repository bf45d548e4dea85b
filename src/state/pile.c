#include "state/pile.h"

#include <string.h>

enum { FIRST_BLOCK_BYTES = 64, MAX_BLOCK_BYTES = 8 << 10 };

tw_status tw_pile_grow(tw_pile *pile, size_t item_bytes, tw_arena *arena) {
    size_t wanted = pile->last ? TW_MIN(pile->last->size + (pile->last->size / 2), MAX_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    size_t count = (wanted + item_bytes - 1) / item_bytes;
    tw_pile_block *block = tw_arena_alloc(arena, sizeof *block + (count * item_bytes));
    TW_TRY_ALLOC(block);
    *block = (tw_pile_block){pile->last, count * item_bytes};
    *pile = (tw_pile){block->items, block->items + block->size, block};
    return TW_OK;
}

size_t tw_pile_bytes(const tw_pile *pile) {
    size_t size = 0;
    for (const tw_pile_block *block = pile->last; block; block = block->earlier) {
        size += tw_pile_used_bytes(pile, block);
    }
    return size;
}

void tw_pile_copy(const tw_pile *pile, char *to) {
    to += tw_pile_bytes(pile);
    for (const tw_pile_block *block = pile->last; block; block = block->earlier) {
        to -= tw_pile_used_bytes(pile, block);
        memcpy(to, block->items, tw_pile_used_bytes(pile, block));
    }
}
