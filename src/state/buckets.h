/* buckets.h: what the files of the key table share.
 *
 * What a large table costs is its cache misses, so a slot is only four bytes. A bucket has eight, whose tags are
 * searched together, with no branch. A key that finds its bucket full goes on to the next. */
#ifndef TW_STATE_BUCKETS_H
#define TW_STATE_BUCKETS_H

#include "state/key_table.h"

/* A hash is, from the top: the partition, a tag of 8 bits, the bucket. The tag's top bit is set in every key's hash,
 * and is cleared in an entry that has been removed. */
enum { TW_TAG_SHIFT = 32 - TW_PARTITION_BITS - 8, TW_HASH_IS_LIVE = 0x80 << TW_TAG_SHIFT };

enum {
    TW_PAGE_ENTRIES = 8,
    TW_BUCKET_SLOTS = 8,
    TW_MAX_USED_PER_BUCKET = 6, /* On average. */
    TW_EMPTY_SLOT = 0,
    TW_VACATED_SLOT = 1, /* The tag of a freed slot that searches must go past. */
};

typedef struct tw_bucket {
    uint8_t tags[TW_BUCKET_SLOTS];
    uint8_t numbers[TW_BUCKET_SLOTS][3];
} tw_bucket;

/* An unused partition points to this, so that finding needs no test for it. */
extern const tw_bucket tw_no_bucket;

TW_INLINE uint8_t tw_tag_of(uint32_t hash) { return (uint8_t)(hash >> TW_TAG_SHIFT); }

/* The top bit of each byte that holds `tag`. */
TW_INLINE uint64_t tw_slots_tagged(const tw_bucket *bucket, uint8_t tag) {
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    uint64_t differences = tw_load_word(bucket->tags) ^ (0x0101010101010101 * (uint64_t)tag);
    return ~(((differences & low_bits) + low_bits) | differences | low_bits);
}

TW_INLINE uint32_t tw_first_slot(uint64_t slots) { return (uint32_t)__builtin_ctzll(slots) / 8; }

TW_INLINE void tw_fill_slot(const tw_buckets *buckets, uint32_t hash, uint32_t number) {
    size_t place = hash & buckets->mask;
    while (!tw_slots_tagged(&buckets->at[place], TW_EMPTY_SLOT)) {
        place = (place + 1) & buckets->mask;
    }
    tw_bucket *chosen = &buckets->at[place];
    uint32_t slot = tw_first_slot(tw_slots_tagged(chosen, TW_EMPTY_SLOT));
    /* Writing all the tags at once lets the next search read them without waiting. */
    tw_store_word(chosen->tags, tw_load_word(chosen->tags) | ((uint64_t)tw_tag_of(hash) << (8 * slot)));
    memcpy(chosen->numbers[slot], &number, sizeof chosen->numbers[slot]);
}

TW_INLINE size_t tw_buckets_bytes(const tw_buckets *buckets) {
    return buckets->at && buckets->at != &tw_no_bucket ? (buckets->mask + 1) * sizeof(tw_bucket) : 0;
}

TW_INLINE void tw_partition_set_add(_Atomic tw_partition_set *set, uint32_t index) {
    tw_partition_set bit = (tw_partition_set)1 << index;
    if (!(atomic_load_explicit(set, memory_order_relaxed) & bit)) {
        atomic_fetch_or_explicit(set, bit, memory_order_relaxed);
    }
}

TW_INLINE tw_entry *tw_entry_at(const tw_key_table *table, const tw_buckets *buckets, uint32_t number) {
    return (tw_entry *)(buckets->pages[number / TW_PAGE_ENTRIES] +
                        ((size_t)(number % TW_PAGE_ENTRIES) * table->entry_bytes));
}

TW_INLINE uint32_t tw_key_hash(const tw_layout *key, const char *record) {
    return (uint32_t)tw_record_hash(key, record) | TW_HASH_IS_LIVE;
}

void tw_buckets_free(tw_key_table *table, uint32_t index);
/* Makes room for at least `entry_count` entries in all, and forgets the vacated slots. */
TW_MUST_CHECK tw_status tw_buckets_rebuild(tw_key_table *table, uint32_t index, size_t entry_count);
/* How many entries tw_buckets_grow_ahead() would place. */
uint32_t tw_buckets_owed_count(const tw_partition *partition);
/* For a partition whose room is low, after each commit that added to it: does a share of the coming rebuild. */
TW_MUST_CHECK tw_status tw_buckets_grow_ahead(tw_key_table *table, uint32_t index);

/* Drops a partition's entries, and its memory but for `keep_bytes` or so. */
void tw_partition_clear(tw_key_table *table, uint32_t index, size_t keep_bytes);

#endif
