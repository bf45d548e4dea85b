/* Finding, adding and removing entries.
 *
 * What a large table costs is its cache misses, so a slot is only four bytes. A bucket has eight, whose tags are
 * searched together, with no branch. A key that finds its bucket full goes on to the next. */
#include "state/buckets.h"

enum {
    BUCKET_SLOTS = 8,
    MAX_USED_PER_BUCKET = 6, /* On average. */
    SPARSE_BELOW_BUCKETS = 64,
    MAX_ENTRIES = 1 << 24,
    EMPTY = 0,
    VACATED = 1, /* The tag of a freed slot that searches must go past. */
    BUCKET_LOOKAHEAD = 64,
    ENTRY_LOOKAHEAD = 32,
    CACHE_LINE_BYTES = 64,
};

typedef struct tw_bucket {
    uint8_t tags[BUCKET_SLOTS];
    uint8_t numbers[BUCKET_SLOTS][3];
} bucket;

TW_INLINE uint8_t tag_of(uint32_t hash) { return (uint8_t)(hash >> TW_TAG_SHIFT); }

/* The top bit of each byte that holds `tag`. */
TW_INLINE uint64_t slots_tagged(const bucket *self, uint8_t tag) {
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    uint64_t differences = tw_load_word(self->tags) ^ (0x0101010101010101 * (uint64_t)tag);
    return ~(((differences & low_bits) + low_bits) | differences | low_bits);
}

TW_INLINE uint32_t first_slot(uint64_t slots) { return (uint32_t)__builtin_ctzll(slots) / 8; }

TW_INLINE uint32_t number_in(const bucket *self, uint32_t slot) {
    uint32_t with_byte_before;
    memcpy(&with_byte_before, (const char *)self + (BUCKET_SLOTS - 1) + ((size_t)3 * slot), sizeof with_byte_before);
    return with_byte_before >> 8;
}

/* An unused partition points to these, so that finding needs no test for it. */
static const bucket no_bucket;
static char *const no_pages[1];

static void free_buckets(tw_key_table *table, uint32_t index) {
    tw_buckets *buckets = &table->buckets[index];
    if (buckets->at && buckets->at != &no_bucket) {
        tw_free(table->memory, buckets->at, (buckets->mask + 1) * sizeof(bucket));
    }
    buckets->at = (bucket *)&no_bucket;
    buckets->mask = 0;
}

