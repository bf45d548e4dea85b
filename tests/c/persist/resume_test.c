/* Runs that go on from earlier ones, and those that are refused. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/pipeline.h"
#include "files/folder.h"
#include "persist/records.h"

enum { KEYS = 4, FILES = 4, MAX_ROWS = 400 };

static const tw_source_field fields[] = {{.name = "key", .type.kind = TW_INT}, {.name = "value", .type.kind = TW_INT}};

/* Reduces the values of each key into out.csv. */
static tw_plan *plan_of(const char *reducer, uint32_t field_count) {
    tw_plan *plan = tw_plan_create();
    tw_table *rows =
        tw_read_files(plan, &(tw_read_options){.path = "in", .format = {.fields = fields, .field_count = field_count}});
    tw_expr *value = tw_expr_column(rows, field_count);
    tw_reducer result = {.name = "result", .function = reducer, .arguments = &value, .argument_count = 1};
    tw_table *groups = tw_group(
        rows, &(tw_group_options){.keys = (uint32_t[]){1}, .key_count = 1, .reducers = &result, .reducer_count = 1});
    assert_true(tw_write_file(groups, &(tw_write_options){.path = "out.csv"}));
    return plan;
}

static tw_status run_once(tw_plan *plan, tw_persistence persistence, tw_error *err) {
    persistence.folder = "state";
    tw_status status =
        run_plan(plan, &(tw_run_options){.thread_count = 2, .chunk_rows = 8, .persistence = &persistence}, err);
    tw_plan_destroy(plan);
    return status;
}

static void run_sums(tw_persistence persistence) {
    tw_error err;
    if (run_once(plan_of("sum", 2), persistence, &err) != TW_OK) {
        fail_msg("%s", err.message);
    }
}

static void expect_refusal(tw_plan *plan, tw_persistence persistence, const char *cause) {
    char *before = read_all("out.csv");
    tw_error err;
    assert_int_equal(run_once(plan, persistence, &err), TW_BAD_STATE);
    if (!strstr(err.message, cause)) {
        fail_msg("%s", err.message);
    }
    char *after = read_all("out.csv");
    assert_string_equal(before, after);
    free(before);
    free(after);
}

/* Each key's change log must alternate, and end in its sum. */
static void expect_output(const int64_t sums[KEYS]) {
    int64_t shown[KEYS] = {0};
    char *text = read_all("out.csv");
    for (char *line = strchr(text, '\n'); line && line[1]; line = strchr(line + 1, '\n')) {
        int64_t cells[4];
        for (int index = 0; index < 4; index++) {
            line += strcspn(line, "-0123456789");
            cells[index] = strtoll(line, &line, 10);
        }
        line--;
        assert_int_equal(shown[cells[0]], cells[3] > 0 ? 0 : cells[1]);
        shown[cells[0]] = cells[3] > 0 ? cells[1] : 0;
    }
    assert_memory_equal(shown, sums, sizeof shown);
    free(text);
}

static size_t remove_matches(const char *pattern) {
    glob_t found = {0};
    (void)glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t index = 0; index < count; index++) {
        remove_all(found.gl_pathv[index]);
    }
    globfree(&found);
    return count;
}

static void edit_at_random(uint64_t *seed, int64_t sums[FILES][KEYS], bool exists[FILES]) {
    uint32_t file = random_below(seed, FILES);
    uint32_t edit = random_below(seed, 4);
    char path[] = "in/0.csv";
    path[3] = (char)('0' + file);
    if (edit < 2 || !exists[file]) {
        memset(sums[file], 0, sizeof sums[file]);
        write_in_place(path, "key,value");
    }
    exists[file] = edit > 0;
    for (uint32_t count = edit ? random_below(seed, MAX_ROWS) >> random_below(seed, 8) : 0; count > 0; count--) {
        char line[32];
        uint32_t key = random_below(seed, KEYS);
        uint32_t value = 1 + random_below(seed, 99);
        (void)snprintf(line, sizeof line, "\n%u,%u", key, value);
        append_to(path, line);
        sums[file][key] += value;
    }
    if (edit == 0) {
        remove_all(path);
    }
}

static void follow_edits(bool drops_history) {
    uint64_t seed = 7 + drops_history;
    int64_t sums[FILES][KEYS] = {0};
    bool exists[FILES] = {0};
    for (int run = 0; run < 40; run++) {
        int64_t totals[KEYS] = {0};
        edit_at_random(&seed, sums, exists);
        edit_at_random(&seed, sums, exists);
        for (int cell = 0; cell < FILES * KEYS; cell++) {
            totals[cell % KEYS] += sums[cell / KEYS][cell % KEYS];
        }
        if (!drops_history && random_below(&seed, 3) == 0) {
            remove_matches("state/checkpoint-*");
        }
        run_sums((tw_persistence){.drops_history = drops_history});
        expect_output(totals);
    }
}

