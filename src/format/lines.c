#include "format/lines.h"

#include "format/block.h"
#include "format/decoder.h"

TW_INLINE uint32_t find_line_ends(tw_simd_level level, tw_bytes text, size_t start, uint32_t most, uint32_t *ends) {
    uint32_t count = 0;
    for (size_t at = start; at < text.size && count < most; at += TW_BLOCK_BYTES) {
        uint64_t feeds = tw_block_find(level, text.data + at, '\n');
        if (TW_UNLIKELY(text.size - at < TW_BLOCK_BYTES)) {
            feeds &= tw_block_prefix(text.size - at);
        }
        count += tw_block_list(level, feeds, (uint32_t)at, ends + count);
    }
    if (count < most && text.data[text.size - 1] != '\n') {
        ends[count++] = (uint32_t)text.size;
    }
    return TW_MIN(count, most);
}

TW_COMPILE_FOR_EACH_LEVEL(uint32_t, find_line_ends, (tw_bytes text, size_t start, uint32_t most, uint32_t *ends), text,
                          start, most, ends);

uint32_t tw_find_line_ends(tw_simd_level level, tw_bytes text, size_t start, uint32_t most, uint32_t *ends) {
    return find_line_ends_at[level](text, start, most, ends);
}

size_t tw_next_line(tw_bytes text, char line_end, size_t at_least) {
    const char *feed =
        at_least <= text.size ? memchr(text.data + at_least - 1, line_end, text.size - at_least + 1) : NULL;
    return feed ? (size_t)(feed - text.data) + 1 : TW_NO_BOUNDARY;
}

size_t tw_last_line(tw_bytes text, char line_end) {
    size_t end = text.size;
    while (end >= TW_LANE_COUNT && !tw_lane_bits(tw_load_lanes(text.data + end - TW_LANE_COUNT) == (uint8_t)line_end)) {
        end -= TW_LANE_COUNT;
    }
    while (end > 0 && text.data[end - 1] != line_end) {
        end--;
    }
    return end;
}

uint64_t tw_count_bytes(tw_bytes text, char wanted) {
    uint64_t count = 0;
    for (size_t index = 0; index < text.size; index++) {
        count += text.data[index] == wanted;
    }
    return count;
}

size_t tw_byte_order_mark_size(tw_bytes text) {
    static const char mark[] = "\xEF\xBB\xBF";
    return text.size >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}
