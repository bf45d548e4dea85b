#include "state/schedule.h"

void tw_schedule_init(tw_schedule *self, tw_layout cells, uint32_t time_column, tw_memory *memory) {
    tw_timelines_init(self, (tw_timelines_shape){.cells = cells, .time = time_column, .is_signed = true}, memory);
}

static tw_status add_packed(tw_schedule *self, tw_timed_rows packed, uint32_t packed_count, const tw_row *rows,
                            uint32_t count, tw_worker *worker) {
    tw_keys keys;
    TW_TRY(tw_keys_of_records(&self->keys.key, TW_EMPTY_KEY, packed_count, &worker->scratch, &keys));
    keys.rows = rows;
    keys.count = count;
    return tw_timelines_add(self, &keys, packed, worker);
}

tw_status tw_schedule_add(tw_schedule *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                          tw_worker *worker) {
    if (count == 0) {
        return TW_OK;
    }
    tw_timed_rows packed = {.weights = chunk->weights};
    TW_TRY(tw_timelines_pack(self, chunk, &worker->scratch, &packed.rows));
    return add_packed(self, packed, chunk->row_count, rows, count, worker);
}

tw_status tw_schedule_add_keys(tw_schedule *self, tw_entry *const *entries, const int64_t *times, uint32_t count,
                               tw_worker *worker) {
    size_t width = self->form.layout.width;
    char *rows = tw_arena_alloc(&worker->scratch, count * width);
    TW_TRY_ALLOC(rows);
    for (uint32_t at = 0; at < count; at++) {
        memcpy(rows + (at * width), tw_entry_key(entries[at]), self->form.time_offset);
        tw_store_word(rows + (at * width) + self->form.time_offset, (uint64_t)times[at]);
    }
    return count ? add_packed(self, (tw_timed_rows){.rows = rows}, count, tw_all_rows(), count, worker) : TW_OK;
}

tw_status tw_schedule_settle(tw_schedule *self, tw_worker *lead) { return tw_timelines_tidy(self, lead); }

static tw_entry *only_entry(const tw_schedule *self) { return tw_key_table_find_record(&self->keys, TW_EMPTY_KEY); }

tw_instant tw_schedule_earliest(const tw_schedule *self) {
    const tw_entry *entry = only_entry(self);
    const char *first = entry ? tw_index_extreme(&tw_timeline_of(self, entry)->rows, &self->form, false) : NULL;
    return first ? tw_time_of_row(self, first) : TW_AFTER_ALL;
}

/* Taking. The lead lists what is due in rounds, so the list stays small however much there is. */

enum { CHUNKS_PER_ROUND = 64 };

typedef struct {
    tw_due_step *step;
    void *context;
    void **rows;
    size_t count;
} taking;

static tw_status take_chunk(void *context, size_t index, tw_worker *worker) {
    const taking *job = context;
    size_t size = tw_workers_chunk_rows(worker->all);
    return job->step(job->context, job->rows + (index * size), (uint32_t)TW_MIN(size, job->count - (index * size)),
                     worker);
}

tw_status tw_schedule_take(tw_schedule *self, tw_instant last, tw_due_step *step, void *context, tw_worker *lead) {
    if (tw_schedule_earliest(self) > TW_MIN(last, INT64_MAX)) {
        return TW_OK;
    }
    tw_entry *entry = only_entry(self);
    size_t chunk_rows = tw_workers_chunk_rows(lead->all);
    size_t room = TW_MIN(tw_timeline_of(self, entry)->rows.size, CHUNKS_PER_ROUND * chunk_rows);
    taking job = {step, context, TW_ARRAY(&lead->scratch, void *, room), room};
    TW_TRY_ALLOC(job.rows);
    for (tw_index_run run = tw_timeline_from(self, entry, TW_BEFORE_ALL); job.count == room;) {
        for (job.count = 0; job.count < room && run.count && tw_time_of_row(self, run.first) <= last; job.count++) {
            job.rows[job.count] = (void *)run.first;
            tw_timeline_step(self, entry, &run);
        }
        TW_TRY(tw_run_tasks(lead, (job.count + chunk_rows - 1) / chunk_rows, job.count, take_chunk, &job));
    }
    tw_timeline_drop_until(self, entry, last);
    return tw_key_table_tidy(&self->keys, lead);
}

