/* Steps, waits, reads and stops from other threads, and a memory limit that refuses at every stage. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "support.h"
#include "thalweg/thalweg.h"

enum { ACCOUNTS = 50, STEPS = 200, THREADS = 2 };

typedef struct {
    tw_plan *plan;
    tw_run *run;
    tw_stepped *input;
    tw_readable *tables[2]; /* The accounts, and the sum of their balances. */
    pthread_t driver;
    tw_error outcome;
    atomic_bool is_done;
    atomic_int torn_count;
} bank;

static void *drive(void *context) {
    bank *self = context;
    self->outcome.status = tw_run_wait(self->run, &self->outcome);
    return NULL;
}

static tw_status ignore_commit(void *context, uint64_t time) {
    (void)context, (void)time;
    return TW_OK;
}

static tw_status open_bank(bank *self, const tw_run_options *options, bool calls_back) {
    static const tw_field fields[] = {{"name", {.kind = TW_INT}}, {"balance", {.kind = TW_INT}}};
    *self = (bank){.plan = tw_plan_create()};
    tw_table *accounts =
        tw_read_steps(self->plan, &(tw_stepped_options){fields, 2, &(uint32_t){0}, 1, false}, &self->input);
    tw_expr *balance = tw_expr_named(accounts, "balance");
    tw_reducer sum = {.name = "balance", .function = "sum", .arguments = &balance, .argument_count = 1};
    self->tables[0] = tw_keep_readable(accounts);
    self->tables[1] = tw_keep_readable(tw_group(accounts, &(tw_group_options){.reducers = &sum, .reducer_count = 1}));
    assert_true(!calls_back || tw_subscribe(accounts, &(tw_subscriber){.on_commit = ignore_commit}));
    tw_status status = tw_run_create(self->plan, options, &self->run, &self->outcome);
    assert_true(status != TW_OK || pthread_create(&self->driver, NULL, drive, self) == 0);
    return status;
}

static void stop_bank(bank *self) {
    tw_run_stop(self->run);
    pthread_join(self->driver, NULL);
}

static void close_bank(bank *self) {
    tw_run_destroy(self->run);
    tw_plan_destroy(self->plan);
}

/* Gives `count` accounts from `first` on the same balance. */
static tw_status set_balances(bank *self, int64_t first, int64_t count, int64_t balance, tw_error *err) {
    tw_step *step = tw_step_create(self->run, err);
    tw_status status = step ? TW_OK : err->status;
    for (int64_t name = first; status == TW_OK && name < first + count; name++) {
        status = tw_step_add(step, self->input, (tw_value[]){int_value(name), int_value(balance)}, false, err);
    }
    if (status != TW_OK) {
        tw_step_destroy(step);
        return status;
    }
    return tw_run_step(step, NULL, &(uint64_t){0}, err);
}

static tw_status add_last_column(void *sum, const tw_chunk *chunk) {
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        *(int64_t *)sum += tw_column_get(&chunk->columns[chunk->column_count - 1], row).as_int;
    }
    return TW_OK;
}

/* Releases the snapshot. */
static int64_t balance_in(tw_snapshot *snapshot) {
    int64_t sum = 0;
    tw_status status = tw_snapshot_visit(snapshot, TW_BY_VALUE, add_last_column, &sum);
    tw_snapshot_release(snapshot);
    return status == TW_OK ? sum : -1;
}

static void *keep_reading(void *context) {
    bank *self = context;
    while (!self->is_done) {
        tw_snapshot *taken[2];
        tw_error err;
        uint64_t time = 0;
        bool is_read = tw_run_catch_up(self->run, NULL, &time, &err) == TW_OK &&
                       tw_run_read(self->run, self->tables, 2, NULL, taken, &err) == TW_OK;
        bool is_late = is_read && tw_snapshot_time(taken[0]) < time;
        int64_t sum = is_read ? balance_in(taken[0]) : 0;
        self->torn_count += !is_read || sum != balance_in(taken[1]) || sum % ACCOUNTS != 0 || is_late;
    }
    return NULL;
}

static void *keep_stepping(void *context) {
    bank *self = context;
    for (int64_t turn = 1; turn <= STEPS; turn++) {
        self->torn_count += set_balances(self, 0, ACCOUNTS, turn, &(tw_error){0}) != TW_OK;
    }
    return NULL;
}

static void readers_see_whole_commits(void **state) {
    (void)state;
    for (int calls_back = 0; calls_back < 2; calls_back++) {
        bank self;
        pthread_t readers[THREADS];
        pthread_t steppers[THREADS];
        assert_ok(open_bank(&self, &(tw_run_options){.thread_count = 2, .chunk_rows = 16}, calls_back));
        for (int index = 0; index < THREADS; index++) {
            assert_int_equal(pthread_create(&readers[index], NULL, keep_reading, &self), 0);
            assert_int_equal(pthread_create(&steppers[index], NULL, keep_stepping, &self), 0);
        }
        for (int index = 0; index < THREADS; index++) {
            pthread_join(steppers[index], NULL);
        }
        self.is_done = true;
        for (int index = 0; index < THREADS; index++) {
            pthread_join(readers[index], NULL);
        }
        stop_bank(&self);
        tw_snapshot *last = NULL;
        tw_error err;
        assert_int_equal(self.torn_count, 0);
        assert_int_equal(tw_run_state_of(self.run), TW_STOPPED);
        assert_int_equal(set_balances(&self, 0, 1, 0, &err), TW_CLOSED);
        assert_ok(tw_run_read(self.run, self.tables, 1, NULL, &last, &err));
        close_bank(&self);
        assert_int_equal(balance_in(last), ACCOUNTS * STEPS);
    }
}

static void a_stream_outlives_its_snapshot_and_its_plan(void **state) {
    (void)state;
    bank self;
    tw_error err;
    tw_snapshot *snapshot = NULL;
    struct ArrowArrayStream stream;
    struct ArrowArray array;
    assert_ok(open_bank(&self, NULL, false));
    assert_ok(set_balances(&self, 0, 5000, 1, &err));
    assert_ok(tw_run_read(self.run, self.tables, 1, NULL, &snapshot, &err));
    assert_ok(tw_snapshot_export(snapshot, &stream, &err));
    tw_snapshot_release(snapshot);
    stop_bank(&self);
    close_bank(&self);
    assert_int_equal(stream.get_next(&stream, &array), 0);
    assert_int_equal(array.length, 5000);
    array.release(&array);
    assert_int_equal(stream.get_next(&stream, &array), 0);
    assert_null(array.release);
    stream.release(&stream);
}

/* Destroying the plan asserts that every byte was freed. */
static void every_limit_is_kept_and_named(void **state) {
    (void)state;
    for (size_t limit = 1; limit < 3 << 20; limit += 1000 + (limit / 8)) {
        bank self;
        tw_error err;
        tw_status status = open_bank(&self, &(tw_run_options){.memory_limit = limit}, false);
        for (int64_t first = 0; status == TW_OK; first += 300) {
            status = set_balances(&self, first, 300, 1, &err);
            assert_true(status != TW_OK || tw_run_memory_bytes(self.run) <= limit);
        }
        assert_int_equal(status, TW_MEMORY_LIMIT);
        if (self.run) {
            stop_bank(&self);
        }
        close_bank(&self);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_see_whole_commits),
        cmocka_unit_test(a_stream_outlives_its_snapshot_and_its_plan),
        cmocka_unit_test(every_limit_is_kept_and_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
