/* input.h: what a source is to read, and whether the server can give it. */
#ifndef TW_CONNECT_POSTGRES_INPUT_H
#define TW_CONNECT_POSTGRES_INPUT_H

#include "connect/postgres/catalog.h"

typedef struct {
    tw_pg_place place;
    const char *publication_name; /* NULL for a static read. */
    const tw_field *fields;
    uint32_t field_count;
    tw_column_list key;
    bool is_append_only;
} tw_pg_input;

/* The table, as it was found. */
typedef struct {
    tw_pg_table table;
    const tw_pg_column **columns; /* One for each field. */
    /* For one that is followed: */
    bool publishes_removals;
    /* A hash of all that could change its rows, or stop its changes, with no message to say so. Persisted. */
    uint64_t definition;
} tw_pg_survey;

/* Fails if the table cannot be read as `input` says. The result lies in `arena`. */
TW_MUST_CHECK tw_status tw_pg_survey_input(tw_pg_connection *connection, const tw_pg_input *input, tw_arena *arena,
                                           tw_pg_survey *out, tw_error *err);

#endif
