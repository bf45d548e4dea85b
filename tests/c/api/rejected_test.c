/* The table of rejected rows, and `bad_rows`. */
#include <string.h>

#include "api/pipeline.h"

static const tw_field pairs[] = {FIELD("a", TW_INT), FIELD("b", TW_INT)};

static tw_table *totals(tw_plan *plan) {
    tw_table *table = scripted_table(plan, pairs, 2, "+6,2 +7,0 @0 +8,4 @2 -7,0 @4");
    tw_expr *ratio = CALL(plan, "//", tw_expr_column(table, 1), tw_expr_column(table, 2));
    const tw_reducer reducers[] = {{.name = "count", .function = "count"},
                                   {.name = "sum", .function = "sum", .arguments = &ratio, .argument_count = 1}};
    return tw_group(table, &(tw_group_options){.reducers = reducers, .reducer_count = 2});
}

static tw_table *rejections(tw_plan *plan) {
    tw_table *all = tw_rejected_rows(plan);
    const tw_named_expr shown[] = {{"reason", tw_expr_column(all, TW_REJECTED_REASON)},
                                   {"position", tw_expr_column(all, TW_REJECTED_POSITION)},
                                   {"row", tw_expr_column(all, TW_REJECTED_ROW)}};
    return tw_select(all, shown, 3);
}

static void using_the_table_makes_a_run_reject(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    change_log results = {0};
    change_log rejected = {0};
    record_changes(totals(plan), &results);
    record_changes(rejections(plan), &rejected);
    tw_error err;
    assert_int_equal(run_plan(plan, NULL, &err), TW_OK);
    assert_string_equal(results.text, "+1,3 @0 -1,3 +2,5 @2");
    assert_non_null(strstr(rejected.text, "+error,{\"row\":2},{\"a\":7,\"b\":0} @"));
    assert_null(strchr(rejected.text + 1, '+'));
    tw_plan_destroy(plan);
}

static void bad_rows_overrides_the_rest(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    change_log results = {0};
    change_log rejected = {0};
    record_changes(totals(plan), &results);
    record_changes(rejections(plan), &rejected);
    tw_error err;
    tw_run_options options = {.continues_on_error = true, .bad_rows = TW_BAD_ROWS_FAIL};
    assert_int_equal(run_plan(plan, &options, &err), TW_DIVISION_BY_ZERO);
    tw_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(using_the_table_makes_a_run_reject),
        cmocka_unit_test(bad_rows_overrides_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
