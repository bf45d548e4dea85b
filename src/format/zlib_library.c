#include "format/zlib_library.h"

#include "base/os_library.h"
#include "base/os_thread.h"

tw_zlib_calls tw_zlib;
static tw_error outcome;

static void find_calls(void) {
    void *library = tw_library_open("z", 1, &outcome);
    if (!library) {
        return;
    }
#define FIND(name, ...)                                                                                                \
    tw_zlib.name = (__typeof__(tw_zlib.name))tw_library_function(library, #name);                                      \
    if (!tw_zlib.name) {                                                                                               \
        tw_fail(&outcome, TW_IO_FAILED, "it lacks %s", #name);                                                         \
    }
    TW_ZLIB_CALLS(FIND)
#undef FIND
}

tw_status tw_zlib_load(tw_error *err) {
    static tw_once once = TW_ONCE_INIT;
    tw_run_once(&once, find_calls);
    return outcome.status == TW_OK
               ? TW_OK
               : tw_fail(
                     err, outcome.status,
                     "cannot load zlib, which reads gzip files: %s. The package is zlib1g on Debian and Ubuntu, and "
                     "zlib elsewhere",
                     outcome.message);
}
