/* A change log as a folder of Parquet parts. Commits go into a draft, and each flush makes that a part.
 *
 * A draft has no footer, so it cannot be read after a crash. A run that resumes therefore keeps its chunks in a
 * progress file too, from which the next run makes the draft again:
 *
 *     | seal | time, size, chunk | time, size, chunk | ...
 *
 * The seal is written once a draft is whole, and before it is renamed. So after a crash it tells which commits are in
 * parts, even if a reader has taken those away. */
#include <inttypes.h>
#include <stdio.h>

#include "base/os_thread.h"
#include "connect/files/draft.h"
#include "connect/files/names.h"
#include "connect/files/sinks.h"
#include "state/saved_chunk.h"

enum { WRITTEN_AT_ONCE_BYTES = 256 << 10 };

typedef struct {
    uint64_t first_time, next_time; /* Of the last part. */
} seal;

typedef struct {
    uint64_t time, size;
} chunk_head;

typedef struct {
    uint64_t first_time; /* Of the draft. */
    uint64_t size;       /* Of the progress file. */
} part_position;

typedef struct {
    char text[64];
} short_name;

typedef struct {
    tw_sink sink;
    tw_mutex mutex; /* Guards the rest while it writes ahead. */
    tw_draft draft;
    uint64_t next_time;
    bool is_whole; /* The draft ends with a commit, and no call has failed. */
    int progress;  /* -1 unless the run resumes. */
    part_position position;
    tw_buffer unwritten; /* For the progress file. */
} part_sink;

static short_name name_of_part(uint64_t first_time) {
    short_name name;
    (void)snprintf(name.text, sizeof name.text, "part-%" PRIu64 ".parquet", TW_MIN(first_time, (uint64_t)INT64_MAX));
    return name;
}

static tw_status checked(const part_sink *self, bool has_worked, tw_error *err) {
    return has_worked ? TW_OK : tw_draft_fail(&self->draft, err);
}

static tw_status add_to_draft(part_sink *self, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    if (self->draft.file < 0) {
        self->position.first_time = time;
        TW_TRY(tw_draft_begin(&self->draft, name_of_part(time).text, &worker->error));
    }
    self->next_time = time + 1;
    return tw_draft_write(&self->draft, chunk, time, worker);
}

/* Opening */

static tw_status check_sink(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead) {
    tw_place own;
    if (!tw_folder_make(sink->path) || !tw_path_place(sink->path, &own)) {
        return tw_fail_errno(&lead->error, "cannot create the output folder %s", sink->path);
    }
    if (own.file.kind != TW_PATH_FOLDER) {
        return tw_fail(&lead->error, TW_BAD_VALUE,
                       "cannot write to %s: it is a file, and a Parquet change log is a folder. For one file that "
                       "equals the table, pass output_table_type=\"snapshot\"",
                       sink->path);
    }
    return tw_check_sole_writer(sink, &own, earlier, count, &lead->error);
}

typedef struct {
    part_sink *self;
    tw_error *err;
    tw_status status;
} clearing;

static bool remove_if_ours(void *context, const char *name, bool is_file) {
    (void)is_file;
    clearing *job = context;
    if (tw_is_part_name(name) || tw_name_matches(".part-*.thalweg", name)) {
        job->status = checked(job->self, tw_remove_in(job->self->draft.folder, name), job->err);
    }
    return job->status == TW_OK;
}

static tw_status remove_old_log(part_sink *self, tw_error *err) {
    clearing job = {self, err, TW_OK};
    TW_TRY(checked(self, tw_folder_list(self->sink.path, remove_if_ours, &job), err));
    return job.status;
}

static tw_status read_progress(const part_sink *self, uint64_t offset, void *out, size_t size, tw_error *err) {
    size_t read_size = 0;
    TW_TRY(checked(self, tw_file_read_at(self->progress, offset, out, size, &read_size), err));
    return read_size == size ? TW_OK
                             : tw_fail(err, TW_BAD_STATE,
                                       "cannot continue the output %s: its hidden progress file is not as the last run "
                                       "left it. Put the folder back, or move it away to have a new one begun",
                                       self->sink.path);
}

