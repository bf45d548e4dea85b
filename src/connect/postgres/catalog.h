/* catalog.h: what the server says about the table that a connection is for. */
#ifndef TW_CONNECT_POSTGRES_CATALOG_H
#define TW_CONNECT_POSTGRES_CATALOG_H

#include "column/chunk.h"
#include "connect/postgres/connection.h"
#include "connect/postgres/types.h"
#include "connect/sql/output.h"

typedef struct {
    tw_pg_type type;
    uint32_t type_oid;
    int32_t type_modifier;
    bool is_computed;
    uint64_t version; /* It changes with the column's definition. */
} tw_pg_column;

typedef struct {
    uint32_t oid; /* 0 if there is nothing of that name. */
    char kind;    /* As pg_class has these two. */
    char replica_identity;
    bool may_select, may_insert, may_change;
    bool is_referenced; /* By a foreign key. */

    tw_sql_column *columns;
    tw_pg_column *details;
    size_t column_count;

    uint32_t unique_count; /* Of primary keys and unique indexes. */
    /* Whether one that is checked at once is on exactly the key that was asked about, and whether that one is: */
    bool key_is_unique, key_is_primary, key_is_identity;
} tw_pg_table;

static inline bool tw_pg_is_table(const tw_pg_table *table) { return table->kind == 'r' || table->kind == 'p'; }

/* `key` lists some of `fields`, of which the first is 1. The result lies in `arena`. */
TW_MUST_CHECK tw_status tw_pg_look_up(tw_pg_connection *connection, const tw_field *fields, tw_column_list key,
                                      tw_arena *arena, tw_pg_table *out, tw_error *err);
/* NULL if there is none. */
const tw_pg_column *tw_pg_column_called(const tw_pg_table *table, const char *name);

#endif
