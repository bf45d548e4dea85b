/* shorthand.h: short ways to say what programs say most often. */
#ifndef THALWEG_SHORTHAND_H
#define THALWEG_SHORTHAND_H

#include "thalweg/expr.h"
#include "thalweg/run.h"

#ifndef __cplusplus
/* tw_expr_call(), with its arguments listed. Each is evaluated once. */
#define TW_CALL(plan, function, ...)                                                                                   \
    tw_expr_call(plan, function, (tw_expr *[]){__VA_ARGS__}, sizeof((tw_expr *[]){__VA_ARGS__}) / sizeof(tw_expr *))
#endif

/* tw_join() on the one column that both tables call `column`. */
TW_API tw_table *tw_join_on(tw_table *left, tw_table *right, tw_join_kind kind, const char *column);

/* Creates the plan's run, waits for its end and destroys it. `options` may be NULL. */
TW_API TW_MUST_CHECK tw_status tw_plan_run(tw_plan *plan, const tw_run_options *options, tw_error *err);

#endif
