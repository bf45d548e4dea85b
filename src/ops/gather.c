/* The identity, in full chunks: for a function whose every call is slow, however few rows it is given. If that wants
 * more rows than a chunk has, several chunks are held, and the next operator makes its calls for all of them at once.
 *
 * Changes keep their order, and retractions that came first stay in chunks of their own. */
#include "ops/computing.h"

enum { MAX_HELD_BYTES = 64 << 20 };

typedef struct {
    tw_mutex mutex; /* Held while emitting too, or one worker's insertions could pass another's retractions. */
    tw_batch held;
    bool ends_in_retraction;
    bool was_full; /* If so the next rows are likely to fill it too, and are held end to end, as a call takes them. */
} lane;

typedef struct {
    tw_op op;
    tw_batch_shape shape; /* Its `chunk_rows` is as many as a lane holds. */
    lane *lanes;
    uint32_t lane_count;
} gather;

static tw_status init(tw_op *op) {
    gather *self = (gather *)op;
    self->shape = tw_op_shape(op, op->node, op->observed);
    bool holds_several = op->node->gathered_rows > TW_CHUNK_ROWS;
    self->shape.chunk_rows = holds_several ? op->node->gathered_rows : self->shape.chunk_rows;
    uint32_t lane_count = holds_several ? tw_workers_count(op->circuit->workers) : 1;
    self->lanes = TW_ZEROS(op->circuit->arena, lane, lane_count);
    TW_TRY_ALLOC(self->lanes);
    for (; self->lane_count < lane_count; self->lane_count++) {
        self->lanes[self->lane_count].held = tw_batch_make(&self->shape, op->circuit->arena->memory);
        tw_mutex_init(&self->lanes[self->lane_count].mutex);
    }
    return TW_OK;
}

static tw_status emit_in_chunks(tw_op *op, const tw_batch *held, uint32_t step, tw_worker *worker) {
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_chunk *chunks = TW_ARRAY(&worker->scratch, tw_chunk, (held->row_count / step) + tw_batch_chunk_count(held));
    TW_TRY_ALLOC(chunks);
    size_t count = 0;
    for (size_t index = 0; index < tw_batch_chunk_count(held); index++) {
        const tw_chunk *piece = tw_batch_chunk(held, index);
        for (uint32_t first = 0; first < piece->row_count; first += step) {
            TW_TRY(tw_chunk_slice(piece, first, TW_MIN(step, piece->row_count - first), &worker->scratch,
                                  &chunks[count++]));
        }
    }
    TW_TRY(tw_computing_push_all(op->outputs->op, chunks, count, worker));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

static tw_status flush(tw_op *op, lane *from, tw_worker *worker) {
    uint32_t step = tw_workers_chunk_rows(worker->all);
    uint64_t row_count = from->held.row_count;
    tw_status status = TW_OK;
    if (row_count > step) {
        status = emit_in_chunks(op, &from->held, step, worker);
    } else if (row_count) {
        status = tw_emit(op, tw_batch_chunk(&from->held, 0), worker);
    }
    from->was_full = row_count == from->held.shape->chunk_rows;
    tw_batch_clear(&from->held);
    return status;
}

static tw_status add(gather *self, lane *to, const tw_chunk *chunk, tw_worker *worker) {
    if (to->ends_in_retraction && tw_weight_at(chunk, 0) > 0) {
        TW_TRY(flush(&self->op, to, worker));
    }
    to->ends_in_retraction = tw_weight_at(chunk, chunk->row_count - 1) < 0;
    for (uint32_t first = 0; first < chunk->row_count;) {
        uint32_t room = self->shape.chunk_rows - (uint32_t)to->held.row_count;
        uint32_t count = TW_MIN(room, chunk->row_count - first);
        uint32_t expected = to->was_full ? room : tw_workers_chunk_rows(worker->all);
        TW_TRY(to->held.row_count ? TW_OK : tw_batch_begin_chunk(&to->held, expected));
        TW_TRY(tw_batch_append(&to->held, chunk, tw_all_rows() + first, count));
        TW_TRY(count == room || to->held.arena.held_bytes >= MAX_HELD_BYTES ? flush(&self->op, to, worker) : TW_OK);
        first += count;
    }
    return TW_OK;
}

/* Where there are no retractions to pass, workers need not wait for each other. */
static bool has_only_insertions(const tw_op *op) {
    const tw_facts *facts = &op->node->inputs[0]->facts;
    return facts->is_append_only || (!op->circuit->may_retract && (op->circuit->is_first || facts->is_monotone));
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    (void)input;
    gather *self = (gather *)op;
    tw_op_schedule(op);
    lane *to = &self->lanes[has_only_insertions(op) ? worker->index % self->lane_count : 0];
    tw_mutex_lock(&to->mutex);
    tw_status status = add(self, to, chunk, worker);
    tw_mutex_unlock(&to->mutex);
    return status;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    gather *self = (gather *)op;
    for (uint32_t index = 0; index < self->lane_count; index++) {
        TW_TRY(self->lanes[index].held.row_count ? flush(op, &self->lanes[index], lead) : TW_OK);
        self->lanes[index].was_full = false;
    }
    return TW_OK;
}

static void destroy(tw_op *op) {
    gather *self = (gather *)op;
    for (uint32_t index = 0; index < self->lane_count; index++) {
        tw_batch_free(&self->lanes[index].held);
        tw_mutex_destroy(&self->lanes[index].mutex);
    }
}

const tw_op_class *tw_gather_class(void) {
    static const tw_op_class class = {
        .size = sizeof(gather), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
