#include "state/memo.h"

/* An entry's payload is the result's value, and its flags hold the rest. Those are stored. */
enum { IS_CLAIMED = 2, MARK_SHIFT = 2, MARK_BITS = 3, IS_ON_DISK = 16, ONE_USE = 32 };

enum { MIN_BYTES_ON_DISK = 512, MIN_PARTITION_BYTES = 32 << 10 };

static char *value_of(const tw_memo *self, const tw_entry *entry) { return tw_entry_payload(&self->table, entry); }

/* Of a value on disk, whose view has a slot in place of an address. */
static uint64_t slot_of(const tw_view *view) { return view->words[0]; }

static tw_status keep_in_memory(tw_memo *self, tw_entry *entry, const char *record) {
    return tw_record_keep(&self->value, value_of(self, entry), record, &tw_partition_of(&self->table, entry)->arena);
}

static bool belongs_on_disk(const tw_memo *self, const tw_entry *entry, const char *record) {
    const tw_view *view = (const tw_view *)record;
    if (!self->value.view_count || !tw_view_is_long(view) || self->has_no_disk) {
        return false;
    }
    return self->is_for_tests || (view->far.size >= MIN_BYTES_ON_DISK &&
                                  tw_partition_of(&self->table, entry)->arena.held_bytes >= MIN_PARTITION_BYTES);
}

/* `slots` is room to work in. */
static tw_status keep_on_disk(tw_memo *self, tw_entry *const *entries, const tw_bytes *values, uint32_t count,
                              uint64_t *slots) {
    bool is_written = tw_slot_file_write(&self->file, values, count, slots);
    if (!is_written) {
        self->has_no_disk = true;
    }
    for (uint32_t at = 0; at < count; at++) {
        tw_view *view = (tw_view *)value_of(self, entries[at]);
        *view = tw_long_view(values[at].data, values[at].size);
        if (is_written) {
            view->words[0] = slots[at];
            entries[at]->flags |= IS_ON_DISK;
        } else {
            TW_TRY(tw_view_keep(view, &tw_partition_of(&self->table, entries[at])->arena));
        }
    }
    return TW_OK;
}

/* Saving. What is on disk stays there while its partition only moves. */

static tw_status save_result(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const tw_memo *self = table->owner;
    const tw_view *view = (const tw_view *)value_of(self, entry);
    uint32_t flags = entry->flags & ~(uint32_t)TW_ENTRY_TOUCHED;
    if (TW_LIKELY(!(flags & IS_ON_DISK))) {
        TW_TRY(tw_save_word(out, flags));
        return tw_record_save(&self->value, (const char *)view, out);
    }
    if (tw_partition_of(table, entry)->is_moving) {
        return tw_buffer_append(out, (uint64_t[]){flags, view->words[0], view->words[1]}, 3 * sizeof(uint64_t));
    }
    size_t padded_size = tw_whole_words(view->far.size);
    TW_TRY(tw_buffer_append(out, (uint64_t[]){flags - IS_ON_DISK, 0, view->words[1]}, 3 * sizeof(uint64_t)));
    TW_TRY(tw_buffer_reserve(out, padded_size));
    char *bytes = out->data + out->size;
    out->size += padded_size;
    tw_store_word(out->data + out->size - sizeof(uint64_t), 0);
    return tw_slot_file_read(&self->file, slot_of(view), bytes, view->far.size) ? TW_OK : TW_IO_FAILED;
}

static tw_status load_result(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    tw_memo *self = table->owner;
    entry->flags = (entry->flags & (TW_ENTRY_TOUCHED | -(uint32_t)ONE_USE)) + (uint32_t)tw_saved_word(saved);
    if (entry->flags & IS_ON_DISK) {
        memcpy(value_of(self, entry), tw_saved_take(saved, sizeof(tw_view)), sizeof(tw_view));
        return TW_OK;
    }
    const char *record = tw_record_load(&self->value, saved);
    if (!belongs_on_disk(self, entry, record)) {
        return keep_in_memory(self, entry, record);
    }
    tw_bytes value = tw_view_bytes((const tw_view *)record);
    return keep_on_disk(self, &entry, &value, 1, &(uint64_t){0});
}

