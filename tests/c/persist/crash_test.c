/* A fault strikes each call that changes a file, in turn, and more strike the runs that recover. The output must be
 * that of runs that nothing broke. THALWEG_TEST_SCALE repeats that under more seeds and settings.
 *
 * The pipeline joins an input's sales with prices from files, draws a number for each pair, and groups them. Its life
 * has a few phases. Each edits the files and brings more sales, and is run until a run ends well. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/pipeline.h"
#include "files/folder.h"
#include "persist/disk.h"

enum { PHASES = 3, UNITS_PER_PHASE = 2, UNIT_ROWS = 3, KEYS = 4, MAX_CHANGES = 512, LARGE_NOTE_BYTES = 90 << 10 };
enum { KEY, TOTAL, COUNT, DRAWS, TIME, DIFF, CELLS };

static const char *const outputs[] = {"disk/first.csv", "disk/second.csv"};

typedef struct {
    int64_t rows[MAX_CHANGES][CELLS];
    size_t count;
} changes;

typedef struct {
    tw_persistence persistence;
    bool has_large_unit;  /* Its rows go to a data file. */
    bool changes_program; /* After the first phase it draws a second time, for a second output. */
} settings;

typedef struct {
    settings settings;
    uint64_t seed;
    disk_fault fault;
    uint32_t faults_left;
    int64_t draw_count;
    changes heard; /* By the subscriber. */
    char story[1024];
} trial;

#define TELL(self, ...)                                                                                                \
    (void)snprintf((self)->story + strlen((self)->story), sizeof(self)->story - strlen((self)->story), __VA_ARGS__)

static void require(const trial *self, bool holds, const char *otherwise) {
    if (!holds) {
        fail_msg("%s, after: %s", otherwise, self->story);
    }
}

/* The pipeline */

static tw_status draw(void *context, const tw_chunk *arguments, tw_results *results) {
    tw_status status = TW_OK;
    for (uint32_t row = 0; row < arguments->row_count && status == TW_OK; row++) {
        tw_value number = int_value(++((trial *)context)->draw_count);
        status = tw_results_set(results, row, &number);
    }
    return status;
}

static tw_status hear(void *context, const tw_chunk *chunk, uint64_t time) {
    changes *heard = &((trial *)context)->heard;
    if (disk_has_crashed() || heard->count + chunk->row_count > MAX_CHANGES) {
        return TW_CALLBACK_FAILED;
    }
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        int64_t *cells = heard->rows[heard->count++];
        for (uint32_t cell = KEY; cell <= DRAWS; cell++) {
            cells[cell] = tw_column_get(&chunk->columns[cell + 1], row).as_int;
        }
        cells[TIME] = (int64_t)time;
        cells[DIFF] = chunk->weights ? chunk->weights[row] : 1;
    }
    return TW_OK;
}

static tw_table *add_output(trial *self, tw_plan *plan, tw_table *pairs, uint32_t output) {
    tw_udf udf = {.call = draw, .context = self, .type.kind = TW_INT, .fingerprint = output + 1};
    tw_expr *worth = CALL(plan, "*", tw_expr_named(pairs, "amount"), tw_expr_named(pairs, "price"));
    tw_named_expr columns[] = {
        {"key", tw_expr_named(pairs, "key")}, {"worth", worth}, {"draw", tw_expr_udf(plan, &udf, &worth, 1)}};
    tw_table *drawn = tw_select(pairs, columns, 3);
    tw_expr *summed[] = {tw_expr_column(drawn, 2), tw_expr_column(drawn, 3)};
    tw_reducer reducers[] = {{.name = "total", .function = "sum", .arguments = &summed[0], .argument_count = 1},
                             {.name = "count", .function = "count"},
                             {.name = "draws", .function = "sum", .arguments = &summed[1], .argument_count = 1}};
    tw_table *groups = tw_group(
        drawn, &(tw_group_options){.keys = (uint32_t[]){1}, .key_count = 1, .reducers = reducers, .reducer_count = 3});
    assert_true(tw_write_file(groups, &(tw_write_options){.path = outputs[output]}));
    return groups;
}

