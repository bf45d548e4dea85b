/* Replays a backlog in the value order of some of its columns. */
#include "base/radix_sort.h"
#include "state/backlog.h"
#include "value/order_key.h"

/* Its key follows it. */
typedef struct {
    const tw_chunk *chunk;
    uint32_t row, key_size;
} keyed_row;

typedef struct {
    tw_column_list by;
    tw_ranked_item *items;
    size_t count;
} sorting;

static tw_bytes key_of(const void *item) {
    return (tw_bytes){(const char *)item + sizeof(keyed_row), ((const keyed_row *)item)->key_size};
}

static tw_status list_rows(sorting *job, const tw_chunk *chunk, tw_worker *lead) {
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        size_t room = sizeof(keyed_row);
        for (uint32_t index = 0; index < job->by.count; index++) {
            tw_value value = tw_value_at(&chunk->columns[job->by.at[index]], row);
            room += tw_order_key_room(&value);
        }
        keyed_row *keyed = tw_arena_alloc(&lead->scratch, room);
        TW_TRY_ALLOC(keyed);
        char *key = (char *)(keyed + 1);
        char *end = key;
        for (uint32_t index = 0; index < job->by.count; index++) {
            tw_value value = tw_value_at(&chunk->columns[job->by.at[index]], row);
            end = tw_order_key_put(end, &value);
        }
        size_t size = (size_t)(end - key);
        TW_TRY(size <= UINT32_MAX ? TW_OK : TW_OVER_LIMIT);
        *keyed = (keyed_row){chunk, row, (uint32_t)size};
        tw_arena_shrink(&lead->scratch, keyed, sizeof *keyed + size);
        job->items[job->count++].item = keyed;
    }
    return tw_check_cancelled(lead);
}

/* A column at a time, so that the rows' cache misses overlap. */
TW_INLINE tw_status collect_cells(const keyed_row *rows, uint32_t column, size_t width, tw_writer *out) {
    for (uint32_t at = 0; at < out->capacity; at++) {
        const tw_column *from = &rows[at].chunk->columns[column];
        memcpy((char *)out->values + (at * width), (const char *)from->values + (rows[at].row * width), width);
        tw_mark mark = tw_mark_at(from, rows[at].row);
        TW_TRY(mark ? tw_writer_mark(out, at, mark) : TW_OK);
    }
    return TW_OK;
}

static tw_status collect_column(const keyed_row *rows, uint32_t column, tw_writer *out) {
    switch (tw_width_of(out->kind)) {
    case 1:
        return collect_cells(rows, column, 1, out);
    case 8:
        return collect_cells(rows, column, 8, out);
    default:
        return collect_cells(rows, column, 16, out);
    }
}

static tw_status hand_on(const tw_ranked_item *items, uint32_t count, const tw_batch_shape *shape, tw_receiver to,
                         tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    keyed_row *rows = TW_ARRAY(&lead->scratch, keyed_row, count);
    int64_t *weights = TW_ARRAY(&lead->scratch, int64_t, count);
    tw_column *columns = TW_ZEROS(&lead->scratch, tw_column, shape->field_count);
    TW_TRY_ALLOC(rows && weights && columns);
    tw_chunk out = {count, shape->field_count, columns, NULL};
    for (uint32_t at = 0; at < count; at++) {
        rows[at] = *(const keyed_row *)items[at].item;
    }
    for (uint32_t at = 0; at < count; at++) {
        weights[at] = tw_weight_at(rows[at].chunk, rows[at].row);
        out.weights = weights[at] != 1 ? weights : out.weights;
    }
    for (const uint32_t *column = shape->kept.at; column < shape->kept.at + shape->kept.count; column++) {
        tw_writer writer;
        TW_TRY(tw_writer_open(&writer, shape->fields[*column].type.kind, count, &lead->scratch));
        TW_TRY(collect_column(rows, *column, &writer));
        columns[*column] = tw_writer_column(&writer);
    }
    TW_TRY(tw_check_cancelled(lead));
    TW_TRY(to.receive(to.context, &out, lead));
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

tw_status tw_backlog_replay_sorted(const tw_backlog *backlog, tw_column_list by, tw_receiver to, tw_worker *lead) {
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    uint64_t count = tw_backlog_rows(backlog, TW_RETRACTIONS) + tw_backlog_rows(backlog, TW_INSERTIONS);
    sorting job = {by, TW_ARRAY(&lead->scratch, tw_ranked_item, 2 * count), 0};
    TW_TRY_ALLOC(job.items);
    for (const tw_batch *batch = backlog->batches[0]; batch < backlog->batches[1] + backlog->worker_count; batch++) {
        for (size_t index = 0; index < tw_batch_chunk_count(batch); index++) {
            TW_TRY(list_rows(&job, tw_batch_chunk(batch, index), lead));
        }
    }
    tw_radix_sort_by_bytes(job.items, job.items + count, count, key_of);
    const tw_batch_shape *shape = &backlog->shape;
    for (uint64_t start = 0; start < count; start += shape->chunk_rows) {
        TW_TRY(hand_on(job.items + start, (uint32_t)TW_MIN(count - start, shape->chunk_rows), shape, to, lead));
    }
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}
