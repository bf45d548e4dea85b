/* The reducers that list a group's values: tuples and arrays. One pass over them measures the result, and a second
 * writes it. */
#include "ops/reducers.h"
#include "value/array.h"
#include "value/order_key.h"
#include "value/tuple.h"

enum { LOOKAHEAD = 8 };

typedef struct {
    bool skips_nones, makes_array, has_floats;
    uint64_t count, size;
    uint64_t extents[TW_MAX_RANK]; /* Of an array. The first is set last, and the others come from its first item. */
    uint32_t rank;
    char *at; /* NULL while measuring. */
} listing;

static bool add_axis(listing *job, uint64_t extent) {
    if (job->rank == TW_MAX_RANK) {
        return false;
    }
    job->extents[job->rank++] = extent;
    return true;
}

static bool add_axes_of(listing *job, const tw_value *value) {
    bool fits = true;
    if (value->kind == TW_TUPLE) {
        tw_tuple_cursor items = tw_tuple_open(value->as_bytes);
        tw_value first;
        fits = add_axis(job, items.remaining) && (!tw_tuple_next(&items, &first) || add_axes_of(job, &first));
    } else if (tw_is_array(value->kind)) {
        tw_array array = tw_array_open(value);
        for (uint32_t axis = 0; fits && axis < array.rank; axis++) {
            fits = add_axis(job, tw_array_extent(&array, axis));
        }
    }
    return fits;
}

/* Whether `value` is numbers in the shape of the axes from `axis` on. Counts their bytes, and notes any float. */
static bool measure_elements(listing *job, const tw_value *value, uint32_t axis) {
    job->has_floats |= value->kind == TW_FLOAT || value->kind == TW_FLOAT_ARRAY;
    if (tw_is_array(value->kind)) {
        tw_array array = tw_array_open(value);
        job->size += array.count * sizeof(uint64_t);
        return axis + array.rank == job->rank &&
               memcmp(array.extents, job->extents + axis, array.rank * sizeof(uint64_t)) == 0;
    }
    if (value->kind != TW_TUPLE) {
        job->size += sizeof(uint64_t);
        return tw_is_number(value->kind) && axis == job->rank;
    }
    tw_tuple_cursor items = tw_tuple_open(value->as_bytes);
    bool fits = axis < job->rank && items.remaining == job->extents[axis];
    for (tw_value item; fits && tw_tuple_next(&items, &item);) {
        fits = measure_elements(job, &item, axis + 1);
    }
    return fits;
}

static void put_elements(listing *job, const tw_value *value) {
    tw_value item;
    if (value->kind == TW_TUPLE) {
        for (tw_tuple_cursor items = tw_tuple_open(value->as_bytes); tw_tuple_next(&items, &item);) {
            put_elements(job, &item);
        }
    } else if (tw_is_array(value->kind)) {
        tw_array array = tw_array_open(value);
        for (uint64_t index = 0; index < array.count; index++) {
            item = tw_array_element(&array, index);
            put_elements(job, &item);
        }
    } else if (job->has_floats) {
        job->at = tw_array_put_float(job->at, value->kind == TW_INT ? (double)value->as_int : value->as_float);
    } else {
        job->at = tw_array_put_int(job->at, value->as_int);
    }
}

static tw_status measure(listing *job, const tw_value *value) {
    if (!job->makes_array) {
        job->size += tw_id_encoded_size(value);
    } else if ((job->count == 0 && !add_axes_of(job, value)) || !measure_elements(job, value, 1)) {
        return TW_BAD_VALUE;
    }
    job->count++;
    return job->size < TW_MAX_VIEW_BYTES ? TW_OK : TW_OVER_LIMIT;
}

static tw_status visit(listing *job, tw_bytes ranked, int64_t weight) {
    tw_value value = tw_ranked_value(ranked);
    if (value.kind == TW_NONE && job->skips_nones) {
        return TW_OK;
    }
    for (int64_t copy = 0; copy < weight; copy++) {
        if (!job->at) {
            TW_TRY(measure(job, &value));
        } else if (job->makes_array) {
            put_elements(job, &value);
        } else {
            job->at = tw_id_encode(job->at, &value);
        }
    }
    return TW_OK;
}

static tw_status visit_key(void *job, const void *key, int64_t weight) {
    return visit(job, tw_view_bytes(key), weight);
}

/* A group's ranked values: an index, or else a sorted bag. */
typedef struct {
    const tw_ordered_index *index;
    tw_ranked_item *items;
    size_t count;
} ranking;

static tw_status visit_all(listing *job, const ranking *values) {
    for (size_t at = 0; at < values->count; at++) {
        __builtin_prefetch(values->items[TW_MIN(at + LOOKAHEAD, values->count - 1)].item);
        const tw_bagged *item = values->items[at].item;
        TW_TRY(visit(job, (tw_bytes){item->data, item->size}, item->count));
    }
    return values->index ? tw_index_each(values->index, tw_form(TW_STR), visit_key, job) : TW_OK;
}

tw_status tw_collect(const tw_reduction *self, const tw_entry *group, tw_kind kind, tw_arena *arena, tw_value *out) {
    ranking values = {0};
    if (self->values->kind == TW_ACCUMULATE_BAG) {
        TW_TRY(tw_sort_bag(self->values, group, arena, &values.items, &values.count));
    } else {
        values.index = tw_accumulator_in(self->values, group);
    }
    listing job = {.skips_nones = self->planned->skips_nones,
                   .makes_array = kind != TW_TUPLE,
                   .has_floats = kind == TW_FLOAT_ARRAY,
                   .rank = 1};
    TW_TRY(visit_all(&job, &values));
    size_t size = job.size + (job.makes_array ? tw_array_size(job.rank, 0) : TW_TUPLE_HEADER_BYTES);
    char *data = tw_arena_alloc(arena, size);
    TW_TRY_ALLOC(data);
    job.extents[0] = job.count;
    job.at = job.makes_array ? tw_array_begin(data, job.rank, job.extents) : tw_tuple_begin(data, job.count);
    tw_kind array_kind = job.has_floats ? TW_FLOAT_ARRAY : TW_INT_ARRAY;
    *out = (tw_value){.kind = job.makes_array ? array_kind : TW_TUPLE, .as_bytes = {data, size}};
    return visit_all(&job, &values);
}
