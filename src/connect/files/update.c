/* New and appended bytes are spooled and decoded from one read. A rewritten file is only spooled at first: that can be
 * taken back if it turns out to have been caught in a save, and what is compared afterwards cannot change. */
#include "connect/files/watched.h"

/* File times tick every two seconds at worst, and a file server's clock may be some way from ours. */
enum { FILE_TICK_MS = 2000, CLOCK_SKEW_MS = 60000 };

typedef tw_file_change change;

typedef struct {
    tw_watched_source *source;
    tw_emitter *emitter;
    tw_worker *lead;
    uint64_t now_ms;
    change *changes;
    size_t count;
} update;

static tw_revision revision_of(change *at) {
    return (tw_revision){.kind = at->verdict.kind,
                         .file = &at->file->kept,
                         .read = &at->read,
                         .metadata = &at->metadata,
                         .was_scanned = at->reading != NULL};
}

static tw_status examine(void *context, size_t index, tw_worker *worker) {
    update *self = context;
    change *examined = &self->changes[index];
    return tw_examine(self->source, examined->file, self->now_ms, &examined->verdict, worker);
}

/* Metadata */

static tw_status renew_metadata(update *self, change *at, const tw_stamp *stamp) {
    return self->emitter->wants_metadata && tw_metadata_differs(stamp, &at->file->read_stamp)
               ? tw_metadata_print(&at->metadata, at->file->node->path, stamp, &self->source->base.known_owner)
               : TW_OK;
}

static tw_status on_opened(void *context, tw_reading *reading) {
    TW_TRY(renew_metadata(context, reading->context, &reading->stamp));
    tw_revision revision = revision_of(reading->context);
    reading->file.metadata = tw_revised_metadata(&revision);
    return TW_OK;
}

/* Reading */

static tw_status is_tail_ready(update *self, const change *at, tw_bytes tail, bool *is_ready, tw_worker *worker) {
    *is_ready = !(self->source->base.options.is_append_only && at->file->timing.is_open);
    return *is_ready ? tw_records_are_good(self->emitter, &at->reading->file, tail, is_ready, worker) : TW_OK;
}

static tw_status on_block(void *context, tw_reading *reading, const tw_block *block, tw_worker *worker) {
    update *self = context;
    change *at = reading->context;
    tw_file_source *source = &self->source->base;
    tw_revision revision = revision_of(at);
    bool is_ready = true;
    if (block->kind == TW_BLOCK_TAIL && !at->file->timing.is_one_record && source->options.is_watched &&
        !tw_repeats_tail(source, &revision, block->offset)) {
        TW_TRY(is_tail_ready(self, at, block->bytes, &is_ready, worker));
    }
    return is_ready ? tw_revise_block(source, &revision, &reading->file, block, worker) : TW_OK;
}

static void plan_reading(change *planned, tw_reading *reading) {
    planned->reading = reading;
    tw_revision revision = revision_of(planned);
    *reading = tw_revision_reading(&revision, planned->verdict.stamp.size, planned);
}

static tw_status read_files(update *self) {
    tw_reading *readings = TW_ARRAY(&self->lead->scratch, tw_reading, self->count);
    TW_TRY_ALLOC(readings);
    size_t count = 0;
    for (change *at = self->changes; at < self->changes + self->count; at++) {
        at->timing_before = at->file->timing;
        if (tw_needs_reading(at->verdict.kind)) {
            TW_TRY(tw_watcher_cover(&self->source->watcher, at->file->node, &at->verdict.stamp));
            plan_reading(at, &readings[count++]);
        }
        if (tw_needs_reading(at->verdict.kind) || at->verdict.kind == TW_CHANGE_NONE) {
            tw_timing_begin_read(&at->file->timing);
        }
    }
    tw_scan_job job = {.emitter = self->emitter,
                       .may_be_unfinished = self->source->base.options.is_watched,
                       .describe = on_opened,
                       .on_block = on_block,
                       .context = self};
    TW_TRY(tw_scan(&job, readings, count, self->lead));
    for (size_t index = 0; index < count; index++) {
        change *at = readings[index].context;
        tw_version_sort(&at->read);
        at->read.seam = readings[index].seam;
        at->verdict.stamp = readings[index].stamp.kind == TW_PATH_FILE ? readings[index].stamp : at->verdict.stamp;
    }
    return TW_OK;
}

