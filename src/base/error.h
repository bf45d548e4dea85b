/* error.h: making and passing on failures.
 *
 * A function that can only run out of memory or be cancelled returns the bare status, and takes no tw_error. The API
 * gives such a status its message with tw_error_complete(). */
#ifndef TW_BASE_ERROR_H
#define TW_BASE_ERROR_H

#include <assert.h>
#include <stdarg.h>

#include "thalweg/error.h"

#define TW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define TW_INLINE static inline __attribute__((always_inline))
#define TW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For our own mistakes; users' mistakes get a status. */
#define TW_ASSERT assert

#define TW_TRY(call)                                                                                                   \
    do {                                                                                                               \
        tw_status tried_status = (call);                                                                               \
        if (TW_UNLIKELY(tried_status != TW_OK)) {                                                                      \
            return tried_status;                                                                                       \
        }                                                                                                              \
    } while (0)

#define TW_TRY_ALLOC(succeeded) TW_TRY((succeeded) ? TW_OK : TW_OUT_OF_MEMORY)

/* Fills `err`, with no origin, and returns `status`. */
TW_PRINTF(3) tw_status tw_fail(tw_error *err, tw_status status, const char *format, ...);
tw_status tw_vfail(tw_error *err, tw_status status, const char *format, va_list arguments);
/* Fails with "<text>: <the system's words for errno>". */
TW_PRINTF(2) tw_status tw_fail_errno(tw_error *err, const char *format, ...);

/* Adds to the message, as far as it has room. */
TW_PRINTF(2) void tw_error_append(tw_error *err, const char *format, ...);

/* Keeps an origin that is there already, since the innermost is the most exact. `origin` may be NULL. */
void tw_error_set_origin(tw_error *err, const char *origin);
/* Makes `err` describe `status`, unless it does, and returns `status`. */
tw_status tw_error_complete(tw_error *err, tw_status status);

#endif
