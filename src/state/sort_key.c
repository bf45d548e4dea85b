#include "state/sort_key.h"

tw_kind tw_sort_form(tw_type type) {
    if (tw_holds_none(type)) {
        return TW_ANY;
    }
    if (tw_width_of(type.kind) <= sizeof(int64_t)) {
        return TW_INT;
    }
    return type.kind == TW_STR || type.kind == TW_BYTES ? TW_STR : TW_ANY;
}

const tw_key_form *tw_form(tw_kind form) {
    static const tw_key_form words = {.kind = TW_INT, .layout = {.width = sizeof(int64_t)}};
    static const tw_key_form texts = {.kind = TW_STR, .layout = {.width = sizeof(tw_view), .view_count = 1}};
    static const tw_key_form values = {.kind = TW_ANY, .layout = {.width = sizeof(tw_view), .view_count = 1}};
    if (form == TW_INT) {
        return &words;
    }
    return form == TW_STR ? &texts : &values;
}

/* The two zeros are equal, as in an order key. */
static int compare_cells(const tw_order_cell *by, const char *left, const char *right) {
    tw_value values[] = {tw_order_value(by, left), tw_order_value(by, right)};
    int nones = (values[0].kind == TW_NONE) - (values[1].kind == TW_NONE);
    if (nones) {
        return by->has_none_last ? nones : -nones;
    }
    bool are_floats = values[0].kind == TW_FLOAT && values[1].kind == TW_FLOAT;
    int order = are_floats && values[0].as_float == values[1].as_float ? 0 : tw_value_compare(&values[0], &values[1]);
    return by->is_descending ? -order : order;
}

int tw_break_tie(const tw_key_form *form, const char *left, const char *right) {
    int order = 0;
    for (uint32_t index = 0; order == 0 && index < form->order_count; index++) {
        order = compare_cells(&form->order[index], left, right);
    }
    for (uint32_t view = 0; order == 0 && view < form->layout.view_count; view++) {
        order = tw_view_compare((const tw_view *)left + view, (const tw_view *)right + view);
    }
    size_t start = form->layout.view_count * sizeof(tw_view);
    return order ? order : memcmp(left + start, right + start, form->time_offset - start);
}

static tw_status tag_values(const tw_column *column, uint32_t count, tw_arena *arena, const char **keys) {
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, TW_ANY, count, arena));
    for (uint32_t row = 0; row < count; row++) {
        tw_value value = tw_value_at(column, row);
        TW_TRY(tw_writer_set(&writer, row, &value));
    }
    *keys = writer.values;
    return TW_OK;
}

tw_status tw_sort_keys(tw_type type, const tw_column *column, uint32_t count, tw_arena *arena, const char **keys) {
    if (tw_sort_form(type) == TW_ANY) {
        return tag_values(column, count, arena, keys);
    }
    *keys = column->values;
    if (type.kind == TW_FLOAT || type.kind == TW_BOOL) {
        int64_t *ranks = TW_ARRAY(arena, int64_t, count);
        TW_TRY_ALLOC(ranks);
        for (uint32_t row = 0; row < count; row++) {
            ranks[row] = type.kind == TW_FLOAT ? tw_float_rank(((const double *)column->values)[row])
                                               : ((const uint8_t *)column->values)[row];
        }
        *keys = (const char *)ranks;
    }
    return TW_OK;
}

tw_value tw_sort_key_value(tw_type type, const void *key) {
    tw_kind form = tw_sort_form(type);
    if (form == TW_INT && type.kind == TW_FLOAT) {
        return (tw_value){.kind = TW_FLOAT, .as_int = tw_flip_float_order(*(const int64_t *)key)};
    }
    return tw_cell_read(form == TW_ANY ? TW_ANY : type.kind, key);
}
