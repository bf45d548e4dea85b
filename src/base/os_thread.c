#include "base/os_thread.h"

#include "thalweg/run.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Chunks go down a plan by recursion, so the deepest plan must fit. */
enum { STACK_BYTES = 8 << 20 };

bool tw_thread_start(tw_thread *thread, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void tw_thread_join(tw_thread thread) { pthread_join(thread, NULL); }

void tw_thread_yield(void) { sched_yield(); }

void tw_sleep_us(uint32_t duration_us) { nanosleep(&(struct timespec){.tv_nsec = 1000L * duration_us}, NULL); }

/* A thread-local of our own would be allocated by the loader, under a lock that ThreadSanitizer cannot see. */
const void *tw_thread_identity(void) { return &errno; }

#ifdef __linux__
/* A container sees all of its host's cores, however few it may keep busy. */
static uint32_t cores_in_quota(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (file) {
        (void)!fgets(line, sizeof line, file);
        (void)fclose(file);
    }
    char *rest = NULL;
    long quota = strtol(line, &rest, 10);
    long period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? (uint32_t)((quota + period - 1) / period) : UINT32_MAX;
}
#endif

uint32_t tw_core_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        uint32_t cores = (uint32_t)CPU_COUNT(&allowed);
        uint32_t quota = cores_in_quota();
        return cores < quota ? cores : quota;
    }
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint32_t)online : 1;
}

bool tw_is_machine_crowded(void) {
    double load = 0;
    /* The load counts every core, whichever we may use. */
    return getloadavg(&load, 1) == 1 && load > 1.5 * (double)sysconf(_SC_NPROCESSORS_ONLN);
}

void tw_mutex_init(tw_mutex *mutex) { pthread_mutex_init(mutex, NULL); }

void tw_mutex_destroy(tw_mutex *mutex) { pthread_mutex_destroy(mutex); }

void tw_mutex_lock(tw_mutex *mutex) { pthread_mutex_lock(mutex); }

bool tw_mutex_try_lock(tw_mutex *mutex) { return pthread_mutex_trylock(mutex) == 0; }

void tw_mutex_unlock(tw_mutex *mutex) { pthread_mutex_unlock(mutex); }

void tw_condition_init(tw_condition *condition) { pthread_cond_init(condition, NULL); }

void tw_condition_destroy(tw_condition *condition) { pthread_cond_destroy(condition); }

void tw_condition_wait(tw_condition *condition, tw_mutex *mutex) { pthread_cond_wait(condition, mutex); }

void tw_condition_wait_ms(tw_condition *condition, tw_mutex *mutex, uint32_t timeout_ms) {
    uint64_t until_ms = tw_wall_ms() + timeout_ms;
    struct timespec until = {(time_t)(until_ms / 1000), (long)(until_ms % 1000) * 1000000};
    pthread_cond_timedwait(condition, mutex, &until);
}

void tw_condition_wake_all(tw_condition *condition) { pthread_cond_broadcast(condition); }

static uint64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return ((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec;
}

uint64_t tw_wall_ms(void) { return read_ns(CLOCK_REALTIME) / 1000000; }

uint64_t tw_steady_ms(void) { return tw_steady_ns() / 1000000; }

uint64_t tw_steady_ns(void) { return read_ns(CLOCK_MONOTONIC); }

uint64_t tw_coarse_tick(void) {
#ifdef CLOCK_MONOTONIC_COARSE
    return read_ns(CLOCK_MONOTONIC_COARSE);
#else
    return tw_steady_ms();
#endif
}
