#include "runtime/sink_op.h"

#include "base/os_thread.h"
#include "connect/sink.h"
#include "runtime/kept_table.h"
#include "runtime/latest.h"
#include "state/backlog.h"

typedef struct {
    uint64_t time, row_count;
} deferred_commit;

typedef struct {
    tw_op op;
    tw_sink *sink; /* NULL until it is opened. */
    tw_backlog held;
    atomic_bool has_changes;
    bool is_unsettled, was_told_of_end;
    tw_batch deferred;    /* The changes of earlier commits that are not published yet, in order... */
    tw_buffer commits;    /* ...and a deferred_commit for each. */
    tw_kept_table *table; /* If the sink wants snapshots. */
    tw_latest *latest;    /* If rows are watched. */
    bool takes_flushes;
    uint64_t flush_at_ms;
} sink_op;

static bool holds_changes(const sink_op *self) {
    return !self->sink->writes_ahead || self->op.node->sink.sort_by.count;
}

static tw_status write_at(const sink_op *self, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    tw_status status = self->sink->class->write(self->sink, chunk, time, worker);
    if (status != TW_OK) {
        tw_error_complete(&worker->error, status);
        tw_error_set_origin(&worker->error, self->op.node->origin);
    }
    return status;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    sink_op *self = (sink_op *)op;
    tw_chunk sound = *chunk;
    if ((self->sink->history && !self->table && op->circuit->time < self->sink->history->next_time) ||
        (op->circuit->is_redone && op->node->naming == TW_NAME_INTERNAL)) {
        return TW_OK;
    }
    if (!self->sink->wants_errors) {
        TW_TRY(tw_op_drop_errors(op, chunk, op->observed, "a value bound for an output", worker, &sound));
    }
    if (sound.row_count == 0) {
        return TW_OK;
    }
    tw_op_count_rows(op, &sound, worker);
    TW_TRY(self->latest ? tw_latest_add(self->latest, &sound) : TW_OK);
    if (!atomic_load_explicit(&self->has_changes, memory_order_relaxed)) {
        atomic_store_explicit(&self->has_changes, true, memory_order_relaxed);
    }
    if (self->table) {
        tw_op_schedule(op);
        return tw_kept_table_add(self->table, &sound, worker);
    }
    return holds_changes(self) ? tw_backlog_add(&self->held, &sound, worker)
                               : write_at(self, &sound, op->circuit->time, worker);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    if (!self->table || !self->sink) { /* Only the first rank opens its sinks. */
        return TW_OK;
    }
    self->sink->is_unflushed |= atomic_exchange_explicit(&self->has_changes, false, memory_order_relaxed);
    return tw_kept_table_tidy(self->table, lead);
}

/* Hands on the held changes in the order that the sink gets them in. */
static tw_status take_held(sink_op *self, tw_receive *receive, tw_worker *lead) {
    tw_receiver to = {receive, self};
    tw_column_list sort_by = self->op.node->sink.sort_by;
    atomic_store_explicit(&self->has_changes, false, memory_order_relaxed);
    if (sort_by.count) {
        TW_TRY(tw_backlog_replay_sorted(&self->held, sort_by, to, lead));
    } else if (holds_changes(self)) {
        TW_TRY(tw_backlog_replay(&self->held, TW_RETRACTIONS, false, to, lead));
        TW_TRY(tw_backlog_replay(&self->held, TW_INSERTIONS, false, to, lead));
    }
    tw_backlog_clear(&self->held);
    return TW_OK;
}

static bool has_changes(const sink_op *self) {
    return atomic_load_explicit(&self->has_changes, memory_order_relaxed) &&
           (!self->sink->waits_for_end || self->op.has_ended);
}

static tw_status defer_chunk(void *context, const tw_chunk *chunk, tw_worker *worker) {
    (void)worker;
    return tw_batch_append(&((sink_op *)context)->deferred, chunk, tw_all_rows(), chunk->row_count);
}

tw_status tw_sink_op_defer(tw_op *op, uint64_t time, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    if (!has_changes(self) || !holds_changes(self)) {
        return TW_OK;
    }
    uint64_t start = self->deferred.row_count;
    TW_TRY(take_held(self, defer_chunk, lead));
    return tw_buffer_append(&self->commits, &(deferred_commit){time, self->deferred.row_count - start},
                            sizeof(deferred_commit));
}

static void note_publishing(sink_op *self) {
    self->is_unsettled = self->sink->is_unflushed = true;
    if (self->sink->calls_back) {
        atomic_store_explicit(&self->op.circuit->has_called_back, true, memory_order_relaxed);
    }
}

static tw_status publish_deferred(sink_op *self, tw_worker *lead) {
    size_t index = 0;
    uint32_t first = 0;
    note_publishing(self);
    for (size_t at = 0; at < self->commits.size; at += sizeof(deferred_commit)) {
        deferred_commit commit = *(const deferred_commit *)(self->commits.data + at);
        TW_TRY(tw_check_cancelled(lead));
        while (commit.row_count > 0) {
            tw_arena_mark mark = tw_arena_here(&lead->scratch);
            const tw_chunk *chunk = tw_batch_chunk(&self->deferred, index);
            tw_chunk slice;
            TW_TRY(tw_chunk_slice(chunk, first, (uint32_t)TW_MIN(commit.row_count, chunk->row_count - first),
                                  &lead->scratch, &slice));
            TW_TRY(write_at(self, &slice, commit.time, lead));
            tw_arena_rewind(&lead->scratch, mark);
            commit.row_count -= slice.row_count;
            first = (first + slice.row_count) % chunk->row_count;
            index += first == 0;
        }
        TW_TRY(self->sink->class->publish(self->sink, commit.time, &lead->error));
    }
    self->commits.size = 0;
    tw_batch_clear(&self->deferred);
    return TW_OK;
}