static tw_plan *plan_of(trial *self, int phase, tw_input **input) {
    static const tw_field sale[] = {FIELD("key", TW_INT), FIELD("amount", TW_INT), FIELD("note", TW_STR)};
    static const tw_source_field price[] = {{.name = "item", .type.kind = TW_INT},
                                            {.name = "price", .type.kind = TW_INT}};
    tw_plan *plan = tw_plan_create();
    tw_table *sales = tw_read_input(plan, &(tw_input_options){.fields = sale, .field_count = 3}, input);
    tw_table *prices =
        tw_read_files(plan, &(tw_read_options){.path = "in", .format = {.fields = price, .field_count = 2}});
    const uint32_t key = 1;
    tw_table *pairs = tw_join(sales, prices, &(tw_join_options){.left_keys = &key, .right_keys = &key, .key_count = 1});
    assert_true(tw_subscribe(add_output(self, plan, pairs, 0), &(tw_subscriber){.on_chunk = hear, .context = self}));
    if (self->settings.changes_program && phase > 0) {
        add_output(self, plan, pairs, 1);
    }
    return plan;
}

static void edit_prices(int phase) {
    if (phase == 0) {
        write_in_place("in/a.csv", "item,price\n0,2\n1,3\n");
        write_in_place("in/b.csv", "item,price\n2,5\n");
    } else if (phase == 1) {
        append_to("in/a.csv", "3,7\n");
        replace_whole("in/b.csv", "item,price\n2,11\n0,13\n");
    } else {
        remove_all("in/a.csv");
        write_in_place("in/c.csv", "item,price\n1,17\n");
    }
}

/* An offset is the number of units so far. */
static void push_sales(const trial *self, int phase, tw_input *input) {
    static const char large_note[LARGE_NOTE_BYTES];
    tw_bytes stored = tw_input_stored_offset(input);
    for (char unit = stored.data ? stored.data[0] : 0; unit++ < (phase + 1) * UNITS_PER_PHASE;) {
        tw_bytes note = {large_note, self->settings.has_large_unit && unit == 3 ? sizeof large_note : 0};
        for (int sale = unit * UNIT_ROWS; sale < (unit + 1) * UNIT_ROWS; sale++) {
            tw_value values[] = {int_value(sale % KEYS), int_value(sale), {.kind = TW_STR, .as_bytes = note}};
            assert_ok(tw_input_push(input, &(tw_change){.values = values}, &(tw_error){0}));
        }
        assert_ok(tw_input_set_offset(input, (tw_bytes){&unit, 1}));
        assert_ok(tw_input_commit(input));
    }
    tw_input_close(input);
}

static tw_status run_once(trial *self, int phase, tw_error *err) {
    tw_input *input = NULL;
    tw_run *run = NULL;
    tw_plan *plan = plan_of(self, phase, &input);
    tw_persistence persistence = self->settings.persistence;
    persistence.folder = "disk/deep/state";
    tw_status status =
        tw_run_create(plan, &(tw_run_options){.thread_count = 1, .persistence = &persistence}, &run, err);
    if (status == TW_OK) {
        push_sales(self, phase, input);
        status = tw_run_wait(run, err);
    }
    tw_run_destroy(run);
    tw_input_release(input);
    tw_plan_destroy(plan);
    return status;
}

/* Its life */

static void maybe_lose_power(trial *self, uint32_t odds) {
    if (random_below(&self->seed, odds) == 0) {
        TELL(self, "power lost; ");
        disk_lose_power();
    }
}

