/* Exact nearest neighbours, at the cost of scanning a byte per number.
 *
 * Each vector v is rounded to small integers, v', and a query q to larger ones, q'. Then
 *
 *     q · v  ≤  q' · v'  +  |q| |v − v'|  +  |q − q'| |v'|
 *
 * and likewise from below. Only a row whose upper bound reaches the best rows' lower bounds is read in full and scored,
 * in doubles. */
#include <math.h>

#include "base/cpu.h"
#include "index/finder.h"
#include "index/vector.h"

enum {
    CODE_ALIGNMENT = 32,
    QUERIES_AT_ONCE = 4,   /* Which share each load of a row. */
    QUERIES_PER_TASK = 16, /* Which share each block of rows while that is in the cache. */
    BLOCK_BYTES = 32 << 10,
    NUMBERS_PER_ROW_OF_WORK = 4096,
    CANDIDATES = 512,
    LANES = 8,
};

/* Covers the rounding of the bound, and of the score. */
static const double SLACK = 1e-9;

typedef struct {
    double step;   /* What 1 stands for among the integers. */
    double error;  /* |v − v'| */
    double length; /* |v| */
} rounding;

typedef struct {
    tw_finder finder;
    tw_measure measure;
    uint32_t dimensions, width;
    tw_buffer codes;     /* Of int8_t: `width` by slot. */
    tw_buffer roundings; /* By slot. */
} vector_finder;

/* Scores. The order of additions is fixed, so every processor gives the same. */

typedef struct {
    double product, square; /* The first is the squared distance, if that is the measure. */
} sums;

TW_INLINE sums sum_up(const double *query, const void *elements, bool is_wide, bool is_distance, uint32_t count) {
    double products[LANES] = {0};
    double squares[LANES] = {0};
    for (uint32_t start = 0; start < count; start += LANES) {
        for (uint32_t lane = 0; lane < (count - start >= LANES ? LANES : count - start); lane++) {
            double own = tw_element_at(elements, is_wide, start + lane);
            double other = query[start + lane];
            products[lane] += is_distance ? (own - other) * (own - other) : own * other;
            squares[lane] += own * own;
        }
    }
    sums total = {0};
    for (uint32_t lane = 0; lane < LANES; lane++) {
        total = (sums){total.product + products[lane], total.square + squares[lane]};
    }
    return total;
}

static double length_of(const double *numbers, uint32_t count) {
    return sqrt(sum_up(numbers, numbers, true, false, count).square);
}

static double score_by(const vector_finder *self, const double *query, double query_length, tw_bytes item) {
    const void *elements = tw_vector_elements(item);
    uint32_t count = self->dimensions;
    if (self->measure == TW_MEASURE_EUCLIDEAN) {
        return 0 - (tw_vector_is_wide(item) ? sum_up(query, elements, true, true, count)
                                            : sum_up(query, elements, false, true, count))
                       .product;
    }
    sums found = tw_vector_is_wide(item) ? sum_up(query, elements, true, false, count)
                                         : sum_up(query, elements, false, false, count);
    double lengths = self->measure == TW_MEASURE_COSINE ? query_length * sqrt(found.square) : 1;
    return (lengths > 0 ? found.product / lengths : 0) - 1;
}

static double score(const tw_finder *finder, tw_bytes query, tw_bytes item) {
    const vector_finder *self = (const vector_finder *)finder;
    const double *numbers = tw_vector_elements(query);
    return score_by(self, numbers, length_of(numbers, self->dimensions), item);
}

/* Rounding */

/* Gives `width` integers of at most `limit`. For cosines it rounds the vector's direction. */
static tw_status round_vector(const vector_finder *self, tw_bytes vector, double limit, tw_arena *arena, int16_t *codes,
                              rounding *out) {
    uint32_t count = self->dimensions;
    double *numbers = TW_ARRAY(arena, double, count);
    TW_TRY_ALLOC(numbers);
    double greatest = 0;
    for (uint32_t index = 0; index < count; index++) {
        numbers[index] = tw_element_at(tw_vector_elements(vector), tw_vector_is_wide(vector), index);
        greatest = TW_MAX(greatest, fabs(numbers[index]));
    }
    double length = length_of(numbers, count);
    /* The squares of a tiny vector lose their digits, so it gets a bound that rules nothing out. */
    bool is_tiny = greatest < 1e-100;
    double step = is_tiny ? 0 : greatest / limit;
    double steps_per_unit = is_tiny ? 0 : limit / greatest;
    memset(codes, 0, self->width * sizeof *codes);
    for (uint32_t index = 0; index < count; index++) {
        codes[index] = (int16_t)((numbers[index] * steps_per_unit) + copysign(0.5, numbers[index]));
        numbers[index] -= codes[index] * step;
    }
    double unit = self->measure == TW_MEASURE_COSINE ? length : 1;
    *out = is_tiny ? (rounding){0, greatest > 0 ? 2 : 0, 0}
                   : (rounding){step / unit, length_of(numbers, count) / unit, length / unit};
    return TW_OK;
}

