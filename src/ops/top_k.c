/* The first k rows of each instance.
 *
 *     Δtop(t) = Σ over the instances i in Δt of ( top(t[i] + Δt[i]) − top(t[i]) )
 *
 * An instance keeps the rows that it shows in one index, and those that wait behind them in another. A change moves at
 * most one other row between the two, so it costs O(log n) whatever k is. Over append-only input no row waits. */
#include "ops/lined_up.h"

static const tw_key_form *form_of(const tw_revision *job) { return &job->self->lineups.form; }

static int64_t room_of(const tw_revision *job) { return job->self->op.node->top_k.count - job->lineup->weight; }

/* `expected_count` is as in tw_index_change. */
static tw_status show(tw_revision *job, const char *row, int64_t weight, size_t expected_count) {
    job->lineup->weight += weight;
    TW_TRY(tw_revision_emit(job, &row, 1, weight));
    return job->self->op.node->facts.is_finite
               ? TW_OK
               : tw_lineup_add(&job->self->lineups, job->entry, &job->lineup->rows, row, weight, expected_count);
}

static tw_status hold(tw_revision *job, const char *row, int64_t weight, size_t expected_count) {
    return weight == 0 || job->self->lineups.limit || job->self->op.node->facts.is_finite
               ? TW_OK
               : tw_lineup_add(&job->self->lineups, job->entry, &job->lineup->reserve, row, weight, expected_count);
}

static tw_status retract(tw_revision *job, const char *row, int64_t count) {
    int64_t held = tw_index_weight(&job->lineup->reserve, form_of(job), row);
    held = TW_MIN(held, count);
    int64_t shown = held < count ? tw_index_weight(&job->lineup->rows, form_of(job), row) : 0;
    shown = TW_MIN(shown, count - held);
    TW_TRY(hold(job, row, -held, 0));
    TW_TRY(shown ? show(job, row, -shown, 0) : TW_OK);
    return held + shown == count ? TW_OK
                                 : tw_op_report(&job->self->op, NULL, 0, job->worker, TW_BAD_VALUE,
                                                "a row was retracted from a table that does not have it");
}

/* Fills what room there is with the waiting rows that come before `bound`, or with any if that is NULL. */
static tw_status promote(tw_revision *job, const char *bound) {
    while (room_of(job) > 0) {
        const char *first = tw_index_extreme(&job->lineup->reserve, form_of(job), false);
        if (!first || (bound && tw_key_compare(form_of(job), first, bound) >= 0)) {
            break;
        }
        int64_t count = TW_MIN(tw_item_weight(form_of(job), first), room_of(job));
        TW_TRY(show(job, first, count, 0));
        TW_TRY(hold(job, first, -count, 0));
    }
    return TW_OK;
}

/* Makes room for `wanted` rows, as far as shown ones come after `bound`. */
static tw_status demote(tw_revision *job, const char *bound, int64_t wanted) {
    while (room_of(job) < wanted) {
        const char *last = tw_index_extreme(&job->lineup->rows, form_of(job), true);
        if (!last || tw_key_compare(form_of(job), last, bound) <= 0) {
            break;
        }
        int64_t count = TW_MIN(tw_item_weight(form_of(job), last), wanted - room_of(job));
        TW_TRY(hold(job, last, count, 0));
        TW_TRY(show(job, last, -count, 0));
    }
    return TW_OK;
}

/* Retractions go first and insertions come in order, so no row is shown and then taken back. */
static tw_status revise(tw_revision *job, tw_sorted_rows changes) {
    const tw_node *node = job->self->op.node;
    for (size_t at = 0; !node->inputs[0]->facts.is_append_only && at < changes.count; at++) {
        int64_t weight = tw_item_weight(form_of(job), changes.at[at].item);
        TW_TRY(weight < 0 ? retract(job, changes.at[at].item, -weight) : TW_OK);
    }
    bool is_full = false;
    for (size_t at = 0; at < changes.count; at++) {
        const char *row = changes.at[at].item;
        int64_t weight = tw_item_weight(form_of(job), row);
        if (weight > 0 && !is_full) {
            TW_TRY(promote(job, row));
            TW_TRY(demote(job, row, weight));
            int64_t shown = TW_MIN(weight, room_of(job));
            TW_TRY(shown ? show(job, row, shown, TW_MIN(changes.count, (size_t)node->top_k.count)) : TW_OK);
            weight -= shown;
            is_full = weight > 0;
        }
        TW_TRY(weight > 0 ? hold(job, row, weight, changes.count - at) : TW_OK);
    }
    return promote(job, NULL);
}

static tw_status init(tw_op *op) {
    const tw_node *node = op->node;
    uint64_t limit = node->inputs[0]->facts.is_append_only ? (uint64_t)TW_MAX(node->top_k.count, 1) : 0;
    return tw_lined_up_init(op, node->top_k.instance, node->top_k.order, node->top_k.order_count, limit, revise);
}

const tw_op_class *tw_top_k_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_lined_up_op),
                                      .init = init,
                                      .push = tw_lined_up_push,
                                      .finish = tw_lined_up_finish,
                                      .destroy = tw_lined_up_destroy};
    return &class;
}
