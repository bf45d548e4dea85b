/* Sources that ranks read together. A finite one is simply read by each in the first commit.
 *
 * Followers cannot speak first, so the leader asks them about a live one, less often the longer it is quiet. After each
 * read they send their position, which the leader merges into its own. So it alone stores and acknowledges positions.
 */
#include "runtime/crew.h"

enum { QUIET_MS_PER_PAUSE_MS = 8, LONGEST_PAUSE_MS = 50 };

/* Starting */

/* On another machine the files may be missing, or others. Then the leader reads its own. */
tw_status tw_crew_share_source(tw_crew *self, tw_source_op *each, tw_host *host, tw_worker *lead) {
    static tw_keeper leaders_keeper; /* Only tells the source that it is persisted. */
    const tw_node *node = each->op.node;
    tw_status status = TW_OK;
    if (tw_crew_follows(self)) {
        node->source.connector->keeper = node->source.is_persisted ? &leaders_keeper : NULL;
        tw_workers_mute(lead->all, true);
        status = tw_dataflow_open_source(each, host, lead);
        tw_workers_mute(lead->all, false);
        TW_TRY(status == TW_CANCELLED ? status : TW_OK);
        lead->error = (tw_error){0};
    }
    uint64_t outline = 0;
    bool is_same = false;
    TW_TRY(status == TW_OK ? each->source->class->outline(each->source, &outline) : TW_OK);
    TW_TRY(tw_crew_compare(self, outline, &is_same, lead));
    if (is_same) {
        each->source->share = (tw_share){self->post.rank, self->post.size};
        each->is_read_by_all = node->source.facts.is_finite;
    } else if (tw_crew_follows(self)) {
        each->source->class->close(each->source);
        each->source = NULL;
    }
    return TW_OK;
}

/* Polling. The first order for a source also has the position to start from. */

static tw_status ask_followers(tw_crew *self, tw_source_op *each, tw_worker *lead) {
    tw_buffer *out = NULL;
    TW_TRY(tw_crew_begin_order(self, TW_ORDER_POLL, &out));
    TW_TRY(
        tw_buffer_append(out, (uint64_t[]){each->op.node->position, each->reader.read != NULL}, 2 * sizeof(uint64_t)));
    TW_TRY(each->is_read_by_all ? TW_OK : each->source->class->keeping->save(each->source, out, &lead->error));
    each->is_read_by_all = true;
    TW_TRY(tw_post_tell_all(&self->post, lead));
    return tw_post_swap_some(&self->post, &(bool){false}, &each->offer.has_unit, lead);
}

tw_status tw_crew_poll(tw_crew *self, tw_source_op *each, tw_worker *lead) {
    uint64_t now_ms = tw_steady_ms();
    if (!each->is_read_by_all || (!each->offer.has_unit && now_ms >= each->ask_at_ms)) {
        each->quiet_since_ms = each->is_read_by_all ? each->quiet_since_ms : now_ms;
        TW_TRY(ask_followers(self, each, lead));
        each->ask_at_ms =
            now_ms + TW_MIN(1 + ((now_ms - each->quiet_since_ms) / QUIET_MS_PER_PAUSE_MS), LONGEST_PAUSE_MS);
    }
    if (each->offer.has_unit) {
        each->quiet_since_ms = each->ask_at_ms = now_ms;
    }
    each->offer.poll_at_ms = TW_MIN(each->offer.poll_at_ms, each->ask_at_ms);
    return TW_OK;
}

static tw_status poll_own(tw_source_op *each, tw_worker *lead) {
    each->offer = (tw_offer){.poll_at_ms = TW_NEVER};
    return tw_op_blame(&each->op, each->source->class->poll(each->source, true, &each->offer, &lead->error), lead);
}

static tw_status read_and_record(void *crew, tw_source_op *each, tw_worker *lead) {
    return tw_source_op_record(each, &((tw_crew *)crew)->journal, lead);
}

tw_status tw_crew_obey_poll(tw_crew *self, tw_saved order, tw_worker *lead) {
    tw_source_op *each = (tw_source_op *)self->flow->circuit.ops[tw_saved_word(&order)];
    each->reader = (tw_source_reader){tw_saved_word(&order) ? read_and_record : NULL, self};
    TW_TRY(each->is_read_by_all ? TW_OK : each->source->class->keeping->load(each->source, order, &lead->error));
    each->is_read_by_all = true;
    TW_TRY(poll_own(each, lead));
    return tw_post_swap_some(&self->post, &(bool){false}, &each->offer.has_unit, lead);
}

/* Commits */

tw_status tw_crew_poll_due_sources(tw_crew *self, tw_worker *lead) {
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        tw_source_op *each = self->flow->sources[index];
        each->offer.has_unit = false;
        TW_TRY(each->is_read_by_all && tw_op_is_due(&each->op) ? poll_own(each, lead) : TW_OK);
    }
    return TW_OK;
}

tw_status tw_crew_send_positions(const tw_crew *self, tw_buffer *out, tw_error *err) {
    for (uint32_t index = 0; index < self->flow->source_count; index++) {
        const tw_source_op *each = self->flow->sources[index];
        if (each->offer.has_unit && !each->op.node->source.facts.is_finite) {
            TW_TRY(tw_source_op_save(each, index, out, err));
        }
    }
    return TW_OK;
}

void tw_crew_take_positions(const tw_crew *self, uint32_t rank, tw_saved mail) {
    while (mail.size > 0) {
        tw_source *source = self->flow->sources[tw_saved_word(&mail)]->source;
        tw_bytes position = tw_saved_bytes(&mail);
        source->class->keeping->merge(source, (tw_share){rank, self->post.size},
                                      (tw_saved){(char *)position.data, position.size});
    }
}
