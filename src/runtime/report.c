#include "base/reports.h"
#include "ops/watermark.h"
#include "plan/explain.h"
#include "runtime/desk.h"
#include "value/print.h"

enum { PATIENCE_MS = 50, TIME_TEXT_BYTES = 48 };

typedef struct {
    tw_report report;
    tw_arena arena; /* Holds this too. */
} whole_report;

static uint64_t total_of(const tw_monitor *monitor, const tw_op *op, tw_count count) {
    return tw_count_of(op, count) + (monitor->elsewhere ? monitor->elsewhere[op->node->position].counts[count] : 0);
}

static bool is_busy(const tw_op *op) {
    bool is = false;
    for (uint32_t index = 0; index < tw_workers_count(op->circuit->workers); index++) {
        const tw_worker *worker = tw_workers_at(op->circuit->workers, index);
        is |= tw_current_meter(&worker->metering) == tw_op_meter(op, worker);
    }
    return is;
}

static tw_status print_time(const tw_value *time, tw_arena *arena, const char **out) {
    tw_builder text;
    TW_TRY(tw_builder_open(&text, TIME_TEXT_BYTES, arena));
    TW_TRY(tw_print_value(&text, time));
    TW_TRY(tw_builder_add_byte(&text, '\0'));
    *out = text.data;
    return TW_OK;
}

static tw_status add_details(const tw_monitor *monitor, const tw_op *op, tw_arena *arena, tw_operator_report *out) {
    const tw_gauges *gauges = &monitor->gauges[op->node->position];
    if (op->node->kind == TW_NODE_JOIN) {
        tw_join_report join = {
            total_of(monitor, op, TW_COUNT_PAIRS),
            {total_of(monitor, op, TW_COUNT_UNMATCHED_LEFT), total_of(monitor, op, TW_COUNT_UNMATCHED_RIGHT)}};
        out->join = TW_COPY(arena, tw_join_report, &join, 1);
        TW_TRY_ALLOC(out->join);
    }
    if (op->watermark) {
        tw_watermark_report watermark = {.column = op->node->inputs[0]->columns[op->watermark->time].name,
                                         .value = gauges->watermark,
                                         .awaited = gauges->awaited,
                                         .age_ms =
                                             tw_steady_ms() - TW_MAX(gauges->moved_at_ms, monitor->started_at_ms)};
        TW_TRY(print_time(&watermark.value, arena, &watermark.value_text));
        TW_TRY(print_time(&watermark.awaited, arena, &watermark.awaited_text));
        out->watermark = TW_COPY(arena, tw_watermark_report, &watermark, 1);
        TW_TRY_ALLOC(out->watermark);
    }
    tw_change_report *latest = TW_ARRAY(arena, tw_change_report, gauges->latest_count);
    out->latest = latest;
    TW_TRY_ALLOC(out->latest);
    for (; out->latest_count < gauges->latest_count; out->latest_count++, latest++) {
        const tw_shown_change *change = &gauges->latest[out->latest_count];
        *latest = (tw_change_report){change->time, change->weight, tw_arena_copy_text(arena, change->row)};
        TW_TRY_ALLOC(latest->row);
    }
    return TW_OK;
}

static void add_counts(const tw_monitor *monitor, const tw_op *op, tw_operator_report *out) {
    uint32_t position = op->node->position;
    out->retracted = total_of(monitor, op, TW_COUNT_RETRACTED);
    out->inserted = total_of(monitor, op, TW_COUNT_INSERTED);
    out->rejected = total_of(monitor, op, TW_COUNT_REJECTED);
    out->busy_ns = total_of(monitor, op, TW_COUNT_BUSY_NS);
    out->work_done = total_of(monitor, op, TW_COUNT_WORK_DONE);
    out->work_planned = TW_MAX(total_of(monitor, op, TW_COUNT_WORK_PLANNED), out->work_done);
    out->state_bytes =
        monitor->gauges[position].state_bytes + (monitor->elsewhere ? monitor->elsewhere[position].state_bytes : 0);
    out->has_ended = monitor->gauges[position].has_ended;
    out->is_busy = is_busy(op);
}

static tw_status add_operators(const tw_dataflow *flow, whole_report *out) {
    tw_operator_report *all = TW_ARRAY(&out->arena, tw_operator_report, flow->op_count);
    out->report.operators = all;
    TW_TRY_ALLOC(out->report.operators);
    out->report.operator_count = flow->op_count;
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_op *op = flow->circuit.ops[position];
        tw_operator_report *each = &all[position];
        TW_TRY(tw_outline_node(op->node, &out->arena, each));
        add_counts(&flow->monitor, op, each);
        for (uint32_t input = 0; input < each->input_count; input++) {
            const tw_operator_report *from = &all[each->inputs[input]];
            each->rows_in += from->inserted + from->retracted;
        }
        TW_TRY(add_details(&flow->monitor, op, &out->arena, each));
    }
    return TW_OK;
}

static void await_gauges(tw_desk *desk) {
    tw_monitor *monitor = &desk->scheduler->flow.monitor;
    if (monitor->is_final || desk->host->is_committing(desk->host)) {
        return;
    }
    atomic_store_explicit(&monitor->is_wanted, true, memory_order_relaxed);
    desk->host->wake(desk->host);
    uint64_t until_ms = tw_steady_ms() + PATIENCE_MS;
    for (uint64_t now_ms; monitor->is_wanted && (now_ms = tw_steady_ms()) < until_ms;) {
        tw_condition_wait_ms(&monitor->has_noted, &monitor->mutex, (uint32_t)(until_ms - now_ms));
    }
}

static tw_status fill(tw_desk *desk, whole_report *out) {
    tw_dataflow *flow = &desk->scheduler->flow;
    tw_monitor *monitor = &flow->monitor;
    tw_report *report = &out->report;
    tw_mutex_lock(&monitor->mutex);
    await_gauges(desk);
    tw_status status = add_operators(flow, out);
    report->memory_bytes = tw_memory_used_bytes(desk->host->memory) + monitor->memory_elsewhere;
    tw_mutex_unlock(&monitor->mutex);

    tw_mutex_lock(&desk->mutex);
    report->is_starting = !desk->has_published;
    tw_mutex_unlock(&desk->mutex);
    report->time = desk->time;
    report->uptime_ms = tw_steady_ms() - monitor->started_at_ms;
    report->commit_count = monitor->commit_count;
    report->commit_ns = monitor->commit_ns;
    for (uint32_t bucket = 0; bucket < TW_DURATION_BUCKETS; bucket++) {
        report->commit_durations[bucket] = monitor->commit_durations[bucket];
    }
    TW_TRY(status);
    return tw_latest_rejections(desk->host->workers, &out->arena, &report->latest_rejections, &report->rejection_count);
}

static void free_arena(tw_arena arena) {
    tw_arena_free(&arena);
    tw_memory_destroy(arena.memory);
}

tw_report *tw_run_report(tw_run *run) {
    tw_memory *memory = tw_memory_create();
    if (!memory) {
        return NULL;
    }
    whole_report whole = {.arena = tw_arena_make(memory)};
    whole_report *kept = fill(tw_run_desk(run), &whole) == TW_OK ? TW_ARRAY(&whole.arena, whole_report, 1) : NULL;
    if (!kept) {
        free_arena(whole.arena);
        return NULL;
    }
    *kept = whole;
    return &kept->report;
}

void tw_report_destroy(tw_report *report) {
    if (report) {
        free_arena(((whole_report *)report)->arena);
    }
}
