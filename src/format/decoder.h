/* decoder.h: bytes to chunks, directed by a schema. A decoder never changes, so all workers can share it.
 *
 * Every function here may read TW_DECODE_PADDING bytes past the end of its input. They may hold anything. */
#ifndef TW_FORMAT_DECODER_H
#define TW_FORMAT_DECODER_H

#include "base/cpu.h"
#include "column/chunk.h"
#include "thalweg/files.h"

enum { TW_DECODE_PADDING = 128, TW_MAX_CSV_COLUMNS = 1 << 20 };

#define TW_NO_BOUNDARY SIZE_MAX
#define TW_NO_FIELD UINT32_MAX

typedef struct tw_decoder tw_decoder;

/* Whether `format` is one that can be decoded. Fails with a message for the user. */
TW_MUST_CHECK tw_status tw_format_check(const tw_format *format, tw_error *err);
/* Checks it, and moves all that it points to into `arena`. */
TW_MUST_CHECK tw_status tw_format_keep(tw_format *format, tw_arena *arena, tw_error *err);
/* Whether a file is one record, however many lines it has. */
bool tw_format_is_whole_file(tw_format_kind kind);
/* Whether bytes that are added to a file leave its earlier rows as they were. */
bool tw_format_can_grow(tw_format_kind kind);

/* Every field is validated, and built only if its `is_used` is set. The decoder lies in `arena`, and borrows `format`.
 */
TW_MUST_CHECK tw_status tw_decoder_create(const tw_format *format, const bool *is_used, tw_arena *arena,
                                          tw_decoder **out);
/* Keeps a new decoder from instructions above `level`. Its results are the same at every level. */
void tw_decoder_limit_simd(tw_decoder *decoder, tw_simd_level level);

/* A record, or a header, that cannot be decoded. */
typedef struct {
    size_t record_start, record_end;
    size_t offset;  /* Of the byte at fault. All three count from the start of the bytes that were given. */
    uint32_t field; /* TW_NO_FIELD if the fault is in the record as a whole. */
    bool ends_run;  /* Whatever it was told to do with bad rows. */
    char cause[400];
} tw_bad_record;

/* What precedes a file's first record (a byte order mark, title lines, a CSV header), and what it says about the
 * records. */
typedef struct {
    size_t size;
    const struct tw_header_columns *columns; /* Lies in the arena given to tw_decode_header(). May be NULL. */
} tw_header;

typedef enum { TW_HEADER_READ, TW_HEADER_NEEDS_MORE, TW_HEADER_BAD, TW_HEADER_OUT_OF_MEMORY } tw_header_result;

/* `start` is the first bytes of a file; all of them if `is_all`, and then the result is never TW_HEADER_NEEDS_MORE. A
 * CSV file with nothing but blank lines in it has a header of its own size and no `columns`, which describes no
 * records: if the file grows, its header must be read again. */
tw_header_result tw_decode_header(const tw_decoder *decoder, tw_bytes start, bool is_all, tw_arena *arena,
                                  tw_header *header, tw_bad_record *bad);

/* The decoder for the records after that header, which lasts as long as it. tw_decode() finds this by itself. */
const tw_decoder *tw_decoder_after(const tw_decoder *decoder, const tw_header *header);
/* A line feed, unless the header shows that lines end in lone carriage returns. */
char tw_line_end_after(const tw_header *header);

/* A boundary is the offset after such a line end that ends a record (or a blank or comment line). For both functions
 * `records` starts at one. They do not fail on bad input, and are far faster than decoding. */

/* The first boundary at or after `at_least`, which is not 0, or TW_NO_BOUNDARY. */
size_t tw_next_boundary(const tw_decoder *decoder, tw_bytes records, size_t at_least);
/* The last boundary, or 0. */
size_t tw_last_boundary(const tw_decoder *decoder, tw_bytes records);

typedef struct {
    uint32_t row_count;
    tw_column *columns;          /* Column 0 is free for the caller's ids; the fields follow. */
    const uint32_t *record_ends; /* If asked for: the offset that each row's id hashes, from the start of `records`. */
    const struct tw_located *located;
} tw_decoded;

/* Where a row's record starts in `records`. */
uint32_t tw_record_start(const tw_decoded *rows, uint32_t row);

typedef struct {
    const tw_header *header;
    tw_bytes records; /* Under 4 GiB. Starts at a boundary; its last record may lack a line end. */
    bool wants_record_ends;
    /* Gets rows in order, at most tw_workers_chunk_rows() at a time. Long views may point into `records`. */
    tw_status (*on_rows)(void *context, tw_decoded *rows, tw_worker *worker);
    /* Gets faults in the order of records, and within one in that of fields. If it returns TW_OK decoding goes on: the
     * row is dropped if the record as a whole is at fault, and otherwise kept with an Error in that cell. Under
     * TW_BAD_ROWS_REJECT it is always dropped, and only its first fault is told. */
    tw_status (*on_bad_record)(void *context, const tw_bad_record *bad, tw_worker *worker);
    void *context;
} tw_decode_job;

/* Works in `worker->scratch`. */
TW_MUST_CHECK tw_status tw_decode(const tw_decoder *decoder, const tw_decode_job *job, tw_worker *worker);

#endif
