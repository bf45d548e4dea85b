/* Reads an Arrow array a value at a time. It takes every type, and says what is wrong with a value. */
#include "column/arrow_reader.h"
#include "value/array.h"
#include "value/base64.h"
#include "value/builder.h"
#include "value/datetime.h"
#include "value/json_compact.h"
#include "value/number.h"
#include "value/tuple.h"
#include "value/utf8.h"

enum { DECIMAL_TEXT_BYTES = 48, FIRST_JSON_BYTES = 256 };

static tw_status require(tw_arrow_reading *job, bool holds, const char *fault) {
    job->fault = fault;
    return holds ? TW_OK : TW_BAD_VALUE;
}

/* A null count may be unknown, and covers rows that a slice leaves out. */
int64_t tw_arrow_find_null(const tw_arrow_reader *reader, int64_t first, int64_t count) {
    const struct ArrowArray *array = reader->array;
    bool has_only_nulls = reader->layout == TW_ARROW_NULLS;
    for (int64_t row = first; row < first + count && (has_only_nulls || tw_arrow_may_be_null(array)); row++) {
        if (has_only_nulls || !tw_arrow_bit(array->buffers[0], array->offset + row)) {
            return row;
        }
    }
    return -1;
}

/* Scalars */

static double float_at(const tw_arrow_reader *self, int64_t at) {
    int64_t bits = tw_arrow_integer(self->array, self->width, false, at);
    if (self->width == 2) {
        int exponent = (int)(bits >> 10) & 31;
        double fraction = (double)(bits & 1023);
        double special = bits & 1023 ? NAN : INFINITY;
        double size = exponent == 31 ? special : ldexp(fraction + (exponent ? 1024 : 0), TW_MAX(exponent, 1) - 25);
        return bits >> 15 ? -size : size;
    }
    union {
        int64_t bits;
        float narrow;
        double wide;
    } number = {bits};
    return self->width == 4 ? number.narrow : number.wide;
}

/* A float is parsed from the digits, since dividing by a power of ten would round twice. */
static tw_status read_decimal(const tw_arrow_reader *self, int64_t at, tw_arrow_reading *job, tw_value *out) {
    __int128 number;
    if (self->width == sizeof number) {
        memcpy(&number, (const char *)self->array->buffers[1] + (at * sizeof number), sizeof number);
    } else {
        number = tw_arrow_integer(self->array, self->width, true, at);
    }
    char *end = tw_arena_zeros(job->arena, (size_t)2 * DECIMAL_TEXT_BYTES);
    TW_TRY_ALLOC(end);
    end += DECIMAL_TEXT_BYTES;
    char *start = end;
    unsigned __int128 rest = number < 0 ? -(unsigned __int128)number : (unsigned __int128)number;
    for (int64_t place = 0; rest || place <= self->scale; place++, rest /= 10) {
        if (place && place == self->scale) {
            *--start = '.';
        }
        *--start = (char)('0' + (int)(rest % 10));
    }
    if (number < 0) {
        *--start = '-';
    }
    out->as_bytes = (tw_bytes){start, (size_t)(end - start)};
    return require(job, self->kind == TW_STR || tw_parse_float(out->as_bytes, &out->as_float), "a bad decimal");
}

static tw_status read_integer(const tw_arrow_reader *self, int64_t at, tw_arrow_reading *job, tw_value *out) {
    bool is_signed = self->layout == TW_ARROW_SIGNED;
    int64_t number = tw_arrow_integer(self->array, self->width, is_signed, at);
    if (self->kind == TW_FLOAT) {
        out->as_float = is_signed ? (double)number : (double)(uint64_t)number;
        return TW_OK;
    }
    TW_TRY(require(job, is_signed || number >= 0, "a number that is too large for an int"));
    return require(job, !__builtin_mul_overflow(number, self->scale, &out->as_int),
                   self->kind == TW_DURATION ? "a duration of over 292 years"
                                             : "a time outside the years 1677 to 2262");
}

static tw_bytes bytes_at(const tw_arrow_reader *self, int64_t at) {
    const struct ArrowArray *array = self->array;
    if (self->layout == TW_ARROW_VIEWS) {
        return tw_arrow_viewed_bytes(array, at);
    }
    bool is_fixed = self->layout == TW_ARROW_FIXED_BYTES;
    int64_t start = is_fixed ? at * self->width : tw_arrow_integer(array, self->width, true, at);
    int64_t size = is_fixed ? self->width : tw_arrow_integer(array, self->width, true, at + 1) - start;
    return (tw_bytes){size ? (const char *)array->buffers[is_fixed ? 1 : 2] + start : "", (size_t)size};
}

