/* A join of any kind, by equal keys and perhaps by time as well.
 *
 *     Δ(B ⋈ P) = ΔB⁻ ⋈ P  +  B' ⋈ ΔP⁻  +  ΔB⁺ ⋈ P'  +  B'' ⋈ ΔP⁺
 *
 * Each change probes the other side as it then stands, and enters its own side's store. Retractions go first, so no
 * pair is made of a row that is coming and one that is going. That order needs the changes to wait only if the build
 * side B has some. Otherwise the probe side P streams, as it does in the first commit, when B meets an empty P.
 *
 * An outer join pads a row that meets no match, and takes the padding back, or gives it again, when the row gains its
 * first match or loses its last. After the first commit such steps can undo each other, so the plan consolidates.
 *
 * As of now, it is only B'' ⋈ ΔP⁺. */
#include "ops/join.h"

tw_status tw_join_keys(const tw_join_side *side, const tw_chunk *chunk, tw_worker *worker, tw_keys *keys,
                       uint8_t **has_error) {
    TW_TRY(tw_op_report_errors(&side->owner->op, chunk, side->keys, "a join's key", "the row matches nothing", worker,
                               has_error));
    return tw_keys_of(&side->table.key, chunk, &worker->scratch, keys);
}

static tw_status skip_retractions(tw_join_op *self, const tw_chunk *chunk, tw_worker *worker) {
    static const char message[] =
        "asof_now_join never takes an answer back, so the retraction of a left row is skipped";
    if (!tw_workers_continue_on_error(worker->all)) {
        if (!atomic_exchange(&self->has_warned, true)) {
            tw_warn(worker->all, self->op.node->origin, "%s, as later ones will be", message);
        }
        return TW_OK;
    }
    for (uint32_t row = 0; row < chunk->row_count; row++) {
        TW_TRY(tw_op_report(&self->op, NULL, 0, worker, TW_BAD_VALUE, "%s", message));
    }
    return TW_OK;
}

static tw_status push(tw_op *op, uint32_t input, const tw_chunk *chunk, tw_worker *worker) {
    tw_join_op *self = (tw_join_op *)op;
    tw_join_side *arrived = &self->sides[input];
    bool is_as_of_now = op->node->join.timing == TW_AS_OF_NOW;
    bool is_unseen = op->node->join.is_hidden_when_forgetting && op->node->facts.forgetting_depth == 1 &&
                     tw_is_forgetting(op->circuit);
    if (is_unseen || (arrived == self->build && (op->circuit->is_first || is_as_of_now))) {
        tw_op_schedule(op);
        return arrived->is_kept ? self->method->keep(arrived, chunk, worker) : TW_OK;
    }
    /* Its input is consolidated, so a chunk has one sign. */
    if (is_as_of_now && tw_weight_at(chunk, 0) < 0) {
        return tw_is_forgetting(op->circuit) ? TW_OK : skip_retractions(self, chunk, worker);
    }
    if (arrived == self->probe && !atomic_load_explicit(&self->has_waiting_rows, memory_order_relaxed) &&
        (!self->writes_shared_store || op->circuit->is_first)) {
        return self->method->apply(arrived, chunk, worker);
    }
    atomic_store_explicit(&self->has_waiting_rows, true, memory_order_relaxed);
    tw_op_schedule(op);
    return tw_backlog_add(&arrived->waiting, chunk, worker);
}

static tw_status end_input(tw_op *op, uint32_t input, tw_worker *lead) {
    return tw_flush_staged(&((tw_join_op *)op)->sides[input].table, lead);
}

tw_status tw_join_replay(tw_join_side *side, tw_sign sign, tw_receive *step, tw_worker *lead) {
    TW_TRY(tw_backlog_replay(&side->waiting, sign, true, (tw_receiver){step, side}, lead));
    return tw_flush_staged(&side->table, lead);
}

tw_status tw_join_apply_in_turn(tw_join_op *join, tw_worker *lead) {
    for (tw_sign sign = TW_RETRACTIONS; sign <= TW_INSERTIONS; sign++) {
        TW_TRY(tw_join_replay(join->build, sign, join->method->apply, lead));
        TW_TRY(tw_join_replay(join->probe, sign, join->method->apply, lead));
    }
    return TW_OK;
}

static tw_status tidy(tw_join_side *side, tw_worker *lead) {
    return tw_join_is_timed(side->owner->op.node) ? tw_timelines_tidy(&side->timelines, lead)
                                                  : tw_row_store_tidy(&side->store, lead);
}

static tw_status finish(tw_op *op, tw_worker *lead) {
    tw_join_op *self = (tw_join_op *)op;
    if (tw_join_minds_never_matched(self)) {
        TW_TRY(tw_key_table_each(&self->build->table, self->method->pad_never_matched, self, lead));
    }
    if (atomic_load_explicit(&self->has_waiting_rows, memory_order_relaxed)) {
        TW_TRY(self->method->apply_waiting(self, lead));
        tw_backlog_clear(&self->build->waiting);
        tw_backlog_clear(&self->probe->waiting);
        self->has_waiting_rows = false;
    }
    TW_TRY(self->matches_once ? tw_join_drop_matched(self, lead) : TW_OK);
    if (op->node->facts.is_finite) {
        tw_key_table_free(&self->build->table);
    }
    TW_TRY(tidy(self->build, lead));
    return tidy(self->probe, lead);
}

const tw_op_class *tw_join_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_join_op),
                                      .init = tw_join_init,
                                      .push = push,
                                      .finish = finish,
                                      .destroy = tw_join_destroy,
                                      .end_first_input = end_input};
    return &class;
}
