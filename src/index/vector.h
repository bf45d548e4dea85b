/* vector.h: a vector as it is kept: a word that says whether it is wide, and then doubles, or else floats. Embedders
 * give floats, so most lose nothing by being narrow. */
#ifndef TW_INDEX_VECTOR_H
#define TW_INDEX_VECTOR_H

#include "value/view.h"

/* Unless it `is_wide`, it is as narrow as it can be. TW_BAD_VALUE says what is wrong, as the end of a sentence. */
TW_MUST_CHECK tw_status tw_pack_vector(const tw_value *value, uint32_t dimensions, bool is_wide, tw_arena *arena,
                                       tw_bytes *out, tw_error *err);

TW_INLINE bool tw_vector_is_wide(tw_bytes vector) { return tw_load_word(vector.data); }

TW_INLINE const void *tw_vector_elements(tw_bytes vector) { return vector.data + sizeof(uint64_t); }

TW_INLINE double tw_element_at(const void *elements, bool is_wide, size_t index) {
    return is_wide ? ((const double *)elements)[index] : (double)((const float *)elements)[index];
}

#endif
