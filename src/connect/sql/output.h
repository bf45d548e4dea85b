/* output.h: what a SQL sink is to write, and the checks of it that hold for any database. */
#ifndef TW_CONNECT_SQL_OUTPUT_H
#define TW_CONNECT_SQL_OUTPUT_H

#include "base/arena.h"
#include "thalweg/sql.h"

typedef struct {
    tw_sql_output options;
    const tw_field *columns; /* Those that are written: the fields, and then any `time` and `diff`. */
    uint32_t field_count, column_count;
} tw_sql_table;

static inline bool tw_sql_is_snapshot(const tw_sql_table *table) { return table->options.key_count > 0; }
/* `index` counts `columns`. */
bool tw_sql_is_key(const tw_sql_table *table, uint32_t index);

/* Of `time` and `diff`. */
uint32_t tw_sql_own_column_count(const tw_sql_output *output);
/* Whether the options make sense for a table with these fields. */
TW_MUST_CHECK tw_status tw_sql_check_output(const tw_sql_output *output, const tw_field *fields, uint32_t field_count,
                                            tw_error *err);
/* Copies options that have been checked, and borrows the fields' names and types. */
TW_MUST_CHECK tw_status tw_sql_table_init(tw_sql_table *table, const tw_sql_output *output, const tw_field *fields,
                                          uint32_t field_count, tw_arena *arena);

/* Whether the sink can start, though the database lacks its table. */
TW_MUST_CHECK tw_status tw_sql_check_absent(const tw_sql_table *table, tw_error *err);

/* A column that the database's table has. */
typedef struct {
    const char *name;
    bool refuses_null;
    bool has_default; /* The database fills it in, if an insertion leaves it out. */
    bool is_generated;
} tw_sql_column;

/* Whether every row of `table` could be inserted. `compare_names` is strcmp() or its like. */
TW_MUST_CHECK tw_status tw_sql_check_columns(const tw_sql_table *table, const tw_sql_column *found, size_t found_count,
                                             int (*compare_names)(const char *, const char *), tw_error *err);

#endif
