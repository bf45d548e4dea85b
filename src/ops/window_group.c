/* A group whose keys are windows, which works by slices, has a behaviour, or both.
 *
 * All rows of a window are late, shown and forgotten together. So no row is stored for that: a window that is not due
 * is left out of the group's passes, and one that has closed is dropped whole. Two schedules of keys say when. */
#include "ops/group.h"
#include "ops/watermark.h"
#include "state/schedule.h"

typedef struct {
    tw_group_op group;
    const tw_planned_windows *planned;
    tw_group_table slices;
    tw_watermark watermark;
    tw_schedule held, open;
    tw_instant last_shown, last_closed; /* Starts, in finish(). */
} window_group;

static bool has_behavior(const window_group *self) { return self->planned->delays || self->planned->closes; }

static tw_instant last_closed_by(const window_group *self, tw_instant mark) {
    const tw_planned_windows *planned = self->planned;
    return planned->closes ? tw_last_start_ended_by(&planned->grid, tw_last_due(mark, &planned->cutoff))
                           : TW_BEFORE_ALL;
}

static tw_instant last_shown_by(const window_group *self, tw_instant mark) {
    if (!self->planned->delays || self->group.op.has_ended) {
        return TW_AFTER_ALL;
    }
    return self->planned->is_exactly_once ? last_closed_by(self, mark) : tw_last_due(mark, &self->planned->delay);
}

/* Reports each row that has missed a window once, by the copy for its first. */
static tw_status drop_late(window_group *self, const int64_t *times, tw_chunk *chunk, tw_worker *worker) {
    const tw_window_grid *grid = &self->planned->grid;
    tw_instant closed = last_closed_by(self, tw_watermark_before(&self->watermark));
    const int64_t *starts = NULL;
    tw_row *kept = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    tw_row *late = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(kept && late);
    TW_TRY(tw_instants_of(&chunk->columns[TW_WINDOW_START], chunk->row_count, &worker->scratch, &starts));
    uint32_t kept_count = 0;
    uint32_t late_count = 0;
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        tw_window_range range;
        kept[kept_count] = (tw_row)row;
        kept_count += starts[row] > closed;
        if (TW_UNLIKELY(starts[row] <= closed) && tw_windows_at(grid, times[row], &range) &&
            tw_window_start(grid, range.first) == starts[row]) {
            late[late_count++] = (tw_row)row;
        }
    }
    TW_TRY(tw_watermark_reject(&self->watermark, chunk, late, late_count, worker));
    /* A slice may still lie in windows that are open. */
    if (kept_count == chunk->row_count || self->planned->has_slices) {
        return TW_OK;
    }
    tw_chunk all = *chunk;
    return tw_chunk_gather(&all, tw_op_of(&self->group.op, self->group.op.node->inputs[0])->observed, kept, kept_count,
                           &worker->scratch, chunk);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    window_group *self = (window_group *)op;
    tw_chunk timely = *chunk;
    const int64_t *times = NULL;
    tw_op_schedule(op);
    TW_TRY(has_behavior(self) ? tw_watermark_take(&self->watermark, chunk, worker, &times) : TW_OK);
    TW_TRY(times && self->planned->closes ? drop_late(self, times, &timely, worker) : TW_OK);
    return timely.row_count
               ? tw_group_table_add(self->planned->has_slices ? &self->slices : self->group.intake, &timely, worker)
               : TW_OK;
}

static int64_t start_of(const window_group *self, const tw_entry *window) {
    return tw_window_bound(&self->group.table.keys, window, TW_WINDOW_START);
}

static tw_status schedule(const window_group *self, tw_schedule *in, tw_entry *const *windows, uint32_t count,
                          tw_worker *worker) {
    int64_t *starts = TW_ARRAY(&worker->scratch, int64_t, count);
    TW_TRY_ALLOC(starts);
    for (uint32_t at = 0; at < count; at++) {
        starts[at] = start_of(self, windows[at]);
    }
    return tw_schedule_add_keys(in, windows, starts, count, worker);
}

static tw_status retract_outdated(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker) {
    window_group *self = context;
    tw_entry **due = TW_ARRAY(&worker->scratch, tw_entry *, 3 * count);
    TW_TRY_ALLOC(due);
    tw_entry **held = due + count;
    tw_entry **opened = held + count;
    uint32_t due_count = 0;
    uint32_t opened_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        bool is_shown = touched[at]->flags & TW_GROUP_IS_SHOWN;
        int64_t start = start_of(self, touched[at]);
        due[due_count] = held[at - due_count] = opened[opened_count] = touched[at];
        due_count += is_shown || start <= self->last_shown;
        opened_count += !is_shown && start <= self->last_shown && start > self->last_closed;
    }
    TW_TRY(schedule(self, &self->held, held, count - due_count, worker));
    TW_TRY(self->planned->closes ? schedule(self, &self->open, opened, opened_count, worker) : TW_OK);
    return due_count ? tw_group_retract_outdated(self, due, due_count, worker) : TW_OK;
}

