/* Runs a target under libFuzzer. Its last argument is the absolute path of the corpus, to which the seeds are added. */
#include <limits.h>
#include <stdlib.h>

#include "files/folder.h"
#include "format/decoding.h"
#include "fuzz.h"

/* NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter,misc-use-internal-linkage): libFuzzer
 * declares these. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void leave(void) { leave_fresh_folder(NULL); }

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (uint32_t index = 0; index < target.seed_count; index++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/seed-%u", (*arguments)[*count - 1], index);
        FILE *file = fopen(path, "w");
        if (file) { /* Otherwise the argument is one input, to be tried again. */
            (void)fwrite(target.seeds[index].data, 1, target.seeds[index].size, file);
            (void)fclose(file);
        }
    }
    assert_int_equal(decoding_set_up(NULL), 0);
    assert_int_equal(enter_fresh_folder(&(void *){"/dev/shm"}), 0);
    return atexit(leave);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target.try_input((tw_bytes){(const char *)data, size});
    return 0;
}
/* NOLINTEND(readability-identifier-naming,readability-non-const-parameter,misc-use-internal-linkage) */
