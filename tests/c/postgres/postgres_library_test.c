/* Our declarations of libpq, against its own. */
#if __has_include(<postgresql/libpq-fe.h>)
#include <postgresql/libpq-fe.h>
#else
#include <libpq-fe.h>
#endif

#include "connect/postgres/library.h"
#include "support.h"

static void constants_are_those_of_the_header(void **state) {
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(TW_##name, name);
    TW_PQ_CONSTANTS(CHECK_CONSTANT)
}

static void calls_have_the_types_of_the_header(void **state) {
    (void)state;
#define CHECK_TYPE(result, name, ...)                                                                                  \
    assert_true(__builtin_types_compatible_p(__typeof__(tw_pq.name), __typeof__(&PQ##name)));
    TW_PQ_CALLS(CHECK_TYPE)
}

static void the_systems_library_has_every_call(void **state) {
    (void)state;
    tw_error error;
    assert_ok(tw_pq_load(&error));
    assert_in_range(tw_pq.libVersion(), 120000, 990000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_are_those_of_the_header),
        cmocka_unit_test(calls_have_the_types_of_the_header),
        cmocka_unit_test(the_systems_library_has_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
