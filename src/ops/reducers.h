/* reducers.h: chooses the accumulators that a group node's observed reducers need, and reads their results. */
#ifndef TW_OPS_REDUCERS_H
#define TW_OPS_REDUCERS_H

#include "ops/op.h"
#include "state/accumulator.h"

typedef struct {
    const tw_planned_reducer *planned;
    const tw_accumulator *values;
    const tw_accumulator *least;    /* For `unique`, whose `values` give the greatest. */
    const tw_accumulator *bookmark; /* For a quantile whose `values` are an order. */
    const tw_accumulator *count;    /* Of the rows that it did not skip as Errors. NULL if it has no use for that. */
} tw_reduction;

typedef struct {
    const tw_op *op;
    tw_key_table *table;
    tw_accumulator *accumulators; /* Reducers share them where they can. */
    uint32_t accumulator_count;
    const tw_accumulator *row_count; /* NULL if nothing needs it. */
    bool has_stateful;               /* Then a group is kept for as long as it has a state, whatever its rows. */
    bool are_all_stateful;           /* Then it is also shown for that long. */
    tw_reduction *reductions;
    tw_column_list columns; /* Of the node: the one that each reduction makes. */
} tw_reducers;

/* `table` will hold the accumulators. */
TW_MUST_CHECK tw_status tw_reducers_init(tw_reducers *reducers, const tw_op *op, tw_key_table *table);
/* Sets the reducers' entries of `columns`, with a row per group. Call it once per group and commit. */
TW_MUST_CHECK tw_status tw_reducers_compute(const tw_reducers *reducers, tw_entry *const *groups, uint32_t count,
                                            tw_column *columns, tw_worker *worker);

/* 1 where the count does not matter, since it cannot fall or all reducers are stateful. */
static inline int64_t tw_reducers_row_count(const tw_reducers *reducers, const tw_entry *group) {
    return reducers->row_count && !reducers->are_all_stateful
               ? *(const int64_t *)tw_accumulator_in(reducers->row_count, group)
               : 1;
}

/* What the files of the reducers share. */

/* Whether an Error among the group's arguments makes the result one. */
bool tw_reduction_is_spoilt(const tw_reducers *all, const tw_reduction *self, const tw_entry *group);
/* Lists the group's values as a tuple or an array, in `arena`. Fails with TW_BAD_VALUE if they make no array. */
TW_MUST_CHECK tw_status tw_collect(const tw_reduction *self, const tw_entry *group, tw_kind kind, tw_arena *arena,
                                   tw_value *out);
/* Gives each group's changes to the user's function, and writes the new states. */
TW_MUST_CHECK tw_status tw_advance_states(const tw_reducers *all, const tw_reduction *self, tw_entry *const *groups,
                                          tw_writer *out, tw_worker *worker);

#endif
