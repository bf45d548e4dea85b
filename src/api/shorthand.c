#include "thalweg/shorthand.h"

#include "api/build.h"

tw_table *tw_join_on(tw_table *left, tw_table *right, tw_join_kind kind, const char *column) {
    const tw_expr *left_key = tw_expr_named(left, column);
    const tw_expr *right_key = tw_expr_named(right, column);
    if (!left_key || !right_key) {
        return NULL;
    }
    return tw_join(left, right, &(tw_join_options){kind, &left_key->column, &right_key->column, .key_count = 1});
}

tw_status tw_plan_run(tw_plan *plan, const tw_run_options *options, tw_error *err) {
    tw_run *run = NULL;
    TW_TRY(tw_run_create(plan, options, &run, err));
    tw_status status = tw_run_wait(run, err);
    tw_run_destroy(run);
    return status;
}
