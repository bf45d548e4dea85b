/* rejected.h: the source behind thalweg/rejected.h. */
#ifndef TW_CONNECT_REJECTED_REJECTED_H
#define TW_CONNECT_REJECTED_REJECTED_H

#include "base/rejection.h"
#include "connect/source.h"
#include "thalweg/rejected.h"

enum { TW_REJECTED_FIELD_COUNT = TW_REJECTED_TRACE };

void tw_rejected_fields(tw_field fields[TW_REJECTED_FIELD_COUNT]);
/* NULL if memory ran out. It must be opened before the other sources, which may report as they open. */
tw_source *tw_rejected_source_create(tw_arena *arena);

/* A rejection as it waits, is stored, and goes from rank to rank. What is loaded borrows from `saved`. */
TW_MUST_CHECK tw_status tw_rejection_save(const tw_error *fault, const tw_rejection *rejection, tw_buffer *out);
void tw_rejection_load(tw_saved *saved, tw_error *fault, tw_rejection *rejection);

#endif
