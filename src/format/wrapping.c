#include "format/wrapping.h"

#include <inttypes.h>
#include <strings.h>

#include "base/os_encoding.h"
#include "format/fault.h"
#include "format/lines.h"
#include "format/zlib_library.h"
#include "value/scan.h"

enum { BLOCK_BYTES = 128 << 10, GZIP_WINDOW_BITS = 16 + 15 };

typedef struct {
    tw_unwrapping *job;
    tw_worker *worker;
    char *in, *out; /* A block each. */
    tw_bytes ahead; /* What is left of `in`. */
    bool has_ended; /* Nothing follows that. */
} stream;

/* Keeps what is ahead. */
static tw_status refill(stream *self) {
    TW_TRY(tw_check_cancelled(self->worker));
    size_t size = BLOCK_BYTES - self->ahead.size;
    memmove(self->in, self->ahead.data, self->ahead.size);
    TW_TRY(self->job->read(self->job->context, self->in + self->ahead.size, &size));
    self->ahead = (tw_bytes){self->in, self->ahead.size + size};
    self->has_ended = self->ahead.size < BLOCK_BYTES;
    return TW_OK;
}

static tw_status give(const stream *self, const char *data, size_t size) {
    return self->job->write(self->job->context, (tw_bytes){data, size});
}

static tw_status blame_end(const stream *self, const char *part) {
    self->job->is_cut_short = true;
    tw_blame(&self->job->bad, 0, "it ends in the middle of %s, so it is cut short or unfinished", part);
    return TW_BAD_INPUT;
}

/* Gzip */

/* A file may be several joined, with zeros after them. */
static tw_status inflate_all(stream *self, tw_zlib_stream *zlib) {
    for (int code = TW_Z_OK;;) {
        TW_TRY(self->ahead.size || self->has_ended ? tw_check_cancelled(self->worker) : refill(self));
        while (code == TW_Z_STREAM_END && tw_take_byte(&self->ahead, 0)) {
        }
        if (code == TW_Z_STREAM_END && self->ahead.size == 0) {
            if (self->has_ended) {
                return TW_OK;
            }
            continue;
        }
        (void)(code == TW_Z_STREAM_END && tw_zlib.inflateReset((struct z_stream_s *)zlib));
        zlib->next_in = (const unsigned char *)self->ahead.data;
        zlib->avail_in = (unsigned)self->ahead.size;
        zlib->next_out = (unsigned char *)self->out;
        zlib->avail_out = BLOCK_BYTES;
        code = tw_zlib.inflate((struct z_stream_s *)zlib, TW_Z_NO_FLUSH);
        tw_skip(&self->ahead, self->ahead.size - zlib->avail_in);
        TW_TRY_ALLOC(code != TW_Z_MEM_ERROR);
        if (code == TW_Z_BUF_ERROR) {
            return blame_end(self, "its gzip data");
        }
        if (code != TW_Z_OK && code != TW_Z_STREAM_END) {
            tw_blame(&self->job->bad, 0, "its gzip data is damaged (%s)", zlib->msg ? zlib->msg : "unknown cause");
            return TW_BAD_INPUT;
        }
        TW_TRY(give(self, self->out, BLOCK_BYTES - zlib->avail_out));
    }
}

static tw_status unwrap_gzip(stream *self) {
    tw_zlib_stream zlib = {0};
    TW_TRY(tw_zlib_load(&self->worker->error));
    TW_TRY_ALLOC(tw_zlib.inflateInit2_((struct z_stream_s *)&zlib, GZIP_WINDOW_BITS, "1", sizeof zlib) == TW_Z_OK);
    tw_status status = inflate_all(self, &zlib);
    tw_zlib.inflateEnd((struct z_stream_s *)&zlib);
    return status;
}

/* Encodings */

static tw_status convert_all(stream *self, tw_converter *converter) {
    uint64_t line = 1;
    size_t room = 0;
    for (bool has_moved = true; has_moved || !self->has_ended;) {
        TW_TRY(self->has_ended ? TW_OK : refill(self));
        size_t size = self->ahead.size;
        room = BLOCK_BYTES;
        bool is_valid = tw_convert(converter, &self->ahead, self->out, &room);
        has_moved = self->ahead.size < size;
        line += tw_count_bytes((tw_bytes){self->out, BLOCK_BYTES - room}, '\n');
        if (!is_valid) {
            tw_blame(&self->job->bad, 0, "the byte 0x%02X in line %" PRIu64 " is not valid in its encoding, %s",
                     (uint8_t)tw_peek(self->ahead), line, self->job->format->encoding);
            return TW_BAD_INPUT;
        }
        TW_TRY(give(self, self->out, BLOCK_BYTES - room));
    }
    if (self->ahead.size && !self->job->may_be_unfinished) {
        return blame_end(self, "a character");
    }
    room = BLOCK_BYTES;
    tw_convert(converter, NULL, self->out, &room);
    return give(self, self->out, BLOCK_BYTES - room);
}

static tw_status unwrap_encoding(stream *self) {
    tw_converter *converter = tw_converter_open(self->job->format->encoding);
    TW_TRY_ALLOC(converter);
    tw_status status = convert_all(self, converter);
    tw_converter_close(converter);
    return status;
}

