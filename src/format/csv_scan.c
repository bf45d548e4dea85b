#include "format/csv_scan.h"

#include "format/block.h"
#include "format/lines.h"

typedef struct {
    tw_csv_mode mode;
    bool has_quotes, has_escapes, has_faults;
} scan_state;

/* A bit for each byte of a block. */
typedef struct {
    uint64_t edges, line_ends;
} block_marks;

typedef struct {
    block_marks marks;
    scan_state state;
} scanned_block;

__attribute__((noinline)) static scanned_block scan_bytes(tw_csv_syntax syntax, scan_state state, const char *block,
                                                          size_t size) {
    block_marks marks = {0};
    state.has_quotes = syntax.quote != 0;
    for (size_t at = 0; at < size; at++) {
        tw_csv_mode mode = tw_csv_step(syntax, state.mode, block[at]);
        marks.edges |= (uint64_t)tw_csv_ends_field(mode) << at;
        marks.line_ends |= (uint64_t)(mode == TW_CSV_LINE_START) << at;
        state.has_escapes |= mode == TW_CSV_ESCAPED || (state.mode == TW_CSV_AFTER_QUOTE && !tw_csv_ends_field(mode));
        state.has_faults |= mode == TW_CSV_STRAY;
        state.mode = mode;
    }
    return (scanned_block){marks, state};
}

/* The parity of the quotes so far says which bytes are inside them. A block with an escape, a comment or text after a
 * closing quote goes through the machine instead. */
TW_INLINE block_marks scan_block(tw_simd_level level, tw_csv_syntax syntax, scan_state *state, const char *block,
                                 size_t size) {
    uint64_t present = tw_block_prefix(size);
    size_t last = size - 1;
    tw_csv_mode mode = state->mode;
    uint64_t line_ends = (tw_block_find(level, block, '\n') | tw_block_find(level, block, '\r')) & present;
    uint64_t edges = (tw_block_find(level, block, syntax.delimiter) & present) | line_ends;
    uint64_t quotes = syntax.quote ? tw_block_find(level, block, syntax.quote) & present : 0;
    uint64_t irregular = 0;
    uint64_t last_quote_mode = 0;
    if (quotes || mode > TW_CSV_LINE_START) {
        uint64_t inside = tw_block_parity(level, quotes) ^ -(uint64_t)(mode == TW_CSV_QUOTED);
        uint64_t may_open = ((edges | quotes) << 1) | (mode != TW_CSV_BARE);
        for (uint64_t text = 0; TW_UNLIKELY((text = quotes & inside & ~may_open) != 0);) {
            /* The first of these quotes is only text, which turns all after it inside out. */
            text &= -text;
            quotes ^= text;
            inside ^= -text;
            may_open &= ~(text << 1);
        }
        edges &= ~inside;
        line_ends &= ~inside;
        uint64_t closing = quotes & ~inside;
        uint64_t after_closing = (closing << 1) | (mode == TW_CSV_AFTER_QUOTE);
        uint64_t doubled = syntax.doubles_quotes ? quotes & after_closing : 0;
        irregular = (after_closing & ~edges & ~doubled) | (mode > TW_CSV_QUOTED) |
                    (syntax.escape ? tw_block_find(level, block, syntax.escape) & inside : 0);
        last_quote_mode = (((closing >> last) & 1) * TW_CSV_AFTER_QUOTE) + (((inside >> last) & 1) * TW_CSV_QUOTED);
        state->has_quotes = true;
        state->has_escapes |= doubled != 0;
    }
    if (syntax.comment) {
        irregular |= tw_block_find(level, block, syntax.comment) & ((line_ends << 1) | (mode == TW_CSV_LINE_START));
    }
    if (TW_UNLIKELY(irregular & present)) {
        scanned_block scanned = scan_bytes(syntax, *state, block, size);
        *state = scanned.state;
        return scanned.marks;
    }
    state->mode = (tw_csv_mode)(((edges >> last) & 1) + ((line_ends >> last) & 1) + last_quote_mode);
    return (block_marks){edges, line_ends};
}

/* All blocks but the last are whole, which their copy of the code knows. */
TW_INLINE block_marks scan_block_at(tw_simd_level level, tw_csv_syntax syntax, scan_state *state, tw_bytes text,
                                    size_t at) {
    return TW_LIKELY(text.size - at >= TW_BLOCK_BYTES)
               ? scan_block(level, syntax, state, text.data + at, TW_BLOCK_BYTES)
               : scan_block(level, syntax, state, text.data + at, text.size - at);
}

