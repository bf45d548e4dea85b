#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"

/* The sanitizer sees overruns and leaks only in what comes from malloc. */
#ifdef TW_ADDRESS_SANITIZER
#define MALLOC_BELOW_BYTES SIZE_MAX
bool (*tw_test_refuses)(void);
#else
#define MALLOC_BELOW_BYTES ((size_t)1 << TW_MIN_BLOCK_BITS)
#endif

struct tw_memory {
    _Atomic size_t used_bytes, limit_bytes;
    atomic_bool has_refused;
    tw_pages pages;
};

tw_memory *tw_memory_create(void) {
    tw_memory *memory = calloc(1, sizeof *memory);
    if (memory) {
        tw_pages_init(&memory->pages);
    }
    return memory;
}

void tw_memory_destroy(tw_memory *memory) {
    TW_ASSERT(tw_memory_used_bytes(memory) == 0);
    tw_pages_destroy(&memory->pages);
    free(memory);
}

size_t tw_memory_used_bytes(const tw_memory *memory) {
    return atomic_load_explicit(&memory->used_bytes, memory_order_relaxed);
}

void tw_memory_set_limit(tw_memory *memory, size_t limit_bytes) { memory->limit_bytes = limit_bytes; }

size_t tw_memory_limit(const tw_memory *memory) {
    return atomic_load_explicit(&memory->limit_bytes, memory_order_relaxed);
}

bool tw_memory_is_tight(const tw_memory *memory) {
    size_t limit = tw_memory_limit(memory);
    return limit && tw_memory_used_bytes(memory) >= limit - (limit / 5);
}

bool tw_memory_take_refusal(tw_memory *memory) { return atomic_exchange(&memory->has_refused, false); }

void tw_memory_trim(tw_memory *memory) { tw_pages_trim(&memory->pages); }

static uint32_t order_of(size_t size) { return (uint32_t)(64 - __builtin_clzll(size - 1) - TW_MIN_BLOCK_BITS); }

static size_t granted_bytes(size_t size) {
    if (size < MALLOC_BELOW_BYTES) {
        return size;
    }
    if (size <= TW_HUGE_PAGE_BYTES) {
        return (size_t)1 << (TW_MIN_BLOCK_BITS + order_of(size));
    }
    return (size + TW_HUGE_PAGE_BYTES - 1) & ~(size_t)(TW_HUGE_PAGE_BYTES - 1);
}

/* Counts the bytes before they are taken, so that threads cannot pass the limit together. */
static bool claim(tw_memory *memory, size_t size) {
    size_t limit = tw_memory_limit(memory);
    size_t used = size + atomic_fetch_add_explicit(&memory->used_bytes, size, memory_order_relaxed);
    if (TW_UNLIKELY(limit && used > limit)) {
        memory->has_refused = true;
        return false;
    }
    return true;
}

tw_status tw_memory_account_for(tw_memory *memory, size_t *counted_bytes, size_t size) {
    atomic_fetch_sub_explicit(&memory->used_bytes, *counted_bytes, memory_order_relaxed);
    *counted_bytes = size;
    return size == 0 || claim(memory, size) ? TW_OK : TW_OUT_OF_MEMORY;
}

static void *take(tw_memory *memory, size_t size) {
    void *block = NULL;
    if (size < MALLOC_BELOW_BYTES) {
        block = malloc(TW_MAX(size, 1));
    } else if (size <= TW_HUGE_PAGE_BYTES) {
        block = tw_pages_take(&memory->pages, order_of(size));
    } else {
        block = tw_os_map(granted_bytes(size));
        if (block) {
            tw_os_prefer_huge_pages(block, granted_bytes(size));
        }
    }
    return block;
}

void *tw_alloc(tw_memory *memory, size_t size) {
    if (size >= SIZE_MAX / 2) {
        return NULL;
    }
    void *block = claim(memory, granted_bytes(size)) ? take(memory, size) : NULL;
    if (!block) {
        atomic_fetch_sub_explicit(&memory->used_bytes, granted_bytes(size), memory_order_relaxed);
    }
    return block;
}

void *tw_alloc_zeros(tw_memory *memory, size_t size) {
    void *block = tw_alloc(memory, size);
    return block ? memset(block, 0, size) : NULL;
}

void tw_free(tw_memory *memory, void *block, size_t size) {
    if (!block) {
        return;
    }
    atomic_fetch_sub_explicit(&memory->used_bytes, granted_bytes(size), memory_order_relaxed);
    if (size < MALLOC_BELOW_BYTES) {
        free(block);
    } else if (size <= TW_HUGE_PAGE_BYTES) {
        tw_pages_give(&memory->pages, block, order_of(size));
    } else {
        tw_os_unmap(block, granted_bytes(size));
    }
}
