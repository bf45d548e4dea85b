/* pace.h: the two operators of thalweg/synchronize.h. A scout notes how far its member has got, and emits nothing. A
 * pacer holds its member's rows, for as long as the scouts of the others say. */
#ifndef TW_OPS_PACE_H
#define TW_OPS_PACE_H

#include "ops/op.h"

const tw_op_class *tw_scout_class(void);
const tw_op_class *tw_pacer_class(void);

/* Between commits. If so, its sources are to wait. */
bool tw_pacer_holds_rows(const tw_op *pacer);

#endif
