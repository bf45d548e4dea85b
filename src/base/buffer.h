/* buffer.h: bytes in one piece that grows, and may move when it does. */
#ifndef TW_BASE_BUFFER_H
#define TW_BASE_BUFFER_H

#include <string.h>

#include "base/memory.h"

typedef struct {
    char *data;
    size_t size, capacity;
    tw_memory *memory;
} tw_buffer;

static inline tw_buffer tw_buffer_make(tw_memory *memory) { return (tw_buffer){.memory = memory}; }
/* The buffer can be used again. */
void tw_buffer_free(tw_buffer *buffer);

TW_MUST_CHECK tw_status tw_buffer_grow(tw_buffer *buffer, size_t extra_bytes);

/* Makes room for `extra_bytes` after `size`. On success `data` is not NULL. */
TW_INLINE TW_MUST_CHECK tw_status tw_buffer_reserve(tw_buffer *buffer, size_t extra_bytes) {
    if (TW_TEST_REFUSES()) {
        return TW_OUT_OF_MEMORY;
    }
    return TW_LIKELY(extra_bytes < buffer->capacity - buffer->size) ? TW_OK : tw_buffer_grow(buffer, extra_bytes);
}

TW_INLINE TW_MUST_CHECK tw_status tw_buffer_append(tw_buffer *buffer, const void *data, size_t size) {
    TW_TRY(tw_buffer_reserve(buffer, size));
    if (size) {
        memcpy(buffer->data + buffer->size, data, size);
    }
    buffer->size += size;
    return TW_OK;
}

/* Appends text, and a terminator that `size` does not count. */
TW_PRINTF(2) TW_MUST_CHECK tw_status tw_buffer_print(tw_buffer *buffer, const char *format, ...);

#endif
