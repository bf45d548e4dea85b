/* Each rank has built the plan by itself. Only the leader looks at sources and stored state, so it tells the others
 * what it found, and the optimiser then makes the same of it on all. */
#include "runtime/crew.h"
#include "runtime/meetings.h"

tw_status tw_crew_compare(tw_crew *self, uint64_t number, bool *is_same, tw_worker *lead) {
    int64_t extremes[] = {(int64_t)number, (int64_t)~number};
    TW_TRY(tw_post_agree_on_greatest(&self->post, extremes, TW_COUNT_OF(extremes), lead));
    *is_same = extremes[0] == ~extremes[1];
    return TW_OK;
}

static uint64_t digest_node(uint64_t hash, const tw_node *node) {
    hash = tw_digest(tw_digest(hash, node->kind), node->plan->has_calls_to_journal ? node->fingerprint : 0);
    for (uint32_t input = 0; input < node->input_count; input++) {
        hash = tw_digest(hash, node->inputs[input]->position);
    }
    for (uint32_t column = 0; column < node->column_count; column++) {
        hash =
            tw_digest(tw_digest_type(hash, node->columns[column].type), node->is_observed && node->is_observed[column]);
    }
    return hash;
}

static tw_status check_plans(tw_crew *self, const tw_plan *plan, tw_worker *lead) {
    uint64_t hash =
        tw_digest(tw_digest(self->options.continues_on_error, self->options.disabled_passes), self->options.chunk_rows);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        hash = digest_node(hash, tw_node_at(&plan->order, index));
    }
    bool is_same = false;
    TW_TRY(tw_crew_compare(self, hash, &is_same, lead));
    if (is_same) {
        return TW_OK;
    }
    /* One says it, and the others learn of it as of any failure. */
    return tw_crew_follows(self)
               ? tw_post_swap(&self->post, lead)
               : tw_fail(&lead->error, TW_BAD_VALUE,
                         "the processes have declared different pipelines. Each must declare the same tables, "
                         "columns and outputs, in the same order, whatever its rank");
}

/* Facts */

typedef struct {
    tw_source_facts facts;
    uint64_t identity;
    bool is_stored;
} finding;

static tw_status save_findings(const tw_plan *plan, bool is_persisted, tw_buffer *out) {
    TW_TRY(tw_save_word(out, plan->is_persistent));
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        finding found = {0};
        if (node->kind == TW_NODE_SOURCE) {
            /* Whether a finite one is read at all then depends on what is stored. */
            node->source.facts.can_be_shared &= !(is_persisted && node->source.facts.is_finite);
            found = (finding){node->source.facts, node->source.identity, node->source.is_persisted};
        } else if (node->kind == TW_NODE_GROUP) {
            found = (finding){.identity = node->group.identity, .is_stored = node->group.is_kept};
        }
        TW_TRY(tw_buffer_append(out, &found, sizeof found));
    }
    return TW_OK;
}

static void load_findings(tw_plan *plan, tw_saved mail) {
    plan->is_persistent = tw_saved_word(&mail);
    for (uint32_t index = 0; index < tw_node_count(&plan->order); index++) {
        tw_node *node = tw_node_at(&plan->order, index);
        const finding *found = tw_saved_take(&mail, sizeof *found);
        if (node->kind == TW_NODE_SOURCE) {
            node->source.facts = found->facts;
            node->source.identity = found->identity;
            node->source.is_persisted = found->is_stored;
        } else if (node->kind == TW_NODE_GROUP) {
            node->group.identity = found->identity;
            node->group.is_kept = found->is_stored;
        }
    }
}

tw_status tw_crew_share_facts(tw_crew *self, tw_plan *plan, bool is_persisted, tw_worker *lead) {
    TW_TRY(check_plans(self, plan, lead));
    TW_TRY(tw_crew_follows(self) ? TW_OK : save_findings(plan, is_persisted, &self->post.out[TW_LEADER]));
    TW_TRY(tw_post_tell_all(&self->post, lead));
    load_findings(plan, tw_crew_mail(self, TW_LEADER));
    return TW_OK;
}

tw_status tw_crew_share_sources(tw_crew *self, tw_plan *plan, tw_host *host, tw_worker *lead) {
    tw_dataflow *flow = self->flow;
    TW_TRY(check_plans(self, plan, lead));
    for (uint32_t index = 0; index < flow->source_count; index++) {
        TW_TRY(flow->sources[index]->op.node->is_spread ? tw_crew_share_source(self, flow->sources[index], host, lead)
                                                        : TW_OK);
    }
    if (tw_crew_follows(self) && plan->has_calls_to_journal) {
        flow->circuit.call_log = &self->calls.log;
    }
    return tw_plan_meetings(flow);
}
