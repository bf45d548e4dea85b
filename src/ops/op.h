/* op.h: operators, which turn changes of their inputs into changes of their output.
 *
 * A commit visits the operators that are due, in the plan's order, and calls finish() on the lead. By then an operator
 * has been pushed all of its input. What it emits is pushed on at once, from whichever worker emits it, so push() runs
 * in several workers at a time. */
#ifndef TW_OPS_OP_H
#define TW_OPS_OP_H

#include <stdatomic.h>

#include "column/batch.h"
#include "column/scene.h"
#include "plan/plan.h"
#include "state/agenda.h"
#include "team/team.h"

typedef struct tw_op tw_op;

/* What a run's operators share. */
typedef struct {
    tw_arena *arena; /* For what lives as long as the run. Only the lead uses it. */
    tw_workers *workers;
    tw_post *post;                 /* NULL unless the run has several ranks. */
    tw_op **ops;                   /* By their nodes' positions. */
    _Atomic uint64_t *due;         /* A bit per operator. */
    uint64_t *due_when_forgetting; /* The same, for the odd commit that follows this one... */
    bool has_forgetting;           /* ...if there is one. */
    atomic_bool has_called_back;
    struct tw_call_log *call_log; /* If the results of functions that are not deterministic are journalled. */

    /* Of the current commit: */
    uint64_t time;
    uint64_t uptime_ms; /* How long the pipeline has been running. Only set if some operator has an idle clock. */
    bool is_first;      /* Every operator is due, and all state is empty. */
    bool looks_last;    /* No source is expected to give more. It is a hint, which only the first rank gets. */
    bool is_redone;     /* It is from the journal, in a run that resumes. */
    bool is_resuming;   /* It is the one for the operators that act when a run has resumed. */
    bool may_retract;   /* Some source may. */
    int64_t round; /* Of the loop that is running, or 0. Its later rounds are neither first nor free of retractions. */
} tw_circuit;

/* Any function may be NULL. */
typedef struct {
    size_t size; /* Of a struct that starts with a tw_op. It is all zeros at first. */
    tw_status (*init)(tw_op *op);
    /* Whatever it takes from `worker->scratch` is given back for it. */
    tw_status (*push)(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker);
    tw_status (*finish)(tw_op *op, tw_worker *lead);
    /* Follows every init(), even a failed one. */
    void (*destroy)(tw_op *op);
    /* In the first commit: the node at `input` has finished. */
    tw_status (*end_first_input)(tw_op *op, uint32_t input, tw_worker *lead);
    /* Its sources have ended. Returns whether it holds rows back, which one more finish() will emit. */
    bool (*end)(tw_op *op);
    /* If it `meets`: comes before finish(), on all ranks together, whenever it could be due on any. It is to set
     * `*is_due` if it is on any. */
    tw_status (*meet)(tw_op *op, bool *is_due, tw_worker *lead);
} tw_op_class;

/* For an operator whose watermark runs on while its input is quiet. Both are uptimes. */
typedef struct {
    uint64_t quiet_until_ms; /* Up to here, all that its sources had has reached it. */
    uint64_t wake_at_ms;     /* It wants a commit once that gets this far. */
} tw_idle_clock;

typedef struct {
    tw_op *op;
    uint32_t input;
} tw_edge;

/* State that lasts from one commit to the next: a table, or bytes that hold no address. */
typedef struct tw_kept {
    struct tw_kept *next;
    tw_op *op;
    uint32_t number; /* Among its operator's. */
    tw_key_table *table;
    void *bytes;
    size_t size;
    bool is_unkeyed; /* See tw_op_keeps_unkeyed(). */
    tw_status (*sift)(const struct tw_kept *kept, tw_worker *lead);
} tw_kept;

