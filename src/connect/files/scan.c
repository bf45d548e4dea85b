#include "connect/files/scan.h"

#include <inttypes.h>

#include "base/hash.h"
#include "connect/files/parquet.h"
#include "connect/files/unwrap.h"
#include "format/fault.h"

/* With what it reads before and after itself, a range stays under 256 KiB. */
enum { RANGE_BYTES = 248 << 10, RANGES_PER_LOOKAHEAD = 64, SEAM_BYTES = 64, TEST_RANGE_BYTES_PER_ROW = 8 };
enum { USUAL_GZIP_RATIO = 8 };

typedef struct {
    const tw_scan_job *job;
    const tw_decoder *decoder;
    tw_reading *readings;
    size_t count;
    size_t range_bytes;
    bool is_whole_file, is_parquet;
    tw_mutex mutex; /* Guards each reading's `turn` and `ended_count`. Whose turn it is may change the rest. */
    tw_condition turn_passed;
} scan;

typedef struct {
    scan *scan;
    tw_reading *reading;
    tw_worker *worker;
    tw_arena_mark empty;
    uint64_t start, end;  /* As planned. */
    uint64_t load_offset; /* Of `loaded`. */
    tw_bytes loaded;
    bool is_short; /* The file had fewer bytes than it should. */
    uint64_t guessed_start, guessed_end;
    uint64_t records_start, records_end;
    bool has_tail; /* From `records_end` to the end of the file. */
} range;

size_t tw_range_bytes(const tw_workers *workers) {
    size_t rows = tw_workers_chunk_rows(workers);
    return rows < TW_CHUNK_ROWS ? rows * TEST_RANGE_BYTES_PER_ROW : RANGE_BYTES;
}

/* Loading */

static uint64_t loaded_end(const range *self) { return self->load_offset + self->loaded.size; }

static tw_bytes slice(const range *self, uint64_t start, uint64_t end) {
    return (tw_bytes){self->loaded.data + (start - self->load_offset), end - start};
}

/* Reads all of it anew, so that the smaller copy is gone first. Callers double the size, which keeps the time linear.
 */
static tw_status load(range *self, uint64_t start, uint64_t end) {
    end = TW_MIN(end, self->reading->size);
    start = TW_MIN(start, end);
    tw_arena_rewind(&self->worker->scratch, self->empty);
    char *data = tw_arena_alloc(&self->worker->scratch, end - start + TW_DECODE_PADDING);
    TW_TRY_ALLOC(data);
    self->load_offset = start;
    self->loaded = (tw_bytes){data, 0};
    if (!tw_contents_read(&self->reading->file.contents, start, data, end - start, &self->loaded.size)) {
        tw_status status = tw_fail_errno(&self->worker->error, "cannot read %s", self->reading->file.path);
        tw_error_set_origin(&self->worker->error, self->scan->job->emitter->origin);
        return status;
    }
    self->is_short = loaded_end(self) < end;
    return TW_OK;
}

static tw_status refuse_long_record(range *self, uint64_t record_start) {
    tw_emitter *emitter = self->scan->job->emitter;
    const tw_record_file *file = &self->reading->file;
    tw_fail(&self->worker->error, TW_OVER_LIMIT,
            "%s, line %" PRIu64 ": the record is longer than the limit of 256 MiB%s", file->path,
            tw_line_at(emitter, file, record_start),
            emitter->format->kind == TW_FORMAT_CSV ? ". Is a closing quote missing?" : "");
    tw_error_set_origin(&self->worker->error, emitter->origin);
    return TW_OVER_LIMIT;
}

/* For a record, or a header, that goes on past what is loaded. */
static tw_status load_more(range *self, uint64_t record_start) {
    uint64_t limit = record_start + TW_MAX_RECORD_BYTES;
    if (loaded_end(self) >= limit) {
        return refuse_long_record(self, record_start);
    }
    TW_TRY(tw_check_cancelled(self->worker));
    return load(self, self->load_offset, TW_MIN(loaded_end(self) + self->loaded.size, limit));
}

static uint64_t seam_start(uint64_t offset) { return offset - TW_MIN(offset, SEAM_BYTES); }

static tw_seam seam_at(const range *self, uint64_t offset) {
    tw_bytes before = slice(self, seam_start(offset), offset);
    return (tw_seam){offset, tw_hash_bytes(before.data, before.size)};
}

/* Headers */

static tw_status give_block(range *self, tw_block_kind kind, uint64_t start, uint64_t end) {
    const tw_scan_job *job = self->scan->job;
    return job->on_block(job->context, self->reading, &(tw_block){kind, start, slice(self, start, end)}, self->worker);
}

