#include "value/json_string.h"

#include "value/utf8.h"

/* The letter after the backslash, for a byte that needs one. */
static char escape_letter(char byte) {
    static const char letters[] = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu";
    return (char)(byte < ' ' ? letters[(uint8_t)byte] : byte);
}

size_t tw_json_escaped_size(tw_bytes text) {
    size_t size = text.size;
    for (size_t at = 0; (at = tw_find_lane(text, at, tw_json_needs_escape)) < text.size; at++) {
        size += escape_letter(text.data[at]) == 'u' ? TW_JSON_ESCAPE_BYTES - 1 : 1;
    }
    return size;
}

char *tw_json_escape(char *out, tw_bytes text) {
    for (size_t from = 0; from < text.size;) {
        size_t at = tw_find_lane(text, from, tw_json_needs_escape);
        memcpy(out, text.data + from, at - from);
        out += at - from;
        from = at + 1;
        if (at == text.size) {
            break;
        }
        char byte = text.data[at];
        *out++ = '\\';
        *out++ = escape_letter(byte);
        if (out[-1] == 'u') {
            *out++ = '0';
            *out++ = '0';
            *out++ = (char)('0' + (byte >> 4));
            *out++ = "0123456789abcdef"[byte & 15];
        }
    }
    return out;
}

tw_status tw_json_unescape(tw_bytes *text, tw_arena *arena) {
    char *start = tw_arena_alloc(arena, text->size + TW_LANE_COUNT);
    TW_TRY_ALLOC(start);
    char *out = start;
    const char *end = text->data + text->size;
    for (const char *at = text->data; at < end;) {
        if (*at == '\\') {
            uint32_t code_point = 0;
            at = tw_json_read_escape(at, end, &code_point);
            TW_ASSERT(at);
            out = tw_utf8_put(out, code_point);
        } else {
            tw_lanes bytes = tw_load_lanes(at);
            memcpy(out, &bytes, sizeof bytes);
            size_t plain = tw_lanes_before(tw_lane_bits(bytes == '\\'), (size_t)(end - at));
            at += plain;
            out += plain;
        }
    }
    *text = (tw_bytes){start, (size_t)(out - start)};
    return TW_OK;
}

char *tw_json_quote_any_bytes(char *out, tw_bytes text) {
    *out++ = '"';
    while (text.size) {
        size_t size = tw_utf8_valid_size(text);
        out = size ? tw_json_escape(out, (tw_bytes){text.data, size}) : tw_utf8_put(out, 0xFFFD);
        size += size == 0;
        text = (tw_bytes){text.data + size, text.size - size};
    }
    *out++ = '"';
    return out;
}
