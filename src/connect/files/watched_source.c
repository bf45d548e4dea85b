/* Files that are followed. An event puts a file in `waiting`, its timing moves it to `due`, and a unit is what is due.
 */
#include "connect/files/names.h"
#include "connect/files/overlap.h"
#include "connect/files/watched.h"

static tw_watched_file *queued_file(tw_link *link) { return TW_OWNER_OF(link, tw_watched_file, queued); }

/* Events */

void tw_watched_note(tw_watched_source *source, tw_watched_file *file, tw_file_event event) {
    tw_timing_note(&file->timing, event, tw_steady_ms());
    tw_list_add(&source->waiting, &file->queued);
}

static void on_event(void *context, tw_watched_file *file, tw_file_event event) {
    tw_watched_note(context, file, event);
}

tw_status tw_watched_add(tw_watched_source *self, tw_path_node *node) {
    tw_memory *memory = self->base.host->memory;
    tw_watched_file *file = tw_alloc(memory, sizeof *file);
    TW_TRY_ALLOC(file);
    *file = (tw_watched_file){.node = node,
                              .timing = {.is_initial = !self->was_polled,
                                         .has_staging_name = tw_is_staging_name(tw_node_name(node)),
                                         .is_one_record = !tw_format_can_grow(self->base.options.format.kind)},
                              .kept = tw_kept_file_make(node->path, memory)};
    node->file = file;
    tw_tree_hold(node);
    tw_list_add(&self->files, &file->member);
    tw_watched_note(self, file, TW_FILE_APPEARED);
    return TW_OK;
}

static tw_status on_found(void *context, tw_path_node *node) {
    tw_watched_source *self = context;
    tw_watched_file *file = node->file;
    if (!file) {
        return tw_watched_add(self, node);
    }
    tw_stamp stamp;
    if (file->timing.presence != TW_FILE_IS_PRESENT) {
        tw_watched_note(self, file, TW_FILE_APPEARED);
    } else if (tw_path_stamp(node->path, &stamp, NULL) && !tw_is_same_stamp(&stamp, &file->seen_stamp)) {
        file->seen_stamp = stamp;
        tw_watched_note(self, file, TW_FILE_DIFFERS);
    } else if (file->racy_until_ms && !tw_is_listed(&file->queued)) {
        file->racy_until_ms = tw_steady_ms() < file->racy_until_ms ? file->racy_until_ms : 0;
        tw_audit_request(self, file);
    }
    return TW_OK;
}

static void free_file(tw_watched_source *self, tw_watched_file *file) {
    tw_list_remove(&file->member);
    tw_list_remove(&file->queued);
    tw_list_remove(&file->audited);
    tw_kept_file_free(&file->kept);
    tw_free(self->base.host->memory, file, sizeof *file);
}

void tw_watched_forget(tw_watched_source *source, tw_watched_file *file) {
    file->node->file = NULL;
    if (!tw_is_lost(file)) {
        tw_tree_release(&source->watcher.tree, file->node);
    }
    free_file(source, file);
}

/* Offering */

/* A rename moves rows in one commit: no new name is read until every old one is. */
static uint64_t renames_due_ms(const tw_watched_source *self) {
    uint64_t due_ms = 0;
    for (tw_link *link = self->waiting.next; link != &self->waiting; link = link->next) {
        const tw_watched_file *file = queued_file(link);
        if (file->timing.is_renamed && tw_version_has_records(&file->kept.version)) {
            due_ms = TW_MAX(due_ms, tw_timing_due_ms(&file->timing));
        }
    }
    return due_ms;
}

/* Returns when the next will be. */
static uint64_t move_due_files(tw_watched_source *self, uint64_t now_ms) {
    uint64_t renames_ms = renames_due_ms(self);
    uint64_t next_ms = TW_NEVER;
    for (tw_link *link = self->waiting.next, *next = NULL; link != &self->waiting; link = next) {
        next = link->next;
        const tw_watched_file *file = queued_file(link);
        uint64_t due_ms = tw_timing_due_ms(&file->timing);
        if (file->timing.is_renamed && !tw_is_overdue(&file->timing, now_ms)) {
            due_ms = TW_MAX(due_ms, renames_ms);
        }
        if (due_ms > now_ms) {
            next_ms = TW_MIN(next_ms, due_ms);
            continue;
        }
        tw_list_remove(link);
        tw_list_add(&self->due, link);
        self->may_retract |= tw_version_has_records(&file->kept.version) && !self->base.options.is_append_only;
    }
    return next_ms;
}