/* Returns whether a fault struck. */
static bool run_phase(trial *self, int phase) {
    enum { CALLS_OF_A_RECOVERY = 30 };
    static const char *const names[] = {"crash", "full disk", "I/O error"};
    for (bool has_struck = false;; has_struck = true) {
        tw_error err;
        tw_status status = run_once(self, phase, &err);
        const char *call = disk_recover();
        if (!call) {
            require(self, status == TW_OK, err.message);
            TELL(self, "phase %d ended; ", phase);
            return has_struck;
        }
        TELL(self, "%s at %s; ", names[self->fault], call);
        if (self->fault != FAULT_CRASH) {
            require(self, status != TW_OK, "the run hid a failure");
            const char *cause = strerror(self->fault == FAULT_FULL_DISK ? ENOSPC : EIO);
            require(self, strstr(err.message, cause) && strstr(err.message, "disk/"), err.message);
        }
        maybe_lose_power(self, 2);
        if (self->faults_left > 0) {
            self->faults_left--;
            self->fault = random_below(&self->seed, 2) ? FAULT_CRASH : (disk_fault)random_below(&self->seed, 3);
            disk_plan_fault(self->fault, random_below(&self->seed, CALLS_OF_A_RECOVERY));
        }
    }
}

static bool live(trial *self) {
    bool has_struck = false;
    for (int phase = 0; phase < PHASES; phase++) {
        edit_prices(phase);
        has_struck |= run_phase(self, phase);
        maybe_lose_power(self, phase + 1 == PHASES ? 1 : 3);
    }
    remove_all("in");
    return has_struck;
}

/* Its output */

static int compare_changes(const void *left, const void *right) {
    static const int order[] = {TIME, DIFF, KEY, TOTAL, COUNT, DRAWS};
    for (const int *cell = order; cell < order + CELLS; cell++) {
        int64_t a = ((const int64_t *)left)[*cell];
        int64_t b = ((const int64_t *)right)[*cell];
        if (a != b) {
            return a < b ? -1 : 1;
        }
    }
    return 0;
}

static void read_output(const trial *self, const char *path, changes *out) {
    static const char header[] = "key,total,count,draws,time,diff\n";
    char *text = read_all(path);
    require(self, strncmp(text, header, strlen(header)) == 0, "an output lacks its header");
    out->count = 0;
    for (char *next = text + strlen(header); *next && out->count < MAX_CHANGES; out->count++) {
        for (int cell = 0; cell < CELLS; cell++) {
            out->rows[out->count][cell] = strtoll(next, &next, 10);
            require(self, *next++ == (cell == DIFF ? '\n' : ','), "an output has a broken line");
        }
        require(self, out->count == 0 || out->rows[out->count - 1][TIME] <= out->rows[out->count][TIME],
                "an output goes back in time");
    }
    free(text);
    qsort(out->rows, out->count, sizeof out->rows[0], compare_changes);
}

static void check_subscriber(trial *self, const changes *written) {
    changes *heard = &self->heard;
    qsort(heard->rows, heard->count, sizeof heard->rows[0], compare_changes);
    size_t count = 0;
    for (size_t index = 0; index < heard->count; index++) {
        if (index == 0 || compare_changes(heard->rows[index - 1], heard->rows[index]) != 0) {
            require(self, count < written->count && compare_changes(heard->rows[index], written->rows[count]) == 0,
                    "the subscriber and the file differ");
            count++;
        }
    }
    require(self, count == written->count, "the subscriber missed a change");
}

/* Checks that each retraction has the draws that were shown, and then leaves only what all lives have in common. */
static void drop_draws_and_times(const trial *self, changes *log) {
    int64_t shown[KEYS] = {0};
    int64_t time = 0;
    int64_t commit = 0;
    for (size_t index = 0; index < log->count; index++) {
        int64_t *row = log->rows[index];
        require(self, shown[row[KEY] % KEYS] == (row[DIFF] < 0 ? row[DRAWS] : 0), "a retraction is wrong or missing");
        shown[row[KEY] % KEYS] = row[DIFF] < 0 ? 0 : row[DRAWS];
        commit += row[TIME] != time;
        time = row[TIME];
        row[TIME] = commit;
        row[DRAWS] = 0;
    }
}

