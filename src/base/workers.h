/* workers.h: the threads that share a commit, and what each needs for its part.
 *
 * Whichever thread runs a commit is the lead, worker 0. The others start when first needed and sleep between jobs. */
#ifndef TW_BASE_WORKERS_H
#define TW_BASE_WORKERS_H

#include "base/arena.h"
#include "base/meter.h"
#include "thalweg/run.h"

typedef struct tw_workers tw_workers;

typedef struct {
    uint32_t index; /* Below tw_workers_count(). */
    uint32_t chunks_until_check;
    tw_arena scratch; /* A stack: mark it, allocate, hand a chunk on, rewind. Each task's use is rewound for it. */
    tw_arena lasting; /* For what this worker loads once in a run: */
    struct tw_zone_cache *time_zones;
    tw_workers *all;
    tw_metering metering;
    tw_error error; /* Describes the status that this worker's task returns. */
} tw_worker;

/* Takes the thread count, the policy for errors and the interrupt hook from `options`. NULL if memory ran out. */
tw_workers *tw_workers_create(tw_memory *memory, const tw_run_options *options);
void tw_workers_destroy(tw_workers *workers);
uint32_t tw_workers_count(const tw_workers *workers);
tw_worker *tw_workers_lead(tw_workers *workers);
tw_worker *tw_workers_at(tw_workers *workers, uint32_t index);
/* The most rows that a chunk should hold. */
uint32_t tw_workers_chunk_rows(const tw_workers *workers);
/* Frees what a large commit left in the scratch arenas. */
void tw_workers_trim(tw_workers *workers);

/* Adds to a count of the operator that it is working for. */
TW_INLINE void tw_count_work(tw_worker *worker, tw_count count, uint64_t amount) {
    tw_meter_add(tw_current_meter(&worker->metering), count, amount);
}

typedef tw_status tw_task(void *context, size_t index, tw_worker *worker);

/* Runs tasks 0 to `count` - 1, starting them in order. They go to several threads only if `row_count`, a rough measure
 * of all the work, repays waking those; with 0 they never do. After a failure no more start, and the earliest failed
 * task's error is left in `lead->error`. A task must not call this. */
TW_MUST_CHECK tw_status tw_run_tasks(tw_worker *lead, size_t count, uint64_t row_count, tw_task *task, void *context);
/* How many threads that much work would get. */
uint32_t tw_threads_for(const tw_workers *workers, uint64_t row_count);
/* Whether other tasks may be running now, so that what they share needs its lock. */
bool tw_is_sharing(const tw_worker *worker);

/* Runs `call` on the lead's thread, and waits for it. */
TW_MUST_CHECK tw_status tw_call_on_lead(tw_worker *worker, tw_status (*call)(void *context), void *context);
/* Whether the next tasks may use tw_call_on_lead(). If so the lead takes none of them, and stays free for those calls.
 */
void tw_workers_expect_calls(tw_workers *workers, bool expects_calls);

/* Safe in a signal handler. */
void tw_workers_cancel(tw_workers *workers);
bool tw_workers_are_cancelled(const tw_workers *workers);
/* Gives TW_CANCELLED once the run is. Long loops call it about once per chunk. */
TW_MUST_CHECK tw_status tw_check_cancelled(tw_worker *worker);
/* The same for a worker that has just waited, and so should not put off looking for an interrupt. */
TW_MUST_CHECK tw_status tw_check_cancelled_now(tw_worker *worker);
/* Makes the calling thread the one that serves the interrupt hook, whenever it is the lead. */
void tw_workers_serve_interrupts(tw_workers *workers);
/* Calls the interrupt hook, whose descriptor is readable, and cancels if it says so. */
void tw_workers_interrupt(tw_workers *workers);

/* The leader's goes for all ranks. For between commits. */
void tw_workers_set_watch(tw_workers *workers, tw_watch watch);

/* See tw_run_options. */
tw_watch tw_workers_watch(const tw_workers *workers);
uint64_t tw_workers_patience_ms(const tw_workers *workers);

/* Whether a fault in the data is only logged, so that Error cells can exist. rejection.h reports one. */
bool tw_workers_continue_on_error(const tw_workers *workers);
/* While muted, what would be logged or warned of is not. For between commits. */
void tw_workers_mute(tw_workers *workers, bool is_muted);
/* Tells of something that ends no run. Safe in any thread. */
TW_PRINTF(3) void tw_warn(tw_workers *workers, const char *origin, const char *format, ...);

#endif
