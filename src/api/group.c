/* Builds a grouping: a projection of the keys and the reducers' arguments, the group itself, and its ids. */
#include "api/build.h"

static bool is_same(const tw_expr *left, const tw_expr *right) {
    return left->form == TW_EXPR_COLUMN && right->form == TW_EXPR_COLUMN ? left->column == right->column
                                                                         : left == right && !left->calls_udf;
}

/* Reducers with one argument get one column, and so can share accumulators. */
static bool add_argument(tw_node *inputs, tw_expr *argument, uint32_t *column) {
    if (!tw_build_reads(inputs->inputs[0], argument)) {
        return false;
    }
    for (*column = 0; *column < inputs->column_count; ++*column) {
        if (is_same(inputs->exprs[*column], argument)) {
            return true;
        }
    }
    const char *name =
        argument->form == TW_EXPR_COLUMN ? inputs->inputs[0]->columns[argument->column].name : "argument";
    return tw_build_set(inputs, inputs->column_count++, name, argument);
}

static tw_expr *ranked_value(tw_table *table, const tw_reducer *reducer, const tw_reducer_function *function) {
    tw_plan *plan = table->plan;
    tw_expr **parts = TW_BUILD_ARRAY(plan, tw_expr *, TW_COUNT_OF(function->parts) * (reducer->argument_count + 1));
    uint32_t count = 0;
    for (const tw_ranked_part *part = function->parts; parts && *part != TW_PART_END; part++) {
        switch (*part) {
        case TW_PART_FIRST:
            parts[count++] = reducer->arguments[0];
            break;
        case TW_PART_OTHERS:
            for (uint32_t index = 1; index < reducer->argument_count; index++) {
                parts[count++] = reducer->arguments[index];
            }
            break;
        case TW_PART_ALL_AS_TUPLE:
            parts[count++] = tw_expr_call(plan, "make_tuple", reducer->arguments, reducer->argument_count);
            break;
        case TW_PART_ID:
            parts[count++] = tw_expr_column(table, TW_ID);
            break;
        case TW_PART_TIME:
            parts[count++] = tw_expr_call(plan, "commit_time", NULL, 0);
            break;
        default:
            parts[count++] = tw_expr_constant(plan, (tw_value){.kind = TW_NONE});
        }
    }
    return parts ? tw_expr_call(plan, function->ranking, parts, count) : NULL;
}

/* One value that is the same key exactly when it is equal can be compared as it is. */
static bool needs_ranking(const tw_reducer *reducer, const tw_reducer_function *function) {
    if ((function->kind == TW_REDUCE_UNIQUE || function->kind == TW_REDUCE_DISTINCT) && reducer->argument_count == 1) {
        tw_kind kind = reducer->arguments[0]->type.kind;
        return kind == TW_FLOAT || (tw_is_view(kind) && kind != TW_STR && kind != TW_BYTES);
    }
    return function->ranking;
}

/* Json values that differ only in the order of their keys are equal. */
static tw_expr *equality_key(tw_plan *plan, tw_expr *value) {
    return value && tw_type_may_hold(value->type, TW_JSON) ? tw_expr_call(plan, "sort_json_keys", &value, 1) : value;
}

static bool plan_estimate(tw_plan *plan, const tw_reducer *reducer, tw_planned_reducer *planned, tw_expr **hash) {
    enum { MIN_PRECISION = 4, MAX_PRECISION = 18 };
    const tw_expr *precision = reducer->arguments[reducer->argument_count - 1];
    if (precision->form != TW_EXPR_CONSTANT || precision->type.kind != TW_INT ||
        precision->constant.as_int < MIN_PRECISION || precision->constant.as_int > MAX_PRECISION) {
        return tw_build_fail(plan, TW_BAD_VALUE, "the precision of an approximate count must be an int from %d to %d",
                             MIN_PRECISION, MAX_PRECISION);
    }
    planned->limit = 1U << precision->constant.as_int;
    tw_expr **keys = TW_BUILD_ARRAY(plan, tw_expr *, reducer->argument_count);
    for (uint32_t index = 0; keys && index + 1 < reducer->argument_count; index++) {
        keys[index] = equality_key(plan, reducer->arguments[index]);
    }
    *hash = keys ? tw_expr_call(plan, "pointer_from", keys, reducer->argument_count - 1) : NULL;
    return *hash;
}

