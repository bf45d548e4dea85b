#include "index/vector.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "value/array.h"
#include "value/tuple.h"

/* So that sums of squares stay finite. */
static const double MAX_ELEMENT = 1e150;

static tw_status refuse_length(uint64_t count, uint32_t dimensions, tw_error *err) {
    return tw_fail(err, TW_BAD_VALUE, "has %" PRIu64 " numbers, but the index has %u dimensions", count, dimensions);
}

static tw_status read_numbers(const tw_value *value, uint32_t dimensions, double *out, tw_error *err) {
    if (value->kind == TW_INT_ARRAY || value->kind == TW_FLOAT_ARRAY) {
        tw_array array = tw_array_open(value);
        TW_TRY(array.count == dimensions ? TW_OK : refuse_length(array.count, dimensions, err));
        for (uint32_t index = 0; index < dimensions; index++) {
            out[index] = tw_array_float(&array, index);
        }
        return TW_OK;
    }
    if (value->kind != TW_TUPLE) {
        return tw_fail(err, TW_BAD_VALUE, "is %s, and no array or list of numbers", tw_kind_name(value->kind));
    }
    tw_tuple_cursor cursor = tw_tuple_open(value->as_bytes);
    TW_TRY(cursor.remaining == dimensions ? TW_OK : refuse_length(cursor.remaining, dimensions, err));
    for (tw_value item; tw_tuple_next(&cursor, &item);) {
        if (item.kind != TW_INT && item.kind != TW_FLOAT) {
            return tw_fail(err, TW_BAD_VALUE, "holds %s, which is no number", tw_kind_name(item.kind));
        }
        *out++ = item.kind == TW_INT ? (double)item.as_int : item.as_float;
    }
    return TW_OK;
}

tw_status tw_pack_vector(const tw_value *value, uint32_t dimensions, bool is_wide, tw_arena *arena, tw_bytes *out,
                         tw_error *err) {
    double *packed = TW_ARRAY(arena, double, 1 + dimensions);
    TW_TRY_ALLOC(packed);
    double *numbers = packed + 1;
    TW_TRY(read_numbers(value, dimensions, numbers, err));
    bool is_sound = true;
    for (uint32_t index = 0; index < dimensions; index++) {
        is_sound &= fabs(numbers[index]) <= MAX_ELEMENT;
        is_wide |= !(fabs(numbers[index]) <= FLT_MAX) || (double)(float)numbers[index] != numbers[index];
    }
    if (!is_sound) {
        return tw_fail(err, TW_BAD_VALUE, "holds a NaN, or a number beyond the limit of 1e150");
    }
    for (uint32_t index = 0; !is_wide && index < dimensions; index++) {
        float narrow = (float)numbers[index];
        memcpy((char *)numbers + (index * sizeof narrow), &narrow, sizeof narrow);
    }
    tw_store_word(packed, is_wide);
    *out = (tw_bytes){(char *)packed, sizeof(uint64_t) + (dimensions * (is_wide ? sizeof(double) : sizeof(float)))};
    tw_arena_shrink(arena, packed, out->size);
    return TW_OK;
}
