#include "connect/sql/replica.h"

#include "base/os_thread.h"
#include "value/builder.h"
#include "value/id.h"

enum { KEPT_BYTES = 64 << 10, IS_LISTED = 2 };

/* An entry's payload. Its copies are numbered from 0. */
typedef struct {
    const char *row; /* Its size in a word, and then its bytes. NULL where the key is all that is kept. */
    uint32_t count;
    uint32_t held_back; /* That many of the first copies were never handed on. */
    uint32_t scan_number, seen_count;
} holding;

typedef struct {
    tw_entry *entry;
    const char *row;
    uint32_t count;
} change;

static holding *holding_of(const tw_sql_replica *self, const tw_entry *entry) {
    return tw_entry_payload(&self->rows, entry);
}

static tw_bytes bytes_of(const char *row) {
    return row ? (tw_bytes){row + sizeof(uint64_t), tw_load_word(row)} : (tw_bytes){"", 0};
}

static tw_bytes row_or_key(const tw_entry *entry, const char *row) {
    return row ? bytes_of(row) : tw_view_bytes((const tw_view *)tw_entry_key(entry));
}

static void discard_row(tw_sql_replica *self, const tw_entry *entry) {
    holding *held = holding_of(self, entry);
    if (held->row) {
        tw_key_table_litter(&self->rows, entry, sizeof(uint64_t) + bytes_of(held->row).size);
        held->row = NULL;
    }
}

static tw_status keep_row(tw_sql_replica *self, const tw_entry *entry, tw_bytes row) {
    discard_row(self, entry);
    if (self->keying == TW_SQL_BY_ROW || row.size == 0) {
        return TW_OK;
    }
    char *kept = tw_arena_alloc(&tw_partition_of(&self->rows, entry)->arena, sizeof(uint64_t) + row.size);
    TW_TRY_ALLOC(kept);
    tw_store_word(kept, row.size);
    memcpy(kept + sizeof(uint64_t), row.data, row.size);
    holding_of(self, entry)->row = kept;
    return TW_OK;
}

/* Between drains no scan is under way, so these leave out its counts. */
static tw_status save_holding(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const holding *held = tw_entry_payload(table, entry);
    TW_TRY(tw_save_word(out, held->count | ((uint64_t)held->held_back << 32)));
    return tw_save_bytes(out, bytes_of(held->row));
}

static tw_status load_holding(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    holding *held = tw_entry_payload(table, entry);
    uint64_t counts = tw_saved_word(saved);
    held->count = (uint32_t)counts;
    held->held_back = (uint32_t)(counts >> 32);
    return keep_row(table->owner, entry, tw_saved_bytes(saved));
}

void tw_sql_replica_init(tw_sql_replica *replica, tw_sql_keying keying, tw_column_list key, tw_memory *memory) {
    static const tw_payload_class payload = {save_holding, load_holding};
    *replica = (tw_sql_replica){keying, key, .key_cell = {.kind = TW_BYTES}, .changes = tw_buffer_make(memory)};
    tw_key_table_init(&replica->rows, tw_layout_make(&replica->key_cell, 1, true), sizeof(holding), &payload, replica,
                      memory);
}

void tw_sql_replica_free(tw_sql_replica *replica) {
    tw_key_table_free(&replica->rows);
    tw_buffer_free(&replica->changes);
}

/* Changing */

static tw_status key_of(const tw_sql_replica *self, tw_bytes row, tw_arena *scratch, tw_view *key) {
    TW_TRY(row.size <= TW_MAX_VIEW_BYTES ? TW_OK : TW_OVER_LIMIT);
    if (self->keying == TW_SQL_BY_ROW) {
        *key = tw_view_of(row.data, row.size);
        return TW_OK;
    }
    if (self->keying == TW_SQL_BY_HASH) {
        tw_id hash = tw_id_hash(row.data, row.size);
        *key = tw_view_of((const char *)&hash, TW_VIEW_INLINE_BYTES);
        return TW_OK;
    }
    char room[256];
    tw_builder cells = tw_builder_make(room, sizeof room, scratch);
    for (uint32_t index = 0; index < self->key.count; index++) {
        tw_bytes rest = row;
        tw_sql_take_cells(&rest, self->key.at[index] - 1);
        tw_bytes cell = tw_sql_take_cells(&rest, 1);
        TW_TRY(tw_builder_add(&cells, cell.data, cell.size));
    }
    *key = tw_view_of(cells.data, tw_builder_bytes(&cells).size);
    return tw_view_keep(key, scratch);
}

/* Comes before the entry's row changes. */
static tw_status set_count(tw_sql_replica *self, tw_entry *entry, uint32_t count) {
    holding *held = holding_of(self, entry);
    if (!(entry->flags & IS_LISTED)) {
        TW_TRY(tw_buffer_append(&self->changes, &(change){entry, held->row, held->count}, sizeof(change)));
        entry->flags |= IS_LISTED;
    }
    self->row_count += (uint64_t)count - held->count;
    held->count = count;
    return TW_OK;
}

static tw_status set(tw_sql_replica *self, tw_entry *entry, uint32_t count, tw_bytes row) {
    TW_TRY(set_count(self, entry, count));
    return keep_row(self, entry, row);
}

