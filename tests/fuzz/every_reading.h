/* every_reading.h: reads a file in all the ways that must give one result. */
#ifndef TESTS_FUZZ_EVERY_READING_H
#define TESTS_FUZZ_EVERY_READING_H

#include "format/decoding.h"

/* Decodes it at each SIMD level and in pieces, then runs it on one thread and on several. Returns whether it has rows
 * and no fault. */
bool read_every_way(const tw_format *format, tw_bytes file);

#endif
