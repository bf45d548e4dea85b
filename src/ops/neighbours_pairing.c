/* Finds the rows that an instance's changes affect, and their neighbours. */
#include "ops/neighbours.h"

static tw_bytes order_key_of(const tw_view *item) {
    tw_bytes bytes = tw_view_bytes(item);
    return (tw_bytes){bytes.data, tw_load_word(bytes.data + bytes.size - sizeof(uint64_t))};
}

enum { SELF, BEFORE, AFTER, PARTS };

typedef struct {
    tw_neighbours_op *self;
    tw_worker *worker;
    tw_instance *current;
    tw_entry *entry;
    tw_ordered_index affected;
    tw_arena arena;
    tw_view covered; /* The rows up to this bound are listed already. */
    int64_t sign;
    const tw_view **listed; /* In the first commit: every candidate. */
    size_t listed_count, passed_count;

    tw_view (*parts)[PARTS]; /* An empty view where there is no neighbour. */
    int64_t *weights;
    uint32_t count;
} pairing;

static const tw_ordered_index *candidates_of(const pairing *job) { return &job->current->items[TW_CANDIDATES]; }

/* Bounds for the items that have the same order key as `item`: below them all, or above. */
static tw_status bound_of(const tw_view *item, bool is_above, tw_arena *arena, tw_view *bound) {
    tw_bytes key = order_key_of(item);
    char *data = NULL;
    TW_TRY(tw_view_reserve(bound, key.size + is_above, arena, &data));
    memcpy(data, key.data, key.size);
    if (is_above) {
        data[key.size] = 1;
    }
    return TW_OK;
}

static tw_status nearest_candidate(const pairing *job, const tw_view *item, bool is_after, const tw_view **found) {
    tw_arena_mark mark = tw_arena_here(&job->worker->scratch);
    tw_view bound;
    TW_TRY(bound_of(item, is_after, &job->worker->scratch, &bound));
    *found = tw_index_nearest(candidates_of(job), tw_form(TW_STR), &bound, is_after);
    tw_arena_rewind(&job->worker->scratch, mark);
    return TW_OK;
}

static tw_status unpack_part(const pairing *job, int part, tw_column *columns) {
    tw_arena *scratch = &job->worker->scratch;
    const tw_layout *layout = &job->self->records[part == SELF ? TW_ROWS : TW_CANDIDATES];
    const void **records = TW_ARRAY(scratch, const void *, job->count);
    char *missing = tw_arena_zeros(scratch, layout->width);
    TW_TRY_ALLOC(records && missing);
    for (uint32_t index = 0; part != SELF && index < layout->cell_count; index++) {
        missing[layout->cells[index].mark_offset] = TW_MARK_NONE;
    }
    for (uint32_t at = 0; at < job->count; at++) {
        tw_bytes item = tw_view_bytes(&job->parts[at][part]);
        records[at] = missing;
        if (item.size > 0) {
            size_t start = (order_key_of(&job->parts[at][part]).size | 7) + 1;
            tw_saved saved = {tw_arena_copy(scratch, item.data + start, item.size - start), item.size - start};
            TW_TRY_ALLOC(saved.next);
            records[at] = tw_record_load(layout, &saved);
        }
    }
    return tw_unpack_all(layout, (void *const *)records, 0, job->count, scratch, columns);
}

static tw_status flush(pairing *job) {
    const tw_node *node = job->self->op.node;
    tw_arena_mark mark = tw_arena_here(&job->worker->scratch);
    tw_column *columns = TW_ZEROS(&job->worker->scratch, tw_column, node->column_count);
    TW_TRY_ALLOC(columns);
    uint32_t before = node->inputs[TW_ROWS]->column_count;
    TW_TRY(unpack_part(job, SELF, columns));
    TW_TRY(unpack_part(job, BEFORE, columns + before));
    TW_TRY(unpack_part(job, AFTER, columns + before + node->inputs[TW_CANDIDATES]->column_count));
    tw_chunk out = {job->count, node->column_count, columns, NULL};
    for (uint32_t at = 0; at < job->count; at++) {
        out.weights = job->weights[at] != 1 ? job->weights : out.weights;
    }
    TW_TRY(job->count ? tw_emit(&job->self->op, &out, job->worker) : TW_OK);
    tw_arena_rewind(&job->worker->scratch, mark);
    job->count = 0;
    return TW_OK;
}

static tw_status add_pairing(pairing *job, const tw_view *const parts[PARTS], int64_t weight) {
    for (int part = SELF; part < PARTS; part++) {
        job->parts[job->count][part] = parts[part] ? *parts[part] : (tw_view){0};
    }
    job->weights[job->count++] = weight;
    return job->count == tw_workers_chunk_rows(job->worker->all) ? flush(job) : TW_OK;
}

static tw_status list_candidate(void *context, const void *item, int64_t weight) {
    (void)weight;
    pairing *job = context;
    job->listed[job->listed_count++] = item;
    return TW_OK;
}

/* Rows come in order, so one pass over the candidates serves them all. */
static tw_status pair_in_passing(void *context, const void *item, int64_t weight) {
    pairing *job = context;
    tw_bytes key = order_key_of(item);
    int order = 1;
    while (job->passed_count < job->listed_count &&
           (order = tw_bytes_compare(order_key_of(job->listed[job->passed_count]), key)) < 0) {
        job->passed_count++;
    }
    size_t after = job->passed_count;
    while (order == 0 && ++after < job->listed_count) {
        order = tw_bytes_compare(order_key_of(job->listed[after]), key);
    }
    const tw_view *parts[] = {item, job->passed_count ? job->listed[job->passed_count - 1] : NULL,
                              after < job->listed_count ? job->listed[after] : NULL};
    return add_pairing(job, parts, weight);
}

