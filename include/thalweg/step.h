/* step.h: tables that the program changes a commit at a time, with a result that it can look at after each. */
#ifndef THALWEG_STEP_H
#define THALWEG_STEP_H

#include "thalweg/arrow.h"
#include "thalweg/run.h"

typedef struct tw_stepped tw_stepped;
typedef struct tw_step tw_step;

typedef struct tw_stepped_options {
    const tw_field *fields;
    uint32_t field_count;
    /* Fields, counted from 0. With a key, an insertion replaces that key's row, and a deletion gives only the key.
     * Without one, a deletion removes the oldest equal row. */
    const uint32_t *key;
    uint32_t key_count;
    bool is_append_only; /* Deleting and replacing are refused. With no key, the input then stores no rows. */
} tw_stepped_options;

/* A source that only steps change, and that never ends. The plan owns `*input`. Fails as plan.h describes. */
TW_API tw_table *tw_read_steps(tw_plan *plan, const tw_stepped_options *options, tw_stepped **input);

/* Gathers one commit's changes, in one thread at a time. NULL if memory ran out, which `err` describes. Before the run
 * is destroyed, the step must go to tw_run_step() or to tw_step_destroy(). */
TW_API tw_step *tw_step_create(tw_run *run, tw_error *err);
TW_API void tw_step_destroy(tw_step *step);

/* These copy rows. `values` has one for each field, or for a deletion by key, for each of the key's. After a failure
 * the step can only be destroyed. */
TW_API TW_MUST_CHECK tw_status tw_step_add(tw_step *step, tw_stepped *input, const tw_value *values, bool is_deletion,
                                           tw_error *err);
TW_API TW_MUST_CHECK tw_status tw_step_add_arrow(tw_step *step, tw_stepped *input, const tw_arrow_changes *changes,
                                                 tw_error *err);
/* For a run with `has_still_clock`: that much time passes, after the rows have come. */
TW_API TW_MUST_CHECK tw_status tw_step_pass_time(tw_step *step, uint64_t elapsed_ms, tw_error *err);

/* Makes one commit of the step, deletions first, and gives its time. Returns once the sinks have it, and so has the
 * journal, for good, and once the run's internal inputs have brought back all that follows from it. A deletion of a row
 * that is not there is TW_BAD_KEY; nothing is applied then, and the run goes on.
 *
 * It takes the step, whatever it returns, and otherwise behaves as tw_run_catch_up(). A step that the caller gives up
 * on is still applied. In a plan with no callbacks and no persistence, a small one is computed on the calling thread.
 */
TW_API TW_MUST_CHECK tw_status tw_run_step(tw_step *step, const tw_waiting *waiting, uint64_t *time, tw_error *err);

#endif
