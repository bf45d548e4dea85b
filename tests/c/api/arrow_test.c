/* Arrow batches, as a C program pushes and receives them. */
#include <string.h>

#include "api/pipeline.h"
#include "thalweg/arrow.h"

static const tw_field fields[] = {FIELD("s", TW_STR), {"n", {.kind = TW_INT, .is_optional = true}}};

static void keep_schema(struct ArrowSchema *schema) { (void)schema; }

static void keep_array(struct ArrowArray *array) { (void)array; }

/* The rows ("A", 1), ("longer-than-a-view", null) and ("C", -3), after one that the offsets skip. */
static tw_arrow_changes sample(const char *number_format) {
    static const int32_t ends[] = {0, 1, 2, 20, 21};
    static const int16_t numbers[] = {9, 1, 9, -3};
    static const uint8_t validity[] = {0x0B};
    static const void *buffers[][3] = {{NULL, numbers}, {NULL, ends, "?Alonger-than-a-viewC"}, {NULL}};
    static struct ArrowSchema types[] = {{.name = "n"}, {.format = "u", .name = "s"}};
    static struct ArrowSchema *type_list[] = {&types[0], &types[1]};
    static struct ArrowSchema schema = {.format = "+s", .n_children = 2, .children = type_list, .release = keep_schema};
    static struct ArrowArray columns[] = {{.length = 4, .null_count = -1, .n_buffers = 2, .buffers = buffers[0]},
                                          {.length = 4, .n_buffers = 3, .buffers = buffers[1]}};
    static struct ArrowArray *column_list[] = {&columns[0], &columns[1]};
    static struct ArrowArray array = {3, 0, 1, 1, 2, buffers[2], column_list, NULL, keep_array, NULL};
    buffers[0][0] = validity;
    types[0].format = number_format;
    return (tw_arrow_changes){.schema = &schema, .array = &array, .place = "sample"};
}

#define SAMPLE_CHANGES "+A,1 +C,-3 +longer-than-a-view,None @0"

static tw_table *pushed_table(tw_plan *plan) {
    tw_input *input = NULL;
    tw_table *table = tw_read_input(plan, &(tw_input_options){fields, 2, .is_scripted = true}, &input);
    tw_arrow_changes changes = sample("s");
    tw_error err;
    assert_ok(tw_input_push_arrow(input, &changes, &err));
    tw_input_close(input);
    tw_input_release(input);
    return table;
}

static void a_batch_is_matched_by_name_and_widened(void **state) {
    (void)state;
    expect_changes(pushed_table, false, SAMPLE_CHANGES);
}

static void a_bad_batch_leaves_nothing(void **state) {
    (void)state;
    static const tw_field required[] = {FIELD("s", TW_STR), FIELD("n", TW_INT)};
    tw_plan *plan = tw_plan_create();
    tw_input *input = NULL;
    change_log log = {0};
    record_changes(tw_read_input(plan, &(tw_input_options){required, 2, .is_scripted = true}, &input), &log);
    tw_error err;
    tw_arrow_changes changes = sample("s");
    assert_int_equal(tw_input_push_arrow(input, &changes, &err), TW_BAD_INPUT);
    assert_string_equal(err.message, "sample, row 2: column `n` holds a null, where its type is not optional");
    changes = sample("e");
    assert_int_equal(tw_input_push_arrow(input, &changes, &err), TW_BAD_TYPE);
    assert_string_equal(err.message, "sample: column `n` is declared int, but holds float16");
    tw_input_close(input);
    assert_ok(run_plan(plan, NULL, &err));
    assert_string_equal(log.text, "");
    tw_plan_destroy(plan);
    assert_int_equal(tw_input_push_arrow(input, &changes, &err), TW_CLOSED);
    tw_input_release(input);
}

typedef struct {
    int batches_left, release_count;
} sample_feed;

static tw_status next_sample(void *context, tw_arrow_changes *changes, tw_error *err) {
    (void)err;
    *changes = ((sample_feed *)context)->batches_left-- > 0 ? sample("s") : *changes;
    return TW_OK;
}

static void count_release(void *context) { ((sample_feed *)context)->release_count++; }

