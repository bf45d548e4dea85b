/* Messages are put end to end as lines, so that they share the code, and the speed, of files. */
#include "format/messages.h"

#include "format/fault.h"
#include "format/lines.h"
#include "value/utf8.h"
#include "value/view.h"

/* So many bytes of messages are decoded at once, or one that is larger. */
enum { RUN_BYTES = 1 << 20 };

typedef struct {
    const tw_message_decoding *how;
    const tw_chunk *chunk;
    const tw_view *messages;
    uint32_t *ends;   /* For each message of the run at hand, where its line ends. */
    uint32_t first;   /* Of that run. */
    uint32_t reached; /* The message of the last row. */
} decoding;

static uint32_t message_at(const decoding *job, uint32_t from, size_t offset) {
    while (job->ends[from] <= offset) {
        from++;
    }
    return from;
}

typedef struct {
    tw_position first;
    const tw_row *places;
} numbering;

static tw_position number_message(void *context, uint32_t row) {
    const numbering *job = context;
    tw_position position = job->first;
    position.number += job->places[row];
    return position;
}

static tw_status on_rows(void *context, tw_decoded *rows, tw_worker *worker) {
    decoding *job = context;
    uint32_t kept_count = job->chunk->column_count - 1;
    uint32_t field_count = job->how->format->field_count;
    tw_row *places = TW_ARRAY(&worker->scratch, tw_row, rows->row_count);
    uint32_t *kept = TW_ARRAY(&worker->scratch, uint32_t, kept_count);
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, kept_count + field_count);
    TW_TRY_ALLOC(places && kept && columns);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        job->reached = message_at(job, job->reached, rows->record_ends[row] - 1);
        places[row] = (tw_row)job->reached;
    }
    tw_column_list listed = {kept, 0};
    for (uint32_t column = 0; column < kept_count; column++) {
        kept[listed.count] = column;
        listed.count += job->chunk->columns[column].values != NULL;
    }
    tw_chunk out;
    TW_TRY(tw_chunk_gather(job->chunk, listed, places, rows->row_count, &worker->scratch, &out));
    memcpy(columns, out.columns, kept_count * sizeof *columns);
    memcpy(columns + kept_count, rows->columns + 1, field_count * sizeof *columns);
    out.columns = columns;
    out.column_count = kept_count + field_count;
    TW_TRY(job->how->adds_positions
               ? tw_add_positions(&out, number_message, &(numbering){job->how->first, places}, &worker->scratch)
               : TW_OK);
    return job->how->out.receive(job->how->out.context, &out, worker);
}

/* `field` may be NULL. */
static tw_status reject(const tw_message_decoding *how, const tw_chunk *chunk, uint32_t row, size_t offset,
                        const char *field, const char *cause, tw_worker *worker) {
    tw_message_name name = {"the message", .position = how->first};
    name.position.number += row;
    name = how->name ? how->name(how->out.context, chunk, row) : name;
    tw_bytes message = tw_view_bytes((const tw_view *)chunk->columns[chunk->column_count - 1].values + row);
    tw_rejection malformed = {TW_REASON_MALFORMED, name.position, field, .row = name.whole.size ? name.whole : message};
    return tw_reject(worker, &malformed, how->origin, TW_BAD_INPUT, "%s %s, byte %zu%s%s%s: %s", name.text,
                     tw_excerpt_of(message).text, offset + 1, field ? ", field \"" : "", field ? field : "",
                     field ? "\"" : "", cause);
}

static tw_status on_bad_record(void *context, const tw_bad_record *bad, tw_worker *worker) {
    const decoding *job = context;
    const char *field = bad->field == TW_NO_FIELD ? NULL : job->how->format->fields[bad->field].name;
    return reject(job->how, job->chunk, message_at(job, job->reached, bad->record_start),
                  bad->offset - bad->record_start, field, bad->cause, worker);
}

/* JSON takes a carriage return as it does a line feed: as a blank between values, and as a fault within a string. */
static void copy_as_line(char *line, tw_bytes message) {
    char *end = line + message.size;
    memcpy(line, message.data, message.size);
    if (TW_UNLIKELY(message.size >= 3 && memcmp(line, "\xEF\xBB\xBF", 3) == 0)) {
        memset(line, ' ', 3); /* Some producers begin with a byte order mark. */
    }
    for (char *at = line; (at = memchr(at, '\n', (size_t)(end - at))) != NULL;) {
        *at = '\r';
    }
    *end = '\n';
}