/* JSON. Only its outermost punctuation matters here, and the decoder checks the rest. */

typedef struct {
    uint64_t depth, line;
    bool is_in_string, is_escaped, is_closed;
} array_place;

static char respell_in_array(array_place *at, char byte) {
    if (byte == '\n' || byte == '\r') {
        at->line += byte == '\n';
        return byte == '\n' ? '\r' : '\t';
    }
    if (at->is_in_string) {
        at->is_in_string = at->is_escaped || byte != '"';
        at->is_escaped = !at->is_escaped && byte == '\\';
        return byte;
    }
    at->is_in_string = byte == '"';
    if (byte == '[' || byte == '{') {
        return (char)(at->depth++ ? byte : ' ');
    }
    at->is_closed |= byte == ']' && at->depth == 1;
    bool ends_item = at->depth == 1 && (byte == ',' || byte == ']');
    at->depth -= (byte == ']' || byte == '}') && at->depth > 1;
    return (char)(ends_item ? '\n' : byte);
}

static tw_status unwrap_array(stream *self) {
    array_place at = {.line = 1};
    while (!self->has_ended) {
        self->ahead.size = 0;
        TW_TRY(refill(self));
        for (char *next = self->in, *end = next + self->ahead.size; next < end; next++) {
            if (at.is_closed && !tw_is_ascii_space(*next)) {
                tw_blame(&self->job->bad, 0, "it starts as one JSON array, but in line %" PRIu64 " %s follows that",
                         at.line, tw_excerpt_of((tw_bytes){next, (size_t)(end - next)}).text);
                return TW_BAD_INPUT;
            }
            *next = respell_in_array(&at, *next);
        }
        TW_TRY(give(self, self->in, self->ahead.size));
    }
    return at.is_closed ? TW_OK : blame_end(self, "its JSON array");
}

static tw_status unwrap_returns(stream *self) {
    while (!self->has_ended) {
        self->ahead.size = 0;
        TW_TRY(refill(self));
        for (size_t at = 0; at < self->ahead.size; at++) {
            self->in[at] = (char)(self->in[at] == '\r' ? '\n' : self->in[at]);
        }
        TW_TRY(give(self, self->in, self->ahead.size));
    }
    return TW_OK;
}

tw_status tw_unwrap(tw_wrapping wrapping, tw_unwrapping *job, tw_worker *worker) {
    static tw_status (*const steps[])(stream *) = {unwrap_gzip, unwrap_encoding, unwrap_array, unwrap_returns};
    tw_arena_mark mark = tw_arena_here(&worker->scratch);
    char *blocks = tw_arena_alloc(&worker->scratch, (size_t)2 * BLOCK_BYTES);
    TW_TRY_ALLOC(blocks);
    job->bad = tw_bad_record_at(0, 0);
    tw_status status = steps[wrapping](&(stream){job, worker, blocks, blocks + BLOCK_BYTES, {blocks, 0}, false});
    tw_arena_rewind(&worker->scratch, mark);
    return status;
}

/* Telling */

/* Otherwise a line that is an array may be meant as a record. */
static bool has_only_objects(const tw_format *format) {
    for (uint32_t field = 0; field < format->field_count; field++) {
        const char *pointer = format->fields[field].json_pointer;
        if (pointer && (!pointer[0] || tw_is_digit(pointer[1]))) {
            return false;
        }
    }
    return true;
}

bool tw_may_be_wrapped(tw_wrapping wrapping, const tw_format *format, const char *path) {
    static const char suffix[] = ".gz";
    if (wrapping == TW_WRAPPED_IN_GZIP) {
        const char *last_dot = strrchr(path, '.');
        return format->kind != TW_FORMAT_BINARY && format->kind != TW_FORMAT_PARQUET && last_dot &&
               strcasecmp(last_dot, suffix) == 0;
    }
    if (wrapping == TW_WRAPPED_IN_ENCODING) {
        return format->encoding != NULL;
    }
    return format->kind == TW_FORMAT_JSON_LINES && (wrapping == TW_WRAPPED_IN_RETURNS || has_only_objects(format));
}

static void skip_space(tw_bytes *text) {
    while (tw_is_ascii_space(tw_peek(*text))) {
        tw_skip(text, 1);
    }
}

bool tw_is_wrapped(tw_wrapping wrapping, tw_bytes start) {
    if (wrapping == TW_WRAPPED_IN_GZIP) {
        /* Some downloads are unpacked on the way, and keep their names. */
        return tw_peek(start) == '\x1F';
    }
    if (wrapping == TW_WRAPPED_IN_RETURNS) {
        const char *end = memchr(start.data, '\n', start.size) ? NULL : memchr(start.data, '\r', start.size);
        return end && end > start.data && end[-1] == '}' && end + 1 < start.data + start.size;
    }
    if (wrapping == TW_WRAPPED_IN_ARRAY) {
        tw_skip(&start, tw_byte_order_mark_size(start));
        skip_space(&start);
        bool is_array = tw_take_byte(&start, '[');
        skip_space(&start);
        return is_array && (start.size == 0 || tw_peek(start) == '{' || tw_peek(start) == ']');
    }
    return true;
}
