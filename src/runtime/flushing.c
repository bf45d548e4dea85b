#include "runtime/flushing.h"

#include "runtime/sink_op.h"

uint64_t tw_dataflow_flush_at_ms(const tw_dataflow *flow) {
    uint64_t first_ms = TW_NEVER;
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        uint64_t due_ms = tw_sink_op_flush_at_ms(flow->sinks[index]);
        first_ms = TW_MIN(first_ms, due_ms);
    }
    return first_ms;
}

tw_status tw_dataflow_flush_sinks(tw_dataflow *flow, uint64_t until_ms, tw_worker *lead) {
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        tw_op *op = flow->sinks[index];
        TW_TRY(tw_sink_op_flush_at_ms(op) <= until_ms ? tw_op_blame(op, tw_sink_op_flush(op, lead), lead) : TW_OK);
    }
    return TW_OK;
}
