#include "format/composer.h"

#include "format/fault.h"
#include "format/messages.h"
#include "value/number.h"
#include "value/print.h"
#include "value/type.h"

static const char *const OWN_HEADERS[] = {"pathway_time", "pathway_diff"};
enum { OWN_HEADER_COUNT = TW_COUNT_OF(OWN_HEADERS), HEADER_ROOM = 64 };

/* Checks */

static tw_status find_field(const char *role, uint32_t column, const tw_field *fields, uint32_t field_count,
                            const tw_field **field, tw_error *err) {
    if (column == 0 || column > field_count) {
        tw_fail(err, TW_BAD_VALUE, "%s is column %u, but the fields are 1 to %u", role, column, field_count);
        return TW_BAD_VALUE;
    }
    *field = &fields[column - 1];
    return TW_OK;
}

static tw_status check_bytes(const char *role, uint32_t column, const tw_field *fields, uint32_t field_count,
                             tw_error *err) {
    const tw_field *field = NULL;
    TW_TRY(find_field(role, column, fields, field_count, &field, err));
    tw_kind kind = field->type.kind;
    return kind == TW_STR || kind == TW_BYTES || kind == TW_ANY
               ? TW_OK
               : tw_fail(err, TW_BAD_VALUE, "%s must be str or bytes, but column '%s' is of type %s", role, field->name,
                         tw_type_name(field->type).text);
}

static tw_status check_headers(const tw_message_output *output, const tw_field *fields, uint32_t field_count,
                               tw_error *err) {
    for (uint32_t index = 0; index < output->header_count; index++) {
        const tw_field *field = NULL;
        TW_TRY(find_field("a header", output->header_columns[index], fields, field_count, &field, err));
        if (strcmp(field->name, OWN_HEADERS[0]) == 0 || strcmp(field->name, OWN_HEADERS[1]) == 0) {
            return tw_fail(err, TW_BAD_VALUE, "every message has a header '%s' already; rename the column",
                           field->name);
        }
        for (uint32_t earlier = 0; earlier < index; earlier++) {
            if (output->header_columns[earlier] == output->header_columns[index]) {
                return tw_fail(err, TW_BAD_VALUE, "column '%s' is among the headers twice", field->name);
            }
        }
    }
    return TW_OK;
}

static tw_status check_payload(const tw_message_output *output, const tw_field *fields, uint32_t field_count,
                               tw_error *err) {
    if (output->payload == TW_PAYLOAD_VALUE) {
        return check_bytes("a message's value", output->value_column, fields, field_count, err);
    }
    if (output->payload == TW_PAYLOAD_DSV && output->delimiter == '"') {
        return tw_fail(err, TW_BAD_VALUE, "a quote cannot be the delimiter");
    }
    /* Messages refuse such a name as a wrong value, where files call it a wrong key. */
    if (tw_encoder_check_names(fields, field_count, err) != TW_OK) {
        return err->status = TW_BAD_VALUE;
    }
    return TW_OK;
}

tw_status tw_check_message_output(const tw_message_output *output, const tw_field *fields, uint32_t field_count,
                                  tw_error *err) {
    TW_TRY(output->topic && !output->topic[0] ? tw_fail(err, TW_BAD_VALUE, "the topic is empty") : TW_OK);
    TW_TRY(output->topic ? TW_OK : check_bytes("a topic", output->topic_column, fields, field_count, err));
    TW_TRY(output->key_column ? check_bytes("a message's key", output->key_column, fields, field_count, err) : TW_OK);
    TW_TRY(check_payload(output, fields, field_count, err));
    return check_headers(output, fields, field_count, err);
}

