/* BM25. A phrase that occurs f times in a text of some length adds
 *
 *     Σ over its words of ln(1 + (N − n + 0.5) / (n + 0.5))  ·  (K + 1) f / (f + K (1 − B + B length / mean length))
 *
 * where n of the N texts, on all ranks, have the word. Scores are added up in an array by slot, a clause at a time. */
#include <float.h>
#include <math.h>

#include "index/finder.h"
#include "index/text_query.h"

static const double K = 1.2;
static const double B = 0.75;

enum { SLOTS_PER_ROW_OF_WORK = 32 };

typedef struct {
    tw_finder finder;
    tw_words words;
    tw_post *post;
} text_finder;

typedef struct {
    tw_text_query parsed;
    tw_occurrences *lists; /* By word, like the next. */
    const int64_t *text_counts;
} prepared;

typedef struct {
    const text_finder *self;
    tw_query *queries;
    prepared *prepared;
    double text_count, weight_per_word;
} searching;

/* What a group's clauses have said of each slot. */
typedef struct {
    double *scores;
    uint32_t *met_demands; /* Empty if it has none. */
} tally;

static const uint32_t EXCLUDED = UINT32_MAX / 2;

TW_INLINE void note_match(const tally *into, tw_demand demand, uint32_t slot, double score) {
    into->scores[slot] += score;
    if (demand != TW_MAY_MATCH) {
        into->met_demands[slot] = demand == TW_MUST_MATCH ? into->met_demands[slot] + 1 : EXCLUDED;
    }
}

/* Keeps the starts that have one of `next` this far behind them. `cursors` is by slot. */
static void keep_followed(tw_occurrences *starts, tw_occurrences next, uint32_t distance, uint32_t *cursors) {
    for (uint32_t at = 0; at < starts->count; at++) {
        cursors[starts->at[at].slot] = next.count;
    }
    for (uint32_t at = next.count; at-- > 0;) {
        cursors[next.at[at].slot] = at;
    }
    uint32_t kept = 0;
    for (uint32_t at = 0; at < starts->count; at++) {
        tw_occurrence wanted = {starts->at[at].slot, starts->at[at].position + distance};
        uint32_t *cursor = &cursors[wanted.slot];
        while (*cursor < next.count && next.at[*cursor].slot == wanted.slot &&
               next.at[*cursor].position < wanted.position) {
            ++*cursor;
        }
        starts->at[kept] = starts->at[at];
        kept += *cursor < next.count && memcmp(&next.at[*cursor], &wanted, sizeof wanted) == 0;
    }
    starts->count = kept;
}

static tw_status find_phrase(const searching *job, const tw_occurrences *lists, uint32_t count, tw_arena *arena,
                             tw_occurrences *out) {
    *out = *lists;
    if (count == 1 || out->count == 0) {
        return TW_OK;
    }
    out->at = TW_COPY(arena, tw_occurrence, lists->at, lists->count);
    uint32_t *cursors = TW_ARRAY(arena, uint32_t, job->self->finder.slots->count);
    TW_TRY_ALLOC(out->at && cursors);
    for (uint32_t index = 1; index < count && out->count; index++) {
        keep_followed(out, lists[index], index, cursors);
    }
    return TW_OK;
}

/* Lists where each text's occurrences start, and then their end. A branch here would be mispredicted for each text. */
static uint32_t find_starts(tw_occurrences found, uint32_t *starts) {
    uint32_t count = 0;
    for (uint32_t at = 0, last = TW_NO_SLOT; at < found.count; last = found.at[at++].slot) {
        starts[count] = at;
        count += found.at[at].slot != last;
    }
    starts[count] = found.count;
    return count;
}

static tw_status add_phrase(const searching *job, const prepared *query, const tw_clause *phrase, const tally *into,
                            tw_arena *arena) {
    tw_occurrences found;
    TW_TRY(find_phrase(job, query->lists + phrase->first_word, phrase->word_count, arena, &found));
    double weight = 0;
    for (uint32_t index = 0; index < phrase->word_count; index++) {
        double having = (double)query->text_counts[phrase->first_word + index];
        weight += log(1 + ((job->text_count - having + 0.5) / (having + 0.5))) * (K + 1) * phrase->boost;
    }
    uint32_t *starts = TW_ARRAY(arena, uint32_t, found.text_count + 1);
    TW_TRY_ALLOC(starts);
    uint32_t text_count = find_starts(found, starts);
    const uint32_t *lengths = (const uint32_t *)job->self->words.lengths.data;
    for (uint32_t text = 0; text < text_count; text++) {
        uint32_t slot = found.at[starts[text]].slot;
        double times = starts[text + 1] - starts[text];
        note_match(into, phrase->demand, slot,
                   weight * times / (times + (K * (1 - B)) + (job->weight_per_word * lengths[slot])));
    }
    return TW_OK;
}

static tw_status score_group(const searching *job, const prepared *query, const tw_clause *group, tw_worker *worker,
                             double **scores);

static tw_status add_clause(const searching *job, const prepared *query, const tw_clause *clause, const tally *into,
                            tw_worker *worker) {
    TW_TRY(tw_check_cancelled(worker));
    if (!clause->first_child) {
        return clause->word_count ? add_phrase(job, query, clause, into, &worker->scratch) : TW_OK;
    }
    double *scores = NULL;
    TW_TRY(score_group(job, query, clause, worker, &scores));
    for (uint32_t slot = 0; slot < job->self->finder.slots->count; slot++) {
        if (scores[slot] > 0) {
            note_match(into, clause->demand, slot, scores[slot] * clause->boost);
        }
    }
    return TW_OK;
}

