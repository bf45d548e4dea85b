/* A chunk goes through three steps, each of which appends columns and may drop rows: the payload's fields, the key's,
 * and the id with the last column. Meanwhile column 1 says which message each row is from. */
#include "connect/kafka/rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "connect/kafka/metadata.h"
#include "format/debezium.h"
#include "format/fault.h"
#include "value/id.h"
#include "value/type.h"
#include "value/utf8.h"

enum { PLACE = 1, FIRST_FIELD = 2, FRAME_BYTES = 5 };

typedef struct {
    const tw_kafka_rows *rows;
    rd_kafka_message_t *const *messages;
    tw_bytes *payloads, *keys; /* For each message. */
    bool is_deletion;
    tw_receiver out;
} emitting;

static bool is_json(const tw_kafka_read_options *options) { return options->format >= TW_KAFKA_JSON; }

static uint32_t place_at(const tw_chunk *chunk, uint32_t row) {
    return (uint32_t)((const int64_t *)chunk->columns[PLACE].values)[row];
}

static tw_position position_of(const emitting *job, uint32_t place) {
    const rd_kafka_message_t *message = job->messages[place];
    return (tw_position){TW_AT_OFFSET, message->partition, (uint64_t)message->offset, job->rows->source->label,
                         job->rows->options->topic};
}

static tw_message_name name_of(const emitting *job, uint32_t place, const char *part) {
    const rd_kafka_message_t *message = job->messages[place];
    tw_message_name name = {.position = position_of(job, place), .whole = {message->payload, message->len}};
    (void)snprintf(name.text, sizeof name.text, "Kafka topic '%s', partition %d, offset %" PRId64 ": the %s",
                   job->rows->options->topic, message->partition, message->offset, part);
    return name;
}

static tw_message_name name_payload(void *job, const tw_chunk *chunk, uint32_t row) {
    return name_of(job, place_at(chunk, row), "message");
}

static tw_message_name name_key(void *job, const tw_chunk *chunk, uint32_t row) {
    return name_of(job, place_at(chunk, row), "key");
}

/* The message then makes no row. */
static tw_status reject(const emitting *job, uint32_t place, bool is_key, const char *fault, tw_worker *worker) {
    const rd_kafka_message_t *message = job->messages[place];
    tw_bytes text = is_key ? (tw_bytes){message->key, message->key_len} : (tw_bytes){message->payload, message->len};
    job->payloads[place] = (tw_bytes){0};
    tw_message_name name = name_of(job, place, is_key ? "key" : "message");
    tw_rejection malformed = {TW_REASON_MALFORMED, name.position, .row = name.whole};
    return tw_reject(worker, &malformed, job->rows->source->origin, TW_BAD_INPUT, "%s %s: %s", name.text,
                     tw_excerpt_of(text).text, fault);
}

/* The last step */

static tw_status make_ids(const emitting *job, const tw_chunk *chunk, tw_arena *arena, tw_column *out) {
    const tw_kafka_read_options *options = job->rows->options;
    size_t topic_size = strlen(options->topic);
    size_t size = topic_size + sizeof(int32_t) + sizeof(int64_t);
    tw_id *ids = TW_ARRAY(arena, tw_id, chunk->row_count);
    char *position = tw_arena_alloc(arena, size);
    TW_TRY_ALLOC(ids && position);
    memcpy(position, options->topic, topic_size);
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        const rd_kafka_message_t *message = job->messages[place_at(chunk, row)];
        tw_bytes key = options->format == TW_KAFKA_DEBEZIUM ? job->keys[place_at(chunk, row)] : (tw_bytes){0};
        memcpy(position + topic_size, &message->partition, sizeof(int32_t));
        memcpy(position + topic_size + sizeof(int32_t), &message->offset, sizeof(int64_t));
        ids[row] = key.size ? tw_id_hash(key.data, key.size) : tw_id_hash(position, size);
    }
    out->values = ids;
    return TW_OK;
}

