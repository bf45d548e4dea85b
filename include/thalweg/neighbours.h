/* neighbours.h: the rows before and after each row in some order, and the first rows. These calls fail as plan.h
 * describes. */
#ifndef THALWEG_NEIGHBOURS_H
#define THALWEG_NEIGHBOURS_H

#include "thalweg/plan.h"

typedef struct tw_ordered_table {
    tw_table *table;
    const uint32_t *instance; /* Columns. Only rows that are equal in these can be neighbours. */
    const uint32_t *order;    /* Columns, in the value order. Ties go by id. */
} tw_ordered_table;

typedef struct tw_neighbours_options {
    tw_ordered_table rows, candidates; /* Their columns match in kind. They may be one table. */
    uint32_t instance_count, order_count;
    int64_t skipped_count; /* Of candidates between a row and its neighbour. 0 unless the two above are the same. */
} tw_neighbours_options;

/* Each of `rows`, with its id and fields; then every column, id included, of the last candidate before it; then those
 * of the first one after it. The last two sets are None where there is no such row. A row is not its own
 * neighbour. A row with an Error in its instance or order is reported and dropped. */
TW_API tw_table *tw_neighbours(const tw_neighbours_options *options);

typedef struct tw_sort_column {
    uint32_t column;
    bool is_descending; /* Against the value order. */
    bool has_none_last; /* Otherwise None comes first, in either direction. */
} tw_sort_column;

typedef struct tw_top_k_options {
    int64_t count;
    const tw_sort_column *order; /* Ties go to the smaller id. */
    const uint32_t *instance;    /* Columns. */
    uint32_t order_count, instance_count;
} tw_top_k_options;

/* The first `count` rows of each instance, unchanged. A row with an Error in its instance or order is reported and
 * dropped. */
TW_API tw_table *tw_top_k(tw_table *table, const tw_top_k_options *options);

#endif
