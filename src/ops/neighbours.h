/* neighbours.h: what that operator's files share.
 *
 * An instance keeps both sides in ordered indexes. An item is the row's order key, zeros to the next multiple of 8 (at
 * least one), its saved record, and the order key's size. */
#ifndef TW_OPS_NEIGHBOURS_H
#define TW_OPS_NEIGHBOURS_H

#include "ops/op.h"
#include "state/staging.h"

enum { TW_ROWS, TW_CANDIDATES };

typedef struct {
    tw_ordered_index items[2], changes[2];
} tw_instance;

typedef struct {
    tw_op op;
    tw_key_table instances;
    tw_layout instance_keys[2], records[2];
} tw_neighbours_op;

static inline tw_instance *tw_instance_of(const tw_neighbours_op *self, const tw_entry *entry) {
    return tw_entry_payload(&self->instances, entry);
}

/* Applies the changes of these instances, and emits what follows. A tw_entries_step. */
tw_status tw_pair_instances(void *self, tw_entry *const *entries, uint32_t count, tw_worker *worker);

#endif
