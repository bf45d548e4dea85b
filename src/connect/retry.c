#include "connect/retry.h"

#include "base/hash.h"
#include "base/os_thread.h"
#include "base/os_wait.h"

enum { FIRST_DELAY_MS = 50, LONGEST_DELAY_MS = 5000, MOST_DOUBLINGS = 16, NAP_MS = 50 };

uint32_t tw_retry_delay_ms(uint32_t failure_count) {
    uint32_t doublings = TW_MIN(failure_count - (failure_count > 0), MOST_DOUBLINGS);
    uint32_t delay_ms = TW_MIN((uint32_t)FIRST_DELAY_MS << doublings, LONGEST_DELAY_MS);
    /* Clients that lost a server together should not all come back together. */
    uint64_t noise[] = {tw_steady_ms(), (uintptr_t)tw_thread_identity()};
    return delay_ms - (uint32_t)(tw_hash_bytes(noise, sizeof noise) % (delay_ms / 4));
}

tw_status tw_retry_note_failure(tw_retry *retry, tw_workers *workers, tw_error *failure) {
    uint64_t now_ms = tw_steady_ms();
    if (retry->failure_count++ == 0) {
        retry->first_failed_ms = now_ms;
        tw_warn(workers, retry->origin, "%s. Trying again", failure->message);
    }
    uint64_t tried_ms = now_ms - retry->first_failed_ms;
    if (!retry->is_endless && tried_ms >= tw_workers_patience_ms(workers)) {
        tw_error cause = *failure;
        return tw_fail(failure, cause.status, "%s. Gave up after %.0f s", cause.message, (double)tried_ms / 1000);
    }
    retry->due_ms = now_ms + tw_retry_delay_ms(retry->failure_count);
    return TW_OK;
}

tw_status tw_retry_wait(const tw_retry *retry, tw_worker *lead) {
    for (uint64_t now_ms; (now_ms = tw_steady_ms()) < retry->due_ms;) {
        tw_wait(NULL, 0, TW_MIN(retry->due_ms, now_ms + NAP_MS));
        TW_TRY(tw_check_cancelled_now(lead));
    }
    return TW_OK;
}
