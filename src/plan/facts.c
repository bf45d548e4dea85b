/* Derives from the sources' promises how each node's output can change. */
#include "plan/passes.h"

/* With no statistics, these only have to rank a table above what was filtered or grouped from it. */
static const double ROWS_PER_PASSING_ROW = 2;
static const double ROWS_PER_GROUP = 8;

static tw_facts of_source(const tw_source_facts *source, bool is_trusted) {
    return (tw_facts){.is_finite = is_trusted && source->is_finite,
                      .is_append_only = is_trusted && source->is_append_only,
                      .only_forgets = is_trusted && source->is_append_only,
                      .is_monotone = true,
                      .follows_log = source->is_log,
                      .row_guess = (double)source->row_guess};
}

static tw_facts of_all_inputs(const tw_node *node) {
    tw_facts facts = {.is_finite = true, .is_append_only = true, .only_forgets = true, .is_monotone = true};
    for (uint32_t index = 0; index < node->input_count; index++) {
        const tw_facts *input = &node->inputs[index]->facts;
        facts.is_finite &= input->is_finite;
        facts.is_append_only &= input->is_append_only;
        facts.only_forgets &= input->only_forgets;
        facts.is_monotone &= input->is_monotone;
        facts.forgetting_depth = TW_MAX(facts.forgetting_depth, input->forgetting_depth);
        facts.follows_log |= input->follows_log;
        facts.row_guess += input->row_guess;
    }
    return facts;
}

/* For a node that takes back rows when an input gains some, which cannot happen if that input is finite. */
static void revises_on(tw_facts *facts, const tw_node *input) {
    facts->is_append_only &= input->facts.is_finite;
    facts->only_forgets &= input->facts.is_finite;
    facts->is_monotone &= input->facts.is_finite;
}

static void never_retracts(tw_facts *facts) { facts->is_append_only = facts->only_forgets = facts->is_monotone = true; }

static void may_retract(tw_facts *facts) { facts->is_append_only = facts->only_forgets = facts->is_monotone = false; }

/* In the first commit there is no watermark yet, so nothing is late or forgotten. */
static void follow_gate(tw_facts *facts, const tw_node *node) {
    if (node->gate.kind == TW_GATE_DELAY) {
        facts->is_finite = false;
        facts->is_monotone = facts->is_append_only;
        facts->only_forgets = facts->is_append_only;
    } else if (node->gate.kind != TW_GATE_IGNORE_LATE && !facts->is_finite) {
        bool only_forgets = facts->only_forgets && node->gate.kind == TW_GATE_FORGET_MARKED;
        may_retract(facts);
        facts->only_forgets = only_forgets;
        facts->forgetting_depth += node->gate.kind == TW_GATE_FORGET_MARKED;
    }
}

static void follow_sessions(tw_facts *facts, const tw_node *node) {
    facts->is_finite &= !node->sessions.shows_closing && !node->sessions.is_exactly_once;
    facts->forgetting_depth += node->sessions.closes && !node->sessions.is_exactly_once;
    if (node->sessions.is_exactly_once) {
        never_retracts(facts);
    } else if (!facts->is_finite) {
        may_retract(facts);
    }
}

static void follow_hiding(tw_facts *facts, const tw_node *node) {
    facts->forgetting_depth = 0;
    if (tw_hide_follows_ids(node)) {
        may_retract(facts);
    } else if (facts->only_forgets) {
        never_retracts(facts);
    }
}

static void follow_join(tw_facts *facts, const tw_node *node) {
    for (tw_side side = TW_LEFT; side <= TW_RIGHT; side++) {
        if (node->join.is_preserved[side]) {
            revises_on(facts, node->inputs[tw_other_side(side)]);
        }
    }
    if (node->join.timing == TW_AS_OF_NOW) {
        never_retracts(facts);
    }
    double left = node->inputs[TW_LEFT]->facts.row_guess;
    double right = node->inputs[TW_RIGHT]->facts.row_guess;
    facts->row_guess = node->join.keys[TW_LEFT].count || tw_join_is_timed(node) ? TW_MAX(left, right) : left * right;
}

