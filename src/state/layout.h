/* layout.h: rows packed into fixed-width records, which is how containers keep them.
 *
 * A record is views, ids, words, bytes, marks, then zeros to a multiple of 8. A marked cell's value is zero, so two
 * records with no long view are equal exactly when their bytes are. */
#ifndef TW_STATE_LAYOUT_H
#define TW_STATE_LAYOUT_H

#include "base/buffer.h"
#include "base/hash.h"
#include "column/column.h"

typedef struct {
    uint32_t column; /* Of the chunks that are packed. */
    tw_kind kind;
    bool can_be_marked;
    uint32_t offset, mark_offset; /* Set by tw_layout_make(). */
} tw_cell;

typedef struct {
    const tw_cell *cells;
    uint32_t cell_count;
    uint32_t width;
    uint32_t view_count;
    bool is_canonical; /* Both zeros are packed alike, as keys need. Every NaN always is. */
} tw_layout;

TW_INLINE size_t tw_whole_words(size_t size) { return (size + 7) & ~(size_t)7; }

/* Places `cells`, which the layout then borrows. */
tw_layout tw_layout_make(tw_cell *cells, uint32_t count, bool is_canonical);

/* Packs every row. The records borrow long bytes from the chunk, and may be the chunk's own memory. */
TW_MUST_CHECK tw_status tw_pack(const tw_layout *layout, const tw_chunk *chunk, tw_arena *arena, const char **records);
/* Makes a column of one cell of the records at `bases[i] + offset`. It borrows their long bytes. */
TW_MUST_CHECK tw_status tw_unpack(const tw_cell *cell, void *const *bases, uint32_t offset, uint32_t count,
                                  tw_arena *arena, tw_column *out);

/* The same for every cell, each into the entry of `columns` that it was packed from. */
TW_MUST_CHECK tw_status tw_unpack_all(const tw_layout *layout, void *const *bases, uint32_t offset, uint32_t count,
                                      tw_arena *arena, tw_column *columns);

TW_INLINE uint64_t tw_record_hash(const tw_layout *layout, const char *record) {
    uint64_t hash = 0;
    for (uint32_t index = 0; index < layout->view_count; index++) {
        const tw_view *view = (const tw_view *)record + index;
        bool is_long = tw_view_is_long(view);
        hash = tw_hash_add(hash, is_long ? tw_hash_bytes(view->far.data, view->far.size) : view->words[0]);
        hash = tw_hash_add(hash, view->words[1]);
    }
    for (size_t offset = layout->view_count * sizeof(tw_view); offset < layout->width; offset += 8) {
        hash = tw_hash_add(hash, tw_load_word(record + offset));
    }
    return tw_hash_finish(hash);
}

TW_INLINE bool tw_record_equal(const tw_layout *layout, const char *left, const char *right) {
    for (uint32_t view = 0; view < layout->view_count; view++) {
        if (!tw_view_equal((const tw_view *)left + view, (const tw_view *)right + view)) {
            return false;
        }
    }
    for (size_t offset = layout->view_count * sizeof(tw_view); offset < layout->width; offset += 8) {
        if (tw_load_word(left + offset) != tw_load_word(right + offset)) {
            return false;
        }
    }
    return true;
}

TW_INLINE void tw_record_copy(const tw_layout *layout, char *to, const char *from) {
    uint32_t offset = 0;
    for (; offset + 16 <= layout->width; offset += 16) {
        memcpy(to + offset, from + offset, 16);
        /* NOLINTNEXTLINE(portability-no-assembler): it holds no instruction. */
        __asm__(""); /* Keeps the compiler from turning this short loop into a call. */
    }
    if (offset < layout->width) {
        memcpy(to + offset, from + offset, 8);
    }
}

/* Copies a record to `to`, and its long bytes into `arena`. */
TW_INLINE TW_MUST_CHECK tw_status tw_record_keep(const tw_layout *layout, char *to, const char *from, tw_arena *arena) {
    tw_record_copy(layout, to, from);
    for (uint32_t view = 0; view < layout->view_count; view++) {
        TW_TRY(tw_view_keep((tw_view *)to + view, arena));
    }
    return TW_OK;
}

bool tw_record_has_error(const tw_layout *layout, const char *record);
size_t tw_record_long_bytes(const tw_layout *layout, const char *record);

/* Saved state holds no addresses, and is a multiple of 8 bytes, so that it can be read in place. Reading borrows from
 * it, and trusts it. */
typedef struct {
    char *next;
    size_t size;
} tw_saved;

TW_INLINE void *tw_saved_take(tw_saved *saved, size_t size) {
    TW_ASSERT(size <= saved->size);
    saved->size -= size;
    saved->next += size;
    return saved->next - size;
}

TW_INLINE uint64_t tw_saved_word(tw_saved *saved) { return tw_load_word(tw_saved_take(saved, sizeof(uint64_t))); }

TW_INLINE TW_MUST_CHECK tw_status tw_save_word(tw_buffer *out, uint64_t word) {
    return tw_buffer_append(out, &word, sizeof word);
}

/* Bytes whose size is known to the reader, and bytes after their size. */
TW_MUST_CHECK tw_status tw_save_padded(tw_buffer *out, const char *data, size_t size);
const char *tw_saved_padded(tw_saved *saved, size_t size);
TW_MUST_CHECK tw_status tw_save_bytes(tw_buffer *out, tw_bytes bytes);
tw_bytes tw_saved_bytes(tw_saved *saved);

/* For the record that `out` ends with. */
TW_MUST_CHECK tw_status tw_record_save_long_bytes(const tw_layout *layout, const char *record, tw_buffer *out);

TW_INLINE TW_MUST_CHECK tw_status tw_record_save(const tw_layout *layout, const char *record, tw_buffer *out) {
    TW_TRY(tw_buffer_reserve(out, layout->width));
    tw_record_copy(layout, out->data + out->size, record);
    out->size += layout->width;
    return layout->view_count ? tw_record_save_long_bytes(layout, record, out) : TW_OK;
}

const char *tw_record_load(const tw_layout *layout, tw_saved *saved);

#endif