static tw_status make_metadata(const emitting *job, const tw_chunk *chunk, tw_arena *arena, tw_column *out) {
    tw_view *views = TW_ARRAY(arena, tw_view, chunk->row_count);
    TW_TRY_ALLOC(views);
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        TW_TRY(
            tw_kafka_metadata_of(job->messages[place_at(chunk, row)], job->rows->options->topic, arena, &views[row]));
    }
    out->values = views;
    return TW_OK;
}

typedef struct {
    const emitting *job;
    const tw_chunk *chunk;
} locating;

static tw_position locate(void *context, uint32_t row) {
    const locating *self = context;
    return position_of(self->job, place_at(self->chunk, row));
}

static tw_status finish(void *context, const tw_chunk *chunk, tw_worker *worker) {
    const emitting *job = context;
    const tw_kafka_read_options *options = job->rows->options;
    tw_arena *scratch = &worker->scratch;
    tw_column *columns = TW_ARRAY(scratch, tw_column, chunk->column_count);
    TW_TRY_ALLOC(columns);
    uint32_t count = 1 + options->field_count;
    columns[TW_ID] = (tw_column){.kind = TW_POINTER};
    memcpy(columns + 1, chunk->columns + FIRST_FIELD, options->field_count * sizeof *columns);
    TW_TRY(job->rows->makes_ids ? make_ids(job, chunk, scratch, &columns[TW_ID]) : TW_OK);
    if (options->format == TW_KAFKA_DEBEZIUM) {
        tw_value is_upsert = {TW_BOOL, .as_bool = !job->is_deletion};
        TW_TRY(tw_column_repeat(TW_BOOL, &is_upsert, chunk->row_count, scratch, &columns[count++]));
    } else if (options->has_metadata) {
        columns[count] = (tw_column){.kind = TW_JSON};
        TW_TRY(job->rows->makes_metadata ? make_metadata(job, chunk, scratch, &columns[count]) : TW_OK);
        count++;
    }
    tw_chunk out = {chunk->row_count, count, columns, NULL};
    TW_TRY(job->rows->source->wants_positions ? tw_add_positions(&out, locate, &(locating){job, chunk}, scratch)
                                              : TW_OK);
    return job->out.receive(job->out.context, &out, worker);
}

/* The first two */

static tw_status append_part(emitting *job, const tw_chunk *chunk, bool is_key, tw_receive *next, tw_worker *worker) {
    const tw_kafka_rows *rows = job->rows;
    const tw_kafka_part *part = is_key ? &rows->key : &rows->payload;
    const tw_bytes *texts = is_key ? job->keys : job->payloads;
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, chunk->column_count + 1);
    tw_writer writer;
    TW_TRY_ALLOC(columns);
    TW_TRY(tw_writer_open(&writer, TW_BYTES, chunk->row_count, &worker->scratch));
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_bytes text = texts[place_at(chunk, row)];
        if (!text.data && !is_json(rows->options)) {
            TW_TRY(tw_writer_mark(&writer, row, TW_MARK_NONE));
            continue;
        }
        /* A blank key would drop the row. As an object, it lacks fields, which may have defaults. */
        text = is_key && is_json(rows->options) && !tw_utf8_trim(text).size ? (tw_bytes){"{}", 2} : text;
        text.data = text.data ? text.data : "";
        /* These are about to be copied, so nothing is gained by making short ones inline. */
        ((tw_view *)writer.values)[row] =
            part->decoder ? tw_long_view(text.data, text.size) : tw_view_of(text.data, text.size);
    }
    memcpy(columns, chunk->columns, chunk->column_count * sizeof *columns);
    columns[chunk->column_count] = tw_writer_column(&writer);
    tw_chunk longer = {chunk->row_count, chunk->column_count + 1, columns, NULL};
    tw_message_decoding how = {
        part->decoder, &part->format, rows->source->origin, {next, job}, .name = is_key ? name_key : name_payload};
    return part->decoder ? tw_decode_messages(&how, &longer, worker) : next(job, &longer, worker);
}

