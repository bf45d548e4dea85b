#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "connect/files/watched.h"
#include "files/rig.h"

#define LINES(where) .options = {.path = (where), .format.kind = TW_FORMAT_TEXT_LINES, .is_watched = true}
#define CSV(where) .options = {.path = (where), .is_watched = true}
#define assert_done(call) assert_int_equal((call), 0)

static void start(rig *r) {
    assert_ok(rig_start(r));
    rig_changes(r);
}

/* All that is left to come is these rows, in one unit. */
static void expect_unit(rig *r, const char *changes) {
    size_t before = r->unit_count;
    rig_run_until_idle(r);
    assert_string_equal(rig_changes(r), changes);
    assert_int_equal(r->unit_count - before, changes[0] ? 1 : 0);
}

static void each_kind_of_change_is_one_unit(void **state) {
    (void)state;
    write_in_place("d/a", "1\n2\n");
    rig r = {LINES("d"), .wants_ids = true};
    assert_ok(rig_start(&r));
    assert_string_equal(rig_changes(&r), "+1 +2");
    assert_false(r.offer.may_retract || r.offer.has_ended);
    write_in_place("d/new/b", "3\n");
    expect_unit(&r, "+3");
    append_to("d/a", "4\n");
    expect_unit(&r, "+4");
    write_in_place("d/a", "1\n5\n4\n");
    expect_unit(&r, "-2 +5");
    assert_done(utimensat(AT_FDCWD, "d/a", NULL, 0) | chmod("d/a", 0600));
    expect_unit(&r, "");
    assert_done(rename("d/new/b", "d/c"));
    expect_unit(&r, "-3 +3");
    assert_done(rename("d/c", "d/a"));
    expect_unit(&r, "-1 -3 +3 -4 -5");
    write_in_place("d/a", "");
    expect_unit(&r, "-3");
    append_to("d/a", "6\n");
    expect_unit(&r, "+6");
    assert_done(unlink("d/a"));
    expect_unit(&r, "-6");
    rig_stop(&r);
}

static void new_metadata_replaces_all_rows(void **state) {
    (void)state;
    for (int skips_contents = 0; skips_contents < 2; skips_contents++) {
        write_in_place("a", "1\n2");
        rig r = {LINES("a"), .options.has_metadata = true, .options.skips_contents = skips_contents};
        r.options.format.kind = skips_contents ? TW_FORMAT_BINARY : TW_FORMAT_TEXT_LINES;
        start(&r);
        assert_done(chmod("a", 0600));
        expect_unit(&r, "");
        assert_done(utimensat(AT_FDCWD, "a", (struct timespec[]){{.tv_sec = 5}, {.tv_sec = 7}}, 0));
        rig_run_until_idle(&r);
        assert_int_equal(r.table.count, skips_contents ? 1 : 2);
        for (size_t row = 0; row < r.table.count; row++) {
            assert_contains(r.table.at[row].text, "\"modified_at\":7,");
        }
        if (chown("a", 54321, -1) == 0) {
            rig_run_until_idle(&r);
            assert_int_equal(r.table.count, skips_contents ? 1 : 2);
            assert_contains(r.table.at[r.table.count - 1].text, "\"modified_at\":7,\"owner\":null,");
        }
        assert_done(unlink("a"));
        rig_await(&r, "");
        rig_stop(&r);
    }
}

static void only_records_that_differ_leave(void **state) {
    (void)state;
    write_in_place("a", "a\nb\nb\nc\nd");
    rig plain = {LINES("a")};
    rig with_ids = {LINES("a"), .wants_ids = true};
    start(&plain);
    start(&with_ids);
    replace_whole("a", "x\na\nb\nb\nc\nd");
    expect_unit(&plain, "+x");
    rig_run_until_idle(&with_ids);
    assert_int_equal(with_ids.changes.count, 9);
    rig_changes(&with_ids);
    replace_whole("a", "x\nc\nb\ny\na\nd");
    expect_unit(&plain, "-b +y");
    rig_run_until_idle(&with_ids);
    assert_int_equal(with_ids.changes.count, 6);
    rig_stop(&plain);
    rig_stop(&with_ids);
}

