/* types.h: which of the server's types hold which of ours. */
#ifndef TW_CONNECT_POSTGRES_TYPES_H
#define TW_CONNECT_POSTGRES_TYPES_H

#include "value/type.h"

/* Types that we treat alike. */
typedef enum {
    TW_PG_BOOL,
    TW_PG_INT2,
    TW_PG_INT4,
    TW_PG_INT8,
    TW_PG_OID,
    TW_PG_FLOAT4,
    TW_PG_FLOAT8,
    TW_PG_TEXT,
    TW_PG_BYTEA,
    TW_PG_JSON,
    TW_PG_JSONB,
    TW_PG_DATE,
    TW_PG_TIME,
    TW_PG_TIMESTAMP,
    TW_PG_TIMESTAMPTZ,
    TW_PG_INTERVAL,
    /* These are sent as another type, which the server casts: */
    TW_PG_NUMERIC, /* as text, */
    TW_PG_OTHER,   /* as text, */
    TW_PG_VECTOR,  /* and pgvector's as an array of floats. */
} tw_pg_form;

/* A column's type. A domain counts as its base type. */
typedef struct {
    tw_pg_form form; /* Of the elements, if it is an array. */
    bool is_array;
    uint32_t element_oid;
    const char *name;      /* For SQL, as the column was declared... */
    const char *base_name; /* ...and with no domain, length or precision. */
} tw_pg_type;

/* `name` is that in pg_type. */
tw_pg_form tw_pg_form_of(uint32_t oid, const char *name);

static inline bool tw_pg_is_cast(const tw_pg_type *type) { return type->form >= TW_PG_NUMERIC; }
/* The type that a column's values are sent as. */
tw_pg_type tw_pg_sent_type(const tw_pg_type *type);

/* Whether a value of `kind`, which holds no others, can be written as `form`. */
bool tw_pg_takes(tw_pg_form form, tw_kind kind);
/* Whether a column can take the values of `type`, or give them. Some values may still not fit. */
bool tw_pg_can_write(const tw_pg_type *column, tw_type type);
bool tw_pg_can_read(const tw_pg_type *column, tw_type type);

/* For CREATE TABLE. NULL if there is none. */
const char *tw_pg_type_name(tw_type type);

#endif
