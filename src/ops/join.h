/* join.h: what the join's files share. */
#ifndef TW_OPS_JOIN_H
#define TW_OPS_JOIN_H

#include "ops/op.h"
#include "state/backlog.h"
#include "state/row_store.h"
#include "state/timelines.h"

typedef struct tw_join_op tw_join_op;

typedef struct {
    tw_join_op *owner;
    bool is_preserved, is_kept, matches_once;
    uint32_t first_output;
    tw_column_list keys;
    tw_column_list outputs; /* Its columns that are observed. */
    tw_stored_columns stored;
    union {
        tw_key_table table; /* Both start with one. */
        tw_row_store store;
        tw_timelines timelines; /* In a join by time. */
    };
    tw_backlog waiting;
    tw_totals new_keys; /* In a join that matches once: those that this commit has given the side. */
} tw_join_side;

/* How rows meet. The receivers' context is the side that a chunk has arrived at. */
typedef struct {
    tw_receive *keep;  /* Only stores the rows. */
    tw_receive *apply; /* Emits what follows from them, and stores them if the side is kept. */
    tw_status (*apply_waiting)(tw_join_op *join, tw_worker *lead);
    tw_entries_step *pad_never_matched; /* After the first commit's probes. */
} tw_join_method;

struct tw_join_op {
    tw_op op;
    const tw_join_method *method;
    tw_join_side sides[2];
    tw_join_side *build, *probe;
    bool matches_once;
    bool writes_shared_store; /* Its probe side then waits, since other joins have yet to read that as it was. */
    atomic_bool has_waiting_rows, has_warned;
};

const tw_join_method *tw_equality_join(void);
const tw_join_method *tw_interval_join_method(void);
const tw_join_method *tw_asof_join_method(void);

static inline tw_join_side *tw_facing(const tw_join_side *side) {
    return side == side->owner->build ? side->owner->probe : side->owner->build;
}

/* Where a side's rows are, in a join by keys alone. */
static inline tw_row_store *tw_store_of(tw_join_side *side) {
    const tw_op *op = &side->owner->op;
    const tw_shared_store *shared = side == side->owner->probe ? op->node->join.shared : NULL;
    return shared ? &((tw_join_op *)tw_op_of(op, shared->holder))->probe->store : &side->store;
}

static inline tw_count tw_unmatched_count_of(const tw_join_side *side) {
    return side == side->owner->sides ? TW_COUNT_UNMATCHED_LEFT : TW_COUNT_UNMATCHED_RIGHT;
}

/* `entries` are the other side's, for rows that have arrived. */
static inline void tw_join_count_unmatched(const tw_join_side *side, tw_entry *const *entries, uint32_t count,
                                           tw_worker *worker) {
    uint32_t unmatched = 0;
    for (uint32_t row = 0; row < count; row++) {
        unmatched += entries[row] == NULL;
    }
    tw_count_work(worker, tw_unmatched_count_of(side), unmatched);
}

/* Whether the first commit is to end with a look at the build side's rows that nothing matched. */
static inline bool tw_join_minds_never_matched(const tw_join_op *join) {
    return join->op.circuit->is_first &&
           (join->build->is_preserved ||
            (!tw_join_is_timed(join->op.node) && tw_workers_watch(join->op.circuit->workers) >= TW_WATCH_TIMES));
}

tw_status tw_join_init(tw_op *op);
void tw_join_destroy(tw_op *op);

/* Reports the rows that have an Error in a key, and sets `*has_error` as tw_chunk_find_errors() does. */
TW_MUST_CHECK tw_status tw_join_keys(const tw_join_side *side, const tw_chunk *chunk, tw_worker *worker, tw_keys *keys,
                                     uint8_t **has_error);
/* Hands a side's waiting changes of one sign to `step`. Afterwards its store has them. */
TW_MUST_CHECK tw_status tw_join_replay(tw_join_side *side, tw_sign sign, tw_receive *step, tw_worker *lead);
/* An apply_waiting(): both sides' retractions, then their insertions. */
tw_status tw_join_apply_in_turn(tw_join_op *join, tw_worker *lead);

/* Rows of a chunk that has arrived, each with a stored row of the other side. */
typedef struct {
    tw_row *rows;
    void **entries; /* NULL for padding. */
    void **records;
    int64_t *weights; /* Of the stored rows. NULL if all are +1. */
    uint32_t count;
    bool is_one_each; /* `rows` is 0, 1, 2 and so on. */
} tw_pairs;

/* Pads this side instead if the chunk has only weights. */
TW_MUST_CHECK tw_status tw_join_emit(const tw_join_side *side, const tw_chunk *chunk, const tw_pairs *pairs,
                                     tw_worker *worker);
/* Pads the rows for which `matches[row]` is NULL. */
TW_MUST_CHECK tw_status tw_join_emit_unmatched(const tw_join_side *side, const tw_chunk *chunk, void *const *matches,
                                               tw_worker *worker);

/* For a join that matches once.  `entries` are the chunk's matches. */
TW_MUST_CHECK tw_status tw_join_note_arrival(tw_join_side *side, const tw_chunk *chunk, tw_entry *const *entries,
                                             tw_worker *worker);
TW_MUST_CHECK tw_status tw_join_drop_matched(tw_join_op *join, tw_worker *lead);

/* For joins by time */

/* A chunk that has arrived, and for each row its time and the other side's timeline for its key, or NULL. */
typedef struct {
    tw_join_side *side;
    const tw_chunk *chunk;
    tw_keys keys;
    const int64_t *times;
    tw_entry **lines;
} tw_timed_arrival;

TW_MUST_CHECK tw_status tw_join_find_timelines(tw_join_side *side, const tw_chunk *chunk, tw_worker *worker,
                                               tw_timed_arrival *out);
/* Stores the rows, if the side is kept. `how` lacks only the rows themselves. */
TW_MUST_CHECK tw_status tw_join_add_to_timelines(const tw_timed_arrival *arrived, tw_timed_rows how, tw_worker *worker);
tw_status tw_join_keep_timed(void *side, const tw_chunk *chunk, tw_worker *worker);

#endif
