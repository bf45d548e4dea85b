/* cells.h: how SQLite holds each kind of value. What it has no class for is text, spelt as in a CSV file.
 *
 * A cell is a tw_value of one of SQLite's five classes: TW_NONE, TW_INT, TW_FLOAT, TW_STR or TW_BYTES. */
#ifndef TW_CONNECT_SQLITE_CELLS_H
#define TW_CONNECT_SQLITE_CELLS_H

#include "connect/sql/emit.h"

/* For CREATE TABLE. */
const char *tw_sqlite_type_name(tw_type type);

/* Changes `*value`, which is no Error, into its cell. That borrows from the value, or lies in `arena`. */
TW_MUST_CHECK tw_status tw_sqlite_to_cell(tw_value *value, tw_arena *arena);

extern const tw_sql_cells tw_sqlite_cells;

#endif
