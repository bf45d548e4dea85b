#include "connect/files/unwrap.h"

typedef struct {
    const tw_unwrapped *from;
    const char *path, *folder;
    uint64_t read_size, written_size;
    int copy;
    tw_error *err;
} copying;

static tw_status read_next(void *context, char *data, size_t *size) {
    copying *self = context;
    if (!tw_contents_read(&self->from->contents, self->read_size, data,
                          TW_MIN(*size, self->from->size - self->read_size), size)) {
        return tw_fail_errno(self->err, "cannot read %s", self->path);
    }
    self->read_size += *size;
    return TW_OK;
}

static tw_status fail_to_copy(const copying *self) {
    tw_fail_errno(self->err, "cannot unpack %s into %s (set TMPDIR to use another folder)", self->path, self->folder);
    return self->err->status = TW_IO_FAILED;
}

static tw_status write_next(void *context, tw_bytes bytes) {
    copying *self = context;
    self->written_size += bytes.size;
    return tw_file_write_at(self->copy, self->written_size - bytes.size, bytes.data, bytes.size) ? TW_OK
                                                                                                 : fail_to_copy(self);
}

static tw_status take_off(tw_wrapping wrapping, tw_unwrapping *job, tw_unwrapped *file, tw_worker *worker) {
    copying *self = job->context;
    self->read_size = self->written_size = 0;
    self->copy = tw_file_create_private(&self->folder);
    tw_status status = self->copy < 0 ? fail_to_copy(self) : tw_unwrap(wrapping, job, worker);
    tw_file_close(file->contents.descriptor);
    file->contents = (tw_contents){.descriptor = self->copy};
    file->size = self->written_size;
    file->wrappings |= (uint8_t)(1 << wrapping);
    file->is_bad = status == TW_BAD_INPUT;
    file->is_cut_short = job->is_cut_short;
    file->bad = job->bad;
    return file->is_bad ? TW_OK : status;
}

tw_status tw_unwrap_file(const tw_emitter *emitter, const char *path, bool may_be_unfinished, tw_unwrapped *file,
                         tw_worker *worker) {
    copying self = {.from = file, .path = path, .err = &worker->error};
    tw_unwrapping job = {emitter->format, read_next, write_next, &self, .may_be_unfinished = may_be_unfinished};
    char start[TW_TELLING_BYTES];
    size_t start_size = 0;
    tw_status status = TW_OK;
    for (tw_wrapping each = 0; each < TW_WRAPPING_COUNT && status == TW_OK && !file->is_bad; each++) {
        if (!tw_may_be_wrapped(each, emitter->format, path)) {
            continue;
        }
        if (start_size == 0) {
            self.read_size = 0;
            start_size = sizeof start;
            status = read_next(&self, start, &start_size);
        }
        if (status == TW_OK && tw_is_wrapped(each, (tw_bytes){start, start_size})) {
            status = take_off(each, &job, file, worker);
            start_size = 0;
            each += each == TW_WRAPPED_IN_ARRAY; /* Its carriage returns end no records. */
        }
    }
    if (status != TW_OK) {
        tw_error_complete(&worker->error, status);
        tw_error_set_origin(&worker->error, emitter->origin);
    }
    return status;
}
