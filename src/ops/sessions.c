/* Gives each row the number of its session.
 *
 *     Δout = Σ over the rows r that came, went or were renumbered of ( (r, new number) − (r, old number) )
 *
 * A session keeps its number as it grows. When two merge or one splits, the shorter part is renumbered. With a cutoff,
 * a session that no row can reach any more leaves the state, and its rows are retracted at the next odd time. If it
 * shows exactly once, they are emitted only then, and never retracted. */
#include "ops/sessions.h"

/* Output */

tw_status tw_session_output_open(tw_session_output *out, tw_sessions_op *self, tw_receiver to, tw_worker *worker) {
    size_t room = tw_workers_chunk_rows(worker->all);
    tw_arena *scratch = &worker->scratch;
    *out = (tw_session_output){self,
                               worker,
                               to,
                               TW_ARRAY(scratch, void *, room),
                               TW_ARRAY(scratch, void *, room),
                               TW_ARRAY(scratch, int64_t, room),
                               TW_ARRAY(scratch, int64_t, room),
                               0};
    TW_TRY_ALLOC(out->entries && out->rows && out->sessions && out->weights);
    out->rows[0] = tw_arena_alloc(scratch, room * self->instances.form.layout.width);
    return out->rows[0] ? TW_OK : TW_OUT_OF_MEMORY;
}

tw_status tw_session_output_flush(tw_session_output *out) {
    if (out->count == 0) {
        return TW_OK;
    }
    const tw_sessions_op *self = out->self;
    tw_arena *scratch = &out->worker->scratch;
    tw_arena_mark mark = tw_arena_here(scratch);
    uint32_t column_count = self->op.node->column_count;
    tw_column *columns = TW_ZEROS(scratch, tw_column, column_count);
    TW_TRY_ALLOC(columns);
    tw_chunk chunk = {out->count, column_count, columns, NULL};
    for (uint32_t at = 0; at < out->count; at++) {
        chunk.weights = out->weights[at] != 1 ? out->weights : chunk.weights;
    }
    TW_TRY(tw_unpack_all(&self->stored.from_keys, out->entries, sizeof(tw_entry), out->count, scratch, columns));
    TW_TRY(tw_unpack_all(&self->stored.from_rows, out->rows, 0, out->count, scratch, columns));
    columns[column_count - 1] = (tw_column){TW_INT, out->sessions, NULL};
    TW_TRY(out->to.receive(out->to.context, &chunk, out->worker));
    tw_arena_rewind(scratch, mark);
    out->count = 0;
    return TW_OK;
}

tw_status tw_session_output_add(tw_session_output *out, tw_entry *entry, const char *row, int64_t weight) {
    if (!out->to.receive) {
        return TW_OK;
    }
    size_t width = out->self->instances.form.layout.width;
    out->rows[out->count] = memcpy((char *)out->rows[0] + (out->count * width), row, width);
    out->entries[out->count] = entry;
    out->sessions[out->count] = tw_session_of(out->self, row);
    out->weights[out->count] = weight;
    return ++out->count == tw_workers_chunk_rows(out->worker->all) ? tw_session_output_flush(out) : TW_OK;
}

/* Late rows */

static tw_status reject_late(void *context, const tw_chunk *chunk, tw_worker *worker) {
    return tw_watermark_reject(context, chunk, tw_all_rows(), chunk->row_count, worker);
}

/* Every stored row is in a session that is open. */
static bool reaches_open_session(const tw_sessions_op *self, const tw_entry *entry, const char *row, int64_t weight) {
    const tw_timelines *all = &self->instances;
    if (weight < 0) {
        return tw_index_weight(&tw_timeline_of(all, entry)->rows, &all->form, row) > 0;
    }
    int64_t time = tw_time_of_row(all, row);
    const char *before = tw_timeline_from(all, entry, (tw_instant)time + 1).before;
    return before && tw_is_within_gap(&self->op.node->sessions.max_gap, tw_time_of_row(all, before), time);
}

static tw_instant last_closed_end(const tw_sessions_op *self, tw_instant mark) {
    return tw_last_due(tw_last_due(mark, &self->op.node->sessions.cutoff), &self->op.node->sessions.max_gap);
}

