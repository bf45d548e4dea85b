/* The rules by which a cell becomes a value. They see only the cells that the loops of quick_cells.c decline. */
#include "format/cell.h"

#include <stdio.h>

#include "format/decimal_marks.h"
#include "format/fault.h"
#include "format/nested.h"
#include "format/quick_cells.h"
#include "format/spelling.h"
#include "value/json.h"
#include "value/json_compact.h"
#include "value/loose_time.h"
#include "value/utf8.h"

typedef struct {
    const tw_source_field *field;
    const tw_spelling *spelling;
    const tw_decoder *decoder;
    tw_cell_run run;
    tw_arena *arena;
} cell_reader;

static tw_status give(tw_value value, tw_value *out) {
    *out = value;
    return TW_OK;
}

static tw_status unquote(const cell_reader *reader, tw_bytes *cell) {
    tw_bytes inside = tw_without_quotes(*cell, true);
    bool is_escaped = tw_cell_is_escaped(reader->run, inside);
    if (is_escaped && !reader->run.is_json) {
        return tw_csv_unquote(reader->decoder->csv, cell, reader->arena);
    }
    *cell = inside;
    return is_escaped ? tw_json_unescape(cell, reader->arena) : TW_OK;
}

static bool is_time(tw_kind kind) { return kind == TW_NAIVE_TIME || kind == TW_UTC_TIME; }

/* For a text that is not spelt as we would. */
static tw_loose_result read_loosely(const tw_format *format, tw_kind kind, tw_bytes text, tw_value *out) {
    out->kind = kind;
    if (is_time(kind)) {
        return tw_parse_loose_time(tw_utf8_trim(text), kind == TW_UTC_TIME, &out->as_int);
    }
    return format->kind == TW_FORMAT_CSV && (kind == TW_INT || kind == TW_FLOAT)
               ? tw_parse_loose_number(tw_utf8_trim(text), format->csv.decimal_mark, out)
               : TW_LOOSE_BAD;
}

static tw_status or_loosely(tw_status status, const cell_reader *reader, tw_bytes text, tw_value *out) {
    return status == TW_BAD_VALUE &&
                   read_loosely(reader->decoder->format, reader->field->type.kind, text, out) == TW_LOOSE_READ
               ? TW_OK
               : status;
}

/* Then a point sets thousands apart. */
static bool has_decimal_commas(const tw_decoder *decoder, tw_kind kind) {
    return kind == TW_FLOAT && decoder->format->csv.decimal_mark == ',';
}

static tw_status read_csv_cell(const cell_reader *reader, tw_bytes text, bool was_quoted, tw_value *out) {
    const tw_source_field *field = reader->field;
    tw_kind kind = field->type.kind == TW_ANY ? TW_STR : field->type.kind;
    const tw_spelling *spelling = field->type.kind == TW_ANY ? tw_spelling_of(TW_STR) : reader->spelling;
    if (text.size == 0 && field->has_default && kind != TW_STR) {
        return give(field->default_value, out);
    }
    text = spelling->is_free_text || text.size == 0 ? text : tw_utf8_trim(text);
    bool is_none = spelling->is_free_text ? text.size == 0 && !was_quoted : tw_spells_none(text);
    bool is_json_null = kind == TW_JSON && tw_bytes_compare(text, TW_JSON_NULL.as_bytes) == 0;
    if (is_none && !is_json_null && (field->type.is_optional || kind == TW_NONE)) {
        return give((tw_value){.kind = TW_NONE}, out);
    }
    tw_status status = has_decimal_commas(reader->decoder, kind) && memchr(text.data, '.', text.size)
                           ? TW_BAD_VALUE
                           : spelling->parse(text, &(tw_parsing){&field->type, TW_FORMAT_CSV, reader->arena}, out);
    return or_loosely(status, reader, text, out);
}

