/* meetings.h: which operators all ranks visit in a commit, whether or not they are due on each.
 *
 * Rows can reach an operator that meets only from one that is due at the start, or from another that met and was due
 * on some rank. All ranks know both, so they expect the same meetings with no word about it, and skip the others. */
#ifndef TW_RUNTIME_MEETINGS_H
#define TW_RUNTIME_MEETINGS_H

#include "runtime/dataflow.h"

/* Sets `next_meetings`. */
TW_MUST_CHECK tw_status tw_plan_meetings(tw_dataflow *flow);
/* For the start of a commit. Returns whether any is expected. */
bool tw_expect_first_meetings(tw_dataflow *flow);
/* For an operator that met, and was due. */
void tw_expect_meetings_after(tw_dataflow *flow, const tw_op *op);

#endif
