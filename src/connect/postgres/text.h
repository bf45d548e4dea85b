/* text.h: values from the text that the server gives.
 *
 * A cell's meaning depends only on the type that is wanted, so a stored row means the same in every run. */
#ifndef TW_CONNECT_POSTGRES_TEXT_H
#define TW_CONNECT_POSTGRES_TEXT_H

#include "connect/sql/emit.h"

/* The settings that decide how the server spells values, as rows for VALUES. */
#define TW_PG_SPELLING                                                                                                 \
    "('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'),"           \
    " ('bytea_output', 'hex')"

/* They take cells that are TW_STR or TW_NONE, and no type whose values carry their own kind. */
extern const tw_sql_cells tw_pg_cells;

#endif