static tw_header_result decode_header(range *self, bool is_all, tw_bad_record *bad) {
    tw_reading *reading = self->reading;
    return tw_decode_header(self->scan->decoder, self->loaded, is_all, &reading->arena, &reading->file.header, bad);
}

static const tw_decoder *decoder_of(const range *self) {
    return tw_decoder_after(self->scan->decoder, &self->reading->file.header);
}

/* Whether a bad header is the file's last line, and has no line end. */
static bool ends_unfinished(const range *self, const tw_bad_record *bad) {
    tw_bytes line = slice(self, bad->record_start, bad->record_end);
    return bad->record_end == self->loaded.size && tw_last_boundary(decoder_of(self), line) < line.size;
}

static tw_status read_header(range *self) {
    tw_reading *reading = self->reading;
    if (self->scan->is_parquet && self->scan->job->may_be_unfinished &&
        tw_look_at_parquet(&reading->file.contents, reading->size) == TW_PARQUET_UNFINISHED) {
        reading->is_unfinished = reading->is_finished = true;
        return TW_OK;
    }
    tw_bad_record bad;
    tw_header_result result = decode_header(self, self->scan->is_whole_file, &bad);
    while (result == TW_HEADER_NEEDS_MORE && loaded_end(self) < reading->size && !self->is_short) {
        TW_TRY(load_more(self, 0));
        result = decode_header(self, false, &bad);
    }
    if (self->is_short) {
        return TW_OK;
    }
    if (result == TW_HEADER_NEEDS_MORE) {
        result = decode_header(self, true, &bad);
        reading->is_finished =
            result == TW_HEADER_BAD && self->scan->job->may_be_unfinished && ends_unfinished(self, &bad);
    }
    TW_TRY_ALLOC(result != TW_HEADER_OUT_OF_MEMORY);
    if (result == TW_HEADER_READ) {
        reading->seam = seam_at(self, reading->file.header.size);
        return give_block(self, TW_BLOCK_HEADER, 0, reading->file.header.size);
    }
    bool is_fault = !reading->is_finished;
    reading->is_finished = true;
    return is_fault ? tw_report_bad_header(self->scan->job->emitter, &reading->file, self->loaded, &bad, self->worker)
                    : TW_OK;
}

static tw_status reread_header(range *self) {
    tw_reading *reading = self->reading;
    TW_TRY(load(self, 0, reading->header_size));
    tw_bad_record bad;
    if (reading->size < reading->start || tw_hash_bytes(self->loaded.data, self->loaded.size) != reading->header_hash) {
        reading->was_disturbed = reading->is_finished = true;
        return TW_OK;
    }
    return decode_header(self, true, &bad) == TW_HEADER_READ ? TW_OK : TW_OUT_OF_MEMORY;
}

/* A file that gives no blocks is left closed. */
static tw_status unwrap(range *self) {
    const tw_scan_job *job = self->scan->job;
    tw_reading *reading = self->reading;
    reading->size = reading->stamp.size;
    if (reading->start > 0 && !reading->file.wrappings) {
        return TW_OK;
    }
    tw_unwrapped file = {.contents = reading->file.contents, .size = reading->size};
    tw_status status = tw_unwrap_file(job->emitter, reading->file.path, job->may_be_unfinished, &file, self->worker);
    reading->file.contents = file.contents;
    reading->file.wrappings = file.wrappings;
    reading->size = file.size;
    if (self->scan->is_whole_file && !job->emitter->skips_contents && file.size > TW_MAX_WHOLE_FILE_BYTES) {
        file.is_bad = true;
        tw_blame(&file.bad, 0, "the file is longer than the limit of 1 GiB for one row");
    }
    if (status != TW_OK || !file.is_bad) {
        return status;
    }
    tw_file_close(file.contents.descriptor);
    reading->file.contents = (tw_contents){.descriptor = -1};
    reading->is_unfinished = file.is_cut_short && job->may_be_unfinished;
    return reading->is_unfinished ? TW_OK : tw_report_bad_file(job->emitter, &reading->file, &file.bad, self->worker);
}

static tw_status open_file(range *self) {
    const tw_scan_job *job = self->scan->job;
    tw_reading *reading = self->reading;
    if (reading->file.contents.copy) {
        reading->stamp = (tw_stamp){.size = reading->planned_size, .kind = TW_PATH_FILE};
        return unwrap(self);
    }
    if (job->emitter->skips_contents
            ? !tw_path_stamp(reading->file.path, &reading->stamp, NULL)
            : !tw_file_open(reading->file.path, &reading->file.contents.descriptor, &reading->stamp)) {
        return tw_report_unreadable(job->emitter, reading->file.path, self->worker);
    }
    reading->was_disturbed = reading->stamp.kind != TW_PATH_FILE;
    if (reading->was_disturbed) {
        return TW_OK;
    }
    TW_TRY(job->emitter->wants_metadata ? job->describe(job->context, reading) : TW_OK);
    return unwrap(self);
}

