#include "expr/expr.h"

#include "expr/registry.h"

/* A subexpression counts each time that it is used, so doubling one again and again meets this soon. */
enum { MAX_EXPR_SIZE = 1000000 };

static void derive_facts(tw_expr *expr) {
    bool is_udf = expr->form == TW_EXPR_UDF;
    expr->depth = expr->size = 1;
    expr->is_total = !is_udf && (expr->form != TW_EXPR_CALL || expr->function->is_total);
    expr->calls_udf = is_udf;
    expr->calls_nondeterministic_udf = is_udf && !expr->udf.is_deterministic;
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        const tw_expr *argument = expr->arguments[index];
        expr->depth = TW_MAX(expr->depth, argument->depth + 1);
        expr->size = TW_MIN(expr->size + argument->size, MAX_EXPR_SIZE + 1);
        expr->is_total &= argument->is_total;
        expr->calls_udf |= argument->calls_udf;
        expr->calls_nondeterministic_udf |= argument->calls_nondeterministic_udf;
    }
}

static tw_status make(const tw_expr_maker *maker, tw_expr shape, tw_expr *const *arguments, uint32_t count,
                      tw_expr **out) {
    shape.origin = maker->origin;
    TW_TRY(tw_type_keep(&shape.type, maker->arena, maker->err));
    shape.arguments = TW_COPY(maker->arena, tw_expr *, arguments, count);
    shape.argument_count = count;
    TW_TRY_ALLOC(shape.arguments);
    for (uint32_t index = 0; index < count; index++) {
        const tw_table *table = arguments[index]->table;
        if (table && shape.table && table != shape.table) {
            return tw_fail(maker->err, TW_BAD_VALUE, "an expression cannot mix the columns of two tables");
        }
        shape.table = table ? table : shape.table;
    }
    derive_facts(&shape);
    if (shape.depth > TW_MAX_EXPR_DEPTH || shape.size > MAX_EXPR_SIZE) {
        return tw_fail(maker->err, TW_OVER_LIMIT,
                       "an expression may nest %d deep and have %d parts; compute this one in steps, as columns",
                       TW_MAX_EXPR_DEPTH, MAX_EXPR_SIZE);
    }
    *out = TW_COPY(maker->arena, tw_expr, &shape, 1);
    return *out ? TW_OK : TW_OUT_OF_MEMORY;
}

tw_status tw_make_column(const tw_expr_maker *maker, const tw_table *table, uint32_t column, tw_type type,
                         tw_expr **out) {
    return make(maker, (tw_expr){.form = TW_EXPR_COLUMN, .type = type, .column = column, .table = table}, NULL, 0, out);
}

tw_status tw_make_constant(const tw_expr_maker *maker, tw_value value, tw_expr **out) {
    if (value.kind == TW_ERROR || value.kind >= TW_ANY) {
        return tw_fail(maker->err, TW_BAD_TYPE, "a constant must be a value of a definite type");
    }
    if (tw_is_view(value.kind)) {
        value.as_bytes.data = tw_arena_copy(maker->arena, value.as_bytes.data, value.as_bytes.size);
        TW_TRY_ALLOC(value.as_bytes.data);
    }
    tw_expr shape = {.form = TW_EXPR_CONSTANT, .type = tw_type_of_value(&value), .constant = value};
    return make(maker, shape, NULL, 0, out);
}

static tw_status make_conversion(const tw_expr_maker *maker, const tw_function *function, tw_expr *value, tw_type type,
                                 tw_expr **out) {
    return make(maker, (tw_expr){.form = TW_EXPR_CALL, .type = type, .function = function}, &value, 1, out);
}

tw_status tw_make_cast(const tw_expr_maker *maker, tw_expr *value, tw_type type, tw_expr **out) {
    TW_TRY_ALLOC(type.kind != TW_ERROR);
    if (tw_type_equal(value->type, type)) {
        *out = value;
        return TW_OK;
    }
    const tw_function *function = tw_find_cast(value->type, type);
    if (!function) {
        return tw_fail(maker->err, TW_BAD_TYPE, "cannot cast %s to %s", tw_type_name(value->type).text,
                       tw_type_name(type).text);
    }
    return make_conversion(maker, function, value, type, out);
}

