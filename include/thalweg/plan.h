/* plan.h: describes a pipeline as tables derived from tables.
 *
 * A plan owns all that is built in it, copies the arrays, strings and types that it is given, and serves one run. Calls
 * that build return NULL on failure, and again when given NULL, so a program can build everything and then check
 * tw_plan_error() once. A plan belongs to one thread at a time.
 *
 * Column 0 of every table (TW_ID) is the row's id, and its fields follow from 1. Whatever no sink needs, ids included,
 * is never computed. */
#ifndef THALWEG_PLAN_H
#define THALWEG_PLAN_H

#include "thalweg/value.h"

typedef struct tw_plan tw_plan;
typedef struct tw_table tw_table;
typedef struct tw_expr tw_expr;

enum { TW_ID = 0, TW_MAX_COLUMNS = 65535, TW_MAX_PLAN_DEPTH = 10000 };

TW_API tw_plan *tw_plan_create(void);
/* The plan's run, if it has one, must be destroyed first. */
TW_API void tw_plan_destroy(tw_plan *plan);
/* The first failure while building, or NULL. A plan that has one cannot run. */
TW_API const tw_error *tw_plan_error(const tw_plan *plan);
/* Labels what is built from here on with a place in the user's program, for errors and tw_run_explain(). */
TW_API void tw_plan_set_origin(tw_plan *plan, const char *origin);

/* The type that holds the values of both, as tw_concat() needs it, or TW_BAD_TYPE. The plan only holds the answer's
 * items: any plan serves, and a failure leaves it as it was. */
TW_API TW_MUST_CHECK tw_status tw_common_type(tw_plan *plan, tw_type left, tw_type right, tw_type *out, tw_error *err);

/* Counts the id too. */
TW_API uint32_t tw_table_column_count(const tw_table *table);
TW_API tw_field tw_table_column(const tw_table *table, uint32_t column);

typedef struct tw_named_expr {
    const char *name;
    tw_expr *expr;
} tw_named_expr;

/* A table of `columns`, which are expressions over `table`. Rows keep their ids. */
TW_API tw_table *tw_select(tw_table *table, const tw_named_expr *columns, uint32_t count);
/* The same rows under other ids. `id` is a Pointer; a row where it is an Error is reported and dropped. */
TW_API tw_table *tw_with_id(tw_table *table, tw_expr *id);
/* The rows where `condition`, a bool, is true. A row where it is an Error is reported and dropped. */
TW_API tw_table *tw_filter(tw_table *table, tw_expr *condition);
/* All rows of all tables, with their ids. Columns match by position and take their common type. */
TW_API tw_table *tw_concat(tw_table *const *tables, uint32_t count);

typedef struct tw_unique_options {
    const char *subject;             /* What the table is, for the report: "the left side of update_rows". */
    bool drops_rows;                 /* Otherwise the rows become one, whose fields are Errors... */
    uint32_t first_kept, kept_count; /* ...but for these, in which the rows agree. */
} tw_unique_options;

/* The same rows. An id that several have at the end of a commit is reported, as TW_BAD_KEY. Costs nothing where the ids
 * are known to be unique. */
TW_API tw_table *tw_unique_ids(tw_table *table, const tw_unique_options *options);

/* A row for each item of `column`: a tuple's items, a str's characters, or what lies along the first axis of an array
 * or in a Json array. The item takes the column's place, and the id is made from the row's and the item's position. A
 * row with any other value is reported and dropped. */
TW_API tw_table *tw_flatten(tw_table *table, uint32_t column);
/* The type of those items, as tw_common_type() answers. */
TW_API TW_MUST_CHECK tw_status tw_flatten_type(tw_plan *plan, tw_type sequence, tw_type *out, tw_error *err);

typedef enum tw_join_kind { TW_JOIN_INNER, TW_JOIN_LEFT, TW_JOIN_RIGHT, TW_JOIN_OUTER } tw_join_kind;

typedef struct tw_join_options {
    tw_join_kind kind;
    const uint32_t *left_keys, *right_keys; /* Columns that must be equal. None equals None, and NaN equals NaN. */
    uint32_t key_count;
    bool last_key_is_instance; /* Affects only the ids. */
    /* A row of such a side leaves the join after the commit in which it first matches, and its pairs stay. Several
     * matches at once are reported. */
    bool left_matches_once, right_matches_once;
    /* For an inner or left join: each left row meets the right side as it is at the end of the same commit, and is not
     * stored. Its pairs stay for good, and its retraction is skipped, with a warning. */
    bool is_as_of_now;
} tw_join_options;

/* The result has its own id, then every column of `left`, then every column of `right`, their ids included. The columns
 * of a side that can be missing are optional. */
TW_API tw_table *tw_join(tw_table *left, tw_table *right, const tw_join_options *options);

/* The functions are:
 *   count(values...), count_distinct(values...), count_distinct_approximate(values..., constant precision)
 *   sum(value), avg(value), min(value), max(value), any(value), unique(value), earliest(value), latest(value)
 *   argmin(value, result), argmax(value, result)        ties go to the least result
 *   tuple(value, order...), ndarray(value, order...)    by `order`, then by id
 *   sorted_tuple(value)
 *   median(number), quantile(number, constant from 0 to 1)       exact, and linear between two values
 *   variance(number[, constant ddof]), stddev(number[, constant ddof])      over the count less `ddof`, by default 1
 *   stateful(values...)
 * The four statistics give floats. They skip None, and give it for a group that has nothing else.
 * In each commit that changes a group, "stateful" calls `udf` with two arguments: what it last returned for the group,
 * at first None; and a tuple of (tuple of values, weight), in value order. While it returns None the group has no row.
 * A state outlasts its group's rows. If all reducers are stateful, so does the row that shows it.
 */
typedef struct tw_reducer {
    const char *name; /* Of the column that it makes. */
    const char *function;
    tw_expr *const *arguments;
    uint32_t argument_count;
    bool skips_nones;         /* For the tuples and ndarray. */
    bool outlives_failures;   /* A call of `udf` that fails leaves the state as it was, and not an Error for good. */
    const struct tw_udf *udf; /* Its type, made optional, is the column's. */
} tw_reducer;

typedef struct tw_group_options {
    const uint32_t *keys; /* Columns. With none, the whole table is one group. */
    uint32_t key_count;
    bool last_key_is_instance; /* Affects only the ids. */
    const tw_reducer *reducers;
    uint32_t reducer_count;
    bool spreads_errors; /* An Error in a reducer's argument makes its result one. Otherwise the reducer skips the row.
                          */
} tw_group_options;

/* One row per group that has rows: its id, the keys, then the reducers' results. */
TW_API tw_table *tw_group(tw_table *table, const tw_group_options *options);
/* The type of a reducer's result, as tw_common_type() answers. */
TW_API TW_MUST_CHECK tw_status tw_reducer_type(tw_plan *plan, const char *function, const tw_type *arguments,
                                               uint32_t count, tw_type *out, tw_error *err);

#endif
