#include "connect/files/draft.h"

#include <stdio.h>

enum { WRITTEN_AT_ONCE_BYTES = 256 << 10 };

tw_status tw_draft_fail(const tw_draft *draft, tw_error *err) {
    return tw_fail_errno(err, "cannot write to %s", draft->path);
}

static tw_status on_batch(void *context, struct ArrowSchema *schema, struct ArrowArray *array, uint64_t time) {
    (void)time;
    const tw_draft *self = context;
    return self->parquet.add(self->parquet.context, schema, array, self->err);
}

tw_status tw_draft_init(tw_draft *draft, const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                        tw_arena *arena, tw_error *err) {
    *draft = (tw_draft){.path = tw_arena_copy_text(arena, options->path),
                        .folder = -1,
                        .file = -1,
                        .lines = tw_buffer_make(arena->memory)};
    TW_TRY_ALLOC(draft->path);
    if (options->is_snapshot && field_count == 0 && options->format != TW_FORMAT_JSON_LINES) {
        return tw_fail(err, TW_BAD_VALUE, "a snapshot in this format needs a table that has a column");
    }
    if (options->format != TW_FORMAT_PARQUET) {
        return tw_encoder_create_for_rows(options->format, fields, field_count, arena, &draft->encoder, err);
    }
    if (!options->parquet) {
        return tw_fail(err, TW_BAD_VALUE, "writing Parquet needs a tw_parquet_writer");
    }
    draft->parquet = *options->parquet;
    tw_arrow_receiver receiver = {.on_batch = on_batch,
                                  .time_name = options->is_snapshot ? NULL : "time",
                                  .diff_name = options->is_snapshot ? NULL : "diff"};
    return tw_batcher_create(&receiver, draft, fields, field_count, arena, &draft->batcher, err);
}

static tw_status end_writer(tw_draft *self, bool is_kept, tw_error *err) {
    bool was_open = self->is_writer_open;
    self->is_writer_open = false;
    return was_open ? self->parquet.end(self->parquet.context, is_kept, err) : TW_OK;
}

void tw_draft_close(tw_draft *draft) {
    (void)(end_writer(draft, false, &(tw_error){0}) == TW_OK);
    if (draft->file >= 0) {
        tw_draft_remove(draft->folder, draft->name);
    }
    if (draft->batcher) {
        tw_arrow_export_clear(&draft->batcher->batch);
    }
    tw_buffer_free(&draft->lines);
    tw_file_close(draft->file);
    tw_file_close(draft->folder);
}

tw_status tw_draft_begin(tw_draft *draft, const char *name, tw_error *err) {
    (void)snprintf(draft->name, sizeof draft->name, "%s", name);
    draft->size = 0;
    draft->file = tw_draft_create(draft->folder, name);
    if (draft->file < 0) {
        return tw_draft_fail(draft, err);
    }
    if (draft->encoder) {
        tw_bytes header = tw_encoder_header(draft->encoder);
        return tw_buffer_append(&draft->lines, header.data, header.size);
    }
    struct ArrowSchema schema;
    TW_TRY(tw_arrow_export_schema(&draft->batcher->batch, &schema));
    draft->is_writer_open = true;
    return draft->parquet.begin(draft->parquet.context, draft->file, &schema, err);
}

static tw_status write_lines(tw_draft *self, tw_error *err) {
    if (!tw_file_write_at(self->file, self->size, self->lines.data, self->lines.size)) {
        return tw_draft_fail(self, err);
    }
    self->size += self->lines.size;
    self->lines.size = 0;
    return TW_OK;
}

tw_status tw_draft_write(tw_draft *draft, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    if (draft->batcher) {
        draft->err = &worker->error;
        return tw_batcher_add(draft->batcher, chunk, time, worker);
    }
    TW_TRY(tw_encode(draft->encoder, chunk, time, &draft->lines, worker));
    return draft->lines.size >= WRITTEN_AT_ONCE_BYTES ? write_lines(draft, &worker->error) : TW_OK;
}

tw_status tw_draft_end(tw_draft *draft, tw_error *err) {
    draft->err = err;
    TW_TRY(draft->batcher ? tw_batcher_flush(draft->batcher, 0) : write_lines(draft, err));
    TW_TRY(end_writer(draft, true, err));
    tw_buffer_free(&draft->lines);
    if (!tw_sync(draft->file)) {
        return tw_draft_fail(draft, err);
    }
    tw_file_close(draft->file);
    draft->file = -1;
    return TW_OK;
}

tw_status tw_draft_give_name(tw_draft *draft, tw_error *err) {
    return tw_draft_publish(draft->folder, draft->name, false) ? TW_OK : tw_draft_fail(draft, err);
}