static bool plan_statistic(tw_plan *plan, const tw_reducer *reducer, tw_planned_reducer *planned, tw_type *type) {
    bool is_quantile = planned->kind == TW_REDUCE_QUANTILE;
    type->is_optional = reducer->arguments[0]->type.is_optional;
    planned->parameter = is_quantile ? 0.5 : 1;
    if (reducer->argument_count > 1) {
        const tw_expr *given = reducer->arguments[1];
        tw_kind kind = given->form == TW_EXPR_CONSTANT ? given->constant.kind : TW_NONE;
        planned->parameter = kind == TW_INT ? (double)given->constant.as_int : NAN;
        planned->parameter = kind == TW_FLOAT && is_quantile ? given->constant.as_float : planned->parameter;
    }
    if (planned->parameter >= 0 && (!is_quantile || planned->parameter <= 1)) {
        return true;
    }
    return tw_build_fail(plan, TW_BAD_VALUE, "the second argument of `%s` must be a constant %s", reducer->function,
                         is_quantile ? "from 0 to 1" : "int of at least 0");
}

static bool plan_state(tw_plan *plan, const tw_reducer *reducer, tw_planned_reducer *planned, tw_type *type) {
    if (!reducer->udf) {
        return tw_build_fail(plan, TW_BAD_VALUE, "a stateful reducer needs a function");
    }
    tw_error err = {0};
    tw_expr_maker maker = {&plan->arena, plan->origin, &err};
    tw_expr *columns[2];
    tw_udf udf = *reducer->udf;
    *type = udf.type = tw_type_with_none(udf.type, true);
    return tw_build_check(plan, tw_make_column(&maker, NULL, 0, udf.type, &columns[0]), &err) &&
           tw_build_check(plan, tw_make_column(&maker, NULL, 1, tw_type_of(TW_TUPLE), &columns[1]), &err) &&
           tw_build_check(plan, tw_make_udf(&maker, &udf, columns, 2, &planned->udf), &err);
}

static const tw_reducer_function *find_reducer(tw_plan *plan, const tw_reducer *reducer, tw_type *type) {
    tw_type *types = TW_BUILD_ARRAY(plan, tw_type, reducer->argument_count);
    for (uint32_t index = 0; types && index < reducer->argument_count; index++) {
        types[index] = reducer->arguments[index]->type;
        types[index].is_optional &= !(index == 0 && reducer->skips_nones);
    }
    const tw_reducer_function *function = NULL;
    tw_error err = {0};
    bool is_found = types && tw_build_check(plan,
                                            tw_find_reducer(reducer->function, types, reducer->argument_count,
                                                            &plan->arena, &function, type, &err),
                                            &err);
    return is_found ? function : NULL;
}

static bool plan_reducer(tw_node *inputs, const tw_reducer *reducer, tw_planned_reducer *planned, tw_type *type) {
    tw_plan *plan = inputs->plan;
    const tw_reducer_function *function = find_reducer(plan, reducer, type);
    uint32_t *columns = TW_BUILD_ARRAY(plan, uint32_t, reducer->argument_count);
    if (!function || !columns) {
        return false;
    }
    *planned = (tw_planned_reducer){.kind = function->kind,
                                    .is_ranked = needs_ranking(reducer, function),
                                    .skips_nones = reducer->skips_nones,
                                    .outlives_failures = reducer->outlives_failures};
    tw_expr *combined = planned->is_ranked ? ranked_value(inputs->inputs[0], reducer, function) : NULL;
    bool is_estimate = function->kind == TW_REDUCE_ESTIMATE;
    bool is_statistic = tw_is_statistic(function->kind);
    bool is_built = (!is_statistic || plan_statistic(plan, reducer, planned, type)) &&
                    (!is_estimate || plan_estimate(plan, reducer, planned, &combined)) &&
                    (function->kind != TW_REDUCE_STATEFUL || plan_state(plan, reducer, planned, type));
    bool is_combined = planned->is_ranked || is_estimate;
    planned->arguments = (tw_column_list){columns, is_combined || is_statistic ? 1 : reducer->argument_count};
    for (uint32_t index = 0; is_built && index < planned->arguments.count; index++) {
        is_built = add_argument(inputs, is_combined ? combined : reducer->arguments[index], &columns[index]);
    }
    return is_built;
}

/* A ranked value can name an argument twice. So that none is computed twice, each computed one first becomes a column.
 * Gives the table with those, and reducers that read it. */
static tw_table *with_argument_columns(tw_table *table, const tw_group_options *options, tw_reducer **reducers) {
    tw_plan *plan = table->plan;
    uint32_t room = table->column_count;
    for (uint32_t index = 0; index < options->reducer_count; index++) {
        room += options->reducers[index].argument_count;
    }
    tw_node *wider = tw_build_projection(table, room);
    *reducers = TW_BUILD_ARRAY(plan, tw_reducer, options->reducer_count);
    if (!*reducers || !tw_build_pass(wider, 0, 0, table->column_count)) {
        return NULL;
    }
    wider->column_count = table->column_count;
    for (uint32_t index = 0; index < options->reducer_count; index++) {
        tw_reducer reducer = options->reducers[index];
        tw_expr **arguments = TW_BUILD_ARRAY(plan, tw_expr *, reducer.argument_count);
        for (uint32_t at = 0, column = 0; at < reducer.argument_count; at++) {
            if (!arguments || !add_argument(wider, reducer.arguments[at], &column)) {
                return NULL;
            }
            arguments[at] =
                reducer.arguments[at]->form == TW_EXPR_CONSTANT ? reducer.arguments[at] : tw_expr_column(wider, column);
            if (!arguments[at]) {
                return NULL;
            }
        }
        reducer.arguments = arguments;
        (*reducers)[index] = reducer;
    }
    return wider;
}

