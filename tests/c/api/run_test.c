/* Live runs: commits, threads, backpressure and ending. */
#include <stdatomic.h>
#include <string.h>

#include "api/pipeline.h"
#include "base/os_thread.h"

static const tw_field numbers[] = {FIELD("n", TW_INT)};

typedef struct {
    tw_plan *plan;
    tw_table *table;
    tw_input *input;
    tw_run *run;
    tw_thread driver;
    tw_error outcome;

    _Atomic int64_t row_count, commit_count;
    uint64_t last_time;
    const void *callback_thread;
    bool changed_thread, times_are_wrong;
} live;

static void note_thread(live *self) {
    self->changed_thread |= self->callback_thread && self->callback_thread != tw_thread_identity();
    self->callback_thread = tw_thread_identity();
}

static tw_status count_rows(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)time;
    note_thread(context);
    ((live *)context)->row_count += chunk->row_count;
    return TW_OK;
}

static tw_status count_commit(void *context, uint64_t time) {
    live *self = context;
    self->times_are_wrong |= time <= self->last_time || time % 2 != 0;
    self->last_time = time;
    self->commit_count++;
    return TW_OK;
}

static tw_status note_end(void *context) {
    note_thread(context);
    return TW_OK;
}

static void *drive(void *context) {
    live *self = context;
    self->outcome.status = tw_run_wait(self->run, &self->outcome);
    return NULL;
}

static void create(live *self, tw_input_options options) {
    memset(self, 0, sizeof *self);
    options.fields = numbers;
    options.field_count = 1;
    self->plan = tw_plan_create();
    self->table = tw_read_input(self->plan, &options, &self->input);
    tw_subscribe(self->table, &(tw_subscriber){count_rows, count_commit, note_end, .context = self});
    assert_ok(tw_run_create(self->plan, NULL, &self->run, &self->outcome));
}

static void start(live *self) { assert_true(tw_thread_start(&self->driver, drive, self)); }

static tw_status finish(live *self) {
    tw_thread_join(self->driver);
    tw_run_destroy(self->run);
    tw_plan_destroy(self->plan);
    tw_error err;
    tw_value one = int_value(1);
    assert_int_equal(tw_input_push(self->input, &(tw_change){.values = &one}, &err), TW_CLOSED);
    tw_input_release(self->input);
    assert_false(self->changed_thread);
    assert_false(self->times_are_wrong);
    return self->outcome.status;
}

static tw_status try_push(live *self, tw_value value) {
    tw_error err;
    return tw_input_try_push(self->input, &(tw_change){.values = &value}, &err);
}

static void push(live *self, int64_t number) {
    tw_error err;
    tw_value value = int_value(number);
    assert_ok(tw_input_push(self->input, &(tw_change){.values = &value}, &err));
}

static void explicit_commits_are_never_merged(void **state) {
    (void)state;
    live it;
    create(&it, (tw_input_options){.autocommit_ms = 60000});
    start(&it);
    for (int commit = 0; commit < 3000; commit++) {
        push(&it, 1);
        push(&it, 2);
        assert_ok(tw_input_commit(it.input));
    }
    tw_input_close(it.input);
    assert_ok(finish(&it));
    assert_int_equal(it.row_count, 6000);
    assert_int_equal(it.commit_count, 3000);
    assert_ptr_not_equal(it.callback_thread, tw_thread_identity());
}

static void an_adopted_thread_commits_and_calls_back_itself(void **state) {
    (void)state;
    live it;
    create(&it, (tw_input_options){0});
    start(&it);
    tw_input_adopt_thread(it.input);
    size_t settled_bytes = 0;
    for (int commit = 1; commit <= 1000; commit++) {
        push(&it, commit);
        assert_ok(tw_input_commit(it.input));
        assert_int_equal(it.commit_count, commit);
        settled_bytes = commit == 10 ? tw_run_memory_bytes(it.run) : settled_bytes;
    }
    assert_int_equal(tw_run_memory_bytes(it.run), settled_bytes);
    tw_input_close(it.input);
    assert_ok(finish(&it));
    assert_ptr_equal(it.callback_thread, tw_thread_identity());
}

static void the_timer_commits_what_the_program_does_not(void **state) {
    (void)state;
    live it;
    create(&it, (tw_input_options){.autocommit_ms = 5});
    start(&it);
    for (int row = 1; row <= 3; row++) {
        push(&it, row);
        while (it.row_count < row) {
            tw_thread_yield();
        }
    }
    tw_run_cancel(it.run);
    assert_int_equal(finish(&it), TW_CANCELLED);
    assert_int_equal(it.commit_count, 3);
}

