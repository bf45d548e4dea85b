/* passes.h: the optimiser. Each pass has a file, works on a sorted plan, and may leave it to be sorted again. */
#ifndef TW_PLAN_PASSES_H
#define TW_PLAN_PASSES_H

#include "plan/plan.h"

/* Comes before anything reads the options, and makes `bad_rows` and `continues_on_error` agree. */
TW_MUST_CHECK tw_status tw_settle_bad_rows(tw_plan *plan, tw_run_options *options);
/* Runs them all. The plan is sorted, and its sources' facts are set. */
TW_MUST_CHECK tw_status tw_optimise(tw_plan *plan, const tw_run_options *options);

/* Only for a run that ends at its first failure. */
TW_MUST_CHECK tw_status tw_remove_guards(tw_plan *plan);
/* Sets each node's `loop`. A loop that cannot run fails, with the cause in the plan's error. */
TW_MUST_CHECK tw_status tw_find_loops(tw_plan *plan);
TW_MUST_CHECK tw_status tw_expand_outer_joins_in_loops(tw_plan *plan);
/* Fails as tw_find_loops() does. */
TW_MUST_CHECK tw_status tw_keep_state_by_round(tw_plan *plan);
void tw_find_streams(tw_plan *plan);
TW_MUST_CHECK tw_status tw_settle_unique_checks(tw_plan *plan, bool continues_on_error);
/* Only for a run that ends at its first failure. */
TW_MUST_CHECK tw_status tw_check_ids_of_memos(tw_plan *plan);
TW_MUST_CHECK tw_status tw_push_filters(tw_plan *plan);
TW_MUST_CHECK tw_status tw_fuse_projections(tw_plan *plan);
/* Unless `trusts_sources`, it assumes that any source can do anything. */
void tw_derive_facts(tw_plan *plan, bool trusts_sources);
void tw_choose_build_sides(tw_plan *plan);
TW_MUST_CHECK tw_status tw_plan_for_bad_rows(tw_plan *plan, bool rejects);
/* Unless `prunes`, every column is observed. */
TW_MUST_CHECK tw_status tw_observe_columns(tw_plan *plan, bool prunes);
TW_MUST_CHECK tw_status tw_slice_windows(tw_plan *plan, bool reports_errors);
/* Unless `skips_needless`, it consolidates even what is consolidated. */
TW_MUST_CHECK tw_status tw_place_consolidation(tw_plan *plan, bool skips_needless);
/* Puts a consolidation before the node's first input. */
TW_MUST_CHECK tw_status tw_consolidate_input(tw_node *node);
TW_MUST_CHECK tw_status tw_take_fingerprints(tw_plan *plan);
TW_MUST_CHECK tw_status tw_spread_over_ranks(tw_plan *plan);
TW_MUST_CHECK tw_status tw_order_joins(tw_plan *plan);
TW_MUST_CHECK tw_status tw_place_gathers(tw_plan *plan);
/* Comes last, since it relies on the plan's order. */
TW_MUST_CHECK tw_status tw_share_stores(tw_plan *plan);

#endif
