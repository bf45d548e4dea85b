/* report.h: what a run is doing, operator by operator.
 *
 * Counts are since the run was created, and are summed over its threads and ranks. They move while a commit runs.
 * Sizes, watermarks, sinks' changes and other ranks' counts are those of the last pause between commits. */
#ifndef THALWEG_REPORT_H
#define THALWEG_REPORT_H

#include "thalweg/run.h"

enum { TW_LATEST_COUNT = 20, TW_DURATION_BUCKETS = 14 };

typedef struct tw_function_report {
    const char *name, *origin; /* Either may be NULL. */
} tw_function_report;

typedef struct tw_join_report {
    uint64_t pair_count; /* Of matching rows, coming or going. Padding is not counted. */
    /* By input: the changes that found no row with their key on the other side. Those that the first commit stores
     * before the other side has any are judged at its end, under TW_WATCH_TIMES and in a join by keys alone. */
    uint64_t unmatched_counts[2];
} tw_join_report;

typedef struct tw_watermark_report {
    const char *column;
    tw_value value;   /* None until it has had a row. */
    tw_value awaited; /* What it must reach for held results to be emitted. None if none are held. */
    uint64_t age_ms;  /* Since a row last moved it, or else since the run began. */
    const char *value_text, *awaited_text;
} tw_watermark_report;

typedef struct tw_change_report {
    uint64_t time;
    int64_t weight;
    const char *row; /* A JSON object, unless it was long and is cut short. */
} tw_change_report;

typedef struct tw_operator_report {
    const char *kind;
    const char *name, *origin; /* Either may be NULL. */
    const uint32_t *inputs;    /* Places among the report's operators. */
    uint32_t input_count;
    const char *const *columns; /* Those that some sink depends on. */
    uint32_t column_count;
    const char *changes;                 /* "finite", "append-only" or "retracts". */
    const char *state;                   /* "none", "bounded by cutoff", or "grows with" and what. */
    const tw_function_report *functions; /* The user's functions that it calls. */
    uint32_t function_count;

    uint64_t rows_in, inserted, retracted; /* The last two are what it has emitted, or a sink taken. */
    uint64_t rejected;
    uint64_t state_bytes;
    uint64_t busy_ns; /* The time that threads spent in it, under TW_WATCH_TIMES. A wait in a callback counts. */
    bool is_busy, has_ended;
    uint64_t work_done, work_planned; /* Of a source that knows how much it is about to read. Only the ratio matters. */
    const tw_join_report *join;       /* May be NULL, like the next. */
    const tw_watermark_report *watermark;
    const tw_change_report *latest; /* Of a sink, under TW_WATCH_ROWS. The oldest comes first. */
    uint32_t latest_count;
} tw_operator_report;

typedef struct tw_rejection_report {
    const char *reason; /* "malformed", "error" or "late". */
    const char *message, *origin;
} tw_rejection_report;

typedef struct tw_report {
    uint64_t uptime_ms;
    uint64_t time;    /* Of the last commit that was published. */
    bool is_starting; /* There is none yet. */
    uint64_t memory_bytes;
    uint64_t commit_count;
    /* Under TW_WATCH_TIMES, and estimated where small commits come in bursts. Bucket n has the commits that took up to
     * 4^n microseconds, and longer than those before it. The last has no bound. */
    uint64_t commit_ns, commit_durations[TW_DURATION_BUCKETS];
    const tw_operator_report *operators; /* In the order of tw_run_explain(). */
    uint32_t operator_count;
    const tw_rejection_report *latest_rejections; /* The oldest comes first. */
    uint32_t rejection_count;
} tw_report;

/* Safe in any thread, also once the run has ended. Waits up to 50 ms for a pause between commits. The report borrows
 * from the plan, and does not count towards its memory limit. NULL if memory ran out. */
TW_API tw_report *tw_run_report(tw_run *run);
TW_API void tw_report_destroy(tw_report *report);

/* What tw_run_explain() would give, with nothing opened. The plan can then serve no run. Fails as plan.h describes. */
TW_API const char *tw_plan_explain(tw_plan *plan);

#endif
