/* json_string.h: text to and from what lies between the quotes of a JSON string. */
#ifndef TW_VALUE_JSON_STRING_H
#define TW_VALUE_JSON_STRING_H

#include "value/lanes.h"

enum { TW_JSON_ESCAPE_BYTES = 6 }; /* The most that one byte becomes. */

/* The bytes that cannot stand for themselves. */
TW_INLINE tw_lane_flags tw_json_needs_escape(tw_lanes bytes) {
    return (bytes <= 0x1F) | (bytes == '"') | (bytes == '\\');
}

size_t tw_json_escaped_size(tw_bytes text);
/* Writes that many bytes, and returns their end. */
char *tw_json_escape(char *out, tw_bytes text);

static inline size_t tw_json_quoted_room(size_t text_size) { return (TW_JSON_ESCAPE_BYTES * text_size) + 2; }
/* Writes a string, with its quotes, in which each byte that is not UTF-8 is a replacement character. Returns its end.
 */
char *tw_json_quote_any_bytes(char *out, tw_bytes text);

/* The value of `\uXXXX`, or a negative number. */
TW_INLINE int32_t tw_json_read_code_unit(const char *at, const char *end) {
    static const uint8_t values_plus_one[256] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
                                                 12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    if (end - at < TW_JSON_ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    uint32_t unit = 0;
    for (int place = 2; place < TW_JSON_ESCAPE_BYTES; place++) {
        unit = (unit << 4) | (values_plus_one[(uint8_t)at[place]] - 1U);
    }
    return (int32_t)unit;
}

/* Reads the escape at `at`, or the two of a surrogate pair. Returns its end, or NULL if it is not valid. */
TW_INLINE const char *tw_json_read_escape(const char *at, const char *end, uint32_t *code_point) {
    static const uint8_t meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                          ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (end - at >= 2 && meanings[(uint8_t)at[1]]) {
        *code_point = meanings[(uint8_t)at[1]];
        return at + 2;
    }
    int32_t unit = tw_json_read_code_unit(at, end);
    if (unit < 0xD800 || unit > 0xDFFF) {
        *code_point = (uint32_t)unit;
        return unit < 0 ? NULL : at + TW_JSON_ESCAPE_BYTES;
    }
    at += TW_JSON_ESCAPE_BYTES;
    int32_t second = tw_json_read_code_unit(at, end);
    if (unit >= 0xDC00 || second < 0xDC00 || second > 0xDFFF) {
        return NULL;
    }
    *code_point = (uint32_t)(0x10000 + ((unit - 0xD800) << 10) + (second - 0xDC00));
    return at + TW_JSON_ESCAPE_BYTES;
}

/* Replaces `*text`, whose escapes are valid, with what it stands for. Both have 16 bytes of padding. */
TW_MUST_CHECK tw_status tw_json_unescape(tw_bytes *text, tw_arena *arena);

#endif
