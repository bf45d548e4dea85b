/* messages.h: columns of messages, each of which is one row, to fields and back. All use `worker->scratch`. */
#ifndef TW_FORMAT_MESSAGES_H
#define TW_FORMAT_MESSAGES_H

#include "column/positions.h"
#include "format/decoder.h"
#include "format/encoder.h"

typedef struct {
    char text[352];
    tw_position position;
    tw_bytes whole; /* If the message is only a part of what was received. */
} tw_message_name;

typedef struct {
    const tw_decoder *decoder;
    const tw_format *format; /* JSON Lines, or TW_FORMAT_TEXT_FILE for a str that is stripped of white space. */
    const char *origin;      /* Bad messages are reported under it. */
    tw_receiver out;
    /* Says which message a row of the chunk holds, given the receiver's context. May be NULL. */
    tw_message_name (*name)(void *context, const tw_chunk *chunk, uint32_t row);
    tw_position first;   /* Otherwise messages are numbered on from this. */
    bool adds_positions; /* By those numbers. */
} tw_message_decoding;

/* The chunk's last column has the messages, as bytes. Hands on rows that have the format's fields in its place. A blank
 * message of JSON makes no row. */
TW_MUST_CHECK tw_status tw_decode_messages(const tw_message_decoding *how, const tw_chunk *chunk, tw_worker *worker);

/* Overwrites `text` with one line for each row, whatever its weight. */
TW_MUST_CHECK tw_status tw_encode_each_once(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time,
                                            tw_buffer *text, tw_worker *worker);
/* The first of those lines, without its line end. */
tw_bytes tw_take_json_line(tw_bytes *lines);

/* `*out` is the chunk with one more column, of bytes: each change as a line of JSON, without its line end. Those lie in
 * `text`, which is overwritten. */
TW_MUST_CHECK tw_status tw_encode_messages(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time,
                                           tw_buffer *text, tw_worker *worker, tw_chunk *out);

#endif