tw_status tw_composer_init(tw_composer *self, const tw_message_output *output, const tw_field *fields,
                           uint32_t field_count, tw_arena *arena, tw_error *err) {
    TW_TRY(tw_check_message_output(output, fields, field_count, err));
    *self = (tw_composer){*output, fields, NULL, output->payload != TW_PAYLOAD_DSV, tw_buffer_make(arena->memory)};
    self->output.topic = output->topic ? tw_arena_copy_text(arena, output->topic) : NULL;
    self->output.header_columns = TW_COPY(arena, uint32_t, output->header_columns, output->header_count);
    self->output.delimiter = (char)(output->delimiter ? output->delimiter : ',');
    TW_TRY_ALLOC((self->output.topic || !output->topic) && self->output.header_columns);
    tw_format_kind format = output->payload == TW_PAYLOAD_DSV ? TW_FORMAT_CSV : TW_FORMAT_JSON_LINES;
    return output->payload == TW_PAYLOAD_VALUE
               ? TW_OK
               : tw_encoder_create(format, fields, field_count, arena, &self->encoder, err);
}

void tw_composer_free(tw_composer *self) { tw_buffer_free(&self->lines); }

/* Parts of a message */

/* Takes the first line of `*csv`. With every value in quotes, any delimiter will do. None stays an empty field. */
static tw_status take_dsv_line(tw_bytes *csv, char delimiter, uint32_t cell_count, tw_arena *arena, tw_bytes *line) {
    const char *end = csv->data;
    for (bool is_quoted = false; is_quoted || *end != '\n'; end++) {
        is_quoted ^= *end == '"';
    }
    char *out = tw_arena_alloc(arena, (size_t)(end - csv->data) + (2 * (size_t)cell_count) + 1);
    TW_TRY_ALLOC(out);
    line->data = out;
    for (const char *at = csv->data; at <= end; at++) {
        bool adds_quotes = *at != '"' && *at != ',' && at < end;
        *out = '"';
        out += adds_quotes;
        for (bool is_quoted = false; at < end && (is_quoted || *at != ','); at++) {
            is_quoted ^= *at == '"';
            *out++ = *at;
        }
        *out = '"';
        out += adds_quotes;
        *out++ = delimiter;
    }
    line->size = (size_t)(out - line->data) - 1;
    *csv = (tw_bytes){end + 1, csv->size - (size_t)(end + 1 - csv->data)};
    return TW_OK;
}

static tw_status get_bytes(const tw_composer *self, const tw_chunk *chunk, uint32_t column, uint32_t row,
                           tw_worker *worker, tw_bytes *out) {
    tw_value value = tw_value_at(&chunk->columns[column], row);
    if (value.kind != TW_STR && value.kind != TW_BYTES && value.kind != TW_NONE) {
        return tw_fail(&worker->error, TW_BAD_TYPE,
                       "column '%s' holds a value of type %s, where a message needs str or bytes",
                       self->fields[column - 1].name, tw_kind_name(value.kind));
    }
    *out = value.kind == TW_NONE ? (tw_bytes){0} : value.as_bytes;
    return TW_OK;
}

static tw_status get_topic(const tw_composer *self, const tw_chunk *chunk, uint32_t row, tw_worker *worker,
                           const char **topic) {
    tw_bytes name = {0};
    TW_TRY(get_bytes(self, chunk, self->output.topic_column, row, worker, &name));
    if (!name.size || memchr(name.data, 0, name.size)) {
        return tw_fail(&worker->error, TW_BAD_VALUE, "column '%s' holds %s, which is no topic",
                       self->fields[self->output.topic_column - 1].name, name.data ? tw_excerpt_of(name).text : "None");
    }
    char *copy = tw_arena_zeros(&worker->scratch, name.size + 1);
    TW_TRY_ALLOC(copy);
    *topic = memcpy(copy, name.data, name.size);
    return TW_OK;
}

static tw_status get_header(const tw_composer *self, const tw_chunk *chunk, uint32_t column, uint32_t row,
                            tw_arena *arena, tw_message_header *out) {
    tw_value value = tw_value_at(&chunk->columns[column], row);
    *out = (tw_message_header){self->fields[column - 1].name, .is_binary = value.kind == TW_BYTES};
    if (value.kind == TW_STR || value.kind == TW_BYTES) {
        out->value = value.as_bytes;
    } else if (value.kind != TW_NONE) {
        char *room = tw_arena_alloc(arena, HEADER_ROOM);
        TW_TRY_ALLOC(room);
        tw_builder text = tw_builder_make(room, HEADER_ROOM, arena);
        TW_TRY(tw_print_value(&text, &value));
        out->value = tw_builder_bytes(&text);
    }
    return TW_OK;
}

