/* The accumulators behind variances and quantiles. */
#include "base/select.h"
#include "state/accumulating.h"
#include "state/moments.h"
#include "state/pile.h"

/* Moments */

TW_INLINE tw_status add_number(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                               int64_t weight, tw_key_table *table) {
    tw_moments *moments = tw_accumulator_in(self, entry);
    tw_scaled number = {((const int64_t *)values)[row], 0};
    moments->count += weight;
    if (self->type.kind == TW_FLOAT) {
        double value = ((const double *)values)[row];
        if (TW_UNLIKELY(!isfinite(value) || value == 0)) {
            moments->non_finite_count += value == 0 ? 0 : weight;
            return TW_OK;
        }
        number = tw_scaled_float(value);
    }
    if (TW_UNLIKELY(!tw_moments_have_bin(moments, number.scale))) {
        tw_key_table_litter(table, entry, moments->bin_count * sizeof *moments->bins);
        TW_TRY(tw_moments_reach(moments, number.scale, tw_arena_of(table, entry)));
    }
    tw_moments_add_bin(moments, number.scale, tw_bin_of(number.integer, weight));
    if (TW_UNLIKELY(weight < 0 && moments->count == 0)) {
        /* The group is likely to go. */
        tw_key_table_litter(table, entry, moments->bin_count * sizeof *moments->bins);
    }
    return TW_OK;
}
TW_DEFINE_ADD(add_fetched_numbers, add_number)

