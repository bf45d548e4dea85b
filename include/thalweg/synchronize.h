/* synchronize.h: keeps sources abreast of each other by a column, such as the time of an event. */
#ifndef THALWEG_SYNCHRONIZE_H
#define THALWEG_SYNCHRONIZE_H

#include "thalweg/plan.h"

typedef struct tw_synchronized {
    tw_table *table;  /* It shares no source with another member. */
    uint32_t column;  /* An int, a time or a duration. All members' are of one type. */
    int32_t priority; /* It does not pass what a member of a higher priority has let through. */
    uint64_t idle_ms; /* Unless 0: after so long with no rows it holds no other back, until it has some. */
    /* The rows of a commit go through together, as those of one that retracts always do. */
    bool keeps_commits;
} tw_synchronized;

/* Sets each entry of `out` to a member's table, in which a row waits while it is over `max_difference`, an int or a
 * duration, ahead of all that another member has had. Meanwhile the member's sources are not read, unless they are
 * scripted. One that has ended holds no other back. Fails as plan.h describes. */
TW_API bool tw_synchronize(const tw_synchronized *members, uint32_t count, tw_value max_difference, tw_table **out);

#endif