tw_status tw_make_declare(const tw_expr_maker *maker, tw_expr *value, tw_type type, tw_expr **out) {
    if (tw_type_widens(value->type, type)) {
        return tw_make_cast(maker, value, type, out);
    }
    return make_conversion(maker, tw_declare_function(), value, type, out);
}

tw_status tw_make_numeric_key(const tw_expr_maker *maker, tw_expr *number, tw_expr **out) {
    return make_conversion(maker, tw_numeric_key_function(), number, tw_type_of(TW_ANY), out);
}

tw_status tw_make_call(const tw_expr_maker *maker, const char *function, tw_expr *const *arguments, uint32_t count,
                       tw_expr **out) {
    tw_type *types = TW_ARRAY(maker->arena, tw_type, count);
    tw_expr **converted = TW_ARRAY(maker->arena, tw_expr *, count);
    const tw_value **constants = TW_ARRAY(maker->arena, const tw_value *, count);
    TW_TRY_ALLOC(types && converted && constants);
    for (uint32_t index = 0; index < count; index++) {
        types[index] = arguments[index]->type;
        constants[index] = arguments[index]->form == TW_EXPR_CONSTANT ? &arguments[index]->constant : NULL;
    }
    tw_expr shape = {.form = TW_EXPR_CALL};
    TW_TRY(tw_find_function(function, &(tw_typing){types, constants, count, maker->arena}, &shape.function, &shape.type,
                            maker->err));
    for (uint32_t index = 0; index < count; index++) {
        tw_type wanted = tw_parameter_type(shape.function, index, types[index], shape.type);
        TW_TRY(tw_make_cast(maker, arguments[index], wanted, &converted[index]));
    }
    return make(maker, shape, converted, count, out);
}

tw_status tw_make_udf(const tw_expr_maker *maker, const tw_udf *udf, tw_expr *const *arguments, uint32_t count,
                      tw_expr **out) {
    for (uint32_t index = 0; index < count; index++) {
        if (arguments[index]->type.is_future) {
            return tw_refuse_arguments("function", "apply", &arguments[index]->type, 1, maker->err);
        }
    }
    if (udf->propagates_none && !tw_holds_none(udf->type)) {
        return tw_fail(maker->err, TW_BAD_TYPE, "a function that propagates None needs an optional type");
    }
    tw_expr call = {.form = TW_EXPR_UDF, .type = udf->type, .udf = *udf};
    call.udf.name = udf->name ? tw_arena_copy_text(maker->arena, udf->name) : NULL;
    TW_TRY_ALLOC(call.udf.name || !udf->name);
    return make(maker, call, arguments, count, out);
}

void tw_expr_mark_columns(const tw_expr *expr, bool *is_read) {
    if (expr->form == TW_EXPR_COLUMN) {
        is_read[expr->column] = true;
    }
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        tw_expr_mark_columns(expr->arguments[index], is_read);
    }
}

tw_expr *tw_expr_substitute(tw_expr *expr, tw_expr *const *columns, tw_arena *arena) {
    if (expr->argument_count == 0) {
        return expr->form == TW_EXPR_COLUMN ? columns[expr->column] : expr;
    }
    tw_expr *copy = TW_COPY(arena, tw_expr, expr, 1);
    tw_expr **arguments = TW_ARRAY(arena, tw_expr *, expr->argument_count);
    if (!copy || !arguments) {
        return NULL;
    }
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        arguments[index] = tw_expr_substitute(expr->arguments[index], columns, arena);
        if (!arguments[index]) {
            return NULL;
        }
    }
    copy->arguments = arguments;
    derive_facts(copy);
    return copy;
}

tw_type tw_expr_type(const tw_expr *expr) { return expr->type; }