static void edits_between_runs_are_reconciled_from_a_checkpoint_or_the_journal(void **state) {
    (void)state;
    follow_edits(false);
}

static void without_history_only_what_a_restart_needs_stays(void **state) {
    (void)state;
    follow_edits(true);
    remove_matches("in/*");
    run_sums((tw_persistence){.drops_history = true});
    expect_output((int64_t[KEYS]){0});
    assert_int_equal(remove_matches("state/data-*"), 0);
    assert_int_equal(remove_matches("state/*"), 2);
}

static void a_changed_program_is_replayed_or_refused(void **state) {
    (void)state;
    tw_error err;
    write_in_place("in/a.csv", "key,value\n1,5\n1,2\n");
    run_sums((tw_persistence){0});
    expect_refusal(plan_of("sum", 1), (tw_persistence){0}, "from (key: int, value: int) to (key: int)");
    expect_refusal(plan_of("max", 2), (tw_persistence){.drops_history = true}, "the program has changed");
    expect_refusal(plan_of("sum", 2), (tw_persistence){.mode = TW_RECORD}, "holds a pipeline's state");
    remove_all("out.csv");
    write_in_place("in/b.csv", "key,value\n1,6\n");
    assert_ok(run_once(plan_of("max", 2), (tw_persistence){0}, &err));
    char *text = read_all("out.csv");
    assert_non_null(strstr(text, "\n1,5,"));
    assert_non_null(strstr(text, "\n1,6,"));
    free(text);
}

static void flip_byte(const char *path, off_t offset) {
    int file = open(path, O_RDWR);
    char byte = 0;
    assert_int_equal(pread(file, &byte, 1, offset), 1);
    byte = (char)~byte;
    assert_int_equal(pwrite(file, &byte, 1, offset), 1);
    close(file);
}

static void a_torn_tail_is_cut_and_other_damage_is_refused(void **state) {
    (void)state;
    static const char *const checkpoint = "state/checkpoint-00000000000000000002";
    write_in_place("in/a.csv", "key,value\n1,5\n");
    run_sums((tw_persistence){0});
    struct stat facts;
    assert_int_equal(stat(checkpoint, &facts), 0);
    for (off_t offset = facts.st_size - 1; offset >= 0; offset -= 7) {
        flip_byte(checkpoint, offset);
        expect_refusal(plan_of("sum", 2), (tw_persistence){0}, "damaged");
        flip_byte(checkpoint, offset);
    }
    append_to("state/journal-00000000000000000002", "half of a record, which no sync ever covered");
    append_to("in/a.csv", "2,3\n");
    run_sums((tw_persistence){0});
    expect_output((int64_t[KEYS]){0, 5, 3, 0});
    remove_matches("state/checkpoint-*");
    flip_byte("state/journal-00000000000000000001", 400);
    expect_refusal(plan_of("sum", 2), (tw_persistence){0}, "fails a checksum");
}

static void a_journal_that_has_lost_whole_records_is_refused(void **state) {
    (void)state;
    static const char *const first = "state/journal-00000000000000000001";
    write_in_place("in/a.csv", "key,value\n1,5\n");
    run_sums((tw_persistence){0});
    tw_bytes whole = read_bytes(first);
    tw_record_header catalog;
    memcpy(&catalog, whole.data + TW_FILE_HEADER_BYTES, sizeof catalog);
    write_bytes(first, (tw_bytes){whole.data, TW_FILE_HEADER_BYTES + sizeof catalog + catalog.size});
    free((char *)whole.data);
    expect_refusal(plan_of("max", 2), (tw_persistence){0}, "journal-00000000000000000001 is cut short");
}

static void a_second_run_and_an_edited_output_are_refused(void **state) {
    (void)state;
    write_in_place("in/a.csv", "key,value\n1,5\n");
    run_sums((tw_persistence){0});
    tw_plan *plan = plan_of("sum", 2);
    tw_run *run = NULL;
    tw_error err;
    tw_persistence persistence = {.folder = "state"};
    assert_ok(tw_run_create(plan, &(tw_run_options){.persistence = &persistence}, &run, &err));
    expect_refusal(plan_of("sum", 2), (tw_persistence){0}, "another run");
    tw_run_destroy(run);
    tw_plan_destroy(plan);
    write_in_place("out.csv", "someone's notes\n");
    expect_refusal(plan_of("sum", 2), (tw_persistence){0}, "not as the last run left it");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(edits_between_runs_are_reconciled_from_a_checkpoint_or_the_journal),
        folder_test(without_history_only_what_a_restart_needs_stays),
        folder_test(a_changed_program_is_replayed_or_refused),
        folder_test(a_torn_tail_is_cut_and_other_damage_is_refused),
        folder_test(a_journal_that_has_lost_whole_records_is_refused),
        folder_test(a_second_run_and_an_edited_output_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