static void a_changed_header_changes_every_row(void **state) {
    (void)state;
    write_in_place("a", "name,n\n1,2\n");
    rig r = {CSV("a")};
    start(&r);
    write_in_place("a", "n,name\n1,2\n");
    expect_unit(&r, "-1|2 +2|1");
    rig_stop(&r);
}

static void an_edit_that_keeps_size_and_time_is_seen(void **state) {
    (void)state;
    write_in_place("a", "aa\n");
    struct stat before;
    assert_done(stat("a", &before));
    rig r = {LINES("a")};
    start(&r);
    int file = open_to_write("a", 0);
    write_text(file, "bb");
    assert_done(futimens(file, (struct timespec[]){before.st_atim, before.st_mtim}) | close(file));
    expect_unit(&r, "-aa +bb");
    rig_stop(&r);
}

/* Dates the events of files that have to wait to `waiting_ms`, and those of the others to now. */
static void set_event_times(tw_watched_source *source, uint64_t waiting_ms) {
    for (tw_link *link = source->waiting.next; link != &source->waiting; link = link->next) {
        tw_timing *timing = &TW_OWNER_OF(link, tw_watched_file, queued)->timing;
        timing->first_ms = timing->last_ms = tw_steady_ms();
        timing->first_ms = timing->last_ms = tw_timing_due_ms(timing) > timing->last_ms ? waiting_ms : timing->last_ms;
    }
    source->poll_at_ms = 0;
}

/* Lets the source do all that it would do at once. No wait runs out, however slow this machine is. */
static void look_in_mid_save(rig *r) {
    tw_watched_source *source = (tw_watched_source *)r->source;
    for (int pass = 0; pass < 3; pass++) {
        assert_ok(tw_watcher_take_notices(&source->watcher, &r->error));
        set_event_times(source, TW_NEVER / 2);
        assert_ok(rig_step(r, 0));
    }
    set_event_times(source, tw_steady_ms());
    assert_string_equal(rig_changes(r), "");
}

static void write_slowly(rig *r, const char *path, const char *first, const char *second) {
    int file = open_to_write(path, O_TRUNC);
    look_in_mid_save(r);
    write_text(file, first);
    look_in_mid_save(r);
    write_text(file, second);
    look_in_mid_save(r);
    close(file);
}

static void saves_in_several_steps_do_not_flicker(void **state) {
    (void)state;
    write_in_place("d/a", "name,n\nkept,0\nx,1\n");
    rig r = {CSV("d"), .wants_ids = true};
    start(&r);

    write_slowly(&r, "d/a", "name,n\nke", "pt,0\nx,2\n");
    expect_unit(&r, "-x|1 +x|2");

    write_in_place("d/.a.swp", "\xFF\n\xFF\n");
    write_in_place("d/4913", "");
    assert_done(rename("d/a", "d/a~"));
    look_in_mid_save(&r);
    write_slowly(&r, "d/a", "name,n\nkept,0\n", "x,3\n");
    assert_done(unlink("d/4913"));
    expect_unit(&r, "-x|2 +x|3");

    write_slowly(&r, "d/sedAb12Cd", "name,n\nkept,0\n", "x,4\n");
    look_in_mid_save(&r);
    assert_done(rename("d/sedAb12Cd", "d/a"));
    expect_unit(&r, "-x|3 +x|4");

    assert_done(unlink("d/a"));
    write_slowly(&r, "d/a", "name,", "n\nkept,0\nx,5\n");
    expect_unit(&r, "-x|4 +x|5");
    rig_stop(&r);
}

static void a_backup_under_a_plain_name_is_never_read(void **state) {
    (void)state;
    write_in_place("d/a", "kept\n1\n");
    rig r = {LINES("d")};
    start(&r);
    assert_done(rename("d/a", "d/a.bak"));
    write_slowly(&r, "d/a", "kept\n", "2\n");
    assert_done(unlink("d/a.bak"));
    expect_unit(&r, "-1 +2");
    rig_stop(&r);
}

#ifdef RENAME_EXCHANGE
static void exchanged_files_both_stay(void **state) {
    (void)state;
    write_in_place("d/a", "1\n");
    write_in_place("d/b", "2\n");
    rig r = {LINES("d")};
    start(&r);
    assert_done(renameat2(AT_FDCWD, "d/a", AT_FDCWD, "d/b", RENAME_EXCHANGE));
    expect_unit(&r, "-1 +1 -2 +2");
    rig_stop(&r);
}
#endif

