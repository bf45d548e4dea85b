/* Before each line the encoder makes room for all that a line of numbers and short strings can take, so those are
 * written without checks. Any other cell makes its own room, and the line's again. */
#include "format/encoder.h"

#include "format/spelling.h"
#include "value/json_string.h"

enum {
    PIECE_BYTES = 16,
    SHORT_CELL_BYTES = 2 + (TW_VIEW_INLINE_BYTES * TW_JSON_ESCAPE_BYTES),
    LINE_END_BYTES = 3 * PIECE_BYTES,
};
_Static_assert(SHORT_CELL_BYTES - TW_NUMBER_TEXT_BYTES >= 0, "a number is a short cell");
_Static_assert(LINE_END_BYTES >= sizeof ",\"diff\":-1,\"time\":-9223372036854775808}\n", "the longest line end");

struct tw_encoder {
    tw_format_kind format;
    bool is_log;
    uint32_t field_count;
    const char **names;
    tw_bytes *keys; /* JSON's text before each value, padded for copying in whole pieces. */
    tw_bytes header;
    size_t line_room;
};

TW_INLINE char *put(char *out, const char *text, size_t size) { return (char *)memcpy(out, text, size) + size; }
TW_INLINE char *put_text(char *out, const char *text) { return put(out, text, strlen(text)); }

/* Reads and scribbles on the rest of the last piece. */
TW_INLINE char *put_padded(char *out, const char *text, size_t size) {
    memcpy(out, text, PIECE_BYTES);
    for (size_t at = PIECE_BYTES; at < size; at += PIECE_BYTES) {
        memcpy(out + at, text + at, PIECE_BYTES);
    }
    return out + size;
}

/* Text as a cell. */

TW_INLINE tw_lane_flags needs_csv_quotes(tw_lanes bytes) {
    return (bytes == ',') | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
}

TW_INLINE tw_lane_flags is_quote(tw_lanes bytes) { return bytes == '"'; }

TW_INLINE bool is_plain(bool is_json, tw_bytes text) {
    return is_json ? tw_find_lane(text, 0, tw_json_needs_escape) == text.size
                   : text.size && tw_find_lane(text, 0, needs_csv_quotes) == text.size;
}

static size_t room_for_string(bool is_json, tw_bytes text) {
    return 2 + (is_json ? tw_json_escaped_size(text) : 2 * text.size);
}

static char *put_quoted(char *out, bool is_json, tw_bytes text) {
    *out++ = '"';
    if (is_json) {
        out = tw_json_escape(out, text);
    }
    for (size_t from = 0, quote = 0; !is_json && from < text.size; from = quote + 1) {
        quote = tw_find_lane(text, from, is_quote);
        out = put(out, text.data + from, quote - from);
        out = quote < text.size ? put_text(out, "\"\"") : out;
    }
    *out++ = '"';
    return out;
}

static char *put_string(char *out, bool is_json, tw_bytes text) {
    return is_json || !is_plain(false, text) ? put_quoted(out, is_json, text) : put(out, text.data, text.size);
}

TW_INLINE char *put_short_string(char *out, bool is_json, const tw_view *view) {
    tw_lanes bytes = tw_load_lanes(view);
    size_t size = view->near.size;
    uint32_t special = tw_lane_bits(is_json ? tw_json_needs_escape(bytes) : needs_csv_quotes(bytes));
    if (TW_UNLIKELY((special & ((1U << size) - 1)) || (size == 0 && !is_json))) {
        return put_quoted(out, is_json, (tw_bytes){view->near.data, size});
    }
    *out = '"';
    out = put_padded(out + is_json, view->near.data, size);
    *out = '"';
    return out + is_json;
}

/* Cells. */

