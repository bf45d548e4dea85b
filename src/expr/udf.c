/* Calls to users' functions. */
#include "expr/udf.h"

tw_status tw_results_set(tw_results *results, uint32_t row, const tw_value *value) {
    tw_call *call = results->call;
    if (TW_LIKELY(value->kind == call->out.kind && value->kind != TW_TUPLE && !tw_is_array(value->kind))) {
        return tw_writer_set(&call->out, tw_result_place(results, row), value);
    }
    tw_value result = *value;
    tw_status status =
        value->kind == TW_ERROR ? TW_BAD_TYPE : tw_value_conform(&result, call->expr->type, call->out.arena);
    if (status == TW_BAD_TYPE) {
        return tw_call_fail(call, tw_result_place(results, row), status, "a function declared to return %s returned %s",
                            tw_type_name(call->expr->type).text, tw_value_type_name(value).text);
    }
    return status == TW_OK ? tw_writer_set(&call->out, tw_result_place(results, row), &result) : status;
}

tw_status tw_results_fail(tw_results *results, uint32_t row, tw_status status, const char *message) {
    return tw_call_fail(results->call, tw_result_place(results, row), status, "%s", message);
}

static tw_status invoke(void *context) {
    tw_results *results = context;
    const tw_udf *udf = &results->call->expr->udf;
    return udf->call(udf->context, &results->arguments, results);
}

static tw_status inherit_nones(tw_call *call, const tw_column *argument) {
    bool may_hold_none = argument->marks || argument->kind == TW_NONE || argument->kind == TW_ANY;
    for (uint32_t row = 0; may_hold_none && row < call->row_count; row++) {
        bool becomes_none = !tw_call_skips(call, row) && tw_value_at(argument, row).kind == TW_NONE;
        TW_TRY(becomes_none ? tw_writer_mark(&call->out, row, TW_MARK_NONE) : TW_OK);
    }
    return TW_OK;
}

tw_status tw_rows_to_call(tw_call *call, const tw_row **rows, uint32_t *count) {
    for (uint32_t index = 0; call->expr->udf.propagates_none && index < call->expr->argument_count; index++) {
        TW_TRY(inherit_nones(call, &call->arguments[index]));
    }
    *rows = tw_all_rows();
    *count = call->row_count;
    if (call->out.marks) {
        tw_row *unmarked = TW_ARRAY(&call->scope->worker->scratch, tw_row, *count);
        TW_TRY_ALLOC(unmarked);
        *count = tw_select_rows(call->out.marks, *count, TW_MARK_VALUE, unmarked);
        *rows = unmarked;
    }
    return TW_OK;
}

tw_status tw_call_adopt(tw_call *call, const tw_column *results, const tw_row *rows, uint32_t count) {
    if (count < call->row_count) {
        return tw_writer_scatter(&call->out, results, rows, count);
    }
    call->out.values = (void *)results->values;
    call->out.marks = (uint8_t *)results->marks;
    return TW_OK;
}

tw_status tw_call_udf(tw_call *call, const tw_row *rows, uint32_t count) {
    if (count == 0) {
        return TW_OK;
    }
    tw_worker *worker = call->scope->worker;
    if (call->early) {
        tw_column known = call->early->results;
        TW_TRY(count < call->row_count ? tw_column_gather(&known, rows, count, &worker->scratch, &known) : TW_OK);
        return tw_call_adopt(call, &known, rows, count);
    }
    tw_results results = {
        call, count < call->row_count ? rows : NULL, {count, call->expr->argument_count, call->arguments, NULL}};
    if (count < call->row_count) {
        tw_column *chosen = TW_ARRAY(&worker->scratch, tw_column, call->expr->argument_count);
        TW_TRY_ALLOC(chosen);
        for (uint32_t index = 0; index < call->expr->argument_count; index++) {
            TW_TRY(tw_column_gather(&call->arguments[index], rows, count, &worker->scratch, &chosen[index]));
        }
        results.arguments.columns = chosen;
    }
    tw_status status = tw_call_on_lead(worker, invoke, &results);
    if (status != TW_OK) {
        tw_error_complete(&worker->error, status);
        tw_error_set_origin(&worker->error, call->expr->origin);
    }
    return status;
}
