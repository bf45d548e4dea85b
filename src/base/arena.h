/* arena.h: many small allocations that are freed together, or like a stack. Nothing in an arena ever moves. */
#ifndef TW_BASE_ARENA_H
#define TW_BASE_ARENA_H

#include <stdint.h>

#include "base/memory.h"

typedef struct tw_arena_block tw_arena_block;

typedef struct {
    char *next, *end;
    tw_arena_block *block; /* The one in use, which links to the earlier ones. */
    tw_arena_block *spare; /* Blocks given up by a rewind, kept so that steady work allocates nothing. */
    tw_memory *memory;
    size_t held_bytes;
} tw_arena;

typedef struct {
    tw_arena_block *block;
    char *next;
} tw_arena_mark;

static inline tw_arena tw_arena_make(tw_memory *memory) { return (tw_arena){.memory = memory}; }
/* Frees every block. The arena can be used again. */
void tw_arena_free(tw_arena *arena);
/* Forgets every allocation, and keeps at most `keep_bytes` of blocks for the next ones. */
void tw_arena_reset(tw_arena *arena, size_t keep_bytes);

TW_MUST_CHECK void *tw_arena_grow(tw_arena *arena, size_t size);

/* Aligned to 8 bytes. NULL only on failure, even if `size` is 0. */
TW_INLINE TW_MUST_CHECK void *tw_arena_alloc(tw_arena *arena, size_t size) {
    if (TW_TEST_REFUSES()) {
        return NULL;
    }
    size = (size + 7) & ~(size_t)7;
    if (TW_UNLIKELY(size >= (uintptr_t)arena->end - (uintptr_t)arena->next)) {
        return tw_arena_grow(arena, size);
    }
    void *allocated = arena->next;
    arena->next += size;
    return allocated;
}

/* Gives back all but the first `size` bytes of the latest allocation. */
TW_INLINE void tw_arena_shrink(tw_arena *arena, void *latest, size_t size) {
    arena->next = (char *)latest + ((size + 7) & ~(size_t)7);
}

/* `alignment` is a power of two. */
TW_MUST_CHECK void *tw_arena_alloc_aligned(tw_arena *arena, size_t size, size_t alignment);
TW_MUST_CHECK void *tw_arena_zeros(tw_arena *arena, size_t size);
TW_MUST_CHECK void *tw_arena_copy(tw_arena *arena, const void *data, size_t size);
TW_MUST_CHECK char *tw_arena_copy_text(tw_arena *arena, const char *text);

#define TW_ARRAY(arena, type, count) ((type *)tw_arena_alloc(arena, sizeof(type) * (size_t)(count)))
#define TW_ZEROS(arena, type, count) ((type *)tw_arena_zeros(arena, sizeof(type) * (size_t)(count)))
#define TW_COPY(arena, type, data, count) ((type *)tw_arena_copy(arena, data, sizeof(type) * (size_t)(count)))

static inline tw_arena_mark tw_arena_here(const tw_arena *arena) { return (tw_arena_mark){arena->block, arena->next}; }
void tw_arena_rewind_blocks(tw_arena *arena, tw_arena_block *block);

/* Forgets what was allocated since `mark`. */
TW_INLINE void tw_arena_rewind(tw_arena *arena, tw_arena_mark mark) {
    if (TW_UNLIKELY(arena->block != mark.block)) {
        tw_arena_rewind_blocks(arena, mark.block);
    }
    arena->next = mark.next;
}

#endif
