/* totals.h: a weighted set of rows, in which the weights of equal rows add up. Each commit drains or keeps it. */
#ifndef TW_STATE_TOTALS_H
#define TW_STATE_TOTALS_H

#include "column/chunk.h"
#include "state/key_table.h"

typedef struct {
    tw_key_table rows; /* The key is the whole row, and the payload its weight. */
    uint32_t column_count;
} tw_totals;

typedef enum { TW_AS_GIVEN, TW_NEGATED, TW_AS_ONE } tw_weighing;

/* `row` lays out some of a chunk's `column_count` columns. */
void tw_totals_init(tw_totals *totals, tw_layout row, uint32_t column_count, tw_memory *memory);
/* Also takes totals that are all zeros. */
void tw_totals_free(tw_totals *totals);
void tw_totals_clear(tw_totals *totals);

/* Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_totals_add(tw_totals *totals, const tw_chunk *chunk, tw_weighing weighing,
                                      tw_worker *worker);
/* For changes of one sign that were added: sets `weights` to how much of each is left in its row's total, and takes
 * that out. Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_totals_claim(tw_totals *totals, const tw_chunk *chunk, int64_t *weights, tw_worker *worker);
/* Whether every weight has come to zero. */
bool tw_totals_cancel(const tw_totals *totals);
/* Hands on the rows with negative totals, then those with positive ones, from several workers, and clears the set. */
TW_MUST_CHECK tw_status tw_totals_drain(tw_totals *totals, tw_receiver to, tw_worker *lead);

/* Instead, ends a commit by forgetting only the rows whose totals are zero. */
TW_MUST_CHECK tw_status tw_totals_keep(tw_totals *totals, tw_worker *lead);
/* Hands on the rows that are kept and have positive totals, from several workers. */
TW_MUST_CHECK tw_status tw_totals_each(tw_totals *totals, tw_receiver to, tw_worker *lead);

#endif
