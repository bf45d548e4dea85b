/* call_key.h: what a call of a user's function is remembered by, in a memo and in the journal. */
#ifndef TW_OPS_CALL_KEY_H
#define TW_OPS_CALL_KEY_H

#include "expr/evaluate.h"
#include "state/memo.h"

/* One for each of the call's rows, in the worker's scratch arena. */
TW_MUST_CHECK tw_status tw_call_keys(const tw_call *call, const tw_call_key **out);

#endif
