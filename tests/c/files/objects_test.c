/* Objects through the public API. */
#include "thalweg/objects.h"

#include <stdlib.h>

#include "files/rig.h"
#include "thalweg/thalweg.h"

/* With no text, the object is removed. With no name, the listing ends. */
typedef struct {
    const char *name, *text;
} step;

typedef struct {
    const step *steps;
    size_t step_count;
    bool is_watched;
    const tw_persistence *persistence;

    tw_objects *objects;
    char recalled[256];
    tw_error error;
} program;

static tw_status on_recalled(void *context, const tw_object *object) {
    program *self = context;
    size_t size = strlen(self->recalled);
    (void)snprintf(self->recalled + size, sizeof self->recalled - size, "%s=%s", object->name, object->version);
    return TW_OK;
}

/* In blocks that cut records apart. */
static tw_status put(tw_objects *objects, const step *object) {
    tw_download *download = tw_download_create(objects);
    tw_error error;
    for (size_t at = 0, size = strlen(object->text); at < size; at += 3) {
        if (tw_download_append(download, (tw_bytes){object->text + at, TW_MIN(3, size - at)}, &error) != TW_OK) {
            break;
        }
    }
    return tw_objects_put(objects, &(tw_object){object->name, object->text, NULL}, download);
}

static void *feed(void *context) {
    program *self = context;
    tw_status status = tw_objects_recall(self->objects, on_recalled, self);
    for (const step *at = self->steps; status == TW_OK && at < self->steps + self->step_count; at++) {
        if (at->name) {
            status = at->text ? put(self->objects, at) : tw_objects_remove(self->objects, at->name);
        } else {
            status = tw_objects_commit(self->objects);
        }
    }
    if (self->is_watched) {
        tw_objects_abort(self->objects);
    }
    return NULL;
}

static tw_status run(program *self) {
    tw_plan *plan = tw_plan_create();
    tw_source_field field = {.name = "n", .type = tw_type_of(TW_INT)};
    tw_object_options options = {
        .files = {.path = "store", .format = {.fields = &field, .field_count = 1}, .is_watched = self->is_watched}};
    tw_table *table = tw_read_objects(plan, &options, &self->objects);
    assert_true(tw_write_file(table, &(tw_write_options){"log", TW_FORMAT_CSV, &(uint32_t){1}, .sort_by_count = 1}));
    tw_run *started = NULL;
    tw_run_options run_options = {.thread_count = 2, .chunk_rows = 1, .persistence = self->persistence};
    assert_ok(tw_run_create(plan, &run_options, &started, &self->error));
    tw_thread feeder;
    assert_true(tw_thread_start(&feeder, feed, self));
    tw_status status = tw_run_wait(started, &self->error);
    tw_run_destroy(started);
    tw_plan_destroy(plan);
    tw_thread_join(feeder);
    assert_int_equal(tw_objects_remove(self->objects, "a"), TW_CLOSED);
    tw_objects_release(self->objects);
    return status;
}

/* Each change as its sign and its number, with a bar between commits. */
static void expect_changes(const char *expected) {
    char *log = read_all("log");
    char changes[256] = "";
    long long last_time = 0;
    for (char *rest = strchr(log, '\n'); rest && rest[1];) {
        long long n = strtoll(rest + 1, &rest, 10);
        long long time = strtoll(rest + 1, &rest, 10);
        size_t size = strlen(changes);
        (void)snprintf(changes + size, sizeof changes - size, "%s%+lld", last_time && time != last_time ? "|" : "",
                       n * strtoll(rest + 1, &rest, 10));
        last_time = time;
    }
    assert_string_equal(changes, expected);
    free(log);
}

static void each_listing_is_a_commit_of_what_differs(void **state) {
    (void)state;
    const step steps[] = {
        {"a", "n\n1\n2\n3"}, {"b", "n\n4\n"}, {0}, {"a", "n\n1\n5\n3"},          {"unknown", NULL}, {0},
        {"b", NULL},         {"c", "n\n6\n"}, {0}, {"never_committed", "n\n7\n"}};
    assert_int_equal(run(&(program){.steps = steps, .step_count = TW_COUNT_OF(steps), .is_watched = true}),
                     TW_CALLBACK_FAILED);
    expect_changes("+1+2+3+4|-2+5|-4+6");
}

static void a_fault_in_a_new_version_names_its_place(void **state) {
    (void)state;
    const step steps[] = {{"a", "n\n1\n"}, {0}, {"a", "n\n1\n22\n333\n4444\nx\n"}, {0}};
    program self = {.steps = steps, .step_count = TW_COUNT_OF(steps), .is_watched = true};
    assert_int_equal(run(&self), TW_BAD_INPUT);
    assert_contains(self.error.message, "a, line 6, column 1");
    expect_changes("+1");
}

static void a_name_is_in_a_listing_once(void **state) {
    (void)state;
    const step steps[] = {{"a", "n\n1\n"}, {"a", "n\n2\n"}, {0}};
    assert_int_equal(run(&(program){.steps = steps, .step_count = TW_COUNT_OF(steps)}), TW_BAD_KEY);
}

static void the_next_run_recalls_versions_and_can_retract_them(void **state) {
    (void)state;
    const tw_persistence persistence = {.folder = "state"};
    assert_ok(
        run(&(program){.steps = (step[]){{"a", "n\n1\n2\n"}, {0}}, .step_count = 2, .persistence = &persistence}));
    program next = {.steps = (step[]){{"a", "n\n1\n3\n"}, {0}}, .step_count = 2, .persistence = &persistence};
    assert_ok(run(&next));
    assert_string_equal(next.recalled, "a=n\n1\n2\n");
    expect_changes("+1+2|-2+3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(each_listing_is_a_commit_of_what_differs),
        folder_test(a_fault_in_a_new_version_names_its_place),
        folder_test(a_name_is_in_a_listing_once),
        folder_test(the_next_run_recalls_versions_and_can_retract_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
