#include "index/labels.h"

#include "value/id.h"

enum { MAX_FILTERS = 1024, MAX_VERDICT_BYTES = 32 << 20 };

/* Under the hash of its metadata. */
typedef struct {
    uint32_t number, row_count;
    tw_bytes metadata;
} label;

typedef struct {
    tw_id hash;
    uint64_t version; /* Of the labels, when all had been judged. */
    tw_buffer verdicts;
} known_filter;

static tw_status save_label(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const label *own = tw_entry_payload(table, entry);
    TW_TRY(tw_buffer_append(out, own, offsetof(label, metadata)));
    return tw_save_bytes(out, own->metadata);
}

static tw_status keep_metadata(tw_key_table *table, tw_entry *entry, tw_bytes metadata) {
    label *own = tw_entry_payload(table, entry);
    own->metadata.data = tw_arena_copy(&tw_partition_of(table, entry)->arena, metadata.data, metadata.size);
    own->metadata.size = metadata.size;
    return own->metadata.data ? TW_OK : TW_OUT_OF_MEMORY;
}

static tw_status load_label(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    memcpy(tw_entry_payload(table, entry), tw_saved_take(saved, offsetof(label, metadata)), offsetof(label, metadata));
    return keep_metadata(table, entry, tw_saved_bytes(saved));
}

void tw_labels_init(tw_labels *self, tw_sieve sieve, tw_memory *memory) {
    static const tw_payload_class labels = {save_label, load_label};
    *self = (tw_labels){.sieve = sieve, .cell.kind = TW_POINTER};
    self->hashes = self->spare = self->filters = tw_buffer_make(memory);
    tw_key_table_init(&self->by_metadata, tw_layout_make(&self->cell, 1, false), sizeof(label), &labels, self, memory);
}

static known_filter *filters_of(const tw_labels *self) { return (known_filter *)self->filters.data; }

static size_t filter_count(const tw_labels *self) { return self->filters.size / sizeof(known_filter); }

static uint32_t label_count(const tw_labels *self) { return (uint32_t)(self->hashes.size / sizeof(tw_id)); }

void tw_labels_free(tw_labels *self) {
    for (size_t index = 0; index < filter_count(self); index++) {
        tw_buffer_free(&filters_of(self)[index].verdicts);
    }
    tw_buffer_free(&self->filters);
    tw_buffer_free(&self->hashes);
    tw_buffer_free(&self->spare);
    tw_key_table_free(&self->by_metadata);
}

size_t tw_labels_bytes(const tw_labels *self) {
    return tw_key_table_bytes(&self->by_metadata) + self->hashes.capacity + (filter_count(self) * label_count(self));
}

/* Rows */

static tw_status give_number(tw_labels *self, tw_id hash, uint32_t *number) {
    self->version++;
    if (self->spare.size == 0) {
        TW_TRY(self->hashes.size ? TW_OK : tw_buffer_append(&self->hashes, &(tw_id){0}, sizeof hash));
        *number = label_count(self);
        return tw_buffer_append(&self->hashes, &hash, sizeof hash);
    }
    self->spare.size -= sizeof *number;
    memcpy(number, self->spare.data + self->spare.size, sizeof *number);
    ((tw_id *)self->hashes.data)[*number] = hash;
    for (size_t index = 0; index < filter_count(self); index++) {
        if (*number < filters_of(self)[index].verdicts.size) {
            filters_of(self)[index].verdicts.data[*number] = TW_UNJUDGED;
        }
    }
    return TW_OK;
}

tw_status tw_labels_take(tw_labels *self, tw_bytes metadata, uint32_t *number) {
    tw_id hash = tw_id_hash(metadata.data, metadata.size);
    tw_entry *entry = NULL;
    TW_TRY(tw_key_table_add_record(&self->by_metadata, (const char *)&hash, &entry));
    label *own = tw_entry_payload(&self->by_metadata, entry);
    if (own->number == TW_NO_LABEL) {
        TW_TRY(give_number(self, hash, &own->number));
        TW_TRY(keep_metadata(&self->by_metadata, entry, metadata));
    }
    own->row_count++;
    *number = own->number;
    return TW_OK;
}

static tw_entry *entry_of(const tw_labels *self, uint32_t number) {
    return tw_key_table_find_record(&self->by_metadata, self->hashes.data + (number * sizeof(tw_id)));
}

/* A label lasts to the commit's end, so that rows which replace their like cost no new verdicts. */
tw_status tw_labels_release(tw_labels *self, uint32_t number) {
    tw_entry *entry = entry_of(self, number);
    label *own = tw_entry_payload(&self->by_metadata, entry);
    return --own->row_count ? TW_OK : tw_key_table_touch(&self->by_metadata, entry);
}