static tw_status add_numbers(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {
    for (uint32_t at = 0; at < groups.count; at++) {
        const tw_moments *moments = tw_accumulator_in(self, groups.entries[at]);
        if (moments->bins) {
            /* Most numbers are among the largest. */
            __builtin_prefetch(moments->bins + moments->bin_count - 1, 1);
            __builtin_prefetch(moments->bins + moments->bin_count - TW_MIN(moments->bin_count, 2), 1);
        }
    }
    return add_fetched_numbers(self, input, groups);
}

static tw_status save_moments(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    return tw_moments_save(state, out);
}

static tw_status load_moments(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    return tw_moments_load(tw_accumulator_in(self, entry), saved, tw_arena_of(table, entry));
}

/* A pile of words */

TW_INLINE tw_status pile_word(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                              int64_t weight, tw_key_table *table) {
    for (int64_t copy = 0; copy < weight; copy++) {
        int64_t *place = tw_pile_push(tw_accumulator_in(self, entry), sizeof *place, tw_arena_of(table, entry));
        TW_TRY_ALLOC(place);
        *place = ((const int64_t *)values)[row];
    }
    return TW_OK;
}
TW_DEFINE_ADD(pile_words, pile_word)

static tw_status save_pile(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    size_t size = tw_pile_bytes(state);
    TW_TRY(tw_save_word(out, size / sizeof(int64_t)));
    TW_TRY(tw_buffer_reserve(out, size));
    tw_pile_copy(state, out->data + out->size);
    out->size += size;
    return TW_OK;
}

static tw_status load_pile(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    for (uint64_t count = tw_saved_word(saved); count > 0; count--) {
        TW_TRY(pile_word(self, entry, tw_saved_take(saved, sizeof(int64_t)), 0, 1, table));
    }
    return TW_OK;
}

/* A bookmark. It moves by at most one key for each row that came or went, so a quantile costs a search per change. */

typedef struct {
    uint64_t key; /* From INT64_MIN up, so that it starts before all. It need not be in the order. */
    int64_t count_below, count;
} bookmark;

TW_INLINE int64_t key_of(const bookmark *mark) { return (int64_t)(mark->key ^ (uint64_t)INT64_MIN); }

TW_INLINE tw_status count_word(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                               int64_t weight, tw_key_table *table) {
    (void)table;
    bookmark *mark = tw_accumulator_in(self, entry);
    mark->count += weight;
    mark->count_below += weight * (((const int64_t *)values)[row] < key_of(mark));
    return TW_OK;
}
TW_DEFINE_ADD(count_words, count_word)

static tw_status load_bookmark(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    (void)table;
    *(bookmark *)tw_accumulator_in(self, entry) = *(bookmark *)tw_saved_take(saved, sizeof(bookmark));
    return TW_OK;
}

/* As tw_select_words(). Fails with TW_BAD_VALUE if the counts are not those of the order. */
static tw_status move_bookmark(bookmark *mark, const tw_ordered_index *order, int64_t place, int64_t found[2]) {
    const tw_key_form *form = tw_form(TW_INT);
    int64_t key = key_of(mark);
    int64_t below = mark->count_below;
    while (below > place) {
        const char *before = tw_index_nearest(order, form, &key, false);
        TW_TRY(before ? TW_OK : TW_BAD_VALUE);
        key = *(const int64_t *)before;
        below -= tw_item_weight(form, before);
    }
    tw_index_run run = tw_index_from_time(order, form, key);
    for (; run.count && below + tw_item_weight(form, run.first) <= place; tw_index_step(order, form, &run)) {
        below += tw_item_weight(form, run.first);
    }
    TW_TRY(run.count ? TW_OK : TW_BAD_VALUE);
    found[0] = *(const int64_t *)run.first;
    *mark = (bookmark){(uint64_t)found[0] ^ (uint64_t)INT64_MIN, below, mark->count};
    if (below + tw_item_weight(form, run.first) == place + 1) {
        tw_index_step(order, form, &run);
    }
    found[1] = run.count ? *(const int64_t *)run.first : INT64_MAX;
    return TW_OK;
}

const tw_accumulator_class *tw_statistics_class(const tw_accumulator *self) {
    static const tw_accumulator_class classes[] = {
        {sizeof(tw_moments), false, true, add_numbers, save_moments, load_moments},
        {sizeof(tw_pile), true, true, pile_words, save_pile, load_pile},
        {sizeof(bookmark), true, false, count_words, NULL, load_bookmark},
    };
    return &classes[self->kind - TW_ACCUMULATE_MOMENTS];
}

/* Quantiles */

static double number_of(tw_kind kind, int64_t key) {
    return kind == TW_INT ? (double)key : (tw_value){.as_int = tw_flip_float_order(key)}.as_float;
}

/* It rounds as numpy does, but where that would make a NaN out of an infinity. */
static double interpolate(double low, double high, double share) {
    if (share == 0 || low == high) {
        return low;
    }
    double gap = high - low;
    if (!isfinite(gap)) {
        return (low * (1 - share)) + (high * share);
    }
    return share < 0.5 ? low + (gap * share) : high - (gap * (1 - share));
}

static tw_status select_in_pile(const tw_pile *pile, size_t count, size_t place, tw_arena *scratch, int64_t found[2],
                                int64_t *greatest) {
    tw_arena_mark start = tw_arena_here(scratch);
    int64_t *words = TW_ARRAY(scratch, int64_t, count);
    TW_TRY_ALLOC(words);
    tw_pile_copy(pile, (char *)words);
    int64_t most = INT64_MIN;
    for (size_t at = 0; at < count; at++) {
        most = TW_MAX(most, words[at]);
    }
    *greatest = most;
    tw_select_words(words, count, place, found);
    tw_arena_rewind(scratch, start);
    return TW_OK;
}

tw_status tw_accumulated_quantile(const tw_accumulator *self, const tw_accumulator *marker, const tw_entry *entry,
                                  double fraction, tw_arena *scratch, tw_value *out) {
    const void *values = tw_accumulator_in(self, entry);
    bookmark *mark = marker ? tw_accumulator_in(marker, entry) : NULL;
    int64_t count = mark ? mark->count : (int64_t)(tw_pile_bytes(values) / sizeof(int64_t));
    if (count <= 0) {
        *out = (tw_value){.kind = TW_NONE};
        return count == 0 ? TW_OK : TW_BAD_VALUE;
    }
    double position = fraction * (double)(count - 1);
    int64_t place = (int64_t)position;
    int64_t found[2];
    int64_t greatest = 0;
    if (mark) {
        TW_TRY(move_bookmark(mark, values, place, found));
        greatest = *(const int64_t *)tw_index_extreme(values, tw_form(TW_INT), true);
    } else {
        TW_TRY(select_in_pile(values, (size_t)count, (size_t)place, scratch, found, &greatest));
    }
    tw_kind kind = self->type.kind;
    double result = interpolate(number_of(kind, found[0]), number_of(kind, found[1]), position - (double)place);
    *out = (tw_value){.kind = TW_FLOAT, .as_float = isnan(number_of(kind, greatest)) ? NAN : result};
    return TW_OK;
}
