/* updates.h: tells a snapshot's deletions from its updates.
 *
 * An update is a retraction and an insertion under one id. If it reached the database as those two, the row would be
 * missing in between, and would lose the columns that others fill in. So a commit that retracts is held to its end. */
#ifndef TW_CONNECT_SQL_UPDATES_H
#define TW_CONNECT_SQL_UPDATES_H

#include "column/batch.h"
#include "connect/sql/output.h"
#include "state/key_table.h"

typedef struct {
    bool is_sorted;         /* Retractions need not come first, so every commit is held. */
    bool deletes_to_update; /* No retraction is left out. */

    tw_cell id_cell;
    tw_key_table inserted_ids;
    tw_batch_shape key_shape, row_shape;
    tw_batch retractions, insertions;
} tw_sql_updates;

/* Chunks have ids that stand for their keys. What `*updates` needs lies in `arena`, and it must not move.
 * Its first two members are set, and the rest are zeros. */
TW_MUST_CHECK tw_status tw_sql_updates_init(tw_sql_updates *updates, const tw_sql_table *table, tw_arena *arena);
/* Also takes one that is all zeros. */
void tw_sql_updates_free(tw_sql_updates *updates);

/* Each chunk has one sign. Rows that need not wait go to `out`. */
TW_MUST_CHECK tw_status tw_sql_updates_add(tw_sql_updates *updates, const tw_chunk *chunk, tw_receiver out,
                                           tw_worker *lead);
/* Hands on the retractions of keys that are gone, and then the insertions. That order is right even where the database
 * takes two keys for one, as under a collation that ignores case. */
TW_MUST_CHECK tw_status tw_sql_updates_drain(tw_sql_updates *updates, tw_receiver out, tw_worker *lead);

#endif