static tw_status add(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    vector_finder *self = (vector_finder *)finder;
    if (slot * sizeof(rounding) == self->roundings.size) {
        TW_TRY(tw_buffer_reserve(&self->codes, self->width));
        TW_TRY(tw_buffer_append(&self->roundings, &(rounding){0}, sizeof(rounding)));
        self->codes.size += self->width;
    }
    int16_t *codes = TW_ARRAY(&lead->scratch, int16_t, self->width);
    TW_TRY_ALLOC(codes);
    TW_TRY(round_vector(self, item, INT8_MAX, &lead->scratch, codes, (rounding *)self->roundings.data + slot));
    int8_t *kept = (int8_t *)self->codes.data + ((size_t)slot * self->width);
    for (uint32_t index = 0, width = self->width; index < width; index++) {
        kept[index] = (int8_t)codes[index];
    }
    return TW_OK;
}

static tw_status remove_slot(tw_finder *finder, uint32_t slot, tw_bytes item, tw_worker *lead) {
    (void)finder, (void)slot, (void)item, (void)lead;
    return TW_OK;
}

/* Scanning */

/* A query's progress through one range of slots. Scoring is put off, since later rows rule most candidates out. */
typedef struct {
    tw_best scored, lower_bounds;
    double bar;
    uint32_t candidate_count;
    uint32_t candidates[CANDIDATES];
    double upper_bounds[CANDIDATES];
} sifting;

typedef struct {
    tw_query *query;
    int16_t *codes;
    rounding rounded;
    double length;
    sifting *parts;
} probe;

typedef struct {
    const vector_finder *self;
    probe *probes;
    uint32_t probe_count, part_count;
} scan;

__attribute__((noinline)) static void score_candidates(const vector_finder *self, const probe *by, sifting *part) {
    const tw_slots *slots = self->finder.slots;
    const double *query = tw_vector_elements(by->query->item);
    for (uint32_t at = 0; at < part->candidate_count; at++) {
        uint32_t slot = part->candidates[at];
        if (part->upper_bounds[at] >= part->bar) {
            tw_offer_slot(&part->scored, slots, slot,
                          score_by(self, query, by->length, slots->item_of(slots->context, slot)));
            part->bar = TW_MAX(part->bar, part->scored.bar);
        }
    }
    part->candidate_count = 0;
}

TW_INLINE void consider(const vector_finder *self, const probe *by, sifting *part, uint32_t slot, int32_t product) {
    const rounding *own = (const rounding *)self->roundings.data + slot;
    const rounding *other = &by->rounded;
    double estimate = product * own->step * other->step;
    double margin =
        (other->length * own->error) + ((other->error + (SLACK * other->length)) * (own->length + own->error));
    if (self->measure == TW_MEASURE_EUCLIDEAN) {
        double squares = (own->length * own->length) + (other->length * other->length);
        estimate = (2 * estimate) - squares;
        margin = (2 * margin) + (SLACK * squares);
    } else {
        estimate -= 1;
        margin += SLACK;
    }
    if (TW_UNLIKELY(estimate + margin >= part->bar)) {
        tw_best_offer(&part->lower_bounds, (tw_hit){.score = estimate - margin});
        part->bar = TW_MAX(part->bar, part->lower_bounds.bar);
        part->candidates[part->candidate_count] = slot;
        part->upper_bounds[part->candidate_count++] = estimate + margin;
        if (part->candidate_count == CANDIDATES) {
            score_candidates(self, by, part);
        }
    }
}

/* `count` is a constant, so that the compiler makes vector instructions of the loop. */
TW_INLINE void scan_rows(const vector_finder *self, const probe *probes, uint32_t count, uint32_t part, uint32_t first,
                         uint32_t end) {
    size_t width = (size_t)self->width / CODE_ALIGNMENT * CODE_ALIGNMENT;
    for (uint32_t slot = first; slot < end; slot++) {
        uint32_t label = tw_label_at(self->finder.slots, slot);
        if (count == 1 && !tw_query_admits(probes->query, label)) {
            continue;
        }
        const int8_t *row = (const int8_t *)self->codes.data + (slot * width);
        int32_t products[QUERIES_AT_ONCE] = {0};
        for (size_t index = 0; index < width; index++) {
            for (uint32_t at = 0; at < count; at++) {
                products[at] += (int16_t)row[index] * probes[at].codes[index];
            }
        }
        for (uint32_t at = 0; label != TW_NO_LABEL && at < count; at++) {
            consider(self, &probes[at], &probes[at].parts[part], slot, products[at]);
        }
    }
}

