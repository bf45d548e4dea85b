/* The key table's work on whole partitions: locking, visiting, saving and tidying them. */
#include "base/os_thread.h"
#include "state/buckets.h"

enum {
    KEPT_BYTES = 4096,
    MIN_GARBAGE_BYTES = 2048,
    SPINS_BEFORE_YIELDING = 2000,
    BYTES_PER_ROW_OF_WORK = 32,
    PLACINGS_PER_ROW_OF_WORK = 8,
};

static tw_partition_set set_of(uint32_t index) { return (tw_partition_set)1 << index; }

static uint32_t first_of(tw_partition_set set) { return (uint32_t)__builtin_ctzll(set); }

static tw_partition_set take_all(_Atomic tw_partition_set *set) {
    tw_partition_set taken = atomic_load_explicit(set, memory_order_relaxed);
    atomic_store_explicit(set, 0, memory_order_relaxed);
    return taken;
}

/* Locking. A lock covers a stripe of neighbouring partitions. There are just enough stripes that a worker nearly always
 * finds a free one, so that each holds many of a chunk's rows. */

static bool try_lock(atomic_bool *is_locked) {
    return !atomic_load_explicit(is_locked, memory_order_relaxed) &&
           !atomic_exchange_explicit(is_locked, true, memory_order_acquire);
}

tw_status tw_keys_split(const tw_keys *keys, uint32_t bits, tw_arena *arena, tw_keys *parts) {
    uint32_t counts[TW_PARTITIONS] = {0};
    size_t room = keys->count + 32; /* Not a power of two, or the parts would compete for the same cache sets. */
    tw_row *rows = TW_ARRAY(arena, tw_row, room << bits);
    TW_TRY_ALLOC(rows);
    for (uint32_t at = 0, count = keys->count; at < count; at++) {
        tw_row row = keys->rows[at];
        uint32_t part = tw_partition_index(keys->hashes[row]) >> (TW_PARTITION_BITS - bits);
        rows[(part * room) + counts[part]++] = row;
    }
    for (uint32_t part = 0; part < 1U << bits; part++) {
        parts[part] = (tw_keys){keys->records, keys->hashes, rows + (part * room), counts[part]};
    }
    return TW_OK;
}

tw_status tw_key_table_exclusively(tw_key_table *table, const tw_keys *keys, tw_keys_step *step, void *context,
                                   tw_worker *worker) {
    if (!tw_is_sharing(worker)) {
        return keys->count ? step(context, keys, worker) : TW_OK;
    }
    uint32_t bits = 0;
    while (bits < TW_PARTITION_BITS && 1U << bits < 2 * tw_workers_count(worker->all)) {
        bits++;
    }
    tw_keys stripes[TW_PARTITIONS];
    TW_TRY(tw_keys_split(keys, bits, &worker->scratch, stripes));
    tw_partition_set waiting = 0;
    for (uint32_t stripe = 0; stripe < 1U << bits; stripe++) {
        waiting |= stripes[stripe].count ? set_of(stripe) : 0;
    }
    for (uint32_t spins = 0; waiting; spins++) {
        for (tw_partition_set untried = waiting; untried; untried &= untried - 1) {
            uint32_t stripe = first_of(untried);
            if (try_lock(&table->is_locked[stripe])) {

                tw_status status = step(context, &stripes[stripe], worker);
                atomic_store_explicit(&table->is_locked[stripe], false, memory_order_release);
                TW_TRY(status);
                waiting &= ~set_of(stripe);
            }
        }
        if (spins > SPINS_BEFORE_YIELDING) {
            tw_thread_yield();
        }
    }
    return TW_OK;
}

/* Visiting */

typedef struct {
    uint8_t indexes[TW_PARTITIONS];
    tw_task *task;
    void *context;
} partition_job;

static tw_status run_for_partition(void *context, size_t at, tw_worker *worker) {
    const partition_job *job = context;
    return job->task(job->context, job->indexes[at], worker);
}

tw_status tw_each_partition(tw_partition_set set, uint64_t row_count, tw_task *task, void *context, tw_worker *lead) {
    partition_job job = {.task = task, .context = context};
    size_t count = 0;
    for (; set; set &= set - 1) {
        job.indexes[count++] = (uint8_t)first_of(set);
    }
    return tw_run_tasks(lead, count, row_count, run_for_partition, &job);
}

tw_status tw_key_table_list_touched(tw_key_table *table, tw_entry *entry) {
    entry->flags |= TW_ENTRY_TOUCHED;
    tw_partition_set_add(&table->touched, tw_partition_index(entry->hash));
    return tw_buffer_append(&tw_partition_of(table, entry)->touched, (const void *)&entry, sizeof(tw_entry *));
}

