/* Replays a backlog in the value order of some of its columns. */
#include "base/radix_sort.h"
#include "state/backlog.h"
#include "value/order_key.h"

typedef struct {
    const tw_chunk *chunk;
    uint32_t row, key_size;
    char key[];
} keyed_row;

typedef struct {
    tw_column_list by;
    tw_ranked_item *items;
    size_t count;
    tw_buffer key;
    tw_batch piece;
} sorting;

static tw_bytes key_of(const void *item) {
    return (tw_bytes){((const keyed_row *)item)->key, ((const keyed_row *)item)->key_size};
}

static tw_status list_rows(sorting *job, const tw_chunk *chunk, tw_worker *lead) {
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        job->key.size = 0;
        TW_TRY(tw_buffer_reserve(&job->key, 0));
        for (uint32_t index = 0; index < job->by.count; index++) {
            tw_value value = tw_column_get(&chunk->columns[job->by.at[index]], row);
            TW_TRY(tw_order_key_append(&job->key, &value));
        }
        TW_TRY(job->key.size <= UINT32_MAX ? TW_OK : TW_OVER_LIMIT);
        keyed_row *keyed = tw_arena_alloc(&lead->scratch, sizeof *keyed + job->key.size);
        TW_TRY_ALLOC(keyed);
        *keyed = (keyed_row){chunk, row, (uint32_t)job->key.size};
        TW_ASSERT(job->key.data);
        memcpy(keyed->key, job->key.data, job->key.size);
        job->items[job->count++].item = keyed;
    }
    return tw_check_cancelled(lead);
}

static tw_status hand_on(const tw_ranked_item *items, size_t count, tw_batch *piece, tw_receiver to, tw_worker *lead) {
    tw_batch_clear(piece);
    for (size_t at = 0; at < count; at++) {
        const keyed_row *each = items[at].item;
        TW_TRY(tw_batch_append(piece, each->chunk, tw_all_rows() + each->row, 1));
    }
    for (size_t index = 0; index < tw_batch_chunk_count(piece); index++) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(tw_check_cancelled(lead));
        TW_TRY(to.receive(to.context, tw_batch_chunk(piece, index), lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

static tw_status replay_sorted(sorting *job, const tw_backlog *backlog, tw_receiver to, tw_worker *lead) {
    enum { ROWS_AT_ONCE = 8 * TW_CHUNK_ROWS };
    uint64_t count = tw_backlog_rows(backlog, TW_RETRACTIONS) + tw_backlog_rows(backlog, TW_INSERTIONS);
    job->items = TW_ARRAY(&lead->scratch, tw_ranked_item, 2 * count);
    TW_TRY_ALLOC(job->items);
    for (const tw_batch *batch = backlog->batches[0]; batch < backlog->batches[1] + backlog->worker_count; batch++) {
        for (size_t index = 0; index < tw_batch_chunk_count(batch); index++) {
            TW_TRY(list_rows(job, tw_batch_chunk(batch, index), lead));
        }
    }
    tw_radix_sort_by_bytes(job->items, job->items + count, count, key_of);
    for (uint64_t start = 0; start < count; start += ROWS_AT_ONCE) {
        TW_TRY(hand_on(job->items + start, TW_MIN(count - start, ROWS_AT_ONCE), &job->piece, to, lead));
    }
    return TW_OK;
}

tw_status tw_backlog_replay_sorted(const tw_backlog *backlog, tw_column_list by, tw_receiver to, tw_worker *lead) {
    tw_memory *memory = lead->scratch.memory;
    sorting job = {.by = by, .key = tw_buffer_make(memory), .piece = tw_batch_make(&backlog->shape, memory)};
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_status status = replay_sorted(&job, backlog, to, lead);
    tw_arena_rewind(&lead->scratch, mark);
    tw_batch_free(&job.piece);
    tw_buffer_free(&job.key);
    return status;
}
