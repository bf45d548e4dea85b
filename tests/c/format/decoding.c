#include "format/decoding.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/digest.h"
#include "base/hash.h"

static tw_memory *memory;

int decoding_set_up(void **state) {
    (void)state;
    memory = tw_memory_create();
    return memory == NULL;
}

int decoding_tear_down(void **state) {
    (void)state;
    tw_memory_destroy(memory);
    return 0;
}

tw_buffer new_text(void) {
    tw_buffer text = tw_buffer_make(memory);
    assert_ok(tw_buffer_print(&text, "%s", ""));
    return text;
}

tw_arena new_arena(void) { return tw_arena_make(memory); }

tw_worker *new_worker(uint32_t chunk_rows) {
    tw_workers *workers = tw_workers_create(memory, &(tw_run_options){.thread_count = 1, .chunk_rows = chunk_rows});
    assert_non_null(workers);
    return tw_workers_lead(workers);
}

void free_worker(tw_worker *worker) { tw_workers_destroy(worker->all); }

void describe_value(tw_buffer *out, const tw_value *value) {
    char id[TW_ID_TEXT_BYTES];
    switch (value->kind) {
    case TW_BOOL:
        assert_ok(tw_buffer_print(out, "%s", value->as_bool ? "True" : "False"));
        break;
    case TW_INT:
        assert_ok(tw_buffer_print(out, "%" PRId64, value->as_int));
        break;
    case TW_FLOAT:
        assert_ok(tw_buffer_print(out, "%.17gf", value->as_float));
        break;
    case TW_POINTER:
        tw_id_print(value->as_id, id);
        assert_ok(tw_buffer_print(out, "%.*s", (int)sizeof id, id));
        break;
    case TW_STR:
    case TW_BYTES:
        assert_ok(tw_buffer_print(out, "%s<", value->kind == TW_BYTES ? "b" : ""));
        assert_ok(tw_buffer_append(out, value->as_bytes.data, value->as_bytes.size));
        assert_ok(tw_buffer_print(out, ">"));
        break;
    default:
        assert_ok(tw_buffer_print(out, "%s", tw_kind_name(value->kind)));
    }
}

typedef struct {
    decoding result;
    const tw_format *format;
    size_t piece_start;
} collector;

static tw_status on_rows(void *context, tw_decoded *rows, tw_worker *worker) {
    collector *self = context;
    assert_in_range(rows->row_count, 1, tw_workers_chunk_rows(worker->all));
    for (uint32_t row = 0; row < rows->row_count; row++) {
        for (uint32_t field = 0; field < self->format->field_count; field++) {
            const tw_column *column = &rows->columns[1 + field];
            assert_ok(tw_buffer_print(&self->result.rows, "%s%s", field ? "|" : "", column->values ? "" : "unused"));
            if (column->values) {
                tw_value value = tw_column_get(column, row);
                describe_value(&self->result.rows, &value);
                self->result.digest = tw_digest(self->result.digest, hash_of_value(value));
            }
        }
        assert_ok(tw_buffer_print(&self->result.rows, "\n"));
        assert_ok(tw_buffer_print(&self->result.ends, "%zu ", self->piece_start + rows->record_ends[row]));
    }
    return TW_OK;
}

static tw_status on_bad_record(void *context, const tw_bad_record *bad, tw_worker *worker) {
    (void)worker;
    collector *self = context;
    assert_in_range(bad->offset, bad->record_start, bad->record_end);
    if (bad->ends_run) { /* Where it is noticed depends on how the file is cut. */
        return TW_OK;
    }
    bool is_in_field = bad->field != TW_NO_FIELD;
    return tw_buffer_print(&self->result.faults, "%zu%s%s: %s\n", self->piece_start + bad->offset,
                           is_in_field ? " " : "", is_in_field ? self->format->fields[bad->field].name : "",
                           bad->cause);
}

char *padded_copy(tw_bytes bytes, size_t padding_bytes, char padding) {
    char *copy = malloc(TW_MAX(bytes.size + padding_bytes, 1));
    assert_non_null(copy);
    memcpy(copy, bytes.data, bytes.size);
    memset(copy + bytes.size, padding, padding_bytes);
    return copy;
}

