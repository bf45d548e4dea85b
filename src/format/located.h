/* located.h: what the decoder's two halves share. A format's reader finds where the cells of a run of records lie, and
 * hands them over as a batch; cell.c then converts them, a column at a time and alike for all formats. */
#ifndef TW_FORMAT_LOCATED_H
#define TW_FORMAT_LOCATED_H

#include "base/cpu.h"
#include "format/csv_syntax.h"
#include "format/field_tree.h"

struct tw_decoder {
    const tw_format *format;
    const bool *is_used;
    tw_simd_level level;
    tw_csv_syntax csv;
    tw_field_tree tree;
    tw_field_tree loose_tree; /* For CSV: the same, by tw_csv_loose_name(). */
};

/* Bounds the memory that wide records take, and keeps a batch in the cache while its columns are converted. */
enum { TW_BATCH_EDGES = 64 << 10 };

/* An edge is an offset into the job's records, and a cell is what lies strictly between two neighbouring edges; the
 * edge before offset 0 wraps around. A row's first edge comes just before its record. */
typedef struct tw_located {
    const tw_decoder *decoder;
    const tw_decode_job *job;
    tw_worker *worker;
    const uint32_t *edges;
    const uint32_t *field_edges; /* For each field, the edge before its cell, counted from a row's first. */
    uint32_t *first_edges;       /* For each row. */
    uint32_t *record_ends;       /* For each row. */
    uint32_t row_count, row_capacity;
    bool has_quotes;  /* Some cell may be in quotes. */
    bool has_escapes; /* Some such cell's text may not be just the bytes between them. */
} tw_located;

TW_INLINE tw_bytes tw_between(const char *records, uint32_t before, uint32_t after) {
    uint32_t start = before + 1;
    return (tw_bytes){records + start, after - start};
}

/* Where a record ends, and what its id hashes: after the first byte of its line end, if it has one. */
TW_INLINE uint32_t tw_after_line_end(uint32_t line_end, uint32_t records_size) {
    return line_end + (line_end < records_size);
}

/* A batch of at most `most_rows`. The reader sets `edges` and `field_edges`. */
TW_MUST_CHECK tw_status tw_located_open(tw_located *batch, const tw_decoder *decoder, const tw_decode_job *job,
                                        size_t most_rows, tw_worker *worker);

/* Converts the rows, hands them and their faults to the job, and leaves the batch empty. */
TW_MUST_CHECK tw_status tw_located_flush(tw_located *batch);

/* Flushes, and then reports a record that makes no row. */
TW_MUST_CHECK tw_status tw_located_reject(tw_located *batch, const tw_bad_record *bad);

#endif
