/* lines.h: where the lines of a text end. */
#ifndef TW_FORMAT_LINES_H
#define TW_FORMAT_LINES_H

#include "base/cpu.h"
#include "thalweg/value.h"

enum { TW_LINES_SLACK = 64 };

/* Lists the offsets of up to `most` line feeds from `start`, which is inside `text`, and returns how many. The end of
 * the text stands in for a missing last one. `ends` has room for TW_LINES_SLACK more. */
uint32_t tw_find_line_ends(tw_simd_level level, tw_bytes text, size_t start, uint32_t most, uint32_t *ends);

/* As tw_next_boundary() and tw_last_boundary(), where every `line_end` ends a record. */
size_t tw_next_line(tw_bytes text, char line_end, size_t at_least);
size_t tw_last_line(tw_bytes text, char line_end);

uint64_t tw_count_bytes(tw_bytes text, char wanted);
/* 0 if the text does not start with UTF-8's. */
size_t tw_byte_order_mark_size(tw_bytes text);

#endif
