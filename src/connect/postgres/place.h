/* place.h: where a connector's table is, and how to connect to it. */
#ifndef TW_CONNECT_POSTGRES_PLACE_H
#define TW_CONNECT_POSTGRES_PLACE_H

#include "base/arena.h"
#include "thalweg/postgres.h"

/* The server would cut a longer name short. */
enum { TW_PG_NAME_BYTES = 63 };

typedef struct {
    /* For libpq. The first pair asks for a replication connection, and others leave it out. */
    const char **keywords, **values;
    uint64_t connect_timeout_ms; /* 0 for none. */
    const char *schema_name, *table_name;
    const char *quoted_name; /* Both of those, for SQL. */
    const char *address;     /* For messages. It has no secret. */
} tw_pg_place;

/* Copies all that it needs into `arena`. */
TW_MUST_CHECK tw_status tw_pg_place_init(tw_pg_place *place, const tw_postgres_database *database,
                                         const char *table_name, tw_arena *arena, tw_error *err);
/* `what` is such as "column". */
TW_MUST_CHECK tw_status tw_pg_check_name(const char *what, const char *name, tw_error *err);
/* Puts the table before a failure's message, and returns `status`. `verb` is "read" or "write to". */
tw_status tw_pg_blame(const tw_pg_place *place, const char *verb, tw_status status, tw_error *err);

#endif
