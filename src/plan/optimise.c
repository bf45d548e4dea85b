#include "plan/passes.h"

/* The passes that move or remove row-wise steps. */
static tw_status simplify(tw_plan *plan, const tw_run_options *options) {
    uint32_t enabled = ~options->disabled_passes;
    tw_find_streams(plan);
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(tw_find_loops(plan));
    TW_TRY(tw_settle_unique_checks(plan, options->continues_on_error));
    TW_TRY(tw_plan_sort(plan));
    if (!options->continues_on_error) {
        TW_TRY(tw_remove_guards(plan));
        TW_TRY(tw_plan_sort(plan));
    }
    /* A filter reports the Errors that it meets, and lower down it would meet others. */
    if ((enabled & TW_PASS_PUSH_FILTERS) && !options->continues_on_error) {
        TW_TRY(tw_push_filters(plan));
        TW_TRY(tw_plan_sort(plan));
    }
    return enabled & TW_PASS_FUSE ? tw_fuse_projections(plan) : TW_OK;
}

static tw_status analyse(tw_plan *plan, uint32_t enabled) {
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(tw_find_loops(plan));
    tw_derive_facts(plan, enabled & TW_PASS_SPECIALISE);
    if (enabled & TW_PASS_CHOOSE_SIDES) {
        tw_choose_build_sides(plan);
    }
    return TW_OK;
}

tw_status tw_optimise(tw_plan *plan, const tw_run_options *options) {
    uint32_t enabled = ~options->disabled_passes;
    TW_TRY(simplify(plan, options));
    TW_TRY(analyse(plan, enabled));
    TW_TRY(tw_expand_outer_joins_in_loops(plan));
    TW_TRY(analyse(plan, enabled));
    TW_TRY(tw_plan_for_bad_rows(plan, options->bad_rows == TW_BAD_ROWS_REJECT));
    TW_TRY(tw_observe_columns(plan, enabled & TW_PASS_PRUNE));
    TW_TRY(enabled & TW_PASS_SPECIALISE ? tw_slice_windows(plan, options->continues_on_error) : TW_OK);
    TW_TRY(tw_keep_state_by_round(plan));
    /* Without that pass, inputs that never retract have memos too, and may repeat their ids. */
    TW_TRY(!options->continues_on_error && (enabled & TW_PASS_SPECIALISE) ? tw_check_ids_of_memos(plan) : TW_OK);
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(tw_place_consolidation(plan, enabled & TW_PASS_SPECIALISE));
    TW_TRY(tw_plan_sort(plan));
    TW_TRY(plan->is_persistent ? tw_take_fingerprints(plan) : TW_OK);
    TW_TRY(options->team ? tw_spread_over_ranks(plan) : TW_OK);
    TW_TRY(tw_order_joins(plan));
    TW_TRY(tw_place_gathers(plan));
    TW_TRY(tw_plan_sort(plan));
    return enabled & TW_PASS_SPECIALISE ? tw_share_stores(plan) : TW_OK;
}
