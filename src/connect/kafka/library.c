#include "connect/kafka/library.h"

#include "base/os_library.h"
#include "base/os_thread.h"

tw_kafka_calls tw_kafka;
static tw_error outcome;

static void find_calls(void) {
    void *library = tw_library_open("rdkafka", 1, &outcome);
    if (!library) {
        return;
    }
    bool has_all = true;
#define FIND(result, name, ...)                                                                                        \
    tw_kafka.name = (__typeof__(tw_kafka.name))tw_library_function(library, "rd_kafka_" #name);                        \
    has_all &= tw_kafka.name != NULL;
    TW_KAFKA_CALLS(FIND)
#undef FIND
    if (!has_all) {
        tw_fail(&outcome, TW_IO_FAILED, "the one that is there is older than 1.9");
    }
}

tw_status tw_kafka_load(tw_error *err) {
    static tw_once once = TW_ONCE_INIT;
    tw_run_once(&once, find_calls);
    return outcome.status == TW_OK
               ? TW_OK
               : tw_fail(err, outcome.status,
                         "cannot load librdkafka: %s. Run pip install 'thalweg[kafka]', or install the system's "
                         "package, which is librdkafka1 on Debian and Ubuntu",
                         outcome.message);
}
