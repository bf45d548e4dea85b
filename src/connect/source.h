/* source.h: what the runtime asks of a source.
 *
 * A source offers atomic units, such as a file's change or a program's commit. The runtime polls every source, and
 * makes a commit of what they offer. It calls a source from one thread at a time, though not always the same one. */
#ifndef TW_CONNECT_SOURCE_H
#define TW_CONNECT_SOURCE_H

#include <stdatomic.h>

#include "base/os_thread.h"
#include "column/positions.h"
#include "connect/keeper.h"
#include "connect/sink.h"
#include "plan/source_facts.h"
#include "state/layout.h"

typedef struct tw_source tw_source;

/* The run, as its sources see it. These calls are safe in any thread until the source's close() returns. */
typedef struct tw_host tw_host;
struct tw_host {
    tw_memory *memory;
    tw_workers *workers;
    bool omits_stored_rows; /* What persisted sources gave in earlier runs is not in their tables. */
    bool resumes_sources;   /* A later run of this kind goes on from the positions that this one stores. */
    /* Asks for a poll soon. */
    void (*wake)(tw_host *host);
    /* Whether the calling thread is inside a commit, where it must not wait for the engine. */
    bool (*is_committing)(tw_host *host);
    /* Tries to make the calling thread the one that commits, which may wait. If so, it must call commit_and_leave(). */
    bool (*enter)(tw_host *host, bool is_adopted_thread);
    void (*commit_and_leave)(tw_host *host);
    /* Ends the run with `error`, unless it has failed already. */
    void (*fail)(tw_host *host, const tw_error *error);
};

/* The part of a source that one rank reads. All zeros for the whole. */
typedef struct {
    uint32_t index, count;
} tw_share;

/* Whether the share has the piece with this number. */
static inline bool tw_share_has(tw_share share, uint64_t piece) {
    return !share.count || piece % share.count == share.index;
}

typedef struct {
    bool is_alone;    /* Set for the source: every source that is not a log has ended. */
    bool has_unit;    /* read() has something to give. */
    bool may_retract; /* It may include retractions. */
    bool is_explicit; /* The program cut it, so it must not be delayed. */
    bool is_scripted; /* It belongs to the commit at `time`. */
    bool has_ended;   /* Nothing follows it. */
    bool looks_last;  /* Nothing is expected to, though only the next poll can tell. */
    bool lags;        /* Some of what note() found has yet to be read, whether or not it is on offer. */
    uint64_t time;
    uint64_t behind_since_ms; /* By tw_steady_ms(), if it knows of rows that it cannot offer yet. Otherwise 0. */
    uint64_t poll_at_ms;      /* By tw_steady_ms(): when to poll again if nothing happens. Starts as TW_NEVER. */
} tw_offer;

/* What it takes to be persisted. Positions and notes are in the form of saved state, and are part of the stored format.
 */
typedef struct {
    /* Gives the source to use instead, which is described in turn, or NULL if memory ran out. May be NULL. */
    tw_source *(*prepare)(tw_source *source, tw_arena *arena);
    /* Appends all that decides what its stored input means, besides its columns. If it is scripted, that is its rows.
     */
    TW_MUST_CHECK tw_status (*sign)(tw_source *source, tw_buffer *out);
    /* Its position after the last read(). Loading comes between open() and the first poll, and may come again. */
    TW_MUST_CHECK tw_status (*save)(tw_source *source, tw_buffer *out, tw_error *err);
    TW_MUST_CHECK tw_status (*load)(tw_source *source, tw_saved position, tw_error *err);
    /* Does again what a read() did, from the note that it left; with no receiver, it only moves on. If this is NULL,
     * the journal holds each unit's rows, and the position after it. */
    TW_MUST_CHECK tw_status (*replay)(tw_source *source, tw_saved note, tw_receiver out, tw_worker *lead);
    /* For a live source that ranks share: moves on to where another rank has got with its own share. */
    void (*merge)(tw_source *source, tw_share share, tw_saved position);
} tw_source_keeping;

typedef struct {
    /* Called once, before the plan is optimised. */
    TW_MUST_CHECK tw_status (*describe)(tw_source *source, tw_source_facts *facts, tw_error *err);
    /* `is_observed` has an entry per column, the id first. Only those need values. It lives as long as the run. */
    TW_MUST_CHECK tw_status (*open)(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err);
    /* Never waits. The first poll offers the initial snapshot. A unit that is not read is offered again. Sources are
     * polled before every commit, whatever its cause, so with no news (no `was_signalled`, no time due) it makes no
     * system call. */
    TW_MUST_CHECK tw_status (*poll)(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err);
    /* Emits what was just offered, in any order and from any workers. A retraction is of a row that existed before the
     * commit, and an insertion of one that will exist after it, unless the facts say otherwise. */
    TW_MUST_CHECK tw_status (*read)(tw_source *source, tw_receiver out, tw_worker *lead);
    /* All that read() has given is safe: the sinks have it, and so has the journal, for good, if the source is
     * persisted. A server may now be told to forget it. Never waits. May be NULL. */
    TW_MUST_CHECK tw_status (*settle)(tw_source *source, tw_error *err);
    /* Someone waits for all that it holds now, so it takes note of that, and keeps no timer until it has given it. It
     * comes after the first poll, and not again while the source `lags`. If this is NULL, it lags while it has a unit.
     */
    TW_MUST_CHECK tw_status (*note)(tw_source *source, tw_error *err);
    /* Follows every open(), even a failed one. Frees all that came from the host. */
    void (*close)(tw_source *source);
    /* Called when the plan is destroyed. May be NULL. */
    void (*destroy)(tw_source *source);
    /* Fails if `sink`, which has a `path`, would destroy its input or feed it. Comes after open(), and before any
     * sink is opened. May be NULL. */
    TW_MUST_CHECK tw_status (*check_output)(tw_source *source, const tw_sink *sink, tw_error *err);
    /* For one that `can_be_shared`: gives a hash of what it is about to read. If all ranks have the same, each may be
     * given a `share`. Comes after open(), and before the first poll. */
    TW_MUST_CHECK tw_status (*outline)(tw_source *source, uint64_t *hash);
    const tw_source_keeping *keeping; /* NULL if it cannot be persisted. */
} tw_source_class;

/* See tw_ask_when_awaited(). */
struct tw_question {
    tw_status (*ask)(void *context);
    void *context;
    atomic_bool is_open;
};

struct tw_source {
    const tw_source_class *class;
    const char *origin;       /* Set by the plan. */
    const char *guessed_name; /* May be NULL. */
    const char *label;        /* Set by the plan: what rejections call it. May be NULL. */
    bool wants_positions;     /* Set before open(). Its chunks may then have the column of positions.h. */
    atomic_bool has_moved;    /* Its position has changed without a read(), and is to be journalled. */
    bool keeps_order;         /* Set before open(), if it must emit its rows in their own order, from one worker. */
    bool feeds_watermark;     /* Set before the first poll, if the cut into commits decides which rows are late. */
    tw_share share;
    tw_keeper *keeper;         /* Set if it is persisted. Then it must be ready for any column to be observed. */
    tw_buffer *note;           /* Set while a read() is journalled. */
    int descriptor;            /* After open(): one whose being readable signals the source, or -1. */
    tw_question *question;     /* May be NULL. Its answer comes before note(). */
    struct tw_key_table *kept; /* Rows that it keeps as an operator keeps state. May be NULL. */
};

#endif
