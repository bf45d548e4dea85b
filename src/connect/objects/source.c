#include "connect/objects/source.h"

#include "base/hash.h"
#include "connect/objects/objects.h"

/* Nothing is listed before the plan is optimised, and a join suffers less from a guess that is too large. */
enum { ROW_GUESS = 1 << 20 };

/* Known objects */

static tw_known_object *member_at(tw_link *link) { return TW_OWNER_OF(link, tw_known_object, member); }

static void free_object(tw_object_source *self, tw_known_object *object) {
    tw_list_remove(&object->member);
    tw_kept_file_free(&object->kept);
    tw_buffer_free(&object->version_text);
    tw_free(self->base.host->memory, object, sizeof *object + strlen(object->name) + 1);
}

tw_status tw_find_object(tw_object_source *source, const char *name, tw_known_object **object) {
    size_t size = strlen(name) + 1;
    uint64_t key = tw_hash_bytes(name, size);
    for (tw_lookup_entry *entry = NULL; (entry = tw_lookup_next(&source->by_name, key, entry));) {
        *object = TW_OWNER_OF(entry, tw_known_object, by_name);
        if (strcmp((*object)->name, name) == 0) {
            return TW_OK;
        }
    }
    tw_memory *memory = source->base.host->memory;
    tw_known_object *added = tw_alloc_zeros(memory, sizeof *added + size);
    TW_TRY_ALLOC(added);
    memcpy(added->name, name, size);
    added->kept = tw_kept_file_make(added->name, memory);
    added->version_text = tw_buffer_make(memory);
    tw_list_add(&source->known, &added->member);
    *object = added;
    return tw_lookup_add(&source->by_name, &added->by_name, key);
}

void tw_forget_object(tw_object_source *source, tw_known_object *object) {
    tw_lookup_remove(&source->by_name, &object->by_name);
    free_object(source, object);
}

/* The source */

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    *facts = tw_file_source_facts((tw_file_source *)source, ROW_GUESS);
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    (void)err;
    tw_object_source *self = (tw_object_source *)source;
    tw_list_init(&self->known);
    tw_spool_init(&self->spool, source->keeper, host->memory);
    self->base.spool = &self->spool;
    self->by_name.memory = host->memory;
    self->listing = 1;
    tw_inbox_open(self->inbox, host);
    return tw_file_source_open(&self->base, host, is_observed);
}

static tw_status end_recovery(tw_object_source *self) {
    self->was_polled = true;
    for (tw_link *link = self->known.next; link != &self->known; link = link->next) {
        TW_TRY(tw_inbox_remember(self->inbox, member_at(link)->name, member_at(link)->version_text.data));
    }
    tw_inbox_end_recovery(self->inbox);
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    tw_object_source *self = (tw_object_source *)source;
    const tw_read_options *options = &self->base.options;
    TW_TRY(self->was_polled ? TW_OK : end_recovery(self));
    TW_TRY(tw_inbox_poll(self->inbox, &offer->has_unit));
    offer->has_unit |= !self->was_read;
    offer->has_ended = !options->is_watched && (!options->max_backlog_rows || self->listing > 1);
    offer->may_retract = self->by_name.count > 0 && !tw_file_source_facts(&self->base, 0).is_append_only;
    return TW_OK;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    tw_object_source *self = (tw_object_source *)source;
    tw_file_source_begin_unit(&self->base, out);
    self->was_read = true;
    tw_delivery delivery = {0};
    for (size_t room = 0; !delivery.ends_listing && (room = tw_file_source_room(&self->base)) > 0;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(tw_inbox_take(self->inbox, room, &delivery, lead));
        tw_status status = tw_update_objects(self, &delivery, lead);
        for (size_t index = 0; index < delivery.count; index++) {
            tw_download_destroy(delivery.downloads[index]);
        }
        TW_TRY(status);
        tw_arena_rewind(&lead->scratch, mark);
    }
    self->listing += delivery.ends_listing;
    if (self->base.options.max_backlog_rows) {
        self->base.host->wake(self->base.host);
    }
    return TW_OK;
}

static void close_source(tw_source *source) {
    tw_object_source *self = (tw_object_source *)source;
    tw_inbox_close(self->inbox);
    while (!tw_list_is_empty(&self->known)) {
        free_object(self, member_at(self->known.next));
    }
    tw_lookup_free(&self->by_name);
    tw_spool_destroy(&self->spool);
    tw_file_source_close(&self->base);
}

static void destroy(tw_source *source) { tw_objects_release(((tw_object_source *)source)->inbox); }

tw_status tw_object_source_create(const tw_object_options *options, tw_arena *arena, tw_source **out,
                                  tw_objects **objects, tw_error *err) {
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .close = close_source,
                                          .destroy = destroy,
                                          .keeping = &tw_object_keeping};
    if (!options->files.path) {
        return tw_fail(err, TW_BAD_VALUE, "a source of objects needs a path, to be known by");
    }
    if (options->has_name_ids && !tw_format_is_whole_file(options->files.format.kind)) {
        return tw_fail(err, TW_BAD_VALUE, "names can be ids only in a format that has one row for each object");
    }
    tw_object_source *self = TW_ZEROS(arena, tw_object_source, 1);
    TW_TRY_ALLOC(self);
    self->base.source.class = &class;
    self->base.emitter.has_path_ids = options->has_name_ids;
    TW_TRY(tw_file_source_init(&self->base, &options->files, arena, err));
    self->inbox = tw_inbox_create(!options->files.is_watched);
    TW_TRY_ALLOC(self->inbox);
    *objects = self->inbox;
    *out = &self->base.source;
    return TW_OK;
}
