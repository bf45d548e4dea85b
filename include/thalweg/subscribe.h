/* subscribe.h: hands a table's changes to the program. */
#ifndef THALWEG_SUBSCRIBE_H
#define THALWEG_SUBSCRIBE_H

#include "thalweg/chunk.h"
#include "thalweg/plan.h"

/* What earlier runs on the same persistence folder knew of a subscriber. */
typedef struct tw_history {
    tw_id pipeline;     /* The same in every run on the folder, and in no other. */
    uint64_t serial;    /* The same for this subscriber in every run, and for no other sink of the pipeline. */
    bool is_new;        /* No earlier run had it, with these columns. */
    tw_bytes position;  /* As `on_settle` last gave it, for this destination. Otherwise empty. */
    uint64_t next_time; /* Earlier commits are kept from it. `on_open` may raise this. */
} tw_history;

/* Callbacks run on the callback thread (run.h), once the whole commit has been computed. Any may be NULL. A status
 * other than TW_OK ends the run. */
typedef struct tw_subscriber {
    /* A commit's changes, none of which cancels another. Retractions come first, unless `sort_by` is given. */
    tw_status (*on_chunk)(void *context, const tw_chunk *chunk, uint64_t time);
    /* After the last chunk of a commit that had any. */
    tw_status (*on_commit)(void *context, uint64_t time);
    /* Once every source of the table has ended. Others may go on. */
    tw_status (*on_end)(void *context);
    /* With these it can be exactly once. A run that resumes repeats each commit from `next_time` on, with the same
     * changes and time. So a subscriber stores each time together with its changes, and raises `next_time` past the
     * last that it finds. `on_open` is called in tw_run_create(), and `history` is NULL unless the run can resume. It
     * lasts for the call. `err` may describe a failure. */
    tw_status (*on_open)(void *context, tw_history *history, tw_error *err);
    /* In a run that can resume: after `on_open`, and after each group of commits that had changes. It makes all of
     * them last, since they may never come again. `*position` is copied at once. */
    tw_status (*on_settle)(void *context, tw_bytes *position, tw_error *err);
    const char *destination; /* Says what it writes to, so that a later run knows it again. Holds no secret. */
    void *context;
    bool wants_ids;    /* Otherwise column 0 may have no values. */
    bool wants_errors; /* Otherwise a row that holds an Error is reported and withheld. */
    /* The changes of all commits come as one commit's, once every source of the table has ended. Some may cancel. */
    bool waits_for_end;
    /* Chunks get one more column, of bytes: each change as the line that a JSON Lines file would have, with no line
     * end. This rules out `wants_errors`. */
    bool wants_messages;
    const uint32_t *sort_by;
    uint32_t sort_by_count;
} tw_subscriber;

/* With no `on_chunk`, the table is computed and discarded. Fails as plan.h describes. */
TW_API bool tw_subscribe(tw_table *table, const tw_subscriber *subscriber);

#endif
