/* Flat columns are converted by plain loops. Whatever those cannot vouch for is read again, a value at a time. */
#include "column/arrow_import.h"

#include <inttypes.h>

#include "column/arrow_reader.h"
#include "value/utf8.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

static tw_status find_column(const struct ArrowSchema *schema, const char *name, int64_t *out, tw_error *err) {
    uint32_t found_count = 0;
    for (int64_t index = 0; index < schema->n_children; index++) {
        if (schema->children[index]->name && strcmp(schema->children[index]->name, name) == 0) {
            *out = index;
            found_count++;
        }
    }
    return found_count == 1
               ? TW_OK
               : tw_fail(err, TW_BAD_VALUE, "there is %s column `%s`", found_count ? "more than one" : "no", name);
}

static tw_status make_readers(tw_arrow_import *self, tw_arena *arena, tw_error *err) {
    const struct ArrowSchema *schema = self->changes->schema;
    const struct ArrowArray *array = self->changes->array;
    TW_TRY(tw_arrow_check_batch(schema, array, err));
    for (uint32_t field = 0; field < self->field_count; field++) {
        int64_t column = 0;
        TW_TRY(find_column(schema, self->fields[field].name, &column, err));
        if (array->children[column]->length < array->offset + array->length) {
            return tw_fail(err, TW_BAD_VALUE, "column `%s` is shorter than its batch", self->fields[field].name);
        }
        TW_TRY(tw_arrow_reader_make(&self->fields[field], schema->children[column], array->children[column],
                                    self->changes->style, arena, &self->readers[field], err));
    }
    return TW_OK;
}

tw_status tw_arrow_import_begin(const tw_arrow_changes *changes, const tw_field *fields, uint32_t field_count,
                                tw_arena *arena, tw_arrow_import *out, tw_error *err) {
    *out = (tw_arrow_import){changes, fields, field_count, .readers = TW_ARRAY(arena, tw_arrow_reader, field_count)};
    TW_TRY_ALLOC(out->readers);
    tw_error cause = {0};
    tw_status status = tw_error_complete(&cause, make_readers(out, arena, &cause));
    return status == TW_OK ? TW_OK
                           : tw_fail(err, status, "%s%s%s", changes->place ? changes->place : "",
                                     changes->place ? ": " : "", cause.message);
}

/* These convert `count` values from `at` on, nulls included, and return whether all are good. */

TW_INLINE bool convert_integers(const tw_arrow_reader *from, int64_t width, int64_t at, uint32_t count,
                                int64_t *restrict out) {
    bool is_signed = from->layout == TW_ARROW_SIGNED;
    int64_t scale = from->scale;
    bool is_bad = false;
    for (uint32_t row = 0; row < count; row++) {
        int64_t number = tw_arrow_integer(from->array, width, is_signed, at + row);
        is_bad |= __builtin_mul_overflow(number, scale, &out[row]) || (!is_signed && number < 0);
    }
    return !is_bad;
}

static bool convert_floats(const tw_arrow_reader *from, int64_t at, uint32_t count, double *restrict out) {
    const char *values = (const char *)from->array->buffers[1] + (at * sizeof(float));
    for (uint32_t row = 0; row < count; row++) {
        float number;
        memcpy(&number, values + (row * sizeof number), sizeof number);
        out[row] = number;
    }
    return true;
}

static bool convert_bits(const tw_arrow_reader *from, int64_t at, uint32_t count, uint8_t *restrict out) {
    for (uint32_t row = 0; row < count; row++) {
        out[row] = tw_arrow_bit(from->array->buffers[1], at + row);
    }
    return true;
}

