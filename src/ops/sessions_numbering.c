/* Numbers the sessions of the instances that a commit has changed.
 *
 * A seam is two rows that have become neighbours. A new row first takes its neighbour's number, so that rows of one
 * number always lie together, and only seams can be wrong. Then sessions are split, and after that merged, at the seams
 * that need it. Seams are judged in batches, since a user's predicate is costly to call. */
#include "expr/evaluate.h"
#include "ops/sessions.h"

typedef struct {
    tw_entry *entry;
    const char *earlier, *later; /* Either may be NULL, at an end. */
    bool is_joined;
} seam;

typedef struct {
    tw_sessions_op *self;
    tw_timelines *all;
    tw_session_output *out;
    tw_entry *entry;
    tw_buffer seams;
} numbering;

static seam *seams_of(const numbering *job) { return (seam *)job->seams.data; }

static size_t seam_count(const numbering *job) { return job->seams.size / sizeof(seam); }

static int64_t *words_of(const numbering *job, const tw_entry *entry) { return tw_timeline_of(job->all, entry)->words; }

static tw_ordered_index *rows_of(const numbering *job, const tw_entry *entry) {
    return &tw_timeline_of(job->all, entry)->rows;
}

/* Judging seams */

static tw_status call_directly(tw_udf_runner *runner, tw_call *call) {
    (void)runner;
    return tw_call_udf(call, tw_all_rows(), call->row_count);
}

static tw_status ask_predicate(const numbering *job, seam *seams, uint32_t count) {
    const tw_node *node = job->self->op.node;
    tw_worker *worker = job->out->worker;
    tw_kind kind = node->columns[node->sessions.time].type.kind;
    int64_t *times = TW_ARRAY(&worker->scratch, int64_t, 2 * count);
    seam **asked = TW_ARRAY(&worker->scratch, seam *, count);
    TW_TRY_ALLOC(times && asked);
    tw_column arguments[] = {{kind, times, NULL}, {kind, times + count, NULL}};
    tw_chunk pairs = {0, 2, arguments, NULL};
    for (seam *each = seams; each < seams + count; each++) {
        if (each->earlier && each->later) {
            times[pairs.row_count] = tw_value_of_instant(kind, tw_time_of_row(job->all, each->earlier)).as_int;
            times[count + pairs.row_count] = tw_value_of_instant(kind, tw_time_of_row(job->all, each->later)).as_int;
            asked[pairs.row_count++] = each;
        }
    }
    if (pairs.row_count == 0) {
        return TW_OK;
    }
    atomic_store_explicit(&job->self->op.circuit->has_called_back, true, memory_order_relaxed);
    tw_column answers;
    tw_scope scope = {.chunk = &pairs,
                      .row_count = pairs.row_count,
                      .worker = worker,
                      .udfs = &(tw_udf_runner){call_directly},
                      .scene = &(tw_scene){.follows_log = node->facts.follows_log}};
    TW_TRY(tw_evaluate(node->sessions.predicate, &scope, &answers));
    for (uint32_t at = 0; at < pairs.row_count; at++) {
        asked[at]->is_joined = !tw_mark_at(&answers, at) && ((const uint8_t *)answers.values)[at];
    }
    return TW_OK;
}

static tw_status judge_seams(const numbering *job) {
    const tw_node *node = job->self->op.node;
    tw_arena *scratch = &job->out->worker->scratch;
    size_t count = seam_count(job);
    for (size_t start = 0; node->sessions.predicate && start < count; start += TW_CHUNK_ROWS) {
        tw_arena_mark mark = tw_arena_here(scratch);
        TW_TRY(ask_predicate(job, seams_of(job) + start, (uint32_t)TW_MIN(count - start, TW_CHUNK_ROWS)));
        tw_arena_rewind(scratch, mark);
    }
    for (seam *each = seams_of(job); each < seams_of(job) + count; each++) {
        if (each->earlier) {
            int64_t time = tw_time_of_row(job->all, each->earlier);
            int64_t *bound = &words_of(job, each->entry)[TW_FIRST_END_BOUND];
            each->is_joined |= !node->sessions.predicate && each->later &&
                               tw_is_within_gap(&node->sessions.max_gap, time, tw_time_of_row(job->all, each->later));
            *bound = each->is_joined ? *bound : TW_MIN(*bound, time);
        }
    }
    return TW_OK;
}

static tw_status add_seam(numbering *job, const char *earlier, const char *later) {
    return tw_buffer_append(&job->seams, &(seam){job->entry, earlier, later, false}, sizeof(seam));
}

static tw_status emit_if_new(const numbering *job, tw_entry *entry, const char *row) {
    int64_t *note = tw_note_of_row(job->all, row);
    bool is_new = *note % 2 == 0;
    *note |= 1;
    return is_new ? tw_session_output_add(job->out, entry, row, tw_item_weight(&job->all->form, row)) : TW_OK;
}

/* The first commit, in which every pair of neighbours is a seam */

static tw_status number_in_order(numbering *job) {
    TW_TRY(judge_seams(job));
    for (const seam *each = seams_of(job); each < seams_of(job) + seam_count(job); each++) {
        if (each->later) {
            int64_t *last = &words_of(job, each->entry)[TW_LAST_SESSION];
            *last += !each->is_joined;
            *tw_note_of_row(job->all, each->later) = 2 * *last;
            TW_TRY(emit_if_new(job, each->entry, each->later));
        }
    }
    job->seams.size = 0;
    return TW_OK;
}

