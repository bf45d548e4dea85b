/* revision.h: takes the table from one version of a file to the next, wherever the file is.
 *
 * A source finds out what kind of change it is, and scans what is new into tw_revise_block(). Then it calls
 * tw_emit_revisions() for the rows that scanning did not give, and tw_keep_revision(). A replay skips the scan. */
#ifndef TW_CONNECT_FILES_REVISION_H
#define TW_CONNECT_FILES_REVISION_H

#include "connect/files/source.h"
#include "connect/files/version.h"

/* What it takes to retract a file's rows. */
typedef struct {
    const char *path; /* Borrowed. */
    tw_version version;
    tw_buffer metadata; /* What its rows carry, if that is wanted. */
    tw_line_cursor lines;
    uint64_t omitted_until; /* Records before this were read by an earlier run, and are not in the table. */
} tw_kept_file;

static inline tw_kept_file tw_kept_file_make(const char *path, tw_memory *memory) {
    return (tw_kept_file){.path = path, .version = tw_version_make(memory), .metadata = tw_buffer_make(memory)};
}

static inline void tw_kept_file_free(tw_kept_file *file) {
    tw_buffer_free(&file->version.pieces);
    tw_buffer_free(&file->metadata);
}

/* These numbers are stored. */
typedef enum {
    TW_CHANGE_NONE,
    TW_CHANGE_UNSETTLED, /* A save may be under way. Its timing says when to look again. */
    TW_CHANGE_UNREADABLE,
    TW_CHANGE_NEW, /* It had no records. */
    TW_CHANGE_APPENDED,
    TW_CHANGE_REWRITTEN,
    TW_CHANGE_GONE,
} tw_change_kind;

static inline bool tw_needs_reading(tw_change_kind kind) {
    return kind == TW_CHANGE_NEW || kind == TW_CHANGE_APPENDED || kind == TW_CHANGE_REWRITTEN;
}

/* Borrows all that it points to. */
typedef struct {
    tw_change_kind kind;
    tw_kept_file *file;
    tw_version *read;    /* If it was appended to, only the new part. */
    tw_buffer *metadata; /* Empty unless the file's is wanted, and out of date. */
    bool was_scanned;
    bool is_remote; /* Its path cannot be opened. */
} tw_revision;

/* What the rows carry from now on. */
tw_bytes tw_revised_metadata(const tw_revision *revision);
/* Its part in a scan. */
tw_reading tw_revision_reading(const tw_revision *revision, uint64_t size, void *context);
/* Whether a block at `offset` starts with a last record that has been emitted, and cannot be retracted. */
bool tw_repeats_tail(const tw_file_source *source, const tw_revision *revision, uint64_t offset);
/* Spools a block, and emits its rows unless the file was rewritten. Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_revise_block(tw_file_source *source, const tw_revision *revision, const tw_record_file *file,
                                        const tw_block *block, tw_worker *worker);
TW_MUST_CHECK tw_status tw_emit_revisions(tw_file_source *source, const tw_revision *revisions, size_t count,
                                          tw_worker *lead);
/* Moves what was read to the file. `is_stored` says that an earlier run read it. */
TW_MUST_CHECK tw_status tw_keep_revision(tw_file_source *source, const tw_revision *revision, bool is_stored);

TW_MUST_CHECK tw_status tw_fail_not_append_only(const tw_file_source *source, const tw_kept_file *file,
                                                const char *what_happened, tw_worker *worker);
/* tw_version_visit(), if the source will ever need the version's bytes again. */
TW_MUST_CHECK tw_status tw_visit_needed_pieces(const tw_file_source *source, tw_version *version, tw_blob_step *step,
                                               tw_error *err);

#endif
