/* What a persisted source stores of its files, and makes of that in the next run.
 *
 * A position lists every file with its version, and a note lists batches of changes. Both point to the spool for bytes.
 */
#include "connect/files/watched.h"
#include "connect/signature.h"
#include "state/layout.h"

typedef struct {
    uint64_t device, inode, size, modified_ns, changed_ns, owner;
    uint64_t is_racy;
} stored_stamp;

static tw_status save_file(const tw_file_change *of, tw_buffer *out) {
    const tw_stamp *stamp = &of->verdict.stamp;
    const char *path = of->file->node->path;
    stored_stamp stored = {
        stamp->device, stamp->inode, stamp->size, (uint64_t)stamp->modified_ns, (uint64_t)stamp->changed_ns,
        stamp->owner,  of->is_racy};
    TW_TRY(tw_save_bytes(out, (tw_bytes){path, strlen(path) + 1}));
    TW_TRY(tw_buffer_append(out, &stored, sizeof stored));
    TW_TRY(tw_version_save(&of->read, out));
    return tw_save_bytes(out, (tw_bytes){of->metadata.data, of->metadata.size});
}

/* Finding files by path */

static uint64_t key_of(const char *path) { return tw_hash_bytes(path, strlen(path)); }

/* A file that is not in the tree has a node of its own, with no parent. */
static tw_status add_lost_file(tw_watched_source *self, const char *path, tw_watched_file **out) {
    size_t size = strlen(path) + 1;
    tw_path_node *node = tw_arena_zeros(&self->base.arena, sizeof *node + size);
    TW_TRY_ALLOC(node);
    memcpy(node->path, path, size);
    TW_TRY(tw_watched_add(self, node));
    *out = node->file;
    tw_list_remove(&node->file->queued);
    tw_list_add(&self->lost, &node->file->queued);
    return tw_lookup_add(&self->by_path, &node->file->by_path, key_of(path));
}

static tw_status file_at(tw_watched_source *self, const char *path, tw_watched_file **out) {
    bool is_first = self->by_path.count == 0;
    for (tw_link *link = self->files.next; is_first && link != &self->files; link = link->next) {
        tw_watched_file *file = TW_OWNER_OF(link, tw_watched_file, member);
        TW_TRY(tw_lookup_add(&self->by_path, &file->by_path, key_of(file->node->path)));
    }
    for (tw_lookup_entry *entry = NULL; (entry = tw_lookup_next(&self->by_path, key_of(path), entry));) {
        *out = TW_OWNER_OF(entry, tw_watched_file, by_path);
        if (strcmp((*out)->node->path, path) == 0) {
            return TW_OK;
        }
    }
    return add_lost_file(self, path, out);
}

static tw_status load_file(tw_watched_source *self, tw_saved *saved, tw_file_change *into) {
    tw_memory *memory = self->base.host->memory;
    *into = (tw_file_change){.read = tw_version_make(memory), .metadata = tw_buffer_make(memory)};
    TW_TRY(file_at(self, tw_saved_bytes(saved).data, &into->file));
    const stored_stamp *stored = tw_saved_take(saved, sizeof *stored);
    into->verdict.stamp = (tw_stamp){
        stored->device,          stored->inode, stored->size, (int64_t)stored->modified_ns, (int64_t)stored->changed_ns,
        (uint32_t)stored->owner, TW_PATH_FILE,  false};
    into->is_racy = stored->is_racy;
    TW_TRY(tw_version_load(&into->read, saved));
    tw_bytes metadata = tw_saved_bytes(saved);
    return tw_buffer_append(&into->metadata, metadata.data, metadata.size);
}

/* Notes */

tw_status tw_note_changes(const tw_file_change *changes, size_t count, tw_buffer *note) {
    size_t start = note->size;
    uint64_t noted_count = 0;
    TW_TRY(tw_save_word(note, 0));
    for (const tw_file_change *at = changes; at < changes + count; at++) {
        if (at->verdict.kind != TW_CHANGE_UNSETTLED && at->verdict.kind != TW_CHANGE_UNREADABLE) {
            TW_TRY(tw_save_word(note, at->verdict.kind));
            TW_TRY(save_file(at, note));
            noted_count++;
        }
    }
    tw_store_word(note->data + start, noted_count);
    return TW_OK;
}

