/* exchange.h: moves rows between ranks. */
#ifndef TW_OPS_EXCHANGE_H
#define TW_OPS_EXCHANGE_H

#include "ops/op.h"

const tw_op_class *tw_exchange_class(void);

/* For the init() of its one consumer, which will move something smaller itself. Rows then pass straight through. */
void tw_exchange_stand_down(tw_op *op);

/* Says which of the records at `bases[i] + offset` would be sent to this rank, as rows of the first input of `op`. */
TW_MUST_CHECK tw_status tw_find_own_records(const tw_op *op, const tw_layout *layout, void *const *bases,
                                            uint32_t offset, uint32_t count, uint8_t *is_own, tw_worker *worker);
/* The `sift` of a table whose key is such a record. Those that were just loaded are touched. */
tw_status tw_sift_entries(const tw_kept *kept, tw_worker *lead);

/* Each of a key table's partitions belongs to one rank. Neighbours, which share a lock, go to different ones. */
TW_INLINE uint32_t tw_owner_of(uint32_t partition, const tw_post *post) { return partition % post->size; }

#endif
