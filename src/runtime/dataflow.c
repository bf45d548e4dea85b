#include "runtime/dataflow.h"

#include "ops/exchange.h"
#include "ops/pace.h"
#include "runtime/crew.h"
#include "runtime/meetings.h"
#include "runtime/sink_op.h"
#include "state/group_table.h"

static const tw_op_class *(*const classes[])(void) = {
    [TW_NODE_SOURCE] = tw_source_op_class,
    [TW_NODE_INTAKE] = tw_intake_class,
    [TW_NODE_PROJECT] = tw_project_class,
    [TW_NODE_FILTER] = tw_filter_class,
    [TW_NODE_GUARD] = tw_guard_class,
    [TW_NODE_CONCAT] = tw_concat_class,
    [TW_NODE_FLATTEN] = tw_flatten_class,
    [TW_NODE_JOIN] = tw_join_class,
    [TW_NODE_GROUP] = tw_group_class,
    [TW_NODE_CONSOLIDATE] = tw_consolidate_class,
    [TW_NODE_HOLD] = tw_hold_class,
    [TW_NODE_REPLAY] = tw_replay_class,
    [TW_NODE_GATHER] = tw_gather_class,
    [TW_NODE_LOOP_RESULT] = tw_consolidate_class,
    [TW_NODE_UNIQUE] = tw_unique_class,
    [TW_NODE_CHANGES] = tw_changes_class,
    [TW_NODE_UPSERTS] = tw_upserts_class,
    [TW_NODE_SNAPSHOTS] = tw_snapshots_class,
    [TW_NODE_NEIGHBOURS] = tw_neighbours_class,
    [TW_NODE_TOP_K] = tw_top_k_class,
    [TW_NODE_SEARCH] = tw_search_class,
    [TW_NODE_WINDOWS] = tw_windows_class,
    [TW_NODE_SESSIONS] = tw_sessions_class,
    [TW_NODE_GATE] = tw_gate_class,
    [TW_NODE_HIDE] = tw_hide_class,
    [TW_NODE_NEGATE] = tw_negate_class,
    [TW_NODE_VARIABLE] = tw_variable_class,
    [TW_NODE_LOOP_END] = tw_loop_end_class,
    [TW_NODE_DELAY] = tw_delay_class,
    [TW_NODE_RECALL] = tw_recall_class,
    [TW_NODE_REVISE] = tw_revise_class,
    [TW_NODE_SCOUT] = tw_scout_class,
    [TW_NODE_PACER] = tw_pacer_class,
    [TW_NODE_EXCHANGE] = tw_exchange_class,
    [TW_NODE_SINK] = tw_sink_op_class,
};

tw_status tw_op_blame(const tw_op *op, tw_status status, tw_worker *lead) {
    if (status != TW_OK && status != TW_CANCELLED) {
        tw_error_complete(&lead->error, status);
        tw_error_set_origin(&lead->error, op->node->origin);
    }
    return status;
}

static tw_status add_op(tw_dataflow *flow, const tw_node *node) {
    bool has_slices = node->kind == TW_NODE_GROUP && node->group.windows && node->group.windows->has_slices;
    const tw_op_class *class =
        has_slices || tw_node_has_behavior(node) ? tw_window_group_class() : classes[node->kind]();
    class =
        node->kind == TW_NODE_NEIGHBOURS && node->neighbours.rows_are_candidates ? tw_neighbours_within_class() : class;
    tw_op *op = tw_arena_zeros(flow->circuit.arena, class->size);
    tw_edge *outputs = TW_ARRAY(flow->circuit.arena, tw_edge, node->consumer_count);
    TW_TRY_ALLOC(op && outputs);
    *op = (tw_op){.class = class,
                  .node = node,
                  .circuit = &flow->circuit,
                  .meter_offset = node->position * sizeof(tw_meter),
                  .outputs = outputs};
    TW_TRY(tw_node_observed(node, &op->observed));
    if (node->input_count) {
        const tw_node *first = node->inputs[0];
        op->scene = (tw_scene){first->columns, first->is_observed, first->column_count, first->positions.are_carried,
                               node->facts.follows_log};
    }
    for (uint32_t input = node->input_count; input-- > 0;) {
        tw_op *from = tw_op_of(op, node->inputs[input]);
        from->outputs[from->output_count++] = (tw_edge){op, input};
    }
    flow->circuit.ops[flow->op_count++] = op;
    if (node->kind == TW_NODE_SOURCE) {
        flow->sources[flow->source_count++] = (tw_source_op *)op;
        TW_TRY(node->source.connector->kept ? tw_op_keeps(op, node->source.connector->kept) : TW_OK);
    } else if (node->kind == TW_NODE_SINK) {
        flow->sinks[flow->sink_count++] = op;
        TW_TRY(node->sink.kept ? tw_op_keeps(op, node->sink.kept) : TW_OK);
    }
    flow->calls_back |= node->kind == TW_NODE_SINK ? node->sink.connector->calls_back : tw_node_calls_udf(node);
    return class->init ? class->init(op) : TW_OK;
}

