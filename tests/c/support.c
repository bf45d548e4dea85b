#include "support.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

uint64_t next_random(uint64_t *state) { return tw_hash_finish(tw_hash_add(0, ++*state)); }

uint32_t random_below(uint64_t *state, uint32_t bound) { return (uint32_t)(next_random(state) % bound); }

uint32_t test_scale(void) {
    const char *scale = getenv("THALWEG_TEST_SCALE");
    return scale ? (uint32_t)strtoul(scale, NULL, 10) : 1;
}

tw_bytes bytes_of(const char *text) { return (tw_bytes){text, strlen(text)}; }

tw_value int_value(int64_t number) { return (tw_value){.kind = TW_INT, .as_int = number}; }

tw_value float_value(double number) { return (tw_value){.kind = TW_FLOAT, .as_float = number}; }

tw_value str_value(const char *text) { return (tw_value){.kind = TW_STR, .as_bytes = bytes_of(text)}; }
