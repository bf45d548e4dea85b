/* A plan's life, and the building blocks of build.h. */
#include <stdlib.h>

#include "api/build.h"
#include "connect/source.h"

tw_plan *tw_plan_create(void) {
    tw_memory *memory = tw_memory_create();
    tw_plan *plan = memory ? tw_alloc_zeros(memory, sizeof *plan) : NULL;
    if (!plan) {
        if (memory) {
            tw_memory_destroy(memory);
        }
        return NULL;
    }
    plan->memory = memory;
    plan->arena = tw_arena_make(memory);
    plan->sources = plan->sinks = plan->order = tw_buffer_make(memory);
    return plan;
}

void tw_plan_destroy(tw_plan *plan) {
    if (!plan) {
        return;
    }
    for (size_t index = 0; index < plan->sources.size / sizeof(tw_source *); index++) {
        tw_source *source = ((tw_source **)plan->sources.data)[index];
        if (source->class->destroy) {
            source->class->destroy(source);
        }
    }
    tw_memory *memory = plan->memory;
    tw_buffer_free(&plan->sources);
    tw_buffer_free(&plan->sinks);
    tw_buffer_free(&plan->order);
    tw_arena_free(&plan->arena);
    tw_free(memory, plan, sizeof *plan);
    tw_memory_destroy(memory);
}

const tw_error *tw_plan_error(const tw_plan *plan) { return plan->error.status != TW_OK ? &plan->error : NULL; }

void tw_plan_set_origin(tw_plan *plan, const char *origin) {
    plan->origin = origin ? tw_build_allocated(plan, tw_arena_copy_text(&plan->arena, origin)) : NULL;
}

void tw_plan_set_name(tw_plan *plan, const char *name, tw_naming naming) {
    plan->name = name ? tw_build_allocated(plan, tw_arena_copy_text(&plan->arena, name)) : NULL;
    plan->naming = name ? naming : TW_NAME_GUESSED;
}

uint32_t tw_table_column_count(const tw_table *table) { return table->column_count; }

tw_field tw_table_column(const tw_table *table, uint32_t column) { return table->columns[column]; }

bool tw_build_check(tw_plan *plan, tw_status status, tw_error *err) {
    if (status != TW_OK && plan->error.status == TW_OK) {
        plan->error = err ? *err : plan->error;
        tw_error_complete(&plan->error, status);
        tw_error_set_origin(&plan->error, plan->origin);
    }
    return status == TW_OK;
}

void *tw_build_fail(tw_plan *plan, tw_status status, const char *format, ...) {
    tw_error err;
    va_list arguments;
    va_start(arguments, format);
    tw_build_check(plan, tw_vfail(&err, status, format, arguments), &err);
    va_end(arguments);
    return NULL;
}

void *tw_build_allocated(tw_plan *plan, void *allocated) {
    tw_build_check(plan, allocated ? TW_OK : TW_OUT_OF_MEMORY, NULL);
    return allocated;
}

tw_node *tw_build_node(tw_plan *plan, tw_node_kind kind, tw_node *const *inputs, uint32_t input_count,
                       uint32_t column_count) {
    for (uint32_t index = 0; index < input_count; index++) {
        if (!inputs[index]) {
            return NULL;
        }
        if (inputs[index]->plan != plan) {
            return tw_build_fail(plan, TW_BAD_VALUE, "tables of two plans cannot be combined");
        }
    }
    if (plan->has_run) {
        return tw_build_fail(plan, TW_BAD_VALUE, "a plan cannot change once it has a run");
    }
    if (column_count > TW_MAX_COLUMNS) {
        return tw_build_fail(plan, TW_OVER_LIMIT, "a table may have %d columns, counting its id, not %u",
                             TW_MAX_COLUMNS, column_count);
    }
    tw_node *node = tw_build_allocated(plan, tw_node_create(plan, kind, inputs, input_count));
    if (node && node->depth > TW_MAX_PLAN_DEPTH) {
        return tw_build_fail(plan, TW_OVER_LIMIT, "a pipeline may be %d operators deep", TW_MAX_PLAN_DEPTH);
    }
    plan->depth = node ? TW_MAX(plan->depth, node->depth) : plan->depth;
    if (node && column_count) {
        node->columns = TW_BUILD_ARRAY(plan, tw_field, column_count);
        node->column_count = column_count;
    }
    return node && node->columns ? node : NULL;
}

bool tw_build_column(tw_node *node, uint32_t column, const char *name, tw_type type) {
    tw_plan *plan = node->plan;
    tw_error err = {0};
    if (!tw_build_check(plan, tw_type_keep(&type, &plan->arena, &err), &err)) {
        return false;
    }
    node->columns[column].name = tw_build_allocated(plan, tw_arena_copy_text(&plan->arena, name));
    node->columns[column].type = type;
    return node->columns[column].name;
}

bool tw_build_column_list(tw_table *table, const uint32_t *columns, uint32_t count, tw_column_list *out) {
    for (uint32_t index = 0; index < count; index++) {
        if (columns[index] >= table->column_count) {
            return tw_build_fail(table->plan, TW_BAD_KEY, "the table has no column %u", columns[index]);
        }
    }
    *out = (tw_column_list){TW_COPY(&table->plan->arena, uint32_t, columns, count), count};
    return tw_build_allocated(table->plan, (void *)out->at);
}

bool tw_build_reads(tw_table *table, const tw_expr *expr) {
    if (table && expr && expr->table && expr->table != table) {
        return tw_build_fail(table->plan, TW_BAD_VALUE, "an expression reads a table other than the one it is used on");
    }
    return table && expr;
}

tw_node *tw_build_projection(tw_node *input, uint32_t column_count) {
    tw_node *node = input ? tw_build_node(input->plan, TW_NODE_PROJECT, &input, 1, column_count) : NULL;
    if (node) {
        node->column_count = column_count;
        node->exprs = TW_BUILD_ARRAY(node->plan, tw_expr *, column_count);
    }
    return node && node->exprs ? node : NULL;
}

bool tw_build_set(tw_node *projection, uint32_t column, const char *name, tw_expr *expr) {
    if (!projection || !tw_build_reads(projection->inputs[0], expr)) {
        return false;
    }
    projection->exprs[column] = expr;
    projection->columns[column] = (tw_field){name, expr->type};
    return true;
}

bool tw_build_pass(tw_node *projection, uint32_t first, uint32_t from, uint32_t count) {
    bool is_built = projection;
    for (uint32_t index = 0; is_built && index < count; index++) {
        tw_node *input = projection->inputs[0];
        is_built = tw_build_set(projection, first + index, input->columns[from + index].name,
                                tw_expr_column(input, from + index));
    }
    return is_built;
}

tw_node *tw_build_guard(tw_node *input, tw_column_list columns, const char *subject) {
    tw_node *node = input ? tw_build_node(input->plan, TW_NODE_GUARD, &input, 1, 0) : NULL;
    if (node) {
        node->guard.columns = columns;
        node->guard.subject = subject;
    }
    return node;
}
