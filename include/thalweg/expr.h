/* expr.h: expressions, which compute one value from each row of one table. They fail as plan.h describes. */
#ifndef THALWEG_EXPR_H
#define THALWEG_EXPR_H

#include "thalweg/chunk.h"
#include "thalweg/plan.h"

enum { TW_MAX_EXPR_DEPTH = 2000 };

TW_API tw_expr *tw_expr_column(tw_table *table, uint32_t column);
/* The first column called `name`. */
TW_API tw_expr *tw_expr_named(tw_table *table, const char *name);
TW_API tw_expr *tw_expr_constant(tw_plan *plan, tw_value value);
TW_API tw_type tw_expr_type(const tw_expr *expr);

/* Calls a built-in function:
 *   + - * / // % ** << >> & | ^ == != < <= > >=    two arguments
 *   neg abs ~ is_none is_not_none is_pending unwrap to_string  one argument
 *   if_else(condition, then, otherwise), coalesce(values...), require(value, others...), fill_error(value, replacement)
 *   pending_unless(value, other), a Future that is Pending where `other` is None, and computes `value` elsewhere
 *   carry_either and carry_required, which are if_else and require for cells that are only moved, and may be Futures
 *   pointer_from(values...), with_shard(pointer, pointer whose low 16 bits it takes)
 *   pointer_from_instance(values..., instance), whose low 16 bits are those of pointer_from(instance)
 *   optional_pointer_from and optional_pointer_from_instance, which give None if any argument is None
 *   make_tuple(items...), getitem(container, index), get(container, index, default), @
 *   as_bool as_int as_float as_str (Json, default), sort_json_keys(value)
 *   dt.year, str.find, num.round and the rest of docs/functions.md
 * The right side of a bool & or |, and the arguments of the third line, are computed only for rows that need them. */
TW_API tw_expr *tw_expr_call(tw_plan *plan, const char *function, tw_expr *const *arguments, uint32_t count);
/* The type of such a call, as tw_common_type() answers. `constants` is NULL, or gives for each argument its value if
 * that is constant, and NULL if not. */
TW_API TW_MUST_CHECK tw_status tw_function_type(tw_plan *plan, const char *function, const tw_type *arguments,
                                                const tw_value *const *constants, uint32_t count, tw_type *out,
                                                tw_error *err);

/* Converts among bool, int, float and str, or widens to an optional type, a Future or Any. From a Future to its
 * result's type, a cell that is Pending becomes an Error. */
TW_API tw_expr *tw_expr_cast(tw_plan *plan, tw_expr *value, tw_type type);
/* Asserts that values are of `type` already. One that is not becomes an Error. */
TW_API tw_expr *tw_expr_declare(tw_plan *plan, tw_expr *value, tw_type type);

/* Where a user's function puts its results. */
typedef struct tw_results tw_results;

/* Copies `value`, which must be of the function's type; an int fits a float. On failure, return the status at once. */
TW_API TW_MUST_CHECK tw_status tw_results_set(tw_results *results, uint32_t row, const tw_value *value);
/* Makes the row an Error. Returns TW_OK if the run goes on without it; otherwise return the status at once. */
TW_API TW_MUST_CHECK tw_status tw_results_fail(tw_results *results, uint32_t row, tw_status status,
                                               const char *message);

typedef struct tw_udf {
    /* Sets or fails every row. `arguments` holds no Error and no weights. Runs on the callback thread (run.h). */
    tw_status (*call)(void *context, const tw_chunk *arguments, tw_results *results);
    void *context;
    tw_type type;
    uint64_t fingerprint;  /* For persistence: changes when what it computes does, and only then. */
    bool is_deterministic; /* If not, each result is remembered until its row is retracted. */
    bool propagates_none;  /* A row with None among its arguments gives None, without a call. `type` must hold that. */
    /* Unless this is 0, each call is slow however few rows it has, so a commit's rows are gathered for it. If it is
     * over TW_CHUNK_ROWS, `arguments` can have this many rows. */
    uint32_t batch_rows;
    const char *name; /* For reports. May be NULL. */
} tw_udf;

TW_API tw_expr *tw_expr_udf(tw_plan *plan, const tw_udf *udf, tw_expr *const *arguments, uint32_t count);

#endif