static tw_table *fed_table(tw_plan *plan, sample_feed *state) {
    tw_input *input = NULL;
    tw_table *table = tw_read_input(plan, &(tw_input_options){fields, 2, .is_scripted = true}, &input);
    tw_arrow_feed feed = {.next = next_sample, .release = count_release, .context = state};
    tw_error err;
    assert_ok(tw_input_push_feed(input, &feed, &err));
    tw_input_close(input);
    assert_int_equal(tw_input_push_feed(input, &feed, &err), TW_CLOSED);
    assert_int_equal(state->release_count--, 1);
    tw_input_release(input);
    return table;
}

static void a_feed_is_released_once_whether_or_not_it_is_read(void **state) {
    (void)state;
    for (int runs = 0; runs < 2; runs++) {
        sample_feed feed = {.batches_left = 1};
        tw_plan *plan = tw_plan_create();
        change_log log = {0};
        record_changes(fed_table(plan, &feed), &log);
        tw_error err;
        assert_ok(runs ? run_plan(plan, NULL, &err) : TW_OK);
        assert_string_equal(log.text, runs ? SAMPLE_CHANGES : "");
        tw_plan_destroy(plan);
        assert_int_equal(feed.release_count, 1);
    }
}

typedef struct {
    struct ArrowSchema schemas[2];
    struct ArrowArray arrays[2];
    size_t count;
} kept_batches;

static tw_status keep_batch(void *context, struct ArrowSchema *schema, struct ArrowArray *array, uint64_t time) {
    (void)time;
    kept_batches *kept = context;
    if (kept->count >= 2) {
        return TW_CALLBACK_FAILED;
    }
    kept->schemas[kept->count] = *schema;
    kept->arrays[kept->count++] = *array;
    return TW_OK;
}

static void batches_outlive_their_run_and_can_be_pushed_back(void **state) {
    (void)state;
    kept_batches kept = {0};
    tw_plan *plan = tw_plan_create();
    assert_true(tw_subscribe_arrow(scripted_table(plan, fields, 1, "+A +A @0 -A -A @2"),
                                   &(tw_subscriber){.context = &kept},
                                   &(tw_arrow_receiver){keep_batch, .time_name = "time", .diff_name = "diff"}));
    tw_error err;
    assert_ok(run_plan(plan, NULL, &err));
    tw_plan_destroy(plan);
    assert_int_equal(kept.count, 2);

    static const tw_field changed[] = {FIELD("s", TW_STR), FIELD("time", TW_INT), FIELD("diff", TW_INT)};
    plan = tw_plan_create();
    tw_input *input = NULL;
    change_log log = {0};
    record_changes(tw_read_input(plan, &(tw_input_options){changed, 3, .is_scripted = true}, &input), &log);
    for (size_t index = 0; index < kept.count; index++) {
        tw_arrow_changes changes = {.schema = &kept.schemas[index], .array = &kept.arrays[index]};
        assert_ok(tw_input_push_arrow(input, &changes, &err));
        kept.schemas[index].release(&kept.schemas[index]);
        kept.arrays[index].release(&kept.arrays[index]);
        assert_null(kept.arrays[index].release);
    }
    tw_input_close(input);
    tw_input_release(input);
    assert_ok(run_plan(plan, NULL, &err));
    assert_string_equal(log.text, "+A,0,1 +A,0,1 +A,2,-1 +A,2,-1 @0");
    tw_plan_destroy(plan);
}

static tw_table *constant_table(tw_plan *plan) {
    tw_arrow_changes rows = sample("s");
    return tw_read_arrow(plan, &(tw_arrow_data){rows.schema, rows.array, 1}, fields, 2);
}

static void a_table_is_read_where_it_lies(void **state) {
    (void)state;
    expect_changes(constant_table, false, SAMPLE_CHANGES);

    tw_plan *plan = tw_plan_create();
    tw_arrow_changes rows = sample("s");
    tw_type type;
    tw_error err;
    assert_ok(
        tw_arrow_column_type(plan, &(tw_arrow_data){rows.schema, rows.array, 1}, 0, TW_ARROW_NULLS_FOUND, &type, &err));
    assert_string_equal(tw_type_name(type).text, "int | None");
    tw_plan_destroy(plan);
}

static void changes_are_collected_as_final_rows(void **state) {
    (void)state;
    static const tw_field pairs[] = {FIELD("s", TW_STR), FIELD("n", TW_INT)};
    tw_plan *plan = tw_plan_create();
    tw_table *table = scripted_table(plan, pairs, 2, "+A,1 +B,1 +C,1 @2 -A,1 @4");
    tw_arrow_table result;
    assert_true(tw_collect_arrow(tw_select(table, &(tw_named_expr){"n", tw_expr_named(table, "n")}, 1), &result));
    tw_error err;
    assert_ok(tw_plan_run(plan, NULL, &err));
    tw_plan_destroy(plan);
    assert_int_equal(result.batch_count, 1);
    assert_int_equal(result.batches->length, 2);
    assert_memory_equal(result.batches->children[0]->buffers[1], ((int64_t[]){1, 1}), 2 * sizeof(int64_t));
    tw_arrow_table_release(&result);
}

