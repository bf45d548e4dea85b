/* latest.h: the last changes that a sink has had. They are copied as they pass, and become text only when looked at. */
#ifndef TW_RUNTIME_LATEST_H
#define TW_RUNTIME_LATEST_H

#include "runtime/monitor.h"

typedef struct tw_latest tw_latest;

/* `op->observed` is set. */
TW_MUST_CHECK tw_status tw_latest_create(const tw_op *op, tw_latest **out);
/* Also takes NULL. */
void tw_latest_free(tw_latest *self);
/* Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_latest_add(tw_latest *self, const tw_chunk *chunk);
TW_MUST_CHECK tw_status tw_latest_show(tw_latest *self, tw_gauges *out, tw_worker *lead);

#endif