static tw_status write_chunk(void *context, const tw_chunk *chunk, tw_worker *worker) {
    return write_at(context, chunk, ((sink_op *)context)->op.circuit->time, worker);
}

static tw_status publish(sink_op *self, tw_worker *lead) {
    TW_TRY(self->commits.size ? publish_deferred(self, lead) : TW_OK);
    if (!has_changes(self)) {
        return TW_OK;
    }
    note_publishing(self);
    TW_TRY(take_held(self, write_chunk, lead));
    return self->sink->class->publish(self->sink, self->op.circuit->time, &lead->error);
}

tw_status tw_sink_op_publish(tw_op *op, tw_worker *lead) {
    tw_switch_meter(&lead->metering, tw_op_meter(op, lead));
    tw_status status = publish((sink_op *)op, lead);
    tw_switch_meter(&lead->metering, &lead->metering.idle);
    return status;
}

tw_status tw_sink_op_show_latest(tw_op *op, tw_gauges *out, tw_worker *lead) {
    return ((sink_op *)op)->latest ? tw_latest_show(((sink_op *)op)->latest, out, lead) : TW_OK;
}

tw_status tw_sink_op_settle(tw_op *op, tw_buffer *position, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    TW_TRY(tw_sink_op_publish(op, lead));
    bool was_changed = self->is_unsettled;
    self->is_unsettled = false;
    if (!was_changed || !self->sink->class->settle) {
        return TW_OK;
    }
    position->size = 0;
    return self->sink->class->settle(self->sink, position, &lead->error);
}

uint64_t tw_sink_op_flush_at_ms(const tw_op *op) {
    const sink_op *self = (const sink_op *)op;
    bool holds_any = self->takes_flushes && (self->sink->is_unflushed || self->commits.size || has_changes(self));
    return holds_any ? self->flush_at_ms : TW_NEVER;
}

tw_status tw_sink_op_flush(tw_op *op, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    tw_sink *sink = self->sink;
    if (!self->takes_flushes || !sink->is_unflushed || op->circuit->is_first) {
        return TW_OK;
    }
    if (self->table) {
        TW_TRY(tw_kept_table_replay(self->table, (tw_receiver){write_chunk, self}, lead));
        TW_TRY(sink->class->publish(sink, op->circuit->time, &lead->error));
    }
    TW_TRY(sink->class->flush ? sink->class->flush(sink, &lead->error) : TW_OK);
    sink->is_unflushed = false;
    self->flush_at_ms = tw_steady_ms() + TW_MIN(sink->interval_ms, TW_NEVER / 2);
    return TW_OK;
}

tw_status tw_sink_op_end(tw_op *op, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    if (self->was_told_of_end) {
        return TW_OK;
    }
    self->was_told_of_end = true;
    TW_TRY(tw_sink_op_publish(op, lead));
    TW_TRY(tw_sink_op_flush(op, lead));
    if (self->sink->class->end && self->sink->calls_back) {
        atomic_store_explicit(&op->circuit->has_called_back, true, memory_order_relaxed);
    }
    return self->sink->class->end ? self->sink->class->end(self->sink, &lead->error) : TW_OK;
}

tw_status tw_sink_op_open(tw_op *op, tw_worker *lead) {
    sink_op *self = (sink_op *)op;
    self->sink = op->node->sink.connector;
    const tw_sink_class *class = self->sink->class;
    self->takes_flushes = self->table || class->flush;
    /* The file that is there may be from before the last commit of an earlier run, or from another program. */
    self->sink->is_unflushed = self->table != NULL;
    self->sink->gets_one_commit = op->node->facts.is_finite;
    return class->open ? class->open(self->sink, op->circuit->arena->memory, lead->all, &lead->error) : TW_OK;
}

static tw_status init(tw_op *op) {
    /* An id that only kept changes apart has done its work. */
    const tw_node *node = op->node;
    bool needs_id = node->sink.wants_ids;
    for (uint32_t index = 0; index < node->sink.sort_by.count; index++) {
        needs_id |= node->sink.sort_by.at[index] == TW_ID;
    }
    if (node->is_observed[TW_ID] && !needs_id) {
        op->observed = (tw_column_list){op->observed.at + 1, op->observed.count - 1};
    }
    sink_op *self = (sink_op *)op;
    self->deferred = tw_batch_make(&self->held.shape, op->circuit->arena->memory);
    self->commits = tw_buffer_make(op->circuit->arena->memory);
    TW_TRY(tw_workers_watch(op->circuit->workers) == TW_WATCH_ROWS ? tw_latest_create(op, &self->latest) : TW_OK);
    TW_TRY(node->sink.is_snapshot ? tw_kept_table_create(op, &self->table) : TW_OK);
    return tw_backlog_init(&self->held, tw_op_shape(op, node, op->observed), tw_workers_count(op->circuit->workers),
                           op->circuit->arena);
}

static void destroy(tw_op *op) {
    sink_op *self = (sink_op *)op;
    if (self->sink && self->sink->class->close) {
        self->sink->class->close(self->sink);
    }
    tw_latest_free(self->latest);
    tw_kept_table_free(self->table);
    tw_backlog_free(&self->held);
    tw_batch_free(&self->deferred);
    tw_buffer_free(&self->commits);
}

const tw_op_class *tw_sink_op_class(void) {
    static const tw_op_class class = {
        .size = sizeof(sink_op), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
