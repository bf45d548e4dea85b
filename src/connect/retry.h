/* retry.h: when a connector that has lost its server tries again, and when it gives up.
 *
 * A streaming source never does. A sink or a static source does once the run's patience is used up. At the start of a
 * run nothing is tried again, so that a wrong address fails at once. */
#ifndef TW_CONNECT_RETRY_H
#define TW_CONNECT_RETRY_H

#include "base/workers.h"

/* Set `origin` and `is_endless`, and leave the rest zero. */
typedef struct {
    const char *origin;
    bool is_endless;
    uint32_t failure_count;
    uint64_t first_failed_ms;
    uint64_t due_ms; /* The tw_steady_ms() of the next try. */
} tw_retry;

/* Notes a failure that may pass. Gives TW_OK if there is to be another try, and warns if it is the first. Otherwise
 * gives the status of `failure`, and adds to its message for how long it was tried. Safe in any thread. */
TW_MUST_CHECK tw_status tw_retry_note_failure(tw_retry *retry, tw_workers *workers, tw_error *failure);
static inline void tw_retry_note_success(tw_retry *retry) { retry->failure_count = 0; }
/* Sleeps until the next try is due, or gives TW_CANCELLED. */
TW_MUST_CHECK tw_status tw_retry_wait(const tw_retry *retry, tw_worker *lead);

#endif
