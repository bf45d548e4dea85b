/* The operators that look at ids, order or time. */
#include "api/pipeline.h"

static const tw_field named_ints[] = {FIELD("name", TW_STR), FIELD("value", TW_INT)};

#define EDITS "+A,1 +B,2 @0 -A,1 +A,3 @2 -B,2 @4"

static tw_table *all_changes(tw_plan *plan) { return tw_changes(scripted_table(plan, named_ints, 2, EDITS), false); }
static tw_table *merged_changes(tw_plan *plan) { return tw_changes(scripted_table(plan, named_ints, 2, EDITS), true); }
static tw_table *there_and_back(tw_plan *plan) { return tw_upserts(merged_changes(plan), 3); }
static tw_table *snapshots(tw_plan *plan) { return tw_snapshots(scripted_table(plan, named_ints, 2, EDITS)); }

static void a_table_becomes_a_stream_and_back(void **state) {
    (void)state;
    expect_changes(all_changes, false, "+A,1,True +B,2,True @0 +A,1,False +A,3,True @2 +B,2,False @4");
    expect_changes(merged_changes, false, "+A,1,True +B,2,True @0 +A,3,True @2 +B,2,False @4");
    expect_changes(there_and_back, false, "+A,1,True +B,2,True @0 -A,1,True +A,3,True @2 -B,2,True @4");
    expect_changes(snapshots, false, "+A,1 +B,2 @0 +A,3 +B,2 @2 +A,3 @4");
}

static tw_table *sorted(tw_plan *plan) {
    const uint32_t value = 2;
    tw_ordered_table side = {.table = scripted_table(plan, named_ints, 2, "+A,1 +C,5 @0 +B,3 @2 -A,1 -C,5 +C,0 @4"),
                             .order = &value};
    tw_table *table = tw_neighbours(&(tw_neighbours_options){.rows = side, .candidates = side, .order_count = 1});
    return tw_select(table,
                     (tw_named_expr[]){{"name", tw_expr_column(table, 1)},
                                       {"before", tw_expr_column(table, 4)},
                                       {"after", tw_expr_column(table, 7)}},
                     3);
}

static void neighbours_follow_rows_that_come_and_go(void **state) {
    (void)state;
    expect_changes(sorted, false,
                   "+A,None,C +C,A,None @0 -A,None,C -C,A,None +A,None,B +B,A,C +C,B,None @2 "
                   "-A,None,B -B,A,C -C,B,None +B,C,None +C,None,B @4");
}

/* Equal rows count one by one, and may be parted by the limit. */
static tw_table *greatest_two(tw_plan *plan) {
    const char *script = "+A,5 +A,5 +B,1 @0 +C,9 @2 -A,5 @4 -C,9 @6";
    tw_sort_column by = {.column = 2, .is_descending = true};
    return tw_top_k(scripted_table(plan, named_ints, 2, script),
                    &(tw_top_k_options){.count = 2, .order = &by, .order_count = 1});
}

static void the_first_rows_follow_rows_that_come_and_go(void **state) {
    (void)state;
    expect_changes(greatest_two, false, "+A,5 +A,5 @0 -A,5 +C,9 @2 -C,9 +B,1 @6");
}

static tw_table *repeated_id(tw_plan *plan) {
    return tw_unique_ids(scripted_table(plan, named_ints, 2, "+A,1 +B,2 @0 +A,3 @2 -A,1 @4"),
                         &(tw_unique_options){.subject = "the test", .first_kept = 1, .kept_count = 1});
}

static void a_repeated_id_is_an_error_while_it_lasts(void **state) {
    (void)state;
    expect_changes(repeated_id, true, "+A,1 +B,2 @0 -A,1 +A,Error @2 -A,Error +A,3 @4");
    tw_plan *plan = tw_plan_create();
    change_log log;
    record_changes(repeated_id(plan), &log);
    tw_error err;
    assert_int_equal(run_plan(plan, NULL, &err), TW_BAD_KEY);
    assert_string_equal(log.text, "+A,1 +B,2 @0");
    tw_plan_destroy(plan);
}

static tw_table *matching_once(tw_plan *plan) {
    const uint32_t name = 1;
    tw_table *pairs = tw_join(
        scripted_table(plan, named_ints, 2, "+A,1 +B,2 @0"),
        scripted_table(plan, named_ints, 2, "+A,10 @0 -A,10 +A,11 +B,20 @2 -B,20 @4"),
        &(tw_join_options){
            .kind = TW_JOIN_LEFT, .left_keys = &name, .right_keys = &name, .key_count = 1, .left_matches_once = true});
    return tw_select(pairs, (tw_named_expr[]){{"left", tw_expr_column(pairs, 3)}, {"right", tw_expr_column(pairs, 6)}},
                     2);
}

static void a_row_that_matches_once_keeps_its_first_match(void **state) {
    (void)state;
    expect_changes(matching_once, false, "+1,10 +2,None @0 -2,None +2,20 @2");
}

static tw_table *picked(tw_plan *plan) {
    tw_table *table = scripted_table(plan, named_ints, 2, "+B,5 +C,5 +D,1 @0 +A,5 @2 -D,1 @4");
    tw_expr *arguments[] = {tw_expr_named(table, "value"), tw_expr_named(table, "name")};
    const tw_reducer reducers[] = {
        {.name = "low", .function = "argmin", .arguments = arguments, .argument_count = 2},
        {.name = "high", .function = "argmax", .arguments = arguments, .argument_count = 2},
        {.name = "kinds", .function = "count_distinct", .arguments = arguments, .argument_count = 1},
        {.name = "only", .function = "unique", .arguments = arguments, .argument_count = 1},
    };
    return tw_group(table, &(tw_group_options){.reducers = reducers, .reducer_count = 4});
}

static void reducers_pick_by_value_and_break_ties_downwards(void **state) {
    (void)state;
    expect_changes(picked, true, "+D,B,2,Error @0 -D,B,2,Error +D,A,2,Error @2 -D,A,2,Error +A,A,1,5 @4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_becomes_a_stream_and_back),
        cmocka_unit_test(neighbours_follow_rows_that_come_and_go),
        cmocka_unit_test(the_first_rows_follow_rows_that_come_and_go),
        cmocka_unit_test(a_repeated_id_is_an_error_while_it_lasts),
        cmocka_unit_test(a_row_that_matches_once_keeps_its_first_match),
        cmocka_unit_test(reducers_pick_by_value_and_break_ties_downwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
