/* The builders of thalweg/expr.h. */
#include "api/build.h"

/* One attempt to make an expression. */
typedef struct {
    tw_plan *plan;
    tw_expr_maker maker;
    tw_expr *made;
    tw_error err;
} attempt;

static bool begin(attempt *self, tw_plan *plan, tw_expr *const *arguments, uint32_t count) {
    self->plan = plan;
    self->maker = (tw_expr_maker){&plan->arena, plan->origin, &self->err};
    self->err.status = TW_OK;
    for (uint32_t index = 0; index < count; index++) {
        if (!arguments[index]) {
            return false;
        }
    }
    return true;
}

static tw_expr *end(attempt *self, tw_status status) {
    if (!tw_build_check(self->plan, status, &self->err)) {
        return NULL;
    }
    self->plan->expr_depth = TW_MAX(self->plan->expr_depth, self->made->depth);
    return self->made;
}

tw_expr *tw_expr_column(tw_table *table, uint32_t column) {
    attempt it;
    if (!table || !begin(&it, table->plan, NULL, 0)) {
        return NULL;
    }
    if (column >= table->column_count) {
        return tw_build_fail(table->plan, TW_BAD_KEY, "the table has no column %u", column);
    }
    return end(&it, tw_make_column(&it.maker, table, column, table->columns[column].type, &it.made));
}

tw_expr *tw_expr_named(tw_table *table, const char *name) {
    for (uint32_t column = 0; table && column < table->column_count; column++) {
        if (strcmp(table->columns[column].name, name) == 0) {
            return tw_expr_column(table, column);
        }
    }
    return table ? tw_build_fail(table->plan, TW_BAD_KEY, "the table has no column `%s`", name) : NULL;
}

tw_expr *tw_expr_constant(tw_plan *plan, tw_value value) {
    attempt it;
    return begin(&it, plan, NULL, 0) ? end(&it, tw_make_constant(&it.maker, value, &it.made)) : NULL;
}

tw_expr *tw_expr_call(tw_plan *plan, const char *function, tw_expr *const *arguments, uint32_t count) {
    attempt it;
    return begin(&it, plan, arguments, count) ? end(&it, tw_make_call(&it.maker, function, arguments, count, &it.made))
                                              : NULL;
}

tw_expr *tw_expr_cast(tw_plan *plan, tw_expr *value, tw_type type) {
    attempt it;
    return begin(&it, plan, &value, 1) ? end(&it, tw_make_cast(&it.maker, value, type, &it.made)) : NULL;
}

tw_expr *tw_expr_declare(tw_plan *plan, tw_expr *value, tw_type type) {
    attempt it;
    return begin(&it, plan, &value, 1) ? end(&it, tw_make_declare(&it.maker, value, type, &it.made)) : NULL;
}

tw_expr *tw_expr_udf(tw_plan *plan, const tw_udf *udf, tw_expr *const *arguments, uint32_t count) {
    attempt it;
    return begin(&it, plan, arguments, count) ? end(&it, tw_make_udf(&it.maker, udf, arguments, count, &it.made))
                                              : NULL;
}

tw_expr *tw_build_numeric_key(tw_plan *plan, tw_expr *number) {
    attempt it;
    return begin(&it, plan, &number, 1) ? end(&it, tw_make_numeric_key(&it.maker, number, &it.made)) : NULL;
}

tw_expr *tw_build_id(tw_node *table, tw_column_list columns, uint32_t offset) {
    tw_expr **values = TW_BUILD_ARRAY(table->plan, tw_expr *, columns.count);
    for (uint32_t index = 0; values && index < columns.count; index++) {
        values[index] = tw_expr_column(table, offset + columns.at[index]);
    }
    return values ? tw_expr_call(table->plan, "pointer_from", values, columns.count) : NULL;
}
