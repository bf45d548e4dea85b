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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_is_matched_by_name_and_widened),
        cmocka_unit_test(a_bad_batch_leaves_nothing),
        cmocka_unit_test(a_feed_is_released_once_whether_or_not_it_is_read),
        cmocka_unit_test(batches_outlive_their_run_and_can_be_pushed_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
