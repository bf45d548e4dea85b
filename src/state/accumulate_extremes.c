/* The least or the greatest sort key so far. */
#include "state/accumulating.h"

/* A word is kept as `key ^ mask`. Then the best is the largest, unsigned, and zero is the worst. */
TW_INLINE uint64_t mask_of(const tw_accumulator *self) {
    return self->kind == TW_ACCUMULATE_GREATEST ? (uint64_t)INT64_MIN : (uint64_t)INT64_MAX;
}

TW_INLINE tw_status offer_word(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                               int64_t weight, tw_key_table *table) {
    (void)weight, (void)table;
    uint64_t *best = tw_accumulator_in(self, entry);
    uint64_t key = ((const uint64_t *)values)[row] ^ mask_of(self);
    *best = TW_MAX(*best, key);
    return TW_OK;
}
TW_DEFINE_ADD(offer_words, offer_word)

static tw_status load_word(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    uint64_t key = tw_saved_word(saved) ^ mask_of(self);
    return offer_word(self, entry, (const char *)&key, 0, 1, table);
}

typedef struct {
    tw_view key;
    uint32_t is_set, has_had_retraction;
} best_view;

static const tw_layout best_view_layout = {.width = sizeof(best_view), .view_count = 1};

static tw_status offer_view(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row, int64_t weight,
                            tw_key_table *table) {
    const tw_view *key = (const tw_view *)values + row;
    best_view *best = tw_accumulator_in(self, entry);
    best->has_had_retraction |= weight < 0;
    int order = best->is_set ? tw_sort_key_compare(tw_sort_form(self->type), key, &best->key) : 0;
    if (weight < 0 || (best->is_set && (self->kind == TW_ACCUMULATE_GREATEST ? order <= 0 : order >= 0))) {
        return TW_OK;
    }
    if (tw_view_is_long(&best->key)) {
        /* Sorted input replaces the best at every row. Reusing its bytes keeps that from filling the arena. */
        if (tw_view_is_long(key) && key->far.size <= best->key.far.size) {
            best->key = tw_long_view(memcpy((char *)best->key.far.data, key->far.data, key->far.size), key->far.size);
            return TW_OK;
        }
        tw_key_table_litter(table, entry, best->key.far.size);
    }
    best->key = *key;
    best->is_set = true;
    return tw_view_keep(&best->key, tw_arena_of(table, entry));
}
TW_DEFINE_ADD(offer_fetched_views, offer_view)

static tw_status offer_views(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {
    for (uint32_t at = 0; at < groups.count; at++) {
        const best_view *best = tw_accumulator_in(self, groups.entries[at]);
        __builtin_prefetch(tw_view_bytes(&best->key).data);
    }
    return offer_fetched_views(self, input, groups);
}

static tw_status save_view(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    return tw_record_save(&best_view_layout, state, out);
}

static tw_status load_view(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    const best_view *other = (const best_view *)tw_record_load(&best_view_layout, saved);
    ((best_view *)tw_accumulator_in(self, entry))->has_had_retraction |= other->has_had_retraction;
    return other->is_set ? offer_view(self, entry, (const char *)&other->key, 0, 1, table) : TW_OK;
}

const tw_accumulator_class *tw_extreme_class(const tw_accumulator *self) {
    static const tw_accumulator_class words = {sizeof(uint64_t), true, true, offer_words, NULL, load_word};
    static const tw_accumulator_class views = {sizeof(best_view), true, true, offer_views, save_view, load_view};
    return tw_sort_form(self->type) == TW_INT ? &words : &views;
}

bool tw_accumulator_has_had_retraction(const tw_accumulator *self, const tw_entry *entry) {
    return ((const best_view *)tw_accumulator_in(self, entry))->has_had_retraction;
}

tw_value tw_accumulated_extreme(const tw_accumulator *self, const tw_entry *entry, bool is_greatest) {
    const void *key = tw_accumulator_in(self, entry);
    uint64_t word;
    if (self->kind == TW_ACCUMULATE_ORDER) {
        key = tw_index_extreme(key, tw_form(tw_sort_form(self->type)), is_greatest);
    } else if (tw_sort_form(self->type) == TW_INT) {
        word = tw_load_word(key) ^ mask_of(self);
        key = &word;
    } else if (!((const best_view *)key)->is_set) {
        key = NULL;
    }
    return key ? tw_sort_key_value(self->type, key) : (tw_value){.kind = TW_ERROR};
}
