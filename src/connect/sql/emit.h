/* emit.h: a database's rows to chunks. */
#ifndef TW_CONNECT_SQL_EMIT_H
#define TW_CONNECT_SQL_EMIT_H

#include "connect/source.h"
#include "connect/sql/replica.h"

/* How a database's cells become values. */
typedef struct {
    /* Gives TW_BAD_VALUE if the cell holds no value of `type`. The value borrows from the cell, or lies in `arena`. */
    tw_status (*convert)(const tw_value *cell, const tw_type *type, tw_arena *arena, tw_value *out);
    /* Finishes the sentence "'x' is not ...", or gives NULL where the type's name says it best. */
    const char *(*describe_wanted)(const tw_value *cell, tw_kind kind);
} tw_sql_cells;

/* A row has a cell per field, and then perhaps a rowid, which its id comes from. Other ids are hashes of rows. */
typedef struct {
    const tw_sql_cells *cells;
    const char *database, *table_name; /* For messages, as is the key. */
    const tw_field *fields;
    uint32_t field_count;
    tw_column_list key;
    bool has_rowid;
    const tw_type *types; /* For each field, a narrower type to convert to. May be NULL. */

    const tw_source *source;
    bool wants_ids;
    tw_receiver out;
    _Atomic uint64_t row_count; /* Of those that it has inserted. */
} tw_sql_emitter;

/* Whether the key's columns, of which the first is 1, are among the fields, and these can be read. */
TW_MUST_CHECK tw_status tw_sql_check_input(const tw_field *fields, uint32_t field_count, tw_column_list key,
                                           tw_error *err);

/* Its context is an emitter. A cell that does not fit its field is reported when it comes, and is an Error. */
tw_sql_receive tw_sql_emit;

#endif
