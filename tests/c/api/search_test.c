#include "api/pipeline.h"

static const tw_field POINT[] = {FIELD("name", TW_STR), FIELD("x", TW_INT), FIELD("count", TW_INT)};
enum { NAME = 1, X, COUNT };

static tw_table *points(tw_plan *plan, const char *script) {
    tw_table *table = scripted_table(plan, POINT, 3, script);
    tw_expr *vector = CALL(plan, "make_tuple", tw_expr_column(table, X), tw_expr_constant(plan, float_value(0.5)));
    return tw_select(table,
                     (tw_named_expr[]){
                         {"name", tw_expr_column(table, NAME)}, {"x", vector}, {"count", tw_expr_column(table, COUNT)}},
                     3);
}

static tw_table *nearest(tw_plan *plan, bool revises) {
    tw_search_options options = {.measure = TW_MEASURE_EUCLIDEAN,
                                 .dimensions = 2,
                                 .data = points(plan, "+a,0,0 +b,10,0 @2 +c,4,0 @4 -c,4,0 -a,0,0 @6"),
                                 .item = X,
                                 .queries = points(plan, "+P,3,1 +Q,9,1 @2 +R,5,1 @4 -Q,9,1 @6"),
                                 .query = X,
                                 .count = COUNT,
                                 .revises = revises};
    tw_table *found = tw_search(&options);
    tw_expr *first = tw_expr_constant(plan, int_value(0));
    return tw_select(found,
                     (tw_named_expr[]){{"query", tw_expr_column(found, NAME)},
                                       {"best", CALL(plan, "getitem", tw_expr_column(found, COUNT + 1 + NAME), first)},
                                       {"score", CALL(plan, "getitem", tw_expr_named(found, "scores"), first)}},
                     3);
}

static tw_table *as_of_now(tw_plan *plan) { return nearest(plan, false); }

static tw_table *revised(tw_plan *plan) { return nearest(plan, true); }

static void an_answer_lasts_as_long_as_its_query(void **state) {
    (void)state;
    expect_changes(as_of_now, false, "+P,a,-9 +Q,b,-1 @2 +R,c,-1 @4 -Q,b,-1 @6");
}

static void answers_follow_the_data(void **state) {
    (void)state;
    expect_changes(revised, false,
                   "+P,a,-9 +Q,b,-1 @2 -P,a,-9 +P,c,-1 +R,c,-1 @4 -P,c,-1 -Q,b,-1 -R,c,-1 +P,b,-49 +R,b,-25 @6");
}

static void vectors_are_not_texts(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    tw_table *table = points(plan, "");
    assert_null(tw_search(&(tw_search_options){TW_MEASURE_BM25, .data = table, .item = X, .queries = table}));
    assert_int_equal(tw_plan_error(plan)->status, TW_BAD_TYPE);
    tw_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_lasts_as_long_as_its_query),
        cmocka_unit_test(answers_follow_the_data),
        cmocka_unit_test(vectors_are_not_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
