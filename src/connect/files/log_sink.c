/* A change log in a file. Lines gather in one buffer, in the order of the calls that brought them, and leave it when it
 * is full or the commit is published. A run that resumes cuts the file back to its position, and goes on from there.
 *
 * With an interval, whole commits stay in that buffer until a flush. */
#include "base/hash.h"
#include "base/os_durable.h"
#include "base/os_thread.h"
#include "connect/files/sinks.h"
#include "format/encoder.h"

enum {
    FLUSH_BYTES = 64 << 10,
    KEPT_BYTES = 1 << 20,
    CACHE_LINE_BYTES = 64,
    END_BYTES = 256,
    MAX_WAITING_BYTES = 16 << 20
};

/* The bytes at the end tell the file from another of its size. */
typedef struct {
    uint64_t size, end_checksum;
} file_position;

typedef struct {
    tw_buffer lines;
    char apart[CACHE_LINE_BYTES];
} worker_buffer;

typedef struct {
    tw_sink sink;
    tw_sink_class class;
    tw_encoder *encoder;
    tw_place place; /* Once it has been checked. */
    int file;
    int reader;         /* Of the same file, in a run that resumes. Otherwise -1. */
    uint64_t kept_size; /* Of what earlier runs wrote. */
    tw_output_kind kind;
    tw_worker *lead;
    worker_buffer *encoded; /* One per worker; empty between calls. */
    uint32_t worker_count;

    tw_mutex mutex; /* Guards the rest. */
    tw_buffer gathered;
    size_t waiting_bytes; /* Of `gathered`, those of commits that wait for a flush. */
    bool has_header;
    uint64_t unpublished_bytes;
} log_sink;

static bool checksum_end(int file, file_position *position) {
    char end[END_BYTES];
    size_t size = TW_MIN(position->size, sizeof end);
    bool is_read = tw_file_read_at(file, position->size - size, end, size, &size);
    position->end_checksum = tw_hash_bytes(end, is_read ? size : 0);
    return is_read;
}

/* A file that was taken away, or emptied, is begun again. */
static tw_status find_kept_size(log_sink *self, tw_error *err) {
    tw_bytes stored = self->sink.history->position;
    int file = -1;
    tw_stamp stamp;
    if (stored.size != sizeof(file_position)) {
        return TW_OK;
    }
    file_position expected;
    memcpy(&expected, stored.data, sizeof expected);
    file_position found = expected;
    bool is_read = tw_file_open(self->sink.path, &file, &stamp) && (file < 0 || checksum_end(file, &found));
    tw_status status =
        is_read ? TW_OK : tw_fail_errno(err, "cannot read the output file %s, to continue it", self->sink.path);
    if (is_read && file >= 0 && stamp.size > 0) {
        self->kept_size = expected.size;
        if (stamp.size < expected.size || found.end_checksum != expected.end_checksum) {
            status =
                tw_fail(err, TW_BAD_STATE,
                        "cannot continue the output file %s: it is not as the last run left it. Put that file back, or "
                        "move this one away to have a new one begun",
                        self->sink.path);
        }
    }
    tw_file_close(file);
    return status;
}

static tw_status check_sink(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead) {
    tw_error *err = &lead->error;
    tw_place *own = &((log_sink *)sink)->place;
    if (!tw_path_place(sink->path, own)) {
        return tw_fail_to_create(sink, err);
    }
    if (own->file.kind == TW_PATH_FOLDER) {
        return tw_fail(err, TW_BAD_VALUE, "cannot write to %s: it is a folder", sink->path);
    }
    /* What is only added to, a whole commit at a time, can be shared. */
    if (own->file.kind == TW_PATH_OTHER || tw_path_is_own_output(sink->path)) {
        return TW_OK;
    }
    TW_TRY(tw_check_sole_writer(sink, own, earlier, count, err));
    return sink->history ? find_kept_size((log_sink *)sink, err) : TW_OK;
}

static tw_status continue_file(log_sink *self, tw_error *err) {
    tw_stamp stamp;
    self->has_header = self->kept_size > 0;
    bool is_ready = tw_file_resize(self->file, self->kept_size) && tw_sync_name(self->sink.path) &&
                    tw_file_open(self->sink.path, &self->reader, &stamp);
    return is_ready ? TW_OK : tw_fail_to_create(&self->sink, err);
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    log_sink *self = (log_sink *)sink;
    tw_mutex_init(&self->mutex);
    self->gathered = tw_buffer_make(memory);
    self->encoded = tw_alloc(memory, tw_workers_count(workers) * sizeof *self->encoded);
    TW_TRY_ALLOC(self->encoded);
    for (; self->worker_count < tw_workers_count(workers); self->worker_count++) {
        self->encoded[self->worker_count].lines = tw_buffer_make(memory);
    }
    self->lead = tw_workers_lead(workers);
    self->file = tw_file_create(sink->path, self->kept_size == 0, &self->kind);
    if (self->file < 0) {
        return tw_fail_to_create(sink, err);
    }
    /* What went down a pipe cannot be taken back, so the runtime holds each commit until it is complete. */
    sink->writes_ahead = (self->kind == TW_OUTPUT_FILE || self->kind == TW_OUTPUT_VOID) && !sink->interval_ms;
    return sink->history && self->kind == TW_OUTPUT_FILE ? continue_file(self, err) : TW_OK;
}

