/* statements.h: the SQL that databases have in common. Each function appends to `sql`, which it leaves terminated.
 *
 * Names are always quoted, and values are never part of a statement. */
#ifndef TW_CONNECT_SQL_STATEMENTS_H
#define TW_CONNECT_SQL_STATEMENTS_H

#include "base/buffer.h"
#include "connect/sql/output.h"

/* `before`, and then `name` in quotes. */
TW_MUST_CHECK tw_status tw_sql_add_name(tw_buffer *sql, const char *before, const char *name);
/* `before`, and then the list of all columns, or of the key's, in brackets. */
TW_MUST_CHECK tw_status tw_sql_add_columns(tw_buffer *sql, const char *before, const tw_sql_table *table);
TW_MUST_CHECK tw_status tw_sql_add_key(tw_buffer *sql, const char *before, const tw_sql_table *table);

/* What follows the table's name in CREATE TABLE. `type_name` gives the database's type for a field. */
TW_MUST_CHECK tw_status tw_sql_add_definition(tw_buffer *sql, const tw_sql_table *table,
                                              const char *(*type_name)(tw_type type));
/* What follows an INSERT's rows, so that it updates those whose key is there. */
TW_MUST_CHECK tw_status tw_sql_add_upsert_clause(tw_buffer *sql, const tw_sql_table *table);

#endif
