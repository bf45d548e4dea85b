#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/rig.h"

/* Each file holds its own path, so the rows tell which were read. */
static void make_files(const char *const *paths, size_t count) {
    for (size_t index = 0; index < count; index++) {
        write_in_place(paths[index], paths[index]);
    }
}

/* Also checks that ids hash each path as it is listed. */
static void expect_files(const char *path, const char *name_pattern, const char *found) {
    rig r = {.options = {.path = path, .name_pattern = name_pattern, .format.kind = TW_FORMAT_TEXT_LINES},
             .wants_ids = true};
    assert_ok(rig_start(&r));
    assert_true(r.offer.has_ended);
    assert_string_equal(rig_table(&r), found);
    for (const rig_row *row = r.table.at; row && row < r.table.at + r.table.count; row++) {
        tw_id id = file_row_id(row->text, strlen(row->text));
        assert_memory_equal(&row->id, &id, sizeof id);
    }
    rig_stop(&r);
}

static void globs_and_folders_find_their_files(void **state) {
    (void)state;
    const char *paths[] = {"d/a.csv", "d/b.txt", "d/.hidden", "d/sub/c.csv", "d/sub/deep/e.csv", "other/a.csv"};
    make_files(paths, TW_COUNT_OF(paths));
    const char *all = "d/.hidden d/a.csv d/b.txt d/sub/c.csv d/sub/deep/e.csv";
    const char *cases[][2] = {{"d", all},
                              {"d/", all},
                              {"././d//", all},
                              {"d/*", all},
                              {"d/**", all},
                              {"d/a.csv", "d/a.csv"},
                              {"./*/a.csv", "d/a.csv other/a.csv"},
                              {"d/?.[ct]??", "d/a.csv d/b.txt"},
                              {"d/[!a].*", "d/b.txt"},
                              {"d/*/", "d/sub/c.csv d/sub/deep/e.csv"},
                              {"d/**/*.csv", "d/a.csv d/sub/c.csv d/sub/deep/e.csv"},
                              {"**/**/deep/*", "d/sub/deep/e.csv"},
                              {"d/*.json", ""}};
    for (size_t index = 0; index < TW_COUNT_OF(cases); index++) {
        expect_files(cases[index][0], NULL, cases[index][1]);
    }
    expect_files(".", "a.*", "d/a.csv other/a.csv");
    expect_files("d/b.txt", "*.csv", "d/b.txt");
    write_in_place("d/sub/../up", "d/sub/../up");
    expect_files("d/sub/../up", NULL, "d/sub/../up");
}

static void a_literal_name_wins_over_its_glob(void **state) {
    (void)state;
    const char *paths[] = {"r[1]/a", "r1/a", "s2/a"};
    make_files(paths, TW_COUNT_OF(paths));
    expect_files("r[1]", NULL, "r[1]/a");
    expect_files("r[1]/*", NULL, "r[1]/a");
    expect_files("s[2]", NULL, "s2/a");
}

static void editors_files_are_read_only_if_asked_for(void **state) {
    (void)state;
    const char *paths[] = {"d/a", "d/a~", "d/.a.swp", "d/#a#", "d/.~lock.a#", "d/4913", "d/sediments"};
    make_files(paths, TW_COUNT_OF(paths));
    expect_files("d", NULL, "d/4913 d/a d/sediments");
    expect_files("d/*~", NULL, "d/a~");
    expect_files("d/.a.swp", NULL, "d/.a.swp");
}

static void links_are_followed_but_not_in_circles(void **state) {
    (void)state;
    write_in_place("elsewhere/a", "d/folder/a");
    write_in_place("single", "d/file");
    assert_int_equal(mkdir("d", 0777) | symlink("../elsewhere", "d/folder") | symlink("../single", "d/file") |
                         symlink(".", "d/loop") | symlink("self", "d/self") | symlink("gone", "d/dangling") |
                         mkfifo("d/pipe", 0666),
                     0);
    expect_files("d", NULL, "d/file d/folder/a");
}

static void expect_failure(rig r, tw_status status, const char *message) {
    assert_int_equal(rig_start(&r), status);
    assert_contains(r.error.message, message);
    rig_stop(&r);
}

