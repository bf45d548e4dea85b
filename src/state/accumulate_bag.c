/* Bytes that are listed only once. They are piled up and sorted then, which costs far less than keeping an order. */
#include "state/accumulating.h"
#include "state/pile.h"

static size_t room_for(size_t size) { return sizeof(tw_bagged) + ((size + 3) & ~(size_t)3); }

static tw_status put(tw_pile *pile, tw_bytes bytes, int64_t weight, tw_arena *arena) {
    tw_bagged *item = tw_pile_push_any(pile, room_for(bytes.size), arena);
    TW_TRY_ALLOC(item);
    /* More copies than this would fit in no list. */
    *item = (tw_bagged){(uint32_t)bytes.size, (uint32_t)TW_MIN(weight, UINT32_MAX)};
    memcpy(item->data, bytes.data, bytes.size);
    return TW_OK;
}

TW_INLINE tw_status put_row(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row, int64_t weight,
                            tw_key_table *table) {
    TW_ASSERT(weight > 0);
    return put(tw_accumulator_in(self, entry), tw_view_bytes((const tw_view *)values + row), weight,
               tw_arena_of(table, entry));
}
TW_DEFINE_ADD(put_rows, put_row)

typedef struct {
    const tw_pile *pile;
    const tw_pile_block *block;
    size_t offset;
} cursor;

/* NULL at the end. */
static const tw_bagged *next_item(cursor *at) {
    if (at->block && at->offset == tw_pile_used_bytes(at->pile, at->block)) {
        *at = (cursor){at->pile, at->block->earlier, 0};
    }
    if (!at->block) {
        return NULL;
    }
    const tw_bagged *item = (const tw_bagged *)(at->block->items + at->offset);
    at->offset += room_for(item->size);
    return item;
}

static tw_bytes bytes_of(const void *item) {
    return (tw_bytes){((const tw_bagged *)item)->data, ((const tw_bagged *)item)->size};
}

static tw_status save(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    cursor at = {state, ((const tw_pile *)state)->last, 0};
    for (const tw_bagged *item; (item = next_item(&at)) != NULL;) {
        TW_TRY(tw_save_word(out, item->count));
        TW_TRY(tw_save_bytes(out, bytes_of(item)));
    }
    return tw_save_word(out, 0);
}

static tw_status load(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    for (uint64_t count; (count = tw_saved_word(saved)) != 0;) {
        TW_TRY(put(tw_accumulator_in(self, entry), tw_saved_bytes(saved), (int64_t)count, tw_arena_of(table, entry)));
    }
    return TW_OK;
}

const tw_accumulator_class *tw_bag_class(const tw_accumulator *self) {
    (void)self;
    static const tw_accumulator_class class = {sizeof(tw_pile), false, false, put_rows, save, load};
    return &class;
}

tw_status tw_sort_bag(const tw_accumulator *self, const tw_entry *entry, tw_arena *arena, tw_ranked_item **items,
                      size_t *count) {
    const tw_pile *pile = tw_accumulator_in(self, entry);
    *count = 0;
    for (cursor at = {pile, pile->last, 0}; next_item(&at);) {
        ++*count;
    }
    *items = TW_ARRAY(arena, tw_ranked_item, 2 * *count);
    TW_TRY_ALLOC(*items);
    cursor at = {pile, pile->last, 0};
    for (size_t index = 0; index < *count; index++) {
        (*items)[index].item = next_item(&at);
    }
    tw_radix_sort_by_bytes(*items, *items + *count, *count, bytes_of);
    tw_arena_shrink(arena, *items, *count * sizeof **items);
    return TW_OK;
}
