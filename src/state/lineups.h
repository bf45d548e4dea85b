/* lineups.h: rows by key, and under each key in the order of some of their columns and then of their ids.
 *
 *     entry: header, key, indexes ──▶ B+ trees of rows          row: packed cells, lead, weight
 *
 * They are timed rows whose time is the lead: a word that orders most of them without a look at their cells. Changes
 * are only piled up as they come, by partition. At the end of the commit the owner gets each key's in order, and keeps
 * what it needs in the indexes. So input that comes in one commit costs a sort, and no tree. */
#ifndef TW_STATE_LINEUPS_H
#define TW_STATE_LINEUPS_H

#include "base/radix_sort.h"
#include "state/pile.h"
#include "state/staging.h"

/* Rows with their weights, in order. No two are equal, and no weight is 0. */
typedef struct {
    tw_ranked_item *at;
    size_t count;
} tw_sorted_rows;

typedef struct {
    tw_ordered_index rows, reserve;
    int64_t weight;         /* The owner's. */
    tw_sorted_rows changes; /* While its partition is sorted out. Not in order until they are taken. */
    const char *bound;      /* If set, a change in the pile after which no row can be among the first. */
    int64_t bound_lead;
} tw_lineup;

typedef struct {
    tw_key_table keys;
    tw_key_form form;
    uint64_t limit;
    struct {
        tw_pile changes; /* Each is a row and then its entry. They lie in the partition's staging arena. */
        size_t count, trim_at_count;
        char apart[64]; /* Workers fill different ones at once. */
    } piles[TW_PARTITIONS];
} tw_lineups;

/* `order` is of `cells`, and its last is the id. With a `limit` no retraction may come, and all but that many of a
 * key's changes in a commit may be dropped, the last ones first. It must not move. */
void tw_lineups_init(tw_lineups *self, tw_layout key, tw_layout cells, const tw_order_cell *order, uint32_t order_count,
                     uint64_t limit, tw_memory *memory);

TW_INLINE tw_lineup *tw_lineup_of(const tw_lineups *self, const tw_entry *entry) {
    return tw_entry_payload(&self->keys, entry);
}

/* Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_lineups_add(tw_lineups *self, const tw_chunk *chunk, tw_worker *worker);

/* Takes the entry's changes. They last as long as the step that got the entry. */
TW_MUST_CHECK tw_status tw_lineup_take_changes(const tw_lineups *self, tw_entry *entry, tw_arena *scratch,
                                               tw_sorted_rows *out);
/* Adds to one of the entry's indexes. `expected_count` is as in tw_index_change. */
TW_MUST_CHECK tw_status tw_lineup_add(tw_lineups *self, tw_entry *entry, tw_ordered_index *index, const char *row,
                                      int64_t weight, size_t expected_count);

/* Gets the changed entries of one partition, which have about `row_count` changes, and must take them all. */
typedef tw_status tw_lineups_step(void *context, tw_entry *const *entries, size_t count, size_t row_count,
                                  tw_worker *worker);

/* Ends a commit: calls `step` from several workers, forgets the keys that have no rows, and collects garbage. */
TW_MUST_CHECK tw_status tw_lineups_settle(tw_lineups *self, tw_lineups_step *step, void *context, tw_worker *lead);

/* What the container's files share. */

/* Sets each record's lead, from the chunk that it was packed from. */
void tw_set_leads(const tw_key_form *form, const tw_chunk *chunk, char *records);
/* Sorts rows that are ranked by their leads, and adds up the equal ones. It may drop those after the first `limit`. */
TW_MUST_CHECK tw_status tw_sort_rows(const tw_key_form *form, tw_sorted_rows *rows, uint64_t limit, tw_arena *scratch);

#endif
