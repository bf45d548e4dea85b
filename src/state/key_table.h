/* key_table.h: a hash table from packed keys to entries, which the other containers are built on.
 *
 *     hash ──▶ partition ──▶ bucket: tags and entry numbers ──▶ entry: header, key, payload
 *
 * Each partition has its own buckets, and an arena for its entries and all that hangs from them. So threads can change
 * different partitions at once. Nothing moves during a commit. Between commits, a partition that is mostly garbage is
 * saved and loaded again, which gives its memory back.
 */
#ifndef TW_STATE_KEY_TABLE_H
#define TW_STATE_KEY_TABLE_H

#include <stdatomic.h>

#include "base/spares.h"
#include "base/workers.h"
#include "state/layout.h"

enum { TW_PARTITION_BITS = 6, TW_PARTITIONS = 1 << TW_PARTITION_BITS };

/* The record of a key that has no cells. */
#define TW_EMPTY_KEY ((const char *)&(tw_view){0})

/* A bit per partition. */
typedef uint64_t tw_partition_set;

typedef struct {
    uint32_t hash;
    uint32_t flags; /* The owner's, but for TW_ENTRY_TOUCHED. A new entry's flags and payload are zero. */
} tw_entry;

enum { TW_ENTRY_TOUCHED = 1 };

/* What a search needs of a partition. */
typedef struct {
    struct tw_bucket *at;
    char *const *pages;
    size_t mask;
} tw_buckets;

/* Buckets that are being filled, to replace a partition's own. */
typedef struct {
    tw_buckets buckets;
    uint32_t room;
    uint32_t placed_count; /* Of entry numbers. */
    uint32_t seen_count;   /* The partition's `number_count` at the last look, or 0. */
} tw_next_buckets;

typedef struct {
    tw_arena arena;
    tw_buffer pages;       /* Of char *: entries lie in the arena a few at a time, and are numbered in order. */
    uint32_t number_count; /* With the removed ones. */
    uint32_t entry_count;
    uint32_t room;     /* For more entries, before the buckets must be rebuilt. */
    uint32_t low_room; /* From which the next ones are made ready. */
    bool is_moving;    /* It is being saved only to be loaded again at once. */
    size_t garbage_bytes;
    tw_buffer touched; /* Of tw_entry *. */
    tw_arena staging;  /* See staging.h. */
    struct tw_staged *last_staged;
    size_t staged_count;
    bool has_spares;
    tw_spares spares;
    tw_next_buckets next;
} tw_partition;

typedef struct tw_key_table tw_key_table;

/* How an owner writes and reads an entry's payload. Loading adds to what the entry holds. */
typedef struct {
    tw_status (*save)(const tw_key_table *table, const tw_entry *entry, tw_buffer *out);
    tw_status (*load)(tw_key_table *table, tw_entry *entry, tw_saved *saved);
} tw_payload_class;

/* Saves partitions for a checkpoint. */
typedef struct tw_copier {
    void (*copy)(struct tw_copier *copier, const tw_key_table *table, uint32_t partition);
} tw_copier;

struct tw_key_table {
    tw_layout key;

    uint32_t entry_bytes;
    const tw_payload_class *payload;
    void *owner;
    const struct tw_key_form *timed_form; /* Of the timed rows that are staged, if any are. */
    tw_memory *memory;
    tw_buckets buckets[TW_PARTITIONS];
    tw_partition *partitions[TW_PARTITIONS]; /* NULL until used. */
    _Atomic tw_partition_set touched, untidy;
    atomic_bool stages;
    tw_copier *copier;
    _Atomic tw_partition_set owed, unclaimed; /* Not yet copied; nor being copied. */
    char apart[64];                           /* Locks change all the time, and the rest is read all the time. */
    atomic_bool is_locked[TW_PARTITIONS];
};

void tw_key_table_init(tw_key_table *table, tw_layout key, uint32_t payload_bytes, const tw_payload_class *payload,
                       void *owner, tw_memory *memory);
/* The table can be used again. */
void tw_key_table_free(tw_key_table *table);
size_t tw_key_table_count(const tw_key_table *table);
size_t tw_key_table_bytes(const tw_key_table *table);

TW_INLINE char *tw_entry_key(const tw_entry *entry) { return (char *)(entry + 1); }
TW_INLINE uint32_t tw_payload_offset(const tw_key_table *table) { return sizeof(tw_entry) + table->key.width; }
TW_INLINE void *tw_entry_payload(const tw_key_table *table, const tw_entry *entry) {
    return (char *)entry + tw_payload_offset(table);
}
TW_INLINE uint32_t tw_partition_index(uint32_t hash) { return hash >> (32 - TW_PARTITION_BITS); }
TW_INLINE tw_partition *tw_partition_of(const tw_key_table *table, const tw_entry *entry) {
    return table->partitions[tw_partition_index(entry->hash)];
}

/* The keys of some of a chunk's rows. Tables whose keys have the same kinds can share them. */
typedef struct {
    const char *records;    /* By row of the chunk. */
    const uint32_t *hashes; /* By row of the chunk. */
    const tw_row *rows;
    uint32_t count;
} tw_keys;