tw_status tw_labels_tidy(tw_labels *self, tw_worker *lead) {
    tw_key_table *table = &self->by_metadata;
    tw_entry **entries = NULL;
    size_t count = 0;
    TW_TRY(tw_key_table_list(table, true, &lead->scratch, &entries, &count));
    for (size_t at = 0; at < count; at++) {
        const label *own = tw_entry_payload(table, entries[at]);
        entries[at]->flags = 0;
        if (own->row_count == 0) {
            TW_TRY(tw_buffer_append(&self->spare, &own->number, sizeof own->number));
            ((tw_id *)self->hashes.data)[own->number] = (tw_id){0};
            tw_key_table_litter(table, entries[at], own->metadata.size);
            tw_key_table_remove(table, entries[at]);
        }
    }
    return tw_key_table_tidy(table, lead);
}

/* Filters */

static known_filter take_filter(tw_labels *self, size_t index) {
    known_filter taken = filters_of(self)[index];
    self->filters.size -= sizeof taken;
    memmove(&filters_of(self)[index], &filters_of(self)[index + 1], self->filters.size - (index * sizeof taken));
    return taken;
}

static tw_status recall_filter(tw_labels *self, tw_bytes text, known_filter **out) {
    known_filter found = {tw_id_hash(text.data, text.size), UINT64_MAX, tw_buffer_make(self->filters.memory)};
    TW_TRY(tw_buffer_reserve(&self->filters, sizeof found));
    for (size_t index = filter_count(self); index-- > 0;) {
        if (memcmp(&filters_of(self)[index].hash, &found.hash, sizeof found.hash) == 0) {
            found = take_filter(self, index);
            break;
        }
    }
    while (filter_count(self) >= MAX_FILTERS || filter_count(self) * label_count(self) > MAX_VERDICT_BYTES) {
        known_filter oldest = take_filter(self, 0);
        tw_buffer_free(&oldest.verdicts);
    }
    *out = &filters_of(self)[filter_count(self)];
    **out = found;
    self->filters.size += sizeof found;
    return TW_OK;
}

static tw_status judge_new_labels(const tw_labels *self, tw_bytes text, tw_buffer *verdicts, tw_worker *lead) {
    size_t added = label_count(self) - verdicts->size;
    TW_TRY(tw_buffer_reserve(verdicts, added));
    memset(verdicts->data + verdicts->size, TW_UNJUDGED, added);
    verdicts->size += added;
    tw_bytes *metadata = TW_ARRAY(&lead->scratch, tw_bytes, TW_CHUNK_ROWS);
    uint32_t *numbers = TW_ARRAY(&lead->scratch, uint32_t, TW_CHUNK_ROWS);
    uint8_t *passes = TW_ARRAY(&lead->scratch, uint8_t, TW_CHUNK_ROWS);
    TW_TRY_ALLOC(metadata && numbers && passes);
    for (uint32_t number = TW_NO_LABEL + 1; number < verdicts->size;) {
        uint32_t count = 0;
        for (; number < verdicts->size && count < TW_CHUNK_ROWS; number++) {
            const tw_entry *entry = verdicts->data[number] == TW_UNJUDGED ? entry_of(self, number) : NULL;
            if (entry) {
                metadata[count] = ((const label *)tw_entry_payload(&self->by_metadata, entry))->metadata;
                numbers[count++] = number;
            }
        }
        TW_TRY(tw_check_cancelled(lead));
        TW_TRY(count ? self->sieve.sift(self->sieve.context, text, metadata, count, passes, &lead->error) : TW_OK);
        for (uint32_t at = 0; at < count; at++) {
            verdicts->data[numbers[at]] = passes[at] ? TW_PASSES : TW_FAILS;
        }
    }
    return TW_OK;
}

tw_status tw_labels_judge(tw_labels *self, tw_bytes filter, const uint8_t **verdicts, tw_worker *lead) {
    known_filter *known = NULL;
    TW_TRY(recall_filter(self, filter, &known));
    if (known->version != self->version) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        tw_status status = judge_new_labels(self, filter, &known->verdicts, lead);
        tw_arena_rewind(&lead->scratch, mark);
        TW_TRY(status);
        known->version = self->version;
    }
    /* The next query's filter may push this one out. */
    *verdicts = tw_arena_copy(&lead->scratch, known->verdicts.data, known->verdicts.size);
    return *verdicts ? TW_OK : TW_OUT_OF_MEMORY;
}
