/* memory.h: the counting allocator. Each run has one, and every byte that it holds comes from there. */
#ifndef TW_BASE_MEMORY_H
#define TW_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct tw_memory tw_memory;

tw_memory *tw_memory_create(void);
/* Everything must have been freed. */
void tw_memory_destroy(tw_memory *memory);
size_t tw_memory_used_bytes(const tw_memory *memory);
/* Gives unused pages back to the system. Freeing does not, so that one operator's pages can serve the next. */
void tw_memory_trim(tw_memory *memory);

/* Blocks that would take the count past `limit_bytes` are refused. 0 lifts that. These are safe in any thread. */
void tw_memory_set_limit(tw_memory *memory, size_t limit_bytes);
size_t tw_memory_limit(const tw_memory *memory);
/* Whether 80% of the limit is used, so that whatever can make do with less should. */
bool tw_memory_is_tight(const tw_memory *memory);
/* Whether the limit has refused a block since the last call. */
bool tw_memory_take_refusal(tw_memory *memory);

/* Safe in any thread. NULL on failure. From 4 KiB to 2 MiB sizes are rounded up to a power of two, so ask for one. */
TW_MUST_CHECK void *tw_alloc(tw_memory *memory, size_t size);
TW_MUST_CHECK void *tw_alloc_zeros(tw_memory *memory, size_t size);
/* `size` is what was asked for. `block` may be NULL. */
void tw_free(tw_memory *memory, void *block, size_t size);

/* Changes `*counted_bytes`, which something holds that did not come from here, to `size`. Fails as tw_alloc() does. */
TW_MUST_CHECK tw_status tw_memory_account_for(tw_memory *memory, size_t *counted_bytes, size_t size);

/* Any request to an arena or a buffer may be the one that needs a block, but few are. So under AddressSanitizer a test
 * can have the others refused too. */
#ifdef TW_ADDRESS_SANITIZER
extern bool (*tw_test_refuses)(void);
#define TW_TEST_REFUSES() (tw_test_refuses && tw_test_refuses())
#else
#define TW_TEST_REFUSES() false
#endif

#endif
