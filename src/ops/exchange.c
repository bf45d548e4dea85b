/* The identity, on other ranks: each row goes to the one that owns its key, to the leader, or to any.
 *
 * Rows wait in blocks, already in the form that they travel in. They then go in rounds of a bounded size, and each
 * block is freed as it leaves, so a rank never holds both all that it sends and all that it gets. The first round has
 * every retraction, and those are emitted first. */
#include "ops/exchange.h"

#include "state/backlog.h"
#include "state/saved_chunk.h"

enum { BLOCK_BYTES = 200 << 10 };

/* What one worker has for one rank, of one sign. */
typedef struct {
    tw_buffer blocks; /* Of tw_buffer. */
    size_t sent_count;
} lane;

typedef struct {
    tw_op op;
    tw_layout key;
    lane *lanes; /* By rank, then by sign, then by worker. */
    uint32_t worker_count;
    _Atomic uint32_t turn; /* So that single rows take turns. */
} exchange;

static lane *lanes_of(const exchange *self, uint32_t rank, tw_sign sign) {
    return self->lanes + ((((size_t)2 * rank) + sign) * self->worker_count);
}

static size_t block_count(const lane *self) { return self->blocks.size / sizeof(tw_buffer); }

static tw_buffer *block_at(const lane *self, size_t index) { return (tw_buffer *)self->blocks.data + index; }

/* Sorting rows */

static tw_status add_rows(exchange *self, lane *to, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                          tw_worker *worker) {
    if (!block_count(to) || block_at(to, block_count(to) - 1)->size >= BLOCK_BYTES) {
        tw_buffer fresh = tw_buffer_make(to->blocks.memory);
        TW_TRY(tw_buffer_append(&to->blocks, &fresh, sizeof fresh));
    }
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_chunk part;
    TW_TRY(tw_chunk_gather(chunk, self->op.observed, rows, count, &worker->scratch, &part));
    TW_TRY(tw_chunk_save(&part, block_at(to, block_count(to) - 1)));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

static tw_status find_ranks(exchange *self, const tw_chunk *chunk, tw_arena *scratch, uint32_t *ranks) {
    const tw_post *post = self->op.circuit->post;
    tw_route route = self->op.node->exchange.route;
    if (route != TW_ROUTE_BY_KEY) {
        uint32_t turn = atomic_fetch_add_explicit(&self->turn, 1, memory_order_relaxed);
        for (uint32_t row = 0; row < chunk->row_count; row++) {
            ranks[row] = route == TW_ROUTE_EVENLY ? (turn + row) % post->size : TW_LEADER;
        }
        return TW_OK;
    }
    uint32_t owners[TW_PARTITIONS];
    for (uint32_t partition = 0; partition < TW_PARTITIONS; partition++) {
        owners[partition] = tw_owner_of(partition, post);
    }
    tw_keys keys;
    TW_TRY(tw_keys_of(&self->key, chunk, scratch, &keys));
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        ranks[row] = owners[tw_partition_index(keys.hashes[row])];
    }
    return TW_OK;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    if (!op->meets) {
        return tw_pass_on(op, input, chunk, worker);
    }
    tw_op_schedule(op);
    exchange *self = (exchange *)op;
    uint32_t pile_count = 2 * op->circuit->post->size;
    uint32_t *piles = TW_ARRAY(&worker->scratch, uint32_t, chunk->row_count);
    uint32_t *ends = TW_ZEROS(&worker->scratch, uint32_t, pile_count + 1);
    tw_row *rows = TW_ARRAY(&worker->scratch, tw_row, chunk->row_count);
    TW_TRY_ALLOC(piles && ends && rows);
    TW_TRY(find_ranks(self, chunk, &worker->scratch, piles));
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        piles[row] = (2 * piles[row]) + (tw_weight_at(chunk, row) < 0 ? TW_RETRACTIONS : TW_INSERTIONS);
        ends[piles[row] + 1]++;
    }
    for (uint32_t pile = 0; pile < pile_count; pile++) {
        ends[pile + 1] += ends[pile];
    }
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        rows[ends[piles[row]]++] = (tw_row)row;
    }
    for (uint32_t pile = 0, start = 0; pile < pile_count; start = ends[pile++]) {
        lane *to = lanes_of(self, pile / 2, pile % 2) + worker->index;
        TW_TRY(ends[pile] > start ? add_rows(self, to, chunk, rows + start, ends[pile] - start, worker) : TW_OK);
    }
    return TW_OK;
}

