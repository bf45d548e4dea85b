/* meter.h: what a worker has done for each operator. Only that worker writes it, and any thread may read it.
 *
 * Reading the clock twice per operator would slow a one-row commit by a fifth. So in a burst of small commits only
 * some are timed, and each counts for those that were not, unless it turns out slow. */
#ifndef TW_BASE_METER_H
#define TW_BASE_METER_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/os_thread.h"

enum { TW_SLOW_NS = 250000 };

typedef enum {
    TW_COUNT_INSERTED,
    TW_COUNT_RETRACTED,
    TW_COUNT_BUSY_NS,
    TW_COUNT_REJECTED, /* Any thread adds to this one. */
    TW_COUNT_PAIRS,
    TW_COUNT_UNMATCHED_LEFT,
    TW_COUNT_UNMATCHED_RIGHT,
    TW_COUNT_WORK_PLANNED,
    TW_COUNT_WORK_DONE,
    TW_COUNT_KINDS
} tw_count;

typedef struct {
    _Atomic uint64_t counts[TW_COUNT_KINDS];
} tw_meter;

typedef struct {
    tw_meter *meters;       /* By the operators' positions. */
    _Atomic(tw_meter *) at; /* That of the operator that it is working for, or `idle`. */
    uint32_t weight;        /* How many times the time that passes counts. With 0 the clock is not read. */
    bool may_time;
    uint64_t since_ns; /* When `at` last changed... */
    uint64_t began_ns; /* ...and when the timing of this commit began. */
    tw_meter idle;
} tw_metering;

TW_INLINE uint64_t tw_meter_read(const tw_meter *meter, tw_count count) {
    return atomic_load_explicit(&meter->counts[count], memory_order_relaxed);
}

TW_INLINE void tw_meter_add(tw_meter *meter, tw_count count, uint64_t amount) {
    atomic_store_explicit(&meter->counts[count], tw_meter_read(meter, count) + amount, memory_order_relaxed);
}

TW_INLINE tw_meter *tw_current_meter(const tw_metering *self) {
    return atomic_load_explicit(&self->at, memory_order_relaxed);
}

TW_INLINE uint32_t tw_weight_of_time(const tw_metering *self, uint64_t duration_ns) {
    return duration_ns < TW_SLOW_NS ? self->weight : 1;
}

/* Charges the time so far to the current meter. */
void tw_metering_lap(tw_metering *self);

/* Returns the meter that was current. */
TW_INLINE tw_meter *tw_switch_meter(tw_metering *self, tw_meter *next) {
    tw_meter *former = tw_current_meter(self);
    if (TW_UNLIKELY(self->weight)) {
        tw_metering_lap(self);
    }
    atomic_store_explicit(&self->at, next, memory_order_relaxed);
    return former;
}

/* Between commits, or tasks. */
void tw_metering_restart(tw_metering *self, uint32_t weight);
/* The commit has turned out large, so the rest of it is timed, and stands for no other. */
void tw_metering_time_all(tw_metering *self);
/* The meter of `self` for the same operator as `others`, which is one of `other`. */
tw_meter *tw_meter_like(tw_metering *self, const tw_metering *other, const tw_meter *others);

#endif
