/* The builder of thalweg/search.h. */
#include "thalweg/search.h"

#include "api/build.h"

static bool is_vector(tw_kind kind) { return tw_is_array(kind) || kind == TW_TUPLE || kind == TW_ANY; }

/* With TW_ANY, any kind of vector is wanted. */
static bool check_column(tw_table *table, uint32_t column, tw_kind wanted, const char *role) {
    tw_column_list checked;
    if (!tw_build_column_list(table, &column, 1, &checked)) {
        return false;
    }
    tw_type type = table->columns[column].type;
    return (!type.is_future && (wanted == TW_ANY ? is_vector(type.kind) : type.kind == wanted)) ||
           tw_build_fail(table->plan, TW_BAD_TYPE, "%s must be %s, not %s", role,
                         wanted == TW_ANY ? "an array or a list of numbers" : tw_kind_name(wanted),
                         tw_type_name(type).text);
}

static bool check(const tw_search_options *options) {
    tw_plan *plan = options->data->plan;
    bool has_vectors = tw_measures_vectors(options->measure);
    if (options->measure > TW_MEASURE_LISTED || (options->guide && !has_vectors)) {
        return tw_build_fail(plan, TW_BAD_VALUE, "the measure is unknown, or is not for a guide");
    }
    if (has_vectors && (options->dimensions == 0 || options->dimensions > TW_MAX_DIMENSIONS)) {
        return tw_build_fail(plan, TW_BAD_VALUE, "an index needs from 1 to %d dimensions", TW_MAX_DIMENSIONS);
    }
    tw_kind kind = has_vectors ? TW_ANY : TW_STR;
    return check_column(options->data, options->item, kind, "what is indexed") &&
           check_column(options->queries, options->query, options->measure == TW_MEASURE_LISTED ? TW_TUPLE : kind,
                        "a query") &&
           check_column(options->queries, options->count, TW_INT, "the number of matches") &&
           (!options->sieve || (check_column(options->data, options->metadata, TW_JSON, "the metadata") &&
                                check_column(options->queries, options->filter, TW_STR, "a filter")));
}

static bool add_list(tw_node *node, uint32_t column, tw_field of) {
    if (of.type.is_future) {
        return tw_build_fail(node->plan, TW_BAD_TYPE, "`%s` is a Future; call await_futures() on the table first",
                             of.name);
    }
    return tw_build_column(node, column, of.name,
                           (tw_type){.kind = TW_TUPLE, .is_list = true, .item_count = 1, .items = &of.type});
}

tw_table *tw_search(const tw_search_options *options) {
    if (!options->data || !options->queries || !check(options)) {
        return NULL;
    }
    tw_plan *plan = options->data->plan;
    tw_column_list indexed;
    if (!tw_build_column_list(options->data, (uint32_t[]){TW_ID, options->item, options->metadata},
                              options->sieve ? 3 : 2, &indexed)) {
        return NULL;
    }
    tw_node *data = tw_build_guard(options->data, indexed, "what is indexed, or its metadata,");
    uint32_t first_list = options->queries->column_count;
    tw_node *node = tw_build_node(plan, TW_NODE_SEARCH, (tw_node *[]){data, options->queries}, 2,
                                  first_list + options->data->column_count + 1);
    tw_planned_search *planned = TW_BUILD_ARRAY(plan, tw_planned_search, 1);
    if (!node || !planned) {
        return NULL;
    }
    *planned = (tw_planned_search){.measure = options->measure,
                                   .dimensions = options->dimensions,
                                   .item = options->item,
                                   .metadata = options->sieve ? options->metadata : options->item,
                                   .query = options->query,
                                   .count = options->count,
                                   .filter = options->sieve ? options->filter : options->query,
                                   .sieve = options->sieve ? *options->sieve : (tw_sieve){0},
                                   .guide = options->guide ? *options->guide : (tw_guide){0},
                                   .revises = options->revises};
    node->search = planned;
    memcpy(node->columns, options->queries->columns, first_list * sizeof(tw_field));
    bool is_built = add_list(node, node->column_count - 1, (tw_field){"scores", tw_type_of(TW_FLOAT)});
    for (uint32_t column = 0; is_built && column < data->column_count; column++) {
        is_built = add_list(node, first_list + column, data->columns[column]);
    }
    return is_built ? node : NULL;
}
