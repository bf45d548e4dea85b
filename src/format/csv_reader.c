/* Groups the edges that csv_scan.c finds into rows. The cells stay where that index has them. */
#include "format/csv_scan.h"
#include "format/fault.h"
#include "format/readers.h"

/* A place in the index: a line, and the edge before it. */
typedef struct {
    uint32_t line, edge;
} cursor;

/* Takes lines for as long as each is empty or has the header's number of fields. */
static cursor take_regular_lines(tw_located *batch, const tw_csv_index *index, cursor at) {
    const tw_csv_index found = *index;
    tw_located rows = *batch;
    const tw_bytes records = batch->job->records;
    const char comment = batch->decoder->csv.comment;
    for (; at.line < found.line_count && rows.row_count < rows.row_capacity; at.line++) {
        uint32_t start = found.edges[at.edge] + 1;
        uint32_t end = found.line_ends[at.line];
        if (start == end) {
            at.edge++;
            continue;
        }
        uint32_t last_edge = at.edge + found.column_count;
        if (TW_UNLIKELY(last_edge >= found.edge_count || found.edges[last_edge] != end || end == records.size ||
                        (comment && records.data[start] == comment))) {
            break;
        }
        rows.first_edges[rows.row_count] = at.edge;
        rows.record_ends[rows.row_count++] = end + 1;
        at.edge = last_edge;
    }
    batch->row_count = rows.row_count;
    return at;
}

static tw_status take_any_line(tw_located *batch, const tw_csv_index *index, cursor *at) {
    tw_bytes records = batch->job->records;
    uint32_t first_edge = at->edge;
    uint32_t end = index->line_ends[at->line++];
    do {
        at->edge++;
    } while (index->edges[at->edge] != end);
    tw_bytes line = tw_between(records.data, index->edges[first_edge], end);
    if (tw_csv_is_skipped(batch->decoder->csv, line, index->column_count == 1)) {
        return TW_OK;
    }
    uint32_t field_count = at->edge - first_edge;
    uint32_t record_end = tw_after_line_end(end, (uint32_t)records.size);
    uint32_t columns_end = field_count > index->column_count ? index->edges[first_edge + index->column_count] : end;
    /* Empty fields past the header's are harmless. Text there means that the others may be out of place. */
    bool is_long = tw_csv_has_text(batch->decoder->csv, (tw_bytes){records.data + columns_end, end - columns_end});
    bool is_short = field_count < batch->job->header->columns->named_count;
    if (index->has_faults || is_long || is_short) {
        tw_bad_record bad = tw_bad_record_at((size_t)(line.data - records.data), record_end);
        if (tw_csv_blame_quotes(batch->decoder->csv, &bad, records.data)) {
            return tw_located_reject(batch, &bad);
        }
        if (is_long) {
            tw_blame(
                &bad, columns_end,
                "the record %s has more fields than the header's %u; a value that holds the delimiter needs quotes",
                tw_excerpt_of(line).text, index->column_count);
            return tw_located_reject(batch, &bad);
        }
        if (is_short && !tw_csv_has_text(batch->decoder->csv, line)) {
            return TW_OK;
        }
        if (is_short) {
            tw_blame(&bad, end, "the record %s has %u field%s, but the header has %u", tw_excerpt_of(line).text,
                     field_count, field_count == 1 ? "" : "s", index->column_count);
            return tw_located_reject(batch, &bad);
        }
    }
    batch->first_edges[batch->row_count] = first_edge;
    batch->record_ends[batch->row_count++] = record_end;
    return TW_OK;
}

/* Fills the batch from the index, and moves `*start` past the lines that went in. */
static tw_status take_lines(tw_located *batch, const tw_csv_index *index, size_t *start) {
    batch->has_quotes = index->has_quotes;
    batch->has_escapes = index->has_escapes;
    cursor at = {0};
    for (;;) {
        if (!index->has_faults) {
            at = take_regular_lines(batch, index, at);
        }
        if (at.line == index->line_count || batch->row_count == batch->row_capacity) {
            break;
        }
        TW_TRY(take_any_line(batch, index, &at));
    }
    *start = (size_t)index->edges[at.edge] + 1;
    return TW_OK;
}

tw_status tw_read_csv(const tw_decoder *decoder, const tw_decode_job *job, tw_worker *worker) {
    if (job->records.size == 0) {
        return TW_OK;
    }
    const struct tw_header_columns *columns = job->header->columns;
    if (!columns) {
        return tw_fail(&worker->error, TW_BAD_INPUT, "CSV records were given without their header");
    }
    tw_located batch;
    TW_TRY(tw_located_open(&batch, decoder, job, TW_BATCH_EDGES / columns->count, worker));
    /* Each row has room for the second half of a CRLF. */
    size_t capacity = TW_MIN(batch.row_capacity * (columns->count + (size_t)1), job->records.size);
    tw_csv_index index = {.capacity = (uint32_t)TW_MAX(capacity, columns->count) + 2,
                          .column_count = columns->count,
                          .wanted_rows = batch.row_capacity};
    index.edges = TW_ARRAY(&worker->scratch, uint32_t, index.capacity + TW_CSV_INDEX_SLACK);
    index.line_ends = TW_ARRAY(&worker->scratch, uint32_t, index.capacity + TW_CSV_INDEX_SLACK);
    TW_TRY_ALLOC(index.edges && index.line_ends);
    batch.edges = index.edges;
    batch.field_edges = columns->of_fields;
    for (size_t start = 0; start < job->records.size;) {
        tw_csv_index_lines(decoder->level, decoder->csv, job->records, start, &index);
        TW_TRY(take_lines(&batch, &index, &start));
        TW_TRY(tw_located_flush(&batch));
    }
    return TW_OK;
}