enum { MANY_ROWS = 200000, BATCH_ROWS = 10000 };

typedef struct {
    uint64_t row_count;
    uint32_t largest_batch;
} call_counts;

/* Gives its argument back, by way of Arrow. */
static tw_status echo(void *context, const tw_chunk *arguments, tw_results *results) {
    call_counts *counts = context;
    counts->row_count += arguments->row_count;
    counts->largest_batch = arguments->row_count > counts->largest_batch ? arguments->row_count : counts->largest_batch;
    struct ArrowSchema schema;
    struct ArrowArray array;
    tw_error err;
    tw_status status = tw_argument_to_arrow(results, 0, 0, arguments->row_count, &schema, &array, &err);
    if (status == TW_OK) {
        status = tw_results_set_arrow(results, 0, &schema, &array, &err);
        schema.release(&schema);
        array.release(&array);
    }
    return status;
}

/* Counts the rows, and adds up those that are not null. */
static void add_up(const tw_arrow_table *table, int64_t *count, int64_t *sum) {
    for (size_t index = 0; index < table->batch_count; index++) {
        const struct ArrowArray *column = table->batches[index].children[0];
        const uint8_t *validity = column->buffers[0];
        for (int64_t row = 0; row < column->length; row++, ++*count) {
            *sum += !validity || (validity[row / 8] >> (row % 8)) & 1 ? ((const int64_t *)column->buffers[1])[row] : 0;
        }
    }
}

static void a_function_gets_large_batches_from_every_worker(void **state) {
    (void)state;
    static int64_t numbers[MANY_ROWS];
    static uint8_t validity[MANY_ROWS / 8];
    int64_t expected_sum = 0;
    memset(validity, 0xFE, sizeof validity);
    for (int64_t row = 0; row < MANY_ROWS; row++) {
        numbers[row] = row;
        expected_sum += row % 8 ? row : 0;
    }
    struct ArrowSchema *type = &(struct ArrowSchema){.format = "l", .name = "n"};
    struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = &type, .release = keep_schema};
    struct ArrowArray *column =
        &(struct ArrowArray){MANY_ROWS, -1, .n_buffers = 2, .buffers = (const void *[]){validity, numbers}};
    struct ArrowArray batch = {.length = MANY_ROWS, .n_children = 1, .children = &column, .release = keep_array};

    tw_plan *plan = tw_plan_create();
    tw_table *table = tw_read_arrow(plan, &(tw_arrow_data){&schema, &batch, 1}, &fields[1], 1);
    call_counts counts = {0};
    tw_udf function = {echo, &counts, fields[1].type, .propagates_none = true, .batch_rows = BATCH_ROWS};
    tw_expr *argument = tw_expr_named(table, "n");
    tw_arrow_table result;
    tw_collect_arrow(tw_select(table, &(tw_named_expr){"same", tw_expr_udf(plan, &function, &argument, 1)}, 1),
                     &result);
    tw_error err;
    assert_ok(tw_plan_run(plan, &(tw_run_options){.thread_count = 3}, &err));
    tw_plan_destroy(plan);

    int64_t count = 0;
    int64_t sum = 0;
    add_up(&result, &count, &sum);
    tw_arrow_table_release(&result);
    assert_int_equal(count, MANY_ROWS);
    assert_int_equal(sum, expected_sum);
    assert_int_equal(counts.row_count, MANY_ROWS / 8 * 7);
    assert_int_equal(counts.largest_batch, BATCH_ROWS / 8 * 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_is_matched_by_name_and_widened),
        cmocka_unit_test(a_bad_batch_leaves_nothing),
        cmocka_unit_test(a_feed_is_released_once_whether_or_not_it_is_read),
        cmocka_unit_test(batches_outlive_their_run_and_can_be_pushed_back),
        cmocka_unit_test(a_table_is_read_where_it_lies),
        cmocka_unit_test(changes_are_collected_as_final_rows),
        cmocka_unit_test(a_function_gets_large_batches_from_every_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
