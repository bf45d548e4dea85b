/* Pairs each row with the candidates just before and just after it, among those of its instance. Where
 * the candidates are the rows themselves, neighbours_within.c does it.
 *
 *     Δout = Σ over the affected rows r of ( new pairing(r) − old pairing(r) )
 *
 * A row is affected if it changed, or lies between the old neighbours of a candidate that did. So a change costs O(log
 * n) for each row whose output it can touch. The plan consolidates away the pairings that come out the same.
 */
#include "ops/neighbours.h"

#include "value/order_key.h"

/* Taking changes */

static tw_status append_item(const tw_neighbours_op *self, uint32_t side, const tw_chunk *chunk, uint32_t row,
                             const char *records, tw_buffer *out) {
    tw_column_list order = self->op.node->neighbours.order[side];
    size_t start = out->size;
    for (uint32_t index = 0; index <= order.count; index++) {
        tw_value value = tw_column_get(&chunk->columns[index < order.count ? order.at[index] : TW_ID], row);
        TW_TRY(tw_order_key_append(out, &value));
    }
    size_t key_size = out->size - start;

    TW_TRY(tw_buffer_append(out, (char[8]){0}, 8 - (key_size % 8)));
    TW_TRY(tw_record_save(&self->records[side], records + ((size_t)row * self->records[side].width), out));
    return tw_save_word(out, key_size);
}

typedef struct {
    tw_neighbours_op *self;
    uint32_t side;
    const tw_chunk *chunk;
    tw_buffer items;
    size_t *starts;
    tw_entry **entries;
} arrival;

static tw_status add_items(void *context, const tw_keys *keys, tw_worker *worker) {
    (void)worker;
    const arrival *job = context;
    tw_neighbours_op *self = job->self;
    TW_TRY(tw_key_table_add(&self->instances, keys, job->entries));
    for (uint32_t at = 0; at < keys->count; at++) {
        tw_row row = keys->rows[at];
        tw_instance *found = tw_instance_of(self, job->entries[at]);
        tw_view item = tw_view_of(job->items.data + job->starts[row], job->starts[row + 1] - job->starts[row]);
        tw_ordered_index *index = self->op.circuit->is_first ? &found->items[job->side] : &found->changes[job->side];
        TW_TRY(tw_key_table_touch(&self->instances, job->entries[at]));
        TW_TRY(tw_stage(&self->instances, (tw_index_place){job->entries[at], index, tw_form(TW_STR), true}, &item,
                        tw_weight_at(job->chunk, row)));
    }
    return TW_OK;
}

static tw_status take(arrival *job, tw_worker *worker) {
    tw_neighbours_op *self = job->self;
    const char *records = NULL;
    TW_TRY_ALLOC(job->starts && job->entries);
    TW_TRY(tw_pack(&self->records[job->side], job->chunk, &worker->scratch, &records));
    for (uint32_t row = 0; row < job->chunk->row_count; row++) {
        TW_TRY(append_item(self, job->side, job->chunk, row, records, &job->items));
        job->starts[row + 1] = job->items.size;
    }
    tw_keys keys;
    TW_TRY(tw_keys_of(&self->instance_keys[job->side], job->chunk, &worker->scratch, &keys));
    tw_expect_additions(&self->instances, keys.count, worker);
    return tw_key_table_exclusively(&self->instances, &keys, add_items, job, worker);
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    tw_op_schedule(op);
    arrival job = {(tw_neighbours_op *)op,
                   input,
                   chunk,
                   tw_buffer_make(worker->scratch.memory),
                   TW_ZEROS(&worker->scratch, size_t, chunk->row_count + 1),
                   TW_ARRAY(&worker->scratch, tw_entry *, chunk->row_count)};
    tw_status status = take(&job, worker);
    tw_buffer_free(&job.items);
    return status;
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    tw_neighbours_op *self = (tw_neighbours_op *)op;
    TW_TRY(tw_flush_staged(&self->instances, lead));
    TW_TRY(tw_key_table_each_touched(&self->instances, tw_pair_instances, self, lead));
    if (op->node->facts.is_finite) {
        tw_key_table_free(&self->instances);
    }
    return tw_key_table_tidy(&self->instances, lead);
}

/* Setting up */

static tw_status save_instance(const tw_key_table *table, const tw_entry *entry, tw_buffer *out) {
    const tw_instance *saved = tw_entry_payload(table, entry);
    TW_TRY(tw_index_save(&saved->items[TW_ROWS], tw_form(TW_STR), out));
    return tw_index_save(&saved->items[TW_CANDIDATES], tw_form(TW_STR), out);
}

static tw_status load_instance(tw_key_table *table, tw_entry *entry, tw_saved *saved) {
    tw_instance *loaded = tw_entry_payload(table, entry);
    tw_index_change change = {
        .form = tw_form(TW_STR), .arena = &tw_partition_of(table, entry)->arena, .is_signed = true};
    TW_TRY(tw_index_load(&loaded->items[TW_ROWS], saved, &change));
    return tw_index_load(&loaded->items[TW_CANDIDATES], saved, &change);
}

static tw_status lay_out_records(tw_neighbours_op *self, uint32_t side) {
    const tw_node *node = self->op.node;
    const tw_node *input = node->inputs[side];
    const bool *as_neighbour = node->is_observed + node->inputs[TW_ROWS]->column_count;
    tw_cell *cells = TW_ARRAY(self->op.circuit->arena, tw_cell, input->column_count);
    TW_TRY_ALLOC(cells);
    uint32_t count = 0;
    for (uint32_t column = 0; column < input->column_count; column++) {
        cells[count] = tw_op_cell(&self->op, column, input->columns[column].type);
        cells[count].can_be_marked |= side == TW_CANDIDATES;
        count += (side == TW_ROWS && node->is_observed[column]) ||
                 (side == TW_CANDIDATES && (as_neighbour[column] || as_neighbour[input->column_count + column]));
    }
    self->records[side] = tw_layout_make(cells, count, false);
    return tw_op_shared_key(&self->op, node->neighbours.instance, side, &self->instance_keys[side]);
}

static tw_status init(tw_op *op) {
    static const tw_payload_class payload = {save_instance, load_instance};
    tw_neighbours_op *self = (tw_neighbours_op *)op;
    TW_TRY(lay_out_records(self, TW_ROWS));
    TW_TRY(lay_out_records(self, TW_CANDIDATES));
    TW_TRY(tw_op_keeps(op, &self->instances));
    tw_key_table_init(&self->instances, self->instance_keys[TW_ROWS], sizeof(tw_instance), &payload, self,
                      op->circuit->arena->memory);
    return TW_OK;
}

static void destroy(tw_op *op) { tw_key_table_free(&((tw_neighbours_op *)op)->instances); }

const tw_op_class *tw_neighbours_class(void) {
    static const tw_op_class class = {
        .size = sizeof(tw_neighbours_op), .init = init, .push = push, .finish = finish, .destroy = destroy};
    return &class;
}
