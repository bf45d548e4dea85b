/* view.h: making and comparing the 16-byte views of thalweg/chunk.h. */
#ifndef TW_VALUE_VIEW_H
#define TW_VALUE_VIEW_H

#include <string.h>

#include "base/arena.h"
#include "thalweg/chunk.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8, "views and ids assume this layout");

#define TW_MAX_VIEW_BYTES UINT32_MAX

TW_INLINE uint64_t tw_load_word(const void *address) {
    uint64_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

TW_INLINE void tw_store_word(void *address, uint64_t word) { memcpy(address, &word, sizeof word); }

TW_INLINE bool tw_view_is_long(const tw_view *view) { return view->near.size == TW_VIEW_IS_LONG; }

TW_INLINE tw_view tw_long_view(const char *data, size_t size) {
    return (tw_view){.words = {(uintptr_t)data, size | ((uint64_t)TW_VIEW_IS_LONG << 56)}};
}

/* Borrows long data. `size` is at most TW_MAX_VIEW_BYTES. */
TW_INLINE tw_view tw_view_of(const char *data, size_t size) {
    if (size > TW_VIEW_INLINE_BYTES) {
        return tw_long_view(data, size);
    }
    tw_view view = {.words = {0, (uint64_t)size << 56}};
    if (size) {
        memcpy(view.near.data, data, size);
    }
    return view;
}

/* The same, much faster, where 16 bytes from `data` can be read whatever `size` is. */
TW_INLINE tw_view tw_view_of_padded(const char *data, size_t size) {
    static const uint8_t keep[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    if (size > TW_VIEW_INLINE_BYTES) {
        return tw_long_view(data, size);
    }
    const uint8_t *mask = keep + 16 - size;
    return (tw_view){.words = {tw_load_word(data) & tw_load_word(mask),
                               (tw_load_word(data + 8) & tw_load_word(mask + 8)) | ((uint64_t)size << 56)}};
}

/* Moves a long view's bytes into `arena`. */
TW_INLINE TW_MUST_CHECK tw_status tw_view_keep(tw_view *view, tw_arena *arena) {
    if (tw_view_is_long(view)) {
        const char *kept = tw_arena_copy(arena, view->far.data, view->far.size);
        TW_TRY_ALLOC(kept);
        view->far.data = kept;
    }
    return TW_OK;
}

/* Makes `*view` a view of `size` bytes, and gives in `*data` the place to write them. */
TW_INLINE TW_MUST_CHECK tw_status tw_view_reserve(tw_view *view, size_t size, tw_arena *arena, char **data) {
    if (size <= TW_VIEW_INLINE_BYTES) {
        *view = (tw_view){.words = {0, (uint64_t)size << 56}};
        *data = view->near.data;
        return TW_OK;
    }
    TW_TRY(size <= TW_MAX_VIEW_BYTES ? TW_OK : TW_OVER_LIMIT);
    *data = tw_arena_alloc(arena, size);
    TW_TRY_ALLOC(*data);
    *view = tw_long_view(*data, size);
    return TW_OK;
}

TW_INLINE bool tw_view_equal(const tw_view *left, const tw_view *right) {
    if (left->words[1] != right->words[1]) {
        return false;
    }
    return left->words[0] == right->words[0] ||
           (tw_view_is_long(left) && memcmp(left->far.data, right->far.data, left->far.size) == 0);
}

TW_INLINE int tw_bytes_compare(tw_bytes left, tw_bytes right) {
    size_t shared = TW_MIN(left.size, right.size);
    /* Most differ at once, and are spared the call. */
    if (shared >= sizeof(uint64_t) && tw_load_word(left.data) != tw_load_word(right.data)) {
        return __builtin_bswap64(tw_load_word(left.data)) < __builtin_bswap64(tw_load_word(right.data)) ? -1 : 1;
    }
    int order = shared ? memcmp(left.data, right.data, shared) : 0;
    return order ? order : (left.size > right.size) - (left.size < right.size);
}

TW_INLINE int tw_view_compare(const tw_view *left, const tw_view *right) {
    if (tw_view_is_long(left) || tw_view_is_long(right)) {
        return tw_bytes_compare(tw_view_bytes(left), tw_view_bytes(right));
    }
    /* Read as big-endian numbers, short views sort by their bytes and then by their sizes. */
    int word = left->words[0] == right->words[0];
    uint64_t a = __builtin_bswap64(left->words[word]);
    uint64_t b = __builtin_bswap64(right->words[word]);
    return (a > b) - (a < b);
}

#endif