static void a_writer_that_never_closes_is_still_read(void **state) {
    (void)state;
    rig r = {LINES("log")};
    start(&r);
    int file = open_to_write("log", O_APPEND);
    write_text(file, "one\n");
    expect_unit(&r, "+one");
    write_text(file, "two\n");
    expect_unit(&r, "+two");
    assert_done(ftruncate(file, 0));
    write_text(file, "3\n");
    expect_unit(&r, "+3 -one -two");
    close(file);
    rig_stop(&r);
}

static void data_with_a_staging_name_arrives_if_it_stays(void **state) {
    (void)state;
    rig r = {LINES("d")};
    start(&r);
    write_in_place("d/4913", "row\n");
    expect_unit(&r, "+row");
    rig_stop(&r);
}

static void an_unfinished_end_waits_or_is_taken_back(void **state) {
    (void)state;
    write_in_place("a", "na");
    rig r = {CSV("a")};
    start(&r);
    const char *steps[][2] = {{"me,n", ""}, {"\nnut,1", "+nut|1"}, {"4", "-nut|1 +nut|14"}, {"x", "-nut|14"}};
    for (size_t index = 0; index < TW_COUNT_OF(steps); index++) {
        append_to("a", steps[index][0]);
        expect_unit(&r, steps[index][1]);
    }
    write_in_place("a", "name,n\n\"3\n\xC2");
    expect_unit(&r, "");
    append_to("a", "\xB0\",7\nbad,");
    expect_unit(&r, "+3\n°|7");
    append_to("a", "x\n");
    assert_int_equal(rig_await_failure(&r), TW_BAD_INPUT);
    assert_contains(r.error.message, "a, line 4, column 5");
    rig_stop(&r);
}

static void bad_records_are_logged_once_and_retracted_alike(void **state) {
    (void)state;
    write_in_place("a", "name,n\nshort\nx,?\ny,1\n");
    rig r = {CSV("a"), .run_options.continues_on_error = true};
    assert_ok(rig_start(&r));
    assert_string_equal(rig_changes(&r), "+x|Error +y|1");
    replace_whole("a", "name,n\nshort\nw,0\nx,?\ny,1\nz,!\n");
    expect_unit(&r, "+w|0 +z|Error");
    assert_contains(r.last_logged, "a, line 6, column 3");
    replace_whole("a", "nameless\nv,1\n");
    expect_unit(&r, "-w|0 -x|Error -y|1 -z|Error");
    assert_int_equal(r.logged_count, 4);
    rig_stop(&r);
}

static void folders_may_come_late_and_be_replaced(void **state) {
    (void)state;
    rig r = {LINES("top/*/in")};
    start(&r);
    write_in_place("top/x/in/a", "1\n");
    expect_unit(&r, "+1");
    write_in_place("next/x/in/a", "1\n2\n");
    assert_done(rename("top", "old") | rename("next", "top"));
    expect_unit(&r, "+2");
    append_to("old/x/in/a", "stale\n");
    assert_done(rename("top/x", "top/y"));
    expect_unit(&r, "-1 +1 -2 +2");
    remove_all("top");
    expect_unit(&r, "-1 -2");
    write_in_place("top/z/in", "3\n");
    expect_unit(&r, "+3");
    rig_stop(&r);
}

static void a_literal_name_that_comes_late_wins_while_it_stays(void **state) {
    (void)state;
    write_in_place("a1", "glob\n");
    rig r = {LINES("a[1]")};
    start(&r);
    write_in_place("a[1]", "literal\n");
    rig_await(&r, "literal");
    assert_done(unlink("a[1]"));
    rig_await(&r, "glob");
    rig_stop(&r);
}

