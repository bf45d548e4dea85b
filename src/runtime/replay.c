/* Makes the journal's commits again. A sink that has had one does not see it, and nothing is reported twice. */
#include "runtime/crew.h"
#include "runtime/persistor.h"
#include "state/saved_chunk.h"

enum { PUBLISHING_INTERVAL_MS = 100 };

typedef struct {
    tw_persistor *self;
    const tw_idleness *idleness;
    tw_worker *lead;
    tw_saved parts;       /* Of the commit at hand. */
    tw_source_op *source; /* The one being read. */
    tw_receiver out;      /* With no function, sources only move on. */
    uint64_t published_at_ms;
} replay;

static tw_status read_journal(replay *job, tw_record_visitor *visit) {
    tw_persistor *self = job->self;
    return tw_journal_read(&self->folder, self->first_segment, self->last_segment, visit, job, &(tw_sound_part){0},
                           &job->lead->error);
}

/* Sources */

static tw_status emit_rows(const replay *job, tw_saved saved) {
    tw_worker *lead = job->lead;
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_chunk whole;
    TW_TRY(tw_chunk_load(&saved, &lead->scratch, &whole));
    /* An earlier program may have wanted positions. */
    uint32_t wanted_count = job->source->op.node->column_count + job->source->source->wants_positions;
    whole.column_count = TW_MIN(whole.column_count, wanted_count);
    uint32_t step = tw_workers_chunk_rows(lead->all);
    for (uint32_t first = 0; first < whole.row_count; first += step) {
        tw_chunk slice;
        TW_TRY(tw_chunk_slice(&whole, first, TW_MIN(step, whole.row_count - first), &lead->scratch, &slice));
        TW_TRY(job->out.receive(job->out.context, &slice, lead));
    }
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

static tw_status replay_part(void *context, const tw_part *part) {
    const replay *job = context;
    tw_source *source = job->source->source;
    if (part->subject != job->source->op.node->source.identity) {
        return TW_OK;
    }
    if (part->kind == TW_PART_NOTE) {
        return source->class->keeping->replay(source, part->bytes, job->out, job->lead);
    }
    return part->kind == TW_PART_ROWS && job->out.receive ? emit_rows(job, part->bytes) : TW_OK;
}

static tw_status replay_unit(replay *job, tw_saved parts) {
    bool has_rows = !job->source->source->class->keeping->replay && job->out.receive;
    return tw_each_part(parts, has_rows ? &job->self->blobs : NULL, replay_part, job, &job->lead->error);
}

static tw_status replay_unit_of(void *context, tw_record_kind kind, tw_saved payload) {
    if (kind != TW_RECORD_COMMIT) {
        return TW_OK;
    }
    tw_saved_take(&payload, sizeof(tw_commit_head));
    return replay_unit(context, payload);
}

/* Without the parts of one commit, it reads those of all. */
static tw_status read_source(void *context, tw_source_op *source, tw_worker *lead) {
    (void)lead;
    replay *job = context;
    job->source = source;
    job->out = tw_emitter(&source->op);
    return job->parts.next ? replay_unit(job, job->parts) : read_journal(job, replay_unit_of);
}

static void set_readers(const tw_persistor *self, tw_source_reader reader) {
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        tw_source_op *each = self->flow->sources[index];
        each->reader = each->op.node->source.is_persisted ? reader : (tw_source_reader){0};
    }
}

static void take_unit(tw_source_op *source) {
    source->offer.has_unit = true;
    tw_op_schedule(&source->op);
}

/* What is finite belongs to the first commit, whichever that is. */
static tw_status take_finite_sources(const replay *job) {
    tw_dataflow *flow = job->self->flow;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        tw_source_op *each = flow->sources[index];
        const tw_source_facts *facts = &each->op.node->source.facts;
        each->offer = (tw_offer){.poll_at_ms = TW_NEVER};
        if (flow->circuit.is_first && facts->is_finite &&
            (facts->is_timeless || !job->self->options.stops_after_replay)) {
            TW_TRY(tw_op_blame(
                &each->op, each->source->class->poll(each->source, false, &each->offer, &job->lead->error), job->lead));
        }
    }
    return TW_OK;
}

/* Commits */

static tw_status take_part(void *context, const tw_part *part) {
    const replay *job = context;
    tw_source_op *source = part->kind <= TW_PART_ENDED ? tw_persisted_source(job->self, part->subject) : NULL;
    if (source && part->kind == TW_PART_ENDED) {
        source->op.has_ended = true;
    } else if (source) {
        take_unit(source);
    }
    for (const tw_idle_op *idle = job->idleness->ops;
         part->kind == TW_PART_CLOCK && idle < job->idleness->ops + job->idleness->count; idle++) {
        if (idle->op->node->fingerprint == part->subject) {
            idle->op->idle_clock->quiet_until_ms = tw_load_word(part->bytes.next);
        }
    }
    return TW_OK;
}

static tw_status learn_results(void *context, const tw_part *part) {
    const replay *job = context;
    tw_crew *crew = job->self->flow->crew;
    TW_TRY(crew && part->kind == TW_PART_RESULTS ? tw_crew_teach(crew, part, job->lead) : TW_OK);
    return tw_calls_load(&job->self->calls, part);
}

static void set_ended(tw_dataflow *flow, bool finite_ones_have) {
    for (uint32_t index = 0; index < flow->op_count; index++) {
        tw_op *op = flow->circuit.ops[index];
        op->has_ended = finite_ones_have && op->node->kind == TW_NODE_SOURCE && op->node->source.facts.is_finite;
    }
}

