/* Builds the check for repeated ids. Its second input does the same with a group and a join, and mends the rows too;
 * the optimiser keeps one of the two. */
#include <stdio.h>

#include "api/build.h"

/* Columns of the table of repeated ids. The kept fields follow. */
enum { REPEATED_ID = 1, COUNT, FIRST_KEPT };

static tw_table *repeated_ids(tw_table *table, const tw_unique_options *options) {
    tw_plan *plan = table->plan;
    tw_reducer *reducers = TW_BUILD_ARRAY(plan, tw_reducer, 1 + options->kept_count);
    tw_expr **kept = TW_BUILD_ARRAY(plan, tw_expr *, options->kept_count);
    if (!reducers || !kept) {
        return NULL;
    }
    reducers[0] = (tw_reducer){.name = "count", .function = "count"};
    for (uint32_t index = 0; index < options->kept_count; index++) {
        kept[index] = tw_expr_column(table, options->first_kept + index);
        /* A reducer takes no Future, so such a field becomes an Error like the others. */
        bool can_keep = !kept[index] || !kept[index]->type.is_future;
        reducers[1 + index] =
            can_keep ? (tw_reducer){.name = "kept", .function = "min", .arguments = &kept[index], .argument_count = 1}
                     : reducers[0];
    }
    tw_table *counts = tw_group(table, &(tw_group_options){.keys = &(uint32_t){TW_ID},
                                                           .key_count = 1,
                                                           .reducers = reducers,
                                                           .reducer_count = 1 + options->kept_count});
    if (counts) {
        counts->inputs[0]->group.counts_all_rows = true;
    }
    tw_expr *one = tw_expr_constant(plan, (tw_value){.kind = TW_INT, .as_int = 1});
    return tw_filter(counts, tw_expr_call(plan, ">", (tw_expr *[]){tw_expr_column(counts, COUNT), one}, 2));
}

static tw_table *sound_rows(tw_table *table, tw_table *repeated) {
    tw_table *pairs = tw_join(table, repeated,
                              &(tw_join_options){.kind = TW_JOIN_LEFT,
                                                 .left_keys = &(uint32_t){TW_ID},
                                                 .right_keys = &(uint32_t){REPEATED_ID},
                                                 .key_count = 1});
    tw_expr *count = tw_expr_column(pairs, 1 + table->column_count + COUNT);
    tw_node *node =
        tw_build_projection(tw_filter(pairs, tw_expr_call(table->plan, "is_none", &count, 1)), table->column_count);
    return tw_build_pass(node, 0, 1, table->column_count) ? node : NULL;
}

/* A row for each repeated id. The failure is computed once, in place of the count, and spreads from there. */
static tw_table *mended_rows(tw_table *table, tw_table *repeated, const char *message,
                             const tw_unique_options *options) {
    tw_plan *plan = table->plan;
    tw_node *failed = tw_build_projection(repeated, repeated->column_count);
    tw_expr *report[] = {tw_expr_constant(plan, (tw_value){.kind = TW_STR, .as_bytes = {message, strlen(message)}}),
                         tw_expr_column(repeated, REPEATED_ID)};
    if (!tw_build_pass(failed, 0, 0, repeated->column_count) ||
        !tw_build_set(failed, COUNT, "failure", tw_expr_call(plan, "key_error", report, 2))) {
        return NULL;
    }
    tw_expr *stays[] = {tw_expr_column(failed, COUNT),
                        tw_expr_constant(plan, (tw_value){.kind = TW_BOOL, .as_bool = !options->drops_rows})};
    tw_table *rows = tw_filter(failed, tw_expr_call(plan, "fill_error", stays, 2));
    tw_node *node = tw_build_projection(rows, table->column_count);
    bool is_built = tw_build_pass(node, TW_ID, REPEATED_ID, 1);
    for (uint32_t column = 1; is_built && column < table->column_count; column++) {
        tw_field field = table->columns[column];
        uint32_t kept = column - options->first_kept;
        tw_expr *error[] = {tw_expr_constant(plan, (tw_value){.kind = TW_NONE}), tw_expr_column(rows, COUNT)};
        tw_expr *value = kept < options->kept_count && !field.type.is_future
                             ? tw_expr_column(rows, FIRST_KEPT + kept)
                             : tw_expr_declare(plan, tw_expr_call(plan, "require", error, 2), field.type);
        is_built = tw_build_set(node, column, field.name, value);
    }
    return is_built ? node : NULL;
}

tw_table *tw_unique_ids(tw_table *table, const tw_unique_options *options) {
    static const char format[] = "several rows of %s have one id";
    tw_table *repeated = table ? repeated_ids(table, options) : NULL;
    size_t size = sizeof format + strlen(options->subject);
    char *message = repeated ? TW_BUILD_ARRAY(table->plan, char, size) : NULL;
    if (!message) {
        return NULL;
    }
    (void)snprintf(message, size, format, options->subject);
    tw_table *mended =
        tw_concat((tw_table *[]){sound_rows(table, repeated), mended_rows(table, repeated, message, options)}, 2);
    tw_node *node = tw_build_node(table->plan, TW_NODE_UNIQUE, (tw_node *[]){table, mended}, 2, 0);
    if (node) {
        node->unique.message = message;
    }
    return node;
}
