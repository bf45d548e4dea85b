#include "connect/files/emit.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/os_file.h"
#include "column/positions.h"
#include "format/lines.h"
#include "format/wrapping.h"
#include "value/id.h"
#include "value/view.h"

enum { COUNTED_AT_ONCE_BYTES = 32 << 10, KEYS_AT_ONCE = 64 };

typedef struct {
    tw_emitter *emitter;
    const tw_record_file *file;
    const tw_record_batch *batch;
    bool is_retraction;
    size_t span;   /* Of the last row so far. */
    char *id_keys; /* Each is the path, then room for an offset. */
    size_t path_size;
    tw_line_cursor lines; /* Its own, so that workers in different places do not drag the file's to and fro. */
    bool has_lines;
} emission;

/* Lines */

static char line_end_of(const tw_record_file *file) {
    return (char)(file->wrappings & (1 << TW_WRAPPED_IN_ARRAY) ? '\r' : tw_line_end_after(&file->header));
}

/* If the file has changed since it was read, the count is of what is there now. */
static void move_cursor(tw_line_cursor *cursor, const tw_record_file *file, uint64_t offset) {
    tw_contents contents = file->contents;
    bool is_open = contents.copy || file->wrappings;
    contents.descriptor = is_open ? contents.descriptor : -1;
    tw_stamp stamp;
    uint64_t count = 0;
    if (offset != cursor->offset &&
        (is_open || (tw_file_open(file->path, &contents.descriptor, &stamp) && contents.descriptor >= 0))) {
        char block[COUNTED_AT_ONCE_BYTES];
        uint64_t end = TW_MAX(offset, cursor->offset);
        size_t size = 1;
        for (uint64_t at = TW_MIN(offset, cursor->offset);
             at < end && size && tw_contents_read(&contents, at, block, TW_MIN(sizeof block, end - at), &size);
             at += size) {
            count += tw_count_bytes((tw_bytes){block, size}, line_end_of(file));
        }
    }
    tw_file_close(is_open ? -1 : contents.descriptor);
    cursor->lines_before += offset < cursor->offset ? 0 - TW_MIN(count, cursor->lines_before) : count;
    cursor->offset = offset;
}

uint64_t tw_line_at(tw_emitter *emitter, const tw_record_file *file, uint64_t offset) {
    tw_mutex_lock(&emitter->lines_mutex);
    move_cursor(file->lines, file, offset);
    uint64_t line = file->lines->lines_before + 1;
    tw_mutex_unlock(&emitter->lines_mutex);
    return line;
}

/* Faults */

static const tw_span *span_at(const tw_record_batch *batch, size_t offset) {
    size_t low = 0;
    for (size_t high = batch->span_count; high - low > 1;) {
        size_t middle = low + ((high - low) / 2);
        *(batch->spans[middle].start <= offset ? &low : &high) = middle;
    }
    return &batch->spans[low];
}

typedef struct {
    char text[32];
} place_text;

/* Columns are characters, from 1. A line that holds several of an array's elements may begin long before the batch, so
 * a place in a later one is told by its byte in the file. */
static place_text place_in_line(const emission *self, const tw_bad_record *bad) {
    const char *bytes = self->batch->bytes.data;
    const tw_span *span = span_at(self->batch, bad->record_start);
    bool is_array = self->file->wrappings & (1 << TW_WRAPPED_IN_ARRAY);
    char line_end = line_end_of(self->file);
    uint64_t column = 1;
    size_t at = bad->offset;
    for (; at > span->start && bytes[at - 1] != line_end && !(is_array && bytes[at - 1] == '\n'); at--) {
        column += (bytes[at - 1] & 0xC0) != 0x80;
    }
    bool has_column = !is_array || (at > span->start ? bytes[at - 1] == line_end : span->file_offset == 0);
    place_text place;
    (void)snprintf(place.text, sizeof place.text, "%s %" PRIu64, has_column ? "column" : "byte",
                   has_column ? column : span->file_offset + (bad->offset - span->start) + 1);
    return place;
}

