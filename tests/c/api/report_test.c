#include <pthread.h>
#include <string.h>

#include "api/pipeline.h"

static const tw_field PAIR[] = {FIELD("name", TW_STR), FIELD("n", TW_INT)};

static void build(tw_plan *plan, change_log *log) {
    tw_table *left = scripted_table(plan, PAIR, 2, "+a,1 +b,0 +x,2 @0 +c,3 @2 -a,1 @4");
    tw_table *right = scripted_table(plan, PAIR, 2, "+a,0 +b,0 +c,0 +y,0 +z,0 @0");
    tw_table *paired = tw_join_on(left, right, TW_JOIN_INNER, "name");
    tw_expr *ratio = CALL(plan, "//", tw_expr_constant(plan, int_value(6)), tw_expr_named(paired, "n"));
    record_changes(tw_select(paired, &(tw_named_expr){"ratio", ratio}, 1), log);
}

static const tw_operator_report *first_of(const tw_report *report, const char *kind) {
    const tw_operator_report *each = report->operators;
    while (strcmp(each->kind, kind) != 0) {
        assert_true(++each < report->operators + report->operator_count);
    }
    return each;
}

static void *look_until_the_end(void *run) {
    while (tw_run_state_of(run) == TW_RUNNING) {
        tw_report_destroy(tw_run_report(run));
    }
    return NULL;
}

static void check_counts(const tw_report *report) {
    const tw_operator_report *join = first_of(report, "join");
    assert_int_equal(join->rows_in, 10);
    assert_int_equal(join->inserted, 3);
    assert_int_equal(join->retracted, 1);
    assert_int_equal(join->join->pair_count, 4);
    assert_int_equal(join->join->unmatched_counts[0], 1);
    assert_int_equal(join->join->unmatched_counts[1], 3); /* The first commit has no c on the left. */
    assert_true(join->state_bytes > 0 && join->busy_ns > 0 && !join->is_busy);
    assert_string_equal(join->state, "grows with the rows of the right side");

    const tw_operator_report *sink = first_of(report, "sink");
    assert_int_equal(sink->latest_count, 4);
    assert_string_equal(sink->latest[3].row, "{\"ratio\":6}");
    assert_int_equal(sink->latest[3].weight, -1);
    assert_int_equal(sink->latest[3].time, 4);

    uint64_t rejected = 0;
    for (uint32_t index = 0; index < report->operator_count; index++) {
        rejected += report->operators[index].rejected;
    }
    assert_int_equal(rejected, 1);
    assert_int_equal(report->rejection_count, 1);
    assert_non_null(strstr(report->latest_rejections->message, "zero"));
    assert_int_equal(report->commit_count, 3);
    assert_false(report->is_starting);
}

static void counts_do_not_depend_on_threads_or_readers(void **state) {
    (void)state;
    for (uint32_t threads = 1; threads <= 3; threads++) {
        tw_plan *plan = tw_plan_create();
        change_log log;
        build(plan, &log);
        tw_run_options options = {threads, threads - 1, .continues_on_error = true, .watch = TW_WATCH_ROWS};
        tw_run *run = NULL;
        tw_error err;
        assert_ok(tw_run_create(plan, &options, &run, &err));
        pthread_t reader;
        assert_int_equal(pthread_create(&reader, NULL, look_until_the_end, run), 0);
        assert_ok(tw_run_wait(run, &err));
        pthread_join(reader, NULL);
        tw_report *report = tw_run_report(run);
        check_counts(report);
        tw_report_destroy(report);
        tw_run_destroy(run);
        tw_plan_destroy(plan);
    }
}

static void a_plan_is_explained_without_a_run(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    change_log log;
    build(plan, &log);
    assert_non_null(strstr(tw_plan_explain(plan), "state: grows with the rows of the right side\n"));
    assert_int_equal(tw_plan_run(plan, NULL, &(tw_error){0}), TW_BAD_VALUE);
    tw_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_do_not_depend_on_threads_or_readers),
        cmocka_unit_test(a_plan_is_explained_without_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