static tw_status append_key(void *context, const tw_chunk *chunk, tw_worker *worker) {
    emitting *job = context;
    return job->rows->key.format.field_count ? append_part(job, chunk, true, finish, worker)
                                             : finish(job, chunk, worker);
}

static tw_status emit_run(emitting *job, uint32_t first, uint32_t count, tw_worker *worker) {
    const tw_format *format = &job->rows->payload.format;
    int64_t *places = TW_ARRAY(&worker->scratch, int64_t, count);
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, FIRST_FIELD + format->field_count);
    TW_TRY_ALLOC(places && columns);
    for (uint32_t row = 0; row < count; row++) {
        places[row] = first + row;
    }
    columns[TW_ID] = (tw_column){.kind = TW_POINTER};
    columns[PLACE] = (tw_column){TW_INT, places, NULL};
    if (!job->is_deletion) {
        return append_part(job, &(tw_chunk){count, FIRST_FIELD, columns, NULL}, false, append_key, worker);
    }
    const tw_view *zeros = TW_ZEROS(&worker->scratch, tw_view, count);
    TW_TRY_ALLOC(zeros);
    for (uint32_t field = 0; field < format->field_count; field++) {
        columns[FIRST_FIELD + field] = (tw_column){format->fields[field].type.kind, zeros, NULL};
    }
    return append_key(job, &(tw_chunk){count, FIRST_FIELD + format->field_count, columns, NULL}, worker);
}

/* What is around the JSON */

static tw_status take_off_frame(const emitting *job, uint32_t place, bool is_key, tw_worker *worker) {
    tw_bytes *text = is_key ? &job->keys[place] : &job->payloads[place];
    if (text->size >= FRAME_BYTES && text->data[0] == 0) {
        *text = (tw_bytes){text->data + FRAME_BYTES, text->size - FRAME_BYTES};
        return TW_OK;
    }
    return text->size ? reject(job, place, is_key, "it does not start with a schema registry's five bytes", worker)
                      : TW_OK;
}

/* Leaves the row as the payload. */
static tw_status open_event(const emitting *job, uint32_t place, bool *is_deletion, tw_worker *worker) {
    tw_debezium_event event;
    const char *fault = NULL;
    tw_status status = tw_debezium_read_event(job->payloads[place], &worker->scratch, &event, &fault);
    if (status != TW_OK) {
        return status == TW_BAD_INPUT ? reject(job, place, false, fault, worker) : status;
    }
    job->payloads[place] = event.row;
    if (event.kind == TW_DEBEZIUM_NOTHING) {
        return TW_OK;
    }
    tw_bytes *key = &job->keys[place];
    status = tw_debezium_read_key(key, &worker->scratch, &fault);
    if (status != TW_OK) {
        return status == TW_BAD_INPUT ? reject(job, place, true, fault, worker) : status;
    }
    *key = !key->size && job->rows->key.format.field_count ? event.row : *key;
    if (!key->size && event.kind != TW_DEBEZIUM_INSERTION) {
        return reject(job, place, false,
                      "nothing says which row has changed. Give the schema or the table a primary key", worker);
    }
    *is_deletion = event.kind == TW_DEBEZIUM_DELETION;
    return TW_OK;
}

static tw_status emit_events(emitting *job, uint32_t count, tw_worker *worker) {
    uint32_t first = 0;
    for (uint32_t place = 0; place < count; place++) {
        bool is_deletion = false;
        TW_TRY(open_event(job, place, &is_deletion, worker));
        if (is_deletion != job->is_deletion) {
            tw_arena_mark mark = tw_arena_here(&worker->scratch);
            TW_TRY(place > first ? emit_run(job, first, place - first, worker) : TW_OK);
            tw_arena_rewind(&worker->scratch, mark);
            first = place;
            job->is_deletion = is_deletion;
        }
    }
    return emit_run(job, first, count - first, worker);
}

