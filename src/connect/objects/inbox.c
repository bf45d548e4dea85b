#include "connect/objects/inbox.h"

#include <stdlib.h>

enum {
    MAX_WAITING_BYTES = 32 << 20,
    MAX_WAITING_OBJECTS = 4096,
    MAX_PIECE_BYTES = 1 << 20,
    INTERRUPT_CHECK_MS = 50,
};

struct tw_objects {
    tw_memory *memory;
    bool has_one_listing;
    _Atomic size_t reference_count;

    tw_mutex spool_mutex; /* Guards the next two against closing. Polling never waits for the disk. */
    tw_spool spool;
    bool has_spool;

    tw_mutex mutex; /* Guards the rest. */
    tw_condition has_changed;
    tw_host *host;        /* NULL unless the source is open. */
    tw_buffer remembered; /* Names and versions, each ending in a zero byte. */
    tw_link queue;
    uint64_t queued_count, queued_bytes;
    bool has_recovered;
    bool is_past_first; /* The first listing has been taken. */
    bool is_whole;      /* The queue has all the rest of a listing. */
    bool was_aborted;
};

/* Lifetime */

tw_objects *tw_inbox_create(bool has_one_listing) {
    tw_objects *self = calloc(1, sizeof *self);
    tw_memory *memory = self ? tw_memory_create() : NULL;
    if (!memory) {
        free(self);
        return NULL;
    }
    self->memory = memory;
    self->has_one_listing = has_one_listing;
    self->reference_count = 2;
    self->remembered = tw_buffer_make(memory);
    tw_mutex_init(&self->spool_mutex);
    tw_mutex_init(&self->mutex);
    tw_condition_init(&self->has_changed);
    tw_list_init(&self->queue);
    return self;
}

void tw_objects_release(tw_objects *objects) {
    if (objects && --objects->reference_count == 0) {
        tw_buffer_free(&objects->remembered);
        tw_condition_destroy(&objects->has_changed);
        tw_mutex_destroy(&objects->mutex);
        tw_mutex_destroy(&objects->spool_mutex);
        tw_memory_destroy(objects->memory);
        free(objects);
    }
}

static void unlock_with_news(tw_objects *self) {
    tw_mutex_unlock(&self->mutex);
    tw_condition_wake_all(&self->has_changed);
}

void tw_inbox_open(tw_objects *inbox, tw_host *host) {
    tw_spool_init(&inbox->spool, NULL, inbox->memory);
    inbox->has_spool = true;
    inbox->host = host;
}

static tw_download *dequeue(tw_objects *self) {
    tw_download *download = TW_OWNER_OF(self->queue.next, tw_download, queued);
    tw_list_remove(&download->queued);
    self->queued_count--;
    self->queued_bytes -= tw_download_size(download);
    return download;
}

void tw_inbox_close(tw_objects *inbox) {
    tw_mutex_lock(&inbox->spool_mutex);
    inbox->has_spool = false;
    tw_spool_destroy(&inbox->spool);
    tw_mutex_unlock(&inbox->spool_mutex);
    tw_mutex_lock(&inbox->mutex);
    inbox->host = NULL;
    while (inbox->queued_count > 0) {
        tw_download_destroy(dequeue(inbox));
    }
    unlock_with_news(inbox);
}

/* Recovery */

static tw_status append_text(tw_buffer *texts, const char *text) {
    return text ? tw_buffer_append(texts, text, strlen(text) + 1) : TW_OK;
}

static const char *next_text(const char **rest) {
    const char *text = *rest;
    *rest += strlen(text) + 1;
    return text;
}

tw_status tw_inbox_remember(tw_objects *inbox, const char *name, const char *version) {
    TW_TRY(append_text(&inbox->remembered, name));
    return append_text(&inbox->remembered, version);
}

void tw_inbox_end_recovery(tw_objects *inbox) {
    tw_mutex_lock(&inbox->mutex);
    inbox->has_recovered = true;
    unlock_with_news(inbox);
}

