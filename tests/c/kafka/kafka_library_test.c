/* Our declarations of librdkafka, against its own. */
#include <librdkafka/rdkafka.h>

#include "connect/kafka/library.h"
#include "support.h"

static void constants_are_those_of_the_header(void **state) {
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal((int)TW_KAFKA_##name, (int)RD_KAFKA_##name);
    TW_KAFKA_CONSTANTS(CHECK_CONSTANT)
}

/* An enum is compatible with the integer type that holds it. */
static void calls_and_enums_have_the_types_of_the_header(void **state) {
    (void)state;
#define CHECK_TYPE(result, name, ...)                                                                                  \
    assert_true(__builtin_types_compatible_p(__typeof__(tw_kafka.name), __typeof__(&rd_kafka_##name)));
    TW_KAFKA_CALLS(CHECK_TYPE)
    assert_true(__builtin_types_compatible_p(rd_kafka_resp_err_t, int));
    assert_true(__builtin_types_compatible_p(rd_kafka_timestamp_type_t, unsigned));
}

#define OUR_STRUCT(name, members)                                                                                      \
    typedef struct {                                                                                                   \
        members(TW_KAFKA_FIELD, name)                                                                                  \
    } our_##name;
TW_KAFKA_STRUCTS(OUR_STRUCT)

static void structs_have_the_members_of_the_header(void **state) {
    (void)state;
#define CHECK_MEMBER(name, type, member)                                                                               \
    assert_int_equal(offsetof(our_##name, member), offsetof(rd_kafka_##name##_t, member));                             \
    assert_true(__builtin_types_compatible_p(type, __typeof__((rd_kafka_##name##_t){0}.member)));
#define CHECK_STRUCT(name, members)                                                                                    \
    members(CHECK_MEMBER, name) assert_int_equal(sizeof(our_##name), sizeof(rd_kafka_##name##_t));
    TW_KAFKA_STRUCTS(CHECK_STRUCT)
}

static void the_systems_library_has_every_call(void **state) {
    (void)state;
    tw_error error;
    assert_ok(tw_kafka_load(&error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_are_those_of_the_header),
        cmocka_unit_test(calls_and_enums_have_the_types_of_the_header),
        cmocka_unit_test(structs_have_the_members_of_the_header),
        cmocka_unit_test(the_systems_library_has_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
