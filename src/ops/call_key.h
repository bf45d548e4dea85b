/* call_key.h: what a call of a user's function is remembered by, in a memo and in the journal. */
#ifndef TW_OPS_CALL_KEY_H
#define TW_OPS_CALL_KEY_H

#include "expr/evaluate.h"

/* Only calls for one row can be mistaken for each other, so a short hash of the arguments is enough. It is stored. */
typedef struct {
    tw_id row;
    uint64_t arguments;
} tw_call_key;

/* One for each of the call's rows, in the worker's scratch arena. */
TW_MUST_CHECK tw_status tw_call_keys(const tw_call *call, const tw_call_key **out);

#endif
