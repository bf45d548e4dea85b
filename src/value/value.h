/* value.h: single values: their order, and their form in a column. */
#ifndef TW_VALUE_VALUE_H
#define TW_VALUE_VALUE_H

#include <math.h>

#include "value/type.h"
#include "value/view.h"

/* Whether a column holds such a value as a mark. */
TW_INLINE bool tw_is_mark(tw_kind kind) { return kind == TW_NONE || kind == TW_ERROR || kind == TW_PENDING; }

TW_INLINE tw_mark tw_mark_of(tw_kind kind) {
    static const uint8_t marks[] = {
        [TW_NONE] = TW_MARK_NONE, [TW_ERROR] = TW_MARK_ERROR, [TW_PENDING] = TW_MARK_PENDING};
    return (tw_mark)marks[kind];
}

TW_INLINE tw_value tw_value_of_mark(tw_mark mark) {
    static const uint8_t kinds[] = {
        [TW_MARK_NONE] = TW_NONE, [TW_MARK_ERROR] = TW_ERROR, [TW_MARK_PENDING] = TW_PENDING};
    return (tw_value){.kind = (tw_kind)kinds[mark]};
}

/* Kinds sort by their tags, except that bytes come straight after str. */
static inline int tw_kind_rank(tw_kind kind) { return kind == TW_BYTES ? (2 * TW_STR) + 1 : 2 * (int)kind; }

/* The value order, which is total: by kind, then by value. NaN is the greatest float, and -0.0 comes just before 0.0 so
 * that `min` and `max` do not depend on the order of arrival. Tuples sort item by item; arrays, Json and objects by
 * tw_id_hash_payload(), as integers. */
int tw_value_compare(const tw_value *left, const tw_value *right);
/* Equality as keys have it: NaN equals NaN, -0.0 equals 0.0, and 1 differs from 1.0. */
bool tw_value_same(const tw_value *left, const tw_value *right);

/* The one float that stands for all floats that are the same key. */
TW_INLINE double tw_canonical_float(double value) { return isnan(value) ? NAN : value + 0.0; }

/* Maps a float's bits to an integer that sorts in the value order, and back. */
TW_INLINE int64_t tw_flip_float_order(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

TW_INLINE int64_t tw_float_rank(double value) {
    value = isnan(value) ? NAN : value;
    return tw_flip_float_order((int64_t)tw_load_word(&value));
}

/* The value that `bytes` hold. Their size matters only for the kinds that are views.
 *
 * It is put together once, from whole words. Copying one that was written in parts would stall the processor. */
TW_INLINE tw_value tw_value_in(tw_kind kind, tw_bytes bytes) {
    tw_id words = {(uintptr_t)bytes.data, bytes.size};
    tw_storage storage = tw_storage_of(kind);
    if (storage != TW_STORE_VIEW) {
        words.low = storage == TW_STORE_BYTE ? bytes.data[0] != 0 : tw_load_word(bytes.data);
        words.high = storage == TW_STORE_ID ? tw_load_word(bytes.data + sizeof(uint64_t)) : 0;
    }
    return (tw_value){.kind = kind, .as_id = words};
}

/* The same, for bytes that start with their kind, or are empty for None. */
TW_INLINE tw_value tw_tagged_value_in(tw_bytes bytes) {
    return bytes.size ? tw_value_in((tw_kind)bytes.data[0], (tw_bytes){bytes.data + 1, bytes.size - 1})
                      : (tw_value){.kind = TW_NONE};
}

/* Reads one element of the `values` of a column of `kind`. The result may point into `cell`. */
static inline tw_value tw_cell_read(tw_kind kind, const void *cell) {
    tw_bytes bytes = tw_is_view(kind) ? tw_view_bytes(cell) : (tw_bytes){cell, 0};
    return tw_is_tagged(kind) ? tw_tagged_value_in(bytes) : tw_value_in(kind, bytes);
}

/* Writes one, copying long bytes into `arena`. A column of `kind` accepts `value`, which is no mark. */
TW_MUST_CHECK tw_status tw_cell_write(tw_kind kind, void *cell, const tw_value *value, tw_arena *arena);

#endif
