#include "base/workers.h"

#include <stdatomic.h>

#include "base/os_thread.h"
#include "base/os_wait.h"
#include "base/reports.h"
#include "thalweg/chunk.h"

enum {
    MAX_THREADS = 256,
    ROWS_WORTH_SHARING = 4096,
    CHUNKS_PER_CHECK = 16,
    INTERRUPT_CHECK_MS = 10,
    KEPT_SCRATCH_BYTES = 2 << 20,
    CACHE_LINE_BYTES = 64,
};

typedef struct lead_call {
    tw_status (*call)(void *context);
    void *context;
    const tw_metering *caller;
    const tw_meter *meter;
    struct lead_call *next;
    tw_status status;
    bool is_done;
} lead_call;

typedef struct {
    tw_worker worker;
    tw_thread thread;
    char apart[CACHE_LINE_BYTES];
} member;

typedef struct {
    tw_task *task;
    void *context;
    size_t count;
    const tw_meter *meter; /* The lead's. */
    _Atomic size_t next_index;
    uint32_t open_seats; /* How many more threads may join. */
    uint32_t busy_count;
    size_t failed_index;
    tw_error error;
} job;

struct tw_workers {
    tw_memory *memory;
    tw_run_options options;
    uint32_t core_count;
    uint32_t count; /* One more than the cores, for when the lead only serves calls. */
    uint32_t started_count;
    member *members;
    atomic_bool is_cancelled;
    bool expects_calls;
    _Atomic(const void *) interrupt_thread;
    uint64_t next_interrupt_check_ms;
    tw_reports reports;

    tw_mutex mutex; /* Guards the rest, and a job's plain fields. */
    tw_condition has_job, lead_has_news, call_is_done;
    job *job;
    lead_call *calls, **calls_end;
    bool is_ending;
};

tw_workers *tw_workers_create(tw_memory *memory, const tw_run_options *options) {
    uint32_t cores = options->thread_count ? options->thread_count : tw_core_count();
    cores = TW_MIN(cores, MAX_THREADS);
    uint32_t count = cores + (cores > 1);
    tw_workers *self = tw_alloc(memory, sizeof *self);
    member *members = tw_alloc_zeros(memory, count * sizeof *members);
    if (!self || !members) {
        tw_free(memory, self, sizeof *self);
        tw_free(memory, members, count * sizeof *members);
        return NULL;
    }
    *self = (tw_workers){.memory = memory,
                         .options = *options,
                         .core_count = cores,
                         .count = count,
                         .started_count = 1,
                         .members = members,
                         .calls_end = &self->calls};
    for (uint32_t index = 0; index < count; index++) {
        members[index].worker = (tw_worker){
            .index = index, .scratch = tw_arena_make(memory), .lasting = tw_arena_make(memory), .all = self};
        members[index].worker.metering.at = &members[index].worker.metering.idle;
    }
    tw_workers_set_watch(self, options->watch);
    tw_mutex_init(&self->mutex);
    self->reports.options = &self->options;
    tw_mutex_init(&self->reports.mutex);
    tw_mutex_init(&self->reports.latest_mutex);
    tw_condition_init(&self->has_job);
    tw_condition_init(&self->lead_has_news);
    tw_condition_init(&self->call_is_done);
    return self;
}

void tw_workers_destroy(tw_workers *workers) {
    tw_workers_summarise(workers, true);
    tw_mutex_lock(&workers->mutex);
    workers->is_ending = true;
    tw_condition_wake_all(&workers->has_job);
    tw_mutex_unlock(&workers->mutex);
    for (uint32_t index = 0; index < workers->started_count; index++) {
        if (index > 0) {
            tw_thread_join(workers->members[index].thread);
        }
        tw_arena_free(&workers->members[index].worker.scratch);
        tw_arena_free(&workers->members[index].worker.lasting);
    }
    tw_condition_destroy(&workers->call_is_done);
    tw_condition_destroy(&workers->lead_has_news);
    tw_condition_destroy(&workers->has_job);
    tw_mutex_destroy(&workers->reports.latest_mutex);
    tw_mutex_destroy(&workers->reports.mutex);
    tw_mutex_destroy(&workers->mutex);
    tw_free(workers->memory, workers->members, workers->count * sizeof(member));
    tw_free(workers->memory, workers, sizeof *workers);
}

uint32_t tw_workers_count(const tw_workers *workers) { return workers->count; }

tw_worker *tw_workers_lead(tw_workers *workers) { return &workers->members[0].worker; }

tw_worker *tw_workers_at(tw_workers *workers, uint32_t index) { return &workers->members[index].worker; }