static void decode_pieces(collector *self, const tw_decoder *decoder, const tw_header *header, tw_bytes file,
                          decoding_options options, tw_worker *worker) {
    self->piece_start = header->size;
    do {
        tw_bytes rest = {file.data + self->piece_start, file.size - self->piece_start};
        size_t size = options.piece_bytes
                          ? tw_next_boundary(tw_decoder_after(decoder, header), rest, options.piece_bytes)
                          : TW_NO_BOUNDARY;
        size = TW_MIN(size, rest.size);
        char *piece = padded_copy((tw_bytes){rest.data, size}, TW_DECODE_PADDING, options.padding);
        assert_ok(
            tw_decode(decoder, &(tw_decode_job){header, {piece, size}, true, on_rows, on_bad_record, self}, worker));
        free(piece);
        self->piece_start += size;
    } while (self->piece_start < file.size);
}

decoding decode_with(const tw_format *format, tw_bytes file, decoding_options options) {
    tw_error err = {0};
    assert_ok(tw_format_check(format, &err));
    tw_worker *worker = new_worker(options.chunk_rows);
    tw_arena arena = tw_arena_make(memory);
    bool *is_used = TW_ARRAY(&arena, bool, format->field_count);
    assert_non_null(is_used);
    for (uint32_t field = 0; field < format->field_count; field++) {
        is_used[field] = field >= 32 || !((options.unused_fields >> field) & 1);
    }
    tw_decoder *decoder = NULL;
    assert_ok(tw_decoder_create(format, is_used, &arena, &decoder));
    tw_decoder_limit_simd(decoder, options.level);

    collector self = {{new_text(), new_text(), new_text(), 0}, format, 0};
    char *copy = padded_copy(file, TW_DECODE_PADDING, options.padding);
    file.data = copy;
    tw_header header;
    tw_bad_record bad;
    /* A header read from the shortest prefix that has it must be the whole file's. */
    tw_header_result result = TW_HEADER_NEEDS_MORE;
    for (size_t size = options.piece_bytes ? 0 : file.size; result == TW_HEADER_NEEDS_MORE; size += 1 + (size / 64)) {
        result = tw_decode_header(decoder, (tw_bytes){copy, TW_MIN(size, file.size)}, size >= file.size, &arena,
                                  &header, &bad);
    }
    if (result == TW_HEADER_READ) {
        decode_pieces(&self, decoder, &header, file, options, worker);
    } else {
        assert_int_equal(result, TW_HEADER_BAD);
        assert_ok(on_bad_record(&self, &bad, worker));
    }
    free(copy);
    tw_arena_free(&arena);
    free_worker(worker);
    return self.result;
}

static void assert_same_text(const tw_buffer *left, const tw_buffer *right) {
    assert_string_equal(left->data, right->data);
    assert_int_equal(left->size, right->size);
    assert_memory_equal(left->data, right->data, left->size);
}

decoding decode(const tw_format *format, tw_bytes file) {
    static const decoding_options others[] = {
        {TW_SIMD_AVX512, .padding = '"'},
        {TW_SIMD_AVX2, .padding = '7'},
        {TW_SIMD_AVX512, .chunk_rows = 1, .padding = '\n'},
        {TW_SIMD_AVX2, .chunk_rows = 3, .piece_bytes = 150, .padding = ','},
        {TW_SIMD_PORTABLE, .piece_bytes = 1, .padding = '}'},
        {TW_SIMD_AVX512, .chunk_rows = 7, .piece_bytes = 70, .padding = '\\'},
    };
    decoding result = decode_with(format, file, (decoding_options){TW_SIMD_PORTABLE, .padding = ' '});
    for (size_t index = 0; index < TW_COUNT_OF(others); index++) {
        decoding other = decode_with(format, file, others[index]);
        assert_same_text(&other.rows, &result.rows);
        assert_int_equal(other.digest, result.digest);
        assert_same_text(&other.ends, &result.ends);
        assert_same_text(&other.faults, &result.faults);
        decoding_free(&other);
    }
    decoding unused = decode_with(format, file, (decoding_options){TW_SIMD_AVX512, .unused_fields = UINT32_MAX});
    assert_same_text(&unused.ends, &result.ends);
    assert_same_text(&unused.faults, &result.faults);
    decoding_free(&unused);
    return result;
}

void decoding_free(decoding *result) {
    tw_buffer_free(&result->rows);
    tw_buffer_free(&result->ends);
    tw_buffer_free(&result->faults);
}

void assert_decodes(const tw_format *format, const char *file, const char *rows, const char *faults) {
    decoding result = decode(format, bytes_of(file));
    assert_string_equal(result.faults.data, faults);
    assert_string_equal(result.rows.data, rows);
    decoding_free(&result);
}

void assert_record_ends(const tw_format *format, const char *file, const char *ends) {
    decoding result = decode(format, bytes_of(file));
    assert_string_equal(result.ends.data, ends);
    decoding_free(&result);
}
