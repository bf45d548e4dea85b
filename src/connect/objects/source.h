/* source.h: the state of a source of objects, for the files that share the work.
 *
 *     inbox.c    takes objects from the program
 *     source.c   offers its listings, and knows which objects the table has
 *     update.c   reads new versions, and has files/revision.c emit and keep them
 *     stored.c   saves versions and changes for the next run */
#ifndef TW_CONNECT_OBJECTS_SOURCE_H
#define TW_CONNECT_OBJECTS_SOURCE_H

#include "connect/files/lookup.h"
#include "connect/files/revision.h"
#include "connect/objects/inbox.h"

typedef struct {
    tw_link member;
    tw_lookup_entry by_name;
    tw_kept_file kept;
    tw_buffer version_text; /* The store's, with its zero byte. */
    uint64_t listing;       /* The last that changed it in this run, from 1. */
    char name[];
} tw_known_object;

typedef struct {
    tw_file_source base;
    tw_objects *inbox;
    tw_spool spool;
    tw_link known;
    tw_lookup by_name;
    uint64_t listing; /* The one at hand, from 1. */
    bool was_polled, was_read;
} tw_object_source;

typedef struct {
    tw_known_object *object;
    tw_change_kind kind;
    const char *version_text;    /* Borrowed. */
    const tw_download *download; /* NULL if an earlier run made the change. */
    tw_version read;             /* These two are as in tw_revision. */
    tw_buffer metadata;
} tw_object_change;

extern const tw_source_keeping tw_object_keeping;

/* Adds the object, with no rows, if it is not known. */
TW_MUST_CHECK tw_status tw_find_object(tw_object_source *source, const char *name, tw_known_object **object);
void tw_forget_object(tw_object_source *source, tw_known_object *object);

/* They lie in the lead's scratch. NULL if memory ran out. */
tw_object_change *tw_object_changes_create(size_t count, tw_worker *lead);
void tw_object_changes_free(tw_object_change *changes, size_t count);
TW_MUST_CHECK tw_status tw_update_objects(tw_object_source *source, const tw_delivery *delivery, tw_worker *lead);
/* Emits what scanning has not, if the emitter has a receiver, and keeps the changes. */
TW_MUST_CHECK tw_status tw_apply_object_changes(tw_object_source *source, tw_object_change *changes, size_t count,
                                                tw_worker *lead);
TW_MUST_CHECK tw_status tw_keep_object_change(tw_object_source *source, tw_object_change *change);
TW_MUST_CHECK tw_status tw_note_object_changes(const tw_object_change *changes, size_t count, tw_buffer *note);

#endif
