/* A download is whole before it is read, and never changes, so none of a watched file's doubts arise here. */
#include "connect/files/parquet.h"
#include "connect/objects/source.h"

static tw_revision revision_of(tw_object_change *change) {
    return (tw_revision){.kind = change->kind,
                         .file = &change->object->kept,
                         .read = &change->read,
                         .metadata = &change->metadata,
                         .was_scanned = change->download != NULL,
                         .is_remote = true};
}

/* Otherwise no row is ever retracted, and nothing is kept but names. */
static bool follows_changes(const tw_file_source *source) {
    return source->options.is_watched || source->source.keeper;
}

tw_object_change *tw_object_changes_create(size_t count, tw_worker *lead) {
    tw_memory *memory = lead->scratch.memory;
    tw_object_change *changes = TW_ARRAY(&lead->scratch, tw_object_change, count);
    for (size_t index = 0; changes && index < count; index++) {
        changes[index] = (tw_object_change){.read = tw_version_make(memory), .metadata = tw_buffer_make(memory)};
    }
    return changes;
}

void tw_object_changes_free(tw_object_change *changes, size_t count) {
    for (size_t index = 0; index < count; index++) {
        tw_buffer_free(&changes[index].read.pieces);
        tw_buffer_free(&changes[index].metadata);
    }
}

/* Examining */

static tw_status examine_append_only(const tw_file_source *source, tw_object_change *change, tw_worker *lead) {
    const tw_kept_file *kept = &change->object->kept;
    if (change->kind == TW_CHANGE_GONE) {
        return tw_fail_not_append_only(source, kept, "it was deleted or renamed", lead);
    }
    tw_unwrapped file = {.contents = tw_download_contents(change->download),
                         .size = tw_download_size(change->download)};
    bool holds = false;
    tw_status status = tw_version_verify_all(&kept->version, &source->emitter, kept->path, false, &file, &holds, lead);
    tw_file_close(file.contents.descriptor);
    TW_TRY(status);
    bool has_grown = file.size > tw_version_end(&kept->version);
    if (!holds || (has_grown && !tw_format_can_grow(source->options.format.kind))) {
        return tw_fail_not_append_only(source, kept, "what was read from it has changed", lead);
    }
    change->kind = has_grown ? TW_CHANGE_APPENDED : TW_CHANGE_NONE;
    return TW_OK;
}

static tw_status examine(tw_object_source *self, const tw_download *download, tw_object_change *change,
                         tw_worker *lead) {
    const tw_object *given = &download->object;
    TW_TRY(tw_find_object(self, given->name, &change->object));
    if (change->object->listing == self->listing) {
        return tw_fail(&lead->error, TW_BAD_KEY, "the object %s is in one listing twice", given->name);
    }
    change->object->listing = self->listing;
    change->download = download;
    change->version_text = given->version ? given->version : "";
    bool had_records = tw_version_has_records(&change->object->kept.version);
    change->kind = had_records ? TW_CHANGE_REWRITTEN : TW_CHANGE_NEW;
    change->kind = given->version ? change->kind : TW_CHANGE_GONE;
    if (self->base.emitter.wants_metadata && given->version) {
        TW_TRY(tw_buffer_append(&change->metadata, given->metadata, strlen(given->metadata)));
    }
    return had_records && self->base.options.is_append_only ? examine_append_only(&self->base, change, lead) : TW_OK;
}

/* Reading */

static tw_status on_block(void *context, tw_reading *reading, const tw_block *block, tw_worker *worker) {
    tw_file_source *source = context;
    if (follows_changes(source)) {
        tw_revision revision = revision_of(reading->context);
        return tw_revise_block(source, &revision, &reading->file, block, worker);
    }
    return block->kind == TW_BLOCK_HEADER
               ? TW_OK
               : tw_emit_records(&source->emitter, &reading->file, block->bytes, block->offset, false, worker);
}

static tw_status read_downloads(tw_file_source *source, tw_object_change *changes, size_t count, tw_worker *lead) {
    tw_reading *readings = TW_ARRAY(&lead->scratch, tw_reading, count);
    TW_TRY_ALLOC(readings);
    tw_reading *end = readings;
    for (tw_object_change *at = changes; at < changes + count; at++) {
        if (tw_needs_reading(at->kind)) {
            tw_revision revision = revision_of(at);
            *end = tw_revision_reading(&revision, tw_download_size(at->download), at);
            end->file.contents = tw_download_contents(at->download);
            end->file.metadata = tw_revised_metadata(&revision);
            end++;
        }
    }
    bool is_parquet = source->options.format.kind == TW_FORMAT_PARQUET;
    if (is_parquet && !follows_changes(source)) {
        for (const tw_reading *reading = readings; reading < end; reading++) {
            TW_TRY(tw_emit_parquet(&source->emitter, &reading->file, reading->planned_size, false, lead));
        }
        return TW_OK;
    }
    tw_scan_job job = {.emitter = &source->emitter,
                       .may_be_unfinished = is_parquet && source->options.is_watched,
                       .on_block = on_block,
                       .context = source};
    TW_TRY(tw_scan(&job, readings, (size_t)(end - readings), lead));
    for (const tw_reading *reading = readings; reading < end; reading++) {
        tw_object_change *at = reading->context;
        tw_version_sort(&at->read);
        at->read.seam = reading->seam;
        if (reading->is_unfinished) {
            tw_warn(lead->all, source->source.origin,
                    "%s has no Parquet footer, and gives no rows until it is replaced", reading->file.path);
        }
    }
    return TW_OK;
}

/* Keeping */

tw_status tw_keep_object_change(tw_object_source *source, tw_object_change *change) {
    tw_revision revision = revision_of(change);
    TW_TRY(tw_keep_revision(&source->base, &revision, !change->download));
    if (change->kind == TW_CHANGE_GONE) {
        tw_forget_object(source, change->object);
        return TW_OK;
    }
    change->object->version_text.size = 0;
    return tw_buffer_append(&change->object->version_text, change->version_text, strlen(change->version_text) + 1);
}

tw_status tw_apply_object_changes(tw_object_source *source, tw_object_change *changes, size_t count, tw_worker *lead) {
    tw_revision *revisions = TW_ARRAY(&lead->scratch, tw_revision, count);
    TW_TRY_ALLOC(revisions);
    for (size_t index = 0; index < count; index++) {
        revisions[index] = revision_of(&changes[index]);
    }
    TW_TRY(source->base.emitter.out.receive ? tw_emit_revisions(&source->base, revisions, count, lead) : TW_OK);
    for (size_t index = 0; index < count; index++) {
        TW_TRY(tw_keep_object_change(source, &changes[index]));
    }
    return TW_OK;
}

static tw_status update(tw_object_source *self, const tw_delivery *delivery, tw_object_change *changes,
                        tw_worker *lead) {
    size_t count = delivery->count;
    for (size_t index = 0; index < count; index++) {
        TW_TRY(examine(self, delivery->downloads[index], &changes[index], lead));
    }
    TW_TRY(read_downloads(&self->base, changes, count, lead));
    tw_buffer *note = self->base.source.note;
    TW_TRY(note ? tw_note_object_changes(changes, count, note) : TW_OK);
    return follows_changes(&self->base) ? tw_apply_object_changes(self, changes, count, lead) : TW_OK;
}

tw_status tw_update_objects(tw_object_source *source, const tw_delivery *delivery, tw_worker *lead) {
    tw_object_change *changes = tw_object_changes_create(delivery->count, lead);
    TW_TRY_ALLOC(changes);
    tw_status status = update(source, delivery, changes, lead);
    tw_object_changes_free(changes, delivery->count);
    return status;
}
