/* pipeline.h: builds small pipelines through the public API, and records what they emit as text. */
#ifndef TESTS_API_PIPELINE_H
#define TESTS_API_PIPELINE_H

#include "support.h"
#include "thalweg/thalweg.h"

#define FIELD(name, tag)                                                                                               \
    {                                                                                                                  \
        name, { .kind = (tag) }                                                                                        \
    }
#define CALL TW_CALL

/* A scripted table. `script` has rows such as "+A,8" or "-A,8", and "@4" ends the commit at that time; spaces come
 * between. A row's id is that of its first value. */
tw_table *scripted_table(tw_plan *plan, const tw_field *fields, uint32_t field_count, const char *script);

/* Holds changes in the form of a script, sorted within each commit. */
typedef struct {
    char text[4096];
    char rows[64][128];
    size_t row_count;
} change_log;

void record_changes(tw_table *table, change_log *log);
/* Runs the plan to its end. */
tw_status run_plan(tw_plan *plan, const tw_run_options *options, tw_error *err);

/* Checks the changes of the table that `build` makes, under each of several settings that must not matter. */
void expect_changes(tw_table *(*build)(tw_plan *plan), bool continues_on_error, const char *expected);

#endif
