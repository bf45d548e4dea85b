#include "connect/files/revision.h"

#include "connect/files/diff.h"
#include "connect/files/parquet.h"

/* A piece to emit from the spool. */
typedef struct {
    const tw_revision *revision;
    const tw_version *version;
    const tw_piece *piece;
    bool is_retraction;
    bool is_new; /* It follows `version`, which only gives the header. */
} replay;

typedef struct {
    tw_file_source *source;
    tw_emitter *emitter;
    tw_worker *lead;
    tw_buffer replays;
    uint64_t replay_bytes;
} emission;

tw_status tw_fail_not_append_only(const tw_file_source *source, const tw_kept_file *file, const char *what_happened,
                                  tw_worker *worker) {
    tw_fail(&worker->error, TW_BAD_INPUT,
            "%s is read as append-only, but %s. To follow such changes, do not declare the table append-only",
            file->path, what_happened);
    tw_error_set_origin(&worker->error, source->source.origin);
    return TW_BAD_INPUT;
}

static tw_bytes metadata_of(const tw_revision *at, bool is_retraction) {
    const tw_buffer *json = is_retraction || at->metadata->size == 0 ? &at->file->metadata : at->metadata;
    return (tw_bytes){json->data, json->size};
}

tw_bytes tw_revised_metadata(const tw_revision *revision) { return metadata_of(revision, false); }

/* Scanning */

tw_reading tw_revision_reading(const tw_revision *revision, uint64_t size, void *context) {
    tw_kept_file *file = revision->file;
    tw_reading reading = {
        .file = {.path = file->path, .lines = &file->lines}, .planned_size = size, .context = context};
    if (revision->kind == TW_CHANGE_APPENDED) {
        reading.seam = file->version.seam;
        reading.file.wrappings = file->version.wrappings;
        reading.header_size = file->version.header.size;
        reading.header_hash = file->version.header.hash;
    } else {
        file->lines = (tw_line_cursor){0};
    }
    return reading;
}

static tw_status keep_block(tw_file_source *source, const tw_revision *into, const tw_block *block, tw_worker *worker) {
    tw_piece piece = tw_piece_of(block->bytes, block->offset);
    const tw_piece *twin = block->kind == TW_BLOCK_RECORDS ? tw_version_find(&into->file->version, &piece) : NULL;
    if (twin) {
        piece.slot = twin->slot;
    } else if (!source->options.is_append_only || source->source.keeper ||
               source->options.format.kind == TW_FORMAT_PARQUET) {
        TW_TRY(tw_spool_write(source->spool, &piece, block->bytes.data, &worker->error));
    }
    if (block->kind == TW_BLOCK_HEADER) {
        into->read->header = piece;
        return TW_OK;
    }
    if (block->kind == TW_BLOCK_TAIL) {
        into->read->tail = piece;
        into->read->has_tail = true;
        return TW_OK;
    }
    tw_mutex_lock(&source->version_mutex);
    tw_status status = tw_buffer_append(&into->read->pieces, &piece, sizeof piece);
    tw_mutex_unlock(&source->version_mutex);
    return status;
}

bool tw_repeats_tail(const tw_file_source *source, const tw_revision *revision, uint64_t offset) {
    const tw_version *before = &revision->file->version;
    return source->options.is_append_only && before->has_tail && offset == before->tail.offset;
}

/* An append-only source cannot retract a tail, so all that may follow one is its line end. Gives how much of the block
 * is that record. */
static tw_status skip_emitted_tail(const tw_file_source *source, const tw_revision *at, const tw_block *block,
                                   char line_end, size_t *size, tw_worker *worker) {
    *size = TW_MIN(at->file->version.tail.size, block->bytes.size);
    const char *rest = block->bytes.data;
    bool has_return = *size < block->bytes.size && rest[*size] == '\r';
    *size += has_return;
    if (has_return && line_end == '\r') {
        return TW_OK;
    }
    if (*size < block->bytes.size && rest[*size] != '\n') {
        return tw_fail_not_append_only(source, at->file, "its last line, which had no line end, has grown", worker);
    }
    *size += *size < block->bytes.size;
    return TW_OK;
}

tw_status tw_revise_block(tw_file_source *source, const tw_revision *revision, const tw_record_file *file,
                          const tw_block *block, tw_worker *worker) {
    size_t skipped = 0;
    if (tw_repeats_tail(source, revision, block->offset)) {
        TW_TRY(skip_emitted_tail(source, revision, block, tw_line_end_after(&file->header), &skipped, worker));
    }
    TW_TRY(keep_block(source, revision, block, worker));
    if (block->kind == TW_BLOCK_HEADER) {
        revision->read->wrappings = file->wrappings;
    }
    tw_bytes records = {block->bytes.data + skipped, block->bytes.size - skipped};
    if (block->kind == TW_BLOCK_HEADER || source->options.format.kind == TW_FORMAT_PARQUET ||
        revision->kind == TW_CHANGE_REWRITTEN || (skipped && records.size == 0)) {
        return TW_OK;
    }
    return tw_emit_records(&source->emitter, file, records, block->offset + skipped, false, worker);
}

