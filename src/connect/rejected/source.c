/* Rejections wait here until the next commit. Those that wait are part of the source's position, which is journalled
 * with the commit that made them. So a run that ends between the two commits loses none. */
#include <inttypes.h>
#include <stdio.h>

#include "connect/rejected/rejected.h"
#include "value/builder.h"
#include "value/id.h"
#include "value/type.h"
#include "value/utf8.h"

enum { COLUMN_COUNT = 1 + TW_REJECTED_FIELD_COUNT, USUAL_BYTES = 128, CHUNK_BYTES = 1 << 20 };

typedef struct {
    tw_source source;
    tw_host *host;
    tw_buffer offered;
    uint64_t row_count; /* Of those that have been read, in all runs. */

    tw_mutex mutex; /* Guards the rest. */
    tw_buffer waiting;
    bool is_open;
} rejected_source;

void tw_rejected_fields(tw_field fields[TW_REJECTED_FIELD_COUNT]) {
    tw_type text = tw_type_of(TW_STR);
    tw_type json = tw_type_of(TW_JSON);
    const tw_field all[TW_REJECTED_FIELD_COUNT] = {{"reason", text},
                                                   {"message", text},
                                                   {"source", tw_type_with_none(text, true)},
                                                   {"position", tw_type_with_none(json, true)},
                                                   {"column", tw_type_with_none(text, true)},
                                                   {"row", json},
                                                   {"trace", text}};
    memcpy(fields, all, sizeof all);
}

/* Cells */

static tw_bytes bytes_of(const char *text) { return (tw_bytes){text ? text : "", text ? strlen(text) : 0}; }

/* A copy in which each byte that is not UTF-8 is replaced. */
static tw_status mend(tw_bytes *text, tw_arena *arena) {
    tw_builder out;
    TW_TRY(tw_builder_open(&out, text->size + 1, arena));
    for (tw_bytes rest = *text; rest.size;) {
        size_t size = tw_utf8_valid_size(rest);
        TW_TRY(size ? tw_builder_add(&out, rest.data, size) : tw_builder_add_text(&out, "\xEF\xBF\xBD"));
        rest = (tw_bytes){rest.data + TW_MAX(size, 1), rest.size - TW_MAX(size, 1)};
    }
    *text = tw_builder_bytes(&out);
    return TW_OK;
}

static tw_status add_string(tw_builder *out, tw_bytes text) {
    TW_TRY(mend(&text, out->arena));
    return tw_builder_add_quoted(out, text);
}

static tw_status position_cell(const tw_position *position, tw_arena *arena, tw_value *out) {
    *out = (tw_value){.kind = TW_NONE};
    if (position->form == TW_AT_NOWHERE) {
        return TW_OK;
    }
    tw_builder json;
    TW_TRY(tw_builder_open(&json, USUAL_BYTES, arena));
    TW_TRY(tw_builder_add_byte(&json, '{'));
    if (position->within) {
        TW_TRY(tw_builder_add_text(&json, position->form == TW_AT_OFFSET ? "\"topic\":" : "\"path\":"));
        TW_TRY(add_string(&json, bytes_of(position->within)));
        TW_TRY(tw_builder_add_byte(&json, ','));
    }
    char rest[64];
    if (position->form == TW_AT_OFFSET) {
        (void)snprintf(rest, sizeof rest, "\"partition\":%d,\"offset\":%" PRIu64 "}", position->partition,
                       position->number);
    } else {
        (void)snprintf(rest, sizeof rest, "\"%s\":%" PRIu64 "}", position->form == TW_AT_LINE ? "line" : "row",
                       position->number);
    }
    TW_TRY(tw_builder_add_text(&json, rest));
    *out = (tw_value){TW_JSON, .as_bytes = tw_builder_bytes(&json)};
    return TW_OK;
}

static tw_status row_cell(const tw_rejection *rejection, tw_arena *arena, tw_value *out) {
    *out = (tw_value){TW_JSON, .as_bytes = rejection->row.size ? rejection->row : bytes_of("{}")};
    if (rejection->reason != TW_REASON_MALFORMED) {
        return TW_OK;
    }
    tw_builder json;
    TW_TRY(tw_builder_open(&json, rejection->row.size + USUAL_BYTES, arena));
    TW_TRY(add_string(&json, rejection->row));
    out->as_bytes = tw_builder_bytes(&json);
    return TW_OK;
}

static tw_status write_row(rejected_source *self, tw_saved *saved, tw_writer *writers, uint32_t row, tw_arena *arena) {
    tw_error fault;
    tw_rejection rejection;
    tw_rejection_load(saved, &fault, &rejection);
    const char *texts[COLUMN_COUNT] = {[TW_REJECTED_REASON] = tw_reason_name(rejection.reason),
                                       [TW_REJECTED_MESSAGE] = fault.message,
                                       [TW_REJECTED_SOURCE] = rejection.position.source,
                                       [TW_REJECTED_COLUMN] = rejection.column,
                                       [TW_REJECTED_TRACE] = fault.origin};
    tw_value cells[COLUMN_COUNT];
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        cells[column] = (tw_value){texts[column] ? TW_STR : TW_NONE, .as_bytes = bytes_of(texts[column])};
        TW_TRY(texts[column] ? mend(&cells[column].as_bytes, arena) : TW_OK);
    }
    self->row_count++;
    cells[TW_ID] = (tw_value){TW_POINTER, .as_id = tw_id_hash(&self->row_count, sizeof self->row_count)};
    TW_TRY(position_cell(&rejection.position, arena, &cells[TW_REJECTED_POSITION]));
    TW_TRY(row_cell(&rejection, arena, &cells[TW_REJECTED_ROW]));
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        TW_TRY(tw_writer_borrow(&writers[column], row, &cells[column]));
    }
    return TW_OK;
}

