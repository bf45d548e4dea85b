/* debezium.h: takes Debezium's change events apart, with or without the envelope that holds their schema.
 *
 * What these functions give lies in `arena`. They give TW_BAD_INPUT, and a phrase in `*fault`, for what is no event. */
#ifndef TW_FORMAT_DEBEZIUM_H
#define TW_FORMAT_DEBEZIUM_H

#include "base/arena.h"
#include "thalweg/value.h"

typedef struct {
    enum { TW_DEBEZIUM_NOTHING, TW_DEBEZIUM_INSERTION, TW_DEBEZIUM_UPDATE, TW_DEBEZIUM_DELETION } kind;
    tw_bytes row; /* As JSON: the new one, or for a deletion what there is of the old. It may then be empty. */
} tw_debezium_event;

/* A tombstone, which follows each deletion, is TW_DEBEZIUM_NOTHING. */
TW_MUST_CHECK tw_status tw_debezium_read_event(tw_bytes message, tw_arena *arena, tw_debezium_event *out,
                                               const char **fault);
/* Replaces a message's key with the object of its fields, or with nothing if it is null. */
TW_MUST_CHECK tw_status tw_debezium_read_key(tw_bytes *key, tw_arena *arena, const char **fault);

#endif