/* For a file that stays closed. */
static tw_status give_empty_record(range *self) {
    static const char padding[TW_DECODE_PADDING];
    self->loaded = (tw_bytes){padding, 0};
    return give_block(self, TW_BLOCK_TAIL, 0, 0);
}

/* Framing */

/* The boundary that ends this range's block if that starts at `start`, or 0 if none is loaded. */
static uint64_t find_end(const range *self, uint64_t start) {
    if (loaded_end(self) <= self->end) {
        return 0;
    }
    size_t size = tw_next_boundary(decoder_of(self), slice(self, start, loaded_end(self)), self->end - start);
    return size == TW_NO_BOUNDARY ? 0 : start + size;
}

static void guess(range *self) {
    if (self->start == 0 || loaded_end(self) <= self->end || self->scan->is_parquet) {
        return;
    }
    tw_bytes own = slice(self, self->start - 1, self->end - 1);
    const char *line_feed = memchr(own.data, tw_line_end_after(&self->reading->file.header), own.size);
    if (line_feed) {
        self->guessed_start = self->start + (uint64_t)(line_feed - own.data);
        self->guessed_end = find_end(self, self->guessed_start);
    }
}

static tw_status frame(range *self, uint64_t start) {
    uint64_t file_size = self->reading->size;
    self->records_start = start;
    if (self->scan->is_parquet) {
        self->records_end = TW_MIN(self->end, file_size);
        return TW_OK;
    }
    self->records_end = start == self->guessed_start && start > 0 ? self->guessed_end : find_end(self, start);
    while (self->records_end == 0 && !self->is_short) {
        uint64_t last = start + tw_last_boundary(decoder_of(self), slice(self, start, loaded_end(self)));
        if (loaded_end(self) == file_size) {
            self->records_end = last;
            self->has_tail = last < file_size;
            break;
        }
        TW_TRY(load_more(self, last));
        self->records_end = self->is_short ? 0 : find_end(self, start);
    }
    return TW_OK;
}

/* Runs once all earlier ranges of the file have had theirs. */
static tw_status take_turn(range *self) {
    tw_reading *reading = self->reading;
    tw_seam seam = reading->seam;
    if (reading->is_finished || (seam.offset >= self->end && !self->is_short)) {
        return TW_OK;
    }
    if (self->scan->is_whole_file) {
        self->records_start = self->records_end = seam.offset;
        self->has_tail = true;
    } else if (!self->is_short) {
        TW_TRY(frame(self, seam.offset));
    }
    if (self->is_short || seam_at(self, seam.offset).hash_before != seam.hash_before) {
        self->records_start = self->records_end = 0;
        self->has_tail = false;
        reading->was_disturbed = reading->is_finished = true;
        return TW_OK;
    }
    reading->seam = seam_at(self, self->records_end);
    reading->is_finished = self->has_tail || self->records_end == reading->size;
    return TW_OK;
}

/* Tasks */

static void await_turn(scan *self, const tw_reading *reading, size_t turn) {
    tw_mutex_lock(&self->mutex);
    while (reading->turn < turn) {
        tw_condition_wait(&self->turn_passed, &self->mutex);
    }
    tw_mutex_unlock(&self->mutex);
}

static void pass_turn(scan *self, tw_reading *reading) {
    tw_mutex_lock(&self->mutex);
    reading->turn++;
    tw_mutex_unlock(&self->mutex);
    tw_condition_wake_all(&self->turn_passed);
}

static tw_status prepare(range *self) {
    TW_TRY(tw_check_cancelled(self->worker));
    if (self->scan->is_whole_file) {
        self->end = UINT64_MAX;
        return load(self, 0, self->end);
    }
    return load(self, seam_start(self->start), self->end + 1 + (self->scan->range_bytes / RANGES_PER_LOOKAHEAD));
}

static bool is_open(const range *self) {
    const tw_contents *contents = &self->reading->file.contents;
    return contents->descriptor >= 0 || (contents->copy && !self->scan->job->emitter->skips_contents);
}

/* The first range finds what all need: the file, and the header that says how its records end. */
static tw_status begin_file(range *self) {
    TW_TRY(open_file(self));
    if (!is_open(self)) {
        return TW_OK;
    }
    TW_TRY(self->start > 0 ? reread_header(self) : TW_OK);
    TW_TRY(prepare(self));
    return self->start == 0 ? read_header(self) : TW_OK;
}

