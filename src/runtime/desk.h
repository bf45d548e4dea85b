/* desk.h: where other threads leave requests for a run: to catch up, to make a step, or to stop.
 *
 *     requests.c   the callers' side, which is the public API
 *     desk.c       the engine's side, which whichever thread has the engine runs around each poll
 *
 * A request is met in passes. In each, some sources note what they hold, and the pass ends when they have given all of
 * that and it has been published. A wait's first pass is over every source, and a step's is its commit. Each further
 * pass is over the inputs that the run feeds itself. One may feed the next, so there is a pass for each. */
#ifndef TW_RUNTIME_DESK_H
#define TW_RUNTIME_DESK_H

#include "connect/stepped/stepped.h"
#include "runtime/scheduler.h"

typedef struct tw_desk tw_desk;

typedef enum { TW_REQUEST_QUEUED, TW_REQUEST_COMMITTING, TW_REQUEST_PASSING } tw_request_stage;

/* A wait is a request that is no step. The caller and the engine each let go of it when they are done. */
typedef struct tw_step {
    struct tw_step *next;
    tw_desk *desk;
    bool is_step;
    tw_step_rows *rows;
    uint64_t elapsed_ms;

    /* The engine's: */
    tw_request_stage stage;
    bool covers_all; /* The sources, in this pass. */
    uint64_t since;  /* The stamp at which this pass began. */
    uint32_t passes_left;

    /* Under the desk's lock: */
    bool is_done, is_abandoned;
    uint64_t time;
    tw_error outcome;
} tw_request;

typedef struct {
    enum { TW_SOURCE_IDLE, TW_SOURCE_ASKED, TW_SOURCE_NOTED } stage;
    uint64_t noted_at, reached_at; /* Stamps: of the note at hand, and of the last that it has given all of. */
    atomic_bool is_behind;         /* For the message of a wait that times out. */
} tw_source_progress;

struct tw_desk {
    tw_host *host;
    tw_scheduler *scheduler;
    struct tw_shelf *shelf; /* May be NULL. */

    /* The engine's: */
    tw_request *served; /* In the order that they came in. */
    tw_source_progress *sources;
    uint32_t internal_count;
    uint64_t stamp;

    atomic_bool has_arrivals, must_stop, is_committing;
    _Atomic uint64_t time; /* Of the last commit that was published. */

    tw_mutex mutex; /* Guards the rest. */
    tw_condition has_changed;
    tw_request *arrivals;
    bool has_published, was_stopped, has_ended;
    tw_error outcome;
};

tw_desk *tw_run_desk(tw_run *run);

void tw_desk_init(tw_desk *desk, tw_host *host, tw_scheduler *scheduler);
/* Follows the opening of the dataflow. */
TW_MUST_CHECK tw_status tw_desk_open(tw_desk *desk, const tw_plan *plan);
/* Takes the place of tw_scheduler_poll(). Only the driver stops a run, since that calls back. */
TW_MUST_CHECK tw_status tw_desk_poll(tw_desk *desk, bool is_driver, tw_worker *lead, tw_outlook *outlook);
/* The run has ended. Safe in any thread. */
void tw_desk_end(tw_desk *desk, const tw_error *outcome);
/* No thread has the engine, or is waiting. */
void tw_desk_destroy(tw_desk *desk);

static inline bool tw_is_internal(const tw_source_op *source) {
    return source->op.node->naming == TW_NAME_INTERNAL || source->op.node->source.facts.is_log;
}

#endif
