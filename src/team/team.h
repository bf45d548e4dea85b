/* team.h: the one way in which ranks talk: a swap, in which each has bytes for each.
 *
 * All ranks make the same swaps in the same order, from the thread that leads their run. A rank that fails takes part
 * in whichever comes next, and says so there. So all learn of it in the same swap, and nothing is left on its way. */
#ifndef TW_TEAM_TEAM_H
#define TW_TEAM_TEAM_H

#include "base/buffer.h"
#include "base/workers.h"
#include "thalweg/team.h"
#include "thalweg/value.h"

enum { TW_LEADER = 0 };
/* About the most that a rank should send in one swap of a series. */
enum { TW_SWAP_BYTES = 4 << 20 };

/* A run's use of its team. */
typedef struct {
    tw_team *team;
    uint32_t rank, size;
    tw_buffer *out, *in; /* By rank. A swap empties the first and overwrites the second, whose bytes are aligned. */
    bool is_over;        /* The others know that this run has ended. */
} tw_post;

TW_MUST_CHECK tw_status tw_post_open(tw_post *self, tw_team *team, tw_arena *arena, tw_error *err);
/* Tells the others of `failure`, unless it is over. */
void tw_post_fail(tw_post *self, const tw_error *failure, tw_worker *lead);
/* Also takes one that is all zeros. */
void tw_post_close(tw_post *self);
/* Frees what large swaps have left. */
void tw_post_trim(tw_post *self);

/* Another rank's failure is described in `lead->error`. */
TW_MUST_CHECK tw_status tw_post_swap(tw_post *self, tw_worker *lead);
/* A swap that is one of a series, which goes on until no rank has more. Sets each flag if any rank has set it. */
TW_MUST_CHECK tw_status tw_post_swap_some(tw_post *self, bool *has_more, bool *is_due, tw_worker *lead);
/* A swap in which all get the bytes that this rank has put in `out[rank]`. */
TW_MUST_CHECK tw_status tw_post_tell_all(tw_post *self, tw_worker *lead);
/* A swap that sets each number to the greatest that any rank has in its place. */
TW_MUST_CHECK tw_status tw_post_agree_on_greatest(tw_post *self, int64_t *numbers, uint32_t count, tw_worker *lead);
/* The same, with their sum. */
TW_MUST_CHECK tw_status tw_post_add_up(tw_post *self, int64_t *numbers, uint32_t count, tw_worker *lead);

#endif
