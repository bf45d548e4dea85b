#include "state/timelines.h"

tw_status tw_instants_of(const tw_column *times, uint32_t count, tw_arena *arena, const int64_t **out) {
    *out = times->values;
    if (times->kind == TW_FLOAT) {
        int64_t *instants = TW_ARRAY(arena, int64_t, count);
        TW_TRY_ALLOC(instants);
        for (uint32_t row = 0; row < count; row++) {
            instants[row] = tw_instant_of_float(((const double *)times->values)[row]);
        }
        *out = instants;
    }
    return TW_OK;
}

tw_status tw_timelines_pack(const tw_timelines *self, const tw_chunk *chunk, tw_arena *arena, const char **rows) {
    const int64_t *times = NULL;
    TW_TRY(tw_instants_of(&chunk->columns[self->shape.time], chunk->row_count, arena, &times));
    /* Records that are wider than their cells are never the chunk's own memory. */
    TW_TRY(tw_pack(&self->form.layout, chunk, arena, rows));
    char *word = (char *)*rows + self->form.time_offset;
    for (uint32_t row = 0; row < chunk->row_count; row++, word += self->form.layout.width) {
        tw_store_word(word, (uint64_t)times[row]);
    }
    return TW_OK;
}

static tw_index_place place_of(const tw_timelines *self, tw_entry *entry, bool is_change) {
    tw_timeline *line = tw_timeline_of(self, entry);
    return (tw_index_place){entry, is_change ? &line->changes : &line->rows, &self->form,
                            is_change || self->shape.is_signed};
}

tw_status tw_timeline_add(tw_timelines *self, tw_entry *entry, const char *row, int64_t weight) {
    return tw_add_to_index(&self->keys, place_of(self, entry, false), row, weight);
}

void tw_timeline_clear_changes(tw_timelines *self, tw_entry *entry) {
    tw_key_table_litter(&self->keys, entry, tw_index_clear(&tw_timeline_of(self, entry)->changes, &self->form));
}

void tw_timeline_drop_until(tw_timelines *self, tw_entry *entry, tw_instant last) {
    if (last >= INT64_MIN) {
        tw_ordered_index *rows = &tw_timeline_of(self, entry)->rows;
        tw_key_table_litter(&self->keys, entry,
                            tw_index_drop_until(rows, &self->form, (int64_t)TW_MIN(last, INT64_MAX)));
    }
}

tw_status tw_timelines_from(const tw_timelines *self, tw_entry *const *entries, const tw_instant *times, uint32_t count,
                            tw_arena *arena, tw_index_run **runs) {
    const tw_ordered_index **indexes = TW_ARRAY(arena, const tw_ordered_index *, count);
    int64_t *words = TW_ARRAY(arena, int64_t, count);
    *runs = TW_ARRAY(arena, tw_index_run, count);
    TW_TRY_ALLOC(indexes && words && *runs);
    bool are_words = true;
    for (uint32_t at = 0; at < count; at++) {
        indexes[at] = entries[at] ? &tw_timeline_of(self, entries[at])->rows : NULL;
        words[at] = (int64_t)times[at];
        are_words &= words[at] == times[at];
    }
    tw_index_from_times(indexes, &self->form, words, count, *runs);
    for (uint32_t at = 0; !are_words && at < count; at++) {
        (*runs)[at] = entries[at] ? tw_timeline_from(self, entries[at], times[at]) : (*runs)[at];
    }
    return TW_OK;
}

static tw_status add_in_gap(tw_timelines *self, tw_entry *entry, const char *row, int64_t weight, tw_gap *gap) {
    TW_TRY(weight < 0 ? tw_timeline_add(self, entry, row, weight) : TW_OK);
    tw_index_run run = tw_timeline_from(self, entry, tw_time_of_row(self, row));
    *gap = (tw_gap){run.before ? tw_time_of_row(self, run.before) : TW_BEFORE_ALL,
                    run.count ? tw_time_of_row(self, run.first) : TW_AFTER_ALL};
    return weight > 0 ? tw_timeline_add(self, entry, row, weight) : TW_OK;
}

