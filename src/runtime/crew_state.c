/* Only the leader has the persistence folder. A partition of a keyed table belongs to one rank, however many there are,
 * so most state is dealt out unread. The rest goes back to the rank that stored it, or else to all, which sift it. */
#include "ops/exchange.h"
#include "runtime/crew.h"
#include "state/buckets.h"

/* How ranks name a table to each other. */
typedef struct {
    uint32_t position, number;
} address;

static address address_of(const tw_kept *kept) { return (address){kept->op->node->position, kept->number}; }

static const tw_kept *kept_at(const tw_crew *self, address at) {
    const tw_kept *kept = self->flow->circuit.ops[at.position]->kept;
    while (kept->number != at.number) {
        kept = kept->next;
    }
    return kept;
}

/* Saving. The order lists the tables. Then each follower sends a partition in each swap, after its table's index. */

static tw_status take_partitions(tw_crew *self, tw_checkpoint *checkpoint, tw_error *err) {
    for (uint32_t rank = TW_LEADER + 1; rank < self->post.size; rank++) {
        tw_buffer *record = &self->post.in[rank];
        if (record->size) {
            char *identity = record->data + sizeof(tw_record_header);
            tw_store_word(identity, checkpoint->tables[tw_load_word(identity)].identity + rank);
            TW_TRY(tw_record_append(&checkpoint->file, TW_RECORD_PARTITION, record, err));
        }
    }
    return TW_OK;
}

tw_status tw_crew_save(tw_crew *self, tw_checkpoint *checkpoint, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_SAVE, &out));
    for (size_t index = 0; index < checkpoint->table_count; index++) {
        address at = address_of(checkpoint->tables[index].owner);
        TW_TRY(tw_buffer_append(out, &at, sizeof at));
    }
    TW_TRY(tw_post_tell_all(&self->post, lead));
    for (bool has_more = true; has_more;) {
        has_more = false;
        TW_TRY(tw_post_swap_some(&self->post, &has_more, &(bool){false}, lead));
        TW_TRY(take_partitions(self, checkpoint, &lead->error));
    }
    tw_post_trim(&self->post);
    return TW_OK;
}

static tw_status send_table(tw_post *post, const tw_key_table *table, size_t index, tw_worker *lead) {
    for (uint32_t partition = 0; partition < TW_PARTITIONS; partition++) {
        if (table->partitions[partition] && table->partitions[partition]->entry_count) {
            tw_buffer *record = &post->out[TW_LEADER];
            TW_TRY(tw_record_begin(record));
            TW_TRY(tw_save_word(record, index));
            TW_TRY(tw_key_table_save(table, partition, record));
            TW_TRY(tw_post_swap_some(post, &(bool){true}, &(bool){false}, lead));
        }
    }
    return TW_OK;
}

tw_status tw_crew_obey_save(tw_crew *self, tw_saved order, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    const address *tables = tw_arena_copy(&lead->scratch, order.next, order.size);
    TW_TRY_ALLOC(tables);
    for (size_t index = 0; index < order.size / sizeof *tables; index++) {
        TW_TRY(send_table(&self->post, kept_at(self, tables[index])->table, index, lead));
    }
    tw_arena_rewind(&lead->scratch, mark);
    for (bool has_more = true; has_more;) {
        has_more = false;
        TW_TRY(tw_post_swap_some(&self->post, &has_more, &(bool){false}, lead));
    }
    tw_post_trim(&self->post);
    return TW_OK;
}

/* Loading. Orders wait in the post until one rank has two, so that ranks load at the same time. */

static tw_status load(const tw_kept *kept, bool must_sift, tw_saved entries, tw_worker *lead) {
    must_sift = must_sift && kept->sift;
    TW_TRY(tw_key_table_load(kept->table, &(tw_buffer){.data = entries.next, .size = entries.size},
                             must_sift && kept->table->key.cell_count));
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    TW_TRY(must_sift ? kept->sift(kept, lead) : TW_OK);
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

static tw_status send_partition(tw_crew *self, uint32_t rank, const tw_kept *kept, bool must_sift, tw_saved entries,
                                tw_worker *lead) {
    TW_TRY(self->post.out[rank].size ? tw_post_swap(&self->post, lead) : TW_OK);
    tw_buffer *out = &self->post.out[rank];
    address at = address_of(kept);
    TW_TRY(tw_buffer_append(out, (uint64_t[]){TW_ORDER_LOAD, must_sift}, 2 * sizeof(uint64_t)));
    TW_TRY(tw_buffer_append(out, &at, sizeof at));
    return tw_buffer_append(out, entries.next, entries.size);
}

tw_status tw_crew_obey_load(tw_crew *self, tw_saved order, tw_worker *lead) {
    bool must_sift = tw_saved_word(&order);
    const address *at = tw_saved_take(&order, sizeof *at);
    return load(kept_at(self, *at), must_sift, order, lead);
}

/* Reading a record gives it addresses, which the next reading replaces. */
static uint32_t owner_of_first(const tw_crew *self, const tw_key_table *table, tw_saved entries) {
    return tw_owner_of(tw_partition_index(tw_key_hash(&table->key, tw_record_load(&table->key, &entries))),
                       &self->post);
}

tw_status tw_crew_deal(tw_crew *self, const tw_kept *kept, uint32_t rank, uint32_t rank_count, tw_saved entries,
                       tw_worker *lead) {
    bool is_spread = kept->op->node->is_spread && entries.size;
    bool goes_to_all = is_spread && kept->is_unkeyed && rank_count != self->post.size;
    uint32_t owner = TW_LEADER;
    if (is_spread) {
        owner = kept->is_unkeyed ? rank : owner_of_first(self, kept->table, entries);
    }
    for (uint32_t other = TW_LEADER + 1; other < self->post.size; other++) {
        TW_TRY(goes_to_all || other == owner ? send_partition(self, other, kept, goes_to_all, entries, lead) : TW_OK);
    }
    return goes_to_all || owner == TW_LEADER ? load(kept, goes_to_all, entries, lead) : TW_OK;
}

/* The small state of an operator that meets is the same on all ranks. With `out` this saves it, and otherwise loads it.
 */
static tw_status copy_small_state(const tw_dataflow *flow, tw_buffer *out, tw_saved *saved) {
    for (uint32_t position = 0; position < flow->op_count; position++) {
        const tw_op *op = flow->circuit.ops[position];
        for (const tw_kept *kept = op->meets ? op->kept : NULL; kept; kept = kept->next) {
            if (kept->bytes && out) {
                TW_TRY(tw_save_padded(out, kept->bytes, kept->size));
            } else if (kept->bytes) {
                memcpy(kept->bytes, tw_saved_padded(saved, kept->size), kept->size);
            }
        }
    }
    return TW_OK;
}

tw_status tw_crew_end_dealing(tw_crew *self, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_post_swap(&self->post, lead));
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_END_LOADING, &out));
    TW_TRY(copy_small_state(self->flow, out, NULL));
    return tw_post_tell_all(&self->post, lead);
}

tw_status tw_crew_obey_end_loading(tw_crew *self, tw_saved order, tw_worker *lead) {
    TW_TRY(copy_small_state(self->flow, NULL, &order));
    return tw_dataflow_show_kept_groups(self->flow, lead);
}