/* Second thoughts */

static bool was_caught_in_a_save(const update *self, const change *at) {
    const tw_stamp *opened = &at->reading->stamp;
    tw_stamp now;
    bool has_changed = tw_path_stamp(at->file->node->path, &now, NULL) && tw_is_same_file(&now, opened) &&
                       (now.size != opened->size || now.modified_ns != opened->modified_ns);
    bool was_written = at->file->timing.write_count != at->timing_before.write_count;
    bool was_emptied = opened->size == 0 && at->reading->planned_size > 0;
    return (has_changed || was_written || was_emptied) && !tw_is_overdue(&at->timing_before, self->now_ms);
}

/* Drops what was read, where that emitted nothing and is not a state of the file that anyone meant. */
static void reconsider_reading(update *self, change *at) {
    tw_timing *timing = &at->file->timing;
    bool is_rewritten = at->verdict.kind == TW_CHANGE_REWRITTEN || self->emitter->format->kind == TW_FORMAT_PARQUET;
    if (at->reading->was_disturbed) {
        tw_watched_note(self->source, at->file, TW_FILE_SPOILED);
        timing->must_rest = true;
        at->verdict.kind = is_rewritten || !tw_version_has_records(&at->read) ? TW_CHANGE_UNSETTLED : at->verdict.kind;
    } else if (at->reading->stamp.kind == TW_PATH_ABSENT || at->reading->is_unfinished) {
        timing->is_rewritten = true;
        at->verdict.kind = TW_CHANGE_UNREADABLE;
    } else if (is_rewritten && was_caught_in_a_save(self, at)) {
        tw_watched_note(self->source, at->file, TW_FILE_SPOILED);
        timing->first_ms = at->timing_before.first_ms;
        at->verdict.kind = TW_CHANGE_UNSETTLED;
    }
}

/* A file is gone only once the tree has said so and its time is up. It may be back already, with a notice to come. */
static tw_status reconsider_absence(update *self, change *at) {
    tw_watched_file *file = at->file;
    bool was_known = file->node->kind != TW_PATH_FILE;
    TW_TRY(tw_is_lost(file) ? TW_OK : tw_tree_refresh(&self->source->watcher.tree, file->node, 0, &self->lead->error));
    if (!was_known || file->node->kind == TW_PATH_FILE || tw_timing_due_ms(&file->timing) > self->now_ms) {
        at->verdict.kind = TW_CHANGE_UNSETTLED;
    } else if (self->source->base.options.is_append_only && tw_version_has_records(&file->kept.version)) {
        return tw_fail_not_append_only(&self->source->base, &file->kept, "it was deleted or renamed", self->lead);
    }
    return TW_OK;
}

static tw_status reconsider(update *self) {
    bool has_rewrites = false;
    for (size_t index = 0; index < self->count; index++) {
        has_rewrites |= self->changes[index].verdict.kind == TW_CHANGE_REWRITTEN;
    }
    TW_TRY(has_rewrites && self->source->base.options.is_watched
               ? tw_watcher_take_notices(&self->source->watcher, &self->lead->error)
               : TW_OK);
    for (change *at = self->changes; at < self->changes + self->count; at++) {
        if (at->reading) {
            reconsider_reading(self, at);
        } else if (at->verdict.kind == TW_CHANGE_GONE) {
            TW_TRY(reconsider_absence(self, at));
        } else if (at->verdict.kind == TW_CHANGE_NONE) {
            TW_TRY(renew_metadata(self, at, &at->verdict.stamp));
        }
    }
    return TW_OK;
}

static tw_status emit_from_spool(update *self) {
    tw_revision *revisions = TW_ARRAY(&self->lead->scratch, tw_revision, self->count);
    TW_TRY_ALLOC(revisions);
    for (size_t index = 0; index < self->count; index++) {
        revisions[index] = revision_of(&self->changes[index]);
    }
    return tw_emit_revisions(&self->source->base, revisions, self->count, self->lead);
}

/* Keeping */

