#include "base/slot_file.h"

#include "base/os_file.h"

enum {
    MIN_SLOT_BITS = 6,
    MAX_ALIGNMENT = 256 << 10,
    DISK_BLOCK_BYTES = 4 << 10,
    JOINED_BYTES = 32 << 10,
    /* Writing over pages is faster than freeing them and getting new ones, so this much is kept for the next edit. */
    MAX_IDLE_BYTES = 32 << 20,
    IS_IDLE = 1, /* A bit in a free slot's offset. */
};

void tw_slot_file_init(tw_slot_file *self, tw_memory *memory) {
    *self = (tw_slot_file){.file = -1};
    tw_mutex_init(&self->mutex);
    for (size_t bits = 0; bits < TW_SLOT_SIZES; bits++) {
        self->free_slots[bits] = tw_buffer_make(memory);
    }
}

void tw_slot_file_destroy(tw_slot_file *self) {
    tw_file_close(self->file);
    for (size_t bits = 0; bits < TW_SLOT_SIZES; bits++) {
        tw_buffer_free(&self->free_slots[bits]);
    }
    tw_mutex_destroy(&self->mutex);
}

static uint32_t slot_bits(uint64_t size) {
    return size <= (1 << MIN_SLOT_BITS) ? MIN_SLOT_BITS : (uint32_t)(64 - __builtin_clzll(size - 1));
}

static uint64_t take_slot(tw_slot_file *self, uint32_t bits) {
    uint64_t slot_size = (uint64_t)1 << bits;
    tw_buffer *free_slots = &self->free_slots[bits];
    uint64_t slot = 0;
    if (free_slots->size > 0) {
        free_slots->size -= sizeof slot;
        memcpy(&slot, free_slots->data + free_slots->size, sizeof slot);
        self->idle_bytes -= slot & IS_IDLE ? slot_size : 0;
        return slot & ~(uint64_t)IS_IDLE;
    }
    uint64_t alignment = TW_MIN(slot_size, MAX_ALIGNMENT);
    slot = (self->end + alignment - 1) & ~(alignment - 1);
    self->end = slot + slot_size;
    return slot;
}

/* Slots from `fresh` on were taken together, so what lies between them is nobody's, and neighbours can share a write.
 */
static bool fill_slots(int file, const tw_bytes *strings, uint32_t count, const uint64_t *slots, uint64_t fresh) {
    char joined[JOINED_BYTES];
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && slots[first] >= fresh && slots[end] > slots[first] &&
               slots[end] + strings[end].size - slots[first] <= sizeof joined) {
            end++;
        }
        tw_bytes bytes = strings[first];
        if (end - first > 1) {
            bytes = (tw_bytes){joined, slots[end - 1] + strings[end - 1].size - slots[first]};
            memset(joined, 0, bytes.size);
            for (uint32_t at = first; at < end; at++) {
                memcpy(joined + (slots[at] - slots[first]), strings[at].data, strings[at].size);
            }
        }
        if (!tw_file_write_at(file, slots[first], bytes.data, bytes.size)) {
            return false;
        }
    }
    return true;
}

bool tw_slot_file_write(tw_slot_file *self, const tw_bytes *strings, uint32_t count, uint64_t *slots) {
    tw_mutex_lock(&self->mutex);
    if (self->file < 0) {
        self->file = tw_file_create_private(&self->folder);
    }
    int file = self->file;
    uint64_t fresh = self->end;
    for (uint32_t at = 0; file >= 0 && at < count; at++) {
        slots[at] = take_slot(self, slot_bits(strings[at].size));
    }
    tw_mutex_unlock(&self->mutex);
    /* The slots of a write that fails are never used again. */
    return file >= 0 && fill_slots(file, strings, count, slots, fresh);
}

bool tw_slot_file_read(const tw_slot_file *self, uint64_t place, char *data, size_t size) {
    size_t read_size = 0;
    return tw_file_read_at(self->file, place, data, size, &read_size) && read_size == size;
}

void tw_slot_file_release(tw_slot_file *self, uint64_t slot, size_t size) {
    uint32_t bits = slot_bits(size);
    uint64_t slot_size = (uint64_t)1 << bits;
    tw_mutex_lock(&self->mutex);
    if (slot_size < DISK_BLOCK_BYTES || self->idle_bytes + slot_size <= MAX_IDLE_BYTES) {
        self->idle_bytes += slot_size;
        slot |= IS_IDLE;
    } else {
        tw_file_discard(self->file, slot, slot_size);
    }
    /* With no memory to note it in, the slot is just never used again. */
    (void)!tw_buffer_append(&self->free_slots[bits], &slot, sizeof slot);
    tw_mutex_unlock(&self->mutex);
}
