/* order_key.h: values as bytes that sort as the values do. No key is the start of another, so the keys of several
 * values, one after the other, sort by the first value, then by the second, and so on. The two zeros get one key. */
#ifndef TW_VALUE_ORDER_KEY_H
#define TW_VALUE_ORDER_KEY_H

#include "base/buffer.h"
#include "value/value.h"

TW_INLINE char *tw_order_put_word(char *out, uint64_t word) {
    tw_store_word(out, __builtin_bswap64(word));
    return out + sizeof word;
}

/* What follows the kind, of a value that is no word. */
char *tw_order_put_other(char *out, const tw_value *value);

/* Enough for the value's key, or for the value as a ranked one ends with it. */
TW_INLINE size_t tw_order_key_room(const tw_value *value) {
    return 24 + (tw_is_view(value->kind) && !tw_is_mark(value->kind) ? 2 * value->as_bytes.size : 0);
}

/* Returns the key's end. */
TW_INLINE char *tw_order_key_put(char *out, const tw_value *value) {
    *out++ = (char)(1 + tw_kind_rank(value->kind));
    if (tw_storage_of(value->kind) != TW_STORE_WORD) {
        return tw_order_put_other(out, value);
    }
    int64_t rank = value->kind == TW_FLOAT ? tw_float_rank(value->as_float + 0.0) : value->as_int;
    return tw_order_put_word(out, (uint64_t)(rank ^ INT64_MIN));
}

TW_MUST_CHECK tw_status tw_order_key_append(tw_buffer *out, const tw_value *value);

/* A ranked value is an order key, then a value as an Any column holds it (nothing for None), then that one's size in 4
 * bytes. Such bytes sort by the key, and give the value back. */
TW_INLINE char *tw_ranked_put_value(char *out, const tw_value *value) {
    uint32_t size = 0;
    *out = (char)value->kind;
    if (tw_is_view(value->kind)) {
        size = 1 + (uint32_t)value->as_bytes.size;
        if (value->as_bytes.size) {
            memcpy(out + 1, value->as_bytes.data, value->as_bytes.size);
        }
    } else if (value->kind != TW_NONE) {
        size = 1 + tw_width_of(value->kind);
        tw_store_word(out + 1, value->as_id.low);
        tw_store_word(out + 1 + sizeof(uint64_t), value->as_id.high);
    }
    memcpy(out + size, &size, sizeof size);
    return out + size + sizeof size;
}

tw_bytes tw_ranked_key(tw_bytes ranked);
/* The result borrows from `ranked`. */
tw_value tw_ranked_value(tw_bytes ranked);

#endif
