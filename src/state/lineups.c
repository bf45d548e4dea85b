#include "state/lineups.h"

enum { KEPT_BYTES = 4096, MIN_TRIM_COUNT = 256, ROWS_PER_KEPT_ROW = 4 };

static size_t change_bytes(const tw_key_form *form) { return tw_item_bytes(form) + sizeof(tw_entry *); }

TW_INLINE tw_status pile_change(tw_lineups *self, const tw_key_form *form, tw_entry *entry, const char *row,
                                int64_t weight) {
    uint32_t index = tw_partition_index(entry->hash);
    tw_arena *arena = &self->keys.partitions[index]->staging;
    char *change = tw_pile_push(&self->piles[index].changes, change_bytes(form), arena);
    TW_TRY_ALLOC(change);
    self->piles[index].count++;
    tw_store_word(change + form->layout.width, (uint64_t)weight);
    *(tw_entry **)(change + tw_item_bytes(form)) = entry;
    return tw_record_keep(&form->layout, change, row, arena);
}

static tw_entry *const *touched_in(const tw_lineups *self, size_t index, size_t *count) {
    const tw_buffer *touched = &self->keys.partitions[index]->touched;
    *count = touched->size / sizeof(tw_entry *);
    return (tw_entry *const *)touched->data;
}

/* Goes through a pile from its end. It either counts each entry's changes, or lists them before the list's start. */
TW_INLINE void deal(const tw_lineups *self, const tw_pile *pile, bool only_counts) {
    const tw_key_form form = self->form;
    const size_t offset = tw_payload_offset(&self->keys) + offsetof(tw_lineup, changes);
    for (const tw_pile_block *block = pile->last; block; block = block->earlier) {
        for (const char *row = block->items + tw_pile_used_bytes(pile, block); row > block->items;) {
            row -= change_bytes(&form);
            tw_sorted_rows *list = (tw_sorted_rows *)(*(char *const *)(row + tw_item_bytes(&form)) + offset);
            if (only_counts) {
                list->count++;
            } else {
                *--list->at = (tw_ranked_item){tw_load_word(row + form.time_offset) ^ (uint64_t)INT64_MIN, row};
            }
        }
    }
}

/* Empties a partition's pile into a list for each entry, in `scratch`. */
static tw_status sort_out(tw_lineups *self, size_t index, tw_arena *scratch) {
    size_t count = 0;
    tw_entry *const *entries = touched_in(self, index, &count);
    tw_ranked_item *end = TW_ARRAY(scratch, tw_ranked_item, self->piles[index].count);
    TW_TRY_ALLOC(end);
    if (count == 1) {
        tw_lineup_of(self, *entries)->changes.count = self->piles[index].count;
    } else {
        deal(self, &self->piles[index].changes, true);
    }
    for (size_t at = 0; at < count; at++) {
        tw_sorted_rows *list = &tw_lineup_of(self, entries[at])->changes;
        list->at = end += list->count;
    }
    deal(self, &self->piles[index].changes, false);
    self->piles[index].changes = (tw_pile){0};
    self->piles[index].count = 0;
    return TW_OK;
}

static tw_status pile_first_changes(tw_lineups *self, tw_entry *entry, tw_arena *scratch) {
    tw_sorted_rows first;
    TW_TRY(tw_lineup_take_changes(self, entry, scratch, &first));
    for (size_t at = 0; at < TW_MIN(first.count, self->limit); at++) {
        const char *row = first.at[at].item;
        TW_TRY(pile_change(self, &self->form, entry, row, tw_item_weight(&self->form, row)));
    }
    if (first.count >= self->limit) {
        tw_lineup *lineup = tw_lineup_of(self, entry);
        lineup->bound = self->piles[tw_partition_index(entry->hash)].changes.next - change_bytes(&self->form);
        lineup->bound_lead = (int64_t)tw_load_word(lineup->bound + self->form.time_offset);
    }
    return TW_OK;
}

/* Moves the first changes of each key to a new pile, if that drops most of them. */
static tw_status trim(tw_lineups *self, uint32_t index, tw_arena *scratch) {
    size_t count = 0;
    tw_entry *const *entries = touched_in(self, index, &count);
    tw_status status = TW_OK;
    if (self->piles[index].count / ROWS_PER_KEPT_ROW / self->limit >= count) {
        tw_arena_mark mark = tw_arena_here(scratch);
        tw_arena old = self->keys.partitions[index]->staging;
        self->keys.partitions[index]->staging = tw_arena_make(old.memory);
        status = sort_out(self, index, scratch);
        for (size_t at = 0; at < count && status == TW_OK; at++) {
            status = pile_first_changes(self, entries[at], scratch);
        }
        tw_arena_free(&old);
        tw_arena_rewind(scratch, mark);
    }
    self->piles[index].trim_at_count = self->piles[index].count + MIN_TRIM_COUNT;
    return status;
}

typedef struct {
    tw_lineups *self;
    const tw_chunk *chunk;
    const char *rows;
    tw_entry **entries;
} addition;

