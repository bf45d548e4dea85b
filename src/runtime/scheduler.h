/* scheduler.h: decides what goes into each commit, and at what time. */
#ifndef TW_RUNTIME_SCHEDULER_H
#define TW_RUNTIME_SCHEDULER_H

#include "runtime/persistor.h"

typedef struct {
    tw_dataflow flow;
    tw_idleness idleness;
    tw_persistor *persistor; /* May be NULL. */
    bool has_started;        /* It has made a commit of new input. */
    bool was_polled;
    bool has_pacers;      /* What they let go at the end is ordinary rows, which get an ordinary time. */
    bool has_step;        /* A step awaits its commit, which is made even if it has no rows. */
    bool must_flush;      /* The next commit is for the rows that were held back until their sources ended. */
    uint32_t ended_count; /* Of the sources, as the sinks last heard it. */
    uint64_t last_time;
    uint64_t paced_until_ms; /* By tw_steady_ms(). */
} tw_scheduler;

typedef struct {
    bool can_commit;
    bool has_ended;
    uint64_t poll_at_ms; /* If neither: when to poll again, should nothing else happen. */
} tw_outlook;

/* Follows the opening of its dataflow. */
TW_MUST_CHECK tw_status tw_scheduler_init(tw_scheduler *scheduler);
/* Ends the sinks whose sources have ended, and asks the other sources what they offer. */
TW_MUST_CHECK tw_status tw_scheduler_poll(tw_scheduler *scheduler, tw_worker *lead, tw_outlook *outlook);
/* Follows a poll that can commit. */
TW_MUST_CHECK tw_status tw_scheduler_commit(tw_scheduler *scheduler, tw_worker *lead);

#endif
