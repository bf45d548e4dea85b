/* composer.h: makes a message, with its topic, key and headers, of each change. */
#ifndef TW_FORMAT_COMPOSER_H
#define TW_FORMAT_COMPOSER_H

#include "format/encoder.h"
#include "thalweg/messages.h"

typedef struct {
    tw_message_output output;
    const tw_field *fields;
    tw_encoder *encoder; /* NULL for TW_PAYLOAD_VALUE. */
    bool has_begun;      /* No message with the columns' names is due. */
    tw_buffer lines;
} tw_composer;

/* Checks and copies `output`, and borrows `fields`, which describe columns 1 and on. */
TW_MUST_CHECK tw_status tw_composer_init(tw_composer *self, const tw_message_output *output, const tw_field *fields,
                                         uint32_t field_count, tw_arena *arena, tw_error *err);
void tw_composer_free(tw_composer *self);

typedef tw_status tw_send(void *context, const tw_message *messages, uint32_t count);

/* Sends as many copies of each row as its weight says. The chunk holds no Error. */
TW_MUST_CHECK tw_status tw_compose(tw_composer *self, const tw_chunk *chunk, uint64_t time, tw_send *send,
                                   void *context, tw_worker *worker);

#endif
