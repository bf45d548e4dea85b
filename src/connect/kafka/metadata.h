/* metadata.h: what a message says besides its key and payload, as Json. */
#ifndef TW_CONNECT_KAFKA_METADATA_H
#define TW_CONNECT_KAFKA_METADATA_H

#include "connect/kafka/library.h"
#include "value/view.h"

TW_MUST_CHECK tw_status tw_kafka_metadata_of(const rd_kafka_message_t *message, const char *topic, tw_arena *arena,
                                             tw_view *out);

#endif
