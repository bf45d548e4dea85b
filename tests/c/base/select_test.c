#include "base/select.h"

#include "support.h"

enum { COUNT = 97 };

/* Sorted, each value comes `copies` times. */
static int64_t word_at(size_t place, size_t copies) { return INT64_MIN + (int64_t)(place / copies); }

static void every_place_is_found_among_repeats(void **state) {
    (void)state;
    for (size_t copies = 1; copies < 2 * (size_t)COUNT; copies *= 2) {
        for (size_t place = 0; place < COUNT; place++) {
            int64_t words[COUNT];
            int64_t found[2];
            for (size_t at = 0; at < COUNT; at++) {
                words[at] = word_at(at * 31 % COUNT, copies);
            }
            tw_select_words(words, COUNT, place, found);
            assert_int_equal(found[0], word_at(place, copies));
            assert_int_equal(found[1], place + 1 < COUNT ? word_at(place + 1, copies) : INT64_MAX);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_place_is_found_among_repeats)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
