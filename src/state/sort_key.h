/* sort_key.h: values in a form that compares quickly in the value order. There are three forms:
 *
 *     TW_INT   one word, for numbers, times and bools
 *     TW_STR   a view, for str and bytes
 *     TW_ANY   a view as in an Any column, for everything else; empty for None
 *
 * An ordered index takes a fourth, TW_TIMED_ROW: a whole record and its time. */
#ifndef TW_STATE_SORT_KEY_H
#define TW_STATE_SORT_KEY_H

#include "state/layout.h"

tw_kind tw_sort_form(tw_type type);

#define TW_TIMED_ROW TW_TUPLE

typedef struct {
    const tw_cell *cell;
    bool is_descending, has_none_last;
} tw_order_cell;

TW_INLINE tw_value tw_order_value(const tw_order_cell *order, const char *record) {
    const tw_cell *cell = order->cell;
    return cell->can_be_marked && record[cell->mark_offset] ? (tw_value){.kind = TW_NONE}
                                                            : tw_cell_read(cell->kind, record + cell->offset);
}

typedef struct tw_key_form {
    tw_kind kind;
    tw_layout layout; /* Of a key as a record. */
    uint32_t
        time_offset; /* Of a timed row: the word that orders it. Ties go by `order`, then by the bytes before it. */
    uint32_t order_count;
    const tw_order_cell *order;
} tw_key_form;

/* One of the three. */
const tw_key_form *tw_form(tw_kind form);

/* The keys of a column of `type`. Rows that are Errors get keys that mean nothing. */
TW_MUST_CHECK tw_status tw_sort_keys(tw_type type, const tw_column *column, uint32_t count, tw_arena *arena,
                                     const char **keys);
/* The result may point into `key`. */
tw_value tw_sort_key_value(tw_type type, const void *key);

TW_INLINE int tw_sort_key_compare(tw_kind form, const void *left, const void *right) {
    if (form == TW_INT) {
        return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
    }
    if (form == TW_STR) {
        return tw_view_compare(left, right);
    }
    /* Optional ints and times are the commonest case, and lie inline. */
    const tw_view *views[] = {left, right};
    tw_kind kind = (tw_kind)views[0]->near.data[0];
    if (views[0]->near.size == 1 + sizeof(int64_t) && views[1]->near.size == 1 + sizeof(int64_t) &&
        kind == (tw_kind)views[1]->near.data[0] && tw_storage_of(kind) == TW_STORE_WORD && kind != TW_FLOAT) {
        int64_t words[] = {(int64_t)tw_load_word(views[0]->near.data + 1),
                           (int64_t)tw_load_word(views[1]->near.data + 1)};
        return (words[0] > words[1]) - (words[0] < words[1]);
    }
    tw_value a = tw_cell_read(TW_ANY, left);
    tw_value b = tw_cell_read(TW_ANY, right);
    return tw_value_compare(&a, &b);
}

int tw_break_tie(const tw_key_form *form, const char *left, const char *right);

TW_INLINE int tw_key_compare(const tw_key_form *form, const char *left, const char *right) {
    if (form->kind != TW_TIMED_ROW) {
        return tw_sort_key_compare(form->kind, left, right);
    }
    int order = tw_sort_key_compare(TW_INT, left + form->time_offset, right + form->time_offset);
    return order ? order : tw_break_tie(form, left, right);
}

#endif
