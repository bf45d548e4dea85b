/* Runs a target briefly, as a test: on its seeds, and on the same random edits of them every time. */
#include <stdlib.h>
#include <string.h>

#include "files/folder.h"
#include "format/decoding.h"
#include "fuzz.h"

enum { MAX_INPUT_BYTES = 4096, MAX_EDITS = 4, MAX_EDIT_BYTES = 24 };

static bool try_copy(const char *data, size_t size) {
    char *copy = malloc(TW_MAX(size, 1));
    assert_non_null(copy);
    bool is_accepted = target.try_input((tw_bytes){memcpy(copy, data, size), size});
    free(copy);
    return is_accepted;
}

static void every_seed_is_accepted(void **state) {
    (void)state;
    for (uint32_t index = 0; index < target.seed_count; index++) {
        if (!try_copy(target.seeds[index].data, target.seeds[index].size)) {
            fail_msg("seed %u is refused", index);
        }
    }
}

static tw_bytes pick_seed(uint64_t *random) { return target.seeds[random_below(random, target.seed_count)]; }

static tw_bytes pick_part(uint64_t *random, tw_bytes whole) {
    size_t start = random_below(random, (uint32_t)whole.size + 1);
    size_t size = random_below(random, 1 + random_below(random, MAX_EDIT_BYTES));
    return (tw_bytes){whole.data + start, TW_MIN(size, whole.size - start)};
}

/* Replaces a part with a part of a seed, or one byte with any. Returns the new size. */
static size_t edit(uint64_t *random, char *input, size_t size) {
    tw_bytes old = pick_part(random, (tw_bytes){input, size});
    size_t at = (size_t)(old.data - input);
    if (at < size && random_below(random, 2)) {
        input[at] = (char)(random_below(random, 2) ? next_random(random) : input[at] + random_below(random, 5) - 2);
        return size;
    }
    tw_bytes new = pick_part(random, pick_seed(random));
    memmove(input + at + new.size, old.data + old.size, size - at - old.size);
    memcpy(input + at, new.data, new.size);
    return size - old.size + new.size;
}

static void edited_seeds_do_no_harm(void **state) {
    (void)state;
    uint64_t random = 1;
    uint32_t run_count = target.brief_run_count * test_scale();
    uint32_t accepted_count = 0;
    for (uint32_t run = 0; run < run_count; run++) {
        char input[MAX_INPUT_BYTES];
        tw_bytes seed = pick_seed(&random);
        assert_in_range(seed.size, 0, sizeof input - ((size_t)MAX_EDITS * MAX_EDIT_BYTES));
        size_t size = seed.size;
        memcpy(input, seed.data, size);
        for (uint32_t left = 1 + random_below(&random, MAX_EDITS); left > 0; left--) {
            size = edit(&random, input, size);
        }
        accepted_count += try_copy(input, size);
    }
    assert_in_range(accepted_count, 1, run_count - 1); /* Otherwise the edits test only one side. */
}

static int set_up(void **state) { return decoding_set_up(state) || enter_fresh_folder(&(void *){"/dev/shm"}); }

static int tear_down(void **state) { return decoding_tear_down(state) || leave_fresh_folder(state); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_seed_is_accepted),
                                       cmocka_unit_test(edited_seeds_do_no_harm)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
