/* fuzz.h: what each *_fuzz.c defines. It is linked with libfuzzer.c by scripts/fuzz, and with seeded.c as a test.
 *
 * Both give it a working folder of its own, and the memory of format/decoding.h. It fails by cmocka's assertions. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/error.h"
#include "support.h"

#define BYTES(text) {(text), sizeof(text) - 1}

typedef struct {
    /* `input` has no byte to spare. Returns whether it was accepted, which every seed must be. */
    bool (*try_input)(tw_bytes input);
    const tw_bytes *seeds;
    uint32_t seed_count;
    uint32_t brief_run_count; /* How many inputs take about a second under a sanitizer. */
} fuzz_target;

extern const fuzz_target target;

/* Takes a byte off the front, or gives 0 if there is none. */
static inline uint8_t take_choice(tw_bytes *input) {
    if (input->size == 0) {
        return 0;
    }
    input->size--;
    return (uint8_t)*input->data++;
}

#endif
