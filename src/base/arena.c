#include "base/arena.h"

#include <string.h>

/* Each block is about a sixteenth of what the arena holds, which bounds both the number of blocks and the slack. */
enum { MIN_BLOCK_BYTES = 512, MAX_BLOCK_BYTES = 256 << 10 };

struct tw_arena_block {
    tw_arena_block *earlier;
    size_t size; /* With this header. */
};

static void free_spare_block(tw_arena *arena) {
    tw_arena_block *block = arena->spare;
    arena->spare = block->earlier;
    arena->held_bytes -= block->size;
    tw_free(arena->memory, block, block->size);
}

void tw_arena_reset(tw_arena *arena, size_t keep_bytes) {
    tw_arena_rewind(arena, (tw_arena_mark){0});
    while (arena->spare && arena->held_bytes > keep_bytes) {
        free_spare_block(arena);
    }
}

void tw_arena_free(tw_arena *arena) { tw_arena_reset(arena, 0); }

static tw_arena_block *new_block(tw_arena *arena, size_t needed) {
    size_t wanted = TW_MAX(needed, TW_MIN(TW_MAX(4 * needed, arena->held_bytes / 16), MAX_BLOCK_BYTES));
    size_t size = MIN_BLOCK_BYTES;
    while (size < wanted && size < SIZE_MAX / 2) {
        size = size < (2 << 20) ? 2 * size : wanted;
    }
    tw_arena_block *block = tw_alloc(arena->memory, size);
    if (block) {
        block->size = size;
        arena->held_bytes += size;
    }
    return block;
}

void *tw_arena_grow(tw_arena *arena, size_t size) {
    size_t needed = sizeof(tw_arena_block) + size;
    while (arena->spare && arena->spare->size < needed) {
        free_spare_block(arena);
    }
    tw_arena_block *block = arena->spare;
    if (block) {
        arena->spare = block->earlier;
    } else {
        block = new_block(arena, needed);
        if (!block) {
            return NULL;
        }
    }
    block->earlier = arena->block;
    arena->block = block;
    arena->next = (char *)block + needed;
    arena->end = (char *)block + block->size;
    return block + 1;
}

void tw_arena_rewind_blocks(tw_arena *arena, tw_arena_block *block) {
    while (arena->block != block) {
        tw_arena_block *left = arena->block;
        arena->block = left->earlier;
        left->earlier = arena->spare;
        arena->spare = left;
    }
    arena->end = block ? (char *)block + block->size : NULL;
}

void *tw_arena_alloc_aligned(tw_arena *arena, size_t size, size_t alignment) {
    char *start = tw_arena_alloc(arena, size + alignment - 8);
    if (!start) {
        return NULL;
    }
    size_t lead = -(uintptr_t)start & (alignment - 1);
    arena->next -= alignment - 8 - lead;
    return start + lead;
}

void *tw_arena_zeros(tw_arena *arena, size_t size) {
    void *allocated = tw_arena_alloc(arena, size);
    return allocated ? memset(allocated, 0, size) : NULL;
}

void *tw_arena_copy(tw_arena *arena, const void *data, size_t size) {
    void *allocated = tw_arena_alloc(arena, size);
    return allocated && size ? memcpy(allocated, data, size) : allocated;
}

char *tw_arena_copy_text(tw_arena *arena, const char *text) { return tw_arena_copy(arena, text, strlen(text) + 1); }