/* A slot that does not match scores 0. */
static tw_status score_group(const searching *job, const prepared *query, const tw_clause *group, tw_worker *worker,
                             double **scores) {
    uint32_t slot_count = job->self->finder.slots->count;
    uint32_t demand_count = 0;
    bool has_demands = false;
    for (const tw_clause *clause = group->first_child; clause; clause = clause->next) {
        demand_count += clause->demand == TW_MUST_MATCH && (clause->first_child || clause->word_count);
        has_demands |= clause->demand != TW_MAY_MATCH;
    }
    tally own = {TW_ZEROS(&worker->scratch, double, slot_count),
                 TW_ZEROS(&worker->scratch, uint32_t, has_demands ? slot_count : 0)};
    TW_TRY_ALLOC(own.scores && own.met_demands);
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    for (const tw_clause *clause = group->first_child; clause; clause = clause->next) {
        TW_TRY(add_clause(job, query, clause, &own, worker));
        tw_arena_rewind(&worker->scratch, mark);
    }
    for (uint32_t slot = 0; has_demands && slot < slot_count; slot++) {
        own.scores[slot] = own.met_demands[slot] == demand_count ? own.scores[slot] : 0;
    }
    *scores = own.scores;
    return TW_OK;
}

static tw_status answer(void *context, size_t index, tw_worker *worker) {
    const searching *job = context;
    tw_query *query = &job->queries[index];
    const tw_slots *slots = job->self->finder.slots;
    if (query->failure || query->best.room == 0) {
        return TW_OK;
    }
    double *scores = NULL;
    TW_TRY(score_group(job, &job->prepared[index], job->prepared[index].parsed.root, worker, &scores));
    query->best.bar = DBL_MIN;
    for (uint32_t slot = 0, count = slots->count; slot < count; slot++) {
        if (TW_UNLIKELY(scores[slot] >= query->best.bar) && tw_query_admits(query, tw_label_at(slots, slot))) {
            tw_offer_slot(&query->best, slots, slot, scores[slot]);
        }
    }
    return TW_OK;
}

/* Counts, of all ranks: the texts, their words, and then the texts that have each word of each query. */
static tw_status count_texts(searching *job, uint32_t count, tw_worker *lead) {
    const text_finder *self = job->self;
    uint32_t total = 2;
    for (uint32_t index = 0; index < count; index++) {
        total += job->prepared[index].parsed.word_count;
    }
    int64_t *counts = TW_ARRAY(&lead->scratch, int64_t, total);
    TW_TRY_ALLOC(counts);
    counts[0] = self->finder.slots->live_count;
    counts[1] = (int64_t)self->words.total_length;
    int64_t *next = counts + 2;
    for (prepared *each = job->prepared; each < job->prepared + count; each++) {
        each->text_counts = next;
        each->lists = TW_ARRAY(&lead->scratch, tw_occurrences, each->parsed.word_count);
        TW_TRY_ALLOC(each->lists);
        for (uint32_t word = 0; word < each->parsed.word_count; word++) {
            each->lists[word] = tw_words_find(&self->words, &each->parsed.words[word]);
            *next++ = each->lists[word].text_count;
        }
    }
    TW_TRY(self->post ? tw_post_add_up(self->post, counts, total, lead) : TW_OK);
    job->text_count = (double)counts[0];
    job->weight_per_word = K * B * job->text_count / (double)TW_MAX(counts[1], 1);
    return TW_OK;
}

static tw_status search(tw_finder *finder, tw_query *queries, uint32_t count, tw_worker *lead) {
    searching job = {(text_finder *)finder, queries, TW_ZEROS(&lead->scratch, prepared, count), 0, 0};
    TW_TRY_ALLOC(job.prepared);
    for (uint32_t index = 0; index < count; index++) {
        tw_status status = tw_parse_text_query(queries[index].item, &lead->scratch, &job.prepared[index].parsed);
        _Static_assert(TW_MAX_QUERY_WORDS == 4096, "the message gives it");
        queries[index].failure =
            status == TW_OVER_LIMIT ? "the query has more words than the limit of 4096" : queries[index].failure;
        TW_TRY(status == TW_OVER_LIMIT ? TW_OK : status);
    }
    TW_TRY(count_texts(&job, count, lead));
    return tw_run_tasks(lead, count, (uint64_t)count * finder->slots->count / SLOTS_PER_ROW_OF_WORK, answer, &job);
}

static tw_words *words_of(const tw_finder *finder) { return &((text_finder *)finder)->words; }

static tw_status add(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    (void)lead;
    return tw_words_add(words_of(finder), slot, item);
}

static tw_status remove_slot(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    (void)lead;
    return tw_words_remove(words_of(finder), slot, item);
}

static tw_status settle(tw_finder *finder, tw_worker *lead) { return tw_words_settle(words_of(finder), lead); }

static size_t bytes(const tw_finder *finder) { return tw_words_bytes(words_of(finder)); }

static void clear(tw_finder *finder) { tw_words_free(words_of(finder)); }

tw_finder *tw_text_finder(const tw_slots *slots, tw_post *post, tw_arena *arena) {
    static const tw_finder_class class = {add, remove_slot, settle, search, NULL, bytes, clear};
    text_finder *self = TW_ZEROS(arena, text_finder, 1);
    if (self) {
        self->finder = (tw_finder){&class, slots};
        self->post = post;
        tw_words_init(&self->words, arena->memory);
    }
    return (tw_finder *)self;
}
