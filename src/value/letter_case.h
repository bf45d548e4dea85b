/* letter_case.h: Python's lower, upper, title and swapcase, on the C library's tables of Unicode. */
#ifndef TW_VALUE_LETTER_CASE_H
#define TW_VALUE_LETTER_CASE_H

#include "value/lanes.h"

typedef enum { TW_LOWER_CASE, TW_UPPER_CASE, TW_TITLE_CASE, TW_SWAPPED_CASE } tw_case;

enum { TW_MOST_CASE_GROWTH = 3 };

#define TW_NO_CASE_TABLES "the case of letters outside ASCII comes from the locale C.UTF-8, which this system lacks"

/* For the result and for working on it. */
TW_INLINE size_t tw_room_for_case(size_t size) {
    return (size * (TW_MOST_CASE_GROWTH + 1)) + TW_LANE_COUNT + TW_LANE_COUNT;
}

/* `out` has that much room. Returns the end of the result, or NULL if the system has no tables. */
char *tw_change_case(char *out, tw_bytes text, tw_case wanted);

uint32_t tw_fold_wide_letter(uint32_t code_point);

/* A letter or a digit in lower case, and 0 for any other character. With no tables, all beyond ASCII are letters. */
TW_INLINE uint32_t tw_fold_letter(uint32_t code_point) {
    if (code_point >= 0x80) {
        return tw_fold_wide_letter(code_point);
    }
    return (code_point | 0x20) - 'a' < 26 || code_point - '0' < 10 ? code_point | 0x20 : 0;
}

TW_INLINE tw_lanes tw_ascii_letters(tw_lanes bytes) { return (tw_lanes)((bytes | 0x20) - 'a' < 26); }

/* The byte before each, given the one before the first. */
TW_INLINE tw_lanes tw_earlier_lanes(tw_lanes bytes, uint8_t first) {
    tw_lane_words words = (tw_lane_words)bytes;
    return (tw_lanes)((words << 8) | ((tw_lane_words){(uint64_t)first << 56, words[0]} >> 56));
}

/* Changes 16 bytes of ASCII. `earlier` holds the byte before each. */
TW_INLINE tw_lanes tw_change_ascii_case(tw_lanes bytes, tw_lanes earlier, tw_case wanted) {
    tw_lanes lower_bits = tw_ascii_letters(bytes) & 0x20;
    switch (wanted) {
    case TW_LOWER_CASE:
        return bytes | lower_bits;
    case TW_UPPER_CASE:
        return bytes & ~lower_bits;
    case TW_TITLE_CASE:
        return (bytes & ~lower_bits) | (lower_bits & tw_ascii_letters(earlier));
    default:
        return bytes ^ lower_bits;
    }
}

#endif
