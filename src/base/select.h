/* select.h: finds what would be at a place among words if they were sorted, in linear time. */
#ifndef TW_BASE_SELECT_H
#define TW_BASE_SELECT_H

#include <stddef.h>
#include <stdint.h>

/* Sets `found` to the word at `place` and the one after it, which after the last is INT64_MAX. Reorders `words`. */
void tw_select_words(int64_t *words, size_t count, size_t place, int64_t found[2]);

#endif
