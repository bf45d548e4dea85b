#include "base/reports.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/os_wait.h"

enum { SUMMARY_INTERVAL_MS = 60000, TALLIES_BYTES = 400 };

static const char ADVICE[] =
    ". To set such records aside and go on, pass bad_rows=\"reject\" to pw.run(), or read pw.rejected_rows()";

const char *tw_reason_name(tw_reason reason) {
    static const char *const names[] = {
        [TW_REASON_ERROR] = "error", [TW_REASON_MALFORMED] = "malformed", [TW_REASON_LATE] = "late"};
    return names[reason];
}

void tw_workers_listen(tw_workers *workers, tw_rejection_listener listener) {
    tw_workers_reports(workers)->listener = listener;
}

bool tw_workers_want_details(const tw_workers *workers) {
    const tw_reports *self = tw_workers_reports(workers);
    return self->listener.wants_details && !self->is_muted;
}

tw_bad_rows tw_workers_bad_rows(const tw_workers *workers) { return tw_workers_reports(workers)->options->bad_rows; }

void tw_workers_mute(tw_workers *workers, bool is_muted) { tw_workers_reports(workers)->is_muted = is_muted; }

/* The summary */

static uint64_t *count_of(tw_reports *self, const tw_error *fault, const tw_rejection *rejection) {
    const char *source = rejection->position.source;
    const char *place = source ? source : fault->origin;
    tw_tally_of_rejections *tally = self->tallies;
    for (; tally < self->tallies + self->tally_count; tally++) {
        if (tally->reason == rejection->reason && strncmp(tally->place, place, sizeof tally->place - 1) == 0) {
            return &tally->count;
        }
    }
    if (self->tally_count == TW_MAX_TALLIES) {
        return &self->untallied_count;
    }
    self->tally_count++;
    *tally = (tw_tally_of_rejections){.reason = rejection->reason, .is_of_source = source};
    (void)snprintf(tally->place, sizeof tally->place, "%s", place);
    return &tally->count;
}

static void count(tw_reports *self, const tw_error *fault, const tw_rejection *rejection) {
    *count_of(self, fault, rejection) += 1 + (uint64_t)rejection->others;
    /* A late row makes the best example, since the others have been logged. */
    if (!self->has_news || (rejection->reason == TW_REASON_LATE && self->example_reason != TW_REASON_LATE)) {
        self->example = *fault;
        self->example_reason = rejection->reason;
        self->has_news = true;
    }
}

static void write_summary(const tw_reports *self, tw_error *out) {
    char tallies[TW_MESSAGE_BYTES] = "";
    size_t size = 0;
    uint64_t other_count = self->untallied_count;
    for (const tw_tally_of_rejections *each = self->tallies; each < self->tallies + self->tally_count; each++) {
        if (size >= TALLIES_BYTES) {
            other_count += each->count;
            continue;
        }
        const char *link = each->is_of_source ? " from " : " at ";
        size += (size_t)snprintf(tallies + size, sizeof tallies - size, "%s%" PRIu64 " %s%s%s", size ? ", " : "",
                                 each->count, tw_reason_name(each->reason), each->place[0] ? link : "", each->place);
    }
    if (other_count) {
        (void)snprintf(tallies + size, sizeof tallies - size, ", and %" PRIu64 " more", other_count);
    }
    tw_fail(out, TW_BAD_VALUE, "rows rejected so far: %s. For example, %s", tallies, self->example.message);
    tw_error_set_origin(out, self->example.origin);
}

uint64_t tw_workers_summarise(tw_workers *workers, bool is_last) {
    tw_reports *self = tw_workers_reports(workers);
    if (!atomic_load_explicit(&self->has_news, memory_order_relaxed) || !self->options->on_warning) {
        return TW_NEVER;
    }
    uint64_t now_ms = tw_steady_ms();
    if (!is_last && now_ms < self->quiet_until_ms) {
        return self->quiet_until_ms;
    }
    tw_error summary;
    tw_mutex_lock(&self->mutex);
    write_summary(self, &summary);
    self->has_news = false;
    self->quiet_until_ms = now_ms + SUMMARY_INTERVAL_MS;
    self->options->on_warning(self->options->context, &summary);
    tw_mutex_unlock(&self->mutex);
    return TW_NEVER;
}

/* For tw_run_report() */

static void keep_latest(tw_reports *self, const tw_error *fault, tw_reason reason) {
    if (self->latest) {
        tw_mutex_lock(&self->latest_mutex);
        self->latest[self->kept_count++ % TW_LATEST_COUNT] = (tw_kept_rejection){reason, *fault};
        tw_mutex_unlock(&self->latest_mutex);
    }
}

