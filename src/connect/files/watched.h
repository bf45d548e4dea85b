/* watched.h: the state of a source that follows files, for the files that share the work.
 *
 *     watched_source.c   takes the watcher's events, and offers the files that are due
 *     examine.c          tells how a file has changed
 *     update.c           reads that change, and has revision.c emit and keep it
 *     audit.c            checks in the background what examine.c took on trust
 *     stored.c           saves versions and changes for the next run */
#ifndef TW_CONNECT_FILES_WATCHED_H
#define TW_CONNECT_FILES_WATCHED_H

#include "connect/files/revision.h"
#include "connect/files/watcher.h"

typedef struct tw_watched_file {
    tw_path_node *node; /* Held. */
    tw_link member, queued, audited;
    tw_timing timing;
    tw_kept_file kept;
    tw_stamp read_stamp; /* When its version was read. */
    tw_stamp seen_stamp; /* The latest. */
    /* Until it has been audited after this time, an edit might not change its stamp. 0 if any would. */
    uint64_t racy_until_ms;
    uint64_t verified_ms; /* When all of its version was last seen on disk. */
    uint64_t audit_offset;
    bool needs_another_audit;
    tw_lookup_entry by_path;
    bool was_read_racily; /* An edit just after its version was read might have left its stamp as it was. */
} tw_watched_file;

static inline bool tw_is_lost(const tw_watched_file *file) { return !file->node->parent; }

typedef struct {
    tw_file_source base;
    tw_watcher watcher;
    tw_spool spool;
    tw_link files;
    tw_link waiting, due; /* Files that have had events. */
    tw_link audits;
    tw_link lost;      /* Files that an earlier run read, and that are not there now. */
    tw_lookup by_path; /* Until the first poll, if an earlier run read any. */
    bool was_polled;
    uint64_t poll_at_ms, audit_at_ms;
    uint64_t noted_ms; /* Someone waits for the events up to then, unless it is 0. */
    bool may_retract;  /* If the files that are due are read. */
} tw_watched_source;

typedef struct {
    tw_change_kind kind;
    tw_stamp stamp;
    bool needs_audit; /* Only the end of its version was verified. */
} tw_verdict;

typedef struct {
    tw_watched_file *file;
    tw_verdict verdict;
    tw_timing timing_before;
    tw_reading *reading; /* NULL in a replay. */
    tw_version read;     /* If it was appended to, only the new part. */
    tw_buffer metadata;  /* Empty unless the file's is wanted, and out of date. */
    bool is_racy;
} tw_file_change;

/* Changes only `file`, so several files can be examined at once. */
TW_MUST_CHECK tw_status tw_examine(tw_watched_source *source, tw_watched_file *file, uint64_t now_ms,
                                   tw_verdict *verdict, tw_worker *worker);

/* Brings the table up to date with `files`, which are in no queue. It may queue them again, or forget them. */
TW_MUST_CHECK tw_status tw_update_files(tw_watched_source *source, tw_watched_file *const *files, size_t count,
                                        tw_worker *lead);

/* Emits changes that were stored, if the emitter has a receiver, and keeps them. */
TW_MUST_CHECK tw_status tw_repeat_changes(tw_watched_source *source, tw_file_change *changes, size_t count,
                                          tw_worker *lead);
TW_MUST_CHECK tw_status tw_keep_change(tw_watched_source *source, tw_file_change *at);
void tw_free_changes(tw_file_change *changes, size_t count);
TW_MUST_CHECK tw_status tw_note_changes(const tw_file_change *changes, size_t count, tw_buffer *note);

/* Gives a node a file, which waits to be read. */
TW_MUST_CHECK tw_status tw_watched_add(tw_watched_source *source, tw_path_node *node);
void tw_watched_note(tw_watched_source *source, tw_watched_file *file, tw_file_event event);
/* Frees a file that is gone, and whose version is empty. */
void tw_watched_forget(tw_watched_source *source, tw_watched_file *file);

/* Has all of a file's version compared with the disk, soon and slowly. A difference is the event TW_FILE_SPOILED. */
void tw_audit_request(tw_watched_source *source, tw_watched_file *file);
/* May be TW_NEVER. */
uint64_t tw_audit_at_ms(const tw_watched_source *source);
TW_MUST_CHECK tw_status tw_audit_some(tw_watched_source *source);

#endif
