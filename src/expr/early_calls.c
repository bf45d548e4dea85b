/* Calls a function that wants more rows than a chunk has, once for several chunks, before any of them is evaluated.
 *
 * Each chunk is then evaluated as always, and finds the call's arguments and results in its scope. So memos and the
 * journal know nothing of this, and a call that cannot be made early is only made with fewer rows. */
#include "expr/registry.h"

/* Whether the parts are slices of one column, with no row left out. */
static bool lie_end_to_end(const tw_call_part *parts, size_t part_count, uint32_t argument) {
    const tw_column *first = &parts->call.arguments[argument];
    size_t at = 0;
    for (const tw_call_part *each = parts; each < parts + part_count; at += each++->count) {
        const tw_column *next = &each->call.arguments[argument];
        if (each->count < each->call.row_count ||
            (uintptr_t)next->values != (uintptr_t)first->values + (at * tw_width_of(first->kind)) ||
            (uintptr_t)next->marks != (first->marks ? (uintptr_t)first->marks + at : 0)) {
            return false;
        }
    }
    return true;
}

static tw_status join_column(const tw_call_part *parts, size_t part_count, uint32_t argument, uint32_t row_count,
                             tw_arena *scratch, tw_column *out) {
    if (lie_end_to_end(parts, part_count, argument)) {
        *out = parts->call.arguments[argument];
        return TW_OK;
    }
    tw_writer joined;
    TW_TRY(tw_writer_open(&joined, parts->call.arguments[argument].kind, row_count, scratch));
    size_t width = tw_width_of(joined.kind);
    size_t at = 0;
    for (const tw_call_part *each = parts; each < parts + part_count; at += each++->count) {
        const tw_column *from = &each->call.arguments[argument];
        tw_gather_values((char *)joined.values + (at * width), from->values, (uint32_t)width, each->rows, each->count);
        if (from->marks) {
            joined.marks = joined.marks ? joined.marks : tw_arena_zeros(scratch, row_count);
            TW_TRY_ALLOC(joined.marks);
            tw_gather_values(joined.marks + at, from->marks, 1, each->rows, each->count);
        }
    }
    *out = tw_writer_column(&joined);
    return TW_OK;
}

static tw_status call_once(tw_call_part *parts, size_t part_count, uint32_t row_count) {
    const tw_expr *expr = parts->call.expr;
    tw_arena *scratch = &parts->call.scope->worker->scratch;
    tw_column *arguments = TW_ARRAY(scratch, tw_column, expr->argument_count);
    TW_TRY_ALLOC(arguments);
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        TW_TRY(join_column(parts, part_count, index, row_count, scratch, &arguments[index]));
    }
    tw_call whole = {
        .expr = expr, .scope = parts->call.scope, .arguments = arguments, .row_count = row_count, .parts = parts};
    TW_TRY(tw_writer_open(&whole.out, expr->type.kind, row_count, scratch));
    TW_TRY(tw_call_udf(&whole, NULL, row_count));
    size_t at = 0;
    for (tw_call_part *each = parts; each < parts + part_count; at += each++->count) {
        tw_column results = {whole.out.kind, (char *)whole.out.values + (at * tw_width_of(whole.out.kind)),
                             whole.out.marks ? whole.out.marks + at : NULL};
        TW_TRY(tw_call_adopt(&each->call, &results, each->rows, each->count));
    }
    return TW_OK;
}

static tw_status call_early(const tw_expr *expr, tw_scope *scopes, size_t count) {
    tw_arena *scratch = &scopes->worker->scratch;
    tw_call_part *parts = TW_ARRAY(scratch, tw_call_part, count);
    tw_early_call *made = TW_ARRAY(scratch, tw_early_call, count);
    TW_TRY_ALLOC(parts && made);
    for (size_t index = 0; index < count; index++) {
        TW_TRY(tw_begin_call(expr, &scopes[index], &parts[index].call));
        TW_TRY(tw_rows_to_call(&parts[index].call, &parts[index].rows, &parts[index].count));
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t row_count = parts[end++].count;
        while (end < count && row_count + parts[end].count <= expr->udf.batch_rows) {
            row_count += parts[end++].count;
        }
        TW_TRY(call_once(parts + first, end - first, (uint32_t)row_count));
    }
    for (size_t index = 0; index < count; index++) {
        const tw_call *call = &parts[index].call;
        made[index] = (tw_early_call){expr, scopes->is_guarded, call->arguments, tw_writer_column(&call->out),
                                      scopes[index].early};
        scopes[index].early = &made[index];
    }
    return TW_OK;
}

static void set_guard(tw_scope *scopes, size_t count, bool is_guarded) {
    for (size_t index = 0; index < count; index++) {
        scopes[index].is_guarded = is_guarded;
    }
}

tw_status tw_make_early_calls(const tw_expr *expr, bool only_deterministic, tw_scope *scopes, size_t count) {
    if (!expr->calls_udf || tw_find_early_call(expr, scopes)) {
        return TW_OK;
    }
    bool was_guarded = scopes->is_guarded;
    bool guards = false;
    uint32_t sure_count = expr->form == TW_EXPR_CALL && expr->function->control
                              ? tw_always_computes_first_argument(expr->function, &guards)
                              : expr->argument_count;
    set_guard(scopes, count, was_guarded || guards);
    for (uint32_t index = 0; index < sure_count; index++) {
        TW_TRY(tw_make_early_calls(expr->arguments[index], only_deterministic, scopes, count));
    }
    set_guard(scopes, count, was_guarded);
    bool is_wanted = expr->form == TW_EXPR_UDF && expr->udf.batch_rows > TW_CHUNK_ROWS &&
                     (expr->udf.is_deterministic || !only_deterministic);
    return is_wanted ? call_early(expr, scopes, count) : TW_OK;
}