static void follow_search(tw_facts *facts, const tw_node *node) {
    const tw_facts *queries = &node->inputs[TW_SOUGHT]->facts;
    facts->is_append_only = queries->is_append_only;
    facts->only_forgets = queries->only_forgets;
    facts->is_monotone = queries->is_monotone;
    facts->row_guess = queries->row_guess;
    if (node->search->revises) {
        revises_on(facts, node->inputs[TW_SEARCHED]);
    }
}

static tw_facts of_node(const tw_node *node) {
    tw_facts facts = of_all_inputs(node);
    if (node->kind == TW_NODE_FILTER) {
        facts.row_guess /= ROWS_PER_PASSING_ROW;
    } else if (node->kind == TW_NODE_GROUP) {
        if (!node->group.is_transient) {
            revises_on(&facts, node->inputs[0]);
        }
        facts.is_finite &= !(node->group.windows && node->group.windows->delays) && !node->group.is_kept;
        facts.row_guess = node->group.keys.count ? facts.row_guess / ROWS_PER_GROUP : 1;
    } else if (node->kind == TW_NODE_UPSERTS || node->kind == TW_NODE_NEIGHBOURS || node->kind == TW_NODE_TOP_K ||
               node->kind == TW_NODE_LOOP_RESULT) {
        facts.is_finite = node->kind == TW_NODE_LOOP_RESULT ? node->inputs[1]->facts.is_finite : facts.is_finite;
        facts.is_append_only = facts.only_forgets = facts.is_monotone = facts.is_finite;
    } else if (node->kind == TW_NODE_CHANGES || node->kind == TW_NODE_SNAPSHOTS) {
        never_retracts(&facts);
    } else if (node->kind == TW_NODE_VARIABLE || node->kind == TW_NODE_NEGATE) {
        facts = (tw_facts){
            .follows_log = facts.follows_log, .forgetting_depth = facts.forgetting_depth, .row_guess = facts.row_guess};
    } else if (node->kind == TW_NODE_JOIN) {
        follow_join(&facts, node);
    } else if (node->kind == TW_NODE_SEARCH) {
        follow_search(&facts, node);
    } else if (node->kind == TW_NODE_GATE) {
        follow_gate(&facts, node);
    } else if (node->kind == TW_NODE_PACER) {
        facts.is_append_only = facts.only_forgets = facts.is_monotone = node->inputs[0]->facts.is_append_only;
        facts.row_guess = node->inputs[0]->facts.row_guess;
    } else if (node->kind == TW_NODE_SESSIONS) {
        follow_sessions(&facts, node);
    } else if (node->kind == TW_NODE_HIDE) {
        follow_hiding(&facts, node);
    }
    return facts;
}

/* A loop's end holds what is true of everything that its body reads from outside. */
static void take_facts_of_loop_inputs(tw_node *end) {
    end->facts.is_finite = end->facts.is_append_only = true;
    for (uint32_t index = 0; index <= end->position; index++) {
        const tw_node *node = tw_node_at(&end->plan->order, index);
        for (uint32_t input = 0; node->loop == end && input < node->input_count; input++) {
            const tw_node *read = node->inputs[input];
            end->facts.is_finite &= read->loop == end || read->facts.is_finite;
            end->facts.is_append_only &= read->loop == end || read->facts.is_append_only;
        }
    }
}

void tw_derive_facts(tw_plan *plan, bool trusts_sources) {
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        node->facts = node->kind == TW_NODE_SOURCE ? of_source(&node->source.facts, trusts_sources) : of_node(node);
        if (node->kind == TW_NODE_LOOP_END) {
            take_facts_of_loop_inputs(node);
        }
    }
}
