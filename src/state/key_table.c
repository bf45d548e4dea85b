/* Finding, adding and removing entries. */
#include "state/buckets.h"

enum {
    MAX_ENTRIES = 1 << 24,
    BUCKET_LOOKAHEAD = 64,
    ENTRY_LOOKAHEAD = 32,
    CACHE_LINE_BYTES = 64,
};

static char *const no_pages[1];

TW_INLINE uint32_t number_in(const tw_bucket *self, uint32_t slot) {
    uint32_t with_byte_before;
    memcpy(&with_byte_before, (const char *)self + (TW_BUCKET_SLOTS - 1) + ((size_t)3 * slot), sizeof with_byte_before);
    return with_byte_before >> 8;
}

void tw_key_table_init(tw_key_table *table, tw_layout key, uint32_t payload_bytes, const tw_payload_class *payload,
                       void *owner, tw_memory *memory) {
    *table = (tw_key_table){.key = key, .payload = payload, .owner = owner, .memory = memory};
    table->entry_bytes = tw_payload_offset(table) + payload_bytes;
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        table->buckets[index] = (tw_buckets){(tw_bucket *)&tw_no_bucket, no_pages, 0};
    }
}

static void clear_list(tw_buffer *list, size_t keep_bytes) {
    if (list->capacity > keep_bytes) {
        tw_buffer_free(list);
    }
    list->size = 0;
}

void tw_partition_clear(tw_key_table *table, uint32_t index, size_t keep_bytes) {
    tw_partition *partition = table->partitions[index];
    tw_buckets *buckets = &table->buckets[index];
    if (keep_bytes && buckets->mask == 0 && buckets->at != &tw_no_bucket) {
        *buckets->at = (tw_bucket){0};
        partition->room = TW_MAX_USED_PER_BUCKET;
    } else {
        tw_buckets_free(table, index);
    }
    buckets->pages = no_pages;
    clear_list(&partition->pages, keep_bytes);
    clear_list(&partition->touched, keep_bytes);
    tw_arena_reset(&partition->arena, keep_bytes);
    if (partition->has_spares) {
        partition->spares = (tw_spares){0};
        partition->has_spares = false;
    }
    tw_arena_reset(&partition->staging, keep_bytes);
    partition->entry_count = partition->number_count = 0;
    partition->garbage_bytes = 0;
}

void tw_key_table_free(tw_key_table *table) {
    tw_key_table_pay(table, ~(tw_partition_set)0);
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        if (table->partitions[index]) {
            tw_partition_clear(table, index, 0);
            tw_free(table->memory, table->partitions[index], sizeof(tw_partition));
            table->partitions[index] = NULL;
        }
    }
    table->touched = table->untidy = 0;
}

size_t tw_key_table_count(const tw_key_table *table) {
    size_t count = 0;
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        count += table->partitions[index] ? table->partitions[index]->entry_count : 0;
    }
    return count;
}

size_t tw_key_table_bytes(const tw_key_table *table) {
    size_t size = 0;
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        const tw_partition *partition = table->partitions[index];
        if (partition) {
            size += sizeof *partition + partition->arena.held_bytes + partition->pages.capacity +
                    partition->touched.capacity + tw_buckets_bytes(&table->buckets[index]) +
                    tw_buckets_bytes(&partition->next.buckets);
        }
    }
    return size;
}

/* Keys of one word or one view are by far the commonest. They get copies of the loops in which that is a constant. */
#define WITH_KEY_LAYOUT(key, statement)                                                                                \
    if ((key)->width == 8) {                                                                                           \
        const tw_layout layout = {.width = 8};                                                                         \
        statement;                                                                                                     \
    } else if ((key)->width == 16 && (key)->view_count == 1) {                                                         \
        const tw_layout layout = {.width = 16, .view_count = 1};                                                       \
        statement;                                                                                                     \
    } else {                                                                                                           \
        const tw_layout layout = *(key);                                                                               \
        statement;                                                                                                     \
    }

