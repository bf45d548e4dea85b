#include "persist/journal.h"

#include "state/saved_chunk.h"

/* A commit's bulk goes to a blob whenever it has this much, so a commit of any size streams through. */
enum { BULK_BYTES = 256 << 10, KEPT_BYTES = 1 << 20 };

void tw_journal_init(tw_journal *journal, tw_blobs *blobs, tw_memory *memory) {
    *journal = (tw_journal){.blobs = blobs};
    journal->pending = journal->parts = journal->bulk = tw_buffer_make(memory);
    tw_mutex_init(&journal->mutex);
}

void tw_journal_free(tw_journal *journal) {
    if (journal->pending.memory) {
        tw_stored_close(&journal->segment);
        tw_buffer_free(&journal->pending);
        tw_buffer_free(&journal->parts);
        tw_buffer_free(&journal->bulk);
        tw_mutex_destroy(&journal->mutex);
    }
}

static void clear(tw_buffer *buffer) {
    if (buffer->capacity > KEPT_BYTES) {
        tw_buffer_free(buffer);
    }
    buffer->size = 0;
}

tw_status tw_journal_begin_segment(tw_journal *journal, uint64_t number, uint64_t found_size, tw_buffer *catalog,
                                   tw_error *err) {
    TW_TRY(tw_save_word(catalog, journal->segment.folder ? journal->segment.size : found_size));
    /* Only the last segment may have a torn tail. */
    TW_TRY(journal->segment.folder ? tw_stored_sync(&journal->segment, err) : TW_OK);
    tw_stored_close(&journal->segment);
    TW_TRY(tw_stored_create(&journal->segment, journal->blobs->folder, TW_JOURNAL, number, err));
    TW_TRY(tw_record_append(&journal->segment, TW_RECORD_CATALOG, catalog, err));
    return tw_stored_sync(&journal->segment, err);
}

static tw_status append_part(tw_buffer *out, tw_part_kind kind, uint64_t subject, tw_bytes bytes) {
    TW_TRY(tw_buffer_append(out, (uint64_t[]){kind, subject}, 2 * sizeof(uint64_t)));
    return tw_save_bytes(out, bytes);
}

tw_status tw_journal_add(tw_journal *journal, tw_part_kind kind, uint64_t subject, tw_bytes bytes) {
    tw_mutex_lock(&journal->mutex);
    tw_status status = append_part(&journal->parts, kind, subject, bytes);
    tw_mutex_unlock(&journal->mutex);
    return status;
}

static tw_status spill(tw_journal *journal, tw_error *err) {
    tw_buffer *bulk = &journal->bulk;
    if (bulk->size < BULK_BYTES || !journal->blobs) {
        return TW_OK;
    }
    tw_blob blob = {0, bulk->size, tw_hash_bytes(bulk->data, bulk->size)};
    TW_TRY(journal->blobs->keeper.write(&journal->blobs->keeper, &blob, bulk->data, err));
    clear(bulk);
    return append_part(&journal->parts, TW_PART_BLOB, 0, (tw_bytes){(const char *)&blob, sizeof blob});
}

static tw_status add_bulk(tw_journal *journal, tw_part_kind kind, uint64_t subject, const tw_chunk *chunk,
                          tw_error *err) {
    tw_buffer *bulk = &journal->bulk;
    TW_TRY(append_part(bulk, kind, subject, (tw_bytes){0}));
    size_t start = bulk->size;
    TW_TRY(tw_chunk_save(chunk, bulk));
    tw_store_word(bulk->data + start - sizeof(uint64_t), bulk->size - start);
    return spill(journal, err);
}

tw_status tw_journal_add_bulk(tw_journal *journal, tw_bytes bulk, tw_error *err) {
    TW_TRY(tw_buffer_append(&journal->bulk, bulk.data, bulk.size));
    return spill(journal, err);
}

tw_status tw_journal_add_chunk(tw_journal *journal, tw_part_kind kind, uint64_t subject, const tw_chunk *chunk,
                               tw_error *err) {
    tw_mutex_lock(&journal->mutex);
    tw_status status = add_bulk(journal, kind, subject, chunk, err);
    tw_mutex_unlock(&journal->mutex);
    return status;
}

