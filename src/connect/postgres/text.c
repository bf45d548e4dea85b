#include "connect/postgres/text.h"

#include "format/decoder.h"
#include "format/spelling.h"
#include "value/array.h"
#include "value/builder.h"
#include "value/calendar.h"
#include "value/datetime.h"
#include "value/tuple.h"
#include "value/utf8.h"

static tw_status require(bool holds) { return holds ? TW_OK : TW_BAD_VALUE; }

static tw_bytes take_bytes(tw_bytes *text, size_t size) {
    *text = (tw_bytes){text->data + size, text->size - size};
    return (tw_bytes){text->data - size, size};
}

static bool take_word(tw_bytes *text, const char *word) {
    size_t size = strlen(word);
    bool is_there = text->size >= size && memcmp(text->data, word, size) == 0;
    take_bytes(text, is_there ? size : 0);
    return is_there;
}

/* Scalars */

static bool take_digits(tw_bytes *text, __int128 *number) {
    size_t size = 0;
    for (*number = 0; size < TW_MIN(text->size, 20) && (uint8_t)(text->data[size] - '0') < 10; size++) {
        *number = (*number * 10) + (text->data[size] - '0');
    }
    take_bytes(text, size);
    return size > 0;
}

/* What follows the hours of 04:05:06.7. */
static bool take_clock(tw_bytes *text, __int128 hours, __int128 *nanoseconds) {
    __int128 minutes = 0;
    __int128 seconds = 0;
    int64_t fraction = 0;
    bool is_clock = take_digits(text, &minutes) && take_word(text, ":") && take_digits(text, &seconds) &&
                    (!take_word(text, ".") || tw_take_fraction(text, &fraction));
    *nanoseconds = (((((hours * 60) + minutes) * 60) + seconds) * (__int128)TW_SECOND) + fraction;
    return is_clock;
}

/* An interval such as "-1 years +2 mons 3 days -04:05:06.7", a time, or a number of microseconds. A year and a month
 * are as long as for the server's extract(epoch). */
static tw_status parse_duration(tw_bytes text, int64_t *out) {
    __int128 total = 0;
    do {
        int sign = take_word(&text, "-") ? -1 : 1;
        __int128 part = 0;
        take_word(&text, "+");
        TW_TRY(require(take_digits(&text, &part)));
        if (take_word(&text, ":")) {
            TW_TRY(require(take_clock(&text, part, &part)));
        } else if (take_word(&text, " year")) {
            part *= (365 * TW_DAY) + (6 * TW_HOUR);
        } else if (take_word(&text, " mon")) {
            part *= (__int128)30 * (__int128)TW_DAY;
        } else {
            part *= take_word(&text, " day") ? TW_DAY : TW_MICROSECOND;
        }
        take_word(&text, "s");
        total += sign * part;
        TW_TRY(require(total == (int64_t)total));
    } while (take_word(&text, " "));
    *out = (int64_t)total;
    return require(text.size == 0 && *out != INT64_MIN);
}

static tw_status parse_hex(tw_bytes text, tw_arena *arena, tw_bytes *out) {
    TW_TRY(require(take_word(&text, "\\x")));
    char *bytes = tw_arena_alloc(arena, text.size / 2);
    TW_TRY_ALLOC(bytes);
    for (size_t at = 0; at < text.size / 2; at++) {
        uint8_t high = text.data[2 * at];
        uint8_t low = text.data[(2 * at) + 1];
        /* A letter has bit 6 set, and its low bits count from 1. */
        bytes[at] = (char)((((high & 15) + (9 * (high >> 6))) << 4) | ((low & 15) + (9 * (low >> 6))));
    }
    *out = (tw_bytes){bytes, text.size / 2};
    return TW_OK;
}

/* The rest are spelt as in a CSV file, except that a date lacks its time. */
static tw_status parse_spelt(tw_bytes text, const tw_type *type, tw_arena *arena, tw_value *out) {
    static const char midnight[] = " 00:00:00";
    char *padded = tw_arena_alloc(arena, text.size + sizeof midnight + TW_DECODE_PADDING);
    TW_TRY_ALLOC(padded);
    TW_TRY(require(text.size > 0));
    text.data = memcpy(padded, text.data, text.size);
    if (type->kind == TW_NAIVE_TIME && text.size == strlen("2024-01-02")) {
        memcpy(padded + text.size, midnight, sizeof midnight);
        text.size += strlen(midnight);
    }
    return tw_spelling_of(type->kind)->parse(text, &(tw_parsing){type, TW_FORMAT_CSV, arena}, out);
}

static tw_status parse_scalar(tw_bytes text, const tw_type *type, tw_arena *arena, tw_value *out) {
    *out = (tw_value){.kind = type->kind, .as_bytes = text};
    switch (type->kind) {
    case TW_STR:
        return require(tw_utf8_valid_size(text) == text.size);
    case TW_BYTES:
    case TW_OBJECT:
        return parse_hex(text, arena, &out->as_bytes);
    case TW_DURATION:
        return parse_duration(text, &out->as_int);
    default:
        return parse_spelt(text, type, arena, out);
    }
}

/* Arrays, such as {{1,NULL},{"a b",c}}, and vectors, such as [1,2] */

static bool take_opening(tw_bytes *text) { return take_word(text, "{") || take_word(text, "["); }
static bool take_closing(tw_bytes *text) { return take_word(text, "}") || take_word(text, "]"); }