TW_INLINE void hash_records(const tw_layout *key, const char *records, uint32_t count, uint32_t *restrict hashes) {
    for (uint32_t row = 0; row < count; row++) {
        hashes[row] = tw_key_hash(key, records + ((size_t)row * key->width));
    }
}

tw_status tw_keys_of_records(const tw_layout *key, const char *records, uint32_t count, tw_arena *arena, tw_keys *out) {
    uint32_t *hashes = TW_ARRAY(arena, uint32_t, count);
    TW_TRY_ALLOC(hashes);
    *out = (tw_keys){records, hashes, tw_all_rows(), count};
    WITH_KEY_LAYOUT(key, hash_records(&layout, records, count, hashes))
    return TW_OK;
}

tw_status tw_keys_of(const tw_layout *key, const tw_chunk *chunk, tw_arena *arena, tw_keys *out) {
    const char *records = NULL;
    TW_TRY(tw_pack(key, chunk, arena, &records));
    return tw_keys_of_records(key, records, chunk->row_count, arena, out);
}

tw_entry *tw_key_table_find_record(const tw_key_table *table, const char *record) {
    uint32_t hash = tw_key_hash(&table->key, record);
    tw_entry *entry = NULL;
    tw_key_table_find(table, &(tw_keys){record, &hash, tw_all_rows(), 1}, &entry);
    return entry;
}

/* Adding */

static tw_status add_page(tw_key_table *table, uint32_t index) {
    tw_partition *partition = table->partitions[index];
    size_t size = (size_t)TW_PAGE_ENTRIES * table->entry_bytes;
    /* Entries that can fill cache lines exactly should not straddle them. */
    char *page = table->entry_bytes % (CACHE_LINE_BYTES / 2) == 0
                     ? tw_arena_alloc_aligned(&partition->arena, size, CACHE_LINE_BYTES)
                     : tw_arena_alloc(&partition->arena, size);
    TW_TRY_ALLOC(page && partition->number_count < MAX_ENTRIES);
    memset(page, 0, size);
    TW_TRY(tw_buffer_append(&partition->pages, (const void *)&page, sizeof page));
    table->buckets[index].pages = (char *const *)partition->pages.data;
    return TW_OK;
}

TW_INLINE tw_status append(tw_key_table *table, const char *record, uint32_t hash, tw_entry **out) {
    uint32_t index = tw_partition_index(hash);
    tw_partition *partition = table->partitions[index];
    if (TW_UNLIKELY(!partition)) {
        partition = table->partitions[index] = tw_alloc_zeros(table->memory, sizeof *partition);
        TW_TRY_ALLOC(partition);
        partition->arena = partition->staging = tw_arena_make(table->memory);
        partition->pages = partition->touched = tw_buffer_make(table->memory);
    }
    TW_TRY(partition->number_count % TW_PAGE_ENTRIES == 0 ? add_page(table, index) : TW_OK);
    *out = tw_entry_at(table, &table->buckets[index], partition->number_count++);
    (*out)->hash = hash;
    partition->entry_count++;
    return tw_record_keep(&table->key, tw_entry_key(*out), record, &partition->arena);
}

static tw_status insert(tw_key_table *table, const char *record, uint32_t hash, tw_entry **out) {
    uint32_t index = tw_partition_index(hash);
    TW_TRY(append(table, record, hash, out));
    tw_partition *partition = table->partitions[index];
    if (TW_UNLIKELY(partition->room <= partition->low_room)) {
        if (partition->room == 0) {
            return tw_buckets_rebuild(table, index, 2 * ((size_t)partition->entry_count - 1));
        }
        tw_partition_set_add(&table->untidy, index);
    }
    tw_fill_slot(&table->buckets[index], hash, partition->number_count - 1);
    partition->room--;
    return TW_OK;
}

tw_status tw_key_table_append(tw_key_table *table, const tw_keys *keys, tw_entry **entries) {
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_row row = keys->rows[at];
        TW_TRY(append(table, keys->records + ((size_t)row * table->key.width), keys->hashes[row], &entries[at]));
    }
    return TW_OK;
}

