/* version.h: the bytes of a watched file whose rows are in the table.
 *
 *     | header | piece | piece | ... | piece | tail |
 *                                            ^ seam
 *
 * Each piece is whole records, so any of them can be decoded alone. The tail is a last record with no line end. */
#ifndef TW_CONNECT_FILES_VERSION_H
#define TW_CONNECT_FILES_VERSION_H

#include "connect/files/scan.h"
#include "connect/files/spool.h"
#include "connect/files/unwrap.h"
#include "state/layout.h"

typedef struct tw_version {
    tw_piece header;
    tw_buffer pieces; /* In order. */
    tw_seam seam;
    tw_piece tail;
    bool has_tail;     /* An empty file that is one record has an empty tail. */
    uint8_t wrappings; /* Those that were taken off the file, as in tw_unwrapped. */
} tw_version;

static inline tw_version tw_version_make(tw_memory *memory) { return (tw_version){.pieces = tw_buffer_make(memory)}; }
static inline tw_piece *tw_version_pieces(const tw_version *version) { return (tw_piece *)version->pieces.data; }
static inline size_t tw_version_count(const tw_version *version) { return version->pieces.size / sizeof(tw_piece); }
static inline bool tw_version_has_records(const tw_version *version) {
    return version->has_tail || version->pieces.size > 0;
}
static inline uint64_t tw_version_end(const tw_version *version) {
    return version->seam.offset + (version->has_tail ? version->tail.size : 0);
}

/* Whether they have the same bytes, wherever those are. */
static inline bool tw_pieces_are_equal(const tw_piece *a, const tw_piece *b) {
    return a->size == b->size && a->hash == b->hash;
}

/* A piece for `bytes`, with no slot. */
tw_piece tw_piece_of(tw_bytes bytes, uint64_t offset);
/* Its bytes, with the decoder's padding, in the worker's scratch. */
TW_MUST_CHECK tw_status tw_piece_load(const tw_spool *spool, const tw_piece *piece, tw_bytes *bytes, tw_worker *worker);

/* Puts pieces that were added in any order in order. */
void tw_version_sort(tw_version *version);
/* The piece that has the same bytes in the same place, or NULL. */
const tw_piece *tw_version_find(const tw_version *version, const tw_piece *piece);
/* The header, piece or tail that holds a byte, or NULL. */
const tw_piece *tw_version_piece_at(const tw_version *version, uint64_t offset);
/* Moves the pieces, seam and tail of `rest`, which was read on from the version's seam, to the version. */
TW_MUST_CHECK tw_status tw_version_extend(tw_version *version, tw_version *rest, tw_spool *spool);
/* Empties the version, and frees its slots but for those that it shares with `kept`. */
void tw_version_release(tw_version *version, const tw_version *kept, tw_spool *spool);
/* The result lies in the worker's scratch. */
TW_MUST_CHECK tw_status tw_version_load_header(const tw_version *version, const tw_spool *spool,
                                               const tw_decoder *decoder, tw_header *header, tw_worker *worker);

/* Sets `*holds` to whether `file` still has the version's bytes, in all parts that overlap `start` to `end`. */
TW_MUST_CHECK tw_status tw_version_verify(const tw_version *version, const tw_contents *file, uint64_t start,
                                          uint64_t end, bool *holds, tw_worker *worker);
/* The same for all of it, with any wrappings off. `file` is as tw_unwrap_file() takes and leaves it. */
TW_MUST_CHECK tw_status tw_version_verify_all(const tw_version *version, const tw_emitter *emitter, const char *path,
                                              bool may_be_unfinished, tw_unwrapped *file, bool *holds,
                                              tw_worker *worker);
/* Every append adds a piece. This joins the last ones, if they are many and small and the open file still has them. */
TW_MUST_CHECK tw_status tw_version_compact(tw_version *version, const tw_contents *file, tw_spool *spool,
                                           tw_worker *worker);

/* These two are part of the stored format. The pieces' bytes stay with the keeper. */
TW_MUST_CHECK tw_status tw_version_save(const tw_version *version, tw_buffer *out);
/* Into an empty version. */
TW_MUST_CHECK tw_status tw_version_load(tw_version *version, tw_saved *saved);
/* tw_spool_visit() for all of its parts. */
TW_MUST_CHECK tw_status tw_version_visit(tw_version *version, const tw_spool *spool, tw_blob_step *step, tw_error *err);

#endif