/* Results that the journal lacks must be safe before anything is published that follows from them. */
static bool makes_new_calls(const tw_persistor *self) { return !self->is_restored && self->flow->circuit.call_log; }

static tw_status run_commit(replay *job) {
    tw_dataflow *flow = job->self->flow;
    TW_TRY(tw_dataflow_run(flow, job->lead));
    set_ended(flow, true);
    tw_calls_clear(&job->self->calls);
    tw_workers_trim(job->lead->all);
    if (!job->self->resumes || makes_new_calls(job->self) ||
        tw_steady_ms() < job->published_at_ms + PUBLISHING_INTERVAL_MS) {
        return TW_OK;
    }
    job->published_at_ms = tw_steady_ms();
    return tw_persistor_publish(job->self, job->lead);
}

static tw_status replay_commit(void *context, tw_record_kind kind, tw_saved payload) {
    replay *job = context;
    tw_persistor *self = job->self;
    tw_circuit *circuit = &self->flow->circuit;
    if (kind != TW_RECORD_COMMIT) {
        return TW_OK;
    }
    const tw_commit_head *head = tw_saved_take(&payload, sizeof *head);
    job->parts = payload;
    circuit->time = head->time;
    circuit->uptime_ms = self->uptime_ms = head->uptime_ms;
    circuit->may_retract = head->may_retract;
    self->has_new_state = true;
    TW_TRY(take_finite_sources(job));
    TW_TRY(tw_each_part(payload, NULL, take_part, job, NULL));
    TW_TRY(circuit->call_log ? tw_each_part(payload, &self->blobs, learn_results, job, &job->lead->error) : TW_OK);
    if (!head->is_flush) {
        tw_idleness_schedule(job->idleness);
    } else if (self->resumes) {
        TW_TRY(tw_dataflow_end_ops(self->flow, true, &(bool){false}, job->lead));
    }
    return run_commit(job);
}

static tw_status replay_as_batch(replay *job) {
    tw_dataflow *flow = job->self->flow;
    TW_TRY(take_finite_sources(job));
    flow->circuit.time =
        tw_dataflow_has_script(flow) ? 0 : tw_time_after(TW_MAX(tw_wall_ms(), job->self->catalog.last_time));
    flow->circuit.may_retract = true;
    job->self->catalog.last_time = TW_MAX(job->self->catalog.last_time, flow->circuit.time);
    for (uint32_t index = 0; index < flow->source_count; index++) {
        if (flow->sources[index]->op.node->source.is_persisted) {
            take_unit(flow->sources[index]);
        }
    }
    return run_commit(job);
}

static tw_status move_sources_on(replay *job) {
    const tw_dataflow *flow = job->self->flow;
    for (uint32_t index = 0; index < flow->source_count; index++) {
        job->source = flow->sources[index];
        TW_TRY(job->source->op.node->source.is_persisted ? read_journal(job, replay_unit_of) : TW_OK);
    }
    return TW_OK;
}

static tw_status resume(replay *job) {
    tw_persistor *self = job->self;
    tw_dataflow *flow = self->flow;
    if (self->is_restored) {
        tw_dataflow_skip_first_commit(flow);
        set_ended(flow, true);
    }
    flow->circuit.is_redone = self->calls.is_replaying = true;
    tw_workers_mute(job->lead->all, true);
    tw_status status = read_journal(job, replay_commit);
    tw_workers_mute(job->lead->all, false);
    flow->circuit.is_redone = self->calls.is_replaying = false;
    TW_TRY(status);
    if (self->has_changed && self->has_new_state) {
        tw_warn(job->lead->all, NULL,
                "the program has changed, so its state was computed again from the input stored in %s. "
                "What it has already output is not corrected",
                self->folder.address);
    }
    if (makes_new_calls(self) && self->has_new_state && !self->options.drops_history) {
        TW_TRY(tw_start_checkpoint(self, job->lead));
        TW_TRY(tw_checkpoint_wait(&self->checkpoint, &job->lead->error));
    }
    return tw_persistor_publish(self, job->lead);
}

static tw_status replay_history(replay *job) {
    tw_persistor *self = job->self;
    if (self->resumes) {
        return resume(job);
    }
    if (!self->shows_history) {
        return move_sources_on(job);
    }
    return self->options.mode == TW_REPLAY_AS_RECORDED ? read_journal(job, replay_commit) : replay_as_batch(job);
}

tw_status tw_persistor_replay(tw_persistor *self, const tw_idleness *idleness, tw_worker *lead) {
    replay job = {.self = self, .idleness = idleness, .lead = lead};
    tw_dataflow *flow = self->flow;
    flow->defers_publishing = self->resumes;
    flow->circuit.call_log = self->plan->has_calls_to_journal ? &self->calls.log : NULL;
    set_readers(self, (tw_source_reader){read_source, &job});
    tw_status status = self->was_used ? replay_history(&job) : TW_OK;
    if (status == TW_OK && self->options.stops_after_replay && flow->circuit.is_first) {
        status = replay_as_batch(&job);
    }
    set_readers(self, (tw_source_reader){self->journals ? tw_persistor_read_source : NULL, self});
    for (uint32_t index = 0; index < flow->source_count; index++) {
        tw_op *op = &flow->sources[index]->op;
        op->has_ended |=
            self->options.stops_after_replay && !op->node->source.facts.is_log && op->node->naming != TW_NAME_INTERNAL;
    }
    return status;
}
