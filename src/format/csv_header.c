/* Finds a CSV file's header and delimiter: the first line, and the first delimiter, that give every field a column. */
#include <stdio.h>

#include "format/fault.h"
#include "format/readers.h"
#include "value/letter_case.h"
#include "value/utf8.h"

enum { NO_COLUMN = INT32_MAX, SEVERAL_COLUMNS = NO_COLUMN - 1, MAX_TITLE_LINES = 100, MAX_HEADER_BYTES = 32 << 20 };

/* The offset of the byte that ends the field or, with `whole_line`, the line that starts at `at`; or the text's size.
 */
static size_t find_end(tw_csv_syntax syntax, tw_bytes text, size_t at, bool whole_line) {
    tw_csv_mode mode = whole_line ? TW_CSV_LINE_START : TW_CSV_FIELD_START;
    for (; at < text.size; at++) {
        mode = tw_csv_step(syntax, mode, text.data[at]);
        if (mode == TW_CSV_LINE_START || (mode == TW_CSV_FIELD_START && !whole_line)) {
            break;
        }
    }
    return at;
}

static const char *separator_hint(tw_csv_syntax syntax, tw_bytes line) {
    static const struct {
        char byte;
        const char *hint;
    } separators[] = {
        {';', "; its columns look separated by semicolons, so set the delimiter to ';'"},
        {'\t', "; its columns look separated by tabs, so set the delimiter to '\\t'"},
        {'|', "; its columns look separated by bars, so set the delimiter to '|'"},
        {',', "; its columns look separated by commas, so set the delimiter to ','"},
    };
    const char *hint = "";
    size_t most = 0;
    for (size_t at = 0; at < line.size; at++) {
        most += line.data[at] == syntax.delimiter;
    }
    for (size_t index = 0; index < TW_COUNT_OF(separators); index++) {
        size_t count = 0;
        for (size_t at = 0; at < line.size; at++) {
            count += line.data[at] == separators[index].byte;
        }
        hint = count > most ? separators[index].hint : hint;
        most = TW_MAX(most, count);
    }
    return hint;
}

