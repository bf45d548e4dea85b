/* Our declarations of zlib, against its own. */
#include <zlib.h>

#include "format/zlib_library.h"
#include "support.h"

static void declarations_are_those_of_the_header(void **state) {
    (void)state;
#define CHECK_TYPE(name, ...) assert_true(__builtin_types_compatible_p(__typeof__(tw_zlib.name), __typeof__(&(name))));
    TW_ZLIB_CALLS(CHECK_TYPE)
#define CHECK_MEMBER(name) assert_int_equal(offsetof(tw_zlib_stream, name), offsetof(z_stream, name))
    CHECK_MEMBER(avail_in);
    CHECK_MEMBER(next_out);
    CHECK_MEMBER(avail_out);
    CHECK_MEMBER(msg);
    assert_int_equal(sizeof(tw_zlib_stream), sizeof(z_stream));
#define CHECK_CONSTANT(name) assert_int_equal(TW_##name, name)
    CHECK_CONSTANT(Z_OK);
    CHECK_CONSTANT(Z_STREAM_END);
    CHECK_CONSTANT(Z_MEM_ERROR);
    CHECK_CONSTANT(Z_BUF_ERROR);
    CHECK_CONSTANT(Z_NO_FLUSH);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_are_those_of_the_header)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
