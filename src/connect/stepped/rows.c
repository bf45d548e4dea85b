/* Gathers a step's rows, and checks their types. */
#include "column/arrow_import.h"
#include "connect/stepped/stepped.h"

void tw_step_rows_init(tw_step_rows *rows, tw_stepped *input) {
    rows->input = input;
    for (int sign = 0; sign < 2; sign++) {
        rows->batches[sign] = tw_batch_make(&input->shapes[sign], input->host->memory);
    }
}

void tw_step_rows_free(tw_step_rows *rows) {
    tw_batch_free(&rows->batches[TW_RETRACTIONS]);
    tw_batch_free(&rows->batches[TW_INSERTIONS]);
}

static tw_status find_batch(tw_step_rows *rows, bool is_deletion, tw_batch **batch, tw_error *err) {
    *batch = &rows->batches[is_deletion ? TW_RETRACTIONS : TW_INSERTIONS];
    return is_deletion && rows->input->is_append_only
               ? tw_fail(err, TW_BAD_VALUE, "cannot delete a row from an input that is append-only")
               : TW_OK;
}

tw_status tw_step_rows_add(tw_step_rows *rows, const tw_value *values, bool is_deletion, tw_error *err) {
    tw_batch *batch = NULL;
    TW_TRY(find_batch(rows, is_deletion, &batch, err));
    for (uint32_t index = 0; index < batch->shape->kept.count; index++) {
        const tw_field *field = &batch->shape->fields[index + 1];
        const tw_value *value = &values[index];
        if (value->kind == TW_ERROR || !tw_value_can_be_stored(value, field->type)) {
            return tw_fail(err, TW_BAD_TYPE, "column `%s` is %s, but was given %s", field->name,
                           tw_type_name(field->type).text, tw_value_type_name(value).text);
        }
        bool has_bytes = tw_is_view(value->kind) && !tw_is_mark(value->kind);
        TW_TRY(has_bytes && value->as_bytes.size >= TW_MAX_VIEW_BYTES ? TW_OVER_LIMIT : TW_OK);
    }
    return tw_batch_append_row(batch, values, 1);
}

static tw_status import_all(const tw_arrow_changes *changes, tw_arena *scratch, tw_batch *to, tw_error *err) {
    tw_arrow_import import;
    TW_TRY(tw_arrow_import_begin(changes, to->shape->fields + 1, to->shape->kept.count, scratch, &import, err));
    uint64_t row_count = (uint64_t)changes->array->length;
    for (uint64_t first = 0; first < row_count; first += TW_CHUNK_ROWS) {
        tw_arena_mark mark = tw_arena_here(scratch);
        uint32_t count = (uint32_t)TW_MIN(row_count - first, TW_CHUNK_ROWS);
        tw_chunk chunk;
        TW_TRY(tw_arrow_import_rows(&import, first, count, scratch, &chunk, err));
        TW_TRY(tw_batch_append(to, &chunk, tw_all_rows(), count));
        tw_arena_rewind(scratch, mark);
    }
    return TW_OK;
}

tw_status tw_step_rows_add_arrow(tw_step_rows *rows, const tw_arrow_changes *changes, tw_error *err) {
    tw_batch *batch = NULL;
    TW_TRY(find_batch(rows, changes->is_retraction, &batch, err));
    tw_arena scratch = tw_arena_make(rows->input->host->memory);
    tw_status status = import_all(changes, &scratch, batch, err);
    tw_arena_free(&scratch);
    return status;
}