typedef struct {
    tw_key_table *table;
    tw_entries_step *step;
    void *context;
} visit;

static tw_status visit_entries(const visit *job, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    TW_TRY(count ? job->step(job->context, entries, count, worker) : TW_OK);
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

static tw_status visit_touched(void *context, size_t index, tw_worker *worker) {
    const visit *job = context;
    const tw_buffer *touched = &job->table->partitions[index]->touched;
    size_t count = touched->size / sizeof(tw_entry *);
    uint32_t chunk_rows = tw_workers_chunk_rows(worker->all);
    for (size_t start = 0; start < count; start += chunk_rows) {
        tw_entry *const *entries = (tw_entry *const *)touched->data + start;
        TW_TRY(visit_entries(job, entries, (uint32_t)TW_MIN(count - start, chunk_rows), worker));
    }
    return TW_OK;
}

tw_status tw_key_table_share_touched(tw_key_table *table, uint64_t row_count, tw_entries_step *step, void *context,
                                     tw_worker *lead) {
    tw_partition_set touched = atomic_load_explicit(&table->touched, memory_order_relaxed);
    uint64_t count = row_count;
    for (tw_partition_set rest = touched; rest; rest &= rest - 1) {
        count += table->partitions[first_of(rest)]->touched.size / sizeof(tw_entry *);
    }
    return tw_each_partition(touched, count, visit_touched, &(visit){table, step, context}, lead);
}

tw_status tw_key_table_each_touched(tw_key_table *table, tw_entries_step *step, void *context, tw_worker *lead) {
    return tw_key_table_share_touched(table, 0, step, context, lead);
}

tw_status tw_touch_entries(void *table, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(tw_key_table_touch(table, entries[at]));
    }
    return TW_OK;
}

static uint32_t number_count(const tw_key_table *table, size_t index) {
    return table->partitions[index] ? table->partitions[index]->number_count : 0;
}

static tw_status visit_all(void *context, size_t index, tw_worker *worker) {
    const visit *job = context;
    tw_key_table_pay(job->table, set_of((uint32_t)index));
    uint32_t chunk_rows = tw_workers_chunk_rows(worker->all);
    tw_entry **entries = TW_ARRAY(&worker->scratch, tw_entry *, chunk_rows);
    TW_TRY_ALLOC(entries);
    uint32_t count = 0;
    for (uint32_t number = 0; number < number_count(job->table, index); number++) {
        entries[count] = tw_entry_at(job->table, &job->table->buckets[index], number);
        count += (entries[count]->hash & TW_HASH_IS_LIVE) != 0;
        if (count == chunk_rows) {
            TW_TRY(visit_entries(job, entries, count, worker));
            count = 0;
        }
    }
    return visit_entries(job, entries, count, worker);
}

tw_status tw_key_table_list(tw_key_table *table, bool only_touched, tw_arena *arena, tw_entry ***entries,
                            size_t *count) {
    tw_partition_set set = only_touched ? table->touched : ~(tw_partition_set)0;
    tw_key_table_pay(table, set);
    size_t room = 0;
    for (tw_partition_set rest = set; rest; rest &= rest - 1) {
        room += only_touched ? table->partitions[first_of(rest)]->touched.size / sizeof(tw_entry *)
                             : number_count(table, first_of(rest));
    }
    tw_entry **end = *entries = TW_ARRAY(arena, tw_entry *, room);
    TW_TRY_ALLOC(end);
    for (tw_partition_set rest = set; rest; rest &= rest - 1) {
        size_t index = first_of(rest);
        if (only_touched) {
            const tw_buffer *touched = &table->partitions[index]->touched;
            memcpy((void *)end, touched->data, touched->size);
            size_t touched_count = touched->size / sizeof(tw_entry *);
            end += touched_count;
        }
        for (uint32_t number = 0; !only_touched && number < number_count(table, index); number++) {
            *end = tw_entry_at(table, &table->buckets[index], number);
            end += ((*end)->hash & TW_HASH_IS_LIVE) != 0;
        }
    }
    *count = (size_t)(end - *entries);
    return TW_OK;
}

tw_status tw_key_table_each(tw_key_table *table, tw_entries_step *step, void *context, tw_worker *lead) {
    return tw_each_partition(~(tw_partition_set)0, tw_key_table_count(table), visit_all, &(visit){table, step, context},
                             lead);
}

/* Saving and loading */

tw_status tw_key_table_save(const tw_key_table *table, uint32_t partition, tw_buffer *out) {
    for (uint32_t number = 0; number < number_count(table, partition); number++) {
        const tw_entry *entry = tw_entry_at(table, &table->buckets[partition], number);
        if (entry->hash & TW_HASH_IS_LIVE) {
            TW_TRY(tw_record_save(&table->key, tw_entry_key(entry), out));
            TW_TRY(table->payload->save(table, entry, out));
        }
    }
    return TW_OK;
}

