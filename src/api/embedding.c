/* The builders for programs that step, wait for and read their run. */
#include "api/build.h"
#include "connect/readable/readable.h"
#include "connect/stepped/stepped.h"

static tw_expr *id_from_key(tw_node *node, tw_column_list key) {
    bool is_id = key.count == 1 && tw_type_is(node->columns[key.at[0] + 1].type, TW_POINTER);
    return is_id ? tw_expr_column(node, key.at[0] + 1) : tw_build_id(node, key, 1);
}

tw_table *tw_read_steps(tw_plan *plan, const tw_stepped_options *options, tw_stepped **input) {
    tw_node *node = tw_build_source(plan, options->fields, options->field_count);
    tw_error err = {0};
    if (!node || !tw_build_check(plan, tw_stepped_create(options, node->columns, &plan->arena, input, &err), &err)) {
        return NULL;
    }
    node = tw_build_attach(node, &(*input)->source);
    return node && options->key_count
               ? tw_with_id(node, id_from_key(node, (tw_column_list){options->key, options->key_count}))
               : node;
}

tw_readable *tw_keep_readable(tw_table *table) {
    if (!table) {
        return NULL;
    }
    tw_plan *plan = table->plan;
    tw_readable *readable = NULL;
    plan->shelf = plan->shelf ? plan->shelf : TW_BUILD_ARRAY(plan, tw_shelf, 1);
    if (!plan->shelf ||
        !tw_build_check(plan,
                        tw_readable_create(plan->shelf, table->columns, table->column_count, &plan->arena, &readable),
                        NULL) ||
        !tw_build_sink(table, &readable->sink, true, NULL, 0)) {
        return NULL;
    }
    tw_node_at(&plan->sinks, tw_node_count(&plan->sinks) - 1)->sink.kept = &readable->rows.keys;
    return readable;
}

tw_question *tw_ask_when_awaited(tw_table *source, tw_status (*ask)(void *context), void *context) {
    if (!source || source->kind != TW_NODE_SOURCE) {
        return source ? tw_build_fail(source->plan, TW_BAD_VALUE, "only a source can be asked for what it holds")
                      : NULL;
    }
    tw_question *question = source->source.connector->question = TW_BUILD_ARRAY(source->plan, tw_question, 1);
    if (question) {
        question->ask = ask;
        question->context = context;
    }
    return question;
}
