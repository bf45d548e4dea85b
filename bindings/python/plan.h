/* plan.h: `Plan`, which builds one plan and runs it once. _engine.pyi gives the methods' signatures.
 *
 * Tables and expressions reach Python as capsules, each of which keeps its plan alive. */
#ifndef TWPY_PLAN_H
#define TWPY_PLAN_H

#include "cpython.h"

#define TWPY_UDF_CAPSULE "function" /* Holds a tw_udf, which is valid until the run is over. */

typedef struct twpy_plan {
    PyObject ob_base;
    tw_plan *plan;
    PyObject *kept; /* A list of all that the engine's callbacks refer to. NULL once the run is over. */

    const tw_persistence *persistence; /* Part of what is kept, or NULL. */
    tw_team *team;                     /* May be NULL. */
    tw_run *run;
    PyObject *on_error, *on_warning, *on_interrupt;
    PyObject *failure; /* The first exception of a callback. Once there is one, no more rows are handed to any. */
    PyObject *source_failure; /* The first of a source, which ends the run only after its rows have gone through. */
    uint32_t visitor_count;   /* See handle.h. */
    PyThread_type_lock is_visited;
} twpy_plan;

bool twpy_add_plan(PyObject *module);

/* Zeroed memory for a callback's context. It and `referent` stay alive until the run is over. */
void *twpy_plan_keep(twpy_plan *self, size_t size_bytes, PyObject *referent);

/* These take what the engine built, and raise the plan's error if it failed. */
PyObject *twpy_wrap(twpy_plan *self, void *built, const char *capsule_name);
PyObject *twpy_wrap_table(twpy_plan *self, tw_table *table);
PyObject *twpy_wrap_expr(twpy_plan *self, tw_expr *expr);
PyObject *twpy_wrap_sink(twpy_plan *self, bool is_built);

int twpy_parse_table(PyObject *capsule, tw_table **out);
int twpy_parse_expr(PyObject *capsule, tw_expr **out);
/* None gives NULL. */
int twpy_parse_udf(PyObject *capsule, const tw_udf **out);

/* Makes the raised exception the one that the run ends with, unless it has one. Returns TW_CALLBACK_FAILED. */
tw_status twpy_plan_catch(twpy_plan *self);

/* The status of a callback that gave `result`, or NULL if it raised. Takes the reference. */
static inline tw_status twpy_plan_outcome(twpy_plan *self, PyObject *result) {
    tw_status status = result ? TW_OK : twpy_plan_catch(self);
    Py_XDECREF(result);
    return status;
}

typedef PyObject *twpy_plan_method(twpy_plan *self, PyObject *args);

/* expressions.c */
twpy_plan_method twpy_column, twpy_constant, twpy_call, twpy_cast, twpy_declare;
/* tables.c */
twpy_plan_method twpy_select, twpy_with_id, twpy_filter, twpy_concat, twpy_flatten, twpy_unique_ids;
/* joins.c */
twpy_plan_method twpy_join, twpy_interval_join, twpy_asof_join;
/* times.c */
twpy_plan_method twpy_windows, twpy_sessions, twpy_delay_rows, twpy_ignore_late, twpy_forget, twpy_hide_forgetting;
twpy_plan_method twpy_synchronize;
/* group.c, neighbours.c, loop.c */
twpy_plan_method twpy_group, twpy_reduce_windows, twpy_neighbours, twpy_top_k, twpy_loop_variable, twpy_loop;
/* search.c */
twpy_plan_method twpy_search;
/* changes.c */
twpy_plan_method twpy_changes, twpy_additions, twpy_upserts, twpy_snapshots, twpy_rejected_rows;
/* files.c */
twpy_plan_method twpy_read_files, twpy_write_file;
/* sqlite.c */
twpy_plan_method twpy_read_sqlite, twpy_write_sqlite, twpy_check_sqlite_output;
/* messages.c, kafka.c */
twpy_plan_method twpy_publish, twpy_check_message_output, twpy_read_kafka, twpy_write_kafka;
/* udf.c, input.c, subscribe.c */
twpy_plan_method twpy_udf, twpy_chunk_udf, twpy_reducer_udf, twpy_read_input, twpy_subscribe;
/* udf_vectors.c, arrow_tables.c, subscribe.c */
twpy_plan_method twpy_vector_udf, twpy_read_arrow, twpy_collect_arrow, twpy_subscribe_chunks;
/* persistence.c */
twpy_plan_method twpy_persist, twpy_set_name, twpy_rows_on_resume;
/* team.c */
twpy_plan_method twpy_share_with_team;
/* run.c */
twpy_plan_method twpy_start, twpy_wait, twpy_blame_source, twpy_close;
/* report.c */
twpy_plan_method twpy_explain, twpy_report;
/* handle.c, step.c, snapshot.c */
twpy_plan_method twpy_catch_up, twpy_stop, twpy_state, twpy_ask_when_awaited, twpy_answer;
twpy_plan_method twpy_read_steps, twpy_step, twpy_keep_readable, twpy_read;

#endif