/* Keeps a line's room after the text. */
TW_INLINE tw_status append_string(const tw_encoder *encoder, bool is_json, tw_bytes text, tw_buffer *buffer) {
    bool is_as_it_stands = is_plain(is_json, text);
    size_t room = is_as_it_stands ? text.size + 2 : room_for_string(is_json, text);
    TW_TRY(tw_buffer_reserve(buffer, room + encoder->line_room));
    char *out = buffer->data + buffer->size;
    if (is_as_it_stands) {
        *out = '"';
        out = put(out + is_json, text.data, text.size);
        *out = '"';
        out += is_json;
    } else {
        out = put_quoted(out, is_json, text);
    }
    buffer->size = (size_t)(out - buffer->data);
    return TW_OK;
}

static tw_status append_value(const tw_encoder *encoder, uint32_t field, const tw_value *value, tw_buffer *buffer,
                              tw_worker *worker) {
    bool is_json = encoder->format == TW_FORMAT_JSON_LINES;
    if (value->kind == TW_NONE) {
        return is_json ? tw_buffer_append(buffer, "null", strlen("null")) : TW_OK;
    }
    const tw_spelling *spelling = tw_spelling_of(value->kind);
    if (!spelling) {
        return tw_fail(&worker->error, TW_BAD_TYPE,
                       "column '%s' holds a value of type %s, which cannot be written to a file", encoder->names[field],
                       tw_kind_name(value->kind));
    }
    tw_spelt spelt;
    tw_arena_mark start = tw_arena_here(&worker->scratch);
    TW_TRY(spelling->print(value, encoder->format, &worker->scratch, &spelt));
    tw_bytes text = spelt.text;
    if (is_json && !spelling->is_json_string) {
        TW_TRY(tw_buffer_reserve(buffer, text.size + encoder->line_room));
        TW_TRY(tw_buffer_append(buffer, text.data, text.size));
    } else {
        TW_TRY(append_string(encoder, is_json, text, buffer));
    }
    tw_arena_rewind(&worker->scratch, start);
    return TW_OK;
}

/* Writes one of the commonest cells, which fit the line's room; NULL for any other. */
TW_INLINE char *put_short_cell(char *out, bool is_json, const tw_column *column, uint32_t row) {
    tw_format_kind format = is_json ? TW_FORMAT_JSON_LINES : TW_FORMAT_CSV;
    if (tw_mark_at(column, row)) {
        char *after_none = is_json ? put_text(out, "null") : out;
        return column->marks[row] == TW_MARK_NONE ? after_none : NULL;
    }
    if (column->kind == TW_INT) {
        return tw_print_int(out, ((const int64_t *)column->values)[row]);
    }
    if (column->kind == TW_FLOAT) {
        return tw_print_float(out, ((const double *)column->values)[row], tw_float_style_of(format));
    }
    if (column->kind == TW_BOOL) {
        tw_bytes text = tw_bool_text(((const uint8_t *)column->values)[row], format);
        return put_padded(out, text.data, text.size);
    }
    const tw_view *views = column->values;
    return column->kind == TW_STR && !tw_view_is_long(&views[row]) ? put_short_string(out, is_json, &views[row]) : NULL;
}

TW_INLINE tw_status append_other_cell(const tw_encoder *encoder, bool is_json, const tw_chunk *chunk, uint32_t field,
                                      uint32_t row, tw_buffer *buffer, tw_worker *worker) {
    const tw_column *column = &chunk->columns[1 + field];
    if (column->kind == TW_STR && !tw_mark_at(column, row)) {
        return append_string(encoder, is_json, tw_view_bytes((const tw_view *)column->values + row), buffer);
    }
    tw_value value = tw_column_get(column, row);
    return append_value(encoder, field, &value, buffer, worker);
}

/* Lines. */

typedef struct {
    char text[LINE_END_BYTES + TW_NUMBER_TEXT_BYTES];
    size_t size;
    size_t overlap; /* It takes the place of this much, which is a CSV line's last comma. */
} line_end;

