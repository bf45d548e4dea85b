/* persistor.h: a run's persistence, for the scheduler and for the files that share the work.
 *
 *     persisted_plan.c   decides what is persisted, and under which identities
 *     recovery.c         reads what is stored, and either refuses it untouched or takes it over
 *     saved_state.c      starts checkpoints, and loads one
 *     replay.c           makes the journal's commits again
 *     persistor.c        journals new commits, and has them published */
#ifndef TW_RUNTIME_PERSISTOR_H
#define TW_RUNTIME_PERSISTOR_H

#include "persist/calls.h"
#include "persist/catalog.h"
#include "persist/checkpoint.h"
#include "runtime/idleness.h"

typedef struct {
    tw_persistence options;
    tw_plan *plan;
    tw_host *host;
    tw_dataflow *flow;
    bool resumes;       /* State and sinks go on from the last run. */
    bool has_sources;   /* Some are persisted. */
    bool keeps_groups;  /* It starts over, but for some stateful reducers. */
    bool journals;      /* New commits are stored. */
    bool shows_history; /* It starts over, with the stored rows. */

    tw_folder folder;
    tw_blobs blobs;
    tw_journal journal;
    tw_calls calls;
    tw_catalog catalog;
    tw_checkpoint checkpoint;
    tw_buffer scratch;

    /* What recovery found. The segments from `first_segment` to `last_segment` are to be replayed. */
    uint64_t first_segment, last_segment;
    tw_sound_part sound; /* Of the last. */
    bool was_used, has_changed, is_restored;
    uint64_t uptime_ms;

    uint64_t unsynced_since_ms; /* When the oldest commit that is not synced began, or 0. */
    bool has_failed;            /* To sync or publish, which must then not be tried again. */
    uint64_t sync_ms;           /* How long the last one took. */
    bool has_new_state;         /* Since the last checkpoint began, as are these: */
    uint64_t checkpointed_bytes, checkpointed_at_ms, busy_ms;
} tw_persistor;

/* The steps of a run's start. The plan's sources have been described, and the plan is about to be optimised... */
TW_MUST_CHECK tw_status tw_persistor_prepare(tw_persistor *self, tw_plan *plan, const tw_persistence *options,
                                             tw_host *host, tw_error *err);
/* ...its sources are open, and its sinks are about to be checked... */
TW_MUST_CHECK tw_status tw_persistor_recover(tw_persistor *self, tw_dataflow *flow, tw_worker *lead);
/* ...its sinks are open... */
TW_MUST_CHECK tw_status tw_persistor_begin(tw_persistor *self, tw_worker *lead);
/* ...and it is about to poll for the first time. Afterwards `catalog.last_time` and `uptime_ms` are where it got to. */
TW_MUST_CHECK tw_status tw_persistor_replay(tw_persistor *self, const tw_idleness *idleness, tw_worker *lead);

/* Comes before the operators are destroyed, and the second after. Both take one that is all zeros. */
void tw_persistor_stop(tw_persistor *self);
void tw_persistor_free(tw_persistor *self);

/* Runs the commit that is scheduled, and journals it. It is published now or with later ones. */
TW_MUST_CHECK tw_status tw_persistor_commit(tw_persistor *self, const tw_idleness *idleness, bool is_flush,
                                            tw_worker *lead);
/* Syncs and publishes the commits that wait, and starts a checkpoint if one is due. */
TW_MUST_CHECK tw_status tw_persistor_release(tw_persistor *self, tw_worker *lead);
/* The tw_steady_ms() at which an idle run should call that again, or TW_NEVER. */
uint64_t tw_persistor_due_ms(tw_persistor *self);
/* Every source has ended. Leaves a checkpoint of all that was done. */
TW_MUST_CHECK tw_status tw_persistor_end(tw_persistor *self, tw_worker *lead);

/* What the files share. */

/* Publishes what the sinks hold, has them make it last, and notes that in the journal. */
TW_MUST_CHECK tw_status tw_persistor_publish(tw_persistor *self, tw_worker *lead);
TW_MUST_CHECK tw_status tw_persistor_begin_segment(tw_persistor *self, tw_error *err);
/* A source op's `read`, while it journals. */
tw_status tw_persistor_read_source(void *context, tw_source_op *source, tw_worker *lead);
/* NULL if the plan has no such source, or does not persist it. */
tw_source_op *tw_persisted_source(const tw_persistor *self, uint64_t identity);

/* Lists the tables that checkpoints hold, and sets `catalog.program`. */
TW_MUST_CHECK tw_status tw_list_state(tw_persistor *self);
TW_MUST_CHECK tw_status tw_start_checkpoint(tw_persistor *self, tw_worker *lead);
/* Loads what this run can use of checkpoint `number`. Sets `is_restored` if that takes the place of the earlier
 * journal. */
TW_MUST_CHECK tw_status tw_load_checkpoint(tw_persistor *self, uint64_t number, tw_worker *lead);

#endif
