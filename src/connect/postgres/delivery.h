/* delivery.h: commits a batch exactly once, whenever its connection is lost. */
#ifndef TW_CONNECT_POSTGRES_DELIVERY_H
#define TW_CONNECT_POSTGRES_DELIVERY_H

#include "connect/postgres/batch.h"
#include "connect/sink.h"

typedef struct {
    const tw_pg_batch *batch;
    tw_pg_connection *connection;
    const char *origin;
    uint64_t time; /* Of the batch's last commit. */
    /* With a history, the progress that the server must have, and that which is stored with the batch. */
    const tw_sink_history *history;
    uint64_t stored_time, next_time;
} tw_pg_delivery;

/* Tries for as long as retry.h allows. A failure names the table. */
TW_MUST_CHECK tw_status tw_pg_deliver(const tw_pg_delivery *delivery, tw_error *err);

#endif