static void a_mistyped_path_is_an_error_and_an_empty_folder_is_not(void **state) {
    (void)state;
    assert_int_equal(mkdir("empty", 0777) | mkfifo("pipe", 0666), 0);
    expect_files("empty", NULL, "");
    expect_failure((rig){.options.path = "no/such.csv"}, TW_NOT_FOUND, "no/such.csv");
    expect_failure((rig){.options.path = "pipe"}, TW_IO_FAILED, "a pipe");
    expect_failure((rig){.options.path = ""}, TW_BAD_VALUE, "empty");
}

static void an_unreadable_file_ends_the_run(void **state) {
    (void)state;
    write_in_place("d/secret.csv", "name,n\n");
    assert_int_equal(chmod(".", 0755) | chmod("d/secret.csv", 0), 0);
    uid_t user = geteuid();
    assert_int_equal(user == 0 ? seteuid(65534) : 0, 0);
    rig r = {.options.path = "d"};
    tw_status status = rig_start(&r);
    assert_int_equal(seteuid(user), 0);
    assert_int_equal(status, TW_IO_FAILED);
    assert_contains(r.error.message, "d/secret.csv: Permission denied");
    rig_stop(&r);
}

/* The ids are Pathway's. */
static void ids_hash_the_path_and_the_end_of_the_record(void **state) {
    (void)state;
    write_in_place("d/x.csv", "name,n\na,1\r\n\nb,2\r\nc,3");
    rig r = {.options.path = "./d/", .wants_ids = true};
    assert_ok(rig_start(&r));
    assert_string_equal(rig_table(&r), "a|1 b|2 c|3");
    const char *ids[] = {"^SQEFK95SPWZZQABXGFP40HMD7C", "^6N4RK27YC2PPFQPB3YR4XF9CCG", "^B8WPBS4W7X4J736PY0SACTZV6R"};
    for (size_t row = 0; row < TW_COUNT_OF(ids); row++) {
        char text[TW_ID_TEXT_BYTES + 1] = "";
        tw_id_print(r.table.at[row].id, text);
        assert_string_equal(text, ids[row]);
    }
    rig_stop(&r);
}

/* Quoted line feeds make ranges guess wrong, and long fields cover whole ranges. */
static void any_cut_into_ranges_gives_the_same_rows(void **state) {
    (void)state;
    uint64_t seed = 1;
    FILE *file = create_stream("a.csv");
    (void)fputs("\xEF\xBB\xBF\n\n\"an unused\nname\",n,name\n", file);
    enum { ROWS = 300 };
    long ends[ROWS];
    for (int row = 0; row < ROWS; row++) {
        (void)fputs("\"", file);
        for (uint32_t left = random_below(&seed, row % 50 ? 6 : 400); left > 0; left--) {
            (void)fputs((const char *[]){"\n", "\"\"", ",", "x,1,y\n", "z"}[random_below(&seed, 5)], file);
        }
        (void)fprintf(file, "\",%d,%03d%s", row, row, row == ROWS - 1 ? "" : "\n");
        ends[row] = ftell(file);
    }
    (void)fclose(file);
    for (uint32_t chunk_rows = 0; chunk_rows < 40; chunk_rows++) {
        rig r = {.options.path = "a.csv",
                 .run_options = {.thread_count = 1 + (chunk_rows % 4), .chunk_rows = chunk_rows},
                 .wants_ids = true};
        assert_ok(rig_start(&r));
        rig_table(&r);
        assert_int_equal(r.table.count, ROWS);
        for (int row = 0; row < ROWS; row++) {
            char text[32];
            (void)snprintf(text, sizeof text, "%03d|%d", row, row);
            assert_string_equal(r.table.at[row].text, text);
            tw_id id = file_row_id("a.csv", (uint64_t)ends[row]);
            assert_memory_equal(&r.table.at[row].id, &id, sizeof id);
        }
        rig_stop(&r);
    }
}

static void write_numbered_rows(const char *path, int count, int bad_every) {
    FILE *file = create_stream(path);
    (void)fputs("name,n\n", file);
    for (int row = 1; row <= count; row++) {
        (void)fprintf(file, bad_every && row % bad_every == 0 ? "é,x%d\n" : "\"é\n\",%d\n", row);
    }
    (void)fclose(file);
}

