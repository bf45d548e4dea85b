/* follower.h: the thread that keeps a queue supplied with a table's changes, whatever happens to its connection. */
#ifndef TW_CONNECT_POSTGRES_FOLLOWER_H
#define TW_CONNECT_POSTGRES_FOLLOWER_H

#include "connect/postgres/queue.h"

typedef struct {
    const tw_pg_input *input;
    tw_pg_connection *connection; /* For replication. It may be open. */
    tw_pg_queue *queue;
    const char *origin;
    bool keeps_slot;         /* The positions that it queues are stored. */
    tw_pg_position position; /* Of the replica, once that has had all that was queued. */
} tw_pg_follower;

/* A thread's function. It returns when the queue's alarm stops it, or after giving the queue a failure. */
void *tw_pg_follow(void *follower);

#endif