tw_status tw_key_table_load(tw_key_table *table, tw_buffer *saved, bool touches) {
    tw_saved rest = {saved->data, saved->size};
    while (rest.size > 0) {
        tw_entry *entry = NULL;
        TW_TRY(tw_key_table_add_record(table, tw_record_load(&table->key, &rest), &entry));
        TW_TRY(table->payload->load(table, entry, &rest));
        TW_TRY(touches ? tw_key_table_touch(table, entry) : TW_OK);
    }
    return TW_OK;
}

void tw_key_table_owe(tw_key_table *table, tw_copier *copier) {
    tw_partition_set used = 0;
    for (uint32_t index = 0; index < TW_PARTITIONS; index++) {
        used |= table->partitions[index] && table->partitions[index]->entry_count ? set_of(index) : 0;
    }
    table->copier = copier;
    table->unclaimed = table->owed = used;
}

void tw_key_table_pay(tw_key_table *table, tw_partition_set set) {
    for (tw_partition_set rest; (rest = table->unclaimed & set) != 0;) {
        uint32_t index = first_of(rest);
        if (atomic_fetch_and(&table->unclaimed, ~set_of(index)) & set_of(index)) {
            table->copier->copy(table->copier, table, index);
            table->owed &= ~set_of(index);
        }
    }
    while (table->owed & set) {
        tw_thread_yield();
    }
}

/* Tidying */

static bool is_wasteful(const tw_key_table *table, const tw_partition *partition) {
    size_t held_bytes = partition->arena.held_bytes;
    return partition->garbage_bytes >= MIN_GARBAGE_BYTES &&
           (partition->garbage_bytes >= held_bytes / 2 ||
            (partition->garbage_bytes >= held_bytes / 8 && tw_memory_is_tight(table->memory)));
}

void tw_key_table_litter(tw_key_table *table, const tw_entry *entry, size_t size) {
    tw_partition *partition = tw_partition_of(table, entry);
    partition->garbage_bytes += size;
    if (is_wasteful(table, partition)) {
        tw_partition_set_add(&table->untidy, tw_partition_index(entry->hash));
    }
}

static tw_status compact(void *context, size_t index, tw_worker *worker) {
    (void)worker;
    tw_key_table *table = context;
    tw_key_table_pay(table, set_of((uint32_t)index));
    tw_buffer saved = tw_buffer_make(table->memory);
    table->partitions[index]->is_moving = true;
    tw_status status = tw_key_table_save(table, (uint32_t)index, &saved);
    table->partitions[index]->is_moving = false;
    if (status == TW_OK) {
        tw_partition_clear(table, (uint32_t)index, KEPT_BYTES);
        status = tw_key_table_restore(table, (tw_saved){saved.data, saved.size});
    }
    tw_buffer_free(&saved);
    return status;
}

static tw_status grow_ahead(void *table, size_t index, tw_worker *worker) {
    (void)worker;
    return tw_buckets_grow_ahead(table, (uint32_t)index);
}

tw_status tw_key_table_tidy(tw_key_table *table, tw_worker *lead) {
    for (tw_partition_set rest = take_all(&table->touched); rest; rest &= rest - 1) {
        tw_buffer *touched = &table->partitions[first_of(rest)]->touched;
        touched->size = 0;
        if (touched->capacity > KEPT_BYTES) {
            tw_buffer_free(touched);
        }
    }
    tw_partition_set wasteful = 0;
    tw_partition_set filling = 0;
    size_t held_bytes = 0;
    size_t owed_count = 0;
    for (tw_partition_set rest = take_all(&table->untidy); rest; rest &= rest - 1) {
        const tw_partition *partition = table->partitions[first_of(rest)];
        if (is_wasteful(table, partition)) {
            wasteful |= set_of(first_of(rest));
            held_bytes += partition->arena.held_bytes;
        } else if (partition->low_room && partition->room <= partition->low_room) {
            filling |= set_of(first_of(rest));
            owed_count += tw_buckets_owed_count(partition);
        }
    }
    TW_TRY(filling ? tw_each_partition(filling, owed_count / PLACINGS_PER_ROW_OF_WORK, grow_ahead, table, lead)
                   : TW_OK);
    return wasteful ? tw_each_partition(wasteful, held_bytes / BYTES_PER_ROW_OF_WORK, compact, table, lead) : TW_OK;
}

void tw_key_table_clear_touched(tw_key_table *table) {
    for (tw_partition_set rest = take_all(&table->touched); rest; rest &= rest - 1) {
        tw_partition_clear(table, first_of(rest), KEPT_BYTES);
    }
}
