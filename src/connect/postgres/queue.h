/* queue.h: whole transactions, on their way from the thread that follows the server to the engine. */
#ifndef TW_CONNECT_POSTGRES_QUEUE_H
#define TW_CONNECT_POSTGRES_QUEUE_H

#include "connect/postgres/reader.h"

typedef struct {
    tw_host *host;
    uint64_t max_change_count; /* 0 for no bound but that on bytes. */
    tw_pg_alarm alarm;         /* Wakes the follower. */

    tw_mutex mutex; /* Guards the rest. */
    tw_condition has_changed;
    tw_buffer events;
    uint64_t change_count;
    tw_pg_position position;                       /* After the events. */
    uint64_t added_count, taken_count, safe_count; /* Of transactions and scans, which may have no events. */
    uint64_t safe_lsn;
    bool wants_scan;
    bool is_awaited;      /* The follower is to reach the server's present position... */
    uint64_t noted_count; /* ...and had added this many when it last did. */
    tw_error failure;     /* It follows the events. */
} tw_pg_queue;

/* Even if it fails, tw_pg_queue_free() follows. */
TW_MUST_CHECK tw_status tw_pg_queue_init(tw_pg_queue *queue, tw_host *host, uint64_t max_change_count, tw_error *err);
void tw_pg_queue_free(tw_pg_queue *queue);

/* The follower's side. */

typedef struct {
    bool is_full, is_all_safe, wants_scan, is_awaited;
    uint64_t safe_lsn;
} tw_pg_queue_state;

tw_pg_queue_state tw_pg_queue_look(tw_pg_queue *queue);
/* Empties `events`. */
TW_MUST_CHECK tw_status tw_pg_queue_add(tw_pg_queue *queue, tw_buffer *events, uint64_t change_count,
                                        const tw_pg_position *position, bool is_scan);
/* All that the server had when the queue became awaited has been added. */
void tw_pg_queue_answer(tw_pg_queue *queue);
void tw_pg_queue_fail(tw_pg_queue *queue, const tw_error *failure);

/* The engine's side. These give the follower's failure once nothing comes before it. */

TW_MUST_CHECK tw_status tw_pg_queue_poll(tw_pg_queue *queue, tw_offer *offer, tw_error *err);
/* Waits for a unit, and takes all that there are. `events` is empty before. */
TW_MUST_CHECK tw_status tw_pg_queue_take(tw_pg_queue *queue, tw_buffer *events, tw_pg_position *position,
                                         tw_worker *lead);
/* All that was taken is safe, and ends at `lsn`. */
void tw_pg_queue_settle(tw_pg_queue *queue, uint64_t lsn);
void tw_pg_queue_ask_for_scan(tw_pg_queue *queue);
/* As a source's note(). */
void tw_pg_queue_note(tw_pg_queue *queue);

/* Empties a buffer of events, and frees it if a large unit has grown it. */
void tw_pg_clear_events(tw_buffer *events);

#endif
