#include "memory/scarcity.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/pages.h"

enum { CALLERS = 6, MAX_PLACES = 1 << 14, SAMPLE_SIZE = 80, SCALE_OF_ALL = 10, PATIENCE_SECONDS = 60 };

static atomic_bool is_counting, is_surveying;
static _Atomic uint64_t request_count, failing_request;

/* A hash table of the chains of callers, with the number of each one's first request. */
static struct {
    _Atomic uint64_t hash;
    uint64_t first_request;
} places[MAX_PLACES];

static void note_place(uint64_t request) {
    void *callers[CALLERS + 2] = {0};
    backtrace(callers, TW_COUNT_OF(callers));
    uint64_t hash = tw_hash_bytes((const void *)callers, sizeof callers) | 1;
    for (uint64_t slot = hash / 2;; slot++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&places[slot % MAX_PLACES].hash, &found, hash)) {
            places[slot % MAX_PLACES].first_request = request;
        }
        if (!found || found == hash) {
            return;
        }
    }
}

static bool refuses(void) {
    if (!is_counting) {
        return false;
    }
    uint64_t request = ++request_count;
    if (is_surveying) {
        note_place(request);
    }
    return request == failing_request;
}

/* The linker sends the engine's calls here. */
#define REFUSABLE(name, parameters, ...)                                                                               \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters;                                                                                    \
    void *__wrap_##name parameters { return refuses() ? NULL : __real_##name(__VA_ARGS__); }

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,misc-use-internal-linkage)
 */
REFUSABLE(malloc, (size_t size), size)
REFUSABLE(calloc, (size_t count, size_t size), count, size)
REFUSABLE(realloc, (void *block, size_t size), block, size)
REFUSABLE(tw_os_map, (size_t size), size)
REFUSABLE(tw_pages_take, (tw_pages * pages, uint32_t order), pages, order)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,misc-use-internal-linkage)
 */

/* Requests count from 1. */
static tw_status try_without(const scarce_job *job, uint64_t request, uint64_t *result, tw_error *err) {
    alarm(PATIENCE_SECONDS);
    if (job->prepare) {
        job->prepare();
    }
    *err = (tw_error){0};
    *result = 0;
    request_count = 0;
    failing_request = request;
    is_counting = true;
    tw_status status = job->run(result, err);
    is_counting = false;
    if (job->check) {
        job->check();
    }
    alarm(0);
    return status;
}

/* Returns whether the job failed. Goes on after a wrong outcome, so that one sweep shows them all. */
static bool fail_request(const scarce_job *job, uint64_t request, uint64_t expected, uint32_t *wrong_count) {
    uint64_t result = 0;
    tw_error err;
    tw_status status = try_without(job, request, &result, &err);
    if (status == TW_OK ? result != expected : status != TW_OUT_OF_MEMORY || err.status != status) {
        ++*wrong_count;
        print_error("without request %llu: %s\n", (unsigned long long)request, status ? err.message : "a wrong result");
    }
    return status != TW_OK;
}

void fail_each_request(const scarce_job *job) {
#ifdef TW_ADDRESS_SANITIZER
    tw_test_refuses = refuses;
#endif
    for (size_t slot = 0; slot < MAX_PLACES; slot++) {
        places[slot].hash = 0;
    }
    uint64_t expected = 0;
    tw_error err;
    is_surveying = true;
    tw_status status = try_without(job, 0, &expected, &err);
    is_surveying = false;
    if (status != TW_OK) {
        fail_msg("%s", err.message);
    }

    uint64_t total = request_count;
    bool *is_first = calloc(total + 1, sizeof *is_first);
    assert_non_null(is_first);
    uint32_t place_count = 0;
    for (size_t slot = 0; slot < MAX_PLACES; slot++) {
        is_first[places[slot].hash ? places[slot].first_request : 0] = true;
        place_count += places[slot].hash != 0;
    }
    uint64_t random = 1;
    uint32_t tried_count = 0;
    uint32_t failed_count = 0;
    uint32_t wrong_count = 0;
    uint32_t sample_size = SAMPLE_SIZE * test_scale();
    for (uint64_t request = 1; request <= total; request++) {
        if (test_scale() >= SCALE_OF_ALL || (is_first[request] && random_below(&random, place_count) < sample_size)) {
            tried_count++;
            failed_count += fail_request(job, request, expected, &wrong_count);
        }
    }
    free(is_first);
    print_message("%u of %llu requests, from %u places, were refused\n", tried_count, (unsigned long long)total,
                  place_count);
    assert_int_equal(wrong_count, 0);
    assert_true(failed_count > tried_count / 2);
}
