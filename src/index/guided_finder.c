/* Nearest neighbours among those that an approximate index proposes. It has to earn that: until its proposals have held
 * enough of the exact answers, those are what is given. From then on a sample of queries keeps it honest. */
#include "index/finder.h"
#include "index/vector.h"

enum {
    NUMBERS_WORTH_GUIDING = 16 << 20, /* A scan of fewer costs about as much as asking. */
    NUMBERS_PER_EFFORT = 8 << 20,
    MAX_GUIDED_HITS = 1024,
    HITS_PER_AUDIT = 400,
    RECALL_PERCENT = 97,
    QUERIES_PER_SAMPLE = 32,
    MAX_EFFORT = 32,
};

typedef struct {
    tw_finder finder;
    tw_finder *exact;
    tw_guide guide;
    uint32_t dimensions;
    tw_buffer removed, added, vectors; /* What the guide has yet to be told: slots, slots and floats. */
    uint32_t told_end;                 /* It is told only of slots below this. */
    size_t guide_bytes;

    uint32_t effort;
    bool is_trusted;
    uint32_t query_count, audited_hits, missed_hits;
} guided_finder;

static tw_status append_floats(const guided_finder *self, tw_bytes vector, tw_buffer *out) {
    TW_TRY(tw_buffer_reserve(out, self->dimensions * sizeof(float)));
    float *numbers = (float *)(out->data + out->size);
    for (uint32_t index = 0; index < self->dimensions; index++) {
        numbers[index] = (float)tw_element_at(tw_vector_elements(vector), tw_vector_is_wide(vector), index);
    }
    out->size += self->dimensions * sizeof(float);
    return TW_OK;
}

static uint32_t count_in(const tw_buffer *slots) { return (uint32_t)(slots->size / sizeof(uint32_t)); }

static tw_status settle(tw_finder *finder, tw_worker *lead) {
    (void)lead;
    guided_finder *self = (guided_finder *)finder;
    const tw_guide *guide = &self->guide;
    if (self->removed.size + self->added.size == 0) {
        return TW_OK;
    }
    TW_TRY(self->removed.size ? guide->remove(guide->context, (uint32_t *)self->removed.data, count_in(&self->removed))
                              : guide->add(guide->context, (uint32_t *)self->added.data, (float *)self->vectors.data,
                                           count_in(&self->added)));
    self->removed.size = self->added.size = 0;
    tw_buffer_free(&self->vectors);
    size_t size = 0;
    TW_TRY(guide->measure(guide->context, &size));
    return tw_memory_account_for(self->added.memory, &self->guide_bytes, size);
}

static tw_status tell(guided_finder *self, uint32_t slot, tw_bytes item, tw_worker *lead) {
    TW_TRY(tw_buffer_append(&self->added, &slot, sizeof slot));
    TW_TRY(append_floats(self, item, &self->vectors));
    return count_in(&self->added) == TW_CHUNK_ROWS ? settle(&self->finder, lead) : TW_OK;
}

static tw_status catch_up(guided_finder *self, uint32_t most, tw_worker *lead) {
    const tw_slots *slots = self->finder.slots;
    for (; most > 0 && self->told_end < slots->count; most--) {
        uint32_t slot = self->told_end++;
        TW_TRY(tw_label_at(slots, slot) == TW_NO_LABEL ? TW_OK
                                                       : tell(self, slot, slots->item_of(slots->context, slot), lead));
    }
    return TW_OK;
}

/* Tests cut work small, and want the guide used. */
static bool has_numbers(const guided_finder *self, uint64_t count, const tw_worker *lead) {
    return (uint64_t)self->finder.slots->live_count * self->dimensions >= count ||
           tw_workers_chunk_rows(lead->all) < TW_CHUNK_ROWS;
}

static bool has_failed(const guided_finder *self) { return self->effort > MAX_EFFORT; }

/* A small index never pays for a guide. One that grows tells it of two rows for each that comes, and so has caught up
 * by the time that it is asked. */
static tw_status add(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    guided_finder *self = (guided_finder *)finder;
    TW_TRY(self->exact->class->add(self->exact, slot, item, lead));
    if (has_failed(self)) {
        return TW_OK;
    }
    TW_TRY(slot < self->told_end ? tell(self, slot, item, lead) : TW_OK);
    return has_numbers(self, NUMBERS_WORTH_GUIDING / 2, lead) ? catch_up(self, 2, lead) : TW_OK;
}

static tw_status remove_slot(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    guided_finder *self = (guided_finder *)finder;
    TW_TRY(self->exact->class->remove(self->exact, slot, item, lead));
    return slot < self->told_end && !has_failed(self) ? tw_buffer_append(&self->removed, &slot, sizeof slot) : TW_OK;
}

/* Searching */

static bool can_guide(const tw_query *query) {
    return query->best.room && query->best.room <= MAX_GUIDED_HITS && !query->verdicts;
}

