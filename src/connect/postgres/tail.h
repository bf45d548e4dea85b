/* tail.h: reads a slot's stream into the queue, and tells the server what it may forget. */
#ifndef TW_CONNECT_POSTGRES_TAIL_H
#define TW_CONNECT_POSTGRES_TAIL_H

#include "connect/postgres/queue.h"
#include "connect/retry.h"

typedef struct {
    const tw_pg_input *input;
    const tw_pg_survey *survey;
    tw_pg_connection *connection; /* Its stream has begun at `*position`. */
    uint64_t timeout_ms;          /* After this much silence, either end takes the other for lost. */
    tw_pg_queue *queue;
    tw_buffer *events;        /* Empty, for gathering a transaction. */
    tw_pg_position *position; /* Of the last unit that was queued. */
    tw_retry *retry;
} tw_pg_tail;

/* Ends only by failing: with TW_BAD_STATE if the table must be scanned again. */
TW_MUST_CHECK tw_status tw_pg_follow_tail(const tw_pg_tail *tail, tw_arena *arena, tw_error *err);

#endif
