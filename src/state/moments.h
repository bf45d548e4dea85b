/* moments.h: the exact sum of some numbers and of their squares, from which a variance comes with no cancellation.
 *
 * A number is an integer of 64 bits times 2^(8 * scale). Each scale has a bin, which adds up those integers and their
 * squares. Everyday floats fall into two or three bins, and ints into one. */
#ifndef TW_STATE_MOMENTS_H
#define TW_STATE_MOMENTS_H

#include "state/layout.h"

typedef unsigned __int128 tw_two_words __attribute__((aligned(8)));

/* Both sums are in two's complement. */
typedef struct {
    tw_two_words sum, squares;
    uint64_t squares_high;
} tw_moments_bin;

/* All zeros means no numbers. */
typedef struct {
    tw_moments_bin *bins;
    int32_t first_scale;
    uint32_t bin_count;
    int64_t count, non_finite_count;
} tw_moments;

enum { TW_SCALE_BITS = 8 };

typedef struct {
    int64_t integer;
    int32_t scale;
} tw_scaled;

/* `value` is finite. */
TW_INLINE tw_scaled tw_scaled_float(double value) {
    enum { FRACTION_BITS = 52, BIAS = 1075, SCALES_BELOW_ONE = 135 };
    uint64_t bits = tw_load_word(&value);
    uint32_t exponent = (uint32_t)(bits >> FRACTION_BITS) & 0x7FF;
    uint64_t mantissa = (bits & (((uint64_t)1 << FRACTION_BITS) - 1)) | ((uint64_t)(exponent != 0) << FRACTION_BITS);
    uint32_t position = TW_MAX(exponent, 1) + (SCALES_BELOW_ONE * TW_SCALE_BITS) - BIAS;
    int64_t sign = (int64_t)bits >> 63;
    return (tw_scaled){((int64_t)(mantissa << (position % TW_SCALE_BITS)) ^ sign) - sign,
                       (int32_t)(position / TW_SCALE_BITS) - SCALES_BELOW_ONE};
}

/* Makes sure of a bin for `scale`. Those that it had become garbage. */
TW_MUST_CHECK tw_status tw_moments_reach(tw_moments *self, int32_t scale, tw_arena *arena);

TW_INLINE bool tw_moments_have_bin(const tw_moments *self, int32_t scale) {
    return (uint32_t)(scale - self->first_scale) < self->bin_count;
}

TW_INLINE void tw_moments_add_bin(tw_moments *self, int32_t scale, tw_moments_bin more) {
    tw_moments_bin *bin = &self->bins[scale - self->first_scale];
    bin->sum += more.sum;
    bin->squares += more.squares;
    bin->squares_high += more.squares_high + (bin->squares < more.squares);
}

/* The sums of `weight` copies of an integer. */
TW_INLINE tw_moments_bin tw_bin_of(int64_t integer, int64_t weight) {
    tw_two_words square = (tw_two_words)((__int128)integer * integer);
    if (weight == 1) {
        return (tw_moments_bin){(tw_two_words)integer, square, 0};
    }
    __int128 low = (__int128)(uint64_t)square * weight;
    __int128 high = ((__int128)(square >> 64) * weight) + (low >> 64);
    return (tw_moments_bin){(tw_two_words)((__int128)integer * weight), ((tw_two_words)high << 64) | (uint64_t)low,
                            (uint64_t)(high >> 64)};
}

/* The variance with the divisor `count - ddof`, or its root. NaN if that is not positive, or a number is not finite. */
double tw_moments_spread(const tw_moments *self, double ddof, bool takes_root);

TW_MUST_CHECK tw_status tw_moments_save(const tw_moments *self, tw_buffer *out);
/* Adds saved moments. */
TW_MUST_CHECK tw_status tw_moments_load(tw_moments *self, tw_saved *saved, tw_arena *arena);

#endif
