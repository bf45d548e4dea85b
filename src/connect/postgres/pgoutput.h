/* pgoutput.h: the messages of logical replication, in version 1 of the protocol and with values as text.
 *
 * Parsing is a function of the bytes alone, and reads none outside them. What it gives borrows from them. */
#ifndef TW_CONNECT_POSTGRES_PGOUTPUT_H
#define TW_CONNECT_POSTGRES_PGOUTPUT_H

#include "thalweg/value.h"

typedef enum {
    TW_PGOUTPUT_KEEPALIVE = 'k',
    TW_PGOUTPUT_BEGIN = 'B',
    TW_PGOUTPUT_COMMIT = 'C',
    TW_PGOUTPUT_RELATION = 'R',
    TW_PGOUTPUT_INSERT = 'I',
    TW_PGOUTPUT_UPDATE = 'U',
    TW_PGOUTPUT_DELETE = 'D',
    TW_PGOUTPUT_TRUNCATE = 'T',
    TW_PGOUTPUT_OTHER = 'O', /* An origin, a type or a program's message. */
} tw_pgoutput_kind;

/* Items that have been checked, and are still to be taken. */
typedef struct {
    tw_bytes bytes;
    uint32_t count;
} tw_pgoutput_list;

typedef struct {
    tw_pgoutput_kind kind;
    uint64_t lsn;     /* Where a commit ends, or how far the server has read when it sends a keepalive. */
    bool wants_reply; /* Of a keepalive. */
    uint32_t relation;

    tw_bytes schema_name, table_name; /* Of a relation. */
    bool has_full_identity;
    tw_pgoutput_list items; /* A relation's columns, the relations that are truncated, or a new row's cells. */
    tw_pgoutput_list old;   /* An old row's cells. Those outside the replica identity are NULL. */
    bool has_old;
} tw_pgoutput_message;

/* `bytes` are what one CopyData holds. False if they are no such message. */
TW_MUST_CHECK bool tw_pgoutput_parse(tw_bytes bytes, tw_pgoutput_message *out);

typedef struct {
    tw_bytes name;
    bool is_identity;
    uint32_t type_oid;
    int32_t type_modifier;
} tw_pgoutput_column;

/* These take the next item off a list that has one. */
tw_pgoutput_column tw_pgoutput_take_column(tw_pgoutput_list *columns);
uint32_t tw_pgoutput_take_relation(tw_pgoutput_list *relations);
/* TW_STR, TW_NONE, or TW_PENDING for a TOASTed value that has not changed. */
tw_value tw_pgoutput_take_cell(tw_pgoutput_list *cells);

#endif
