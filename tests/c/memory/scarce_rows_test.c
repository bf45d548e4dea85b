/* As scarce_state_test.c, for formats, functions, sources and sinks, and the operators that it lacks. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/digest.h"
#include "api/pipeline.h"
#include "base/hash.h"
#include "files/folder.h"
#include "memory/scarcity.h"

enum { KEY = 1, SHARE, TEXT, WHEN, DOCUMENT, LIST, ARRAY, BLOB };
enum { MAX_SINKS = 24 };

#define LONG_TEXT "Some text, too long to be inline"
#define CSV_HEADER "key,share,text,when,document,list,array,blob\n"
#define CSV_ROW(key)                                                                                                   \
    key ",0.5,\"" LONG_TEXT                                                                                            \
        " \"\"\",2024-01-02T03:04:05,\"{\"\"b\"\": [1, 2.50], \"\"a\"\": \"\"\\u00e9\"\"}\",\"[1,2,3]\","              \
        "\"{\"\"shape\"\":[2],\"\"elements\"\":[1.5,2]}\",c29tZSBieXRlcyB0aGF0IGFyZSBsb25n\n"
#define JSON_ROW(key)                                                                                                  \
    "{\"key\":" key ",\"share\":1e-3,\"text\":\"" LONG_TEXT                                                            \
    "\\n\",\"when\":\"2024-07-02T03:04:05\",\"document\":{\"b\": [], "                                                 \
    "\"b\": 1},\"list\":[4,5],\"array\":{\"shape\":[2],\"elements\":[3,4]},\"blob\":\"aGk=\"}\n"

static const tw_type INT = {.kind = TW_INT};
static const tw_source_field FIELDS[] = {
    {.name = "key", .type.kind = TW_INT},
    {.name = "share", .type.kind = TW_FLOAT},
    {.name = "text", .type.kind = TW_STR},
    {.name = "when", .type.kind = TW_NAIVE_TIME},
    {.name = "document", .type.kind = TW_JSON},
    {.name = "list", .type = {.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &INT}},
    {.name = "array", .type.kind = TW_FLOAT_ARRAY},
    {.name = "blob", .type.kind = TW_BYTES},
};

/* What one try has made, and must give back. */
static struct {
    tw_plan *plan;
    tw_run *run;
    digest sinks[MAX_SINKS];
    uint32_t sink_count;
    uint64_t count; /* Of whatever a sink gets that has times in it. */
    tw_input *input;
    tw_objects *objects;
    tw_stepped *stepped;
    tw_readable *readable;
    void *(*talk)(void *context); /* Runs on a thread of its own, while the run is waited for. */
    tw_status talking;
    tw_status filling; /* Of scripted inputs. */
    tw_arrow_table collected;
    tw_status (*feed)(tw_error *err); /* Between the run's start and the wait for it. */
} it;

static void (*build)(void);

static void watch(tw_table *table) { digest_changes(table, &it.sinks[it.sink_count++]); }

static tw_table *read_as(const char *path, tw_format_kind kind) {
    return tw_read_files(it.plan,
                         &(tw_read_options){.path = path, .format = {kind, .fields = FIELDS, .field_count = BLOB}});
}

static tw_status wait_for_run(tw_error *err) {
    if (!it.talk) {
        return tw_run_wait(it.run, err);
    }
    pthread_t talker;
    assert_int_equal(pthread_create(&talker, NULL, it.talk, NULL), 0);
    tw_status status = tw_run_wait(it.run, err);
    pthread_join(talker, NULL);
    return it.talking == TW_OUT_OF_MEMORY ? it.talking : status;
}

static tw_status run(uint64_t *result, tw_error *err) {
    memset(&it, 0, sizeof it);
    it.plan = tw_plan_create();
    TW_TRY(tw_error_complete(err, it.plan ? TW_OK : TW_OUT_OF_MEMORY));
    tw_plan_set_origin(it.plan, "here");
    build();
    /* A run that goes on after bad rows must not take a lack of memory for one. */
    tw_status status =
        it.filling != TW_OK
            ? it.filling
            : tw_run_create(it.plan, &(tw_run_options){.thread_count = 1, .continues_on_error = true}, &it.run, err);
    status = status == TW_OK && it.feed ? it.feed(err) : status;
    status = status == TW_OK ? wait_for_run(err) : status;
    tw_run_destroy(it.run);
    tw_objects_release(it.objects);
    tw_input_release(it.input);
    tw_arrow_table_release(&it.collected);
    tw_plan_destroy(it.plan);
    *result = tw_hash_bytes(it.sinks, sizeof it.sinks) + it.count;
    return tw_error_complete(err, status);
}

