/* ordered_index.h: a weighted set of sort keys, in order. Each group of a table can afford one.
 *
 * It is a B+ tree in the arena of the group's partition. An item is a key and then its weight, or in an inner node the
 * child that holds the keys from there on. A small index is one leaf that grows. Nodes are dropped when empty and never
 * merged; compacting the partition packs them again. */
#ifndef TW_STATE_ORDERED_INDEX_H
#define TW_STATE_ORDERED_INDEX_H

#include "base/spares.h"
#include "state/sort_key.h"

/* All zeros is the empty index. */
typedef struct {
    struct tw_index_node *root;
    uint64_t size; /* In distinct keys. */
} tw_ordered_index;

/* What changing an index needs, and what it leaves behind. */
typedef struct {
    const tw_key_form *form;
    tw_arena *arena;
    tw_spares *spares;     /* Of that arena. If given, nothing may still point into a node that is outgrown. */
    bool is_signed;        /* Weights may go below 0. */
    size_t expected_count; /* Of additions, if known: the room that a new index starts with. */
    size_t garbage_bytes;
    bool took_absent_key; /* A weight would have gone below 0, and stopped there. */
    int grew_by;          /* In keys, by the last addition. */
} tw_index_change;

TW_MUST_CHECK tw_status tw_index_add(tw_ordered_index *index, const void *key, int64_t weight, tw_index_change *change);
/* The least or the greatest key, or NULL if there is none. */
const void *tw_index_extreme(const tw_ordered_index *index, const tw_key_form *form, bool is_greatest);

/* A leaf's items are each a key and its weight. */
TW_INLINE size_t tw_item_bytes(const tw_key_form *form) { return form->layout.width + sizeof(int64_t); }

TW_INLINE int64_t tw_item_weight(const tw_key_form *form, const char *key) {
    return *(const int64_t *)(key + form->layout.width);
}

/* A place between two keys: the one before it, or NULL, and some of those after it, which lie side by side. `count` is
 * 0 only at the end. */
typedef struct {
    const char *before, *first;
    uint32_t count;
} tw_index_run;

tw_index_run tw_index_after(const tw_ordered_index *index, const tw_key_form *form, const void *key);
/* Some of the keys just before `key`, ending with the last. `first` is NULL if there is none. */
tw_index_run tw_index_before(const tw_ordered_index *index, const tw_key_form *form, const void *key);

/* Moves a run that is not empty on by one key. */
TW_INLINE void tw_index_step(const tw_ordered_index *index, const tw_key_form *form, tw_index_run *run) {
    *run = run->count > 1 ? (tw_index_run){run->first, run->first + tw_item_bytes(form), run->count - 1}
                          : tw_index_after(index, form, run->first);
}

/* These two are for timed rows, or for words. The second returns how many bytes become garbage. */
tw_index_run tw_index_from_time(const tw_ordered_index *index, const tw_key_form *form, int64_t time);
size_t tw_index_drop_until(tw_ordered_index *index, const tw_key_form *form, int64_t last_time);

/* tw_index_from_time() for each of `indexes`, where NULL counts as empty. Their cache misses overlap. */
void tw_index_from_times(const tw_ordered_index *const *indexes, const tw_key_form *form, const int64_t *times,
                         uint32_t count, tw_index_run *runs);

/* The first key after `key`, or the last one before it, or NULL. */
const void *tw_index_nearest(const tw_ordered_index *index, const tw_key_form *form, const void *key, bool is_after);
int64_t tw_index_weight(const tw_ordered_index *index, const tw_key_form *form, const void *key);

typedef tw_status tw_index_visitor(void *context, const void *key, int64_t weight);

/* Visits the keys in order. `visit` must not change the index. */
TW_MUST_CHECK tw_status tw_index_each(const tw_ordered_index *index, const tw_key_form *form, tw_index_visitor *visit,
                                      void *context);
/* Returns how many bytes become garbage. */
size_t tw_index_clear(tw_ordered_index *index, const tw_key_form *form);

TW_MUST_CHECK tw_status tw_index_save(const tw_ordered_index *index, const tw_key_form *form, tw_buffer *out);
/* Adds a saved index. */
TW_MUST_CHECK tw_status tw_index_load(tw_ordered_index *index, tw_saved *saved, tw_index_change *change);

#endif
