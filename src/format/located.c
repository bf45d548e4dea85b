#include "format/located.h"

#include "base/rejection.h"
#include "format/cell.h"
#include "format/fault.h"
#include "value/utf8.h"

tw_status tw_located_open(tw_located *batch, const tw_decoder *decoder, const tw_decode_job *job, size_t most_rows,
                          tw_worker *worker) {
    uint32_t capacity = (uint32_t)TW_MAX(1, TW_MIN(most_rows, job->records.size));
    capacity = TW_MIN(capacity, tw_workers_chunk_rows(worker->all));
    *batch = (tw_located){.decoder = decoder,
                          .job = job,
                          .worker = worker,
                          .first_edges = TW_ARRAY(&worker->scratch, uint32_t, capacity),
                          .record_ends = TW_ARRAY(&worker->scratch, uint32_t, capacity),
                          .row_capacity = capacity};
    return batch->first_edges && batch->record_ends ? TW_OK : TW_OUT_OF_MEMORY;
}

static uint32_t record_start(const tw_located *batch, uint32_t row) {
    return batch->edges[batch->first_edges[row]] + 1;
}

uint32_t tw_record_start(const tw_decoded *rows, uint32_t row) { return record_start(rows->located, row); }

static tw_status report(const tw_located *batch, const tw_bad_record *bad) {
    return batch->job->on_bad_record(batch->job->context, bad, batch->worker);
}

static bool has_bad_key(const tw_format *format, const tw_column *fields, uint32_t row) {
    for (uint32_t field = 0; field < format->field_count; field++) {
        if (format->fields[field].is_key && tw_mark_at(&fields[field], row) == TW_MARK_ERROR) {
            return true;
        }
    }
    return false;
}

/* Columns are converted one by one, but their faults are due row by row. */
static tw_status report_bad_cells(const tw_located *batch, const tw_column *fields, bool only_first) {
    for (uint32_t row = 0; row < batch->row_count; row++) {
        const tw_format *format = batch->decoder->format;
        bool is_useless = has_bad_key(format, fields, row);
        for (uint32_t field = 0; field < format->field_count; field++) {
            if (tw_mark_at(&fields[field], row) == TW_MARK_ERROR && (!is_useless || format->fields[field].is_key)) {
                tw_bad_record bad = tw_bad_record_at(record_start(batch, row), batch->record_ends[row]);
                tw_blame_cell(batch, row, field, &bad);
                TW_TRY(report(batch, &bad));
                if (only_first) {
                    break;
                }
            }
        }
    }
    return TW_OK;
}

static tw_status drop_bad_rows(tw_located *batch, const tw_column *fields, bool only_empty) {
    const tw_decoder *decoder = batch->decoder;
    const tw_located all = *batch;
    batch->first_edges = TW_ARRAY(&batch->worker->scratch, uint32_t, all.row_count);
    batch->record_ends = TW_ARRAY(&batch->worker->scratch, uint32_t, all.row_count);
    TW_TRY_ALLOC(batch->first_edges && batch->record_ends);
    batch->row_count = 0;
    for (uint32_t row = 0; row < all.row_count; row++) {
        uint32_t start = record_start(&all, row);
        bool is_kept = only_empty && tw_csv_has_text(decoder->csv, (tw_bytes){all.job->records.data + start,
                                                                              all.record_ends[row] - start});
        uint32_t field = 0;
        while (!is_kept && field < decoder->format->field_count && tw_mark_at(&fields[field], row) != TW_MARK_ERROR) {
            field++;
        }
        batch->first_edges[batch->row_count] = all.first_edges[row];
        batch->record_ends[batch->row_count] = all.record_ends[row];
        batch->row_count += is_kept || field == decoder->format->field_count;
    }
    return TW_OK;
}

static tw_status convert(const tw_located *batch, tw_column *fields, bool *has_bad_cells) {
    *has_bad_cells = false;
    for (uint32_t field = 0; batch->row_count && field < batch->decoder->format->field_count; field++) {
        TW_TRY(tw_convert_cells(batch, field, &fields[field], has_bad_cells));
    }
    return TW_OK;
}

