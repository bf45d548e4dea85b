/* loose_time.h: datetimes as people and their programs spell them, where that can mean only one. */
#ifndef TW_VALUE_LOOSE_TIME_H
#define TW_VALUE_LOOSE_TIME_H

#include "value/loose_number.h"

/* All of `text` must be a date, and then perhaps a time of day and an offset.
 *
 *     2024-01-31, 20240131, 2024-W05-3, 2024-031, 2024/1/31, 31.01.2024, 31/01/2024, 1/31/2024, Wed, 31 Jan 2024
 *     T03:04:05.6, T030405,6, T03, 3:04, 3:04 PM, T24:00
 *     Z, UTC, GMT, +01, +0100, +01:00
 *
 * A UTC time needs an offset. A naive one may have one that is zero, which leaves its clock as it is. */
tw_loose_result tw_parse_loose_time(tw_bytes text, bool is_utc, int64_t *out);

#endif
