#include "expr/reducer.h"

#include "expr/registry.h"

#define MANY UINT32_MAX

static const tw_reducer_function functions[] = {
    {"count", TW_REDUCE_COUNT, 0, MANY, NULL, {0}},
    {"sum", TW_REDUCE_SUM, 1, 1, NULL, {0}},
    {"avg", TW_REDUCE_AVG, 1, 1, NULL, {0}},
    {"min", TW_REDUCE_MIN, 1, 1, NULL, {0}},
    {"max", TW_REDUCE_MAX, 1, 1, NULL, {0}},
    {"count_distinct_approximate", TW_REDUCE_ESTIMATE, 2, MANY, NULL, {0}},
    {"variance", TW_REDUCE_VARIANCE, 1, 2, NULL, {0}},
    {"stddev", TW_REDUCE_STDDEV, 1, 2, NULL, {0}},
    {"median", TW_REDUCE_QUANTILE, 1, 1, NULL, {0}},
    {"quantile", TW_REDUCE_QUANTILE, 2, 2, NULL, {0}},
    {"argmin", TW_REDUCE_MIN, 2, 2, "ranked", {TW_PART_FIRST, TW_PART_OTHERS, TW_PART_OTHERS}},
    {"argmax", TW_REDUCE_MAX, 2, 2, "ranked_last_descending", {TW_PART_FIRST, TW_PART_OTHERS, TW_PART_OTHERS}},
    {"last_argmax", TW_REDUCE_MAX, 2, 2, "ranked", {TW_PART_FIRST, TW_PART_OTHERS, TW_PART_OTHERS}},
    {"any", TW_REDUCE_MIN, 1, 1, "ranked_by_scrambled_id", {TW_PART_ID, TW_PART_FIRST}},
    {"unique", TW_REDUCE_UNIQUE, 1, 1, "ranked_by_equality", {TW_PART_FIRST, TW_PART_FIRST}},
    {"count_distinct",
     TW_REDUCE_DISTINCT,
     1,
     MANY,
     "ranked_by_equality",
     {TW_PART_FIRST, TW_PART_OTHERS, TW_PART_NONE}},
    {"tuple", TW_REDUCE_TUPLE, 1, MANY, "ranked", {TW_PART_OTHERS, TW_PART_ID, TW_PART_FIRST}},
    {"sorted_tuple", TW_REDUCE_TUPLE, 1, 1, "ranked", {TW_PART_FIRST, TW_PART_FIRST}},
    {"ndarray", TW_REDUCE_NDARRAY, 1, MANY, "ranked", {TW_PART_OTHERS, TW_PART_ID, TW_PART_FIRST}},
    {"earliest", TW_REDUCE_EARLIEST, 1, 1, "ranked", {TW_PART_TIME, TW_PART_ID, TW_PART_FIRST}},
    {"latest", TW_REDUCE_LATEST, 1, 1, "ranked", {TW_PART_TIME, TW_PART_ID, TW_PART_FIRST}},
    {"stateful", TW_REDUCE_STATEFUL, 1, MANY, "ranked", {TW_PART_FIRST, TW_PART_OTHERS, TW_PART_ALL_AS_TUPLE}},
};

static tw_type stacked(tw_type item) {
    if (tw_is_array(item.kind)) {
        return (tw_type){.kind = item.kind, .rank = item.rank ? (uint8_t)(item.rank + 1) : 0};
    }
    return tw_array_of(item.kind, tw_is_number(item.kind));
}

static bool can_be_stacked(tw_type item) {
    bool can = item.kind == TW_ANY ||
               (!item.is_optional && (tw_is_number(item.kind) || tw_is_array(item.kind) || item.kind == TW_TUPLE));
    for (uint32_t index = 0; can && index < item.item_count; index++) {
        can = can_be_stacked(item.items[index]);
    }
    return can;
}

static bool takes(tw_reducer_kind kind, const tw_type *arguments, uint32_t count, tw_arena *arena, tw_type *result) {
    switch (kind) {
    case TW_REDUCE_COUNT:
    case TW_REDUCE_DISTINCT:
    case TW_REDUCE_ESTIMATE:
        *result = tw_type_of(TW_INT);
        return true;
    case TW_REDUCE_SUM:
    case TW_REDUCE_AVG:
        *result = arguments[0];
        if (kind == TW_REDUCE_AVG) {
            *result = tw_is_array(result->kind) ? tw_array_of(TW_FLOAT, result->rank) : tw_type_of(TW_FLOAT);
        }
        return (tw_is_number(arguments[0].kind) || tw_is_array(arguments[0].kind)) && !arguments[0].is_optional;
    case TW_REDUCE_VARIANCE:
    case TW_REDUCE_STDDEV:
    case TW_REDUCE_QUANTILE:
        *result = tw_type_with_none(tw_type_of(TW_FLOAT), arguments[0].is_optional);
        return tw_is_number(arguments[0].kind);
    case TW_REDUCE_TUPLE:
        *result = tw_list_of(arguments[0], arena);
        return true;
    case TW_REDUCE_NDARRAY:
        *result = stacked(arguments[0]);
        return can_be_stacked(arguments[0]);
    case TW_REDUCE_STATEFUL:
        *result = tw_type_of(TW_ANY);
        return true;
    default:
        *result = arguments[count - 1];
        return true;
    }
}

tw_status tw_find_reducer(const char *name, const tw_type *arguments, uint32_t count, tw_arena *arena,
                          const tw_reducer_function **function, tw_type *result, tw_error *err) {
    for (*function = functions; *function < functions + TW_COUNT_OF(functions); ++*function) {
        if (strcmp((*function)->name, name) == 0) {
            bool fits = count >= (*function)->min_arguments && count <= (*function)->max_arguments &&
                        !tw_has_future(arguments, count) && takes((*function)->kind, arguments, count, arena, result);
            return fits ? TW_OK : tw_refuse_arguments("reducer", name, arguments, count, err);
        }
    }
    return tw_fail(err, TW_BAD_VALUE, "there is no reducer `%s`", name);
}