static tw_status compact_json(tw_bytes text, tw_arrow_reading *job, tw_value *out) {
    char *padded = tw_arena_alloc(job->arena, text.size + TW_JSON_PADDING);
    TW_TRY_ALLOC(padded);
    memcpy(padded, text.data, text.size);
    memset(padded + text.size, 0, TW_JSON_PADDING);
    job->fault = "text that is not JSON";
    return tw_json_compact(&(tw_json_scanner){.end = padded + text.size}, padded, job->arena, &out->as_bytes);
}

static tw_status read_bytes(const tw_arrow_reader *self, int64_t at, tw_arrow_reading *job, tw_value *out) {
    tw_bytes bytes = bytes_at(self, at);
    TW_TRY(require(job, bytes.size < TW_MAX_VIEW_BYTES, "a value of over 4 GiB"));
    TW_TRY(require(job, self->natural != TW_STR || tw_utf8_valid_size(bytes) == bytes.size, "text that is not UTF-8"));
    if (self->kind == TW_POINTER) {
        return require(job, tw_id_parse(bytes, &out->as_id), "text that is not a Pointer");
    }
    out->as_bytes = bytes;
    return self->kind == TW_JSON ? compact_json(bytes, job, out) : TW_OK;
}

/* Lists and structs */

/* The items of a list, or the fields of a struct. */
typedef struct {
    const tw_arrow_reader *whole;
    int64_t first, count;
} members;

tw_arrow_range tw_arrow_items(const tw_arrow_reader *list, int64_t at) {
    if (list->layout == TW_ARROW_FIXED_LISTS) {
        return (tw_arrow_range){at * list->width, list->width};
    }
    tw_arrow_range items = {tw_arrow_integer(list->array, list->width, true, at), 0};
    if (list->layout == TW_ARROW_LIST_VIEWS) {
        memcpy(&items.count, (const char *)list->array->buffers[2] + (at * list->width), (size_t)list->width);
    } else {
        items.count = tw_arrow_integer(list->array, list->width, true, at + 1) - items.first;
    }
    return items;
}

static members members_at(const tw_arrow_reader *self, int64_t at) {
    tw_arrow_range range =
        self->layout == TW_ARROW_STRUCTS ? (tw_arrow_range){at, self->child_count} : tw_arrow_items(self, at);
    return (members){self, range.first, range.count};
}

static tw_status read_member(const members *all, int64_t index, tw_arrow_reading *job, tw_value *out) {
    const tw_arrow_reader *whole = all->whole;
    return tw_arrow_read(&whole->children[whole->child_count > 1 ? index : 0],
                         all->first + (whole->layout == TW_ARROW_STRUCTS ? 0 : index), job, out);
}

/* Numbers with no nulls among them need no check each. Gives the first one's bytes if a list has such, or else NULL. */
static const char *plain_numbers(const members *all) {
    const tw_arrow_reader *items = all->whole->children;
    if (all->whole->layout == TW_ARROW_STRUCTS || all->whole->child_count != 1 || items->dictionary) {
        return NULL;
    }
    bool are_floats = items->layout == TW_ARROW_FLOATS && items->kind == TW_FLOAT && items->width >= 4;
    bool are_ints = items->layout == TW_ARROW_SIGNED && items->kind == TW_INT && items->width >= 4 && items->scale == 1;
    const struct ArrowArray *array = items->array;
    bool is_within = all->first >= 0 && all->count > 0 && all->count <= array->length - all->first;
    return (are_floats || are_ints) && is_within && tw_arrow_find_null(items, all->first, all->count) < 0
               ? (const char *)array->buffers[1] + ((array->offset + all->first) * items->width)
               : NULL;
}

/* Writes each number as a word, after its kind if they `are_tagged`. */
TW_INLINE void put_numbers(const members *all, const char *numbers, bool are_tagged, char *out) {
    tw_kind kind = all->whole->children->kind;
    bool are_wide = all->whole->children->width == sizeof(int64_t);
    for (int64_t index = 0, count = all->count; index < count; index++) {
        union {
            int64_t wide_int;
            int32_t narrow_int;
            double wide;
            float narrow;
        } number;
        if (are_wide) {
            memcpy(&number, numbers + (index * sizeof(int64_t)), sizeof(int64_t));
        } else {
            memcpy(&number, numbers + (index * sizeof(int32_t)), sizeof(int32_t));
        }
        if (are_tagged) {
            *out++ = (char)kind;
        }
        out = kind == TW_INT ? tw_array_put_int(out, are_wide ? number.wide_int : number.narrow_int)
                             : tw_array_put_float(out, are_wide ? number.wide : number.narrow);
    }
}

