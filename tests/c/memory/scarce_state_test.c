/* Whichever request for memory fails, a run ends with that as its error, or gives the right result. */
#include <stdlib.h>

#include "api/every_state.h"
#include "api/pipeline.h"
#include "base/hash.h"
#include "files/folder.h"
#include "memory/scarcity.h"
#include "persist/ledger.h"

/* Operators with state */

static tw_status run_life(life self, const char *folder, uint64_t *result, tw_error *err) {
    self.is_last = true;
    tw_status status = live(&self, folder, err);
    *result = tw_hash_bytes(self.sinks, sizeof self.sinks);
    return status;
}

static tw_status run_live(uint64_t *result, tw_error *err) {
    return run_life((life){.end_unit = 4}, NULL, result, err);
}

static tw_status run_finite(uint64_t *result, tw_error *err) {
    return run_life((life){.end_unit = 3, .is_finite = true}, NULL, result, err);
}

static tw_status run_shared(uint64_t *result, tw_error *err) {
    return run_life((life){.end_unit = 1, .chunk_rows = 2}, NULL, result, err);
}

static void store_life(void) {
    write_in_place("stored/other", "");
    remove_all("stored");
    assert_int_equal(live(&(life){.end_unit = 3, .checkpoint_bytes = 1}, "stored", &(tw_error){0}), TW_CALLBACK_FAILED);
}

static tw_status run_resumed(uint64_t *result, tw_error *err) {
    return run_life((life){.first_unit = 3, .end_unit = 4}, "stored", result, err);
}

/* Recovery: a run that ran short must leave a folder from which the next gives the right output. */

static ledger kept;

static void store_ledger(void) {
    ledger_begin();
    ledger_edit_prices(0);
    assert_ok(ledger_run(&(ledger){.is_cut_short = true}, 0, &(tw_error){0}));
    ledger_edit_prices(1);
}

static tw_status run_ledger(uint64_t *result, tw_error *err) {
    *result = 0;
    return ledger_run(&kept, 1, err);
}

static void finish_ledger(void) {
    ledger_edit_prices(2);
    tw_error err;
    if (ledger_run(&kept, 2, &err) != TW_OK) {
        fail_msg("%s", err.message);
    }
    ledger_check_output();
}

/* The tests */

static void live_operators(void **state) {
    (void)state;
    fail_each_request(&(scarce_job){.run = run_live});
}

static void finite_operators(void **state) {
    (void)state;
    fail_each_request(&(scarce_job){.run = run_finite});
}

static void operators_on_threads(void **state) {
    (void)state;
    fail_each_request(&(scarce_job){.run = run_shared});
}

static void loading_and_saving_operators(void **state) {
    (void)state;
    fail_each_request(&(scarce_job){store_life, run_resumed, NULL});
}

static void resuming(void **state) {
    (void)state;
    kept = (ledger){.persistence.checkpoint_bytes = 1};
    fail_each_request(&(scarce_job){store_ledger, run_ledger, finish_ledger});
}

static void replaying_for_a_changed_program(void **state) {
    (void)state;
    kept = (ledger){.is_changed = true};
    fail_each_request(&(scarce_job){store_ledger, run_ledger, finish_ledger});
}

int main(int count, char **arguments) {
    cmocka_set_test_filter(count > 1 ? arguments[1] : "*");
    const struct CMUnitTest tests[] = {
        memory_folder_test(live_operators),
        memory_folder_test(finite_operators),
        memory_folder_test(operators_on_threads),
        memory_folder_test(loading_and_saving_operators),
        memory_folder_test(resuming),
        memory_folder_test(replaying_for_a_changed_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
