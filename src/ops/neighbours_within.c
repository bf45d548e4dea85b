/* Pairs each row with the rows of its own table that are n places before it and after it, in its instance.
 *
 *     Δout = Σ over the stretches s around Δin of ( pairings(s + Δin[s]) − pairings(s) )
 *
 * A stretch is some changes, the rows between them, and enough rows on each side to pair all that the changes affect.
 * So a lone change costs O(log rows + n), and changes that lie close together share that. */
#include "ops/lined_up.h"

enum { SELF, BEFORE, AFTER };

typedef struct {
    tw_revision *job;
    size_t distances[TW_MAX_PARTS]; /* SIZE_MAX for a side that nothing observes. */
    size_t margin;
    tw_sorted_rows was, now; /* An old row's rank says whether it is gone. One that stays is the same item in both. */
} stretch;

TW_INLINE void find_pairing(const stretch *self, tw_sorted_rows rows, size_t at, const char *parts[TW_MAX_PARTS]) {
    parts[SELF] = rows.at[at].item;
    parts[BEFORE] = at >= self->distances[BEFORE] ? rows.at[at - self->distances[BEFORE]].item : NULL;
    parts[AFTER] = rows.count - at > self->distances[AFTER] ? rows.at[at + self->distances[AFTER]].item : NULL;
}

TW_INLINE tw_status emit_pairing(const stretch *self, tw_sorted_rows rows, size_t at, int64_t sign) {
    enum { LOOKAHEAD = 16 };
    const tw_key_form *form = &self->job->self->lineups.form;
    const char *parts[TW_MAX_PARTS];
    const char *soon = rows.at[TW_MIN(at + LOOKAHEAD, rows.count - 1)].item;
    TW_ASSERT(soon);
    __builtin_prefetch(soon);
    __builtin_prefetch(soon + form->layout.width);
    find_pairing(self, rows, at, parts);
    return tw_revision_emit(self->job, parts, TW_MAX_PARTS, sign * tw_item_weight(form, parts[SELF]));
}

static tw_status emit_difference(const stretch *self) {
    for (size_t earlier = 0, later = 0; earlier < self->was.count || later < self->now.count;) {
        if (earlier < self->was.count && self->was.at[earlier].rank) {
            TW_TRY(emit_pairing(self, self->was, earlier++, -1));
        } else if (earlier == self->was.count || self->was.at[earlier].item != self->now.at[later].item) {
            TW_TRY(emit_pairing(self, self->now, later++, 1));
        } else {
            const char *was[TW_MAX_PARTS];
            const char *is[TW_MAX_PARTS];
            find_pairing(self, self->was, earlier, was);
            find_pairing(self, self->now, later, is);
            if (was[BEFORE] != is[BEFORE] || was[AFTER] != is[AFTER]) {
                TW_TRY(emit_pairing(self, self->was, earlier, -1));
                TW_TRY(emit_pairing(self, self->now, later, 1));
            }
            earlier++, later++;
        }
    }
    return TW_OK;
}

static void append(tw_sorted_rows *rows, const char *row, bool is_gone) {
    rows->at[rows->count++] = (tw_ranked_item){is_gone, row};
}

/* Starts a stretch with the margin before `change`, and gives the rows that follow that. */
static tw_index_run begin_stretch(stretch *self, const char *change) {
    const tw_key_form *form = &self->job->self->lineups.form;
    const tw_ordered_index *rows = &self->job->lineup->rows;
    self->was.count = self->now.count = 0;
    for (tw_index_run run = {.first = change}; self->now.count < self->margin && run.first;) {
        run = tw_index_before(rows, form, run.first);
        for (uint32_t at = run.count; at > 0 && self->now.count < self->margin; at--) {
            append(&self->now, run.first + ((at - 1) * tw_item_bytes(form)), false);
        }
    }
    for (size_t at = self->now.count; at > 0; at--) {
        append(&self->was, self->now.at[at - 1].item, false);
    }
    memcpy(self->now.at, self->was.at, self->was.count * sizeof *self->was.at);
    return self->was.count ? tw_index_after(rows, form, self->was.at[self->was.count - 1].item)
                           : tw_index_from_time(rows, form, INT64_MIN);
}

