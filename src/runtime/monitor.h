/* monitor.h: what a run keeps for tw_run_report(), beside its workers' meters.
 *
 *     monitor.c   the engine's side: times commits, and between them notes what only it may look at
 *     report.c    the reader's side, which is the public API */
#ifndef TW_RUNTIME_MONITOR_H
#define TW_RUNTIME_MONITOR_H

#include "ops/op.h"
#include "thalweg/report.h"

enum { TW_SHOWN_ROW_BYTES = 1000 };

typedef struct {
    uint64_t time;
    int64_t weight;
    char row[TW_SHOWN_ROW_BYTES];
} tw_shown_change;

typedef struct {
    uint64_t state_bytes;
    bool has_ended;
    tw_value watermark, awaited;
    uint64_t moved_at_ms;
    tw_shown_change *latest; /* Room for TW_LATEST_COUNT, if it is a sink whose rows are watched. */
    uint32_t latest_count;
} tw_gauges;

/* What one operator has done on other ranks. */
typedef struct {
    uint64_t counts[TW_COUNT_KINDS], state_bytes;
} tw_elsewhere;

typedef struct tw_monitor {
    uint64_t started_at_ms;
    uint64_t last_tick;
    uint32_t commits_in_tick, commits_until_timed;
    _Atomic uint64_t commit_count, commit_ns, commit_durations[TW_DURATION_BUCKETS];
    atomic_bool is_wanted; /* A reader waits for new gauges. */

    tw_mutex mutex; /* Guards the rest. */
    tw_condition has_noted;
    tw_gauges *gauges;       /* By position, like the next. */
    tw_elsewhere *elsewhere; /* NULL on one rank. */
    uint64_t memory_elsewhere;
    bool is_final;
} tw_monitor;

struct tw_dataflow;

/* Comes before the operators are made, and gives the workers their meters. */
TW_MUST_CHECK tw_status tw_monitor_open(struct tw_dataflow *flow);
/* Also takes one that is all zeros. */
void tw_monitor_close(tw_monitor *self);

void tw_monitor_begin_commit(tw_monitor *self, tw_worker *lead);
void tw_monitor_end_commit(tw_monitor *self, tw_worker *lead);

/* Between commits, on the leader: notes the gauges, and asks the other ranks for theirs. */
TW_MUST_CHECK tw_status tw_monitor_note(struct tw_dataflow *flow, bool is_final, tw_worker *lead);
/* A follower's side of that. */
TW_MUST_CHECK tw_status tw_monitor_answer(const struct tw_dataflow *flow, tw_worker *lead);

/* The run has failed, and its state may be torn, so the gauges stay as they are. */
void tw_monitor_stop(tw_monitor *self, tw_worker *lead);

/* Over this process's workers. */
uint64_t tw_count_of(const tw_op *op, tw_count count);

#endif
