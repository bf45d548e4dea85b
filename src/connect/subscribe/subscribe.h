/* subscribe.h: the sink behind thalweg/subscribe.h. */
#ifndef TW_CONNECT_SUBSCRIBE_SUBSCRIBE_H
#define TW_CONNECT_SUBSCRIBE_SUBSCRIBE_H

#include "connect/sink.h"
#include "thalweg/arrow.h"

/* `fields` describe the table's columns after its id. The sink lies in `arena`. */
TW_MUST_CHECK tw_status tw_subscription_create(const tw_subscriber *subscriber, const tw_field *fields,
                                               uint32_t field_count, tw_arena *arena, tw_sink **out, tw_error *err);
/* The same, for one that gets Arrow batches. */
TW_MUST_CHECK tw_status tw_arrow_subscription_create(const tw_subscriber *subscriber, const tw_arrow_receiver *receiver,
                                                     const tw_field *fields, uint32_t field_count, tw_arena *arena,
                                                     tw_sink **out, tw_error *err);

#endif