static tw_status list_all_seams(numbering *job) {
    tw_index_run run = tw_timeline_from(job->all, job->entry, TW_BEFORE_ALL);
    for (; run.count; tw_timeline_step(job->all, job->entry, &run)) {
        TW_TRY(add_seam(job, run.before, run.first));
        TW_TRY(seam_count(job) >= TW_CHUNK_ROWS ? number_in_order(job) : TW_OK);
    }
    return add_seam(job, run.before, NULL);
}

/* Later commits */

static tw_status apply_change(void *context, const void *row, int64_t weight) {
    const numbering *job = context;
    const char *stored = tw_index_after(rows_of(job, job->entry), &job->all->form, row).before;
    if (stored && tw_key_compare(&job->all->form, stored, row) == 0) {
        int64_t least = -tw_item_weight(&job->all->form, stored);
        TW_TRY(tw_session_output_add(job->out, job->entry, stored, TW_MAX(weight, least)));
    }
    return tw_timeline_add(job->all, job->entry, row, weight);
}

/* Changes come in order, so a seam that two of them share is the last one listed. */
static tw_status add_seam_once(numbering *job, const char *earlier, const char *later) {
    if (!seam_count(job)) {
        return add_seam(job, earlier, later);
    }
    const seam *last = &seams_of(job)[seam_count(job) - 1];
    return last->earlier == earlier && last->later == later ? TW_OK : add_seam(job, earlier, later);
}

static tw_status list_seams_near(void *context, const void *row, int64_t weight) {
    (void)weight;
    numbering *job = context;
    const tw_ordered_index *rows = rows_of(job, job->entry);
    tw_index_run run = tw_index_after(rows, &job->all->form, row);
    if (run.before && *tw_note_of_row(job->all, run.before) == 0) {
        const char *earlier = tw_index_nearest(rows, &job->all->form, row, false);
        int64_t session = earlier ? tw_session_of(job->self, earlier) : ++words_of(job, job->entry)[TW_LAST_SESSION];
        *tw_note_of_row(job->all, run.before) = 2 * session;
        TW_TRY(add_seam_once(job, earlier, run.before));
    }
    return add_seam_once(job, run.before, run.count ? run.first : NULL);
}

/* The next row that way, if it has the same number. */
static const char *step(const numbering *job, const tw_entry *entry, const char *row, bool is_forward,
                        int64_t session) {
    const char *next = tw_index_nearest(rows_of(job, entry), &job->all->form, row, is_forward);
    return next && tw_session_of(job->self, next) == session ? next : NULL;
}

/* Renumbers the shorter of the runs on the seam's two sides, which walking both at once finds at that one's cost. */
static tw_status mend(const numbering *job, const seam *at) {
    const char *const sides[] = {at->earlier, at->later};
    const int64_t sessions[] = {tw_session_of(job->self, sides[0]), tw_session_of(job->self, sides[1])};
    const char *reached[] = {sides[0], sides[1]};
    bool is_later = true;
    while ((reached[is_later] = step(job, at->entry, reached[is_later], is_later, sessions[is_later])) != NULL) {
        is_later = !is_later;
    }
    int64_t session = at->is_joined ? sessions[!is_later] : ++words_of(job, at->entry)[TW_LAST_SESSION];
    for (const char *row = sides[is_later]; row; row = step(job, at->entry, row, is_later, sessions[is_later])) {
        int64_t *note = tw_note_of_row(job->all, row);
        int64_t weight = *note % 2 * tw_item_weight(&job->all->form, row);
        TW_TRY(weight ? tw_session_output_add(job->out, at->entry, row, -weight) : TW_OK);
        *note = (2 * session) + (*note % 2);
        TW_TRY(weight ? tw_session_output_add(job->out, at->entry, row, weight) : TW_OK);
    }
    return TW_OK;
}

static tw_status mend_seams(const numbering *job) {
    const seam *end = seams_of(job) + seam_count(job);
    TW_TRY(judge_seams(job));
    for (int merges = 0; merges < 2; merges++) {
        for (const seam *each = seams_of(job); each < end; each++) {
            if (each->earlier && each->later && each->is_joined == merges &&
                (tw_session_of(job->self, each->earlier) == tw_session_of(job->self, each->later)) != merges) {
                TW_TRY(mend(job, each));
            }
        }
    }
    for (const seam *each = seams_of(job); each < end; each++) {
        TW_TRY(each->later ? emit_if_new(job, each->entry, each->later) : TW_OK);
    }
    return TW_OK;
}

static tw_status number(numbering *job, tw_entry *const *entries, uint32_t count) {
    bool is_first = job->self->op.circuit->is_first;
    TW_TRY(tw_buffer_reserve(&job->seams, 0));
    for (uint32_t at = 0; at < count; at++) {
        job->entry = entries[at];
        tw_timeline *line = tw_timeline_of(job->all, entries[at]);
        if (line->words[TW_LAST_SESSION] == 0) {
            line->words[TW_FIRST_END_BOUND] = INT64_MAX;
        }
        TW_TRY(is_first ? list_all_seams(job) : TW_OK);
        TW_TRY(tw_index_each(&line->changes, &job->all->form, apply_change, job));
        TW_TRY(tw_index_each(&line->changes, &job->all->form, list_seams_near, job));
        tw_timeline_clear_changes(job->all, entries[at]);
    }
    return is_first ? number_in_order(job) : mend_seams(job);
}

tw_status tw_number_sessions(tw_session_output *out, tw_entry *const *entries, uint32_t count) {
    numbering job = {out->self, &out->self->instances, out, NULL, tw_buffer_make(out->worker->scratch.memory)};
    tw_status status = number(&job, entries, count);
    tw_buffer_free(&job.seams);
    return status;
}
