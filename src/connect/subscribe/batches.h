/* batches.h: gathers a subscriber's chunks into Arrow batches. */
#ifndef TW_CONNECT_SUBSCRIBE_BATCHES_H
#define TW_CONNECT_SUBSCRIBE_BATCHES_H

#include "base/workers.h"
#include "column/arrow_export.h"

typedef struct {
    tw_arrow_receiver to;
    void *context;
    tw_arrow_export batch;
} tw_batcher;

/* `fields` describe the table's columns after its id. The result lies in `arena`. */
TW_MUST_CHECK tw_status tw_batcher_create(const tw_arrow_receiver *receiver, void *context, const tw_field *fields,
                                          uint32_t field_count, tw_arena *arena, tw_batcher **out, tw_error *err);
/* Hands the batch over whenever it is full. */
TW_MUST_CHECK tw_status tw_batcher_add(tw_batcher *batcher, const tw_chunk *chunk, uint64_t time, tw_worker *worker);
/* Hands over what is left, if anything is. */
TW_MUST_CHECK tw_status tw_batcher_flush(tw_batcher *batcher, uint64_t time);

#endif