void tw_memo_init(tw_memo *self, tw_kind kind, bool is_for_tests, tw_memory *memory) {
    static const tw_payload_class results = {save_result, load_result};
    *self = (tw_memo){.key_cells = {{.column = 0, .kind = TW_POINTER}, {.column = 1, .kind = TW_INT}},
                      .result_cell = {.kind = kind, .can_be_marked = true},
                      .value_cell = {.kind = kind},
                      .is_for_tests = is_for_tests};
    self->result = tw_layout_make(&self->result_cell, 1, false);
    self->value = tw_layout_make(&self->value_cell, 1, false);
    tw_key_table_init(&self->table, tw_layout_make(self->key_cells, 2, false), self->value.width, &results, self,
                      memory);
    tw_slot_file_init(&self->file, memory);
}

void tw_memo_free(tw_memo *self) {
    tw_key_table_free(&self->table);
    tw_slot_file_destroy(&self->file);
}

/* Results */

bool tw_memo_claim(tw_entry *entry) {
    bool is_free = !(entry->flags & IS_CLAIMED);
    entry->flags |= IS_CLAIMED;
    return is_free;
}

tw_status tw_memo_keep(tw_memo *self, tw_entry *const *entries, uint32_t count, const tw_column *results,
                       tw_arena *scratch) {
    uint32_t room = self->value.view_count ? count : 0;
    tw_entry **leaving = TW_ARRAY(scratch, tw_entry *, room);
    tw_bytes *values = TW_ARRAY(scratch, tw_bytes, room);
    uint64_t *slots = TW_ARRAY(scratch, uint64_t, room);
    TW_TRY_ALLOC(leaving && values && slots);
    const char *record = NULL;
    TW_TRY(tw_pack(&self->result, &(tw_chunk){count, 1, results, NULL}, scratch, &record));
    uint32_t leaving_count = 0;
    for (uint32_t at = 0; at < count; at++, record += self->result.width) {
        entries[at]->flags |= IS_CLAIMED | ((uint32_t)tw_mark_at(results, at) << MARK_SHIFT);
        if (belongs_on_disk(self, entries[at], record)) {
            leaving[leaving_count] = entries[at];
            values[leaving_count++] = tw_view_bytes((const tw_view *)record);
        } else {
            TW_TRY(keep_in_memory(self, entries[at], record));
        }
    }
    return leaving_count ? keep_on_disk(self, leaving, values, leaving_count, slots) : TW_OK;
}

static tw_status fetch(const tw_memo *self, tw_view *view, tw_worker *worker) {
    char *bytes = tw_arena_alloc(&worker->scratch, view->far.size);
    TW_TRY_ALLOC(bytes);
    if (!tw_slot_file_read(&self->file, slot_of(view), bytes, view->far.size)) {
        return tw_fail_errno(&worker->error, "cannot read back a function's result from %s", self->file.folder);
    }
    view->far.data = bytes;
    return TW_OK;
}

tw_status tw_memo_recall(const tw_memo *self, tw_entry *const *entries, uint32_t count, tw_worker *worker,
                         tw_column *out) {
    uint8_t *marks = TW_ARRAY(&worker->scratch, uint8_t, count);
    TW_TRY_ALLOC(marks);
    TW_TRY(tw_unpack(&self->value_cell, (void *const *)entries, tw_payload_offset(&self->table), count,
                     &worker->scratch, out));
    for (uint32_t at = 0; at < count; at++) {
        marks[at] = (entries[at]->flags >> MARK_SHIFT) & MARK_BITS;
        out->marks = marks[at] ? marks : out->marks;
        TW_TRY(entries[at]->flags & IS_ON_DISK ? fetch(self, (tw_view *)out->values + at, worker) : TW_OK);
    }
    return TW_OK;
}

void tw_memo_add_uses(tw_entry *entry, int64_t count) { entry->flags += ONE_USE * (uint32_t)count; }

void tw_memo_drop_if_unused(tw_memo *self, tw_entry *entry) {
    if (entry->flags >= ONE_USE || !tw_entry_is_live(entry)) {
        return;
    }
    const tw_view *view = (const tw_view *)value_of(self, entry);
    if (entry->flags & IS_ON_DISK) {
        tw_slot_file_release(&self->file, slot_of(view), view->far.size);
    } else {
        tw_key_table_litter(&self->table, entry, tw_record_long_bytes(&self->value, value_of(self, entry)));
    }
    tw_key_table_remove(&self->table, entry);
}