uint32_t tw_workers_chunk_rows(const tw_workers *workers) {
    uint32_t asked = workers->options.chunk_rows;
    return asked && asked < TW_CHUNK_ROWS ? asked : TW_CHUNK_ROWS;
}

void tw_workers_trim(tw_workers *workers) {
    size_t kept_bytes = tw_memory_is_tight(workers->memory) ? KEPT_SCRATCH_BYTES / 16 : KEPT_SCRATCH_BYTES;
    for (uint32_t index = 0; index < workers->started_count; index++) {
        tw_arena_reset(&workers->members[index].worker.scratch, kept_bytes);
    }
}

tw_watch tw_workers_watch(const tw_workers *workers) { return workers->options.watch; }

void tw_workers_set_watch(tw_workers *workers, tw_watch watch) {
    workers->options.watch = watch;
    for (uint32_t index = 0; index < workers->count; index++) {
        workers->members[index].worker.metering.may_time = watch >= TW_WATCH_TIMES;
    }
}

/* Cancelling */

void tw_workers_cancel(tw_workers *workers) { atomic_store(&workers->is_cancelled, true); }

bool tw_workers_are_cancelled(const tw_workers *workers) {
    return atomic_load_explicit(&workers->is_cancelled, memory_order_relaxed);
}

void tw_workers_serve_interrupts(tw_workers *workers) { workers->interrupt_thread = tw_thread_identity(); }

void tw_workers_interrupt(tw_workers *workers) {
    if (workers->options.on_interrupt(workers->options.context)) {
        tw_workers_cancel(workers);
    }
}

static void poll_interrupts(tw_workers *self) {
    if (!self->options.on_interrupt || self->interrupt_thread != tw_thread_identity()) {
        return;
    }
    uint64_t now_ms = tw_steady_ms();
    if (now_ms >= self->next_interrupt_check_ms) {
        self->next_interrupt_check_ms = now_ms + INTERRUPT_CHECK_MS;
        tw_awaited awaited = tw_await(self->options.interrupt_descriptor);
        tw_wait(&awaited, 1, 0);
        if (tw_is_readable(&awaited)) {
            tw_workers_interrupt(self);
        }
    }
}

tw_status tw_check_cancelled(tw_worker *worker) {
    if (TW_UNLIKELY(worker->chunks_until_check-- == 0)) {
        worker->chunks_until_check = CHUNKS_PER_CHECK;
        poll_interrupts(worker->all);
    }
    return tw_workers_are_cancelled(worker->all) ? TW_CANCELLED : TW_OK;
}

tw_status tw_check_cancelled_now(tw_worker *worker) {
    worker->chunks_until_check = 0;
    return tw_check_cancelled(worker);
}

/* Tasks */

static tw_status run_task(tw_task *task, void *context, size_t index, tw_worker *worker) {
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    tw_status status = task(context, index, worker);
    tw_arena_rewind(&worker->scratch, mark);
    return status;
}

static void take_tasks(job *work, tw_worker *worker) {
    for (size_t index; (index = atomic_fetch_add(&work->next_index, 1)) < work->count;) {
        tw_status status = run_task(work->task, work->context, index, worker);
        if (status != TW_OK) {
            atomic_store(&work->next_index, work->count);
            tw_error_complete(&worker->error, status);
            tw_mutex_lock(&worker->all->mutex);
            if (index < work->failed_index) {
                work->failed_index = index;
                work->error = worker->error;
            }
            tw_mutex_unlock(&worker->all->mutex);
        }
    }
}

static void *help(void *argument) {
    tw_worker *worker = argument;
    tw_workers *self = worker->all;
    tw_mutex_lock(&self->mutex);
    while (!self->is_ending) {
        job *work = self->job;
        if (!work || work->open_seats == 0) {
            tw_condition_wait(&self->has_job, &self->mutex);
            continue;
        }
        work->open_seats--;
        work->busy_count++;
        tw_mutex_unlock(&self->mutex);
        tw_metering *metering = &worker->metering;
        tw_metering_restart(metering, metering->may_time);
        tw_switch_meter(metering, tw_meter_like(metering, &tw_workers_lead(self)->metering, work->meter));
        take_tasks(work, worker);
        tw_switch_meter(metering, &metering->idle);
        tw_mutex_lock(&self->mutex);
        work->open_seats = 0;
        work->busy_count--;
        tw_condition_wake_all(&self->lead_has_news);
    }
    tw_mutex_unlock(&self->mutex);
    return NULL;
}

/* Returns how many there are, which is fewer than `wanted` if the system has no more threads to give. */
static uint32_t start_helpers(tw_workers *self, uint32_t wanted) {
    while (self->started_count <= wanted) {
        member *next = &self->members[self->started_count];
        if (!tw_thread_start(&next->thread, help, &next->worker)) {
            break;
        }
        self->started_count++;
    }
    return TW_MIN(self->started_count - 1, wanted);
}

