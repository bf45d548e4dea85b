/* decimal_marks.h: notices a CSV file that has decimal commas, and also a float such as 1.234.
 *
 * By itself that reads as a decimal, as it does in a clean file. Beside decimal commas its point likely sets thousands
 * apart. Either may come first, and rows may have left by then, so no row can be set aside for it: the run ends. */
#ifndef TW_FORMAT_DECIMAL_MARKS_H
#define TW_FORMAT_DECIMAL_MARKS_H

#include "format/located.h"

/* For a field of floats in a CSV file. `declined` lists the rows whose cells are not plain numbers. */
TW_MUST_CHECK tw_status tw_watch_decimal_marks(const tw_located *batch, uint32_t field, const tw_row *declined,
                                               uint32_t declined_count);

#endif