/* Takes the late ones out of an instance's changes. */
static tw_status drop_late(tw_session_output *late, tw_entry *entry) {
    tw_sessions_op *self = late->self;
    tw_timelines *all = &self->instances;
    tw_ordered_index *changes = &tw_timeline_of(all, entry)->changes;
    tw_instant mark = tw_watermark_before(&self->watermark);
    /* With no gap, a session closes when it is just the cutoff behind. */
    tw_instant last_behind =
        TW_MAX(tw_last_due(mark - 1, &self->op.node->sessions.cutoff), last_closed_end(self, mark));
    char *row = tw_arena_alloc(&late->worker->scratch, tw_item_bytes(&all->form));
    TW_TRY_ALLOC(row);
    for (const char *next = tw_index_extreme(changes, &all->form, false);
         next && tw_time_of_row(all, next) <= last_behind; next = tw_index_nearest(changes, &all->form, row, true)) {
        int64_t weight = tw_item_weight(&all->form, memcpy(row, next, tw_item_bytes(&all->form)));
        if (!reaches_open_session(self, entry, row, weight)) {
            TW_TRY(tw_session_output_add(late, entry, row, weight));
            TW_TRY(tw_add_to_index(&all->keys, (tw_index_place){entry, changes, &all->form, true}, row, -weight));
        }
    }
    return TW_OK;
}

/* Closing */

/* Moves the bound to the first session's end, or as far as shows that the session stays open. */
static void find_first_end(const tw_sessions_op *self, const tw_entry *entry) {
    const tw_timelines *all = &self->instances;
    int64_t *bound = &tw_timeline_of(all, entry)->words[TW_FIRST_END_BOUND];
    tw_index_run run = tw_timeline_from(all, entry, *bound);
    const char *last = run.before ? run.before : run.first;
    for (; run.count && tw_time_of_row(all, last) <= self->last_end &&
           tw_session_of(self, run.first) == tw_session_of(self, last);
         tw_timeline_step(all, entry, &run)) {
        last = run.first;
    }
    *bound = tw_time_of_row(all, last);
}

static tw_status close_due(tw_session_output *closed, tw_entry *entry) {
    tw_sessions_op *self = closed->self;
    tw_timelines *all = &self->instances;
    tw_timeline *line = tw_timeline_of(all, entry);
    int64_t *end = &line->words[TW_FIRST_END_BOUND];
    while (line->rows.size && *end <= self->last_end) {
        find_first_end(self, entry);
        if (*end > self->last_end) {
            break;
        }
        for (tw_index_run run = tw_timeline_from(all, entry, TW_BEFORE_ALL);
             run.count && tw_time_of_row(all, run.first) <= *end; tw_timeline_step(all, entry, &run)) {
            TW_TRY(tw_session_output_add(closed, entry, run.first, tw_item_weight(&all->form, run.first)));
        }
        tw_timeline_drop_until(all, entry, *end);
    }
    return TW_OK;
}

static tw_status keep_closed(void *context, const tw_chunk *chunk, tw_worker *worker) {
    tw_sessions_op *self = context;
    return self->op.node->sessions.is_exactly_once ? tw_emit(&self->op, chunk, worker)
                                                   : tw_backlog_add(&self->closed, chunk, worker);
}

static tw_status close_and_set_alarms(tw_sessions_op *self, tw_entry *const *entries, uint32_t count,
                                      tw_worker *worker) {
    tw_session_output closed;
    tw_entry **alarmed = TW_ARRAY(&worker->scratch, tw_entry *, count);
    int64_t *times = TW_ARRAY(&worker->scratch, int64_t, count);
    TW_TRY_ALLOC(alarmed && times);
    TW_TRY(tw_session_output_open(&closed, self, (tw_receiver){keep_closed, self}, worker));
    uint32_t alarm_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        tw_timeline *line = tw_timeline_of(&self->instances, entries[at]);
        int64_t *words = line->words;
        TW_TRY(close_due(&closed, entries[at]));
        bool keeps_alarm = words[TW_HAS_ALARM] && words[TW_ALARM_TIME] > self->last_end &&
                           words[TW_ALARM_TIME] <= words[TW_FIRST_END_BOUND];
        if (line->rows.size && !keeps_alarm) {
            words[TW_HAS_ALARM] = true;
            words[TW_ALARM_TIME] = times[alarm_count] = words[TW_FIRST_END_BOUND];
            alarmed[alarm_count++] = entries[at];
        }
    }
    TW_TRY(tw_session_output_flush(&closed));
    return tw_schedule_add_keys(&self->alarms, alarmed, times, alarm_count, worker);
}

/* Commits */

static tw_status revise(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    tw_sessions_op *self = context;
    tw_session_output out;
    TW_TRY(tw_session_output_open(&out, self, (tw_receiver){reject_late, &self->watermark}, worker));
    for (uint32_t at = 0; self->closes && at < count; at++) {
        TW_TRY(drop_late(&out, entries[at]));
    }
    TW_TRY(tw_session_output_flush(&out));
    out.to = self->op.node->sessions.is_exactly_once ? (tw_receiver){0} : tw_emitter(&self->op);
    TW_TRY(tw_number_sessions(&out, entries, count));
    TW_TRY(tw_session_output_flush(&out));
    return self->closes ? close_and_set_alarms(self, entries, count, worker) : TW_OK;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    tw_sessions_op *self = (tw_sessions_op *)op;
    const int64_t *times = NULL;
    tw_op_schedule(op);
    TW_TRY(self->closes ? tw_watermark_take(&self->watermark, chunk, worker, &times) : TW_OK);
    atomic_fetch_add_explicit(&self->change_count, chunk->row_count, memory_order_relaxed);
    tw_keys keys;
    tw_timed_rows rows = {.weights = chunk->weights, .are_changes = !op->circuit->is_first};
    TW_TRY(tw_keys_of(&self->instances.keys.key, chunk, &worker->scratch, &keys));
    TW_TRY(tw_timelines_pack(&self->instances, chunk, &worker->scratch, &rows.rows));
    return tw_timelines_add(&self->instances, &keys, rows, worker);
}

