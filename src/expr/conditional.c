/* Functions that compute some arguments only for the rows that need them. */
#include "expr/registry.h"

/* A result that is put together from several arguments, and room for a list of rows. */
typedef struct {
    tw_writer out;
    tw_row *rows;
} patchwork;

static tw_status begin(patchwork *work, const tw_expr *expr, const tw_scope *scope) {
    work->rows = TW_ARRAY(&scope->worker->scratch, tw_row, scope->row_count);
    TW_TRY_ALLOC(work->rows);
    return tw_writer_open(&work->out, expr->type.kind, scope->row_count, &scope->worker->scratch);
}

/* Computes `branch` for the rows where `condition` is `wanted`. */
static tw_status take_branch(patchwork *work, const tw_column *condition, bool wanted, const tw_expr *branch,
                             const tw_scope *scope) {
    uint32_t count = tw_select_rows(condition->values, scope->row_count, wanted, work->rows);
    if (condition->marks) {
        uint32_t unmarked = 0;
        for (uint32_t index = 0; index < count; index++) {
            work->rows[unmarked] = work->rows[index];
            unmarked += condition->marks[work->rows[index]] == TW_MARK_VALUE;
        }
        count = unmarked;
    }
    return tw_evaluate_into(branch, scope, work->rows, count, &work->out);
}

/* Gives each marked row of `from` its mark in the result, unless it has one. */
static tw_status copy_marks(patchwork *work, const tw_column *from) {
    for (uint32_t row = 0; from->marks && row < work->out.capacity; row++) {
        if (from->marks[row] && !(work->out.marks && work->out.marks[row])) {
            TW_TRY(tw_writer_mark(&work->out, row, from->marks[row]));
        }
    }
    return TW_OK;
}

static tw_status if_else(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    tw_column condition;
    patchwork work;
    TW_TRY(tw_evaluate(expr->arguments[0], scope, &condition));
    TW_TRY(begin(&work, expr, scope));
    TW_TRY(copy_marks(&work, &condition));
    TW_TRY(take_branch(&work, &condition, true, expr->arguments[1], scope));
    TW_TRY(take_branch(&work, &condition, false, expr->arguments[2], scope));
    *out = tw_writer_column(&work.out);
    return TW_OK;
}

/* The variant is the value of the left side that leaves the result to the right side. */
static tw_status and_or(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    uint8_t undecided = (uint8_t)expr->function->variant;
    tw_column left;
    tw_column right = {0};
    patchwork work;
    TW_TRY(tw_evaluate(expr->arguments[0], scope, &left));
    TW_TRY(begin(&work, expr, scope));
    TW_TRY(copy_marks(&work, &left));
    /* Where nobody can tell, computing every row is cheaper than choosing some. */
    TW_TRY(expr->arguments[1]->is_total ? tw_evaluate(expr->arguments[1], scope, &right) : TW_OK);
    uint8_t *restrict results = work.out.values;
    const uint8_t *a = left.values;
    const uint8_t *b = right.values;
    if (b && !right.marks) {
        for (uint32_t row = 0, count = scope->row_count; row < count; row++) {
            results[row] = undecided ? a[row] & b[row] : a[row] | b[row];
        }
    } else {
        memcpy(results, a, scope->row_count);
        TW_TRY(take_branch(&work, &left, undecided, expr->arguments[1], scope));
    }
    *out = tw_writer_column(&work.out);
    return TW_OK;
}

/* Each argument replaces the rows that those before it left with the variant's mark: coalesce and fill_error. */
static tw_status replace_marked(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    uint8_t mark = (uint8_t)expr->function->variant;
    tw_scope first = *scope;
    first.is_guarded |= mark == TW_MARK_ERROR;
    TW_TRY(tw_evaluate(expr->arguments[0], &first, out));
    if (!out->marks) {
        return TW_OK;
    }
    patchwork work;
    TW_TRY(begin(&work, expr, scope));
    TW_TRY(tw_writer_scatter(&work.out, out, tw_all_rows(), scope->row_count));
    for (uint32_t index = 1; index < expr->argument_count; index++) {
        uint32_t count = tw_select_rows(work.out.marks, scope->row_count, mark, work.rows);
        TW_TRY(tw_evaluate_into(expr->arguments[index], scope, work.rows, count, &work.out));
    }
    *out = tw_writer_column(&work.out);
    return TW_OK;
}

