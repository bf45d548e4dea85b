/* Files that are read once. */
#include "connect/files/overlap.h"
#include "connect/files/parquet.h"
#include "connect/files/scan.h"
#include "connect/files/source.h"
#include "connect/files/tree.h"

typedef struct {
    tw_file_source base;
    tw_tree tree;
    tw_buffer paths; /* They lie in the tree. */
    size_t read_count;
    tw_buffer sizes; /* By path, as all ranks saw them, if they share the files. */
} static_source;

static size_t unread_count(const static_source *self) {
    return (self->paths.size / sizeof(const char *)) - self->read_count;
}

static tw_status add_file(void *context, tw_path_node *node) {
    static_source *self = context;
    const char *path = node->path;
    return node->kind == TW_PATH_FILE ? tw_buffer_append(&self->paths, (const void *)&path, sizeof path) : TW_OK;
}

/* A plain path is likely mistyped. A glob that matches nothing is an empty table, as an empty folder is, unless the run
 * has been told what to do with bad rows. */
static tw_status explain_no_files(const char *path, tw_bad_rows bad_rows, tw_error *err) {
    tw_stamp stamp;
    if (strpbrk(path, "*?[")) {
        return bad_rows == TW_BAD_ROWS_UNSAID ? TW_OK : tw_fail(err, TW_NOT_FOUND, "no file matches %s", path);
    }
    if (!tw_path_stamp(path, &stamp, NULL)) {
        return TW_OK;
    }
    if (stamp.kind == TW_PATH_ABSENT) {
        return tw_fail(err, TW_NOT_FOUND, "cannot read %s: there is no such file or folder", path);
    }
    if (stamp.kind == TW_PATH_OTHER) {
        return tw_fail(err, TW_IO_FAILED, "cannot read %s: it is a pipe, a socket or a device, not a file", path);
    }
    return TW_OK;
}

tw_status tw_explain_no_files(const tw_file_source *self, tw_error *err) {
    tw_bad_rows bad_rows = self->options.is_watched ? TW_BAD_ROWS_UNSAID : tw_workers_bad_rows(self->host->workers);
    tw_status status = explain_no_files(self->options.path, bad_rows, err);
    if (status != TW_OK && self->options.is_watched) {
        tw_warn(self->host->workers, self->source.origin, "%s. The run waits for one", err->message);
        return err->status = TW_OK;
    }
    if (status == TW_OK || bad_rows != TW_BAD_ROWS_REJECT) {
        return status;
    }
    tw_rejection malformed = tw_malformed_file(self->source.label, self->options.path);
    tw_error_set_origin(err, self->source.origin);
    return err->status = tw_workers_reject(self->host->workers, NULL, err, &malformed);
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    static_source *self = (static_source *)source;
    self->paths = self->sizes = tw_buffer_make(host->memory);
    self->tree = (tw_tree){.pattern = &self->base.pattern,
                           .listener = {.on_seen = add_file, .context = self},
                           .workers = host->workers,
                           .origin = source->origin,
                           .label = source->label};
    TW_TRY(tw_file_source_open(&self->base, host, is_observed));
    TW_TRY(tw_tree_init(&self->tree, host->memory));
    TW_TRY(tw_tree_refresh(&self->tree, self->tree.root, UINT32_MAX, err));
    return unread_count(self) ? TW_OK : tw_explain_no_files(&self->base, err);
}

/* Ranks share out small files whole. They all frame a large one, which is quick, and each decodes its own blocks. */

enum { RANGES_WORTH_SPLITTING = 4 };

static tw_status outline(tw_source *source, uint64_t *hash) {
    static_source *self = (static_source *)source;
    *hash = 1;
    for (size_t index = 0; index < unread_count(self); index++) {
        const char *path = ((const char *const *)self->paths.data)[index];
        tw_stamp stamp;
        stamp = tw_path_stamp(path, &stamp, NULL) ? stamp : (tw_stamp){0};
        *hash = tw_digest(tw_digest(tw_digest(*hash, tw_hash_bytes(path, strlen(path))), stamp.size),
                          (uint64_t)stamp.modified_ns);
        TW_TRY(tw_save_word(&self->sizes, stamp.size));
    }
    return TW_OK;
}

/* Gives the size of a file that ranks split. Otherwise NULL. */
static uint64_t *size_if_split(const static_source *self, size_t index) {
    const tw_file_source *base = &self->base;
    uint64_t *size = base->source.share.count ? (uint64_t *)self->sizes.data + index : NULL;
    return size && *size > RANGES_WORTH_SPLITTING * tw_range_bytes(base->host->workers) &&
                   tw_format_can_grow(base->options.format.kind)
               ? size
               : NULL;
}

/* With a bound, only reading tells whether a unit is the last. */
static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    const static_source *self = (static_source *)source;
    offer->has_unit = unread_count(self) > 0;
    offer->has_ended = !offer->has_unit || !self->base.options.max_backlog_rows;
    return TW_OK;
}

static tw_status plan_reading(void *context, size_t index, tw_worker *worker) {
    (void)worker;
    tw_reading *reading = (tw_reading *)context + index;
    tw_stamp stamp;
    reading->planned_size = tw_path_stamp(reading->file.path, &stamp, NULL) ? stamp.size : 0;
    return TW_OK;
}

