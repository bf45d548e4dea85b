/* watermark.h: how far an operator's event time has come, and the reports of rows that came too late for it. */
#ifndef TW_OPS_WATERMARK_H
#define TW_OPS_WATERMARK_H

#include "base/os_thread.h"
#include "ops/op.h"
#include "state/schedule.h"
#include "value/instant.h"

/* The operator has something to do once the watermark is both spans past the earliest time in the schedule. */
typedef struct {
    const tw_schedule *schedule;
    tw_value spans[2];
    bool releases_results;
} tw_alarm;

typedef struct tw_watermark {
    tw_op *op;
    tw_alarm alarm;
    uint64_t moved_at_ms;
    uint32_t time; /* The column, of the operator's first input. */
    uint64_t idle_ms;
    tw_idle_clock clock;
    struct {
        tw_instant mark; /* At the end of the last commit that reached the operator. */
        tw_instant at_last_input;
        uint64_t last_input_ms;
    } kept;

    tw_mutex mutex;             /* Guards the rest. */
    tw_instant greatest;        /* Of this commit's input. */
    tw_batch_shape shape;       /* The columns that a report shows. */
    tw_batch mover, next_mover; /* The rows that moved it last, before this commit and in it. */
} tw_watermark;

/* It must not move. Reports leave out the input's columns before `first_shown`. */
TW_MUST_CHECK tw_status tw_watermark_init(tw_watermark *self, tw_op *op, uint32_t time, uint32_t first_shown,
                                          uint64_t idle_ms, tw_alarm alarm);
/* Also takes one that is all zeros. */
void tw_watermark_free(tw_watermark *self);

/* Without this commit's input, and with it. The second is for finish(). */
tw_instant tw_watermark_before(const tw_watermark *self);
tw_instant tw_watermark_after(const tw_watermark *self);

/* Whether this commit has brought any. For finish(). */
TW_INLINE bool tw_watermark_has_input(const tw_watermark *self) { return self->greatest != TW_BEFORE_ALL; }

/* These two are safe in several workers at once. The first schedules the operator, and gives the rows' instants. */
TW_MUST_CHECK tw_status tw_watermark_take(tw_watermark *self, const tw_chunk *chunk, tw_worker *worker,
                                          const int64_t **times);
/* The chunk's columns that have no values are left out. */
TW_MUST_CHECK tw_status tw_watermark_reject(const tw_watermark *self, const tw_chunk *chunk, const tw_row *rows,
                                            uint32_t count, tw_worker *worker);

/* For an operator's meet(): takes the greatest time that any rank has had. Sets each flag if any rank has set it. */
TW_MUST_CHECK tw_status tw_watermark_meet(tw_watermark *self, bool *is_due, bool *other_flag, tw_worker *lead);

/* Ends a commit. The alarm's schedule is settled. */
void tw_watermark_finish(tw_watermark *self);
/* When its alarm goes off, or TW_AFTER_ALL. For between commits. */
tw_instant tw_watermark_next_due(const tw_watermark *self);
/* As a value of its column. None for what lies before or after all. */
tw_value tw_watermark_value(const tw_watermark *self, tw_instant mark);

#endif
