/* crew.h: a run on several ranks. The leader runs as a single process would, and gives the others an order wherever it
 * needs them. They do nothing else.
 *
 *     crew_start.c    gives all ranks one plan
 *     crew.c          orders, and the commits that they make
 *     crew_sources.c  sources that they read together
 *     crew_state.c    gathers their state for a checkpoint, and deals it out again
 *     meetings.c      which operators they must all visit */
#ifndef TW_RUNTIME_CREW_H
#define TW_RUNTIME_CREW_H

#include "persist/calls.h"
#include "persist/checkpoint.h"
#include "runtime/dataflow.h"

typedef struct tw_crew {
    tw_post post;
    tw_dataflow *flow;
    tw_run_options options;     /* As they were given. */
    tw_journal *stored_journal; /* The leader's, if its run has one. */

    /* What a follower keeps for the leader until the commit ends: */
    tw_buffer reports;
    bool has_lost_reports;
    tw_journal journal;
    tw_calls calls;
} tw_crew;

static inline bool tw_crew_follows(const tw_crew *self) { return self->post.rank != TW_LEADER; }

/* It must not move. Changes a follower's `options`, so that its errors and warnings go to the leader. */
TW_MUST_CHECK tw_status tw_crew_open(tw_crew *self, tw_dataflow *flow, tw_plan *plan, tw_run_options *options,
                                     tw_error *err);
/* Lets the others know how the run has ended here. Also takes one that is all zeros. */
void tw_crew_close(tw_crew *self, const tw_error *outcome, tw_worker *lead);
/* Makes a follower keep its rejections for the leader. */
void tw_crew_listen(tw_crew *self, bool wants_details);

/* The steps of a start, which all ranks take. The leader's sources have been described, and its persistence prepared...
 */
TW_MUST_CHECK tw_status tw_crew_share_facts(tw_crew *self, tw_plan *plan, bool is_persisted, tw_worker *lead);
/* ...and the operators are made, and the leader's sources open. */
TW_MUST_CHECK tw_status tw_crew_share_sources(tw_crew *self, tw_plan *plan, tw_host *host, tw_worker *lead);

/* Carries out orders until the leader's run ends. */
TW_MUST_CHECK tw_status tw_crew_follow(tw_crew *self, tw_worker *lead);

/* The rest is the leader's. */

/* Stands in for tw_dataflow_compute(). */
TW_MUST_CHECK tw_status tw_crew_compute(tw_crew *self, tw_worker *lead);
/* Follows the poll of a live source that has a share, and adds what the others offer. */
TW_MUST_CHECK tw_status tw_crew_poll(tw_crew *self, tw_source_op *each, tw_worker *lead);
/* Calls end() for an operator that meets, and sets `*holds_rows` if it does so on any rank. */
TW_MUST_CHECK tw_status tw_crew_end_op(tw_crew *self, const tw_op *op, bool *holds_rows, tw_worker *lead);
/* Passes on a part of a journalled commit that is about to be made again. */
TW_MUST_CHECK tw_status tw_crew_teach(tw_crew *self, const tw_part *results, tw_worker *lead);

/* Writes the followers' partitions to a checkpoint that has just begun. */
TW_MUST_CHECK tw_status tw_crew_save(tw_crew *self, tw_checkpoint *checkpoint, tw_worker *lead);
/* Gives a partition that `rank` of `rank_count` stored to whichever ranks now need it. */
TW_MUST_CHECK tw_status tw_crew_deal(tw_crew *self, const tw_kept *kept, uint32_t rank, uint32_t rank_count,
                                     tw_saved entries, tw_worker *lead);
/* Follows the last of those, and the loading of the leader's small state. */
TW_MUST_CHECK tw_status tw_crew_end_dealing(tw_crew *self, tw_worker *lead);

/* What the files share. */

typedef enum {
    TW_ORDER_NOTHING,
    TW_ORDER_POLL,
    TW_ORDER_COMPUTE,
    TW_ORDER_END_OP,
    TW_ORDER_LEARN,
    TW_ORDER_SAVE,
    TW_ORDER_LOAD,
    TW_ORDER_END_LOADING,
    TW_ORDER_REPORT,
    TW_ORDER_STOP
} tw_order;

/* Starts an order for all. The leader appends the rest to `*out`, and calls tw_post_tell_all(). */
TW_MUST_CHECK tw_status tw_crew_begin_order(tw_crew *self, tw_order order, tw_buffer **out);
/* What came from `rank` in the last swap. */
static inline tw_saved tw_crew_mail(const tw_crew *self, uint32_t rank) {
    return (tw_saved){self->post.in[rank].data, self->post.in[rank].size};
}

/* A swap that sets `*is_same` if all ranks have this number. */
TW_MUST_CHECK tw_status tw_crew_compare(tw_crew *self, uint64_t number, bool *is_same, tw_worker *lead);
TW_MUST_CHECK tw_status tw_crew_share_source(tw_crew *self, tw_source_op *each, tw_host *host, tw_worker *lead);
/* On a follower, before a commit and after it; and on the leader, after it. */
TW_MUST_CHECK tw_status tw_crew_poll_due_sources(tw_crew *self, tw_worker *lead);
TW_MUST_CHECK tw_status tw_crew_send_positions(const tw_crew *self, tw_buffer *out, tw_error *err);
void tw_crew_take_positions(const tw_crew *self, uint32_t rank, tw_saved mail);

/* A follower's side of the orders. */
TW_MUST_CHECK tw_status tw_crew_obey_poll(tw_crew *self, tw_saved order, tw_worker *lead);
TW_MUST_CHECK tw_status tw_crew_obey_save(tw_crew *self, tw_saved order, tw_worker *lead);
TW_MUST_CHECK tw_status tw_crew_obey_load(tw_crew *self, tw_saved order, tw_worker *lead);
TW_MUST_CHECK tw_status tw_crew_obey_end_loading(tw_crew *self, tw_saved order, tw_worker *lead);

#endif
