#include "expr/evaluate.h"

#include "expr/registry.h"

static tw_status inherit_errors(tw_call *call) {
    for (uint32_t index = 0; index < call->expr->argument_count; index++) {
        const uint8_t *marks = call->arguments[index].marks;
        if (marks && memchr(marks, TW_MARK_ERROR, call->row_count)) {
            for (uint32_t row = 0; row < call->row_count; row++) {
                TW_TRY(marks[row] == TW_MARK_ERROR ? tw_writer_mark(&call->out, row, TW_MARK_ERROR) : TW_OK);
            }
        }
    }
    return TW_OK;
}

const tw_early_call *tw_find_early_call(const tw_expr *expr, const tw_scope *scope) {
    const tw_early_call *found = scope->rows ? NULL : scope->early;
    while (found && (found->expr != expr || found->is_guarded != scope->is_guarded)) {
        found = found->next;
    }
    return found;
}

TW_INLINE tw_status begin_call(const tw_expr *expr, const tw_scope *scope, tw_call *out) {
    tw_arena *scratch = &scope->worker->scratch;
    const tw_early_call *early = TW_UNLIKELY(scope->early) ? tw_find_early_call(expr, scope) : NULL;
    tw_column *arguments = TW_ARRAY(scratch, tw_column, expr->argument_count);
    TW_TRY_ALLOC(arguments);
    for (uint32_t index = 0; !early && index < expr->argument_count; index++) {
        TW_TRY(tw_evaluate(expr->arguments[index], scope, &arguments[index]));
    }
    *out = (tw_call){expr, scope, early ? early->arguments : arguments, scope->row_count, .early = early};
    TW_TRY(tw_writer_open(&out->out, expr->type.kind, out->row_count, scratch));
    return inherit_errors(out);
}

tw_status tw_begin_call(const tw_expr *expr, const tw_scope *scope, tw_call *out) {
    return begin_call(expr, scope, out);
}

static tw_status evaluate_call(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    tw_call call;
    TW_TRY(begin_call(expr, scope, &call));
    TW_TRY(expr->form == TW_EXPR_UDF ? scope->udfs->run(scope->udfs, &call) : expr->function->kernel(&call));
    *out = tw_writer_column(&call.out);
    return TW_OK;
}

tw_status tw_evaluate(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    tw_arena *scratch = &scope->worker->scratch;
    if (expr->form == TW_EXPR_COLUMN) {
        *out = scope->chunk->columns[expr->column];
        return scope->rows ? tw_column_gather(out, scope->rows, scope->row_count, scratch, out) : TW_OK;
    }
    if (expr->form == TW_EXPR_CONSTANT) {
        return tw_column_repeat(expr->type.kind, &expr->constant, scope->row_count, scratch, out);
    }
    if (expr->form == TW_EXPR_CALL && expr->function->control) {
        return expr->function->control(expr, scope, out);
    }
    return evaluate_call(expr, scope, out);
}

tw_status tw_evaluate_into(const tw_expr *expr, const tw_scope *scope, const tw_row *rows, uint32_t count,
                           tw_writer *out) {
    if (count == 0) {
        return TW_OK;
    }
    tw_scope narrowed = *scope;
    if (count < scope->row_count) {
        narrowed.rows = rows;
        narrowed.row_count = count;
        if (scope->rows) {
            tw_row *composed = TW_ARRAY(&scope->worker->scratch, tw_row, count);
            TW_TRY_ALLOC(composed);
            for (uint32_t index = 0; index < count; index++) {
                composed[index] = scope->rows[rows[index]];
            }
            narrowed.rows = composed;
        }
    }
    tw_column results;
    TW_TRY(tw_evaluate(expr, &narrowed, &results));
    return tw_writer_scatter(out, &results, rows, count);
}

tw_status tw_call_fail(tw_call *call, uint32_t row, tw_status status, const char *format, ...) {
    if (tw_call_skips(call, row)) {
        return TW_OK;
    }
    TW_TRY(tw_writer_mark(&call->out, row, TW_MARK_ERROR));
    if (call->scope->is_guarded) {
        return TW_OK;
    }
    tw_error fault;
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(&fault, status, format, arguments);
    va_end(arguments);
    tw_error_set_origin(&fault, call->expr->origin);
    const tw_scope *scope = call->scope;
    if (call->parts) {
        const tw_call_part *part = call->parts;
        for (; row >= part->count; part++) {
            row -= part->count;
        }
        scope = part->call.scope;
        row = part->rows[row];
    }
    return tw_report_row(scope->scene ? scope->scene : &(tw_scene){0}, scope->chunk,
                         scope->rows ? scope->rows[row] : row, scope->column, &fault, scope->worker);
}
