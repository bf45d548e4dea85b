/* readable.h: the sink behind thalweg/snapshot.h.
 *
 * A commit's changes wait beside a table until they are published. Then those of all the run's tables go in under one
 * lock. So a reader never waits for a commit to be computed, and finds every table at the same commit. */
#ifndef TW_CONNECT_READABLE_READABLE_H
#define TW_CONNECT_READABLE_READABLE_H

#include "base/os_thread.h"
#include "connect/sink.h"
#include "state/backlog.h"
#include "state/group_table.h"
#include "thalweg/snapshot.h"

/* A plan's readable tables. It starts as zeros. */
typedef struct tw_shelf {
    tw_readable *first;
    tw_worker *lead;
    uint32_t open_count;
    tw_mutex mutex;        /* Guards the tables' rows, while any is open. */
    _Atomic uint64_t time; /* The tables are as of this commit. A later one that changes none sets it with no lock. */
    bool is_torn;          /* Memory ran out in the middle of an update, which ends the run. */
} tw_shelf;

struct tw_readable {
    tw_sink sink;
    tw_shelf *shelf;
    tw_readable *next;
    tw_arena *arena;
    tw_backlog changes;
    atomic_bool has_changes;
    tw_group_table rows; /* The key is the whole row. Checkpoints hold it, and the dataflow frees it. */
    tw_accumulator count;
};

/* `columns` start with the id, and live as long as `arena`. */
TW_MUST_CHECK tw_status tw_readable_create(tw_shelf *shelf, const tw_field *columns, uint32_t column_count,
                                           tw_arena *arena, tw_readable **out);
/* Between commits: takes in all changes, the last of which are of `time`. */
TW_MUST_CHECK tw_status tw_shelf_update(tw_shelf *shelf, uint64_t time);
/* Safe in any thread while the sinks are open. There is at least one table, and all are of one shelf. */
TW_MUST_CHECK tw_status tw_take_snapshots(tw_readable *const *tables, uint32_t count, tw_snapshot **out);

#endif
