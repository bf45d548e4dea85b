/* reports.h: the state behind rejection.h, which the workers hold. */
#ifndef TW_BASE_REPORTS_H
#define TW_BASE_REPORTS_H

#include <stdatomic.h>

#include "base/os_thread.h"
#include "base/rejection.h"
#include "thalweg/report.h"

enum { TW_MAX_TALLIES = 12 };

typedef struct {
    tw_reason reason;
    bool is_of_source; /* Otherwise of an operation, by its origin. */
    uint64_t count;
    char place[TW_ORIGIN_BYTES];
} tw_tally_of_rejections;

typedef struct tw_source_meter {
    const char *origin;
    tw_meter *meter;
    const struct tw_source_meter *next;
} tw_source_meter;

typedef struct {
    tw_reason reason;
    tw_error fault;
} tw_kept_rejection;

typedef struct {
    const tw_run_options *options;
    tw_rejection_listener listener;
    const tw_source_meter *sources;
    tw_kept_rejection *latest; /* A ring of TW_LATEST_COUNT, under TW_WATCH_TIMES. */
    bool is_muted;
    atomic_bool has_news; /* Since the last summary. */

    tw_mutex mutex; /* Guards the rest, and the calls of the listener and of the options' callbacks. */
    tw_tally_of_rejections tallies[TW_MAX_TALLIES];
    uint32_t tally_count;
    uint64_t untallied_count;
    uint64_t quiet_until_ms;
    tw_error example;
    tw_reason example_reason;

    tw_mutex latest_mutex; /* Guards the ring. No callback runs under it. */
    uint64_t kept_count;
} tw_reports;

tw_reports *tw_workers_reports(const tw_workers *workers);

/* Safe in any thread, even in one of the options' callbacks. */
TW_MUST_CHECK tw_status tw_latest_rejections(tw_workers *workers, tw_arena *arena, const tw_rejection_report **out,
                                             uint32_t *count);

#endif
