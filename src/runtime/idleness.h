/* idleness.h: the clocks of the operators whose watermarks run on while their input is quiet. */
#ifndef TW_RUNTIME_IDLENESS_H
#define TW_RUNTIME_IDLENESS_H

#include "runtime/dataflow.h"

typedef struct {
    tw_op *op;
    tw_source_op **sources; /* All that can reach it. */
    uint32_t source_count;
} tw_idle_op;

typedef struct {
    tw_idle_op *ops;
    uint32_t count;
    uint64_t started_at_ms; /* The tw_steady_ms() at which the uptime was 0. It may have wrapped around. */
    bool is_still;          /* The wall clock is not read, and the uptime is... */
    uint64_t still_uptime_ms;
} tw_idleness;

TW_MUST_CHECK tw_status tw_idleness_init(tw_idleness *self, const tw_dataflow *flow);
/* Follows each poll of the sources, and sets the circuit's uptime. Returns the tw_steady_ms() at which an operator
 * wants a commit, or TW_NEVER. */
uint64_t tw_idleness_update(tw_idleness *self, tw_dataflow *flow);
/* Makes the operators due whose time has come. */
void tw_idleness_schedule(const tw_idleness *self);

#endif
