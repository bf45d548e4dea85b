#include "format/csv_syntax.h"

#include "format/fault.h"
#include "value/json_scan.h"

tw_csv_syntax tw_csv_syntax_of(tw_csv_dialect dialect) {
    tw_csv_syntax syntax = {
        .delimiter = (char)(dialect.delimiter ? dialect.delimiter : ','), .comment = dialect.comment, .line_end = '\n'};
    if (!dialect.ignores_quotes) {
        syntax.quote = (char)(dialect.quote ? dialect.quote : '"');
        /* A quote that escapes a quote is a doubled one. */
        bool quote_escapes = dialect.escape == syntax.quote;
        syntax.escape = (char)(quote_escapes ? 0 : dialect.escape);
        syntax.doubles_quotes = quote_escapes || !dialect.ignores_doubled_quotes;
    }
    return syntax;
}

tw_status tw_csv_syntax_check(tw_csv_syntax syntax, tw_error *err) {
    static const char *const names[] = {"delimiter", "quote", "escape", "comment character"};
    const char bytes[] = {syntax.delimiter, syntax.quote, syntax.escape, syntax.comment};
    for (size_t index = 0; index < sizeof bytes; index++) {
        if ((uint8_t)bytes[index] >= 0x80 || bytes[index] == '\n' || bytes[index] == '\r') {
            return tw_fail(err, TW_BAD_VALUE, "the CSV %s must be an ASCII character other than a line end",
                           names[index]);
        }
        const char *twin = bytes[index] ? memchr(bytes, bytes[index], index) : NULL;
        if (twin) {
            return tw_fail(err, TW_BAD_VALUE, "the CSV %s and %s must differ, but both are %s", names[twin - bytes],
                           names[index], tw_excerpt_of((tw_bytes){twin, 1}).text);
        }
    }
    return TW_OK;
}

bool tw_csv_is_skipped(tw_csv_syntax syntax, tw_bytes line, bool blanks_are_a_value) {
    if (line.size == 0 || tw_csv_is(line.data[0], syntax.comment)) {
        return true;
    }
    size_t at = 0;
    while (at < line.size && tw_csv_is_blank(line.data[at]) && line.data[at] != syntax.delimiter) {
        at++;
    }
    return at == line.size && !blanks_are_a_value;
}

bool tw_csv_has_text(tw_csv_syntax syntax, tw_bytes cells) {
    tw_csv_mode mode = TW_CSV_FIELD_START;
    for (size_t at = 0; at < cells.size; at++) {
        char byte = cells.data[at];
        tw_csv_mode next = tw_csv_step(syntax, mode, byte);
        bool encloses = tw_csv_is(byte, syntax.quote) && mode != TW_CSV_AFTER_QUOTE;
        if (!tw_csv_ends_field(next) && !tw_csv_is_blank(byte) && !encloses) {
            return true;
        }
        mode = next;
    }
    return false;
}

bool tw_csv_blame_quotes(tw_csv_syntax syntax, tw_bad_record *bad, const char *records) {
    tw_csv_mode mode = TW_CSV_LINE_START;
    size_t field_start = bad->record_start;
    size_t at = field_start;
    while (at < bad->record_end && mode != TW_CSV_STRAY) {
        mode = tw_csv_step(syntax, mode, records[at++]);
        field_start = tw_csv_ends_field(mode) ? at : field_start;
    }
    if (mode != TW_CSV_STRAY && !tw_csv_is_in_quotes(mode)) {
        return false;
    }
    tw_excerpt field = tw_excerpt_of((tw_bytes){records + field_start, at - field_start});
    if (mode == TW_CSV_STRAY) {
        tw_blame(bad, field_start,
                 "text follows the closing quote in %s; either a quote is missing, or one inside the field is not %s",
                 field.text, syntax.doubles_quotes ? "doubled" : "escaped");
    } else {
        tw_blame(bad, field_start, "the quote that opens %s is never closed", field.text);
    }
    return true;
}

tw_status tw_csv_unquote(tw_csv_syntax syntax, tw_bytes *field, tw_arena *arena) {
    char *text = tw_arena_alloc(arena, field->size + TW_JSON_PADDING); /* It may be JSON. */
    TW_TRY_ALLOC(text);
    uint8_t escape = (uint8_t)(syntax.escape ? syntax.escape : syntax.quote);
    const char *end = field->data + field->size;
    char *out = text;
    for (const char *at = field->data + 1; at < end;) {
        tw_lanes bytes = tw_load_lanes(at);
        memcpy(out, &bytes, sizeof bytes);
        uint32_t stops = tw_lane_bits((bytes == (uint8_t)syntax.quote) | (bytes == escape));
        size_t plain = tw_lanes_before(stops, (size_t)(end - at));
        at += plain;
        out += plain;
        /* An escape or a quote gives way to the byte after it, if there is one. */
        if (plain < TW_LANE_COUNT && ++at < end) {
            *out++ = *at++;
        }
    }
    *field = (tw_bytes){text, (size_t)(out - text)};
    return TW_OK;
}
