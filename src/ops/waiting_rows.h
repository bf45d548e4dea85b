/* waiting_rows.h: an operator's own rows, kept in order of one of their columns until it emits them. */
#ifndef TW_OPS_WAITING_ROWS_H
#define TW_OPS_WAITING_ROWS_H

#include "ops/op.h"
#include "state/schedule.h"

typedef struct {
    tw_op *op;
    tw_schedule schedule;
    tw_layout output;
    int64_t sign;                 /* While it emits. */
    _Atomic int64_t last_emitted; /* The greatest value among the rows that it emitted last. */
} tw_waiting_rows;

/* It must not move. The rows become part of the operator's saved state. */
TW_MUST_CHECK tw_status tw_waiting_rows_init(tw_waiting_rows *self, tw_op *op, uint32_t column);
/* Also takes one that is all zeros. */
void tw_waiting_rows_free(tw_waiting_rows *self);
/* Removes the rows up to `last`, and emits them with their weights times `sign`. */
TW_MUST_CHECK tw_status tw_waiting_rows_emit(tw_waiting_rows *self, tw_instant last, int64_t sign, tw_worker *lead);

#endif