static tw_status make_draft_again(part_sink *self, uint64_t end, tw_worker *lead) {
    while (self->position.size < end) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        chunk_head head;
        TW_TRY(read_progress(self, self->position.size, &head, sizeof head, &lead->error));
        tw_saved saved = {tw_arena_alloc(&lead->scratch, head.size), head.size};
        TW_TRY_ALLOC(saved.next);
        TW_TRY(read_progress(self, self->position.size + sizeof head, saved.next, head.size, &lead->error));
        tw_chunk chunk;
        TW_TRY(tw_chunk_load(&saved, &lead->scratch, &chunk));
        TW_TRY(add_to_draft(self, &chunk, head.time, lead));
        self->position.size += sizeof head + head.size;
        tw_arena_rewind(&lead->scratch, mark);
    }
    return TW_OK;
}

static tw_status resume(part_sink *self, part_position stored, tw_worker *lead) {
    tw_sink_history *history = self->sink.history;
    seal last;
    TW_TRY(read_progress(self, 0, &last, sizeof last, &lead->error));
    TW_TRY(checked(self,
                   last.first_time == TW_NEVER ||
                       tw_draft_publish(self->draft.folder, name_of_part(last.first_time).text, true),
                   &lead->error));
    history->next_time = TW_MAX(history->next_time, last.next_time);
    TW_TRY(stored.first_time >= last.next_time ? make_draft_again(self, stored.size, lead) : TW_OK);
    self->sink.is_unflushed = self->is_whole = self->draft.file >= 0;
    return checked(self, tw_file_resize(self->progress, self->position.size), &lead->error);
}

static tw_status open_progress(part_sink *self, tw_worker *lead) {
    const tw_sink_history *history = self->sink.history;
    short_name name;
    (void)snprintf(name.text, sizeof name.text, ".part-of-%016" PRIx64 "-%" PRIu64 ".thalweg", history->pipeline.low,
                   history->serial);
    part_position stored = {0};
    bool has_position = history->position.size == sizeof stored;
    uint64_t size = 0;
    if (has_position) {
        memcpy(&stored, history->position.data, sizeof stored);
        self->progress = tw_open_in(self->draft.folder, name.text, TW_OPEN_OR_CREATE);
        TW_TRY(checked(self, self->progress >= 0 && tw_file_size(self->progress, &size), &lead->error));
    } else {
        TW_TRY(remove_old_log(self, &lead->error));
        self->progress = tw_open_in(self->draft.folder, name.text, TW_OPEN_ANEW);
    }
    if (size > 0) {
        return resume(self, stored, lead);
    }
    if (stored.size > sizeof(seal)) {
        tw_warn(lead->all, NULL, "%s has lost its hidden progress file, and perhaps changes that were in no part yet",
                self->sink.path);
    }
    /* Sealing nothing keeps a later run from trusting the old position, should this one end before it has stored its
     * own. */
    seal none = {TW_NEVER, has_position ? history->next_time : 0};
    return checked(self,
                   self->progress >= 0 && tw_file_write_at(self->progress, 0, (const char *)&none, sizeof none) &&
                       tw_sync(self->progress) && tw_sync(self->draft.folder) && tw_sync_path(self->sink.path),
                   &lead->error);
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    part_sink *self = (part_sink *)sink;
    tw_mutex_init(&self->mutex);
    self->unwritten = tw_buffer_make(memory);
    self->position.size = sizeof(seal);
    /* A commit that fails takes the draft with it, so that must hold no other. */
    sink->writes_ahead = sink->gets_one_commit && !sink->history;
    self->draft.folder = tw_folder_open(sink->path, false);
    TW_TRY(checked(self, self->draft.folder >= 0, err));
    return sink->history ? open_progress(self, tw_workers_lead(workers)) : remove_old_log(self, err);
}

