/* run.h: executes a plan.
 *
 * Subscribers and users' functions run one at a time, all on the callback thread. That is the thread in tw_run_wait(),
 * with one exception that saves two wake-ups per commit: if the only live source is an input with no timer, and the
 * first commit called nothing back, it is the thread that adopted the input. A plan with no callbacks commits on
 * whichever thread calls tw_input_commit(). With persistence, every commit runs in tw_run_wait(). */
#ifndef THALWEG_RUN_H
#define THALWEG_RUN_H

#include "thalweg/plan.h"

typedef struct tw_run tw_run;

/* The optimiser's passes. None changes a result. */
typedef enum tw_pass {
    TW_PASS_PUSH_FILTERS = 1,
    TW_PASS_FUSE = 2,
    TW_PASS_PRUNE = 4,
    TW_PASS_SPECIALISE = 8, /* Keeps nothing for changes that cannot come. */
    TW_PASS_CHOOSE_SIDES = 16,
    TW_PASS_ALL = 31,
} tw_pass;

typedef enum tw_bad_rows {
    TW_BAD_ROWS_UNSAID, /* TW_BAD_ROWS_REJECT if the plan uses tw_rejected_rows(), or else as `continues_on_error` says.
                         */
    TW_BAD_ROWS_FAIL,
    /* As `continues_on_error`, but a record with a bad field is dropped whole, as is an input's row that holds an
     * Error. A row with an Error in any argument of a group is left out of all its reducers. */
    TW_BAD_ROWS_REJECT,
} tw_bad_rows;

/* What a run keeps for report.h. Each adds to the one before. */
typedef enum tw_watch { TW_WATCH_COUNTS, TW_WATCH_TIMES, TW_WATCH_ROWS } tw_watch;

enum { TW_DEFAULT_PATIENCE_MS = 300000 };

/* All zeros gives the defaults. */
typedef struct tw_run_options {
    uint32_t thread_count;    /* 0 for every core that the process may use. */
    uint32_t chunk_rows;      /* For tests: cuts work this small, and spreads even small commits over the threads. */
    uint32_t disabled_passes; /* For tests: a set of tw_pass. */

    /* For tests of a pipeline: time passes only in tw_step_pass_time(), and each step's commit is 2 after the last. */
    bool has_still_clock;

    /* By default a bad record or a failed computation ends the run. With this it goes to `on_error`, from any thread
     * but one at a time, and the cell becomes an Error or the row is dropped. */
    bool continues_on_error;
    tw_bad_rows bad_rows; /* Overrides that. */
    void (*on_error)(void *context, const tw_error *error);
    /* Is told, in the same way, of what ends no run and should not pass unseen, such as the counts of rejected rows. */
    void (*on_warning)(void *context, const tw_error *warning);

    /* If `on_interrupt` is set, the thread in tw_run_create() or tw_run_wait() calls it whenever `interrupt_descriptor`
     * is readable, even during a commit. It must drain the descriptor, and returns whether to cancel the run. */
    int interrupt_descriptor;
    bool (*on_interrupt)(void *context);

    /* How long a sink or a static source goes on trying to reach a server that it has lost. 0 for the default. */
    uint64_t patience_ms;

    const struct tw_persistence *persistence; /* May be NULL. It must last until tw_run_destroy() returns. */
    struct tw_team *team;                     /* May be NULL. See team.h. */

    /* The most bytes that the run's allocator hands out, or 0. From 80% of it the run collects garbage sooner and reads
     * less far ahead. A commit that needs more is abandoned, and the run ends with TW_MEMORY_LIMIT. */
    size_t memory_limit;
    tw_watch watch;

    void *context;
} tw_run_options;

/* Optimises the plan and opens its sources and sinks. `options` may be NULL. */
TW_API TW_MUST_CHECK tw_status tw_run_create(tw_plan *plan, const tw_run_options *options, tw_run **out, tw_error *err);
/* Runs commits until every source has ended, one fails, or the run is stopped or cancelled (TW_CANCELLED). Call it
 * once. */
TW_API TW_MUST_CHECK tw_status tw_run_wait(tw_run *run, tw_error *err);
/* Abandons the current commit, unpublished, and ends the run. Safe in any thread and in a signal handler. */
TW_API void tw_run_cancel(tw_run *run);
/* Has tw_run_wait() finish the current commit, or else the first, end the sinks, checkpoint, and return TW_OK. That is
 * not the end of input, so rows that wait for a watermark stay held. Safe in any thread and in a signal handler. */
TW_API void tw_run_stop(tw_run *run);
/* Waits for a commit that an input's thread is running, then frees every thread, descriptor and byte of the run. Every
 * call that was given the run must have returned. */
TW_API void tw_run_destroy(tw_run *run);

/* How a call waits for the run. NULL waits without end. A wait that is cut short gives TW_WOULD_BLOCK. */
typedef struct tw_waiting {
    uint64_t timeout_ms;             /* 0 for none. The error then names what is behind. */
    bool (*gives_up)(void *context); /* Is asked many times a second, on the waiting thread. May be NULL. */
    void *context;
} tw_waiting;

/* For any thread but the one in tw_run_wait(). Returns once all that the sources hold at the call has passed every
 * operator and sink, and gives the time of the last commit. It cuts timers short, but no unit that the program has yet
 * to end. Gives the run's failure if it has failed, TW_CLOSED if it was stopped, and TW_BAD_STATE in a callback. */
TW_API TW_MUST_CHECK tw_status tw_run_catch_up(tw_run *run, const tw_waiting *waiting, uint64_t *time, tw_error *err);

typedef struct tw_question tw_question;

/* For a source that the program feeds from somewhere else. When a wait needs that source, the thread that commits calls
 * `ask`, which must not block. The program hands in all that is there by then, and calls tw_run_answer() from any
 * thread. No second question comes before that. Fails as plan.h describes. */
TW_API tw_question *tw_ask_when_awaited(tw_table *source, tw_status (*ask)(void *context), void *context);
TW_API void tw_run_answer(tw_run *run, tw_question *question);

/* The cores that this process may use, by its affinity and its control group's quota. */
TW_API uint32_t tw_core_count(void);

/* How long connectors wait before they try a server again, after that many failures in a row. It has jitter. */
TW_API uint32_t tw_retry_delay_ms(uint32_t failure_count);

typedef enum tw_run_state { TW_RUNNING, TW_FINISHED, TW_STOPPED, TW_FAILED } tw_run_state;

/* Safe in any thread. A run that was cancelled has failed. */
TW_API tw_run_state tw_run_state_of(tw_run *run);
/* The optimised plan, a line per operator, for people to read. Lives as long as the plan; NULL if memory ran out. */
TW_API const char *tw_run_explain(tw_run *run);
/* The bytes that the run's allocator has handed out. Safe in any thread. */
TW_API size_t tw_run_memory_bytes(const tw_run *run);

#endif
