/* What is just within a limit runs, on the least stack that is accepted. What is past one is refused. */
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "api/pipeline.h"

/* Sanitizers make frames larger than the engine allows for, and map terabytes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { IS_SANITIZED = 1 };
#else
enum { IS_SANITIZED = 0 };
#endif

typedef struct {
    tw_plan *plan;
    tw_table *table;
    change_log log;
    tw_status status;
    tw_error err;
} program;

static const tw_field FIELDS[] = {FIELD("a", TW_INT)};

static void begin(program *self) {
    self->plan = tw_plan_create();
    self->table = scripted_table(self->plan, FIELDS, 1, "+1 @2");
}

static tw_expr *number(program *self, int64_t value) { return tw_expr_constant(self->plan, int_value(value)); }

static tw_table *only(tw_table *table, tw_expr *value) { return tw_select(table, &(tw_named_expr){"a", value}, 1); }

static tw_expr *nested(program *self, uint32_t depth, bool is_lazy) {
    tw_expr *value = tw_expr_column(self->table, 1);
    tw_expr *is_missing = CALL(self->plan, "<", value, number(self, 0));
    for (uint32_t level = is_lazy ? 2 : 1; level < depth; level++) {
        value = is_lazy ? CALL(self->plan, "if_else", is_missing, number(self, 0), value)
                        : CALL(self->plan, "*", value, number(self, 1));
    }
    return value;
}

static void expect_refusal(program *self, const char *words) {
    assert_int_equal(tw_plan_run(self->plan, NULL, &self->err), TW_OVER_LIMIT);
    assert_non_null(strstr(self->err.message, words));
    tw_plan_destroy(self->plan);
}

/* Depth */

typedef enum { FILTER, FLATTEN, JOIN, CONCAT, STEP_KINDS } step_kind;

static tw_table *step(program *self, step_kind kind, tw_table *constant) {
    tw_table *table = self->table;
    tw_expr *value = tw_expr_column(table, 1);
    switch (kind) {
    case FILTER:
        return tw_filter(table, CALL(self->plan, ">", value, number(self, 0)));
    case FLATTEN:
        return tw_flatten(only(table, CALL(self->plan, "make_tuple", value)), 1);
    case JOIN:
        table = tw_join_on(table, constant, TW_JOIN_LEFT, "a");
        return only(table, tw_expr_named(table, "a"));
    default:
        return tw_concat(&table, 1);
    }
}

/* Stops early at a refusal, and returns the steps that were taken. */
static uint32_t deepen(program *self, step_kind kind, uint32_t step_count) {
    begin(self);
    tw_table *constant = scripted_table(self->plan, FIELDS, 1, "+1 @0");
    uint32_t count = 0;
    while (count < step_count && self->table) {
        self->table = step(self, kind, constant);
        count += self->table != NULL;
    }
    return count;
}

static void *run_program(void *context) {
    program *self = context;
    self->status = tw_plan_run(
        self->plan,
        &(tw_run_options){.thread_count = 2, .chunk_rows = 1, .disabled_passes = TW_PASS_PUSH_FILTERS | TW_PASS_FUSE},
        &self->err);
    return NULL;
}

static void run_on_thread(program *self, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_program, self), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* A plan that was refused for its stack can be tried again. */
static void run_on_least_stack(program *self) {
    record_changes(self->table, &self->log);
    size_t stack_bytes = IS_SANITIZED ? 64 << 20 : 128 << 10;
    do {
        assert_true(IS_SANITIZED || stack_bytes < 7 << 20);
        run_on_thread(self, stack_bytes);
        stack_bytes += 64 << 10;
    } while (self->status == TW_OVER_LIMIT && strstr(self->err.message, "a larger stack"));
    assert_ok(self->status);
    assert_string_equal(self->log.text, "+1 @2");
    tw_plan_destroy(self->plan);
}