tw_status tw_kafka_emit(const tw_kafka_rows *self, rd_kafka_message_t *const *messages, uint32_t count, tw_receiver out,
                        tw_worker *worker) {
    emitting job = {
        self,  messages, TW_ARRAY(&worker->scratch, tw_bytes, count), TW_ARRAY(&worker->scratch, tw_bytes, count),
        false, out};
    TW_TRY_ALLOC(job.payloads && job.keys);
    for (uint32_t place = 0; place < count; place++) {
        job.payloads[place] = (tw_bytes){messages[place]->payload, messages[place]->len};
        job.keys[place] = (tw_bytes){messages[place]->key, messages[place]->key_len};
        if (self->options->is_framed) {
            TW_TRY(take_off_frame(&job, place, false, worker));
            TW_TRY(self->key.format.field_count && job.payloads[place].size ? take_off_frame(&job, place, true, worker)
                                                                            : TW_OK);
        }
    }
    return self->options->format == TW_KAFKA_DEBEZIUM ? emit_events(&job, count, worker)
                                                      : emit_run(&job, 0, count, worker);
}

/* Setting up */

static tw_status check_fields(const tw_kafka_read_options *options, tw_error *err) {
    if ((unsigned)options->format > TW_KAFKA_DEBEZIUM || options->key_field_count > options->field_count) {
        return tw_fail(err, TW_BAD_VALUE, "there is no such format of messages, or the key has too many fields");
    }
    if (options->format == TW_KAFKA_DEBEZIUM && options->has_metadata) {
        return tw_fail(err, TW_BAD_VALUE, "Debezium's events have no column for metadata");
    }
    tw_kind kind = options->format == TW_KAFKA_RAW ? TW_BYTES : TW_STR;
    bool is_pair = options->field_count == 2 && options->key_field_count == 1;
    for (uint32_t field = 0; is_pair && field < options->field_count; field++) {
        is_pair = options->fields[field].type.kind == kind && options->fields[field].type.is_optional;
    }
    return is_json(options) || (is_pair && !options->is_framed)
               ? TW_OK
               : tw_fail(err, TW_BAD_TYPE, "this format gives a payload and a key, both optional %s, and has no frames",
                         tw_kind_name(kind));
}

tw_status tw_kafka_rows_init(tw_kafka_rows *self, tw_kafka_read_options *options, tw_arena *arena, tw_error *err) {
    TW_TRY(check_fields(options, err));
    tw_format all = {.kind = TW_FORMAT_JSON_LINES, .fields = options->fields, .field_count = options->field_count};
    TW_TRY(tw_format_keep(&all, arena, err));
    options->fields = all.fields;
    all.kind = is_json(options) ? TW_FORMAT_JSON_LINES : TW_FORMAT_TEXT_FILE;
    *self = (tw_kafka_rows){options, .payload = {all, NULL}, .key = {all, NULL}};
    self->payload.format.field_count -= options->key_field_count;
    self->key.format.fields += self->payload.format.field_count;
    self->key.format.field_count = options->key_field_count;
    return TW_OK;
}

tw_status tw_kafka_rows_open(tw_kafka_rows *self, const bool *is_observed, const tw_source *source, tw_arena *arena) {
    const tw_kafka_read_options *options = self->options;
    bool *is_used = TW_ARRAY(arena, bool, options->field_count);
    TW_TRY_ALLOC(is_used);
    for (uint32_t field = 0; field < options->field_count; field++) {
        is_used[field] = !is_observed || is_observed[1 + field];
    }
    self->source = source;
    self->makes_ids = !is_observed || is_observed[TW_ID];
    self->makes_metadata = options->has_metadata && (!is_observed || is_observed[1 + options->field_count]);
    if (options->format == TW_KAFKA_RAW) {
        return TW_OK;
    }
    TW_TRY(tw_decoder_create(&self->payload.format, is_used, arena, &self->payload.decoder));
    return tw_decoder_create(&self->key.format, is_used + self->payload.format.field_count, arena, &self->key.decoder);
}
