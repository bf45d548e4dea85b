#include "value/value.h"

#include "value/tuple.h"

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_ids(tw_id left, tw_id right) {
    return left.high == right.high ? COMPARE(left.low, right.low) : COMPARE(left.high, right.high);
}

static int compare_tuples(tw_bytes left, tw_bytes right) {
    tw_tuple_cursor lefts = tw_tuple_open(left);
    tw_tuple_cursor rights = tw_tuple_open(right);
    int order = COMPARE(lefts.remaining, rights.remaining);
    for (tw_value a, b; tw_tuple_next(&lefts, &a) && tw_tuple_next(&rights, &b);) {
        int item_order = tw_value_compare(&a, &b);
        if (item_order) {
            return item_order;
        }
    }
    return order;
}

int tw_value_compare(const tw_value *left, const tw_value *right) {
    if (left->kind != right->kind) {
        return COMPARE(tw_kind_rank(left->kind), tw_kind_rank(right->kind));
    }
    switch (left->kind) {
    case TW_NONE:
    case TW_ERROR:
    case TW_PENDING:
        return 0;
    case TW_BOOL:
        return COMPARE(left->as_bool, right->as_bool);
    case TW_FLOAT:
        return COMPARE(tw_float_rank(left->as_float), tw_float_rank(right->as_float));
    case TW_POINTER:
        return compare_ids(left->as_id, right->as_id);
    case TW_STR:
    case TW_BYTES:
        return tw_bytes_compare(left->as_bytes, right->as_bytes);
    case TW_TUPLE:
        return compare_tuples(left->as_bytes, right->as_bytes);
    default:
        return tw_is_view(left->kind) ? compare_ids(tw_id_hash_payload(left), tw_id_hash_payload(right))
                                      : COMPARE(left->as_int, right->as_int);
    }
}

bool tw_value_same(const tw_value *left, const tw_value *right) {
    if (left->kind == TW_FLOAT && right->kind == TW_FLOAT && left->as_float == right->as_float) {
        return true;
    }
    if (left->kind == right->kind && tw_is_view(left->kind) && !tw_is_mark(left->kind)) {
        return left->as_bytes.size == right->as_bytes.size && tw_bytes_compare(left->as_bytes, right->as_bytes) == 0;
    }
    return tw_value_compare(left, right) == 0;
}

static tw_status write_view(tw_view *view, bool is_tagged, const tw_value *value, tw_arena *arena) {
    tw_bytes bytes =
        tw_is_view(value->kind) ? value->as_bytes : (tw_bytes){(const char *)&value->as_id, tw_width_of(value->kind)};
    char *data = NULL;
    TW_TRY(tw_view_reserve(view, is_tagged + bytes.size, arena, &data));
    if (is_tagged) {
        *data++ = (char)value->kind;
    }
    if (bytes.size) {
        memcpy(data, bytes.data, bytes.size);
    }
    return TW_OK;
}

tw_status tw_cell_write(tw_kind kind, void *cell, const tw_value *value, tw_arena *arena) {
    switch (tw_storage_of(kind)) {
    case TW_STORE_BYTE:
        *(uint8_t *)cell = value->as_bool;
        return TW_OK;
    case TW_STORE_WORD:
        if (kind == TW_FLOAT && value->kind == TW_INT) {
            *(double *)cell = (double)value->as_int;
        } else {
            memcpy(cell, &value->as_int, sizeof value->as_int);
        }
        return TW_OK;
    case TW_STORE_ID:
        *(tw_id *)cell = value->as_id;
        return TW_OK;
    default:
        return write_view(cell, tw_is_tagged(kind), value, arena);
    }
}