/* Text is valid if it is so end to end, and no value starts inside a character. */
TW_INLINE bool convert_spans(const tw_arrow_reader *from, int64_t width, int64_t at, uint32_t count,
                             tw_view *restrict out) {
    const char *data = from->array->buffers[2];
    int64_t first = tw_arrow_integer(from->array, width, true, at);
    int64_t last = tw_arrow_integer(from->array, width, true, at + count);
    tw_bytes all = {data ? data + first : NULL, (size_t)(last - first)};
    if (!data || all.size >= TW_MAX_VIEW_BYTES) {
        return false;
    }
    bool is_split = false;
    int64_t start = first;
    for (uint32_t row = 0; row < count; row++) {
        int64_t end = tw_arrow_integer(from->array, width, true, at + row + 1);
        size_t size = (size_t)(end - start);
        out[row] = last - start >= (int64_t)sizeof(tw_view) ? tw_view_of_padded(data + start, size)
                                                            : tw_view_of(data + start, size);
        is_split |= start < last && tw_utf8_is_continuation(data[start]);
        start = end;
    }
    return from->natural != TW_STR || (!is_split && tw_utf8_valid_size(all) == all.size);
}

/* The view of a null may point anywhere. */
static bool convert_views(const tw_arrow_reader *from, int64_t at, uint32_t count, tw_view *restrict out) {
    const struct ArrowArray *array = from->array;
    bool may_be_null = tw_arrow_may_be_null(array);
    bool is_good = true;
    for (uint32_t row = 0; row < count; row++) {
        bool is_null = may_be_null && !tw_arrow_bit(array->buffers[0], at + row);
        tw_bytes bytes = is_null ? (tw_bytes){"", 0} : tw_arrow_viewed_bytes(array, at + row);
        bool is_followed = !is_null && bytes.size <= 12 && row + 1 < count;
        out[row] = is_followed ? tw_view_of_padded(bytes.data, bytes.size) : tw_view_of(bytes.data, bytes.size);
        if (from->natural == TW_STR && ((out[row].words[0] | out[row].words[1]) & HIGH_BITS)) {
            is_good &= tw_utf8_valid_size(bytes) == bytes.size;
        }
    }
    return is_good;
}

static bool convert(const tw_arrow_reader *from, int64_t at, uint32_t count, void *out) {
    bool is_plain_bytes = from->kind == TW_STR || from->kind == TW_BYTES || from->kind == TW_OBJECT;
    switch (from->layout) {
    case TW_ARROW_BITS:
        return convert_bits(from, at, count, out);
    case TW_ARROW_SIGNED:
    case TW_ARROW_UNSIGNED:
        return from->kind != TW_FLOAT && ((from->width == 8 && convert_integers(from, 8, at, count, out)) ||
                                          (from->width == 4 && convert_integers(from, 4, at, count, out)) ||
                                          (from->width == 2 && convert_integers(from, 2, at, count, out)) ||
                                          (from->width == 1 && convert_integers(from, 1, at, count, out)));
    case TW_ARROW_FLOATS:
        if (from->width == sizeof(double)) {
            memcpy(out, (const char *)from->array->buffers[1] + (at * sizeof(double)), count * sizeof(double));
            return true;
        }
        return from->width == sizeof(float) && convert_floats(from, at, count, out);
    case TW_ARROW_SPANS:
        return is_plain_bytes &&
               (from->width == 4 ? convert_spans(from, 4, at, count, out) : convert_spans(from, 8, at, count, out));
    case TW_ARROW_VIEWS:
        return is_plain_bytes && convert_views(from, at, count, out);
    default:
        return false;
    }
}

/* A byte for each bit, which is 1 where that is clear. */
static uint64_t spread_clear_bits(uint8_t bits) {
    uint64_t own_bits = ((uint8_t)~bits * UINT64_C(0x0101010101010101)) & UINT64_C(0x8040201008040201);
    return ((own_bits + ~HIGH_BITS) & HIGH_BITS) >> 7;
}

