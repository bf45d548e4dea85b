/* Journals commits, and publishes them once the journal is synced. While there is more to do, commits go on without
 * waiting, and share one sync. So an idle run publishes at once, and a busy one spends little on syncs. */
#include "runtime/persistor.h"

#include "runtime/sink_op.h"

enum {
    MIN_GROUP_MS = 20,
    MAX_GROUP_MS = 250,
    GROUP_MS_PER_SYNC_MS = 8,
    MIN_JOURNAL_BYTES = 1 << 20,
    /* A restart should take no longer than this to redo what follows its checkpoint, unless that would take longer. */
    MIN_BUSY_MS = 1000,
    CHECKPOINT_BYTES_PER_BUSY_MS = 50 << 10,
    KEPT_GROUPS_MS = 1000,
};

tw_source_op *tw_persisted_source(const tw_persistor *self, uint64_t identity) {
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        const tw_node *node = self->flow->sources[index]->op.node;
        if (node->source.is_persisted && node->source.identity == identity) {
            return self->flow->sources[index];
        }
    }
    return NULL;
}

/* Journalling */

static tw_status journal_position(tw_persistor *self, const tw_source_op *source, tw_error *err) {
    self->scratch.size = 0;
    TW_TRY(source->source->class->keeping->save(source->source, &self->scratch, err));
    return tw_journal_add(&self->journal, TW_PART_POSITION, source->op.node->source.identity,
                          (tw_bytes){self->scratch.data, self->scratch.size});
}

tw_status tw_persistor_read_source(void *context, tw_source_op *source, tw_worker *lead) {
    tw_persistor *self = context;
    tw_source *connector = source->source;
    bool leaves_note = connector->class->keeping->replay;
    self->scratch.size = 0;
    connector->note = &self->scratch;
    tw_status status = leaves_note || self->options.mode == TW_RESUME_POSITIONS
                           ? connector->class->read(connector, tw_emitter(&source->op), lead)
                           : tw_source_op_record(source, &self->journal, lead);
    connector->note = NULL;
    TW_TRY(status);
    if (!leaves_note) {
        return source->is_read_by_all ? TW_OK : journal_position(self, source, &lead->error);
    }
    return tw_journal_add(&self->journal, TW_PART_NOTE, source->op.node->source.identity,
                          (tw_bytes){self->scratch.data, self->scratch.size});
}

static tw_status journal_commit(tw_persistor *self, const tw_idleness *idleness, const tw_commit_head *head,
                                tw_error *err) {
    /* Where ranks share a source, its position is whole only once they have all given theirs. */
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        const tw_source_op *each = self->flow->sources[index];
        bool has_moved =
            (each->is_read_by_all && each->offer.has_unit) || atomic_exchange(&each->source->has_moved, false);
        TW_TRY(has_moved && each->reader.read ? journal_position(self, each, err) : TW_OK);
    }
    for (const tw_idle_op *idle = idleness->ops; idle < idleness->ops + idleness->count; idle++) {
        tw_bytes quiet_until = {(const char *)&idle->op->idle_clock->quiet_until_ms, sizeof(uint64_t)};
        TW_TRY(tw_journal_add(&self->journal, TW_PART_CLOCK, idle->op->node->fingerprint, quiet_until));
    }
    for (uint32_t index = 0; head->is_flush && index < self->flow->source_count; index++) {
        const tw_op *op = &self->flow->sources[index]->op;
        TW_TRY(op->has_ended ? tw_journal_add(&self->journal, TW_PART_ENDED, op->node->source.identity, (tw_bytes){0})
                             : TW_OK);
    }
    return tw_journal_end_commit(&self->journal, head);
}

tw_status tw_persistor_commit(tw_persistor *self, const tw_idleness *idleness, bool is_flush, tw_worker *lead) {
    const tw_circuit *circuit = &self->flow->circuit;
    tw_commit_head head = {circuit->time, circuit->uptime_ms, circuit->may_retract, is_flush};
    self->unsynced_since_ms = self->unsynced_since_ms ? self->unsynced_since_ms : tw_steady_ms();
    TW_TRY(tw_dataflow_run(self->flow, lead));
    self->has_new_state = true;
    /* A run that starts over flushes by itself, at a time that no clock should go on from. */
    if (self->journals && (self->resumes || !is_flush)) {
        self->catalog.last_time = TW_MAX(self->catalog.last_time, head.time);
        TW_TRY(journal_commit(self, idleness, &head, &lead->error));
    }
    uint64_t group_ms = TW_MIN(TW_MAX(MIN_GROUP_MS, GROUP_MS_PER_SYNC_MS * self->sync_ms), MAX_GROUP_MS);
    return tw_steady_ms() - self->unsynced_since_ms >= group_ms || self->options.checkpoint_bytes
               ? tw_persistor_release(self, lead)
               : TW_OK;
}

/* Publishing */