typedef struct {
    tw_timelines *self;
    tw_timed_rows rows;
    tw_entry **entries;
} addition;

static tw_status add_part(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const addition *job = context;
    tw_timelines *self = job->self;
    TW_TRY(tw_key_table_add(&self->keys, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_row row = keys->rows[at];
        tw_entry *entry = job->entries[at];
        const char *packed = job->rows.rows + ((size_t)row * self->form.layout.width);
        int64_t weight = job->rows.weights ? job->rows.weights[row] : 1;
        TW_TRY(tw_key_table_touch(&self->keys, entry));
        TW_TRY(job->rows.gaps ? add_in_gap(self, entry, packed, weight, &job->rows.gaps[row])
                              : tw_stage(&self->keys, place_of(self, entry, job->rows.are_changes), packed, weight));
    }
    return TW_OK;
}

tw_status tw_timelines_add(tw_timelines *self, const tw_keys *keys, tw_timed_rows rows, tw_worker *worker) {
    addition job = {self, rows, TW_ARRAY(&worker->scratch, tw_entry *, keys->count)};
    TW_TRY_ALLOC(job.entries);
    tw_expect_additions(&self->keys, keys->count, worker);
    return tw_key_table_exclusively(&self->keys, keys, add_part, &job, worker);
}

static tw_status remove_empty(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    (void)worker;
    tw_timelines *self = context;
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags = 0;
        if (tw_timeline_of(self, entries[at])->rows.size == 0) {
            tw_key_table_remove(&self->keys, entries[at]);
        }
    }
    return TW_OK;
}

tw_status tw_timelines_tidy(tw_timelines *self, tw_worker *lead) {
    if (self->keys.touched) {
        TW_TRY(tw_flush_staged(&self->keys, lead));
        TW_TRY(tw_key_table_each_touched(&self->keys, remove_empty, self, lead));
    }
    return tw_key_table_tidy(&self->keys, lead);
}

static tw_status save_timeline(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const tw_timelines *self = table->owner;
    const tw_timeline *line = tw_timeline_of(self, entry);
    TW_TRY(tw_buffer_append(out, line->words, self->shape.word_count * sizeof *line->words));
    return tw_index_save(&line->rows, &self->form, out);
}

static tw_status load_timeline(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    const tw_timelines *self = table->owner;
    tw_timeline *line = tw_timeline_of(self, entry);
    for (uint32_t index = 0; index < self->shape.word_count; index++) {
        line->words[index] = (int64_t)tw_saved_word(saved);
    }
    tw_index_change change = {.form = &self->form, .arena = &tw_partition_of(table, entry)->arena, .is_signed = true};
    return tw_index_load(&line->rows, saved, &change);
}

void tw_timelines_init(tw_timelines *self, tw_timelines_shape shape, tw_memory *memory) {
    static const tw_payload_class payload = {save_timeline, load_timeline};
    self->shape = shape;
    self->form = (tw_key_form){.kind = TW_TIMED_ROW, .layout = shape.cells, .time_offset = shape.cells.width};
    self->form.layout.width += (uint32_t)sizeof(int64_t) * (1 + shape.has_notes);
    for (uint32_t index = 0; shape.orders_by_id && index < shape.cells.cell_count; index++) {
        if (shape.cells.cells[index].column == TW_ID) {
            self->by_id = (tw_order_cell){.cell = &shape.cells.cells[index]};
            self->form.order = &self->by_id;
            self->form.order_count = 1;
        }
    }
    tw_key_table_init(&self->keys, shape.key, (uint32_t)(sizeof(tw_timeline) + (shape.word_count * sizeof(int64_t))),
                      &payload, self, memory);
    self->keys.timed_form = &self->form;
}
