#include "format/decoder.h"

#include "base/os_encoding.h"
#include "format/csv_scan.h"
#include "format/fault.h"
#include "format/lines.h"
#include "format/readers.h"
#include "format/spelling.h"
#include "thalweg/parquet.h"
#include "value/json_scan.h"

bool tw_format_is_whole_file(tw_format_kind kind) { return kind == TW_FORMAT_TEXT_FILE || kind == TW_FORMAT_BINARY; }

bool tw_format_can_grow(tw_format_kind kind) { return !tw_format_is_whole_file(kind) && kind != TW_FORMAT_PARQUET; }

static bool has_schema(tw_format_kind kind) {
    return kind == TW_FORMAT_CSV || kind == TW_FORMAT_JSON_LINES || kind == TW_FORMAT_PARQUET;
}

static tw_status check_pointer(tw_format_kind format, const tw_source_field *field, tw_error *err) {
    size_t depth = 0;
    if (format != TW_FORMAT_JSON_LINES) {
        return tw_fail(err, TW_BAD_VALUE, "column '%s' has a JSON pointer, but the format is not JSON", field->name);
    }
    if (!tw_json_pointer_depth(field->json_pointer, &depth)) {
        return tw_fail(err, TW_BAD_VALUE,
                       "column '%s': '%s' is not a JSON pointer, which is empty or starts with '/', and writes '~' as "
                       "'~0' and a key's '/' as '~1'",
                       field->name, field->json_pointer);
    }
    if (depth > TW_JSON_MAX_DEPTH) {
        return tw_fail(err, TW_OVER_LIMIT, "column '%s': its JSON pointer is deeper than the limit of %d levels",
                       field->name, TW_JSON_MAX_DEPTH);
    }
    return TW_OK;
}

static tw_status check_field(tw_format_kind format, const tw_source_field *field, tw_error *err) {
    if (!tw_spelling_of(field->type.kind) || field->type.is_future) {
        return tw_fail(err, TW_BAD_TYPE, "column '%s' is of type %s, which cannot be read from a file", field->name,
                       tw_type_name(field->type).text);
    }
    const tw_value *fallback = &field->default_value;
    if (field->has_default && (fallback->kind == TW_ERROR || !tw_value_can_be_stored(fallback, field->type))) {
        return tw_fail(err, TW_BAD_TYPE, "column '%s' is of type %s, but its default is of type %s", field->name,
                       tw_type_name(field->type).text, tw_value_type_name(fallback).text);
    }
    return field->json_pointer ? check_pointer(format, field, err) : TW_OK;
}

static tw_status check_encoding(const tw_format *format, tw_error *err) {
    if (format->kind == TW_FORMAT_BINARY || format->kind == TW_FORMAT_PARQUET) {
        return tw_fail(err, TW_BAD_VALUE, "this format is not text, so it has no encoding");
    }
    tw_converter *converter = tw_converter_open(format->encoding);
    if (!converter) {
        return tw_fail(err, TW_BAD_VALUE, "this system's iconv does not know the encoding '%s'", format->encoding);
    }
    tw_converter_close(converter);
    return TW_OK;
}

tw_status tw_format_check(const tw_format *format, tw_error *err) {
    if ((unsigned)format->kind > TW_FORMAT_PARQUET) {
        return tw_fail(err, TW_BAD_VALUE, "there is no format number %d", (int)format->kind);
    }
    if (format->kind == TW_FORMAT_PARQUET && !format->parquet) {
        return tw_fail(err, TW_BAD_VALUE, "reading Parquet needs a tw_parquet_reader");
    }
    TW_TRY(format->encoding ? check_encoding(format, err) : TW_OK);
    if (!strchr(".,", format->csv.decimal_mark)) {
        return tw_fail(err, TW_BAD_VALUE, "the decimal mark must be a point or a comma");
    }
    tw_kind only_kind = format->kind == TW_FORMAT_BINARY ? TW_BYTES : TW_STR;
    if (!has_schema(format->kind) && (format->field_count != 1 || format->fields[0].type.kind != only_kind)) {
        return tw_fail(err, TW_BAD_TYPE, "this format gives one column, of type %s", tw_kind_name(only_kind));
    }
    for (uint32_t field = 0; field < format->field_count; field++) {
        TW_TRY(check_field(format->kind, &format->fields[field], err));
    }
    return format->kind == TW_FORMAT_CSV ? tw_csv_syntax_check(tw_csv_syntax_of(format->csv), err) : TW_OK;
}

static tw_status copy_field(tw_source_field *field, tw_arena *arena, tw_error *err) {
    TW_TRY(tw_type_keep(&field->type, arena, err));
    field->name = tw_arena_copy_text(arena, field->name);
    TW_TRY_ALLOC(field->name);
    if (field->json_pointer) {
        field->json_pointer = tw_arena_copy_text(arena, field->json_pointer);
        TW_TRY_ALLOC(field->json_pointer);
    }
    if (field->has_default && tw_is_view(field->default_value.kind)) {
        tw_bytes *bytes = &field->default_value.as_bytes;
        bytes->data = tw_arena_copy(arena, bytes->data, bytes->size);
        TW_TRY_ALLOC(bytes->data);
    }
    return TW_OK;
}

tw_status tw_format_keep(tw_format *format, tw_arena *arena, tw_error *err) {
    TW_TRY(tw_format_check(format, err));
    tw_source_field *fields = TW_COPY(arena, tw_source_field, format->fields, format->field_count);
    TW_TRY_ALLOC(fields);
    for (uint32_t index = 0; index < format->field_count; index++) {
        TW_TRY(copy_field(&fields[index], arena, err));
    }
    format->fields = fields;
    if (format->encoding) {
        format->encoding = tw_arena_copy_text(arena, format->encoding);
        TW_TRY_ALLOC(format->encoding);
    }
    if (format->parquet) {
        format->parquet = TW_COPY(arena, tw_parquet_reader, format->parquet, 1);
        TW_TRY_ALLOC(format->parquet);
    }
    return TW_OK;
}