/* The keys of every row. */
TW_MUST_CHECK tw_status tw_keys_of(const tw_layout *key, const tw_chunk *chunk, tw_arena *arena, tw_keys *out);
/* The same, for keys that are packed already. */
TW_MUST_CHECK tw_status tw_keys_of_records(const tw_layout *key, const char *records, uint32_t count, tw_arena *arena,
                                           tw_keys *out);

/* Makes 2^`bits` parts, each for a stripe of neighbouring partitions. */
TW_MUST_CHECK tw_status tw_keys_split(const tw_keys *keys, uint32_t bits, tw_arena *arena, tw_keys *parts);

/* Sets `entries[i]` to the entry of `keys->rows[i]`, or to NULL. */
void tw_key_table_find(const tw_key_table *table, const tw_keys *keys, tw_entry **entries);
tw_entry *tw_key_table_find_record(const tw_key_table *table, const char *record);
/* The same, but makes the entries that are missing. */
TW_MUST_CHECK tw_status tw_key_table_add(tw_key_table *table, const tw_keys *keys, tw_entry **entries);
TW_MUST_CHECK tw_status tw_key_table_add_record(tw_key_table *table, const char *record, tw_entry **entry);
/* For keys that are known to be new, and differ. It spares each a cache miss, but nothing may be looked for or removed
 * until tw_key_table_index() has followed. */
TW_MUST_CHECK tw_status tw_key_table_append(tw_key_table *table, const tw_keys *keys, tw_entry **entries);
/* With no `lead`, as in a task, the calling thread does it all. */
TW_MUST_CHECK tw_status tw_key_table_index(tw_key_table *table, tw_worker *lead);
/* The entry stays readable until the table is tidied. */
void tw_key_table_remove(tw_key_table *table, tw_entry *entry);
bool tw_entry_is_live(const tw_entry *entry);

typedef tw_status tw_keys_step(void *context, const tw_keys *keys, tw_worker *worker);

/* Calls `step` for parts of `keys` until all are done, each time with their partitions to itself. Every change to a
 * table that other workers may be using goes through here. */
TW_MUST_CHECK tw_status tw_key_table_exclusively(tw_key_table *table, const tw_keys *keys, tw_keys_step *step,
                                                 void *context, tw_worker *worker);

TW_MUST_CHECK tw_status tw_key_table_list_touched(tw_key_table *table, tw_entry *entry);

/* Lists the entry, once, among those that this commit has touched. */
TW_INLINE TW_MUST_CHECK tw_status tw_key_table_touch(tw_key_table *table, tw_entry *entry) {
    return entry->flags & TW_ENTRY_TOUCHED ? TW_OK : tw_key_table_list_touched(table, entry);
}

typedef tw_status tw_entries_step(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker);

/* These call `step` for at most a chunk's worth of entries at a time, from several workers, each with a partition to
 * itself. Only the first allows it to remove entries. */
TW_MUST_CHECK tw_status tw_key_table_each_touched(tw_key_table *table, tw_entries_step *step, void *context,
                                                  tw_worker *lead);
TW_MUST_CHECK tw_status tw_key_table_each(tw_key_table *table, tw_entries_step *step, void *context, tw_worker *lead);
/* As the first, where the entries stand for `row_count` rows of work. */
TW_MUST_CHECK tw_status tw_key_table_share_touched(tw_key_table *table, uint64_t row_count, tw_entries_step *step,
                                                   void *context, tw_worker *lead);
/* For work that one thread must do: lists the touched entries, or all. */
TW_MUST_CHECK tw_status tw_key_table_list(tw_key_table *table, bool only_touched, tw_arena *arena, tw_entry ***entries,
                                          size_t *count);
/* A step that touches its entries. */
tw_status tw_touch_entries(void *table, tw_entry *const *entries, uint32_t count, tw_worker *worker);

/* Notes that `size` bytes in the arena of the entry's partition are no longer needed. */
void tw_key_table_litter(tw_key_table *table, const tw_entry *entry, size_t size);
/* Ends a commit: empties the lists of touched entries, whose flags the owner has cleared, and collects garbage. */
TW_MUST_CHECK tw_status tw_key_table_tidy(tw_key_table *table, tw_worker *lead);
/* Drops every entry, for a table in which all are touched. Keeps enough memory for a few more. */
void tw_key_table_clear_touched(tw_key_table *table);

/* Appends a partition's entries, in a form that does not depend on how tables are partitioned. */
TW_MUST_CHECK tw_status tw_key_table_save(const tw_key_table *table, uint32_t partition, tw_buffer *out);
/* Adds saved entries, and touches them if asked. Overwrites parts of `saved`. */
TW_MUST_CHECK tw_status tw_key_table_load(tw_key_table *table, tw_buffer *saved, bool touches);
/* The same for all of one partition, of which the table has no key yet. It spares each entry a search. */
TW_MUST_CHECK tw_status tw_key_table_restore(tw_key_table *table, tw_saved saved);

/* Between commits: has each partition copied once, before anything next looks at it. */
void tw_key_table_owe(tw_key_table *table, tw_copier *copier);
/* Returns once these partitions have been. Safe in any thread, at any time. */
void tw_key_table_pay(tw_key_table *table, tw_partition_set set);

/* Calls `task` with the index of each partition in the set. `row_count` is as in tw_run_tasks(). */
TW_MUST_CHECK tw_status tw_each_partition(tw_partition_set set, uint64_t row_count, tw_task *task, void *context,
                                          tw_worker *lead);

#endif