/* Of a byte of the record that starts at `record_start`. Within a span it counts in memory, either way. */
static uint64_t line_of(emission *self, size_t record_start, size_t offset) {
    const tw_record_batch *batch = self->batch;
    const tw_span *span = span_at(batch, record_start);
    size_t span_end = span + 1 < batch->spans + batch->span_count ? span[1].start : batch->bytes.size;
    tw_line_cursor *cursor = &self->lines;
    if (!self->has_lines) {
        *cursor = (tw_line_cursor){span->file_offset, tw_line_at(self->emitter, self->file, span->file_offset) - 1};
        self->has_lines = true;
    }
    if (cursor->offset < span->file_offset || cursor->offset > span->file_offset + (span_end - span->start)) {
        move_cursor(cursor, self->file, span->file_offset);
    }
    size_t reached = span->start + (cursor->offset - span->file_offset);
    tw_bytes between = {batch->bytes.data + TW_MIN(reached, offset), TW_MAX(reached, offset) - TW_MIN(reached, offset)};
    uint64_t count = tw_count_bytes(between, line_end_of(self->file));
    cursor->lines_before += offset < reached ? 0 - TW_MIN(count, cursor->lines_before) : count;
    cursor->offset = span->file_offset + (offset - span->start);
    return cursor->lines_before + 1;
}

static tw_position position_of(emission *self, size_t record_start) {
    return (tw_position){TW_AT_LINE, 0, line_of(self, record_start, record_start), self->emitter->label,
                         self->file->path};
}

static tw_bytes record_of(const emission *self, const tw_bad_record *bad) {
    tw_bytes record = {self->batch->bytes.data + bad->record_start,
                       TW_MIN(bad->record_end, self->batch->bytes.size) - bad->record_start};
    record.size -= record.size && record.data[record.size - 1] == '\n';
    record.size -= record.size && record.data[record.size - 1] == '\r';
    return record;
}

static tw_status on_bad_record(void *context, const tw_bad_record *bad, tw_worker *worker) {
    emission *self = context;
    if (self->is_retraction || self->file->was_reported) {
        return TW_OK;
    }
    const char *field = bad->field == TW_NO_FIELD ? NULL : self->emitter->format->fields[bad->field].name;
    tw_rejection malformed = {TW_REASON_MALFORMED, position_of(self, bad->record_start), field,
                              .row = record_of(self, bad)};
    tw_error fault;
    tw_fail(&fault, TW_BAD_INPUT, "%s, line %" PRIu64 ", %s%s%s%s: %s", self->file->path,
            line_of(self, bad->record_start, bad->offset), place_in_line(self, bad).text, field ? ", field \"" : "",
            field ? field : "", field ? "\"" : "", bad->cause);
    tw_error_set_origin(&fault, self->emitter->origin);
    return bad->ends_run ? (worker->error = fault).status
                         : tw_reject(worker, &malformed, fault.origin, fault.status, "%s", fault.message);
}

tw_status tw_report_bad_header(tw_emitter *emitter, const tw_record_file *file, tw_bytes start,
                               const tw_bad_record *bad, tw_worker *worker) {
    tw_record_batch batch = {start, &(tw_span){0, 0}, 1};
    return on_bad_record(&(emission){.emitter = emitter, .file = file, .batch = &batch}, bad, worker);
}

tw_status tw_report_bad_file(const tw_emitter *emitter, const tw_record_file *file, const tw_bad_record *bad,
                             tw_worker *worker) {
    tw_rejection malformed = tw_malformed_file(emitter->label, file->path);
    return file->was_reported
               ? TW_OK
               : tw_reject(worker, &malformed, emitter->origin, TW_BAD_INPUT, "%s: %s", file->path, bad->cause);
}