/* Rounds */

/* Moves blocks until `out` has `limit` bytes. */
static tw_status load_blocks(const exchange *self, lane *lanes, size_t limit, tw_buffer *out, bool *has_more) {
    for (lane *each = lanes; each < lanes + self->worker_count; each++) {
        for (; each->sent_count < block_count(each) && out->size < limit; each->sent_count++) {
            tw_buffer *block = block_at(each, each->sent_count);
            TW_TRY(tw_buffer_append(out, block->data, block->size));
            tw_buffer_free(block);
        }
        if (each->sent_count == block_count(each)) {
            each->sent_count = each->blocks.size = 0;
        }
        *has_more |= block_count(each) > 0;
    }
    return TW_OK;
}

/* What goes to a rank is the size of its retractions, those, and then insertions. */
static tw_status load_round(const exchange *self, tw_post *post, bool *has_more) {
    *has_more = false;
    for (uint32_t rank = 0; rank < post->size; rank++) {
        tw_buffer *out = &post->out[rank];
        TW_TRY(tw_save_word(out, 0));
        TW_TRY(load_blocks(self, lanes_of(self, rank, TW_RETRACTIONS), SIZE_MAX, out, has_more));
        tw_store_word(out->data, out->size - sizeof(uint64_t));
        TW_TRY(load_blocks(self, lanes_of(self, rank, TW_INSERTIONS), out->size + (TW_SWAP_BYTES / post->size), out,
                           has_more));
    }
    return TW_OK;
}

typedef struct {
    tw_op *op;
    tw_buffer chunks;
} arrival;

static tw_status emit_one(void *context, size_t index, tw_worker *worker) {
    const arrival *job = context;
    return tw_emit(job->op, (const tw_chunk *)job->chunks.data + index, worker);
}

