/* group.h: the parts of a group that a group of windows builds on. */
#ifndef TW_OPS_GROUP_H
#define TW_OPS_GROUP_H

#include "ops/reducers.h"
#include "state/group_table.h"

typedef struct {
    tw_op op;
    tw_reducers reducers;
    tw_group_table table;
    tw_layout output_keys;
    tw_group_table *intake; /* Where rows are added: `table`, or on several ranks a table that is sent to the owners. */
} tw_group_op;

/* For init(), on several ranks: has rows added up where they are, if the reducers allow it. */
TW_MUST_CHECK tw_status tw_group_add_up_first(tw_group_op *self);
/* A meet(), which sends what was added up. */
tw_status tw_group_send_sums(tw_op *op, bool *is_due, tw_worker *lead);

/* The two passes over a commit's touched groups. Each is a tw_entries_step. The second clears their flags. */
tw_status tw_group_retract_outdated(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker);
tw_status tw_group_insert_new(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker);

/* Adds each group of `slices` to the windows of `windows` that it lies in, but for those that start by `closed`, and
 * empties `slices`. A slice's key is that of a window, from the first one's start to the last one's end. */
TW_MUST_CHECK tw_status tw_spread_slices(tw_group_table *slices, tw_group_table *windows, const tw_window_grid *grid,
                                         tw_instant closed, tw_worker *lead);

/* The start or the end in the key of a window, as an instant. */
TW_INLINE int64_t tw_window_bound(const tw_key_table *table, const tw_entry *entry, uint32_t which) {
    const tw_cell *cell = &table->key.cells[which];
    int64_t word = (int64_t)tw_load_word(tw_entry_key(entry) + cell->offset);
    return cell->kind == TW_FLOAT ? tw_flip_float_order(word) : word;
}

#endif
