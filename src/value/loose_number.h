/* loose_number.h: numbers as spreadsheets save them, with a decimal comma or with their thousands set apart. */
#ifndef TW_VALUE_LOOSE_NUMBER_H
#define TW_VALUE_LOOSE_NUMBER_H

#include "thalweg/value.h"

typedef enum { TW_LOOSE_READ, TW_LOOSE_BAD, TW_LOOSE_AMBIGUOUS } tw_loose_result;

/* `decimal_mark` is a point, a comma, or 0 for whichever makes sense. Then 1,234 is ambiguous, but 1,23 and 1,234.5 are
 * not. `out->kind` says whether an int or a float is wanted. */
tw_loose_result tw_parse_loose_number(tw_bytes text, char decimal_mark, tw_value *out);

#endif