static tw_status address(const tw_composer *self, const tw_chunk *chunk, uint32_t row, tw_bytes time, tw_worker *worker,
                         tw_message *out) {
    const tw_message_output *output = &self->output;
    uint32_t header_count = OWN_HEADER_COUNT + output->header_count;
    tw_message_header *headers = TW_ARRAY(&worker->scratch, tw_message_header, header_count);
    TW_TRY_ALLOC(headers);
    *out = (tw_message){.topic = output->topic, .headers = headers, .header_count = header_count};
    TW_TRY(output->topic ? TW_OK : get_topic(self, chunk, row, worker, &out->topic));
    if (output->key_column) {
        TW_TRY(get_bytes(self, chunk, output->key_column, row, worker, &out->key));
    } else {
        out->key = (tw_bytes){(const char *)((const tw_id *)chunk->columns[TW_ID].values + row), sizeof(tw_id)};
    }
    headers[0] = (tw_message_header){OWN_HEADERS[0], time, false};
    headers[1] = (tw_message_header){OWN_HEADERS[1],
                                     tw_weight_at(chunk, row) < 0 ? (tw_bytes){"-1", 2} : (tw_bytes){"1", 1}, false};
    for (uint32_t index = 0; index < output->header_count; index++) {
        TW_TRY(get_header(self, chunk, output->header_columns[index], row, &worker->scratch,
                          &headers[OWN_HEADER_COUNT + index]));
    }
    return TW_OK;
}

static tw_status take_payload(const tw_composer *self, const tw_chunk *chunk, uint32_t row, tw_bytes *encoded,
                              tw_worker *worker, tw_bytes *payload) {
    if (self->output.payload == TW_PAYLOAD_VALUE) {
        return get_bytes(self, chunk, self->output.value_column, row, worker, payload);
    }
    if (self->output.payload == TW_PAYLOAD_DSV) {
        return take_dsv_line(encoded, self->output.delimiter, chunk->column_count + 1, &worker->scratch, payload);
    }
    *payload = tw_take_json_line(encoded);
    return TW_OK;
}

static tw_status send_copies(const tw_chunk *chunk, const tw_message *messages, tw_send *send, void *context) {
    uint32_t first = 0;
    for (uint32_t row = 0; chunk->weights && row < chunk->row_count; row++) {
        for (int64_t copies = chunk->weights[row] < 0 ? -chunk->weights[row] : chunk->weights[row]; copies > 1;
             copies--) {
            TW_TRY(send(context, messages + first, row + 1 - first));
            first = row;
        }
    }
    return send(context, messages + first, chunk->row_count - first);
}

tw_status tw_compose(tw_composer *self, const tw_chunk *chunk, uint64_t time, tw_send *send, void *context,
                     tw_worker *worker) {
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_message *messages = TW_ARRAY(&worker->scratch, tw_message, chunk->row_count);
    TW_TRY_ALLOC(messages);
    TW_TRY(self->encoder ? tw_encode_each_once(self->encoder, chunk, time, &self->lines, worker) : TW_OK);
    tw_bytes lines = {self->lines.data, self->lines.size};
    char digits[TW_NUMBER_TEXT_BYTES];
    tw_bytes time_text = {digits, (size_t)(tw_print_int(digits, (int64_t)time) - digits)};
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        TW_TRY(address(self, chunk, row, time_text, worker, &messages[row]));
        TW_TRY(take_payload(self, chunk, row, &lines, worker, &messages[row].payload));
    }
    if (!self->has_begun) {
        self->has_begun = true;
        tw_message names = messages[0];
        tw_bytes header = tw_encoder_header(self->encoder);
        TW_TRY(take_payload(self, chunk, 0, &header, worker, &names.payload));
        TW_TRY(send(context, &names, 1));
    }
    TW_TRY(send_copies(chunk, messages, send, context));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}
