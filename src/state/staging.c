#include "state/staging.h"

#include "base/radix_sort.h"

enum {
    MIN_FLUSH_BYTES = 2 << 20,
    KEPT_BYTES = 4096,
    SMALL_INDEX_KEYS = 8,
    LOOKAHEAD = 8,
};

typedef struct tw_staged {
    struct tw_staged *earlier;
    tw_entry *entry;
    int32_t weight;
    uint32_t index_offset : 24, form : 7, is_signed : 1;
    char key[]; /* Long bytes follow in the same arena. */
} staged;

static tw_status add_now(tw_key_table *table, tw_index_place place, const void *key, int64_t weight,
                         tw_index_change change) {
    change.form = place.form;
    change.arena = &tw_partition_of(table, place.entry)->arena;
    change.is_signed = place.is_signed;
    TW_TRY(tw_index_add(place.index, key, weight, &change));
    place.entry->flags |= change.took_absent_key ? TW_ENTRY_TOOK_ABSENT_KEY : 0;
    if (change.garbage_bytes) {
        tw_key_table_litter(table, place.entry, change.garbage_bytes);
    }
    return TW_OK;
}

tw_status tw_add_to_sized_index(tw_key_table *table, tw_index_place place, const void *key, int64_t weight,
                                size_t expected_count) {
    return add_now(table, place, key, weight, (tw_index_change){.expected_count = expected_count});
}

tw_status tw_add_to_index(tw_key_table *table, tw_index_place place, const void *key, int64_t weight) {
    return tw_add_to_sized_index(table, place, key, weight, 0);
}

static tw_bytes bytes_of(const void *item) { return tw_view_bytes((const tw_view *)((const staged *)item)->key); }

/* The order only has to be good enough for the cache, so an Any is sorted as if it were an int. */
static void sort_by_key(const tw_key_form *form, tw_ranked_item *items, tw_ranked_item *spare, size_t count) {
    if (form->kind == TW_STR) {
        tw_radix_sort_by_bytes(items, spare, count, bytes_of);
        return;
    }
    size_t offset = form->time_offset + (form->kind == TW_ANY);
    for (size_t at = 0; at < count; at++) {
        __builtin_prefetch(items[TW_MIN(at + LOOKAHEAD, count - 1)].item);
        items[at].rank = tw_load_word(((const staged *)items[at].item)->key + offset) ^ (uint64_t)INT64_MIN;
    }
    tw_radix_sort(items, spare, count);
}

static tw_status add_in_order(tw_key_table *table, tw_ranked_item *items, size_t count) {
    tw_radix_sort(items, items + count, count);
    for (size_t start = 0, length = 0; start < count; start += length) {
        length = tw_equal_ranks(items + start, count - start);
        tw_kind kind = (tw_kind)((const staged *)items[start].item)->form;
        const tw_key_form *form = kind == TW_TIMED_ROW ? table->timed_form : tw_form(kind);
        sort_by_key(form, items + start, items + count, length);
        for (size_t at = start; at < start + length; at++) {
            __builtin_prefetch(items[TW_MIN(at + LOOKAHEAD, count - 1)].item);
            const staged *item = items[at].item;
            tw_index_place place = {item->entry, (tw_ordered_index *)((char *)item->entry + item->index_offset), form,
                                    item->is_signed};
            TW_TRY(tw_add_to_sized_index(table, place, item->key, item->weight, length));
        }
    }
    return TW_OK;
}

static tw_status flush(tw_key_table *table, tw_partition *partition) {
    size_t count = partition->staged_count;
    size_t size = 2 * count * sizeof(tw_ranked_item);
    tw_ranked_item *items = tw_alloc(table->memory, size);
    TW_TRY_ALLOC(items);
    const staged *item = partition->last_staged;
    for (size_t at = count; at-- > 0; item = item->earlier) {
        items[at] = (tw_ranked_item){(uintptr_t)item->entry + item->index_offset, item};
    }
    tw_status status = add_in_order(table, items, count);
    tw_free(table->memory, items, size);
    tw_arena_reset(&partition->staging, KEPT_BYTES);
    partition->last_staged = NULL;
    partition->staged_count = 0;
    return status;
}

tw_status tw_stage(tw_key_table *table, tw_index_place place, const void *key, int64_t weight) {
    if (!table->stages || weight != (int32_t)weight) {
        return tw_add_to_index(table, place, key, weight);
    }
    tw_partition *partition = tw_partition_of(table, place.entry);
    const tw_layout *layout = &place.form->layout;
    staged *item = tw_arena_alloc(&partition->staging, sizeof *item + layout->width);
    TW_TRY_ALLOC(item);
    *item = (staged){partition->last_staged,   place.entry,
                     (int32_t)weight,          (uint32_t)((char *)place.index - (char *)place.entry) & 0xFFFFFFU,
                     place.form->kind & 0x7FU, place.is_signed};
    TW_TRY(tw_record_keep(layout, item->key, key, &partition->staging));
    partition->last_staged = item;
    partition->staged_count++;
    /* What waits may be twice as large as what is kept, which bounds memory, and each pass over the leaves is worth it.
     */
    bool is_full = partition->staging.held_bytes > TW_MAX(MIN_FLUSH_BYTES, 2 * partition->arena.held_bytes);
    return is_full ? flush(table, partition) : TW_OK;
}

/* An index that has any addition waiting is still as large as it was, so additions keep their order. */
tw_status tw_stage_unless_small(tw_key_table *table, tw_index_place place, const void *key, int64_t weight) {
    if (place.index->size >= SMALL_INDEX_KEYS) {
        return tw_stage(table, place, key, weight);
    }
    tw_partition *partition = tw_partition_of(table, place.entry);
    partition->has_spares = true;
    return add_now(table, place, key, weight, (tw_index_change){.spares = &partition->spares});
}

static tw_status flush_partition(void *context, size_t index, tw_worker *worker) {
    tw_key_table *table = context;
    TW_TRY(tw_check_cancelled(worker));
    return table->partitions[index]->staged_count ? flush(table, table->partitions[index]) : TW_OK;
}

tw_status tw_flush_staged(tw_key_table *table, tw_worker *lead) {
    if (!table->stages) {
        return TW_OK;
    }
    size_t count = 0;
    for (tw_partition_set rest = table->touched; rest; rest &= rest - 1) {
        count += table->partitions[__builtin_ctzll(rest)]->staged_count;
    }
    table->stages = false;
    return tw_each_partition(table->touched, count, flush_partition, table, lead);
}

void tw_expect_additions(tw_key_table *table, uint32_t count, const tw_worker *worker) {
    /* Tests that cut chunks small get here too. */
    if (count >= tw_workers_chunk_rows(worker->all) / 8 && !table->stages) {
        table->stages = true;
    }
}
