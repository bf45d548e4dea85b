#include "plan/explain.h"

enum { USUAL_LINE_BYTES = 64 };

/* These words go into stored fingerprints. */
const char *tw_node_kind_name(tw_node_kind kind) {
    static const char *const names[] = {
        [TW_NODE_SOURCE] = "source",
        [TW_NODE_INTAKE] = "intake",
        [TW_NODE_PROJECT] = "project",
        [TW_NODE_FILTER] = "filter",
        [TW_NODE_GUARD] = "guard",
        [TW_NODE_CONCAT] = "concat",
        [TW_NODE_FLATTEN] = "flatten",
        [TW_NODE_JOIN] = "join",
        [TW_NODE_GROUP] = "group",
        [TW_NODE_HOLD] = "hold",
        [TW_NODE_CONSOLIDATE] = "consolidate",
        [TW_NODE_REPLAY] = "replay",
        [TW_NODE_GATHER] = "gather",
        [TW_NODE_SINK] = "sink",
        [TW_NODE_UNIQUE] = "unique",
        [TW_NODE_CHANGES] = "changes",
        [TW_NODE_UPSERTS] = "upserts",
        [TW_NODE_SNAPSHOTS] = "snapshots",
        [TW_NODE_NEIGHBOURS] = "neighbours",
        [TW_NODE_TOP_K] = "top k",
        [TW_NODE_SEARCH] = "search",
        [TW_NODE_NEGATE] = "negate",
        [TW_NODE_VARIABLE] = "variable",
        [TW_NODE_LOOP_END] = "loop end",
        [TW_NODE_LOOP_RESULT] = "loop result",
        [TW_NODE_DELAY] = "delay",
        [TW_NODE_RECALL] = "recall",
        [TW_NODE_REVISE] = "revise",
        [TW_NODE_WINDOWS] = "windows",
        [TW_NODE_SESSIONS] = "sessions",
        [TW_NODE_GATE] = "gate",
        [TW_NODE_SCOUT] = "scout",
        [TW_NODE_PACER] = "pacer",
        [TW_NODE_EXCHANGE] = "exchange",
        [TW_NODE_HIDE] = "hide forgetting",
    };
    return names[kind];
}

static const char *changes_of(const tw_facts *facts) {
    if (facts->is_finite) {
        return "finite";
    }
    return facts->is_append_only ? "append-only" : "retracts";
}

/* `found` is of tw_function_report. `expr` may be NULL. */
static tw_status find_functions(const tw_expr *expr, tw_builder *found) {
    if (!expr || !expr->calls_udf) {
        return TW_OK;
    }
    for (uint32_t index = 0; index < expr->argument_count; index++) {
        TW_TRY(find_functions(expr->arguments[index], found));
    }
    tw_function_report function = {expr->form == TW_EXPR_UDF ? expr->udf.name : NULL, expr->origin};
    return expr->form == TW_EXPR_UDF ? tw_builder_add(found, &function, sizeof function) : TW_OK;
}

static tw_status list_functions(const tw_node *node, tw_arena *arena, tw_operator_report *out) {
    tw_builder found;
    TW_TRY(tw_builder_open(&found, sizeof *out->functions, arena));
    TW_TRY(node->kind == TW_NODE_FILTER ? find_functions(node->condition, &found) : TW_OK);
    TW_TRY(node->kind == TW_NODE_SESSIONS ? find_functions(node->sessions.predicate, &found) : TW_OK);
    for (uint32_t column = 0; column < node->column_count; column++) {
        if (node->is_observed[column] && node->kind == TW_NODE_PROJECT) {
            TW_TRY(find_functions(node->exprs[column], &found));
        } else if (node->kind == TW_NODE_GROUP && column >= node->group.keys.count) {
            TW_TRY(find_functions(node->group.reducers[column - node->group.keys.count].udf, &found));
        }
    }
    out->functions = (const tw_function_report *)found.data;
    out->function_count = (uint32_t)(tw_builder_bytes(&found).size / sizeof *out->functions);
    return TW_OK;
}

tw_status tw_outline_node(const tw_node *node, tw_arena *arena, tw_operator_report *out) {
    uint32_t *inputs = TW_ARRAY(arena, uint32_t, node->input_count);
    const char **columns = TW_ARRAY(arena, const char *, node->column_count);
    TW_TRY_ALLOC(inputs && columns);
    bool is_connector = node->kind == TW_NODE_SOURCE || node->kind == TW_NODE_SINK;
    *out = (tw_operator_report){.kind = tw_node_kind_name(node->kind),
                                .name = is_connector && node->naming != TW_NAME_INTERNAL ? node->name : NULL,
                                .origin = node->origin,
                                .inputs = inputs,
                                .input_count = node->input_count,
                                .columns = columns,
                                .changes = changes_of(&node->facts)};
    for (uint32_t index = 0; index < node->input_count; index++) {
        inputs[index] = node->inputs[index]->position;
    }
    for (uint32_t column = 0; column < node->column_count; column++) {
        columns[out->column_count] = node->columns[column].name;
        out->column_count += node->is_observed[column];
    }
    tw_builder state;
    TW_TRY(tw_builder_open(&state, USUAL_LINE_BYTES, arena));
    TW_TRY(tw_describe_growth(node, &state));
    TW_TRY(tw_builder_add_byte(&state, 0));
    out->state = state.data;
    return list_functions(node, arena, out);
}

static tw_status add_line(const tw_node *node, tw_arena *arena, tw_buffer *out) {
    tw_operator_report outline;
    TW_TRY(tw_outline_node(node, arena, &outline));
    TW_TRY(tw_buffer_print(out, "#%u %s", node->position, outline.kind));
    for (uint32_t index = 0; index < outline.input_count; index++) {
        TW_TRY(tw_buffer_print(out, " #%u", outline.inputs[index]));
    }
    TW_TRY(tw_buffer_print(out, " ("));
    for (uint32_t index = 0; index < outline.column_count; index++) {
        TW_TRY(tw_buffer_print(out, "%s%s", index ? ", " : "", outline.columns[index]));
    }
    TW_TRY(tw_buffer_print(out, ") %s%s", outline.changes,
                           node->kind == TW_NODE_WINDOWS && node->windows.makes_slices ? ", by slices" : ""));
    for (uint32_t index = 0; index < outline.function_count; index++) {
        const char *name = outline.functions[index].name;
        TW_TRY(tw_buffer_print(out, "%s%s", index ? " and " : ", calls ", name ? name : "a function"));
    }
    return tw_buffer_print(out, ", state: %s%s%s", outline.state, node->origin ? ", at " : "",
                           node->origin ? node->origin : "");
}

static tw_status add_lines(const tw_plan *plan, tw_arena *arena, tw_buffer *out) {
    TW_TRY(tw_buffer_print(out, "%s", ""));
    tw_arena_mark mark = tw_arena_here(arena);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++, tw_arena_rewind(arena, mark)) {
        size_t start = out->size;
        TW_TRY(add_line(tw_node_at(&plan->order, index), arena, out));
        /* A column's name can hold a line end. */
        for (char *end; (end = strpbrk(out->data + start, "\r\n")) != NULL;) {
            *end = ' ';
        }
        TW_TRY(tw_buffer_print(out, "\n"));
    }
    return TW_OK;
}

const char *tw_explain(const tw_plan *plan, tw_arena *arena) {
    tw_buffer text = tw_buffer_make(arena->memory);
    const char *kept = add_lines(plan, arena, &text) == TW_OK ? tw_arena_copy_text(arena, text.data) : NULL;
    tw_buffer_free(&text);
    return kept;
}