/* `*text` follows the opening quote. */
static tw_status take_quoted(tw_bytes *text, tw_arena *arena, tw_bytes *out) {
    size_t end = 0;
    while (end < text->size && text->data[end] != '"') {
        end += text->data[end] == '\\' ? 2 : 1;
    }
    TW_TRY(require(end < text->size));
    char *plain = tw_arena_alloc(arena, end);
    TW_TRY_ALLOC(plain);
    *out = (tw_bytes){plain, 0};
    for (size_t at = 0; at < end; at++) {
        at += text->data[at] == '\\';
        plain[out->size++] = text->data[at];
    }
    take_bytes(text, end + 1);
    return TW_OK;
}

static tw_status take_element(tw_bytes *text, const tw_type *type, tw_arena *arena, tw_value *out) {
    tw_bytes element;
    if (take_word(text, "\"")) {
        TW_TRY(take_quoted(text, arena, &element));
        return parse_scalar(element, type, arena, out);
    }
    /* An element may hold a square bracket, but a vector's last is the end of the text. */
    size_t size = 0;
    while (size + 1 < text->size && text->data[size] != ',' && text->data[size] != '}' && text->data[size] != '{') {
        size++;
    }
    element = take_bytes(text, size);
    if (size == strlen("NULL") && take_word(&element, "NULL")) {
        *out = (tw_value){.kind = TW_NONE};
        return require(tw_holds_none(*type));
    }
    return parse_scalar(element, type, arena, out);
}

/* Whether the list that has been opened, and has had `count` items, has ended. Otherwise takes any comma. */
static bool take_end(tw_bytes *text, uint64_t count) {
    if (count > 0) {
        return !take_word(text, ",");
    }
    return text->size <= 1 || text->data[0] == '}';
}

static tw_status take_tuple(tw_bytes *text, const tw_type *type, tw_arena *arena, tw_value *out) {
    TW_TRY(require(take_opening(text)));
    tw_value room[16];
    tw_builder items = tw_builder_make(room, sizeof room, arena);
    uint64_t count = 0;
    for (; !take_end(text, count); count++) {
        TW_TRY(require(type->is_list || count < type->item_count));
        tw_type item_type = tw_item_type(*type, count);
        tw_value item;
        TW_TRY((item_type.kind == TW_TUPLE ? take_tuple : take_element)(text, &item_type, arena, &item));
        TW_TRY(tw_builder_add(&items, &item, sizeof item));
    }
    TW_TRY(require(take_closing(text) && (type->is_list || count == type->item_count)));
    return tw_tuple_make((const tw_value *)items.data, count, arena, out);
}

typedef struct {
    tw_type element_type;
    uint32_t rank;
    uint64_t extents[TW_MAX_RANK];
    tw_builder elements;
} array_parser;

static tw_status take_axis(tw_bytes *text, array_parser *self, uint32_t axis) {
    if (axis == self->rank) {
        tw_value element;
        TW_TRY(take_element(text, &self->element_type, self->elements.arena, &element));
        uint64_t word = element.kind == TW_FLOAT ? tw_id_float_bits(element.as_float) : (uint64_t)element.as_int;
        return tw_builder_add(&self->elements, &word, sizeof word);
    }
    TW_TRY(require(take_opening(text)));
    uint64_t count = 0;
    for (; !take_end(text, count); count++) {
        TW_TRY(take_axis(text, self, axis + 1));
    }
    self->extents[axis] = count;
    return require(take_closing(text));
}

static tw_status take_array(tw_bytes *text, const tw_type *type, tw_arena *arena, tw_value *out) {
    array_parser self = {tw_type_of(tw_element_kind(type->kind)), .rank = type->rank};
    for (tw_bytes rest = *text; !type->rank && self.rank < TW_MAX_RANK && take_opening(&rest);) {
        self.rank++;
    }
    size_t header_size = tw_array_size(self.rank, 0);
    TW_TRY(tw_builder_open(&self.elements, header_size + text->size, arena));
    self.elements.at += header_size;
    TW_TRY(take_axis(text, &self, 0));
    tw_array_begin(self.elements.data, self.rank, self.extents);
    *out = (tw_value){.kind = type->kind, .as_bytes = tw_builder_bytes(&self.elements)};
    uint64_t count = 0;
    return require(tw_array_count(self.extents, self.rank, &count) &&
                   out->as_bytes.size == tw_array_size(self.rank, count));
}

static tw_status convert(const tw_value *cell, const tw_type *type, tw_arena *arena, tw_value *out) {
    if (cell->kind == TW_NONE) {
        *out = *cell;
        return require(tw_holds_none(*type));
    }
    tw_bytes text = cell->as_bytes;
    if (type->kind != TW_TUPLE && !tw_is_array(type->kind)) {
        return parse_scalar(text, type, arena, out);
    }
    /* An array whose positions do not start at 1 begins with its bounds, as in [0:1]={5,6}. */
    const char *brace = memchr(text.data, '{', text.size);
    take_bytes(&text, brace ? brace - text.data : 0);
    TW_TRY((type->kind == TW_TUPLE ? take_tuple : take_array)(&text, type, arena, out));
    return require(text.size == 0);
}

static const char *describe_wanted(const tw_value *cell, tw_kind kind) {
    (void)cell;
    switch (kind) {
    case TW_NAIVE_TIME:
    case TW_UTC_TIME:
        return "a time from 1678 to 2261";
    case TW_DURATION:
        return "a Duration, of at most 292 years";
    default:
        return NULL;
    }
}

const tw_sql_cells tw_pg_cells = {convert, describe_wanted};
