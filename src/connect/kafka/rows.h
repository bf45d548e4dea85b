/* rows.h: Kafka's messages to rows. Once it is open it never changes, so all workers can share it. */
#ifndef TW_CONNECT_KAFKA_ROWS_H
#define TW_CONNECT_KAFKA_ROWS_H

#include "connect/kafka/library.h"
#include "connect/source.h"
#include "format/messages.h"
#include "thalweg/kafka.h"

/* The payload of a message, or its key. */
typedef struct {
    tw_format format;
    tw_decoder *decoder;
} tw_kafka_part;

typedef struct {
    const tw_kafka_read_options *options;
    const tw_source *source;
    tw_kafka_part payload, key;
    bool makes_ids, makes_metadata;
} tw_kafka_rows;

/* Checks the fields, and has `options`, which it borrows, point to copies of them. */
TW_MUST_CHECK tw_status tw_kafka_rows_init(tw_kafka_rows *self, tw_kafka_read_options *options, tw_arena *arena,
                                           tw_error *err);
/* `is_observed` has an entry per column, the id first. NULL stands for all. */
TW_MUST_CHECK tw_status tw_kafka_rows_open(tw_kafka_rows *self, const bool *is_observed, const tw_source *source,
                                           tw_arena *arena);

/* Takes up to a chunk's worth, and emits them in order. Works in `worker->scratch`. */
TW_MUST_CHECK tw_status tw_kafka_emit(const tw_kafka_rows *self, rd_kafka_message_t *const *messages, uint32_t count,
                                      tw_receiver out, tw_worker *worker);

#endif
