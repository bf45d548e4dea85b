/* exact_sum.h: a sum of floats with no rounding error, so that it depends on neither their order nor on what was added
 * and taken away again.
 *
 * Two doubles hold it while they can, which for everyday data is always. When an addition leaves a residue, or a value
 * is not finite, it moves to a fixed-point number that spans every double. */
#ifndef TW_STATE_EXACT_SUM_H
#define TW_STATE_EXACT_SUM_H

#include "state/layout.h"

/* All zeros is the empty sum. */
typedef struct {
    double high; /* NaN once it has moved. */
    union {
        double low;
        struct tw_wide_sum *wide;
    };
} tw_exact_sum;

/* The rounding error of `sum = a + b` (Knuth's two-sum). NaN if anything is not finite. */
TW_INLINE double tw_addition_error(double a, double b, double sum) {
    double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

/* Returns false, having changed nothing, if it takes tw_exact_sum_add(). */
TW_INLINE bool tw_exact_sum_try_add(tw_exact_sum *sum, double value) {
    double high = sum->high + value;
    double carried = tw_addition_error(sum->high, value, high);
    double low = sum->low + carried;
    if (TW_UNLIKELY(tw_addition_error(sum->low, carried, low) != 0)) {
        return false;
    }
    *sum = (tw_exact_sum){.high = high, .low = low};
    return true;
}

/* Adds `weight` copies of `value`. */
TW_MUST_CHECK tw_status tw_exact_sum_add(tw_exact_sum *sum, double value, int64_t weight, tw_arena *arena);
/* May be false of a sum that has moved and come back to nothing. */
TW_INLINE bool tw_exact_sum_is_empty(const tw_exact_sum *sum) { return !isnan(sum->high) && sum->high == -sum->low; }
/* Correctly rounded. */
double tw_exact_sum_value(const tw_exact_sum *sum);
/* An unsigned integer, lowest limb first, correctly rounded: the result times 2 to `*exponent`, which is even. */
double tw_round_limbs(const uint64_t *limbs, uint32_t count, int *exponent);

TW_MUST_CHECK tw_status tw_exact_sum_save(const tw_exact_sum *sum, tw_buffer *out);
/* Adds a saved sum. */
TW_MUST_CHECK tw_status tw_exact_sum_load(tw_exact_sum *sum, tw_saved *saved, tw_arena *arena);

#endif