tw_status tw_sql_replica_add(tw_sql_replica *replica, tw_bytes row, tw_arena *scratch) {
    tw_view key;
    tw_entry *entry = NULL;
    TW_TRY(key_of(replica, row, scratch, &key));
    TW_TRY(tw_key_table_add_record(&replica->rows, (const char *)&key, &entry));
    return set(replica, entry, replica->keying == TW_SQL_BY_KEY ? 1 : holding_of(replica, entry)->count + 1, row);
}

tw_status tw_sql_replica_remove(tw_sql_replica *replica, tw_bytes like, tw_arena *scratch, tw_bytes *removed) {
    tw_view key;
    TW_TRY(key_of(replica, like, scratch, &key));
    tw_entry *entry = tw_key_table_find_record(&replica->rows, (const char *)&key);
    const holding *held = entry ? holding_of(replica, entry) : NULL;
    bool is_there = held && held->count > 0;
    *removed = is_there ? row_or_key(entry, held->row) : (tw_bytes){0};
    return is_there ? set_count(replica, entry, held->count - 1) : TW_OK;
}

/* Scanning */

void tw_sql_replica_begin_scan(tw_sql_replica *replica) {
    replica->scan_number++;
    replica->seen_count = 0;
}

static uint32_t times_seen(const tw_sql_replica *self, const holding *held) {
    return held->scan_number == self->scan_number ? held->seen_count : 0;
}

static tw_status see_rows(tw_sql_replica *self, const tw_bytes *rows, uint32_t count, tw_arena *scratch) {
    tw_view views[TW_CHUNK_ROWS];
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(key_of(self, rows[at], scratch, &views[at]));
    }
    tw_entry *entries[TW_CHUNK_ROWS];
    tw_keys keys;
    TW_TRY(tw_keys_of_records(&self->rows.key, (const char *)views, count, scratch, &keys));
    TW_TRY(tw_key_table_add(&self->rows, &keys, entries));
    for (uint32_t at = 0; at < count; at++) {
        holding *held = holding_of(self, entries[at]);
        held->seen_count = times_seen(self, held) + 1;
        held->scan_number = self->scan_number;
        bool differs = self->keying == TW_SQL_BY_KEY && tw_bytes_compare(bytes_of(held->row), rows[at]) != 0;
        TW_TRY(differs || held->seen_count > held->count ? set(self, entries[at], held->seen_count, rows[at]) : TW_OK);
    }
    self->seen_count += count;
    return TW_OK;
}

