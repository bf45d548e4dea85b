/* inbox.h: where the program's threads leave objects for the engine. It implements thalweg/objects.h, and this is the
 * engine's side of it.
 *
 * It may outlive the run and the plan, so it has memory of its own. The first listing is taken as it comes, and only so
 * much of it waits here. A later one is taken once it is whole, and the next waits for that. */
#ifndef TW_CONNECT_OBJECTS_INBOX_H
#define TW_CONNECT_OBJECTS_INBOX_H

#include "connect/files/list.h"
#include "connect/files/version.h"
#include "connect/source.h"
#include "thalweg/objects.h"

struct tw_download {
    tw_objects *inbox; /* Held. */
    tw_version bytes;  /* Its pieces are blocks as they came, not records. */
    /* The rest is set when it is handed in. */
    tw_link queued;
    tw_object object; /* With no version, it was removed. */
    tw_buffer texts;  /* Holds those of `object`. */
};

static inline uint64_t tw_download_size(const tw_download *download) { return download->bytes.seam.offset; }
tw_contents tw_download_contents(const tw_download *download);

/* Both the source and the program must release it. NULL if memory ran out. */
tw_objects *tw_inbox_create(bool has_one_listing);
void tw_inbox_open(tw_objects *inbox, tw_host *host);
/* Drops all that waits, and gives its disk space back. */
void tw_inbox_close(tw_objects *inbox);

/* Adds to what tw_objects_recall() will give, until tw_inbox_end_recovery(). */
TW_MUST_CHECK tw_status tw_inbox_remember(tw_objects *inbox, const char *name, const char *version);
void tw_inbox_end_recovery(tw_objects *inbox);

/* Whether tw_inbox_take() would give something without waiting. Fails if the program has given up. */
TW_MUST_CHECK tw_status tw_inbox_poll(tw_objects *inbox, bool *is_ready);

typedef struct {
    tw_download **downloads; /* The taker destroys them. */
    size_t count;
    bool ends_listing;
} tw_delivery;

/* Takes at most `limit`, and waits if the first listing has more to come. The array lies in the lead's scratch. */
TW_MUST_CHECK tw_status tw_inbox_take(tw_objects *inbox, size_t limit, tw_delivery *delivery, tw_worker *lead);

#endif
