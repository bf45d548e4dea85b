/* emit.h: turns records of a file into rows for the pipeline, with their ids, and reports those that are bad. */
#ifndef TW_CONNECT_FILES_EMIT_H
#define TW_CONNECT_FILES_EMIT_H

#include "base/os_thread.h"
#include "connect/files/contents.h"
#include "format/decoder.h"

typedef struct {
    const tw_format *format;
    tw_decoder *decoder;
    const bool *is_used; /* For each field. */
    const char *origin, *label;
    bool has_metadata, skips_contents; /* As in tw_read_options. */
    bool wants_ids, wants_metadata, wants_positions, keeps_order;
    bool has_path_ids; /* As `has_name_ids` in tw_object_options. */
    tw_receiver out;
    _Atomic uint64_t row_count;
    tw_mutex lines_mutex; /* Guards every file's `lines`. */
} tw_emitter;

/* A place in a file whose line is known. Lines are counted only for messages and positions, each time on from the last
 * place. */
typedef struct {
    uint64_t offset, lines_before;
} tw_line_cursor;

/* The file that records come from. */
typedef struct {
    const char *path;
    tw_contents contents; /* If it has no copy and no wrappings, the file is opened by its path. */
    uint8_t wrappings;    /* As in tw_unwrapped. */
    tw_header header;
    tw_line_cursor *lines; /* All zeros will do, and is needed again once the file is rewritten. */
    tw_bytes metadata;     /* If it is wanted. */
    bool was_reported;     /* These records have been emitted before, so their faults are no news. */
} tw_record_file;

/* From `start` on, a batch's bytes are those of the file from `file_offset` on. */
typedef struct {
    uint64_t start, file_offset;
} tw_span;

/* Whole records, followed by TW_DECODE_PADDING bytes. */
typedef struct {
    tw_bytes bytes;
    const tw_span *spans; /* In order; the first starts at 0. */
    size_t span_count;
} tw_record_batch;

/* A retraction gives the very rows that inserting the same records gave, and reports nothing. */
TW_MUST_CHECK tw_status tw_emit_batch(tw_emitter *emitter, const tw_record_file *file, const tw_record_batch *batch,
                                      bool is_retraction, tw_worker *worker);
/* The same for records that lie together in the file. */
TW_MUST_CHECK tw_status tw_emit_records(tw_emitter *emitter, const tw_record_file *file, tw_bytes records,
                                        uint64_t file_offset, bool is_retraction, tw_worker *worker);
/* For rows that were decoded elsewhere. Their `record_ends` count from `file_offset`, which is a number of rows. */
TW_MUST_CHECK tw_status tw_emit_decoded(tw_emitter *emitter, const tw_record_file *file, tw_decoded *rows,
                                        uint64_t file_offset, bool is_retraction, tw_worker *worker);
/* Decodes records only to see whether any is bad. */
TW_MUST_CHECK tw_status tw_records_are_good(const tw_emitter *emitter, const tw_record_file *file, tw_bytes records,
                                            bool *are_good, tw_worker *worker);

/* `start` is the file's first bytes. Gives TW_OK if the run goes on. */
TW_MUST_CHECK tw_status tw_report_bad_header(tw_emitter *emitter, const tw_record_file *file, tw_bytes start,
                                             const tw_bad_record *bad, tw_worker *worker);
/* The same for a fault that has no line. */
TW_MUST_CHECK tw_status tw_report_bad_file(const tw_emitter *emitter, const tw_record_file *file,
                                           const tw_bad_record *bad, tw_worker *worker);
/* For a failed call of base/os_file.h. Gives TW_OK if the run goes on. */
TW_MUST_CHECK tw_status tw_report_unreadable(const tw_emitter *emitter, const char *path, tw_worker *worker);
/* The line, from 1, that holds a byte. */
uint64_t tw_line_at(tw_emitter *emitter, const tw_record_file *file, uint64_t offset);

#endif