static void changes_behind_links_are_seen(void **state) {
    (void)state;
    write_in_place("v1/a", "soft1\n");
    write_in_place("v2/a", "other\n");
    write_in_place("hard", "hard1\n");
    assert_done(mkdir("d", 0777) | symlink("v1", "current") | symlink("../current/a", "d/soft") |
                link("hard", "d/hard") | symlink("../late", "d/dangling"));
    rig r = {LINES("d")};
    start(&r);
    append_to("hard", "hard2\n");
    replace_whole("v1/a", "soft2\n");
    rig_await(&r, "hard1 hard2 soft2");
    assert_done(symlink("v2", "swap") | rename("swap", "current"));
    write_in_place("late/a", "late\n");
    rig_await(&r, "hard1 hard2 other late");
    remove_all("d");
    rig_run_until_idle(&r);
    assert_string_equal(rig_table(&r), "");
    rig_stop(&r);
}

static void nothing_is_missed_when_notices_overflow(void **state) {
    (void)state;
    write_in_place("d/edited", "old\n");
    write_in_place("d/deleted", "gone\n");
    FILE *setting = fopen("/proc/sys/fs/inotify/max_queued_events", "r");
    char line[32] = "0";
    if (setting) {
        (void)!fgets(line, sizeof line, setting);
        (void)fclose(setting);
    }
    rig r = {LINES("d")};
    start(&r);
    int files[] = {open_to_write("d/1~", 0), open_to_write("d/2~", 0)};
    for (long count = strtol(line, NULL, 10); count >= 0; count--) {
        write_text(files[count % 2], "x");
    }
    assert_done(close(files[0]) | close(files[1]) | unlink("d/deleted"));
    write_in_place("d/edited", "new\n");
    write_in_place("d/sub/added", "added\n");
    rig_await(&r, "new added");
    append_to("d/sub/added", "more\n");
    rig_await(&r, "new added more");
    rig_stop(&r);
}

static void without_notices_the_files_are_polled(void **state) {
    (void)state;
    write_in_place("d/a", "1\n");
    rig r = {LINES("d")};
    start(&r);
    tw_watcher *watcher = &((tw_watched_source *)r.source)->watcher;
    close(watcher->notifier);
    watcher->notifier = r.source->descriptor = -1;
    assert_ok(tw_tree_refresh(&watcher->tree, watcher->tree.root, UINT32_MAX, &r.error));
    ((tw_watched_source *)r.source)->poll_at_ms = r.offer.poll_at_ms = 0;
    append_to("d/a", "2\n");
    write_in_place("d/sub/b", "3\n");
    rig_await(&r, "1 2 3");
    write_in_place("d/a", "1\n4\n");
    remove_all("d/sub");
    rig_await(&r, "1 4");
    assert_string_equal(rig_changes(&r), "-2 +2 -3 +3 +4");
    rig_stop(&r);
}

static void write_large_log(const char *path) {
    FILE *file = create_stream(path);
    (void)fputs("name,n,unused\n", file);
    for (int row = 0; row < 2000; row++) {
        (void)fprintf(file, "r,%04d,%010000d\n", row, 0);
    }
    (void)fclose(file);
}

static void an_edit_behind_an_append_to_a_large_file_is_found(void **state) {
    (void)state;
    write_large_log("log");
    rig r = {CSV("log"), .wants_ids = true};
    start(&r);
    int file = open_to_write("log", 0);
    assert_int_equal(pwrite(file, "e", 1, 14 + (1000L * 10008)), 1);
    close(file);
    append_to("log", "last,1,\n");
    rig_run_until_idle(&r);
    assert_string_equal(rig_changes(&r), "+e|1000 +last|1 -r|1000");
    rig_stop(&r);
}

static void long_use_leaves_the_spool_and_the_pieces_small(void **state) {
    (void)state;
    write_in_place("log", "0\n");
    rig r = {LINES("log")};
    start(&r);
    const tw_watched_source *source = (tw_watched_source *)r.source;
    for (int round = 0; round < 500; round++) {
        append_to("log", "line\n");
        rig_run_until_idle(&r);
    }
    assert_in_range(tw_version_count(&TW_OWNER_OF(source->files.next, tw_watched_file, member)->kept.version), 1, 17);
    uint64_t spool_end = source->spool.own.end;
    for (int round = 0; round < 500; round++) {
        replace_whole("log", round % 2 ? "odd\n" : "even\n");
        rig_run_until_idle(&r);
    }
    assert_string_equal(rig_table(&r), "odd");
    assert_in_range(source->spool.own.end, 0, spool_end + 128);
    rig_stop(&r);
}

