#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

tw_status tw_vfail(tw_error *err, tw_status status, const char *format, va_list arguments) {
    err->status = status;
    err->origin[0] = '\0';
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    return status;
}

tw_status tw_fail(tw_error *err, tw_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, status, format, arguments);
    va_end(arguments);
    return status;
}

tw_status tw_fail_errno(tw_error *err, const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, cause == ENOENT ? TW_NOT_FOUND : TW_IO_FAILED, format, arguments);
    va_end(arguments);
    tw_error_append(err, ": %s", strerror(cause));
    return err->status;
}

void tw_error_append(tw_error *err, const char *format, ...) {
    size_t length = strlen(err->message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message + length, sizeof err->message - length, format, arguments);
    va_end(arguments);
}

void tw_error_set_origin(tw_error *err, const char *origin) {
    if (origin && !err->origin[0]) {
        (void)snprintf(err->origin, sizeof err->origin, "%s", origin);
    }
}

static const char *describe(tw_status status) {
    switch (status) {
    case TW_OUT_OF_MEMORY:
        return "out of memory";
    case TW_CANCELLED:
        return "the run was cancelled";
    case TW_CLOSED:
        return "the input is closed, or its run has ended";
    case TW_WOULD_BLOCK:
        return "the engine is behind";
    case TW_OVER_LIMIT:
        return "a value is larger than the limit of 4 GiB";
    default:
        return "a callback failed";
    }
}

tw_status tw_error_complete(tw_error *err, tw_status status) {
    if (status != TW_OK && err->status != status) {
        tw_fail(err, status, "%s", describe(status));
    }
    return status;
}