tw_status tw_objects_recall(tw_objects *objects, tw_status (*on_object)(void *context, const tw_object *object),
                            void *context) {
    tw_buffer texts = tw_buffer_make(objects->memory);
    tw_mutex_lock(&objects->mutex);
    while (objects->host && !objects->has_recovered) {
        tw_condition_wait(&objects->has_changed, &objects->mutex);
    }
    tw_status status = objects->host ? TW_OK : TW_CLOSED;
    if (status == TW_OK) {
        texts = objects->remembered;
        objects->remembered = tw_buffer_make(objects->memory);
    }
    tw_mutex_unlock(&objects->mutex);
    for (const char *rest = texts.data; status == TW_OK && rest && rest < texts.data + texts.size;) {
        tw_object object = {.name = next_text(&rest)};
        object.version = next_text(&rest);
        status = on_object(context, &object);
    }
    tw_buffer_free(&texts);
    return status;
}

/* Downloads */

tw_download *tw_download_create(tw_objects *objects) {
    tw_download *self = tw_alloc(objects->memory, sizeof *self);
    if (self) {
        objects->reference_count++;
        *self = (tw_download){
            .inbox = objects, .bytes = tw_version_make(objects->memory), .texts = tw_buffer_make(objects->memory)};
    }
    return self;
}

static tw_status append_pieces(tw_download *self, tw_bytes bytes, tw_error *err) {
    for (size_t done = 0; done < bytes.size; done += MAX_PIECE_BYTES) {
        tw_piece piece = {.offset = tw_download_size(self), .size = TW_MIN(bytes.size - done, MAX_PIECE_BYTES)};
        TW_TRY(tw_spool_write(&self->inbox->spool, &piece, bytes.data + done, err));
        TW_TRY(tw_buffer_append(&self->bytes.pieces, &piece, sizeof piece));
        self->bytes.seam.offset += piece.size;
    }
    return TW_OK;
}

tw_status tw_download_append(tw_download *download, tw_bytes bytes, tw_error *err) {
    tw_objects *inbox = download->inbox;
    *err = (tw_error){0};
    tw_mutex_lock(&inbox->spool_mutex);
    tw_status status = inbox->has_spool ? append_pieces(download, bytes, err) : TW_CLOSED;
    tw_mutex_unlock(&inbox->spool_mutex);
    return status == TW_OK ? TW_OK : tw_error_complete(err, status);
}

tw_contents tw_download_contents(const tw_download *download) {
    return (tw_contents){-1, &download->bytes, &download->inbox->spool};
}

void tw_download_destroy(tw_download *download) {
    if (!download) {
        return;
    }
    tw_objects *inbox = download->inbox;
    tw_mutex_lock(&inbox->spool_mutex);
    if (inbox->has_spool) {
        tw_version_release(&download->bytes, &(tw_version){0}, &inbox->spool);
    }
    tw_mutex_unlock(&inbox->spool_mutex);
    tw_buffer_free(&download->bytes.pieces);
    tw_buffer_free(&download->texts);
    tw_free(inbox->memory, download, sizeof *download);
    tw_objects_release(inbox);
}

/* Handing in */

static bool is_accepting(const tw_objects *self) {
    return self->host && !self->was_aborted && !(self->has_one_listing && (self->is_whole || self->is_past_first));
}

static bool is_full(const tw_objects *self) {
    bool has_plenty = self->queued_bytes >= MAX_WAITING_BYTES || self->queued_count >= MAX_WAITING_OBJECTS;
    return self->is_whole || (has_plenty && !self->is_past_first);
}

static tw_status describe(tw_download *self, const tw_object *object) {
    TW_TRY(append_text(&self->texts, object->name));
    TW_TRY(append_text(&self->texts, object->version));
    TW_TRY(append_text(&self->texts, object->metadata ? object->metadata : "null"));
    const char *rest = self->texts.data;
    self->object.name = next_text(&rest);
    self->object.version = object->version ? next_text(&rest) : NULL;
    self->object.metadata = next_text(&rest);
    return TW_OK;
}