/* Sets `*is_good` to whether the type allows them. No branch depends on where they are. */
static tw_status mark_nulls(const tw_arrow_reader *from, int64_t at, tw_writer *out, bool *is_good) {
    _Static_assert(TW_MARK_NONE == 1, "a null's byte is its mark");
    uint32_t count = out->capacity;
    size_t byte_count = (size_t)((at % 8) + count + 7) / 8;
    uint64_t *spread = TW_ARRAY(out->arena, uint64_t, byte_count);
    tw_row *nulls = TW_ARRAY(out->arena, tw_row, count);
    TW_TRY_ALLOC(spread && nulls);
    const uint8_t *bits = (const uint8_t *)from->array->buffers[0] + (at / 8);
    for (size_t index = 0; index < byte_count; index++) {
        spread[index] = spread_clear_bits(bits[index]);
    }
    uint8_t *marks = (uint8_t *)spread + (at % 8);
    uint32_t null_count = tw_select_rows(marks, count, TW_MARK_NONE, nulls);
    out->marks = null_count ? marks : NULL;
    *is_good = !null_count || from->type.is_optional;
    for (uint32_t index = 0; index < null_count; index++) {
        if (tw_width_of(out->kind) == sizeof(int64_t)) {
            ((int64_t *)out->values)[nulls[index]] = 0;
        } else {
            TW_TRY(tw_writer_mark(out, nulls[index], TW_MARK_NONE));
        }
    }
    return TW_OK;
}

static bool can_share(const tw_arrow_reader *from) {
    bool is_alike = from->layout == (from->kind == TW_FLOAT ? TW_ARROW_FLOATS : TW_ARROW_SIGNED);
    return is_alike && from->width == sizeof(int64_t) && from->scale == 1 && !tw_arrow_may_be_null(from->array) &&
           (uintptr_t)from->array->buffers[1] % sizeof(int64_t) == 0;
}

static tw_status read_values(const tw_arrow_reader *from, int64_t first, tw_arrow_faults faults, tw_writer *out) {
    tw_arrow_reading job = {.arena = out->arena};
    out->marks = NULL;
    for (uint32_t row = 0; row < out->capacity; row++) {
        tw_value value;
        tw_status status = tw_arrow_read(from, first + row, &job, &value);
        if (status == TW_BAD_VALUE) {
            status = faults.report(faults.context, first + row, job.fault);
            value.kind = TW_ERROR;
        }
        TW_TRY(status);
        TW_TRY(tw_is_mark(value.kind) ? tw_writer_set(out, row, &value) : tw_writer_borrow(out, row, &value));
    }
    return TW_OK;
}

static bool is_flat(const tw_arrow_reader *reader) { return !reader->dictionary && reader->kind == reader->type.kind; }

/* Converts each entry once, where there are no more of them than rows. */
static tw_status look_up(const tw_arrow_reader *from, int64_t at, tw_writer *out, bool *is_good) {
    const struct ArrowArray *entries = from->dictionary->array;
    if (!is_flat(from->dictionary) || entries->length == 0 || entries->length > out->capacity || entries->null_count) {
        return TW_OK;
    }
    tw_writer converted;
    TW_TRY(tw_writer_open(&converted, out->kind, (uint32_t)entries->length, out->arena));
    int64_t *positions = TW_ARRAY(out->arena, int64_t, out->capacity);
    tw_row *rows = TW_ARRAY(out->arena, tw_row, out->capacity);
    TW_TRY_ALLOC(positions && rows);
    *is_good = convert(from->dictionary, entries->offset, converted.capacity, converted.values) &&
               convert(from, at, out->capacity, positions);
    for (uint32_t row = 0; *is_good && row < out->capacity; row++) {
        *is_good = (uint64_t)positions[row] < converted.capacity;
        rows[row] = (tw_row)positions[row];
    }
    if (*is_good) {
        tw_gather_values(out->values, converted.values, tw_width_of(out->kind), rows, out->capacity);
    }
    return TW_OK;
}

