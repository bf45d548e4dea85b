/* scan.h: reads files in parallel, and hands on blocks of whole records.
 *
 * Each file is cut into ranges that fit the cache, and each range is a task. A range's block runs from where its
 * predecessor's ended to the first boundary at or after its own end. A line feed may lie inside quotes, so a range can
 * only guess its start. It reads and frames by that guess, then waits to be told, and frames again if it was wrong.
 *
 * It is also told a hash of the bytes before its start. If it sees others there, the file is being rewritten and the
 * scan stops, so that no record is ever made of two versions.
 *
 * A Parquet file has no records to find, so its blocks are just its ranges. */
#ifndef TW_CONNECT_FILES_SCAN_H
#define TW_CONNECT_FILES_SCAN_H

#include "base/os_file.h"
#include "connect/files/emit.h"

enum { TW_MAX_RECORD_BYTES = 256 << 20, TW_MAX_WHOLE_FILE_BYTES = 1 << 30 };

/* A boundary that a scan reached, and from which another can go on. */
typedef struct {
    uint64_t offset;
    uint64_t hash_before;
} tw_seam;

/* One file's part in a scan. The caller zeroes it and sets the first group. */
typedef struct {
    tw_record_file file;   /* The scan fills in the header, and opens the file unless there is a copy. */
    uint64_t planned_size; /* Only spreads the work: the file is read up to the size that it has when opened. */
    tw_seam seam;          /* Where to start, with all zeros for the beginning. Afterwards, where whole records end. */
    uint64_t header_size, header_hash; /* As the earlier scan found them, if this one goes on from a seam. */
    void *context;

    tw_stamp stamp;     /* When it was opened. Absent if it could not be. */
    bool was_disturbed; /* It vanished, shrank or was rewritten, so the blocks are only a beginning. */
    bool is_unfinished; /* It cannot be read until its end has been written, so it gave no blocks. */
    tw_arena arena;     /* Lasts until its last block has been handed on. */

    /* The rest is the scan's own. */
    uint64_t start, size; /* Both with its wrappings off. */
    size_t first_task, range_count, ended_count;
    size_t turn; /* 0 until the file is open; then one more than the ranges that are framed. */
    bool is_finished;
} tw_reading;

typedef enum {
    TW_BLOCK_HEADER,
    TW_BLOCK_RECORDS,
    TW_BLOCK_TAIL, /* A last record with no line end, or a file that is one record. */
} tw_block_kind;

typedef struct {
    tw_block_kind kind;
    uint64_t offset;
    tw_bytes bytes; /* Followed by TW_DECODE_PADDING more. */
} tw_block;

typedef struct {
    tw_emitter *emitter;
    bool may_be_unfinished; /* A header that is cut short is then no fault: the file gives no blocks yet. */
    /* Comes before a file's blocks, once its stamp is known, if the emitter wants metadata. It sets the file's.
     * A copy comes with its own. */
    tw_status (*describe)(void *context, tw_reading *reading);
    /* Gets a file's header before its other blocks, and those in any order, from several workers at once. */
    tw_status (*on_block)(void *context, tw_reading *reading, const tw_block *block, tw_worker *worker);
    void *context;
} tw_scan_job;

/* Reports files that cannot be read, and bad headers. Holds at most one descriptor per worker. */
TW_MUST_CHECK tw_status tw_scan(const tw_scan_job *job, tw_reading *readings, size_t count, tw_worker *lead);

/* The size of a range, and so of most blocks. */
size_t tw_range_bytes(const tw_workers *workers);
/* What decoding `size` bytes of `file_count` files costs, in the rows that tw_run_tasks() takes. */
static inline uint64_t tw_scan_cost(uint64_t size, uint64_t file_count) { return (size / 32) + (file_count * 256); }
/* The same for work that emits rows, which is not shared if their order matters. */
static inline uint64_t tw_emitting_cost(const tw_emitter *emitter, uint64_t size, uint64_t file_count) {
    return emitter->keeps_order ? 0 : tw_scan_cost(size, file_count);
}

#endif
