/* Every release must go on from the folder format_1, just as it goes on from one of its own. That has each kind of
 * operator state, a checkpoint, and commits after it. It has no history, so a change of a fingerprint or of a layout
 * cannot be hidden by a replay. Given a path, this program stores such a folder there: see `make stored-format`. */
#include <stdlib.h>

#include "api/every_state.h"
#include "files/folder.h"

static void live_in(life *self, const char *folder) {
    tw_error err;
    if (live(self, folder, &err) != (self->is_last ? TW_OK : TW_CALLBACK_FAILED)) {
        fail_msg("%s", err.message);
    }
}

static void store(const char *folder) {
    live_in(&(life){.end_unit = 4, .checkpoint_bytes = 1}, folder);
    live_in(&(life){.first_unit = 4, .end_unit = 5, .checkpoint_bytes = UINT64_MAX}, folder);
}

static void the_first_format_is_still_read(void **state) {
    (void)state;
    life old = {.first_unit = 5, .end_unit = 9, .is_last = true};
    life own = old;
    assert_int_equal(system("cp -R '" STORED_FOLDER "' old"), 0); /* NOLINT(cert-env33-c,bugprone-command-processor) */
    store("own");
    live_in(&old, "old");
    live_in(&own, "own");
    for (uint32_t sink = 0; sink < own.sink_count; sink++) {
        assert_int_not_equal(own.sinks[sink].all, 0);
        if (old.sinks[sink].all != own.sinks[sink].all) {
            fail_msg("sink %u goes on differently from the stored folder", sink);
        }
    }
}

int main(int count, char **arguments) {
    if (count > 1) {
        void *state = NULL;
        assert_int_equal(enter_fresh_folder(&state), 0);
        store(arguments[1]);
        return leave_fresh_folder(&state);
    }
    const struct CMUnitTest tests[] = {folder_test(the_first_format_is_still_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
