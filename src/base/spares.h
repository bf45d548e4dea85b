/* spares.h: small blocks of an arena that are no longer used, by size, for whoever next needs one of that size. */
#ifndef TW_BASE_SPARES_H
#define TW_BASE_SPARES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* All zeros has none. Sizes are multiples of 8, and not 0. */
typedef struct {
    void *first[24];
} tw_spares;

/* NULL if there is none. */
TW_INLINE void *tw_take_spare(tw_spares *self, size_t size) {
    void *block = size / 8 < TW_COUNT_OF(self->first) ? self->first[size / 8] : NULL;
    if (block) {
        self->first[size / 8] = *(void **)block;
    }
    return block;
}

/* False if it is too large. */
TW_INLINE bool tw_give_spare(tw_spares *self, void *block, size_t size) {
    if (size / 8 >= TW_COUNT_OF(self->first)) {
        return false;
    }
    *(void **)block = self->first[size / 8];
    self->first[size / 8] = block;
    return true;
}

#endif