static tw_status read_tuple(const members *all, tw_arrow_reading *job, tw_value *out) {
    tw_type type = all->whole->type;
    TW_TRY(require(job, tw_is_list(type) || all->count == type.item_count, "a list of another length"));
    const char *numbers = plain_numbers(all);
    size_t size = TW_TUPLE_HEADER_BYTES + ((size_t)all->count * (1 + sizeof(uint64_t)));
    if (numbers && size < TW_MAX_VIEW_BYTES) {
        char *bytes = tw_arena_alloc(job->arena, size);
        TW_TRY_ALLOC(bytes);
        put_numbers(all, numbers, true, tw_tuple_begin(bytes, (uint64_t)all->count));
        *out = (tw_value){.kind = TW_TUPLE, .as_bytes = {bytes, size}};
        return TW_OK;
    }
    tw_value *items = TW_ARRAY(job->arena, tw_value, all->count);
    TW_TRY_ALLOC(items);
    for (int64_t index = 0; index < all->count; index++) {
        TW_TRY(read_member(all, index, job, &items[index]));
    }
    return tw_tuple_make(items, (size_t)all->count, job->arena, out);
}

/* Sets `*elements` to the place for those. */
static tw_status begin_array(const uint64_t *extents, uint32_t rank, tw_arrow_reading *job, tw_value *out,
                             char **elements) {
    uint64_t count;
    TW_TRY(require(job, tw_array_count(extents, rank, &count), "an array that is too large"));
    char *bytes = tw_arena_alloc(job->arena, tw_array_size(rank, count));
    TW_TRY_ALLOC(bytes);
    out->as_bytes = (tw_bytes){bytes, tw_array_size(rank, count)};
    *elements = tw_array_begin(bytes, rank, extents);
    return TW_OK;
}

static tw_status read_vector(const members *all, tw_arrow_reading *job, tw_value *out) {
    char *at;
    TW_TRY(begin_array(&(uint64_t){(uint64_t)all->count}, 1, job, out, &at));
    const char *numbers = plain_numbers(all);
    if (numbers) {
        put_numbers(all, numbers, false, at);
        return TW_OK;
    }
    for (int64_t index = 0; index < all->count; index++) {
        tw_value element;
        TW_TRY(read_member(all, index, job, &element));
        at = element.kind == TW_INT ? tw_array_put_int(at, element.as_int) : tw_array_put_float(at, element.as_float);
    }
    return TW_OK;
}

static tw_status read_shaped(const members *all, tw_arrow_reading *job, tw_value *out) {
    tw_value parts[2];
    TW_TRY(read_member(all, 0, job, &parts[0]));
    TW_TRY(read_member(all, 1, job, &parts[1]));
    tw_array shape = tw_array_open(&parts[0]);
    tw_array flat = tw_array_open(&parts[1]);
    uint32_t wanted_rank = all->whole->type.rank;
    TW_TRY(require(job, wanted_rank ? shape.count == wanted_rank : shape.count <= TW_MAX_RANK,
                   "an array with another number of axes"));
    uint64_t extents[TW_MAX_RANK];
    memcpy(extents, shape.elements, shape.count * sizeof *extents);
    uint64_t count;
    TW_TRY(require(job, tw_array_count(extents, (uint32_t)shape.count, &count) && count == flat.count,
                   "an array whose shape does not fit its elements"));
    char *at;
    TW_TRY(begin_array(extents, (uint32_t)shape.count, job, out, &at));
    memcpy(at, flat.elements, count * sizeof(uint64_t));
    return TW_OK;
}

