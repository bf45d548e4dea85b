/* evaluate.h: computes an expression for a chunk, a function at a time, in the worker's scratch arena.
 *
 * Kernels see dense columns. A lazy branch runs under a selection, which only the column references apply.
 *
 * An Error spreads to the root of its expression unless fill_error stands between. So a failure is reported where it
 * happens, unless it is under that function's guard. */
#ifndef TW_EXPR_EVALUATE_H
#define TW_EXPR_EVALUATE_H

#include "column/scene.h"
#include "expr/expr.h"

typedef struct tw_call tw_call;

/* Runs users' functions. That takes state and a thread, which are the operator's. */
typedef struct tw_udf_runner {
    tw_status (*run)(struct tw_udf_runner *runner, tw_call *call);
} tw_udf_runner;

/* A call that has been made for all rows of a chunk; see early_calls.c. */
typedef struct tw_early_call {
    const tw_expr *expr;
    bool is_guarded;
    const tw_column *arguments;
    tw_column results;
    const struct tw_early_call *next;
} tw_early_call;

/* The rows that an expression is computed for. */
typedef struct {
    const tw_chunk *chunk;
    const tw_row *rows; /* NULL for all of them. */
    uint32_t row_count;
    bool is_guarded;
    tw_worker *worker;
    tw_udf_runner *udfs;
    uint64_t time; /* Of the commit. */
    const tw_early_call *early;
    const tw_scene *scene; /* Of `chunk`. May be NULL, like the next. */
    const char *column;    /* The one that is being computed. */
} tw_scope;

/* `*out` has a row for each row of the scope. */
TW_MUST_CHECK tw_status tw_evaluate(const tw_expr *expr, const tw_scope *scope, tw_column *out);
/* Computes `expr` only for the listed rows of the scope, which rise, and writes the results to those rows of `out`. */
TW_MUST_CHECK tw_status tw_evaluate_into(const tw_expr *expr, const tw_scope *scope, const tw_row *rows, uint32_t count,
                                         tw_writer *out);

/* One function, about to run on its computed arguments. */
struct tw_call {
    const tw_expr *expr;
    const tw_scope *scope;
    const tw_column *arguments;
    uint32_t row_count;
    tw_writer out;
    const tw_early_call *early;
    const struct tw_call_part *parts; /* If its rows are those of several chunks. */
};

/* One chunk's part in a call. */
typedef struct tw_call_part {
    tw_call call;
    const tw_row *rows;
    uint32_t count;
} tw_call_part;

/* Computes the arguments, and marks the rows where one is an Error. */
TW_MUST_CHECK tw_status tw_begin_call(const tw_expr *expr, const tw_scope *scope, tw_call *out);

/* Whether the row has its result already: an Error, from an argument. */
TW_INLINE bool tw_call_skips(const tw_call *call, uint32_t row) { return call->out.marks && call->out.marks[row]; }

/* Makes the row an Error, unless it is one. The status is TW_OK unless the run must end. */
TW_PRINTF(4)
TW_MUST_CHECK tw_status tw_call_fail(tw_call *call, uint32_t row, tw_status status, const char *format, ...);

/* Users' functions */

/* Lists the rows that the function must be asked about. The others have their results. */
TW_MUST_CHECK tw_status tw_rows_to_call(tw_call *call, const tw_row **rows, uint32_t *count);
/* Calls the function for the listed rows, which rise, on the lead's thread. `rows` may be NULL for all. */
TW_MUST_CHECK tw_status tw_call_udf(tw_call *call, const tw_row *rows, uint32_t count);
/* Gives those rows their results, which the call may then share. */
TW_MUST_CHECK tw_status tw_call_adopt(tw_call *call, const tw_column *results, const tw_row *rows, uint32_t count);

/* Makes those calls in `expr` that want large batches and that every row will come to, for whole chunks together. The
 * results last until the scratch arena is rewound. */
TW_MUST_CHECK tw_status tw_make_early_calls(const tw_expr *expr, bool only_deterministic, tw_scope *scopes,
                                            size_t count);
/* NULL unless the scope has one. */
const tw_early_call *tw_find_early_call(const tw_expr *expr, const tw_scope *scope);

#endif
