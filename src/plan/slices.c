/* Lets a group of sliding windows add each row to one slice of time, and the slices to the windows. That needs reducers
 * whose accumulators add up, and arguments that are the same in all of a row's copies. */
#include "plan/passes.h"

static bool adds_up(const tw_node *group) {
    bool is_append_only = group->inputs[0]->facts.is_append_only;
    for (uint32_t column = group->group.keys.count; column < group->column_count; column++) {
        tw_reducer_kind kind = group->group.reducers[column - group->group.keys.count].kind;
        bool has_moments = kind == TW_REDUCE_VARIANCE || kind == TW_REDUCE_STDDEV;
        if (group->is_observed[column] && !has_moments && kind > (is_append_only ? TW_REDUCE_UNIQUE : TW_REDUCE_AVG)) {
            return false;
        }
    }
    return true;
}

/* Follows the two `bounds` through a projection. Fails if it uses them for anything else, or could tell one row from
 * several by what it reports. */
static tw_status follow(const tw_node *projection, bool reports_errors, uint32_t bounds[2], bool *passes) {
    bool *is_read = TW_ZEROS(&projection->plan->arena, bool, projection->inputs[0]->column_count);
    TW_TRY_ALLOC(is_read);
    for (uint32_t column = 0; column < projection->column_count; column++) {
        if (projection->is_observed[column] && column != bounds[0] && column != bounds[1]) {
            tw_expr_mark_columns(projection->exprs[column], is_read);
            *passes &= !reports_errors || projection->exprs[column]->is_total;
        }
    }
    for (int which = 0; which < 2 && *passes; which++) {
        const tw_expr *bound = projection->exprs[bounds[which]];
        *passes = bound->form == TW_EXPR_COLUMN && !is_read[bound->column];
        bounds[which] = bound->column;
    }
    return TW_OK;
}

static bool reduces_bounds(const tw_node *group) {
    bool reduces = false;
    for (uint32_t index = 0; index < group->column_count - group->group.keys.count; index++) {
        tw_column_list arguments = group->group.reducers[index].arguments;
        for (uint32_t at = 0; at < arguments.count; at++) {
            reduces |= arguments.at[at] <= TW_WINDOW_END;
        }
    }
    return reduces;
}

static tw_status try_slices(tw_node *group, bool reports_errors) {
    tw_planned_windows *planned = group->group.windows;
    uint32_t bounds[] = {TW_WINDOW_START, TW_WINDOW_END};
    bool passes = adds_up(group) && !reduces_bounds(group) && !tw_node_is_in_live_loop(group) &&
                  tw_window_end(&planned->grid, 0) > tw_window_start(&planned->grid, 1);
    tw_node *node = group->inputs[0];
    for (; passes && node->consumer_count == 1 && (node->kind == TW_NODE_PROJECT || node->kind == TW_NODE_GUARD);
         node = node->inputs[0]) {
        TW_TRY(node->kind == TW_NODE_PROJECT ? follow(node, reports_errors, bounds, &passes) : TW_OK);
    }
    if (passes && node->kind == TW_NODE_WINDOWS && node->consumer_count == 1) {
        uint32_t start = node->inputs[0]->column_count;
        planned->has_slices = node->windows.makes_slices = bounds[0] == start && bounds[1] == start + 1 &&
                                                           !node->is_observed[start + 2] &&
                                                           tw_grids_are_equal(&planned->grid, &node->windows.grid);
    }
    return TW_OK;
}

tw_status tw_slice_windows(tw_plan *plan, bool reports_errors) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        TW_TRY(node->kind == TW_NODE_GROUP && node->group.windows ? try_slices(node, reports_errors) : TW_OK);
    }
    return TW_OK;
}
