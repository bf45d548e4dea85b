/* support.h: what every C test needs. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka needs those first. */
#include <cmocka.h>

#include "thalweg/value.h"

#define assert_ok(call) assert_int_equal((call), TW_OK)

/* A seeded generator: `*state` is the seed, and then its own business. */
uint64_t next_random(uint64_t *state);
uint32_t random_below(uint64_t *state, uint32_t bound);

/* THALWEG_TEST_SCALE, by default 1. */
uint32_t test_scale(void);

tw_bytes bytes_of(const char *text);
tw_value int_value(int64_t number);
tw_value float_value(double number);
tw_value str_value(const char *text);

#endif
