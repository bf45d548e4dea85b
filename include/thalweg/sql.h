/* sql.h: the options that the sinks of all SQL databases share. */
#ifndef THALWEG_SQL_H
#define THALWEG_SQL_H

#include "thalweg/value.h"

/* What is done about the database's table when the run starts. */
typedef enum tw_sql_init {
    TW_SQL_MUST_EXIST,
    TW_SQL_CREATE,  /* Unless it exists. */
    TW_SQL_REPLACE, /* It is dropped first, unless the sink resumes. */
} tw_sql_init;

typedef struct tw_sql_output {
    const char *table_name;
    tw_sql_init init;
    /* With no key, the table is a change log: a row is added per change, with the commit's `time` and a `diff` of 1
     * or -1. With one it is a snapshot, which holds the current rows, and a key that several of those have is reported.
     */
    const uint32_t *key; /* Columns, of which the first after the id is 1. */
    uint32_t key_count;
    /* 0 for a transaction per commit. It has no effect in a run that resumes, where a commit is never split. */
    uint64_t max_transaction_rows;
    bool has_time; /* A snapshot has the columns `time` and `diff` too, from each row's last insertion. */
} tw_sql_output;

#endif
