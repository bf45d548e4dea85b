/* stepped.h: the source behind thalweg/step.h. It keeps its rows, so that it can refuse a step before any of it is
 * applied, and retract what a key had. */
#ifndef TW_CONNECT_STEPPED_STEPPED_H
#define TW_CONNECT_STEPPED_STEPPED_H

#include "connect/source.h"
#include "state/backlog.h"
#include "state/group_table.h"
#include "thalweg/step.h"

/* One input's part of a step. */
typedef struct tw_step_rows {
    struct tw_step_rows *next;
    tw_stepped *input;
    tw_batch batches[2]; /* By tw_sign. */
} tw_step_rows;

/* In a table with no key, equal rows are numbered, and those from `oldest` up to `next` are there. */
typedef struct {
    int64_t oldest, next;
} tw_equal_rows;

struct tw_stepped {
    tw_source source;
    tw_host *host; /* While the run is open. */
    bool is_keyed, is_append_only, makes_ids;
    tw_batch_shape shapes[2]; /* By tw_sign, as are the keys. With no primary key, the key is the whole row. */
    tw_layout keys[2];
    tw_group_table rows; /* What a key shows is its row, or with no primary key, its tw_equal_rows. */
    uint64_t row_count;  /* Of an input that stores none: its ids come from this. */
    tw_buffer id_bytes;
    const tw_step_rows *pending; /* For the next commit. */
};

/* `columns` are the table's, and live as long as `arena`. */
TW_MUST_CHECK tw_status tw_stepped_create(const tw_stepped_options *options, const tw_field *columns, tw_arena *arena,
                                          tw_stepped **out, tw_error *err);

/* The program's side, which is rows.c. The run is open. */

void tw_step_rows_init(tw_step_rows *rows, tw_stepped *input);
void tw_step_rows_free(tw_step_rows *rows);
TW_MUST_CHECK tw_status tw_step_rows_add(tw_step_rows *rows, const tw_value *values, bool is_deletion, tw_error *err);
TW_MUST_CHECK tw_status tw_step_rows_add_arrow(tw_step_rows *rows, const tw_arrow_changes *changes, tw_error *err);

/* The engine's side. Between commits: gives TW_BAD_KEY, in the lead's error, if the rows cannot be applied. */
TW_MUST_CHECK tw_status tw_step_rows_check(const tw_step_rows *rows, tw_worker *lead);

#endif
