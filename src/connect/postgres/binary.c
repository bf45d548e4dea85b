#include "connect/postgres/binary.h"

#include "value/array.h"
#include "value/calendar.h"
#include "value/number.h"
#include "value/tuple.h"

enum { MAX_RANK = 6, MAX_VALUE_BYTES = (1 << 30) - 1024 };

static const char OUT_OF_RANGE[] = "it is out of range";
static const char TOO_LARGE[] = "it is larger than 1 GB";
static const char NOT_RECTANGULAR[] = "its rows differ in length or depth, and arrays in Postgres are rectangular";

static tw_status refuse(const char **cause, const char *why) {
    *cause = why;
    return TW_BAD_VALUE;
}

TW_INLINE tw_status add_sized_number(tw_buffer *out, uint64_t number, uint32_t size) {
    TW_TRY(tw_pg_add_number(out, size, 4));
    return tw_pg_add_number(out, number, size);
}

static tw_status add_narrow_int(tw_buffer *out, int64_t number, uint32_t size, const char **cause) {
    int64_t bound = INT64_C(1) << ((8 * size) - 1);
    return number >= -bound && number < bound ? add_sized_number(out, number, size) : refuse(cause, OUT_OF_RANGE);
}

static tw_status add_float(tw_buffer *out, const tw_value *value, tw_pg_form form, const char **cause) {
    double wide = value->kind == TW_INT ? (double)value->as_int : value->as_float;
    if (form == TW_PG_FLOAT8) {
        return add_sized_number(out, tw_load_word(&wide), 8);
    }
    float narrow = (float)wide;
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return isinf(narrow) && !isinf(wide) ? refuse(cause, OUT_OF_RANGE) : add_sized_number(out, bits, 4);
}

static tw_status add_bytes(tw_buffer *out, tw_bytes bytes, tw_pg_form form, const char **cause) {
    bool has_version = form == TW_PG_JSONB;
    TW_TRY(bytes.size <= MAX_VALUE_BYTES ? TW_OK : refuse(cause, TOO_LARGE));
    TW_TRY(tw_pg_add_number(out, bytes.size + has_version, 4));
    TW_TRY(has_version ? tw_pg_add_number(out, 1, 1) : TW_OK);
    return tw_buffer_append(out, bytes.data, bytes.size);
}

static tw_status add_text(tw_buffer *out, const tw_value *value, const char **cause) {
    char room[TW_NUMBER_TEXT_BYTES];
    tw_bytes text = {room, TW_ID_TEXT_BYTES};
    if (value->kind == TW_STR) {
        text = value->as_bytes;
        TW_TRY(memchr(text.data, 0, text.size) ? refuse(cause, "text in Postgres cannot hold U+0000") : TW_OK);
    } else if (value->kind == TW_POINTER) {
        tw_id_print(value->as_id, room);
    } else {
        text.size = (value->kind == TW_INT ? tw_print_int(room, value->as_int)
                                           : tw_print_float(room, value->as_float, TW_FLOAT_SHORT)) -
                    room;
    }
    return add_bytes(out, text, TW_PG_TEXT, cause);
}

static tw_status add_time(tw_buffer *out, int64_t time, tw_pg_form form, const char **cause) {
    int64_t microseconds = tw_floor_divide(time, TW_MICROSECOND) - TW_PG_EPOCH_MICROSECONDS;
    switch (form) {
    case TW_PG_DATE:
        return add_sized_number(out, tw_floor_divide(microseconds, TW_DAY / TW_MICROSECOND), 4);
    case TW_PG_TIME:
        return time >= 0 && time <= TW_DAY ? add_sized_number(out, time / TW_MICROSECOND, 8)
                                           : refuse(cause, OUT_OF_RANGE);
    case TW_PG_INTERVAL: /* It has no days or months, whose lengths vary. */
        TW_TRY(tw_pg_add_number(out, 16, 4));
        TW_TRY(tw_pg_add_number(out, time / TW_MICROSECOND, 8));
        return tw_pg_add_number(out, 0, 8);
    default:
        return add_sized_number(out, microseconds, 8);
    }
}