/* Emitting from the spool */

static tw_status plan_replay(emission *self, replay planned) {
    const tw_kept_file *file = planned.revision->file;
    if (planned.version == &file->version && !planned.is_new && planned.piece->offset < file->omitted_until) {
        return TW_OK;
    }
    self->replay_bytes += planned.piece->size;
    return tw_buffer_append(&self->replays, &planned, sizeof planned);
}

static tw_status plan_tail(emission *self, const tw_revision *at, const tw_version *version, bool is_retraction) {
    return version->has_tail ? plan_replay(self, (replay){at, version, &version->tail, is_retraction, false}) : TW_OK;
}

static tw_status plan_pieces(emission *self, const tw_revision *at, const tw_version *version, bool is_retraction) {
    for (size_t index = 0; index < tw_version_count(version); index++) {
        TW_TRY(plan_replay(self, (replay){at, version, &tw_version_pieces(version)[index], is_retraction, false}));
    }
    return TW_OK;
}

static tw_status plan_version(emission *self, const tw_revision *at, const tw_version *version, bool is_retraction) {
    TW_TRY(plan_pieces(self, at, version, is_retraction));
    return plan_tail(self, at, version, is_retraction);
}

static tw_status describe_file(const emission *self, const replay *of, tw_record_file *out, tw_worker *worker) {
    tw_kept_file *file = of->revision->file;
    *out = (tw_record_file){
        .path = file->path,
        .contents = {-1, of->revision->is_remote || of->version->wrappings ? of->version : NULL, self->source->spool},
        .wrappings = of->version->wrappings,
        .lines = &file->lines,
        .metadata = metadata_of(of->revision, of->is_retraction),
        .was_reported = of->version == &file->version};
    return tw_version_load_header(of->version, self->source->spool, self->emitter->decoder, &out->header, worker);
}

static tw_status run_replay(void *context, size_t index, tw_worker *worker) {
    const emission *self = context;
    const replay *task = (const replay *)self->replays.data + index;
    tw_bytes records;
    tw_record_file file;
    TW_TRY(tw_piece_load(self->source->spool, task->piece, &records, worker));
    TW_TRY(describe_file(self, task, &file, worker));
    size_t skipped = 0;
    if (task->is_new && tw_repeats_tail(self->source, task->revision, task->piece->offset)) {
        TW_TRY(skip_emitted_tail(self->source, task->revision, &(tw_block){.bytes = records},
                                 tw_line_end_after(&file.header), &skipped, worker));
        records = (tw_bytes){records.data + skipped, records.size - skipped};
    }
    return skipped && records.size == 0 ? TW_OK
                                        : tw_emit_records(self->emitter, &file, records, task->piece->offset + skipped,
                                                          task->is_retraction, worker);
}

static tw_status emit_rewrite(emission *self, const tw_revision *at) {
    const tw_version *before = &at->file->version;
    const tw_version *after = at->read;
    if (at->metadata->size || at->file->omitted_until || !tw_pieces_are_equal(&before->header, &after->header) ||
        !tw_version_has_records(after)) {
        TW_TRY(plan_version(self, at, before, true));
        return plan_version(self, at, after, false);
    }
    tw_arena_mark mark = tw_arena_here(&self->lead->scratch);
    tw_record_file file;
    TW_TRY(describe_file(self, &(replay){.revision = at, .version = after}, &file, self->lead));
    TW_TRY(tw_emit_difference(self->emitter, self->source->spool, &file, before, after, self->lead));
    tw_arena_rewind(&self->lead->scratch, mark);
    if (before->has_tail && after->has_tail && tw_pieces_are_equal(&before->tail, &after->tail) &&
        (before->tail.offset == after->tail.offset || !self->emitter->wants_ids)) {
        return TW_OK;
    }
    TW_TRY(plan_tail(self, at, before, true));
    return plan_tail(self, at, after, false);
}

/* For a file that still has the bytes of its version. If it has grown, its tail has been read again. */
static tw_status plan_kept_records(emission *self, const tw_revision *at) {
    const tw_version *kept = &at->file->version;
    bool has_grown = at->kind == TW_CHANGE_APPENDED;
    if (at->metadata->size == 0) {
        return has_grown ? plan_tail(self, at, kept, true) : TW_OK;
    }
    TW_TRY(plan_version(self, at, kept, true));
    return has_grown ? plan_pieces(self, at, kept, false) : plan_version(self, at, kept, false);
}