static void trace_udfs(const tw_dataflow *flow) {
    for (uint32_t index = flow->op_count; index-- > 0;) {
        tw_op *op = flow->circuit.ops[index];
        op->leads_to_udf = !tw_node_streams(op->node, 0) && tw_node_calls_udf(op->node);
        for (const tw_edge *edge = op->outputs; edge < op->outputs + op->output_count; edge++) {
            const tw_node *next = edge->op->node;
            op->leads_to_udf |=
                tw_node_streams(next, edge->input) && (tw_node_calls_udf(next) || edge->op->leads_to_udf);
        }
    }
}

static tw_status check_sink(const tw_dataflow *flow, tw_sink *const *sinks, uint32_t position, tw_worker *lead) {
    tw_sink *sink = sinks[position];
    TW_TRY(sink->class->check ? sink->class->check(sink, sinks, position, lead) : TW_OK);
    for (uint32_t index = 0; sink->path && index < flow->source_count; index++) {
        tw_source *source = flow->sources[index]->source;
        TW_TRY(source->class->check_output ? source->class->check_output(source, sink, &lead->error) : TW_OK);
    }
    return TW_OK;
}

static tw_status check_sinks(const tw_dataflow *flow, tw_worker *lead) {
    tw_sink **sinks = TW_ARRAY(flow->circuit.arena, tw_sink *, flow->sink_count);
    TW_TRY_ALLOC(sinks);
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        sinks[index] = flow->sinks[index]->node->sink.connector;
        TW_TRY(tw_op_blame(flow->sinks[index], check_sink(flow, sinks, index, lead), lead));
    }
    return TW_OK;
}

tw_status tw_dataflow_open_source(tw_source_op *source, tw_host *host, tw_worker *lead) {
    const tw_node *node = source->op.node;
    tw_source *connector = source->source = node->source.connector;
    connector->keeps_order = node->source.must_keep_order;
    const tw_node *next = source->op.outputs->op->node;
    connector->wants_positions =
        next->positions.are_carried && node->source.has_intake && next->is_observed[next->positions.column];
    return tw_op_blame(&source->op, connector->class->open(connector, host, node->is_observed, &lead->error), lead);
}

tw_status tw_dataflow_open(tw_dataflow *flow, tw_plan *plan, tw_host *host) {
    flow->plan = plan;
    uint32_t count = tw_node_count(&plan->order);
    tw_worker *lead = tw_workers_lead(host->workers);
    flow->circuit = (tw_circuit){.arena = &plan->arena, .workers = host->workers, .is_first = true};
    flow->circuit.post = flow->crew ? &flow->crew->post : NULL;
    size_t words = (count / 64) + 1;
    flow->expected = TW_ZEROS(&plan->arena, uint64_t, words);
    flow->circuit.due = TW_ZEROS(&plan->arena, _Atomic uint64_t, words);
    flow->circuit.due_when_forgetting = TW_ZEROS(&plan->arena, uint64_t, words);
    flow->circuit.ops = TW_ARRAY(&plan->arena, tw_op *, count);
    flow->sources = TW_ARRAY(&plan->arena, tw_source_op *, count);
    flow->sinks = TW_ARRAY(&plan->arena, tw_op *, tw_node_count(&plan->sinks));
    TW_TRY_ALLOC(flow->expected && flow->circuit.due && flow->circuit.due_when_forgetting && flow->circuit.ops &&
                 flow->sources && flow->sinks);
    TW_TRY(tw_monitor_open(flow));
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(add_op(flow, tw_node_at(&plan->order, index)));
        tw_op_schedule(flow->circuit.ops[index]);
    }
    trace_udfs(flow);
    if (flow->crew && tw_crew_follows(flow->crew)) {
        tw_crew_listen(flow->crew, plan->rejected);
        return TW_OK;
    }
    tw_source_op *rejected = plan->rejected ? (tw_source_op *)flow->circuit.ops[plan->rejected->position] : NULL;
    TW_TRY(rejected ? tw_dataflow_open_source(rejected, host, lead) : TW_OK);
    for (uint32_t index = 0; index < flow->source_count; index++) {
        TW_TRY(flow->sources[index] == rejected ? TW_OK : tw_dataflow_open_source(flow->sources[index], host, lead));
    }
    return TW_OK;
}

