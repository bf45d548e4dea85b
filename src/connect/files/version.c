#include "connect/files/version.h"

#include <stdlib.h>

#include "base/hash.h"

enum { PIECES_WORTH_JOINING = 16 };

tw_piece tw_piece_of(tw_bytes bytes, uint64_t offset) {
    return (tw_piece){offset, bytes.size, tw_hash_bytes(bytes.data, bytes.size), TW_NO_SLOT};
}

tw_status tw_piece_load(const tw_spool *spool, const tw_piece *piece, tw_bytes *bytes, tw_worker *worker) {
    char *data = tw_arena_alloc(&worker->scratch, piece->size + TW_DECODE_PADDING);
    TW_TRY_ALLOC(data);
    *bytes = (tw_bytes){data, piece->size};
    return tw_spool_read(spool, piece, data, &worker->error);
}

static int compare_offsets(const void *left, const void *right) {
    uint64_t a = ((const tw_piece *)left)->offset;
    uint64_t b = ((const tw_piece *)right)->offset;
    return (a > b) - (a < b);
}

void tw_version_sort(tw_version *version) {
    if (tw_version_count(version) > 1) {
        qsort(version->pieces.data, tw_version_count(version), sizeof(tw_piece), compare_offsets);
    }
}

/* The first piece that ends after `offset`, or the count. */
static size_t index_after(const tw_version *version, uint64_t offset) {
    size_t low = 0;
    for (size_t high = tw_version_count(version); low < high;) {
        size_t middle = low + ((high - low) / 2);
        const tw_piece *piece = &tw_version_pieces(version)[middle];
        if (piece->offset + piece->size > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

const tw_piece *tw_version_find(const tw_version *version, const tw_piece *piece) {
    size_t index = index_after(version, piece->offset);
    const tw_piece *found = index < tw_version_count(version) ? &tw_version_pieces(version)[index] : NULL;
    return found && found->offset == piece->offset && tw_pieces_are_equal(found, piece) ? found : NULL;
}

const tw_piece *tw_version_piece_at(const tw_version *version, uint64_t offset) {
    size_t index = index_after(version, offset);
    const tw_piece *found = index < tw_version_count(version) ? &tw_version_pieces(version)[index] : &version->tail;
    found = offset < version->header.size ? &version->header : found;
    return offset - found->offset < found->size ? found : NULL;
}

tw_status tw_version_extend(tw_version *version, tw_version *rest, tw_spool *spool) {
    TW_TRY(tw_buffer_append(&version->pieces, rest->pieces.data, rest->pieces.size));
    if (version->has_tail) {
        tw_spool_release(spool, &version->tail);
    }
    version->seam = rest->seam;
    version->tail = rest->tail;
    version->has_tail = rest->has_tail;
    tw_buffer_free(&rest->pieces);
    *rest = tw_version_make(version->pieces.memory);
    return TW_OK;
}

void tw_version_release(tw_version *version, const tw_version *kept, tw_spool *spool) {
    tw_spool_release(spool, &version->header);
    for (size_t index = 0; index < tw_version_count(version); index++) {
        const tw_piece *piece = &tw_version_pieces(version)[index];
        const tw_piece *twin = tw_version_find(kept, piece);
        if (!twin || twin->slot != piece->slot) {
            tw_spool_release(spool, piece);
        }
    }
    if (version->has_tail) {
        tw_spool_release(spool, &version->tail);
    }
    tw_buffer_free(&version->pieces);
    *version = tw_version_make(version->pieces.memory);
}

tw_status tw_version_load_header(const tw_version *version, const tw_spool *spool, const tw_decoder *decoder,
                                 tw_header *header, tw_worker *worker) {
    tw_bytes bytes;
    TW_TRY(tw_piece_load(spool, &version->header, &bytes, worker));
    tw_bad_record bad;
    tw_header_result result = tw_decode_header(decoder, bytes, true, &worker->scratch, header, &bad);
    TW_ASSERT(result != TW_HEADER_BAD);
    return result == TW_HEADER_READ ? TW_OK : TW_OUT_OF_MEMORY;
}

/* A file that cannot be read does not hold. Reading it anew is what reports that. */
static bool read_piece(const tw_contents *file, const tw_piece *piece, char *data) {
    size_t size = 0;
    return tw_contents_read(file, piece->offset, data, piece->size, &size) && size == piece->size &&
           tw_hash_bytes(data, size) == piece->hash;
}

static tw_status verify_piece(const tw_contents *file, const tw_piece *piece, bool *holds, tw_worker *worker) {
    TW_TRY(tw_check_cancelled(worker));
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    char *data = tw_arena_alloc(&worker->scratch, piece->size);
    TW_TRY_ALLOC(data);
    *holds = read_piece(file, piece, data);
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

tw_status tw_version_verify(const tw_version *version, const tw_contents *file, uint64_t start, uint64_t end,
                            bool *holds, tw_worker *worker) {
    *holds = true;
    if (start < version->header.size) {
        TW_TRY(verify_piece(file, &version->header, holds, worker));
    }
    const tw_piece *pieces = tw_version_pieces(version);
    for (size_t index = index_after(version, start);
         *holds && index < tw_version_count(version) && pieces[index].offset < end; index++) {
        TW_TRY(verify_piece(file, &pieces[index], holds, worker));
    }
    return *holds && version->has_tail && version->tail.offset < end ? verify_piece(file, &version->tail, holds, worker)
                                                                     : TW_OK;
}

tw_status tw_version_verify_all(const tw_version *version, const tw_emitter *emitter, const char *path,
                                bool may_be_unfinished, tw_unwrapped *file, bool *holds, tw_worker *worker) {
    TW_TRY(version->wrappings ? tw_unwrap_file(emitter, path, may_be_unfinished, file, worker) : TW_OK);
    *holds = false;
    return file->is_bad ? TW_OK : tw_version_verify(version, &file->contents, 0, UINT64_MAX, holds, worker);
}

tw_status tw_version_compact(tw_version *version, const tw_contents *file, tw_spool *spool, tw_worker *worker) {
    tw_piece *pieces = tw_version_pieces(version);
    size_t count = tw_version_count(version);
    size_t first = count;
    while (first > 0 && version->seam.offset - pieces[first - 1].offset <= tw_range_bytes(worker->all)) {
        first--;
    }
    if (count - first < PIECES_WORTH_JOINING) {
        return TW_OK;
    }
    uint64_t start = pieces[first].offset;
    char *data = tw_arena_alloc(&worker->scratch, version->seam.offset - start);
    TW_TRY_ALLOC(data);
    for (size_t index = first; index < count; index++) {
        if (!read_piece(file, &pieces[index], data + (pieces[index].offset - start))) {
            return TW_OK;
        }
    }
    tw_piece joined = tw_piece_of((tw_bytes){data, version->seam.offset - start}, start);
    TW_TRY(pieces[first].slot == TW_NO_SLOT ? TW_OK : tw_spool_write(spool, &joined, data, &worker->error));
    for (size_t index = first; index < count; index++) {
        tw_spool_release(spool, &pieces[index]);
    }
    pieces[first] = joined;
    version->pieces.size = (first + 1) * sizeof joined;
    return TW_OK;
}

typedef struct {
    tw_seam seam;
    tw_piece header, tail;
    uint32_t has_tail, wrappings;
} stored_version;

tw_status tw_version_save(const tw_version *version, tw_buffer *out) {
    stored_version stored = {version->seam, version->header, version->tail, version->has_tail, version->wrappings};
    TW_TRY(tw_buffer_append(out, &stored, sizeof stored));
    return tw_save_bytes(out, (tw_bytes){version->pieces.data, version->pieces.size});
}

tw_status tw_version_load(tw_version *version, tw_saved *saved) {
    const stored_version *stored = tw_saved_take(saved, sizeof *stored);
    *version = (tw_version){stored->header, version->pieces,  stored->seam,
                            stored->tail,   stored->has_tail, (uint8_t)stored->wrappings};
    tw_bytes pieces = tw_saved_bytes(saved);
    return tw_buffer_append(&version->pieces, pieces.data, pieces.size);
}

tw_status tw_version_visit(tw_version *version, const tw_spool *spool, tw_blob_step *step, tw_error *err) {
    TW_TRY(tw_spool_visit(spool, &version->header, step, err));
    for (size_t index = 0; index < tw_version_count(version); index++) {
        TW_TRY(tw_spool_visit(spool, &tw_version_pieces(version)[index], step, err));
    }
    return version->has_tail ? tw_spool_visit(spool, &version->tail, step, err) : TW_OK;
}
