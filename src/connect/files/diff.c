#include "connect/files/diff.h"

#include "connect/files/tally.h"

/* Sizes are in ranges, so that tests with tiny ones fill them too. */
enum { MAX_TALLY_RANGES = 128, BATCHES_AT_ONCE = 32, COMPARED_AT_ONCE_BYTES = 256 };
enum { OLD, NEW };

typedef struct {
    const tw_piece *next_piece, *end_piece;
    tw_buffer piece;
    tw_bytes ahead;  /* What is left of `piece`. Starts at a boundary. */
    uint64_t offset; /* Of that, in the file. */
} cursor;

/* Records that differ, gathered to be decoded together. */
typedef struct {
    tw_buffer bytes, spans;
    bool is_retraction;
} batch;

typedef struct {
    tw_emitter *emitter;
    const tw_decoder *decoder;
    const tw_spool *spool;
    const tw_record_file *file;
    tw_worker *lead;
    cursor cursors[2];
    int side; /* To take the next record from, if places do not matter. */
    tw_tally tally;
    batch batches[BATCHES_AT_ONCE];
    size_t batch_count;
    batch *open_batches[2];
} difference;

/* Emitting */

static tw_status emit_batch(void *context, size_t index, tw_worker *worker) {
    difference *self = context;
    const batch *gathered = &self->batches[index];
    tw_record_batch records = {{gathered->bytes.data, gathered->bytes.size},
                               (const tw_span *)gathered->spans.data,
                               gathered->spans.size / sizeof(tw_span)};
    return tw_emit_batch(self->emitter, self->file, &records, gathered->is_retraction, worker);
}

static tw_status emit_batches(difference *self) {
    uint64_t size = 0;
    for (size_t index = 0; index < self->batch_count; index++) {
        size += self->batches[index].bytes.size;
    }
    TW_TRY(tw_run_tasks(self->lead, self->batch_count, tw_emitting_cost(self->emitter, size, 0), emit_batch, self));
    self->batch_count = 0;
    self->open_batches[OLD] = self->open_batches[NEW] = NULL;
    return TW_OK;
}

static tw_status gather(difference *self, int side, tw_bytes records, uint64_t file_offset) {
    batch *open = self->open_batches[side];
    if (!open || open->bytes.size + records.size > tw_range_bytes(self->lead->all)) {
        TW_TRY(self->batch_count == BATCHES_AT_ONCE ? emit_batches(self) : TW_OK);
        open = self->open_batches[side] = &self->batches[self->batch_count++];
        open->bytes.size = open->spans.size = 0;
        open->is_retraction = side == OLD;
    }
    const tw_span *last = open->spans.size ? (tw_span *)(open->spans.data + open->spans.size) - 1 : NULL;
    if (!last || last->file_offset + (open->bytes.size - last->start) != file_offset) {
        TW_TRY(tw_buffer_append(&open->spans, &(tw_span){open->bytes.size, file_offset}, sizeof(tw_span)));
    }
    TW_TRY(tw_buffer_reserve(&open->bytes, records.size + TW_DECODE_PADDING));
    return tw_buffer_append(&open->bytes, records.data, records.size);
}

static tw_status gather_tally(difference *self) {
    for (const tw_tallied *entry = self->tally.first; entry; entry = entry->next) {
        int side = entry->count < 0 ? OLD : NEW;
        for (int64_t copies = side == OLD ? -entry->count : entry->count; copies > 0; copies--) {
            TW_TRY(gather(self, side, (tw_bytes){entry->data, entry->size}, entry->file_offset));
        }
    }
    tw_tally_free(&self->tally);
    return TW_OK;
}

/* Cursors */

static void advance(cursor *self, size_t size) {
    self->ahead = (tw_bytes){self->ahead.data + size, self->ahead.size - size};
    self->offset += size;
}

static bool needs_piece(const cursor *self) { return self->ahead.size == 0 && self->next_piece != self->end_piece; }

static tw_status load_piece(difference *self, cursor *side) {
    TW_TRY(tw_check_cancelled(self->lead));
    const tw_piece *piece = side->next_piece++;
    TW_TRY(tw_buffer_reserve(&side->piece, piece->size + TW_DECODE_PADDING));
    side->ahead = (tw_bytes){side->piece.data, piece->size};
    side->offset = piece->offset;
    return tw_spool_read(self->spool, piece, side->piece.data, &self->lead->error);
}

/* Afterwards a cursor has nothing ahead only at its end. */
static tw_status refill(difference *self) {
    cursor *old = &self->cursors[OLD];
    cursor *new = &self->cursors[NEW];
    while (needs_piece(old) && needs_piece(new) && old->next_piece->offset == new->next_piece->offset &&
           tw_pieces_are_equal(old->next_piece, new->next_piece)) {
        old->next_piece++;
        new->next_piece++;
    }
    TW_TRY(needs_piece(old) ? load_piece(self, old) : TW_OK);
    return needs_piece(new) ? load_piece(self, new) : TW_OK;
}