tw_status tw_latest_rejections(tw_workers *workers, tw_arena *arena, const tw_rejection_report **out, uint32_t *count) {
    tw_reports *self = tw_workers_reports(workers);
    tw_rejection_report *listed = TW_ARRAY(arena, tw_rejection_report, TW_LATEST_COUNT);
    tw_kept_rejection *copies = TW_ARRAY(arena, tw_kept_rejection, self->latest ? TW_LATEST_COUNT : 0);
    TW_TRY_ALLOC(listed && copies);
    *out = listed;
    tw_mutex_lock(&self->latest_mutex);
    *count = self->latest ? (uint32_t)TW_MIN(self->kept_count, TW_LATEST_COUNT) : 0;
    for (uint32_t at = 0; at < *count; at++) {
        copies[at] = self->latest[(self->kept_count - *count + at) % TW_LATEST_COUNT];
        listed[at] =
            (tw_rejection_report){tw_reason_name(copies[at].reason), copies[at].fault.message, copies[at].fault.origin};
    }
    tw_mutex_unlock(&self->latest_mutex);
    return TW_OK;
}

static void count_for_operator(const tw_reports *self, tw_meter *meter, const tw_error *fault, uint64_t count) {
    for (const tw_source_meter *source = self->sources; !meter && source; source = source->next) {
        meter = strncmp(source->origin, fault->origin, sizeof fault->origin - 1) == 0 ? source->meter : NULL;
    }
    if (meter) {
        atomic_fetch_add_explicit(&meter->counts[TW_COUNT_REJECTED], count, memory_order_relaxed);
    }
}

/* Reporting */

/* The advice matters more than the end of a long message. */
static void advise(tw_error *fault) {
    size_t size = strlen(fault->message);
    memcpy(fault->message + TW_MIN(size, sizeof fault->message - sizeof ADVICE), ADVICE, sizeof ADVICE);
}

static tw_status handle(tw_reports *self, const tw_error *fault, const tw_rejection *rejection) {
    const tw_rejection_listener *listener = &self->listener;
    if (listener->takes_over) {
        return listener->take(listener->context, fault, rejection);
    }
    if (self->options->on_error && rejection->reason != TW_REASON_LATE) {
        self->options->on_error(self->options->context, fault);
    }
    if (rejection->reason == TW_REASON_SEQUEL) {
        return TW_OK;
    }
    count(self, fault, rejection);
    keep_latest(self, fault, rejection->reason);
    return listener->take && !rejection->is_unlisted ? listener->take(listener->context, fault, rejection) : TW_OK;
}

tw_status tw_workers_reject(tw_workers *workers, tw_meter *meter, tw_error *fault, const tw_rejection *rejection) {
    tw_reports *self = tw_workers_reports(workers);
    if (!self->options->continues_on_error && rejection->reason != TW_REASON_LATE) {
        if (rejection->reason == TW_REASON_MALFORMED) {
            advise(fault);
        }
        return fault->status;
    }
    if (self->is_muted) {
        return TW_OK;
    }
    count_for_operator(self, meter, fault, rejection->reason == TW_REASON_SEQUEL ? 0 : 1 + (uint64_t)rejection->others);
    tw_mutex_lock(&self->mutex);
    tw_status status = handle(self, fault, rejection);
    tw_mutex_unlock(&self->mutex);
    return status == TW_OK ? TW_OK : tw_error_complete(fault, status);
}

tw_status tw_reject(tw_worker *worker, const tw_rejection *rejection, const char *origin, tw_status status,
                    const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(&worker->error, status, format, arguments);
    va_end(arguments);
    tw_error_set_origin(&worker->error, origin);
    TW_TRY(tw_workers_reject(worker->all, tw_current_meter(&worker->metering), &worker->error, rejection));
    worker->error.status = TW_OK;
    return TW_OK;
}

void tw_warn(tw_workers *workers, const char *origin, const char *format, ...) {
    tw_reports *self = tw_workers_reports(workers);
    tw_error warning = {0};
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(&warning, TW_BAD_VALUE, format, arguments);
    va_end(arguments);
    tw_error_set_origin(&warning, origin);
    if (self->options->on_warning && !self->is_muted) {
        tw_mutex_lock(&self->mutex);
        self->options->on_warning(self->options->context, &warning);
        tw_mutex_unlock(&self->mutex);
    }
}
