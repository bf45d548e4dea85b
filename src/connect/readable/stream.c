/* A snapshot as an Arrow stream. Each batch is converted when it is asked for. */
#include <errno.h>

#include "column/arrow_export.h"
#include "connect/readable/snapshot.h"

enum { BATCH_ROWS = 1 << 17, BATCH_BYTES = 16 << 20 };

typedef struct {
    tw_snapshot *snapshot; /* Held. */
    tw_arena arena;
    tw_arrow_export batch;
    size_t next_chunk;
    tw_error failure;
} stream;

static int code_of(stream *self, tw_status status) {
    tw_error_complete(&self->failure, status);
    if (status == TW_OK) {
        return 0;
    }
    return status == TW_OUT_OF_MEMORY ? ENOMEM : EINVAL;
}

static int get_schema(struct ArrowArrayStream *outer, struct ArrowSchema *out) {
    stream *self = outer->private_data;
    return code_of(self, tw_arrow_export_schema(&self->batch, out));
}

static tw_status take_batch(stream *self, struct ArrowArray *out) {
    const tw_batch *rows = tw_snapshot_batch(self->snapshot);
    while (self->next_chunk < tw_batch_chunk_count(rows) && self->batch.length < BATCH_ROWS &&
           tw_arrow_export_bytes(&self->batch) < BATCH_BYTES) {
        const tw_chunk *chunk = tw_batch_chunk(rows, self->next_chunk++);
        tw_status status = tw_arrow_export_add(&self->batch, chunk->columns + 1, chunk->row_count);
        TW_TRY(status == TW_OVER_LIMIT
                   ? tw_fail(&self->failure, status, "a column has over 2 GiB in %u rows", chunk->row_count)
                   : status);
    }
    out->release = NULL;
    return self->batch.length ? tw_arrow_export_take(&self->batch, out) : TW_OK;
}

static int get_next(struct ArrowArrayStream *outer, struct ArrowArray *out) {
    stream *self = outer->private_data;
    return code_of(self, self->failure.status == TW_OK ? take_batch(self, out) : self->failure.status);
}

static const char *get_last_error(struct ArrowArrayStream *outer) {
    return ((stream *)outer->private_data)->failure.message;
}

static void release(struct ArrowArrayStream *outer) {
    stream *self = outer->private_data;
    tw_snapshot *snapshot = self->snapshot;
    tw_arrow_export_clear(&self->batch);
    tw_arena_free(&self->arena);
    tw_free(snapshot->arena.memory, self, sizeof *self);
    tw_snapshot_release(snapshot);
    outer->release = NULL;
}

static tw_status check_cells(const tw_batch *rows, tw_error *err) {
    for (size_t index = 0; index < tw_batch_chunk_count(rows); index++) {
        const tw_chunk *chunk = tw_batch_chunk(rows, index);
        for (uint32_t column = 1; column < chunk->column_count; column++) {
            const uint8_t *marks = chunk->columns[column].marks;
            bool has_error = marks && memchr(marks, TW_MARK_ERROR, chunk->row_count);
            if (has_error || (marks && memchr(marks, TW_MARK_PENDING, chunk->row_count))) {
                return tw_fail(err, TW_BAD_VALUE, "column `%s` holds %s, which Arrow has no value for",
                               rows->shape->fields[column].name, has_error ? "an Error" : "a Pending");
            }
        }
    }
    return TW_OK;
}

static tw_status start(tw_snapshot *snapshot, struct ArrowArrayStream *out, tw_error *err) {
    const tw_batch_shape *shape = &snapshot->rows.shape;
    TW_TRY(check_cells(tw_snapshot_batch(snapshot), err));
    stream *self = tw_alloc_zeros(snapshot->arena.memory, sizeof *self);
    TW_TRY_ALLOC(self);
    snapshot->reference_count++;
    self->snapshot = snapshot;
    self->arena = tw_arena_make(snapshot->arena.memory);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    tw_status status = tw_arrow_export_init(shape->fields + 1, shape->field_count - 1, TW_ARROW_NATIVE, &self->arena,
                                            &self->batch, err);
    if (status != TW_OK) {
        self->batch = (tw_arrow_export){0};
        release(out);
    }
    return status;
}

tw_status tw_snapshot_export(tw_snapshot *snapshot, struct ArrowArrayStream *out, tw_error *err) {
    err->status = TW_OK;
    return tw_error_complete(err, start(snapshot, out, err));
}
