/* Replacing a partition's buckets with more.
 *
 * A large commit does it when they are full. A small one would pause too long for that, so from when a large partition
 * is nearly full, each commit places a few of its entries in the next buckets. Searches never look there. */
#include "state/buckets.h"

enum {
    SPARSE_BELOW_BUCKETS = 64,
    GROWS_AHEAD_FROM_BUCKETS = 4096,
    /* Half of the numbers may be of removed entries, and a sixteenth of the room may be left. */
    PLACED_PER_ADDED = 40,
    ENTRY_LOOKAHEAD = 64,
    BUCKET_LOOKAHEAD = 16,
};

const tw_bucket tw_no_bucket;

static void free_buckets(tw_key_table *table, tw_buckets *buckets) {
    if (tw_buckets_bytes(buckets)) {
        tw_free(table->memory, buckets->at, tw_buckets_bytes(buckets));
    }
}

static void drop_next(tw_key_table *table, tw_partition *partition) {
    free_buckets(table, &partition->next.buckets);
    partition->next = (tw_next_buckets){0};
}

void tw_buckets_free(tw_key_table *table, uint32_t index) {
    tw_partition *partition = table->partitions[index];
    drop_next(table, partition);
    free_buckets(table, &table->buckets[index]);
    table->buckets[index].at = (tw_bucket *)&tw_no_bucket;
    table->buckets[index].mask = 0;
    partition->room = partition->low_room = 0;
}

static tw_status make_next(tw_key_table *table, tw_next_buckets *next, size_t entry_count) {
    size_t count = 1;
    while (count * TW_MAX_USED_PER_BUCKET < entry_count) {
        count *= count < SPARSE_BELOW_BUCKETS ? 4 : 2;
    }
    next->buckets = (tw_buckets){tw_alloc_zeros(table->memory, count * sizeof(tw_bucket)), NULL, count - 1};
    TW_TRY_ALLOC(next->buckets.at);
    next->room = (uint32_t)(count * TW_MAX_USED_PER_BUCKET);
    return TW_OK;
}

/* Buckets that were just cleared are in the cache, and others must be asked for. */
TW_INLINE void place_entries(tw_key_table *table, uint32_t index, uint32_t end, bool are_cached) {
    tw_next_buckets *next = &table->partitions[index]->next;
    const tw_buckets buckets = {next->buckets.at, table->buckets[index].pages, next->buckets.mask};
    uint32_t live_count = 0;
    for (uint32_t number = next->placed_count; number < end; number++) {
        __builtin_prefetch(tw_entry_at(table, &buckets, TW_MIN(number + ENTRY_LOOKAHEAD, end - 1)));
        if (!are_cached) {
            const tw_entry *later = tw_entry_at(table, &buckets, TW_MIN(number + BUCKET_LOOKAHEAD, end - 1));
            __builtin_prefetch(&buckets.at[later->hash & buckets.mask]);
        }
        uint32_t hash = tw_entry_at(table, &buckets, number)->hash;
        if (hash & TW_HASH_IS_LIVE) {
            tw_fill_slot(&buckets, hash, number);
            live_count++;
        }
    }
    next->placed_count = end;
    next->room -= live_count;
}

static void adopt_next(tw_key_table *table, uint32_t index) {
    tw_partition *partition = table->partitions[index];
    tw_buckets *buckets = &table->buckets[index];
    free_buckets(table, buckets);
    buckets->at = partition->next.buckets.at;
    buckets->mask = partition->next.buckets.mask;
    partition->room = partition->next.room;
    partition->next = (tw_next_buckets){0};
    /* From a sixteenth to an eighth. Partitions fill together, and should not all start together. */
    size_t sixteenth = (buckets->mask + 1) * TW_MAX_USED_PER_BUCKET / 16;
    bool is_large = buckets->mask + 1 >= GROWS_AHEAD_FROM_BUCKETS;
    partition->low_room = is_large ? (uint32_t)(sixteenth + (sixteenth * index / TW_PARTITIONS)) : 0;
}

tw_status tw_buckets_rebuild(tw_key_table *table, uint32_t index, size_t entry_count) {
    tw_partition *partition = table->partitions[index];
    drop_next(table, partition);
    TW_TRY(make_next(table, &partition->next, entry_count));
    place_entries(table, index, partition->number_count, true);
    adopt_next(table, index);
    return TW_OK;
}

uint32_t tw_buckets_owed_count(const tw_partition *partition) {
    const tw_next_buckets *next = &partition->next;
    uint32_t added_count = next->seen_count ? partition->number_count - next->seen_count : 0;
    return TW_MIN(added_count * PLACED_PER_ADDED, partition->number_count - next->placed_count);
}

tw_status tw_buckets_grow_ahead(tw_key_table *table, uint32_t index) {
    tw_partition *partition = table->partitions[index];
    tw_next_buckets *next = &partition->next;
    /* The first look owes nothing, so a table that is filled by one commit pays nothing. */
    uint32_t owed_count = tw_buckets_owed_count(partition);
    next->seen_count = partition->number_count;
    if (owed_count == 0) {
        return TW_OK;
    }
    size_t most_entries = (size_t)partition->entry_count + partition->room;
    TW_TRY(next->buckets.at ? TW_OK : make_next(table, next, 2 * most_entries));
    place_entries(table, index, next->placed_count + TW_MIN(owed_count, next->room), false);
    if (next->placed_count == partition->number_count) {
        adopt_next(table, index);
    }
    return TW_OK;
}