static tw_status drop_closed(void *context, tw_entry *const *windows, uint32_t count, tw_worker *worker) {
    (void)worker;
    window_group *self = context;
    for (uint32_t at = 0; at < count; at++) {
        int64_t start = start_of(self, windows[at]);
        bool was_due = start <= self->last_shown || (windows[at]->flags & TW_GROUP_IS_SHOWN);
        if (was_due && start <= self->last_closed && tw_entry_is_live(windows[at])) {
            tw_group_drop(&self->group.table, windows[at]);
        }
    }
    return TW_OK;
}

static tw_status insert_new(void *context, tw_entry *const *touched, uint32_t count, tw_worker *worker) {
    TW_TRY(tw_group_insert_new(context, touched, count, worker));
    return drop_closed(context, touched, count, worker);
}

/* Only datetimes move with the clock, so these are whole numbers. */
static tw_alarm alarm_of(const window_group *self) {
    const tw_planned_windows *planned = self->planned;
    return planned->is_exactly_once ? (tw_alarm){&self->held, {planned->grid.duration, planned->cutoff}, true}
                                    : (tw_alarm){&self->held, {planned->delay}, true};
}

static tw_status follow_behavior(window_group *self, tw_worker *lead) {
    tw_key_table *windows = &self->group.table.keys;
    tw_instant mark = tw_watermark_after(&self->watermark);
    self->last_shown = last_shown_by(self, mark);
    self->last_closed = last_closed_by(self, mark);
    TW_TRY(tw_group_table_merge(&self->group.table, lead));
    TW_TRY(tw_schedule_take_keys(&self->held, self->last_shown, windows, tw_touch_entries, windows, lead));
    TW_TRY(tw_key_table_each_touched(windows, retract_outdated, self, lead));
    TW_TRY(tw_key_table_each_touched(windows, insert_new, self, lead));
    TW_TRY(tw_schedule_settle(&self->held, lead));
    TW_TRY(tw_schedule_settle(&self->open, lead));
    TW_TRY(tw_schedule_take_keys(&self->open, self->last_closed, windows, drop_closed, self, lead));
    tw_watermark_finish(&self->watermark);
    return tw_key_table_tidy(windows, lead);
}

static tw_status spread_slices(window_group *self, tw_worker *lead) {
    tw_instant closed = last_closed_by(self, tw_watermark_before(&self->watermark));
    return self->planned->has_slices
               ? tw_spread_slices(&self->slices, self->group.intake, &self->planned->grid, closed, lead)
               : TW_OK;
}

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    window_group *self = (window_group *)op;
    TW_TRY(spread_slices(self, lead));
    TW_TRY(self->group.intake == &self->group.table ? TW_OK : tw_group_send_sums(op, is_due, lead));
    return has_behavior(self) ? tw_watermark_meet(&self->watermark, is_due, &(bool){false}, lead) : TW_OK;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    window_group *self = (window_group *)op;
    TW_TRY(op->meets ? TW_OK : spread_slices(self, lead));
    return has_behavior(self) && !op->node->facts.is_finite ? follow_behavior(self, lead)
                                                            : tw_group_class()->finish(op, lead);
}

static bool end(tw_op *op) {
    window_group *self = (window_group *)op;

    return tw_schedule_earliest(&self->held) != TW_AFTER_ALL;
}

static tw_status init(tw_op *op) {
    window_group *self = (window_group *)op;
    tw_arena *arena = op->circuit->arena;
    self->planned = op->node->group.windows;
    TW_TRY(tw_group_class()->init(op));
    op->meets = op->circuit->post;
    tw_layout key = self->group.table.keys.key;
    tw_schedule_init(&self->held, key, 0, arena->memory);
    tw_schedule_init(&self->open, key, 0, arena->memory);
    TW_TRY(tw_op_keeps_unkeyed(op, &self->held.keys, NULL));
    TW_TRY(tw_op_keeps_unkeyed(op, &self->open.keys, NULL));
    TW_TRY(tw_watermark_init(&self->watermark, op, self->planned->time, TW_WINDOW_END + 1, self->planned->idle_ms,
                             alarm_of(self)));
    return tw_group_table_init(&self->slices, key, self->group.reducers.accumulators,
                               self->group.reducers.accumulator_count, (tw_layout){0},
                               tw_workers_count(op->circuit->workers), arena);
}

static void destroy(tw_op *op) {
    window_group *self = (window_group *)op;
    tw_group_class()->destroy(op);
    tw_group_table_free(&self->slices);
    tw_key_table_free(&self->held.keys);
    tw_key_table_free(&self->open.keys);
    tw_watermark_free(&self->watermark);
}

const tw_op_class *tw_window_group_class(void) {
    static const tw_op_class class = {.size = sizeof(window_group),
                                      .init = init,
                                      .push = push,
                                      .finish = finish,
                                      .destroy = destroy,
                                      .end = end,
                                      .meet = meet};
    return &class;
}