static tw_status gather_news(tw_watched_source *self, uint64_t now_ms, tw_error *err) {
    if (!self->base.options.is_watched) {
        self->poll_at_ms = move_due_files(self, now_ms);
        return TW_OK;
    }
    TW_TRY(tw_watcher_take_notices(&self->watcher, err));
    TW_TRY(now_ms >= tw_watcher_poll_at_ms(&self->watcher) ? tw_watcher_poll(&self->watcher, err) : TW_OK);
    TW_TRY(now_ms >= tw_audit_at_ms(self) ? tw_audit_some(self) : TW_OK);
    uint64_t next_due_ms = move_due_files(self, tw_steady_ms());
    self->poll_at_ms = TW_MIN(next_due_ms, TW_MIN(tw_watcher_poll_at_ms(&self->watcher), tw_audit_at_ms(self)));
    return TW_OK;
}

/* A file that is as an earlier run left it is not read, and one that it had lost already is forgotten. */
static tw_status start_following(tw_watched_source *self, tw_error *err) {
    self->was_polled = true;
    tw_lookup_free(&self->by_path);
    for (tw_link *link = self->files.next, *next = NULL; link != &self->files; link = next) {
        next = link->next;
        tw_watched_file *file = TW_OWNER_OF(link, tw_watched_file, member);
        bool was_read = file->read_stamp.kind == TW_PATH_FILE;
        tw_stamp stamp;
        if (tw_is_lost(file) && !was_read) {
            tw_watched_forget(self, file);
        } else if (tw_is_lost(file)) {
            self->may_retract = !self->base.options.is_append_only;
        } else if (was_read && !file->was_read_racily && tw_version_end(&file->kept.version) == file->read_stamp.size &&
                   tw_path_stamp(file->node->path, &stamp, NULL) && tw_is_same_stamp(&stamp, &file->read_stamp)) {
            TW_TRY(tw_watcher_cover(&self->watcher, file->node, &stamp));
            tw_list_remove(&file->queued);
            tw_timing_begin_read(&file->timing);
            file->seen_stamp = stamp;
            file->timing.size = stamp.size;
        }
    }
    return tw_list_is_empty(&self->files) ? tw_explain_no_files(&self->base, err) : TW_OK;
}

/* A notice is queued before the change that it tells of returns, so only what has no notices needs a new look. */
static tw_status note(tw_source *source, tw_error *err) {
    tw_watched_source *self = (tw_watched_source *)source;
    self->watcher.poll_at_ms = 0;
    TW_TRY(gather_news(self, tw_steady_ms(), err));
    self->noted_ms = tw_steady_ms();
    return TW_OK;
}

static bool has_noted_file(const tw_watched_source *self, const tw_link *queue) {
    tw_link *link = queue->next;
    while (link != queue && queued_file(link)->timing.first_ms > self->noted_ms) {
        link = link->next;
    }
    return link != queue;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    tw_watched_source *self = (tw_watched_source *)source;
    TW_TRY(self->was_polled ? TW_OK : start_following(self, err));
    if (was_signalled || self->poll_at_ms != TW_NEVER) {
        uint64_t now_ms = tw_steady_ms();
        TW_TRY(was_signalled || now_ms >= self->poll_at_ms ? gather_news(self, now_ms, err) : TW_OK);
    }
    offer->has_unit = !tw_list_is_empty(&self->due) || !tw_list_is_empty(&self->lost);
    offer->looks_last = !self->base.options.is_watched && !self->base.options.max_backlog_rows;
    offer->has_ended = !self->base.options.is_watched && !offer->has_unit && tw_list_is_empty(&self->waiting);
    offer->lags = self->noted_ms && (!tw_list_is_empty(&self->lost) || has_noted_file(self, &self->due) ||
                                     has_noted_file(self, &self->waiting));
    self->noted_ms = offer->lags ? self->noted_ms : 0;
    offer->may_retract = self->may_retract;
    offer->poll_at_ms = self->poll_at_ms;
    return TW_OK;
}

