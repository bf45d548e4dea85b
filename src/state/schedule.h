/* schedule.h: rows that wait, over any number of commits, until some time is due. Equal ones add up their weights. */
#ifndef TW_STATE_SCHEDULE_H
#define TW_STATE_SCHEDULE_H

#include "state/timelines.h"

/* It has one key, the empty one. */
typedef tw_timelines tw_schedule;

/* It must not move. */
void tw_schedule_init(tw_schedule *self, tw_layout cells, uint32_t time_column, tw_memory *memory);

/* Both are safe in several workers at once. */
TW_MUST_CHECK tw_status tw_schedule_add(tw_schedule *self, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                                        tw_worker *worker);
/* For a schedule whose cells are the key of another table: adds each entry's key, under `times[i]`. */
TW_MUST_CHECK tw_status tw_schedule_add_keys(tw_schedule *self, tw_entry *const *entries, const int64_t *times,
                                             uint32_t count, tw_worker *worker);

/* Follows a commit's additions, and comes before the rest. */
TW_MUST_CHECK tw_status tw_schedule_settle(tw_schedule *self, tw_worker *lead);
/* TW_AFTER_ALL if nothing waits. */
tw_instant tw_schedule_earliest(const tw_schedule *self);

typedef tw_status tw_due_step(void *context, void *const *rows, uint32_t count, tw_worker *worker);

/* Removes the rows up to `last`, after calling `step` for a chunk's worth of them at a time, from several workers. */
TW_MUST_CHECK tw_status tw_schedule_take(tw_schedule *self, tw_instant last, tw_due_step *step, void *context,
                                         tw_worker *lead);
typedef tw_status tw_row_test(void *context, void *const *rows, uint32_t count, uint8_t *passes, tw_worker *worker);

/* Removes the rows that do not pass. Between commits. */
TW_MUST_CHECK tw_status tw_schedule_sift(tw_schedule *self, tw_row_test *test, void *context, tw_worker *lead);
/* As tw_schedule_take(), for keys: calls `step` with those of their entries that `table` still has, and with their
 * partitions to itself. It may be given an entry twice. */
TW_MUST_CHECK tw_status tw_schedule_take_keys(tw_schedule *self, tw_instant last, tw_key_table *table,
                                              tw_entries_step *step, void *context, tw_worker *lead);

#endif