static tw_status emit_arrived(arrival *job, tw_sign sign, tw_worker *lead) {
    const tw_post *post = job->op->circuit->post;
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    uint64_t row_count = 0;
    job->chunks.size = 0;
    for (uint32_t rank = 0; rank < post->size; rank++) {
        tw_saved rest = {post->in[rank].data, post->in[rank].size};
        size_t size = tw_saved_word(&rest);
        tw_saved retractions = {tw_saved_take(&rest, size), size};
        for (tw_saved *saved = sign == TW_RETRACTIONS ? &retractions : &rest; saved->size > 0;) {
            tw_chunk chunk;
            TW_TRY(tw_chunk_load(saved, &lead->scratch, &chunk));
            TW_TRY(tw_buffer_append(&job->chunks, &chunk, sizeof chunk));
            row_count += chunk.row_count;
        }
    }
    TW_TRY(tw_run_tasks(lead, job->chunks.size / sizeof(tw_chunk), job->op->node->exchange.keeps_order ? 0 : row_count,
                        emit_one, job));
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

static tw_status run_rounds(const exchange *self, arrival *job, bool *is_due, tw_worker *lead) {
    tw_post *post = self->op.circuit->post;
    for (bool has_more = true; has_more;) {
        TW_TRY(load_round(self, post, &has_more));
        TW_TRY(tw_post_swap_some(post, &has_more, is_due, lead));
        TW_TRY(emit_arrived(job, TW_RETRACTIONS, lead));
        TW_TRY(emit_arrived(job, TW_INSERTIONS, lead));
    }
    return TW_OK;
}

static tw_status meet(tw_op *op, bool *is_due, tw_worker *lead) {
    arrival job = {op, tw_buffer_make(op->circuit->arena->memory)};
    tw_status status = run_rounds((exchange *)op, &job, is_due, lead);
    tw_buffer_free(&job.chunks);
    return status;
}

/* State that was stored by another number of ranks */

tw_status tw_find_own_records(const tw_op *op, const tw_layout *layout, void *const *bases, uint32_t offset,
                              uint32_t count, uint8_t *is_own, tw_worker *worker) {
    const tw_node *node = op->node;
    while (node->kind != TW_NODE_EXCHANGE) {
        node = node->inputs[0];
    }
    uint32_t column_count = TW_MAX(node->column_count, layout->cell_count);
    tw_column *columns = TW_ZEROS(&worker->scratch, tw_column, column_count);
    uint32_t *ranks = TW_ARRAY(&worker->scratch, uint32_t, count);
    TW_TRY_ALLOC(columns && ranks);
    TW_TRY(tw_unpack_all(layout, bases, offset, count, &worker->scratch, columns));
    TW_TRY(find_ranks((exchange *)tw_op_of(op, node), &(tw_chunk){count, column_count, columns, NULL}, &worker->scratch,
                      ranks));
    for (uint32_t at = 0; at < count; at++) {
        is_own[at] = ranks[at] == op->circuit->post->rank;
    }
    return TW_OK;
}

static tw_status drop_foreign(void *context, tw_entry *const *entries, uint32_t count, tw_worker *worker) {
    const tw_kept *kept = context;
    uint8_t *is_own = TW_ARRAY(&worker->scratch, uint8_t, count);
    TW_TRY_ALLOC(is_own);
    TW_TRY(tw_find_own_records(kept->op, &kept->table->key, (void *const *)entries, sizeof(tw_entry), count, is_own,
                               worker));
    for (uint32_t at = 0; at < count; at++) {
        entries[at]->flags &= ~(uint32_t)TW_ENTRY_TOUCHED;
        if (!is_own[at]) {
            tw_key_table_remove(kept->table, entries[at]);
        }
    }
    return TW_OK;
}

tw_status tw_sift_entries(const tw_kept *kept, tw_worker *lead) {
    TW_TRY(tw_key_table_each_touched(kept->table, drop_foreign, (void *)kept, lead));
    return tw_key_table_tidy(kept->table, lead);
}

/* Setting up */

void tw_exchange_stand_down(tw_op *op) { op->meets = false; }

static size_t lane_count(const exchange *self) { return (size_t)2 * self->op.circuit->post->size * self->worker_count; }

static tw_status init(tw_op *op) {
    exchange *self = (exchange *)op;
    const tw_planned_exchange *planned = &op->node->exchange;
    tw_arena *arena = op->circuit->arena;
    op->meets = true;
    self->worker_count = tw_workers_count(op->circuit->workers);
    self->lanes = TW_ZEROS(arena, lane, lane_count(self));
    tw_cell *cells = TW_ARRAY(arena, tw_cell, planned->keys.count);
    TW_TRY_ALLOC(self->lanes && cells);
    for (size_t index = 0; index < lane_count(self); index++) {
        self->lanes[index].blocks = tw_buffer_make(arena->memory);
    }
    for (uint32_t index = 0; index < planned->keys.count; index++) {
        cells[index] = tw_op_cell(op, planned->keys.at[index], planned->key_types[index]);
    }
    self->key = tw_layout_make(cells, planned->keys.count, true);
    return TW_OK;
}

static void destroy(tw_op *op) {
    exchange *self = (exchange *)op;
    for (lane *each = self->lanes; each && each < self->lanes + lane_count(self); each++) {
        for (size_t index = 0; index < block_count(each); index++) {
            tw_buffer_free(block_at(each, index));
        }
        tw_buffer_free(&each->blocks);
    }
}

const tw_op_class *tw_exchange_class(void) {
    static const tw_op_class class = {
        .size = sizeof(exchange), .init = init, .push = push, .meet = meet, .destroy = destroy};
    return &class;
}