/* `slots` has `width` for each query that can be guided. */
static tw_status ask_guide(guided_finder *self, const tw_query *queries, uint32_t count, uint32_t *width,
                           uint32_t **slots, tw_arena *arena) {
    uint32_t asked = 0;
    self->vectors.size = 0;
    for (const tw_query *query = queries; query < queries + count; query++) {
        if (can_guide(query)) {
            asked++;
            /* It ranks by rounded numbers, so the last of the best may be just behind. */
            *width = TW_MAX(*width, 2 * query->best.room);
            TW_TRY(append_floats(self, query->item, &self->vectors));
        }
    }
    *slots = TW_ARRAY(arena, uint32_t, (size_t)asked **width);
    TW_TRY_ALLOC(*slots);
    const float *vectors = (const float *)self->vectors.data;
    self->vectors.size = 0;
    return asked ? self->guide.propose(self->guide.context, vectors, asked, *width, self->effort, *slots) : TW_OK;
}

static void score_proposals(const guided_finder *self, const tw_query *query, const uint32_t *proposed, uint32_t count,
                            tw_best *out) {
    const tw_slots *slots = self->finder.slots;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t slot = proposed[at];
        bool is_new = slot < slots->count && tw_label_at(slots, slot) != TW_NO_LABEL;
        for (uint32_t earlier = 0; earlier < at; earlier++) {
            is_new &= proposed[earlier] != slot;
        }
        if (is_new) {
            tw_bytes item = slots->item_of(slots->context, slot);
            tw_offer_slot(out, slots, slot, self->exact->class->score(self->exact, query->item, item));
        }
    }
}

static void audit(guided_finder *self, const tw_best *guessed, const tw_best *exact) {
    self->audited_hits += exact->count;
    self->missed_hits += exact->count;
    for (uint32_t at = 0; at < guessed->count; at++) {
        self->missed_hits -= guessed->hits[at].score >= exact->bar;
    }
}

static void judge_audits(guided_finder *self) {
    if (self->audited_hits >= HITS_PER_AUDIT) {
        self->is_trusted = (uint64_t)self->missed_hits * 100 <= (uint64_t)self->audited_hits * (100 - RECALL_PERCENT);
        self->effort *= self->is_trusted ? 1 : 2;
        self->audited_hits = self->missed_hits = 0;
    }
}

static tw_status search_with_guide(guided_finder *self, tw_query *queries, uint32_t count, tw_worker *lead) {
    uint32_t width = 0;
    uint32_t *proposed = NULL;
    tw_best *guesses = TW_ZEROS(&lead->scratch, tw_best, count);
    TW_TRY_ALLOC(guesses);
    TW_TRY(ask_guide(self, queries, count, &width, &proposed, &lead->scratch));
    for (uint32_t at = 0; at < count; at++) {
        if (can_guide(&queries[at])) {
            TW_TRY(tw_best_open(&guesses[at], queries[at].best.room, &lead->scratch));
            score_proposals(self, &queries[at], proposed, width, &guesses[at]);
            proposed += width;
            bool is_taken = self->is_trusted && ++self->query_count % QUERIES_PER_SAMPLE;
            queries[at].best.room = is_taken && guesses[at].count == guesses[at].room ? 0 : queries[at].best.room;
        }
    }
    TW_TRY(self->exact->class->search(self->exact, queries, count, lead));
    for (uint32_t at = 0; at < count; at++) {
        if (guesses[at].room && queries[at].best.room) {
            audit(self, &guesses[at], &queries[at].best);
        } else if (guesses[at].room) {
            queries[at].best = guesses[at];
        }
    }
    judge_audits(self);
    return TW_OK;
}

/* An effort that costs more than the scan waits for the index to grow. */
static bool is_worth_asking(const guided_finder *self, const tw_worker *lead) {
    return !has_failed(self) &&
           has_numbers(self, TW_MAX(NUMBERS_WORTH_GUIDING, (uint64_t)self->effort * NUMBERS_PER_EFFORT), lead);
}

static tw_status search(tw_finder *finder, tw_query *queries, uint32_t count, tw_worker *lead) {
    guided_finder *self = (guided_finder *)finder;
    if (!is_worth_asking(self, lead)) {
        return self->exact->class->search(self->exact, queries, count, lead);
    }
    TW_TRY(catch_up(self, UINT32_MAX, lead));
    TW_TRY(settle(finder, lead));
    return search_with_guide(self, queries, count, lead);
}

static size_t bytes(const tw_finder *finder) {
    const guided_finder *self = (const guided_finder *)finder;
    return self->exact->class->bytes(self->exact) + self->guide_bytes;
}

static void clear(tw_finder *finder) {
    guided_finder *self = (guided_finder *)finder;
    self->exact->class->clear(self->exact);
    tw_buffer_free(&self->removed);
    tw_buffer_free(&self->added);
    tw_buffer_free(&self->vectors);
    (void)(tw_memory_account_for(self->added.memory, &self->guide_bytes, 0) == TW_OK);
}

tw_finder *tw_guided_finder(tw_finder *exact, const tw_guide *guide, uint32_t dimensions, tw_arena *arena) {
    static const tw_finder_class class = {add, remove_slot, settle, search, NULL, bytes, clear};
    guided_finder made = {{&class, exact->slots}, exact, *guide, dimensions, .effort = 1};
    made.removed = made.added = made.vectors = tw_buffer_make(arena->memory);
    return (tw_finder *)TW_COPY(arena, guided_finder, &made, 1);
}
