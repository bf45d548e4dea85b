#include "state/exact_sum.h"

/* Doubles span 2,098 bits. The rest is room for 2^127 of them, and the sign. */
enum { LIMBS = 35, LOWEST_EXPONENT = -1074, FRACTION_BITS = 52, FEW_COPIES = 16 };

typedef struct tw_wide_sum {
    uint64_t limbs[LIMBS]; /* Two's complement, lowest first, in units of 2^LOWEST_EXPONENT. */
    int64_t nans, infinities, negative_infinities;
} wide_sum;

static void add_limbs(uint64_t *limbs, uint32_t first, const uint64_t *addend, uint32_t count, bool subtracts) {
    __int128 carry = 0;
    for (uint32_t index = 0; first + index < LIMBS && (index < count || carry); index++) {
        __int128 part = index < count ? addend[index] : 0;
        carry += limbs[first + index] + (subtracts ? -part : part);
        limbs[first + index] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void add_wide(wide_sum *sum, double value, int64_t weight) {
    if (!isfinite(value)) {
        int64_t *infinities = value > 0 ? &sum->infinities : &sum->negative_infinities;
        *(isnan(value) ? &sum->nans : infinities) += weight;
        return;
    }
    uint64_t bits = tw_load_word(&value);
    uint32_t exponent = (uint32_t)(bits >> FRACTION_BITS) & 0x7FF;
    uint64_t mantissa = (bits & (((uint64_t)1 << FRACTION_BITS) - 1)) | ((uint64_t)(exponent != 0) << FRACTION_BITS);
    uint32_t position = exponent - (exponent != 0);
    unsigned __int128 size = (unsigned __int128)mantissa * (weight < 0 ? 0 - (uint64_t)weight : (uint64_t)weight);
    uint32_t shift = position % 64;
    uint64_t addend[3] = {(uint64_t)size << shift, (uint64_t)(size >> (64 - shift)),
                          (uint64_t)((size >> 64) >> (64 - shift))};
    add_limbs(sum->limbs, position / 64, addend, 3, (value < 0) != (weight < 0));
}

static bool is_wide(const tw_exact_sum *sum) { return isnan(sum->high); }

static tw_status widen(tw_exact_sum *sum, tw_arena *arena) {
    if (!is_wide(sum)) {
        wide_sum *wide = TW_ZEROS(arena, wide_sum, 1);
        TW_TRY_ALLOC(wide);
        add_wide(wide, sum->high, 1);
        add_wide(wide, sum->low, 1);
        *sum = (tw_exact_sum){.high = NAN, .wide = wide};
    }
    return TW_OK;
}

tw_status tw_exact_sum_add(tw_exact_sum *sum, double value, int64_t weight, tw_arena *arena) {
    int64_t step = weight < 0 ? -1 : 1;
    while (weight != 0 && weight * step <= FEW_COPIES && tw_exact_sum_try_add(sum, value * (double)step)) {
        weight -= step;
    }
    if (weight != 0) {
        TW_TRY(widen(sum, arena));
        add_wide(sum->wide, value, weight);
    }
    return TW_OK;
}

double tw_round_limbs(const uint64_t *limbs, uint32_t count, int *exponent) {
    int top = (int)count - 1;
    *exponent = 0;
    while (top > 0 && limbs[top] == 0) {
        top--;
    }
    if (top == 0) {
        return (double)limbs[0];
    }
    /* The top 64 bits round as the whole does, if their last one is set whenever any below it is. */
    int zeros = __builtin_clzll(limbs[top]);
    unsigned __int128 leading = (((unsigned __int128)limbs[top] << 64) | limbs[top - 1]) << zeros;
    bool has_rest = (uint64_t)leading != 0;
    for (int index = 0; index < top - 1; index++) {
        has_rest |= limbs[index] != 0;
    }
    *exponent = (64 * top) - zeros - (zeros % 2);
    return (double)((uint64_t)(leading >> 64) | has_rest) * (1 + (zeros % 2));
}

static double round_magnitude(const uint64_t *limbs) {
    int exponent = 0;
    double leading = tw_round_limbs(limbs, LIMBS, &exponent);
    return ldexp(leading, exponent + LOWEST_EXPONENT);
}

double tw_exact_sum_value(const tw_exact_sum *sum) {
    if (!is_wide(sum)) {
        return sum->high + sum->low;
    }
    const wide_sum *wide = sum->wide;
    if (wide->nans || (wide->infinities && wide->negative_infinities)) {
        return NAN;
    }
    if (wide->infinities || wide->negative_infinities) {
        return wide->infinities ? INFINITY : -INFINITY;
    }
    if ((int64_t)wide->limbs[LIMBS - 1] >= 0) {
        return round_magnitude(wide->limbs);
    }
    uint64_t magnitude[LIMBS] = {0};
    add_limbs(magnitude, 0, wide->limbs, LIMBS, true);
    return -round_magnitude(magnitude);
}

tw_status tw_exact_sum_save(const tw_exact_sum *sum, tw_buffer *out) {
    TW_TRY(tw_buffer_append(out, &sum->high, sizeof sum->high));
    return is_wide(sum) ? tw_buffer_append(out, sum->wide, sizeof *sum->wide)
                        : tw_buffer_append(out, &sum->low, sizeof sum->low);
}

tw_status tw_exact_sum_load(tw_exact_sum *sum, tw_saved *saved, tw_arena *arena) {
    double high = *(double *)tw_saved_take(saved, sizeof high);
    if (!isnan(high)) {
        TW_TRY(tw_exact_sum_add(sum, high, 1, arena));
        return tw_exact_sum_add(sum, *(double *)tw_saved_take(saved, sizeof high), 1, arena);
    }
    const wide_sum *other = tw_saved_take(saved, sizeof *other);
    TW_TRY(widen(sum, arena));
    add_limbs(sum->wide->limbs, 0, other->limbs, LIMBS, false);
    sum->wide->nans += other->nans;
    sum->wide->infinities += other->infinities;
    sum->wide->negative_infinities += other->negative_infinities;
    return TW_OK;
}