static void write_files(void) {
    write_in_place("in/a.csv", CSV_HEADER CSV_ROW("1") CSV_ROW("2") CSV_ROW("bad") "short\n" CSV_ROW("2"));
    write_in_place("in/below/b.csv", CSV_HEADER CSV_ROW("3"));
    write_in_place("array.json", "[" JSON_ROW("5") "," JSON_ROW("6") "]");
    write_in_place("saved.csv", "Title\r\n\r\nKey;Share;Text\r\n1;1,5;caf\xe9\r\n");
    write_in_place("rows.jsonl", JSON_ROW("2") JSON_ROW("4") "{\n" JSON_ROW("null"));
}

static void sweep(void (*builder)(void)) {
    build = builder;
    write_files();
    fail_each_request(&(scarce_job){.run = run});
}

/* Formats */

static void build_readers(void) {
    watch(read_as("in", TW_FORMAT_CSV));
    watch(read_as("*.jsonl", TW_FORMAT_JSON_LINES));
    watch(read_as("array.json", TW_FORMAT_JSON_LINES));
    tw_format saved = {.fields = FIELDS, .field_count = TEXT, .encoding = "cp1252"};
    watch(tw_read_files(it.plan, &(tw_read_options){.path = "saved.csv", .format = saved}));
    for (tw_format_kind kind = TW_FORMAT_TEXT_LINES; kind <= TW_FORMAT_BINARY; kind++) {
        tw_format format = {kind, .fields = &FIELDS[(kind == TW_FORMAT_BINARY ? BLOB : TEXT) - 1], .field_count = 1};
        watch(tw_read_files(it.plan, &(tw_read_options){.path = "rows.jsonl", .format = format}));
    }
}

static void reading_files(void **state) {
    (void)state;
    sweep(build_readers);
}

/* Functions and operators */

static tw_expr *text_of(const char *text) { return tw_expr_constant(it.plan, str_value(text)); }

static tw_status copy_argument(void *context, const tw_chunk *arguments, tw_results *results) {
    (void)context;
    for (uint32_t row = 0; row < arguments->row_count; row++) {
        tw_value value = tw_column_get(&arguments->columns[0], row);
        TW_TRY(tw_results_set(results, row, &value));
    }
    return TW_OK;
}

static void build_functions(void) {
    tw_plan *plan = it.plan;
    tw_table *rows = read_as("in", TW_FORMAT_CSV);
    tw_expr *key = tw_expr_column(rows, KEY);
    tw_expr *text = tw_expr_column(rows, TEXT);
    tw_expr *when = tw_expr_column(rows, WHEN);
    tw_expr *document = tw_expr_column(rows, DOCUMENT);
    tw_expr *array = tw_expr_column(rows, ARRAY);
    tw_expr *two = tw_expr_constant(plan, int_value(2));
    tw_expr *tuple = CALL(plan, "make_tuple", key, text, document, array);
    tw_udf slow = {.call = copy_argument, .type.kind = TW_STR, .is_deterministic = true, .batch_rows = 100};
    tw_expr *values[] = {
        CALL(plan, "if_else", CALL(plan, "<", key, two), CALL(plan, "+", text, text), CALL(plan, "*", text, key)),
        CALL(plan, "fill_error", CALL(plan, "//", two, CALL(plan, "-", key, two)), two),
        CALL(plan, "coalesce", CALL(plan, "get", document, text_of("b"), document), document),
        CALL(plan, "==", document, CALL(plan, "sort_json_keys", document)),
        CALL(plan, "to_string", tuple),
        CALL(plan, "pointer_from", tuple, key),
        CALL(plan, "@", array, array),
        CALL(plan, "str.upper", text),
        CALL(plan, "dt.strftime", CALL(plan, "dt.to_utc", when, text_of("Europe/Warsaw")), text_of("%A, %d %B %Y")),
        tw_expr_cast(plan, tw_expr_column(rows, SHARE), (tw_type){.kind = TW_STR}),
        tw_expr_udf(plan, &slow, &text, 1),
    };
    tw_named_expr columns[TW_COUNT_OF(values)];
    for (size_t index = 0; index < TW_COUNT_OF(values); index++) {
        columns[index] = (tw_named_expr){"value", values[index]};
    }
    watch(tw_select(rows, columns, TW_COUNT_OF(columns)));
}

static void functions(void **state) {
    (void)state;
    sweep(build_functions);
}

