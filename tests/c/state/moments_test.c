#include "state/moments.h"

#include <float.h>

#include "state/fixture.h"

static void add(fixture *with, tw_moments *moments, tw_scaled number, int64_t weight) {
    assert_ok(tw_moments_reach(moments, number.scale, &with->arena));
    tw_moments_add_bin(moments, number.scale, tw_bin_of(number.integer, weight));
    moments->count += weight;
}

static void the_largest_ints_and_weights_do_not_overflow(void **state) {
    tw_moments moments = {0};
    add(*state, &moments, (tw_scaled){INT64_MIN, 0}, (int64_t)1 << 61);
    add(*state, &moments, (tw_scaled){INT64_MIN + 6, 0}, (int64_t)1 << 61);
    assert_true(tw_moments_spread(&moments, 0, false) == 9);
    assert_true(tw_moments_spread(&moments, 0, true) == 3);
}

static void floats_of_every_size_leave_no_trace(void **state) {
    fixture *with = *state;
    const double outliers[] = {DBL_MAX, -DBL_TRUE_MIN, -1e-100, 1e9 + 0.1};
    const int64_t weight = 123456789012345;
    tw_moments moments = {0};
    add(with, &moments, tw_scaled_float(1e9 + 0.25), 1);
    add(with, &moments, tw_scaled_float(1e9 + 0.75), 1);
    for (size_t index = 0; index < TW_COUNT_OF(outliers); index++) {
        add(with, &moments, tw_scaled_float(outliers[index]), weight);
    }
    assert_true(fabs((tw_moments_spread(&moments, 0, true) / DBL_MAX) - (sqrt(3) / 4)) < 1e-12);
    tw_buffer saved = tw_buffer_make(with->memory);
    tw_moments loaded = {0};
    assert_ok(tw_moments_save(&moments, &saved));
    assert_ok(tw_moments_load(&loaded, &(tw_saved){saved.data, saved.size}, &with->arena));
    tw_buffer_free(&saved);
    for (size_t index = 0; index < TW_COUNT_OF(outliers); index++) {
        add(with, &loaded, tw_scaled_float(outliers[index]), -weight);
    }
    assert_true(tw_moments_spread(&loaded, 1, false) == 0.125);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(the_largest_ints_and_weights_do_not_overflow),
        fixture_test(floats_of_every_size_leave_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
