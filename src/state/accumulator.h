/* accumulator.h: what a group remembers about one column of its rows. In each, all zeros means no rows. */
#ifndef TW_STATE_ACCUMULATOR_H
#define TW_STATE_ACCUMULATOR_H

#include "base/radix_sort.h"
#include "state/staging.h"

typedef enum {
    TW_ACCUMULATE_COUNT,     /* An int64_t. */
    TW_ACCUMULATE_INT_SUM,   /* A tw_int_sum. */
    TW_ACCUMULATE_FLOAT_SUM, /* A tw_exact_sum. */
    TW_ACCUMULATE_ARRAY_SUM,
    TW_ACCUMULATE_LEAST, /* One sort key. Retractions must not come, unless the key is a view; then they are noted. */
    TW_ACCUMULATE_GREATEST,
    TW_ACCUMULATE_ORDER,    /* A tw_ordered_index of sort keys. */
    TW_ACCUMULATE_STATE,    /* A tw_user_state of bytes. */
    TW_ACCUMULATE_SKETCH,   /* A sample of Pointers, which has all while they are up to `limit`, a power of two. */
    TW_ACCUMULATE_MOMENTS,  /* A tw_moments. */
    TW_ACCUMULATE_PILE,     /* A tw_pile of sort keys that are words. Retractions must not come. */
    TW_ACCUMULATE_BOOKMARK, /* A place in an order of words, and how many lie before it. */
    TW_ACCUMULATE_BAG,      /* A tw_pile of tw_bagged. Retractions must not come. */
} tw_accumulator_kind;

typedef __int128 tw_int_sum __attribute__((aligned(8)));

typedef struct {
    tw_view value; /* As in an Any column. */
    uint64_t is_error;
    tw_ordered_index changes; /* Signed. The owner empties it when it computes the state. */
} tw_user_state;

typedef struct {
    uint32_t size, count;
    char data[];
} tw_bagged;

typedef struct {
    tw_accumulator_kind kind;
    tw_type type;
    const uint32_t *columns; /* It reads the first, and skips a row where any is an Error. A count may have none. */
    uint32_t column_count;
    bool skips_nones; /* Then `type` is not optional. */
    uint32_t limit;
    uint32_t offset; /* In an entry. */
} tw_accumulator;

uint32_t tw_accumulator_bytes(const tw_accumulator *self);
/* Whether a group's rows can go to several of them, to be added up later. */
bool tw_accumulator_can_split(const tw_accumulator *self);

TW_INLINE void *tw_accumulator_in(const tw_accumulator *self, const tw_entry *entry) {
    return (char *)entry + self->offset;
}

/* A chunk, as one accumulator reads it. */
typedef struct {
    const char *values;
    const uint8_t *is_skipped; /* May be NULL. */
    const int64_t *weights;
} tw_accumulator_input;

TW_MUST_CHECK tw_status tw_accumulator_read(const tw_accumulator *self, const tw_chunk *chunk, tw_arena *arena,
                                            tw_accumulator_input *input);

/* Row `rows[i]` is for `entries[i]`. */
typedef struct {
    const tw_row *rows;
    tw_entry *const *entries;
    uint32_t count;
    tw_key_table *table;
} tw_grouped_rows;

TW_MUST_CHECK tw_status tw_accumulate(const tw_accumulator *self, const tw_accumulator_input *input,
                                      const tw_grouped_rows *groups);

TW_MUST_CHECK tw_status tw_accumulator_save(const tw_accumulator *self, const tw_entry *entry, tw_buffer *out);
/* Adds a saved accumulator to the entry's. */
TW_MUST_CHECK tw_status tw_accumulator_load(const tw_accumulator *self, tw_entry *entry, tw_saved *saved,
                                            tw_key_table *table);

/* Asks for the root of each entry's order, so that their cache misses overlap. */
void tw_prefetch_orders(const tw_accumulator *self, tw_entry *const *entries, uint32_t count);

/* Of a least, a greatest or an order. An Error if there are no values. The result may point into the entry's partition.
 */
tw_value tw_accumulated_extreme(const tw_accumulator *self, const tw_entry *entry, bool is_greatest);
/* Of a least or a greatest whose key is a view. */
bool tw_accumulator_has_had_retraction(const tw_accumulator *self, const tw_entry *entry);

/* Of a bag: each tw_bagged, in the order of their bytes. The list lies in `arena`. */
TW_MUST_CHECK tw_status tw_sort_bag(const tw_accumulator *self, const tw_entry *entry, tw_arena *arena,
                                    tw_ranked_item **items, size_t *count);

/* Of a sketch: about how many distinct values it has had. False if it has had a retraction. */
bool tw_accumulated_estimate(const tw_accumulator *self, const tw_entry *entry, int64_t *out);

/* Of a pile of numbers, or of an order of them with a bookmark of its own, which this moves. None if there are no
 * values. Fails with TW_BAD_VALUE after the retraction of one that was not there. */
TW_MUST_CHECK tw_status tw_accumulated_quantile(const tw_accumulator *self, const tw_accumulator *marker,
                                                const tw_entry *entry, double fraction, tw_arena *scratch,
                                                tw_value *out);

/* The sum of the group's arrays, broadcast together; as floats over `divisor`, unless that is 0. It lies in `arena`.
 * Fails with TW_BAD_VALUE if their shapes do not fit, and with TW_OVERFLOW. */
TW_MUST_CHECK tw_status tw_accumulated_array(const tw_accumulator *self, const tw_entry *entry, int64_t divisor,
                                             tw_arena *arena, tw_value *out);

#endif
