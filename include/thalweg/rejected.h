/* rejected.h: a table of the rows that a run could not use. */
#ifndef THALWEG_REJECTED_H
#define THALWEG_REJECTED_H

#include "thalweg/plan.h"

typedef enum tw_rejected_column {
    TW_REJECTED_REASON = 1, /* "malformed", "late" or "error". */
    TW_REJECTED_MESSAGE,
    TW_REJECTED_SOURCE,   /* The source's name, or else its path or topic. May be None, like the next two. */
    TW_REJECTED_POSITION, /* Json: {"path", "line"}, {"topic", "partition", "offset"} or {"row"}. */
    TW_REJECTED_COLUMN,
    TW_REJECTED_ROW,   /* Json: a malformed record as a string, or what the operator read of a row, as an object. */
    TW_REJECTED_TRACE, /* The operation's origin. */
} tw_rejected_column;

/* A plan has one such table. It is append-only, and gets each rejection in the commit after the one that made it. If a
 * sink depends on it, rows carry their positions, and `bad_rows` is TW_BAD_ROWS_REJECT unless the run says otherwise.
 * What goes wrong downstream of it, or of any other log, is not added to it. */
TW_API tw_table *tw_rejected_rows(tw_plan *plan);

#endif