tw_status tw_sql_replica_see(tw_sql_replica *replica, tw_bytes rows, uint32_t cell_count, tw_worker *lead) {
    tw_bytes some[TW_CHUNK_ROWS];
    for (uint32_t count; (count = tw_sql_take_rows(&rows, cell_count, TW_CHUNK_ROWS, some)) > 0;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(see_rows(replica, some, count, &lead->scratch));
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

typedef struct {
    tw_sql_replica *replica;
    tw_mutex mutex; /* Guards the list of changes. */
} sweep;

static tw_status remove_unseen(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    sweep *job = context;
    tw_status status = TW_OK;
    for (uint32_t at = 0; status == TW_OK && at < count; at++) {
        const holding *held = holding_of(job->replica, entries[at]);
        uint32_t seen_count = times_seen(job->replica, held);
        if (seen_count < held->count) {
            tw_mutex_lock(&job->mutex);
            status = set_count(job->replica, entries[at], seen_count);
            tw_mutex_unlock(&job->mutex);
        }
    }
    return status;
}

tw_status tw_sql_replica_end_scan(tw_sql_replica *replica, tw_worker *lead) {
    if (replica->seen_count == replica->row_count) {
        return TW_OK;
    }
    replica->removed_count += replica->row_count - replica->seen_count;
    sweep job = {.replica = replica};
    tw_mutex_init(&job.mutex);
    tw_status status = tw_key_table_each(&replica->rows, remove_unseen, &job, lead);
    tw_mutex_destroy(&job.mutex);
    return status;
}

/* Draining */

typedef struct {
    const tw_sql_replica *replica;
    tw_sql_receive *receive;
    void *context;
} draining;

typedef struct {
    const draining *job;
    tw_bytes *rows;
    uint64_t *copies;
    uint32_t count, room;
    bool are_retracted;
} gathering;

static size_t change_count(const tw_sql_replica *self) { return self->changes.size / sizeof(change); }

static tw_status hand_on(gathering *to, tw_worker *worker) {
    tw_sql_rows rows = {to->rows, to->copies, to->count, to->are_retracted};
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    TW_TRY(tw_check_cancelled(worker));
    TW_TRY(rows.count ? to->job->receive(to->job->context, &rows, worker) : TW_OK);
    tw_arena_rewind(&worker->scratch, mark);
    to->count = 0;
    return TW_OK;
}

static tw_status gather(gathering *to, tw_bytes row, uint32_t first_copy, uint32_t end_copy, tw_worker *worker) {
    for (uint32_t copy = first_copy; copy < end_copy; copy++) {
        to->rows[to->count] = row;
        to->copies[to->count++] = copy;
        TW_TRY(to->count == to->room ? hand_on(to, worker) : TW_OK);
    }
    return TW_OK;
}

/* How many copies it had before, and still has. */
static uint32_t lasting_count(const tw_sql_replica *self, const change *before) {
    const holding *now = holding_of(self, before->entry);
    bool differs = self->keying == TW_SQL_BY_KEY && tw_bytes_compare(bytes_of(before->row), bytes_of(now->row)) != 0;
    return differs ? 0 : TW_MIN(before->count, now->count);
}

static tw_status hand_on_changes(void *context, size_t index, tw_worker *worker) {
    const draining *job = context;
    const tw_sql_replica *self = job->replica;
    uint32_t room = tw_workers_chunk_rows(worker->all);
    const change *first = (const change *)self->changes.data + (index * room);
    const change *end = first + TW_MIN(room, change_count(self) - (index * room));
    gathering to = {
        job, TW_ARRAY(&worker->scratch, tw_bytes, room), TW_ARRAY(&worker->scratch, uint64_t, room), 0, room, true};
    TW_TRY_ALLOC(to.rows && to.copies);
    for (const change *each = first; each < end; each++) {
        uint32_t from = TW_MAX(lasting_count(self, each), holding_of(self, each->entry)->held_back);
        TW_TRY(gather(&to, row_or_key(each->entry, each->row), from, each->count, worker));
    }
    TW_TRY(hand_on(&to, worker));
    to.are_retracted = false;
    for (const change *each = first; each < end; each++) {
        const holding *now = holding_of(self, each->entry);
        TW_TRY(gather(&to, row_or_key(each->entry, now->row), lasting_count(self, each), now->count, worker));
    }
    return hand_on(&to, worker);
}

static void forget_change(tw_sql_replica *self, const change *before, bool is_held_back) {
    holding *now = holding_of(self, before->entry);
    uint32_t lasting = now->held_back ? lasting_count(self, before) : 0;
    now->held_back = is_held_back ? now->count : TW_MIN(now->held_back, lasting);
    before->entry->flags = 0;
    if (now->count == 0 || self->keying == TW_SQL_BY_HASH) {
        discard_row(self, before->entry);
    }
    if (now->count == 0) {
        tw_key_table_remove(&self->rows, before->entry);
    }
}

tw_status tw_sql_replica_drain(tw_sql_replica *replica, tw_sql_receive *receive, void *context, tw_worker *lead) {
    draining job = {replica, receive, context};
    size_t count = change_count(replica);
    size_t chunk_rows = tw_workers_chunk_rows(lead->all);
    TW_TRY(receive ? tw_run_tasks(lead, (count + chunk_rows - 1) / chunk_rows, count, hand_on_changes, &job) : TW_OK);
    for (size_t index = 0; index < count; index++) {
        forget_change(replica, (const change *)replica->changes.data + index, !receive);
    }
    replica->removed_count = 0;
    replica->changes.size = 0;
    if (replica->changes.capacity > KEPT_BYTES) {
        tw_buffer_free(&replica->changes);
    }
    return tw_key_table_tidy(&replica->rows, lead);
}

/* Saving. Changes have the form of the table's own entries. */

tw_status tw_sql_replica_save_changes(const tw_sql_replica *replica, tw_buffer *out) {
    for (size_t index = 0; index < change_count(replica); index++) {
        const tw_entry *entry = ((const change *)replica->changes.data)[index].entry;
        TW_TRY(tw_record_save(&replica->rows.key, tw_entry_key(entry), out));
        TW_TRY(save_holding(&replica->rows, entry, out));
    }
    return TW_OK;
}

tw_status tw_sql_replica_save(const tw_sql_replica *replica, tw_buffer *out) {
    for (uint32_t partition = 0; partition < TW_PARTITIONS; partition++) {
        TW_TRY(tw_key_table_save(&replica->rows, partition, out));
    }
    return TW_OK;
}

tw_status tw_sql_replica_redo(tw_sql_replica *replica, tw_saved changes) {
    while (changes.size > 0) {
        tw_entry *entry = NULL;
        TW_TRY(tw_key_table_add_record(&replica->rows, tw_record_load(&replica->rows.key, &changes), &entry));
        /* What is held back is each run's own. */
        uint32_t count = (uint32_t)tw_saved_word(&changes);
        TW_TRY(set(replica, entry, count, tw_saved_bytes(&changes)));
    }
    return TW_OK;
}

static tw_status drop_rows(void *context, const tw_sql_rows *rows, tw_worker *worker) {
    (void)context, (void)rows, (void)worker;
    return TW_OK;
}

tw_status tw_sql_replica_load(tw_sql_replica *replica, tw_saved all, bool are_held_back, tw_worker *lead) {
    tw_sql_replica_free(replica);
    tw_sql_replica_init(replica, replica->keying, replica->key, replica->changes.memory);
    TW_TRY(tw_sql_replica_redo(replica, all));
    return tw_sql_replica_drain(replica, are_held_back ? NULL : drop_rows, NULL, lead);
}
