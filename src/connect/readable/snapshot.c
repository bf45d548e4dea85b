#include "connect/readable/snapshot.h"

/* The run's workers belong to whichever thread commits, so a reader brings one of its own. */
static tw_workers *lone_worker(tw_memory *memory) {
    return tw_workers_create(memory, &(tw_run_options){.thread_count = 1});
}

static tw_snapshot *create_empty(void) {
    tw_memory *memory = tw_memory_create();
    tw_snapshot *self = memory ? tw_alloc_zeros(memory, sizeof *self) : NULL;
    if (self) {
        self->reference_count = 1;
        self->arena = tw_arena_make(memory);
    } else if (memory) {
        tw_memory_destroy(memory);
    }
    return self;
}

void tw_snapshot_release(tw_snapshot *snapshot) {
    if (snapshot && --snapshot->reference_count == 0) {
        tw_memory *memory = snapshot->arena.memory;
        tw_backlog_free(&snapshot->rows);
        tw_arena_free(&snapshot->arena);
        tw_free(memory, snapshot, sizeof *snapshot);
        tw_memory_destroy(memory);
    }
}

static tw_status copy_shape(tw_snapshot *self, tw_batch_shape shape) {
    tw_field *fields = TW_COPY(&self->arena, tw_field, shape.fields, shape.field_count);
    shape.fields = fields;
    shape.kept.at = TW_COPY(&self->arena, uint32_t, shape.kept.at, shape.kept.count);
    TW_TRY_ALLOC(fields && shape.kept.at);
    for (tw_field *field = fields; field < fields + shape.field_count; field++) {
        field->name = tw_arena_copy_text(&self->arena, field->name);
        TW_TRY_ALLOC(field->name);
        TW_TRY(tw_type_keep(&field->type, &self->arena, &(tw_error){0}));
    }
    return tw_backlog_init(&self->rows, shape, 1, &self->arena);
}

typedef struct {
    const tw_readable *table;
    tw_batch *to;
} copying;

static tw_status copy_entries(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    const copying *job = context;
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, job->to->shape->field_count);
    TW_TRY_ALLOC(columns);
    tw_chunk chunk = {count, job->to->shape->field_count, columns, NULL};
    TW_TRY(tw_unpack_all(&job->table->rows.keys.key, (void *const *)entries, sizeof(tw_entry), count, &worker->scratch,
                         columns));
    uint32_t first = 0;
    for (uint32_t at = 0; at < count; at++) {
        int64_t copies = *(const int64_t *)tw_accumulator_in(&job->table->count, entries[at]);
        if (copies != 1) {
            TW_TRY(tw_batch_append(job->to, &chunk, tw_all_rows() + first, at - first));
            first = at + 1;
            for (; copies > 0; copies--) {
                TW_TRY(tw_batch_append(job->to, &chunk, tw_all_rows() + at, 1));
            }
        }
    }
    return tw_batch_append(job->to, &chunk, tw_all_rows() + first, count - first);
}

static tw_status copy_table(tw_readable *table, tw_snapshot *to) {
    TW_TRY_ALLOC(to);
    TW_TRY(copy_shape(to, table->changes.shape));
    tw_workers *workers = lone_worker(to->arena.memory);
    TW_TRY_ALLOC(workers);
    tw_status status = tw_key_table_each(&table->rows.keys, copy_entries, &(copying){table, tw_snapshot_batch(to)},
                                         tw_workers_lead(workers));
    tw_workers_destroy(workers);
    return status;
}

tw_status tw_take_snapshots(tw_readable *const *tables, uint32_t count, tw_snapshot **out) {
    tw_shelf *shelf = tables[0]->shelf;
    uint32_t made_count = 0;
    tw_mutex_lock(&shelf->mutex);
    uint64_t time = atomic_load_explicit(&shelf->time, memory_order_relaxed);
    tw_status status = shelf->is_torn ? TW_CANCELLED : TW_OK;
    for (; status == TW_OK && made_count < count; made_count++) {
        out[made_count] = create_empty();
        status = copy_table(tables[made_count], out[made_count]);
    }
    tw_mutex_unlock(&shelf->mutex);
    for (uint32_t index = 0; index < made_count; index++) {
        if (status == TW_OK) {
            out[index]->time = time;
        } else {
            tw_snapshot_release(out[index]);
        }
    }
    return status;
}

uint64_t tw_snapshot_time(const tw_snapshot *snapshot) { return snapshot->time; }

uint64_t tw_snapshot_row_count(const tw_snapshot *snapshot) { return tw_snapshot_batch(snapshot)->row_count; }

typedef struct {
    tw_status (*on_chunk)(void *context, const tw_chunk *chunk);
    void *context;
} visiting;

static tw_status hand_on(void *context, const tw_chunk *chunk, tw_worker *worker) {
    (void)worker;
    const visiting *job = context;
    return job->on_chunk(job->context, chunk);
}

static tw_status replay(const tw_backlog *rows, tw_row_order order, tw_receiver to, tw_worker *lead) {
    if (order == TW_UNORDERED) {
        return tw_backlog_replay(rows, TW_INSERTIONS, false, to, lead);
    }
    uint32_t count = order == TW_BY_ID ? 1 : rows->shape.field_count;
    uint32_t *by = TW_ARRAY(&lead->scratch, uint32_t, count);
    TW_TRY_ALLOC(by);
    for (uint32_t index = 0; index < count; index++) {
        by[index] = (index + 1) % count;
    }
    return tw_backlog_replay_sorted(rows, (tw_column_list){by, count}, to, lead);
}

tw_status tw_snapshot_visit(const tw_snapshot *snapshot, tw_row_order order,
                            tw_status (*on_chunk)(void *context, const tw_chunk *chunk), void *context) {
    tw_workers *workers = lone_worker(snapshot->arena.memory);
    TW_TRY_ALLOC(workers);
    tw_receiver to = {hand_on, &(visiting){on_chunk, context}};
    tw_status status = replay(&snapshot->rows, order, to, tw_workers_lead(workers));
    tw_workers_destroy(workers);
    tw_memory_trim(snapshot->arena.memory);
    return status;
}
