/* search.h: answers each query with the best rows of a table of vectors or texts. Fails as plan.h describes. */
#ifndef THALWEG_SEARCH_H
#define THALWEG_SEARCH_H

#include "thalweg/plan.h"

/* A higher score is better, and among equals a lower id. */
typedef enum tw_measure {
    TW_MEASURE_COSINE,    /* The cosine less 1. A vector of zeros is at right angles to all. */
    TW_MEASURE_EUCLIDEAN, /* The squared distance, negated. */
    TW_MEASURE_DOT,       /* The dot product less 1. */
    TW_MEASURE_BM25,      /* Of texts. docs/search.md gives the syntax of a query. */
    TW_MEASURE_LISTED, /* A query is a list of distinct ids, and a row's score its place there, negated. Items are any
                          str. */
} tw_measure;

enum { TW_MAX_DIMENSIONS = 65536, TW_MAX_QUERY_WORDS = 4096 };

#define TW_NO_SLOT UINT32_MAX

/* The functions below run on whichever thread commits. A status other than TW_OK ends the run. */

/* Judges metadata by a filter. Its verdicts are remembered, so it must always give the same. */
typedef struct tw_sieve {
    /* Sets a bool for each value, which is JSON. TW_BAD_VALUE, with a message, fails only the query. */
    tw_status (*sift)(void *context, tw_bytes filter, const tw_bytes *metadata, uint32_t count, uint8_t *passes,
                      tw_error *err);
    void *context;
} tw_sieve;

/* An approximate index, which proposes the rows to score. Rows are known by slots, which are used again once removed.
 * A sample of its proposals is checked, and `effort` doubles until they hold 97% of the exact answer. It is not used
 * by a search that revises, or in a run with persistence, whose answers must be the same when it is replayed. */
typedef struct tw_guide {
    tw_status (*add)(void *context, const uint32_t *slots, const float *vectors, uint32_t count);
    tw_status (*remove)(void *context, const uint32_t *slots, uint32_t count);
    /* Gives `count` slots for each query, padded with TW_NO_SLOT. */
    tw_status (*propose)(void *context, const float *queries, uint32_t query_count, uint32_t count, uint32_t effort,
                         uint32_t *slots);
    /* What it holds counts towards the run's memory limit. */
    tw_status (*measure)(void *context, size_t *size_bytes);
    void *context;
} tw_guide;

typedef struct tw_search_options {
    tw_measure measure;
    uint32_t dimensions; /* Of vectors, which are arrays or tuples of numbers. */

    tw_table *data;
    uint32_t item; /* A row whose item is None is never found. */
    tw_table *queries;
    uint32_t query, count;

    const tw_sieve *sieve; /* If given, a query whose str `filter` is not None finds only rows whose Json passes it. */
    uint32_t metadata, filter;
    const tw_guide *guide; /* May be NULL. */

    /* Otherwise a query meets the data as of its own commit, and its answer lasts as long as it does. */
    bool revises;
} tw_search_options;

/* The queries' columns; then for each column of the data, its id first, a list of the best rows' values; and last a
 * list of their scores. */
TW_API tw_table *tw_search(const tw_search_options *options);

#endif
