/* The builders of thalweg/neighbours.h. */
#include "thalweg/neighbours.h"

#include "api/build.h"

static bool match_in_kind(tw_node *const tables[2], const tw_column_list columns[2]) {
    for (uint32_t index = 0; index < columns[0].count; index++) {
        tw_field own = tables[0]->columns[columns[0].at[index]];
        tw_field other = tables[1]->columns[columns[1].at[index]];
        if (own.type.kind != other.type.kind || own.type.is_future || other.type.is_future) {
            return tw_build_fail(tables[0]->plan, TW_BAD_TYPE, "cannot order rows by `%s`, which is %s, beside %s",
                                 own.name, tw_type_name(own.type).text, tw_type_name(other.type).text);
        }
    }
    return true;
}

static bool are_equal(const tw_column_list columns[2]) {
    return memcmp(columns[0].at, columns[1].at, columns[0].count * sizeof *columns[0].at) == 0;
}

static tw_node *guarded(tw_node *table, tw_column_list instance, tw_column_list order) {
    return tw_build_guard(tw_build_guard(table, instance, "a row's instance"), order, "a row's place in an order");
}

tw_table *tw_neighbours(const tw_neighbours_options *options) {
    const tw_ordered_table *sides[] = {&options->rows, &options->candidates};
    tw_node *tables[2];
    tw_column_list instance[2];
    tw_column_list order[2];
    for (int side = 0; side < 2; side++) {
        tw_table *table = sides[side]->table;
        if (!table || !tw_build_column_list(table, sides[side]->instance, options->instance_count, &instance[side]) ||
            !tw_build_column_list(table, sides[side]->order, options->order_count, &order[side])) {
            return NULL;
        }
        bool is_repeat = side == 1 && table == sides[0]->table && are_equal(instance) && are_equal(order);
        tables[side] = is_repeat ? tables[0] : guarded(table, instance[side], order[side]);
        if (!tables[side]) {
            return NULL;
        }
    }
    uint32_t own_count = tables[0]->column_count;
    uint32_t other_count = tables[1]->column_count;
    tw_node *node = match_in_kind(tables, instance) && match_in_kind(tables, order)
                        ? tw_build_node(tables[0]->plan, TW_NODE_NEIGHBOURS, tables, 2, own_count + (2 * other_count))
                        : NULL;
    if (!node) {
        return NULL;
    }
    memcpy(node->neighbours.instance, instance, sizeof instance);
    memcpy(node->neighbours.order, order, sizeof order);
    node->neighbours.rows_are_candidates = tables[0] == tables[1] && are_equal(instance) && are_equal(order);
    if (options->skipped_count < 0 || (options->skipped_count > 0 && !node->neighbours.rows_are_candidates)) {
        return tw_build_fail(node->plan, TW_BAD_VALUE,
                             "neighbours can be skipped only among a table's own rows, and not fewer than 0");
    }
    node->neighbours.distance = TW_MIN(options->skipped_count, INT64_MAX - 1) + 1;
    memcpy(node->columns, tables[0]->columns, own_count * sizeof(tw_field));
    for (uint32_t column = 0; column < 2 * other_count; column++) {
        tw_field field = tables[1]->columns[column % other_count];
        node->columns[own_count + column] = (tw_field){field.name, tw_type_with_none(field.type, true)};
    }
    return node;
}

tw_table *tw_top_k(tw_table *table, const tw_top_k_options *options) {
    if (!table) {
        return NULL;
    }
    tw_plan *plan = table->plan;
    if (options->count < 0) {
        return tw_build_fail(plan, TW_BAD_VALUE, "the number of rows to keep cannot be negative");
    }
    tw_sort_column *order = TW_BUILD_ARRAY(plan, tw_sort_column, options->order_count);
    uint32_t *positions = TW_BUILD_ARRAY(plan, uint32_t, options->order_count);
    for (uint32_t index = 0; order && positions && index < options->order_count; index++) {
        order[index] = options->order[index];
        positions[index] = order[index].column;
    }
    tw_column_list instance;
    tw_column_list ordering;
    if (!order || !positions || !tw_build_column_list(table, options->instance, options->instance_count, &instance) ||
        !tw_build_column_list(table, positions, options->order_count, &ordering) ||
        !match_in_kind((tw_node *[]){table, table}, (tw_column_list[]){instance, instance}) ||
        !match_in_kind((tw_node *[]){table, table}, (tw_column_list[]){ordering, ordering})) {
        return NULL;
    }
    tw_node *node = tw_build_node(plan, TW_NODE_TOP_K, (tw_node *[]){guarded(table, instance, ordering)}, 1, 0);
    if (node) {
        node->top_k.instance = instance;
        node->top_k.order = order;
        node->top_k.order_count = options->order_count;
        node->top_k.count = options->count;
    }
    return node;
}
