/* rejection.h: the one path of all faults in the data. It ends the run, or else logs the fault, counts it for the
 * summary, and tells whoever listens. Everything here is safe in any thread. */
#ifndef TW_BASE_REJECTION_H
#define TW_BASE_REJECTION_H

#include <stdatomic.h>

#include "base/workers.h"
#include "thalweg/value.h"

typedef enum {
    TW_REASON_ERROR,
    TW_REASON_MALFORMED,
    TW_REASON_LATE,   /* Ends no run, and is not logged. */
    TW_REASON_SEQUEL, /* Follows from a fault that has been reported, so it is only logged. */
} tw_reason;

typedef enum { TW_AT_NOWHERE, TW_AT_ROW, TW_AT_LINE, TW_AT_OFFSET } tw_position_form;

/* Where a row came from. */
typedef struct {
    tw_position_form form;
    int32_t partition;
    uint64_t number;
    const char *source; /* May be NULL, like the next. */
    const char *within; /* A path or a topic. */
} tw_position;

/* But for the first two, these need be set only if tw_workers_want_details(). */
typedef struct {
    tw_reason reason;
    tw_position position;
    const char *column; /* May be NULL. */
    tw_bytes row;       /* Any bytes if it is malformed, and otherwise JSON. May be NULL. */
    uint32_t others;    /* How many more rows it stands for, where no details are wanted. */
    bool is_unlisted;   /* It is downstream of a log, where listing it could go on without end. */
} tw_rejection;

enum { TW_MAX_REJECTED_BYTES = 64 << 10 };

const char *tw_reason_name(tw_reason reason);

/* Gives TW_OK if the run goes on. Otherwise `fault` says why not. With no `meter`, it counts for the source that has
 * the fault's origin. */
TW_MUST_CHECK tw_status tw_workers_reject(tw_workers *workers, tw_meter *meter, tw_error *fault,
                                          const tw_rejection *rejection);
/* The same for a fault that it first writes to `worker->error`. */
TW_PRINTF(5)
TW_MUST_CHECK tw_status tw_reject(tw_worker *worker, const tw_rejection *rejection, const char *origin,
                                  tw_status status, const char *format, ...);
/* For a file, or a folder, that is at fault as a whole. */
static inline tw_rejection tw_malformed_file(const char *source, const char *path) {
    return (tw_rejection){TW_REASON_MALFORMED, .position = {TW_AT_LINE, 0, 1, source, path}};
}

typedef struct {
    /* Is called by one thread at a time. */
    tw_status (*take)(void *context, const tw_error *fault, const tw_rejection *rejection);
    void *context;
    bool wants_details;
    bool takes_over; /* It gets every fault, and none is logged or counted here. */
} tw_rejection_listener;

/* Only while no other thread can report. */
void tw_workers_listen(tw_workers *workers, tw_rejection_listener listener);
bool tw_workers_want_details(const tw_workers *workers);
tw_bad_rows tw_workers_bad_rows(const tw_workers *workers);

/* Warns of the counts if they have risen, but at most once a minute unless `is_last`. Returns the tw_steady_ms() at
 * which to call again, or TW_NEVER. */
uint64_t tw_workers_summarise(tw_workers *workers, bool is_last);

#endif
