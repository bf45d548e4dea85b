/* A group on several ranks. Where its accumulators can be added to each other, each rank adds up its own rows first,
 * and sends sums in their place. So few keys, or a busy one, cost next to no traffic. */
#include "ops/exchange.h"
#include "ops/group.h"

tw_status tw_group_add_up_first(tw_group_op *self) {
    tw_op *op = &self->op;
    const tw_node *input = op->node->inputs[0];
    /* A slice lies in windows that other ranks own. */
    bool has_slices = op->node->group.windows && op->node->group.windows->has_slices;
    if (!has_slices && !(self->table.by_worker && input->kind == TW_NODE_EXCHANGE)) {
        return TW_OK;
    }
    if (input->kind == TW_NODE_EXCHANGE) {
        tw_exchange_stand_down(tw_op_of(op, input));
    }
    op->meets = true;
    self->intake = TW_ZEROS(op->circuit->arena, tw_group_table, 1);
    TW_TRY_ALLOC(self->intake);
    return tw_group_table_init(self->intake, self->table.keys.key, self->reducers.accumulators,
                               self->reducers.accumulator_count, (tw_layout){0}, tw_workers_count(op->circuit->workers),
                               op->circuit->arena);
}

static tw_status save_some(const tw_key_table *sums, tw_partition_set *left, tw_post *post) {
    for (tw_partition_set rest = *left; rest; rest &= rest - 1) {
        uint32_t partition = (uint32_t)__builtin_ctzll(rest);
        tw_buffer *out = &post->out[tw_owner_of(partition, post)];
        if (out->size < TW_SWAP_BYTES / post->size) {
            TW_TRY(tw_key_table_save(sums, partition, out));
            *left &= ~(rest & -rest);
        }
    }
    return TW_OK;
}

tw_status tw_group_send_sums(tw_op *op, bool *is_due, tw_worker *lead) {
    tw_group_op *self = (tw_group_op *)op;
    tw_post *post = op->circuit->post;
    TW_TRY(tw_group_table_merge(self->intake, lead));
    tw_partition_set left = self->intake->keys.touched;
    for (bool has_more = true; has_more;) {
        TW_TRY(save_some(&self->intake->keys, &left, post));
        has_more = left != 0;
        TW_TRY(tw_post_swap_some(post, &has_more, is_due, lead));
        for (uint32_t rank = 0; rank < post->size; rank++) {
            TW_TRY(tw_key_table_load(&self->table.keys, &post->in[rank], true));
        }
    }
    tw_key_table_clear_touched(&self->intake->keys);
    return TW_OK;
}