static tw_status read_json_cell(const cell_reader *reader, tw_bytes text, bool was_quoted, tw_value *out) {
    const tw_source_field *field = reader->field;
    if (!was_quoted && text.size == 0) {
        return field->has_default ? give(field->default_value, out) : TW_BAD_VALUE;
    }
    tw_status status =
        tw_parse_json_cell(text, was_quoted, &(tw_parsing){&field->type, TW_FORMAT_JSON_LINES, reader->arena}, out);
    if (status == TW_BAD_VALUE && !was_quoted && field->type.kind == TW_INT) {
        out->kind = TW_INT;
        return tw_parse_loose_number(text, '.', out) == TW_LOOSE_READ ? TW_OK : status;
    }
    return was_quoted ? or_loosely(status, reader, text, out) : status;
}

/* Gives TW_BAD_VALUE if the cell is no value of its field's type. */
static tw_status read_cell(const cell_reader *reader, uint32_t row, tw_value *out) {
    tw_bytes cell = tw_cell_at(reader->run, row);
    /* The quotes of a JSON string are part of a Json value. */
    bool keeps_quotes = reader->run.is_json && reader->field->type.kind == TW_JSON;
    bool was_quoted = !keeps_quotes && tw_cell_is_quoted(reader->run, cell);
    if (was_quoted) {
        TW_TRY(unquote(reader, &cell));
    }
    return reader->run.is_json ? read_json_cell(reader, cell, was_quoted, out)
                               : read_csv_cell(reader, cell, was_quoted, out);
}

/* Says what is wrong with the JSON in a cell, or else which type it should have had. Nothing for other kinds. */
static void describe_nested_fault(const tw_located *batch, uint32_t field, tw_bytes cell, char *out, size_t room) {
    tw_type type = batch->decoder->format->fields[field].type;
    *out = '\0';
    if (tw_spelling_of(type.kind)->parse != tw_parse_nested) {
        return;
    }
    cell_reader reader = {
        .decoder = batch->decoder, .run = tw_cell_run_of(batch, field), .arena = &batch->worker->scratch};
    if (!reader.run.is_json && tw_cell_is_quoted(reader.run, cell) && unquote(&reader, &cell) != TW_OK) {
        return;
    }
    tw_json_scanner scanner = {.end = cell.data + cell.size};
    if (tw_json_compact(&scanner, cell.data, reader.arena, &cell) == TW_BAD_VALUE) {
        (void)snprintf(out, room, ": %s", scanner.fault);
    } else if (tw_json_is_deeper(cell, TW_MAX_NESTING)) {
        (void)snprintf(out, room, ": nesting is deeper than the limit of %d levels", TW_MAX_NESTING);
    } else {
        (void)snprintf(out, room, " that fits %s", tw_type_name(type).text);
    }
}

static bool blame_ambiguity(const tw_located *batch, uint32_t field, tw_bytes cell, tw_bad_record *bad) {
    const tw_decoder *decoder = batch->decoder;
    tw_kind kind = decoder->format->fields[field].type.kind;
    cell_reader reader = {.decoder = decoder, .run = tw_cell_run_of(batch, field), .arena = &batch->worker->scratch};
    size_t offset = (size_t)(cell.data - reader.run.records);
    if ((tw_cell_is_quoted(reader.run, cell) && unquote(&reader, &cell) != TW_OK) ||
        read_loosely(decoder->format, kind, cell, &(tw_value){0}) != TW_LOOSE_AMBIGUOUS) {
        return false;
    }
    if (is_time(kind)) {
        char mark = memchr(cell.data, '/', cell.size) ? '/' : '-';
        tw_blame(bad, offset,
                 "%s is ambiguous, since its day or its month may come first. Read the column as a str, and parse that "
                 "with dt.strptime and a format that starts with \"%%d%c%%m%c%%Y\" or \"%%m%c%%d%c%%Y\"",
                 tw_excerpt_of(cell).text, mark, mark, mark, mark);
    } else {
        tw_blame(
            bad, offset,
            "%s is ambiguous, since its mark may come before decimals or thousands. Say which one the decimals follow, "
            "as in csv_settings=pw.io.CsvParserSettings(delimiter=%s, decimal_mark=',')",
            tw_excerpt_of(cell).text, tw_excerpt_of((tw_bytes){&decoder->csv.delimiter, 1}).text);
    }
    return true;
}