tw_status tw_arrow_import_column(const tw_arrow_reader *from, int64_t first, uint32_t count, tw_arrow_faults faults,
                                 tw_arena *arena, tw_column *out) {
    int64_t at = from->array->offset + first;
    if (is_flat(from) && can_share(from)) {
        *out = (tw_column){from->kind, (const int64_t *)from->array->buffers[1] + at, NULL};
        return TW_OK;
    }
    tw_writer writer;
    TW_TRY(tw_writer_open(&writer, from->type.kind, count, arena));
    bool is_good = is_flat(from) && convert(from, at, count, writer.values);
    TW_TRY(from->dictionary ? look_up(from, at, &writer, &is_good) : TW_OK);
    TW_TRY(is_good && tw_arrow_may_be_null(from->array) ? mark_nulls(from, at, &writer, &is_good) : TW_OK);
    TW_TRY(is_good ? TW_OK : read_values(from, first, faults, &writer));
    *out = tw_writer_column(&writer);
    return TW_OK;
}

typedef struct {
    const tw_arrow_import *import;
    uint32_t field;
    tw_error *err;
    int64_t first;        /* Of the chunk, in the array. */
    uint8_t *is_reported; /* By row of the chunk, if a row is to be rejected only once. */
} whereabouts;

static tw_status report_row(void *context, int64_t row, const char *fault) {
    const whereabouts *at = context;
    const tw_arrow_changes *changes = at->import->changes;
    tw_fail(at->err, TW_BAD_INPUT, "%s%srow %" PRIu64 ": column `%s` holds %s", changes->place ? changes->place : "",
            changes->place ? ", " : "", changes->first_row + (uint64_t)(row - changes->array->offset) + 1,
            at->import->fields[at->field].name, fault);
    const tw_arrow_import *import = at->import;
    if (import->passes_over_faults || (at->is_reported && at->is_reported[row - at->first])) {
        return at->err->status = TW_OK;
    }
    if (!import->workers) {
        return TW_BAD_INPUT;
    }
    if (at->is_reported) {
        at->is_reported[row - at->first] = true;
    }
    tw_rejection malformed = {TW_REASON_MALFORMED, import->first, .column = import->fields[at->field].name};
    malformed.position.number += (uint64_t)(row - changes->array->offset);
    tw_error_set_origin(at->err, import->origin);
    return at->err->status = tw_workers_reject(import->workers, NULL, at->err, &malformed);
}

tw_status tw_arrow_import_check_nulls(const tw_arrow_import *import, tw_error *err) {
    const struct ArrowArray *batch = import->changes->array;
    for (uint32_t field = 0; field < import->field_count; field++) {
        const tw_arrow_reader *reader = &import->readers[field];
        int64_t count = tw_holds_none(reader->type) ? 0 : batch->length;
        int64_t found = tw_arrow_find_null(reader, batch->offset, count);
        TW_TRY(found < 0 ? TW_OK : report_row(&(whereabouts){import, field, .err = err}, found, TW_ARROW_STRAY_NULL));
    }
    return TW_OK;
}

tw_status tw_arrow_import_rows(const tw_arrow_import *import, uint64_t first, uint32_t count, tw_arena *arena,
                               tw_chunk *out, tw_error *err) {
    tw_column *columns = TW_ZEROS(arena, tw_column, import->field_count + 1);
    TW_TRY_ALLOC(columns);
    whereabouts at = {import, 0, err, import->changes->array->offset + (int64_t)first, NULL};
    if (import->workers && tw_workers_bad_rows(import->workers) == TW_BAD_ROWS_REJECT) {
        at.is_reported = tw_arena_zeros(arena, count);
        TW_TRY_ALLOC(at.is_reported);
    }
    for (uint32_t field = 0; field < import->field_count; field++) {
        if (!import->is_wanted || import->is_wanted[field]) {
            at.field = field;
            TW_TRY(tw_arrow_import_column(&import->readers[field], at.first, count, (tw_arrow_faults){report_row, &at},
                                          arena, &columns[field + 1]));
        }
    }
    tw_column weights = {0};
    TW_TRY(import->changes->is_retraction
               ? tw_column_repeat(TW_INT, &(tw_value){.kind = TW_INT, .as_int = -1}, count, arena, &weights)
               : TW_OK);
    *out = (tw_chunk){count, import->field_count + 1, columns, weights.values};
    return TW_OK;
}