void tw_key_table_init(tw_key_table *table, tw_layout key, uint32_t payload_bytes, const tw_payload_class *payload,
                       void *owner, tw_memory *memory) {
    *table = (tw_key_table){.key = key, .payload = payload, .owner = owner, .memory = memory};
    table->entry_bytes = tw_payload_offset(table) + payload_bytes;
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        table->buckets[index] = (tw_buckets){(bucket *)&no_bucket, no_pages, 0};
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
    if (keep_bytes && buckets->mask == 0 && buckets->at != &no_bucket) {
        *buckets->at = no_bucket;
        partition->room = MAX_USED_PER_BUCKET;
    } else {
        free_buckets(table, index);
        partition->room = 0;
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
    table->touched = table->littered = 0;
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
                    partition->touched.capacity + ((table->buckets[index].mask + 1) * sizeof(bucket));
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

static void fill_slot(const tw_buckets *buckets, uint32_t hash, uint32_t number) {
    size_t place = hash & buckets->mask;
    while (!slots_tagged(&buckets->at[place], EMPTY)) {
        place = (place + 1) & buckets->mask;
    }
    bucket *chosen = &buckets->at[place];
    uint32_t slot = first_slot(slots_tagged(chosen, EMPTY));
    /* Writing all the tags at once lets the next search read them without waiting. */
    tw_store_word(chosen->tags, tw_load_word(chosen->tags) | ((uint64_t)tag_of(hash) << (8 * slot)));
    memcpy(chosen->numbers[slot], &number, sizeof chosen->numbers[slot]);
}

/* Makes room for at least `entry_count` entries in all, and forgets the vacated slots. */
static tw_status rebuild_buckets(tw_key_table *table, uint32_t index, size_t entry_count) {
    tw_partition *partition = table->partitions[index];
    size_t count = 1;
    while (count * MAX_USED_PER_BUCKET < entry_count) {
        count *= count < SPARSE_BELOW_BUCKETS ? 4 : 2;
    }
    bucket *fresh = tw_alloc_zeros(table->memory, count * sizeof *fresh);
    TW_TRY_ALLOC(fresh);
    free_buckets(table, index);
    tw_buckets *buckets = &table->buckets[index];
    buckets->at = fresh;
    buckets->mask = count - 1;
    partition->room = (uint32_t)(count * MAX_USED_PER_BUCKET) - partition->entry_count;
    for (uint32_t number = 0; number < partition->number_count; number++) {
        __builtin_prefetch(tw_entry_at(table, buckets, TW_MIN(number + BUCKET_LOOKAHEAD, partition->number_count - 1)));
        uint32_t hash = tw_entry_at(table, buckets, number)->hash;
        if (hash & TW_HASH_IS_LIVE) {
            fill_slot(buckets, hash, number);
        }
    }
    return TW_OK;
}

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
    if (TW_UNLIKELY(partition->room == 0)) {
        return rebuild_buckets(table, index, 2 * ((size_t)partition->entry_count - 1));
    }
    fill_slot(&table->buckets[index], hash, partition->number_count - 1);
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
    return partition ? rebuild_buckets(table, (uint32_t)index, partition->entry_count) : TW_OK;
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
TW_INLINE tw_entry *search(const tw_key_table *table, const tw_layout *key, const char *record, uint32_t hash,
                           bucket **home, uint32_t *slot) {
    const tw_buckets *buckets = &table->buckets[tw_partition_index(hash)];
    for (size_t place = hash & buckets->mask;; place = (place + 1) & buckets->mask) {
        *home = &buckets->at[place];
        for (uint64_t slots = slots_tagged(*home, tag_of(hash)); slots; slots &= slots - 1) {
            *slot = first_slot(slots);
            tw_entry *entry = tw_entry_at(table, buckets, number_in(*home, *slot));
            if (tw_record_equal(key, tw_entry_key(entry), record)) {
                return entry;
            }
        }
        if (slots_tagged(*home, EMPTY)) {
            return NULL;
        }
    }
}

TW_INLINE const bucket *home_of(const tw_key_table *table, uint32_t hash) {
    const tw_buckets *buckets = &table->buckets[tw_partition_index(hash)];
    return &buckets->at[hash & buckets->mask];
}

/* The first entry in the key's bucket that has its tag, which is nearly always the right one. */
TW_INLINE tw_entry *guess(const tw_key_table *table, uint32_t hash) {
    const bucket *home = home_of(table, hash);
    uint64_t slots = slots_tagged(home, tag_of(hash));
    if (!slots) {
        return NULL;
    }
    tw_entry *entry = tw_entry_at(table, &table->buckets[tw_partition_index(hash)], number_in(home, first_slot(slots)));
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
            bucket *home = NULL;
            uint32_t slot = 0;
            tw_entry *entry = search(table, key, record, hash, &home, &slot);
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

void tw_key_table_remove(tw_key_table *table, tw_entry *entry) {
    tw_partition *partition = tw_partition_of(table, entry);
    bucket *home = NULL;
    uint32_t slot = 0;
    search(table, &table->key, tw_entry_key(entry), entry->hash, &home, &slot);
    /* No search has ever gone past a bucket that has an empty slot. */
    bool can_empty = slots_tagged(home, EMPTY);
    home->tags[slot] = can_empty ? EMPTY : VACATED;
    partition->room += can_empty;
    partition->entry_count--;
    entry->hash &= ~(uint32_t)TW_HASH_IS_LIVE;
    tw_key_table_litter(table, entry, table->entry_bytes + tw_record_long_bytes(&table->key, tw_entry_key(entry)));
}