static void make_line_end(line_end *end, const tw_encoder *encoder, uint64_t time, const char *diff) {
    char *out = end->text;
    if (!encoder->is_log) {
        end->overlap = encoder->format == TW_FORMAT_CSV;
        out = put_text(out, end->overlap ? "\n" : &"{}\n"[encoder->field_count > 0]);
    } else if (encoder->format == TW_FORMAT_JSON_LINES) {
        out = put_text(put_text(out, encoder->field_count ? ",\"diff\":" : "{\"diff\":"), diff);
        out = put_text(tw_print_int(put_text(out, ",\"time\":"), (int64_t)time), "}\n");
    } else {
        out = put_text(put_text(put_text(tw_print_int(out, (int64_t)time), ","), diff), "\n");
    }
    end->size = (size_t)(out - end->text);
}

static tw_status repeat_line(tw_buffer *buffer, size_t line_start, int64_t weight) {
    size_t size = buffer->size - line_start;
    uint64_t copies = (weight < 0 ? -(uint64_t)weight : (uint64_t)weight) - 1;
    TW_TRY_ALLOC(copies <= SIZE_MAX / size);
    TW_TRY(tw_buffer_reserve(buffer, copies * size));
    for (; copies > 0; copies--) {
        TW_TRY(tw_buffer_append(buffer, buffer->data + line_start, size));
    }
    return TW_OK;
}

TW_INLINE tw_status append_line(const tw_encoder *encoder, bool is_json, const tw_chunk *chunk, uint32_t row,
                                const line_end *ending, tw_buffer *buffer, tw_worker *worker) {
    TW_TRY(tw_buffer_reserve(buffer, encoder->line_room));
    const tw_column *columns = chunk->columns + 1;
    const uint32_t field_count = encoder->field_count;
    char *out = buffer->data + buffer->size;
    for (uint32_t field = 0; field < field_count; field++) {
        out = is_json ? put_padded(out, encoder->keys[field].data, encoder->keys[field].size) : out;
        char *end = put_short_cell(out, is_json, &columns[field], row);
        if (!end) {
            buffer->size = (size_t)(out - buffer->data);
            TW_TRY(append_other_cell(encoder, is_json, chunk, field, row, buffer, worker));
            /* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a buffer with room has data. */
            end = buffer->data + buffer->size;
        }
        out = is_json ? end : put_text(end, ",");
    }
    if (!is_json && TW_UNLIKELY(ending->overlap)) {
        /* A lone None would make a blank line, which readers skip. */
        out = field_count == 1 && tw_mark_at(columns, row) ? put_text(out - 1, "\"\"") : out - 1;
    }
    memcpy(out, ending->text, LINE_END_BYTES);
    buffer->size = (size_t)(out - buffer->data) + ending->size;
    return TW_OK;
}

TW_INLINE tw_status append_lines(const tw_encoder *encoder, bool is_json, const tw_chunk *chunk, const line_end ends[2],
                                 tw_buffer *buffer, tw_worker *worker) {
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        size_t line_start = buffer->size;
        int64_t weight = tw_weight_at(chunk, row);
        TW_TRY(append_line(encoder, is_json, chunk, row, &ends[weight < 0], buffer, worker));
        if (TW_UNLIKELY(weight != 1 && weight != -1)) {
            TW_TRY(repeat_line(buffer, line_start, weight));
        }
    }
    return TW_OK;
}

tw_status tw_encode(const tw_encoder *encoder, const tw_chunk *chunk, uint64_t time, tw_buffer *out,
                    tw_worker *worker) {
    line_end ends[2] = {0};
    make_line_end(&ends[0], encoder, time, "1");
    make_line_end(&ends[1], encoder, time, "-1");
    size_t size_before = out->size;
    tw_status status = encoder->format == TW_FORMAT_JSON_LINES ? append_lines(encoder, true, chunk, ends, out, worker)
                                                               : append_lines(encoder, false, chunk, ends, out, worker);
    out->size = status == TW_OK ? out->size : size_before;
    return status;
}

/* Setting up. */

