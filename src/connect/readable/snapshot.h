/* snapshot.h: a copy of a readable table, with an allocator of its own so that it can outlive the run. */
#ifndef TW_CONNECT_READABLE_SNAPSHOT_H
#define TW_CONNECT_READABLE_SNAPSHOT_H

#include "connect/readable/readable.h"

struct tw_snapshot {
    _Atomic uint32_t reference_count;
    tw_arena arena;
    uint64_t time;
    tw_backlog rows; /* One batch of insertions. A backlog is what can be sorted. */
};

static inline tw_batch *tw_snapshot_batch(const tw_snapshot *snapshot) { return snapshot->rows.batches[TW_INSERTIONS]; }

#endif
