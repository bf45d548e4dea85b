/* reader.h: what the static and the streaming source share: their start, their replica, and what they store. */
#ifndef TW_CONNECT_POSTGRES_READER_H
#define TW_CONNECT_POSTGRES_READER_H

#include "connect/postgres/input.h"
#include "connect/source.h"
#include "connect/sql/emit.h"

/* Where in the server's log a replica is. Persisted. */
typedef struct {
    uint64_t lsn;  /* It has every transaction that committed before this. 0 before the first scan. */
    uint64_t slot; /* The number in the name of the slot that is to keep the later ones, or 0. */
    uint64_t definition;
} tw_pg_position;

typedef struct {
    tw_source source;
    tw_pg_input input;
    tw_arena *arena;
    tw_host *host;
    tw_pg_connection connection;
    tw_sql_emitter emitter;
    tw_sql_replica replica;
    tw_pg_position position;
} tw_pg_reader;

TW_MUST_CHECK tw_status tw_pg_reader_init(tw_pg_reader *self, const tw_source_class *class,
                                          const tw_postgres_read_options *options, tw_arena *arena, tw_error *err);
/* Connects, and fails if the table cannot be read. */
TW_MUST_CHECK tw_status tw_pg_reader_open(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err);
void tw_pg_reader_close(tw_source *source);

/* Ends a scan of the replica's. */
TW_MUST_CHECK tw_status tw_pg_reader_end_scan(tw_pg_reader *self, tw_worker *lead);
/* Ends a read(): notes the replica's changes for the journal, and emits them. */
TW_MUST_CHECK tw_status tw_pg_reader_emit(tw_pg_reader *self, tw_receiver out, tw_worker *lead);

extern const tw_source_keeping tw_pg_keeping;

#endif