static void the_spool_goes_where_it_is_told(void **state) {
    (void)state;
    write_in_place("a", "1\n");
    assert_done(setenv("TMPDIR", "no-such-folder", 1));
    rig r = {LINES("a")};
    tw_status status = rig_start(&r);
    assert_done(unsetenv("TMPDIR"));
    assert_int_equal(status, TW_IO_FAILED);
    assert_contains(r.error.message, "no-such-folder");
    rig_stop(&r);
}

static void append_only_files_are_checked_and_not_copied(void **state) {
    (void)state;
    const char *complaints[] = {"has changed", "was deleted", "has grown"};
    for (size_t breach = 0; breach < TW_COUNT_OF(complaints); breach++) {
        write_in_place("a", "1\n2");
        rig r = {LINES("a")};
        r.options.is_append_only = true;
        start(&r);
        append_to("a", "\r\n3\n");
        expect_unit(&r, "+3");
        replace_whole("a", "1\n2\r\n3\n4");
        expect_unit(&r, "+4");
        assert_int_equal(((tw_watched_source *)r.source)->spool.own.file, -1);
        if (breach == 0) {
            write_in_place("a", "9\n2\r\n3\n4\n5\n");
        } else if (breach == 1) {
            assert_done(unlink("a"));
        } else {
            append_to("a", "4\n");
        }
        assert_int_equal(rig_await_failure(&r), TW_BAD_INPUT);
        assert_contains(r.error.message, complaints[breach]);
        rig_stop(&r);
    }
}

static void a_whole_file_is_replaced_when_it_grows(void **state) {
    (void)state;
    write_in_place("a", "");
    rig r = {.options = {.path = "a", .format.kind = TW_FORMAT_BINARY, .is_watched = true}};
    assert_ok(rig_start(&r));
    assert_string_equal(rig_changes(&r), "+");
    append_to("a", "1\n");
    expect_unit(&r, "- +1\n");
    append_to("a", "2");
    expect_unit(&r, "-1\n +1\n2");
    assert_done(unlink("a"));
    expect_unit(&r, "-1\n2");
    rig_stop(&r);
}

static void a_backlog_bound_cuts_the_snapshot_between_files(void **state) {
    (void)state;
    write_in_place("d/1", "a\nb\n");
    write_in_place("d/2", "c\n");
    rig r = {LINES("d")};
    r.options.max_backlog_rows = 1;
    assert_ok(rig_start(&r));
    assert_string_equal(rig_changes(&r), "+a +b");
    expect_unit(&r, "+c");
    rig_stop(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(each_kind_of_change_is_one_unit),
        folder_test(new_metadata_replaces_all_rows),
        folder_test(only_records_that_differ_leave),
        folder_test(a_changed_header_changes_every_row),
        folder_test(an_edit_that_keeps_size_and_time_is_seen),
        folder_test(saves_in_several_steps_do_not_flicker),
        folder_test(a_backup_under_a_plain_name_is_never_read),
#ifdef RENAME_EXCHANGE
        folder_test(exchanged_files_both_stay),
#endif
        folder_test(a_writer_that_never_closes_is_still_read),
        folder_test(data_with_a_staging_name_arrives_if_it_stays),
        folder_test(an_unfinished_end_waits_or_is_taken_back),
        folder_test(bad_records_are_logged_once_and_retracted_alike),
        folder_test(folders_may_come_late_and_be_replaced),
        folder_test(a_literal_name_that_comes_late_wins_while_it_stays),
        folder_test(changes_behind_links_are_seen),
        folder_test(nothing_is_missed_when_notices_overflow),
        folder_test(without_notices_the_files_are_polled),
        folder_test(an_edit_behind_an_append_to_a_large_file_is_found),
        folder_test(long_use_leaves_the_spool_and_the_pieces_small),
        folder_test(the_spool_goes_where_it_is_told),
        folder_test(append_only_files_are_checked_and_not_copied),
        folder_test(a_whole_file_is_replaced_when_it_grows),
        folder_test(a_backlog_bound_cuts_the_snapshot_between_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