TW_INLINE tw_status scan_part(tw_simd_level level, const scan *job, size_t task, tw_worker *worker) {
    (void)level;
    const vector_finder *self = job->self;
    uint32_t part = (uint32_t)(task % job->part_count);
    uint32_t first_probe = (uint32_t)(task / job->part_count) * QUERIES_PER_TASK;
    const probe *last = job->probes + TW_MIN(first_probe + QUERIES_PER_TASK, job->probe_count);
    uint64_t slot_count = self->finder.slots->count;
    uint32_t end = (uint32_t)(slot_count * (part + 1) / job->part_count);
    for (uint32_t first = (uint32_t)(slot_count * part / job->part_count), next; first < end; first = next) {
        next = first + TW_MIN(end - first, 1 + (BLOCK_BYTES / self->width));
        TW_TRY(tw_check_cancelled(worker));
        const probe *by = job->probes + first_probe;
        /* Those with a filter come last. */
        for (; last - by >= QUERIES_AT_ONCE && !by[QUERIES_AT_ONCE - 1].query->verdicts; by += QUERIES_AT_ONCE) {
            scan_rows(self, by, QUERIES_AT_ONCE, part, first, next);
        }
        for (; by < last; by++) {
            scan_rows(self, by, 1, part, first, next);
        }
    }
    for (const probe *by = job->probes + first_probe; by < last; by++) {
        score_candidates(self, by, &by->parts[part]);
    }
    return TW_OK;
}

TW_COMPILE_FOR_EACH_LEVEL(tw_status, scan_part, (const scan *job, size_t task, tw_worker *worker), job, task, worker);

static tw_status run_task(void *job, size_t task, tw_worker *worker) {
    return scan_part_at[tw_simd_best_level()](job, task, worker);
}

static tw_status add_probe(scan *job, tw_query *query, tw_arena *arena) {
    const vector_finder *self = job->self;
    probe *made = &job->probes[job->probe_count++];
    *made =
        (probe){query, tw_arena_alloc_aligned(arena, self->width * sizeof(int16_t), CODE_ALIGNMENT * sizeof(int16_t)),
                .length = length_of(tw_vector_elements(query->item), self->dimensions),
                .parts = TW_ARRAY(arena, sifting, job->part_count)};
    TW_TRY_ALLOC(made->codes && made->parts);
    for (sifting *part = made->parts; part < made->parts + job->part_count; part++) {
        part->bar = -INFINITY;
        part->candidate_count = 0;
        TW_TRY(tw_best_open(&part->scored, query->best.room, arena));
        TW_TRY(tw_best_open(&part->lower_bounds, query->best.room, arena));
    }
    uint32_t limit = TW_MIN(INT16_MAX, INT32_MAX / INT8_MAX / self->dimensions);
    return round_vector(self, query->item, limit, arena, made->codes, &made->rounded);
}

static tw_status search(tw_finder *finder, tw_query *queries, uint32_t count, tw_worker *lead) {
    const vector_finder *self = (const vector_finder *)finder;
    uint64_t work = (uint64_t)finder->slots->count * self->width * count / NUMBERS_PER_ROW_OF_WORK;
    uint32_t groups = (count + QUERIES_PER_TASK - 1) / QUERIES_PER_TASK;
    uint32_t threads = tw_threads_for(lead->all, work);
    scan job = {self, TW_ARRAY(&lead->scratch, probe, count), 0, (threads + groups - 1) / groups};
    TW_TRY_ALLOC(job.probes);
    for (int has_filter = false; has_filter <= true; has_filter++) {
        for (tw_query *query = queries; query < queries + count; query++) {
            bool is_due = query->best.room && (query->verdicts != NULL) == has_filter;
            TW_TRY(is_due ? add_probe(&job, query, &lead->scratch) : TW_OK);
        }
    }
    groups = (job.probe_count + QUERIES_PER_TASK - 1) / QUERIES_PER_TASK;
    TW_TRY(tw_run_tasks(lead, (size_t)groups * job.part_count, work, run_task, &job));
    for (const probe *each = job.probes; each < job.probes + job.probe_count; each++) {
        for (const sifting *part = each->parts; part < each->parts + job.part_count; part++) {
            for (uint32_t at = 0; at < part->scored.count; at++) {
                tw_best_offer(&each->query->best, part->scored.hits[at]);
            }
        }
    }
    return TW_OK;
}

static size_t bytes(const tw_finder *finder) {
    const vector_finder *self = (const vector_finder *)finder;
    return self->codes.capacity + self->roundings.capacity;
}

static void clear(tw_finder *finder) {
    tw_buffer_free(&((vector_finder *)finder)->codes);
    tw_buffer_free(&((vector_finder *)finder)->roundings);
}

tw_finder *tw_vector_finder(const tw_slots *slots, tw_measure measure, uint32_t dimensions, tw_arena *arena) {
    static const tw_finder_class class = {add, remove_slot, NULL, search, score, bytes, clear};
    vector_finder made = {{&class, slots},
                          measure,
                          dimensions,
                          (dimensions + CODE_ALIGNMENT - 1) / CODE_ALIGNMENT * CODE_ALIGNMENT,
                          tw_buffer_make(arena->memory),
                          tw_buffer_make(arena->memory)};
    return (tw_finder *)TW_COPY(arena, vector_finder, &made, 1);
}