/* Passes its turn whatever happens, since later ranges wait for it. */
static tw_status read_range(scan *owner, tw_reading *reading, size_t index, bool *is_finished, tw_worker *worker) {
    range self = {.scan = owner, .reading = reading, .worker = worker, .empty = tw_arena_here(&worker->scratch)};
    self.loaded = (tw_bytes){"", 0};
    self.start = reading->start + (index * owner->range_bytes);
    self.end = self.start + owner->range_bytes;
    tw_status status = TW_OK;
    if (index == 0) {
        status = begin_file(&self);
        pass_turn(owner, reading);
    }
    await_turn(owner, reading, 1);
    status = is_open(&self) && index > 0 ? prepare(&self) : status;
    bool is_loaded = is_open(&self) && status == TW_OK;
    if (is_loaded) {
        guess(&self);
    }
    await_turn(owner, reading, index + 1);
    status = is_loaded ? take_turn(&self) : status;
    reading->is_finished |= !is_loaded || status != TW_OK;
    *is_finished = reading->is_finished;
    pass_turn(owner, reading);
    TW_TRY(status);

    if (self.records_end > self.records_start) {
        TW_TRY(give_block(&self, TW_BLOCK_RECORDS, self.records_start, self.records_end));
    }
    if (owner->job->emitter->skips_contents && reading->stamp.kind == TW_PATH_FILE) {
        TW_TRY(give_empty_record(&self));
    }
    if (self.has_tail) {
        TW_TRY(give_block(&self, TW_BLOCK_TAIL, self.records_end, reading->size));
    }
    tw_arena_rewind(&worker->scratch, self.empty);
    return TW_OK;
}

static void end_reading(tw_reading *reading) {
    tw_file_close(reading->file.contents.descriptor);
    reading->file.contents.descriptor = -1;
    tw_arena_free(&reading->arena);
}

static tw_reading *reading_of_task(const scan *self, size_t task) {
    size_t low = 0;
    for (size_t high = self->count; high - low > 1;) {
        size_t middle = low + ((high - low) / 2);
        *(self->readings[middle].first_task <= task ? &low : &high) = middle;
    }
    return &self->readings[low];
}

static tw_status run_task(void *context, size_t task, tw_worker *worker) {
    scan *self = context;
    tw_reading *reading = reading_of_task(self, task);
    size_t index = task - reading->first_task;
    bool is_finished = false;
    /* The last task also reads what the file gained since the scan was planned. */
    do {
        TW_TRY(read_range(self, reading, index++, &is_finished, worker));
    } while (index >= reading->range_count && !is_finished);
    tw_count_work(worker, TW_COUNT_WORK_DONE, 1);
    tw_mutex_lock(&self->mutex);
    bool is_last_out = ++reading->ended_count == reading->range_count;
    tw_mutex_unlock(&self->mutex);
    if (is_last_out) {
        end_reading(reading);
    }
    return TW_OK;
}

tw_status tw_scan(const tw_scan_job *job, tw_reading *readings, size_t count, tw_worker *lead) {
    scan self = {.job = job,
                 .decoder = job->emitter->decoder,
                 .readings = readings,
                 .count = count,
                 .range_bytes = tw_range_bytes(lead->all),
                 .is_whole_file = tw_format_is_whole_file(job->emitter->format->kind),
                 .is_parquet = job->emitter->format->kind == TW_FORMAT_PARQUET};
    size_t task_count = 0;
    uint64_t total_size = 0;
    for (tw_reading *reading = readings; reading < readings + count; reading++) {
        reading->start = reading->seam.offset;
        uint64_t size = reading->planned_size - TW_MIN(reading->start, reading->planned_size);
        reading->first_task = task_count;
        bool is_gzip = tw_may_be_wrapped(TW_WRAPPED_IN_GZIP, job->emitter->format, reading->file.path);
        /* Only one worker can unpack a file, so if there are enough, each takes its own. */
        size *= is_gzip ? USUAL_GZIP_RATIO : 1;
        bool is_one_task = self.is_whole_file || size == 0 || (is_gzip && count >= tw_workers_count(lead->all));
        reading->range_count = is_one_task ? 1 : ((size - 1) / self.range_bytes) + 1;
        reading->file.contents.descriptor = -1;
        reading->arena = tw_arena_make(lead->scratch.memory);
        task_count += reading->range_count;
        total_size += size;
    }
    tw_count_work(lead, TW_COUNT_WORK_PLANNED, task_count);
    tw_mutex_init(&self.mutex);
    tw_condition_init(&self.turn_passed);
    tw_status status =
        tw_run_tasks(lead, task_count, tw_emitting_cost(job->emitter, total_size, count), run_task, &self);
    for (size_t index = 0; status != TW_OK && index < count; index++) {
        end_reading(&readings[index]);
    }
    tw_condition_destroy(&self.turn_passed);
    tw_mutex_destroy(&self.mutex);
    return status;
}
