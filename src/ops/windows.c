/* Makes a copy of each row for each window that holds its time. Linear, so weights pass through and no rows are stored.
 *
 * For a group that works by slices it makes one copy only, from the start of the first window to the end of the last.
 */
#include "ops/op.h"
#include "state/timelines.h"

/* The chunk that is being filled. */
typedef struct {
    tw_op *op;
    const tw_chunk *input;
    tw_worker *worker;
    uint32_t count, capacity;
    bool is_one_each; /* So far `origins` is 0, 1, 2 and so on. */
    tw_row *origins;
    int64_t *starts, *ends, *positions;
} copying;

static tw_status flush(copying *self) {
    tw_arena *scratch = &self->worker->scratch;
    tw_arena_mark mark = tw_arena_here(scratch);
    const tw_node *node = self->op->node;
    uint32_t own_count = self->input->column_count;
    tw_column_list carried = self->op->observed;
    while (carried.count > 0 && carried.at[carried.count - 1] >= own_count) {
        carried.count--;
    }
    tw_chunk chunk = *self->input;
    tw_column *columns = TW_ARRAY(scratch, tw_column, node->column_count);
    TW_TRY_ALLOC(columns);
    TW_TRY(self->is_one_each ? TW_OK
                             : tw_chunk_gather(self->input, carried, self->origins, self->count, scratch, &chunk));
    memcpy(columns, chunk.columns, own_count * sizeof *columns);
    for (uint32_t at = 0; node->windows.grid.is_float && at < self->count; at++) {
        self->starts[at] = tw_flip_float_order(self->starts[at]);
        self->ends[at] = tw_flip_float_order(self->ends[at]);
    }
    columns[own_count] = (tw_column){node->columns[own_count].type.kind, self->starts, NULL};
    columns[own_count + 1] = (tw_column){columns[own_count].kind, self->ends, NULL};
    columns[own_count + 2] = (tw_column){TW_INT, self->positions, NULL};
    TW_TRY(tw_emit(self->op, &(tw_chunk){self->count, node->column_count, columns, chunk.weights}, self->worker));
    tw_arena_rewind(scratch, mark);
    self->count = 0;
    self->is_one_each = false;
    return TW_OK;
}

TW_INLINE tw_status add(copying *self, uint32_t row, tw_instant start, tw_instant end, int64_t position) {
    self->is_one_each &= row == self->count;
    self->origins[self->count] = (tw_row)row;
    self->starts[self->count] = (int64_t)start;
    self->ends[self->count] = (int64_t)end;
    self->positions[self->count] = position;
    return ++self->count == self->capacity ? flush(self) : TW_OK;
}

/* The times that share their windows. Neighbouring rows mostly do. */
typedef struct {
    tw_instant from, until;
    tw_instant start, end;
    tw_window_range range;
    int64_t cut_count; /* Of windows before the origin, which count towards a copy's position. */
} slice;

static bool find_slice(const tw_window_grid *grid, int64_t time, slice *out) {
    tw_window_grid uncut = *grid;
    uncut.first_number = INT64_MIN;
    tw_window_range all;
    if (!tw_windows_at(&uncut, time, &all)) {
        return false;
    }
    out->range = (tw_window_range){TW_MAX(all.first, grid->first_number), all.last};
    out->cut_count = all.first < grid->first_number ? (int64_t)((uint64_t)grid->first_number - (uint64_t)all.first) : 0;
    out->start = tw_window_start(grid, out->range.first);
    out->end = tw_window_end(grid, all.last);
    const tw_instant bounds[] = {tw_window_start(grid, all.last), tw_window_end(grid, all.first - 1),
                                 tw_window_start(grid, all.last + 1), tw_window_end(grid, all.first)};
    out->from = TW_MAX(bounds[0], bounds[1]);
    out->until = TW_MIN(bounds[2], bounds[3]);
    return true;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    const tw_window_grid *grid = &op->node->windows.grid;
    uint32_t capacity = TW_MAX(tw_workers_chunk_rows(worker->all), chunk->row_count);
    int64_t *words = TW_ARRAY(&worker->scratch, int64_t, 3 * capacity);
    copying self = {op,
                    chunk,
                    worker,
                    0,
                    capacity,
                    true,
                    TW_ARRAY(&worker->scratch, tw_row, capacity),
                    words,
                    words + capacity,
                    words + ((size_t)2 * capacity)};
    TW_TRY_ALLOC(words && self.origins);
    const int64_t *times = NULL;
    TW_TRY(tw_instants_of(&chunk->columns[op->node->windows.time], chunk->row_count, &worker->scratch, &times));
    slice own = {0};
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        if ((times[row] < own.from || times[row] >= own.until) && !find_slice(grid, times[row], &own)) {
            TW_TRY(tw_op_report(op, chunk, row, worker, TW_OVERFLOW,
                                "a row's time is too large for windows of this size, so the row is dropped"));
        } else if (op->node->windows.makes_slices) {
            TW_TRY(own.range.first <= own.range.last ? add(&self, row, own.start, own.end, 0) : TW_OK);
        } else {
            for (int64_t number = own.range.first; number <= own.range.last; number++) {
                TW_TRY(add(&self, row, tw_window_start(grid, number), tw_window_end(grid, number),
                           own.cut_count + (number - own.range.first)));
            }
        }
    }
    return self.count > 0 ? flush(&self) : TW_OK;
}

const tw_op_class *tw_windows_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_op), .push = push};
    return &class;
}