static tw_status describe_file(void *context, tw_reading *reading) {
    tw_file_source *self = context;
    tw_buffer json = tw_buffer_make(self->host->memory);
    tw_status status = tw_metadata_print(&json, reading->file.path, &reading->stamp, &self->known_owner);
    reading->file.metadata = (tw_bytes){tw_arena_copy(&reading->arena, json.data, json.size), json.size};
    tw_buffer_free(&json);
    return reading->file.metadata.data ? status : TW_OUT_OF_MEMORY;
}

static tw_status emit_block(void *context, tw_reading *reading, const tw_block *block, tw_worker *worker) {
    tw_file_source *self = context;
    bool is_own = !reading->context || tw_share_has(self->source.share, block->offset / tw_range_bytes(worker->all));
    return block->kind != TW_BLOCK_HEADER && is_own
               ? tw_emit_records(&self->emitter, &reading->file, block->bytes, block->offset, false, worker)
               : TW_OK;
}

static tw_status read_parquet(tw_file_source *self, tw_reading *reading, tw_worker *lead) {
    int *file = &reading->file.contents.descriptor;
    if (!tw_file_open(reading->file.path, file, &reading->stamp)) {
        return tw_report_unreadable(&self->emitter, reading->file.path, lead);
    }
    reading->was_disturbed = *file < 0;
    reading->arena = tw_arena_make(self->host->memory);
    tw_status status = self->emitter.wants_metadata && *file >= 0 ? describe_file(self, reading) : TW_OK;
    if (status == TW_OK && *file >= 0) {
        status = tw_emit_parquet(&self->emitter, &reading->file, reading->stamp.size, false, lead);
    }
    tw_arena_free(&reading->arena);
    tw_file_close(*file);
    return status;
}

static tw_status scan_files(static_source *self, tw_reading *readings, size_t count, tw_worker *lead) {
    TW_TRY(tw_run_tasks(lead, count, tw_scan_cost(0, count), plan_reading, readings));
    tw_scan_job job = {
        .emitter = &self->base.emitter, .describe = describe_file, .on_block = emit_block, .context = self};
    return tw_scan(&job, readings, count, lead);
}

static tw_status read_files(static_source *self, size_t count, tw_worker *lead) {
    tw_reading *readings = TW_ZEROS(&lead->scratch, tw_reading, count);
    tw_line_cursor *lines = TW_ZEROS(&lead->scratch, tw_line_cursor, count);
    TW_TRY_ALLOC(readings && lines);
    bool is_parquet = self->base.options.format.kind == TW_FORMAT_PARQUET;
    size_t end = self->read_count + count;
    for (count = 0; self->read_count < end; self->read_count++) {
        const char *path = ((const char *const *)self->paths.data)[self->read_count];
        readings[count].file = (tw_record_file){.path = path, .lines = &lines[count]};
        readings[count].context = size_if_split(self, self->read_count);
        count += readings[count].context || tw_share_has(self->base.source.share, self->read_count);
    }
    TW_TRY(is_parquet ? TW_OK : scan_files(self, readings, count, lead));
    for (size_t index = 0; index < count; index++) {
        TW_TRY(is_parquet ? read_parquet(&self->base, &readings[index], lead) : TW_OK);
        const uint64_t *agreed_size = readings[index].context;
        if (readings[index].was_disturbed || (agreed_size && *agreed_size != readings[index].stamp.size)) {
            tw_rejection malformed = tw_malformed_file(self->base.source.label, readings[index].file.path);
            TW_TRY(tw_reject(lead, &malformed, self->base.source.origin, TW_IO_FAILED,
                             "%s was removed or rewritten before it could be read to its end. Run again once it is "
                             "still, or follow it with mode=\"streaming\"",
                             readings[index].file.path));
        }
    }
    return TW_OK;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    static_source *self = (static_source *)source;
    tw_file_source_begin_unit(&self->base, out);
    for (size_t count = 0; (count = TW_MIN(unread_count(self), tw_file_source_room(&self->base))) > 0;) {
        tw_arena_mark mark = tw_arena_here(&lead->scratch);
        TW_TRY(read_files(self, count, lead));
        tw_arena_rewind(&lead->scratch, mark);
    }
    if (self->base.options.max_backlog_rows) {
        self->base.host->wake(self->base.host);
    }
    return TW_OK;
}

static tw_status check_output(tw_source *source, const tw_sink *sink, tw_error *err) {
    return tw_check_overlap(&((static_source *)source)->tree, false, sink->path, err);
}

static void close_source(tw_source *source) {
    static_source *self = (static_source *)source;
    tw_tree_free(&self->tree);
    tw_buffer_free(&self->paths);
    tw_buffer_free(&self->sizes);
    tw_file_source_close(&self->base);
}

tw_file_source *tw_static_source_create(tw_arena *arena) {
    static const tw_source_class class = {.describe = tw_file_source_describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .close = close_source,
                                          .check_output = check_output,
                                          .outline = outline,
                                          .keeping = &tw_file_keeping};
    static_source *self = TW_ZEROS(arena, static_source, 1);
    if (self) {
        self->base.source.class = &class;
    }
    return (tw_file_source *)self;
}
