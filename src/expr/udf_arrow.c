/* A user's function's arguments and results as Arrow arrays. The worker that made the call is waiting for it, so its
 * scratch arena is free to use. */
#include "column/arrow_export.h"
#include "column/arrow_import.h"
#include "column/arrow_reader.h"
#include "expr/udf.h"

static tw_status export_rows(tw_arrow_export *array, tw_arrow_export *batch, const tw_column *rows, uint32_t count,
                             struct ArrowSchema *schema, struct ArrowArray *out) {
    TW_TRY(tw_arrow_export_add(batch, rows, count));
    TW_TRY(tw_arrow_export_schema(array, schema));
    tw_status status = tw_arrow_export_take(array, out);
    if (status != TW_OK) {
        schema->release(schema);
    }
    return status;
}

tw_status tw_argument_to_arrow(tw_results *results, uint32_t argument, uint32_t first, uint32_t count,
                               struct ArrowSchema *schema, struct ArrowArray *array, tw_error *err) {
    err->status = TW_OK;
    if (argument >= results->arguments.column_count || (uint64_t)first + count > results->arguments.row_count) {
        return tw_fail(err, TW_BAD_INDEX, "the call has no such argument, or not those rows");
    }
    tw_arena *scratch = results->call->out.arena;
    tw_arena_mark mark = tw_arena_here(scratch);
    tw_field field = {"argument", results->call->expr->arguments[argument]->type};
    tw_column rows = results->arguments.columns[argument];
    rows.values = (const char *)rows.values + ((size_t)first * tw_width_of(rows.kind));
    rows.marks = rows.marks ? rows.marks + first : NULL;
    tw_arrow_export batch;
    tw_status status = tw_arrow_export_init(&field, 1, TW_ARROW_NATIVE, scratch, &batch, err);
    if (status == TW_OK) {
        batch.children->name = "";
        status = export_rows(batch.children, &batch, &rows, count, schema, array);
        tw_arrow_export_clear(&batch);
    }
    tw_arena_rewind(scratch, mark);
    return tw_error_complete(err, status);
}

typedef struct {
    tw_results *results;
    uint32_t first; /* The row of the call that the array starts at. */
    tw_error *err;
} setting;

static tw_status fail_row(void *context, int64_t row, const char *fault) {
    const setting *job = context;
    tw_fail(job->err, TW_BAD_VALUE, "a function's result holds %s", fault);
    job->err->status = tw_results_fail(job->results, job->first + (uint32_t)row, TW_BAD_VALUE, job->err->message);
    return job->err->status;
}

static tw_status keep_rows(const tw_results *results, uint32_t first, const tw_column *from, uint32_t count) {
    tw_writer *out = &results->call->out;
    for (uint32_t row = 0; tw_is_view(from->kind) && row < count; row++) {
        TW_TRY(tw_view_keep((tw_view *)from->values + row, out->arena));
    }
    if (results->rows) {
        return tw_writer_scatter(out, from, results->rows + first, count);
    }
    size_t width = tw_width_of(from->kind);
    memcpy((char *)out->values + (first * width), from->values, count * width);
    for (uint32_t row = 0; from->marks && row < count; row++) {
        TW_TRY(from->marks[row] ? tw_writer_mark(out, first + row, from->marks[row]) : TW_OK);
    }
    return TW_OK;
}

static tw_status set_rows(setting *job, const struct ArrowSchema *schema, const struct ArrowArray *array) {
    tw_arena *scratch = job->results->call->out.arena;
    tw_arrow_reader reader;
    TW_TRY(tw_arrow_reader_make(&(tw_field){"result", job->results->call->expr->type}, schema, array, TW_ARROW_NATIVE,
                                scratch, &reader, job->err));
    for (uint32_t at = 0; at < array->length; at += TW_CHUNK_ROWS) {
        uint32_t count = (uint32_t)TW_MIN(array->length - at, TW_CHUNK_ROWS);
        tw_column rows;
        TW_TRY(tw_arrow_import_column(&reader, at, count, (tw_arrow_faults){fail_row, job}, scratch, &rows));
        TW_TRY(keep_rows(job->results, job->first + at, &rows, count));
    }
    return TW_OK;
}

tw_status tw_results_set_arrow(tw_results *results, uint32_t first, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, tw_error *err) {
    err->status = TW_OK;
    if (array->length < 0 || first + (uint64_t)array->length > results->arguments.row_count) {
        return tw_fail(err, TW_BAD_INDEX, "a function gave more results than it has rows");
    }
    return tw_error_complete(err, set_rows(&(setting){results, first, err}, schema, array));
}
