/* Lets joins that keep the same rows under the same key keep them once.
 *
 * It is for a probe side that never retracts. All that the build side's changes ever meet of such a side is its rows
 * from before the commit. So the last of those joins adds a commit's rows, once all the others have finished. */
#include "plan/passes.h"
#include "value/type.h"

static tw_side probe_side(const tw_node *join) { return tw_other_side(join->join.build_side); }

static bool can_share(const tw_node *node) {
    return node->kind == TW_NODE_JOIN && !node->loop && node->join.timing == TW_UNTIMED &&
           !node->join.matches_once[TW_LEFT] && !node->join.matches_once[TW_RIGHT] &&
           !node->join.is_preserved[node->join.build_side] && !node->join.is_hidden_when_forgetting &&
           node->inputs[probe_side(node)]->facts.is_append_only && tw_join_keeps_probe_side(node);
}

static bool has_rows_of_input(const tw_node *node) {
    return node->kind == TW_NODE_PROJECT || node->kind == TW_NODE_HOLD || node->kind == TW_NODE_REPLAY ||
           node->kind == TW_NODE_EXCHANGE || node->kind == TW_NODE_GATHER;
}

static const tw_node *maker_of_rows(const tw_node *node) {
    return has_rows_of_input(node) ? maker_of_rows(node->inputs[0]) : node;
}

typedef struct {
    const tw_node *node;
    uint32_t column;
} place;

/* Where a column of a join's probe side is computed. */
static place trace(const tw_node *join, uint32_t column) {
    const tw_node *node = join->inputs[probe_side(join)];
    for (; has_rows_of_input(node); node = node->inputs[0]) {
        if (node->kind == TW_NODE_PROJECT && node->exprs[column]->form != TW_EXPR_COLUMN) {
            break;
        }
        column = node->kind == TW_NODE_PROJECT ? node->exprs[column]->column : column;
    }
    return (place){node, column};
}

static bool is_same_column(const tw_node *const joins[2], const uint32_t columns[2]) {
    place first = trace(joins[0], columns[0]);
    place second = trace(joins[1], columns[1]);
    return first.node == second.node && first.column == second.column;
}

/* Keys are packed by the types of both sides. */
static bool have_same_keys(const tw_node *const joins[2]) {
    uint32_t count = joins[0]->join.keys[TW_LEFT].count;
    bool have = count == joins[1]->join.keys[TW_LEFT].count;
    for (uint32_t key = 0; have && key < count; key++) {
        uint32_t columns[2];
        tw_type built[2];
        for (int which = 0; which < 2; which++) {
            const tw_node *join = joins[which];
            columns[which] = join->join.keys[probe_side(join)].at[key];
            built[which] =
                join->inputs[join->join.build_side]->columns[join->join.keys[join->join.build_side].at[key]].type;
        }
        have = is_same_column(joins, columns) && tw_type_equal(built[0], built[1]);
    }
    return have;
}

static bool comes_from_key(const tw_node *table, uint32_t column, tw_column_list keys) {
    bool is_key = false;
    for (uint32_t index = 0; index < keys.count; index++) {
        is_key |= keys.at[index] == column;
    }
    return is_key && tw_survives_as_key(table->columns[column].type.kind);
}

/* The first column of the probe side, from `column` on, that is stored beside the key. TW_NO_COLUMN if there is none.
 */
static uint32_t next_stored(const tw_node *join, uint32_t column) {
    tw_side side = probe_side(join);
    for (; column < join->inputs[side]->column_count; column++) {
        if (join->is_observed[tw_join_offset(join, side) + column] &&
            !comes_from_key(join->inputs[side], column, join->join.keys[side])) {
            return column;
        }
    }
    return TW_NO_COLUMN;
}

static bool store_alike(const tw_node *const joins[2]) {
    bool are_alike = maker_of_rows(joins[0]->inputs[probe_side(joins[0])]) ==
                         maker_of_rows(joins[1]->inputs[probe_side(joins[1])]) &&
                     have_same_keys(joins);
    for (uint32_t columns[2] = {0, 0}; are_alike; columns[0]++, columns[1]++) {
        columns[0] = next_stored(joins[0], columns[0]);
        columns[1] = next_stored(joins[1], columns[1]);
        if (columns[0] == TW_NO_COLUMN || columns[1] == TW_NO_COLUMN) {
            return columns[0] == columns[1];
        }
        are_alike = is_same_column(joins, columns);
    }
    return false;
}

/* The store's name in a checkpoint must not depend on the order of the plan. */
static tw_status add_sharer(tw_node *last, tw_node *join) {
    if (!last->join.shared) {
        last->join.shared = TW_COPY(&last->plan->arena, tw_shared_store, (&(tw_shared_store){last, last}), 1);
        TW_TRY_ALLOC(last->join.shared);
    }
    tw_shared_store *store = join->join.shared = last->join.shared;
    store->holder = join->fingerprint < store->holder->fingerprint ? join : store->holder;
    return TW_OK;
}

tw_status tw_share_stores(tw_plan *plan) {
    tw_node **lasts = TW_ARRAY(&plan->arena, tw_node *, tw_node_count(&plan->order));
    TW_TRY_ALLOC(lasts);
    uint32_t count = 0;
    for (uint32_t index = tw_node_count(&plan->order); index-- > 0;) {
        tw_node *node = tw_node_at(&plan->order, index);
        if (!can_share(node)) {
            continue;
        }
        uint32_t at = 0;
        while (at < count && !store_alike((const tw_node *[]){node, lasts[at]})) {
            at++;
        }
        if (at == count) {
            lasts[count++] = node;
        } else {
            TW_TRY(add_sharer(lasts[at], node));
        }
    }
    return TW_OK;
}