static void the_first_bad_record_is_named_with_its_place(void **state) {
    (void)state;
    write_numbered_rows("a.csv", 100000, 45000);
    for (uint32_t chunk_rows = 0; chunk_rows <= 64; chunk_rows += 64) {
        rig r = {.options.path = "a.csv", .run_options.chunk_rows = chunk_rows};
        assert_int_equal(rig_start(&r), TW_BAD_INPUT);
        assert_contains(r.error.message, "a.csv, line 90000, column 3, field \"n\": ");
        assert_contains(r.error.message, "bad_rows=\"reject\"");
        assert_string_equal(r.error.origin, "the test");
        rig_stop(&r);
    }
    write_in_place("b.csv", "\nname,m\n");
    expect_failure((rig){.options.path = "b.csv"}, TW_BAD_INPUT, "b.csv, line 2, column 1: ");
}

static void a_run_that_goes_on_logs_each_bad_record(void **state) {
    (void)state;
    write_numbered_rows("a.csv", 100000, 2);
    rig r = {.options.path = "a.csv", .run_options = {.thread_count = 1, .continues_on_error = true}};
    assert_ok(rig_start(&r));
    assert_int_equal(r.logged_count, 50000);
    assert_int_equal(r.table.count, 100000);
    assert_contains(r.last_logged, "line 150001, column 3");
    rig_stop(&r);
}

static void whole_files_are_one_row_each(void **state) {
    (void)state;
    write_in_place("d/a", " two\nlines\n");
    write_in_place("d/empty", "");
    for (uint32_t chunk_rows = 0; chunk_rows < 2; chunk_rows++) {
        rig text = {.options = {.path = "d", .format.kind = TW_FORMAT_TEXT_FILE}, .run_options.chunk_rows = chunk_rows};
        assert_ok(rig_start(&text));
        assert_string_equal(rig_changes(&text), "+ +two\nlines");
        rig_stop(&text);
    }
    rig binary = {.options = {.path = "d", .format.kind = TW_FORMAT_BINARY}};
    assert_ok(rig_start(&binary));
    assert_string_equal(rig_changes(&binary), "+ + two\nlines\n");
    rig_stop(&binary);

    assert_int_equal(truncate("d/a", (1L << 30) + 1), 0);
    expect_failure((rig){.options = {.path = "d", .format.kind = TW_FORMAT_BINARY}}, TW_BAD_INPUT,
                   "d/a: the file is longer");
}

static void many_files_need_few_descriptors(void **state) {
    (void)state;
    enum { FILES = 2500 };
    for (int index = 0; index < FILES; index++) {
        char path[32];
        (void)snprintf(path, sizeof path, "d/%d/%d", index % 7, index);
        write_in_place(path, "name,n\na,1\n");
    }
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, before.rlim_max});
    rig r = {.options.path = "d"};
    tw_status status = rig_start(&r);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_ok(status);
    assert_int_equal(r.table.count, FILES);
    assert_true(r.facts.is_finite && r.facts.is_append_only);
    assert_in_range(r.facts.row_guess, FILES / 10, FILES * 10);
    rig_stop(&r);
}

static void a_backlog_bound_cuts_units_between_files(void **state) {
    (void)state;
    write_in_place("d/1", "name,n\na,1\n");
    write_in_place("d/2", "name,n\nb,2\nc,3\n");
    write_in_place("d/3", "name,n\nd,4\n");
    rig r = {.options = {.path = "d", .max_backlog_rows = 2}};
    assert_ok(rig_start(&r));
    assert_false(r.facts.is_finite || r.offer.has_ended);
    assert_string_equal(rig_changes(&r), "+a|1 +b|2 +c|3");
    rig_run_until_idle(&r);
    assert_string_equal(rig_changes(&r), "+d|4");
    assert_true(r.offer.has_ended);
    rig_stop(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(globs_and_folders_find_their_files),
        folder_test(a_literal_name_wins_over_its_glob),
        folder_test(editors_files_are_read_only_if_asked_for),
        folder_test(links_are_followed_but_not_in_circles),
        folder_test(a_mistyped_path_is_an_error_and_an_empty_folder_is_not),
        folder_test(an_unreadable_file_ends_the_run),
        folder_test(ids_hash_the_path_and_the_end_of_the_record),
        folder_test(any_cut_into_ranges_gives_the_same_rows),
        folder_test(the_first_bad_record_is_named_with_its_place),
        folder_test(a_run_that_goes_on_logs_each_bad_record),
        folder_test(whole_files_are_one_row_each),
        folder_test(many_files_need_few_descriptors),
        folder_test(a_backlog_bound_cuts_units_between_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