static tw_status enqueue(tw_objects *self, tw_download *download) {
    tw_mutex_lock(&self->mutex);
    while (is_accepting(self) && is_full(self)) {
        tw_condition_wait(&self->has_changed, &self->mutex);
    }
    tw_status status = is_accepting(self) ? TW_OK : TW_CLOSED;
    if (status == TW_OK) {
        tw_list_add(&self->queue, &download->queued);
        self->queued_bytes += tw_download_size(download);
        if (self->queued_count++ == 0 && !self->is_past_first) {
            self->host->wake(self->host);
        }
    }
    unlock_with_news(self);
    return status;
}

tw_status tw_objects_put(tw_objects *objects, const tw_object *object, tw_download *download) {
    TW_TRY_ALLOC(download);
    tw_status status = describe(download, object);
    status = status == TW_OK ? enqueue(objects, download) : status;
    if (status != TW_OK) {
        tw_download_destroy(download);
    }
    return status;
}

tw_status tw_objects_remove(tw_objects *objects, const char *name) {
    return tw_objects_put(objects, &(tw_object){.name = name}, tw_download_create(objects));
}

tw_status tw_objects_commit(tw_objects *objects) {
    tw_mutex_lock(&objects->mutex);
    tw_status status = is_accepting(objects) ? TW_OK : TW_CLOSED;
    if (status == TW_OK && (objects->queued_count > 0 || !objects->is_past_first)) {
        objects->is_whole = true;
        objects->host->wake(objects->host);
    }
    unlock_with_news(objects);
    return status;
}

void tw_objects_abort(tw_objects *objects) {
    tw_mutex_lock(&objects->mutex);
    objects->was_aborted = true;
    if (objects->host) {
        objects->host->wake(objects->host);
    }
    unlock_with_news(objects);
}

/* Taking */

static tw_status check(const tw_objects *self, bool *is_ready) {
    *is_ready = self->is_whole || (self->queued_count > 0 && !self->is_past_first);
    return self->was_aborted && !self->is_whole ? TW_CALLBACK_FAILED : TW_OK;
}

tw_status tw_inbox_poll(tw_objects *inbox, bool *is_ready) {
    tw_mutex_lock(&inbox->mutex);
    tw_status status = check(inbox, is_ready);
    tw_mutex_unlock(&inbox->mutex);
    return status;
}

static tw_status await_ready(tw_objects *self, tw_worker *lead) {
    for (;;) {
        bool is_ready = false;
        tw_mutex_lock(&self->mutex);
        tw_status status = check(self, &is_ready);
        bool must_wait = status == TW_OK && !is_ready;
        if (must_wait) {
            tw_condition_wait_ms(&self->has_changed, &self->mutex, INTERRUPT_CHECK_MS);
        }
        tw_mutex_unlock(&self->mutex);
        if (!must_wait) {
            return status;
        }
        TW_TRY(tw_check_cancelled_now(lead));
    }
}

tw_status tw_inbox_take(tw_objects *inbox, size_t limit, tw_delivery *delivery, tw_worker *lead) {
    *delivery = (tw_delivery){.downloads = TW_ARRAY(&lead->scratch, tw_download *, limit)};
    TW_TRY_ALLOC(delivery->downloads);
    TW_TRY(await_ready(inbox, lead));
    tw_mutex_lock(&inbox->mutex);
    while (delivery->count < limit && inbox->queued_count > 0) {
        delivery->downloads[delivery->count++] = dequeue(inbox);
    }
    delivery->ends_listing = inbox->is_whole && inbox->queued_count == 0;
    inbox->is_whole &= !delivery->ends_listing;
    inbox->is_past_first |= delivery->ends_listing;
    unlock_with_news(inbox);
    return TW_OK;
}
