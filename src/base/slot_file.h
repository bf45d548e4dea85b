/* slot_file.h: keeps byte strings on disk for the length of a run.
 *
 * It is one private file, made when first needed. They lie in slots whose sizes are powers of two, so any freed slot
 * serves a later one, and the unwritten part of a large slot is a hole that takes no space. All calls are safe in any
 * thread. One that returns false leaves its cause for tw_fail_errno(). */
#ifndef TW_BASE_SLOT_FILE_H
#define TW_BASE_SLOT_FILE_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/os_thread.h"
#include "thalweg/value.h"

enum { TW_SLOT_SIZES = 33 };

typedef struct {
    tw_mutex mutex;
    int file;
    const char *folder; /* Where it is, or was last tried. */
    uint64_t end;
    uint64_t idle_bytes; /* In free slots that still take space. */
    tw_buffer free_slots[TW_SLOT_SIZES];
} tw_slot_file;

void tw_slot_file_init(tw_slot_file *self, tw_memory *memory);
void tw_slot_file_destroy(tw_slot_file *self);

/* Gives each string, of which none is empty, a slot. If it fails, none has one. */
TW_MUST_CHECK bool tw_slot_file_write(tw_slot_file *self, const tw_bytes *strings, uint32_t count, uint64_t *slots);
/* `place` is within a slot. */
TW_MUST_CHECK bool tw_slot_file_read(const tw_slot_file *self, uint64_t place, char *data, size_t size);
/* `size` is that of the string. */
void tw_slot_file_release(tw_slot_file *self, uint64_t slot, size_t size);

#endif
