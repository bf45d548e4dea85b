/* postgres.h: tables from PostgreSQL, and into it. The builders fail as plan.h describes.
 *
 * The first run that needs libpq loads it (see libraries.h). */
#ifndef THALWEG_POSTGRES_H
#define THALWEG_POSTGRES_H

#include "thalweg/plan.h"
#include "thalweg/sql.h"

/* One of libpq's connection parameters. */
typedef struct tw_postgres_setting {
    const char *keyword, *value;
} tw_postgres_setting;

typedef struct tw_postgres_database {
    const tw_postgres_setting *settings; /* Timeouts and keepalives are added, unless they are among these. */
    uint32_t setting_count;
    const char *schema_name;
} tw_postgres_database;

typedef struct tw_postgres_read_options {
    tw_postgres_database database;
    const char *table_name;
    const char *publication_name; /* NULL to read the table once. */
    const tw_field *fields;
    uint32_t field_count;
    /* Ids are hashes of whole rows, so a caller with a key goes on with tw_with_id() and tw_unique_ids(). To follow a
     * table that is not append-only, this is its primary key, or else it has REPLICA IDENTITY FULL. */
    const uint32_t *key; /* Columns, of which the first after the id is 1. */
    uint32_t key_count;
    bool is_append_only;       /* A row that changes or goes ends the run. */
    uint32_t autocommit_ms;    /* Where a watermark follows, a change waits this long for others to share its commit. */
    uint64_t max_backlog_rows; /* No transaction is read while this many changes await the engine. 0 for the default. */
} tw_postgres_read_options;

/* A commit holds whole transactions. A persisted source that follows a table leaves a replication slot on the server.
 */
TW_API tw_table *tw_read_postgres(tw_plan *plan, const tw_postgres_read_options *options);

typedef struct tw_postgres_write_options {
    tw_postgres_database database;
    tw_sql_output output;
    const uint32_t *sort_by; /* Columns that order each commit's changes. */
    uint32_t sort_by_count;
} tw_postgres_write_options;

/* Each change is written once, even if a connection is lost; in a run that resumes, even if the process is. */
TW_API bool tw_write_postgres(tw_table *table, const tw_postgres_write_options *options);
/* Finds early what tw_write_postgres() would refuse in a table with these fields. It looks at no database. */
TW_API TW_MUST_CHECK tw_status tw_check_postgres_output(const tw_sql_output *output, const tw_field *fields,
                                                        uint32_t field_count, tw_error *err);

#endif