static tw_status convert_and_hand_on(tw_located given) {
    tw_located *batch = &given;
    const tw_decoder *decoder = batch->decoder;
    tw_arena *scratch = &batch->worker->scratch;
    tw_arena_mark start = tw_arena_here(scratch);
    uint32_t field_count = decoder->format->field_count;
    tw_column *columns = TW_ZEROS(scratch, tw_column, field_count + 1);
    TW_TRY_ALLOC(columns);
    columns[0].kind = TW_POINTER;
    tw_column *fields = columns + 1;
    bool has_bad_cells = false;
    TW_TRY(convert(batch, fields, &has_bad_cells));
    if (has_bad_cells && decoder->format->kind == TW_FORMAT_CSV) {
        uint32_t row_count = batch->row_count;
        /* Spreadsheets save rows of empty cells. One that the schema cannot hold was never meant as a record. */
        TW_TRY(drop_bad_rows(batch, fields, true));
        TW_TRY(batch->row_count < row_count ? convert(batch, fields, &has_bad_cells) : TW_OK);
    }
    if (has_bad_cells) {
        bool rejects = tw_workers_bad_rows(batch->worker->all) == TW_BAD_ROWS_REJECT;
        TW_TRY(report_bad_cells(batch, fields, rejects));
        TW_TRY(rejects ? drop_bad_rows(batch, fields, false) : TW_OK);
        TW_TRY(rejects ? convert(batch, fields, &has_bad_cells) : TW_OK);
    }
    for (uint32_t field = 0; field < field_count; field++) {
        if (!decoder->is_used[field]) {
            fields[field] = (tw_column){.kind = fields[field].kind};
        }
    }
    tw_decoded rows = {batch->row_count, columns, batch->job->wants_record_ends ? batch->record_ends : NULL, batch};
    TW_TRY(rows.row_count ? batch->job->on_rows(batch->job->context, &rows, batch->worker) : TW_OK);
    tw_arena_rewind(scratch, start);
    return TW_OK;
}

/* How many of the first rows end before any byte that is not UTF-8. */
static uint32_t count_valid_rows(const tw_located *batch) {
    if (batch->decoder->format->kind == TW_FORMAT_BINARY) {
        return batch->row_count;
    }
    size_t start = record_start(batch, 0);
    size_t end = batch->record_ends[batch->row_count - 1];
    size_t valid_end = start + tw_utf8_valid_size((tw_bytes){batch->job->records.data + start, end - start});
    uint32_t count = valid_end == end ? batch->row_count : 0;
    while (count < batch->row_count && batch->record_ends[count] <= valid_end) {
        count++;
    }
    return count;
}

static void drop_first_rows(tw_located *batch, uint32_t count) {
    batch->first_edges += count;
    batch->record_ends += count;
    batch->row_count -= count;
}

tw_status tw_located_flush(tw_located *batch) {
    tw_located rest = *batch;
    batch->row_count = 0;
    while (rest.row_count) {
        tw_located valid = rest;
        valid.row_count = count_valid_rows(&rest);
        if (valid.row_count) {
            TW_TRY(convert_and_hand_on(valid));
            drop_first_rows(&rest, valid.row_count);
        }
        if (rest.row_count) {
            /* The next row need not be at fault: a comment before it may be. */
            tw_bad_record bad = tw_bad_record_at(record_start(&rest, 0), rest.record_ends[0]);
            if (tw_blame_encoding(&bad, batch->job->records.data)) {
                TW_TRY(report(batch, &bad));
                drop_first_rows(&rest, 1);
            }
        }
    }
    return TW_OK;
}

tw_status tw_located_reject(tw_located *batch, const tw_bad_record *bad) {
    TW_TRY(tw_located_flush(batch));
    return report(batch, bad);
}