tw_status tw_report_unreadable(const tw_emitter *emitter, const char *path, tw_worker *worker) {
    tw_error cause;
    tw_fail_errno(&cause, "cannot read %s", path);
    tw_rejection malformed = tw_malformed_file(emitter->label, path);
    return tw_reject(worker, &malformed, emitter->origin, cause.status, "%s", cause.message);
}

/* Rows */

static uint64_t file_offset_of_end(emission *self, uint32_t end) {
    const tw_span *spans = self->batch->spans;
    while (self->span + 1 < self->batch->span_count && spans[self->span + 1].start < end) {
        self->span++;
    }
    return spans[self->span].file_offset + (end - spans[self->span].start);
}

/* The hash loads words that straddle the path and the offset. Such a load stalls until a fresh store has reached the
 * cache, so keys are written well before they are hashed. */
static void hash_ids(emission *self, const tw_decoded *rows, tw_id *ids) {
    size_t key_size = self->path_size + sizeof(uint64_t);
    for (uint32_t first = 0; first < rows->row_count; first += KEYS_AT_ONCE) {
        uint32_t count = TW_MIN(rows->row_count - first, KEYS_AT_ONCE);
        for (uint32_t key = 0; key < count; key++) {
            char *place = self->id_keys + (key * key_size) + self->path_size;
            tw_store_word(place, file_offset_of_end(self, rows->record_ends[first + key]));
        }
        for (uint32_t key = 0; key < count; key++) {
            ids[first + key] = tw_id_hash(self->id_keys + (key * key_size), key_size);
        }
    }
}

/* For a file's only row. */
static tw_status hash_path(const emission *self, tw_id *id, tw_arena *scratch) {
    tw_value path = {.kind = TW_STR, .as_bytes = {self->file->path, self->path_size}};
    size_t size = tw_id_encoded_size(&path);
    char *key = tw_arena_alloc(scratch, size);
    TW_TRY_ALLOC(key);
    tw_id_encode(key, &path);
    *id = tw_id_hash(key, size);
    return TW_OK;
}

/* Every row's view points at the one text. */
static tw_status add_metadata(const emission *self, tw_chunk *chunk, tw_arena *scratch) {
    uint32_t view_count = self->emitter->wants_metadata ? chunk->row_count : 0;
    tw_column *columns = TW_ARRAY(scratch, tw_column, chunk->column_count + 1);
    tw_view *views = TW_ARRAY(scratch, tw_view, view_count);
    TW_TRY_ALLOC(columns && views);
    for (uint32_t row = 0; row < view_count; row++) {
        views[row] = tw_view_of(self->file->metadata.data, self->file->metadata.size);
    }
    memcpy(columns, chunk->columns, chunk->column_count * sizeof *columns);
    columns[chunk->column_count++] = (tw_column){.kind = TW_JSON, .values = view_count ? views : NULL};
    chunk->columns = columns;
    return TW_OK;
}

typedef struct {
    emission *emission;
    const tw_decoded *rows;
} locating;

static tw_position locate(void *context, uint32_t row) {
    const locating *job = context;
    return position_of(job->emission, tw_record_start(job->rows, row));
}

static tw_status add_positions(emission *self, const tw_decoded *rows, tw_chunk *chunk, tw_arena *scratch) {
    if (!rows->located) {
        tw_position first = {TW_AT_ROW, 0, self->batch->spans->file_offset + 1, self->emitter->label, self->file->path};
        return tw_add_row_numbers(chunk, first, scratch);
    }
    return tw_add_positions(chunk, self->is_retraction ? NULL : locate, &(locating){self, rows}, scratch);
}

