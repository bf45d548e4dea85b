/* replica.h: a copy of a database's table, which turns what a source learns into insertions and retractions.
 *
 * A source learns either single changes, or the whole table in a scan. Rows are kept as rows.h has them, so one that
 * has not changed is compared but not converted. */
#ifndef TW_CONNECT_SQL_REPLICA_H
#define TW_CONNECT_SQL_REPLICA_H

#include "column/chunk.h"
#include "connect/sql/rows.h"
#include "state/key_table.h"

/* What rows are found by. */
typedef enum {
    TW_SQL_BY_ROW,  /* All of their cells, so there can be copies. */
    TW_SQL_BY_KEY,  /* Some cells. A row replaces the one with its key. */
    TW_SQL_BY_HASH, /* A hash of all, and only that is kept once they are drained. So none can be retracted. */
} tw_sql_keying;

typedef struct {
    tw_sql_keying keying;
    tw_column_list key; /* The first cell is 1. */
    tw_cell key_cell;
    tw_key_table rows;
    tw_buffer changes; /* Since the last drain: each entry that has changed, and what it held. */
    uint64_t row_count;
    uint32_t scan_number;
    uint64_t seen_count;    /* By the scan at hand. */
    uint64_t removed_count; /* By scans, since the last drain. */
} tw_sql_replica;

/* `*replica` must not move, and borrows `key`. */
void tw_sql_replica_init(tw_sql_replica *replica, tw_sql_keying keying, tw_column_list key, tw_memory *memory);
/* Also takes one that is all zeros. */
void tw_sql_replica_free(tw_sql_replica *replica);

/* A scan that is given up can be begun again, as long as nothing is drained in between. */
void tw_sql_replica_begin_scan(tw_sql_replica *replica);
/* `rows` lie end to end, and have `cell_count` cells each. */
TW_MUST_CHECK tw_status tw_sql_replica_see(tw_sql_replica *replica, tw_bytes rows, uint32_t cell_count,
                                           tw_worker *lead);
/* Removes the rows that were not seen. */
TW_MUST_CHECK tw_status tw_sql_replica_end_scan(tw_sql_replica *replica, tw_worker *lead);

TW_MUST_CHECK tw_status tw_sql_replica_add(tw_sql_replica *replica, tw_bytes row, tw_arena *scratch);
/* Removes the row that `like` would be found as, and gives it in `*removed` until the next drain. If there is none,
 * `removed->data` is NULL. */
TW_MUST_CHECK tw_status tw_sql_replica_remove(tw_sql_replica *replica, tw_bytes like, tw_arena *scratch,
                                              tw_bytes *removed);

static inline bool tw_sql_replica_has_changes(const tw_sql_replica *replica) { return replica->changes.size > 0; }

typedef tw_status tw_sql_receive(void *context, const tw_sql_rows *rows, tw_worker *worker);
/* Hands on the net changes, from several workers. If `receive` is NULL, the rows are held back for good: they are not
 * retracted later either. */
TW_MUST_CHECK tw_status tw_sql_replica_drain(tw_sql_replica *replica, tw_sql_receive *receive, void *context,
                                             tw_worker *lead);

/* These append saved state: what has changed since the last drain; and, just after one, everything. */
TW_MUST_CHECK tw_status tw_sql_replica_save_changes(const tw_sql_replica *replica, tw_buffer *out);
TW_MUST_CHECK tw_status tw_sql_replica_save(const tw_sql_replica *replica, tw_buffer *out);
/* Makes saved changes again. They are then to be drained. */
TW_MUST_CHECK tw_status tw_sql_replica_redo(tw_sql_replica *replica, tw_saved changes);
/* Replaces everything. With `are_held_back`, the rows are as after a drain with no receiver. */
TW_MUST_CHECK tw_status tw_sql_replica_load(tw_sql_replica *replica, tw_saved all, bool are_held_back, tw_worker *lead);

#endif
