/* What goes into a checkpoint, and comes out of one. Its summary is a head, the sources' positions, and small state. */
#include "connect/readable/readable.h"
#include "runtime/crew.h"
#include "runtime/persistor.h"
#include "state/ordered_index.h"

typedef struct {
    uint64_t program; /* 0 if the run did not resume. Then it has only the groups that are kept. */
    uint64_t time, uptime_ms;
    uint64_t partitioning; /* Where this is the same, each stored partition loads into one. */
    uint64_t rank_count;
} summary_head;

static uint64_t partitioning(void) {
    const tw_view text = tw_view_of("a text that is not inline", 25);
    const tw_layout one_view = {.view_count = 1, .width = sizeof text};
    return tw_digest(tw_record_hash(&one_view, (const char *)&text), TW_PARTITIONS);
}

static uint64_t add_layout(uint64_t hash, const tw_key_table *table) {
    for (const tw_cell *cell = table->key.cells; cell && cell < table->key.cells + table->key.cell_count; cell++) {
        hash = tw_digest(tw_digest(hash, cell->kind), cell->can_be_marked);
    }
    return tw_digest(tw_digest(hash, table->entry_bytes), table->timed_form ? table->timed_form->layout.width : 0);
}

static bool is_kept_group(const tw_node *node) { return node->kind == TW_NODE_GROUP && node->group.is_kept; }

static uint64_t identity_of(const tw_op *op, const tw_kept *kept) {
    const tw_node *node = op->node;
    uint64_t hash = tw_digest(is_kept_group(node) ? node->group.identity : node->fingerprint, kept->number);
    for (uint32_t column = 0; is_kept_group(node) && column < node->column_count; column++) {
        hash = tw_digest_type(hash, node->columns[column].type);
    }
    return kept->table ? add_layout(hash, kept->table) : tw_digest(hash, kept->size);
}

static const tw_kept *saved_of(const tw_persistor *self, const tw_op *op) {
    return self->resumes || is_kept_group(op->node) ? op->kept : NULL;
}

static void fail_run(void *host, const tw_error *error) { ((tw_host *)host)->fail(host, error); }

tw_status tw_list_state(tw_persistor *self) {
    const tw_dataflow *flow = self->flow;
    uint64_t program = tw_workers_continue_on_error(flow->circuit.workers);
    self->scratch.size = 0;
    for (uint32_t index = 0; index < flow->op_count; index++) {
        const tw_op *op = flow->circuit.ops[index];
        program += op->node->kind == TW_NODE_SINK ? op->node->fingerprint : 0;
        for (const tw_kept *kept = saved_of(self, op); kept; kept = kept->next) {
            tw_named_table named = {identity_of(op, kept), kept->table, kept};
            program += named.identity;
            TW_TRY(kept->table ? tw_buffer_append(&self->scratch, &named, sizeof named) : TW_OK);
        }
    }
    self->catalog.program = self->resumes ? program : 0;
    self->checkpoint =
        (tw_checkpoint){.tables = tw_arena_copy(&self->plan->arena, self->scratch.data, self->scratch.size),
                        .table_count = self->scratch.size / sizeof(tw_named_table),
                        .dead_blobs = tw_buffer_make(self->plan->memory),
                        .on_failure = fail_run,
                        .context = self->host};
    return self->checkpoint.tables ? TW_OK : TW_OUT_OF_MEMORY;
}

/* Saving */

static tw_status save_positions(const tw_persistor *self, tw_buffer *out, tw_error *err) {
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        const tw_source_op *each = self->flow->sources[index];
        const tw_node *node = each->op.node;
        TW_TRY(node->source.is_persisted ? tw_source_op_save(each, node->source.identity, out, err) : TW_OK);
    }
    return TW_OK;
}

static tw_status save_small_state(const tw_persistor *self, tw_buffer *out) {
    for (uint32_t index = 0; index < self->flow->op_count; index++) {
        const tw_op *op = self->flow->circuit.ops[index];
        for (const tw_kept *kept = saved_of(self, op); kept; kept = kept->next) {
            if (!kept->table) {
                TW_TRY(tw_save_word(out, identity_of(op, kept)));
                TW_TRY(tw_save_bytes(out, (tw_bytes){kept->bytes, kept->size}));
            }
        }
    }
    return TW_OK;
}

static tw_status start(tw_persistor *self, tw_buffer *summary, tw_worker *lead) {
    tw_error *err = &lead->error;
    tw_crew *crew = self->flow->crew;
    summary_head head = {self->catalog.program, self->catalog.last_time, self->flow->circuit.uptime_ms, partitioning(),
                         crew ? crew->post.size : 1};
    self->checkpoint.dead_blobs.size = 0;
    self->checkpoint.drops_history = self->options.drops_history;
    TW_TRY(tw_record_begin(summary));
    TW_TRY(tw_buffer_append(summary, &head, sizeof head));
    TW_TRY(tw_blobs_begin_census(&self->blobs, err));
    TW_TRY(save_positions(self, summary, err));
    TW_TRY(tw_blobs_end_census(&self->blobs, &self->checkpoint.dead_blobs, err));
    TW_TRY(save_small_state(self, summary));
    TW_TRY(tw_persistor_begin_segment(self, err));
    TW_TRY(tw_checkpoint_create(&self->checkpoint, &self->folder, self->journal.segment.number, summary, err));
    TW_TRY(crew ? tw_crew_save(crew, &self->checkpoint, lead) : TW_OK);
    tw_checkpoint_start(&self->checkpoint);
    return TW_OK;
}

