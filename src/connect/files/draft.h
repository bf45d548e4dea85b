/* draft.h: an output file in the making, in any format, which nobody sees until it is whole. */
#ifndef TW_CONNECT_FILES_DRAFT_H
#define TW_CONNECT_FILES_DRAFT_H

#include "base/os_draft.h"
#include "connect/subscribe/batches.h"
#include "format/encoder.h"
#include "thalweg/parquet.h"

typedef struct {
    const char *path; /* For messages. */
    int folder;       /* Set by its owner, once it is open. */
    int file;         /* -1 unless a draft has been begun. */
    char name[TW_NAME_BYTES];

    tw_encoder *encoder; /* For text, with the next two. */
    tw_buffer lines;
    uint64_t size;

    tw_batcher *batcher; /* For Parquet, with the rest. */
    tw_parquet_writer parquet;
    bool is_writer_open;
    tw_error *err; /* Of the call at hand. */
} tw_draft;

/* `fields` describe columns 1 and on. The draft must not move. */
TW_MUST_CHECK tw_status tw_draft_init(tw_draft *draft, const tw_write_options *options, const tw_field *fields,
                                      uint32_t field_count, tw_arena *arena, tw_error *err);
/* Drops any draft that was not published, and closes the folder. */
void tw_draft_close(tw_draft *draft);

TW_MUST_CHECK tw_status tw_draft_begin(tw_draft *draft, const char *name, tw_error *err);
TW_MUST_CHECK tw_status tw_draft_write(tw_draft *draft, const tw_chunk *chunk, uint64_t time, tw_worker *worker);
/* Completes and syncs it. From then on, closing leaves it there. */
TW_MUST_CHECK tw_status tw_draft_end(tw_draft *draft, tw_error *err);
/* Follows that, and gives it its name. */
TW_MUST_CHECK tw_status tw_draft_give_name(tw_draft *draft, tw_error *err);
/* For a failed call of base/os_file.h. */
TW_MUST_CHECK tw_status tw_draft_fail(const tw_draft *draft, tw_error *err);

#endif
