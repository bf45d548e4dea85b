/* every_state.h: a pipeline with each kind of operator state, over numbered units of rows. It reads names.csv.
 *
 * persist/format_1 was stored by it, so a change here needs `make stored-format`. */
#ifndef TESTS_API_EVERY_STATE_H
#define TESTS_API_EVERY_STATE_H

#include "api/digest.h"
#include "thalweg/run.h"

enum { MAX_SINKS = 24 };

/* One run. Unless it is the last, it fails, and so neither lets held rows go nor makes a final checkpoint. */
typedef struct {
    int first_unit, end_unit;
    uint64_t checkpoint_bytes;
    bool is_last;
    bool is_finite;      /* The rows are one scripted commit, so that operators take the forms that keep less. */
    uint32_t chunk_rows; /* If not 0, threads share the work. */
    digest sinks[MAX_SINKS];
    uint32_t sink_count;
} life;

/* With no folder, nothing is stored. */
tw_status live(life *self, const char *folder, tw_error *err);

#endif
