/* arrow_infer.h: the type that an Arrow column has by itself. thalweg/arrow.h has the rules. */
#ifndef TW_COLUMN_ARROW_INFER_H
#define TW_COLUMN_ARROW_INFER_H

#include "base/arena.h"
#include "thalweg/arrow.h"

/* As tw_arrow_column_type(). The type's items lie in `arena`. */
TW_MUST_CHECK tw_status tw_arrow_infer(const tw_arrow_data *data, uint32_t column, tw_arrow_nulls nulls,
                                       tw_arena *arena, tw_type *out, tw_error *err);

#endif