/* In a replay, the records that reading emitted. */
static tw_status plan_read_records(emission *self, const tw_revision *at) {
    const tw_version *read = at->read;
    const tw_version *with_header = at->kind == TW_CHANGE_NEW ? read : &at->file->version;
    for (size_t index = 0; index < tw_version_count(read) + read->has_tail; index++) {
        const tw_piece *piece = index < tw_version_count(read) ? &tw_version_pieces(read)[index] : &read->tail;
        TW_TRY(plan_replay(self, (replay){at, with_header, piece, false, true}));
    }
    return TW_OK;
}

static tw_status emit_parquet(const emission *self, const tw_revision *at, const tw_version *version,
                              bool is_retraction) {
    bool is_kept = version == &at->file->version;
    tw_record_file file = {.path = at->file->path,
                           .contents = {-1, version, self->source->spool},
                           .metadata = metadata_of(at, is_retraction),
                           .was_reported = is_kept};
    bool has_rows = is_kept ? tw_version_has_records(version) && !at->file->omitted_until
                            : tw_version_has_records(version) || !self->source->options.is_watched;
    return has_rows ? tw_emit_parquet(self->emitter, &file, tw_version_end(version), is_retraction, self->lead) : TW_OK;
}

/* A Parquet file is replaced whole. The rows that stay cancel out further on. */
static tw_status revise_parquet(const emission *self, const tw_revision *at) {
    bool is_described_anew = at->kind == TW_CHANGE_NONE && at->metadata->size && !self->source->options.is_append_only;
    if (is_described_anew || at->kind == TW_CHANGE_REWRITTEN || at->kind == TW_CHANGE_GONE) {
        TW_TRY(emit_parquet(self, at, &at->file->version, true));
    }
    if (is_described_anew) {
        return emit_parquet(self, at, &at->file->version, false);
    }
    return tw_needs_reading(at->kind) ? emit_parquet(self, at, at->read, false) : TW_OK;
}

static tw_status emit_from_spool(emission *self, const tw_revision *revisions, size_t revision_count) {
    for (const tw_revision *at = revisions; at < revisions + revision_count; at++) {
        tw_change_kind kind = at->kind;
        if (self->emitter->format->kind == TW_FORMAT_PARQUET) {
            TW_TRY(revise_parquet(self, at));
            continue;
        }
        TW_TRY(!at->was_scanned && (kind == TW_CHANGE_NEW || kind == TW_CHANGE_APPENDED) ? plan_read_records(self, at)
                                                                                         : TW_OK);
        if (kind == TW_CHANGE_REWRITTEN) {
            TW_TRY(emit_rewrite(self, at));
        } else if (kind == TW_CHANGE_GONE) {
            TW_TRY(plan_version(self, at, &at->file->version, true));
        } else if ((kind == TW_CHANGE_APPENDED || kind == TW_CHANGE_NONE) && !self->source->options.is_append_only) {
            TW_TRY(plan_kept_records(self, at));
        }
    }
    size_t count = self->replays.size / sizeof(replay);
    return tw_run_tasks(self->lead, count, tw_emitting_cost(self->emitter, self->replay_bytes, count), run_replay,
                        self);
}

tw_status tw_emit_revisions(tw_file_source *source, const tw_revision *revisions, size_t count, tw_worker *lead) {
    emission self = {source, &source->emitter, lead, tw_buffer_make(source->host->memory), 0};
    tw_status status = emit_from_spool(&self, revisions, count);
    tw_buffer_free(&self.replays);
    return status;
}

/* Keeping */

tw_status tw_keep_revision(tw_file_source *source, const tw_revision *revision, bool is_stored) {
    tw_kept_file *file = revision->file;
    switch (revision->kind) {
    case TW_CHANGE_UNSETTLED:
    case TW_CHANGE_UNREADABLE:
        tw_version_release(revision->read, &file->version, source->spool);
        return TW_OK;
    case TW_CHANGE_GONE:
        tw_version_release(&file->version, revision->read, source->spool);
        return TW_OK;
    case TW_CHANGE_NONE:
        break;
    case TW_CHANGE_APPENDED:
        file->omitted_until = TW_MIN(file->omitted_until, file->version.seam.offset);
        TW_TRY(tw_version_extend(&file->version, revision->read, source->spool));
        break;
    case TW_CHANGE_NEW:
    case TW_CHANGE_REWRITTEN:
        file->omitted_until = 0;
        tw_version_release(&file->version, revision->read, source->spool);
        file->version = *revision->read;
        *revision->read = tw_version_make(source->host->memory);
        break;
    }
    if (revision->metadata->size) {
        tw_buffer outdated = file->metadata;
        file->metadata = *revision->metadata;
        *revision->metadata = outdated;
    }
    if (is_stored) {
        file->omitted_until = source->host->omits_stored_rows ? UINT64_MAX : 0;
    }
    return TW_OK;
}

tw_status tw_visit_needed_pieces(const tw_file_source *source, tw_version *version, tw_blob_step *step, tw_error *err) {
    return source->options.is_append_only ? TW_OK : tw_version_visit(version, source->spool, step, err);
}