static tw_status emit_chunk(rejected_source *self, tw_saved *rest, tw_receiver out, tw_worker *lead) {
    tw_field fields[COLUMN_COUNT] = {{"id", tw_type_of(TW_POINTER)}};
    tw_rejected_fields(fields + 1);
    uint32_t capacity = tw_workers_chunk_rows(lead->all);
    tw_writer writers[COLUMN_COUNT];
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        TW_TRY(tw_writer_open(&writers[column], fields[column].type.kind, capacity, &lead->scratch));
    }
    uint32_t count = 0;
    for (size_t start = rest->size; rest->size && count < capacity && start - rest->size < CHUNK_BYTES; count++) {
        TW_TRY(write_row(self, rest, writers, count, &lead->scratch));
    }
    tw_column columns[COLUMN_COUNT];
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        columns[column] = tw_writer_column(&writers[column]);
    }
    return out.receive(out.context, &(tw_chunk){count, COLUMN_COUNT, columns, NULL}, lead);
}

/* The source */

static tw_status take(void *context, const tw_error *fault, const tw_rejection *rejection) {
    rejected_source *self = context;
    tw_mutex_lock(&self->mutex);
    if (self->is_open && self->waiting.size == 0) {
        self->host->wake(self->host);
    }
    tw_status status = self->is_open ? tw_rejection_save(fault, rejection, &self->waiting) : TW_OK;
    self->source.has_moved = true;
    tw_mutex_unlock(&self->mutex);
    return status;
}

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)source, (void)err;
    *facts = (tw_source_facts){.is_append_only = true, .has_unique_ids = true, .is_log = true};
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    (void)is_observed, (void)err;
    rejected_source *self = (rejected_source *)source;
    self->host = host;
    self->offered = self->waiting = tw_buffer_make(host->memory);
    self->is_open = true;
    tw_workers_listen(host->workers, (tw_rejection_listener){.take = take, .context = self, .wants_details = true});
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    rejected_source *self = (rejected_source *)source;
    tw_status status = TW_OK;
    tw_mutex_lock(&self->mutex);
    if (self->offered.size == 0) {
        tw_buffer emptied = self->offered;
        self->offered = self->waiting;
        self->waiting = emptied;
    } else {
        status = tw_buffer_append(&self->offered, self->waiting.data, self->waiting.size);
        self->waiting.size = 0;
    }
    tw_mutex_unlock(&self->mutex);
    offer->has_unit = self->offered.size > 0;
    offer->has_ended = offer->is_alone && !offer->has_unit;
    return status;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    rejected_source *self = (rejected_source *)source;
    for (tw_saved rest = {self->offered.data, self->offered.size}; rest.size > 0;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(emit_chunk(self, &rest, out, lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    tw_buffer_free(&self->offered);
    return TW_OK;
}

/* Another source's thread may still report. */
static void close_source(tw_source *source) {
    rejected_source *self = (rejected_source *)source;
    tw_mutex_lock(&self->mutex);
    self->is_open = false;
    tw_buffer_free(&self->waiting);
    tw_buffer_free(&self->offered);
    tw_mutex_unlock(&self->mutex);
}

static void destroy(tw_source *source) { tw_mutex_destroy(&((rejected_source *)source)->mutex); }

/* Persistence */

static tw_status sign(tw_source *source, tw_buffer *out) {
    (void)source, (void)out;
    return TW_OK;
}

static tw_status save(tw_source *source, tw_buffer *out, tw_error *err) {
    (void)err;
    rejected_source *self = (rejected_source *)source;
    TW_TRY(tw_save_word(out, self->row_count));
    TW_TRY(tw_buffer_append(out, self->offered.data, self->offered.size));
    tw_mutex_lock(&self->mutex);
    tw_status status = tw_buffer_append(out, self->waiting.data, self->waiting.size);
    tw_mutex_unlock(&self->mutex);
    return status;
}

static tw_status load(tw_source *source, tw_saved position, tw_error *err) {
    (void)err;
    rejected_source *self = (rejected_source *)source;
    self->row_count = tw_saved_word(&position);
    self->offered.size = 0;
    return tw_buffer_append(&self->offered, position.next, position.size);
}

tw_source *tw_rejected_source_create(tw_arena *arena) {
    static const tw_source_keeping keeping = {.sign = sign, .save = save, .load = load};
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .close = close_source,
                                          .destroy = destroy,
                                          .keeping = &keeping};
    rejected_source *self = TW_ZEROS(arena, rejected_source, 1);
    if (self) {
        self->source.class = &class;
        self->source.descriptor = -1;
        tw_mutex_init(&self->mutex);
    }
    return (tw_source *)self;
}
