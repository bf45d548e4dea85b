#include "value/order_key.h"

#include "value/tuple.h"

static char *put_id(char *out, tw_id id) { return tw_order_put_word(tw_order_put_word(out, id.high), id.low); }

/* Two zeros end it, and a zero within is followed by 0xFF. */
static char *put_text(char *out, tw_bytes text) {
    while (text.size) {
        const char *zero = memchr(text.data, 0, text.size);
        size_t taken = zero ? (size_t)(zero - text.data) + 1 : text.size;
        memcpy(out, text.data, taken);
        out[taken] = (char)0xFF;
        out += taken + (zero != NULL);
        text = (tw_bytes){text.data + taken, text.size - taken};
    }
    out[0] = out[1] = 0;
    return out + 2;
}

static char *put_items(char *out, tw_bytes tuple) {
    tw_tuple_cursor items = tw_tuple_open(tuple);
    for (tw_value item; tw_tuple_next(&items, &item);) {
        out = tw_order_key_put(out, &item);
    }
    *out = 0;
    return out + 1;
}

char *tw_order_put_other(char *out, const tw_value *value) {
    switch (value->kind) {
    case TW_NONE:
    case TW_ERROR:
    case TW_PENDING:
        return out;
    case TW_BOOL:
        *out = (char)value->as_bool;
        return out + 1;
    case TW_POINTER:
        return put_id(out, value->as_id);
    case TW_STR:
    case TW_BYTES:
        return put_text(out, value->as_bytes);
    case TW_TUPLE:
        return put_items(out, value->as_bytes);
    default:
        return put_id(out, tw_id_hash_payload(value));
    }
}

tw_status tw_order_key_append(tw_buffer *out, const tw_value *value) {
    TW_TRY(tw_buffer_reserve(out, tw_order_key_room(value)));
    out->size = (size_t)(tw_order_key_put(out->data + out->size, value) - out->data);
    return TW_OK;
}

tw_bytes tw_ranked_key(tw_bytes ranked) {
    uint32_t value_size;
    memcpy(&value_size, ranked.data + ranked.size - sizeof value_size, sizeof value_size);
    return (tw_bytes){ranked.data, ranked.size - sizeof value_size - value_size};
}

tw_value tw_ranked_value(tw_bytes ranked) {
    size_t key_size = tw_ranked_key(ranked).size;
    return tw_tagged_value_in((tw_bytes){ranked.data + key_size, ranked.size - key_size - sizeof(uint32_t)});
}
