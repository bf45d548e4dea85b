/* What a persisted source stores of its objects.
 *
 * A note lists batches of changes, and a position lists every object as if it were new. Both point to the spool for
 * bytes. */
#include "connect/objects/source.h"

static tw_status save_text(tw_buffer *out, const char *text) {
    return tw_save_bytes(out, (tw_bytes){text, strlen(text) + 1});
}

static tw_status save_change(const tw_object_change *change, tw_buffer *out) {
    TW_TRY(tw_save_word(out, change->kind));
    TW_TRY(save_text(out, change->object->name));
    TW_TRY(save_text(out, change->version_text));
    TW_TRY(tw_version_save(&change->read, out));
    return tw_save_bytes(out, (tw_bytes){change->metadata.data, change->metadata.size});
}

static tw_status load_change(tw_object_source *self, tw_saved *saved, tw_object_change *into) {
    into->kind = (tw_change_kind)tw_saved_word(saved);
    TW_TRY(tw_find_object(self, tw_saved_bytes(saved).data, &into->object));
    into->version_text = tw_saved_bytes(saved).data;
    TW_TRY(tw_version_load(&into->read, saved));
    tw_bytes metadata = tw_saved_bytes(saved);
    return tw_buffer_append(&into->metadata, metadata.data, metadata.size);
}

/* Notes */

tw_status tw_note_object_changes(const tw_object_change *changes, size_t count, tw_buffer *note) {
    TW_TRY(tw_save_word(note, count));
    for (size_t index = 0; index < count; index++) {
        TW_TRY(save_change(&changes[index], note));
    }
    return TW_OK;
}

static tw_status replay(tw_source *source, tw_saved note, tw_receiver out, tw_worker *lead) {
    tw_object_source *self = (tw_object_source *)source;
    tw_file_source_begin_unit(&self->base, out);
    tw_status status = TW_OK;
    while (note.size > 0 && status == TW_OK) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        size_t count = tw_saved_word(&note);
        tw_object_change *changes = tw_object_changes_create(count, lead);
        TW_TRY_ALLOC(changes);
        for (size_t index = 0; index < count && status == TW_OK; index++) {
            status = load_change(self, &note, &changes[index]);
        }
        status = status == TW_OK ? tw_apply_object_changes(self, changes, count, lead) : status;
        tw_object_changes_free(changes, count);
        tw_arena_rewind(&lead->scratch, mark);
    }
    return status;
}

/* Positions */

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    tw_object_source *self = (tw_object_source *)source;
    for (tw_link *link = self->known.next; link != &self->known; link = link->next) {
        tw_known_object *object = TW_OWNER_OF(link, tw_known_object, member);
        TW_TRY(tw_visit_needed_pieces(&self->base, &object->kept.version, source->keeper->keep, err));
        TW_TRY(save_change(&(tw_object_change){.object = object,
                                               .kind = TW_CHANGE_NEW,
                                               .version_text = object->version_text.data,
                                               .read = object->kept.version,
                                               .metadata = object->kept.metadata},
                           out));
    }
    return TW_OK;
}

static tw_status load(tw_source *source, tw_saved position, tw_error *err) {
    tw_object_source *self = (tw_object_source *)source;
    tw_memory *memory = self->base.host->memory;
    tw_status status = TW_OK;
    while (position.size > 0 && status == TW_OK) {
        tw_object_change change = {.read = tw_version_make(memory), .metadata = tw_buffer_make(memory)};
        status = load_change(self, &position, &change);
        status =
            status == TW_OK ? tw_visit_needed_pieces(&self->base, &change.read, source->keeper->check, err) : status;
        status = status == TW_OK ? tw_keep_object_change(self, &change) : status;
        tw_object_changes_free(&change, 1);
    }
    return status;
}

/* What files stored under the same name is laid out differently, so it must not pass for this. */
static tw_status sign(tw_source *source, tw_buffer *out) {
    TW_TRY(save_text(out, ((tw_file_source *)source)->emitter.has_path_ids ? "objects by name" : "objects"));
    return tw_file_source_sign(source, out);
}

const tw_source_keeping tw_object_keeping = {NULL, sign, save, load, replay, NULL};
