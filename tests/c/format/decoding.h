/* decoding.h: decodes a whole file, and describes the result in text that a test can compare. */
#ifndef TESTS_FORMAT_DECODING_H
#define TESTS_FORMAT_DECODING_H

#include "base/buffer.h"
#include "format/decoder.h"
#include "support.h"

typedef struct {
    tw_simd_level level;
    uint32_t chunk_rows;
    size_t piece_bytes;     /* Cuts the records at the first boundaries this far apart. 0 for no cuts. */
    uint32_t unused_fields; /* A bit for each. */
    char padding;           /* What lies past the end of each input. */
} decoding_options;

typedef struct {
    tw_buffer rows;   /* A line each, of cells as describe_value() has them, with bars between. */
    tw_buffer ends;   /* Each row's record end, followed by a space. */
    tw_buffer faults; /* A line each: "offset: cause", or "offset field: cause". */
    uint64_t digest;  /* Of all cells, also those that `rows` only names. */
} decoding;

/* These end with decoding_tear_down(). */
int decoding_set_up(void **state);
int decoding_tear_down(void **state);
tw_buffer new_text(void);
tw_arena new_arena(void);
tw_worker *new_worker(uint32_t chunk_rows);
void free_worker(tw_worker *worker);

/* A copy of just the size that a parser may read, so that a sanitizer sees it read more. The caller frees it. */
char *padded_copy(tw_bytes bytes, size_t padding_bytes, char padding);

void describe_value(tw_buffer *out, const tw_value *value);

decoding decode_with(const tw_format *format, tw_bytes file, decoding_options options);
/* Also checks that no SIMD level, chunk size, cut or padding changes the result. */
decoding decode(const tw_format *format, tw_bytes file);
void decoding_free(decoding *result);

void assert_decodes(const tw_format *format, const char *file, const char *rows, const char *faults);
void assert_record_ends(const tw_format *format, const char *file, const char *ends);

#define FIELD(field_name, field_kind)                                                                                  \
    {                                                                                                                  \
        .name = (field_name), .type = {.kind = (field_kind)}                                                           \
    }
#define OPTIONAL_FIELD(field_name, field_kind)                                                                         \
    {                                                                                                                  \
        .name = (field_name), .type = {.kind = (field_kind), .is_optional = true}                                      \
    }
#define FORMAT(format_kind, field_array)                                                                               \
    ((tw_format){.kind = (format_kind), .fields = (field_array), .field_count = TW_COUNT_OF(field_array)})

#endif
