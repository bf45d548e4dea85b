/* timelines.h: rows by key, and under each key in order of time.
 *
 *     entry: header, key, indexes, the owner's words ──▶ B+ tree of rows          row: packed cells, time, note, weight
 *
 * Rows lie in the leaves, so a range of time is read like an array. Any change to an index can move its rows. */
#ifndef TW_STATE_TIMELINES_H
#define TW_STATE_TIMELINES_H

#include "state/staging.h"
#include "value/instant.h"

typedef struct {
    tw_ordered_index rows;
    tw_ordered_index changes; /* Signed. For an owner that applies them itself, within the commit. */
    int64_t words[];
} tw_timeline;

typedef struct {
    tw_layout key, cells;
    uint32_t time;       /* The column, of the chunks that are packed. */
    bool is_float;       /* For the owner: the times are floats. */
    bool orders_by_id;   /* Ties in time go by the cell of column TW_ID. */
    bool has_notes;      /* Each row has a word for the owner, which starts as zero and takes no part in its order. */
    bool is_signed;      /* A retraction that meets no row is kept. */
    uint32_t word_count; /* Of the owner's, per key. */
} tw_timelines_shape;

typedef struct {
    tw_key_table keys;
    tw_timelines_shape shape;
    tw_key_form form;
    tw_order_cell by_id;
} tw_timelines;

/* It must not move. */
void tw_timelines_init(tw_timelines *self, tw_timelines_shape shape, tw_memory *memory);

TW_INLINE tw_timeline *tw_timeline_of(const tw_timelines *self, const tw_entry *entry) {
    return tw_entry_payload(&self->keys, entry);
}

TW_INLINE int64_t tw_time_of_row(const tw_timelines *self, const char *row) {
    return *(const int64_t *)(row + self->form.time_offset);
}

TW_INLINE int64_t *tw_note_of_row(const tw_timelines *self, const char *row) {
    return (int64_t *)(row + self->form.time_offset) + 1;
}

/* The instants of a column of times. */
TW_MUST_CHECK tw_status tw_instants_of(const tw_column *times, uint32_t count, tw_arena *arena, const int64_t **out);

/* The times of a row's neighbours, not counting itself. */
typedef struct {
    tw_instant before, after;
} tw_gap;

typedef struct {
    const char *rows; /* By row of a chunk, as tw_timelines_pack() makes them. */
    const int64_t *weights;
    bool are_changes; /* They go to `changes`. */
    tw_gap *gaps;     /* If set, it gets the gap that each row fills or leaves. */
} tw_timed_rows;

TW_MUST_CHECK tw_status tw_timelines_pack(const tw_timelines *self, const tw_chunk *chunk, tw_arena *arena,
                                          const char **rows);
/* Adds the rows in `keys`, and touches their entries. Safe in several workers at once. Without `gaps`, they may not
 * show before tw_flush_staged(). */
TW_MUST_CHECK tw_status tw_timelines_add(tw_timelines *self, const tw_keys *keys, tw_timed_rows rows,
                                         tw_worker *worker);

/* These need the entry's partition to themselves. */
TW_MUST_CHECK tw_status tw_timeline_add(tw_timelines *self, tw_entry *entry, const char *row, int64_t weight);
void tw_timeline_clear_changes(tw_timelines *self, tw_entry *entry);
void tw_timeline_drop_until(tw_timelines *self, tw_entry *entry, tw_instant last);

/* The rows from `time` on. */
TW_INLINE tw_index_run tw_timeline_from(const tw_timelines *self, const tw_entry *entry, tw_instant time) {
    const tw_ordered_index *rows = &tw_timeline_of(self, entry)->rows;
    if (TW_UNLIKELY(time > INT64_MAX)) {
        return (tw_index_run){.before = tw_index_extreme(rows, &self->form, true)};
    }
    return tw_index_from_time(rows, &self->form, (int64_t)TW_MAX(time, INT64_MIN));
}

/* The same for many, in `arena`. An entry may be NULL. */
TW_MUST_CHECK tw_status tw_timelines_from(const tw_timelines *self, tw_entry *const *entries, const tw_instant *times,
                                          uint32_t count, tw_arena *arena, tw_index_run **runs);

/* Moves a run that is not empty on by one row. */
TW_INLINE void tw_timeline_step(const tw_timelines *self, const tw_entry *entry, tw_index_run *run) {
    tw_index_step(&tw_timeline_of(self, entry)->rows, &self->form, run);
}

/* Ends a commit: forgets the keys that have no rows, and collects garbage. */
TW_MUST_CHECK tw_status tw_timelines_tidy(tw_timelines *self, tw_worker *lead);

#endif