static void a_full_queue_holds_pushes_back(void **state) {
    (void)state;
    live it;
    create(&it, (tw_input_options){.autocommit_ms = 60000});
    int64_t taken = 0;
    while (try_push(&it, int_value(taken)) == TW_OK) {
        assert_true(++taken < 100000);
    }
    start(&it);
    for (; taken < 300000; taken++) {
        push(&it, taken);
    }
    tw_input_close(it.input);
    assert_ok(finish(&it));
    assert_int_equal(it.row_count, 300000);
}

static void an_input_refuses_a_value_of_the_wrong_type(void **state) {
    (void)state;
    live it;
    create(&it, (tw_input_options){0});
    start(&it);
    assert_int_equal(try_push(&it, str_value("one")), TW_BAD_TYPE);
    assert_int_equal(tw_input_report(it.input, &(tw_input_fault){TW_BAD_TYPE, .message = "not a number"}), TW_BAD_TYPE);
    assert_int_equal(finish(&it), TW_BAD_TYPE);
    assert_non_null(strstr(it.outcome.message, "not a number. To set such records aside"));
}

static void a_failure_names_its_cause_and_origin(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    tw_table *table = scripted_table(plan, numbers, 1, "+2 @0 +0 +1 @2");
    tw_plan_set_origin(plan, "job.py:7");
    tw_expr *inverse = CALL(plan, "/", tw_expr_constant(plan, int_value(1)), tw_expr_named(table, "n"));
    tw_plan_set_origin(plan, "job.py:8");
    change_log log;
    record_changes(tw_select(table, &(tw_named_expr){"inverse", inverse}, 1), &log);
    tw_error err;
    assert_int_equal(run_plan(plan, NULL, &err), TW_DIVISION_BY_ZERO);
    assert_string_equal(err.origin, "job.py:7");
    assert_string_equal(log.text, "+0.5 @0");
    tw_plan_destroy(plan);
}

static void a_mistake_while_building_is_kept_for_later(void **state) {
    (void)state;
    tw_plan *plan = tw_plan_create();
    tw_table *table = scripted_table(plan, numbers, 1, "");
    tw_table *filtered = tw_filter(table, CALL(plan, ">", tw_expr_named(table, "m"), tw_expr_named(table, "n")));
    assert_false(tw_subscribe(tw_select(filtered, NULL, 0), &(tw_subscriber){0}));
    tw_error err;
    assert_int_equal(run_plan(plan, NULL, &err), TW_BAD_KEY);
    assert_string_equal(err.message, "the table has no column `m`");
    tw_plan_destroy(plan);
}

static void the_plan_keeps_and_computes_only_what_is_needed(void **state) {
    (void)state;
    const tw_field fields[] = {FIELD("name", TW_STR), FIELD("value", TW_INT), FIELD("note", TW_STR)};
    const uint32_t name = 1;
    tw_plan *plan = tw_plan_create();
    tw_table *paired = tw_join(
        scripted_table(plan, fields, 3, "+A,1,x @0"), scripted_table(plan, fields, 3, "+A,1,x +B,1,x +C,1,x +D,1,x @0"),
        &(tw_join_options){.kind = TW_JOIN_INNER, .left_keys = &name, .right_keys = &name, .key_count = 1});
    tw_table *high =
        tw_filter(paired, CALL(plan, ">", tw_expr_column(paired, 3), tw_expr_constant(plan, int_value(0))));
    change_log log;
    record_changes(tw_select(high, &(tw_named_expr){"who", tw_expr_column(high, 6)}, 1), &log);
    tw_run *run = NULL;
    tw_error err;
    assert_ok(tw_run_create(plan, NULL, &run, &err));
    assert_string_equal(tw_run_explain(run),
                        "#0 source (name, value) finite, state: none\n"
                        "#1 filter #0 (name) finite, state: none\n"
                        "#2 source (name) finite, state: none\n"
                        "#3 join #1 #2 (name) finite, state: grows with the rows of the left side\n"
                        "#4 project #3 (who) finite, state: none\n"
                        "#5 sink #4 (who) finite, state: none\n");
    tw_run_destroy(run);
    tw_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(explicit_commits_are_never_merged),
        cmocka_unit_test(an_adopted_thread_commits_and_calls_back_itself),
        cmocka_unit_test(the_timer_commits_what_the_program_does_not),
        cmocka_unit_test(a_full_queue_holds_pushes_back),
        cmocka_unit_test(an_input_refuses_a_value_of_the_wrong_type),
        cmocka_unit_test(a_failure_names_its_cause_and_origin),
        cmocka_unit_test(a_mistake_while_building_is_kept_for_later),
        cmocka_unit_test(the_plan_keeps_and_computes_only_what_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
