#include "connect/files/spool.h"

/* A bit in a slot, the rest of which is then a blob's place. */
static const uint64_t IS_KEPT = (uint64_t)1 << 62;

static bool is_kept(const tw_piece *piece) {
    return piece->size > 0 && piece->slot != TW_NO_SLOT && (piece->slot & IS_KEPT);
}

static tw_blob blob_of(const tw_piece *piece) { return (tw_blob){piece->slot & ~IS_KEPT, piece->size, piece->hash}; }

void tw_spool_init(tw_spool *spool, tw_keeper *keeper, tw_memory *memory) {
    spool->keeper = keeper;
    tw_slot_file_init(&spool->own, memory);
}

void tw_spool_destroy(tw_spool *spool) { tw_slot_file_destroy(&spool->own); }

static tw_status fail_to_keep(const tw_spool *self, tw_error *err) {
    tw_fail_errno(err, "cannot keep a copy of the input in %s (set TMPDIR to use another folder)", self->own.folder);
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
    uint64_t slot = 0;
    TW_TRY(tw_slot_file_write(&spool->own, &(tw_bytes){data, piece->size}, 1, &slot) ? TW_OK
                                                                                     : fail_to_keep(spool, err));
    piece->slot = slot;
    return TW_OK;
}

tw_status tw_spool_read(const tw_spool *spool, const tw_piece *piece, char *data, tw_error *err) {
    if (is_kept(piece)) {
        tw_blob blob = blob_of(piece);
        return spool->keeper->read(spool->keeper, &blob, data, err);
    }
    if (piece->size > 0 && !tw_slot_file_read(&spool->own, piece->slot, data, piece->size)) {
        return tw_fail_errno(err, "cannot read back the copy of the input in %s", spool->own.folder);
    }
    return TW_OK;
}

bool tw_spool_read_part(const tw_spool *spool, const tw_piece *piece, uint64_t start, char *data, size_t size) {
    tw_error ignored;
    if (!is_kept(piece)) {
        return tw_spool_read(spool, &(tw_piece){.size = size, .slot = piece->slot + start}, data, &ignored) == TW_OK;
    }
    /* The keeper checks a blob whole. */
    tw_buffer whole = tw_buffer_make(spool->own.free_slots[0].memory);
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
    if (piece->size > 0 && piece->slot != TW_NO_SLOT && !is_kept(piece)) {
        tw_slot_file_release(&spool->own, piece->slot, piece->size);
    }
}