tw_status tw_dataflow_open_sinks(tw_dataflow *flow, tw_worker *lead) {
    TW_TRY(check_sinks(flow, lead));
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        TW_TRY(tw_op_blame(flow->sinks[index], tw_sink_op_open(flow->sinks[index], lead), lead));
    }
    return TW_OK;
}

void tw_dataflow_close(tw_dataflow *flow) {
    tw_monitor_close(&flow->monitor);
    for (uint32_t index = 0; index < flow->op_count; index++) {
        if (flow->circuit.ops[index]->class->destroy) {
            flow->circuit.ops[index]->class->destroy(flow->circuit.ops[index]);
        }
    }
    /* A checkpoint may have been loaded for a sink that was then never opened. */
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        if (flow->sinks[index]->node->sink.kept) {
            tw_key_table_free(flow->sinks[index]->node->sink.kept);
        }
    }
}

static tw_status finish_op(tw_op *op, bool *is_due, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_workers_expect_calls(lead->all, op->leads_to_udf);
    tw_switch_meter(&lead->metering, tw_op_meter(op, lead));
    tw_status status = op->meets ? op->class->meet(op, is_due, lead) : TW_OK;
    status = status == TW_OK && *is_due && op->class->finish ? op->class->finish(op, lead) : status;
    for (uint32_t index = 0; op->circuit->is_first && status == TW_OK && index < op->output_count; index++) {
        const tw_edge *edge = &op->outputs[index];
        tw_workers_expect_calls(lead->all, false);
        tw_switch_meter(&lead->metering, tw_op_meter(edge->op, lead));
        status =
            edge->op->class->end_first_input ? edge->op->class->end_first_input(edge->op, edge->input, lead) : TW_OK;
    }
    tw_switch_meter(&lead->metering, &lead->metering.idle);
    tw_arena_rewind(&lead->scratch, mark);
    return tw_op_blame(op, status, lead);
}

bool tw_dataflow_has_script(const tw_dataflow *flow) {
    bool has_script = false;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        const tw_op *op = &flow->sources[index]->op;
        has_script |= !op->has_ended && op->node->source.facts.is_timeless && !op->node->source.facts.is_finite;
    }
    return has_script;
}

void tw_dataflow_skip_first_commit(tw_dataflow *flow) {
    flow->circuit.is_first = false;
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        flow->circuit.due[word] = 0;
    }
}

static tw_status show_again(void *table, tw_entry *const *groups, uint32_t count, tw_worker *worker) {
    for (uint32_t at = 0; at < count; at++) {
        TW_TRY(tw_group_show(table, groups[at], NULL));
    }
    return tw_touch_entries(&((tw_group_table *)table)->keys, groups, count, worker);
}

tw_status tw_dataflow_show_kept_groups(tw_dataflow *flow, tw_worker *lead) {
    for (uint32_t index = 0; index < flow->op_count; index++) {
        const tw_op *op = flow->circuit.ops[index];
        bool is_kept = op->node->kind == TW_NODE_GROUP && op->node->group.is_kept;
        TW_TRY(is_kept ? tw_key_table_each(op->kept->table, show_again, op->kept->table->owner, lead) : TW_OK);
    }
    return TW_OK;
}