/* Takes a change of a row that is stored. */
static tw_status reweigh(stretch *self, const char *stored, const char *change) {
    const tw_key_form *form = &self->job->self->lineups.form;
    int64_t weight = tw_item_weight(form, stored) + tw_item_weight(form, change);
    append(&self->was, stored, true);
    if (weight != 0) {
        char *copy = tw_arena_copy(&self->job->worker->scratch, stored, tw_item_bytes(form));
        TW_TRY_ALLOC(copy);
        tw_store_word(copy + form->layout.width, (uint64_t)weight);
        append(&self->now, copy, false);
    }
    return TW_OK;
}

/* Lists the stretch that starts with the first of `changes`, and takes those that it covers. */
static tw_status list_stretch(stretch *self, tw_sorted_rows *changes) {
    const tw_key_form *form = &self->job->self->lineups.form;
    tw_index_run run = begin_stretch(self, changes->at->item);
    for (size_t unchanged_count = 0; unchanged_count < self->margin && (run.count || changes->count);) {
        int order = run.count ? -1 : 1;
        if (run.count && changes->count) {
            order = tw_key_compare(form, run.first, changes->at->item);
        }
        if (order < 0) {
            append(&self->was, run.first, false);
            append(&self->now, run.first, false);
        } else if (order > 0) {
            append(&self->now, changes->at->item, false);
        } else {
            TW_TRY(reweigh(self, run.first, changes->at->item));
        }
        if (order <= 0) {
            tw_index_step(&self->job->lineup->rows, form, &run);
        }
        if (order >= 0) {
            *changes = (tw_sorted_rows){changes->at + 1, changes->count - 1};
        }
        unchanged_count = order < 0 ? unchanged_count + 1 : 0;
    }
    return TW_OK;
}

static tw_status emit_stretches(stretch *self, tw_sorted_rows changes) {
    size_t stored_count = self->job->lineup->rows.size;
    if (stored_count == 0) {
        self->now = changes;
        return emit_difference(self);
    }
    size_t room = changes.count + (size_t)TW_MIN(stored_count, (unsigned __int128)2 * self->margin * changes.count);
    self->was.at = TW_ARRAY(&self->job->worker->scratch, tw_ranked_item, room);
    self->now.at = TW_ARRAY(&self->job->worker->scratch, tw_ranked_item, room);
    TW_TRY_ALLOC(self->was.at && self->now.at);
    while (changes.count > 0) {
        TW_TRY(list_stretch(self, &changes));
        TW_TRY(emit_difference(self));
    }
    return TW_OK;
}

static tw_status revise(tw_revision *job, tw_sorted_rows changes) {
    tw_lined_up_op *op = job->self;
    size_t distance = (size_t)op->op.node->neighbours.distance;
    const bool *is_observed = op->is_part_observed;
    stretch self = {
        .job = job,
        .distances = {0, is_observed[BEFORE] ? distance : SIZE_MAX, is_observed[AFTER] ? distance : SIZE_MAX},
        .margin = is_observed[BEFORE] && is_observed[AFTER] ? 2 * distance : distance};
    TW_TRY(emit_stretches(&self, changes));
    for (size_t at = 0; !op->op.node->facts.is_finite && at < changes.count; at++) {
        const char *row = changes.at[at].item;
        TW_TRY(tw_lineup_add(&op->lineups, job->entry, &job->lineup->rows, row, tw_item_weight(&op->lineups.form, row),
                             changes.count));
    }
    return TW_OK;
}

static tw_status init(tw_op *op) {
    tw_column_list columns = op->node->neighbours.order[0];
    tw_sort_column *order = TW_ZEROS(op->circuit->arena, tw_sort_column, columns.count);
    TW_TRY_ALLOC(order);
    for (uint32_t index = 0; index < columns.count; index++) {
        order[index].column = columns.at[index];
    }
    return tw_lined_up_init(op, op->node->neighbours.instance[0], order, columns.count, 0, revise);
}

const tw_op_class *tw_neighbours_within_class(void) {
    static const tw_op_class class = {.size = sizeof(tw_lined_up_op),
                                      .init = init,
                                      .push = tw_lined_up_push,
                                      .finish = tw_lined_up_finish,
                                      .destroy = tw_lined_up_destroy};
    return &class;
}