static tw_status index_partition(void *context, size_t index, tw_worker *worker) {
    (void)worker;
    tw_key_table *table = context;
    const tw_partition *partition = table->partitions[index];
    return partition ? tw_buckets_rebuild(table, (uint32_t)index, partition->entry_count) : TW_OK;
}

tw_status tw_key_table_index(tw_key_table *table, tw_worker *lead) {
    for (size_t index = 0; !lead && index < TW_PARTITIONS; index++) {
        TW_TRY(index_partition(table, index, NULL));
    }
    return lead ? tw_each_partition(~(tw_partition_set)0, tw_key_table_count(table), index_partition, table, lead)
                : TW_OK;
}

tw_status tw_key_table_restore(tw_key_table *table, tw_saved saved) {
    uint32_t index = TW_PARTITIONS;
    while (saved.size > 0) {
        const char *record = tw_record_load(&table->key, &saved);
        uint32_t hash = tw_key_hash(&table->key, record);
        tw_entry *entry = NULL;
        index = tw_partition_index(hash);
        TW_TRY(append(table, record, hash, &entry));
        TW_TRY(table->payload->load(table, entry, &saved));
    }
    return index < TW_PARTITIONS ? index_partition(table, index, NULL) : TW_OK;
}

/* Finding */

/* Gives the key's entry, or NULL, and where its slot is. */
TW_INLINE tw_entry *search(const tw_key_table *table, const tw_buckets *buckets, const tw_layout *key,
                           const char *record, uint32_t hash, tw_bucket **home, uint32_t *slot) {
    for (size_t place = hash & buckets->mask;; place = (place + 1) & buckets->mask) {
        *home = &buckets->at[place];
        for (uint64_t slots = tw_slots_tagged(*home, tw_tag_of(hash)); slots; slots &= slots - 1) {
            *slot = tw_first_slot(slots);
            tw_entry *entry = tw_entry_at(table, buckets, number_in(*home, *slot));
            if (tw_record_equal(key, tw_entry_key(entry), record)) {
                return entry;
            }
        }
        if (tw_slots_tagged(*home, TW_EMPTY_SLOT)) {
            return NULL;
        }
    }
}

TW_INLINE const tw_bucket *home_of(const tw_key_table *table, uint32_t hash) {
    const tw_buckets *buckets = &table->buckets[tw_partition_index(hash)];
    return &buckets->at[hash & buckets->mask];
}

/* The first entry in the key's bucket that has its tag, which is nearly always the right one. */
TW_INLINE tw_entry *guess(const tw_key_table *table, uint32_t hash) {
    const tw_bucket *home = home_of(table, hash);
    uint64_t slots = tw_slots_tagged(home, tw_tag_of(hash));
    if (!slots) {
        return NULL;
    }
    tw_entry *entry =
        tw_entry_at(table, &table->buckets[tw_partition_index(hash)], number_in(home, tw_first_slot(slots)));
    __builtin_prefetch(entry);
    __builtin_prefetch((char *)entry + table->entry_bytes - 1);
    return entry;
}

/* Each key can miss the cache twice, in its bucket and in its entry. So the loop works on three keys at once: it asks
 * for the bucket of one, guesses and asks for the entry of an earlier one, and checks the guess for one earlier still.
 */
