/* dataflow.h: the operators of an optimised plan, and running one commit through them. */
#ifndef TW_RUNTIME_DATAFLOW_H
#define TW_RUNTIME_DATAFLOW_H

#include "connect/sink.h"
#include "connect/source.h"
#include "ops/op.h"
#include "persist/journal.h"
#include "runtime/monitor.h"

typedef struct tw_source_op tw_source_op;

/* Stands in for a source's read(), if it has a function. */
typedef struct {
    tw_status (*read)(void *context, tw_source_op *source, tw_worker *lead);
    void *context;
} tw_source_reader;

struct tw_source_op {
    tw_op op;
    tw_source *source;
    tw_source_reader reader;
    tw_offer offer;
    const tw_op *pacer; /* May be NULL. While it holds rows, the source is not read. */
    bool was_signalled;
    bool is_unsettled;
    bool is_awaited;         /* So it keeps no timer. */
    uint32_t timer_ms;       /* If not 0, a unit waits this long for more... */
    uint64_t timer_ends_ms;  /* ...which is until this tw_steady_ms(), or 0 if none waits. */
    bool was_caught_up;      /* At the last poll. */
    uint64_t quiet_until_ms; /* An uptime: all that it had by then has been read. */
    bool is_read_by_all;     /* The ranks share it, and have started to. Then, by tw_steady_ms(): */
    uint64_t quiet_since_ms, ask_at_ms;
};

typedef struct tw_dataflow {
    tw_circuit circuit;
    tw_monitor monitor;
    const tw_plan *plan;

    uint32_t op_count;
    tw_source_op **sources;
    uint32_t source_count;
    tw_op **sinks;
    uint32_t sink_count;
    bool defers_publishing; /* Commits wait in the sinks' operators, until they are told to publish. */
    uint64_t computed_time; /* Of the last commit. */
    bool calls_back;        /* Some operator can run the user's code. */

    struct tw_crew *crew; /* NULL unless the run has several ranks. Then these are sets of operators; see meetings.h. */
    uint64_t *expected, *next_meetings;
} tw_dataflow;

/* The size of a set of its operators, a bit each. */
static inline size_t tw_op_words(const tw_dataflow *flow) { return (flow->op_count / 64) + 1; }

/* The first time that the commit after the one at `time` can have. */
static inline uint64_t tw_time_after(uint64_t time) { return (time | 1) + 1; }

/* Makes the operators, and on the leader opens the sources. Failures are described in the lead's error. */
TW_MUST_CHECK tw_status tw_dataflow_open(tw_dataflow *flow, tw_plan *plan, tw_host *host);
TW_MUST_CHECK tw_status tw_dataflow_open_source(tw_source_op *source, tw_host *host, tw_worker *lead);
/* Opening a sink can empty a file, so whatever else can fail goes first. */
TW_MUST_CHECK tw_status tw_dataflow_open_sinks(tw_dataflow *flow, tw_worker *lead);
/* Follows every open, even a failed one. */
void tw_dataflow_close(tw_dataflow *flow);

/* Whether a source that has not ended is scripted, and has units after the first commit. */
bool tw_dataflow_has_script(const tw_dataflow *flow);
/* For operators whose state has been loaded. */
void tw_dataflow_skip_first_commit(tw_dataflow *flow);
/* For groups whose state has been loaded into a run that starts over, and so has yet to show them. */
TW_MUST_CHECK tw_status tw_dataflow_show_kept_groups(tw_dataflow *flow, tw_worker *lead);
/* Visits the operators that are due. */
TW_MUST_CHECK tw_status tw_dataflow_compute(tw_dataflow *flow, tw_worker *lead);
/* Reads the sources that have been scheduled, computes what follows, and publishes it. Then does the same for what that
 * has left to forget. */
TW_MUST_CHECK tw_status tw_dataflow_run(tw_dataflow *flow, tw_worker *lead);
/* Tells the sources that were read since the last call that their rows are safe. */
TW_MUST_CHECK tw_status tw_dataflow_settle_sources(tw_dataflow *flow, tw_worker *lead);

/* Marks the operators whose sources have ended. One that holds rows back is left alone, with all after it, unless
 * `may_flush`. Then it is made due, and `*flushes` is set. */
TW_MUST_CHECK tw_status tw_dataflow_end_ops(tw_dataflow *flow, bool may_flush, bool *flushes, tw_worker *lead);
/* Tells each sink that is so marked, once. */
TW_MUST_CHECK tw_status tw_dataflow_end_sinks(tw_dataflow *flow, tw_worker *lead);

const tw_op_class *tw_source_op_class(void);
/* Reads a source's unit, and adds its rows to `journal` too. */
TW_MUST_CHECK tw_status tw_source_op_record(tw_source_op *source, tw_journal *journal, tw_worker *lead);
/* Appends `label`, and then the source's position as tw_save_bytes() would. */
TW_MUST_CHECK tw_status tw_source_op_save(const tw_source_op *source, uint64_t label, tw_buffer *out, tw_error *err);

/* Gives a failure of `op`, in the lead's error, the place where the user declared it. */
tw_status tw_op_blame(const tw_op *op, tw_status status, tw_worker *lead);

#endif