static void build_reducers(tw_table *rows) {
    static const struct {
        const char *function;
        uint32_t column, argument_count;
    } all[] = {{"sum", ARRAY, 1},   {"sum", SHARE, 1},     {"any", TEXT, 1},          {"unique", TEXT, 1},
               {"argmax", TEXT, 2}, {"ndarray", SHARE, 1}, {"sorted_tuple", TEXT, 1}, {"stddev", SHARE, 1}};
    tw_reducer reducers[TW_COUNT_OF(all)];
    tw_expr *arguments[TW_COUNT_OF(all)][2];
    for (size_t index = 0; index < TW_COUNT_OF(all); index++) {
        arguments[index][0] = arguments[index][1] = tw_expr_column(rows, all[index].column);
        reducers[index] =
            (tw_reducer){"result", all[index].function, arguments[index], .argument_count = all[index].argument_count};
    }
    watch(tw_group(rows, &(tw_group_options){.keys = (uint32_t[]){TEXT},
                                             .key_count = 1,
                                             .reducers = reducers,
                                             .reducer_count = TW_COUNT_OF(all)}));
}

/* A key and a time in each commit. */
static tw_table *timed_rows(int64_t step, bool is_append_only) {
    static const tw_field fields[] = {FIELD("key", TW_INT), FIELD("time", TW_INT)};
    tw_input *input = NULL;
    tw_table *table = tw_read_input(
        it.plan,
        &(tw_input_options){.fields = fields, .field_count = 2, .is_append_only = is_append_only, .is_scripted = true},
        &input);
    for (int64_t key = 1; table && key <= 3 && it.filling == TW_OK; key++) {
        tw_value values[] = {int_value(key), int_value(key * step % 20)};
        it.filling = tw_input_push(input, &(tw_change){.values = values}, &(tw_error){0});
        it.filling = it.filling == TW_OK ? tw_input_commit_at(input, 2 * key) : it.filling;
    }
    if (table) {
        tw_input_close(input);
    }
    tw_input_release(input);
    return table;
}

static void build_operators(void) {
    tw_table *rows = read_as("in", TW_FORMAT_CSV);
    tw_table *others = read_as("rows.jsonl", TW_FORMAT_JSON_LINES);
    watch(tw_flatten(rows, LIST));
    watch(tw_flatten(rows, TEXT));
    watch(tw_join_on(rows, others, TW_JOIN_OUTER, "key"));
    build_reducers(tw_concat((tw_table *[]){rows, others}, 2));
    tw_table *early = timed_rows(9, true);
    tw_table *late = timed_rows(2, false);
    const uint32_t key = KEY;
    watch(tw_join(early, late,
                  &(tw_join_options){.left_keys = &key, .right_keys = &key, .key_count = 1, .is_as_of_now = true}));
    watch(tw_join_on(early, late, TW_JOIN_OUTER, "key"));
    watch(tw_additions(tw_ignore_late(early, &(tw_threshold){.time = 2, .span = int_value(1)})));
    watch(tw_windows(late, 2, &(tw_window_shape){.hop = int_value(2), .ratio = 2}));
    tw_table *abreast[2] = {0};
    tw_synchronize((tw_synchronized[]){{.table = early, .column = 2}, {.table = late, .column = 2}}, 2, int_value(5),
                   abreast);
    watch(abreast[0]);
    watch(abreast[1]);
}

static void other_operators(void **state) {
    (void)state;
    sweep(build_operators);
}

/* Sinks */

static tw_status count_messages(void *context, const tw_message *messages, uint32_t count) {
    (void)context, (void)messages;
    it.count += count;
    return TW_OK;
}

static tw_status flush(void *context) {
    (void)context;
    return TW_OK;
}

static tw_status count_batch(void *context, struct ArrowSchema *schema, struct ArrowArray *array, uint64_t time) {
    (void)context, (void)time;
    it.count += (uint64_t)array->length;
    array->release(array);
    schema->release(schema);
    return TW_OK;
}

