/* postgres.h: the sources and the sink behind thalweg/postgres.h. They lie in `arena`, and copy their options there,
 * but borrow the fields, which describe columns 1 and on. They make no connection until the run starts. */
#ifndef TW_CONNECT_POSTGRES_POSTGRES_H
#define TW_CONNECT_POSTGRES_POSTGRES_H

#include "connect/sink.h"
#include "connect/source.h"
#include "thalweg/postgres.h"

TW_MUST_CHECK tw_status tw_pg_static_source_create(const tw_postgres_read_options *options, tw_arena *arena,
                                                   tw_source **out, tw_error *err);
TW_MUST_CHECK tw_status tw_pg_streaming_source_create(const tw_postgres_read_options *options, tw_arena *arena,
                                                      tw_source **out, tw_error *err);

/* For a snapshot, the chunks must have unique ids that stand for their keys. */
TW_MUST_CHECK tw_status tw_pg_sink_create(const tw_postgres_write_options *options, const tw_field *fields,
                                          uint32_t field_count, const char *origin, tw_arena *arena, tw_sink **out,
                                          tw_error *err);

#endif