static bool is_word_byte(char byte) {
    return (uint8_t)byte >= 0x80 || (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

static const char *next_word_byte(const char *name) {
    while (*name && !is_word_byte(*name)) {
        name++;
    }
    return name;
}

/* Whether they are equal but for case, blanks and punctuation. */
static bool resembles(tw_bytes text, const char *name) {
    name = next_word_byte(name);
    for (size_t at = 0; at < text.size; at++) {
        if (is_word_byte(text.data[at])) {
            if (!*name || (*name | 0x20) != (text.data[at] | 0x20)) {
                return false;
            }
            name = next_word_byte(name + 1);
        }
    }
    return !*name && text.size;
}

/* Looks for the likely reason that `name` is not in the header `line`. */
static void blame_missing_name(tw_csv_syntax syntax, const char *name, tw_bytes line, tw_bad_record *bad) {
    char found[sizeof bad->cause / 2] = "";
    const char *hint = separator_hint(syntax, line);
    for (size_t at = 0, end = 0; at < line.size && !hint[0]; at = end + 1) {
        end = find_end(syntax, line, at, false);
        tw_bytes field = {line.data + at, end - at};
        if (resembles(field, name)) {
            (void)snprintf(found, sizeof found, "; names may differ only in case and blanks, and it has %s",
                           tw_excerpt_of(field).text);
            hint = found;
        }
    }
    tw_blame(bad, bad->record_start, "the column %s is not in the header, which is %s%s",
             tw_excerpt_of((tw_bytes){name, strlen(name)}).text, tw_excerpt_of(line).text, hint);
}

tw_status tw_csv_loose_name(tw_bytes *name, tw_arena *arena) {
    tw_bytes trimmed = tw_utf8_trim(*name);
    char *copy = tw_arena_zeros(arena, trimmed.size + TW_LANE_COUNT + tw_room_for_case(trimmed.size));
    TW_TRY_ALLOC(copy);
    for (size_t at = 0; at < trimmed.size; at++) {
        copy[at] = (char)(trimmed.data[at] == ' ' ? '_' : trimmed.data[at]);
    }
    *name = (tw_bytes){copy, trimmed.size};
    char *lower = copy + trimmed.size + TW_LANE_COUNT;
    char *end = tw_utf8_valid_size(*name) == name->size ? tw_change_case(lower, *name, TW_LOWER_CASE) : NULL;
    if (end) {
        *end = '\0';
        *name = (tw_bytes){lower, (size_t)(end - lower)};
    }
    return TW_OK;
}

/* Trying a line */

/* A line, as one delimiter splits it. */
typedef struct {
    tw_csv_syntax syntax;
    size_t start, end;
    uint32_t found_count;   /* Of the fields. */
    uint32_t missing_field; /* The first, or TW_NO_FIELD. */
    tw_bytes repeated;      /* A field's name that it has twice. */
    bool is_too_wide;
} candidate;

typedef struct {
    const tw_decoder *decoder;
    tw_bytes text;
    tw_arena *arena;
    struct tw_header_columns *columns;
    uint32_t *slot_columns;
} search;

static tw_bytes line_of(const search *self, const candidate *line) {
    return (tw_bytes){self->text.data + line->start, line->end - line->start};
}

static tw_status unquote(tw_csv_syntax syntax, tw_bytes *name, tw_arena *arena) {
    return name->size && tw_csv_is(name->data[0], syntax.quote) ? tw_csv_unquote(syntax, name, arena) : TW_OK;
}

/* The slot that a cell names, or TW_NO_SLOT. One that names a field exactly has no loose one. */
static tw_status find_slot(const search *self, tw_csv_syntax syntax, tw_bytes cell, bool is_loose, uint32_t *slot) {
    const tw_field_tree *tree = &self->decoder->tree;
    tw_arena_mark mark = tw_arena_here(self->arena);
    tw_bytes name = cell;
    TW_TRY(unquote(syntax, &name, self->arena));
    const tw_field_node *node = tw_field_tree_child(tree, tree->nodes, name);
    if (is_loose) {
        tree = &self->decoder->loose_tree;
        name = tw_utf8_trim(cell);
        TW_TRY(unquote(syntax, &name, self->arena));
        TW_TRY(tw_csv_loose_name(&name, self->arena));
        node = node ? NULL : tw_field_tree_child(tree, tree->nodes, name);
    }
    *slot = node ? node->slot : TW_NO_SLOT;
    tw_arena_rewind(self->arena, mark);
    return TW_OK;
}

/* Fills `slot_columns`, and counts the columns up to one past the limit. */
static tw_status place_names(const search *self, const candidate *tried, bool is_loose) {
    tw_bytes line = line_of(self, tried);
    struct tw_header_columns *columns = self->columns;
    for (uint32_t slot = 0; slot < self->decoder->format->field_count; slot++) {
        self->slot_columns[slot] = NO_COLUMN;
    }
    atomic_init(&columns->seen_marks, 0);
    columns->count = columns->named_count = 0;
    for (size_t at = 0, end = 0; at <= line.size && columns->count <= TW_MAX_CSV_COLUMNS; at = end + 1) {
        end = find_end(tried->syntax, line, at, false);
        tw_bytes cell = {line.data + at, end - at};
        uint32_t slot = TW_NO_SLOT;
        TW_TRY(find_slot(self, tried->syntax, cell, is_loose, &slot));
        if (slot != TW_NO_SLOT) {
            self->slot_columns[slot] = self->slot_columns[slot] == NO_COLUMN ? columns->count : SEVERAL_COLUMNS;
        }
        columns->count++;
        columns->named_count =
            slot != TW_NO_SLOT || tw_csv_has_text(tried->syntax, cell) ? columns->count : columns->named_count;
    }
    return TW_OK;
}

/* Gives the fields that have no column yet those of their names. A loose name serves only one. */
static tw_status place_fields(const search *self, candidate *tried, bool is_loose) {
    const tw_format *format = self->decoder->format;
    const tw_field_tree *tree = is_loose ? &self->decoder->loose_tree : &self->decoder->tree;
    TW_TRY(place_names(self, tried, is_loose));
    tried->missing_field = TW_NO_FIELD;
    for (uint32_t field = 0; field < format->field_count; field++) {
        uint32_t *column = &self->columns->of_fields[field];
        if (is_loose && *column != NO_COLUMN) {
            continue;
        }
        uint32_t *named = &self->slot_columns[tree->field_slots[field]];
        *column = *named;
        *named = is_loose ? NO_COLUMN : *named;
        tried->found_count += *column != NO_COLUMN;
        tried->missing_field = *column == NO_COLUMN ? TW_MIN(tried->missing_field, field) : tried->missing_field;
        if (*column == SEVERAL_COLUMNS) {
            tried->repeated = (tw_bytes){format->fields[field].name, strlen(format->fields[field].name)};
        }
    }
    return TW_OK;
}

/* Whether there is anything wrong with it as the header, which ends at `size`. */
static bool blame(const search *self, const candidate *line, size_t size, tw_bad_record *bad) {
    *bad = tw_bad_record_at(line->start, size);
    if (tw_blame_encoding(bad, self->text.data) || tw_csv_blame_quotes(line->syntax, bad, self->text.data)) {
        return true;
    }
    if (line->is_too_wide) {
        tw_blame(bad, line->start, "the header has more than the limit of %d columns", TW_MAX_CSV_COLUMNS);
    } else if (line->repeated.data) {
        tw_blame(bad, line->start, "the header has the column %s twice", tw_excerpt_of(line->repeated).text);
    } else if (line->missing_field != TW_NO_FIELD) {
        blame_missing_name(line->syntax, self->decoder->format->fields[line->missing_field].name, line_of(self, line),
                           bad);
    }
    return bad->cause[0] != '\0';
}

/* Searching */

/* The header takes the line feed of its CRLF, so that the records start at a boundary. SIZE_MAX if it may go on. */
static size_t after_line(tw_bytes text, size_t end, bool is_all) {
    end += end < text.size && text.data[end] == '\r';
    return end == text.size && !is_all ? SIZE_MAX : end + (end < text.size && text.data[end] == '\n');
}

/* Moves on to the next line that says anything. False if there is none, or it is not whole. */
static bool advance(tw_bytes text, bool is_all, candidate *line, size_t *at) {
    for (; *at < text.size; *at = line->end + 1) {
        *line = (candidate){.syntax = line->syntax, .start = *at, .end = find_end(line->syntax, text, *at, true)};
        if (!tw_csv_is_skipped(line->syntax, (tw_bytes){text.data + *at, line->end - *at}, false)) {
            *at = after_line(text, line->end, is_all);
            return *at != SIZE_MAX;
        }
    }
    *at = SIZE_MAX;
    return false;
}

/* Gives the first line that has every field or else, if there is any line, the first that has most. */
static tw_status find_best_line(const search *self, size_t first, bool is_all, candidate *best, size_t *tried_count) {
    static const char delimiters[] = ",;\t|";
    tw_csv_syntax given = self->decoder->csv;
    size_t count = self->decoder->format->csv.delimiter ? 1 : strlen(delimiters);
    size_t cursors[] = {first, first, first, first};
    bool has_tried = true;
    for (*tried_count = 0; *tried_count <= MAX_TITLE_LINES && has_tried; *tried_count += has_tried) {
        has_tried = false;
        for (size_t index = 0; index < count; index++) {
            candidate line = {.syntax = given};
            line.syntax.delimiter = (char)(index ? delimiters[index] : given.delimiter);
            bool is_possible = index == 0 || (cursors[index] < self->text.size &&
                                              memchr(self->text.data, delimiters[index], self->text.size) &&
                                              tw_csv_syntax_check(line.syntax, &(tw_error){0}) == TW_OK);
            if (!is_possible || !advance(self->text, is_all, &line, &cursors[index])) {
                cursors[index] = SIZE_MAX;
                continue;
            }
            has_tried = true;
            TW_TRY(place_fields(self, &line, false));
            TW_TRY(line.missing_field == TW_NO_FIELD ? TW_OK : place_fields(self, &line, true));
            line.is_too_wide = self->columns->count > TW_MAX_CSV_COLUMNS;
            *best = best->end == 0 || line.found_count > best->found_count ? line : *best;
            if (line.missing_field == TW_NO_FIELD) {
                return TW_OK;
            }
        }
    }
    return TW_OK;
}

/* Only the header's own bytes decide what is found, so that it can be read again from those alone. */
tw_header_result tw_read_csv_header(const tw_decoder *decoder, tw_bytes start, bool is_all, tw_arena *arena,
                                    tw_header *header, tw_bad_record *bad) {
    uint32_t field_count = decoder->format->field_count;
    bool is_at_limit = start.size > MAX_HEADER_BYTES;
    search self = {decoder, {start.data, TW_MIN(start.size, MAX_HEADER_BYTES)}, arena, NULL, NULL};
    self.columns = tw_arena_zeros(arena, sizeof *self.columns + (field_count * sizeof(uint32_t)));
    self.slot_columns = TW_ARRAY(arena, uint32_t, field_count);
    candidate best = {0};
    size_t tried_count = 0;
    if (!self.columns || !self.slot_columns ||
        find_best_line(&self, header->size, is_all && !is_at_limit, &best, &tried_count) != TW_OK) {
        return TW_HEADER_OUT_OF_MEMORY;
    }
    bool is_found = best.end && best.missing_field == TW_NO_FIELD;
    if (!is_found && !is_all && !is_at_limit && tried_count <= MAX_TITLE_LINES) {
        return TW_HEADER_NEEDS_MORE;
    }
    if (best.end == 0 && is_at_limit) {
        *bad = tw_bad_record_at(header->size, header->size);
        tw_blame(bad, header->size, "the header is longer than the limit of %d MiB. Is a closing quote missing?",
                 MAX_HEADER_BYTES >> 20);
        return TW_HEADER_BAD;
    }
    header->size = best.end ? after_line(self.text, best.end, true) : start.size;
    if (best.end == 0) {
        return TW_HEADER_READ;
    }
    self.columns->decoder = *decoder;
    self.columns->decoder.csv = best.syntax;
    self.columns->decoder.csv.line_end = start.data[header->size - 1] == '\r' ? '\r' : '\n';
    header->columns = self.columns;
    return blame(&self, &best, header->size, bad) ? TW_HEADER_BAD : TW_HEADER_READ;
}
