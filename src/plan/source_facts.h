/* source_facts.h: what a source promises the planner. */
#ifndef TW_PLAN_SOURCE_FACTS_H
#define TW_PLAN_SOURCE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_finite;      /* Its first unit is its only one, and is offered at the first poll. It is append-only. */
    bool is_append_only; /* It never retracts. */
    bool may_cancel;     /* A unit may insert a row and retract it again. */
    bool has_unique_ids;
    bool is_log;         /* It ends when all the others have. */
    bool is_timeless;    /* Its units come at scripted times, not by the wall clock. */
    bool can_be_adopted; /* Only a thread of the program's ends its units, and no timer. */
    bool can_be_shared;  /* Each rank can read a part of it. */
    bool is_stepped;     /* Only steps change it, and each must be read at once. */
    uint32_t timer_ms;   /* How long its units may wait for more, where the cut into commits decides what is late. */
    uint64_t row_guess;  /* For its first unit. A factor of ten matters; less does not. */
} tw_source_facts;

#endif