static tw_status write_out(log_sink *self, tw_buffer *lines, tw_error *err) {
    size_t size = lines->size;
    lines->size = 0;
    for (size_t done = 0, written = 0; done < size; done += written) {
        if (!tw_file_append_some(self->file, self->kind, lines->data + done, size - done, &written)) {
            return tw_fail_errno(err, "cannot write to %s", self->sink.path);
        }
        self->unpublished_bytes += written;
        if (self->kind == TW_OUTPUT_STREAM) { /* Only the lead writes to one. */
            TW_TRY(written ? tw_check_cancelled(self->lead) : tw_check_cancelled_now(self->lead));
        }
    }
    return TW_OK;
}

static tw_status gather(log_sink *self, tw_buffer *lines, tw_error *err) {
    if (!self->has_header) {
        tw_bytes header = tw_encoder_header(self->encoder);
        TW_TRY(tw_buffer_append(&self->gathered, header.data, header.size));
        self->has_header = true;
    }
    if (self->sink.interval_ms) {
        return tw_buffer_append(&self->gathered, lines->data, lines->size);
    }
    if (lines->size >= FLUSH_BYTES) {
        TW_TRY(write_out(self, &self->gathered, err));
        return write_out(self, lines, err);
    }
    TW_TRY(tw_buffer_append(&self->gathered, lines->data, lines->size));
    return self->gathered.size >= FLUSH_BYTES ? write_out(self, &self->gathered, err) : TW_OK;
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    log_sink *self = (log_sink *)sink;
    tw_buffer *lines = &self->encoded[worker->index].lines;
    TW_TRY(tw_encode(self->encoder, chunk, time, lines, worker));
    tw_mutex_lock(&self->mutex);
    tw_status status = gather(self, lines, &worker->error);
    tw_mutex_unlock(&self->mutex);
    lines->size = 0;
    return status;
}

static tw_status flush(tw_sink *sink, tw_error *err) {
    log_sink *self = (log_sink *)sink;
    self->waiting_bytes = 0;
    TW_TRY(write_out(self, &self->gathered, err));
    self->unpublished_bytes = 0;
    if (self->gathered.capacity > KEPT_BYTES) {
        tw_buffer_free(&self->gathered);
    }
    return TW_OK;
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)time;
    log_sink *self = (log_sink *)sink;
    self->waiting_bytes = self->gathered.size;
    TW_TRY(!sink->interval_ms || self->waiting_bytes >= MAX_WAITING_BYTES ? flush(sink, err) : TW_OK);
    for (uint32_t index = 0; index < self->worker_count; index++) {
        if (self->encoded[index].lines.capacity > KEPT_BYTES) {
            tw_buffer_free(&self->encoded[index].lines);
        }
    }
    return TW_OK;
}

static tw_status settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    const log_sink *self = (log_sink *)sink;
    file_position now;
    TW_TRY(flush(sink, err));
    if (self->reader < 0) {
        return TW_OK;
    }
    if (!tw_sync(self->file) || !tw_file_size(self->file, &now.size) || !checksum_end(self->reader, &now)) {
        return tw_fail_errno(err, "cannot write to %s", sink->path);
    }
    return tw_buffer_append(position, &now, sizeof now);
}

static void close_sink(tw_sink *sink) {
    log_sink *self = (log_sink *)sink;
    self->gathered.size = self->waiting_bytes;
    (void)(self->waiting_bytes && flush(sink, &(tw_error){0}) == TW_OK);
    if (self->kind == TW_OUTPUT_FILE && self->unpublished_bytes) {
        tw_file_cut(self->file, self->unpublished_bytes);
    }
    tw_file_close(self->file);
    tw_file_close(self->reader);
    for (uint32_t index = 0; index < self->worker_count; index++) {
        tw_buffer_free(&self->encoded[index].lines);
    }
    tw_free(self->gathered.memory, self->encoded, self->worker_count * sizeof *self->encoded);
    tw_buffer_free(&self->gathered);
    tw_mutex_destroy(&self->mutex);
}

tw_status tw_log_sink_create(const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                             tw_arena *arena, tw_sink **out, tw_error *err) {
    log_sink *self = TW_ZEROS(arena, log_sink, 1);
    TW_TRY_ALLOC(self);
    self->class = (tw_sink_class){.check = check_sink,
                                  .open = open_sink,
                                  .write = write_chunk,
                                  .publish = publish,
                                  .settle = settle,
                                  .flush = options->interval_ms ? flush : NULL,
                                  .close = close_sink};
    self->sink = (tw_sink){.class = &self->class, .writes_ahead = true};
    self->file = self->reader = -1;
    TW_TRY(tw_encoder_create(options->format, fields, field_count, arena, &self->encoder, err));
    *out = &self->sink;
    return TW_OK;
}