struct tw_op {
    const tw_op_class *class;
    const tw_node *node;
    tw_circuit *circuit;
    size_t meter_offset; /* In bytes, among any worker's. */
    tw_column_list observed;
    tw_scene scene;    /* Of its first input. */
    tw_agenda *agenda; /* If it keeps rows for later rounds. */
    tw_idle_clock *idle_clock;
    const struct tw_watermark *watermark; /* May be NULL. */
    tw_kept *kept;
    size_t derived_bytes; /* What it holds beside that, and could make again from it. */
    tw_edge *outputs;
    uint32_t output_count;
    bool has_ended;    /* Its sources have. Only what is held back can still reach it. */
    bool meets;        /* Set by init(), in a run with several ranks. */
    bool leads_to_udf; /* What it emits can reach a user's function. */
};

const tw_op_class *tw_intake_class(void);
const tw_op_class *tw_project_class(void);
const tw_op_class *tw_filter_class(void);
const tw_op_class *tw_guard_class(void);
const tw_op_class *tw_concat_class(void);
const tw_op_class *tw_flatten_class(void);
const tw_op_class *tw_join_class(void);
const tw_op_class *tw_group_class(void);
const tw_op_class *tw_consolidate_class(void);
const tw_op_class *tw_hold_class(void);
const tw_op_class *tw_replay_class(void);
const tw_op_class *tw_gather_class(void);
const tw_op_class *tw_unique_class(void);
const tw_op_class *tw_changes_class(void);
const tw_op_class *tw_upserts_class(void);
const tw_op_class *tw_snapshots_class(void);
const tw_op_class *tw_neighbours_class(void);
const tw_op_class *tw_neighbours_within_class(void);
const tw_op_class *tw_top_k_class(void);
const tw_op_class *tw_search_class(void);
const tw_op_class *tw_windows_class(void);
const tw_op_class *tw_window_group_class(void);
const tw_op_class *tw_sessions_class(void);
const tw_op_class *tw_gate_class(void);
const tw_op_class *tw_hide_class(void);
const tw_op_class *tw_negate_class(void);
const tw_op_class *tw_variable_class(void);
const tw_op_class *tw_loop_end_class(void);
const tw_op_class *tw_delay_class(void);
const tw_op_class *tw_recall_class(void);
const tw_op_class *tw_revise_class(void);

TW_INLINE tw_op *tw_op_of(const tw_op *any, const tw_node *node) { return any->circuit->ops[node->position]; }

TW_INLINE tw_meter *tw_op_meter(const tw_op *op, const tw_worker *worker) {
    return (tw_meter *)((char *)worker->metering.meters + op->meter_offset);
}

/* tw_emit() does this. It is for an operator whose rows leave in another way. */
void tw_op_count_rows(const tw_op *op, const tw_chunk *chunk, tw_worker *worker);
/* For between commits. */
size_t tw_op_state_bytes(const tw_op *op);

TW_MUST_CHECK tw_status tw_emit(tw_op *op, const tw_chunk *chunk, tw_worker *worker);
/* Emits the listed rows, which rise, of a chunk that has the operator's own columns. */
TW_MUST_CHECK tw_status tw_emit_rows(tw_op *op, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                                     tw_worker *worker);
/* Emits a chunk that has no weights as retractions. */
TW_MUST_CHECK tw_status tw_retract(tw_op *op, const tw_chunk *chunk, tw_worker *worker);
/* A push() that emits what it is given. */
tw_status tw_pass_on(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker);
/* Emits whatever it receives. */
tw_receiver tw_emitter(tw_op *op);

/* Asks for finish() in this commit. */
TW_INLINE void tw_op_schedule(const tw_op *op) {
    _Atomic uint64_t *word = &op->circuit->due[op->node->position / 64];
    uint64_t bit = (uint64_t)1 << (op->node->position % 64);
    if (!(atomic_load_explicit(word, memory_order_relaxed) & bit)) {
        atomic_fetch_or_explicit(word, bit, memory_order_relaxed);
    }
}

TW_INLINE bool tw_op_is_due(const tw_op *op) {
    return (op->circuit->due[op->node->position / 64] >> (op->node->position % 64)) & 1;
}