static tw_status build_loose_tree(tw_decoder *decoder, tw_arena *arena) {
    tw_format loose = *decoder->format;
    tw_source_field *fields = TW_ZEROS(arena, tw_source_field, loose.field_count);
    TW_TRY_ALLOC(fields);
    for (uint32_t field = 0; field < loose.field_count; field++) {
        tw_bytes name = {loose.fields[field].name, strlen(loose.fields[field].name)};
        TW_TRY(tw_csv_loose_name(&name, arena));
        fields[field].name = name.data;
    }
    loose.fields = fields;
    return tw_field_tree_build(&decoder->loose_tree, &loose, arena);
}

tw_status tw_decoder_create(const tw_format *format, const bool *is_used, tw_arena *arena, tw_decoder **out) {
    tw_decoder *decoder = TW_ARRAY(arena, tw_decoder, 1);
    TW_TRY_ALLOC(decoder);
    *decoder = (tw_decoder){.format = format,
                            .is_used = TW_COPY(arena, bool, is_used, format->field_count),
                            .level = tw_simd_best_level(),
                            .csv = tw_csv_syntax_of(format->csv)};
    TW_TRY_ALLOC(decoder->is_used);
    TW_TRY(tw_field_tree_build(&decoder->tree, format, arena));
    TW_TRY(format->kind == TW_FORMAT_CSV ? build_loose_tree(decoder, arena) : TW_OK);
    *out = decoder;
    return TW_OK;
}

void tw_decoder_limit_simd(tw_decoder *decoder, tw_simd_level level) { decoder->level = TW_MIN(decoder->level, level); }

static bool starts_with(tw_bytes text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

enum { TELLING_BYTES = 4 };

/* What a file's first bytes show it to be, if that is not UTF-8 text. */
static const char *other_encoding(tw_bytes start) {
    const char *bytes = start.data;
    /* Without a byte order mark, UTF-16 shows in that every other byte of its ASCII is zero. */
    bool alternates =
        start.size >= TELLING_BYTES && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
    if (alternates || starts_with(start, "\xFF\xFE") || starts_with(start, "\xFE\xFF")) {
        return "the file is in UTF-16; save it as UTF-8, or read it with encoding=\"utf-16\"";
    }
    if (starts_with(start, "\x1F\x8B")) {
        return "the file is compressed with gzip; unpack it, or end its name in .gz";
    }
    return starts_with(start, "PK\3\4") ? "the file is a zip archive or a workbook, and not text" : NULL;
}

tw_header_result tw_decode_header(const tw_decoder *decoder, tw_bytes start, bool is_all, tw_arena *arena,
                                  tw_header *header, tw_bad_record *bad) {
    *header = (tw_header){0};
    if (decoder->format->kind == TW_FORMAT_BINARY || decoder->format->kind == TW_FORMAT_PARQUET) {
        return TW_HEADER_READ;
    }
    if (start.size < TELLING_BYTES && !is_all) {
        return TW_HEADER_NEEDS_MORE;
    }
    const char *cause = other_encoding(start);
    if (cause) {
        *bad = tw_bad_record_at(0, start.size);
        tw_blame(bad, 0, "%s", cause);
        return TW_HEADER_BAD;
    }
    header->size = tw_byte_order_mark_size(start);
    return decoder->format->kind == TW_FORMAT_CSV ? tw_read_csv_header(decoder, start, is_all, arena, header, bad)
                                                  : TW_HEADER_READ;
}

const tw_decoder *tw_decoder_after(const tw_decoder *decoder, const tw_header *header) {
    return header && header->columns ? &header->columns->decoder : decoder;
}

char tw_line_end_after(const tw_header *header) {
    return (char)(header->columns ? header->columns->decoder.csv.line_end : '\n');
}

size_t tw_next_boundary(const tw_decoder *decoder, tw_bytes records, size_t at_least) {
    if (decoder->format->kind == TW_FORMAT_CSV) {
        return tw_csv_next_boundary(decoder->level, decoder->csv, records, at_least);
    }
    return tw_format_is_whole_file(decoder->format->kind) ? TW_NO_BOUNDARY : tw_next_line(records, '\n', at_least);
}

size_t tw_last_boundary(const tw_decoder *decoder, tw_bytes records) {
    if (decoder->format->kind == TW_FORMAT_CSV) {
        return tw_csv_last_boundary(decoder->level, decoder->csv, records);
    }
    return tw_format_is_whole_file(decoder->format->kind) ? 0 : tw_last_line(records, '\n');
}

tw_status tw_decode(const tw_decoder *decoder, const tw_decode_job *job, tw_worker *worker) {
    static tw_reader *const readers[] = {
        [TW_FORMAT_CSV] = tw_read_csv,
        [TW_FORMAT_JSON_LINES] = tw_read_json_lines,
        [TW_FORMAT_TEXT_LINES] = tw_read_text_lines,
        [TW_FORMAT_TEXT_FILE] = tw_read_whole_file,
        [TW_FORMAT_BINARY] = tw_read_whole_file,
    };
    TW_TRY(job->records.size <= UINT32_MAX ? TW_OK : TW_OVER_LIMIT);
    tw_arena_mark start = tw_arena_here(&worker->scratch);
    tw_status status = readers[decoder->format->kind](tw_decoder_after(decoder, job->header), job, worker);
    tw_arena_rewind(&worker->scratch, start);
    return status;
}