static void keep_stamp(const tw_watched_source *source, const change *at) {
    tw_watched_file *file = at->file;
    const tw_stamp *stamp = &at->verdict.stamp;
    file->read_stamp = *stamp;
    file->was_read_racily = at->is_racy;
    if (!source->was_polled) {
        return;
    }
    file->seen_stamp = *stamp;
    file->timing.size = stamp->size;
    bool is_recent = (stamp->changed_ns / 1000000) + CLOCK_SKEW_MS > (int64_t)tw_wall_ms();
    file->racy_until_ms = is_recent && !source->base.emitter.skips_contents ? tw_steady_ms() + FILE_TICK_MS : 0;
}

tw_status tw_keep_change(tw_watched_source *source, change *at) {
    tw_watched_file *file = at->file;
    if (at->verdict.needs_audit) {
        tw_audit_request(source, file);
    }
    tw_revision revision = revision_of(at);
    TW_TRY(tw_keep_revision(&source->base, &revision, !source->was_polled));
    switch (at->verdict.kind) {
    case TW_CHANGE_NONE:
    case TW_CHANGE_APPENDED:
        keep_stamp(source, at);
        return TW_OK;
    case TW_CHANGE_UNSETTLED:
        tw_list_add(&source->waiting, &file->queued);
        return TW_OK;
    case TW_CHANGE_UNREADABLE:
        return TW_OK;
    case TW_CHANGE_NEW:
    case TW_CHANGE_REWRITTEN:
        keep_stamp(source, at);
        file->verified_ms = tw_steady_ms();
        tw_list_remove(&file->audited);
        return TW_OK;
    case TW_CHANGE_GONE:
        file->read_stamp = (tw_stamp){0};
        /* In a replay, a file by that name may be there now. */
        if (source->was_polled) {
            tw_watched_forget(source, file);
        }
        return TW_OK;
    }
    return TW_OK;
}

static tw_status keep_changes(const update *self) {
    for (size_t index = 0; index < self->count; index++) {
        TW_TRY(tw_keep_change(self->source, &self->changes[index]));
    }
    return TW_OK;
}

static tw_status run_update(update *self) {
    int64_t started_ms = (int64_t)tw_wall_ms();
    TW_TRY(tw_run_tasks(self->lead, self->count, tw_scan_cost(0, self->count), examine, self));
    TW_TRY(read_files(self));
    TW_TRY(reconsider(self));
    TW_TRY(emit_from_spool(self));
    for (change *at = self->changes; at < self->changes + self->count; at++) {
        at->is_racy = at->verdict.needs_audit || tw_is_listed(&at->file->audited) ||
                      (at->reading && at->reading->was_disturbed) ||
                      (at->verdict.stamp.changed_ns / 1000000) + FILE_TICK_MS > started_ms;
    }
    tw_buffer *note = self->source->base.source.note;
    TW_TRY(note ? tw_note_changes(self->changes, self->count, note) : TW_OK);
    return keep_changes(self);
}

static update update_of(tw_watched_source *source, change *changes, size_t count, tw_worker *lead) {
    return (update){source, &source->base.emitter, lead, tw_steady_ms(), changes, count};
}

void tw_free_changes(change *changes, size_t count) {
    for (size_t index = 0; index < count; index++) {
        tw_buffer_free(&changes[index].read.pieces);
        tw_buffer_free(&changes[index].metadata);
    }
}

tw_status tw_update_files(tw_watched_source *source, tw_watched_file *const *files, size_t count, tw_worker *lead) {
    tw_memory *memory = source->base.host->memory;
    update self = update_of(source, TW_ARRAY(&lead->scratch, change, count), count, lead);
    TW_TRY_ALLOC(self.changes);
    for (size_t index = 0; index < count; index++) {
        self.changes[index] =
            (change){.file = files[index], .read = tw_version_make(memory), .metadata = tw_buffer_make(memory)};
    }
    tw_status status = run_update(&self);
    tw_free_changes(self.changes, count);
    return status;
}

tw_status tw_repeat_changes(tw_watched_source *source, change *changes, size_t count, tw_worker *lead) {
    update self = update_of(source, changes, count, lead);
    tw_status status = self.emitter->out.receive ? emit_from_spool(&self) : TW_OK;
    return status == TW_OK ? keep_changes(&self) : status;
}
