#include "base/select.h"

#include "base/error.h"

/* Moves the words up to `bound` to the front, with no branch to miss, and returns how many they are. */
static size_t partition(int64_t *words, size_t count, int64_t bound) {
    size_t front = 0;
    for (size_t at = 0; at < count; at++) {
        int64_t word = words[at];
        words[at] = words[front];
        words[front] = word;
        front += word <= bound;
    }
    return front;
}

/* The middle one of three from scattered places, so that no order of the input is a bad one. */
static int64_t pivot_of(const int64_t *words, size_t count, uint64_t *seed) {
    int64_t three[3];
    for (int at = 0; at < 3; at++) {
        *seed = (*seed * 6364136223846793005U) + 1442695040888963407U;
        three[at] = words[(size_t)(((unsigned __int128)*seed * count) >> 64)];
    }
    int64_t low = TW_MIN(three[0], three[1]);
    int64_t high = TW_MAX(three[0], three[1]);
    high = TW_MIN(high, three[2]);
    return TW_MAX(low, high);
}

void tw_select_words(int64_t *words, size_t count, size_t place, int64_t found[2]) {
    uint64_t seed = count;
    found[1] = INT64_MAX; /* The least of the words that have been left behind on the right. */
    for (;;) {
        int64_t pivot = pivot_of(words, count, &seed);
        size_t below = pivot == INT64_MIN ? 0 : partition(words, count, pivot - 1);
        if (place < below) {
            count = below;
            found[1] = pivot;
            continue;
        }
        /* Words that equal the pivot are only set apart when nothing else makes progress. */
        size_t passed = below ? below : partition(words, count, pivot);
        if (place < passed) {
            found[0] = pivot;
            for (size_t at = place + 1; at < count; at++) {
                found[1] = TW_MIN(found[1], words[at]);
            }
            return;
        }
        words += passed;
        count -= passed;
        place -= passed;
    }
}
