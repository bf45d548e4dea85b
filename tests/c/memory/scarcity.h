/* scarcity.h: makes each of a job's requests for memory fail in turn.
 *
 * A request is a call for a block, or under AddressSanitizer also one to an arena or a buffer, since any of those may
 * need a block. That sanitizer also finds the leaks, as does the allocator's own count in any build with assertions. */
#ifndef TESTS_MEMORY_SCARCITY_H
#define TESTS_MEMORY_SCARCITY_H

#include "support.h"

typedef struct {
    void (*prepare)(void); /* Before each try. May be NULL. */
    /* Sets `*result` to a hash of its output. It may get by without what it was refused, but must then give the same.
     */
    tw_status (*run)(uint64_t *result, tw_error *err);
    void (*check)(void); /* After each try, with memory to spare. May be NULL. */
} scarce_job;

/* With a THALWEG_TEST_SCALE of 10 it fails every request. Below that it takes a seeded sample, in which a place in the
 * code that asks once is as likely as one that asks all the time. */
void fail_each_request(const scarce_job *job);

#endif
