/* memory_report.h: says where the memory went, when a run reaches its limit. */
#ifndef TW_RUNTIME_MEMORY_REPORT_H
#define TW_RUNTIME_MEMORY_REPORT_H

#include "runtime/dataflow.h"

/* If the limit has refused a block, that is the cause of the failure in `err`, whatever it became on its way up. Then
 * `err` is made a TW_MEMORY_LIMIT. It lists the operators of `flow`, if the caller has the engine and gives that. */
void tw_explain_memory_limit(tw_memory *memory, const tw_dataflow *flow, tw_error *err);

#endif