static tw_status add_part(void *context, const tw_keys *keys, tw_worker *worker) {
    const addition *job = context;
    tw_lineups *self = job->self;
    const tw_key_form form = self->form; /* Stores to the piles cannot change this one. */
    TW_TRY(tw_key_table_add(&self->keys, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_entry *entry = job->entries[at];
        tw_lineup *lineup = tw_lineup_of(self, entry);
        const char *row = job->rows + ((size_t)keys->rows[at] * form.layout.width);
        int64_t lead = (int64_t)tw_load_word(row + form.time_offset);
        if (lineup->bound && lead >= lineup->bound_lead &&
            (lead > lineup->bound_lead || tw_break_tie(&self->form, row, lineup->bound) > 0)) {
            continue;
        }
        uint32_t index = tw_partition_index(entry->hash);
        TW_TRY(tw_key_table_touch(&self->keys, entry));
        TW_TRY(pile_change(self, &form, entry, row, tw_weight_at(job->chunk, keys->rows[at])));
        if (self->limit && self->piles[index].count > TW_MAX(MIN_TRIM_COUNT, self->piles[index].trim_at_count)) {
            TW_TRY(trim(self, index, &worker->scratch));
        }
    }
    return TW_OK;
}

tw_status tw_lineups_add(tw_lineups *self, const tw_chunk *chunk, tw_worker *worker) {
    addition job = {self, chunk, NULL, TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    TW_TRY_ALLOC(job.entries);
    /* Records that are wider than their cells are never the chunk's own memory. */
    TW_TRY(tw_pack(&self->form.layout, chunk, &worker->scratch, &job.rows));
    tw_set_leads(&self->form, chunk, (char *)job.rows);
    tw_keys keys;
    TW_TRY(tw_keys_of(&self->keys.key, chunk, &worker->scratch, &keys));
    return tw_key_table_exclusively(&self->keys, &keys, add_part, &job, worker);
}

tw_status tw_lineup_take_changes(const tw_lineups *self, tw_entry *entry, tw_arena *scratch, tw_sorted_rows *out) {
    tw_lineup *lineup = tw_lineup_of(self, entry);
    *out = lineup->changes;
    lineup->changes = (tw_sorted_rows){0};
    lineup->bound = NULL;
    return tw_sort_rows(&self->form, out, self->limit ? self->limit : UINT64_MAX, scratch);
}

tw_status tw_lineup_add(tw_lineups *self, tw_entry *entry, tw_ordered_index *index, const char *row, int64_t weight,
                        size_t expected_count) {
    return tw_add_to_sized_index(&self->keys, (tw_index_place){entry, index, &self->form, true}, row, weight,
                                 expected_count);
}

typedef struct {
    tw_lineups *self;
    tw_lineups_step *step;
    void *context;
} settling;

static tw_status settle_partition(void *context, size_t index, tw_worker *worker) {
    const settling *job = context;
    tw_lineups *self = job->self;
    size_t count = 0;
    tw_entry *const *entries = touched_in(self, index, &count);
    size_t row_count = self->piles[index].count;
    TW_TRY(tw_check_cancelled(worker));
    TW_TRY(sort_out(self, index, &worker->scratch));
    TW_TRY(job->step(job->context, entries, count, row_count, worker));
    for (size_t at = 0; at < count; at++) {
        const tw_lineup *lineup = tw_lineup_of(self, entries[at]);
        entries[at]->flags = 0;
        if (lineup->rows.size == 0 && lineup->reserve.size == 0) {
            tw_key_table_remove(&self->keys, entries[at]);
        }
    }
    tw_arena_reset(&self->keys.partitions[index]->staging, KEPT_BYTES);
    self->piles[index].trim_at_count = 0;
    return TW_OK;
}

tw_status tw_lineups_settle(tw_lineups *self, tw_lineups_step *step, void *context, tw_worker *lead) {
    size_t row_count = 0;
    for (tw_partition_set rest = self->keys.touched; rest; rest &= rest - 1) {
        row_count += self->piles[__builtin_ctzll(rest)].count;
    }
    TW_TRY(tw_each_partition(self->keys.touched, row_count, settle_partition, &(settling){self, step, context}, lead));
    return tw_key_table_tidy(&self->keys, lead);
}

static tw_status save_lineup(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const tw_lineups *self = table->owner;
    const tw_lineup *lineup = tw_lineup_of(self, entry);
    TW_TRY(tw_save_word(out, (uint64_t)lineup->weight));
    TW_TRY(tw_index_save(&lineup->rows, &self->form, out));
    return tw_index_save(&lineup->reserve, &self->form, out);
}

static tw_status load_lineup(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    const tw_lineups *self = table->owner;
    tw_lineup *lineup = tw_lineup_of(self, entry);
    tw_index_change change = {.form = &self->form, .arena = &tw_partition_of(table, entry)->arena, .is_signed = true};
    lineup->weight += (int64_t)tw_saved_word(saved);
    TW_TRY(tw_index_load(&lineup->rows, saved, &change));
    return tw_index_load(&lineup->reserve, saved, &change);
}

void tw_lineups_init(tw_lineups *self, tw_layout key, tw_layout cells, const tw_order_cell *order, uint32_t order_count,
                     uint64_t limit, tw_memory *memory) {
    static const tw_payload_class payload = {save_lineup, load_lineup};
    self->form = (tw_key_form){
        .kind = TW_TIMED_ROW, .layout = cells, .time_offset = cells.width, .order = order, .order_count = order_count};
    self->form.layout.width += (uint32_t)sizeof(int64_t);
    self->limit = limit;
    tw_key_table_init(&self->keys, key, sizeof(tw_lineup), &payload, self, memory);
    self->keys.timed_form = &self->form;
}
