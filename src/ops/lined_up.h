/* lined_up.h: what the operators share that keep one input's rows in order, by instance. */
#ifndef TW_OPS_LINED_UP_H
#define TW_OPS_LINED_UP_H

#include "ops/op.h"
#include "state/lineups.h"

/* An output row is made of up to this many input rows, each with all the input's columns. */
enum { TW_MAX_PARTS = 3 };

typedef struct tw_revision tw_revision;

/* Emits what follows from one instance's changes. Unless the node is finite, it also keeps what it will need. */
typedef tw_status tw_reviser(tw_revision *job, tw_sorted_rows changes);

typedef struct {
    tw_op op;
    tw_lineups lineups;
    tw_reviser *revise;
    uint32_t part_count;
    bool is_part_observed[TW_MAX_PARTS];
} tw_lined_up_op;

struct tw_revision {
    tw_lined_up_op *self;
    tw_worker *worker;
    tw_entry *entry;
    tw_lineup *lineup;

    /* The output that is not yet emitted: */
    const char **parts[TW_MAX_PARTS];
    int64_t *weights;
    char *copies; /* Of the parts, which may move in their indexes. NULL if the node is finite. */
    uint32_t count, room;
};

/* For a class's init(). `limit` is as in tw_lineups_init(). */
TW_MUST_CHECK tw_status tw_lined_up_init(tw_op *op, tw_column_list instance, const tw_sort_column *order,
                                         uint32_t order_count, uint64_t limit, tw_reviser *revise);
/* The class's other functions. They ignore any input but the first. */
tw_status tw_lined_up_push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker);
tw_status tw_lined_up_finish(tw_op *op, tw_worker *lead);
void tw_lined_up_destroy(tw_op *op);

TW_MUST_CHECK tw_status tw_revision_flush(tw_revision *job);

/* Emits a row. A part that is NULL gives Nones. */
TW_INLINE TW_MUST_CHECK tw_status tw_revision_emit(tw_revision *job, const char *const *parts, uint32_t part_count,
                                                   int64_t weight) {
    size_t width = job->self->lineups.form.time_offset;
    for (uint32_t part = 0; part < part_count; part++) {
        const char *row = parts[part];
        job->parts[part][job->count] =
            row && job->copies ? memcpy(job->copies + (((job->count * part_count) + part) * width), row, width) : row;
    }
    job->weights[job->count++] = weight;
    return job->count == job->room ? tw_revision_flush(job) : TW_OK;
}

#endif