static tw_status decode_run(decoding *job, tw_worker *worker) {
    uint32_t end = job->first;
    size_t size = 0;
    for (; end < job->chunk->row_count && size < RUN_BYTES; end++) {
        size += tw_view_bytes(&job->messages[end]).size + 1;
        job->ends[end] = (uint32_t)size;
    }
    TW_TRY(size <= UINT32_MAX ? TW_OK : TW_OVER_LIMIT);
    char *lines = tw_arena_alloc(&worker->scratch, size + TW_DECODE_PADDING);
    TW_TRY_ALLOC(lines);
    for (uint32_t row = job->first; row < end; row++) {
        copy_as_line(lines + (row == job->first ? 0 : job->ends[row - 1]), tw_view_bytes(&job->messages[row]));
    }
    job->reached = job->first;
    job->first = end;
    tw_decode_job run = {&(tw_header){0}, {lines, size}, true, on_rows, on_bad_record, job};
    return tw_decode(job->how->decoder, &run, worker);
}

static tw_status decode_texts(const tw_message_decoding *how, const tw_chunk *chunk, tw_worker *worker) {
    const tw_column *messages = &chunk->columns[chunk->column_count - 1];
    tw_column *columns = TW_COPY(&worker->scratch, tw_column, chunk->columns, chunk->column_count);
    tw_writer texts;
    TW_TRY_ALLOC(columns);
    TW_TRY(tw_writer_open(&texts, TW_STR, chunk->row_count, &worker->scratch));
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_bytes message = tw_view_bytes((const tw_view *)messages->values + row);
        size_t valid_size = tw_utf8_valid_size(message);
        if (tw_mark_at(messages, row)) {
            TW_TRY(tw_writer_mark(&texts, row, tw_mark_at(messages, row)));
        } else if (valid_size == message.size) {
            TW_TRY(tw_writer_borrow(&texts, row, &(tw_value){TW_STR, .as_bytes = tw_utf8_trim(message)}));
        } else {
            TW_TRY(reject(how, chunk, row, valid_size, NULL, "this is not UTF-8. Read it as raw", worker));
            TW_TRY(tw_writer_mark(&texts, row, TW_MARK_ERROR));
        }
    }
    columns[chunk->column_count - 1] = tw_writer_column(&texts);
    tw_chunk out = {chunk->row_count, chunk->column_count, columns, chunk->weights};
    TW_TRY(how->adds_positions ? tw_add_row_numbers(&out, how->first, &worker->scratch) : TW_OK);
    return how->out.receive(how->out.context, &out, worker);
}

tw_status tw_decode_messages(const tw_message_decoding *how, const tw_chunk *chunk, tw_worker *worker) {
    if (how->format->kind == TW_FORMAT_TEXT_FILE) {
        return decode_texts(how, chunk, worker);
    }
    decoding job = {.how = how,
                    .chunk = chunk,
                    .messages = chunk->columns[chunk->column_count - 1].values,
                    .ends = TW_ARRAY(&worker->scratch, uint32_t, chunk->row_count)};
    TW_TRY_ALLOC(job.ends);
    while (job.first < chunk->row_count) {
        tw_arena_mark mark = tw_arena_here(&worker->scratch);
        TW_TRY(decode_run(&job, worker));
        tw_arena_rewind(&worker->scratch, mark);
    }
    return TW_OK;
}

tw_status tw_encode_each_once(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time, tw_buffer *text,
                              tw_worker *worker) {
    int64_t *signs = TW_ARRAY(&worker->scratch, int64_t, chunk->row_count);
    TW_TRY_ALLOC(signs);
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        signs[row] = tw_weight_at(chunk, row) < 0 ? -1 : 1;
    }
    text->size = 0;
    return tw_encode(encoder, &(tw_chunk){chunk->row_count, chunk->column_count, chunk->columns, signs}, time, text,
                     worker);
}

tw_bytes tw_take_json_line(tw_bytes *lines) {
    size_t size = tw_next_line(*lines, '\n', 1);
    *lines = (tw_bytes){lines->data + size, lines->size - size};
    return (tw_bytes){lines->data - size, size - 1};
}

tw_status tw_encode_messages(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time, tw_buffer *text,
                             tw_worker *worker, tw_chunk *out) {
    tw_view *messages = TW_ARRAY(&worker->scratch, tw_view, chunk->row_count);
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, chunk->column_count + 1);
    TW_TRY_ALLOC(messages && columns);
    TW_TRY(tw_encode_each_once(encoder, chunk, time, text, worker));
    tw_bytes lines = {text->data, text->size};
    for (size_t row = 0; row < chunk->row_count; row++) {
        tw_bytes line = tw_take_json_line(&lines);
        messages[row] = tw_view_of(line.data, line.size);
    }
    memcpy(columns, chunk->columns, chunk->column_count * sizeof *columns);
    columns[chunk->column_count] = (tw_column){TW_BYTES, messages, NULL};
    *out = (tw_chunk){chunk->row_count, chunk->column_count + 1, columns, chunk->weights};
    return TW_OK;
}