tw_status tw_persistor_publish(tw_persistor *self, tw_worker *lead) {
    for (uint32_t index = 0; index < self->catalog.sink_count; index++) {
        tw_op *op = self->flow->sinks[index];
        tw_listed_sink *listed = &self->catalog.sinks[index];
        TW_TRY(tw_op_blame(op, tw_sink_op_settle(op, &listed->position, lead), lead));
        uint64_t next_time = self->flow->circuit.is_first ? 0 : tw_time_after(self->flow->computed_time);
        listed->history.next_time = TW_MAX(listed->history.next_time, next_time);
    }
    /* This is synced with the next commits. If it is lost before then, a restart repeats those that it covers. */
    self->scratch.size = 0;
    TW_TRY(tw_record_begin(&self->scratch));
    TW_TRY(tw_catalog_save_progress(&self->catalog, &self->scratch));
    return tw_record_append(&self->journal.segment, TW_RECORD_PUBLISHED, &self->scratch, &lead->error);
}

tw_status tw_persistor_begin_segment(tw_persistor *self, tw_error *err) {
    uint64_t number = TW_MAX(self->last_segment, self->journal.segment.number) + 1;
    self->scratch.size = 0;
    TW_TRY(tw_record_begin(&self->scratch));
    TW_TRY(tw_catalog_save(&self->catalog, &self->scratch));
    return tw_journal_begin_segment(&self->journal, number, self->sound.size, &self->scratch, err);
}

/* Checkpoints */

static bool can_checkpoint(const tw_persistor *self) {
    bool is_useful =
        self->resumes || self->keeps_groups || (self->journals && self->options.mode == TW_RESUME_POSITIONS);
    return is_useful && self->has_new_state;
}

static bool has_outgrown_checkpoint(tw_persistor *self) {
    tw_mutex_lock(&self->folder.mutex);
    const tw_listed_file *last = tw_listed_by(&self->folder, TW_CHECKPOINT, UINT64_MAX);
    uint64_t size = last ? last->size : 0;
    tw_mutex_unlock(&self->folder.mutex);
    uint64_t added = self->journal.written_bytes + self->blobs.written_bytes - self->checkpointed_bytes;
    if (self->options.checkpoint_bytes) {
        return added >= self->options.checkpoint_bytes;
    }
    return added >= TW_MAX(size, MIN_JOURNAL_BYTES) ||
           self->busy_ms >= TW_MAX(size / CHECKPOINT_BYTES_PER_BUSY_MS, MIN_BUSY_MS) ||
           (self->was_used && !self->is_restored && self->journal.segment.number == self->last_segment + 1);
}

uint64_t tw_persistor_due_ms(tw_persistor *self) {
    if (!can_checkpoint(self) || !(self->keeps_groups || has_outgrown_checkpoint(self))) {
        return TW_NEVER;
    }
    /* Groups that are kept have no journal to catch up from. */
    uint64_t due_ms = self->checkpointed_at_ms +
                      TW_MAX(self->options.checkpoint_interval_ms, self->keeps_groups ? KEPT_GROUPS_MS : 0);
    bool is_busy = self->checkpoint.is_running && !self->checkpoint.is_done && !self->options.checkpoint_bytes;
    return is_busy ? TW_MAX(due_ms, tw_steady_ms() + MAX_GROUP_MS) : due_ms;
}

tw_status tw_persistor_release(tw_persistor *self, tw_worker *lead) {
    self->has_failed = true;
    if (self->unsynced_since_ms && self->journals) {
        uint64_t start_ms = tw_steady_ms();
        self->busy_ms += start_ms - self->unsynced_since_ms;
        TW_TRY(tw_journal_sync(&self->journal, &lead->error));
        self->sync_ms = tw_steady_ms() - start_ms;
        TW_TRY(tw_persistor_publish(self, lead));
    }
    self->unsynced_since_ms = 0;
    TW_TRY(tw_dataflow_settle_sources(self->flow, lead));
    uint64_t due_ms = tw_persistor_due_ms(self);
    TW_TRY(due_ms != TW_NEVER && due_ms <= tw_steady_ms() ? tw_start_checkpoint(self, lead) : TW_OK);
    self->has_failed = false;
    return TW_OK;
}

tw_status tw_persistor_end(tw_persistor *self, tw_worker *lead) {
    TW_TRY(can_checkpoint(self) ? tw_start_checkpoint(self, lead) : TW_OK);
    /* Tests that choose when checkpoints come need its writes in one order. */
    if (!self->options.checkpoint_bytes) {
        tw_checkpoint_help(&self->checkpoint);
    }
    TW_TRY(tw_checkpoint_wait(&self->checkpoint, &lead->error));
    return self->journal.segment.folder ? tw_stored_sync(&self->journal.segment, &lead->error) : TW_OK;
}

void tw_persistor_stop(tw_persistor *self) {
    tw_checkpoint_abandon(&self->checkpoint);
    /* Without this, a mirror would not learn what was last published. */
    (void)(self->journal.segment.folder && self->folder.mirror && !self->has_failed && !self->unsynced_since_ms &&
           tw_stored_sync(&self->journal.segment, &(tw_error){0}) == TW_OK);
}

void tw_persistor_free(tw_persistor *self) {
    tw_calls_clear(&self->calls);
    tw_journal_free(&self->journal);
    tw_blobs_free(&self->blobs);
    tw_catalog_free(&self->catalog);
    tw_buffer_free(&self->scratch);
    if (self->folder.path) {
        tw_folder_release(&self->folder);
    }
}