TW_INLINE tw_status look_up(tw_key_table *table, const tw_layout *key, tw_keys keys, bool adds,
                            tw_entry **restrict entries) {
    for (uint32_t at = 0; at < TW_MIN(keys.count, BUCKET_LOOKAHEAD); at++) {
        __builtin_prefetch(home_of(table, keys.hashes[keys.rows[at]]));
    }
    for (uint32_t at = 0; at < TW_MIN(keys.count, ENTRY_LOOKAHEAD); at++) {
        entries[at] = guess(table, keys.hashes[keys.rows[at]]);
    }
    for (size_t at = 0; at < keys.count; at++) {
        if (at + BUCKET_LOOKAHEAD < keys.count) {
            __builtin_prefetch(home_of(table, keys.hashes[keys.rows[at + BUCKET_LOOKAHEAD]]));
        }
        if (at + ENTRY_LOOKAHEAD < keys.count) {
            entries[at + ENTRY_LOOKAHEAD] = guess(table, keys.hashes[keys.rows[at + ENTRY_LOOKAHEAD]]);
        }
        const char *record = keys.records + ((size_t)keys.rows[at] * key->width);
        if (TW_UNLIKELY(!entries[at] || !tw_record_equal(key, tw_entry_key(entries[at]), record))) {
            uint32_t hash = keys.hashes[keys.rows[at]];
            tw_bucket *home = NULL;
            uint32_t slot = 0;
            tw_entry *entry = search(table, &table->buckets[tw_partition_index(hash)], key, record, hash, &home, &slot);
            TW_TRY(adds && !entry ? insert(table, record, hash, &entry) : TW_OK);
            entries[at] = entry;
        }
    }
    return TW_OK;
}

/* Whoever finds an entry may go on to change it. */
TW_INLINE void pay_for(tw_key_table *table, const tw_keys *keys) {
    if (TW_UNLIKELY(atomic_load_explicit(&table->owed, memory_order_acquire))) {
        tw_partition_set set = 0;
        for (uint32_t at = 0; at < keys->count; at++) {
            set |= (tw_partition_set)1 << tw_partition_index(keys->hashes[keys->rows[at]]);
        }
        tw_key_table_pay(table, set);
    }
}

void tw_key_table_find(const tw_key_table *table, const tw_keys *keys, tw_entry **entries) {
    pay_for((tw_key_table *)table, keys);
    WITH_KEY_LAYOUT(&table->key, look_up((tw_key_table *)table, &layout, *keys, false, entries));
}

tw_status tw_key_table_add(tw_key_table *table, const tw_keys *keys, tw_entry **entries) {
    pay_for(table, keys);
    WITH_KEY_LAYOUT(&table->key, TW_TRY(look_up(table, &layout, *keys, true, entries)))
    return TW_OK;
}

tw_status tw_key_table_add_record(tw_key_table *table, const char *record, tw_entry **entry) {
    uint32_t hash = tw_key_hash(&table->key, record);
    return tw_key_table_add(table, &(tw_keys){record, &hash, tw_all_rows(), 1}, entry);
}

bool tw_entry_is_live(const tw_entry *entry) { return entry->hash & TW_HASH_IS_LIVE; }

/* Returns whether that gave room. */
static bool free_slot(const tw_key_table *table, const tw_buckets *buckets, const tw_entry *entry) {
    tw_bucket *home = NULL;
    uint32_t slot = 0;
    if (!search(table, buckets, &table->key, tw_entry_key(entry), entry->hash, &home, &slot)) {
        return false;
    }
    /* No search has ever gone past a bucket that has an empty slot. */
    bool can_empty = tw_slots_tagged(home, TW_EMPTY_SLOT);
    home->tags[slot] = can_empty ? TW_EMPTY_SLOT : TW_VACATED_SLOT;
    return can_empty;
}

void tw_key_table_remove(tw_key_table *table, tw_entry *entry) {
    tw_partition *partition = tw_partition_of(table, entry);
    const tw_buckets *buckets = &table->buckets[tw_partition_index(entry->hash)];
    partition->room += free_slot(table, buckets, entry);
    if (TW_UNLIKELY(partition->next.buckets.at != NULL)) {
        partition->next.buckets.pages = buckets->pages;
        partition->next.room += free_slot(table, &partition->next.buckets, entry);
    }
    partition->entry_count--;
    entry->hash &= ~(uint32_t)TW_HASH_IS_LIVE;
    tw_key_table_litter(table, entry, table->entry_bytes + tw_record_long_bytes(&table->key, tw_entry_key(entry)));
}