static void the_deepest_plans_run(void **state) {
    (void)state;
    for (step_kind kind = 0; kind < STEP_KINDS; kind++) {
        program self;
        uint32_t most_steps = deepen(&self, kind, TW_MAX_PLAN_DEPTH + 1);
        assert_in_range(most_steps, TW_MAX_PLAN_DEPTH / 5, TW_MAX_PLAN_DEPTH);
        expect_refusal(&self, "10000 operators deep");
        deepen(&self, kind, IS_SANITIZED ? most_steps / 20 : most_steps - 2);
        run_on_least_stack(&self);
    }
}

static void the_deepest_expressions_run(void **state) {
    (void)state;
    for (int is_lazy = 0; is_lazy < 2; is_lazy++) {
        program self;
        begin(&self);
        assert_null(nested(&self, TW_MAX_EXPR_DEPTH + 1, is_lazy));
        expect_refusal(&self, "nest 2000 deep");
        begin(&self);
        self.table = only(self.table, nested(&self, TW_MAX_EXPR_DEPTH, is_lazy));
        run_on_least_stack(&self);
    }
}

static void an_expression_that_doubles_is_refused(void **state) {
    (void)state;
    program self;
    begin(&self);
    tw_expr *value = tw_expr_column(self.table, 1);
    for (int level = 0; level < 64; level++) {
        value = CALL(self.plan, "+", value, value);
    }
    expect_refusal(&self, "1000000 parts");
}

/* Width */

static tw_table *widened(program *self, uint32_t field_count) {
    static tw_named_expr columns[TW_MAX_COLUMNS];
    begin(self);
    for (uint32_t index = 0; index < field_count; index++) {
        columns[index] = (tw_named_expr){"a", number(self, index)};
    }
    return tw_select(self->table, columns, field_count);
}

static tw_status take_last_cell(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)time;
    *(int64_t *)context = tw_column_get(&chunk->columns[chunk->column_count - 1], 0).as_int;
    return TW_OK;
}

static void the_widest_table_runs(void **state) {
    (void)state;
    program self;
    assert_null(widened(&self, TW_MAX_COLUMNS));
    expect_refusal(&self, "65535 columns");
    tw_table *half = widened(&self, TW_MAX_COLUMNS / 2);
    assert_null(tw_join(half, half, &(tw_join_options){0}));
    expect_refusal(&self, "65535 columns");
    int64_t last = 0;
    tw_subscribe(widened(&self, TW_MAX_COLUMNS - 1), &(tw_subscriber){.on_chunk = take_last_cell, .context = &last});
    assert_ok(tw_plan_run(self.plan, NULL, &self.err));
    assert_int_equal(last, TW_MAX_COLUMNS - 2);
    tw_plan_destroy(self.plan);
}

static tw_status count_rows(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)time;
    *(int64_t *)context += chunk->row_count;
    return TW_OK;
}

static void a_row_gets_the_most_windows(void **state) {
    (void)state;
    program self;
    tw_window_shape shape = {.hop = int_value(1), .ratio = TW_MAX_WINDOWS_PER_ROW + 1};
    begin(&self);
    assert_null(tw_windows(self.table, 1, &shape));
    expect_refusal(&self, "1000000 windows");
    int64_t count = 0;
    shape.ratio--;
    begin(&self);
    tw_subscribe(tw_windows(self.table, 1, &shape), &(tw_subscriber){.on_chunk = count_rows, .context = &count});
    assert_ok(tw_plan_run(self.plan, NULL, &self.err));
    assert_int_equal(count, TW_MAX_WINDOWS_PER_ROW);
    tw_plan_destroy(self.plan);
}

static int cap_memory_and_time(void **state) {
    (void)state;
    return setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60}) ||
           (!IS_SANITIZED && setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, 1 << 30}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_deepest_plans_run),
        cmocka_unit_test(the_deepest_expressions_run),
        cmocka_unit_test(an_expression_that_doubles_is_refused),
        cmocka_unit_test(the_widest_table_runs),
        cmocka_unit_test(a_row_gets_the_most_windows),
    };
    return cmocka_run_group_tests(tests, cap_memory_and_time, NULL);
}
