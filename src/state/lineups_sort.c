/* Puts rows in order: by their leads, and where those are equal as tw_break_tie() does. */
#include "state/lineups.h"
#include "value/order_key.h"

enum { FEW_TIES = 8 };

/* A word that never contradicts the value order. */
TW_INLINE int64_t lead_of(const tw_column *column, uint32_t row) {
    if (column->kind == TW_FLOAT) {
        return tw_float_rank(((const double *)column->values)[row] + 0.0);
    }
    if (column->kind == TW_STR || column->kind == TW_BYTES) {
        const tw_view *view = (const tw_view *)column->values + row;
        uint64_t start = tw_view_is_long(view) ? tw_load_word(view->far.data) : view->words[0];
        return (int64_t)__builtin_bswap64(start) ^ INT64_MIN;
    }
    if (column->kind == TW_POINTER) {
        return (int64_t)((const tw_id *)column->values)[row].high ^ INT64_MIN;
    }
    if (column->kind == TW_BOOL) {
        return ((const uint8_t *)column->values)[row];
    }
    return tw_storage_of(column->kind) == TW_STORE_WORD ? ((const int64_t *)column->values)[row] : 0;
}

void tw_set_leads(const tw_key_form *form, const tw_chunk *chunk, char *records) {
    const tw_column column = chunk->columns[form->order->cell->column];
    const int64_t of_none = form->order->has_none_last ? INT64_MAX : INT64_MIN;
    const int64_t flip = form->order->is_descending ? -1 : 0;
    const size_t width = form->layout.width;
    char *place = records + form->time_offset;
    for (uint32_t row = 0, count = chunk->row_count; row < count; row++, place += width) {
        tw_store_word(place, (uint64_t)(tw_mark_at(&column, row) ? of_none : lead_of(&column, row) ^ flip));
    }
}

/* Bytes that sort as tw_break_tie() does. */
static tw_status append_tie_key(const tw_key_form *form, const char *row, tw_buffer *out) {
    for (const tw_order_cell *order = form->order; order < form->order + form->order_count; order++) {
        tw_value value = tw_order_value(order, row);
        size_t start = out->size;
        TW_TRY(tw_order_key_append(out, &value));
        for (size_t at = start; order->is_descending && at < out->size; at++) {
            out->data[at] = (char)~out->data[at];
        }
        if (value.kind == TW_NONE) {
            out->data[start] = (char)(order->has_none_last ? 0xFF : 0);
        }
    }
    return TW_OK;
}

typedef struct {
    const char *row;
    size_t size;
    char key[];
} keyed_row;

static tw_bytes key_of(const void *item) {
    return (tw_bytes){((const keyed_row *)item)->key, ((const keyed_row *)item)->size};
}

typedef struct {
    const tw_key_form *form;
    tw_ranked_item *spare;
    tw_arena *scratch;
    tw_buffer key;
} sorting;

static tw_status sort_by_tie_keys(sorting *job, tw_ranked_item *items, size_t count) {
    tw_arena_mark mark = tw_arena_here(job->scratch);
    for (size_t at = 0; at < count; at++) {
        job->key.size = 0;
        TW_TRY(append_tie_key(job->form, items[at].item, &job->key));
        keyed_row *keyed = tw_arena_alloc(job->scratch, sizeof *keyed + job->key.size);
        TW_TRY_ALLOC(keyed && job->key.data);
        *keyed = (keyed_row){items[at].item, job->key.size};
        memcpy(keyed->key, job->key.data, job->key.size);
        items[at].item = keyed;
    }
    tw_radix_sort_by_bytes(items, job->spare, count, key_of);
    for (size_t at = 0; at < count; at++) {
        items[at].item = ((const keyed_row *)items[at].item)->row;
    }
    tw_arena_rewind(job->scratch, mark);
    return TW_OK;
}

/* It takes one comparison for each row that is in its place already. */
static void merge_sort(const sorting *job, tw_ranked_item *items, size_t count) {
    size_t half = count / 2;
    if (half == 0) {
        return;
    }
    merge_sort(job, items, half);
    merge_sort(job, items + half, count - half);
    if (tw_break_tie(job->form, items[half - 1].item, items[half].item) <= 0) {
        return;
    }
    memcpy(job->spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, at = 0; left < half; at++) {
        bool takes_right = right < count && tw_break_tie(job->form, items[right].item, job->spare[left].item) < 0;
        items[at] = takes_right ? items[right++] : job->spare[left++];
    }
}

/* Appends rows of one lead to `out`, which ends no later than they start. */
static tw_status take_ties(sorting *job, tw_ranked_item *items, size_t count, tw_sorted_rows *out) {
    const tw_key_form *form = job->form;
    TW_TRY(count > FEW_TIES ? sort_by_tie_keys(job, items, count) : TW_OK);
    merge_sort(job, items, count);
    for (size_t at = 0; at < count;) {
        tw_ranked_item first = items[at];
        int64_t *weight = (int64_t *)((char *)first.item + form->layout.width);
        for (at++; at < count && tw_record_equal(&form->layout, first.item, items[at].item); at++) {
            *weight += tw_item_weight(form, items[at].item);
        }
        out->at[out->count] = first;
        out->count += *weight != 0;
    }
    return TW_OK;
}

/* Times often are. */
static bool are_in_order(const tw_ranked_item *items, size_t count) {
    size_t at = 1;
    while (at < count && items[at - 1].rank <= items[at].rank) {
        at++;
    }
    return at >= count;
}

tw_status tw_sort_rows(const tw_key_form *form, tw_sorted_rows *rows, uint64_t limit, tw_arena *scratch) {
    tw_ranked_item *items = rows->at;
    size_t count = rows->count;
    tw_arena_mark mark = tw_arena_here(scratch);
    sorting job = {form, TW_ARRAY(scratch, tw_ranked_item, count), scratch, tw_buffer_make(scratch->memory)};
    TW_TRY_ALLOC(job.spare);
    if (!are_in_order(items, count)) {
        tw_radix_sort(items, job.spare, count);
    }
    rows->count = 0;
    tw_status status = TW_OK;
    for (size_t at = 0; at < count && rows->count < limit && status == TW_OK;) {
        if (at + 1 == count || items[at].rank != items[at + 1].rank) {
            items[rows->count++] = items[at++];
        } else {
            size_t length = tw_equal_ranks(items + at, count - at);
            status = take_ties(&job, items + at, length, rows);
            at += length;
        }
    }
    tw_buffer_free(&job.key);
    tw_arena_rewind(scratch, mark);
    return status;
}