/* Commits */

static tw_status write_progress(part_sink *self, tw_error *err) {
    tw_buffer *bytes = &self->unwritten;
    TW_TRY(checked(self, tw_file_write_at(self->progress, self->position.size, bytes->data, bytes->size), err));
    self->position.size += bytes->size;
    bytes->size = 0;
    return TW_OK;
}

static tw_status add_to_progress(part_sink *self, const tw_chunk *chunk, uint64_t time, tw_error *err) {
    tw_buffer *bytes = &self->unwritten;
    TW_TRY(tw_buffer_append(bytes, &(chunk_head){time, 0}, sizeof(chunk_head)));
    size_t start = bytes->size;
    TW_TRY(tw_chunk_save(chunk, bytes));
    tw_store_word(bytes->data + start - sizeof(uint64_t), bytes->size - start);
    return bytes->size >= WRITTEN_AT_ONCE_BYTES ? write_progress(self, err) : TW_OK;
}

static tw_status write_chunk(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *worker) {
    part_sink *self = (part_sink *)sink;
    tw_mutex_lock(&self->mutex);
    self->is_whole = false;
    tw_status status = add_to_draft(self, chunk, time, worker);
    tw_mutex_unlock(&self->mutex);
    return status == TW_OK && self->progress >= 0 ? add_to_progress(self, chunk, time, &worker->error) : status;
}

static tw_status publish(tw_sink *sink, uint64_t time, tw_error *err) {
    (void)time, (void)err;
    ((part_sink *)sink)->is_whole = true;
    return TW_OK;
}

static tw_status settle(tw_sink *sink, tw_buffer *position, tw_error *err) {
    part_sink *self = (part_sink *)sink;
    TW_TRY(write_progress(self, err));
    TW_TRY(checked(self, tw_sync(self->progress), err));
    return tw_buffer_append(position, &self->position, sizeof self->position);
}

static tw_status flush(tw_sink *sink, tw_error *err) {
    part_sink *self = (part_sink *)sink;
    if (self->draft.file < 0) {
        return TW_OK;
    }
    self->is_whole = false;
    TW_TRY(tw_draft_end(&self->draft, err));
    if (self->progress < 0) {
        return tw_draft_give_name(&self->draft, err);
    }
    seal now = {self->position.first_time, self->next_time};
    TW_TRY(checked(self,
                   tw_sync(self->draft.folder) && tw_file_write_at(self->progress, 0, (const char *)&now, sizeof now) &&
                       tw_sync(self->progress),
                   err));
    TW_TRY(tw_draft_give_name(&self->draft, err));
    self->position.size = sizeof now;
    self->unwritten.size = 0;
    return checked(self, tw_file_resize(self->progress, sizeof now), err);
}

/* A run that was interrupted, or failed elsewhere, has one try at showing the commits that it finished. */
static void close_sink(tw_sink *sink) {
    part_sink *self = (part_sink *)sink;
    (void)(self->is_whole && flush(sink, &(tw_error){0}) == TW_OK);
    tw_draft_close(&self->draft);
    tw_file_close(self->progress);
    tw_buffer_free(&self->unwritten);
    tw_mutex_destroy(&self->mutex);
}

tw_status tw_part_sink_create(const tw_write_options *options, const tw_field *fields, uint32_t field_count,
                              tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {.check = check_sink,
                                        .open = open_sink,
                                        .write = write_chunk,
                                        .publish = publish,
                                        .settle = settle,
                                        .flush = flush,
                                        .close = close_sink};
    part_sink *self = TW_ZEROS(arena, part_sink, 1);
    TW_TRY_ALLOC(self);
    self->sink = (tw_sink){.class = &class};
    self->progress = -1;
    *out = &self->sink;
    return tw_draft_init(&self->draft, options, fields, field_count, arena, err);
}
