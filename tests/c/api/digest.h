/* digest.h: a hash of a table's changes, in which their order within a commit does not count. */
#ifndef TESTS_API_DIGEST_H
#define TESTS_API_DIGEST_H

#include "thalweg/chunk.h"
#include "thalweg/plan.h"

typedef struct {
    uint64_t commit, all;
} digest;

uint64_t hash_of_value(tw_value value);
/* `out` starts as zeros. */
void digest_changes(tw_table *table, digest *out);

#endif
