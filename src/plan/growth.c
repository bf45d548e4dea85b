/* Says what a node keeps from one commit to the next. */
#include "plan/explain.h"

static bool has_forgetting_input(const tw_node *node) {
    bool forgets = false;
    for (uint32_t index = 0; index < node->input_count; index++) {
        forgets |= node->inputs[index]->facts.forgetting_depth > 0;
    }
    return forgets;
}

static bool has_cutoff(const tw_node *node) {
    return (node->kind == TW_NODE_GROUP && node->group.windows && node->group.windows->closes) ||
           (node->kind == TW_NODE_SESSIONS && node->sessions.closes) || node->kind == TW_NODE_GATE ||
           has_forgetting_input(node);
}

bool tw_node_lacks_cutoff(const tw_node *node) {
    bool goes_by_time = (node->kind == TW_NODE_GROUP && node->group.windows) || node->kind == TW_NODE_SESSIONS ||
                        (node->kind == TW_NODE_JOIN && tw_join_is_timed(node));
    return goes_by_time && !node->facts.is_finite && !has_cutoff(node);
}

typedef struct {
    const char *what; /* NULL if nothing is kept. */
    tw_column_list keys;
} growth;

static growth of_join(const tw_node *node) {
    if (tw_join_keeps_probe_side(node) && !(node->join.shared && node->join.shared->holder != node)) {
        return (growth){.what = "the rows of both sides"};
    }
    return (growth){.what =
                        node->join.build_side == TW_LEFT ? "the rows of the left side" : "the rows of the right side"};
}

static bool keeps_values(tw_reducer_kind kind, bool is_append_only) {
    bool keeps_all = kind == TW_REDUCE_TUPLE || kind == TW_REDUCE_NDARRAY || kind == TW_REDUCE_DISTINCT ||
                     kind == TW_REDUCE_QUANTILE;
    return keeps_all || (!is_append_only && (kind == TW_REDUCE_MIN || kind == TW_REDUCE_MAX));
}

static growth of_group(const tw_node *node) {
    bool keeps_rows = false;
    for (uint32_t column = node->group.keys.count; column < node->column_count; column++) {
        keeps_rows |=
            node->is_observed[column] && keeps_values(node->group.reducers[column - node->group.keys.count].kind,
                                                      node->inputs[0]->facts.is_append_only);
    }
    if (node->group.is_transient || !(keeps_rows || node->group.keys.count)) {
        return (growth){0};
    }
    return keeps_rows ? (growth){.what = "its input's rows"} : (growth){"the distinct ", node->group.keys};
}

static growth of_node(const tw_node *node) {
    const growth rows = {.what = "its input's rows"};
    const growth none = {0};
    switch (node->kind) {
    case TW_NODE_JOIN:
        return of_join(node);
    case TW_NODE_GROUP:
        return of_group(node);
    case TW_NODE_SEARCH:
        return (growth){.what = tw_search_remembers(node) ? "its data and its standing queries" : "its data"};
    case TW_NODE_TOP_K:
        if (!node->inputs[0]->facts.is_append_only) {
            return rows;
        }
        return node->top_k.instance.count ? (growth){"the distinct ", node->top_k.instance} : none;
    case TW_NODE_PROJECT:
    case TW_NODE_FILTER:
        return tw_node_needs_memo(node) ? (growth){.what = "its input's rows, whose results it remembers"} : none;
    case TW_NODE_GATE:
        return node->gate.kind == TW_GATE_IGNORE_LATE ? none : rows;
    case TW_NODE_HIDE:
        return tw_hide_follows_ids(node) ? rows : none;
    case TW_NODE_SINK:
        return node->sink.is_snapshot || node->sink.kept ? rows : none;
    case TW_NODE_UNIQUE:
    case TW_NODE_UPSERTS:
    case TW_NODE_SNAPSHOTS:
    case TW_NODE_NEIGHBOURS:
    case TW_NODE_SESSIONS:
    case TW_NODE_RECALL:
        return rows;
    default:
        return none;
    }
}

tw_status tw_describe_growth(const tw_node *node, tw_builder *out) {
    growth found = of_node(node);
    if (!found.what || has_cutoff(node)) {
        return tw_builder_add_text(out, found.what ? "bounded by cutoff" : "none");
    }
    TW_TRY(tw_builder_add_text(out, "grows with "));
    TW_TRY(tw_builder_add_text(out, found.what));
    for (uint32_t index = 0; index < found.keys.count; index++) {
        TW_TRY(tw_builder_add_text(out, index ? ", " : ""));
        TW_TRY(tw_builder_add_text(out, node->inputs[0]->columns[found.keys.at[index]].name));
    }
    return TW_OK;
}
