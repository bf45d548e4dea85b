/* encoder.h: chunks to the lines of a change log or a snapshot. An encoder never changes, so all workers can share it.
 */
#ifndef TW_FORMAT_ENCODER_H
#define TW_FORMAT_ENCODER_H

#include "base/buffer.h"
#include "column/chunk.h"
#include "thalweg/files.h"

typedef struct tw_encoder tw_encoder;

/* `fields` describe columns 1 and on of the chunks. Fails, with a message for the user, if the format cannot hold one
 * or if one is called `time` or `diff`. The encoder lies in `arena`. */
TW_MUST_CHECK tw_status tw_encoder_create(tw_format_kind format, const tw_field *fields, uint32_t field_count,
                                          tw_arena *arena, tw_encoder **out, tw_error *err);

/* The same for lines that have no `time` and `diff`. */
TW_MUST_CHECK tw_status tw_encoder_create_for_rows(tw_format_kind format, const tw_field *fields, uint32_t field_count,
                                                   tw_arena *arena, tw_encoder **out, tw_error *err);

/* The check of the names. */
TW_MUST_CHECK tw_status tw_encoder_check_names(const tw_field *fields, uint32_t field_count, tw_error *err);

/* What precedes the first line: the CSV header, or nothing. */
tw_bytes tw_encoder_header(const tw_encoder *encoder);

/* Appends a line per row, and as many copies as its weight says. The chunk holds no Error. Uses `worker->scratch`. */
TW_MUST_CHECK tw_status tw_encode(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time, tw_buffer *out,
                                  tw_worker *worker);

#endif
