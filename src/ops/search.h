/* search.h: what the search's files share.
 *
 *     search.c          takes queries, and emits and remembers their answers
 *     search_answers.c  reads queries from chunks, and makes columns of their answers
 *     search_rows.c     keeps the data, and the index that is derived from it
 *     search_rounds.c   finds the best rows for some queries, on all ranks */
#ifndef TW_OPS_SEARCH_H
#define TW_OPS_SEARCH_H

#include "index/finder.h"
#include "ops/op.h"
#include "state/group_table.h"

typedef struct {
    tw_op *op;
    tw_group_table by_id; /* What an id shows is: the columns that answers list, the metadata, the item and a slot. */
    const tw_cell *item, *metadata, *slot;
    tw_layout listed; /* Has only the cells of the first of those. */
    atomic_bool has_changed;

    tw_mutex mutex;
    tw_buffer removed; /* Records whose rows this commit has taken away, under that lock. */
    tw_buffer changes; /* Of tw_bytes: the items that it has added or removed, if answers are revised. */

    bool is_derived; /* The rest is in step with the rows that were there before this commit. */
    tw_slots slots;
    tw_buffer free_slots;
    tw_labels labels;
    tw_finder *finder;
    bool is_guided;
} tw_searched_rows;

/* It must not move. */
TW_MUST_CHECK tw_status tw_searched_rows_init(tw_searched_rows *self, tw_op *op);
/* Also takes rows that are all zeros. */
void tw_searched_rows_free(tw_searched_rows *self);
/* Safe in several workers at once. All retractions come first. */
TW_MUST_CHECK tw_status tw_searched_rows_apply(tw_searched_rows *self, const tw_chunk *chunk, tw_worker *worker);
/* The first follows a commit's changes and comes before its searches, and the second follows those. */
TW_MUST_CHECK tw_status tw_searched_rows_index(tw_searched_rows *self, tw_worker *lead);
TW_MUST_CHECK tw_status tw_searched_rows_tidy(tw_searched_rows *self, tw_worker *lead);
const char *tw_searched_record(const tw_searched_rows *self, uint32_t slot);

/* Gives each query its best rows' records in order, or its failure, in the lead's scratch arena. All ranks call it
 * together, each with its own queries, which may be none. Sets `*has_more` if any of them has. */
TW_MUST_CHECK tw_status tw_search_round(tw_searched_rows *rows, tw_query *queries, uint32_t count, bool *has_more,
                                        tw_worker *lead);

/* `chunk` starts with the queries' columns. */
TW_MUST_CHECK tw_status tw_search_read_query(const tw_node *node, const tw_chunk *chunk, uint32_t row, tw_arena *arena,
                                             tw_query *out);
/* A round for all the rows of such a chunk. It reports those that fail. */
TW_MUST_CHECK tw_status tw_search_answer(tw_searched_rows *rows, const tw_chunk *asked, tw_worker *lead, tw_chunk *out);

#endif