static tw_status replay_batch(tw_watched_source *self, tw_saved *note, tw_worker *lead) {
    size_t count = tw_saved_word(note);
    tw_file_change *changes = TW_ZEROS(&lead->scratch, tw_file_change, count);
    TW_TRY_ALLOC(changes);
    tw_status status = TW_OK;
    for (size_t index = 0; index < count && status == TW_OK; index++) {
        tw_change_kind kind = (tw_change_kind)tw_saved_word(note);
        status = load_file(self, note, &changes[index]);
        changes[index].verdict.kind = kind;
    }
    status = status == TW_OK ? tw_repeat_changes(self, changes, count, lead) : status;
    tw_free_changes(changes, count);
    return status;
}

static tw_status replay(tw_source *source, tw_saved note, tw_receiver out, tw_worker *lead) {
    tw_watched_source *self = (tw_watched_source *)source;
    tw_file_source_begin_unit(&self->base, out);
    while (note.size > 0) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(replay_batch(self, &note, lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

/* Positions */

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    tw_watched_source *self = (tw_watched_source *)source;
    for (tw_link *link = self->files.next; link != &self->files; link = link->next) {
        tw_watched_file *file = TW_OWNER_OF(link, tw_watched_file, member);
        if (file->read_stamp.kind == TW_PATH_FILE) {
            TW_TRY(tw_visit_needed_pieces(&self->base, &file->kept.version, source->keeper->keep, err));
            TW_TRY(save_file(&(tw_file_change){.file = file,
                                               .verdict.stamp = file->read_stamp,
                                               .read = file->kept.version,
                                               .metadata = file->kept.metadata,
                                               .is_racy = file->was_read_racily},
                             out));
        }
    }
    return TW_OK;
}

static tw_status load(tw_source *source, tw_saved position, tw_error *err) {
    tw_watched_source *self = (tw_watched_source *)source;
    tw_status status = TW_OK;
    while (position.size > 0 && status == TW_OK) {
        tw_file_change change;
        status = load_file(self, &position, &change);
        status =
            status == TW_OK ? tw_visit_needed_pieces(&self->base, &change.read, source->keeper->check, err) : status;
        change.verdict.kind = TW_CHANGE_NEW;
        status = status == TW_OK ? tw_keep_change(self, &change) : status;
        tw_free_changes(&change, 1);
    }
    return status;
}

tw_status tw_file_source_sign(tw_source *source, tw_buffer *out) {
    const tw_read_options *options = &((tw_file_source *)source)->options;
    const tw_csv_dialect *csv = &options->format.csv;
    const char settings[] = {(char)options->format.kind,
                             (char)(csv->delimiter ? csv->delimiter : ','),
                             (char)(csv->quote ? csv->quote : '"'),
                             csv->escape,
                             csv->comment,
                             (char)csv->ignores_quotes,
                             (char)csv->ignores_doubled_quotes,
                             (char)options->is_append_only,
                             (char)options->skips_contents};
    TW_TRY(tw_buffer_append(out, settings, sizeof settings));
    /* Settings that are left out add nothing. */
    const char *encoding = options->format.encoding;
    TW_TRY(csv->delimiter || csv->decimal_mark ? tw_save_word(out, (csv->delimiter << 8) | csv->decimal_mark) : TW_OK);
    TW_TRY(encoding ? tw_save_bytes(out, (tw_bytes){encoding, strlen(encoding)}) : TW_OK);
    return tw_sign_fields(options->format.fields, options->format.field_count, out);
}

/* The next run follows what this one has read, so static files are read as watched ones are, once. */
static tw_source *prepare(tw_source *source, tw_arena *arena) {
    const tw_file_source *given = (tw_file_source *)source;
    tw_file_source *watched = tw_watched_source_create(arena);
    if (watched) {
        const tw_source_class *class = watched->source.class;
        *watched = *given;
        watched->source.class = class;
    }
    return (tw_source *)watched;
}

const tw_source_keeping tw_file_keeping = {prepare, tw_file_source_sign, save, load, replay, NULL};
