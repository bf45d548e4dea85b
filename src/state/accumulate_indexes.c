/* The accumulators that are built on an ordered index. */
#include "state/accumulating.h"

static tw_status load_index(tw_ordered_index *index, tw_kind form, const tw_entry *entry, tw_saved *saved,
                            const tw_key_table *table) {
    return tw_index_load(
        index, saved, &(tw_index_change){.form = tw_form(form), .arena = tw_arena_of(table, entry), .is_signed = true});
}

/* Order */

static tw_status add_in_order(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                              int64_t weight, tw_key_table *table) {
    tw_kind form = tw_sort_form(self->type);
    return tw_stage_unless_small(table, (tw_index_place){entry, tw_accumulator_in(self, entry), tw_form(form), false},
                                 values + ((size_t)row * tw_width_of(form)), weight);
}
TW_DEFINE_ADD(add_each_in_order, add_in_order)

static tw_status add_all_in_order(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {
    tw_prefetch_orders(self, groups.entries, groups.count);
    return add_each_in_order(self, input, groups);
}

void tw_prefetch_orders(const tw_accumulator *self, tw_entry *const *entries, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        const char *root = (const char *)((const tw_ordered_index *)tw_accumulator_in(self, entries[at]))->root;
        if (root) {
            __builtin_prefetch(root);
            __builtin_prefetch(root + 64);
        }
    }
}

static tw_status save_order(const tw_accumulator *self, const void *state, tw_buffer *out) {
    return tw_index_save(state, tw_form(tw_sort_form(self->type)), out);
}

static tw_status load_order(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    return load_index(tw_accumulator_in(self, entry), tw_sort_form(self->type), entry, saved, table);
}

/* A user's state */

static tw_status note_change(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                             int64_t weight, tw_key_table *table) {
    tw_user_state *state = tw_accumulator_in(self, entry);
    return tw_stage(table, (tw_index_place){entry, &state->changes, tw_form(TW_STR), true},
                    (const tw_view *)values + row, weight);
}
TW_DEFINE_ADD(note_changes, note_change)

static const tw_layout state_layout = {.width = offsetof(tw_user_state, changes), .view_count = 1};

static tw_status save_state(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    TW_TRY(tw_record_save(&state_layout, state, out));
    return tw_index_save(&((const tw_user_state *)state)->changes, tw_form(TW_STR), out);
}

static tw_status load_state(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    tw_user_state *state = tw_accumulator_in(self, entry);
    TW_TRY(
        tw_record_keep(&state_layout, (char *)state, tw_record_load(&state_layout, saved), tw_arena_of(table, entry)));
    return load_index(&state->changes, TW_STR, entry, saved, table);
}

/* Neither can split: an index cannot take the retraction of a value that another one holds. */
const tw_accumulator_class *tw_index_class(const tw_accumulator *self) {
    static const tw_accumulator_class classes[] = {
        {sizeof(tw_ordered_index), true, false, add_all_in_order, save_order, load_order},
        {sizeof(tw_user_state), false, false, note_changes, save_state, load_state},
    };
    return &classes[self->kind - TW_ACCUMULATE_ORDER];
}