TW_INLINE tw_csv_index index_lines(tw_simd_level level, tw_csv_syntax syntax, tw_bytes text, size_t at,
                                   tw_csv_index index) {
    scan_state state = {.mode = TW_CSV_LINE_START};
    uint32_t row_count = 0;
    index.edges[0] = (uint32_t)at - 1;
    index.edge_count = 1;
    index.line_count = 0;
    for (; at < text.size && row_count < index.wanted_rows; at += TW_BLOCK_BYTES) {
        if (TW_UNLIKELY(index.edge_count > index.capacity)) {
            if (index.line_count) {
                break;
            }
            index.edge_count = index.column_count + 1;
        }
        uint64_t starts_line = state.mode == TW_CSV_LINE_START;
        block_marks marks = scan_block_at(level, syntax, &state, text, at);
        index.edge_count += tw_block_list(level, marks.edges, (uint32_t)at, index.edges + index.edge_count);
        index.line_count += tw_block_list(level, marks.line_ends, (uint32_t)at, index.line_ends + index.line_count);
        row_count += (uint32_t)__builtin_popcountll(marks.line_ends & ~((marks.line_ends << 1) | starts_line));
    }
    if (at >= text.size && state.mode != TW_CSV_LINE_START) {
        index.edges[index.edge_count++] = (uint32_t)text.size;
        index.line_ends[index.line_count++] = (uint32_t)text.size;
        state.has_faults |= tw_csv_is_in_quotes(state.mode);
    }
    index.has_quotes = state.has_quotes;
    index.has_escapes = state.has_escapes;
    index.has_faults = state.has_faults;
    return index;
}

TW_COMPILE_FOR_EACH_LEVEL(tw_csv_index, index_lines,
                          (tw_csv_syntax syntax, tw_bytes text, size_t start, tw_csv_index index), syntax, text, start,
                          index);

void tw_csv_index_lines(tw_simd_level level, tw_csv_syntax syntax, tw_bytes text, size_t start, tw_csv_index *index) {
    *index = index_lines_at[level](syntax, text, start, *index);
}

/* The first boundary at or after `at_least` or, failing that, the last one. `start` is a boundary or 0. */
TW_INLINE size_t scan_to_boundary(tw_simd_level level, tw_csv_syntax syntax, tw_bytes text, size_t start,
                                  size_t at_least) {
    scan_state state = {.mode = TW_CSV_LINE_START};
    size_t boundary = start;
    for (size_t at = start; at < text.size; at += TW_BLOCK_BYTES) {
        uint64_t feeds = scan_block_at(level, syntax, &state, text, at).line_ends;
        feeds &= tw_block_find(level, text.data + at, syntax.line_end);
        if (at + TW_BLOCK_BYTES < at_least) {
            boundary = feeds ? at + TW_BLOCK_BYTES - __builtin_clzll(feeds | 1) : boundary;
            continue;
        }
        for (; feeds; feeds &= feeds - 1) {
            boundary = at + __builtin_ctzll(feeds) + 1;
            if (boundary >= at_least) {
                return boundary;
            }
        }
    }
    return boundary;
}

TW_COMPILE_FOR_EACH_LEVEL(size_t, scan_to_boundary,
                          (tw_csv_syntax syntax, tw_bytes text, size_t start, size_t at_least), syntax, text, start,
                          at_least);

/* `line_start` follows a line feed, so it is a boundary unless a quote comes before it. */
static size_t settle(tw_simd_level level, tw_csv_syntax syntax, tw_bytes records, size_t line_start) {
    const char *quote = syntax.quote && line_start ? memchr(records.data, syntax.quote, line_start) : NULL;
    if (!quote) {
        return line_start;
    }
    size_t start = tw_last_line((tw_bytes){records.data, (size_t)(quote - records.data)}, syntax.line_end);
    return scan_to_boundary_at[level](syntax, records, start, line_start);
}

size_t tw_csv_next_boundary(tw_simd_level level, tw_csv_syntax syntax, tw_bytes records, size_t at_least) {
    size_t line_start = tw_next_line(records, syntax.line_end, at_least);
    size_t boundary = line_start == TW_NO_BOUNDARY ? 0 : settle(level, syntax, records, line_start);
    return boundary >= at_least ? boundary : TW_NO_BOUNDARY;
}

size_t tw_csv_last_boundary(tw_simd_level level, tw_csv_syntax syntax, tw_bytes records) {
    return settle(level, syntax, records, tw_last_line(records, syntax.line_end));
}
