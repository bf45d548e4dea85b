/* team.h: runs one plan over several processes, on one machine or many.
 *
 * Start the program with mpiexec or srun. Each process joins the team, builds the same plan, and runs it with the team
 * in its options. The leader, rank 0, reads the sources, decides the commits, keeps the journal and writes the sinks.
 * Every operator's rows and state are spread over all ranks. A run that fails on one rank fails on all. On the
 * others, tw_run_wait() returns once the leader has destroyed its run. A team serves one run at a time.
 *
 * Joining loads a library with MPICH's ABI, version 4 or later (libraries.h). */
#ifndef THALWEG_TEAM_H
#define THALWEG_TEAM_H

#include <stdint.h>

#include "thalweg/error.h"

typedef struct tw_team tw_team;

/* Once in a process. From then on, a process that hears nothing from its leader for `silence_s` seconds, or a leader
 * from any other, says so on standard error and exits with status 1: nothing less ends a wait on a link that is cut. */
TW_API TW_MUST_CHECK tw_status tw_team_join(uint32_t silence_s, tw_team **out, tw_error *err);
/* Waits until the others leave too. Any run that they are in fails. */
TW_API void tw_team_leave(tw_team *team);

typedef struct tw_team_facts {
    uint32_t rank, size;
    uint32_t failed_rank; /* In which the last run failed. `size` if it did not. */
    uint64_t round_count; /* How often the ranks have all waited for each other. */
    uint64_t sent_bytes;  /* By this one. */
} tw_team_facts;

/* Not during a run. */
TW_API tw_team_facts tw_team_describe(const tw_team *team);

#endif