tw_status tw_start_checkpoint(tw_persistor *self, tw_worker *lead) {
    TW_TRY(tw_checkpoint_wait(&self->checkpoint, &lead->error));
    TW_TRY(self->plan->shelf ? tw_shelf_update(self->plan->shelf, self->catalog.last_time) : TW_OK);
    tw_buffer summary = tw_buffer_make(self->plan->memory);
    tw_status status = start(self, &summary, lead);
    tw_buffer_free(&summary);
    self->has_new_state = false;
    self->checkpointed_bytes = self->journal.written_bytes + self->blobs.written_bytes;
    self->checkpointed_at_ms = tw_steady_ms();
    self->busy_ms = 0;
    return status;
}

/* Loading */

static void load_small_state(const tw_persistor *self, uint64_t identity, tw_bytes bytes) {
    for (uint32_t index = 0; index < self->flow->op_count; index++) {
        const tw_op *op = self->flow->circuit.ops[index];
        for (const tw_kept *kept = saved_of(self, op); kept; kept = kept->next) {
            if (!kept->table && identity_of(op, kept) == identity) {
                memcpy(kept->bytes, bytes.data, kept->size);
            }
        }
    }
}

static tw_status load_summary(const tw_persistor *self, tw_saved rest, tw_error *err) {
    while (rest.size > 0) {
        uint64_t identity = tw_saved_word(&rest);
        tw_bytes bytes = tw_saved_bytes(&rest);
        tw_source_op *each = tw_persisted_source(self, identity);
        if (each) {
            TW_TRY(each->source->class->keeping->load(each->source, (tw_saved){(char *)bytes.data, bytes.size}, err));
        } else {
            load_small_state(self, identity, bytes);
        }
    }
    return TW_OK;
}

typedef struct {
    const tw_persistor *self;
    uint32_t rank_count;
    bool keeps_partitions; /* Each that is stored loads into one, and no other does. */
} loading;

static tw_status load_partition(void *context, uint64_t identity, tw_saved entries, tw_worker *worker) {
    const loading *job = context;
    const tw_checkpoint *own = &job->self->checkpoint;
    tw_crew *crew = job->self->flow->crew;
    for (const tw_named_table *named = own->tables; named < own->tables + own->table_count; named++) {
        uint64_t rank = identity - named->identity;
        if (rank < job->rank_count && job->keeps_partitions) {
            TW_TRY(tw_key_table_restore(named->table, entries));
        } else if (rank < job->rank_count) {
            TW_TRY(crew ? tw_crew_deal(crew, named->owner, (uint32_t)rank, job->rank_count, entries, worker)
                        : tw_key_table_load(named->table, &(tw_buffer){.data = entries.next, .size = entries.size},
                                            false));
        }
    }
    return TW_OK;
}

static tw_status load_tables(const tw_persistor *self, const tw_stored_file *file, const summary_head *head,
                             tw_worker *lead) {
    tw_crew *crew = self->flow->crew;
    bool is_alike = head->partitioning == partitioning();
    if (crew && !is_alike) {
        return tw_refuse_state(&self->folder, &lead->error,
                               "another version partitioned it differently. Run once in a single process");
    }
    loading job = {self, (uint32_t)head->rank_count, is_alike && !crew && head->rank_count == 1};
    TW_TRY(tw_checkpoint_each_partition(file, load_partition, &job, job.keeps_partitions, lead));
    TW_TRY(crew ? tw_crew_end_dealing(crew, lead) : TW_OK);
    return tw_dataflow_show_kept_groups(self->flow, lead);
}

static bool can_restore(const tw_persistor *self, const summary_head *head) {
    bool is_enough = self->resumes ? head->program == self->catalog.program : self->options.mode == TW_RESUME_POSITIONS;
    for (uint32_t index = 0; index < self->catalog.sink_count; index++) {
        is_enough &= self->catalog.sinks[index].history.next_time > head->time;
    }
    return is_enough;
}

static tw_status load(tw_persistor *self, const tw_stored_file *file, tw_buffer *summary, tw_worker *lead) {
    TW_TRY(tw_checkpoint_read_summary(file, summary, &lead->error));
    tw_saved rest = {summary->data, summary->size};
    const summary_head *head = tw_saved_take(&rest, sizeof *head);
    self->is_restored = can_restore(self, head);
    if (self->is_restored) {
        self->uptime_ms = head->uptime_ms;
        TW_TRY(load_summary(self, rest, &lead->error));
    }
    bool needs_tables = self->resumes ? self->is_restored : self->keeps_groups;
    return needs_tables ? load_tables(self, file, head, lead) : TW_OK;
}

tw_status tw_load_checkpoint(tw_persistor *self, uint64_t number, tw_worker *lead) {
    tw_stored_file file;
    tw_buffer summary = tw_buffer_make(self->plan->memory);
    tw_status status = tw_stored_open(&file, &self->folder, TW_CHECKPOINT, number, &lead->error);
    status = status == TW_OK ? load(self, &file, &summary, lead) : status;
    tw_buffer_free(&summary);
    tw_stored_close(&file);
    return status;
}