/* Called and left with the lock held. */
static void serve_helpers(tw_workers *self, job *work) {
    while (work->busy_count > 0 || atomic_load(&work->next_index) < work->count) {
        lead_call *asked = self->calls;
        if (asked) {
            self->calls = asked->next;
            self->calls_end = asked->next ? self->calls_end : &self->calls;
        } else {
            tw_condition_wait_ms(&self->lead_has_news, &self->mutex, INTERRUPT_CHECK_MS);
        }
        bool has_failed = work->failed_index != SIZE_MAX;
        tw_status failure = work->error.status;
        tw_mutex_unlock(&self->mutex);
        poll_interrupts(self);
        if (asked) {
            tw_metering *metering = &tw_workers_lead(self)->metering;
            tw_switch_meter(metering, tw_meter_like(metering, asked->caller, asked->meter));
            asked->status = has_failed ? failure : asked->call(asked->context);
            tw_switch_meter(metering, &metering->idle);
        }
        tw_mutex_lock(&self->mutex);
        if (asked) {
            asked->is_done = true;
            tw_condition_wake_all(&self->call_is_done);
        }
    }
}

static tw_status share_tasks(tw_worker *lead, job *work) {
    tw_workers *self = lead->all;
    tw_metering_time_all(&lead->metering);
    work->meter = tw_current_meter(&lead->metering);
    tw_mutex_lock(&self->mutex);
    self->job = work;
    tw_condition_wake_all(&self->has_job);
    if (!self->expects_calls) {
        tw_mutex_unlock(&self->mutex);
        take_tasks(work, lead);
        tw_mutex_lock(&self->mutex);
    }
    tw_meter *meter = tw_switch_meter(&lead->metering, &lead->metering.idle);
    serve_helpers(self, work);
    tw_switch_meter(&lead->metering, meter);
    self->job = NULL;
    tw_mutex_unlock(&self->mutex);
    if (work->failed_index == SIZE_MAX) {
        return TW_OK;
    }
    lead->error = work->error;
    return work->error.status;
}

uint32_t tw_threads_for(const tw_workers *workers, uint64_t row_count) {
    return row_count >= (workers->options.chunk_rows ? 1 : ROWS_WORTH_SHARING) ? workers->core_count : 1;
}

tw_status tw_run_tasks(tw_worker *lead, size_t count, uint64_t row_count, tw_task *task, void *context) {
    tw_workers *self = lead->all;
    TW_ASSERT(!tw_is_sharing(lead));
    if (count > 1 && tw_threads_for(self, row_count) > 1) {
        uint32_t seats = start_helpers(self, (uint32_t)TW_MIN(count, self->core_count) - !self->expects_calls);
        if (seats > 0) {
            job work = {
                .task = task, .context = context, .count = count, .open_seats = seats, .failed_index = SIZE_MAX};
            return share_tasks(lead, &work);
        }
    }
    for (size_t index = 0; index < count; index++) {
        TW_TRY(run_task(task, context, index, lead));
    }
    return TW_OK;
}

bool tw_is_sharing(const tw_worker *worker) { return worker->all->job != NULL; }

void tw_workers_expect_calls(tw_workers *workers, bool expects_calls) { workers->expects_calls = expects_calls; }

tw_status tw_call_on_lead(tw_worker *worker, tw_status (*call)(void *context), void *context) {
    if (worker->index == 0) {
        return call(context);
    }
    tw_workers *self = worker->all;
    tw_meter *meter = tw_switch_meter(&worker->metering, &worker->metering.idle);
    lead_call asked = {.call = call, .context = context, .caller = &worker->metering, .meter = meter};
    tw_mutex_lock(&self->mutex);
    *self->calls_end = &asked;
    self->calls_end = &asked.next;
    tw_condition_wake_all(&self->lead_has_news);
    while (!asked.is_done) {
        tw_condition_wait(&self->call_is_done, &self->mutex);
    }
    tw_mutex_unlock(&self->mutex);
    tw_switch_meter(&worker->metering, meter);
    return asked.status;
}

/* Faults in the data */

uint64_t tw_workers_patience_ms(const tw_workers *workers) {
    return workers->options.patience_ms ? workers->options.patience_ms : TW_DEFAULT_PATIENCE_MS;
}

bool tw_workers_continue_on_error(const tw_workers *workers) { return workers->options.continues_on_error; }

tw_reports *tw_workers_reports(const tw_workers *workers) { return (tw_reports *)&workers->reports; }
