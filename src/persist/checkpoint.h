/* checkpoint.h: all state as it was between two commits. Checkpoint n comes just before the journal's segment n.
 *
 *     summary: the program, the time, the sources' positions, small state      then each table's partitions, in any
 * order
 *
 * A thread of its own copies the partitions, while commits go on. One that a commit needs first, that commit copies. */
#ifndef TW_PERSIST_CHECKPOINT_H
#define TW_PERSIST_CHECKPOINT_H

#include "persist/records.h"
#include "state/key_table.h"

typedef struct {
    uint64_t identity; /* A partition is stored under this plus its rank. */
    tw_key_table *table;
    const void *owner;
} tw_named_table;

typedef struct {
    tw_copier copier;
    tw_stored_file file;
    const tw_named_table *tables;
    size_t table_count;
    bool drops_history;
    tw_buffer dead_blobs; /* The numbers of the data files to remove afterwards. */
    void (*on_failure)(void *context, const tw_error *error);
    void *context;

    /* A partition's copy can take megabytes, and fresh memory costs more to touch than to fill. */
    struct tw_spare_record {
        atomic_bool is_lent;
        tw_buffer bytes;
    } spares[2];

    tw_thread thread;
    bool is_running;
    atomic_bool is_done, is_abandoned;
    tw_error failure; /* Written by whoever abandons it. */
} tw_checkpoint;

/* The caller has set the fields up to `context`, but for the first two. `summary` is a record that was begun. */
TW_MUST_CHECK tw_status tw_checkpoint_create(tw_checkpoint *self, tw_folder *folder, uint64_t number,
                                             tw_buffer *summary, tw_error *err);
/* Starts to copy the tables, and to complete the file. */
void tw_checkpoint_start(tw_checkpoint *self);
/* Copies partitions in the calling thread too, until none is left. */
void tw_checkpoint_help(tw_checkpoint *self);
/* Waits for it, if one is running. */
TW_MUST_CHECK tw_status tw_checkpoint_wait(tw_checkpoint *self, tw_error *err);
/* Also takes one that is all zeros. */
void tw_checkpoint_abandon(tw_checkpoint *self);

/* Gives the payload of its summary. */
TW_MUST_CHECK tw_status tw_checkpoint_read_summary(const tw_stored_file *file, tw_buffer *out, tw_error *err);

typedef tw_status tw_partition_visitor(void *context, uint64_t identity, tw_saved entries, tw_worker *worker);

/* Unless `is_shared`, the lead visits all of them. */
TW_MUST_CHECK tw_status tw_checkpoint_each_partition(const tw_stored_file *file, tw_partition_visitor *visit,
                                                     void *context, bool is_shared, tw_worker *lead);

#endif