void tw_blame_cell(const tw_located *batch, uint32_t row, uint32_t field, tw_bad_record *bad) {
    const tw_source_field *source = &batch->decoder->format->fields[field];
    const tw_spelling *spelling = tw_spelling_of(source->type.kind);
    tw_cell_run run = tw_cell_run_of(batch, field);
    tw_bytes cell = tw_cell_at(run, row);
    size_t offset = (size_t)(cell.data - run.records);
    bad->field = field;
    if (run.is_json && cell.size == 0) {
        const char *path = source->json_pointer ? source->json_pointer : source->name;
        tw_blame(bad, offset, "the line has %s %s, and the column has no default",
                 source->json_pointer ? "nothing at" : "no key", tw_excerpt_of((tw_bytes){path, strlen(path)}).text);
        return;
    }
    if (blame_ambiguity(batch, field, cell, bad)) {
        return;
    }
    bool is_none = run.is_json ? cell.data[0] == 'n' : tw_spells_none(tw_utf8_trim(cell));
    char detail[sizeof(tw_type_text) + 32] = ", and the column is not optional";
    if (!is_none && is_time(source->type.kind)) {
        (void)snprintf(detail, sizeof detail, "; for other spellings, read a str and use dt.strptime");
    } else if (!is_none) {
        describe_nested_fault(batch, field, cell, detail, sizeof detail);
    }
    tw_blame(bad, offset, "%s is not %s%s", cell.size ? tw_excerpt_of(cell).text : "an empty field",
             run.is_json ? spelling->in_json : spelling->in_csv, detail);
}

static tw_status convert_slowly(const cell_reader *reader, uint32_t row, tw_writer *writer, bool *has_errors) {
    tw_value value;
    tw_status status = read_cell(reader, row, &value);
    if (status == TW_BAD_VALUE) {
        *has_errors = true;
        return tw_writer_mark(writer, row, TW_MARK_ERROR);
    }
    TW_TRY(status);
    return tw_writer_borrow(writer, row, &value);
}

tw_status tw_convert_cells(const tw_located *batch, uint32_t field, tw_column *out, bool *has_bad_cells) {
    const tw_decoder *decoder = batch->decoder;
    const tw_source_field *source = &decoder->format->fields[field];
    tw_kind kind = source->type.kind;
    cell_reader reader = {source, tw_spelling_of(kind), decoder, tw_cell_run_of(batch, field), &batch->worker->scratch};
    tw_arena_mark start = tw_arena_here(reader.arena);
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, kind, batch->row_count + 1, reader.arena));
    /* A binary file's bytes are taken as they are, like a string's. */
    tw_kind quick_kind = decoder->format->kind == TW_FORMAT_BINARY ? TW_STR : kind;
    quick_kind = has_decimal_commas(decoder, kind) ? TW_NONE : quick_kind;
    tw_row declined[TW_CHUNK_ROWS];
    uint32_t declined_count =
        tw_convert_quickly(decoder->level, reader.run, quick_kind, decoder->is_used[field], writer.values, declined);
    TW_TRY(kind == TW_FLOAT && decoder->format->kind == TW_FORMAT_CSV
               ? tw_watch_decimal_marks(batch, field, declined, declined_count)
               : TW_OK);
    bool has_errors = false;
    for (uint32_t index = 0; index < declined_count; index++) {
        TW_TRY(convert_slowly(&reader, declined[index], &writer, &has_errors));
    }
    *out = tw_writer_column(&writer);
    *has_bad_cells |= has_errors;
    if (!decoder->is_used[field] && !has_errors) {
        *out = (tw_column){.kind = kind};
        tw_arena_rewind(reader.arena, start);
    }
    return TW_OK;
}
