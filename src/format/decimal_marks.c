#include "format/decimal_marks.h"

#include "format/cell_run.h"
#include "format/fault.h"
#include "format/readers.h"
#include "value/loose_number.h"
#include "value/scan.h"
#include "value/utf8.h"

enum { DECIMAL_COMMA = 1, DOUBTFUL_POINT = 2, GROUP_BYTES = 4 };

static tw_loose_result parse(tw_bytes text, char mark) {
    return tw_parse_loose_number(text, mark, &(tw_value){.kind = TW_FLOAT});
}

/* A quick look, for a cell that may still have quotes or blanks around it. */
static bool may_end_in_group(tw_bytes cell) {
    return cell.size > GROUP_BYTES &&
           (cell.data[cell.size - GROUP_BYTES] == '.' || !tw_is_digit(cell.data[cell.size - 1]));
}

static bool shows(tw_bytes text, uint32_t sign) {
    if (sign == DOUBTFUL_POINT) {
        return text.size > GROUP_BYTES && text.data[text.size - GROUP_BYTES] == '.' &&
               parse(text, 0) == TW_LOOSE_AMBIGUOUS;
    }
    return parse(text, ',') == TW_LOOSE_READ && parse(text, '.') == TW_LOOSE_BAD;
}

static tw_status refuse(const tw_located *batch, uint32_t field, uint32_t row, tw_bytes text, uint32_t sign) {
    tw_bad_record bad = tw_bad_record_at(batch->edges[batch->first_edges[row]] + 1, batch->record_ends[row]);
    bad.field = field;
    bad.ends_run = true;
    tw_blame(&bad, (size_t)(text.data - batch->job->records.data),
             "%s %s. Say which mark the decimals follow, as in csv_settings=pw.io.CsvParserSettings(delimiter=%s, "
             "decimal_mark=',')",
             tw_excerpt_of(text).text,
             sign == DOUBTFUL_POINT ? "is ambiguous in a file that has decimal commas"
                                    : "has a decimal comma, which makes the file's numbers such as 1.234 ambiguous",
             tw_excerpt_of((tw_bytes){&batch->decoder->csv.delimiter, 1}).text);
    return batch->job->on_bad_record(batch->job->context, &bad, batch->worker);
}

static tw_status look_for(uint32_t sign, const tw_located *batch, uint32_t field, const tw_row *rows, uint32_t count) {
    _Atomic uint32_t *seen = (_Atomic uint32_t *)&batch->job->header->columns->seen_marks;
    if (atomic_load_explicit(seen, memory_order_relaxed) == sign) {
        return TW_OK;
    }
    tw_cell_run run = tw_cell_run_of(batch, field);
    for (uint32_t at = 0; at < count; at++) {
        tw_bytes text = tw_cell_at(run, rows[at]);
        if (sign == DECIMAL_COMMA || may_end_in_group(text)) {
            text = tw_utf8_trim(tw_without_quotes(text, text.size > 1 && tw_cell_is_quoted(run, text)));
            if (shows(text, sign)) {
                bool clashes = atomic_fetch_or(seen, sign) & ~sign;
                return clashes ? refuse(batch, field, rows[at], text, sign) : TW_OK;
            }
        }
    }
    return TW_OK;
}

tw_status tw_watch_decimal_marks(const tw_located *batch, uint32_t field, const tw_row *declined,
                                 uint32_t declined_count) {
    const tw_decoder *decoder = batch->decoder;
    if (decoder->csv.delimiter == ',' || decoder->format->csv.decimal_mark) {
        return TW_OK;
    }
    TW_TRY(look_for(DECIMAL_COMMA, batch, field, declined, declined_count));
    return look_for(DOUBTFUL_POINT, batch, field, tw_all_rows(), batch->row_count);
}
