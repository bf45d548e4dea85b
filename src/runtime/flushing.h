/* flushing.h: has the sinks that publish on an interval show what they hold. For between commits.
 *
 * With persistence, tw_persistor_release() comes first, so that no sink shows a commit that the journal could lose. */
#ifndef TW_RUNTIME_FLUSHING_H
#define TW_RUNTIME_FLUSHING_H

#include "runtime/dataflow.h"

/* By tw_steady_ms(), when the first of them is due. TW_NEVER if none holds anything. */
uint64_t tw_dataflow_flush_at_ms(const tw_dataflow *flow);
/* Flushes those that are due by `until_ms`. With TW_NEVER, that is all that hold anything. */
TW_MUST_CHECK tw_status tw_dataflow_flush_sinks(tw_dataflow *flow, uint64_t until_ms, tw_worker *lead);

#endif