static tw_status pair_all(pairing *job) {
    tw_arena_mark mark = tw_arena_here(&job->arena);
    job->listed = TW_ARRAY(&job->arena, const tw_view *, candidates_of(job)->size);
    TW_TRY_ALLOC(job->listed);
    job->listed_count = job->passed_count = 0;
    TW_TRY(tw_index_each(candidates_of(job), tw_form(TW_STR), list_candidate, job));
    TW_TRY(tw_index_each(&job->current->items[TW_ROWS], tw_form(TW_STR), pair_in_passing, job));
    tw_arena_rewind(&job->arena, mark);
    return TW_OK;
}

static tw_status pair_if_present(void *context, const void *item, int64_t times_listed) {
    (void)times_listed;
    pairing *job = context;
    int64_t weight = tw_index_weight(&job->current->items[TW_ROWS], tw_form(TW_STR), item);
    const tw_view *parts[PARTS] = {item};
    for (int part = BEFORE; weight && part <= AFTER; part++) {
        TW_TRY(nearest_candidate(job, item, part == AFTER, &parts[part]));
    }
    return weight ? add_pairing(job, parts, job->sign * weight) : TW_OK;
}

/* Finding the affected rows */

static tw_status list_row(void *context, const void *item, int64_t weight) {
    (void)weight;
    pairing *job = context;
    return tw_index_add(&job->affected, item, 1, &(tw_index_change){.form = tw_form(TW_STR), .arena = &job->arena});
}

/* Candidates come in order, so each goes on from where the last one stopped. */
static tw_status list_rows_near(void *context, const void *candidate, int64_t weight) {
    pairing *job = context;
    const tw_view *before = NULL;
    const tw_view *after = NULL;
    TW_TRY(nearest_candidate(job, candidate, false, &before));
    TW_TRY(nearest_candidate(job, candidate, true, &after));
    tw_view from = {0};
    tw_view to = tw_view_of("\xFF", 1);
    TW_TRY(before ? bound_of(before, false, &job->arena, &from) : TW_OK);
    TW_TRY(after ? bound_of(after, true, &job->arena, &to) : TW_OK);
    const tw_view *row = tw_view_compare(&from, &job->covered) > 0 ? &from : &job->covered;
    while ((row = tw_index_nearest(&job->current->items[TW_ROWS], tw_form(TW_STR), row, true)) != NULL &&
           tw_view_compare(row, &to) < 0) {
        TW_TRY(list_row(job, row, weight));
    }
    job->covered = to;
    return TW_OK;
}

static tw_status apply_to_rows(void *context, const void *item, int64_t weight) {
    pairing *job = context;
    return tw_add_to_index(&job->self->instances,
                           (tw_index_place){job->entry, &job->current->items[TW_ROWS], tw_form(TW_STR), true}, item,
                           weight);
}

static tw_status apply_to_candidates(void *context, const void *item, int64_t weight) {
    pairing *job = context;
    return tw_add_to_index(&job->self->instances,
                           (tw_index_place){job->entry, &job->current->items[TW_CANDIDATES], tw_form(TW_STR), true},
                           item, weight);
}

static tw_status revise(pairing *job) {
    tw_instance *current = job->current;
    job->affected = (tw_ordered_index){0};
    job->covered = (tw_view){0};
    TW_TRY(tw_index_each(&current->changes[TW_ROWS], tw_form(TW_STR), list_row, job));
    TW_TRY(tw_index_each(&current->changes[TW_CANDIDATES], tw_form(TW_STR), list_rows_near, job));
    job->sign = -1;
    TW_TRY(tw_index_each(&job->affected, tw_form(TW_STR), pair_if_present, job));
    TW_TRY(tw_index_each(&current->changes[TW_ROWS], tw_form(TW_STR), apply_to_rows, job));
    TW_TRY(tw_index_each(&current->changes[TW_CANDIDATES], tw_form(TW_STR), apply_to_candidates, job));
    job->sign = 1;
    for (int side = TW_ROWS; side <= TW_CANDIDATES; side++) {
        tw_key_table_litter(&job->self->instances, job->entry,
                            tw_index_clear(&current->changes[side], tw_form(TW_STR)));
    }
    return tw_index_each(&job->affected, tw_form(TW_STR), pair_if_present, job);
}

static tw_status pair_instances(pairing *job, tw_entry *const *entries, uint32_t count) {
    TW_TRY_ALLOC(job->parts && job->weights);
    for (uint32_t at = 0; at < count; at++) {
        job->entry = entries[at];
        job->current = tw_instance_of(job->self, entries[at]);
        bool is_first = job->self->op.circuit->is_first;
        TW_TRY(is_first ? pair_all(job) : revise(job));
        entries[at]->flags = 0;
        if (!job->current->items[TW_ROWS].size && !job->current->items[TW_CANDIDATES].size) {
            tw_key_table_remove(&job->self->instances, entries[at]);
        }
    }
    return flush(job);
}

tw_status tw_pair_instances(void *self, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    uint32_t room = tw_workers_chunk_rows(worker->all);
    pairing job = {.self = self,
                   .worker = worker,
                   .arena = tw_arena_make(worker->scratch.memory),

                   .parts = tw_arena_alloc(&worker->scratch, room * sizeof *job.parts),
                   .weights = TW_ARRAY(&worker->scratch, int64_t, room)};
    tw_status status = pair_instances(&job, entries, count);
    tw_arena_free(&job.arena);
    return status;
}