/* The variant is the mark for rows where a further argument is None: require and pending_unless. */
static tw_status require(const tw_expr *expr, const tw_scope *scope, tw_column *out) {
    patchwork work;
    TW_TRY(begin(&work, expr, scope));
    for (uint32_t index = 1; index < expr->argument_count; index++) {
        tw_column needed;
        TW_TRY(tw_evaluate(expr->arguments[index], scope, &needed));
        TW_TRY(copy_marks(&work, &needed));
    }
    if (!work.out.marks) {
        return tw_evaluate(expr->arguments[0], scope, out);
    }
    uint8_t absent = (uint8_t)expr->function->variant;
    for (uint32_t row = 0; absent != TW_MARK_NONE && row < scope->row_count; row++) {
        work.out.marks[row] = work.out.marks[row] == TW_MARK_NONE ? absent : work.out.marks[row];
    }
    uint32_t count = tw_select_rows(work.out.marks, scope->row_count, TW_MARK_VALUE, work.rows);
    TW_TRY(tw_evaluate_into(expr->arguments[0], scope, work.rows, count, &work.out));
    *out = tw_writer_column(&work.out);
    return TW_OK;
}

bool tw_always_computes_first_argument(const tw_function *function, bool *guards) {
    *guards = function->control == replace_marked && function->variant == TW_MARK_ERROR;
    return function->control != require;
}

/* Like tw_type_common(), except that Any absorbs nothing but None. */
static bool unify(const tw_type *arguments, uint32_t count, tw_arena *arena, tw_type *result) {
    *result = arguments[0];
    for (uint32_t index = 1; index < count; index++) {
        tw_kind a = result->kind;
        tw_kind b = arguments[index].kind;
        if (((a == TW_ANY) != (b == TW_ANY) && a != TW_NONE && b != TW_NONE) ||
            !tw_type_common(*result, arguments[index], arena, result)) {
            return false;
        }
    }
    return true;
}

static bool if_else_type(const tw_typing *call, tw_type *result) {
    return call->count == 3 && tw_type_equal(call->arguments[0], tw_type_of(TW_BOOL)) &&
           unify(call->arguments + 1, 2, call->arena, result);
}

static bool coalesce_type(const tw_typing *call, tw_type *result) {
    if (call->count == 0 || !unify(call->arguments, call->count, call->arena, result)) {
        return false;
    }
    for (uint32_t index = 0; index < call->count; index++) {
        result->is_optional &= tw_holds_none(call->arguments[index]);
    }
    return true;
}

static bool fill_error_type(const tw_typing *call, tw_type *result) {
    return call->count == 2 && tw_type_common(call->arguments[0], call->arguments[1], call->arena, result);
}

static bool require_type(const tw_typing *call, tw_type *result) {
    *result = call->count ? tw_type_with_none(call->arguments[0], true) : *result;
    return call->count > 0;
}

static bool carry_required_type(const tw_typing *call, tw_type *result) {
    return require_type(call, result) && !tw_has_future(call->arguments + 1, call->count - 1);
}

static bool pending_unless_type(const tw_typing *call, tw_type *result) {
    if (call->count != 2) {
        return false;
    }
    *result = call->arguments[0];
    result->is_future = true;
    return true;
}

#define LOGIC(symbol, undecided)                                                                                       \
    {.name = (symbol),                                                                                                 \
     .parameters = {TW_BOOL, TW_BOOL},                                                                                 \
     .parameter_count = 2,                                                                                             \
     .result = TW_BOOL,                                                                                                \
     .control = and_or,                                                                                                \
     .variant = (undecided),                                                                                           \
     .is_total = true}
#define REPLACEMENT(word, typing, mark)                                                                                \
    {.name = (word),                                                                                                   \
     .rule = (typing),                                                                                                 \
     .unified_arguments = UINT64_MAX,                                                                                  \
     .control = replace_marked,                                                                                        \
     .variant = (mark),                                                                                                \
     .is_total = true}

static const tw_function functions[] = {
    LOGIC("&", true),
    LOGIC("|", false),
    REPLACEMENT("coalesce", coalesce_type, TW_MARK_NONE),
    REPLACEMENT("fill_error", fill_error_type, TW_MARK_ERROR),
    {.name = "if_else", .rule = if_else_type, .unified_arguments = 6, .control = if_else, .is_total = true},
    {.name = "require", .rule = require_type, .control = require, .variant = TW_MARK_NONE, .is_total = true},
    {.name = "carry_either",
     .rule = if_else_type,
     .unified_arguments = 6,
     .control = if_else,
     .is_total = true,
     .takes_futures = true},
    {.name = "carry_required",
     .rule = carry_required_type,
     .control = require,
     .variant = TW_MARK_NONE,
     .is_total = true,
     .takes_futures = true},
    {.name = "pending_unless",
     .rule = pending_unless_type,
     .control = require,
     .variant = TW_MARK_PENDING,
     .is_total = true},
};

TW_FAMILY(tw_conditional_functions, functions)
