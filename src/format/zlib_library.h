/* zlib_library.h: the calls of zlib that we use. It is loaded on first use, and a test compares these with its header.
 */
#ifndef TW_FORMAT_ZLIB_LIBRARY_H
#define TW_FORMAT_ZLIB_LIBRARY_H

#include "base/error.h"

typedef struct {
    const unsigned char *next_in;
    unsigned avail_in;
    unsigned long total_in;
    unsigned char *next_out;
    unsigned avail_out;
    unsigned long total_out;
    const char *msg;
    void *state, *zalloc, *zfree, *opaque;
    int data_type;
    unsigned long adler, reserved;
} tw_zlib_stream;

enum { TW_Z_OK = 0, TW_Z_STREAM_END = 1, TW_Z_MEM_ERROR = -4, TW_Z_BUF_ERROR = -5, TW_Z_NO_FLUSH = 0 };

struct z_stream_s;

#define TW_ZLIB_CALLS(X)                                                                                               \
    X(inflateInit2_, struct z_stream_s *, int, const char *, int)                                                      \
    X(inflate, struct z_stream_s *, int)                                                                               \
    X(inflateReset, struct z_stream_s *)                                                                               \
    X(inflateEnd, struct z_stream_s *)

typedef struct {
#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
    TW_ZLIB_CALLS(DECLARE)
#undef DECLARE
} tw_zlib_calls;

/* Set once tw_zlib_load() has succeeded. */
extern tw_zlib_calls tw_zlib;

TW_MUST_CHECK tw_status tw_zlib_load(tw_error *err);

#endif
