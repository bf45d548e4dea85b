/* sink_op.h: the operator in front of a sink. It withholds Errors, and holds and sorts changes where the sink needs
 * that. */
#ifndef TW_RUNTIME_SINK_OP_H
#define TW_RUNTIME_SINK_OP_H

#include "runtime/monitor.h"

const tw_op_class *tw_sink_op_class(void);

TW_MUST_CHECK tw_status tw_sink_op_open(tw_op *op, tw_worker *lead);
/* Follows the computing of each commit, and the end of the operator's input. */
TW_MUST_CHECK tw_status tw_sink_op_publish(tw_op *op, tw_worker *lead);
/* Instead, before another commit is computed: keeps the changes of the one at `time` for the next publishing. */
TW_MUST_CHECK tw_status tw_sink_op_defer(tw_op *op, uint64_t time, tw_worker *lead);
/* Publishes, and if the sink has had changes since the last call, has it make them last and renew `position`. */
TW_MUST_CHECK tw_status tw_sink_op_settle(tw_op *op, tw_buffer *position, tw_worker *lead);
/* By tw_steady_ms(), or TW_NEVER if the sink has nothing to flush. */
uint64_t tw_sink_op_flush_at_ms(const tw_op *op);
/* Does nothing if so. */
TW_MUST_CHECK tw_status tw_sink_op_flush(tw_op *op, tw_worker *lead);
/* Does nothing unless rows are watched. */
TW_MUST_CHECK tw_status tw_sink_op_show_latest(tw_op *op, tw_gauges *out, tw_worker *lead);
/* Its sources have ended. Later calls do nothing. */
TW_MUST_CHECK tw_status tw_sink_op_end(tw_op *op, tw_worker *lead);

#endif
