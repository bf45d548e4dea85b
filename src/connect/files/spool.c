#include "connect/files/spool.h"

#include "base/os_file.h"

enum {
    MIN_SLOT_BITS = 6,
    MAX_ALIGNMENT = 256 << 10,
    DISK_BLOCK_BYTES = 4 << 10,
    /* Writing over pages is faster than freeing them and getting new ones, so this much is kept for the next edit. */
    MAX_IDLE_BYTES = 32 << 20,
    IS_IDLE = 1, /* A bit in a free slot's offset. */
};

/* A bit in a slot, the rest of which is then a blob's place. */
static const uint64_t IS_KEPT = (uint64_t)1 << 62;

static bool is_kept(const tw_piece *piece) {
    return piece->size > 0 && piece->slot != TW_NO_SLOT && (piece->slot & IS_KEPT);
}

static tw_blob blob_of(const tw_piece *piece) { return (tw_blob){piece->slot & ~IS_KEPT, piece->size, piece->hash}; }

void tw_spool_init(tw_spool *spool, tw_keeper *keeper, tw_memory *memory) {
    *spool = (tw_spool){.keeper = keeper, .file = -1};
    tw_mutex_init(&spool->mutex);
    for (size_t bits = 0; bits < TW_SLOT_SIZES; bits++) {
        spool->free_slots[bits] = tw_buffer_make(memory);
    }
}

void tw_spool_destroy(tw_spool *spool) {
    tw_file_close(spool->file);
    for (size_t bits = 0; bits < TW_SLOT_SIZES; bits++) {
        tw_buffer_free(&spool->free_slots[bits]);
    }
    tw_mutex_destroy(&spool->mutex);
}

static uint32_t slot_bits(uint64_t size) {
    return size <= (1 << MIN_SLOT_BITS) ? MIN_SLOT_BITS : (uint32_t)(64 - __builtin_clzll(size - 1));
}

static uint64_t take_slot(tw_spool *self, uint32_t bits) {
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

static tw_status fail_to_keep(const tw_spool *self, tw_error *err) {
    tw_fail_errno(err, "cannot keep a copy of the input in %s (set TMPDIR to use another folder)", self->folder);
    err->status = TW_IO_FAILED;
    return TW_IO_FAILED;
}

tw_status tw_spool_write(tw_spool *spool, tw_piece *piece, const char *data, tw_error *err) {
    piece->slot = TW_NO_SLOT;
    if (piece->size == 0) {
        return TW_OK;
    }
    if (spool->keeper && spool->keeper->write) {
        tw_blob blob = blob_of(piece);
        TW_TRY(spool->keeper->write(spool->keeper, &blob, data, err));
        piece->slot = blob.place | IS_KEPT;
        return TW_OK;
    }
    tw_mutex_lock(&spool->mutex);
    if (spool->file < 0) {
        spool->file = tw_file_create_private(&spool->folder);
    }
    tw_status status = spool->file < 0 ? fail_to_keep(spool, err) : TW_OK;
    piece->slot = take_slot(spool, slot_bits(piece->size));
    tw_mutex_unlock(&spool->mutex);
    TW_TRY(status);
    return tw_file_write_at(spool->file, piece->slot, data, piece->size) ? TW_OK : fail_to_keep(spool, err);
}

tw_status tw_spool_read(const tw_spool *spool, const tw_piece *piece, char *data, tw_error *err) {
    if (is_kept(piece)) {
        tw_blob blob = blob_of(piece);
        return spool->keeper->read(spool->keeper, &blob, data, err);
    }
    size_t size = 0;
    if (piece->size > 0 &&
        (!tw_file_read_at(spool->file, piece->slot, data, piece->size, &size) || size < piece->size)) {
        return tw_fail_errno(err, "cannot read back the copy of the input in %s", spool->folder);
    }
    return TW_OK;
}

bool tw_spool_read_part(const tw_spool *spool, const tw_piece *piece, uint64_t start, char *data, size_t size) {
    tw_error ignored;
    if (!is_kept(piece)) {
        return tw_spool_read(spool, &(tw_piece){.size = size, .slot = piece->slot + start}, data, &ignored) == TW_OK;
    }
    /* The keeper checks a blob whole. */
    tw_buffer whole = tw_buffer_make(spool->free_slots[0].memory);
    bool is_read =
        tw_buffer_reserve(&whole, piece->size) == TW_OK && tw_spool_read(spool, piece, whole.data, &ignored) == TW_OK;
    if (is_read) {
        memcpy(data, whole.data + start, size);
    }
    tw_buffer_free(&whole);
    return is_read;
}

tw_status tw_spool_visit(const tw_spool *spool, tw_piece *piece, tw_blob_step *step, tw_error *err) {
    if (is_kept(piece)) {
        tw_blob blob = blob_of(piece);
        TW_TRY(step(spool->keeper, &blob, err));
        piece->slot = blob.place | IS_KEPT;
    }
    return TW_OK;
}

void tw_spool_release(tw_spool *spool, const tw_piece *piece) {
    if (piece->size == 0 || piece->slot == TW_NO_SLOT || is_kept(piece)) {
        return;
    }
    uint32_t bits = slot_bits(piece->size);
    uint64_t slot_size = (uint64_t)1 << bits;
    uint64_t slot = piece->slot;
    tw_mutex_lock(&spool->mutex);
    if (slot_size < DISK_BLOCK_BYTES || spool->idle_bytes + slot_size <= MAX_IDLE_BYTES) {
        spool->idle_bytes += slot_size;
        slot |= IS_IDLE;
    } else {
        tw_file_discard(spool->file, slot, slot_size);
    }
    /* With no memory to note it in, the slot is just never used again. */
    (void)!tw_buffer_append(&spool->free_slots[bits], &slot, sizeof slot);
    tw_mutex_unlock(&spool->mutex);
}
