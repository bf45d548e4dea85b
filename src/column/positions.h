/* positions.h: the column that says where each row came from. A source that is asked for it adds it after its own.
 *
 * A cell is Bytes that stand alone, so it means the same in a later run and on another rank. */
#ifndef TW_COLUMN_POSITIONS_H
#define TW_COLUMN_POSITIONS_H

#include "base/rejection.h"
#include "column/chunk.h"
#include "value/builder.h"

/* Borrows from the column. All zeros if that has none there. */
tw_position tw_position_at(const tw_column *column, uint32_t row);
/* As people read it, such as "a.csv, line 3". */
TW_MUST_CHECK tw_status tw_position_print(tw_builder *out, const tw_position *position);

/* Says where a row of the chunk at hand is from. It is called for each row in turn. */
typedef tw_position tw_locate(void *context, uint32_t row);

/* Gives `*chunk` one more column. With no `locate`, that is all None. */
TW_MUST_CHECK tw_status tw_add_positions(tw_chunk *chunk, tw_locate *locate, void *context, tw_arena *arena);
/* The same for rows that are numbered on from `first`. */
TW_MUST_CHECK tw_status tw_add_row_numbers(tw_chunk *chunk, tw_position first, tw_arena *arena);

#endif
