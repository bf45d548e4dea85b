/* kafka.h: the source and the sink behind thalweg/kafka.h. Both lie in `arena`. */
#ifndef TW_CONNECT_KAFKA_KAFKA_H
#define TW_CONNECT_KAFKA_KAFKA_H

#include "connect/source.h"
#include "thalweg/kafka.h"

TW_MUST_CHECK tw_status tw_kafka_source_create(const tw_kafka_read_options *options, tw_arena *arena, tw_source **out,
                                               tw_error *err);
/* Borrows `fields`. */
TW_MUST_CHECK tw_status tw_kafka_sink_create(const tw_kafka_write_options *options, const tw_field *fields,
                                             uint32_t field_count, tw_arena *arena, tw_sink **out, tw_error *err);

#endif