/* An `expected` that is empty is filled. */
static void check_outputs(trial *self, changes *expected) {
    static changes written;
    for (int output = 0; output <= self->settings.changes_program; output++) {
        read_output(self, outputs[output], &written);
        if (output == 0) {
            check_subscriber(self, &written);
        }
        drop_draws_and_times(self, &written);
        *expected = expected->count ? *expected : written;
        require(self,
                written.count == expected->count &&
                    memcmp(written.rows, expected->rows, written.count * sizeof written.rows[0]) == 0,
                "an output is not that of unbroken runs");
    }
}

/* The sweeps */

/* Returns whether the life had so many calls. */
static bool try_fault(settings how, uint64_t seed, disk_fault fault, uint32_t calls_before, changes *expected) {
    static trial self;
    self = (trial){.settings = how, .seed = (seed << 32) + ((uint64_t)calls_before << 16), .fault = fault};
    self.faults_left = random_below(&self.seed, 3);
    TELL(&self, "seed %" PRIu64 ", call %u; ", seed, calls_before);
    disk_format(next_random(&self.seed));
    disk_plan_fault(fault, calls_before);
    bool has_struck = live(&self);
    check_outputs(&self, expected);
    disk_remove();
    return has_struck;
}

static void sweep(settings how, disk_fault fault) {
    for (uint64_t seed = 0; seed < test_scale(); seed++) {
        static changes expected;
        expected.count = 0;
        assert_false(try_fault(how, seed, fault, UINT32_MAX, &expected));
        /* Nothing is joined in the first commit. */
        assert_int_equal(expected.rows[expected.count - 1][TIME], (PHASES * (UNITS_PER_PHASE + 1)) - 1);
        uint32_t calls = 0;
        while (try_fault(how, seed, fault, calls, &expected)) {
            calls++;
        }
        assert_true(calls > 60);
        how.persistence.checkpoint_bytes = (uint64_t[]){1, 0, 1500, UINT64_MAX}[seed % 4];
        how.has_large_unit = seed % 3 == 0;
    }
}

static void a_crash_loses_and_repeats_nothing(void **state) {
    (void)state;
    sweep((settings){.changes_program = true}, FAULT_CRASH);
}

static void nor_does_one_without_history(void **state) {
    (void)state;
    sweep((settings){.persistence = {.drops_history = true, .checkpoint_bytes = 1500}}, FAULT_CRASH);
}

static void a_full_disk_ends_the_run_and_the_next_goes_on(void **state) {
    (void)state;
    sweep((settings){.persistence.drops_history = true, .has_large_unit = true}, FAULT_FULL_DISK);
}

static void so_does_a_call_that_fails_once(void **state) {
    (void)state;
    sweep((settings){.persistence.checkpoint_bytes = 1500}, FAULT_IO_ERROR);
}

/* The first run dies as it makes the folder. The power goes only after the second has published. */
static void a_folder_that_a_killed_run_made_lasts(void **state) {
    (void)state;
    static trial self;
    edit_prices(0);
    for (uint32_t calls = 0; calls < 10; calls++) {
        self = (trial){0};
        disk_format(calls);
        disk_plan_fault(FAULT_CRASH, calls);
        assert_int_not_equal(run_once(&self, 0, &(tw_error){0}), TW_OK);
        assert_non_null(disk_recover());
        assert_ok(run_once(&self, 0, &(tw_error){0}));
        disk_lose_power();
        self.heard.count = 0;
        assert_ok(run_once(&self, 0, &(tw_error){0}));
        assert_int_equal(self.heard.count, 0);
        disk_remove();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        memory_folder_test(a_folder_that_a_killed_run_made_lasts),
        memory_folder_test(a_crash_loses_and_repeats_nothing),
        memory_folder_test(nor_does_one_without_history),
        memory_folder_test(a_full_disk_ends_the_run_and_the_next_goes_on),
        memory_folder_test(so_does_a_call_that_fails_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
