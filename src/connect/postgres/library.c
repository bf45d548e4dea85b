#include "connect/postgres/library.h"

#include "base/os_library.h"
#include "base/os_thread.h"

enum { OLDEST_VERSION = 120000 }; /* The first with tcp_user_timeout. */

tw_pq_calls tw_pq;
static tw_error outcome;

static void find_calls(void) {
    void *library = tw_library_open("pq", 5, &outcome);
    if (!library) {
        return;
    }
    bool has_all = true;
#define FIND(result, name, ...)                                                                                        \
    tw_pq.name = (__typeof__(tw_pq.name))tw_library_function(library, "PQ" #name);                                     \
    has_all &= tw_pq.name != NULL;
    TW_PQ_CALLS(FIND)
#undef FIND
    if (!has_all || tw_pq.libVersion() < OLDEST_VERSION) {
        tw_fail(&outcome, TW_IO_FAILED, "the one that is there is too old");
    }
}

tw_status tw_pq_load(tw_error *err) {
    static tw_once once = TW_ONCE_INIT;
    tw_run_once(&once, find_calls);
    if (outcome.status == TW_OK) {
        return TW_OK;
    }
    return tw_fail(err, outcome.status,
                   "cannot load libpq: %s. Run pip install 'thalweg[postgres]', or install libpq 12 or later: the "
                   "package is libpq5 on Debian and Ubuntu",
                   outcome.message);
}