/* Comparing */

static size_t count_equal_bytes(const char *left, const char *right, size_t size) {
    size_t at = 0;
    while (at + COMPARED_AT_ONCE_BYTES <= size && memcmp(left + at, right + at, COMPARED_AT_ONCE_BYTES) == 0) {
        at += COMPARED_AT_ONCE_BYTES;
    }
    for (; at < size; at += sizeof(uint64_t)) {
        uint64_t differing_bits = tw_load_word(left + at) ^ tw_load_word(right + at);
        if (differing_bits) {
            return TW_MIN(size, at + ((size_t)__builtin_ctzll(differing_bits) / 8));
        }
    }
    return size;
}

/* From a boundary on, equal bytes have equal boundaries. Returns whether a cursor is now at the end of its piece. */
static bool skip_equal_records(difference *self) {
    cursor *old = &self->cursors[OLD];
    cursor *new = &self->cursors[NEW];
    size_t shared = TW_MIN(old->ahead.size, new->ahead.size);
    size_t size = count_equal_bytes(old->ahead.data, new->ahead.data, shared);
    size = size == shared ? size : tw_last_boundary(self->decoder, (tw_bytes){old->ahead.data, size});
    advance(old, size);
    advance(new, size);
    return size == shared;
}

static tw_status take_records(difference *self, int side, size_t size) {
    cursor *from = &self->cursors[side];
    TW_TRY(gather(self, side, (tw_bytes){from->ahead.data, size}, from->offset));
    advance(from, size);
    return TW_OK;
}

static tw_status take_record(difference *self, int side) {
    cursor *from = &self->cursors[side];
    size_t size = tw_next_boundary(self->decoder, from->ahead, 1);
    TW_ASSERT(size != TW_NO_BOUNDARY);
    if (self->emitter->wants_ids) {
        return take_records(self, side, size);
    }
    bool cancels = false;
    TW_TRY(
        tw_tally_add(&self->tally, (tw_bytes){from->ahead.data, size}, from->offset, side == OLD ? -1 : 1, &cancels));
    advance(from, size);
    /* A record that the other cursor has passed shows that this one is behind. Catching up brings them level again. */
    self->side = cancels ? side : !side;
    bool is_full = self->tally.arena.held_bytes > MAX_TALLY_RANGES * tw_range_bytes(self->lead->all);
    return is_full ? gather_tally(self) : TW_OK;
}

static tw_status step(difference *self) {
    const cursor *old = &self->cursors[OLD];
    const cursor *new = &self->cursors[NEW];
    if (old->ahead.size == 0 || new->ahead.size == 0) {
        int side = old->ahead.size ? OLD : NEW;
        bool may_cancel = side == OLD ? self->tally.above_zero : self->tally.below_zero;
        return may_cancel ? take_record(self, side) : take_records(self, side, self->cursors[side].ahead.size);
    }
    if (self->emitter->wants_ids && old->offset != new->offset) {
        return take_record(self, old->offset < new->offset ? OLD : NEW);
    }
    return skip_equal_records(self) ? TW_OK : take_record(self, self->side);
}

static tw_status compare(difference *self) {
    TW_TRY(refill(self));
    while (self->cursors[OLD].ahead.size || self->cursors[NEW].ahead.size) {
        TW_TRY(step(self));
        TW_TRY(refill(self));
    }
    TW_TRY(gather_tally(self));
    return emit_batches(self);
}

static cursor start_of(const tw_version *version, tw_memory *memory) {
    const tw_piece *pieces = tw_version_pieces(version);
    return (cursor){pieces, pieces ? pieces + tw_version_count(version) : NULL, tw_buffer_make(memory), {"", 0}, 0};
}

tw_status tw_emit_difference(tw_emitter *emitter, const tw_spool *spool, const tw_record_file *file,
                             const tw_version *before, const tw_version *after, tw_worker *lead) {
    tw_memory *memory = lead->scratch.memory;
    difference self = {.emitter = emitter,
                       .decoder = tw_decoder_after(emitter->decoder, &file->header),
                       .spool = spool,
                       .file = file,
                       .lead = lead,
                       .cursors = {start_of(before, memory), start_of(after, memory)},
                       .tally = tw_tally_make(memory)};
    for (size_t index = 0; index < BATCHES_AT_ONCE; index++) {
        self.batches[index].bytes = self.batches[index].spans = tw_buffer_make(memory);
    }
    tw_status status = compare(&self);
    for (size_t index = 0; index < BATCHES_AT_ONCE; index++) {
        tw_buffer_free(&self.batches[index].bytes);
        tw_buffer_free(&self.batches[index].spans);
    }
    tw_buffer_free(&self.cursors[OLD].piece);
    tw_buffer_free(&self.cursors[NEW].piece);
    tw_tally_free(&self.tally);
    return status;
}