tw_status tw_encoder_check_names(const tw_field *fields, uint32_t field_count, tw_error *err) {
    for (const tw_field *field = fields; field < fields + field_count; field++) {
        if (strcmp(field->name, "time") == 0 || strcmp(field->name, "diff") == 0) {
            return tw_fail(err, TW_BAD_KEY,
                           "column '%s' has the name of one that the output adds (`time` and `diff`); rename it",
                           field->name);
        }
    }
    return TW_OK;
}

static tw_bytes name_of(const tw_encoder *encoder, uint32_t field) {
    return (tw_bytes){encoder->names[field], strlen(encoder->names[field])};
}

static tw_status make_keys(tw_encoder *encoder, tw_arena *arena) {
    encoder->keys = TW_ARRAY(arena, tw_bytes, encoder->field_count);
    TW_TRY_ALLOC(encoder->keys);
    for (uint32_t field = 0; field < encoder->field_count; field++) {
        size_t room = room_for_string(true, name_of(encoder, field)) + strlen(",:") + PIECE_BYTES;
        char *key = tw_arena_zeros(arena, room);
        TW_TRY_ALLOC(key);
        char *end = put_text(put_string(put_text(key, field ? "," : "{"), true, name_of(encoder, field)), ":");
        encoder->keys[field] = (tw_bytes){key, (size_t)(end - key)};
        encoder->line_room += room;
    }
    return TW_OK;
}

static tw_status make_header(tw_encoder *encoder, tw_arena *arena) {
    static const char added_names[] = "time,diff\n";
    size_t room = sizeof added_names;
    for (uint32_t field = 0; field < encoder->field_count; field++) {
        room += room_for_string(false, name_of(encoder, field)) + 1;
    }
    char *header = tw_arena_alloc(arena, room);
    TW_TRY_ALLOC(header);
    char *out = header;
    for (uint32_t field = 0; field < encoder->field_count; field++) {
        out = put_text(put_string(out, false, name_of(encoder, field)), ",");
    }
    out = encoder->is_log ? put_text(out, added_names) : put_text(out - 1, "\n");
    encoder->header = (tw_bytes){header, (size_t)(out - header)};
    return TW_OK;
}

static tw_status create(tw_format_kind format, bool is_log, const tw_field *fields, uint32_t field_count,
                        tw_arena *arena, tw_encoder **out, tw_error *err) {
    if (format != TW_FORMAT_CSV && format != TW_FORMAT_JSON_LINES) {
        return tw_fail(err, TW_BAD_VALUE, "a table can be written only as CSV or JSON Lines");
    }
    TW_TRY(is_log ? tw_encoder_check_names(fields, field_count, err) : TW_OK);
    tw_encoder *encoder = TW_ARRAY(arena, tw_encoder, 1);
    const char **names = TW_ARRAY(arena, const char *, field_count);
    TW_TRY_ALLOC(encoder && names);
    for (uint32_t field = 0; field < field_count; field++) {
        names[field] = tw_arena_copy_text(arena, fields[field].name);
        TW_TRY_ALLOC(names[field]);
    }
    *encoder = (tw_encoder){.format = format,
                            .is_log = is_log,
                            .field_count = field_count,
                            .names = names,
                            .header = {"", 0},
                            .line_room = ((size_t)field_count * (SHORT_CELL_BYTES + 1)) + LINE_END_BYTES};
    TW_TRY(format == TW_FORMAT_CSV ? make_header(encoder, arena) : make_keys(encoder, arena));
    *out = encoder;
    return TW_OK;
}

tw_status tw_encoder_create(tw_format_kind format, const tw_field *fields, uint32_t field_count, tw_arena *arena,
                            tw_encoder **out, tw_error *err) {
    return create(format, true, fields, field_count, arena, out, err);
}

tw_status tw_encoder_create_for_rows(tw_format_kind format, const tw_field *fields, uint32_t field_count,
                                     tw_arena *arena, tw_encoder **out, tw_error *err) {
    return create(format, false, fields, field_count, arena, out, err);
}

tw_bytes tw_encoder_header(const tw_encoder *encoder) { return encoder->header; }