static tw_status on_rows(void *context, tw_decoded *rows, tw_worker *worker) {
    emission *self = context;
    tw_emitter *emitter = self->emitter;
    TW_TRY(tw_check_cancelled(worker));
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    rows->columns[TW_ID] = (tw_column){.kind = TW_POINTER};
    if (emitter->wants_ids) {
        tw_id *ids = TW_ARRAY(&worker->scratch, tw_id, rows->row_count);
        TW_TRY_ALLOC(ids);
        if (emitter->has_path_ids) {
            TW_TRY(hash_path(self, ids, &worker->scratch));
        } else {
            hash_ids(self, rows, ids);
        }
        rows->columns[TW_ID].values = ids;
    }
    int64_t *weights = NULL;
    if (self->is_retraction) {
        weights = TW_ARRAY(&worker->scratch, int64_t, rows->row_count);
        TW_TRY_ALLOC(weights);
        memset(weights, 0xFF, rows->row_count * sizeof *weights);
    }
    atomic_fetch_add_explicit(&emitter->row_count, rows->row_count, memory_order_relaxed);
    tw_chunk chunk = {rows->row_count, emitter->format->field_count + 1, rows->columns, weights};
    TW_TRY(emitter->has_metadata ? add_metadata(self, &chunk, &worker->scratch) : TW_OK);
    TW_TRY(emitter->wants_positions ? add_positions(self, rows, &chunk, &worker->scratch) : TW_OK);
    TW_TRY(emitter->out.receive(emitter->out.context, &chunk, worker));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

static tw_status prepare_ids(emission *self, tw_arena *scratch) {
    if (!self->emitter->wants_ids) {
        return TW_OK;
    }
    self->path_size = strlen(self->file->path);
    size_t key_size = self->path_size + sizeof(uint64_t);
    self->id_keys = tw_arena_alloc(scratch, KEYS_AT_ONCE * key_size);
    TW_TRY_ALLOC(self->id_keys);
    for (size_t key = 0; key < KEYS_AT_ONCE; key++) {
        memcpy(self->id_keys + (key * key_size), self->file->path, self->path_size);
    }
    return TW_OK;
}

tw_status tw_emit_decoded(tw_emitter *emitter, const tw_record_file *file, tw_decoded *rows, uint64_t file_offset,
                          bool is_retraction, tw_worker *worker) {
    tw_record_batch batch = {.spans = &(tw_span){0, file_offset}, .span_count = 1};
    emission self = {.emitter = emitter, .file = file, .batch = &batch, .is_retraction = is_retraction};
    TW_TRY(prepare_ids(&self, &worker->scratch));
    return on_rows(&self, rows, worker);
}

tw_status tw_emit_batch(tw_emitter *emitter, const tw_record_file *file, const tw_record_batch *batch,
                        bool is_retraction, tw_worker *worker) {
    emission self = {.emitter = emitter, .file = file, .batch = batch, .is_retraction = is_retraction};
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    TW_TRY(prepare_ids(&self, &worker->scratch));
    tw_decode_job job = {&file->header, batch->bytes, emitter->wants_ids, on_rows, on_bad_record, &self};
    TW_TRY(tw_decode(emitter->decoder, &job, worker));
    tw_arena_rewind(&worker->scratch, mark);
    return TW_OK;
}

tw_status tw_emit_records(tw_emitter *emitter, const tw_record_file *file, tw_bytes records, uint64_t file_offset,
                          bool is_retraction, tw_worker *worker) {
    tw_record_batch batch = {records, &(tw_span){0, file_offset}, 1};
    return tw_emit_batch(emitter, file, &batch, is_retraction, worker);
}

static tw_status drop_rows(void *context, tw_decoded *rows, tw_worker *worker) {
    (void)context, (void)rows, (void)worker;
    return TW_OK;
}

static tw_status note_bad_record(void *are_good, const tw_bad_record *bad, tw_worker *worker) {
    (void)bad, (void)worker;
    *(bool *)are_good = false;
    return TW_OK;
}

tw_status tw_records_are_good(const tw_emitter *emitter, const tw_record_file *file, tw_bytes records, bool *are_good,
                              tw_worker *worker) {
    *are_good = true;
    tw_decode_job job = {&file->header, records, false, drop_rows, note_bad_record, are_good};
    return tw_decode(emitter->decoder, &job, worker);
}