/* Sifting. The rows that fail are added once more, with the opposite weight. */

typedef struct {
    tw_schedule *schedule;
    tw_row_test *test;
    void *context;
    tw_buffer failed; /* Of void *. */
} sifting;

static tw_status list_failed(sifting *job, tw_worker *lead) {
    tw_entry *entry = only_entry(job->schedule);
    void **rows = TW_ARRAY(&lead->scratch, void *, TW_CHUNK_ROWS);
    uint8_t *passes = TW_ARRAY(&lead->scratch, uint8_t, TW_CHUNK_ROWS);
    TW_TRY_ALLOC(rows && passes);
    for (tw_index_run run = tw_timeline_from(job->schedule, entry, TW_BEFORE_ALL); run.count;) {
        uint32_t count = 0;
        for (; count < TW_CHUNK_ROWS && run.count; tw_timeline_step(job->schedule, entry, &run)) {
            rows[count++] = (void *)run.first;
        }
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(job->test(job->context, rows, count, passes, lead));
        tw_arena_rewind(&lead->scratch, mark);
        for (uint32_t at = 0; at < count; at++) {
            TW_TRY(passes[at] ? TW_OK : tw_buffer_append(&job->failed, (const void *)&rows[at], sizeof(void *)));
        }
    }
    return TW_OK;
}

static tw_status cancel_failed(const sifting *job, tw_worker *lead) {
    tw_schedule *self = job->schedule;
    size_t width = self->form.layout.width;
    size_t count = job->failed.size / sizeof(void *);
    char *records = tw_arena_alloc(&lead->scratch, count * width);
    int64_t *weights = TW_ARRAY(&lead->scratch, int64_t, count);
    TW_TRY_ALLOC(records && weights);
    for (size_t at = 0; at < count; at++) {
        const char *row = ((char *const *)job->failed.data)[at];
        TW_TRY(tw_record_keep(&self->form.layout, records + (at * width), row, &lead->scratch));
        weights[at] = -tw_item_weight(&self->form, row);
    }
    for (size_t at = 0; at < count; at += TW_CHUNK_ROWS) {
        uint32_t some = (uint32_t)TW_MIN(count - at, TW_CHUNK_ROWS);
        tw_timed_rows rows = {.rows = records + (at * width), .weights = weights + at};
        TW_TRY(add_packed(self, rows, some, tw_all_rows(), some, lead));
    }
    return tw_schedule_settle(self, lead);
}

tw_status tw_schedule_sift(tw_schedule *self, tw_row_test *test, void *context, tw_worker *lead) {
    sifting job = {self, test, context, tw_buffer_make(self->keys.memory)};
    tw_status status = only_entry(self) ? list_failed(&job, lead) : TW_OK;
    status = status == TW_OK ? cancel_failed(&job, lead) : status;
    tw_buffer_free(&job.failed);
    return status;
}

typedef struct {
    tw_key_table *table;
    tw_entries_step *step;
    void *context;
} finding;

static tw_status visit_found(void *context, const tw_keys *keys, tw_worker *worker) {
    const finding *job = context;
    tw_entry **entries = TW_ARRAY(&worker->scratch, tw_entry *, keys->count);
    TW_TRY_ALLOC(entries);
    tw_key_table_find(job->table, keys, entries);
    uint32_t count = 0;
    for (uint32_t at = 0; at < keys->count; at++) {
        entries[count] = entries[at];
        count += entries[at] != NULL;
    }
    return job->step(job->context, entries, count, worker);
}

static tw_status find_keys(void *context, void *const *rows, uint32_t count, tw_worker *worker) {
    const finding *job = context;
    size_t width = job->table->key.width;
    char *records = tw_arena_alloc(&worker->scratch, count * width);
    TW_TRY_ALLOC(records);
    for (uint32_t at = 0; at < count; at++) {
        memcpy(records + (at * width), rows[at], width);
    }
    tw_keys keys;
    TW_TRY(tw_keys_of_records(&job->table->key, records, count, &worker->scratch, &keys));
    return tw_key_table_exclusively(job->table, &keys, visit_found, context, worker);
}

tw_status tw_schedule_take_keys(tw_schedule *self, tw_instant last, tw_key_table *table, tw_entries_step *step,
                                void *context, tw_worker *lead) {
    return tw_schedule_take(self, last, find_keys, &(finding){table, step, context}, lead);
}