static void build_sinks(void) {
    const uint32_t text = TEXT;
    tw_table *rows = read_as("in/below", TW_FORMAT_CSV);
    tw_write_file(rows, &(tw_write_options){.path = "out.csv"});
    tw_write_file(rows, &(tw_write_options){
                            .path = "out.json", .format = TW_FORMAT_JSON_LINES, .sort_by = &text, .sort_by_count = 1});
    tw_write_file(rows, &(tw_write_options){.path = "now.csv", .is_snapshot = true});
    tw_write_sqlite(rows, "out.db", &(tw_sql_output){.table_name = "log", .init = TW_SQL_REPLACE});
    tw_write_sqlite(rows, "out.db",
                    &(tw_sql_output){.table_name = "now", .init = TW_SQL_REPLACE, .key = &text, .key_count = 1});
    for (tw_payload_kind payload = TW_PAYLOAD_JSON; payload <= TW_PAYLOAD_DSV; payload++) {
        tw_publish(
            rows, &(tw_message_output){.topic = "rows", .payload = payload, .header_columns = &text, .header_count = 1},
            &(tw_publisher){count_messages, flush, NULL});
    }
    tw_subscribe_arrow(rows, &(tw_subscriber){0}, &(tw_arrow_receiver){count_batch, .id_name = "id"});
    tw_collect_arrow(rows, &it.collected);
}

static void sinks(void **state) {
    (void)state;
    sweep(build_sinks);
}

/* Sources */

static tw_status put_object(const char *text) {
    tw_download *download = tw_download_create(it.objects);
    TW_TRY_ALLOC(download);
    tw_status status = tw_download_append(download, bytes_of(text), &(tw_error){0});
    if (status != TW_OK) {
        tw_download_destroy(download);
        return status;
    }
    TW_TRY(tw_objects_put(it.objects, &(tw_object){"a.csv", text, "{}"}, download));
    return tw_objects_commit(it.objects);
}

static void *list_objects(void *context) {
    it.talking = tw_objects_recall(it.objects, NULL, NULL);
    it.talking = it.talking == TW_OK ? put_object(CSV_HEADER CSV_ROW("1") CSV_ROW("2")) : it.talking;
    if (it.talking != TW_OK) {
        tw_objects_abort(it.objects);
    }
    return context;
}

static void build_objects(void) {
    tw_read_options files = {.path = "bucket", .format = {.fields = FIELDS, .field_count = BLOB}, .has_metadata = true};
    watch(tw_read_objects(it.plan, &(tw_object_options){.files = files}, &it.objects));
    it.talk = list_objects;
}

static void objects(void **state) {
    (void)state;
    sweep(build_objects);
}

static tw_status feed_messages(tw_error *err) {
    tw_value message = {.kind = TW_BYTES, .as_bytes = bytes_of(JSON_ROW("5"))};
    TW_TRY(tw_input_push(it.input, &(tw_change){.values = &message}, err));
    TW_TRY(tw_input_commit(it.input));
    tw_input_close(it.input);
    return TW_OK;
}

static void build_messages(void) {
    tw_input_options options = {.fields = &(tw_field)FIELD("message", TW_BYTES),
                                .field_count = 1,
                                .message_fields = FIELDS,
                                .message_field_count = BLOB};
    watch(tw_read_input(it.plan, &options, &it.input));
    it.feed = feed_messages;
}

static void messages(void **state) {
    (void)state;
    sweep(build_messages);
}

static tw_status take_step(int64_t key, bool is_deletion) {
    tw_error err;
    tw_step *step = tw_step_create(it.run, &err);
    TW_TRY_ALLOC(step);
    tw_status status =
        tw_step_add(step, it.stepped, (tw_value[]){int_value(key), str_value(LONG_TEXT)}, is_deletion, &err);
    if (status != TW_OK) {
        tw_step_destroy(step);
        return status;
    }
    return tw_run_step(step, NULL, &(uint64_t){0}, &err);
}

static tw_status count_rows(void *context, const tw_chunk *chunk) {
    (void)context;
    it.count += chunk->row_count;
    return TW_OK;
}

static tw_status step_and_read(void) {
    for (int64_t step = 0; step < 4; step++) {
        TW_TRY(take_step(step % 3, step == 3));
    }
    tw_snapshot *snapshot = NULL;
    TW_TRY(tw_run_read(it.run, &it.readable, 1, NULL, &snapshot, &(tw_error){0}));
    tw_status status = tw_snapshot_visit(snapshot, TW_BY_VALUE, count_rows, NULL);
    tw_snapshot_release(snapshot);
    return status;
}

static void *step_and_stop(void *context) {
    it.talking = step_and_read();
    tw_run_stop(it.run);
    return context;
}

static void build_steps(void) {
    static const tw_field fields[] = {FIELD("key", TW_INT), FIELD("text", TW_STR)};
    it.readable = tw_keep_readable(
        tw_read_steps(it.plan, &(tw_stepped_options){.fields = fields, .field_count = 2}, &it.stepped));
    it.talk = step_and_stop;
}