/* Reading */

static tw_status read_files(tw_watched_source *self, tw_link *queue, size_t limit, tw_worker *lead) {
    tw_watched_file **files = TW_ARRAY(&lead->scratch, tw_watched_file *, limit);
    TW_TRY_ALLOC(files);
    uint64_t now_ms = tw_steady_ms();
    size_t count = 0;
    while (count < limit && !tw_list_is_empty(queue)) {
        tw_watched_file *file = queued_file(queue->next);
        tw_list_remove(&file->queued);
        if (tw_timing_due_ms(&file->timing) > now_ms) {
            tw_list_add(&self->waiting, &file->queued);
        } else {
            files[count++] = file;
        }
    }
    return tw_update_files(self, files, count, lead);
}

static tw_status read_queue(tw_watched_source *self, tw_link *queue, tw_worker *lead) {
    for (size_t room = 0; !tw_list_is_empty(queue) && (room = tw_file_source_room(&self->base)) > 0;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(read_files(self, queue, room, lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    tw_watched_source *self = (tw_watched_source *)source;
    tw_file_source_begin_unit(&self->base, out);
    /* The lost ones go first and apart, since a new file may have taken such a path by now. */
    TW_TRY(read_queue(self, &self->lost, lead));
    TW_TRY(read_queue(self, &self->due, lead));
    self->may_retract &= !tw_list_is_empty(&self->due) || !tw_list_is_empty(&self->lost);
    /* Reading may have left files waiting, or found things to poll or audit. */
    uint64_t next_ms = TW_MIN(tw_watcher_poll_at_ms(&self->watcher), tw_audit_at_ms(self));
    if (!tw_list_is_empty(&self->waiting) || !tw_list_is_empty(&self->due) || !tw_list_is_empty(&self->lost) ||
        !self->base.options.is_watched || next_ms != self->poll_at_ms) {
        self->poll_at_ms = 0;
        self->base.host->wake(self->base.host);
    }
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    tw_watched_source *self = (tw_watched_source *)source;
    tw_spool_init(&self->spool, source->keeper, host->memory);
    self->base.spool = &self->spool;
    self->by_path.memory = host->memory;
    tw_list_init(&self->lost);
    tw_list_init(&self->files);
    tw_list_init(&self->waiting);
    tw_list_init(&self->due);
    tw_list_init(&self->audits);
    self->watcher = (tw_watcher){.tree = {.pattern = &self->base.pattern,
                                          .workers = host->workers,
                                          .origin = source->origin,
                                          .label = source->label},
                                 .listener = {on_found, on_event, self},
                                 .notifier = -1};
    TW_TRY(tw_file_source_open(&self->base, host, is_observed));
    TW_TRY(tw_watcher_open(&self->watcher, self->base.options.is_watched, host->memory, err));
    source->descriptor = self->watcher.notifier;
    return TW_OK;
}

static tw_status check_output(tw_source *source, const tw_sink *sink, tw_error *err) {
    return tw_check_overlap(&((tw_watched_source *)source)->watcher.tree, true, sink->path, err);
}

static void close_source(tw_source *source) {
    tw_watched_source *self = (tw_watched_source *)source;
    while (!tw_list_is_empty(&self->files)) {
        free_file(self, TW_OWNER_OF(self->files.next, tw_watched_file, member));
    }
    tw_lookup_free(&self->by_path);
    tw_watcher_close(&self->watcher);
    tw_spool_destroy(&self->spool);
    tw_file_source_close(&self->base);
}

tw_file_source *tw_watched_source_create(tw_arena *arena) {
    static const tw_source_class class = {.describe = tw_file_source_describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .note = note,
                                          .close = close_source,
                                          .check_output = check_output,
                                          .keeping = &tw_file_keeping};
    tw_watched_source *self = TW_ZEROS(arena, tw_watched_source, 1);
    if (self) {
        self->base.source.class = &class;
    }
    return (tw_file_source *)self;
}