static tw_node *reduce(tw_table *table, const tw_group_options *options, tw_column_list keys,
                       tw_planned_windows *windows, uint32_t time) {
    tw_plan *plan = table->plan;
    uint32_t room = 2 + keys.count;
    for (uint32_t index = 0; index < options->reducer_count; index++) {
        room += options->reducers[index].argument_count;
    }
    tw_node *inputs = tw_build_projection(table, room);
    /* It has one column too many for now, so that it has its own even with no keys and no reducers. */
    tw_node *node = tw_build_node(plan, TW_NODE_GROUP, (tw_node *[]){tw_build_guard(inputs, keys, "a grouping column")},
                                  1, keys.count + options->reducer_count + 1);
    tw_planned_reducer *reducers = TW_BUILD_ARRAY(plan, tw_planned_reducer, options->reducer_count);
    bool is_built = node && reducers;
    for (uint32_t index = 0; is_built && index < keys.count; index++) {
        is_built = tw_build_pass(inputs, index, options->keys[index], 1);
        node->columns[index] = inputs->columns[index];
    }
    if (!is_built) {
        return NULL;
    }
    inputs->column_count = keys.count;
    for (uint32_t index = 0; is_built && index < options->reducer_count; index++) {
        tw_type type;
        is_built = plan_reducer(inputs, &options->reducers[index], &reducers[index], &type) &&
                   tw_build_column(node, keys.count + index, options->reducers[index].name, type);
    }
    if (is_built && windows && (windows->delays || windows->closes)) {
        tw_expr *cast = tw_expr_cast(plan, tw_expr_column(table, time), inputs->columns[TW_WINDOW_START].type);
        is_built = add_argument(inputs, cast, &windows->time);
    }
    node->group.windows = windows;
    node->inputs[0]->column_count = inputs->column_count;
    node->column_count--;
    node->group.keys = keys;
    node->group.reducers = reducers;
    node->group.spreads_errors = options->spreads_errors;
    return is_built ? node : NULL;
}

tw_table *tw_build_states_only(tw_table *table, const tw_node *group, uint32_t first) {
    tw_plan *plan = group->plan;
    for (uint32_t column = group->group.keys.count; column < group->column_count; column++) {
        if (group->group.reducers[column - group->group.keys.count].kind == TW_REDUCE_STATEFUL) {
            tw_expr *has_state[] = {
                tw_expr_call(plan, "is_not_none",
                             (tw_expr *[]){tw_expr_column(table, first + column - group->group.keys.count)}, 1),
                tw_expr_constant(plan, (tw_value){.kind = TW_BOOL, .as_bool = true})};
            table = tw_filter(table, tw_expr_call(plan, "fill_error", has_state, 2));
        }
    }
    return table;
}

tw_node *tw_build_group(tw_table *table, const tw_group_options *options, tw_planned_windows *windows, uint32_t time) {
    tw_column_list checked;
    if (!table || !tw_build_column_list(table, options->keys, options->key_count, &checked)) {
        return NULL;
    }
    /* The keys come first, both in what the group reads and in what it makes. */
    uint32_t *positions = TW_BUILD_ARRAY(table->plan, uint32_t, options->key_count);
    for (uint32_t index = 0; positions && index < options->key_count; index++) {
        positions[index] = index;
    }
    tw_column_list keys = {positions, options->key_count};
    tw_reducer *reducers = NULL;
    tw_table *wider = positions ? with_argument_columns(table, options, &reducers) : NULL;
    tw_group_options own = *options;
    own.reducers = reducers;
    return wider ? reduce(wider, &own, keys, windows, time) : NULL;
}

tw_table *tw_group(tw_table *table, const tw_group_options *options) {
    tw_node *group = tw_build_group(table, options, NULL, 0);
    if (!group) {
        return NULL;
    }
    tw_column_list keys = group->group.keys;
    tw_expr *id = tw_build_id(group, keys, 0);
    if (options->last_key_is_instance && keys.count > 0) {
        tw_expr *owner = tw_build_id(group, (tw_column_list){&keys.at[keys.count - 1], 1}, 0);
        id = tw_expr_call(table->plan, "with_shard", (tw_expr *[]){id, owner}, 2);
    }
    tw_node *node = tw_build_projection(group, 1 + group->column_count);
    return tw_build_set(node, TW_ID, "id", id) && tw_build_pass(node, 1, 0, group->column_count)
               ? tw_build_states_only(node, group, 1 + keys.count)
               : NULL;
}
