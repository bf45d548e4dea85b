/* reducer.h: the reducers' names and typing rules, and what each is made of. They accumulate in state/accumulator.h.
 *
 * Most pick or list values in some order. Those reduce one ranked value per row (value/order_key.h), so `argmin` is
 * `min` of its result ranked by its argument. */
#ifndef TW_EXPR_REDUCER_H
#define TW_EXPR_REDUCER_H

#include "value/type.h"

/* These numbers go into stored fingerprints. */
typedef enum {
    TW_REDUCE_COUNT,
    TW_REDUCE_SUM,
    TW_REDUCE_AVG,
    TW_REDUCE_MIN,
    TW_REDUCE_MAX,
    TW_REDUCE_UNIQUE,
    TW_REDUCE_TUPLE,
    TW_REDUCE_NDARRAY,
    TW_REDUCE_DISTINCT,
    /* These depend on the order of commits. */
    TW_REDUCE_ESTIMATE,
    TW_REDUCE_EARLIEST,
    TW_REDUCE_LATEST,
    TW_REDUCE_STATEFUL,
    /* These do not. Each has a constant parameter, and skips None. */
    TW_REDUCE_VARIANCE,
    TW_REDUCE_STDDEV,
    TW_REDUCE_QUANTILE,
} tw_reducer_kind;

static inline bool tw_is_statistic(tw_reducer_kind kind) { return kind >= TW_REDUCE_VARIANCE; }

typedef enum {
    TW_PART_END,
    TW_PART_FIRST,  /* The reducer's first argument. */
    TW_PART_OTHERS, /* The rest of them. */
    TW_PART_ALL_AS_TUPLE,
    TW_PART_ID,
    TW_PART_TIME,
    TW_PART_NONE,
} tw_ranked_part;

typedef struct {
    const char *name;
    tw_reducer_kind kind;
    uint32_t min_arguments, max_arguments;
    const char *ranking;     /* The function that makes its ranked value, or NULL. */
    tw_ranked_part parts[4]; /* That function's arguments. */
} tw_reducer_function;

/* `arena` is for the result's items. */
TW_MUST_CHECK tw_status tw_find_reducer(const char *name, const tw_type *arguments, uint32_t count, tw_arena *arena,
                                        const tw_reducer_function **function, tw_type *result, tw_error *err);

#endif
