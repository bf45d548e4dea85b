/* The accumulator behind an approximate count of distinct values: a hash set of those hashes that start with `level`
 * zeros. The level is the least at which they fit, so neither it nor they depend on the order of rows. */
#include "state/accumulating.h"

enum { FIRST_SLOTS = 4 };

typedef struct {
    uint64_t *slots; /* Zero where empty. */
    uint32_t slot_count, count;
    uint32_t level, has_had_retraction;
} sketch;

static bool is_sampled(const sketch *self, uint64_t hash) { return hash <= UINT64_MAX >> self->level; }

static void put(sketch *self, uint64_t hash) {
    uint32_t mask = self->slot_count - 1;
    uint32_t place = (uint32_t)(hash >> 1) & mask;
    while (self->slots[place] && self->slots[place] != hash) {
        place = (place + 1) & mask;
    }
    self->count += !self->slots[place];
    self->slots[place] = hash;
}

/* Taking each hash out and putting it back, from an empty slot on, leaves no gap in any search's way. */
static void raise_level(sketch *self, uint32_t level) {
    self->level = level;
    uint32_t start = 0;
    while (start < self->slot_count && self->slots[start]) {
        start++;
    }
    for (uint32_t step = 0; step < self->slot_count; step++) {
        uint64_t *slot = &self->slots[(start + step) & (self->slot_count - 1)];
        uint64_t hash = *slot;
        *slot = 0;
        self->count -= hash != 0;
        if (hash && is_sampled(self, hash)) {
            put(self, hash);
        }
    }
}

static tw_status grow(sketch *self, const tw_entry *entry, tw_key_table *table) {
    sketch old = *self;
    self->slot_count = TW_MAX(2 * old.slot_count, FIRST_SLOTS);
    self->slots = TW_ZEROS(tw_arena_of(table, entry), uint64_t, self->slot_count);
    self->count = 0;
    if (!self->slots) {
        *self = old;
        return TW_OUT_OF_MEMORY;
    }
    for (uint32_t place = 0; place < old.slot_count; place++) {
        if (old.slots[place]) {
            put(self, old.slots[place]);
        }
    }
    tw_key_table_litter(table, entry, old.slot_count * sizeof *old.slots);
    return TW_OK;
}

/* At three quarters full, it holds half as many again as the limit. */
static tw_status offer(const tw_accumulator *self, tw_entry *entry, uint64_t hash, tw_key_table *table) {
    sketch *own = tw_accumulator_in(self, entry);
    if (!is_sampled(own, hash)) {
        return TW_OK;
    }
    TW_TRY(4 * own->count >= 3 * own->slot_count && own->slot_count < 2 * self->limit ? grow(own, entry, table)
                                                                                      : TW_OK);
    put(own, hash);
    while (4 * own->count > 3 * own->slot_count) {
        raise_level(own, own->level + 1);
    }
    return TW_OK;
}

TW_INLINE uint64_t hash_at(const char *values, tw_row row) { return ((const tw_id *)values)[row].high | 1; }

TW_INLINE tw_status add_hash(const tw_accumulator *self, tw_entry *entry, const char *values, tw_row row,
                             int64_t weight, tw_key_table *table) {
    ((sketch *)tw_accumulator_in(self, entry))->has_had_retraction |= weight < 0;
    return weight < 0 ? TW_OK : offer(self, entry, hash_at(values, row), table);
}
TW_DEFINE_ADD(add_fetched_hashes, add_hash)

static tw_status add_hashes(const tw_accumulator *self, tw_accumulator_input input, tw_grouped_rows groups) {
    for (uint32_t at = 0; at < groups.count; at++) {
        const sketch *own = tw_accumulator_in(self, groups.entries[at]);
        uint64_t hash = hash_at(input.values, groups.rows[at]);
        if (own->slots && is_sampled(own, hash)) {
            __builtin_prefetch(own->slots + ((hash >> 1) & (own->slot_count - 1)), 1);
        }
    }
    return add_fetched_hashes(self, input, groups);
}

static tw_status save(const tw_accumulator *self, const void *state, tw_buffer *out) {
    (void)self;
    const sketch *own = state;
    TW_TRY(tw_buffer_append(out, (uint64_t[]){own->has_had_retraction, own->level, own->count}, 3 * sizeof(uint64_t)));
    for (uint32_t place = 0; place < own->slot_count; place++) {
        TW_TRY(own->slots[place] ? tw_save_word(out, own->slots[place]) : TW_OK);
    }
    return TW_OK;
}

static tw_status load(const tw_accumulator *self, tw_entry *entry, tw_saved *saved, tw_key_table *table) {
    sketch *own = tw_accumulator_in(self, entry);
    own->has_had_retraction |= (uint32_t)tw_saved_word(saved);
    uint32_t level = (uint32_t)tw_saved_word(saved);
    if (level > own->level) {
        raise_level(own, level);
    }
    uint64_t count = tw_saved_word(saved);
    /* They come in the order of their slots, and would pile up in a set that is still small. */
    while (4 * count > 3 * (uint64_t)own->slot_count && own->slot_count < 2 * self->limit) {
        TW_TRY(grow(own, entry, table));
    }
    for (; count > 0; count--) {
        TW_TRY(offer(self, entry, tw_saved_word(saved), table));
    }
    return TW_OK;
}

const tw_accumulator_class *tw_sketch_class(const tw_accumulator *self) {
    (void)self;
    static const tw_accumulator_class class = {sizeof(sketch), false, true, add_hashes, save, load};
    return &class;
}

bool tw_accumulated_estimate(const tw_accumulator *self, const tw_entry *entry, int64_t *out) {
    const sketch *own = tw_accumulator_in(self, entry);
    *out = (int64_t)((uint64_t)own->count << own->level);
    return !own->has_had_retraction;
}