static tw_status add_scalar(tw_buffer *out, const tw_value *value, tw_pg_form form, const char **cause) {
    if (value->kind == TW_NONE) {
        return tw_pg_add_number(out, UINT32_MAX, 4);
    }
    TW_TRY(tw_pg_takes(form, value->kind) ? TW_OK : refuse(cause, "it is of another type"));
    switch (form) {
    case TW_PG_BOOL:
        return add_sized_number(out, value->as_bool, 1);
    case TW_PG_INT2:
    case TW_PG_INT4:
        return add_narrow_int(out, value->as_int, form == TW_PG_INT2 ? 2 : 4, cause);
    case TW_PG_INT8:
        return add_sized_number(out, value->kind == TW_INT ? value->as_int : value->as_int / TW_MICROSECOND, 8);
    case TW_PG_FLOAT4:
    case TW_PG_FLOAT8:
        return add_float(out, value, form, cause);
    case TW_PG_BYTEA:
    case TW_PG_JSON:
    case TW_PG_JSONB:
        return add_bytes(out, value->as_bytes, form, cause);
    case TW_PG_TEXT:
    case TW_PG_NUMERIC:
    case TW_PG_OTHER:
        return add_text(out, value, cause);
    default:
        return add_time(out, value->as_int, form, cause);
    }
}

/* Arrays */

typedef struct {
    uint32_t rank;
    uint64_t extents[MAX_RANK];
} shape;

/* Of a tuple, as far as its first items tell. False if it has too many dimensions. */
static bool find_shape(tw_value value, shape *out) {
    if (tw_is_array(value.kind)) {
        tw_array array = tw_array_open(&value);
        for (; out->rank < TW_MIN(array.rank, MAX_RANK); out->rank++) {
            out->extents[out->rank] = tw_array_extent(&array, out->rank);
        }
        return array.rank > 0 && array.rank <= MAX_RANK;
    }
    while (value.kind == TW_TUPLE && out->rank < MAX_RANK) {
        tw_tuple_cursor items = tw_tuple_open(value.as_bytes);
        out->extents[out->rank++] = items.remaining;
        value.kind = tw_tuple_next(&items, &value) ? value.kind : TW_NONE;
    }
    return value.kind != TW_TUPLE;
}

static tw_status add_items(tw_buffer *out, const tw_value *value, const shape *whole, uint32_t axis, tw_pg_form form,
                           const char **cause) {
    if ((value->kind == TW_TUPLE) != (axis < whole->rank)) {
        return refuse(cause, NOT_RECTANGULAR);
    }
    if (axis == whole->rank) {
        return add_scalar(out, value, form, cause);
    }
    tw_tuple_cursor items = tw_tuple_open(value->as_bytes);
    TW_TRY(items.remaining == whole->extents[axis] ? TW_OK : refuse(cause, NOT_RECTANGULAR));
    for (tw_value item; tw_tuple_next(&items, &item);) {
        TW_TRY(add_items(out, &item, whole, axis + 1, form, cause));
    }
    return TW_OK;
}

static tw_status add_elements(tw_buffer *out, const tw_value *value, tw_pg_form form, const char **cause) {
    tw_array array = tw_array_open(value);
    for (uint64_t index = 0; index < array.count; index++) {
        tw_value element = tw_array_element(&array, index);
        TW_TRY(add_scalar(out, &element, form, cause));
    }
    return TW_OK;
}

static tw_status add_array(tw_buffer *out, const tw_value *value, const tw_pg_type *type, const char **cause) {
    shape whole = {0};
    TW_TRY(value->kind == TW_TUPLE || tw_is_array(value->kind) ? TW_OK : refuse(cause, "it is no list or array"));
    TW_TRY(find_shape(*value, &whole) ? TW_OK : refuse(cause, "arrays in Postgres have 1 to 6 dimensions"));
    size_t start = out->size;
    /* Room for the size, and the rank. Then a flag for nulls, which the server finds for itself, and the type. */
    TW_TRY(tw_pg_add_number(out, whole.rank, 8));
    TW_TRY(tw_pg_add_number(out, type->element_oid, 8));
    for (uint32_t axis = 0; axis < whole.rank; axis++) {
        TW_TRY(tw_pg_add_number(out, (whole.extents[axis] << 32) | 1, 8)); /* Positions start at 1. */
    }
    TW_TRY(value->kind == TW_TUPLE ? add_items(out, value, &whole, 0, type->form, cause)
                                   : add_elements(out, value, type->form, cause));
    size_t size = out->size - start - sizeof(uint32_t);
    memcpy(out->data + start, &(uint32_t){__builtin_bswap32((uint32_t)size)}, sizeof(uint32_t));
    return size <= MAX_VALUE_BYTES ? TW_OK : refuse(cause, TOO_LARGE);
}

tw_status tw_pg_add_value(tw_buffer *out, const tw_value *value, const tw_pg_type *type, const char **cause) {
    return type->is_array && value->kind != TW_NONE ? add_array(out, value, type, cause)
                                                    : add_scalar(out, value, type->form, cause);
}
