/* journal.h: what each commit was given, from which it can be made again.
 *
 *     segment: catalog with the size of the segment before, then commits, and now and then a note of what the sinks
 * have published commit:  head, then parts
 *
 * Each run and each checkpoint begins a segment. Commits gather in memory, and are written and synced together. */
#ifndef TW_PERSIST_JOURNAL_H
#define TW_PERSIST_JOURNAL_H

#include "persist/blobs.h"
#include "persist/records.h"

typedef struct {
    uint64_t time, uptime_ms;
    uint32_t may_retract;
    uint32_t is_flush; /* It is for the rows that were held back until their sources ended. */
} tw_commit_head;

/* These numbers are stored. A part's subject is a source, unless it says otherwise. */
typedef enum {
    TW_PART_POSITION = 1, /* All that the source saves. Its rows are in other parts. */
    TW_PART_NOTE,         /* From which the source makes its unit again. */
    TW_PART_ENDED,
    TW_PART_CLOCK, /* Of an operator: its `quiet_until_ms`. */
    /* The bulky ones: */
    TW_PART_ROWS,
    TW_PART_RESULTS, /* Of a call site. */
    TW_PART_BLOB,    /* Points to more of them. */
} tw_part_kind;

typedef struct {
    tw_part_kind kind;
    uint64_t subject;
    tw_saved bytes;
} tw_part;

typedef struct {
    tw_blobs *blobs;
    tw_stored_file segment;
    tw_buffer pending; /* Sealed records. */
    tw_mutex mutex;    /* Guards these two, the parts of the commit at hand. */
    tw_buffer parts, bulk;
    uint64_t written_bytes;
} tw_journal;

/* With no `blobs`, it only gathers bulky parts, for another journal. */
void tw_journal_init(tw_journal *journal, tw_blobs *blobs, tw_memory *memory);
/* Also takes one that is all zeros. */
void tw_journal_free(tw_journal *journal);

/* Nothing may be pending. `catalog` is a record that was begun. `found_size` is that of the last segment of earlier
 * runs. */
TW_MUST_CHECK tw_status tw_journal_begin_segment(tw_journal *journal, uint64_t number, uint64_t found_size,
                                                 tw_buffer *catalog, tw_error *err);
/* Both are safe in several workers at once. The second is for the bulky parts. */
TW_MUST_CHECK tw_status tw_journal_add(tw_journal *journal, tw_part_kind kind, uint64_t subject, tw_bytes bytes);
TW_MUST_CHECK tw_status tw_journal_add_chunk(tw_journal *journal, tw_part_kind kind, uint64_t subject,
                                             const tw_chunk *chunk, tw_error *err);
/* Adds the `bulk` that another has gathered. */
TW_MUST_CHECK tw_status tw_journal_add_bulk(tw_journal *journal, tw_bytes bulk, tw_error *err);
TW_MUST_CHECK tw_status tw_journal_end_commit(tw_journal *journal, const tw_commit_head *head);
/* Makes the commits that have ended last. */
TW_MUST_CHECK tw_status tw_journal_sync(tw_journal *journal, tw_error *err);

/* Visits the records of the segments from `first` to `last`. `sound` is for the last, as in tw_each_record(). */
TW_MUST_CHECK tw_status tw_journal_read(tw_folder *folder, uint64_t first, uint64_t last, tw_record_visitor *visit,
                                        void *context, tw_sound_part *sound, tw_error *err);

typedef tw_status tw_part_visitor(void *context, const tw_part *part);

/* Visits a commit's parts, which follow its head. With `blobs`, that includes those in them. */
TW_MUST_CHECK tw_status tw_each_part(tw_saved parts, tw_blobs *blobs, tw_part_visitor *visit, void *context,
                                     tw_error *err);

#endif
