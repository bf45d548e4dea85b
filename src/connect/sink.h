/* sink.h: what the runtime asks of a sink.
 *
 * A commit with changes for the sink is: write() for each chunk, then publish(). The changes are consolidated, and
 * unless the sink is sorted every retraction is written before any insertion.
 *
 * In a run that resumes, this is the commit protocol. A commit's time identifies it, and times only rise.
 *
 *     1. The journal holds some commits for good. Until then, only a sink that writes ahead has seen them.
 *     2. Each is written and published. A sink that writes ahead gets one publish() for them all.
 *     3. settle() makes that last, and gives the sink's position.
 *     4. The journal notes the positions, and the time up to which they hold.
 *
 * The next run gives both back in `history`, and repeats every later commit with the same changes and time. So a sink
 * is exactly once if open() either takes back all that came after its position, or finds in its destination, stored
 * together with the changes, the time that it really got to. One that does neither is at least once. */
#ifndef TW_CONNECT_SINK_H
#define TW_CONNECT_SINK_H

#include "base/buffer.h"
#include "column/chunk.h"

typedef struct tw_sink tw_sink;

typedef struct {
    tw_id pipeline;     /* The same in every run on one persistence folder, and in no other. */
    uint64_t serial;    /* The same for this sink in every run, and for no other sink of the pipeline. */
    bool is_new;        /* No earlier run had this sink, with these columns. */
    tw_bytes position;  /* As settle() last gave it. It lasts until open() returns. */
    uint64_t next_time; /* Earlier commits are kept from the sink. open() may raise it. */
} tw_sink_history;

/* Only write() and publish() are required. */
typedef struct {
    /* Fails if it could not be opened, or clashes with one of the `earlier` sinks. Comes before any sink is opened. */
    TW_MUST_CHECK tw_status (*check)(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead);
    TW_MUST_CHECK tw_status (*open)(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err);
    TW_MUST_CHECK tw_status (*write)(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker);
    /* The whole commit has been computed. */
    TW_MUST_CHECK tw_status (*publish)(tw_sink *sink, uint64_t time, tw_error *err);
    /* In a run that resumes: after open(), and after each group of commits that it got changes in. */
    TW_MUST_CHECK tw_status (*settle)(tw_sink *sink, tw_buffer *position, tw_error *err);
    /* For a sink that gathers commits: shows those that it has been given. It comes `interval_ms` after the last, when
     * the program waits for the run or stops it, and before end(); and only if the sink `is_unflushed`. */
    TW_MUST_CHECK tw_status (*flush)(tw_sink *sink, tw_error *err);
    /* Every source that feeds it has ended. */
    TW_MUST_CHECK tw_status (*end)(tw_sink *sink, tw_error *err);
    /* Follows every open(), even a failed one. Takes back what was written and not published. */
    void (*close)(tw_sink *sink);
} tw_sink_class;

struct tw_sink {
    const tw_sink_class *class;
    const char *path;         /* Of the local file that it writes, or NULL. Sources may object to it. */
    const char *table_name;   /* Set if that file is a database, of which it writes only this table. */
    const char *destination;  /* Says what it writes to and how, so that a later run knows it again. May be NULL. */
    tw_sink_history *history; /* Set before check(), in a run that resumes. Otherwise NULL. */
    /* It can take writes back, so it gets them while the commit runs, from several workers at once. Otherwise the
     * runtime holds the changes until the commit has been computed, and the lead writes them. */
    bool writes_ahead;
    bool calls_back;    /* It runs the user's code. */
    bool wants_errors;  /* Otherwise rows that hold an Error are reported and withheld. */
    bool waits_for_end; /* The runtime holds every commit's changes, and writes and publishes them just before end(). */
    /* The runtime keeps the table. When a flush is due, it writes all rows in order, and publishes them, even if there
     * are none. The sink gets no changes, and needs no position. */
    bool wants_snapshots;
    uint64_t interval_ms; /* The least time between flushes. */
    bool is_unflushed;    /* The runtime keeps this. open() sets it if an earlier run left something to flush. */
    bool gets_one_commit; /* Set before open(). */
};

#endif
