/* spool.h: keeps the bytes that were read from watched files, so that their rows can be retracted once they are gone.
 * With persistence, the keeper has them. All calls are safe in any thread. */
#ifndef TW_CONNECT_FILES_SPOOL_H
#define TW_CONNECT_FILES_SPOOL_H

#include "base/slot_file.h"
#include "connect/keeper.h"

#define TW_NO_SLOT UINT64_MAX

/* Some bytes of a watched file. */
typedef struct {
    uint64_t offset, size, hash;
    uint64_t slot; /* Where the spool has them, or TW_NO_SLOT. */
} tw_piece;

typedef struct tw_spool {
    tw_keeper *keeper; /* May be NULL. */
    tw_slot_file own;
} tw_spool;

void tw_spool_init(tw_spool *spool, tw_keeper *keeper, tw_memory *memory);
void tw_spool_destroy(tw_spool *spool);

/* Gives the piece a slot, and copies its `size` bytes there. */
TW_MUST_CHECK tw_status tw_spool_write(tw_spool *spool, tw_piece *piece, const char *data, tw_error *err);
TW_MUST_CHECK tw_status tw_spool_read(const tw_spool *spool, const tw_piece *piece, char *data, tw_error *err);
/* Reads `size` bytes from `start` on within the piece. */
TW_MUST_CHECK bool tw_spool_read_part(const tw_spool *spool, const tw_piece *piece, uint64_t start, char *data,
                                      size_t size);
/* Calls one of the keeper's steps, if it has the piece. */
TW_MUST_CHECK tw_status tw_spool_visit(const tw_spool *spool, tw_piece *piece, tw_blob_step *step, tw_error *err);
/* The piece may have no slot. */
void tw_spool_release(tw_spool *spool, const tw_piece *piece);

#endif