static void steps_and_snapshots(void **state) {
    (void)state;
    sweep(build_steps);
}

static tw_arrow_table arrow_rows;

static tw_status feed_arrow(tw_error *err) {
    TW_TRY(tw_input_push_arrow(it.input, &(tw_arrow_changes){.schema = &arrow_rows.schema, .array = arrow_rows.batches},
                               err));
    tw_input_close(it.input);
    return TW_OK;
}

static void build_arrow(void) {
    tw_field fields[BLOB];
    for (size_t index = 0; index < BLOB; index++) {
        fields[index] = (tw_field){FIELDS[index].name, FIELDS[index].type};
    }
    watch(tw_read_arrow(it.plan, &(tw_arrow_data){&arrow_rows.schema, arrow_rows.batches, 1}, fields, BLOB));
    watch(tw_read_input(it.plan, &(tw_input_options){.fields = fields, .field_count = BLOB}, &it.input));
    it.feed = feed_arrow;
}

static void arrow_sources(void **state) {
    (void)state;
    write_files();
    it.plan = tw_plan_create();
    tw_collect_arrow(read_as("in/below", TW_FORMAT_CSV), &arrow_rows);
    assert_ok(tw_plan_run(it.plan, NULL, &(tw_error){0}));
    tw_plan_destroy(it.plan);
    sweep(build_arrow);
    tw_arrow_table_release(&arrow_rows);
}

/* Each commit makes the next edit, and the last ends the run. */
static tw_status edit_files(void *context, uint64_t time) {
    (void)context, (void)time;
    switch (it.count++) {
    case 0:
        replace_whole("in/a.csv", CSV_HEADER CSV_ROW("1") CSV_ROW("7") CSV_ROW("2"));
        return TW_OK;
    case 1:
        append_to("in/a.csv", CSV_ROW("8"));
        return TW_OK;
    case 2:
        remove_all("in/below/b.csv");
        return TW_OK;
    default:
        return TW_CLOSED;
    }
}

static tw_status ignore_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)context, (void)chunk, (void)time;
    return TW_OK;
}

static void build_watched(void) {
    tw_table *rows = tw_read_files(
        it.plan,
        &(tw_read_options){.path = "in", .format = {.fields = FIELDS, .field_count = TEXT}, .is_watched = true});
    watch(rows);
    tw_subscribe(rows, &(tw_subscriber){.on_chunk = ignore_chunk, .on_commit = edit_files});
}

static tw_status pass_all(void *context, tw_bytes filter, const tw_bytes *metadata, uint32_t count, uint8_t *passes,
                          tw_error *err) {
    (void)context, (void)filter, (void)metadata, (void)err;
    memset(passes, true, count);
    return TW_OK;
}

static void build_searches(void) {
    tw_table *rows = tw_read_files(
        it.plan,
        &(tw_read_options){.path = "in", .format = {.fields = FIELDS, .field_count = ARRAY}, .is_watched = true});
    tw_search_options options = {TW_MEASURE_COSINE,           2,        rows, ARRAY,          rows, ARRAY, KEY,
                                 &(tw_sieve){pass_all, NULL}, DOCUMENT, TEXT, .revises = true};
    watch(tw_search(&options));
    watch(tw_search(&(tw_search_options){TW_MEASURE_BM25, 0, rows, TEXT, rows, TEXT, .count = KEY}));
    tw_subscribe(rows, &(tw_subscriber){.on_chunk = ignore_chunk, .on_commit = edit_files});
}

static tw_status run_until_closed(uint64_t *result, tw_error *err) {
    tw_status status = run(result, err);
    return status == TW_CLOSED ? TW_OK : status;
}

static void watched_files(void **state) {
    (void)state;
    build = build_watched;
    fail_each_request(&(scarce_job){write_files, run_until_closed, NULL});
}

static void searches(void **state) {
    (void)state;
    build = build_searches;
    fail_each_request(&(scarce_job){write_files, run_until_closed, NULL});
}

int main(int count, char **arguments) {
    cmocka_set_test_filter(count > 1 ? arguments[1] : "*");
    const struct CMUnitTest tests[] = {
        memory_folder_test(reading_files), memory_folder_test(functions), memory_folder_test(other_operators),
        memory_folder_test(sinks),         memory_folder_test(messages),  memory_folder_test(arrow_sources),
        memory_folder_test(watched_files), memory_folder_test(objects),   memory_folder_test(steps_and_snapshots),
        memory_folder_test(searches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
