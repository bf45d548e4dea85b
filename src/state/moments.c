#include "state/moments.h"

#include "state/exact_sum.h"

/* Doubles fall into 257 bins, whose squares lie two bytes apart. The rest is for one bin's sum, times a count. */
enum { SPARE_LIMBS = 5, BINS_PER_LIMB = 64 / (2 * TW_SCALE_BITS), MAX_LIMBS = (257 / BINS_PER_LIMB) + SPARE_LIMBS };

static tw_status cover(tw_moments *self, int32_t first, int32_t end, tw_arena *arena) {
    if (self->bin_count > 0) {
        first = TW_MIN(first, self->first_scale);
        end = TW_MAX(end, self->first_scale + (int32_t)self->bin_count);
    }
    if ((uint32_t)(end - first) > self->bin_count) {
        tw_moments_bin *bins = TW_ZEROS(arena, tw_moments_bin, end - first);
        TW_TRY_ALLOC(bins);
        if (self->bin_count > 0) {
            memcpy(bins + (self->first_scale - first), self->bins, self->bin_count * sizeof *bins);
        }
        *self = (tw_moments){bins, first, (uint32_t)(end - first), self->count, self->non_finite_count};
    }
    return TW_OK;
}

tw_status tw_moments_reach(tw_moments *self, int32_t scale, tw_arena *arena) {
    return cover(self, scale, scale + 1, arena);
}

static bool is_empty(const tw_moments_bin *bin) { return !bin->sum && !bin->squares && !bin->squares_high; }

/* Only at either end, where retracted outliers leave them. */
static tw_moments without_empty_bins(tw_moments self) {
    while (self.bin_count > 0 && is_empty(&self.bins[self.bin_count - 1])) {
        self.bin_count--;
    }
    for (; self.bin_count > 0 && is_empty(self.bins); self.bin_count--) {
        self.bins++;
        self.first_scale++;
    }
    return self;
}

/* Long integers are limbs in two's complement, lowest first. */

/* `number = number * 2^bits + addend`, for an addend of three limbs. */
static void shift_and_add(uint64_t *number, uint32_t limb_count, uint32_t bits, tw_two_words low, uint64_t high) {
    const uint64_t addend[] = {(uint64_t)low, (uint64_t)(low >> 64), high, (uint64_t)((int64_t)high >> 63)};
    tw_two_words carry = 0;
    for (uint32_t at = 0; at < limb_count; at++) {
        carry += ((tw_two_words)number[at] << bits) + addend[TW_MIN(at, 3)];
        number[at] = (uint64_t)carry;
        carry >>= 64;
    }
}

/* `number += other * factor` */
static void add_multiple(uint64_t *number, const uint64_t *other, uint32_t limb_count, uint64_t factor) {
    tw_two_words carry = 0;
    for (uint32_t at = 0; at < limb_count; at++) {
        carry += ((tw_two_words)other[at] * factor) + number[at];
        number[at] = (uint64_t)carry;
        carry >>= 64;
    }
}

/* count * Σx² − (Σx)², in units of the first bin's square. */
static void find_scatter(const tw_moments *self, uint32_t limb_count, uint64_t *scatter) {
    uint64_t sum[MAX_LIMBS];
    uint64_t squares[MAX_LIMBS];
    uint64_t negated_sum[MAX_LIMBS];
    for (uint32_t at = 0; at < limb_count; at++) {
        sum[at] = squares[at] = scatter[at] = 0;
    }
    for (uint32_t index = self->bin_count; index-- > 0;) {
        const tw_moments_bin *bin = &self->bins[index];
        shift_and_add(sum, limb_count, TW_SCALE_BITS, bin->sum, (uint64_t)((__int128)bin->sum >> 127));
        shift_and_add(squares, limb_count, 2 * TW_SCALE_BITS, bin->squares, bin->squares_high);
    }
    for (uint32_t at = 0; at < limb_count; at++) {
        negated_sum[at] = ~sum[at];
    }
    shift_and_add(negated_sum, limb_count, 0, 1, 0);
    add_multiple(scatter, squares, limb_count, (uint64_t)self->count);
    for (uint32_t at = 0; at < limb_count; at++) {
        add_multiple(scatter + at, negated_sum, limb_count - at, sum[at]);
    }
}

double tw_moments_spread(const tw_moments *self, double ddof, bool takes_root) {
    double count = (double)self->count;
    if (self->non_finite_count || count <= ddof) {
        return NAN;
    }
    tw_moments used = without_empty_bins(*self);
    uint64_t scatter[MAX_LIMBS];
    uint32_t limb_count = (used.bin_count / BINS_PER_LIMB) + SPARE_LIMBS;
    find_scatter(&used, limb_count, scatter);
    int exponent = 0;
    double leading = tw_round_limbs(scatter, limb_count, &exponent);
    exponent += 2 * TW_SCALE_BITS * used.first_scale;
    /* The exponent is kept apart, so that a deviation is right even where its square is no float. */
    double ratio = leading / (count * (count - ddof));
    return takes_root ? ldexp(sqrt(ratio), exponent / 2) : ldexp(ratio, exponent);
}

tw_status tw_moments_save(const tw_moments *self, tw_buffer *out) {
    tw_moments used = without_empty_bins(*self);
    const int64_t head[] = {used.count, used.non_finite_count, used.first_scale, used.bin_count};
    TW_TRY(tw_buffer_append(out, head, sizeof head));
    return tw_buffer_append(out, used.bins, used.bin_count * sizeof *used.bins);
}

tw_status tw_moments_load(tw_moments *self, tw_saved *saved, tw_arena *arena) {
    self->count += (int64_t)tw_saved_word(saved);
    self->non_finite_count += (int64_t)tw_saved_word(saved);
    int32_t first = (int32_t)tw_saved_word(saved);
    int32_t end = first + (int32_t)tw_saved_word(saved);
    TW_TRY(first < end ? cover(self, first, end, arena) : TW_OK);
    for (int32_t scale = first; scale < end; scale++) {
        tw_moments_add_bin(self, scale, *(tw_moments_bin *)tw_saved_take(saved, sizeof(tw_moments_bin)));
    }
    return TW_OK;
}
