/* substring.h: cutting, measuring and searching the text of a view.
 *
 * A short text lies in its view and a long one has 16 bytes or more. So whatever the size, there is a window of 16
 * bytes around any offset that can be loaded at once, and nothing here loops over single bytes or reads past a text. */
#ifndef TW_VALUE_SUBSTRING_H
#define TW_VALUE_SUBSTRING_H

#include "value/digits.h"

#define TW_NOWHERE SIZE_MAX

/* Where the window that holds the bytes from `at` on begins. */
TW_INLINE size_t tw_window_start(tw_bytes text, size_t at) {
    return TW_MIN(at, TW_MAX(text.size, TW_LANE_COUNT) - TW_LANE_COUNT);
}

/* Bit `i` says whether the byte at `at + i`, masked, is `wanted`. Bits for bytes past the end mean nothing. */
TW_INLINE uint32_t tw_window_bits(tw_bytes text, size_t at, uint8_t mask, uint8_t wanted) {
    size_t start = tw_window_start(text, at);
    TW_ASSERT(at - start < TW_LANE_COUNT);
    return tw_lane_bits((tw_load_lanes(text.data + start) & mask) == wanted) >> (at - start);
}

TW_INLINE uint32_t tw_first_bits(size_t count) { return (1U << TW_MIN(count, TW_LANE_COUNT)) - 1; }

/* The view of `size` bytes from `at`. It shares long bytes. `text` is a view's, here and below. */
TW_INLINE tw_view tw_substring(tw_bytes text, size_t at, size_t size) {
    if (size > TW_VIEW_INLINE_BYTES) {
        return tw_long_view(text.data + at, size);
    }
    size_t start = tw_window_start(text, at);
    unsigned __int128 window;
    memcpy(&window, text.data + start, sizeof window);
    window >>= 8 * ((at - start) % TW_LANE_COUNT);
    return tw_view_of_padded((const char *)&window, size);
}

/* Copies such a part to `out`, scribbling on up to 16 bytes more, and returns its end. */
TW_INLINE char *tw_put_substring(char *out, tw_bytes text, size_t at, size_t size) {
    if (size > TW_VIEW_INLINE_BYTES) {
        return (char *)memcpy(out, text.data + at, size) + size;
    }
    tw_view part = tw_substring(text, at, size);
    tw_store_word(out, part.words[0]);
    tw_store_word(out + 8, part.words[1]);
    return out + size;
}

/* `at + size` is within the text. */
TW_INLINE bool tw_substring_is(tw_bytes text, size_t at, size_t size, const tw_view *other) {
    tw_view part = tw_substring(text, at, size);
    return tw_view_equal(&part, other);
}

/* Bit `i` says whether a character starts at `at + i`. */
TW_INLINE uint32_t tw_character_starts(tw_bytes text, size_t at) {
    return ~tw_window_bits(text, at, 0xC0, 0x80) & tw_first_bits(text.size - at);
}

/* The baseline processor has no instruction for this, and the compiler would call a function. */
TW_INLINE uint32_t tw_count_lane_bits(uint32_t bits) {
    bits -= (bits >> 1) & 0x5555;
    bits = (bits & 0x3333) + ((bits >> 2) & 0x3333);
    bits = (bits + (bits >> 4)) & 0x0F0F;
    return (bits + (bits >> 8)) & 0x1F;
}

/* How many characters the first `size` bytes hold. */
TW_INLINE size_t tw_count_characters(tw_bytes text, size_t size) {
    size_t count = size;
    size_t at = 0;
    for (; at + TW_LANE_COUNT < size; at += TW_LANE_COUNT) {
        tw_lane_words ones = (tw_lane_words)(((tw_load_lanes(text.data + at) & 0xC0) == 0x80) & 1);
        count -= ((ones[0] + ones[1]) * TW_EACH_BYTE(1)) >> 56;
    }
    uint32_t continuations = tw_window_bits(text, at, 0xC0, 0x80) & tw_first_bits(size - at);
    return continuations ? count - tw_count_lane_bits(continuations) : count;
}

/* The offset of the character at `position`, which counts from the end if it is negative, as in a Python slice. Beyond
 * the length that is TW_NOWHERE. */
TW_INLINE size_t tw_character_offset(tw_bytes text, int64_t position) {
    if (position < 0) {
        size_t length = tw_count_characters(text, text.size);
        position = TW_MAX(position + (int64_t)length, 0);
        if (length == text.size) {
            return (size_t)position;
        }
    }
    if (position == 0 || (uint64_t)position > text.size) {
        return position == 0 ? 0 : TW_NOWHERE;
    }
    size_t left = (size_t)position;
    for (size_t at = 0; at < text.size; at += TW_LANE_COUNT) {
        uint32_t starts = tw_character_starts(text, at);
        if (left < TW_LANE_COUNT && (~starts & tw_first_bits(left + 1)) == 0) {
            return at + left;
        }
        uint32_t count = tw_count_lane_bits(starts);
        if (left < count) {
            for (; left; left--) {
                starts &= starts - 1;
            }
            return at + __builtin_ctz(starts);
        }
        left -= count;
    }
    return left ? TW_NOWHERE : text.size;
}

/* Of the `count` places from `at` on, or the first 16, those where the first and the last byte of `sought` match. */
TW_INLINE uint32_t tw_candidates(tw_bytes text, size_t at, size_t count, tw_bytes sought) {
    return tw_window_bits(text, at, 0xFF, (uint8_t)sought.data[0]) &
           tw_window_bits(text, at + sought.size - 1, 0xFF, (uint8_t)sought.data[sought.size - 1]) &
           tw_first_bits(count);
}

/* The offset of the first `needle` that lies between `from` and `to`, or TW_NOWHERE. It is not empty. */
TW_INLINE size_t tw_find_substring(tw_bytes text, size_t from, size_t to, const tw_view *needle) {
    tw_bytes sought = tw_view_bytes(needle);
    if (tw_view_is_long(needle)) { /* Checking each candidate would no longer take a bounded time. */
        const char *found = memmem(text.data + from, to - from, sought.data, sought.size);
        return found ? (size_t)(found - text.data) : TW_NOWHERE;
    }
    for (; from + sought.size <= to; from += TW_LANE_COUNT) {
        for (uint32_t bits = tw_candidates(text, from, to - sought.size - from + 1, sought); bits; bits &= bits - 1) {
            size_t at = from + __builtin_ctz(bits);
            if (sought.size <= 2 || tw_substring_is(text, at, sought.size, needle)) {
                return at;
            }
        }
    }
    return TW_NOWHERE;
}

/* The same for the last, in `*found`. It may use `scratch`. */
TW_MUST_CHECK tw_status tw_find_last_substring(tw_bytes text, size_t from, size_t to, const tw_view *needle,
                                               tw_arena *scratch, size_t *found);

/* Writes the bytes in reverse order. */
void tw_reverse_bytes(char *out, tw_bytes text);

#endif