/* Whether this is one of the commits at odd times, in which operators retract the rows that they forget. */
TW_INLINE bool tw_is_forgetting(const tw_circuit *circuit) { return circuit->time % 2 == 1; }

/* Asks, from finish(), for such a commit right after this one, and for finish() in it. */
TW_INLINE void tw_op_schedule_forgetting(const tw_op *op) {
    op->circuit->due_when_forgetting[op->node->position / 64] |= (uint64_t)1 << (op->node->position % 64);
    op->circuit->has_forgetting = true;
}

/* For init(): all such state must be declared, since it is what a checkpoint holds. */
TW_MUST_CHECK tw_status tw_op_keeps(tw_op *op, tw_key_table *table);
/* For a table whose key is not that by which the operator's rows are sent to ranks. When the number of ranks changes,
 * each loads all of it, and `sift` drops what belongs to others. It may be NULL, if that does no harm. */
TW_MUST_CHECK tw_status tw_op_keeps_unkeyed(tw_op *op, tw_key_table *table,
                                            tw_status (*sift)(const tw_kept *kept, tw_worker *lead));
TW_MUST_CHECK tw_status tw_op_keeps_bytes(tw_op *op, void *bytes, size_t size);

/* A cell for a column of this type, in this run. */
tw_cell tw_op_cell(const tw_op *op, uint32_t column, tw_type type);
/* A layout of some of the columns of `table`. */
TW_MUST_CHECK tw_status tw_op_layout(const tw_op *op, const tw_node *table, tw_column_list columns, bool is_canonical,
                                     tw_layout *out);
/* The layout of `keys[input]`, for an operator whose two inputs have keys that must pack alike. */
TW_MUST_CHECK tw_status tw_op_shared_key(const tw_op *op, const tw_column_list keys[2], uint32_t input, tw_layout *out);

/* How rows are stored under a key, perhaps with a time after their cells, and read back. */
typedef struct {
    tw_layout cells;
    tw_layout from_keys, from_rows;
} tw_stored_columns;

/* Leaves out of the cells what the key or the time, which may be TW_NO_COLUMN, gives back. */
TW_MUST_CHECK tw_status tw_op_stored_columns(const tw_op *op, const tw_node *table, const bool *is_wanted,
                                             const tw_layout *key, uint32_t time, tw_stored_columns *out);
TW_MUST_CHECK tw_status tw_op_totals(const tw_op *op, const tw_node *table, tw_column_list columns, bool is_canonical,
                                     tw_totals *out);
/* Over some of the operator's own columns. It becomes `op->agenda`. */
TW_MUST_CHECK tw_status tw_op_agenda(tw_op *op, tw_column_list columns, bool is_canonical, tw_agenda *out);
tw_batch_shape tw_op_shape(const tw_op *op, const tw_node *table, tw_column_list columns);

/* For rows that come out of state, which holds no positions that shift: gives them None. */
TW_MUST_CHECK tw_status tw_op_blank_positions(const tw_op *op, tw_column *columns, uint32_t row_count, tw_arena *arena);

/* Reports a fault that arises at a row of the first input. Gives TW_OK if the run goes on. `chunk` may be NULL. */
TW_PRINTF(6)
TW_MUST_CHECK tw_status tw_op_report(const tw_op *op, const tw_chunk *chunk, uint32_t row, tw_worker *worker,
                                     tw_status status, const char *format, ...);
/* Reports each row that has an Error in `columns` as "<subject> is an Error, so <consequence>". Sets `*has_error` as
 * tw_chunk_find_errors() does. */
TW_MUST_CHECK tw_status tw_op_report_errors(const tw_op *op, const tw_chunk *chunk, tw_column_list columns,
                                            const char *subject, const char *consequence, tw_worker *worker,
                                            uint8_t **has_error);
/* Reports those rows and leaves them out of `*out`, which may then be empty. */
TW_MUST_CHECK tw_status tw_op_drop_errors(const tw_op *op, const tw_chunk *chunk, tw_column_list columns,
                                          const char *subject, tw_worker *worker, tw_chunk *out);

#endif
