/* os_thread.h: threads, locks and clocks. */
#ifndef TW_BASE_OS_THREAD_H
#define TW_BASE_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef pthread_t tw_thread;
typedef pthread_mutex_t tw_mutex;
typedef pthread_cond_t tw_condition;

/* The thread gets no signals: those belong to the program that we live in. */
bool tw_thread_start(tw_thread *thread, void *(*run)(void *), void *argument);
void tw_thread_join(tw_thread thread);
void tw_thread_yield(void);
void tw_sleep_us(uint32_t duration_us); /* Under a second. */
/* Differs between threads that are alive, and is never NULL. */
const void *tw_thread_identity(void);

/* Whether threads have lately had to queue, for cores or for disks. */
bool tw_is_machine_crowded(void);

typedef pthread_once_t tw_once;
#define TW_ONCE_INIT PTHREAD_ONCE_INIT

/* Returns when `run` has run, in this thread or another, for the first and only time. */
static inline void tw_run_once(tw_once *once, void (*run)(void)) { pthread_once(once, run); }

void tw_mutex_init(tw_mutex *mutex);
void tw_mutex_destroy(tw_mutex *mutex);
void tw_mutex_lock(tw_mutex *mutex);
bool tw_mutex_try_lock(tw_mutex *mutex);
void tw_mutex_unlock(tw_mutex *mutex);

void tw_condition_init(tw_condition *condition);
void tw_condition_destroy(tw_condition *condition);
void tw_condition_wait(tw_condition *condition, tw_mutex *mutex);
void tw_condition_wait_ms(tw_condition *condition, tw_mutex *mutex, uint32_t timeout_ms);
void tw_condition_wake_all(tw_condition *condition);

#define TW_NEVER UINT64_MAX

/* Since 1970. May jump. */
uint64_t tw_wall_ms(void);
/* Since some moment in the past. Never jumps. */
uint64_t tw_steady_ms(void);
uint64_t tw_steady_ns(void);
/* Changes every few milliseconds, and is the quickest to read. */
uint64_t tw_coarse_tick(void);

#endif
