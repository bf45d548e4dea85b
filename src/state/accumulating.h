/* accumulating.h: what the accumulators' files share. */
#ifndef TW_STATE_ACCUMULATING_H
#define TW_STATE_ACCUMULATING_H

#include "state/accumulator.h"

typedef struct {
    uint32_t bytes;
    bool reads_sort_keys, can_split;
    tw_status (*add)(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups);
    /* NULL if its bytes hold no address. */
    tw_status (*save)(const tw_accumulator *self, const void *state, tw_buffer *out);
    tw_status (*load)(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table);
} tw_accumulator_class;

/* Each gives the class for some of the kinds. */
const tw_accumulator_class *tw_sum_class(const tw_accumulator *self);
const tw_accumulator_class *tw_array_sum_class(const tw_accumulator *self);
const tw_accumulator_class *tw_extreme_class(const tw_accumulator *self);
const tw_accumulator_class *tw_index_class(const tw_accumulator *self);
const tw_accumulator_class *tw_sketch_class(const tw_accumulator *self);
const tw_accumulator_class *tw_bag_class(const tw_accumulator *self);
const tw_accumulator_class *tw_statistics_class(const tw_accumulator *self);

TW_INLINE tw_arena *tw_arena_of(const tw_key_table *table, const tw_entry *entry) {
    return &tw_partition_of(table, entry)->arena;
}

/* Defines a class's add() from `step`, which adds one row. Plain insertions get a copy of the loop with no tests in it.
 */
#define TW_DEFINE_ADD(name, step)                                                                                      \
    TW_INLINE tw_status name##_loop(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {  \
        const tw_accumulator copy = *self; /* Stores to the state cannot change this one. */                           \
        for (uint32_t at = 0; at < groups.count; at++) {                                                               \
            tw_row row = groups.rows[at];                                                                              \
            if (!(input.is_skipped && input.is_skipped[row])) {                                                        \
                TW_TRY(step(&copy, groups.entries[at], input.values, row, input.weights ? input.weights[row] : 1,      \
                            groups.table));                                                                            \
            }                                                                                                          \
        }                                                                                                              \
        return TW_OK;                                                                                                  \
    }                                                                                                                  \
    static tw_status name(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {            \
        return input.is_skipped || input.weights                                                                       \
                   ? name##_loop(self, input, groups)                                                                  \
                   : name##_loop(self, (tw_accumulator_input){.values = input.values}, groups);                        \
    }

#endif