tw_status tw_journal_end_commit(tw_journal *journal, const tw_commit_head *head) {
    tw_buffer *pending = &journal->pending;
    size_t size = sizeof(tw_record_header) + sizeof *head + journal->parts.size + journal->bulk.size;
    size_t start = pending->size;
    TW_TRY(tw_buffer_reserve(pending, size));
    TW_TRY(tw_record_begin(pending));
    TW_TRY(tw_buffer_append(pending, head, sizeof *head));
    TW_TRY(tw_buffer_append(pending, journal->parts.data, journal->parts.size));
    TW_TRY(tw_buffer_append(pending, journal->bulk.data, journal->bulk.size));
    tw_record_seal(pending->data + start, size, TW_RECORD_COMMIT, &journal->segment, journal->segment.size + start);
    journal->written_bytes += size;
    clear(&journal->parts);
    clear(&journal->bulk);
    return TW_OK;
}

/* The blobs go first, so that no record that a crash leaves can point to one that it does not. */
tw_status tw_journal_sync(tw_journal *journal, tw_error *err) {
    tw_buffer *pending = &journal->pending;
    TW_TRY(tw_blobs_sync(journal->blobs, err));
    TW_TRY(tw_stored_write(&journal->segment, tw_stored_reserve(&journal->segment, pending->size), pending->data,
                           pending->size, err));
    clear(pending);
    return tw_stored_sync(&journal->segment, err);
}

typedef struct {
    tw_record_visitor *visit;
    void *context;
    const tw_stored_file *segment;
    uint64_t earlier_size; /* Of the segment before, or UINT64_MAX if that is not read. */
    tw_error *err;
} reading;

/* No checksum shows that a segment has lost whole records from its end. */
static tw_status visit_unless_cut(void *context, tw_record_kind kind, tw_saved payload) {
    const reading *job = context;
    if (kind == TW_RECORD_CATALOG) {
        payload.size -= sizeof(uint64_t);
        if (job->earlier_size < tw_load_word(payload.next + payload.size)) {
            return tw_refuse_damage(job->segment->folder, TW_JOURNAL, job->segment->number - 1, "is cut short",
                                    job->err);
        }
    }
    return job->visit(job->context, kind, payload);
}

tw_status tw_journal_read(tw_folder *folder, uint64_t first, uint64_t last, tw_record_visitor *visit, void *context,
                          tw_sound_part *sound, tw_error *err) {
    tw_status status = TW_OK;
    tw_stored_file segment = {.size = UINT64_MAX};
    for (uint64_t number = first; number <= last && status == TW_OK; number++) {
        reading job = {visit, context, &segment, segment.size, err};
        status = tw_stored_open(&segment, folder, TW_JOURNAL, number, err);
        status = status == TW_OK ? tw_each_record(&segment, visit_unless_cut, &job, number == last ? sound : NULL, err)
                                 : status;
        tw_stored_close(&segment);
    }
    return status;
}

static tw_status each_part_in_blob(const tw_blob *blob, tw_blobs *blobs, tw_part_visitor *visit, void *context,
                                   tw_error *err) {
    tw_buffer bytes = tw_buffer_make(blobs->folder->memory);
    tw_status status = tw_buffer_reserve(&bytes, blob->size);
    status = status == TW_OK ? blobs->keeper.read(&blobs->keeper, blob, bytes.data, err) : status;
    status = status == TW_OK ? tw_each_part((tw_saved){bytes.data, blob->size}, NULL, visit, context, err) : status;
    tw_buffer_free(&bytes);
    return status;
}

tw_status tw_each_part(tw_saved parts, tw_blobs *blobs, tw_part_visitor *visit, void *context, tw_error *err) {
    while (parts.size > 0) {
        tw_part part = {.kind = (tw_part_kind)tw_saved_word(&parts)};
        part.subject = tw_saved_word(&parts);
        tw_bytes bytes = tw_saved_bytes(&parts);
        part.bytes = (tw_saved){(char *)bytes.data, bytes.size};
        TW_TRY(part.kind == TW_PART_BLOB && blobs
                   ? each_part_in_blob((const tw_blob *)bytes.data, blobs, visit, context, err)
                   : visit(context, &part));
    }
    return TW_OK;
}