static tw_status retract(void *op, const tw_chunk *chunk, tw_worker *worker) {
    return tw_negate_class()->push(op, 0, chunk, worker);
}

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    return tw_watermark_meet(&((tw_sessions_op *)op)->watermark, is_due, &(bool){false}, lead);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    tw_sessions_op *self = (tw_sessions_op *)op;
    tw_key_table *table = &self->instances.keys;
    TW_TRY(tw_flush_staged(table, lead));
    /* A session that closed at an odd time would never be shown, so it waits for the next input. */
    self->last_end = TW_BEFORE_ALL;
    if (self->closes && !tw_is_forgetting(op->circuit)) {
        bool closes_all = op->has_ended && op->node->sessions.is_exactly_once;
        self->last_end = closes_all ? TW_AFTER_ALL : last_closed_end(self, tw_watermark_after(&self->watermark));
        TW_TRY(tw_schedule_take_keys(&self->alarms, self->last_end, table, tw_touch_entries, table, lead));
    }
    TW_TRY(tw_key_table_share_touched(table, atomic_exchange(&self->change_count, 0), revise, self, lead));
    if (op->node->facts.is_finite) {
        tw_key_table_free(table);
    }
    if (self->closes) {
        TW_TRY(tw_schedule_settle(&self->alarms, lead));
        tw_watermark_finish(&self->watermark);
    }
    if (tw_is_forgetting(op->circuit)) {
        TW_TRY(tw_backlog_replay(&self->closed, TW_INSERTIONS, true, (tw_receiver){retract, op}, lead));
        tw_backlog_clear(&self->closed);
    } else if (tw_backlog_rows(&self->closed, TW_INSERTIONS)) {
        tw_op_schedule_forgetting(op);
    }
    return tw_timelines_tidy(&self->instances, lead);
}

static bool end(tw_op *op) {
    tw_sessions_op *self = (tw_sessions_op *)op;

    return op->node->sessions.is_exactly_once && tw_key_table_count(&self->instances.keys) > 0;
}

static tw_status init(tw_op *op) {
    tw_sessions_op *self = (tw_sessions_op *)op;
    const tw_node *node = op->node;
    const tw_node *input = node->inputs[0];
    tw_arena *arena = op->circuit->arena;
    tw_timelines_shape shape = {.time = node->sessions.time,
                                .orders_by_id = tw_sessions_order_by_id(node),
                                .has_notes = true,
                                .word_count = TW_INSTANCE_WORDS};
    self->closes = node->sessions.closes && !node->facts.is_finite;
    op->meets = op->circuit->post && self->closes;
    TW_TRY(tw_op_layout(op, input, node->sessions.instance, true, &shape.key));
    TW_TRY(tw_op_stored_columns(op, input, node->is_observed, &shape.key, shape.time, &self->stored));
    shape.cells = self->stored.cells;
    tw_timelines_init(&self->instances, shape, arena->memory);
    tw_schedule_init(&self->alarms, shape.key, 0, arena->memory);
    TW_TRY(tw_op_keeps(op, &self->instances.keys));
    TW_TRY(tw_op_keeps_unkeyed(op, &self->alarms.keys, NULL));
    tw_alarm alarm = {&self->alarms, {node->sessions.max_gap, node->sessions.cutoff}, node->sessions.is_exactly_once};
    TW_TRY(tw_watermark_init(&self->watermark, op, shape.time, 1, self->closes ? node->sessions.idle_ms : 0, alarm));
    return tw_backlog_init(&self->closed, tw_op_shape(op, node, op->observed), tw_workers_count(op->circuit->workers),
                           arena);
}

static void destroy(tw_op *op) {
    tw_sessions_op *self = (tw_sessions_op *)op;
    tw_key_table_free(&self->instances.keys);
    tw_key_table_free(&self->alarms.keys);
    tw_backlog_free(&self->closed);
    tw_watermark_free(&self->watermark);
}

const tw_op_class *tw_sessions_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_sessions_op),
                                      .init = init,
                                      .push = push,
                                      .finish = finish,
                                      .destroy = destroy,
                                      .end = end,
                                      .meet = meet};
    return &class;
}
