#include "connect/files/parquet.h"

#include "column/arrow_import.h"
#include "format/fault.h"
#include "thalweg/parquet.h"

enum { MAGIC_BYTES = 4, LEAST_BYTES = 3 * MAGIC_BYTES };

typedef struct {
    tw_file_bytes bytes;
    tw_emitter *emitter;
    const tw_record_file *file;
    bool is_retraction;
    tw_field *used_fields;
    uint32_t used_count;
    tw_arrow_import import;
} reading;

static bool read_exactly(const tw_contents *contents, uint64_t offset, char *data, size_t size) {
    size_t read_size = 0;
    return tw_contents_read(contents, offset, data, size, &read_size) && read_size == size;
}

tw_parquet_look tw_look_at_parquet(const tw_contents *contents, uint64_t size) {
    char magic[MAGIC_BYTES];
    /* The last letter is an E where the footer is encrypted. */
    if (read_exactly(contents, 0, magic, sizeof magic) && memcmp(magic, "PAR", 3) != 0) {
        return TW_PARQUET_FOREIGN;
    }
    bool has_footer = size >= LEAST_BYTES && read_exactly(contents, size - sizeof magic, magic, sizeof magic) &&
                      (memcmp(magic, "PAR1", sizeof magic) == 0 || memcmp(magic, "PARE", sizeof magic) == 0);
    return has_footer ? TW_PARQUET_WHOLE : TW_PARQUET_UNFINISHED;
}

static bool read_bytes(const tw_file_bytes *bytes, uint64_t offset, char *data, size_t size) {
    return read_exactly(&((const reading *)bytes)->file->contents, offset, data, size);
}

static tw_status emit_rows(void *context, size_t index, tw_worker *worker) {
    const reading *self = context;
    const tw_format *format = self->emitter->format;
    const tw_arrow_changes *batch = self->import.changes;
    uint32_t step = tw_workers_chunk_rows(worker->all);
    uint64_t first = index * step;
    uint32_t count = (uint32_t)TW_MIN((uint64_t)batch->array->length - first, step);
    tw_chunk used;
    TW_TRY(tw_arrow_import_rows(&self->import, first, count, &worker->scratch, &used, &worker->error));
    tw_column *columns = TW_ARRAY(&worker->scratch, tw_column, format->field_count + 1);
    uint32_t *numbers = TW_ARRAY(&worker->scratch, uint32_t, count);
    TW_TRY_ALLOC(columns && numbers);
    for (uint32_t field = 0, taken = 0; field < format->field_count; field++) {
        columns[field + 1] = self->emitter->is_used[field] ? used.columns[++taken]
                                                           : (tw_column){.kind = format->fields[field].type.kind};
    }
    for (uint32_t row = 0; self->emitter->wants_ids && row < count; row++) {
        numbers[row] = row + 1;
    }
    return tw_emit_decoded(self->emitter, self->file, &(tw_decoded){count, columns, numbers, NULL},
                           batch->first_row + first, self->is_retraction, worker);
}

/* Leaves a fault of the file as a whole in `cause`. */
static tw_status emit_batches(reading *self, tw_error *cause, tw_worker *lead) {
    const tw_parquet_reader *reader = self->emitter->format->parquet;
    uint32_t step = tw_workers_chunk_rows(lead->all);
    for (uint64_t done = 0;;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        tw_arrow_changes batch = {0};
        TW_TRY(tw_check_cancelled_now(lead));
        TW_TRY(reader->next(reader->context, &batch, cause));
        if (!batch.array) {
            return TW_OK;
        }
        tw_status status =
            tw_arrow_import_begin(&batch, self->used_fields, self->used_count, &lead->scratch, &self->import, cause);
        if (status != TW_OK) {
            return cause->status = status == TW_OUT_OF_MEMORY ? status : TW_BAD_INPUT;
        }
        batch.place = self->file->path;
        batch.first_row = done;
        self->import.workers = lead->all;
        self->import.origin = self->emitter->origin;
        self->import.first = (tw_position){TW_AT_ROW, 0, done + 1, self->emitter->label, self->file->path};
        self->import.passes_over_faults = self->is_retraction || self->file->was_reported;
        uint64_t count = (uint64_t)batch.array->length;
        TW_TRY(tw_run_tasks(lead, (count + step - 1) / step, self->emitter->keeps_order ? 0 : count, emit_rows, self));
        done += count;
        tw_arena_rewind(&lead->scratch, mark);
    }
}

static tw_status read_rows(reading *self, tw_error *cause, tw_worker *lead) {
    const tw_format *format = self->emitter->format;
    tw_parquet_look look = tw_look_at_parquet(&self->file->contents, self->bytes.size);
    if (look != TW_PARQUET_WHOLE) {
        return tw_fail(cause, TW_BAD_INPUT, "%s",
                       look == TW_PARQUET_FOREIGN ? "it is not a Parquet file"
                                                  : "it has no Parquet footer, so it is cut short or unfinished");
    }
    self->used_fields = TW_ARRAY(&lead->scratch, tw_field, format->field_count);
    TW_TRY_ALLOC(self->used_fields);
    for (uint32_t field = 0; field < format->field_count; field++) {
        self->used_fields[self->used_count] = (tw_field){format->fields[field].name, format->fields[field].type};
        self->used_count += self->emitter->is_used[field];
    }
    const tw_parquet_reader *reader = format->parquet;
    tw_status status = reader->open(reader->context, &self->bytes, self->emitter->is_used, cause);
    status = status == TW_OK ? emit_batches(self, cause, lead) : status;
    reader->close(reader->context);
    return status;
}

tw_status tw_emit_parquet(tw_emitter *emitter, const tw_record_file *file, uint64_t size, bool is_retraction,
                          tw_worker *lead) {
    reading self = {{size, read_bytes}, emitter, file, .is_retraction = is_retraction};
    tw_error cause = {0};
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_status status = read_rows(&self, &cause, lead);
    tw_arena_rewind(&lead->scratch, mark);
    if (cause.status != TW_BAD_INPUT) {
        lead->error = cause.status == TW_OK ? lead->error : cause;
        return status;
    }
    tw_bad_record bad = tw_bad_record_at(0, 0);
    tw_blame(&bad, 0, "%s", cause.message);
    return is_retraction ? TW_OK : tw_report_bad_file(emitter, file, &bad, lead);
}
