#include "ops/call_key.h"

static tw_status hash_views(tw_column *column, uint32_t row_count, tw_arena *scratch) {
    uint64_t *hashes = TW_ZEROS(scratch, uint64_t, row_count);
    TW_TRY_ALLOC(hashes);
    for (uint32_t row = 0; row < row_count; row++) {
        if (!tw_mark_at(column, row)) {
            tw_bytes bytes = tw_view_bytes((const tw_view *)column->values + row);
            hashes[row] = tw_hash_bytes(bytes.data, bytes.size);
        }
    }
    *column = (tw_column){TW_INT, hashes, column->marks};
    return TW_OK;
}

tw_status tw_call_keys(const tw_call *call, const tw_call_key **out) {
    tw_arena *scratch = &call->scope->worker->scratch;
    uint32_t count = call->expr->argument_count;
    tw_column *arguments = TW_COPY(scratch, tw_column, call->arguments, count);
    tw_cell *cells = TW_ARRAY(scratch, tw_cell, count);
    tw_call_key *keys = TW_ARRAY(scratch, tw_call_key, call->row_count);
    TW_TRY_ALLOC(arguments && cells && keys);
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(tw_is_view(arguments[index].kind) ? hash_views(&arguments[index], call->row_count, scratch) : TW_OK);
        /* Under fill_error an argument can be an Error in any run. */
        cells[index] = (tw_cell){.column = index, .kind = arguments[index].kind, .can_be_marked = true};
    }
    tw_layout layout = tw_layout_make(cells, count, false);
    const char *records = NULL;
    tw_column ids;
    TW_TRY(tw_pack(&layout, &(tw_chunk){call->row_count, count, arguments, NULL}, scratch, &records));
    TW_TRY(tw_evaluate(&(tw_expr){.form = TW_EXPR_COLUMN, .column = TW_ID}, call->scope, &ids));
    for (uint32_t row = 0; row < call->row_count; row++) {
        keys[row] = (tw_call_key){((const tw_id *)ids.values)[row],
                                  tw_hash_bytes(records + ((size_t)row * layout.width), layout.width)};
    }
    *out = keys;
    return TW_OK;
}
