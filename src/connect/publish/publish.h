/* publish.h: the sink behind tw_publish(). */
#ifndef TW_CONNECT_PUBLISH_PUBLISH_H
#define TW_CONNECT_PUBLISH_PUBLISH_H

#include "connect/sink.h"
#include "thalweg/messages.h"

/* The sink lies in `arena`, and borrows `fields`. */
TW_MUST_CHECK tw_status tw_publishing_sink_create(const tw_message_output *output, const tw_publisher *publisher,
                                                  const tw_field *fields, uint32_t field_count, tw_arena *arena,
                                                  tw_sink **out, tw_error *err);

#endif
