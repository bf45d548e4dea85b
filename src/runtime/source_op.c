/* The operator that reads a source. */
#include "runtime/dataflow.h"

static tw_status read_source(tw_op *op, tw_worker *lead) {
    tw_source_op *self = (tw_source_op *)op;
    self->is_unsettled |= self->offer.has_unit && self->source->class->settle;
    if (self->offer.has_unit && self->reader.read) {
        return self->reader.read(self->reader.context, self, lead);
    }
    return self->offer.has_unit ? self->source->class->read(self->source, tw_emitter(op), lead) : TW_OK;
}

static void close_source(tw_op *op) {
    tw_source *source = ((tw_source_op *)op)->source;
    if (source) {
        source->class->close(source);
    }
}

const tw_op_class *tw_source_op_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_source_op), .finish = read_source, .destroy = close_source};
    return &class;
}

typedef struct {
    tw_journal *journal;
    tw_op *op;
} recording;

static tw_status record_rows(void *context, const tw_chunk *chunk, tw_worker *worker) {
    const recording *job = context;
    TW_TRY(tw_journal_add_chunk(job->journal, TW_PART_ROWS, job->op->node->source.identity, chunk, &worker->error));
    return tw_emit(job->op, chunk, worker);
}

tw_status tw_source_op_record(tw_source_op *source, tw_journal *journal, tw_worker *lead) {
    return source->source->class->read(source->source, (tw_receiver){record_rows, &(recording){journal, &source->op}},
                                       lead);
}

tw_status tw_source_op_save(const tw_source_op *source, uint64_t label, tw_buffer *out, tw_error *err) {
    TW_TRY(tw_buffer_append(out, (uint64_t[]){label, 0}, 2 * sizeof(uint64_t)));
    size_t start = out->size;
    TW_TRY(source->source->class->keeping->save(source->source, out, err));
    tw_store_word(out->data + start - sizeof(uint64_t), out->size - start);
    return TW_OK;
}
