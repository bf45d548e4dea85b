/* events.h: what happened to a table, as bytes that one thread writes and another applies to the replica. */
#ifndef TW_CONNECT_POSTGRES_EVENTS_H
#define TW_CONNECT_POSTGRES_EVENTS_H

#include "connect/postgres/pgoutput.h"
#include "connect/postgres/reader.h"

/* Turns one stream's messages into events. */
typedef struct {
    const tw_pg_input *input;
    const tw_pg_survey *survey;
    uint32_t column_count; /* In the server's rows. 0 until it has described them. */
    uint32_t *field_at;    /* For each of those, which field it is, or `field_count`. */
    tw_value *cells;
} tw_pg_translator;

/* What it needs lies in `arena`. */
TW_MUST_CHECK tw_status tw_pg_translator_init(tw_pg_translator *translator, const tw_pg_input *input,
                                              const tw_pg_survey *survey, tw_arena *arena);
/* Appends the message's event, if it has one. Gives TW_BAD_STATE if the table is no longer as it was surveyed. */
TW_MUST_CHECK tw_status tw_pg_translate(tw_pg_translator *translator, const tw_pgoutput_message *message,
                                        tw_buffer *events, tw_error *err);

/* A scan's event is begun at `*start`, has its rows appended, and is ended. Unless it `removes`, rows that it lacks
 * stay. */
TW_MUST_CHECK tw_status tw_pg_begin_scan_event(tw_buffer *events, bool removes, size_t *start);
void tw_pg_end_scan_event(tw_buffer *events, size_t start);

/* Leaves out a change of a row that the replica lacks, and then sets `*is_astray`. */
TW_MUST_CHECK tw_status tw_pg_apply_events(tw_pg_reader *reader, tw_bytes events, bool *is_astray, tw_worker *lead);

#endif
