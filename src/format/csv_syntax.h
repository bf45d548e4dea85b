/* csv_syntax.h: what CSV is, as a machine that takes one byte at a time. csv_scan.c is the same, 64 at a time.
 *
 * A quote opens a field only as its first byte, and elsewhere outside quotes is text. A line feed and a carriage return
 * each end a line, so CRLF ends one and adds a blank one. */
#ifndef TW_FORMAT_CSV_SYNTAX_H
#define TW_FORMAT_CSV_SYNTAX_H

#include "format/decoder.h"

/* A dialect with its defaults filled in. A byte of 0 means that there is none. */
typedef struct {
    char delimiter, quote, escape, comment;
    bool doubles_quotes;
    char line_end; /* The one that boundaries follow. */
} tw_csv_syntax;

tw_csv_syntax tw_csv_syntax_of(tw_csv_dialect dialect);
TW_MUST_CHECK tw_status tw_csv_syntax_check(tw_csv_syntax syntax, tw_error *err);

/* Where the machine is after a byte. csv_scan.c computes the first five by their numbers. */
typedef enum {
    TW_CSV_BARE = 0,
    TW_CSV_FIELD_START = 1,
    TW_CSV_LINE_START = 2,
    TW_CSV_AFTER_QUOTE = 3,
    TW_CSV_QUOTED = 4,
    TW_CSV_ESCAPED = 5,
    TW_CSV_AFTER_BLANKS = 6, /* That follow a closing quote. */
    TW_CSV_STRAY = 7,        /* In other text that follows one, which is a fault. */
    TW_CSV_COMMENT = 8,
} tw_csv_mode;

TW_INLINE bool tw_csv_is_blank(char byte) { return byte == ' ' || byte == '\t'; }
TW_INLINE bool tw_csv_is(char byte, char special) { return byte == special && special; }
TW_INLINE bool tw_csv_is_in_quotes(tw_csv_mode mode) { return mode == TW_CSV_QUOTED || mode == TW_CSV_ESCAPED; }
TW_INLINE bool tw_csv_ends_field(tw_csv_mode mode) { return mode == TW_CSV_FIELD_START || mode == TW_CSV_LINE_START; }

TW_INLINE tw_csv_mode tw_csv_step(tw_csv_syntax syntax, tw_csv_mode mode, char byte) {
    if (mode == TW_CSV_QUOTED && byte == syntax.quote) {
        return TW_CSV_AFTER_QUOTE;
    }
    if (tw_csv_is_in_quotes(mode)) {
        return mode == TW_CSV_QUOTED && tw_csv_is(byte, syntax.escape) ? TW_CSV_ESCAPED : TW_CSV_QUOTED;
    }
    if (byte == '\n' || byte == '\r') {
        return TW_CSV_LINE_START;
    }
    if (mode == TW_CSV_COMMENT || (mode == TW_CSV_LINE_START && tw_csv_is(byte, syntax.comment))) {
        return TW_CSV_COMMENT;
    }
    if (byte == syntax.delimiter) {
        return TW_CSV_FIELD_START;
    }
    if (tw_csv_ends_field(mode)) {
        return tw_csv_is(byte, syntax.quote) ? TW_CSV_QUOTED : TW_CSV_BARE;
    }
    if (mode == TW_CSV_AFTER_QUOTE && byte == syntax.quote && syntax.doubles_quotes) {
        return TW_CSV_QUOTED;
    }
    if (mode == TW_CSV_AFTER_QUOTE || mode == TW_CSV_AFTER_BLANKS) {
        return tw_csv_is_blank(byte) ? TW_CSV_AFTER_BLANKS : TW_CSV_STRAY;
    }
    return mode;
}

/* Whether `line` is a comment or, where that cannot be a value, holds only blanks. */
bool tw_csv_is_skipped(tw_csv_syntax syntax, tw_bytes line, bool blanks_are_a_value);

/* Whether some cells have more in them than blanks and quotes. */
bool tw_csv_has_text(tw_csv_syntax syntax, tw_bytes cells);

/* Blames the record's first field whose quotes are not closed where it ends, and returns whether there is one. */
bool tw_csv_blame_quotes(tw_csv_syntax syntax, tw_bad_record *bad, const char *records);

/* Replaces a field that is in quotes, and not at fault, with its text, which is padded as the field is. */
TW_MUST_CHECK tw_status tw_csv_unquote(tw_csv_syntax syntax, tw_bytes *field, tw_arena *arena);

#endif
