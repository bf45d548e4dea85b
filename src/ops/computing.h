/* computing.h: what operators that evaluate expressions share: running users' functions, and remembering their results.
 *
 * A function that is not deterministic could answer differently when its row is retracted, and the retraction would
 * miss. So on input that can retract, each call site keeps a memo from (row id, arguments) to the result. */
#ifndef TW_OPS_COMPUTING_H
#define TW_OPS_COMPUTING_H

#include "base/os_thread.h"
#include "ops/call_key.h"
#include "ops/op.h"

typedef struct {
    tw_op op;
    tw_udf_runner udfs;
    tw_mutex memo_mutex;
    tw_status memo_failure; /* A failed call leaves entries with no result, which no other worker may read. */
    struct tw_call_memo *memos;
    const tw_early_call **early; /* After a gather: by worker, the calls made for the chunk at hand. */
} tw_computing_op;

/* Stands in for tw_call_udf(), where a run journals the results of functions that are not deterministic. */
typedef struct tw_call_log {
    tw_status (*call)(struct tw_call_log *log, tw_call *call, const tw_row *rows, uint32_t count,
                      const tw_call_key *keys);
} tw_call_log;

/* For the gather before it: pushes each chunk, after calling for all of them the functions that want large batches. */
TW_MUST_CHECK tw_status tw_computing_push_all(tw_op *op, const tw_chunk *chunks, size_t count, tw_worker *worker);

tw_status tw_computing_init(tw_op *op);
tw_status tw_computing_finish(tw_op *op, tw_worker *lead);
void tw_computing_destroy(tw_op *op);

TW_INLINE tw_scope tw_computing_scope(tw_op *op, const tw_chunk *chunk, tw_worker *worker) {
    tw_computing_op *self = (tw_computing_op *)op;
    return (tw_scope){.chunk = chunk,
                      .row_count = chunk->row_count,
                      .worker = worker,
                      .udfs = &self->udfs,
                      .time = op->circuit->time,
                      .scene = &op->scene,
                      .early = self->early ? self->early[worker->index] : NULL};
}

#endif
