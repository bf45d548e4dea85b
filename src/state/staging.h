/* staging.h: additions to the ordered indexes in a table's entries, put off until they can be made in order.
 *
 * Made as they arrive, each would miss the cache at every level of its tree. A partition instead lists them, sorts them
 * by index and key, and then visits each leaf once. */
#ifndef TW_STATE_STAGING_H
#define TW_STATE_STAGING_H

#include "state/key_table.h"
#include "state/ordered_index.h"

/* An entry's flag: a key was retracted that one of its indexes did not have. */
enum { TW_ENTRY_TOOK_ABSENT_KEY = 2 };

typedef struct {
    tw_entry *entry;
    tw_ordered_index *index; /* Within the entry. */
    const tw_key_form *form;
    bool is_signed;
} tw_index_place;

/* Makes the addition at once. This and tw_stage() need the entry's partition to themselves. */
TW_MUST_CHECK tw_status tw_add_to_index(tw_key_table *table, tw_index_place place, const void *key, int64_t weight);
/* The same, with the `expected_count` of a tw_index_change. */
TW_MUST_CHECK tw_status tw_add_to_sized_index(tw_key_table *table, tw_index_place place, const void *key,
                                              int64_t weight, size_t expected_count);
/* Turns staging on until the next flush, if a chunk of `count` rows says that the commit is not a small one. */
void tw_expect_additions(tw_key_table *table, uint32_t count, const tw_worker *worker);
/* The entry must be touched. */
TW_MUST_CHECK tw_status tw_stage(tw_key_table *table, tw_index_place place, const void *key, int64_t weight);
/* A small index costs one cache miss either way. Nothing may point into it. */
TW_MUST_CHECK tw_status tw_stage_unless_small(tw_key_table *table, tw_index_place place, const void *key,
                                              int64_t weight);
/* Makes every addition that waits. */
TW_MUST_CHECK tw_status tw_flush_staged(tw_key_table *table, tw_worker *lead);

#endif