tw_status tw_dataflow_compute(tw_dataflow *flow, tw_worker *lead) {
    for (size_t word = 0; word < tw_op_words(flow);) {
        _Atomic uint64_t *due = &flow->circuit.due[word];
        uint64_t own = atomic_load_explicit(due, memory_order_relaxed);
        uint64_t bits = own | flow->expected[word];
        if (bits == 0) {
            word++;
            continue;
        }
        tw_op *op = flow->circuit.ops[(64 * word) + (size_t)__builtin_ctzll(bits)];
        uint64_t bit = bits & -bits;
        bool is_due = own & bit;
        TW_ASSERT(op->meets == ((flow->expected[word] & bit) != 0));
        TW_TRY(finish_op(op, &is_due, lead));
        atomic_store_explicit(due, atomic_load_explicit(due, memory_order_relaxed) & ~bit, memory_order_relaxed);
        flow->expected[word] &= ~bit;
        if (op->meets && is_due) {
            tw_expect_meetings_after(flow, op);
        }
        /* Only a loop's end makes earlier operators due. */
        word = op->node->kind == TW_NODE_LOOP_END ? 0 : word;
    }
    return TW_OK;
}

static tw_status commit(tw_dataflow *flow, tw_worker *lead) {
    for (uint32_t index = 0; flow->defers_publishing && index < flow->sink_count; index++) {
        TW_TRY(tw_sink_op_defer(flow->sinks[index], flow->computed_time, lead));
    }
    flow->computed_time = flow->circuit.time;
    tw_monitor_begin_commit(&flow->monitor, lead);
    TW_TRY(flow->crew ? tw_crew_compute(flow->crew, lead) : tw_dataflow_compute(flow, lead));
    flow->circuit.is_first = false;
    for (uint32_t index = 0; !flow->defers_publishing && index < flow->sink_count; index++) {
        TW_TRY(tw_op_blame(flow->sinks[index], tw_sink_op_publish(flow->sinks[index], lead), lead));
    }
    tw_monitor_end_commit(&flow->monitor, lead);
    return TW_OK;
}

tw_status tw_dataflow_run(tw_dataflow *flow, tw_worker *lead) {
    tw_circuit *circuit = &flow->circuit;
    TW_TRY(tw_plan_check_stack(flow->plan, &lead->error)); /* Any of the program's threads may be the lead. */
    TW_TRY(commit(flow, lead));
    if (!circuit->has_forgetting) {
        return TW_OK;
    }
    for (size_t word = 0; word < tw_op_words(flow); word++) {
        atomic_store_explicit(&circuit->due[word], circuit->due_when_forgetting[word], memory_order_relaxed);
        circuit->due_when_forgetting[word] = 0;
    }
    circuit->has_forgetting = false;
    circuit->may_retract = true;
    circuit->time++;
    return commit(flow, lead);
}

tw_status tw_dataflow_settle_sources(tw_dataflow *flow, tw_worker *lead) {
    for (uint32_t index = 0; index < flow->source_count; index++) {
        tw_source_op *each = flow->sources[index];
        if (each->is_unsettled) {
            each->is_unsettled = false;
            TW_TRY(tw_op_blame(&each->op, each->source->class->settle(each->source, &lead->error), lead));
        }
    }
    return TW_OK;
}

tw_status tw_dataflow_end_ops(tw_dataflow *flow, bool may_flush, bool *flushes, tw_worker *lead) {
    for (uint32_t index = 0; index < flow->op_count; index++) {
        tw_op *op = flow->circuit.ops[index];
        bool ends_now = !op->has_ended && op->node->input_count > 0;
        for (uint32_t input = 0; ends_now && input < op->node->input_count; input++) {
            ends_now = tw_op_of(op, op->node->inputs[input])->has_ended;
        }
        bool holds_rows = ends_now && op->class->end && op->class->end(op);
        TW_TRY(ends_now && op->class->end && op->meets ? tw_crew_end_op(flow->crew, op, &holds_rows, lead) : TW_OK);
        op->has_ended |= ends_now && (may_flush || !holds_rows);
        if (holds_rows && may_flush) {
            tw_op_schedule(op);
            *flushes = true;
        }
    }
    return TW_OK;
}

tw_status tw_dataflow_end_sinks(tw_dataflow *flow, tw_worker *lead) {
    for (uint32_t index = 0; index < flow->sink_count; index++) {
        tw_op *op = flow->sinks[index];
        TW_TRY(op->has_ended ? tw_op_blame(op, tw_sink_op_end(op, lead), lead) : TW_OK);
    }
    return TW_OK;
}
