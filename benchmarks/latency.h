/* latency.h: what the programs that time one-row commits share. */
#ifndef BENCHMARKS_LATENCY_H
#define BENCHMARKS_LATENCY_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "thalweg/thalweg.h"

static inline void require(bool succeeded, const tw_error *err) {
    if (!succeeded) {
        (void)fprintf(stderr, "%s\n", err ? err->message : "a call failed");
        abort();
    }
}

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000000000) + now.tv_nsec;
}

static inline int64_t scrambled(int64_t number, int64_t bound) {
    return (int64_t)((((uint64_t)number * 0x9E3779B97F4A7C15) >> 20) % (uint64_t)bound);
}

static inline tw_status count_commit(void *count, uint64_t time) {
    (void)time;
    ++*(int64_t *)count;
    return TW_OK;
}

static inline tw_status take_chunk(void *context, const tw_chunk *chunk, uint64_t time) {
    (void)context, (void)chunk, (void)time;
    return TW_OK;
}

static inline void *drive(void *run) {
    tw_error err;
    require(tw_run_wait(run, &err) == TW_OK, &err);
    return NULL;
}

static inline int compare_times(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

static inline void print_times(int64_t *times_ns, size_t count, tw_run *run) {
    qsort(times_ns, count, sizeof *times_ns, compare_times);
    const int64_t *median = &times_ns[count / 2];
    const int64_t *slow = &times_ns[count * 99 / 100];
    printf("median %.2f us, 99th percentile %.2f us, %.0f MB\n", (double)*median / 1e3, (double)*slow / 1e3,
           (double)tw_run_memory_bytes(run) / 1e6);
}

#endif