/* Spells a value as a JSON Lines file does. */
static tw_status add_json(tw_builder *text, const tw_value *value) {
    switch (value->kind) {
    case TW_NONE:
        return tw_builder_add_text(text, "null");
    case TW_BOOL:
        return tw_builder_add_text(text, value->as_bool ? "true" : "false");
    case TW_STR:
        return tw_builder_add_quoted(text, value->as_bytes);
    case TW_JSON:
        return tw_builder_add(text, value->as_bytes.data, value->as_bytes.size);
    case TW_TUPLE: {
        TW_TRY(tw_builder_add_byte(text, '['));
        tw_value item;
        for (tw_tuple_cursor items = tw_tuple_open(value->as_bytes); tw_tuple_next(&items, &item);) {
            TW_TRY(add_json(text, &item));
            TW_TRY(items.remaining ? tw_builder_add_byte(text, ',') : TW_OK);
        }
        return tw_builder_add_byte(text, ']');
    }
    default:
        break;
    }
    TW_TRY(tw_builder_reserve(
        text, 2 + (value->kind == TW_BYTES ? tw_base64_size(value->as_bytes.size) : (size_t)TW_TIME_TEXT_BYTES)));
    if (value->kind == TW_FLOAT) {
        text->at = tw_print_float(text->at, value->as_float, TW_FLOAT_JSON);
    } else if (value->kind == TW_INT || value->kind == TW_DURATION) {
        text->at = tw_print_int(text->at, value->as_int);
    } else {
        char *(*print_time)(char *, int64_t) = value->kind == TW_UTC_TIME ? tw_print_utc_time : tw_print_naive_time;
        *text->at++ = '"';
        text->at =
            value->kind == TW_BYTES ? tw_base64_print(text->at, value->as_bytes) : print_time(text->at, value->as_int);
        *text->at++ = '"';
    }
    return TW_OK;
}

static tw_status read_json(const members *all, tw_arrow_reading *job, tw_value *out) {
    bool is_object = all->whole->layout == TW_ARROW_STRUCTS;
    tw_builder text;
    TW_TRY(tw_builder_open(&text, FIRST_JSON_BYTES, job->arena));
    TW_TRY(tw_builder_add_byte(&text, is_object ? '{' : '['));
    for (int64_t index = 0; index < all->count; index++) {
        TW_TRY(index ? tw_builder_add_byte(&text, ',') : TW_OK);
        if (is_object) {
            const char *name = all->whole->children[index].name;
            TW_TRY(tw_builder_add_quoted(&text, (tw_bytes){name, strlen(name)}));
            TW_TRY(tw_builder_add_byte(&text, ':'));
        }
        tw_value member;
        TW_TRY(read_member(all, index, job, &member));
        TW_TRY(add_json(&text, &member));
    }
    TW_TRY(tw_builder_add_byte(&text, is_object ? '}' : ']'));
    return compact_json(tw_builder_bytes(&text), job, out);
}

static tw_status read_nested(const tw_arrow_reader *self, int64_t at, tw_arrow_reading *job, tw_value *out) {
    members all = members_at(self, at);
    if (tw_is_array(self->kind)) {
        return self->layout == TW_ARROW_STRUCTS ? read_shaped(&all, job, out) : read_vector(&all, job, out);
    }
    return self->kind == TW_JSON ? read_json(&all, job, out) : read_tuple(&all, job, out);
}

tw_status tw_arrow_read(const tw_arrow_reader *reader, int64_t row, tw_arrow_reading *job, tw_value *out) {
    const struct ArrowArray *array = reader->array;
    int64_t at = array->offset + row;
    TW_TRY(require(job, row >= 0 && row < array->length, "a position outside its Arrow array"));
    if (reader->layout == TW_ARROW_NULLS || (tw_arrow_may_be_null(array) && !tw_arrow_bit(array->buffers[0], at))) {
        *out = (tw_value){.kind = TW_NONE};
        return require(job, tw_holds_none(reader->type), TW_ARROW_STRAY_NULL);
    }
    if (reader->dictionary) {
        int64_t entry = tw_arrow_integer(array, reader->width, reader->layout == TW_ARROW_SIGNED, at);
        return tw_arrow_read(reader->dictionary, entry, job, out);
    }
    *out = (tw_value){.kind = reader->kind};
    switch (reader->layout) {
    case TW_ARROW_BITS:
        out->as_bool = tw_arrow_bit(array->buffers[1], at);
        return TW_OK;
    case TW_ARROW_SIGNED:
    case TW_ARROW_UNSIGNED:
        return read_integer(reader, at, job, out);
    case TW_ARROW_FLOATS:
        out->as_float = float_at(reader, at);
        return TW_OK;
    case TW_ARROW_DECIMALS:
        return read_decimal(reader, at, job, out);
    case TW_ARROW_SPANS:
    case TW_ARROW_VIEWS:
    case TW_ARROW_FIXED_BYTES:
        return read_bytes(reader, at, job, out);
    default:
        return read_nested(reader, at, job, out);
    }
}
