/* objects.h: a table from the objects of a store that the program lists and fetches, such as a bucket.
 *
 * The engine reads objects as it reads files (files.h), and works out which rows a new version changes. The program
 * makes these calls between tw_run_create() and the run's end, from a thread other than the one in tw_run_wait():
 *
 *     tw_objects_recall()                         what earlier runs have read
 *     for each listing of the store:
 *         tw_objects_remove(), tw_objects_put()   each name that differs, at most once
 *         tw_objects_commit()
 *
 * A listing's changes share a commit, unless `max_backlog_rows` cuts it between objects. The run's first commit waits
 * for the first listing, and decodes its objects as they come. Once the run has ended, calls give TW_CLOSED. */
#ifndef THALWEG_OBJECTS_H
#define THALWEG_OBJECTS_H

#include "thalweg/files.h"

typedef struct tw_objects tw_objects;
typedef struct tw_download tw_download;

typedef struct tw_object_options {
    /* `path` only names the source, and `name_pattern` is not used. Unless it is watched, it has one listing. */
    tw_read_options files;
    /* For formats with a row per object: its id is that of the object's name as a key of type str. Otherwise ids are
     * those of a file with that path. */
    bool has_name_ids;
} tw_object_options;

/* All of it is copied. */
typedef struct tw_object {
    const char *name;
    const char *version;  /* Any text. The engine only gives it back to the next run. */
    const char *metadata; /* Compact JSON, for the column `_metadata`. May be NULL if the table has none. */
} tw_object;

/* On success the caller owns `*objects`, and ends it with tw_objects_release(). Fails as plan.h describes. */
TW_API tw_table *tw_read_objects(tw_plan *plan, const tw_object_options *options, tw_objects **objects);
TW_API void tw_objects_release(tw_objects *objects);

/* Waits until the run has recovered. Then calls `on_object` for each that persistence has kept, without its metadata,
 * and stops if that fails. Only the first call finds any. */
TW_API TW_MUST_CHECK tw_status tw_objects_recall(tw_objects *objects,
                                                 tw_status (*on_object)(void *context, const tw_object *object),
                                                 void *context);

/* Gathers an object's bytes in a private file. Several downloads may go on at once, each in one thread at a time. NULL
 * if memory ran out. */
TW_API tw_download *tw_download_create(tw_objects *objects);
TW_API TW_MUST_CHECK tw_status tw_download_append(tw_download *download, tw_bytes bytes, tw_error *err);
/* `download` may be NULL. */
TW_API void tw_download_destroy(tw_download *download);

/* These two wait while the engine is behind. This one adds or replaces an object, and always destroys `download`. */
TW_API TW_MUST_CHECK tw_status tw_objects_put(tw_objects *objects, const tw_object *object, tw_download *download);
/* Does nothing if the table has no such object. */
TW_API TW_MUST_CHECK tw_status tw_objects_remove(tw_objects *objects, const char *name);
/* Ends a listing. */
TW_API TW_MUST_CHECK tw_status tw_objects_commit(tw_objects *objects);
/* Drops the listing at hand, and ends the run with TW_CALLBACK_FAILED once the earlier ones are committed. */
TW_API void tw_objects_abort(tw_objects *objects);

#endif
