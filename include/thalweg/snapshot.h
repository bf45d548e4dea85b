/* snapshot.h: tables that any thread can read while the run goes on. */
#ifndef THALWEG_SNAPSHOT_H
#define THALWEG_SNAPSHOT_H

#include "thalweg/arrow.h"
#include "thalweg/run.h"

typedef struct tw_readable tw_readable;
/* A table's rows at one commit. It never changes, may be used by several threads at once, and outlives the plan. */
typedef struct tw_snapshot tw_snapshot;

/* A sink that keeps the table's rows, Errors included. The plan owns the result. Fails as plan.h describes. */
TW_API tw_readable *tw_keep_readable(tw_table *table);

/* Copies each table as of one commit, the last that has been published. It waits for the first commit, as
 * tw_run_catch_up() waits, and for no later one. It also works once the run has finished or been stopped. On success
 * the caller releases each of `snapshots`. */
TW_API TW_MUST_CHECK tw_status tw_run_read(tw_run *run, tw_readable *const *tables, uint32_t count,
                                           const tw_waiting *waiting, tw_snapshot **snapshots, tw_error *err);
TW_API void tw_snapshot_release(tw_snapshot *snapshot);

TW_API uint64_t tw_snapshot_time(const tw_snapshot *snapshot);
TW_API uint64_t tw_snapshot_row_count(const tw_snapshot *snapshot);

typedef enum tw_row_order {
    TW_UNORDERED,
    TW_BY_VALUE, /* In the value order of the fields from left to right, and then of the ids. */
    TW_BY_ID,
} tw_row_order;

/* Calls `on_chunk` with all rows, and stops at a status other than TW_OK. The chunks have ids, and no weights. */
TW_API TW_MUST_CHECK tw_status tw_snapshot_visit(const tw_snapshot *snapshot, tw_row_order order,
                                                 tw_status (*on_chunk)(void *context, const tw_chunk *chunk),
                                                 void *context);

/* The fields as Arrow batches, unordered. The caller releases `*out`, which may outlive its hold on the snapshot.
 * TW_BAD_TYPE if a field has no Arrow type, and TW_BAD_VALUE if a cell is an Error or Pending. */
TW_API TW_MUST_CHECK tw_status tw_snapshot_export(tw_snapshot *snapshot, struct ArrowArrayStream *out, tw_error *err);

#endif
